"""Activity: the time and the event counts of one replay. It holds no joules."""

from dataclasses import dataclass

from archsim.base.arrays import Ints


@dataclass(frozen=True)
class Jobs:
    """An entry for each job, stream after stream."""

    stream: Ints
    release_ps: Ints
    start_ps: Ints
    end_ps: Ints
    deadline_ps: Ints
    """From the release; -1 for none."""


@dataclass(frozen=True)
class Cells:
    """An entry for each phase of each job."""

    job: Ints
    """-1 for work between jobs."""
    phase: Ints
    time_ps: Ints
    counts: Ints
    """A row for each of Activity.counters."""


@dataclass(frozen=True)
class LayerActivity:
    """One layer, over all of its calls."""

    network: str
    name: str
    kind: str
    unit: str
    calls: int
    macs: int
    skipped_macs: int
    compute_cycles: int
    stall_cycles: int
    memory_bytes: int


@dataclass(frozen=True)
class Naps:
    """When one lane slept, in order."""

    lane: str
    start_ps: Ints
    end_ps: Ints


@dataclass(frozen=True)
class Activity:
    time_ps: int
    counters: list[tuple[str, str]]
    """Unit and name."""
    jobs: Jobs
    cells: Cells
    layers: list[LayerActivity]
    busy_ps: dict[str, list[int]]
    """By unit, for each of its lanes."""
    blame_ps: dict[str, int]
    """By unit: how long streams were held up by it, working or waiting."""
    naps: dict[str, list[Naps]]
    """For each unit that can sleep: of each of its cores, or of its one lane."""
    setup_ps: int
    setup_counts: Ints
    notes: list[str]
