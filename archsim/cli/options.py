"""The options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import rich.progress
from cyclopts import Parameter
from rich.console import Console

from archsim.base.errors import InputError
from archsim.base.progress import Progress
from archsim.base.yaml import parse_scalar

Workload = Annotated[str, Parameter(help="A built-in name, a workload YAML, a trace, or a file in --format.")]
Hw = Annotated[str, Parameter(help="A built-in machine, a YAML file, a SCALE-Sim .cfg or a DRAMsim3 .ini.")]
Sets = Annotated[
    list[str] | None, Parameter(name="--set", help="PATH=VALUE: changes the machine. Repeatable.")
]
Params = Annotated[
    list[str] | None, Parameter(name="--param", help="NAME=VALUE: changes the workload. Repeatable.")
]
Format = Annotated[str | None, Parameter(help="For another tool's file: scalesim, dramsim3 or ramulator.")]
Json = Annotated[bool, Parameter(name="--json", help="Print one JSON object instead of tables.")]


def assignments(option: str, texts: list[str] | None) -> dict[str, Any]:
    return {name: parse_scalar(value) for name, value in raw_assignments(option, texts).items()}


def raw_assignments(option: str, texts: list[str] | None) -> dict[str, str]:
    values: dict[str, str] = {}
    for text in texts or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise InputError(
                f'"{text}" is not NAME=VALUE', "write it with = and no spaces around it", key=option
            )
        if values.setdefault(name, value) != value:
            raise InputError(f"{name} is given twice", "keep one of the two", key=option)
    return values


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shown on standard error, with the time left, if that is a terminal."""
    console = Console(stderr=True)
    columns = [
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TimeRemainingColumn(),
    ]
    bars = rich.progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    tasks: dict[str, rich.progress.TaskID] = {}

    def update(label: str, done: int, total: int) -> None:
        if label not in tasks:
            bars.start()
            tasks[label] = bars.add_task(label, completed=done)
        bars.update(tasks[label], completed=done, total=total)

    try:
        yield update
    finally:
        if tasks and console.is_terminal:
            bars.stop()
