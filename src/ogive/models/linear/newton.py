"""Maximum likelihood for generalised linear models, by Newton's method with one pass over the rows a step.

The search runs in coordinates where the columns are orthonormal, so that its tolerances have no units.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from scipy.linalg import blas, lapack

from ogive.core import pool
from ogive.core.arrays import Array, Floats, Mask
from ogive.core.errors import DataError
from ogive.core.parts import Held, Parts, glimpse, mapped, total
from ogive.models.linear.families import Likelihood, likelihood_of, outcomes
from ogive.models.linear.indicators import FEWEST_ROWS, IndicatorBlock
from ogive.models.linear.least_squares import MOST_COLUMNS, Basis, Decomposition, Rows, decompose, invert
from ogive.models.linear.stacking import Block, gram, long_block_rows, summarise
from ogive.models.sample import Sample

Outcome = Literal["converged", "separated", "stopped"]

MOST_STEPS = 200
PILOT_ROWS = 16_000
# From this many columns, a Gram matrix for each pair of classes beats one product for them all.
FEWEST_FOR_PAIRS = 64
# With separation the likelihood levels off while the steps stay long.
LEVELLED_OFF, LONG_STEP, FLAT = 1e-8, 0.3, 1e-6


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
    """`weights` average one, and were the user's divided by `weight_scale`."""

    columns: Sequence[Array]
    y: Array
    likelihood: Likelihood
    intercept: bool
    weights: Floats | None = None
    weight_scale: float = 1.0
    offset: Floats | None = None
    firth: bool = False

    @property
    def n(self) -> int:
        return len(self.y)

    @classmethod
    def of(cls, sample: Sample, *, firth: bool = False) -> Held[Problem]:
        weighted = sample.examined.weights is not None
        scale = total(sample.rows, lambda own: float(np.asarray(own.weights).sum())) / sample.n if weighted else 1.0
        return mapped(sample.rows, partial(cls._of_rows, scale, firth))

    @classmethod
    def _of_rows(cls, scale: float, firth: bool, sample: Sample) -> Problem:
        return cls(
            columns=sample.columns,
            y=outcomes(sample),
            likelihood=likelihood_of(sample.response),
            intercept=sample.design.intercept,
            weights=None if sample.weights is None else sample.weights / scale,
            weight_scale=scale,
            offset=sample.features.offset,
            firth=firth,
        )

    def thinned(self, step: int) -> Problem:
        weights, offset = (None if part is None else part[::step] for part in (self.weights, self.offset))
        columns = [np.ascontiguousarray(column[::step]) for column in self.columns]
        return replace(self, columns=columns, y=self.y[::step], weights=weights, offset=offset)


@dataclass(frozen=True, slots=True, kw_only=True)
class Point:
    """The deviance at `theta`, with the score and information there. `objective` adds Firth's penalty."""

    theta: Floats
    deviance: float
    objective: float
    score: Floats
    information: Floats


@dataclass(frozen=True, slots=True, kw_only=True)
class Optimum:
    """`root` times its transpose is the covariance of the shifted columns' coefficients, link by link."""

    basis: Basis
    coefficients: Floats
    root: Floats
    unbounded: Mask
    deviance: float
    converged: bool
    point: Point


def fill_information(out: Floats, block: Block, means: Floats, variances: Floats, weights: Floats | float) -> None:
    """The information about each link's coefficients in turn. With one link, the block is overwritten."""
    links, rank = len(means), len(block)
    own = [slice(k * rank, (k + 1) * rank) for k in range(links)]
    if links > 1 and isinstance(block, np.ndarray) and rank < FEWEST_FOR_PAIRS:
        crossed = ((means * np.sqrt(weights))[:, None] * block).reshape(links * rank, block.shape[1])
        out[:] = -(crossed @ crossed.T)
    else:
        for a, b in itertools.combinations(range(links), 2):
            out[own[a], own[b]] = out[own[b], own[a]] = -gram(block, means[a] * means[b] * weights, overwrite=False)
    for k, variance in enumerate(variances):
        out[own[k], own[k]] = gram(block, variance * weights, overwrite=links == 1)


def packed_summary(
    likelihood: Likelihood, block: Block, beta: Floats, y: Array, weights: Floats | float, offset: Floats | float
) -> Floats:
    """The deviance, score and information of a block, which may be overwritten, packed so that summaries add."""
    means, deviances = likelihood.means_and_deviances(beta @ block + offset, y)
    packed = np.zeros((beta.size + 1, beta.size + 1))
    packed[0, 0] = np.sum(deviances * weights)
    packed[0, 1:] = _slopes(block, (likelihood.observed(y) - means) * weights)
    fill_information(packed[1:, 1:], block, means, likelihood.variances(means), weights)
    return packed


