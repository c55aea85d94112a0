"""A user's unit that can be told to raise, or to kill its process."""

import os
from typing import ClassVar

from archsim.hardware.unit import Cost, ProcessorConfig


class FlakyConfig(ProcessorConfig, frozen=True):
    mood: str = "fine"


class Flaky:
    config_type = FlakyConfig
    counters: ClassVar = {}
    clock_hz = 10**9

    def __init__(self, config):
        self.config = config

    def takes(self, request):
        return request.operation == "network"

    def cost(self, work):
        if self.config.mood == "dies":
            os._exit(1)
        return Cost(cycles=7 // (self.config.mood != "raises"))

    def prices(self):
        return None

    def area_mm2(self):
        return None
