"""Quantiles of any distribution, from the logs of its tails."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.core.arrays import Floats, Indices, Mask
from ogive.probability.special import log_complement


@dataclass(frozen=True)
class Tails:
    """The probabilities on either side of some quantiles, each as exact as `given` allows.

    That is the probability below or, with `upper`, above; and with `log`, it is the log of it.
    """

    given: Floats
    upper: bool
    log: bool

    def mirrored(self) -> Tails:
        return Tails(self.given, not self.upper, self.log)

    def __getitem__(self, rows: Mask | Indices) -> Tails:
        return Tails(self.given[rows], self.upper, self.log)

    def _side(self, upper: bool) -> Floats:
        if upper == self.upper:
            return np.exp(self.given) if self.log else self.given
        return -np.expm1(self.given) if self.log else 1 - self.given

    def _log_side(self, upper: bool) -> Floats:
        if upper == self.upper:
            return self.given if self.log else np.log(self.given)
        return log_complement(self.given) if self.log else np.log1p(-self.given)

    @cached_property
    def below(self) -> Floats:
        return self._side(upper=False)

    @cached_property
    def above(self) -> Floats:
        return self._side(upper=True)

    @cached_property
    def log_below(self) -> Floats:
        return self._log_side(upper=False)

    @cached_property
    def log_above(self) -> Floats:
        return self._log_side(upper=True)

    @property
    def slack(self) -> Floats:
        """How far rounding may have moved the probability that was given."""
        return np.zeros_like(self.given) if self.log else np.spacing(self.given)

    @property
    def is_low(self) -> Mask:
        return self.below <= self.above

    @property
    def smaller(self) -> Floats:
        return np.minimum(self.below, self.above)

    def targets(self, stepped: bool) -> tuple[Floats, Floats]:
        """The least log cdf and the most log sf of each quantile. Within rounding of a step counts as on it."""
        give = np.minimum(1e-13 + 4 * self.slack / np.maximum(self.smaller, 1e-300), 0.5) if stepped else 0.0
        return self.log_below - give, self.log_above + give


def _flip_negatives(bits: Indices) -> Indices:
    """Turns the bits of floats into integers of the same order, and back."""
    return np.where(bits < 0, -(bits & np.int64(2**63 - 1)), bits)


def _as_floats(ranks: Indices) -> Floats:
    return np.copysign(np.abs(ranks).view(np.float64), ranks)


def first_where(reached: Callable[[Floats], Mask], low: Floats, high: Floats, *, whole: bool) -> Floats:
    """The least float, or whole number, from `low` to `high` at which a monotone test holds. By bisection."""
    left, right = (end.astype(np.int64) if whole else _flip_negatives(end.view(np.int64)) for end in (low, high))
    while (unsettled := left < right).any():
        middle = (left >> 1) + (right >> 1) + (left & right & 1)
        holds = reached(middle.astype(float) if whole else _as_floats(middle))
        left, right = np.where(unsettled & ~holds, middle + 1, left), np.where(holds, middle, right)
    return right.astype(float) if whole else _as_floats(right)
