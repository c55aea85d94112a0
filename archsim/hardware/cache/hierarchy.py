"""The caches of a machine's cores during one run, and the time that an operation's accesses take.

An operation is timed in three passes. `look_up` says where each access hits. `overlap` paces the
misses at the memory's unloaded latency, and the memory's controller serves them at that pace. Then
`overlap` runs again with the mean latency that the reads really had.

Not modelled: coherence between private copies or with DMA, a level's bandwidth, a single prefetch that
arrives late, merging of writes that go through to memory.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from archsim.base.arrays import Array, Floats, Ints, ceil_div, spans
from archsim.hardware.cache import lookup
from archsim.hardware.cache.overlap import overlap
from archsim.hardware.cache.unit import Cache
from archsim.hardware.core import CoreConfig
from archsim.hardware.unit import Accesses, Controller, Served

_REQUESTS_A_CALL = 2**16
_REPLACEMENTS = {"lru": lookup.LRU, "fifo": lookup.FIFO, "random": lookup.RANDOM}


@dataclass(frozen=True)
class Issue:
    """How the core would run the operation if every access were free."""

    time_ps: int
    window: int
    """In accesses; 0 for an in-order core."""


@dataclass(frozen=True)
class Passage:
    memory: Served
    """Its duration is that of the whole operation."""
    counters: dict[str, dict[str, int]]
    waiting: dict[str, float]
    """By cache: its share of the time by which the operation outlasts its instructions."""


class Hierarchy:
    def __init__(self, caches: Mapping[str, Cache], core: CoreConfig, instant: str | None = None) -> None:
        """`caches` are in order from the core outwards, and may be none. The unit `instant` takes no time."""
        cores = core.count
        configs = [cache.config for cache in caches.values()]
        self._names = list(caches)
        self._levels = np.zeros((cores, len(configs), lookup.FIRST_TRACKER + 1), np.int64)
        slots = trackers = 0
        for level, config in enumerate(configs):
            copies = 1 if config.shared else cores
            copy, lines = np.arange(cores) % copies, config.size // config.line
            self._levels[:, level, : lookup.FIRST_SLOT] = (
                config.sets,
                config.ways,
                config.line.bit_length() - 1,
                _REPLACEMENTS[config.replacement],
                config.write_policy == "write-through",
                config.write_allocate,
                config.prefetch_degree * (config.prefetch == "stride"),
            )
            self._levels[:, level, lookup.FIRST_SLOT] = slots + copy * lines
            self._levels[:, level, lookup.FIRST_TRACKER] = trackers + copy * lookup.TRACKERS
            slots, trackers = slots + copies * lines, trackers + copies * lookup.TRACKERS
        self._slots = np.full(slots, lookup.EMPTY, np.int64)
        self._trackers = np.full((trackers, 3), -1, np.int64)
        self._stack = np.zeros((sum(config.prefetch_degree + 4 for config in configs) + 1, 4), np.int64)
        self._place = np.array([0, 0, 1], np.int64)
        self._requests = np.empty((_REQUESTS_A_CALL, 4), np.int64)
        # Without caches, the core itself stands for one level that takes no time and never hits.
        self._in_flight = np.array([config.misses_in_flight for config in configs] or [core.reads_in_flight])
        self._line_bytes = configs[0].line if configs else 64
        self._shares_places = cores > 1 and bool(configs) and configs[-1].shared
        # What each level adds to an access that gets to it; the last entry is the way to the memory.
        steps_ps = [cache.latency_ps(core.clock) * (name != instant) for name, cache in caches.items()]
        self._steps_ps = np.array(
            [*(steps_ps or [0]), core.memory_round_trip * (core.memory != instant)], float
        )

    def look_up(self, core: int, accesses: Accesses) -> tuple[Array, Ints, Ints]:
        """The level that serves each access, the requests that reach memory, and each level's counts."""
        assert accesses.sizes is not None
        served = np.zeros(len(accesses.addresses), np.uint8)
        counts = np.zeros((len(self._names), len(Cache.counters)), np.int64)
        if not self._names:
            first = (accesses.addresses >> np.uint64(lookup.WORD_SHIFT)).astype(np.int64)
            last = first + (
                ((accesses.addresses % 8).astype(np.int64) + accesses.sizes - 1) >> lookup.WORD_SHIFT
            )
            kind = np.where(accesses.writes, lookup.DEMAND_WRITE, lookup.DEMAND_READ)
            return served + 1, np.column_stack([np.arange(len(first)), first, last, kind]), counts
        state = (self._levels[core], self._slots, self._trackers, counts, self._stack, self._place)
        self._place[lookup.NEXT_ACCESS] = 0
        parts: list[Ints] = []
        while not parts or len(parts[-1]) == len(self._requests):
            made = lookup.look_up(
                *state, accesses.addresses, accesses.sizes, accesses.writes, served, self._requests
            )
            parts.append(self._requests[:made].copy())
        return served, np.concatenate(parts), counts

    def run(
        self,
        core: int,
        accesses: Accesses,
        issue: Issue,
        controller: Controller,
        start_ps: int,
        unloaded_ps: int,
    ) -> Passage:
        """`unloaded_ps` is the memory's latency when nothing else goes on; 0 makes the memory instant."""
        accesses = _by_line(accesses, self._line_bytes)
        served, requests, counts = self.look_up(core, accesses)
        starts_ps = np.empty(len(served))

        def timed(memory_ps: float) -> float:
            assert accesses.chained is not None
            latencies: Floats = np.cumsum(self._steps_ps)
            latencies[-1] += memory_ps
            pace = (issue.time_ps / len(served), issue.window, starts_ps)
            return overlap(served, accesses.writes, accesses.chained, latencies, self._in_flight, *pace)

        duration_ps = paced_ps = timed(unloaded_ps)
        memory = Served(0, 0, {})
        if len(requests):
            memory = controller.serve(self._to_memory(requests, starts_ps, unloaded_ps), start_ps, drain=True)
            if unloaded_ps:
                duration_ps = timed(memory.read_latency_ps) if memory.read_latency_ps else paced_ps
                # If the memory fell behind the pace, prefetches and writes included, that sets the time.
                backlog_end_ps = memory.duration_ps - max(paced_ps - duration_ps, 0)
                # Every read holds a place in the last level for its whole trip, even a prefetch.
                reads = np.count_nonzero(~_is_write(requests[:, lookup.KIND]))
                places_ps = int(reads * (self._steps_ps[-1] + memory.read_latency_ps) / self._in_flight[-1])
                duration_ps = max(duration_ps, backlog_end_ps, places_ps, memory.bus_ps, memory.bank_ps)
                if self._shares_places:
                    memory = dataclasses.replace(memory, bank_ps=max(memory.bank_ps, places_ps))
        by_cache = dict(zip(self._names, counts.tolist(), strict=True))
        return Passage(
            dataclasses.replace(memory, duration_ps=round(duration_ps)),
            {name: dict(zip(Cache.counters, row, strict=True)) for name, row in by_cache.items()},
            self._shares(served, accesses, memory),
        )

    def _to_memory(self, requests: Ints, starts_ps: Floats, unloaded_ps: int) -> Accesses:
        """In order of time, and with the read that the core waits for last among those of its access."""
        delays_ps = starts_ps[requests[:, lookup.OWNER]].astype(np.int64)
        order = np.argsort(2 * delays_ps + (requests[:, lookup.KIND] == lookup.DEMAND_READ), kind="stable")
        (_, first, last, kind), delays_ps = requests[order].T, delays_ps[order]
        # What started only after the read before it was back must still wait for it when that read is
        # late. Otherwise one refresh would hold up a queue of requests that the core could not have sent.
        chained = np.zeros(len(kind), bool)
        chained[1:] = (kind[:-1] == lookup.DEMAND_READ) & (
            np.diff(delays_ps) >= self._steps_ps.sum() + unloaded_ps - 1
        )
        return Accesses(
            addresses=first.astype(np.uint64) << np.uint64(lookup.WORD_SHIFT),
            writes=_is_write(kind),
            sizes=(last - first + 1) << lookup.WORD_SHIFT,
            chained=chained,
            delays_ps=delays_ps,
            in_flight=int(self._in_flight[-1]),
        )

    def _shares(self, served: Array, accesses: Accesses, memory: Served) -> dict[str, float]:
        """By the latency that each level added to the accesses that could be waited for."""
        assert accesses.chained is not None
        reaching = [np.count_nonzero(served >= level) for level in range(1, len(self._steps_ps))]
        waits_ps = np.array([np.count_nonzero(accesses.chained) + 1, *reaching]) * self._steps_ps
        waits_ps[-1] += max(reaching[-1] * memory.read_latency_ps, memory.bus_ps)
        return dict(zip(self._names, (waits_ps / max(waits_ps.sum(), 1)).tolist(), strict=False))


def _is_write(kinds: Ints) -> Array:
    is_write: Array = (kinds == lookup.DEMAND_WRITE) | (kinds >= lookup.WRITE)
    return is_write


def _by_line(accesses: Accesses, line_bytes: int) -> Accesses:
    """Cuts each access that is longer than a line, so that every line of it can miss on its own."""
    assert accesses.sizes is not None and accesses.chained is not None
    if accesses.sizes.max() <= line_bytes:
        return accesses
    offset, sizes = (accesses.addresses % line_bytes).astype(np.int64), accesses.sizes.astype(np.int64)
    lines = np.where(sizes > line_bytes, ceil_div(offset + sizes, line_bytes), 1)
    whole, line = np.repeat(np.arange(len(lines)), lines), spans(np.zeros(len(lines), np.int64), lines)
    start = np.maximum(line * line_bytes - offset[whole], 0)
    end = np.where(line == lines[whole] - 1, sizes[whole], (line + 1) * line_bytes - offset[whole])
    addresses, chained = (
        accesses.addresses[whole] + start.astype(np.uint64),
        accesses.chained[whole] * (line == 0),
    )
    return Accesses(addresses, accesses.writes[whole], (end - start).astype(np.uint16), chained)
