"""From neighbours to estimates. One search serves every k and kernel.

Rows at the same distance share the ranks that they cover, which gives the mean over all their orders.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.core.arrays import Array, Floats, Indices, for_kernel
from ogive.core.errors import DataError
from ogive.core.jit import kernel
from ogive.core.metrics import squared_errors
from ogive.models.neighbors.search import Found, Index
from ogive.models.neighbors.weights import KERNELS, ratios

# Shares this close are a tied vote, which goes to the first class.
_TIED = 1e-12
MOST_LISTED = 20_000_000


@kernel
def _by_rank(
    points: Indices,
    distances: Floats,
    counts: Indices,
    totals: Floats,
    own_points: Indices,
    own_values: Floats,
    reach: Floats,
    values: Floats,
) -> None:
    """Fill `reach` (ranks x queries) and `values` (outputs x ranks x queries) with each rank's distance and
    mean response. A query's own row, which adds `own_values` to the `totals` of `own_points`, is left out.
    """
    sums = np.empty(totals.shape[1])
    for query in range(points.shape[0]):
        rank = position = 0
        while rank < reach.shape[0] and position < points.shape[1]:
            level, rows = distances[query, position], 0
            for output in range(sums.size):
                sums[output] = 0.0
            while position < points.shape[1] and distances[query, position] == level:
                point = points[query, position]
                is_own = point == own_points[query]
                rows += counts[point] - is_own
                for output in range(sums.size):
                    sums[output] += totals[point, output] - (own_values[query, output] if is_own else 0.0)
                position += 1
            for _ in range(min(rows, reach.shape[0] - rank)):
                reach[rank, query] = level
                for output in range(sums.size):
                    values[output, rank, query] = sums[output] / rows
                rank += 1


def _blend(weights: Floats, values: Floats) -> Floats:
    """Weighted means of the first ranks' values, as outputs x queries."""
    near = values[:, : len(weights)]
    means: Floats = weights[:, 0] @ near if weights.shape[1] == 1 else np.einsum("rq,orq->oq", weights, near)
    means /= weights.sum(axis=0)
    return means


def losses(truth: Array, estimates: Floats) -> Floats:
    """Each row's squared error, or whether its vote is wrong. `estimates` is outputs x rows."""
    if len(estimates) == 1:
        return squared_errors(truth, estimates[0])
    tilted = estimates - _TIED * np.arange(len(estimates))[:, None]
    return np.asarray(tilted.take(truth * np.int64(len(truth)) + np.arange(len(truth))) < tilted.max(axis=0), float)


@dataclass(frozen=True, slots=True)
class Listed:
    """One entry for each neighbour of each query. Tied rows have the first rank that they cover."""

    queries: Indices
    ranks: Indices
    rows: Indices
    distances: Floats
    weights: Floats


