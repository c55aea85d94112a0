"""Sets of voxel keys, laid out as the library's `std::tr1::unordered_set`.

A set is a prime number of buckets, each the head of a chain of 16-byte nodes: a key and the next node.
It about doubles before it holds more keys than buckets. A key is three 16-bit numbers, here in one integer.
"""

from archsim.algorithms.mapping.octomap.heap import (
    FIRST_BUCKETS,
    NODE,
    WORDS,
    address,
    allocate,
    allocate_zeroed,
    call,
    follow,
    read,
    release,
    write,
)
from archsim.base.arrays import Ints
from archsim.base.jit import jit_in_place
from archsim.trace.probe import BRANCH, INT, INT_DIV, INT_MUL, LOAD, STORE, Log, chase, count, store

KEY_BYTES, KEY_BITS, KEY_MASK = 6, 16, 0xFFFF
NEXT = 1

# A set's own fields, whose accesses are counted without an address. They follow FREE_SET or OCCUPIED_SET.
BUCKETS, KIND, SIZE = range(3)


@jit_in_place
def pack(x: int, y: int, z: int) -> int:
    return (x & KEY_MASK) | (y & KEY_MASK) << KEY_BITS | (z & KEY_MASK) << 2 * KEY_BITS


@jit_in_place
def bucket_count(heap: Ints, which: int) -> int:
    return int(WORDS[heap[which + KIND]])


@jit_in_place
def key_of(log: Log, heap: Ints, node: int) -> int:
    chase(log, address(heap, node), KEY_BYTES)
    return int(heap[node])


@jit_in_place
def _bucket(log: Log, heap: Ints, which: int, key: int) -> int:
    # Two more loads, as the key is read in three parts; the library's hash; its remainder.
    count(log, LOAD, 2)
    count(log, INT_MUL, 2)
    count(log, INT, 3)
    count(log, INT_DIV, 1)
    code = (key & KEY_MASK) + 1447 * (key >> KEY_BITS & KEY_MASK) + 345637 * (key >> 2 * KEY_BITS)
    return int(heap[which + BUCKETS] + code % bucket_count(heap, which))


@jit_in_place
def _contains(log: Log, heap: Ints, which: int, key: int) -> bool:
    node = follow(log, heap, _bucket(log, heap, which, key))
    while node:
        found = key_of(log, heap, node) == key
        parts = 3 if found else 1  # a different key nearly always differs in its first part
        count(log, LOAD, parts - 1)
        count(log, INT, parts)
        count(log, BRANCH, parts)
        if found:
            return True
        node = read(log, heap, node + NEXT)
    return False


@jit_in_place
def _link(log: Log, heap: Ints, bucket: int, node: int) -> None:
    write(log, heap, node + NEXT, read(log, heap, bucket))
    write(log, heap, bucket, node)


@jit_in_place
def create(log: Log, heap: Ints, which: int) -> None:
    heap[which + BUCKETS] = allocate_zeroed(log, heap, FIRST_BUCKETS)
    heap[which + KIND], heap[which + SIZE] = FIRST_BUCKETS, 0


@jit_in_place
def reserve(log: Log, heap: Ints, which: int, more: int) -> None:
    """Rehashes if `more` keys might not fit. As in the library, it does not ask whether they are new."""
    count(log, INT, 2)
    count(log, BRANCH, 1)
    old, old_kind = heap[which + BUCKETS], heap[which + KIND]
    kind = old_kind
    while heap[which + SIZE] + more > WORDS[kind]:
        kind += 1
    if kind == old_kind:
        return
    heap[which + BUCKETS], heap[which + KIND] = allocate_zeroed(log, heap, kind), kind
    for bucket in range(old, old + WORDS[old_kind]):
        count(log, INT, 2)
        count(log, BRANCH, 1)
        node = read(log, heap, bucket)
        while node:
            target = _bucket(log, heap, which, key_of(log, heap, node))
            following = read(log, heap, node + NEXT)
            _link(log, heap, target, node)
            node = following
    release(log, heap, old_kind, old)


@jit_in_place
def insert(log: Log, heap: Ints, which: int, key: int) -> None:
    # g++ -O2 does not inline it. It loads the set's buckets and their number, and returns three fields.
    call(log, 6)
    count(log, LOAD, 2)
    count(log, STORE, 3)
    if not _contains(log, heap, which, key):
        reserve(log, heap, which, 1)
        node = allocate(log, heap, NODE)
        store(log, address(heap, node), KEY_BYTES)
        heap[node] = key
        _link(log, heap, _bucket(None, heap, which, key), node)
        heap[which + SIZE] += 1
        count(log, INT, 1)


@jit_in_place
def subtract(log: Log, heap: Ints, which: int, other: int) -> None:
    """Erases the keys that `other` holds too."""
    for bucket in range(heap[which + BUCKETS], heap[which + BUCKETS] + bucket_count(heap, which)):
        count(log, INT, 1)
        link, node = bucket, read(log, heap, bucket)
        while node:
            shared = _contains(log, heap, other, key_of(log, heap, node))
            following = read(log, heap, node + NEXT)
            if shared:
                write(log, heap, link, following)
                release(log, heap, NODE, node)
                heap[which + SIZE] -= 1
            else:
                link = node + NEXT
            node = following


@jit_in_place
def destroy(log: Log, heap: Ints, which: int) -> None:
    for bucket in range(heap[which + BUCKETS], heap[which + BUCKETS] + bucket_count(heap, which)):
        count(log, INT, 2)
        count(log, BRANCH, 1)
        node = read(log, heap, bucket)
        while node:
            following = follow(log, heap, node + NEXT)
            release(log, heap, NODE, node)
            node = following
        write(log, heap, bucket, 0)
    release(log, heap, heap[which + KIND], heap[which + BUCKETS])
