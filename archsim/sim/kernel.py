"""The compiled inner loop of the replay: one stream runs its tasks until another stream is due.

A task has up to four stages: the driver on the core; the fill, in which the first block of input
arrives; the work, which holds the unit while the rest streams in and out; and the drain of the last
block. Every lane keeps the time at which it is next free. Streams queue for a processor in the order
that they asked, and then by their number.
"""

from typing import NamedTuple

from archsim.base.arrays import Ints
from archsim.base.jit import jit_in_place

# Rows of the task table, which has a column for each task. The last three are results.
KIND, PLAN, WORK_PS, VERSION, END_PS, ACTIVE_PS, LOADED_BYTES = range(7)
TASK_FIELDS = 7

# Kinds of task. A release waits until WORK_PS; a host task is for the SimPy process to handle.
RUN, RELEASE, HOST = range(3)

# Rows of the plan table. A plan is what does not change from one call of a layer to the next.
UNIT, LINK, MEMORY, ROUND_TRIP_PS, MEMORY_LATENCY_PS, DRIVER_PS, MEMORY_FLOOR_PS = range(7)
BLOCK, RESIDENT_BYTES, STREAM_BLOCK_BYTES, FAMILY_START, FAMILY_STOP, FILL_BYTES, DRAIN_BYTES = range(7, 14)
# Each of these is the first of three rows: time on the link to the unit, on the link back, in memory.
FILL_PS, STREAM_PS, DRAIN_PS, LOAD_PS = range(14, 26, 3)
PLAN_FIELDS = 26

# A stream's cursor.
ROW, STAGE, NOW_PS, LEFT_PS, LOGGED = range(5)
CURSOR_FIELDS = 5
DRIVER, FILL, WORK, DRAIN = range(4)

# Why `advance` returned.
OTHER_IS_DUE, AT_HOST_TASK, AT_END, OUT_OF_TIME = range(4)

# Columns of the interval log, and the most entries that one task adds in one call.
LOG_LANE, LOG_START_PS, LOG_END_PS, LOG_ROW = range(4)
LOG_ENTRIES_PER_TASK = 12

LIMIT_PS = 2**61


class State(NamedTuple):
    """What all streams share."""

    core: int
    quantum_ps: int
    lanes: Ints
    """Rows FREE_PS to KEPT_BYTES, with a column for each lane."""
    queue: Ints
    """Rows WANTS and SINCE_PS, with a column for each stream."""
    blocks: Ints
    """Rows OWNER to LAST_USE_PS, with a column for each set of weights on each unit."""


FREE_PS, BUSY_PS, BLAME_PS, CAPACITY_BYTES, KEPT_BYTES = range(5)
WANTS, SINCE_PS = range(2)
OWNER, HELD_BYTES, HELD_VERSION, LAST_USE_PS = range(4)


