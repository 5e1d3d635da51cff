"""The penalised fit. Each block's penalty is set by marginal likelihood, so no inner folds are needed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from ogive.core import pool
from ogive.core.arrays import Array, Floats
from ogive.core.errors import ModelError
from ogive.data.design import Features
from ogive.models.additive.axes import Terms
from ogive.models.linear.families import Classes, Counts, Likelihood
from ogive.models.linear.newton import fill_information
from ogive.models.linear.stacking import by_blocks, summarise

MOST_PASSES, MOST_CELLS_KEPT = 25, 8_000_000
# The fit has settled once a pass gains less than this in deviance, over the dispersion, for each 1,000 rows.
SETTLED = 1.0
# Each block's variance is drawn toward those of its shape, as if by this many degrees of freedom on no rows.
POOLING, ROWS_THAT_HALVE_POOLING = 4.0, 200
FIRST_VARIANCE = {"straight": 0.1, "curved": 0.01, "pair": 0.01}
MOST_VARIANCE_OF_LOG_ODDS = 100.0
# A penalty that falls faster than this, at one update, sends log-odds and log counts far past their optimum.
MOST_GROWTH = 1.5


@dataclass(frozen=True, kw_only=True)
class Rows:
    """What is fitted. Without a likelihood, `y` is a standardised number. A row counts as `weight` of one."""

    features: Features
    y: Array
    likelihood: Likelihood | None
    weight: float = 1.0

    @property
    def links(self) -> int:
        return 1 if self.likelihood is None else self.likelihood.links

    def residuals(self, link: Floats) -> Floats:
        if self.likelihood is None:
            return np.asarray(self.y - link)
        return np.asarray(self.likelihood.observed(self.y) - self.likelihood.means_and_deviances(link, self.y)[0])


@dataclass(frozen=True, slots=True, kw_only=True)
class Smooth:
    """`coefficients` is (links, columns), and `freedom` each column's effective degrees of freedom.

    `variances` are the blocks' prior variances, and `dispersion` is the variance of the errors.
    """

    terms: Terms
    coefficients: Floats
    variances: Floats
    freedom: Floats
    dispersion: float

    @classmethod
    def flat(cls, terms: Terms, rows: Rows) -> Smooth:
        level = np.zeros((1, 1)) if rows.likelihood is None else rows.likelihood.start(rows.y).mean(1, keepdims=True)
        empty = cls(terms=Terms(()), coefficients=level, variances=np.empty(0), freedom=np.ones(1), dispersion=1.0)
        return empty.widened(terms)

    def widened(self, terms: Terms) -> Smooth:
        """The same fit, as a start for these terms followed by more."""
        more = 1 + sum(terms.widths) - len(self.freedom)
        added = [FIRST_VARIANCE[shape] * self.dispersion for _, shape in terms.blocks[len(self.variances) :]]
        coefficients, freedom = np.pad(self.coefficients, ((0, 0), (0, more))), np.pad(self.freedom, (0, more))
        variances = np.append(self.variances, added)
        return replace(self, terms=terms, coefficients=coefficients, variances=variances, freedom=freedom)


def link_of(fit: Smooth, features: Features) -> Floats:
    def block(rows: slice) -> Floats:
        return np.asarray(fit.terms.effects(features, fit.coefficients, rows).sum(axis=0))

    return by_blocks(block, features.n, 16 + len(fit.terms.widths)) + fit.coefficients[:, :1]


class _Fitter:
    def __init__(self, rows: Rows, terms: Terms) -> None:
        self.rows, self.terms, self.n = rows, terms, len(rows.y)
        sizes, shapes = zip(*terms.blocks, strict=True) if terms.blocks else ((), ())
        self.block = np.repeat(np.arange(len(sizes)), sizes)
        self.shape = np.unique_inverse(np.array(shapes, str))[1]
        # Log-odds are against the first class, but every class is shrunk alike.
        self.coupling = np.eye(rows.links) - 1 / (rows.links + 1) if rows.links > 1 else np.eye(1)
        self._kept: dict[int, Floats] = {}

    def _matrix(self, part: slice) -> Floats:
        """The first rows' columns are kept from pass to pass."""
        if (matrix := self._kept.get(part.start)) is None:
            matrix = self.terms.matrix(self.rows.features, part)
            if self.rows.likelihood is not None and part.stop * len(matrix) <= MOST_CELLS_KEPT:
                self._kept[part.start] = matrix
        return matrix

    def _summed(self, summary: Callable[[slice], Floats]) -> Floats:
        return summarise(summary, np.add, self.n, self.rows.links * (len(self.block) + 1)) * self.rows.weight

    @cached_property
    def _gram(self) -> Floats:
        def gram(part: slice) -> Floats:
            both = np.vstack([self.rows.y[part], self._matrix(part)])
            return np.asarray(both @ both.T)

        return self._summed(gram)

    def slope(self, beta: Floats) -> tuple[float, Floats]:
        """The deviance and the score."""
        likelihood, y = self.rows.likelihood, self.rows.y
        if likelihood is None:
            gram, flat = self._gram, beta.ravel()
            score = gram[0, 1:] - gram[1:, 1:] @ flat
            return float(gram[0, 0] - flat @ (gram[0, 1:] + score)), score

        def packed(part: slice) -> Floats:
            matrix = self._matrix(part)
            means, deviances = likelihood.means_and_deviances(beta @ matrix, y[part])
            return np.append(deviances.sum(), (likelihood.observed(y[part]) - means) @ matrix.T)

        total = self._summed(packed)
        return float(total[0]), total[1:]

    def information(self, beta: Floats) -> Floats:
        likelihood, y = self.rows.likelihood, self.rows.y
        if likelihood is None:
            return self._gram[1:, 1:]

        def own(part: slice) -> Floats:
            matrix, found = self._matrix(part), np.empty((beta.size, beta.size))
            means = likelihood.means_and_deviances(beta @ matrix, y[part])[0]
            fill_information(found, matrix if len(beta) > 1 else matrix.copy(), means, likelihood.variances(means), 1.0)
            return found

        return self._summed(own)

    def drawn_back(self, fit: Smooth, start: Floats, allowed: float) -> Smooth:
        """Halve a step that overshot, until the penalised deviance is within what is `allowed`."""
        for _ in range(20):
            fit = replace(fit, coefficients=(start + fit.coefficients) / 2)
            if self.slope(fit.coefficients)[0] + self.penalty(fit.coefficients, fit) <= allowed:
                break
        return fit

    def sizes(self, beta: Floats) -> Floats:
        return np.bincount(self.block, (beta * (self.coupling @ beta)).sum(axis=0)[1:], len(self.shape)).astype(float)

    def penalty(self, beta: Floats, fit: Smooth) -> float:
        return float(np.sum(self.sizes(beta) / fit.variances)) * fit.dispersion

    def solved(self, fit: Smooth, information: Floats, target: Floats) -> Smooth:
        """The coefficients at the fit's penalties, for a quadratic deviance."""
        links, width = fit.coefficients.shape
        prices, every = np.append(1e-9, fit.dispersion / fit.variances[self.block]), np.arange(width)
        system = information.copy()
        system.reshape(links, width, links, width)[:, every, :, every] += prices[:, None, None] * self.coupling
        root, failure = lapack.dpotrf(system.T, lower=True, overwrite_a=True)
        if failure:
            raise ModelError(
                "The additive model's equations cannot be solved. Rescale extreme values, or use og.lasso."
            )
        inverse = lapack.dtrtri(root, lower=True, overwrite_c=True)[0]
        parts = inverse.T.reshape(links, width, -1)
        used = np.einsum("ab,ajk,bjk->j", self.coupling, parts, parts) * prices
        coefficients = (inverse.T @ (inverse @ target)).reshape(links, width)
        return replace(fit, coefficients=coefficients, freedom=np.maximum(links - used, 1e-12))

    def rebalanced(self, fit: Smooth, deviance: float) -> Smooth:
        """MacKay's (1992) update: a block's variance is its squared size over its degrees of freedom."""
        likelihood, rows = self.rows.likelihood, self.n * self.rows.weight
        spread = max(deviance / max(rows - fit.freedom.sum(), 1.0), 1e-9)
        dispersion = spread if likelihood is None else max(spread, 1.0) if isinstance(likelihood, Counts) else 1.0
        freedom = np.bincount(self.block, fit.freedom[1:], len(self.shape))
        # A mean that leans to the small ones, since most terms are usually slight.
        typical = (np.bincount(self.shape) / np.bincount(self.shape, fit.variances**-0.5))[self.shape] ** 2
        pooling = POOLING / (1 + rows / ROWS_THAT_HALVE_POOLING)
        variances = (self.sizes(fit.coefficients) + pooling * typical) / (freedom + pooling)
        most = MOST_VARIANCE_OF_LOG_ODDS if isinstance(likelihood, Classes) else 10.0
        variances = variances if likelihood is None else np.minimum(variances, MOST_GROWTH * fit.variances)
        return replace(fit, variances=variances.clip(1e-14, most), dispersion=dispersion)


