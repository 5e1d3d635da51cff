"""Whether clusters are real, and how many there are.

k-means slices any cloud, and its sum of squares falls with k whether or not there are groups. What groups have and
slices lack is a valley: fewer rows between two centres than at either. A cloud with one peak has none, be it flat,
stretched or skewed. So k is the most clusters of which every neighbouring pair has a valley between them.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from ogive.core import pool
from ogive.core.arrays import Array, Floats, for_kernel
from ogive.core.seeds import stream
from ogive.unsupervised.components.decompose import leading_directions
from ogive.unsupervised.kmeans.search import Partition, search
from ogive.unsupervised.points import examined

MOST_ROWS, MOST_CLUSTERS = 5000, 30
# A cluster of fewer rows is a few strays: it is neither tested nor counted.
FEWEST_ROWS = 4
# Every k to this is tried. Past it, the search goes on only while most neighbours have valleys.
_ALWAYS_TRIED = 10
_STARTS = 3
# With fewer rows than this to a dimension, k-means can find a direction with a valley in noise.
_ROWS_A_DIMENSION, _MOST_DIMENSIONS = 15, 40
# The bar for a valley's chance falls with each dimension in which k-means was free to look. Both are set by simulation.
_CLEAR, _A_DIMENSION = 0.02, 0.68
# A valley is at most this dense, beside its sides, so that a long table does not split at a ripple.
_DEEP = 0.8
_UNMISTAKABLE = 1e-8
# Failing clear valleys, ones this faint count if the clusters are tighter than so many clouds', by this factor.
_FAINT, _CLOUDS, _TIGHTER = 0.05, 9, 0.9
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
    """Two neighbouring clusters, and the chance of so few rows between them if there were no valley."""

    one: int
    other: int
    chance: float
    is_valley: bool


@dataclass(frozen=True, slots=True)
class Trial:
    """One k. `explained` is the share of the variation between its clusters, on the rows and dimensions examined."""

    k: int
    explained: float
    borders: int
    valleys: int

    @property
    def is_separated(self) -> bool:
        return self.valleys == self.borders > 0


@dataclass(frozen=True, slots=True)
class Choice:
    """`has_gap` is whether any k met a valley beyond doubt, even if it also cut through a group."""

    k: int
    trials: tuple[Trial, ...]
    rows: int
    has_gap: bool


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
    most = min(max(n // _ROWS_A_DIMENSION, 2), _MOST_DIMENSIONS)
    return for_kernel(spread if p <= most else spread @ leading_directions(spread, most)[0])


def borders(points: Floats, found: Partition) -> list[Border]:
    """The shortest links that join up the clusters, each tested for a valley."""
    counted = np.flatnonzero(np.bincount(found.labels, minlength=len(found.centres)) >= FEWEST_ROWS)
    centres = found.centres[counted]
    chances = {link: _chance(_along(points, centres, *link)) for link in _spanning_tree(centres)}
    bar = _CLEAR * _A_DIMENSION ** min(_dimensions(points - found.centres[found.labels]), 20)
    if min(chances.values(), default=1.0) < bar / 100:  # That there are groups is settled: only their number is not.
        bar *= 2
    return [Border(int(counted[a]), int(counted[b]), chance, bool(chance < bar)) for (a, b), chance in chances.items()]


def choose(points: Floats, candidates: Sequence[int] | None, seed: int) -> Choice:
    """The best of the rising `candidates`, or by default of 1 to 30."""
    sample = smoothed(points[examined(len(points), MOST_ROWS, seed)], seed)
    n, total = len(sample), float(((sample - sample.mean(axis=0)) ** 2).sum())
    trials: list[Trial] = []
    least, faint = 1.0, dict[int, Partition]()
    waiting = iter(candidates or range(1, min(MOST_CLUSTERS, max(n // FEWEST_ROWS, 1)) + 1))

    def attempt(k: int) -> tuple[Trial, float]:
        found = search(sample, k, _STARTS, seed)
        links = borders(sample, found)
        trial = Trial(k, max(1 - found.within_ss / total, 0.0), len(links), sum(link.is_valley for link in links))
        if max((link.chance for link in links), default=1.0) < _FAINT:
            faint[k] = found
        return trial, min((link.chance for link in links), default=1.0)

    while batch := list(itertools.islice(waiting, 4 if trials else _ALWAYS_TRIED)):
        outcomes = pool.run(attempt, batch, "Choosing k")
        trials += [trial for trial, _ in outcomes]
        least = min(least, *(chance for _, chance in outcomes))
        if candidates is None and all(2 * trial.valleys <= trial.borders for trial in trials[-2:]):
            break
    if not any(trial.is_separated for trial in trials):
        tight = [k for k, found in faint.items() if _is_tight(sample, found, seed)]
        trials = [replace(trial, valleys=trial.borders) if trial.k in tight else trial for trial in trials]
    return Choice(_best(trials, n).k, tuple(trials), n, least < _UNMISTAKABLE)


def _is_tight(points: Floats, found: Partition, seed: int) -> bool:
    """Whether k-means does clearly worse on single clouds that have the same columns and rank correlations."""
    ordered, generator = np.sort(points, axis=0), stream(seed, "clouds")
    scores = special.ndtri((points.argsort(axis=0).argsort(axis=0) + 0.5) / len(points))
    shape = np.linalg.qr(scores, mode="r")

    def cloud() -> Floats:
        normals = generator.normal(size=(len(points), len(shape)))
        ranks = (np.linalg.qr(normals - normals.mean(axis=0))[0] @ shape).argsort(axis=0).argsort(axis=0)
        return for_kernel(np.take_along_axis(ordered, ranks, axis=0))

    k = len(found.centres)
    return all(found.within_ss < _TIGHTER * search(cloud(), k, _STARTS, seed).within_ss for _ in range(_CLOUDS))


def _best(trials: Sequence[Trial], n: int) -> Trial:
    if separated := [trial for trial in trials if trial.is_separated]:
        return max(separated, key=lambda trial: trial.valleys)
    if trials[0].k == 1:
        return trials[0]
    # The user has ruled out one cluster, so the slices go by Calinski and Harabasz's ratio.
    return max(trials, key=lambda one: one.explained / max(1 - one.explained, 1e-12) * (n - one.k) / (one.k - 1))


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
