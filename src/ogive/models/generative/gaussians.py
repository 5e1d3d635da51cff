"""A multivariate Normal for each class, with one covariance or one each. Arrays and numbers only."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.models.generative.moments import in_class_order

# A direction with less than this share of the variance has none.
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True, slots=True, kw_only=True)
class Gaussians:
    """On standardised columns: each class's `means` and `variances`, and the covariances in a ready form.

    A row's gap from a mean, times a matrix of `whiteners`, has independent unit parts. There is one matrix,
    or one a class, with its covariance's log determinant (up to a constant) and whether it was `shrunk`.
    """

    means: Floats
    variances: Floats
    whiteners: Floats
    log_determinants: Floats
    shrunk: tuple[bool, ...]

    def squared_distances(self, points: Floats) -> Floats:
        """The squared Mahalanobis distances, as classes x rows."""
        distances = np.empty((len(self.means), len(points)))
        for k, mean in enumerate(self.means):
            whitener = self.whiteners[k % len(self.whiteners)]
            parts = whitener.T @ points.T
            parts -= (mean @ whitener)[:, None]
            np.einsum("ij,ij->j", parts, parts, out=distances[k])
        return distances


def by_class(points: Floats, y: Array) -> list[Floats]:
    """A copy of each class's rows."""
    return np.split(points.take(in_class_order(y), axis=0), np.cumsum(np.bincount(y))[:-1])


def fit(points: Floats, y: Array, *, pooled: bool) -> Gaussians:
    """Columns that repeat others are projected away. A covariance that is still singular is shrunk, as if by
    one more row for each dimension: a class's towards the pooled one, and that towards a sphere.
    """
    basis, spreads = _whitening_basis(points)
    groups, rank = by_class(points, y), len(spreads)
    means, dfs = np.array([_centre(group) for group in groups]), [len(group) - 1 for group in groups]
    variances = np.array([np.einsum("ij,ij->j", group, group) / max(len(group) - 1, 1) for group in groups])
    scatters = (parts.T @ parts for parts in (group @ basis for group in groups))
    each = [sum(scatters, np.zeros((rank, rank)))] if pooled else list(scatters)
    common, shrunk = _covariance(np.sum(each, axis=0), sum(dfs), np.diag(1 / spreads))
    covariances = [(common, shrunk)] if pooled else [_covariance(*own, common) for own in zip(each, dfs, strict=True)]
    values, vectors = np.linalg.eigh([covariance for covariance, _ in covariances])
    values = np.maximum(values, _NEGLIGIBLE**2)
    return Gaussians(
        means=means,
        variances=variances,
        whiteners=basis @ vectors / np.sqrt(values[:, None]),
        log_determinants=np.log(values).sum(axis=1),
        shrunk=tuple(was for _, was in covariances),
    )


def _centre(group: Floats) -> Floats:
    """Subtract the mean, and return it. Going by way of a row leaves a constant column exactly zero."""
    first = group[0].copy()
    group -= first
    rest = group.mean(axis=0)
    group -= rest
    return np.asarray(first + rest)


def _whitening_basis(points: Floats) -> tuple[Floats, Floats]:
    """The directions in which the rows vary, scaled to unit variance, and the variance along each."""
    rows, columns = points.shape
    wide = columns > rows  # The smaller of the two products has the same eigenvalues, but for zeros.
    spreads, vectors = np.linalg.eigh((points @ points.T if wide else points.T @ points) / (rows - 1))
    kept = spreads > _NEGLIGIBLE * spreads.max(initial=0)
    basis = vectors[:, kept] / np.sqrt(spreads[kept])
    return points.T @ (basis / np.sqrt(spreads[kept] * (rows - 1))) if wide else basis, spreads[kept]


def _covariance(scatter: Floats, df: int, target: Floats) -> tuple[Floats, bool]:
    rank = len(scatter)
    if not rank or (df >= rank and np.linalg.eigvalsh(scatter)[0] > _NEGLIGIBLE * df):
        return scatter / max(df, 1), False
    return (scatter + rank * target) / (df + rank), True
