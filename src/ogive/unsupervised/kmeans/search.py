"""The search for the partition with the least within-cluster sum of squares, on arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Array, Codes, Floats, Indices, for_kernel
from ogive.core.seeds import stream
from ogive.unsupervised.kmeans import kernel

# The starts on a long table run on a weighted sample: this many rows, or this many a cluster if that is more.
_SAMPLE, _SAMPLE_A_CLUSTER = 10_000, 500
# So many of those starts go on to every row.
FINALISTS = 2
_SWEEPS_AT_ONCE, _MOST_SWEEPS = 25, 5000
# Below this many multiplications a sweep, starting threads costs more than it saves.
_WORTH_THREADS = 100_000


@dataclass(frozen=True, slots=True)
class Tally:
    """What a block of rows tells of each cluster, measured from the centres `about`. Blocks' tallies add up."""

    about: Floats
    sizes: Floats
    sums: Floats
    squares: Floats

    @classmethod
    def of(cls, points: Floats, weights: Floats, labels: Codes, about: Floats) -> Tally:
        return cls(about, *kernel.tally(points, weights, labels, about))

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.about, self.sizes + other.sizes, self.sums + other.sums, self.squares + other.squares)

    @property
    def centres(self) -> Floats:
        """The clusters' means. An empty cluster stays where it was."""
        return np.asarray(self.about + self.sums / np.where(self.sizes > 0, self.sizes, 1.0)[:, None])

    @property
    def within(self) -> Floats:
        """Each cluster's sum of squares about its mean."""
        shifts = np.einsum("cj,cj->c", self.centres - self.about, self.sums)
        return np.asarray(np.maximum(self.squares - shifts, 0.0))


@dataclass(frozen=True, slots=True)
class Partition:
    """`labels` count from 0, and `within` has each cluster's sum of squares. `settled`: no single move gains."""

    centres: Floats
    labels: Codes
    within: Floats
    settled: bool = True

    @property
    def within_ss(self) -> float:
        return float(self.within.sum())