def smooth(rows: Rows, start: Smooth) -> Smooth:
    """Newton steps, each followed by a few updates of the penalties on its quadratic model."""
    fitter, fit = _Fitter(rows, start.terms), start
    deviance, score = fitter.slope(fit.coefficients)
    for _ in range(MOST_PASSES):
        pool.checkpoint()
        before, information = fit.coefficients, fitter.information(fit.coefficients)
        target = information @ before.ravel() + score
        fit = fitter.solved(fit, information, target)
        for _ in range(2):
            step = (fit.coefficients - before).ravel()
            expected = deviance - float(step @ (2 * score - information @ step))
            fit = fitter.solved(fitter.rebalanced(fit, expected), information, target)
        allowed = deviance + fitter.penalty(before, fit) + 1e-9 * len(rows.y)
        reached, score = fitter.slope(fit.coefficients)
        # Least squares lands on its optimum, so there only rounding can seem to overshoot.
        if rows.likelihood is not None and reached + fitter.penalty(fit.coefficients, fit) > allowed:
            fit = fitter.drawn_back(fit, before, allowed)
            reached, score = fitter.slope(fit.coefficients)
        change, deviance = abs(reached - deviance) / fit.dispersion, reached
        if change < SETTLED * max(len(rows.y) / 1000, 1):
            break
    return fit
