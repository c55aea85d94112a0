"""From depth pixels to points, and from points to the keys of the voxels that their rays cross.

The walk is Amanatides and Woo's, in the library's mix of single and double precision.
"""

import math

import numpy as np

from archsim.algorithms.mapping.octomap.heap import FREE_SET, OCCUPIED_SET, call, has_room
from archsim.algorithms.mapping.octomap.keyset import KEY_BITS, KEY_BYTES, SIZE, insert, pack, reserve
from archsim.base.arrays import Array, Floats, Ints
from archsim.base.jit import jit_in_place
from archsim.trace.probe import BRANCH, FP, FP_DIV, INT, LOAD, STORE, Log, count, load, store

PIXEL_BYTES, POINT_BYTES = 2, 12
MAX_VOXELS = 2 ** (KEY_BITS - 1)
"""How far the map reaches from the world's origin along each axis."""

# Rounding can take a walk one voxel past its end on each axis.
_SLACK = 4
MAX_RAY_KEYS = 3 * 2**KEY_BITS + _SLACK

Point = tuple[np.float32, np.float32, np.float32]
Voxel = tuple[int, int, int]


@jit_in_place
def project(
    log: Log, depth: Array, depth_at: int, lens: Floats, pose: Floats, cloud: Array, cloud_at: int
) -> int:
    """Fills `cloud` with the world points of the valid pixels, and counts them. `lens` is fx, fy, cx, cy."""
    height, width = depth.shape
    points = 0
    for row in range(height):
        for column in range(width):
            load(log, depth_at + PIXEL_BYTES * (row * width + column), PIXEL_BYTES)
            count(log, INT, 3)  # the test for no reading, and the loop
            count(log, BRANCH, 2)
            z = depth[row, column]
            if not 0 < z < math.inf:
                continue
            x, y = (column - lens[2]) * z / lens[0], (row - lens[3]) * z / lens[1]
            for axis in range(3):
                cloud[points, axis] = (
                    pose[axis, 0] * x + pose[axis, 1] * y + pose[axis, 2] * z + pose[axis, 3]
                )
                store(log, cloud_at + POINT_BYTES * points + 4 * axis, 4)
            # 2 for the metres, 4 for x and 1 for y with reciprocals kept, 9 for the pose.
            count(log, FP, 16)
            count(log, INT, 1)
            points += 1
    return points


@jit_in_place
def _voxel(point: Point, resolution: float) -> Voxel:
    scale = 1 / resolution
    return math.floor(scale * point[0]), math.floor(scale * point[1]), math.floor(scale * point[2])


@jit_in_place
def _is_mapped(point: Point, resolution: float) -> bool:
    scale = 1 / resolution
    x, y, z = scale * point[0], scale * point[1], scale * point[2]
    return bool(
        -MAX_VOXELS <= x < MAX_VOXELS and -MAX_VOXELS <= y < MAX_VOXELS and -MAX_VOXELS <= z < MAX_VOXELS
    )


@jit_in_place
def _key(log: Log, voxel: Voxel) -> int:
    # For each axis: widen, scale, floor and convert; offset and check the range.
    count(log, FP, 12)
    count(log, INT, 6)
    count(log, BRANCH, 3)
    return pack(voxel[0] + MAX_VOXELS, voxel[1] + MAX_VOXELS, voxel[2] + MAX_VOXELS)


@jit_in_place
def _heading(log: Log, origin: Point, end: Point) -> tuple[Point, np.float32]:
    """The unit vector and the distance."""
    count(log, FP, 6)
    count(log, FP_DIV, 4)
    x, y, z = end[0] - origin[0], end[1] - origin[1], end[2] - origin[2]
    length = np.float32(math.sqrt(x * x + y * y + z * z))
    divisor = length if length else np.float32(1)
    return (x / divisor, y / divisor, z / divisor), length


@jit_in_place
def _axis(
    log: Log, voxel: int, origin: np.float32, direction: np.float32, resolution: float
) -> tuple[int, float, float]:
    """The step along one axis, the distance to its first voxel border, and that between its borders."""
    count(log, FP, 10)  # the sign 2, the centre 3, the border 3, the distance and the magnitude 2
    count(log, FP_DIV, 2)
    count(log, BRANCH, 2)
    count(log, STORE, 3)
    if direction == 0:
        return 0, math.inf, math.inf
    step = 1 if direction > 0 else -1
    border = (voxel + 0.5) * resolution + np.float32(step * resolution * 0.5)
    return step, float((border - origin) / direction), float(resolution / abs(direction))


