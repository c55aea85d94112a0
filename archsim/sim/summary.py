"""Prices an Activity and sums it up as a Result."""

import functools
import math
from collections.abc import Mapping

import numpy as np

from archsim.base.arrays import Array, Floats
from archsim.base.time import PS_PER_S, cycles_in
from archsim.base.version import VERSION
from archsim.hardware.machine import Machine
from archsim.sim.activity import Activity
from archsim.sim.pricing import Energy, price, price_terms
from archsim.sim.result import Inputs, JobsResult, Portion, Result, Spread, UnitResult
from archsim.trace.manifest import Manifest
from archsim.trace.operations import NONE


def summarise(
    activity: Activity, machine: Machine, manifest: Manifest, trace_sha256: str, scales: Mapping[str, float]
) -> Result:
    terms = price_terms(machine, activity.counters, scales)
    energy = price(activity, terms) if terms else None
    jobs, cells, time_s = activity.jobs, activity.cells, activity.time_ps / PS_PER_S
    units = {name: _unit(name, machine, activity, energy) for name in machine.units}
    areas = [unit.area_mm2 for unit in units.values() if unit.area_mm2 is not None]
    clocked = [machine.core, *machine.processors, *machine.memories]
    clock_hz = next((machine.units[name].clock_hz for name in clocked if name), None)
    phase_ps = np.bincount(cells.phase, cells.time_ps, len(manifest.phases))
    phase_j = np.bincount(cells.phase, energy.by_cell_j, len(manifest.phases)) if energy else None
    return Result(
        time_s=time_s,
        cycles=cycles_in(activity.time_ps, clock_hz) if clock_hz else None,
        energy_j=energy.total_j if energy else None,
        idle_j=energy.idle_j if energy else None,
        average_power_w=energy.total_j / time_s if energy else None,
        area_mm2=math.fsum(areas) if areas else None,
        setup=Portion(activity.setup_ps / PS_PER_S, energy.setup_j if energy else None),
        bottleneck=_bottleneck(machine, units),
        warnings=[*manifest.notes, *activity.notes, *_gaps(machine, units)],
        job_name=manifest.job_name,
        jobs=_jobs(activity, energy, np.ones(len(jobs.stream), bool)),
        streams={
            stream.name: _jobs(activity, energy, jobs.stream == index)
            for index, stream in enumerate(manifest.streams)
            if stream.jobs
        },
        quality=dict(manifest.quality),
        phases={
            name: Portion(
                float(phase_ps[index]) / PS_PER_S, None if phase_j is None else float(phase_j[index])
            )
            for index, name in enumerate(manifest.phases)
            if phase_ps[index]
        },
        layers=activity.layers,
        units=units,
        inputs=Inputs(
            version=VERSION,
            workload=manifest.name,
            parameters=dict(manifest.parameters),
            trace_sha256=trace_sha256,
            machine=machine.name,
            machine_sha256=machine.sha256,
            overrides=dict(machine.overrides),
            start=machine.options.start,
            scales=dict(scales),
        ),
        job_latency_s=(jobs.end_ps - jobs.release_ps) / PS_PER_S,
        job_energy_j=energy.by_job_j if energy else None,
        activity=activity,
        reprice=functools.partial(summarise, activity, machine, manifest, trace_sha256),
    )


def _spread(values: Floats) -> Spread:
    # Nearest rank: a percentile is always some job's own figure.
    p50, p99 = np.percentile(values, [50, 99], method="inverted_cdf")
    return Spread(float(values.mean()), float(p50), float(p99), float(values.max()))


def _jobs(activity: Activity, energy: Energy | None, chosen: Array) -> JobsResult:
    jobs = activity.jobs
    latency_ps, deadline_ps = (jobs.end_ps - jobs.release_ps)[chosen], jobs.deadline_ps[chosen]
    timed = deadline_ps != NONE
    return JobsResult(
        count=len(latency_ps),
        deadline_misses=int((timed & (latency_ps > deadline_ps)).sum()) if timed.any() else None,
        latency_s=_spread(latency_ps / PS_PER_S),
        energy_j=_spread(energy.by_job_j[chosen]) if energy else None,
    )


def _unit(name: str, machine: Machine, activity: Activity, energy: Energy | None) -> UnitResult:
    unit, busy_ps = machine.units[name], max(activity.busy_ps[name])
    spent = [(term, joules) for term, joules in energy.by_term_j if term.unit == name] if energy else []
    items = {
        term.item: math.fsum(joules for other, joules in spent if other.item == term.item)
        for term, _ in spent
    }
    counts = zip(activity.counters, activity.cells.counts, strict=True)
    return UnitResult(
        clock_hz=float(unit.clock_hz) if unit.clock_hz else None,
        busy_cycles=cycles_in(busy_ps, unit.clock_hz) if unit.clock_hz else None,
        busy_s=busy_ps / PS_PER_S,
        utilization=busy_ps / activity.time_ps,
        critical_s=activity.blame_ps[name] / PS_PER_S,
        dynamic_j=math.fsum(joules for term, joules in spent if term.column is not None) if spent else None,
        static_j=math.fsum(joules for term, joules in spent if term.column is None) if spent else None,
        energy_by_item_j=items or None,
        area_mm2=unit.area_mm2(),
        counters={counter: int(row.sum()) for (owner, counter), row in counts if owner == name},
    )


def _bottleneck(machine: Machine, units: dict[str, UnitResult]) -> str:
    slowest = max(units, key=lambda name: units[name].critical_s)
    share = units[slowest].critical_s / sum(unit.critical_s for unit in units.values())
    doing = "running on" if slowest in machine.processors else "waiting for"
    sentence = f"The bottleneck is {slowest}: {share:.0%} of the time goes to {doing} it"
    energies = {name: joules for name, unit in units.items() if (joules := unit.energy_j)}
    if len(energies) < 2:
        return f"{sentence}."
    dearest = max(energies, key=lambda name: energies[name])
    who = "and it" if dearest == slowest else f"while {dearest}"
    return f"{sentence}, {who} takes the most energy ({energies[dearest] / sum(energies.values()):.0%})."


def _gaps(machine: Machine, units: dict[str, UnitResult]) -> list[str]:
    """What the totals leave out."""
    gaps = []
    if unpriced := [name for name, unit in units.items() if unit.energy_j is None]:
        gaps.append(f"Energy is not modelled for {', '.join(unpriced)}.")
    # DRAM is a chip of its own, so no one expects it in the area.
    unsized = [name for name, unit in units.items() if unit.area_mm2 is None and name not in machine.memories]
    if unsized and any(unit.area_mm2 is not None for unit in units.values()):
        gaps.append(f"The area leaves out {', '.join(unsized)}.")
    for name, unit in machine.processors.items():
        if not (unit.config.memory or unit.config.link) and units[name].counters["bytes_in"]:
            gaps.append(f"{name} has no link or memory, so moving its data is free.")
        if units[name].busy_s and (clock := machine.figure(f"{name}.clock")).assumed and not machine.core:
            gaps.append(f"Seconds rest on an assumed clock of {clock.value} for {name}.")
    return gaps
