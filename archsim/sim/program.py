"""A chunk of a trace made ready for one machine: the kernel's tables, and what each operation counts."""

from dataclasses import dataclass, field

import numpy as np

from archsim.base.arrays import Ints, offsets
from archsim.hardware.unit import Accesses
from archsim.sim import kernel as k
from archsim.sim.networks import Share


@dataclass(frozen=True)
class Serve:
    """Requests that a memory's controller must see, in order, before their task can be timed."""

    memory: str
    accesses: Accesses
    drain: bool


@dataclass(frozen=True)
class Reach:
    mark: int


@dataclass(frozen=True)
class Await:
    mark: int


@dataclass(frozen=True)
class LayerCalls:
    """Some calls of a unit's share of a network. The arrays have a row a call and a column a layer."""

    network: int
    share: Share
    rows: Ints
    """Their columns in the task table."""
    figures: dict[str, Ints]


@dataclass
class Program:
    edges: Ints
    """Operation i has the tasks from `edges[i]` up to `edges[i + 1]`."""
    tasks: Ints
    counts: list[tuple[int, Ints, Ints | int]] = field(default_factory=list)
    """A counter's column, some operations, and what each of them adds to it."""
    host: dict[int, Serve | Reach | Await] = field(default_factory=dict)
    """By task."""
    layer_calls: list[LayerCalls] = field(default_factory=list)
    _plans: list[Ints] = field(default_factory=list)
    _plan_count: int = 0

    @classmethod
    def of(cls, tasks_per_op: Ints) -> "Program":
        edges = offsets(tasks_per_op)
        return cls(edges, np.zeros((k.TASK_FIELDS, edges[-1]), np.int64))

    def add_plans(self, plans: Ints) -> int:
        """Gives the number of the first."""
        first = self._plan_count
        self._plans.append(plans)
        self._plan_count += plans.shape[1]
        return first

    def plan_table(self) -> Ints:
        return np.concatenate([np.zeros((k.PLAN_FIELDS, 0), np.int64), *self._plans], axis=1)

    def ops_of(self, rows: Ints) -> Ints:
        return np.searchsorted(self.edges, rows, side="right") - 1
