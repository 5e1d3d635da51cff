"""The k-means search when the rows are in partitions. It draws the very sample that it would in memory."""

from __future__ import annotations

import operator
from dataclasses import replace
from functools import partial

import numpy as np

from ogive.core.arrays import Codes, Floats, Indices, for_kernel
from ogive.core.parts import pairwise
from ogive.core.seeds import stream
from ogive.unsupervised.kmeans import kernel
from ogive.unsupervised.kmeans.search import (
    FINALISTS,
    Partition,
    Tally,
    Weighted,
    chances_of,
    order_by_size,
    ranked,
    sample_size,
    search,
    settle,
)
from ogive.unsupervised.points import Tall

# Each pass fetches about this many cells, of the rows nearest to a border.
MOST_BORDER_CELLS = 2_000_000
_MOST_PASSES = 300


def search_partitions(tall: Tall, k: int, starts: int, seed: int) -> tuple[Partition, Indices]:
    """The best partition found, without its labels, and its clusters' sizes."""
    n, size = len(tall), sample_size(len(tall), k)
    if size == n:
        found = search(tall[np.arange(n)], k, starts, seed)
        return found, np.bincount(found.labels)
    sample = _sample(tall, k, size, seed)
    finalists = [found.centres for found in sample.best(k, starts, seed)[:FINALISTS]]
    best = ranked([_descend(tall, centres, sample) for centres in finalists])[0]
    counted = tall.parts.map_with(partial(_sizes_and_firsts, best.centres, n), tall.parts.starts)
    sizes, firsts = counted.total(tuple, pairwise(operator.add, np.minimum))
    kept = order_by_size(sizes, firsts)[: np.count_nonzero(sizes)]
    return replace(best, centres=best.centres[kept], within=best.within[kept]), sizes[kept]


def _sizes_and_firsts(centres: Floats, n: int, points: Floats, start: int) -> tuple[Indices, Indices]:
    labels, firsts = kernel.nearest(points, centres)[0], np.full(len(centres), n)
    np.minimum.at(firsts, labels, start + np.arange(len(labels)))
    return np.bincount(labels, minlength=len(centres)), firsts


def _closest(centres: Floats, points: Floats) -> Floats:
    return kernel.nearest(points, centres)[1]


def _drawn(centres: Floats, share: float, points: Floats) -> Floats:
    """The row at which the squared distances from the centres add up to a share of their total."""
    squares = np.cumsum(_closest(centres, points))
    return points[[min(int(squares.searchsorted(share * squares[-1], "right")), len(points) - 1)]]


def _seeds(tall: Tall, k: int, random: np.random.Generator) -> Floats:
    """Plain k-means++, with one pass a seed."""
    centres = tall[np.array([max(int(np.ceil(random.random() * len(tall))) - 1, 0)])]
    for draw in random.random(k - 1):
        totals = np.array(tall.parts.map(partial(_closest, centres)).each(np.sum))
        if not totals.any():
            break
        place = int(np.cumsum(totals).searchsorted(draw * totals.sum(), "right"))
        share = (draw * totals.sum() - totals[:place].sum()) / totals[place]
        centres = np.vstack([centres, *tall.parts.only([place]).each(partial(_drawn, centres, share))])
    return centres


def _tally(centres: Floats, points: Floats, labels: Codes | None = None) -> Tally:
    labels = kernel.nearest(points, centres)[0] if labels is None else labels
    return Tally.of(points, np.ones(len(points)), labels, centres)


def _sample(tall: Tall, k: int, size: int, seed: int) -> Weighted:
    seeds = _seeds(tall, k, stream(seed, "k-means sample"))
    whole = tall.parts.total(partial(_tally, seeds))

    def taken(points: Floats, start: int) -> Floats:
        random = stream(seed, "k-means sample")
        random.bit_generator.advance(k + start)  # type: ignore[attr-defined]
        labels, squares, _ = kernel.nearest(points, seeds)
        chances = chances_of(labels, squares, whole.sizes, float(whole.squares.sum()), size)
        rows = np.flatnonzero(random.random(len(chances)) < chances)
        return np.column_stack([points[rows], 1 / chances[rows]])

    rows = np.concatenate(tall.parts.map_with(taken, tall.parts.starts).each(np.asarray))
    return Weighted(for_kernel(rows[:, :-1]), for_kernel(rows[:, -1]))


def _margins(centres: Floats, points: Floats) -> tuple[Codes, Floats]:
    """Each row's nearest centre, and how much farther the next is."""
    labels, first, second = kernel.nearest(points, centres)
    return labels, np.sqrt(second) - np.sqrt(first)


def _border(centres: Floats, bar: float, most: int, points: Floats) -> tuple[Tally, Floats]:
    labels, margins = _margins(centres, points)
    return _tally(centres, points, labels), points[np.flatnonzero(margins < bar)[:most]]


def _descend(tall: Tall, centres: Floats, sample: Weighted) -> Partition:
    """Each pass tallies all the rows and fetches those near a border, among which Hartigan's moves are then made."""
    most = max(MOST_BORDER_CELLS // tall.width, 1000)
    merge = pairwise(operator.add, lambda a, b: np.concatenate([a, b])[: 2 * most])
    for _ in range(_MOST_PASSES):
        margins, bar = _margins(centres, sample.points)[1], np.inf
        if most < len(tall) and len(centres) > 1:
            bar = float(np.quantile(margins, most / len(tall), weights=sample.weights, method="inverted_cdf"))
        whole, near = tall.parts.total(partial(_border, centres, bar, 2 * most), merge)
        near, means, sizes = for_kernel(near), whole.centres, whole.sizes.copy()
        settle(near, np.ones(len(near)), kernel.nearest(near, centres), centres, means, sizes)
        reach = np.sqrt(whole.squares.sum() / len(tall))
        if settled := bool(np.abs(means - centres).max() <= 1e-10 * reach + 1e-13 * np.abs(centres).max()):
            break
        centres = means
    return Partition(whole.centres, np.empty(0, np.int32), whole.within, settled)
