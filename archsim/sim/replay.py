"""The replay: each stream is a SimPy process, which runs ahead in the kernel until another is due."""

from collections import defaultdict
from collections.abc import Generator

import numpy as np
import simpy

from archsim.base.arrays import Ints
from archsim.base.errors import InputError
from archsim.base.time import too_long
from archsim.hardware.machine import Machine
from archsim.hardware.unit import Controller, KeepsWeights
from archsim.sim import kernel as k
from archsim.sim.activity import Activity, Intervals
from archsim.sim.layout import Layout
from archsim.sim.ledger import Ledger
from archsim.sim.lowering import Lowering
from archsim.sim.program import Await, Program, Reach, Serve
from archsim.sim.weights import preload
from archsim.trace.operations import length
from archsim.trace.trace import Trace

Steps = Generator[simpy.Event, None, None]


def replay(trace: Trace, machine: Machine, *, intervals: bool = False, run_ahead: bool = True) -> Activity:
    """Without `run_ahead`, every step is a SimPy event: slower, and the same."""
    return _Replay(trace, machine, intervals, run_ahead).run()


class _Replay:
    def __init__(self, trace: Trace, machine: Machine, keeps_intervals: bool, runs_ahead: bool) -> None:
        self._trace, self._machine = trace, machine
        self._keeps_intervals, self._runs_ahead = keeps_intervals, runs_ahead
        self._layout = Layout(machine)
        self._notes: dict[str, None] = {}
        self._lowering = Lowering(machine, self._layout, trace.manifest, self._notes)
        self._ledger = Ledger(machine, self._layout, trace.manifest)
        self._state = self._empty_state()
        self._env = simpy.Environment()
        self._marks: dict[int, simpy.Event] = defaultdict(self._env.event)
        self._reached: set[int] = set()
        self._controllers: dict[str, Controller] = {}
        self._intervals: list[Ints] = [np.zeros((5, 0), np.int64)]

    def run(self) -> Activity:
        layout, lanes = self._layout, self._state.lanes
        setup = 0, np.zeros(len(layout.counters), np.int64)
        if self._machine.options.start == "warm":
            setup = preload(self._machine, layout, self._lowering.routes, self._state)
        streams = self._trace.manifest.streams
        processes = [self._env.process(self._stream(index)) for index in range(len(streams))]
        try:
            self._env.run()
        except InputError as error:
            raise error from None
        for stream, process in zip(streams, processes, strict=True):
            if process.is_alive:
                cause = f'stream "{stream.name}" waits for a point that is never reached'
                raise InputError(cause, "record the trace again", self._trace.origin)
        time_ps = int(self._ledger.jobs.end_ps.max(initial=0))
        if not lanes[k.BLAME_PS].any():
            cause = f"nothing in the trace takes any time on {self._machine.name}"
            raise InputError(cause, "record some work, or use a machine that models it", self._trace.origin)
        busy_ps: dict[str, list[int]] = {name: [] for name in self._machine.units}
        blame_ps = dict.fromkeys(self._machine.units, 0)
        for lane, (unit, _) in enumerate(layout.lanes):
            busy_ps[unit].append(int(lanes[k.BUSY_PS, lane]))
            blame_ps[unit] += int(lanes[k.BLAME_PS, lane])
        names = [name for _, name in layout.lanes]
        return Activity(
            time_ps=time_ps,
            counters=layout.counters,
            jobs=self._ledger.jobs,
            cells=self._ledger.cells(),
            layers=self._ledger.layers(),
            busy_ps=busy_ps,
            blame_ps=blame_ps,
            setup_ps=setup[0],
            setup_counts=setup[1],
            notes=sorted(self._notes),
            intervals=Intervals(names, *np.concatenate(self._intervals, axis=1))
            if self._keeps_intervals
            else None,
        )

    def _empty_state(self) -> k.State:
        layout, owners = self._layout, self._lowering.routes.block_owners
        lanes = np.zeros((5, len(layout.lanes)), np.int64)
        for name, unit in self._machine.processors.items():
            if isinstance(unit, KeepsWeights):
                lanes[k.CAPACITY_BYTES, layout.lane(name)] = unit.weight_capacity_bytes
        blocks = np.zeros((4, len(owners)), np.int64)
        blocks[k.OWNER], blocks[k.LAST_USE_PS] = [layout.lane(owner) for owner in owners], -1
        queue = np.full((2, len(self._trace.manifest.streams)), -1, np.int64)
        return k.State(layout.lane(self._machine.core), self._machine.options.quantum, lanes, queue, blocks)

    def _stream(self, stream: int) -> Steps:
        cursor = np.zeros(k.CURSOR_FIELDS, np.int64)
        first_op = 0
        for chunk in self._trace.chunks(stream):
            program, start_ps = self._lowering.lower(chunk), int(cursor[k.NOW_PS])
            cursor[k.ROW] = 0
            yield from self._run(stream, program, cursor, first_op)
            self._ledger.add(stream, chunk, program, start_ps)
            first_op += length(chunk["ops"])

    def _run(self, stream: int, program: Program, cursor: Ints, first_op: int) -> Steps:
        env, tasks, plans = self._env, program.tasks, program.plan_table()
        log = np.empty((self._keeps_intervals * k.LOG_ENTRIES_PER_TASK * tasks.shape[1], 4), np.int64)
        while True:
            horizon_ps = int(min(env.peek(), k.LIMIT_PS + 1)) if self._runs_ahead else 0
            reason = k.advance(self._state, stream, cursor, tasks, plans, log, horizon_ps)
            if cursor[k.LOGGED]:
                lane, start, end, row = log[: cursor[k.LOGGED]].T
                self._intervals.append(
                    np.stack([lane, start, end, np.full_like(row, stream), first_op + program.ops_of(row)])
                )
                cursor[k.LOGGED] = 0
            if reason == k.AT_END:
                return
            if reason == k.OUT_OF_TIME:
                raise too_long()
            delay_ps = int(cursor[k.NOW_PS]) - env.now
            if reason == k.OTHER_IS_DUE:
                yield env.timeout(delay_ps)
            else:
                yield from self._host_task(program, plans, cursor, delay_ps)

    def _host_task(self, program: Program, plans: Ints, cursor: Ints, delay_ps: float) -> Steps:
        row = int(cursor[k.ROW])
        action = program.host[row]
        if isinstance(action, Serve):
            self._serve(action, program, plans, row, int(cursor[k.NOW_PS]))
            return
        if delay_ps:
            yield self._env.timeout(delay_ps)
        if isinstance(action, Reach):
            self._reached.add(action.mark)
            if action.mark in self._marks:
                self._marks.pop(action.mark).succeed()
        elif isinstance(action, Await) and action.mark not in self._reached:
            yield self._marks[action.mark]
        program.tasks[k.END_PS, row] = cursor[k.NOW_PS] = self._env.now
        cursor[k.ROW] += 1

    def _serve(self, action: Serve, program: Program, plans: Ints, row: int, now_ps: int) -> None:
        """Asks the controller how long the requests take, and makes the task an ordinary one."""
        if action.memory not in self._controllers:
            self._controllers[action.memory] = self._machine.memories[action.memory].controller()
        served = self._controllers[action.memory].serve(action.accesses, now_ps, action.drain)
        if served.duration_ps > k.LIMIT_PS:
            raise too_long()
        plan = program.tasks[k.PLAN, row]
        plans[k.MEMORY_FLOOR_PS, plan] = served.duration_ps
        plans[k.STREAM_PS + 2, plan] += served.bus_ps
        program.tasks[k.KIND, row] = k.RUN
        op = program.ops_of(np.array([row]))
        program.counts += [
            (self._layout.column(action.memory, name), op, n) for name, n in served.counters.items()
        ]
        self._notes.update(dict.fromkeys(served.notes))
