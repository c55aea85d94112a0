"""Joules as a linear function of Activity."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from archsim.base.arrays import Floats, Ints
from archsim.base.errors import InputError, suggest
from archsim.base.time import PS_PER_S
from archsim.hardware.machine import Machine
from archsim.sim.activity import Activity, Jobs


@dataclass(frozen=True)
class Term:
    """A unit's Price, with every scale applied."""

    unit: str
    item: str
    joules: float
    column: int | None
    """Of the counter that it multiplies; None for seconds."""


@dataclass(frozen=True)
class Energy:
    total_j: float
    idle_j: float
    setup_j: float
    by_term_j: list[tuple[Term, float]]
    by_job_j: Floats
    by_cell_j: Floats


def price_terms(machine: Machine, counters: list[tuple[str, str]], scales: Mapping[str, float]) -> list[Term]:
    """`scales` are by unit, or by `unit.item`."""
    prices = {name: listed for name, unit in machine.units.items() if (listed := unit.prices()) is not None}
    known = [*prices, *(f"{name}.{price.name}" for name in prices for price in prices[name])]
    for name, factor in scales.items():
        if name not in known:
            unpriced = name in machine.units
            cause = f"{name} has no energy figures" if unpriced else f'there is no unit or item "{name}"'
            raise InputError(
                cause, "price it in the machine file" if unpriced else suggest(name, known), machine.name
            )
        if not (math.isfinite(factor) and factor >= 0):
            raise InputError(f"{name} cannot be scaled by {factor}", "give a factor of zero or more")
    terms = []
    for name, listed in prices.items():
        of_unit = machine.units[name].config.power_scale * scales.get(name, 1)
        for price in listed:
            joules = price.joules * of_unit * scales.get(f"{name}.{price.name}", 1)
            terms.append(
                Term(name, price.name, joules, counters.index((name, price.per)) if price.per else None)
            )
    return terms


def price(activity: Activity, terms: list[Term]) -> Energy:
    """Jobs own their dynamic energy, and share the static energy equally while they run."""
    cells, jobs = activity.cells, activity.jobs
    totals = cells.counts.sum(axis=1)
    static_w = sum(term.joules for term in terms if term.column is None)

    def spent(term: Term, counts: Ints, time_ps: int) -> float:
        return term.joules * (time_ps / PS_PER_S if term.column is None else float(counts[term.column]))

    by_term = [(term, spent(term, totals, activity.time_ps)) for term in terms]
    share_ps, idle_ps = _shares_of_time(jobs, activity.time_ps)
    # Within a job, phases divide its share by their time.
    shared = share_ps / np.maximum(jobs.end_ps - jobs.start_ps, 1)
    by_cell = static_w / PS_PER_S * cells.time_ps * shared[cells.job]
    for term in terms:
        if term.column is not None:
            by_cell += term.joules * cells.counts[term.column]
    return Energy(
        total_j=math.fsum(joules for _, joules in by_term),
        idle_j=static_w * idle_ps / PS_PER_S,
        setup_j=math.fsum(spent(term, activity.setup_counts, activity.setup_ps) for term in terms),
        by_term_j=by_term,
        by_job_j=np.bincount(cells.job, by_cell, len(jobs.start_ps)).astype(np.float64),
        by_cell_j=by_cell,
    )


def _shares_of_time(jobs: Jobs, time_ps: int) -> tuple[Floats, int]:
    """Each job's time, divided at every moment by the number of jobs running; and the time with none."""
    moments = np.unique(np.concatenate([[0, time_ps], jobs.start_ps, jobs.end_ps]))
    first, last = np.searchsorted(moments, jobs.start_ps), np.searchsorted(moments, jobs.end_ps)
    running = np.cumsum(
        np.bincount(first, minlength=len(moments)) - np.bincount(last, minlength=len(moments))
    )[:-1]
    gaps = np.diff(moments)
    elapsed = np.concatenate([[0], np.cumsum(gaps * (running > 0) / np.maximum(running, 1))])
    return elapsed[last] - elapsed[first], int(gaps[running == 0].sum())