class Weighted:
    """Weighted points, and the steps of a search over them."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        self.points, self.weights, self._columns = points, weights, for_kernel(points.T)

    def seeds(self, k: int, random: np.random.Generator, kept: Floats | None = None, tries: int = 0) -> Floats:
        """Up to `k` centres by k-means++, after any that are `kept`."""
        if kept is None:
            kept = self.points[[np.searchsorted(np.cumsum(self.weights), random.random() * self.weights.sum())]]
        draws = random.random((k - len(kept), tries or 2 + int(math.log(k))))
        rows = kernel.spread_seeds(self._columns, self.weights, kernel.nearest(self.points, kept)[1], draws)
        return np.concatenate([kept, self.points[rows]])

    def each(self, work: Callable[[int], Partition], items: Iterable[int], k: int) -> list[Partition]:
        return (pool.run if self.points.size * k > _WORTH_THREADS else pool.in_turn)(work, items, "Clustering")

    def best(self, k: int, starts: int, seed: int) -> list[Partition]:
        """The outcome of each start, and of as many pairs of tries at moving one centre of the best. Best first."""

        def start(number: int) -> Partition:
            # Greedy seeds are better on average, but plain ones vary more.
            seeds = self.seeds(k, stream(seed, "k-means start", number), tries=int(number % 3 == 2))
            return descend(self.points, seeds, self.weights)

        def relocate(number: int) -> Partition:
            random, leader = stream(seed, "k-means swap", number), found[0]
            spare = int(random.integers(k)) if number % 2 else self._least_needed(leader, random)
            seeds = self.seeds(k, random, np.delete(leader.centres, spare, axis=0), tries=1 if number % 2 else 0)
            return descend(self.points, seeds, self.weights)

        found = ranked(self.each(start, range(starts), k))
        for pair in range(starts - 1 if len(found[0].centres) == k > 1 else 0):
            found = ranked([*found[:FINALISTS], *self.each(relocate, (2 * pair, 2 * pair + 1), k)])
        return found

    def _least_needed(self, partition: Partition, random: np.random.Generator) -> int:
        """One of the two centres whose rows would lose least by going to their next nearest."""
        labels, first, second = kernel.nearest(self.points, partition.centres)
        losses = np.bincount(labels, self.weights * (second - first), len(partition.centres))
        return int(np.argsort(losses, kind="stable")[random.integers(2)])


def search(points: Floats, k: int, starts: int = 10, seed: int = 0) -> Partition:
    """The best partition found of finite, roughly centred `points`, with clusters numbered from the largest.

    It has fewer than `k` clusters only if there are fewer distinct points.
    """
    points = for_kernel(points)
    if k == 1:
        return descend(points, points.mean(axis=0, keepdims=True))
    if points.shape[1] > 2 * len(points) and len(np.unique(points.sum(axis=1))) >= k:
        # n rows span only n dimensions, and turning them into those keeps every distance.
        labels = search(np.asarray(np.linalg.qr(points.T, mode="r")).T, k, starts, seed).labels
        return _by_size(descend(points, means_of(points, labels, int(labels.max()) + 1)))
    rows, size = Weighted(points, np.ones(len(points))), sample_size(len(points), k)
    if size == len(points):
        return _by_size(rows.best(k, starts, seed)[0])
    finalists = _sample(rows, k, size, seed).best(k, starts, seed)[:FINALISTS]
    finished = rows.each(lambda place: descend(points, finalists[place].centres), range(len(finalists)), k)
    return _by_size(ranked(finished)[0])


def means_of(points: Floats, labels: Codes, k: int) -> Floats:
    return Tally.of(points, np.ones(len(points)), labels, np.zeros((k, points.shape[1]))).centres


def sample_size(n: int, k: int) -> int:
    """About how many of `n` rows the starts run on."""
    size = max(_SAMPLE, _SAMPLE_A_CLUSTER * k)
    return size if n > 2 * size else n


def descend(points: Floats, centres: Floats, weights: Floats | None = None) -> Partition:
    """The partition that single moves lead to from `centres`."""
    weights = np.ones(len(points)) if weights is None else weights
    nearest = labels, *_ = kernel.nearest(points, centres)
    begun = Tally.of(points, weights, labels, centres)
    settled = settle(points, weights, nearest, centres, means := begun.centres, begun.sizes)
    ended = Tally.of(points, weights, labels, means)
    return Partition(ended.centres, labels, ended.within, settled)


def settle(
    points: Floats,
    weights: Floats,
    nearest: tuple[Codes, Floats, Floats],
    centres: Floats,
    means: Floats,
    sizes: Floats,
) -> bool:
    """Move single points until none gains, updating the labels, `means` and `sizes` in place.

    `nearest` is measured from `centres`. The clusters may have other members, which stay where they are.
    """
    labels, bounds, steps = nearest[0], np.sqrt(nearest[1:]), np.linalg.norm(means - centres, axis=1)
    drift = np.array([steps, np.full(len(steps), steps.max())])
    for _ in range(_MOST_SWEEPS // _SWEEPS_AT_ONCE):
        pool.checkpoint()
        if kernel.sweep(points, weights, labels, means, sizes, bounds, drift, _SWEEPS_AT_ONCE):
            return True
    return False


def chances_of(labels: Codes, squares: Floats, counts: Array, spread: float, size: int) -> Floats:
    """Some rows' chances of being in a sample of about `size`, given all the rows' `counts` and summed squares."""
    shares = 2 / counts.sum() + 1 / (len(counts) * counts[labels]) + squares / (spread or 1.0)
    return np.asarray(np.minimum(size * shares / (3 + bool(spread)), 1.0))


def _sample(rows: Weighted, k: int, size: int, seed: int) -> Weighted:
    """A weighted sample that favours far rows and small groups, which an even one would miss."""
    random = stream(seed, "k-means sample")
    labels, squares, _ = kernel.nearest(rows.points, rows.seeds(k, random, tries=1))
    chances = chances_of(labels, squares, np.bincount(labels), float(squares.sum()), size)
    taken = np.flatnonzero(random.random(len(chances)) < chances)
    return Weighted(rows.points[taken], 1 / chances[taken])


def ranked(found: list[Partition]) -> list[Partition]:
    """Best first, and of those that tie but for rounding, only the earliest."""
    distinct: list[Partition] = []
    for partition in found:
        if not any(math.isclose(partition.within_ss, other.within_ss, rel_tol=1e-9) for other in distinct):
            distinct.append(partition)
    return sorted(distinct, key=lambda partition: partition.within_ss)


def order_by_size(sizes: Indices, firsts: Indices) -> Indices:
    """Clusters of one size go by their first rows, so that the numbers do not depend on which start won."""
    return np.asarray(np.lexsort((firsts, -sizes)))


def _by_size(found: Partition) -> Partition:
    k, n = len(found.centres), len(found.labels)
    sizes, firsts = np.bincount(found.labels, minlength=k), np.full(k, n)
    np.minimum.at(firsts, found.labels, np.arange(n))
    order = order_by_size(sizes, firsts)
    labels = np.argsort(order).astype(np.int32)[found.labels]
    kept = order[: np.count_nonzero(sizes)]
    return Partition(found.centres[kept], labels, found.within[kept], found.settled)
