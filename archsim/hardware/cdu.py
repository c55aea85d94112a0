"""An array of collision-detection units, at a flat cost for each link query.

The cost is that of the simulator behind Shah and Aamodt, "Collision Prediction for Robotics
Accelerators" (ISCA 2024). Each CDU tests one pose at a time, link by link; pose_waves says which poses.
Verdicts are the software's, so none can mismatch.

Not modelled: the octree and its capacity, early exit at a pose's first colliding link, the scheduler's
own time and power.
"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from archsim.base.arrays import ceil_div
from archsim.base.quantities import Bytes, Count, Hertz, Joules, Nanometres, SquareMillimetres
from archsim.hardware.pose_waves import pose_waves
from archsim.hardware.unit import Config, Cost, Price, ProcessorConfig, UnitConfig
from archsim.hardware.work import CollideWork, Request, Work, WorldWork


class CduLumped(Config, frozen=True):
    link_query: Joules = Field(description="All that one link query costs.")


class CduItemised(Config, frozen=True):
    node: Nanometres = Field(description="Where these figures were taken. Changing it scales nothing.")
    link_query: Joules = Field(description="Octree traversal and box tests of one link query.")
    idle_cycle: Joules = Field(description="Of one CDU in every cycle, busy or not.")
    area: SquareMillimetres = Field(description="Of one CDU.")


class CduConfig(ProcessorConfig, frozen=True):
    geometry = ("count", "clock", "link_query_cycles")

    count: Count = Field(description="CDUs that test poses side by side.")
    clock: Hertz = Field(description="Of every CDU.")
    link_query_cycles: Count = Field(description="To test one link of one pose against the world.")
    coordinate_size: Bytes = Field(default=2, le=8, description="Of each number in a motion that is sent.")
    obstacle_size: Bytes = Field(default=32, le=4096, description="Of each obstacle in a world that is sent.")
    lumped: CduLumped | None = None
    itemised: CduItemised | None = None


class CduArray:
    config_type: ClassVar[type[UnitConfig]] = CduConfig
    counters: ClassVar[Mapping[str, str]] = {
        "motions": "Motions sent.",
        "poses": "Poses tested, including those that a hit in the same wave made useless.",
        "link_queries": "Links tested.",
        "verdict_mismatches": "Motions on which the array and the software disagree.",
    }

    def __init__(self, config: CduConfig) -> None:
        self.config = config
        self.clock_hz = config.clock

    def takes(self, request: Request) -> bool:
        return request.operation == "collide"

    def cost(self, work: Work) -> Cost:
        config = self.config
        if isinstance(work, WorldWork):
            return Cost(cycles=0, bytes_in=work.obstacles * config.obstacle_size)
        assert isinstance(work, CollideWork)
        waves, poses = pose_waves(work, config.count)
        motions = np.diff(work.edges)
        return Cost(
            cycles=waves * work.robot.links * config.link_query_cycles,
            # A motion is its two ends and its number of poses; its verdict is one bit.
            bytes_in=motions * (2 * work.robot.dof + 1) * config.coordinate_size,
            bytes_out=ceil_div(motions, 8),
            counters={"motions": motions, "poses": poses, "link_queries": poses * work.robot.links},
            notes=["takes a flat cost for each link query, whatever the robot and the world"],
        )

    def prices(self) -> list[Price] | None:
        config = self.config
        if config.lumped:
            return [Price("link_query", config.lumped.link_query, "link_queries", ("lumped.link_query",))]
        if config.itemised:
            idle_w = config.count * config.clock * config.itemised.idle_cycle
            return [
                Price("link_query", config.itemised.link_query, "link_queries", ("itemised.link_query",)),
                Price("idle_cycle", idle_w, None, ("itemised.idle_cycle",), clocked=True),
            ]
        return None

    def area_mm2(self) -> float | None:
        return self.config.count * self.config.itemised.area if self.config.itemised else None
