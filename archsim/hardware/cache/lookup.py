"""What hits where: the contents of a hierarchy of caches, without time.

Levels are non-inclusive: a fill goes into every level on its way, and an eviction touches no other.
A set is kept newest first. What one level asks of the next waits on a stack, so any depth works.

The stride prefetcher follows each 4 KiB page apart, since a trace has no program counters. It learns
from misses and from first uses of its own lines, starts at the second equal step, and stays in the page.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from archsim.base.arrays import Array, Ints
from archsim.base.jit import jit_in_place, jit_inline

# Columns of `levels`, which has a row for each. FIRST_SLOT and FIRST_TRACKER pick this core's copy.
SETS, WAYS, LINE_SHIFT, REPLACEMENT, THROUGH, ALLOCATES, DEGREE, FIRST_SLOT, FIRST_TRACKER = range(9)
LRU, FIFO, RANDOM = range(3)
READS, WRITES, READ_MISSES, WRITE_MISSES, FILLS, WRITE_BACKS, PREFETCHES, USEFUL_PREFETCHES = range(8)

# A slot holds its line's number, shifted left by two, and these flags.
EMPTY, DIRTY, UNUSED = -4, 1, 2

# Columns of the stack and of the requests that reach memory. Addresses there count 8-byte words, so
# that 64 bits fit. Only a stack entry has a LEVEL; a request has its OWNER, an access, in that column.
LEVEL = OWNER = 0
FIRST_WORD, LAST_WORD, KIND = 1, 2, 3
WORD_SHIFT = 3
# The core waits for the first two. A WHOLE_WRITE replaces every byte that it covers.
DEMAND_READ, DEMAND_WRITE, READ, PREFETCH, WRITE, WHOLE_WRITE = range(6)

TRACKERS, PAGE_SHIFT = 32, 12
PAGE, LAST_LINE, STRIDE = range(3)

# Where a call stopped because `requests` was full, and the state of the random replacement.
NEXT_ACCESS, DEPTH, SEED = range(3)

# numba needs the cast to keep unsigned and signed from mixing into floats.
_int: Callable[[Any], int] = np.int64  # type: ignore[assignment]


@jit_in_place
def look_up(
    levels: Ints,
    slots: Ints,
    trackers: Ints,
    counts: Ints,
    stack: Ints,
    place: Ints,
    addresses: Array,
    sizes: Array,
    writes: Array,
    served: Array,
    requests: Ints,
) -> int:
    """Sets the level that serves each access, and gives the number of requests to memory.

    If that fills `requests`, call again.
    """
    sets, ways, shift = levels[0, SETS], levels[0, WAYS], levels[0, LINE_SHIFT] - WORD_SHIFT
    first_slot, writes_back = levels[0, FIRST_SLOT], not levels[0, THROUGH]
    index, depth, made = place[NEXT_ACCESS], place[DEPTH], 0
    while made < len(requests) and (depth or index < len(addresses)):
        if depth == 0:
            first = _int(addresses[index] >> np.uint64(WORD_SHIFT))
            last = first + ((_int(addresses[index] & np.uint64(7)) + _int(sizes[index]) - 1) >> WORD_SHIFT)
            line, is_write = first >> shift, _int(writes[index] != 0)
            newest = first_slot + _set_of(line, sets) * ways
            index += 1
            # Most accesses find their line newest in its set, and have nothing else to do.
            if (
                slots[newest] | DIRTY == line << 2 | DIRTY
                and last >> shift == line
                and (writes_back or not is_write)
            ):
                slots[newest] |= is_write
                counts[0, READS + is_write] += 1
                continue
            level, kind = 0, DEMAND_READ + is_write
        else:
            depth -= 1
            level, first, last = stack[depth, LEVEL], stack[depth, FIRST_WORD], stack[depth, LAST_WORD]
            kind = stack[depth, KIND]
        if kind == DEMAND_READ:
            served[index - 1] = max(served[index - 1], level)
        if level == len(levels):
            made = _push(requests, made, index - 1, first, last, kind)
        else:
            depth = _visit(levels, slots, trackers, counts, stack, place, depth, level, first, last, kind)
    place[NEXT_ACCESS], place[DEPTH] = index, depth
    return made


@jit_inline
def _visit(
    levels: Ints,
    slots: Ints,
    trackers: Ints,
    counts: Ints,
    stack: Ints,
    place: Ints,
    depth: int,
    level: int,
    first: int,
    last: int,
    kind: int,
) -> int:
    """Handles the first line of a span. What it pushes last is done first: the fill, then the rest."""
    shift = levels[level, LINE_SHIFT] - WORD_SHIFT
    line = first >> shift
    start, end = line << shift, ((line + 1) << shift) - 1
    if last > end:
        depth = _push(stack, depth, level, end + 1, last, kind)
    is_write = kind == DEMAND_WRITE or kind >= WRITE
    through = is_write and levels[level, THROUGH] != 0
    ways = levels[level, WAYS]
    newest = levels[level, FIRST_SLOT] + _set_of(line, levels[level, SETS]) * ways
    way = 0
    while way < ways and slots[newest + way] >> 2 != line:
        way += 1
    hit = way < ways
    if kind == PREFETCH:
        if hit:
            return depth
        counts[level, PREFETCHES] += 1
    else:
        counts[level, READS + is_write] += 1
        counts[level, READ_MISSES + is_write] += not hit
        is_first_use = hit and slots[newest + way] & UNUSED != 0
        counts[level, USEFUL_PREFETCHES] += is_first_use
        if levels[level, DEGREE] and kind < WRITE and (is_first_use or not hit):
            depth = _train(levels, trackers, stack, depth, level, line)

    allocates = not is_write or levels[level, ALLOCATES] != 0
    if through or not (hit or allocates):
        depth = _push(stack, depth, level + 1, first, min(last, end), kind)
    dirty = DIRTY if is_write and not through else 0
    if hit:
        _put(slots, newest, way, (slots[newest + way] | dirty) & ~UNUSED, levels[level, REPLACEMENT] == LRU)
    elif allocates:
        way = ways - 1
        in_order = levels[level, REPLACEMENT] != RANDOM or slots[newest + way] == EMPTY
        if not in_order:
            place[SEED] = (place[SEED] * 48271) % 2147483647
            way = place[SEED] % ways
        if slots[newest + way] & DIRTY:
            counts[level, WRITE_BACKS] += 1
            victim = slots[newest + way] >> 2 << shift
            depth = _push(stack, depth, level + 1, victim, victim + end - start, WHOLE_WRITE)
        _put(slots, newest, way, line << 2 | dirty | (UNUSED if kind == PREFETCH else 0), in_order)
        if not (kind == WHOLE_WRITE and first == start and last >= end):
            counts[level, FILLS] += 1
            depth = _push(stack, depth, level + 1, start, end, DEMAND_READ if kind <= DEMAND_WRITE else READ)
    return depth


@jit_inline
def _train(levels: Ints, trackers: Ints, stack: Ints, depth: int, level: int, line: int) -> int:
    to_page, shift = PAGE_SHIFT - levels[level, LINE_SHIFT], levels[level, LINE_SHIFT] - WORD_SHIFT
    page = line >> to_page
    at = levels[level, FIRST_TRACKER] + (page ^ page >> 5 ^ page >> 10 ^ page >> 15) % TRACKERS
    stride = line - trackers[at, LAST_LINE] if trackers[at, PAGE] == page else 0
    if stride and stride == trackers[at, STRIDE]:
        for ahead in range(levels[level, DEGREE], 0, -1):
            wanted = line + ahead * stride
            if wanted >> to_page == page:
                depth = _push(stack, depth, level, wanted << shift, wanted << shift, PREFETCH)
    trackers[at, PAGE], trackers[at, LAST_LINE], trackers[at, STRIDE] = page, line, stride
    return depth


@jit_inline
def _put(slots: Ints, newest: int, way: int, value: int, to_front: bool) -> None:
    if to_front:
        while way:
            slots[newest + way] = slots[newest + way - 1]
            way -= 1
    slots[newest + way] = value


@jit_inline
def _set_of(line: int, sets: int) -> int:
    return line % sets if sets & (sets - 1) else line & (sets - 1)


@jit_inline
def _push(table: Ints, row: int, level: int, first: int, last: int, kind: int) -> int:
    table[row, LEVEL], table[row, FIRST_WORD], table[row, LAST_WORD], table[row, KIND] = (
        level,
        first,
        last,
        kind,
    )
    return row + 1
