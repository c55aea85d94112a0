"""A DRAM's state during one run, and the way in to the compiled kernel."""

import numpy as np

from archsim.base.arrays import Array, ceil_div
from archsim.base.errors import InputError
from archsim.base.time import MAX_PS, too_long
from archsim.hardware.dram import kernel
from archsim.hardware.dram.config import ADDRESS_FIELDS, DramConfig
from archsim.hardware.dram.state import BANK, CHANNEL, COMMAND, FLOW, NEVER, NONE, SPEC
from archsim.hardware.unit import Accesses, Served

_COUNTED = ("reads", "writes", "activates", "row_hits", "open_rank_cycles")


class DramController:
    def __init__(self, config: DramConfig, log_commands: int = 0) -> None:
        """`log_commands` makes room for a log of that many. A logged run skips no idle refresh."""
        self._config = config
        self._flow = np.zeros(1, FLOW)
        self._log = np.zeros(log_commands, COMMAND)
        # A channel issues at most one read in a cycle, so a read that has left this ring has returned.
        on_their_way = config.channels * (config.timing.cl + config.burst_cycles + 1)
        read_ends = np.zeros(1 << on_their_way.bit_length(), np.int64)
        self._banks = _banks(config)
        self._state = (_spec(config), self._flow, _channels(config), self._banks, read_ends, self._log)
        self._bursts = 0
        self._reported_bus_ps = 0

    def serve(self, accesses: Accesses, start_ps: int, drain: bool) -> Served:
        """A request is counted by the call that issues it, which without `drain` may be a later one."""
        config, flow = self._config, self._flow[0]
        count = len(accesses.addresses)
        earliest = _column(accesses.earliest_cycles, 0, count, np.int64)
        if max(int(earliest.max(initial=0)) * config.tck, start_ps) > MAX_PS:
            raise too_long()
        if accesses.in_flight is not None and accesses.in_flight < 1:
            raise InputError(f"a limit of {accesses.in_flight} reads in flight allows none", "give 1 or more")
        start = max(ceil_div(int(start_ps), config.tck), int(flow["now"]))
        if accesses.delays_ps is not None:
            earliest = np.maximum(earliest, start + accesses.delays_ps // config.tck)
        kernel.serve(
            *self._state,
            _column(accesses.addresses, 0, count, np.uint64),
            _column(accesses.sizes, 1, count, np.int64),
            _column(accesses.writes, False, count, np.bool_),
            _column(accesses.chained, False, count, np.bool_),
            earliest,
            int(accesses.in_flight or NEVER),
            start,
            bool(drain),
        )
        duration_ps = (int(flow["now"]) - start) * config.tck
        counters = {name: int(flow[name]) for name in _COUNTED}
        counters["read_bytes"] = counters["reads"] * config.burst_bytes
        counters["write_bytes"] = counters["writes"] * config.burst_bytes
        notes = [_wrap_note(config)] if flow["wrapped"] else []
        latency_ps = (
            int(flow["read_cycles"]) * config.tck / counters["reads"] if drain and counters["reads"] else 0
        )
        for name in (*_COUNTED, "wrapped", *["read_cycles"] * drain):
            flow[name] = 0
        bus_ps = self._bus_ps(counters["reads"] + counters["writes"], duration_ps, drain)
        return Served(duration_ps, bus_ps, counters, notes, min(self._bank_ps(), duration_ps), latency_ps)

    def _bank_ps(self) -> int:
        config, timing, activates = self._config, self._config.timing, self._banks["activates"]
        of_rank = activates.reshape(config.channels * config.ranks, -1).sum(axis=1).max()
        cycles = max(activates.max() * timing.trc, of_rank * timing.tfaw // 4)
        activates[:] = 0
        return int(cycles) * config.tck

    def commands(self) -> Array:
        """The log so far. Banks are numbered through their channel; kinds index `state.COMMAND_NAMES`."""
        logged = int(self._flow[0]["logged"])
        if logged > len(self._log):
            raise InputError(f"{logged} commands do not fit in the log", "raise log_commands")
        return self._log[:logged]

    def _bus_ps(self, bursts: int, duration_ps: int, drain: bool) -> int:
        """Data follows its command, so a call that does not drain can leave bus time to the next."""
        config = self._config
        self._bursts += bursts
        total_ps = self._bursts * config.burst_cycles * config.tck // config.channels
        bus_ps = min(total_ps - self._reported_bus_ps, duration_ps)
        self._reported_bus_ps = total_ps if drain else self._reported_bus_ps + bus_ps
        return bus_ps


def _column(values: Array | None, default: int, count: int, dtype: type) -> Array:
    """Always a fresh array of one type, so that the kernel is compiled once."""
    column: Array = np.empty(count, dtype)
    column[:] = default if values is None else values
    return column


def _wrap_note(config: DramConfig) -> str:
    return f"addresses beyond the DRAM's {config.capacity_bytes / 2**30:g} GiB were wrapped around"


def _spec(config: DramConfig) -> Array:
    spec = np.zeros(1, SPEC)
    for name, cycles in config.timing:
        spec[name] = cycles
    for name in ("burst_cycles", "ranks", "bank_groups", "banks_per_group"):
        spec[name] = getattr(config, name)
    for name in ("request_queue", "bank_queue", "idle_drain_writes", "row_hit_cap"):
        spec[name] = getattr(config, name)
    spec["closes_rows"] = config.row_policy == "closed"
    spec["burst_shift"] = config.burst_bytes.bit_length() - 1
    shift = 0
    for name, size in config.address_fields.items():
        spec["shifts"][0, ADDRESS_FIELDS.index(name)] = shift
        spec["masks"][0, ADDRESS_FIELDS.index(name)] = size - 1
        shift += size.bit_length() - 1
    spec["last_burst"] = (1 << shift) - 1
    return spec


def _channels(config: DramConfig) -> Array:
    channels = np.zeros(config.channels, CHANNEL)
    channels["number"] = np.arange(config.channels)
    channels["first_bank"] = channels["number"] * config.channel_banks
    channels["best_cycle"] = channels["refresh_step"] = NEVER
    channels["next_event"] = channels["refresh_due"] = config.timing.trefi // config.ranks
    channels["recent_activates"] = -NEVER
    return channels


def _banks(config: DramConfig) -> Array:
    banks = np.zeros(config.channels * config.channel_banks, BANK)
    banks["group"] = np.arange(len(banks)) % config.channel_banks // config.banks_per_group
    banks["rank"] = banks["group"] // config.bank_groups
    banks["open_row"] = banks["offer"] = NONE
    return banks
