"""The search among complete rows: exact, with every tie reported, in memory that grows with the rows alone.

It knows nothing of models. A distance sums the columns' gaps, or their squares. The last columns may have
caps on their gaps, which is how a category counts the same for any two different levels.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Array, Floats, Indices, for_kernel, spans
from ogive.models.neighbors import scan
from ogive.models.neighbors.scan import LANES

Outcome = TypeVar("Outcome")

# One piece of work has at most this many queries, holds this many neighbours, and compares this many cells.
MOST_QUERIES, MOST_HELD, MOST_COMPARED = 2000, 2**20, 2**33
# From this many columns, boxes rule out so little that a matrix product finds the candidates sooner.
WIDE, POINTS_A_PRODUCT = 100, 512
# A tree is too shallow to cut along more columns than this, and choosing among more takes longer than it saves.
MOST_COLUMNS_CUT = 256


@dataclass(frozen=True, slots=True)
class Found:
    """For some `queries`, by position, their nearest distinct `points` and `distances`, nearest first."""

    queries: Indices
    points: Indices
    distances: Floats


class Index:
    """Searchable rows. Equal rows are one point: a row's is its `place`, and points have `counts`.

    Values are finite and within 1e15 of zero. Distances within `slack` of each other count as equal.
    """

    def __init__(self, rows: Floats, *, squared: bool, caps: Floats | None = None, slack: float = 0.0) -> None:
        self._squared, self._slack = squared, slack
        self._caps = for_kernel(() if caps is None else caps)
        self._plain = rows.shape[1] - len(self._caps)
        distinct, place = _distinct(rows)
        caps = np.append(np.full(self._plain, np.inf), self._caps)[:MOST_COLUMNS_CUT]
        order, self._columns, self._cuts = _arrange(rows[distinct, :MOST_COLUMNS_CUT], caps)
        self.points: Floats = np.ascontiguousarray(rows[distinct[order]])
        self.place: Indices = np.argsort(order)[place]
        self.counts: Indices = np.bincount(self.place)
        self._top = 1 << (len(self._cuts) - 1).bit_length()

    @cached_property
    def _leaves_and_boxes(self) -> tuple[Array, Array]:
        leaves = _in_lanes(self.points)
        corners = [extreme.reduce(leaves, axis=2) for extreme in (np.fmin, np.fmax)]
        return leaves, _in_lanes(np.stack(corners, axis=2))

    @cached_property
    def _rough_points(self) -> Array:
        """Each point and its square. The product with -2 times a query, and 1, lacks only the query's square."""
        plain = self.points[:, : self._plain]
        return np.hstack([plain, _understated_squares(plain)[:, None]], dtype=np.float32)

    def search(
        self, queries: Floats, rows: int, use: Callable[[Found], Outcome], *, cost: int = 1, label: str | None = None
    ) -> list[Outcome]:
        """`use` applied, on the pool, to batches that between them hold each query once.

        A query's points cover more than its `rows` nearest rows and all that tie with those, or else every
        row. `cost` is how many numbers `use` makes of each neighbour, so that batches can be kept small.
        """
        queries, homes = for_kernel(queries), np.empty(len(queries), np.int64)
        scan.home_leaves(queries, self._columns, self._cuts, self._top, homes)
        order = np.argsort(homes, kind="stable")
        size = min(MOST_QUERIES, MOST_HELD // (rows * cost), max(MOST_COMPARED // self.points.size, scan.TEAM))

        def work(span: slice) -> list[Outcome]:
            return [use(found) for found in self._with_ties(queries, homes, order[span], rows, rows + 1)]

        return [part for parts in pool.run(work, spans(len(order), size or 1), label) for part in parts]

    def _with_ties(self, queries: Floats, homes: Indices, asked: Indices, rows: int, depth: int) -> Iterator[Found]:
        """A query whose `depth` points end in a tie that matters is asked again, for more."""
        depth = min(depth, len(self.points))
        for span in spans(len(asked), MOST_HELD // depth or 1):
            pool.checkpoint()
            batch = asked[span]
            points, distances = self._nearest(queries[batch], homes[batch], depth)
            cut = np.flatnonzero(distances[:, -1] == distances[:, -2]) if depth < len(self.points) else batch[:0]
            nearer = self.counts[points[cut]] * (distances[cut] < distances[cut, -1:])
            again = cut[nearer.sum(axis=1) < rows]
            if not len(again):
                yield Found(batch, points, distances)
                continue
            if len(done := np.delete(np.arange(len(batch)), again)):
                yield Found(batch[done], points[done], distances[done])
            yield from self._with_ties(queries, homes, batch[again], rows, 3 * depth)

    def _nearest(self, queries: Floats, homes: Indices, depth: int) -> tuple[Indices, Floats]:
        if self._squared and self._plain >= max(WIDE, len(self._caps)):
            keys, found, unsure = self._by_products(queries, depth)
            if len(unsure):
                keys[unsure], found[unsure] = self._by_leaves(queries[unsure], homes[unsure], depth)
        else:
            keys, found = self._by_leaves(queries, homes, depth)
        scan.settle(keys, found, self._squared, self._slack)
        return found, keys

    def _by_leaves(self, queries: Floats, homes: Indices, depth: int) -> tuple[Floats, Indices]:
        keys, found = _heaps(len(queries), depth)
        sizes = np.linalg.norm(queries[:, : self._plain], 2 if self._squared else 1, axis=1)
        rough, rough_caps = queries.astype(np.float32), self._caps.astype(np.float32)
        stored = (self.points, *self._leaves_and_boxes, self._caps, rough_caps, self._squared, self._top)
        scan.collect(*stored, queries, rough, sizes, homes, keys, found)
        return keys, found

    def _by_products(self, queries: Floats, depth: int) -> tuple[Floats, Indices, Indices]:
        """The nearest of some candidates, and the queries for which a point that was passed over could be nearer."""
        points, plain = self._rough_points, queries[:, : self._plain]
        rough = np.hstack([plain, np.full((len(plain), 1), -0.5)], dtype=np.float32)
        rough *= -2
        spare = 3 + depth // 16 + self._plain // 400  # Rounding blurs more places, the more columns there are.
        bounds, listed = _heaps(len(queries), min(depth + spare, len(points)))
        for span in spans(len(points), POINTS_A_PRODUCT):
            scan.shortlist(self.points, queries, self._caps, rough @ points[span].T, span.start, bounds, listed)
        keys, found = _heaps(len(queries), depth)
        scan.measure(self.points, queries, self._caps, listed, keys, found)
        unsure = bounds[:, 0] + _understated_squares(plain) < keys[:, 0]
        return keys, found, np.flatnonzero(unsure & (listed.shape[1] < len(points)))

    def distances(self, first: Floats, second: Floats) -> Floats:
        """The distance from each row of `first` to the same row of `second`."""
        gaps = np.abs(first - second)
        gaps[:, self._plain :] = np.minimum(gaps[:, self._plain :], self._caps)
        return np.asarray(np.linalg.norm(gaps, 2 if self._squared else 1, axis=1))


def _heaps(count: int, size: int) -> tuple[Floats, Indices]:
    return np.full((count, size), np.inf), np.zeros((count, size), np.int64)


def _understated_squares(rows: Floats) -> Floats:
    """The rows' squared lengths, less all that a product in single precision could add to a squared distance."""
    kept = 1 - 1.1 * (rows.shape[1] + 8) * scan.SINGLE_ROUNDING
    return np.asarray(np.einsum("ij,ij->i", rows, rows) * kept - 1e-30)


def _distinct(rows: Floats) -> tuple[Indices, Indices]:
    """Which rows are distinct, and each row's position among those. Equal rows that this misses merely tie."""
    keys = np.einsum("ij,j->i", rows, np.cos(np.arange(rows.shape[1])))
    order = np.argsort(keys)
    is_new = np.append(True, np.diff(keys[order]) != 0)
    alike = np.flatnonzero(~is_new)
    is_new[alike] = (rows[order[alike]] != rows[order[alike - 1]]).any(axis=1)
    place = np.empty(len(rows), np.int64)
    place[order] = np.cumsum(is_new) - 1
    return order[is_new], place


def _arrange(points: Floats, caps: Floats) -> tuple[Indices, Indices, Floats]:
    """The order of a k-d tree with full leaves, and the column and cut that come before each leaf."""
    leaves = -(-len(points) // LANES)
    order, columns, cuts = np.arange(len(points)), np.zeros(leaves, np.int64), np.zeros(leaves)
    for level in reversed(range((leaves - 1).bit_length())):
        half = LANES << level
        starts = np.arange(0, len(points) - half, 2 * half)
        sizes = np.minimum(2 * half, len(points) - starts)
        probes = points[order[starts[:, None] + sizes[:, None] * np.arange(LANES) // LANES]]
        widest = np.minimum(probes.std(axis=1), caps / 2).argmax(axis=1)
        for start, column in zip(starts.tolist(), widest.tolist(), strict=True):
            members, leaf = order[start : start + 2 * half], (start + half) // LANES
            members[:] = members[points[members, column].argpartition(half)]
            columns[leaf], cuts[leaf] = column, points[members[half], column]
    return order, columns, cuts


def _in_lanes(values: Array) -> Array:
    """Single-precision blocks of 64 rows, with the rows last, padded with NaN and aligned to cache lines."""
    blocks, shape = -(-len(values) // LANES), values.shape[1:]
    padded = np.full((blocks * LANES, *shape), np.nan, np.float32)
    padded[: len(values)] = values
    room = np.empty(padded.size + 16, np.float32)
    skipped = -room.ctypes.data % 64 // 4
    lanes = room[skipped : skipped + padded.size].reshape(blocks, *shape, LANES)
    lanes[:] = np.moveaxis(padded.reshape(blocks, LANES, *shape), 1, -1)
    return lanes
