"""What the planning network learns from: steps along RRT* paths."""

import numpy as np

from archsim.algorithms.planning import rrt_star
from archsim.algorithms.planning.blocks import BlockWorlds
from archsim.base.arrays import Floats
from archsim.geometry.point import point_hits, segment_hits

GOALS_PER_TREE = 16


def demonstrations(
    family: BlockWorlds, centres: Floats, paths: int, iterations: int, rng: np.random.Generator
) -> list[Floats]:
    """Paths for blocked queries in one world. Several goals share a start, and so a tree."""
    boxes = family.boxes(centres)
    found: list[Floats] = []
    while len(found) < paths:
        start, _ = family.blocked_query(boxes, rng)
        tree = rrt_star.grow(start, family.points(iterations, rng), boxes, 2 * family.half_width)
        wanted = min(paths, len(found) + GOALS_PER_TREE)
        # A limited number of tries, because overlapping blocks can wall a start in.
        for goal in family.points(16 * GOALS_PER_TREE, rng):
            if point_hits(goal, boxes) or not segment_hits(start, goal, boxes):
                continue
            if (path := rrt_star.path_to(tree, goal, boxes)) is not None:
                found.append(path)
            if len(found) == wanted:
                break
    return found


def examples(paths: list[Floats]) -> Floats:
    """Rows of [waypoint, final waypoint, next waypoint], along each path in both directions."""
    both_ways = paths + [path[::-1] for path in paths]
    return np.array(
        [(path[index], path[-1], path[index + 1]) for path in both_ways for index in range(len(path) - 1)]
    )
