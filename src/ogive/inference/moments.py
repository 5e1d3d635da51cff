"""A sample's mean and spread, accurate at any offset and in any units, and what rounding alone can do."""

import math

import numpy as np

from ogive.core.arrays import EPSILON, Floats, extremes

LARGEST = 1e300  # Sums and differences of anything larger could overflow.
CACHED_ROWS = 2**15  # Arithmetic on so many at a time stays in the processor's cache.


def rounding_noise(*arrays: Floats) -> float:
    """How far apart two results of arithmetic on these finite values can be, and still be the same number."""
    return 4 * EPSILON * max((abs(end) for values in arrays if values.size for end in extremes(values)), default=0.0)


def unit_of(values: Floats | float) -> float:
    """A power of two near the largest value. Dividing by it is exact, and keeps squares in range."""
    return math.ldexp(0.5, math.frexp(values if isinstance(values, float) else np.abs(values).max())[1])


def is_tame(values: Floats) -> bool:
    """Whether the squares have a sum, which shows in one quick pass that no value is missing, infinite or vast."""
    return math.isfinite(np.vdot(values, values))


def is_constant(low: float, high: float) -> bool:
    """Whether values with these extremes differ by rounding alone."""
    return high - low <= 4 * EPSILON * max(-low, high)


def mean_and_sd(values: Floats, ddof: int = 1) -> tuple[float, float]:
    """Values that differ by rounding alone have an sd of zero."""
    mean, remainder, sd = moments(values, ddof)
    return mean + remainder, sd


def moments(values: Floats, ddof: int) -> tuple[float, float, float]:
    """The mean in two parts, which hold more digits than their sum does, and the sd."""
    with np.errstate(all="ignore"):
        rough, slip, sd = _two_passes(values, ddof)
    if 1e-100 < sd < 1e100 and sd > 16 * EPSILON * abs(rough):
        return rough, slip, sd
    low, high = extremes(values)
    if is_constant(low, high):
        return float(values[0]), 0.0, 0.0
    unit = unit_of(max(-low, high))
    rough, slip, sd = _two_passes(values / unit, ddof)
    return rough * unit, slip * unit, sd * unit


def _two_passes(values: Floats, ddof: int) -> tuple[float, float, float]:
    """As `moments`, where the squares neither overflow nor underflow."""
    n = len(values)
    rough, slip, squares = float(np.add.reduce(values)) / n, 0.0, 0.0
    for first in range(0, n, CACHED_ROWS):
        gaps = values[first : first + CACHED_ROWS] - rough
        slip += float(np.add.reduce(gaps)) / n
        squares += float(np.add.reduce(np.square(gaps, out=gaps)))
    return rough, slip, math.sqrt(max(squares - n * slip * slip, 0.0) / max(n - ddof, 1))
