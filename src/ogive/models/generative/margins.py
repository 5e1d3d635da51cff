"""One predictor's distribution within each class, as naive Bayes sees it. Missing values are passed over."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.core import pool
from ogive.core.archive import ensure
from ogive.core.arrays import Array, Floats, Indices, Mask, spans
from ogive.core.working import Math, call, value
from ogive.models.generative.moments import Moments, in_class_order, share_between
from ogive.models.standardize import Standardizer

# e1071's stand-in for the chance of a level that a class never had.
_UNSEEN_CHANCE = 0.001
_NEGLIGIBLE = 1e-24
_CELLS_AT_ONCE = 2**16


@dataclass(frozen=True, slots=True)
class NumberMargin:
    """One column's Normals, in the data's units. A constant has `sds` of zero, and no say.

    `part` is the column of a basis such as poly(). `borrowed` marks that some class had no spread of its own.
    """

    variable: int
    part: int
    means: Floats
    sds: Floats
    separation: float
    borrowed: bool

    def shown(self, values: Array, position: int) -> Math | None:
        """The density of a single row in one class."""
        x = values.ravel()[self.part]
        return None if np.isnan(x) or not self.sds[0] else call("dnorm", x, self.means[position], self.sds[position])


@dataclass(frozen=True, slots=True, kw_only=True)
class NumberMargins:
    """Every numeric column, side by side. `means` and `variances` are classes x columns, standardised."""

    scaler: Standardizer
    means: Floats
    variances: Floats
    separations: Floats
    borrowed: Mask

    @classmethod
    def learn(cls, columns: Sequence[Floats], y: Indices) -> NumberMargins:
        """A class with no spread of its own is lent a little of the others'."""
        order, sizes = in_class_order(y), np.bincount(y)

        def summarise(own: slice) -> tuple[Floats, ...]:
            found = Moments.of(np.array(columns[own]).reshape(-1, len(y)).take(order, axis=1), sizes)
            return found.scaler.means, found.scaler.sds, found.counts, found.means, found.squares

        parts = pool.run(summarise, spans(len(columns) or 1, _CELLS_AT_ONCE // len(y) or 1))
        centres, sds, counts, means, squares = map(np.hstack, zip(*parts, strict=True))
        variances = squares / np.maximum(counts - 1, 1)
        pooled = squares.sum(axis=0) / np.maximum(np.maximum(counts - 1, 0).sum(axis=0), 1)
        lent = np.where(counts > 0, np.where(pooled > _NEGLIGIBLE, pooled, 1) / np.maximum(counts, 1), 1)
        lacking = variances <= _NEGLIGIBLE
        return cls(
            scaler=Standardizer(centres, sds),
            means=means,
            variances=np.where(lacking, lent, variances),
            separations=share_between(counts, means, variances),
            borrowed=lacking.any(axis=0) & (sds > 0),
        )

    def each(self, places: Sequence[tuple[int, int]]) -> list[NumberMargin]:
        """`places` has each column's variable and part."""
        means, sds = self.scaler.restore(self.means).T, (np.sqrt(self.variances) * self.scaler.sds).T
        figures = zip(places, means, sds, self.separations.tolist(), self.borrowed.tolist(), strict=True)
        return [NumberMargin(*place, *own) for place, *own in figures]

    def log_densities(self, columns: Sequence[Floats], rows: int, *, complete: bool) -> Floats:
        """Classes x rows, summed over a few columns at a time, which stay in the cache. `complete`: none has a gap."""
        heights = -np.log(np.where(self.scaler.varies, np.sqrt(2 * math.pi * self.variances) * self.scaler.sds, 1.0))
        logs: Floats = np.repeat(heights.sum(axis=1, keepdims=True) * complete, rows, axis=1)
        for own in spans(len(columns), max(_CELLS_AT_ONCE // rows, 16)):
            x = np.array(columns[own], float)
            known, gaps = None if complete else ~np.isnan(x), np.empty_like(x)
            z = Standardizer(self.scaler.means[own], self.scaler.sds[own]).apply_to_new(x.T).T
            if known is not None:
                logs += heights[:, own] @ known
            for total, means, variances in zip(logs, self.means[:, own], self.variances[:, own], strict=True):
                np.square(np.subtract(z, means[:, None], out=gaps), out=gaps)
                total -= (0.5 / variances) @ (gaps if known is None else gaps * known)
        return logs

    def validate(self, classes: int, width: int) -> None:
        self.scaler.validate(width)
        shaped = self.means.shape == self.variances.shape == (classes, width)
        ensure(shaped and self.separations.shape == self.borrowed.shape == (width,), "the numbers' distributions")
        ensure(np.isfinite([self.means, self.variances]).all() and (self.variances > 0).all(), "the numbers' spreads")


@dataclass(frozen=True, slots=True, kw_only=True)
class LevelMargin:
    """`counts` and `chances` are classes x levels. `borrowed` marks that a chance of zero was replaced."""

    variable: int
    counts: Floats
    chances: Floats
    separation: float
    borrowed: bool

    @classmethod
    def learn(cls, variable: int, levels: int, codes: Array, y: Indices, classes: int, smoothing: float) -> LevelMargin:
        cells = np.bincount(y * (levels + 1) + codes + 1, minlength=classes * (levels + 1))
        counts = cells.reshape(classes, levels + 1)[:, 1:].astype(float)
        rows, whole = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
        # A class in which the column is always missing gets the shares of all rows.
        smoothed = np.where(rows > 0, counts, whole) + smoothing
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

    def log_densities(self, values: Array) -> Floats:
        return np.append(np.log(self.chances), np.zeros((len(self.chances), 1)), axis=1).take(values, axis=1)

    def shown(self, values: Array, position: int) -> Math | None:
        return None if values[0] < 0 else value(self.chances[position, values[0]])

    def validate(self, classes: int, levels: int) -> None:
        shaped = self.counts.shape == self.chances.shape == (classes, levels)
        ensure(shaped and ((self.chances > 0) & (self.chances <= 1)).all(), "a category's distribution")
