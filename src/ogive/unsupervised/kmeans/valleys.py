"""Whether clusters are real.

k-means slices any cloud, and its sum of squares falls with k whether or not there are groups. What groups have and
slices lack is a valley: fewer rows between two centres than at either. A cloud with one peak has none, be it flat,
stretched or skewed.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from ogive.core.arrays import Array, Floats, for_kernel
from ogive.core.seeds import stream
from ogive.unsupervised.components.decompose import leading_directions
from ogive.unsupervised.kmeans.search import Partition

MOST_ROWS, MOST_CLUSTERS = 5000, 30
# A cluster of fewer rows is a few strays: it is neither tested nor counted.
FEWEST_ROWS = 4
# With fewer rows than this to a dimension, k-means can find a direction with a valley in noise.
_ROWS_A_DIMENSION, _MOST_DIMENSIONS = 15, 40
# The bar for a valley's chance falls with each dimension in which k-means was free to look. Both are set by simulation.
_CLEAR, _A_DIMENSION = 0.02, 0.68
# A valley is at most this dense, beside its sides, so that a long table does not split at a ripple.
_DEEP = 0.8
# With the centres at 0 and 1: how far the window on each reaches, and where the one between them starts and ends.
_WINDOWS = np.array(
    [
        (reach, start, end)
        for reach in (0.03, 0.08, 0.15, 0.25)
        for start, end in ((0.08, 0.92), (0.2, 0.8), (0.3, 0.7), (0.4, 0.6), (0.25, 0.5), (0.5, 0.75))
        if reach <= min(start, 1 - end)
    ]
)


@dataclass(frozen=True, slots=True)
class Border:
    """Two neighbouring clusters, and the chance of so few rows between them if there were no valley.

    A valley `is_sure` if it would stand out among all that are tested while k is chosen.
    """

    one: int
    other: int
    chance: float
    is_valley: bool
    is_sure: bool


def smoothed(points: Floats, seed: int) -> Floats:
    """The points as they are searched for valleys: rounding undone, and on few enough components."""
    n, p = points.shape
    # The gaps between whole numbers are no valleys, so each value is spread over its column's smallest step.
    gaps = np.diff(np.sort(points, axis=0), axis=0)
    steps = np.where(gaps > 1e-6 * np.ptp(points, axis=0), gaps, np.inf).min(axis=0, initial=np.inf)
    steps[np.isinf(steps) | (gaps > 0).all(axis=0)] = 0.0
    if (gaps > 0).sum(axis=0).max() <= p < n / FEWEST_ROWS and len(np.unique(points, axis=0)) <= p + 1:
        steps[:] = 0.0  # So few distinct rows are kinds of row, and no rounded cloud.
    spread = points - points.mean(axis=0) + steps * stream(seed, "unrounding").uniform(-0.5, 0.5, (n, p))
    # The step of a column that is nearly always 0 is many sds, and that much noise would drown the other columns.
    stepped = np.flatnonzero(steps)
    spread[:, stepped] *= points[:, stepped].std(axis=0) / spread[:, stepped].std(axis=0)
    most = min(max(n // _ROWS_A_DIMENSION, 2), _MOST_DIMENSIONS)
    return for_kernel(spread if p <= most else spread @ leading_directions(spread, most)[0])


def borders(points: Floats, found: Partition) -> list[Border]:
    """The shortest links that join up the clusters, each tested for a valley."""
    counted = np.flatnonzero(np.bincount(found.labels, minlength=len(found.centres)) >= FEWEST_ROWS)
    centres = found.centres[counted]
    chances = {link: _chance(_along(points, centres, *link)) for link in _spanning_tree(centres)}
    bar = _CLEAR * _A_DIMENSION ** min(_dimensions(points - found.centres[found.labels]), 20)
    sure = bar / 100
    if min(chances.values(), default=1.0) < sure:  # That there are groups is settled: only their number is not.
        bar *= 2
    return [
        Border(int(counted[a]), int(counted[b]), chance, chance < bar, chance < sure)
        for (a, b), chance in chances.items()
    ]


def _dimensions(residuals: Floats) -> float:
    """In effect, how many directions the rows vary in within their clusters."""
    if not residuals.any():
        return 1.0
    residuals = residuals / np.abs(residuals).max()
    products = residuals.T @ residuals
    return float(np.trace(products) ** 2 / (products**2).sum())


def _spanning_tree(centres: Floats) -> list[tuple[int, int]]:
    """Prim's algorithm."""
    if len(centres) < 2:
        return []
    lengths, links = cdist(centres, centres), []
    outside, nearest = np.arange(len(centres)) > 0, np.zeros(len(centres), int)
    while outside.any():
        reach = lengths[np.arange(len(centres)), nearest]
        joined = int(np.where(outside, reach, np.inf).argmin())
        links.append((min(joined, int(nearest[joined])), max(joined, int(nearest[joined]))))
        outside[joined], nearest[lengths[joined] < reach] = False, joined
    return links


def _along(points: Floats, centres: Floats, one: int, other: int) -> Floats:
    """Where rows lie on the line from one centre (0) to the other (1), sorted.

    The rows are those of the tube that runs through the two clusters' shared face. Taking the two clusters instead
    would narrow the middle, and so make a valley of nothing.
    """
    line, middle = centres[other] - centres[one], (centres[one] + centres[other]) / 2
    if not line.any():
        return np.empty(0)
    places = (points @ line - middle @ line) / (line @ line)
    others = np.delete(centres, [one, other], axis=0) - middle
    others = others[np.argsort((others**2).sum(axis=1))[:MOST_CLUSTERS]]  # Farther ones do not reach the tube.
    across = points @ others.T - others @ middle - np.outer(places, others @ line)
    inside = (2 * across <= (others**2).sum(axis=1) - line @ line / 4).all(axis=1)
    return np.sort(places[inside] + 0.5)


def _chance(places: Floats) -> float:
    """A binomial test that the middle is no thinner than the thinner end, in the windows that show it best."""
    reach, start, end = _WINDOWS.T

    def within(low: Floats, high: Floats) -> Array:
        return np.searchsorted(places, high) - np.searchsorted(places, low)

    # One row at each end is not evidence, since a centre is put where rows are.
    ends = np.maximum(np.minimum(within(-reach, reach), within(1 - reach, 1 + reach)) - 1, 0)
    middle, width = within(start, end), end - start
    deep = middle / width < _DEEP * ends / (2 * reach)
    return float(special.bdtr(middle, middle + ends, width / (width + 2 * reach))[deep].min(initial=1.0))
