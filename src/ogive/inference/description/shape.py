"""The shape of one sample: its skew, its boxplot, and how far it is from Normal."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from ogive.core.arrays import EPSILON, Floats
from ogive.inference.moments import rounding_noise

MOST_FOR_SHAPIRO = 5000


def standardised(values: Floats) -> Floats:
    """The values, or each row of them, with mean 0 and mean square 1, or all zero if they are constant."""
    n = values.shape[-1]
    low = values.min(-1, keepdims=True)
    high = values.max(-1, keepdims=True)
    scores, width = values - low, high - low
    width[width <= 4 * EPSILON * np.maximum(-low, high)] = np.inf
    scores /= width
    scores -= np.add.reduce(scores, -1, keepdims=True) / n
    scores /= np.sqrt(np.maximum(np.einsum("...i,...i", scores, scores)[..., None] / n, 1e-300))
    return np.asarray(scores)


def skewness(values: Floats) -> float:
    """The mean cubed z-score, with divisor n throughout."""
    z = standardised(values)
    return float(np.einsum("i,i,i", z, z, z)) / len(z)


class Ordered(Protocol):
    """Sorted values, which need not all be at hand."""

    def __len__(self) -> int: ...

    def __getitem__(self, place: int, /) -> Any: ...


def quantile(ordered: Ordered, share: float) -> float:
    """R's default quantile (type 7) of sorted values."""
    return between_ranks(ordered, share * (len(ordered) - 1))


def between_ranks(ordered: Ordered, position: float) -> float:
    """The value at a position, from 0, that need not be whole."""
    low, high = float(ordered[math.floor(position)]), float(ordered[math.ceil(position)])
    return low + (position % 1) * (high - low)


@dataclass(frozen=True, slots=True)
class Box:
    """Tukey's boxplot. Whiskers end at the last values within `reach` box lengths of the hinges."""

    whiskers: tuple[float, float]
    hinges: tuple[float, float]
    median: float
    outliers: Floats


def hinge_places(n: int) -> tuple[float, float]:
    depth = (n + 3) // 2 / 2 - 1
    return depth, n - 1 - depth


def hinges(ordered: Ordered) -> tuple[float, float]:
    low, high = hinge_places(len(ordered))
    return between_ranks(ordered, low), between_ranks(ordered, high)


def fences(ordered: Ordered, reach: float = 1.5) -> tuple[float, float]:
    low, high = hinges(ordered)
    margin = reach * (high - low) + 2 * rounding_noise(np.array([low, high]))  # On a fence is inside it.
    return low - margin, high + margin


def box_of(ordered: Floats, reach: float = 1.5) -> Box:
    low, high = fences(ordered, reach)
    first, last = ordered.searchsorted(low), ordered.searchsorted(high, "right")
    outliers = np.concatenate([ordered[:first], ordered[last:]])
    return Box((float(ordered[first]), float(ordered[last - 1])), hinges(ordered), quantile(ordered, 0.5), outliers)


def shapiro_wilk(values: Floats) -> tuple[float, float]:
    """W and its p-value by Royston's approximations, for 6 to 5,000 values that are not all equal.

    SciPy has it too, but importing scipy.stats takes hundreds of times as long as a whole test.
    """
    n, z = len(values), np.sort(standardised(values))
    scores = special.ndtri((np.arange(1, n + 1) - 0.375) / (n + 0.25))
    ends = scores[-2:] / np.linalg.norm(scores) + [
        polyval(n**-0.5, (0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633)),
        polyval(n**-0.5, (0, 0.221157, -0.147981, -2.07119, 4.434685, -2.706056)),
    ]
    middle = scores[2:-2] * math.sqrt(1 - 2 * ends @ ends) / np.linalg.norm(scores[2:-2])
    w = min(float(np.concatenate([-ends[::-1], middle, ends]) @ z) ** 2 / n, 1 - EPSILON)
    if n < 12:
        transformed = -math.log(0.459 * n - 2.273 - math.log1p(-w))
        centre = polyval(n, (0.544, -0.39978, 0.025054, -6.714e-4))
        log_spread = polyval(n, (1.3822, -0.77857, 0.062767, -0.0020322))
    else:
        transformed = math.log1p(-w)
        centre = polyval(math.log(n), (-1.5861, -0.31082, -0.083751, 0.0038915))
        log_spread = polyval(math.log(n), (-0.4803, -0.082676, 0.0030302))
    return w, float(special.ndtr((centre - transformed) / math.exp(log_spread)))
