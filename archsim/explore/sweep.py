"""A sweep: every point of a space is simulated, saved as it finishes, and judged at the end."""

import functools
import itertools
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from archsim.base.files import AnyPath
from archsim.base.progress import Progress, silent
from archsim.catalog.machines import DEFAULT_MACHINE, machine
from archsim.catalog.simulate import simulate
from archsim.explore.checks import check_space
from archsim.explore.cluster import cluster_workers
from archsim.explore.goals import make_goals
from archsim.explore.keys import Keys
from archsim.explore.metrics import Row, metrics
from archsim.explore.results import Sweep
from archsim.explore.space import Point, Space
from archsim.explore.store import Store, open_store
from archsim.explore.workers import OK, Finished, Task, Workers, local_workers
from archsim.explore.workload_list import Workload, Workloads, by_name, trace_of
from archsim.hardware.machine import Machine
from archsim.sim.estimate import Estimate
from archsim.trace.trace import Trace


def sweep(
    workloads: Workloads,
    hw: Machine | AnyPath = DEFAULT_MACHINE,
    *,
    vary: Mapping[str, str | Iterable[Any]],
    out: AnyPath,
    params: Mapping[str, Any] | None = None,
    format: str | None = None,
    samples: int | None = None,
    seed: int = 0,
    require: Sequence[str] = (),
    minimize: Sequence[str] = (),
    maximize: Sequence[str] = (),
    baseline: Machine | AnyPath | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Sweep:
    """Runs or resumes a sweep in the folder `out`, and writes results.csv there. See docs/sweeps.md."""
    base, reference = (x if isinstance(x, Machine) or x is None else machine(x) for x in (hw, baseline))
    assert base is not None
    sources = _Sources(by_name(workloads), dict(params or {}), format)
    space = Space(list(sources.workloads), base, vary, samples, seed)
    check_space(space, sources.workloads, sources.params, format)
    keys = Keys()
    baselines = {
        name: _baseline(sources.trace(name, {}, progress), reference or base, keys)
        for name in space.workloads
    }
    # Another baseline may lack some of the swept machine's metrics.
    own = [metrics(simulate(sources.trace(space.workloads[0], {}), base), {})] if reference else []
    rows = [known.metrics for known in baselines.values()]
    goals = make_goals(_listed(require), _listed(minimize), _listed(maximize), rows, own)
    definition = {
        "workloads": space.workloads,
        "hw": base.name,
        "set": base.overrides,
        "params": sources.params,
        "format": format,
        "vary": [(axis.path, axis.written) for axis in space.axes],
        "samples": samples and (samples, seed),
    }
    with (
        cluster_workers(cluster) if cluster else local_workers(workers) as pool,
        open_store(Path(out), definition) as store,
    ):
        store.set_fact("finished", None)
        reused = _Run(space, sources, baselines, keys, store, progress).run(pool)
        finished = {
            "baselines": {name: known.metrics for name, known in baselines.items()},
            "baseline_hw": (reference or base).name,
            "require": [constraint.text for constraint in goals.constraints],
            "objectives": goals.objectives,
            "reused": reused,
            "run": uuid.uuid4().hex,
        }
        store.set_fact("finished", finished)
    results = Sweep(out)
    results.write_csv()
    return results


@dataclass(frozen=True)
class _Sources:
    workloads: dict[str, Workload]
    params: dict[str, Any]
    format: str | None

    def trace(self, name: str, varied: dict[str, Any], progress: Progress = silent) -> Trace:
        return trace_of(self.workloads[name], self.params | varied, self.format, progress)


@dataclass(frozen=True)
class _Baseline:
    key: str
    metrics: Row
    estimates: dict[str, Estimate]


class _Run:
    def __init__(
        self,
        space: Space,
        sources: _Sources,
        baselines: dict[str, _Baseline],
        keys: Keys,
        store: Store,
        progress: Progress,
    ) -> None:
        self._space, self._sources, self._baselines, self._store = space, sources, baselines, store
        self._keys, self._progress = keys, progress
        self._done = self._reused = 0

    def run(self, workers: Workers) -> int:
        """Gives the number of points that were already there."""
        if self._space.parameters:
            recordings = [functools.partial(self._sources.trace, *group) for group, _ in self._groups()]
            for done, _ in enumerate(workers.record(recordings), 1):
                self._progress("recording", done, len(recordings))
        for task, finished in workers.run(self._tasks()):
            key = task.key if finished.status == OK else None
            self._save(task.number, task.point, finished, key)
        return self._reused

    def _groups(self) -> Iterator[tuple[tuple[str, dict[str, Any]], Iterator[tuple[int, Point]]]]:
        """Stretches of points that share a trace."""
        space = self._space
        return itertools.groupby(
            enumerate(space), lambda pair: (pair[1].workload, space.parameters_at(pair[1]))
        )

    def _tasks(self) -> Iterator[Task]:
        for (name, varied), points in self._groups():
            try:
                trace = self._sources.trace(name, varied)
            except Exception as error:
                for number, point in points:
                    self._save(number, point, Finished.by(error))
                continue
            baseline = self._baselines[name]
            for number, point in points:
                try:
                    built = self._space.machine_at(point)
                except Exception as error:
                    self._save(number, point, Finished.by(error))
                    continue
                if self._store.has(key := self._keys.of(trace, built, baseline.key)):
                    self._reused += 1
                    self._save(number, point, Finished(OK), key)
                else:
                    yield Task(number, point, key, trace, built, baseline.estimates)

    def _save(self, number: int, point: Point, finished: Finished, key: str | None = None) -> None:
        self._store.save(number, point, finished.status, finished.reason, key, finished.metrics)
        self._done += 1
        self._progress("simulating", self._done, self._space.size)


def _listed(texts: Sequence[str]) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts


def _baseline(trace: Trace, reference: Machine, keys: Keys) -> _Baseline:
    result = simulate(trace, reference)
    return _Baseline(keys.of(trace, reference), metrics(result, result.estimates), result.estimates)
