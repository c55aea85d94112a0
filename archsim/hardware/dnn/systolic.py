"""A systolic array's cycles and SRAM accesses for one product [m x k] by [k x n].

The operand that stays put is cut into folds of the array's size. Each fold is loaded (except under
`os`), streamed through and drained before the next starts. These are SCALE-Sim 3's counts, without its
off-by-one and its spurious `os` writes.
"""

from dataclasses import dataclass
from typing import Literal

from archsim.base.arrays import ceil_div


@dataclass(frozen=True)
class Pass:
    cycles: int
    input_reads: int
    weight_reads: int
    output_writes: int
    """Partial sums included. All three count elements."""


def systolic_pass(dataflow: Literal["ws", "os", "is"], rows: int, cols: int, m: int, n: int, k: int) -> Pass:
    skew = rows + cols - 2
    if dataflow == "os":
        down, across = ceil_div(m, rows), ceil_div(n, cols)
        return Pass(down * across * (k + skew), m * k * across, k * n * down, m * n)
    down = ceil_div(k, rows)
    if dataflow == "ws":
        across = ceil_div(n, cols)
        return Pass(down * across * (rows + m + skew), m * k * across, k * n, m * n * down)
    across = ceil_div(m, cols)
    return Pass(down * across * (rows + n + skew), m * k, k * n * across, m * n * down)
