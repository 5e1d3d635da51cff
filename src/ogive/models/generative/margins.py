"""One predictor's distribution within each class, as naive Bayes sees it. Missing values are passed over."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ogive.core.archive import ensure
from ogive.core.arrays import Array, Floats, Indices
from ogive.core.working import Math, call, value
from ogive.models.generative.base import share_between
from ogive.models.standardize import Standardizer

# e1071's stand-in for the chance of a level that a class never had.
_UNSEEN_CHANCE = 0.001
_NEGLIGIBLE = 1e-24


@dataclass(frozen=True, slots=True, kw_only=True)
class NumberMargin:
    """Normal. `part` is the column of a basis such as poly(). A constant has `sds` of zero, and no say.

    `borrowed` marks that some class had no spread of its own, and so was given a little of the others'.
    """

    variable: int
    part: int
    means: Floats
    sds: Floats
    separation: float
    borrowed: bool

    @classmethod
    def learn(cls, variable: int, part: int, x: Floats, y: Indices, classes: int) -> NumberMargin:
        if (gaps := np.isnan(x)).any():
            x, y = x[~gaps], y[~gaps]
        scaler = Standardizer.learn(x[:, None] if len(x) else np.zeros((1, 1)))
        z, counts = scaler.apply(x[:, None])[:, 0], np.bincount(y, minlength=classes).astype(float)
        anchors = np.zeros(classes)
        anchors[y] = z  # Summing gaps from one of its own values keeps a constant class's mean exact.
        means = anchors + np.bincount(y, z - anchors[y], classes) / np.maximum(counts, 1)
        squares = np.bincount(y, np.square(z - means[y]), classes)
        variances = squares / np.maximum(counts - 1, 1)
        pooled = squares.sum() / max(len(x) - np.count_nonzero(counts), 1)
        lacking = variances <= _NEGLIGIBLE
        lent = np.where(counts > 0, (pooled if pooled > _NEGLIGIBLE else 1) / np.maximum(counts, 1), 1)
        return cls(
            variable=variable,
            part=part,
            means=scaler.restore(means),
            sds=np.sqrt(np.where(lacking, lent, variances)) * scaler.sds,
            separation=share_between(counts + (not len(x)), means[:, None], variances[:, None]).item(),
            borrowed=bool(lacking.any() and scaler.varies[0]),
        )

    def column(self, values: Array) -> Floats:
        return values if values.ndim == 1 else values[:, self.part]

    def log_densities(self, values: Array, has_gaps: bool) -> Floats | float:
        if not self.sds[0]:
            return 0.0
        x = self.column(values)
        logs = x - self.means[:, None]
        logs *= math.sqrt(0.5) / self.sds[:, None]
        np.square(logs.clip(-1e100, 1e100, out=logs), out=logs)
        np.subtract(-np.log(self.sds * math.sqrt(2 * math.pi))[:, None], logs, out=logs)
        return np.where(np.isnan(x), 0.0, logs) if has_gaps else logs

    def shown(self, values: Array, position: int) -> Math | None:
        """The density of a single row in one class."""
        x = self.column(values)[0]
        return None if np.isnan(x) or not self.sds[0] else call("dnorm", x, self.means[position], self.sds[position])

    def validate(self, classes: int, width: int) -> None:
        shaped = self.means.shape == self.sds.shape == (classes,) and 0 <= self.part < width
        ensure(shaped and np.isfinite([self.means, self.sds]).all(), "a predictor's distribution")
        ensure((self.sds > 0).all() or not self.sds.any(), "a predictor's spread")


@dataclass(frozen=True, slots=True, kw_only=True)
class LevelMargin:
    """`counts` and `chances` are classes x levels. `borrowed` marks that a chance of zero was replaced."""

    variable: int
    counts: Floats
    chances: Floats
    separation: float
    borrowed: bool

    @classmethod
    def learn(cls, variable: int, levels: int, codes: Array, y: Indices, classes: int, laplace: float) -> LevelMargin:
        cells = np.bincount(y * (levels + 1) + codes + 1, minlength=classes * (levels + 1))
        counts = cells.reshape(classes, levels + 1)[:, 1:].astype(float)
        rows, whole = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
        # A class in which the column is always missing gets the shares of all rows.
        smoothed = np.where(rows > 0, counts, whole) + laplace
        chances = smoothed / smoothed.sum(axis=1, keepdims=True)
        floor = np.minimum(_UNSEEN_CHANCE, 0.5 / np.maximum(rows, 1))
        # Cramér's V squared, less what chance alone would give, so that many levels earn nothing.
        excess = (
            (counts**2 / np.maximum(rows * whole, 1)).sum() - 1 - (levels - 1) * (classes - 1) / max(whole.sum() - 1, 1)
        )
        return cls(
            variable=variable,
            counts=counts,
            chances=np.where(chances > 0, chances, floor),
            separation=max(float(excess), 0.0) / (classes - 1),
            borrowed=bool((chances == 0).any()),
        )

    def log_densities(self, values: Array, has_gaps: bool) -> Floats | float:
        return np.append(np.log(self.chances), np.zeros((len(self.chances), 1)), axis=1).take(values, axis=1)

    def shown(self, values: Array, position: int) -> Math | None:
        return None if values[0] < 0 else value(self.chances[position, values[0]])

    def validate(self, classes: int, levels: int) -> None:
        shaped = self.counts.shape == self.chances.shape == (classes, levels)
        ensure(shaped and ((self.chances > 0) & (self.chances <= 1)).all(), "a category's distribution")
