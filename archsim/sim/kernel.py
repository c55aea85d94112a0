"""The compiled inner loop of the replay: one stream runs its tasks until another stream is due.

A task has up to four stages: the driver on the core; the fill, in which the first block of input
arrives; the work, which holds the unit while the rest streams in and out; and the drain of the last
block. Every lane keeps the time at which it is next free. A stage moves its data in slices, so streams
share a link or a memory. They queue for a processor in the order that they asked, and then by number.
"""

from archsim.base.arrays import Ints
from archsim.base.jit import jit_in_place, jit_inline
from archsim.sim import tables as t
from archsim.sim.residency import forget, make_resident


@jit_in_place
def advance(
    state: t.State,
    stream: int,
    cursor: Ints,
    tasks: Ints,
    plans: Ints,
    log: Ints,
    naps: Ints,
    horizon_ps: int,
) -> int:
    """Takes one step, then more while the stream's time is before the horizon.

    Running ahead is safe because no other stream can act before the horizon. The test comes after
    every step and nowhere else, so the result is the same as yielding after each.
    """
    while cursor[t.ROW] < tasks.shape[1]:
        row = cursor[t.ROW]
        if tasks[t.KIND, row] == t.HOST:
            return t.AT_HOST_TASK
        if tasks[t.KIND, row] == t.RELEASE:
            cursor[t.NOW_PS], cursor[t.STAGE] = max(cursor[t.NOW_PS], tasks[t.WORK_PS, row]), t.DONE
        else:
            _step(state, stream, cursor, tasks, plans, log, naps, horizon_ps)
        if cursor[t.STAGE] == t.DONE:
            tasks[t.END_PS, row] = cursor[t.NOW_PS]
            cursor[t.ROW], cursor[t.STAGE] = row + 1, t.DRIVER
        if cursor[t.NOW_PS] > t.LIMIT_PS:
            return t.OUT_OF_TIME
        if cursor[t.NOW_PS] >= horizon_ps:
            return t.OTHER_IS_DUE
    return t.AT_END