def _slopes(block: Block, residuals: Floats) -> Floats:
    """The products of (links, rows) with each column, link by link."""
    return (block @ residuals.T).T.ravel()


@dataclass(frozen=True, slots=True)
class _Blocks:
    """The summaries of a block of rows. With `inverse`, the columns are made orthonormal row by row.

    Rows in memory have `kept`, for the blocks of indicators, which are small and slow to make.
    """

    basis: Basis
    inverse: Floats | None
    kept: dict[tuple[int, int], Block] | None

    def _rows(self, problem: Problem, rows: slice) -> tuple[Block, Floats | float, Floats | float]:
        if (block := (self.kept or {}).get((rows.start, rows.stop))) is None:
            block = self.basis.block(problem.columns, rows)
            if self.kept is not None and isinstance(block, IndicatorBlock):
                self.kept[rows.start, rows.stop] = block
        weights = 1.0 if problem.weights is None else problem.weights[rows]
        return (
            block if self.inverse is None else self.inverse.T @ block,
            weights,
            0.0 if problem.offset is None else problem.offset[rows],
        )

    def projected(self, guess: Floats, problem: Problem, rows: slice) -> Floats:
        block, weights, offset = self._rows(problem, rows)
        return _slopes(block, (guess[:, rows] - offset) * weights)

    def packed(self, beta: Floats, problem: Problem, rows: slice) -> Floats:
        block, weights, offset = self._rows(problem, rows)
        return packed_summary(problem.likelihood, block, beta, problem.y[rows], weights, offset)

    def firth_score(self, beta: Floats, root: Floats, problem: Problem, rows: slice) -> Floats:
        """The gradient of half the log-determinant of the information (Firth, 1993), for classes."""
        block, weights, offset = self._rows(problem, rows)
        p, _ = problem.likelihood.means_and_deviances(beta @ block + offset, problem.y[rows])
        spread = np.array([part.T @ block for part in root.reshape(*beta.shape, beta.size)])
        covariance = np.einsum("asr,bsr->abr", spread, spread)
        pull = np.einsum("aar->ar", covariance) - 2 * np.einsum("abr,br->ar", covariance, p)
        return _slopes(block, p * (pull - (p * pull).sum(axis=0)) * weights / 2)


def _added(summary: Callable[[Problem, slice], Floats], width: int, length: int | None, problem: Problem) -> Floats:
    return summarise(partial(summary, problem), np.add, problem.n, width, length=length)


def _block_length(problem: Problem, basis: Basis) -> int | None:
    """Longer than usual where the first rows are mostly indicators."""
    if problem.n > 4 * FEWEST_ROWS and isinstance(basis.block(problem.columns, slice(0, FEWEST_ROWS)), IndicatorBlock):
        return long_block_rows(basis.rank)
    return None


class Surface:
    """A problem's likelihood over orthonormal coordinates."""

    def __init__(self, rows: Held[Problem], found: Decomposition, stretch: float = 1.0) -> None:
        self._rows, self.problem, self.basis, self.n = rows, glimpse(rows), found.basis, rows.n
        self.links, self.size = self.problem.likelihood.links, self.problem.likelihood.links * found.basis.rank
        if self.size > MOST_COLUMNS:
            raise DataError(
                f"The model has {self.size:,} coefficients, past the limit of {MOST_COLUMNS:,} without a "
                "penalty. Merge classes or levels, or use og.lasso."
            )
        inverse = found.inverse / stretch
        # Nearly dependent columns are made orthonormal row by row: afterwards would be too late.
        self._rowwise = found.condition > 300
        self._blocks = _Blocks(found.basis, inverse if self._rowwise else None, None if isinstance(rows, Parts) else {})
        self._length = None if self._rowwise else _block_length(self.problem, self.basis)
        self.to_shifted = np.kron(np.eye(self.links), inverse)
        self.to_original = np.kron(np.eye(self.links), found.basis.unshift(inverse))

    def _working(self, values: Floats) -> Floats:
        return values if self._rowwise else self.to_shifted @ values

    def _orthonormal(self, values: Floats) -> Floats:
        return values if self._rowwise else self.to_shifted.T @ values

    def start(self) -> Floats:
        blocks, size, length, typical = self._blocks, self.size, self._length, self.problem.y

        def projected(own: Problem) -> Floats:
            return _added(partial(blocks.projected, own.likelihood.start(own.y, typical)), size, length, own)

        return self._orthonormal(total(self._rows, projected))

    def at(self, theta: Floats) -> Point:
        beta, scale = self._working(theta).reshape(self.links, -1), self.problem.weight_scale
        packed = total(self._rows, partial(_added, partial(self._blocks.packed, beta), self.size, self._length))
        score = self._orthonormal(packed[0, 1:])
        information = packed[1:, 1:]
        if self.size and not self._rowwise:
            turn = partial(blas.dtrmm, 1.0, self.to_shifted.T, lower=True)
            information = turn(turn(information.T).T)
        deviance = objective = float(packed[0, 0])
        if self.problem.firth:
            values, vectors = _spectrum(information)
            objective -= float(np.log(values).sum()) / scale
            pull = partial(self._blocks.firth_score, beta, self._working(vectors / np.sqrt(values)))
            pulled = total(self._rows, partial(_added, pull, self.size * self.links, None))
            score = score + self._orthonormal(pulled) / scale
        return Point(theta=theta, deviance=deviance, objective=objective, score=score, information=information)

    def climb(self, theta: Floats, fixed: Floats | None = None) -> tuple[Point, Outcome]:
        """The top from `theta`, and how the search ended. `fixed` @ theta does not move."""
        point, tolerance = self.at(theta), min(1e-9 * self.n, 1e-3)
        for _ in range(MOST_STEPS * (5 if self.problem.firth else 1)):
            pool.checkpoint()
            step = _newton_step(point, fixed)
            length, gain = float(np.linalg.norm(step)), float(step @ point.score)
            if length < tolerance:
                return replace(point, theta=point.theta + step), "converged"
            if gain < LEVELLED_OFF and length > LONG_STEP and not self.problem.firth:
                return point, "separated"
            slack = 1e-11 * (abs(point.objective) + float(np.trace(point.information)))
            for _ in range(60):
                if (trial := self.at(point.theta + step)).objective <= point.objective + slack:
                    break
                step = step / 2
            else:
                break
            point = trial
        return point, "stopped"


