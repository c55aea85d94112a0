"""Tells the kernel which units can sleep, and collects the naps that it reports."""

import numpy as np

from archsim.base.arrays import Ints
from archsim.hardware.machine import Machine
from archsim.sim import tables as t
from archsim.sim.activity import Naps
from archsim.sim.layout import Layout
from archsim.sim.program import Program


class SleepLog:
    def __init__(self, machine: Machine, layout: Layout, state: t.State, instant: str | None) -> None:
        self._layout, self._lanes = layout, state.lanes
        self._naps: dict[str, list[Ints]] = {}
        self._lanes[t.SLEEP_AFTER_PS] = t.LIMIT_PS
        for name, unit in machine.processors.items():
            if sleep := unit.config.sleep:
                figures = (sleep.after, sleep.wake * (name != instant), not sleep.keeps_weights)
                self._lanes[[t.SLEEP_AFTER_PS, t.WAKE_PS, t.FORGETS], layout.lane(name)] = figures
                self._naps[name] = []

    def buffer(self, program: Program) -> Ints:
        return np.empty((t.NAPS_PER_TASK * program.tasks.shape[1] if self._naps else 0, 4), np.int64)

    def add(self, program: Program, log: Ints) -> None:
        """The task that woke a unit is charged for it."""
        for name, naps in self._naps.items():
            if len(own := log[log[:, t.LOG_LANE] == self._layout.lane(name)]):
                naps.append(own[:, [t.LOG_START_PS, t.LOG_END_PS]])
                program.counts.append((self._layout.column(name, "wakeups"), own[:, t.LOG_ROW], 1))

    def naps(self, time_ps: int) -> dict[str, Naps]:
        """With the last one, from which nobody woke the unit."""
        found = {}
        for name, naps in self._naps.items():
            lane = self._layout.lane(name)
            last_start = self._lanes[t.FREE_PS, lane] + self._lanes[t.SLEEP_AFTER_PS, lane]
            spans = np.concatenate([*naps, [[last_start, time_ps]]])
            found[name] = Naps(*np.sort(spans[spans[:, 0] < spans[:, 1]], axis=0).T)
        return found
