"""The controller's state, as numpy records that the kernels change in place. All times are cycles."""

import numpy as np

from archsim.base.jit import jit_in_place
from archsim.hardware.dram.config import (
    MAX_BANK_QUEUE,
    MAX_CHANNEL_BANKS,
    MAX_RANKS,
    MAX_REQUEST_QUEUE,
    Timing,
)

NEVER = 2**62
NONE = -1

# The first four are what a bank can ask for. READ and WRITE also index whatever is kept by direction.
READ, WRITE, ACTIVATE, PRECHARGE, PRECHARGE_RANK, REFRESH = range(6)
KINDS = 4
COMMAND_NAMES = ("read", "write", "activate", "precharge", "precharge_rank", "refresh")


def _record(*integers: str, **arrays: tuple[type, tuple[int, ...]]) -> np.dtype:
    fields = [(name, np.int64) for name in integers] + [(name, *array) for name, array in arrays.items()]
    return np.dtype(fields, align=True)


SPEC = _record(
    *Timing.model_fields,
    "burst_cycles",
    "ranks",
    "bank_groups",
    "banks_per_group",
    "closes_rows",
    "request_queue",
    "bank_queue",
    "idle_drain_writes",
    "row_hit_cap",
    "burst_shift",
    "last_burst",
    # Of each address field, in the order of ADDRESS_FIELDS.
    shifts=(np.int64, (6,)),
    masks=(np.int64, (6,)),
)

FLOW = _record(
    "now",  # Where the last call ended.
    "finished",  # When the last data of any request issued so far leaves the bus.
    "reads_accepted",
    "pending",  # Accepted and not yet issued.
    "last_access",  # The tag of the newest access, ...
    "last_access_pending",  # ... how many of its requests have not been issued ...
    "last_access_done",  # ... and when those that have are done.
    "reads_issued",
    "read_cycles",  # From acceptance to data, summed; whole only once no read is pending.
    "wrapped",
    "logged",
    "reads",
    "writes",
    "activates",
    "row_hits",
    "open_rank_cycles",
    accesses=(np.int64, (2,)),
)

BANK = _record(
    "group",  # Numbered through the channel.
    "rank",
    "open_row",
    "row_accesses",
    "queued",
    "activates",
    ready=(np.int64, (KINDS,)),  # The earliest cycle for each command, by this bank's own past.
    offer=(np.int64, (KINDS,)),  # Where each command stands among the channel's offers, or NONE.
    waiting=(np.int64, (2,)),  # Its requests that are still in the channel's queues.
    queue=(np.int64, (MAX_BANK_QUEUE,)),
)

_SLOTS = (KINDS * MAX_CHANNEL_BANKS,)

CHANNEL = _record(
    "number",
    "first_bank",
    "clock",  # The first cycle that has not been simulated.
    "next_event",
    "next_accept",
    "queued",  # In all bank queues.
    "draining",  # Writes that must move before any read does.
    "flushing",  # Somebody waits for the buffered writes, however few they are.
    "next_bank",  # Where the round robin starts.
    "offers",
    "offers_changed",
    "best_offer",
    "best_cycle",
    "refresh_due",
    "refresh_rank",
    "refresh_step",  # When the refresh under way issues its next command, or NEVER.
    waiting=(np.int64, (2,)),
    movable=(np.int64, (2,)),  # Waiting requests whose bank queue has room.
    open_banks=(np.int64, (MAX_RANKS,)),
    open_until=(np.int64, (MAX_RANKS,)),  # When the last automatic precharge happens.
    open_counted=(np.int64, (MAX_RANKS,)),
    recent_activates=(np.int64, (MAX_RANKS, 4)),
    requests=(np.int64, (2, MAX_REQUEST_QUEUE)),
    # The earliest cycle for each command in each bank group, by the commands of all other banks.
    gate=(np.int64, _SLOTS),
    offer_ready=(np.int64, _SLOTS),
    offer_gate=(np.uint32, _SLOTS),
    offer_order=(np.int64, _SLOTS),
)

COMMAND = _record("cycle", "kind", "channel", "rank", "bank", "row")

_TAG_BITS, _ROW_BITS = 34, 20


@jit_in_place
def access_tag(serial: int, direction: int) -> int:
    """Tells an access from every other that can be queued with it."""
    return (2 * serial + direction) & ((1 << _TAG_BITS) - 1)


@jit_in_place
def pack_request(bank: int, row: int, tag: int) -> int:
    return (bank << _ROW_BITS | row) << _TAG_BITS | tag


@jit_in_place
def bank_of(request: int) -> int:
    return request >> (_TAG_BITS + _ROW_BITS)


@jit_in_place
def row_of(request: int) -> int:
    return request >> _TAG_BITS & ((1 << _ROW_BITS) - 1)


@jit_in_place
def tag_of(request: int) -> int:
    return request & ((1 << _TAG_BITS) - 1)


@jit_in_place
def direction_of(request: int) -> int:
    return request & 1
