"""The event loop of the DRAM controller: it visits only the cycles in which something happens.

Within a cycle a channel accepts at most one request, then issues at most one command, and then moves at
most one request to a bank's queue.
"""

from typing import Any

import numpy as np

from archsim.base.arrays import Array, Ints
from archsim.base.jit import jit_in_place
from archsim.hardware.dram.commands import (
    Record,
    activate,
    count_open_cycles,
    precharge,
    read_or_write,
)
from archsim.hardware.dram.queues import (
    choose_offer,
    dequeue,
    enqueue,
    has_move,
    move_request,
    unpack_order,
    update_offers,
)
from archsim.hardware.dram.state import (
    ACTIVATE,
    KINDS,
    NEVER,
    NONE,
    PRECHARGE,
    PRECHARGE_RANK,
    READ,
    REFRESH,
    WRITE,
    access_tag,
    pack_request,
    row_of,
    tag_of,
)

# What `_advance` waits for, besides its cycle.
_NOTHING, _ROOM_FOR_READ, _ROOM_FOR_WRITE, _READS_ISSUED, _LAST_ACCESS, _ALL_ISSUED = range(6)
_CHANNEL, _RANK, _GROUP, _BANK, _ROW = range(5)  # The order of config.ADDRESS_FIELDS.

_int: Any = np.int64


@jit_in_place
def _next_refresh_step(channel: Record) -> int:
    return int(channel["refresh_due"] if channel["refresh_step"] == NEVER else channel["refresh_step"])


@jit_in_place
def _plan(spec: Record, channel: Record) -> None:
    refresh = _next_refresh_step(channel)
    soonest = channel["clock"] if has_move(spec, channel) else min(channel["best_cycle"], refresh)
    channel["next_event"] = max(soonest, channel["clock"])


@jit_in_place
def _refresh(spec: Record, flow: Record, channel: Record, banks: Array, cycle: int) -> int:
    """Stops a rank's banks, closes its rows or refreshes it, in that order. Returns the command or NONE."""
    rank, rank_banks = channel["refresh_rank"], spec["bank_groups"] * spec["banks_per_group"]
    first_group = rank * spec["bank_groups"]
    command = NONE
    if channel["refresh_step"] != NEVER:
        command = PRECHARGE_RANK if channel["open_banks"][rank] else REFRESH
    channel["refresh_step"] = NEVER if command == REFRESH else cycle
    to_precharge, to_refresh = channel["gate"][first_group * KINDS + PRECHARGE], cycle
    for number in range(rank * rank_banks, (rank + 1) * rank_banks):
        bank = banks[channel["first_bank"] + number]
        if command == REFRESH:
            bank["ready"][ACTIVATE] = cycle + spec["trfc"]
        elif bank["open_row"] != NONE:
            to_precharge = max(to_precharge, bank["ready"][PRECHARGE])
            if command == PRECHARGE_RANK:
                precharge(spec, flow, channel, bank, cycle)
        to_refresh = max(to_refresh, bank["ready"][ACTIVATE])
        update_offers(spec, channel, banks, number)
    if command == REFRESH:
        channel["refresh_due"] += spec["trefi"] // spec["ranks"]
        channel["refresh_rank"] = (rank + 1) % spec["ranks"]
    else:
        channel["refresh_step"] = to_precharge if channel["open_banks"][rank] else to_refresh
    return command


