"""MPNet's worlds: a few equal blocks, each on one of a fixed set of sites, with clouds and queries.

Follows the data generator of ahq1993/MPNet. The sites are our own draw from its distribution.
"""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np

from archsim.base.arrays import Floats, Ints
from archsim.geometry.point import point_hits, segment_hits

HELD_OUT_EVERY = 10


@dataclass(frozen=True)
class BlockWorlds:
    """A family of worlds. One world is given by its blocks' centres, an array [block, axis]."""

    dimensions: int
    half_width: float
    sites: int
    site_half_width: float
    blocks: int
    side: float
    points_per_block: int

    @property
    def cloud_size(self) -> int:
        return self.blocks * self.points_per_block * self.dimensions

    @property
    def held_out_count(self) -> int:
        return math.ceil(math.comb(self.sites, self.blocks) / HELD_OUT_EVERY)

    @property
    def training_count(self) -> int:
        return math.comb(self.sites, self.blocks) - self.held_out_count

    def draw(self, count: int, rng: np.random.Generator, *, held_out: bool) -> Floats:
        """Different worlds; a smaller count gives the first of the same ones.

        Every tenth choice of sites is held out, so no pair of seeds can put a test world into training.
        """
        choices = self._choices
        pool = choices[(np.arange(len(choices)) % HELD_OUT_EVERY == 0) == held_out]
        centres: Floats = self._site_centres[pool[rng.permutation(len(pool))[:count]]]
        return centres

    def boxes(self, centres: Floats) -> Floats:
        return np.stack([centres - self.side / 2, centres + self.side / 2], axis=1)

    def covers(self, centres: Floats, points: Floats) -> list[bool]:
        boxes = self.boxes(centres)
        return [point_hits(point, boxes) for point in points]

    def cloud(self, centres: Floats, rng: np.random.Generator) -> Floats:
        """Uniform points inside each block, block after block, as one row. Takes one world or many."""
        *worlds, _, _ = centres.shape
        within = rng.random((*worlds, self.blocks, self.points_per_block, self.dimensions)) - 0.5
        return (centres[..., None, :] + self.side * within).reshape(*worlds, self.cloud_size)

    def points(self, count: int, rng: np.random.Generator) -> Floats:
        return (2 * rng.random((count, self.dimensions)) - 1) * self.half_width

    def blocked_query(self, boxes: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """A free start and a free goal, with a block on the straight line between them."""
        while True:
            start, goal = self.points(2, rng)
            if segment_hits(start, goal, boxes) and not (point_hits(start, boxes) or point_hits(goal, boxes)):
                return start, goal

    @functools.cached_property
    def _site_centres(self) -> Floats:
        # The sites belong to the family, not to a run: weights trained on them fit no others.
        return (2 * np.random.default_rng(0).random((self.sites, self.dimensions)) - 1) * self.site_half_width

    @functools.cached_property
    def _choices(self) -> Ints:
        return np.array(list(itertools.combinations(range(self.sites), self.blocks)))


PLANE = BlockWorlds(
    dimensions=2, half_width=20.0, sites=20, site_half_width=15.0, blocks=7, side=5.0, points_per_block=200
)
