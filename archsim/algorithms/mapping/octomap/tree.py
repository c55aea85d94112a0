"""The pointer octree. A 16-byte node is a pointer to an array of eight children, or null, and its log-odds.

An inner node holds the maximum of its children. Eight equal leaves are pruned into their parent, which is
expanded again when one of them must change.
"""

import math

import numpy as np

from archsim.algorithms.mapping.octomap.heap import (
    CHILDREN,
    NODE,
    PATH,
    ROOT,
    address,
    allocate_zeroed,
    call,
    follow,
    has_room,
    read,
    release,
    write,
)
from archsim.algorithms.mapping.octomap.keyset import BUCKETS, KEY_BITS, NEXT, bucket_count, key_of
from archsim.base.arrays import Ints
from archsim.base.jit import jit_in_place
from archsim.trace.probe import BRANCH, FP, INT, Log, chase, count, load, store

DEPTH = KEY_BITS
VALUE = 1
HIT, MISS, LOWEST, HIGHEST = (np.float32(math.log(p / (1 - p))) for p in (0.7, 0.4, 0.1192, 0.971))

# The root, and at each level an array with eight nodes.
_WORDS_PER_UPDATE = 2 + DEPTH * (8 + 8 * 2)


@jit_in_place
def _value(log: Log, heap: Ints, node: int, chained: bool) -> np.float32:
    """Loads the log-odds, for one comparison or sum."""
    if chained:
        chase(log, address(heap, node + VALUE), 4)
    else:
        load(log, address(heap, node + VALUE), 4)
    count(log, FP, 1)
    return np.int32(heap[node + VALUE]).view(np.float32)


@jit_in_place
def _set_value(log: Log, heap: Ints, node: int, value: np.float32) -> None:
    store(log, address(heap, node + VALUE), 4)
    heap[node + VALUE] = np.float32(value).view(np.int32)


@jit_in_place
def _octant(log: Log, key: int, depth: int) -> int:
    count(log, INT, 10)  # the mask; for each axis a test, a selection and a sum
    bits = key >> (DEPTH - 1 - depth)
    return (bits & 1) | (bits >> (KEY_BITS - 1) & 2) | (bits >> (2 * KEY_BITS - 2) & 4)


@jit_in_place
def _has_children(log: Log, heap: Ints, children: int) -> bool:
    """As in the library, it looks for a first child, though an array is never empty."""
    if children:
        for slot in range(children, children + 8):
            if read(log, heap, slot):
                return True
    return False


@jit_in_place
def _search(log: Log, heap: Ints, key: int) -> int:
    """The leaf that covers the key, or null."""
    call(log, 2)
    node = read(log, heap, ROOT)
    if not node:
        return 0
    for depth in range(DEPTH):
        octant = _octant(log, key, depth)
        children = follow(log, heap, node)
        child = follow(log, heap, children + octant) if children else 0
        if not child:
            return 0 if _has_children(log, heap, children) else node
        node = child
        count(log, INT, 2)
        count(log, BRANCH, 1)
    return node


@jit_in_place
def _add_child(log: Log, heap: Ints, node: int, octant: int) -> int:
    if not heap[node]:
        write(log, heap, node, allocate_zeroed(log, heap, CHILDREN))
    child = allocate_zeroed(log, heap, NODE)
    write(log, heap, heap[node] + octant, child)
    return child


@jit_in_place
def _prune(log: Log, heap: Ints, node: int) -> bool:
    call(log, 4)
    call(log, 0)  # the test is a virtual method of its own
    children = read(log, heap, node)
    value = LOWEST
    for octant in range(8):
        child = read(log, heap, children + octant) if octant else follow(log, heap, children)
        if not child or _has_children(log, heap, follow(log, heap, child)):
            return False
        previous, value = value, _value(log, heap, child, False)
        count(log, BRANCH, 1)
        if octant and value != previous:
            return False
    _set_value(log, heap, node, value)
    for slot in range(children, children + 8):
        release(log, heap, NODE, read(log, heap, slot))
        write(log, heap, slot, 0)
    release(log, heap, CHILDREN, children)
    write(log, heap, node, 0)
    return True


@jit_in_place
def _take_maximum(log: Log, heap: Ints, node: int) -> None:
    call(log, 0)
    children = read(log, heap, node)
    highest = LOWEST
    for slot in range(children, children + 8):
        child = read(log, heap, slot)
        if child:
            highest = max(highest, _value(log, heap, child, True))
        count(log, INT, 2)
        count(log, BRANCH, 1)
    _set_value(log, heap, node, highest)


@jit_in_place
def _update(log: Log, heap: Ints, key: int, change: np.float32) -> None:
    call(log, 4)
    leaf = _search(log, heap, key)
    count(log, BRANCH, 2)
    if leaf and _value(log, heap, leaf, True) == (HIGHEST if change > 0 else LOWEST):
        return
    node = read(log, heap, ROOT)
    is_new = not node
    if is_new:
        node = allocate_zeroed(log, heap, NODE)
        write(log, heap, ROOT, node)
    for depth in range(DEPTH):
        call(log, 6)  # the library recurses
        octant = _octant(log, key, depth)
        children = follow(log, heap, node)
        child = follow(log, heap, children + octant) if children else 0
        if child:
            is_new = False
        elif _has_children(log, heap, children) or is_new:
            child, is_new = _add_child(log, heap, node, octant), True
        else:
            value = _value(log, heap, node, False)
            for each in range(8):
                _set_value(log, heap, _add_child(log, heap, node, each), value)
            child = read(log, heap, heap[node] + octant)
        heap[PATH + depth] = node
        node = child
    _set_value(log, heap, node, min(max(_value(log, heap, node, False) + change, LOWEST), HIGHEST))
    count(log, FP, 2)
    for depth in range(DEPTH - 1, -1, -1):
        node = heap[PATH + depth]
        if not _prune(log, heap, node):
            _take_maximum(log, heap, node)


@jit_in_place
def update_all(log: Log, heap: Ints, first: int, which: int, change: np.float32) -> int:
    """Adds `change` to the voxels of a set, from bucket `first` on. Gives the bucket at which it stopped."""
    for index in range(first, bucket_count(heap, which)):
        bucket = heap[which + BUCKETS] + index
        words, node = 0, heap[bucket]
        while node:
            words, node = words + _WORDS_PER_UPDATE, heap[node + NEXT]
        if not has_room(heap, words):
            return index
        count(log, INT, 1)
        node = read(log, heap, bucket)
        while node:
            _update(log, heap, key_of(log, heap, node), change)
            node = read(log, heap, node + NEXT)
    return bucket_count(heap, which)