def _spectrum(information: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(information)
    return np.maximum(values, max(1e-15 * values.max(initial=0.0), 1e-100)), vectors


def _newton_step(point: Point, fixed: Floats | None) -> Floats:
    ridge = max(1e-15 * point.information.diagonal().max(initial=0.0), 1e-100)
    information = point.information.copy()
    np.einsum("ii->i", information)[:] += ridge
    if fixed is None:
        return np.asarray(np.linalg.solve(information, point.score), float)
    free, held = np.linalg.solve(information, np.stack([point.score, fixed], axis=1)).T
    return np.asarray(free - held * (fixed @ free) / (fixed @ held))


def _decomposed(problem: Held[Problem]) -> Decomposition:
    return decompose(mapped(problem, lambda own: Rows(own.columns, own.weights, own.n)), glimpse(problem).intercept)


def with_columns(problem: Held[Problem], kept: Sequence[int]) -> Held[Problem]:
    """The unpenalised problem of some of the columns."""
    return mapped(problem, lambda own: replace(own, columns=[own.columns[j] for j in kept], firth=False))


def surface_of(problem: Held[Problem]) -> tuple[Surface, Floats]:
    """The surface and a place to start. Many rows start from the fit to a few, which saves passes."""
    n = problem.n
    if (step := n // max(PILOT_ROWS, 50 * len(glimpse(problem).columns))) >= 4:
        few = glimpse(problem) if isinstance(problem, Parts) else problem.thinned(step | 1)
        found = _decomposed(few)
        if len(found.basis.kept) == len(few.columns) and few.y.any():
            pilot, stretch = Surface(few, found), math.sqrt(n / len(few.y))
            point, outcome = pilot.climb(pilot.start())
            if outcome == "converged":
                return Surface(problem, found, stretch), point.theta * stretch
    surface = Surface(problem, _decomposed(problem))
    return surface, surface.start()


def _covariance_root(surface: Surface, point: Point, outcome: Outcome) -> tuple[Floats, Mask]:
    """A root of the inverse information, and which coefficients have no finite estimate."""
    if outcome == "converged" and surface.size:
        triangle, failure = lapack.dpotrf(point.information)
        if not failure:
            return invert(triangle), np.zeros(surface.size, bool)
    values, vectors = _spectrum(point.information)
    # A coefficient is unbounded if it moves along a direction in which the likelihood is flat.
    shares = np.square(surface.to_original @ vectors)
    flat = (values < FLAT) & (outcome == "separated")
    return vectors / np.sqrt(values), shares[:, flat].sum(axis=1) > 1e-8 * shares.sum(axis=1)


def maximise(rows: Held[Problem]) -> Optimum:
    (surface, start), problem = surface_of(rows), glimpse(rows)
    point, outcome = surface.climb(start)
    root, unbounded = _covariance_root(surface, point, outcome)
    return Optimum(
        basis=surface.basis,
        coefficients=(surface.to_original @ point.theta).reshape(surface.links, -1),
        root=surface.to_shifted @ root / math.sqrt(problem.weight_scale),
        unbounded=unbounded.reshape(surface.links, -1),
        deviance=max(point.deviance, 0.0) * problem.weight_scale,
        converged=outcome != "stopped",
        point=point,
    )
