"""The four kernels, and the matrix of a kernel's values among some rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Array, Floats, Indices, for_kernel, spans
from ogive.models.svm import tiles

KernelName = Literal["linear", "poly", "rbf", "sigmoid"]

# Each kernel's name in prose, and the options that shape it.
TITLES = {"linear": "linear", "poly": "polynomial", "rbf": "RBF", "sigmoid": "sigmoid"}
SHAPED_BY = {"linear": (), "poly": ("gamma", "degree", "coef0"), "rbf": ("gamma",), "sigmoid": ("gamma", "coef0")}
MOST_DEGREE = 20
CACHE_BYTES = 2**27
# Fewer kernel values than this are not worth handing to another thread.
VALUES_PER_PIECE = 2**20

_FORMS = {"poly": tiles.POWER, "rbf": tiles.EXPONENTIAL, "sigmoid": tiles.TANH}


@dataclass(frozen=True, slots=True)
class Kernel:
    name: KernelName
    gamma: float = 1.0
    degree: int = 1
    coef0: float = 0.0

    @property
    def settings(self) -> dict[str, float]:
        return {option: getattr(self, option) for option in SHAPED_BY[self.name]}

    def lift(self, rows: Floats) -> Floats:
        """Standardised rows as points: scaled, then an offset and a one, so a product does all but the curve.

        The linear kernel has no curve, and takes the rows as they are.
        """
        if self.name == "linear":
            return rows
        stretch = 1.0 if self.name == "poly" else 2 / math.log(2)
        points = np.ones((len(rows), rows.shape[1] + 2))
        scaled = np.multiply(rows, math.sqrt(stretch * self.gamma), out=points[:, :-2])
        twice = -np.einsum("ij,ij->i", scaled, scaled) if self.name == "rbf" else stretch * self.coef0
        points[:, -2] = twice / 2
        return points

    def log_size(self, longest: float) -> float:
        """The log, to base ten, of the largest number on the way to a kernel value, given the `longest_square`."""
        return self.degree * math.log10(max(self.gamma * longest + abs(self.coef0), 1.0))

    def matrix(self, sources: Array, targets: Array) -> Array:
        """The kernel between each of some points and each of some others."""
        if self.name == "linear":
            return for_kernel(sources @ targets.T)
        out, form = np.empty((len(sources), len(targets)), targets.dtype), _FORMS[self.name]
        pool.run(
            lambda part: tiles.fill_matrix(targets, sources[part], form, self.degree, out[part]),
            _pieces(len(sources), len(targets)),
        )
        return out

    def sums(self, sources: Array, weights: Floats, targets: Array) -> Floats:
        """weights' K(sources, targets): a row for each column of `weights`, with the matrix never held."""
        if self.name == "linear":
            return np.asarray((weights.T @ sources) @ targets.T)
        weights = for_kernel(weights)

        def piece(part: slice) -> Floats:
            out = np.zeros((weights.shape[1], part.stop - part.start))
            tiles.add_sums(targets[part], sources, weights, _FORMS[self.name], self.degree, out)
            return out

        return np.concatenate(pool.run(piece, _pieces(len(targets), len(sources))), axis=1)


def longest_square(rows: Floats) -> float:
    return float(np.einsum("ij,ij->i", rows, rows).max())


def _pieces(count: int, others: int) -> list[slice]:
    """At most 16 spans of whole tiles, unless that would make one long enough to hold up Ctrl-C."""
    size = min(max(VALUES_PER_PIECE / max(others, 1), count / 16), 64 * VALUES_PER_PIECE / max(others, 1))
    return spans(count, math.ceil(size / tiles.TILE_TARGETS) * tiles.TILE_TARGETS)


@dataclass(frozen=True)
class Gram:
    """The kernel among `points`. It is held whole if it fits the cache, and else worked out as needed."""

    kernel: Kernel
    points: Array
    cache: Array | None = None

    @classmethod
    def cached(cls, kernel: Kernel, points: Array) -> Gram:
        count, width = points.shape
        # A linear kernel is quicker applied through its columns, if they are fewer than the rows.
        worthwhile = kernel.name != "linear" or width > count
        fits = count**2 * points.itemsize <= CACHE_BYTES
        return cls(kernel, points, kernel.matrix(points, points) if worthwhile and fits else None)

    @cached_property
    def matrix(self) -> Array:
        return self.kernel.matrix(self.points, self.points) if self.cache is None else self.cache

    def among(self, rows: Indices) -> Gram:
        if self.cache is None:
            return Gram.cached(self.kernel, self.points[rows])
        block = np.empty((len(rows), len(rows)), self.cache.dtype)
        tiles.copy_block(self.cache, rows.astype(np.uint32), block)
        return Gram(self.kernel, self.points[:0], block)

    def times(self, weights: Floats) -> Floats:
        """K @ weights, at a cost that follows the number of weights that are not zero."""
        rows = np.flatnonzero(weights)
        if self.cache is None:
            return np.asarray(self.kernel.sums(self.points[rows], weights[rows, None], self.points)[0])
        out = np.zeros(len(weights))
        tiles.add_rows(self.cache, rows, weights[rows], out)
        return out
