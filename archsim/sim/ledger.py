"""Adds up what each finished Program counted, by job, phase and layer."""

import numpy as np

from archsim.base.arrays import Ints
from archsim.base.errors import InputError
from archsim.base.jit import jit_in_place
from archsim.base.time import cycles_in
from archsim.hardware.machine import Machine
from archsim.sim import tables as t
from archsim.sim.activity import Cells, Jobs, LayerActivity
from archsim.sim.datapath import datapath_of
from archsim.sim.layout import Layout
from archsim.sim.networks import Share
from archsim.sim.program import Program
from archsim.trace.manifest import Manifest
from archsim.trace.operations import NONE, Chunk, Op

MAX_COUNT = 2.0**62


class Ledger:
    def __init__(self, machine: Machine, layout: Layout, manifest: Manifest) -> None:
        self._machine, self._layout, self._manifest = machine, layout, manifest
        jobs = [stream.jobs for stream in manifest.streams]
        stream = np.repeat(np.arange(len(jobs)), jobs)
        self._is_job = np.concatenate([described.is_job for described in manifest.streams])
        self._job_numbers: Ints = np.where(self._is_job, np.cumsum(self._is_job) - 1, NONE)
        self._jobs = Jobs(stream, *np.zeros((4, len(stream)), np.int64))
        self._next_job = np.cumsum([0, *jobs])
        self._keys: list[Ints] = []
        self._sums: list[Ints] = []
        self._layers: dict[tuple[int, str], tuple[Share, dict[str, Ints]]] = {}

    def add(self, stream: int, chunk: Chunk, program: Program, start_ps: int) -> Ints:
        """`start_ps` is where the stream stood before this chunk. Gives each operation's job."""
        self._count_layers(program)
        ends = np.concatenate([[start_ps], program.tasks[t.END_PS]])[program.edges]
        opens_job = chunk["ops"]["kind"] == Op.JOB
        job: Ints = self._next_job[stream] - 1 + np.cumsum(opens_job)
        self._next_job[stream] += opens_job.sum()
        self._time_jobs(chunk, job, opens_job, ends[1:])

        keys, cell = np.unique(job * len(self._manifest.phases) + chunk["ops"]["phase"], return_inverse=True)
        # The last row is time. Waiting for a release belongs to no job.
        sums = np.zeros((len(self._layout.counters) + 1, len(keys)), np.int64)
        np.add.at(sums[-1], cell, np.diff(ends) * ~opens_job)
        cell_of_task = np.repeat(cell, np.diff(program.edges))
        for column, tasks, values in program.counts:
            if np.mean(values) * tasks.size > MAX_COUNT:
                raise _too_many()
            _add_to_cells(
                sums[column], cell_of_task, tasks.ravel(), np.broadcast_to(values, tasks.shape).flatten()
            )
        self._keys.append(keys)
        self._sums.append(sums)
        return self._job_numbers[job]

    @property
    def time_ps(self) -> int:
        return int(self._jobs.end_ps.max(initial=0))

    def jobs(self) -> Jobs:
        return Jobs(*(column[self._is_job] for column in vars(self._jobs).values()))

    def cells(self) -> Cells:
        """A job that spans chunks was counted in parts, which are joined here."""
        keys, parts = np.concatenate(self._keys), np.concatenate(self._sums, axis=1)
        if parts.sum(axis=1, dtype=float).max() > MAX_COUNT:
            raise _too_many()
        order = np.argsort(keys, kind="stable")
        distinct, first = np.unique(keys[order], return_index=True)
        sums = np.add.reduceat(parts[:, order], first, axis=1)
        job, phase = np.divmod(distinct, len(self._manifest.phases))
        return Cells(self._job_numbers[job], phase, sums[-1], sums[:-1])

    def layers(self) -> list[LayerActivity]:
        found = {}
        for (number, unit), (share, totals) in self._layers.items():
            network, clock_hz = self._manifest.networks[number], self._machine.processors[unit].clock_hz
            for column, index in enumerate(share.layers):
                layer, figures = (
                    network.layers[index],
                    {name: int(sums[column]) for name, sums in totals.items()},
                )
                stall_cycles = max(
                    cycles_in(figures.pop("active_ps"), clock_hz) - figures["compute_cycles"], 0
                )
                found[number, index] = LayerActivity(
                    network.name, layer.name, layer.kind, unit, stall_cycles=stall_cycles, **figures
                )
        return [found[key] for key in sorted(found)]

    def _time_jobs(self, chunk: Chunk, job: Ints, opens_job: Ints, ends: Ints) -> None:
        opened, starts, release = job[opens_job], ends[opens_job], chunk["job"]["release_ps"]
        self._jobs.start_ps[opened] = starts
        self._jobs.release_ps[opened] = np.where(release == NONE, starts, release)
        self._jobs.deadline_ps[opened] = chunk["job"]["deadline_ps"]
        np.maximum.at(self._jobs.end_ps, job, ends)

    def _count_layers(self, program: Program) -> None:
        """Also counts the weights that were loaded, which only the replay could know."""
        for calls in program.layer_calls:
            unit, loaded = calls.share.unit, program.tasks[t.LOADED_BYTES][calls.rows]
            sums = {name: values.sum(axis=0) for name, values in calls.figures.items()}
            sums["memory_bytes"] += loaded.sum(axis=0)
            sums["active_ps"] = program.tasks[t.ACTIVE_PS][calls.rows].sum(axis=0)
            sums["calls"] = np.full(calls.rows.shape[1], len(calls.rows))
            _, totals = self._layers.setdefault((calls.network, unit), (calls.share, {}))
            totals.update({name: totals.get(name, 0) + values for name, values in sums.items()})
            if loaded.any():
                _, counts = load_weights(self._machine, self._layout, unit, loaded[loaded > 0])
                program.counts += [(column, calls.rows[loaded > 0], values) for column, values in counts]


def load_weights(
    machine: Machine, layout: Layout, unit: str, sizes: Ints
) -> tuple[Ints, list[tuple[int, Ints]]]:
    """What bringing weights of these sizes to a unit takes and counts, as Datapath.move gives it."""
    times, counts = datapath_of(machine, layout, unit).move(sizes, np.zeros_like(sizes))
    return times, counts + [(layout.column(unit, name), sizes) for name in ("bytes_in", "weight_load_bytes")]


@jit_in_place
def _add_to_cells(sums: Ints, cell_of_task: Ints, tasks: Ints, values: Ints) -> None:
    for index in range(len(tasks)):
        sums[cell_of_task[tasks[index]]] += values[index]


def _too_many() -> InputError:
    return InputError("the run counts over 2^62 events of one kind", "use a smaller workload")