@jit_in_place
def _walk(log: Log, origin: Point, end: Point, resolution: float, ray: Ints, ray_at: int) -> int:
    """Fills `ray` with the keys from the origin's voxel up to, but without, the end's. Counts them."""
    call(log, 6)
    x, y, z = _voxel(origin, resolution)
    key, last = _key(log, (x, y, z)), _key(log, _voxel(end, resolution))
    if key == last:
        return 0
    direction, length = _heading(log, origin, end)
    step_x, next_x, every_x = _axis(log, x, origin[0], direction[0], resolution)
    step_y, next_y, every_y = _axis(log, y, origin[1], direction[1], resolution)
    step_z, next_z, every_z = _axis(log, z, origin[2], direction[2], resolution)
    keys = 0
    while True:
        store(log, ray_at + KEY_BYTES * keys, KEY_BYTES)
        ray[keys] = key
        keys += 1
        # Choosing the axis: 2 FP, 2 branches. Stepping: 1 INT, 1 FP, and 4 loads and 2 stores, as the library
        # indexes arrays on the stack by the axis. The end's key: 2 INT, 2 branches. The length: 3 loads,
        # 3 FP, 1 branch. The rest of the key's store, and the loop: 1 store, 1 INT, 1 branch.
        count(log, FP, 6)
        count(log, INT, 4)
        count(log, BRANCH, 6)
        count(log, LOAD, 7)
        count(log, STORE, 3)
        if next_x < next_y and next_x < next_z:
            x, next_x = x + step_x, next_x + every_x
        elif next_y <= next_x and next_y < next_z:
            y, next_y = y + step_y, next_y + every_y
        else:
            z, next_z = z + step_z, next_z + every_z
        key = _key(None, (x, y, z))
        if key == last or min(next_x, next_y, next_z) > length:
            return keys


@jit_in_place
def _shorten(origin: Point, end: Point, max_range: float) -> tuple[Point, bool]:
    """Where the ray ends, and whether that is a hit."""
    (x, y, z), length = _heading(None, origin, end)
    reach = np.float32(max_range)
    if length <= reach:
        return end, True
    return (origin[0] + x * reach, origin[1] + y * reach, origin[2] + z * reach), False


@jit_in_place
def first_unmapped(cloud: Array, origin: Point, resolution: float, max_range: float) -> int:
    """The first point whose ray ends outside the map, or -1."""
    for index in range(len(cloud)):
        end, _ = _shorten(origin, (cloud[index, 0], cloud[index, 1], cloud[index, 2]), max_range)
        if not _is_mapped(end, resolution):
            return index
    return -1


@jit_in_place
def cast(
    log: Log,
    heap: Ints,
    first: int,
    cloud: Array,
    cloud_at: int,
    ray: Ints,
    ray_at: int,
    origin: Point,
    resolution: float,
    max_range: float,
) -> tuple[int, int]:
    """Adds the rays from point `first` on to the two sets. Gives where it stopped, and the longest ray."""
    start = _voxel(origin, resolution)
    longest = 0
    for index in range(first, len(cloud)):
        end, hit = _shorten(origin, (cloud[index, 0], cloud[index, 1], cloud[index, 2]), max_range)
        voxel = _voxel(end, resolution)
        most = abs(voxel[0] - start[0]) + abs(voxel[1] - start[1]) + abs(voxel[2] - start[2]) + _SLACK
        # A key takes two words, and a rehash under three for each key that the set is to hold.
        if not has_room(heap, 3 * (heap[FREE_SET + SIZE] + heap[OCCUPIED_SET + SIZE]) + 10 * most):
            return index, longest
        for axis in range(3):
            load(log, cloud_at + POINT_BYTES * index + 4 * axis, 4)
        count(log, INT, 3)
        count(log, BRANCH, 3)
        if max_range < math.inf:  # the distance, and for a far point the direction and the new end
            count(log, FP, 7 if hit else 10)
            count(log, FP_DIV, 1 if hit else 4)
        keys = _walk(log, origin, end, resolution, ray, ray_at)
        longest = max(longest, keys)
        reserve(log, heap, FREE_SET, keys)
        for place in range(keys):
            load(log, ray_at + KEY_BYTES * place, KEY_BYTES)
            count(log, INT, 2)
            count(log, BRANCH, 1)
            insert(log, heap, FREE_SET, ray[place])
        if hit:
            insert(log, heap, OCCUPIED_SET, _key(log, voxel))
    return len(cloud), longest
