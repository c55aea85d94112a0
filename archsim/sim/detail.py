"""Every task and interval of a replay, for timelines. Kept only on request, since it grows with the trace."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from archsim.base.arrays import Ints
from archsim.hardware.machine import Machine
from archsim.sim import tables as t
from archsim.sim.layout import Layout
from archsim.sim.program import Program
from archsim.trace.manifest import Manifest
from archsim.trace.operations import Chunk, Op


@dataclass(frozen=True)
class Tasks:
    """In order within each stream."""

    stream: Ints
    op: Ints
    """Counted from the start of its stream."""
    job: Ints
    phase: Ints
    label: Ints
    start_ps: Ints
    end_ps: Ints
    active_ps: Ints
    """Its transfers and its work, without the driver and without waiting for the unit."""


@dataclass(frozen=True)
class Intervals:
    """Which task held which lane when."""

    lane: Ints
    start_ps: Ints
    end_ps: Ints
    task: Ints


class DetailLog:
    def __init__(self, machine: Machine, manifest: Manifest) -> None:
        self.lanes = [name for _, name in Layout(machine).lanes]
        self.labels = [op.name.lower() for op in Op]
        """The first are those of Op, and then come the layers."""
        self.counts: list[tuple[int, Ints, Ints | int]] = []
        """As in Program, with tasks numbered through the whole run."""
        self._first_label = []
        for network in manifest.networks:
            self._first_label.append(len(self.labels))
            self.labels += [layer.name for layer in network.layers]
        self._tasks: list[Ints] = []
        self._intervals = [np.zeros((0, 4), np.int64)]
        self._pending: dict[int, list[Ints]] = defaultdict(list)
        self._ops_done: dict[int, int] = defaultdict(int)
        self._tasks_done = 0

    def hold(self, stream: int, log: Ints) -> None:
        """Intervals of the chunk that the stream is in."""
        self._pending[stream].append(log.copy())

    def add(self, stream: int, chunk: Chunk, program: Program, start_ps: int, jobs: Ints) -> None:
        first, ends = self._tasks_done, program.tasks[t.END_PS]
        op = np.repeat(np.arange(len(jobs)), np.diff(program.edges))
        label = chunk["ops"]["kind"][op].astype(np.int64)
        for calls in program.layer_calls:
            label[calls.rows] = self._first_label[calls.network] + np.array(calls.share.layers)
        starts = np.concatenate([[start_ps], ends])[:-1]
        place = [np.full(len(op), stream), self._ops_done[stream] + op, jobs[op], chunk["ops"]["phase"][op]]
        self._tasks.append(np.stack([*place, label, starts, ends, program.tasks[t.ACTIVE_PS]]))
        for log in self._pending.pop(stream, []):
            log[:, t.LOG_ROW] += first
            self._intervals.append(log)
        self.counts += [(column, first + tasks, values) for column, tasks, values in program.counts]
        self._ops_done[stream] += len(jobs)
        self._tasks_done += len(op)

    def tasks(self) -> Tasks:
        return Tasks(*np.concatenate(self._tasks, axis=1))

    def intervals(self) -> Intervals:
        return Intervals(*np.concatenate(self._intervals).T)
