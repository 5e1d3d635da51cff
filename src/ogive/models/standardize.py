"""Columns put on one scale, for the models that measure distances between rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ogive.core.archive import ensure
from ogive.core.arrays import EPSILON, Floats, Mask

# A column whose values differ by no more than this many roundings is constant.
_ROUNDINGS = 8
# New values are held to this many sds, whose square single precision can still hold.
_FARTHEST = 1e15


@dataclass(frozen=True, slots=True)
class Standardizer:
    """Each column's mean and sd (with n - 1). The sd of a constant column is 0, and it becomes all zeros."""

    means: Floats
    sds: Floats

    @classmethod
    def learn(cls, matrix: Floats) -> Standardizer:
        """`matrix` is finite, with at least two rows."""
        low, high = matrix.min(axis=0), matrix.max(axis=0)
        shifted = matrix - low  # Sums then lose no digits to a large origin.
        middle = shifted.mean(axis=0)
        shifted -= middle
        sds = np.sqrt(np.einsum("ij,ij->j", shifted, shifted) / max(len(matrix) - 1, 1))
        return cls.between(low, high, low + middle, sds)

    @classmethod
    def between(cls, low: Floats, high: Floats, means: Floats, sds: Floats) -> Standardizer:
        """For columns with these extremes, which may show that an sd is only rounding."""
        return cls(means, np.where(high - low > _ROUNDINGS * EPSILON * np.maximum(-low, high), sds, 0.0))

    @property
    def varies(self) -> Mask:
        return self.sds > 0

    @property
    def factors(self) -> Floats:
        """What each centred column is multiplied by."""
        return np.asarray(self.varies / np.where(self.varies, self.sds, 1.0))

    def apply(self, matrix: Floats, order: Literal["C", "K"] = "C") -> Floats:
        """The standardised rows, as a new array: row by row, or with "K" laid out as they came, which is quicker."""
        scaled: Floats = np.subtract(matrix, self.means, order=order)
        scaled *= self.factors
        return scaled

    def apply_to_new(self, matrix: Floats) -> Floats:
        """As `apply`, but in place, for rows that may be absurdly far out, or have gaps, which are put at the mean."""
        matrix -= self.means
        matrix *= self.factors
        if matrix.size and not -_FARTHEST <= matrix.min() <= matrix.max() <= _FARTHEST:
            np.nan_to_num(matrix.clip(-_FARTHEST, _FARTHEST, out=matrix), copy=False)
        return matrix

    def restore(self, scaled: Floats) -> Floats:
        """Standardised values in the data's units again. One that is zero but for rounding is zero."""
        values = self.means + scaled * self.sds
        return np.where(np.abs(values) <= 1e-12 * np.abs(self.means), 0.0, values)

    def validate(self, width: int) -> None:
        shaped = self.means.shape == self.sds.shape == (width,)
        ensure(shaped and np.isfinite([self.means, self.sds]).all() and (self.sds >= 0).all(), "the scaling")
