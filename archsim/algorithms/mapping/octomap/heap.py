"""The heap that the octree and the key sets share: 8-byte words, with a free list for each block size.

A pointer is the index of a word, and 0 is null. Freed blocks are reused last in, first out, as malloc does.
Not modelled: malloc's block headers, and merging or splitting free blocks.
"""

import math

import numpy as np

from archsim.base.arrays import Ints
from archsim.base.jit import jit_in_place
from archsim.trace.probe import BRANCH, INT, LOAD, STORE, Log, chase, count, load, store

WORD_BYTES = 8
MAX_HEAP_BYTES = 2**28


def _bucket_counts() -> list[int]:
    """11, and then always the first prime above twice the last."""
    primes = [11]
    while primes[-1] * WORD_BYTES < MAX_HEAP_BYTES:
        candidate = 2 * primes[-1] + 1
        while any(candidate % factor == 0 for factor in range(3, math.isqrt(candidate) + 1, 2)):
            candidate += 2
        primes.append(candidate)
    return primes


# The kinds of block: a node of the tree or of a set, eight child pointers, and each size of bucket array.
NODE, CHILDREN, FIRST_BUCKETS = range(3)
WORDS = np.array([2, 8, *_bucket_counts()])

# The heap's first words. PATH stands for the stack of the tree's recursion.
BASE, TOP, LIMIT, ROOT = range(4)
FREE_SET, OCCUPIED_SET, PATH, FREE_LISTS = 4, 8, 12, 28
_FIRST_BLOCK = 64


def new_heap(address: int, limit_bytes: int) -> Ints:
    heap = np.zeros(2**12, np.int64)
    heap[BASE], heap[TOP], heap[LIMIT] = address, _FIRST_BLOCK, limit_bytes // WORD_BYTES
    return heap


def doubled(heap: Ints) -> Ints:
    larger = np.zeros(2 * len(heap), np.int64)
    larger[: heap[TOP]] = heap[: heap[TOP]]
    return larger


@jit_in_place
def has_room(heap: Ints, words: int) -> bool:
    """A kernel asks before each piece of work, and returns if there is none, to be resumed."""
    return bool(heap[TOP] <= heap[LIMIT] and heap[TOP] + words <= len(heap))


@jit_in_place
def address(heap: Ints, at: int) -> int:
    return int(heap[BASE] + WORD_BYTES * at)


@jit_in_place
def read(log: Log, heap: Ints, at: int) -> int:
    """Loads a pointer and tests it for null."""
    load(log, address(heap, at), WORD_BYTES)
    count(log, INT, 1)
    count(log, BRANCH, 1)
    return int(heap[at])


@jit_in_place
def follow(log: Log, heap: Ints, at: int) -> int:
    """As `read`, where `at` came from the load before."""
    chase(log, address(heap, at), WORD_BYTES)
    count(log, INT, 1)
    count(log, BRANCH, 1)
    return int(heap[at])


@jit_in_place
def write(log: Log, heap: Ints, at: int, word: int) -> None:
    store(log, address(heap, at), WORD_BYTES)
    heap[at] = word


@jit_in_place
def call(log: Log, registers: int) -> None:
    """A call that is not inlined: two arguments, the jump and the return, and registers kept on the stack."""
    count(log, INT, 4)
    count(log, BRANCH, 2)
    count(log, STORE, registers)
    count(log, LOAD, registers)


@jit_in_place
def allocate(log: Log, heap: Ints, kind: int) -> int:
    # operator new calls malloc, which rounds the size, finds its list and checks it.
    call(log, 1)
    call(log, 2)
    count(log, INT, 8)
    count(log, BRANCH, 3)
    block = read(log, heap, FREE_LISTS + kind)
    if block:
        write(log, heap, FREE_LISTS + kind, follow(log, heap, block))
    else:
        block = read(log, heap, TOP)
        write(log, heap, TOP, block + WORDS[kind] + WORDS[kind] % 2)  # blocks are aligned to 16 bytes
    return block


@jit_in_place
def allocate_zeroed(log: Log, heap: Ints, kind: int) -> int:
    block = allocate(log, heap, kind)
    for at in range(block, block + WORDS[kind]):
        write(log, heap, at, 0)
    return block


@jit_in_place
def release(log: Log, heap: Ints, kind: int, block: int) -> None:
    # free finds the block's list and checks it.
    call(log, 2)
    count(log, INT, 8)
    count(log, BRANCH, 3)
    write(log, heap, block, read(log, heap, FREE_LISTS + kind))
    write(log, heap, FREE_LISTS + kind, block)
