"""Least squares under many sets of row counts at once, for the bootstrap."""

import numpy as np

from ogive.core.arrays import Floats, spans
from ogive.models.linear.estimates import Estimates
from ogive.models.sample import Sample

MOST_PRODUCTS = 2**25
# With orthonormal columns, a resample whose pivot is this small has lost a direction.
SINGULAR = 1e-9


class Reweighting:
    """Keeps each row's products of columns, so that one matrix product gives every fit's Gram matrix."""

    @staticmethod
    def suits(n: int, rank: int) -> bool:
        return 0 < n * (rank + 3) * rank // 2 <= MOST_PRODUCTS

    def __init__(self, sample: Sample, state: Estimates, y: Floats, reported: Floats) -> None:
        basis, self._reported = state.basis, reported
        root_weights = 1.0 if sample.weights is None else np.sqrt(sample.weights)
        block = basis.matrix(sample.columns, sample.n)
        shifted = state.coefficients[0].copy()
        if basis.intercept:
            shifted[0] += basis.shift @ shifted[1:]
        orthonormal = np.vstack([state.root.T @ block, y - shifted @ block]) * root_weights
        self._first, self._second = np.triu_indices(basis.rank, m=basis.rank + 1)
        self._products = np.empty((len(self._first), sample.n))
        for rows in spans(sample.n, 4096):
            self._products[:, rows] = orthonormal[self._first, rows] * orthonormal[self._second, rows]
        self._to_original = basis.unshift(state.root)

    def __call__(self, counts: Floats) -> Floats:
        rank = len(self._to_original)
        sums, system = counts @ self._products.T, np.zeros((len(counts), rank + 1, rank + 1))
        system[:, self._first, self._second] = system[:, self._second, self._first] = sums
        gram, pull = system[:, :rank, :rank], system[:, :rank, rank:]
        singular = np.linalg.slogdet(gram)[1] < np.log(SINGULAR)
        singular[singular] = np.linalg.eigvalsh(gram[singular])[:, 0] < SINGULAR
        gram[singular] = np.eye(rank)
        fits = np.tile(self._reported, (len(counts), 1))
        fits[:, ~np.isnan(self._reported)] += np.linalg.solve(gram, pull)[:, :, 0] @ self._to_original.T
        fits[singular] = np.nan
        return fits
