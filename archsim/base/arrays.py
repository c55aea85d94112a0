"""Array types, and the integer arithmetic that hardware formulas share."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Array = NDArray[Any]
Whole = TypeVar("Whole", int, Ints)


def ceil_div(count: Whole, size: int) -> Whole:
    return (count + (size - 1)) // size


def offsets(lengths: Array) -> Ints:
    """Where each of several runs starts when they are laid end to end, and last where they all end."""
    edges = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=edges[1:])
    return edges


def spans(starts: Ints, lengths: Array) -> Ints:
    """The indices of several runs, one run after another."""
    edges = offsets(lengths)
    indices: Ints = np.repeat(starts - edges[:-1], lengths) + np.arange(edges[-1])
    return indices
