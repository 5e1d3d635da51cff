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
from ogive.models.linear.newton import packed_summary
from ogive.models.linear.stacking import by_blocks, summarise

MOST_PASSES, MOST_CELLS_KEPT = 25, 8_000_000
# The fit has settled once a pass gains less than this in deviance, over the dispersion, for each 1,000 rows.
SETTLED = 1.0
# Each block's variance is drawn toward those of its shape, as if by this many degrees of freedom on no rows.
POOLING, ROWS_THAT_HALVE_POOLING = 4.0, 200
FIRST_VARIANCE = {"straight": 0.1, "curved": 0.01, "pair": 0.01}
MOST_VARIANCE_OF_LOG_ODDS = 100.0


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
        if self.rows.likelihood is None or self.n * len(self.block) > MOST_CELLS_KEPT:
            return self.terms.matrix(self.rows.features, part)
        if part.start not in self._kept:
            self._kept[part.start] = self.terms.matrix(self.rows.features, part)
        return self._kept[part.start].copy()

    def _summed(self, summary: Callable[[slice], Floats]) -> Floats:
        return summarise(summary, np.add, self.n, self.rows.links * (len(self.block) + 1)) * self.rows.weight

    @cached_property
    def _gram(self) -> Floats:
        def gram(part: slice) -> Floats:
            both = np.vstack([self.rows.y[part], self._matrix(part)])
            return np.asarray(both @ both.T)

        return self._summed(gram)

    def summary(self, beta: Floats) -> tuple[float, Floats, Floats]:
        """The deviance, the score and the information."""
        likelihood, y = self.rows.likelihood, self.rows.y
        if likelihood is None:
            gram, flat = self._gram, beta.ravel()
            score = gram[0, 1:] - gram[1:, 1:] @ flat
            return float(gram[0, 0] - flat @ (gram[0, 1:] + score)), score, gram[1:, 1:]
        total = self._summed(lambda part: packed_summary(likelihood, self._matrix(part), beta, y[part], 1.0, 0.0))
        return float(total[0, 0]), total[0, 1:], total[1:, 1:]

    def drawn_back(self, fit: Smooth, start: Floats, allowed: float) -> Smooth:
        """Halve a step that overshot, until the penalised deviance is within what is `allowed`."""
        likelihood, features, beta = self.rows.likelihood, self.rows.features, fit.coefficients
        if likelihood is None:  # Least squares lands on its optimum, so only rounding can seem to overshoot.
            return fit
        ends = [link_of(replace(fit, coefficients=own), features) for own in (start, beta)]
        for share in 0.5 ** np.arange(1, 20):
            beta, link = start + share * (fit.coefficients - start), ends[0] + share * (ends[1] - ends[0])
            deviance = likelihood.means_and_deviances(link, self.rows.y)[1].sum() * self.rows.weight
            if deviance + self.penalty(beta, fit) <= allowed:
                break
        return replace(fit, coefficients=beta)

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
        return replace(fit, variances=variances.clip(1e-14, most), dispersion=dispersion)


def smooth(rows: Rows, start: Smooth) -> Smooth:
    """Newton steps, each followed by a few updates of the penalties on its quadratic model."""
    fitter, fit = _Fitter(rows, start.terms), start
    deviance, score, information = fitter.summary(fit.coefficients)
    for _ in range(MOST_PASSES):
        pool.checkpoint()
        before = fit
        target = information @ before.coefficients.ravel() + score
        for update in range(3):
            step = (fit.coefficients - before.coefficients).ravel()
            expected = deviance - float(step @ (2 * score - information @ step))
            fit = fitter.solved(fitter.rebalanced(fit, expected) if update else fit, information, target)
        allowed = deviance + fitter.penalty(before.coefficients, fit) + 1e-9 * len(rows.y)
        reached, score, information = fitter.summary(fit.coefficients)
        if reached + fitter.penalty(fit.coefficients, fit) > allowed:
            fit = fitter.drawn_back(fit, before.coefficients, allowed)
            reached, score, information = fitter.summary(fit.coefficients)
        change, deviance = abs(reached - deviance) / fit.dispersion, reached
        if change < SETTLED * max(len(rows.y) / 1000, 1):
            break
    return fit