@jit_in_place
def _skip_idle_refreshes(spec: Record, channel: Record, until: int) -> None:
    """With nothing to do and every row closed, only the last rounds before `until` leave a mark."""
    if channel["queued"] or has_move(spec, channel):
        return
    for rank in range(spec["ranks"]):
        if channel["open_banks"][rank]:
            return
    one_round = spec["trefi"] // spec["ranks"] * spec["ranks"]
    channel["refresh_due"] += max((until - channel["refresh_due"]) // one_round - 2, 0) * one_round


@jit_in_place
def _is_met(spec: Record, flow: Record, channels: Array, goal: int, argument: int) -> bool:
    if goal == _NOTHING:
        return True
    if goal == _READS_ISSUED:
        return bool(flow["reads_issued"] >= argument)
    if goal == _LAST_ACCESS:
        return not flow["last_access_pending"]
    if goal == _ALL_ISSUED:
        return not flow["pending"]
    return bool(channels[argument]["waiting"][goal - _ROOM_FOR_READ] < spec["request_queue"])


@jit_in_place
def _advance(
    spec: Record,
    flow: Record,
    channels: Array,
    banks: Array,
    read_ends: Ints,
    log: Array,
    until: int,
    goal: int,
    argument: int,
) -> int:
    """Simulates every cycle before `until`, and more until the goal is met. Returns the cycle reached."""
    while True:
        channel = channels[0]
        for index in range(1, len(channels)):
            if channels[index]["next_event"] < channel["next_event"]:
                channel = channels[index]
        cycle = channel["next_event"]
        if cycle >= until and _is_met(spec, flow, channels, goal, argument):
            return until
        until = max(until, cycle + 1)

        kind = number = row = NONE
        rank = channel["refresh_rank"]
        if channel["refresh_step"] == NEVER and channel["refresh_due"] <= cycle and not len(log):
            _skip_idle_refreshes(spec, channel, until)
        while kind == NONE and _next_refresh_step(channel) <= cycle:
            kind = _refresh(spec, flow, channel, banks, cycle)
        if channel["offers_changed"]:
            channel["clock"] = cycle
            choose_offer(channel)

        if kind == NONE and channel["best_cycle"] <= cycle:
            number, place, kind = unpack_order(channel["best_offer"])
            bank = banks[channel["first_bank"] + number]
            request = bank["queue"][place]
            rank, row = bank["rank"], row_of(request)
            if kind == ACTIVATE:
                activate(spec, flow, channel, bank, row, cycle)
            elif kind == PRECHARGE:
                precharge(spec, flow, channel, bank, cycle)
            else:
                done = read_or_write(spec, flow, channel, bank, kind, cycle)
                dequeue(spec, channel, bank, place)
                _complete(flow, request, done)
                if kind == READ:
                    read_ends[flow["reads_issued"] & (len(read_ends) - 1)] = done
                    flow["reads_issued"] += 1
                    flow["read_cycles"] += done
            channel["next_bank"] = number + 1
            update_offers(spec, channel, banks, number)
        if kind != NONE and len(log):
            if flow["logged"] < len(log):
                _note(log[flow["logged"]], cycle, kind, channel["number"], rank, number, row)
            flow["logged"] += 1

        if has_move(spec, channel):
            moved = move_request(spec, channel, banks)
            if moved != NONE:
                update_offers(spec, channel, banks, moved)
        channel["clock"] = cycle + 1
        if kind != NONE or channel["offers_changed"]:
            choose_offer(channel)
        _plan(spec, channel)


@jit_in_place
def _complete(flow: Record, request: int, done: int) -> None:
    flow["pending"] -= 1
    flow["finished"] = max(flow["finished"], done)
    if tag_of(request) == flow["last_access"]:
        flow["last_access_pending"] -= 1
        flow["last_access_done"] = max(flow["last_access_done"], done)


@jit_in_place
def _note(entry: Record, cycle: int, kind: int, channel: int, rank: int, bank: int, row: int) -> None:
    entry["cycle"], entry["kind"], entry["channel"] = cycle, kind, channel
    entry["rank"], entry["bank"], entry["row"] = rank, bank, row


@jit_in_place
def _flush_writes(spec: Record, channels: Array, cycle: int, flushing: int) -> None:
    for index in range(len(channels)):
        channel = channels[index]
        channel["flushing"] = flushing
        channel["clock"] = max(channel["clock"], cycle)
        _plan(spec, channel)


@jit_in_place
def serve(
    specs: Array,
    flows: Array,
    channels: Array,
    banks: Array,
    read_ends: Ints,
    log: Array,
    addresses: Array,
    sizes: Ints,
    writes: Array,
    chained: Array,
    earliest: Ints,
    in_flight: int,
    start: int,
    drain: bool,
) -> None:
    """Offers the accesses in order from cycle `start`, and leaves the cycle reached in the flow's `now`.

    `read_ends` is a ring of the cycles at which reads return. All take equally long, so it is sorted.
    """
    spec, flow = specs[0], flows[0]

    # The casts keep numba from compiling each callee again for every constant.
    def advance(until: int, goal: int, argument: int) -> int:
        return _advance(spec, flow, channels, banks, read_ends, log, until, _int(goal), _int(argument))

    def flush_writes(cycle: int, flushing: int) -> None:
        _flush_writes(spec, channels, cycle, _int(flushing))

    def field(burst: int, index: int) -> int:
        return int(burst >> spec["shifts"][index] & spec["masks"][index])

    now = advance(start, _NOTHING, 0)
    for index in range(len(addresses)):
        if chained[index]:
            if flow["last_access_pending"]:
                flush_writes(now, flow["last_access"] & WRITE)
                now = advance(now, _LAST_ACCESS, 0)
                flush_writes(now, False)
            now = max(now, flow["last_access_done"])
        now = max(now, earliest[index])

        direction = _int(writes[index])
        flow["accesses"][direction] += 1
        flow["last_access"] = access_tag(flow["accesses"][direction], direction)
        flow["last_access_pending"] = flow["last_access_done"] = 0
        first = _int(addresses[index] >> np.uint64(spec["burst_shift"]))
        offset = _int(addresses[index]) & ((1 << spec["burst_shift"]) - 1)
        last = first + ((offset + sizes[index] - 1) >> spec["burst_shift"])
        flow["wrapped"] |= last > spec["last_burst"]

        for burst in range(first, last + 1):
            if direction == READ:
                must_be_done = flow["reads_accepted"] + 1 - in_flight
                if must_be_done > flow["reads_issued"]:
                    now = advance(now, _READS_ISSUED, must_be_done)
                if must_be_done > max(flow["reads_issued"] - len(read_ends), 0):
                    now = max(now, read_ends[(must_be_done - 1) & (len(read_ends) - 1)])
                flow["reads_accepted"] += 1
            channel = channels[field(burst, _CHANNEL)]
            now = max(now, channel["next_accept"])
            now = advance(now, _ROOM_FOR_READ + direction, channel["number"])

            group = field(burst, _RANK) * spec["bank_groups"] + field(burst, _GROUP)
            number = group * spec["banks_per_group"] + field(burst, _BANK)
            request = pack_request(number, field(burst, _ROW), flow["last_access"])
            enqueue(spec, channel, banks[channel["first_bank"] + number], request)
            flow["pending"] += 1
            flow["read_cycles"] -= now * (direction == READ)
            flow["last_access_pending"] += 1
            channel["clock"], channel["next_accept"] = now, now + 1
            _plan(spec, channel)

    if drain:
        flush_writes(now, True)
        now = advance(now, _ALL_ISSUED, 0)
        flush_writes(now, False)
        now = advance(max(now, flow["finished"]), _NOTHING, 0)
    flow["now"] = now
    for index in range(len(channels)):
        for rank in range(spec["ranks"]):
            count_open_cycles(flow, channels[index], rank, now)
