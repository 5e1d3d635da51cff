"""Each class's mean and variance of many columns at once. Missing values are passed over."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.models.standardize import Standardizer


def in_class_order(y: Array) -> Array:
    return np.argsort(y.astype(np.uint8), kind="stable")  # There are at most 250 classes, and bytes sort quickly.


def share_between(counts: Floats, means: Floats, variances: Floats) -> Floats:
    """The share of each column's variance that is between classes, from arrays of classes x columns."""
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    between = (shares * np.square(means - (shares * means).sum(axis=0))).sum(axis=0)
    whole = between + (shares * variances).sum(axis=0)
    return np.asarray(between / np.where(whole > 0, whole, 1.0))


@dataclass(frozen=True, slots=True)
class Moments:
    """Arrays of classes x columns, standardised by `scaler`. A class that lacks a column has its overall mean.

    `deviations` is columns x rows, in the data's units: each value less its class's mean, and 0 if it is missing.
    """

    scaler: Standardizer
    counts: Floats
    means: Floats
    squares: Floats
    deviations: Floats

    @classmethod
    def of(cls, x: Floats, sizes: Array) -> Moments:
        """`x` is columns x rows, with the rows of each class together. Each class has one or more."""
        starts, gaps = np.cumsum(sizes) - sizes, np.isnan(x)
        lacking = np.add.reduceat(gaps, starts, axis=1, dtype=np.int64) if gaps.any() else np.zeros((len(x), 1))
        counts = (sizes - lacking).T.astype(float)
        # Summing gaps from one of its own values keeps a constant class's mean exact.
        lows = np.fmin.reduceat(x, starts, axis=1)
        deviations = x - np.repeat(lows, sizes, axis=1)
        deviations[gaps] = 0.0
        rises = np.add.reduceat(deviations, starts, axis=1) / np.maximum(counts.T, 1)
        deviations -= np.repeat(rises, sizes, axis=1)
        deviations[gaps] = 0.0
        squares = np.add.reduceat(np.square(deviations), starts, axis=1).T
        low, high = np.nan_to_num([np.fmin.reduce(lows, axis=1), np.fmax.reduce(x, axis=1)])
        means, known = np.nan_to_num(lows.T - low) + rises.T, counts.sum(axis=0)
        middle = (counts * means).sum(axis=0) / np.maximum(known, 1)
        means = np.where(counts > 0, means - middle, 0.0)
        spread = np.sqrt((squares + counts * np.square(means)).sum(axis=0) / np.maximum(known - 1, 1))
        scaler = Standardizer.between(low, high, low + middle, spread)
        return cls(scaler, counts, means * scaler.factors, squares * np.square(scaler.factors), deviations)

    @property
    def variances(self) -> Floats:
        return np.asarray(self.squares / np.maximum(self.counts - 1, 1))
