"""A block of the design matrix that keeps its many indicator columns as level positions.

A row has one indicator set for each factor, however many levels that has, so products need not visit the zeros.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

import numpy as np

from ogive.core.arrays import Floats, Indices, Mask

# Positions beat plain matrix products once there are this many indicators for each one that a row has set.
INDICATORS_A_LAYER, FEWEST_ROWS = 20, 1000


def layers_of(indicators: Mask) -> Indices | None:
    """Each row's set indicators as (layers, rows), padded with their count. None if too many are set."""
    count, n = indicators.shape
    if np.count_nonzero(indicators) * INDICATORS_A_LAYER > indicators.size:
        return None
    (which, rows), layers = np.divmod(np.flatnonzero(indicators), n), list[Indices]()
    while len(rows):
        if (len(layers) + 1) * INDICATORS_A_LAYER > count:
            return None
        layers.append(np.full(n, count))
        layers[-1][rows] = which
        left = layers[-1][rows] != which
        which, rows = which[left], rows[left]
    return np.array(layers, np.int64).reshape(len(layers), n)


@dataclass(frozen=True, slots=True)
class IndicatorBlock:
    """Multiplies as a (columns, rows) array would. `plain` is the columns at `plain_at`, and `layers` the others."""

    plain: Floats
    layers: Indices
    plain_at: Indices
    layered_at: Indices

    # NumPy then leaves `array @ block` to this class.
    __array_ufunc__ = None

    def __len__(self) -> int:
        return len(self.plain_at) + len(self.layered_at)

    def __getitem__(self, key: tuple[slice, slice]) -> IndicatorBlock:
        """`block[:, rows]`."""
        return replace(self, plain=self.plain[key], layers=self.layers[key])

    def _sums(self, values: Floats) -> Floats:
        sums = np.zeros(len(self.layered_at) + 1)
        for layer in self.layers:
            sums += np.bincount(layer, values, len(sums))
        return sums[:-1]

    def __matmul__(self, values: Floats) -> Floats:
        product = np.empty((len(self), *values.shape[1:]))
        product[self.plain_at] = self.plain @ values
        product[self.layered_at] = np.apply_along_axis(self._sums, 0, values)
        return product

    def __rmatmul__(self, weights: Floats) -> Floats:
        product = self.plain.T @ weights.T[self.plain_at]
        by_level = np.concatenate([weights.T[self.layered_at], np.zeros((1, *weights.shape[:-1]))])
        for layer in self.layers:
            product += by_level.take(layer, axis=0)
        return np.asarray(product.T)

    def gram(self, weights: Floats | None) -> Floats:
        weights = np.ones(self.plain.shape[1]) if weights is None else weights
        weighted, gram = self.plain * weights, np.zeros((len(self), len(self)))
        gram[self.plain_at[:, None], self.plain_at] = weighted @ self.plain.T
        gram[self.layered_at, self.layered_at] = self._sums(weights)
        for j, column in zip(self.plain_at, weighted, strict=True):
            gram[j, self.layered_at] = gram[self.layered_at, j] = self._sums(column)
        for first, second in itertools.combinations(self.layers, 2):
            # Layers fill from the first, so a row that has the later one has both.
            both = np.flatnonzero(second < len(self.layered_at))
            for a, b in itertools.permutations((self.layered_at[first[both]], self.layered_at[second[both]])):
                np.add.at(gram.reshape(-1), a * len(self) + b, weights[both])
        return gram
