"""A point robot among axis-aligned boxes, in any number of dimensions.

`boxes` is an array [box, low or high corner, axis]. A box is closed: its boundary collides.
"""

import math

import numpy as np

from archsim.base.arrays import Floats, Ints
from archsim.base.jit import jit
from archsim.geometry.robot import Robot

FREE = -1


def point_robot(dimensions: int) -> Robot:
    """The counts are those of `steer` and `point_hits` compiled for one number of dimensions.

    The loops over axes are then unrolled, and the start, the stride and the pose stay in registers.
    """
    return Robot(
        name=f"point-{dimensions}d",
        geometry="point",
        dof=dimensions,
        links=1,
        # Convert the index and multiply-add on each axis; the loop's add, compare and branch.
        pose_instructions={"fp": 1 + dimensions, "int": 2, "branch": 1},
        # Load and compare two faces on each axis, AND the results and branch; the loop's three again.
        pair_instructions={
            "load": 2 * dimensions,
            "fp": 2 * dimensions,
            "int": (2 * dimensions - 1) + 2,
            "branch": 1 + 1,
        },
    )


@jit
def distance(start: Floats, end: Floats) -> float:
    squared = 0.0
    for axis in range(len(start)):
        squared += (end[axis] - start[axis]) * (end[axis] - start[axis])
    return math.sqrt(squared)


@jit
def path_length(path: Floats) -> float:
    length = 0.0
    for index in range(len(path) - 1):
        length += distance(path[index], path[index + 1])
    return length


@jit
def point_hits(point: Floats, boxes: Floats) -> bool:
    for box in range(len(boxes)):
        inside = True
        for axis in range(len(point)):
            inside &= (boxes[box, 0, axis] <= point[axis]) & (point[axis] <= boxes[box, 1, axis])
        if inside:
            return True
    return False


@jit
def segment_hits(start: Floats, end: Floats, boxes: Floats) -> bool:
    """Whether any point of the segment lies in a box, by clipping it to each pair of faces. No stepping."""
    for box in range(len(boxes)):
        enters, leaves = 0.0, 1.0
        for axis in range(len(start)):
            low, high = boxes[box, 0, axis], boxes[box, 1, axis]
            if max(start[axis], end[axis]) < low or min(start[axis], end[axis]) > high:
                leaves = -1.0
                break
            span = end[axis] - start[axis]
            if span != 0:
                at_low, at_high = (low - start[axis]) / span, (high - start[axis]) / span
                enters = max(enters, min(at_low, at_high))
                leaves = min(leaves, max(at_low, at_high))
        if enters <= leaves:
            return True
    return False


@jit
def path_hits(path: Floats, boxes: Floats) -> bool:
    hit = False
    for index in range(len(path) - 1):
        hit |= segment_hits(path[index], path[index + 1], boxes)
    return hit


@jit
def steer(start: Floats, end: Floats, step: float, boxes: Floats) -> tuple[int, int]:
    """MPNet's motion test: how many poses the motion has, and the index of the first hit or FREE.

    The poses are floor(length / step) points from `start`, one step apart, and then `end`, so the last
    gap is up to two steps. A motion of no length has no poses.
    """
    length = distance(start, end)
    if length == 0:
        return 0, FREE
    steps = int(length / step)
    stride = (end - start) * (step / length)
    pose = np.empty(len(start))
    for index in range(steps):
        for axis in range(len(start)):
            pose[axis] = start[axis] + index * stride[axis]
        if point_hits(pose, boxes):
            return steps + 1, index
    return steps + 1, steps if point_hits(end, boxes) else FREE


@jit
def steer_each(starts: Floats, ends: Floats, step: float, boxes: Floats) -> tuple[Ints, Ints]:
    poses, first_hits = np.empty(len(starts), np.int64), np.empty(len(starts), np.int64)
    for motion in range(len(starts)):
        poses[motion], first_hits[motion] = steer(starts[motion], ends[motion], step, boxes)
    return poses, first_hits
