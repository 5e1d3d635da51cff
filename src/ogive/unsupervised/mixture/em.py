"""The one EM, on arrays: standardised numbers with NaN for missing, and level positions with -1."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Array, Floats, Indices, for_kernel
from ogive.models.standardize import Standardizer
from ogive.unsupervised.mixture import kernel
from ogive.unsupervised.mixture.kernel import BLOCK

# About this many multiplications pass between chances to stop on Ctrl-C.
_BURST = 1e9
_FARTHEST = 1e15
_NOTHING = np.zeros((0, 0, 0))


def known_means(numbers: Floats) -> Floats:
    """Each column's mean, from the cells that it has, or 0. Summed from the least, it loses no digits to an origin."""
    lows = np.fmin.reduce(numbers, axis=0)
    above = numbers - lows
    counts = len(numbers) - np.count_nonzero(np.isnan(above), axis=0)
    return np.where(counts > 0, lows + np.fmax(above, 0.0, out=above).sum(axis=0) / np.maximum(counts, 1), 0.0)


def learn_scale(numbers: Floats) -> Standardizer:
    """Each column's mean and sd, from the cells that it has."""
    missing = np.isnan(numbers)
    if not missing.any():
        return Standardizer.learn(numbers)
    filled = Standardizer.learn(np.where(missing, known_means(numbers), numbers))
    counts = len(numbers) - np.count_nonzero(missing, axis=0)
    return Standardizer(filled.means, filled.sds * np.sqrt((len(numbers) - 1) / np.maximum(counts - 1, 1)))


def standardized(numbers: Floats, scale: Standardizer) -> Floats:
    return np.asarray(((numbers - scale.means) * scale.factors).clip(-_FARTHEST, _FARTHEST))


def in_blocks(values: Array, size: int, padding: float) -> Array:
    """Rows as (blocks, columns, size), so that a kernel's loops run along them."""
    (whole, rest), width = divmod(len(values), size), values.shape[1]
    blocks = np.full((whole + bool(rest), width, size), padding, values.dtype)
    blocks[:whole] = values[: whole * size].reshape(whole, size, width).transpose(0, 2, 1)
    blocks[whole:, :, :rest] = values[whole * size :].T
    return blocks


def patterns_of(missing: Array) -> Indices:
    """A number for each row that rows missing the same cells share. It is 0 where none is missing."""
    patterns, ragged = np.zeros(len(missing), np.int64), np.flatnonzero(missing.any(axis=1))
    if len(ragged):
        packed = np.ascontiguousarray(np.packbits(missing[ragged], axis=1))
        patterns[ragged] = 1 + np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_inverse=True)[1]
    return patterns


@dataclass(frozen=True, slots=True)
class Shape:
    """What the covariances may be. With `units`, variance times unit is the same in every column.

    A component has collapsed once a column's variance, given the other columns, is down to its floor. `ridge` is
    a prior of that many uncorrelated rows, and `tilt` one of that many rows in the first component.
    """

    full: bool
    floors: Floats
    units: Floats | None = None
    ridge: float = 0.0
    tilt: float = 0.0

    @classmethod
    def of(cls, structure: str, sds: Floats) -> Shape:
        """With no floors, for columns that were divided by `sds`. A sphere is one in the data's own units."""
        units = (sds / sds.max()) ** 2 if structure == "spherical" and len(sds) else None
        return cls(structure == "full", np.zeros(len(sds)), units)

    @property
    def width(self) -> int:
        return len(self.floors) if self.full else 1


@dataclass(frozen=True, slots=True)
class Fit:
    """Parameters in the kernel's layout, their objective, and how the climb to them ended."""

    shape: Shape
    theta: Floats
    objective: float = -math.inf
    ending: int = kernel.UNFINISHED

    @property
    def collapsed(self) -> bool:
        return self.ending not in (kernel.CONVERGED, kernel.UNFINISHED)

    @property
    def weights(self) -> Floats:
        return self.theta[:, 0]

    @property
    def means(self) -> Floats:
        return self.theta[:, 1 : 1 + len(self.shape.floors)]

    @property
    def spreads(self) -> Floats:
        """(components, d, d) covariances, or (components, d, 1) variances."""
        d, width = len(self.shape.floors), self.shape.width
        return self.theta[:, 1 + d : 1 + d + d * width].reshape(len(self.theta), d, width)

    @property
    def variances(self) -> Floats:
        return np.diagonal(self.spreads, axis1=1, axis2=2) if self.shape.full else self.spreads[:, :, 0]

    @property
    def chances(self) -> Floats:
        return self.theta[:, 1 + len(self.shape.floors) * (1 + self.shape.width) :]


@dataclass(frozen=True, slots=True)
class Posterior:
    """For each row: its responsibilities, its log density and, if asked for, its numbers with the gaps filled."""

    shares: Floats
    densities: Floats
    filled: Floats


