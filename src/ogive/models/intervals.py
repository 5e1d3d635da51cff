"""Prediction intervals for any model of a number, from its errors on rows that it had not seen."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ogive.core.archive import ensure
from ogive.core.arrays import Floats
from ogive.core.metrics import t_multiplier

MOST_KEPT = 3999
ROWS_PER_BAND = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class Intervals:
    """Normalised conformal intervals (Lei and others, 2018), with the two tails taken separately.

    The usual size of an error is `sizes` at the predictions `centres`, and straight between them. `errors`
    are held-out errors over that size, in order. No interval reaches below `floor`.
    """

    centres: Floats
    sizes: Floats
    errors: Floats
    floor: float

    @classmethod
    def from_held_out(cls, truth: Floats, estimates: Floats) -> Intervals:
        errors, order = truth - estimates, np.argsort(estimates, kind="stable")
        bands = np.array_split(order, min(max(len(order) // ROWS_PER_BAND, 1), 20))
        centres, merged = np.unique_inverse([np.median(estimates[band]) for band in bands])
        sizes = np.bincount(merged, [np.abs(errors[band]).mean() for band in bands]) / np.bincount(merged)
        sizes = np.maximum(sizes, sizes.max() / 1000 or np.finfo(float).tiny)
        scaled = np.sort(errors / np.interp(estimates, centres, sizes))
        if len(scaled) > MOST_KEPT:
            scaled = np.quantile(scaled, np.arange(1, MOST_KEPT + 1) / (MOST_KEPT + 1))
        # A response that was never negative in many rows is taken to be unable to be.
        floor = 0.0 if len(truth) >= 100 and truth.min() >= 0 else -math.inf
        return cls(centres=centres, sizes=sizes, errors=scaled, floor=floor)

    def around(self, estimates: Floats, level: float) -> tuple[Floats, Floats]:
        count = len(self.errors)
        outside = math.floor((count + 1) * (1 - level) / 2 + 1e-9)
        low, high = self.errors[max(outside - 1, 0)], self.errors[-max(outside, 1)]
        if not outside:  # Too few errors to reach this level by counting, so normal theory extends them.
            reach = t_multiplier(max(count - 1, 1), level) * math.sqrt(np.mean(self.errors**2) * (1 + 1 / count))
            low, high = min(low, -reach), max(high, reach)
        size = np.interp(estimates, self.centres, self.sizes)
        lower, upper = (np.maximum(estimates + low * size, self.floor), np.maximum(estimates + high * size, self.floor))
        return np.minimum(lower, estimates), np.maximum(upper, estimates)

    def validate(self) -> None:
        shaped = self.centres.shape == self.sizes.shape and self.centres.ndim == self.errors.ndim == 1
        ensure(shaped and self.centres.size and self.errors.size, "the prediction intervals")
