"""How many clusters there are: the k with the most valleys between neighbours, less those borders that have none."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ogive.core import pool
from ogive.core.arrays import Floats, for_kernel
from ogive.core.seeds import stream
from ogive.unsupervised.kmeans.search import Partition, search
from ogive.unsupervised.kmeans.valleys import FEWEST_ROWS, MOST_CLUSTERS, MOST_ROWS, Border, borders, smoothed
from ogive.unsupervised.points import examined

# Every k to this is tried. Past it, the search goes on only while most neighbours have valleys.
_ALWAYS_TRIED = 10
_STARTS = 3
# Failing clear valleys, ones this faint count if the clusters are tighter than those of so many single clouds.
_FAINT, _CLOUDS = 0.05, 9
# One cloud in ten beats nine others, and in many columns most have faint valleys. So it must lead by so many sds.
_LEAD = 4.0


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
    """`rows` were examined."""

    k: int
    trials: tuple[Trial, ...]
    rows: int

    @property
    def trial(self) -> Trial:
        return next(trial for trial in self.trials if trial.k == self.k)


def choose(points: Floats, candidates: Sequence[int] | None, seed: int) -> Choice:
    """The best of the rising `candidates`, or by default of 1 to 30."""
    sample = smoothed(points[examined(len(points), MOST_ROWS, seed)], seed)
    n, total = len(sample), float(((sample - sample.mean(axis=0)) ** 2).sum())
    waiting = iter(candidates or range(1, min(MOST_CLUSTERS, max(n // FEWEST_ROWS, 1)) + 1))

    def attempt(k: int) -> tuple[Trial, Partition, list[Border]]:
        found = search(sample, k, _STARTS, seed)
        links = borders(sample, found)
        explained = max(1 - found.within_ss / total, 0.0)
        return Trial(k, explained, len(links), sum(link.is_valley for link in links)), found, links

    def with_faint(trial: Trial, found: Partition, links: list[Border]) -> Trial:
        faint = links and all(link.chance < _FAINT for link in links) and _is_tight(sample, found, seed)
        return replace(trial, valleys=trial.borders) if faint else trial

    outcomes: list[tuple[Trial, Partition, list[Border]]] = []
    while batch := list(itertools.islice(waiting, 4 if outcomes else _ALWAYS_TRIED)):
        outcomes += pool.run(attempt, batch, "Choosing k")
        if candidates is None and all(2 * trial.valleys <= trial.borders for trial, *_ in outcomes[-2:]):
            break
    trials = [trial for trial, *_ in outcomes]
    if not any(trial.is_separated for trial in trials):
        trials = list(itertools.starmap(with_faint, outcomes))
    sure = any(link.is_sure for *_, links in outcomes for link in links)
    return Choice(_best(trials, n, sure=sure).k, tuple(trials), n)


def _is_tight(points: Floats, found: Partition, seed: int) -> bool:
    """Whether k-means does clearly worse on single clouds that have the same columns and rank correlations."""
    ordered, generator = np.sort(points, axis=0), stream(seed, "clouds")
    scores = special.ndtri((points.argsort(axis=0).argsort(axis=0) + 0.5) / len(points))
    shape = np.linalg.qr(scores, mode="r")

    def cloud() -> Floats:
        normals = generator.normal(size=(len(points), len(shape)))
        ranks = (np.linalg.qr(normals - normals.mean(axis=0))[0] @ shape).argsort(axis=0).argsort(axis=0)
        return for_kernel(np.take_along_axis(ordered, ranks, axis=0))

    sums = (search(cloud(), len(found.centres), _STARTS, seed).within_ss for _ in range(_CLOUDS))
    looser = np.array(list(itertools.takewhile(lambda own: own > found.within_ss, sums)))
    return len(looser) == _CLOUDS and bool(looser.mean() - found.within_ss > _LEAD * looser.std(ddof=1))


def _best(trials: Sequence[Trial], n: int, *, sure: bool) -> Trial:
    """Once some valley is `sure`, one cloud is ruled out, and clusters that are only partly separate compete too."""
    if rivals := [trial for trial in trials if trial.is_separated or (sure and trial.valleys)]:
        return max(rivals, key=lambda trial: (2 * trial.valleys - trial.borders, trial.is_separated))
    if trials[0].k == 1:
        return trials[0]
    # The user has ruled out one cluster, so the slices go by Calinski and Harabasz's ratio.
    return max(trials, key=lambda one: one.explained / max(1 - one.explained, 1e-12) * (n - one.k) / (one.k - 1))
