"""Quantiles of any distribution, from the logs of its tails."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ogive.core.arrays import Floats, Indices, Mask
from ogive.probability.special import log_complement


@dataclass(frozen=True, slots=True)
class Tails:
    """The probabilities on either side of some quantiles, each as exact as the one given allows."""

    below: Floats
    above: Floats
    log_below: Floats
    log_above: Floats
    # How far rounding may have moved the probability that was given.
    slack: Floats

    @classmethod
    def of(cls, p: Floats, *, upper: bool, log: bool) -> Tails:
        if log:
            tails = cls(np.exp(p), -np.expm1(p), p, log_complement(p), np.zeros_like(p))
        else:
            tails = cls(p, 1 - p, np.log(p), np.log1p(-p), np.spacing(p))
        return tails.mirrored() if upper else tails

    def mirrored(self) -> Tails:
        return Tails(self.above, self.below, self.log_above, self.log_below, self.slack)

    def __getitem__(self, rows: Mask) -> Tails:
        sides = (self.below, self.above, self.log_below, self.log_above, self.slack)
        return Tails(*(side[rows] for side in sides))

    @property
    def is_low(self) -> Mask:
        return self.below <= self.above

    @property
    def smaller(self) -> Floats:
        return np.minimum(self.below, self.above)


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