@jit_inline
def _step(
    state: t.State,
    stream: int,
    cursor: Ints,
    tasks: Ints,
    plans: Ints,
    log: Ints,
    naps: Ints,
    horizon_ps: int,
) -> None:
    """Waits for the stage's processor, or runs a slice of the stage."""
    lanes, queue, row = state.lanes, state.queue, cursor[t.ROW]
    plan, began = tasks[t.PLAN, row], cursor[t.NOW_PS]
    if cursor[t.STAGE] == t.DRIVER and not plans[t.IS_OFFLOAD, plan]:
        cursor[t.STAGE] = t.FILL if plans[t.FILL_BYTES, plan] else t.WORK
    stage, lane = cursor[t.STAGE], -1
    if stage == t.WORK:
        lane = plans[t.UNIT, plan]
    elif stage == t.DRIVER and plans[t.DRIVER_PS, plan]:
        lane = state.core
    on_core = lane >= 0 and lane == state.core
    if on_core:
        lane = state.cores[stream]
    if lane >= 0 and not _is_turn(lanes, queue, stream, lane, began):
        cursor[t.NOW_PS] = max(began, lanes[t.FREE_PS, lane])
        lanes[t.BLAME_PS, lane] += cursor[t.NOW_PS] - began
        return
    if cursor[t.DONE_PS] == 0:
        _begin(state, cursor, tasks, plans, naps, lane)

    moves = cursor[t.MOVE_PS] + cursor[t.MOVE_PS + 1] + cursor[t.MOVE_PS + 2] > 0
    turn_ps = state.quantum_ps if on_core else t.LIMIT_PS
    slice_ps = min(state.transfer_quantum_ps, turn_ps) if moves else turn_ps
    _run_slices(lanes, cursor, plans, plan, log, slice_ps, horizon_ps)
    if lane >= 0:
        _reserve(lanes, lane, began, cursor[t.NOW_PS] - began, cursor, log)
    if cursor[t.DONE_PS] == cursor[t.SPAN_PS]:
        _finish(lanes, cursor, plans, plan)
    elif lane >= 0 and cursor[t.DONE_PS] % (turn_ps // slice_ps * slice_ps):
        # Its turn is not over, so it stays at the head of the queue.
        queue[t.WANTS, stream], queue[t.SINCE_PS, stream] = lane, -1
    if stage != t.DRIVER:
        tasks[t.ACTIVE_PS, row] += cursor[t.NOW_PS] - began


@jit_inline
def _is_turn(lanes: Ints, queue: Ints, stream: int, lane: int, now: int) -> bool:
    if queue[t.WANTS, stream] != lane:
        queue[t.WANTS, stream], queue[t.SINCE_PS, stream] = lane, now
    if lanes[t.FREE_PS, lane] > now:
        return False
    ticket = (queue[t.SINCE_PS, stream], stream)
    for other in range(queue.shape[1]):
        if queue[t.WANTS, other] == lane and (queue[t.SINCE_PS, other], other) < ticket:
            return False
    queue[t.WANTS, stream] = -1
    return True


@jit_inline
def _begin(state: t.State, cursor: Ints, tasks: Ints, plans: Ints, naps: Ints, lane: int) -> None:
    """Works out the stage's span, the slower of its work and its transfers, and blames it on lanes."""
    lanes, row, stage, now = state.lanes, cursor[t.ROW], cursor[t.STAGE], cursor[t.NOW_PS]
    plan = tasks[t.PLAN, row]
    lead = work = first_block = floor = 0
    if lane >= 0 and now - lanes[t.FREE_PS, lane] > lanes[t.SLEEP_AFTER_PS, lane]:
        lead = _wake(state, lane, cursor, naps)
    first = t.FILL_PS if stage == t.FILL else t.STREAM_PS if stage == t.WORK else t.DRAIN_PS
    for way in range(3):
        cursor[t.MOVE_PS + way] = 0 if stage == t.DRIVER else plans[first + way, plan]
    if stage == t.DRIVER:
        work = plans[t.DRIVER_PS, plan]
    elif stage == t.WORK:
        work, floor, resident = (
            tasks[t.WORK_PS, row],
            plans[t.MEMORY_FLOOR_PS, plan],
            plans[t.RESIDENT_BYTES, plan],
        )
        missing = (
            make_resident(lanes, state.blocks, plans, plan, tasks[t.VERSION, row], now) if resident else 0
        )
        if missing:
            tasks[t.LOADED_BYTES, row] = missing
            for way in range(3):
                cursor[t.MOVE_PS + way] += round(missing / resident * plans[t.LOAD_PS + way, plan])
            share = min(missing, plans[t.STREAM_BLOCK_BYTES, plan]) / resident
            first_block = round(share * max(plans[t.LOAD_PS, plan], plans[t.LOAD_PS + 2, plan]))
            lead += _latency(lanes, plans, plan, True)
    slowest, moving = plans[t.MEMORY, plan], floor
    for way in range(3):
        if cursor[t.MOVE_PS + way] > moving:
            slowest, moving = _lane_of(plans, plan, way), cursor[t.MOVE_PS + way]
    span = max(first_block + work, moving)
    if work:
        lanes[t.BLAME_PS, lane] += work
    if span > work:
        lanes[t.BLAME_PS, slowest] += span - work
    cursor[t.SPAN_PS] = lead + span


@jit_inline
def _run_slices(
    lanes: Ints, cursor: Ints, plans: Ints, plan: int, log: Ints, slice_ps: int, horizon_ps: int
) -> None:
    """One slice; or, if no other stream is in the way, all that end before the horizon except the last."""
    now, done, span = cursor[t.NOW_PS], cursor[t.DONE_PS], cursor[t.SPAN_PS]
    length = span - done
    if length > slice_ps:
        slices = max(min(horizon_ps - now - 1, length - 1) // slice_ps, 1)
        for way in range(3):
            if cursor[t.MOVE_PS + way] and lanes[t.FREE_PS, _lane_of(plans, plan, way)] > now:
                slices = 1
        length = slices * slice_ps
    end, late = now + length, -1
    for way in range(3):
        whole = cursor[t.MOVE_PS + way]
        if whole:
            part = _part(whole, done + length, span) - _part(whole, done, span)
            moved = _reserve(lanes, _lane_of(plans, plan, way), now, part, cursor, log)
            if moved > end:
                end, late = moved, _lane_of(plans, plan, way)
    if late >= 0:
        lanes[t.BLAME_PS, late] += end - now - length
    cursor[t.NOW_PS], cursor[t.DONE_PS] = end, done + length


@jit_inline
def _finish(lanes: Ints, cursor: Ints, plans: Ints, plan: int) -> None:
    stage = cursor[t.STAGE]
    if stage != t.WORK:
        # The doorbell, like the last block of output, only goes one way.
        cursor[t.NOW_PS] += _latency(lanes, plans, plan, stage == t.FILL)
    stage += 1
    if (stage == t.FILL and not plans[t.FILL_BYTES, plan]) or (
        stage == t.DRAIN and not plans[t.DRAIN_BYTES, plan]
    ):
        stage += 1
    cursor[t.STAGE], cursor[t.DONE_PS] = stage, 0


@jit_inline
def _lane_of(plans: Ints, plan: int, way: int) -> int:
    lane: int = plans[t.MEMORY, plan] if way == 2 else plans[t.LINK, plan] + way
    return lane


@jit_inline
def _part(whole: int, done: int, span: int) -> int:
    """How much of a transfer's time has passed when this much of its stage has."""
    return whole if done == span else done if whole == span else int(whole / span * done)


@jit_inline
def _reserve(lanes: Ints, lane: int, now: int, duration: int, cursor: Ints, log: Ints) -> int:
    if duration == 0:
        return now
    start = max(now, lanes[t.FREE_PS, lane])
    end: int = start + duration
    lanes[t.FREE_PS, lane] = end
    lanes[t.BUSY_PS, lane] += duration
    if len(log):
        _log(log, cursor[t.LOGGED], lane, start, end, cursor[t.ROW])
        cursor[t.LOGGED] += 1
    return end


@jit_inline
def _log(log: Ints, entry: int, lane: int, start: int, end: int, row: int) -> None:
    log[entry, t.LOG_LANE], log[entry, t.LOG_ROW] = lane, row
    log[entry, t.LOG_START_PS], log[entry, t.LOG_END_PS] = start, end


@jit_inline
def _latency(lanes: Ints, plans: Ints, plan: int, is_read: bool) -> int:
    """A read goes there and back, and waits for the memory. A write only goes there."""
    on_link: int = plans[t.ROUND_TRIP_PS, plan] if is_read else plans[t.ROUND_TRIP_PS, plan] // 2
    in_memory: int = plans[t.MEMORY_LATENCY_PS, plan] if is_read else 0
    if on_link:
        lanes[t.BLAME_PS, plans[t.LINK, plan]] += on_link
    if in_memory:
        lanes[t.BLAME_PS, plans[t.MEMORY, plan]] += in_memory
    return on_link + in_memory


@jit_inline
def _wake(state: t.State, lane: int, cursor: Ints, naps: Ints) -> int:
    """Logs the nap that ends now, and gives the time to wake."""
    lanes, now = state.lanes, cursor[t.NOW_PS]
    _log(
        naps, cursor[t.NAPS], lane, lanes[t.FREE_PS, lane] + lanes[t.SLEEP_AFTER_PS, lane], now, cursor[t.ROW]
    )
    cursor[t.NAPS] += 1
    lanes[t.FREE_PS, lane] = now
    if lanes[t.FORGETS, lane]:
        forget(lanes, state.blocks, lane)
    wake_ps: int = lanes[t.WAKE_PS, lane]
    lanes[t.BLAME_PS, lane] += wake_ps
    return wake_ps