@jit_in_place
def advance(
    state: State, stream: int, cursor: Ints, tasks: Ints, plans: Ints, log: Ints, horizon_ps: int
) -> int:
    """Takes one step, then more while the stream's time is before the horizon.

    Running ahead is safe because no other stream can act before the horizon. The test comes after
    every step and nowhere else, so the result is the same as yielding after each.
    """
    core, quantum_ps, lanes, queue, blocks = state
    row, stage, now, left = cursor[ROW], cursor[STAGE], cursor[NOW_PS], cursor[LEFT_PS]
    reason = AT_END
    while row < tasks.shape[1]:
        kind, plan = tasks[KIND, row], tasks[PLAN, row]
        cursor[ROW] = row
        if kind == HOST:
            reason = AT_HOST_TASK
            break
        if kind == RELEASE:
            now = max(now, tasks[WORK_PS, row])
            stage = DRAIN + 1
        elif stage in (FILL, DRAIN):
            end = _end_block(lanes, plans, plan, stage, now, cursor, log)
            tasks[ACTIVE_PS, row] += end - now
            now = end
            stage += 1
        elif stage == DRIVER and plans[DRIVER_PS, plan] == 0:
            stage = FILL if plans[FILL_BYTES, plan] else WORK
            continue
        else:
            lane = core if stage == DRIVER else plans[UNIT, plan]
            if lane >= 0 and not _is_turn(lanes, queue, stream, lane, now):
                lanes[BLAME_PS, lane] += max(lanes[FREE_PS, lane] - now, 0)
                now = max(now, lanes[FREE_PS, lane])
            else:
                if left == 0 and stage == DRIVER:
                    left = plans[DRIVER_PS, plan]
                    lanes[BLAME_PS, core] += left
                elif left == 0:
                    left = _start_work(lanes, blocks, tasks, row, plans, now, cursor, log)
                    tasks[ACTIVE_PS, row] += left
                held = left
                if lane == core and lane >= 0:
                    held = min(left, max((horizon_ps - now + quantum_ps - 1) // quantum_ps, 1) * quantum_ps)
                if lane >= 0:
                    _reserve(lanes, lane, now, held, cursor, log)
                now += held
                left -= held
                if left == 0 and stage == DRIVER:
                    stage = FILL if plans[FILL_BYTES, plan] else WORK
                    if plans[LINK, plan] >= 0:  # The doorbell crosses the link.
                        now += plans[ROUND_TRIP_PS, plan] // 2
                        lanes[BLAME_PS, plans[LINK, plan]] += plans[ROUND_TRIP_PS, plan] // 2
                elif left == 0:
                    stage = DRAIN if plans[DRAIN_BYTES, plan] else DRAIN + 1
        if stage > DRAIN:
            tasks[END_PS, row] = now
            row += 1
            stage = DRIVER
        if now > LIMIT_PS:
            reason = OUT_OF_TIME
            break
        if now >= horizon_ps:
            reason = OTHER_IS_DUE
            break
    cursor[ROW], cursor[STAGE], cursor[NOW_PS], cursor[LEFT_PS] = row, stage, now, left
    return reason


@jit_in_place
def _is_turn(lanes: Ints, queue: Ints, stream: int, lane: int, now: int) -> bool:
    if queue[WANTS, stream] != lane:
        queue[WANTS, stream], queue[SINCE_PS, stream] = lane, now
    if lanes[FREE_PS, lane] > now:
        return False
    for other in range(queue.shape[1]):
        if queue[WANTS, other] == lane and (queue[SINCE_PS, other], other) < (
            queue[SINCE_PS, stream],
            stream,
        ):
            return False
    queue[WANTS, stream] = -1
    return True


@jit_in_place
def _reserve(lanes: Ints, lane: int, now: int, duration: int, cursor: Ints, log: Ints) -> int:
    if duration == 0:
        return now
    start = max(now, lanes[FREE_PS, lane])
    end: int = start + duration
    lanes[FREE_PS, lane] = end
    lanes[BUSY_PS, lane] += duration
    if len(log):
        entry = cursor[LOGGED]
        log[entry, LOG_LANE], log[entry, LOG_ROW] = lane, cursor[ROW]
        log[entry, LOG_START_PS], log[entry, LOG_END_PS] = start, end
        cursor[LOGGED] += 1
    return end


@jit_in_place
def _move(
    lanes: Ints, link: int, memory: int, times: tuple[int, int, int], now: int, cursor: Ints, log: Ints
) -> tuple[int, int]:
    """Data flows through link and memory at once. Gives when the last of them is done, and which that is."""
    end, slowest = now, -1
    for lane, duration in ((link, times[0]), (link + 1, times[1]), (memory, times[2])):
        done = _reserve(lanes, lane, now, duration, cursor, log)
        if done > end:
            end, slowest = done, lane
    return end, slowest


@jit_in_place
def _latency(lanes: Ints, plans: Ints, plan: int, is_read: bool) -> int:
    """A read goes there and back, and waits for the memory. A write only goes there."""
    on_link: int = plans[ROUND_TRIP_PS, plan] if is_read else plans[ROUND_TRIP_PS, plan] // 2
    in_memory: int = plans[MEMORY_LATENCY_PS, plan] if is_read else 0
    if on_link:
        lanes[BLAME_PS, plans[LINK, plan]] += on_link
    if in_memory:
        lanes[BLAME_PS, plans[MEMORY, plan]] += in_memory
    return on_link + in_memory


@jit_in_place
def _end_block(lanes: Ints, plans: Ints, plan: int, stage: int, now: int, cursor: Ints, log: Ints) -> int:
    """When the fill or the drain is over."""
    first = FILL_PS if stage == FILL else DRAIN_PS
    times = (plans[first, plan], plans[first + 1, plan], plans[first + 2, plan])
    end, slowest = _move(lanes, plans[LINK, plan], plans[MEMORY, plan], times, now, cursor, log)
    if slowest >= 0:
        lanes[BLAME_PS, slowest] += end - now
    return end + _latency(lanes, plans, plan, stage == FILL)


@jit_in_place
def _start_work(
    lanes: Ints, blocks: Ints, tasks: Ints, row: int, plans: Ints, now: int, cursor: Ints, log: Ints
) -> int:
    """How long the unit is held: for the slower of its work and its transfers."""
    plan, work = tasks[PLAN, row], tasks[WORK_PS, row]
    link, memory = plans[LINK, plan], plans[MEMORY, plan]
    down, up, bus = plans[STREAM_PS, plan], plans[STREAM_PS + 1, plan], plans[STREAM_PS + 2, plan]
    latency = first_block = 0
    if plans[RESIDENT_BYTES, plan]:
        missing = _make_resident(lanes, blocks, plans, plan, tasks[VERSION, row], now)
        tasks[LOADED_BYTES, row] = missing
        if missing:
            share = missing / plans[RESIDENT_BYTES, plan]
            down += round(share * plans[LOAD_PS, plan])
            up += round(share * plans[LOAD_PS + 1, plan])
            bus += round(share * plans[LOAD_PS + 2, plan])
            share = min(missing, plans[STREAM_BLOCK_BYTES, plan]) / plans[RESIDENT_BYTES, plan]
            first_block = round(share * max(plans[LOAD_PS, plan], plans[LOAD_PS + 2, plan]))
            latency = _latency(lanes, plans, plan, True)
    end, slowest = now, -1
    if down or up or bus:
        end, slowest = _move(lanes, link, memory, (down, up, bus), now, cursor, log)
    if plans[MEMORY_FLOOR_PS, plan] > end - now:
        end, slowest = now + plans[MEMORY_FLOOR_PS, plan], memory
    held: int = max(first_block + work, end - now)
    if work:
        lanes[BLAME_PS, plans[UNIT, plan]] += work
    if held > work:
        lanes[BLAME_PS, slowest] += held - work
    return latency + held


@jit_in_place
def _make_resident(lanes: Ints, blocks: Ints, plans: Ints, plan: int, version: int, now: int) -> int:
    """The bytes of this layer's weights that must be loaded. Evicts as many of the least recently used."""
    unit, block = plans[UNIT, plan], plans[BLOCK, plan]
    if blocks[HELD_VERSION, block] != version:
        lanes[KEPT_BYTES, unit] -= blocks[HELD_BYTES, block]
        blocks[HELD_BYTES, block], blocks[HELD_VERSION, block] = 0, version
    blocks[LAST_USE_PS, block] = now
    missing: int = max(plans[RESIDENT_BYTES, plan] - blocks[HELD_BYTES, block], 0)
    blocks[HELD_BYTES, block] += missing
    lanes[KEPT_BYTES, unit] += missing
    excess = lanes[KEPT_BYTES, unit] - lanes[CAPACITY_BYTES, unit]
    if excess > 0:
        # Otherwise each layer would evict the next one of its own network.
        for sibling in range(plans[FAMILY_START, plan], plans[FAMILY_STOP, plan]):
            if plans[RESIDENT_BYTES, sibling]:
                blocks[LAST_USE_PS, plans[BLOCK, sibling]] = now
    while excess > 0:
        oldest = block
        for other in range(blocks.shape[1]):
            is_candidate = other != block and blocks[OWNER, other] == unit and blocks[HELD_BYTES, other] > 0
            if is_candidate and (oldest == block or blocks[LAST_USE_PS, other] < blocks[LAST_USE_PS, oldest]):
                oldest = other
        evicted = min(excess, blocks[HELD_BYTES, oldest])
        blocks[HELD_BYTES, oldest] -= evicted
        lanes[KEPT_BYTES, unit] -= evicted
        excess -= evicted
    return missing