class Voters:
    """Training rows with their responses. With `queries` of None, each row is judged by the others."""

    def __init__(self, index: Index, y: Array, outputs: int, dimensions: int) -> None:
        self.index, self._y, self._outputs, self._dimensions = index, y, outputs, dimensions
        if outputs == 1:
            totals = np.bincount(index.place, y)
        else:
            totals = np.bincount(index.place * outputs + y, minlength=len(index.counts) * outputs)
        self._totals = for_kernel(totals.reshape(-1, outputs))

    def _ranked(self, found: Found, k: int, leave_out: bool) -> tuple[Floats, Floats]:
        size, outputs = len(found.queries), self._outputs
        own_points, own_values = np.full(size, -1, np.int64), np.zeros((size, outputs))
        if leave_out:
            own_points, y = self.index.place[found.queries], self._y[found.queries, None]
            own_values[:] = y if outputs == 1 else y == np.arange(outputs)
        ranks = min(k + 1, len(self._y) - leave_out)
        reach, values = np.empty((ranks, size)), np.empty((outputs, ranks, size))
        counts = self.index.counts
        _by_rank(found.points, found.distances, counts, self._totals, own_points, own_values, reach, values)
        return reach, values

    def _asked(self, queries: Floats | None) -> Floats:
        return self.index.points[self.index.place] if queries is None else queries

    def estimates(self, queries: Floats | None, k: int, name: str) -> Floats:
        """Means, or vote shares with a column for each class."""
        asked, leave_out = self._asked(queries), queries is None
        estimates = np.empty((len(asked), self._outputs))

        def fill(found: Found) -> None:
            reach, values = self._ranked(found, k, leave_out)
            means = _blend(KERNELS[name].weigh(ratios(reach, k), self._dimensions), values)
            if self._outputs > 1:
                top = np.minimum(means.max(axis=0), 1)
                means = np.where(means > top - _TIED, top, means)
            estimates[found.queries] = means.T

        self.index.search(asked, k + leave_out, fill, cost=self._outputs, label="Finding neighbours")
        return estimates if self._outputs > 1 else estimates[:, 0]

    def total_losses(self, queries: Floats | None, truth: Array, ks: Sequence[int], names: Sequence[str]) -> Floats:
        """The summed loss of each kernel (rows) at each k (columns)."""
        leave_out = queries is None

        def score(found: Found) -> Floats:
            reach, values = self._ranked(found, max(ks), leave_out)
            actual, sums = truth[found.queries], np.empty((len(names), len(ks)))
            for column, k in enumerate(ks):
                scaled = ratios(reach, k)
                for row, name in enumerate(names):
                    means = _blend(KERNELS[name].weigh(scaled, self._dimensions), values)
                    sums[row, column] = losses(actual, means).sum()
            return sums

        rows, label = max(ks) + leave_out, "Choosing k and the kernel"
        parts = self.index.search(self._asked(queries), rows, score, cost=self._outputs, label=label)
        return np.asarray(np.sum(parts, axis=0))

    def listed(self, queries: Floats, k: int, name: str) -> Listed:
        """The rows behind each query's estimate, in order of query, rank and row."""
        parts = self.index.search(queries, k, lambda found: self._shares(found, k, name, len(queries)))
        none = (np.empty(0, np.int64),) * 3 + (np.empty(0),) * 2
        asked, ranks, points, distances, weights = map(np.concatenate, zip(none, *parts, strict=True))
        counts, members = self.index.counts[points], np.argsort(self.index.place, kind="stable")
        entry = np.repeat(np.arange(len(points)), counts)
        shift = np.cumsum(self.index.counts)[points] - np.cumsum(counts)
        rows = members[np.arange(len(entry)) + shift[entry]]
        order = np.lexsort((rows, ranks[entry], asked[entry]))
        entry = entry[order]
        return Listed(asked[entry], ranks[entry], rows[order], distances[entry], weights[entry])

    def _shares(self, found: Found, k: int, name: str, asked: int) -> tuple[Array, ...]:
        """For each point that counts: its query, rank, position, distance and weight for each row."""
        counts, distances = self.index.counts[found.points], found.distances
        ends = np.cumsum(counts, axis=1)
        opens, closes = np.diff(distances, prepend=-1) > 0, np.diff(distances, append=np.inf) > 0
        first = np.maximum.accumulate(np.where(opens, ends - counts, 0), axis=1)
        last = np.minimum.accumulate(np.where(closes, ends, len(self._y))[:, ::-1], axis=1)[:, ::-1]
        query, position = kept = np.nonzero(first < k)
        if counts[kept].sum() / len(counts) * asked > MOST_LISTED:
            raise DataError(f"With ties, that lists over {MOST_LISTED:,} neighbours. Ask for fewer rows at a time.")
        weights = KERNELS[name].weigh(ratios(self._ranked(found, k, False)[0], k), self._dimensions)
        beyond = np.zeros((k + 1, len(counts)))  # Summed from the far end, so small weights keep their digits.
        beyond[:k] = np.cumsum(weights[::-1], axis=0)[::-1] / weights.sum(axis=0)
        shares = (beyond[first[kept], query] - beyond[np.minimum(last[kept], k), query]) / (last - first)[kept]
        return found.queries[query], first[kept] + 1, found.points[query, position], distances[kept], shares
