"""One level of cache. Its latency, energy, leakage and area are CACTI's for its size and node.

CACTI's table is for 64-byte lines and 2 to 8 ways, and is used as it stands for any other geometry.
"""

import math
from collections.abc import Mapping
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from archsim.base.errors import InputError
from archsim.base.quantities import Bytes, Count, Cycles
from archsim.base.time import Rate, duration_ps
from archsim.hardware import technology
from archsim.hardware.technology import Cell, Node
from archsim.hardware.unit import Price, UnitConfig

MAX_LINES = 2**23


class CacheConfig(UnitConfig, frozen=True):
    size: Bytes = Field(description="Of one copy.")
    ways: Count = Field(le=1024, description="Any number that divides the lines.")
    line: Bytes = Field(default=64, ge=8, le=4096, description="A power of two.")
    shared: bool = Field(default=False, description="One for all cores, or a copy for each.")
    replacement: Literal["lru", "fifo", "random"] = Field(default="lru", description="Which line leaves.")
    write_policy: Literal["write-back", "write-through"] = Field(
        default="write-back", description="When a write goes on to the next level."
    )
    write_allocate: bool = Field(default=True, description="Whether a write that misses brings its line in.")
    prefetch: Literal["none", "stride"] = Field(default="none", description="Its prefetcher.")
    prefetch_degree: Count = Field(default=4, le=64, description="How many strides it keeps ahead.")
    misses_in_flight: Count = Field(default=8, le=1024, description="Misses that may be outstanding.")
    node: Node = Field(description="22, 32 or 45 nm.")
    cell: Cell = Field(default="itrs-lstp", description="Low standby power, or high performance.")
    pipeline_cycles: Cycles = Field(default=0, description="Core cycles on top of the array's access time.")
    latency_cycles: Cycles | None = Field(
        default=None, description="Core cycles that this level adds; null for CACTI's and the pipeline's."
    )

    @property
    def sets(self) -> int:
        return self.size // (self.ways * self.line)

    @model_validator(mode="after")
    def _is_whole_sets(self) -> Self:
        if self.line & (self.line - 1):
            raise InputError(f"{self.line} B is not a power of two", "use a size such as 64 B", key="line")
        if self.size % (self.ways * self.line):
            cause = f"{self.size} B is not a whole number of sets of {self.ways} ways x {self.line} B"
            raise InputError(cause, "change the size or the ways")
        if self.size // self.line > MAX_LINES:
            raise InputError(f"that is over {MAX_LINES:,} lines", "use a smaller cache", key="size")
        return self


class Cache:
    config_type: ClassVar[type[UnitConfig]] = CacheConfig
    # All but the last are the lookup kernel's counts, in its order.
    counters: ClassVar[Mapping[str, str]] = {
        "reads": "Lines asked for by loads or by the level above. An access that straddles two counts twice.",
        "writes": "Lines written by stores or by the level above.",
        "read_misses": "Reads that did not find their line.",
        "write_misses": "Writes that did not find their line.",
        "fills": "Lines read from the next level, prefetches included.",
        "write_backs": "Dirty lines evicted. Those still dirty at the end stay where they are.",
        "prefetches": "Lines that its prefetcher brought in.",
        "useful_prefetches": "Those of them that were then used.",
        "unaddressed": "First level only: loads and stores without an address, priced as read hits.",
    }
    clock_hz = None

    def __init__(self, config: CacheConfig) -> None:
        self.config = config
        self._array = technology.sram("cache", config.cell, config.node, config.size)

    def latency_ps(self, core_hz: Rate) -> int:
        """What looking here adds to an access, in whole cycles of the core."""
        cycles = self.config.latency_cycles
        if cycles is None:
            cycles = math.ceil(self._array.access_s * core_hz) + self.config.pipeline_cycles
        return duration_ps(cycles, core_hz)

    def prices(self) -> list[Price]:
        array = self._array
        items = [
            ("read", array.read_j, "reads"),
            ("read", array.read_j, "unaddressed"),
            ("write", array.write_j, "writes"),
            ("fill", array.write_j, "fills"),
            ("write_back", array.read_j, "write_backs"),
            ("leakage", array.leakage_w, None),
        ]
        return [Price(name, joules, per, source=array.source) for name, joules, per in items]

    def area_mm2(self) -> float:
        return self._array.area_mm2
