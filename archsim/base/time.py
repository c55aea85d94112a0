"""Time is whole picoseconds. This is the one place where counts become time."""

from fractions import Fraction

import numpy as np

from archsim.base.arrays import Whole, ceil_div
from archsim.base.errors import InputError

PS_PER_S = 10**12
# A quarter of int64's range, so that the sum of a few checked durations cannot wrap.
MAX_PS = 2**61

Rate = int | Fraction


def too_long() -> InputError:
    return InputError(
        "the run would last over 26 simulated days", "use a smaller workload or a faster machine"
    )


def duration_ps(count: Whole, per_second: Rate) -> Whole:
    """How long `count` events take. Rounds up, so that splitting work never makes it faster."""
    period = Fraction(PS_PER_S) / per_second
    largest = int(np.max(count, initial=0)) if isinstance(count, np.ndarray) else count
    if largest * period > MAX_PS:
        raise too_long()
    if isinstance(count, np.ndarray) and (largest + 1) * period.numerator + period.denominator >= 2**63:
        # The product would wrap in int64; Python's integers are slower but exact.
        exact = ceil_div(count.astype(object) * period.numerator, period.denominator)
        return np.asarray(exact, np.int64)
    scaled = count * period.numerator
    return scaled if period.denominator == 1 else ceil_div(scaled, period.denominator)


def cycles_in(time_ps: int, clock_hz: Rate) -> int:
    """The nearest whole number of cycles."""
    return round(Fraction(time_ps, PS_PER_S) * clock_hz)
