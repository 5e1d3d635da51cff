"""The ways to guess a missing cell. Each learns from `Cells`, and returns its guesses in the same layout."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive.core import pool
from ogive.core.archive import ensure
from ogive.core.arrays import EPSILON, Floats, Mask, for_kernel, spans
from ogive.models.standardize import Standardizer
from ogive.unsupervised.impute import kernel
from ogive.unsupervised.impute.cells import Cells
from ogive.unsupervised.mixture import em
from ogive.unsupervised.mixture.kernel import CONVERGED

# In the Normal, a category is a column of 0s and 1s for each of its commonest levels, and one for the rest.
_MOST_LEVELS = 12
# The prior, in rows, that lets a Normal be fitted to columns that are exact combinations of each other.
_TRACE = 1e-4
_ROUGH_STEPS, _MOST_STEPS = 15, 1000
_MOST_COMPARED, _LONG = 2**26, 10**5


def centres(cells: Cells, *, median: bool = False) -> Floats:
    """Each number's mean or median, and each category's commonest level."""
    levels = (cells.known(column).astype(np.int64) for column in range(cells.numeric, cells.values.shape[1]))
    modes = [np.bincount(own, minlength=1).argmax() for own in levels]
    return np.append((_medians if median else em.known_means)(cells.numbers), modes)


def _medians(numbers: Floats) -> Floats:
    ordered, counts = np.sort(numbers, axis=0), np.count_nonzero(~np.isnan(numbers), axis=0)
    middles = np.take_along_axis(ordered, np.array([(counts - 1) // 2, counts // 2]), axis=0)
    return np.where(counts > 0, middles.mean(axis=0), 0.0)


@dataclass(frozen=True, slots=True)
class Normal:
    """One multivariate Normal, whose conditional means are the guesses. `ridge` is its prior, in rows."""

    scale: Standardizer
    theta: Floats
    ridge: float
    log_likelihood: float
    converged: bool

    @classmethod
    def learn(cls, cells: Cells, *, roughly: bool = False) -> Normal:
        marked = with_marks(cells)
        scale = em.learn_scale(marked)
        z = em.standardized(marked, scale)[:, scale.varies]
        rows, missing = em.Rows(z), np.isnan(z)
        tolerance = 1e-5 if roughly else 1e-14 if z.size < _LONG else 1e-9
        ridge = _prior(int((~missing.any(axis=1)).sum()), rows.d, categories=bool(cells.sizes))
        for prior in (ridge, max(ridge, _TRACE, 1e-8 * rows.n), max(ridge, 1e-3 * rows.n)):
            shape = em.Shape(True, np.zeros(rows.d), ridge=prior)
            fit = rows.climb(rows.blank(shape, 1), _ROUGH_STEPS if roughly else _MOST_STEPS, tolerance)
            if not fit.collapsed:
                break
        shift = float((~missing).sum(axis=0) @ np.log(scale.sds[scale.varies]))
        return cls(scale, fit.theta, prior, math.nan if prior else fit.objective - shift, fit.ending == CONVERGED)

    @property
    def fit(self) -> em.Fit:
        return em.Fit(em.Shape(True, np.zeros(int(self.scale.varies.sum()))), self.theta)

    @property
    def means(self) -> Floats:
        means = np.zeros(len(self.scale.sds))
        means[self.scale.varies] = self.fit.means[0]
        return self.scale.restore(means)

    def guess(self, cells: Cells) -> Floats:
        z, varies = em.standardized(with_marks(cells), self.scale), self.scale.varies
        z[:, varies] = em.Rows(z[:, varies]).posterior(self.fit, fill=True).filled
        expected = self.scale.restore(np.nan_to_num(z))
        guesses, start = [expected[:, : cells.numeric]], cells.numeric
        for size in cells.sizes:
            marks = expected[:, start : (start := start + min(size - 1, _MOST_LEVELS))]
            chances = np.column_stack([1 - marks.sum(axis=1), marks[:, : None if size <= _MOST_LEVELS + 1 else -1]])
            guesses.append(chances.round(7).argmax(axis=1)[:, None])
        return np.hstack(guesses)

    def validate(self, numeric: int, sizes: Sequence[int]) -> None:
        self.scale.validate(normal_width(numeric, sizes))
        ensure(em.is_sound(self.fit) and len(self.theta) == 1, "the Normal")


def normal_width(numeric: int, sizes: Sequence[int]) -> int:
    return numeric + sum(min(size - 1, _MOST_LEVELS) for size in sizes)


def with_marks(cells: Cells) -> Floats:
    """The numbers, then the marks of every level but the first, which is the commonest."""
    parts = [cells.numbers]
    for column, size in enumerate(cells.sizes, cells.numeric):
        levels = np.minimum(cells.values[:, column, None], _MOST_LEVELS)
        parts.append(np.where(np.isnan(levels), np.nan, levels == np.arange(1, min(size, _MOST_LEVELS + 1))))
    return np.hstack(parts)


def _prior(complete: int, width: int, *, categories: bool) -> float:
    """None where the likelihood has a maximum. With too few complete rows, or a rare level, it may have none."""
    if complete <= (2 * width if categories else width):
        return max(1.0, width / 4)
    return float(categories)


@dataclass(frozen=True, slots=True)
class Donors:
    """Rows that lend their values. Two different levels are as far apart as two random numbers: a square of 2."""

    scale: Standardizer
    values: Floats

    @classmethod
    def learn(cls, cells: Cells) -> Donors:
        return cls(em.learn_scale(cells.numbers), for_kernel(cells.values))

    def points(self, values: Floats) -> Floats:
        """Rows as they are measured. A constant column tells nothing, and so is missing."""
        numeric = len(self.scale.sds)
        z = np.where(self.scale.varies, em.standardized(values[:, :numeric], self.scale), np.nan)
        varied = np.fmax.reduce(self.values[:, numeric:], axis=0) > 0
        return for_kernel(np.hstack([z, np.where(varied, 2 * values[:, numeric:], np.nan)]))

    @property
    def slack(self) -> float:
        """Distances this close are tied: it is what rounding in the data, at their origin, could have done."""
        return 1e-11 + 8 * EPSILON * float(np.max(np.abs(self.scale.means) * self.scale.factors, initial=0))

    def guess(self, cells: Cells, wanted: Mask, ks: Sequence[int], fallback: Floats) -> Floats:
        """As (rows, columns, ks). Where no donor shares a column with the row, the guess is the `fallback`."""
        points, queries, wanted = self.points(self.values), self.points(cells.values), for_kernel(wanted, np.bool_)
        blocks = em.in_blocks(points.astype(np.float32), kernel.BLOCK, np.nan)
        guesses, counts = np.tile(fallback[:, None], (len(queries), 1, len(ks))), np.minimum(ks, len(points))
        lenders = (points, blocks, self.values, cells.numeric, max(cells.sizes, default=1))

        def work(span: slice) -> None:
            kernel.borrow(*lenders, queries[span], wanted[span], counts, self.slack, guesses[span])

        pool.run(work, spans(len(queries), max(_MOST_COMPARED // points.size, 8)), "Finding neighbours")
        return guesses

    def validate(self, numeric: int, sizes: Sequence[int]) -> None:
        self.scale.validate(numeric)
        ensure(self.values.ndim == 2 and len(self.values) and self.values.shape[1] == numeric + len(sizes), "the rows")
        known = np.nan_to_num(self.values, posinf=np.inf, neginf=np.inf)
        ensure(np.isfinite(known).all() and ((known[:, numeric:] >= 0) & (known[:, numeric:] < sizes)).all(), "a cell")


@dataclass(frozen=True, slots=True, kw_only=True)
class Filler:
    """One method, learnt. `centres` are its guesses if it has neither a Normal nor donors."""

    method: str
    centres: Floats
    k: int | None = None
    normal: Normal | None = None
    donors: Donors | None = None

    @classmethod
    def learn(cls, cells: Cells, method: str, k: int | None = None) -> Filler:
        plain = cls(method=method, centres=centres(cells, median=method == "median"))
        if method == "knn":
            return replace(plain, k=k, donors=Donors.learn(cells))
        return replace(plain, normal=Normal.learn(cells)) if method == "normal" else plain

    def guess(self, cells: Cells) -> Floats:
        """Only the guesses at the missing cells mean anything."""
        if self.donors and self.k:
            return self.donors.guess(cells, cells.missing, [self.k], self.centres)[:, :, 0]
        return self.normal.guess(cells) if self.normal else np.broadcast_to(self.centres, cells.values.shape)

    def validate(self, numeric: int, sizes: Sequence[int]) -> None:
        ensure(self.centres.shape == (numeric + len(sizes),) and np.isfinite(self.centres).all(), "the centres")
        ensure(((self.centres[numeric:] >= 0) & (self.centres[numeric:] < sizes)).all(), "the commonest levels")
        ensure((self.method == "normal") == (self.normal is not None), "the method")
        ensure((self.method == "knn") == (self.donors is not None and self.k is not None and self.k > 0), "the method")
        if part := self.normal or self.donors:
            part.validate(numeric, sizes)