class Rows:
    """Rows laid out for the kernel. `sizes` has the number of levels in each column of `codes`."""

    def __init__(self, z: Floats, codes: Array | None = None, sizes: Sequence[int] = ()) -> None:
        self.n, self.d = z.shape
        self.z, self.sizes = z, sizes
        self.codes = np.zeros((self.n, 0), np.int32) if codes is None else codes
        self._edges = np.cumsum([0, *sizes]).astype(np.int32)
        patterns = patterns_of(np.isnan(z))
        self._order = np.argsort(patterns, kind="stable") if patterns.any() else slice(None)
        levels = np.where(self.codes < 0, np.int32(-1), self.codes + self._edges[:-1])
        blocked = self._in_blocks(patterns[:, None]).reshape(-1, BLOCK)
        self._laid = (self._in_blocks(z), self._in_blocks(levels), self._edges, blocked, self.n)

    def take(self, rows: Indices) -> Rows:
        return Rows(self.z[rows], self.codes[rows], self.sizes)

    def blank(self, shape: Shape, k: int) -> Fit:
        """`k` equal components, with no correlations and even chances."""
        variances = np.ones(self.d) if shape.units is None else shape.units.mean() / shape.units
        spread = np.diag(variances) if shape.full else variances
        chances = [np.full(size, 1 / size) for size in self.sizes]
        return Fit(shape, np.tile(np.concatenate([[1 / k], np.zeros(self.d), spread.ravel(), *chances]), (k, 1)))

    def work(self, shape: Shape, k: int) -> float:
        """About how many multiplications one pass takes."""
        each_row = 20 + self.d * (4 + shape.width) + 10 * len(self.sizes)
        return float(k * (self.n * each_row + self.d * shape.width**2))

    def climb(self, fit: Fit, steps: int, tolerance: float, shares: Floats | None = None) -> Fit:
        """EM from `fit`, or from the M step on `shares`, until a cycle gains under `tolerance` a row."""
        fit = replace(fit, theta=fit.theta.copy(), ending=kernel.UNFINISHED)
        burst = max(3, int(_BURST / self.work(fit.shape, len(fit.theta))))
        mode, given = (kernel.PLAIN, _NOTHING) if shares is None else (kernel.GIVEN, self._in_blocks(shares))
        while steps > 0 and fit.ending == kernel.UNFINISHED:
            pool.checkpoint()
            outputs = (given, np.zeros((0, 0)), _NOTHING)
            objective, ending = self._run(fit, min(steps, burst), tolerance * self.n, mode, outputs)
            fit, steps, mode = replace(fit, objective=objective, ending=ending), steps - burst, kernel.PLAIN
        return fit

    def posterior(self, fit: Fit, *, fill: bool = False) -> Posterior:
        blocks = -(-self.n // BLOCK)
        shares, densities, filled = (np.zeros((blocks, size, BLOCK)) for size in (len(fit.theta), 1, self.d * fill))
        free = Fit(replace(fit.shape, floors=np.zeros(self.d)), fit.theta.copy())
        self._run(free, 0, 0.0, kernel.KEEP, (shares, densities.reshape(blocks, BLOCK), filled))
        return Posterior(self._in_rows(shares), self._in_rows(densities)[:, 0], self._in_rows(filled))

    def weight_error(self, fit: Fit) -> float:
        """The standard error of the first weight, or NaN, from how far a prior moves it.

        A prior of t rows moves a weight w by t Var(w) / w, with every other parameter free to follow.
        """
        weight = float(fit.weights[0])
        tilt = min(math.sqrt(self.n * weight / (1 - weight)) / 24, self.n * weight / 4)
        ends = [self.climb(replace(fit, shape=replace(fit.shape, tilt=t)), 300, 1e-6 / self.n) for t in (tilt, -tilt)]
        variance = weight * (ends[0].weights[0] - ends[1].weights[0]) / (2 * tilt)
        return (
            math.nan if any(end.collapsed for end in ends) else math.sqrt(max(variance, weight * (1 - weight) / self.n))
        )

    def _run(
        self, fit: Fit, steps: int, tolerance: float, mode: int, outputs: tuple[Floats, Floats, Floats]
    ) -> tuple[float, int]:
        shape = fit.shape
        units = for_kernel(() if shape.units is None else shape.units)
        rules = (shape.width, units, for_kernel(shape.floors), float(shape.ridge), float(shape.tilt))
        return kernel.climb(*self._laid, *rules, fit.theta, steps, tolerance, mode, *outputs)

    def _in_blocks(self, values: Array) -> Array:
        return in_blocks(values[self._order], BLOCK, 0)

    def _in_rows(self, blocks: Floats) -> Floats:
        rows = np.empty((self.n, blocks.shape[1]))
        rows[self._order] = blocks.transpose(0, 2, 1).reshape(len(blocks) * BLOCK, blocks.shape[1])[: self.n]
        return rows


def is_sound(fit: Fit, sizes: Sequence[int] = ()) -> bool:
    """Whether loaded parameters have the layout that the kernel expects, and describe a distribution."""
    d, theta = len(fit.shape.floors), fit.theta
    if theta.ndim != 2 or not 0 < len(theta) < BLOCK or theta.shape[1] != 1 + d * (1 + fit.shape.width) + sum(sizes):
        return False
    if not (np.isfinite(theta).all() and (fit.weights > 0).all() and (fit.variances > 0).all()):
        return False
    row = Rows(np.zeros((1, d)), np.zeros((1, len(sizes)), np.int32), sizes)
    return bool(row.posterior(fit).shares.any())
