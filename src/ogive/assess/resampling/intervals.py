"""The bootstrap distribution of one quantity, and the intervals that are read from it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from ogive.core.arrays import EPSILON, Floats, Indices
from ogive.inference.description.shape import between_ranks
from ogive.inference.moments import unit_of

METHODS = {"bca": "BCa", "percentile": "percentile", "basic": "basic"}


@dataclass(frozen=True, slots=True)
class Reading:
    """An interval, the method that gave it, the quantiles it rests on, and why BCa gave way, if it did."""

    lower: float
    upper: float
    method: str
    shares: tuple[float, float]
    why: str = ""


@dataclass(frozen=True)
class Spread:
    """`values` are the defined replicates in order. An exact bootstrap gives their `chances`.

    `influence` is each jackknife block's pull on the estimate, and `rough` says why there is none.
    """

    estimate: float
    values: Floats
    chances: Floats | None
    influence: Floats | None
    rough: str

    @classmethod
    def of(
        cls, estimate: float, replicates: Floats, chances: Floats | None, influence: Floats | None, rough: str
    ) -> Spread:
        defined = np.isfinite(replicates) & math.isfinite(estimate)
        if chances is None:
            return cls(estimate, np.sort(replicates[defined]), None, influence, rough)
        order = np.flatnonzero(defined)[np.argsort(replicates[defined])]
        return cls(estimate, replicates[order], chances[order] / chances[order].sum(), influence, rough)

    @property
    def is_defined(self) -> bool:
        return len(self.values) > 1

    @cached_property
    def bias(self) -> float:
        if not self.is_defined:
            return math.nan
        bias = float(np.average(self.values - self.estimate, weights=self.chances))
        return 0.0 if abs(bias) <= 2 * EPSILON * abs(self.estimate) else bias

    @cached_property
    def std_error(self) -> float:
        if not self.is_defined:
            return math.nan
        gaps = self.values - self.estimate - self.bias
        unit, m = unit_of(gaps), len(gaps)
        mean_square = float(np.average(np.square(gaps / unit), weights=self.chances))
        return unit * math.sqrt(mean_square * (m / (m - 1) if self.chances is None else 1))

    @cached_property
    def tolerance(self) -> float:
        """Values this close differ only by rounding."""
        return 8 * EPSILON * abs(self.estimate) + 1e-11 * (self.quantile(0.75) - self.quantile(0.25))

    @cached_property
    def below_and_tied(self) -> tuple[float, float]:
        """The shares of replicates that are below the estimate, and equal to it."""
        gaps = self.values - self.estimate
        below, tied = gaps < -self.tolerance, np.abs(gaps) <= self.tolerance
        return float(np.average(below, weights=self.chances)), float(np.average(tied, weights=self.chances))

    @property
    def share_below(self) -> float:
        """With ties as a half."""
        return self.below_and_tied[0] + self.below_and_tied[1] / 2

    @cached_property
    def acceleration(self) -> float:
        if self.influence is None or not np.abs(self.influence).max() > 0:
            return math.nan
        pulls = self.influence / unit_of(self.influence)
        return float((pulls**3).sum() / (6 * (pulls**2).sum() ** 1.5))

    def quantile(self, share: float) -> float:
        """The value of rank (m + 1) x share, interpolated; or the exact distribution's own quantile."""
        values = self.values
        if self.chances is not None:
            return float(values[min(int(np.searchsorted(self.chances.cumsum(), share - 1e-12)), len(values) - 1)])
        return between_ranks(values, min(max(round((len(values) + 1) * share - 1, 9), 0), len(values) - 1))

    def read(self, method: str, level: float) -> Reading:
        tails = ((1 - level) / 2, (1 + level) / 2)
        if not self.is_defined:
            return Reading(math.nan, math.nan, method, tails)
        lower, upper = map(self.quantile, tails)
        if method == "basic":
            return Reading(2 * self.estimate - upper, 2 * self.estimate - lower, method, tails)
        adjusted = self._bca(tails) if method == "bca" else ""
        return Reading(lower, upper, "percentile", tails, adjusted) if isinstance(adjusted, str) else adjusted

    def _bca(self, tails: tuple[float, float]) -> Reading | str:
        """Efron's (1987) bias-corrected and accelerated interval, or the reason that there is none."""
        if self.rough:
            return self.rough
        if self.influence is None or np.isnan(self.influence).any():
            return "the statistic is undefined once some rows are left out"
        if math.isnan(self.acceleration):
            return "the statistic is the same whichever row is left out, as happens with ties"
        if not 0 < self.share_below < 1:
            return "every resample falls on one side of the estimate"
        shift = special.ndtri(self.share_below)
        z = shift + special.ndtri(np.array(tails))
        if (self.acceleration * z >= 1).any():
            return "the statistic is too skewed for its correction"
        shares = special.ndtr(shift + z / (1 - self.acceleration * z)).tolist()
        lower, upper = map(self.quantile, shares)
        if upper - lower <= self.tolerance:
            return "its correction would shrink the interval to a point"
        return Reading(lower, upper, "bca", (shares[0], shares[1]))


class Quantity(NamedTuple):
    name: str
    spread: Spread
    read: Reading


def influences(left_out: Floats, estimate: float, strata: Indices) -> Floats:
    """Each block's pull on the estimate, from the values without it. What is only rounding counts as none."""
    sizes, gaps = np.bincount(strata), left_out - estimate
    gaps = np.where(sizes[strata] > 1, gaps, 0.0)
    pulls = ((np.bincount(strata, gaps) / sizes)[strata] - gaps) * (1 - 1 / sizes)[strata]
    return np.where(np.abs(pulls) <= 2 * EPSILON * (abs(estimate) + np.abs(gaps)), 0.0, pulls)
