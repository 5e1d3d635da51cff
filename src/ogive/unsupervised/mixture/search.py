"""The search for the best mixture of each size and structure: many short runs, then a few long ones."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Array, Floats, for_kernel
from ogive.core.seeds import stream
from ogive.unsupervised.kmeans import kernel as k_means
from ogive.unsupervised.kmeans.search import descend
from ogive.unsupervised.mixture import collapse
from ogive.unsupervised.mixture.em import Fit, Rows, Shape
from ogive.unsupervised.mixture.kernel import EMPTIED

STRUCTURES = ("spherical", "diagonal", "full")
# The starts on a long table run on this many rows, or on this many for each of a component's means.
_SAMPLE, _SAMPLE_A_MEAN = 1500, 30
# The multiplications that one pass over all the starts may take, and the bounds on how many that allows.
_BUDGET, _FEWEST_STARTS, _MOST_STARTS = 5e6, 6, 60
_FEWEST_IN_ALL = 24
# A table that is searched whole is small, and gets this many times that budget.
_WHOLE = 4
_FINALISTS = 6
_SHORT, _LONG, _LAST = 9, 60, 3000
# Gains in log-likelihood a row at which a run ends: to compare starts, to compare sizes, and for the answer.
_ROUGH, _FAIR, _FINE = 1e-4, 1e-6, 1e-13
# Fits whose criterion is within this of the best, or this much a row, are finished before the choice is made.
_CONTENDING, _CONTENDING_A_ROW = 10.0, 5e-4
# A short run that trails the leader by this much a row is not worth a long one.
_HOPELESS = 2.0
_MOST_LEVELS, _FAR = 20, 5.0


@dataclass(frozen=True, slots=True)
class Candidate:
    """The best fit found of one size and structure, then its runners-up.

    `starts` were tried, and `tied` is the column on whose ties most of them collapsed, if there is one.
    """

    k: int
    structure: str
    fits: tuple[Fit, ...]
    parameters: int
    starts: int
    tied: int | None = None

    @property
    def fit(self) -> Fit:
        return self.fits[0]

    def score(self, charge: float) -> float:
        return -2 * self.fit.objective + charge * self.parameters


class Search:
    """Fits to standardised `rows`, whose columns had the given `sds`."""

    def __init__(self, rows: Rows, sds: Floats, starts: int | None, seed: int) -> None:
        self._rows, self._sds, self._starts, self._seed = rows, sds, starts, seed
        self._steps = np.array([collapse.resolution(column) for column in rows.z.T])
        self._far = np.flatnonzero((np.abs(rows.z) > _FAR).any(axis=1))

    def run(self, ks: Sequence[int], structures: Sequence[str], charge: float) -> list[Candidate]:
        """A candidate for each size and structure, with those that might win climbed to their tops."""
        singles = dict(zip(structures, pool.run(self._single, structures), strict=True))
        wanted = [(k, structure) for k in sorted(ks, reverse=True) for structure in reversed(structures)]
        fewest = max(_FEWEST_STARTS, _FEWEST_IN_ALL // len(wanted))
        found = pool.run(lambda pair: self._candidate(*pair, singles[pair[1]], fewest), wanted, "Fitting mixtures")
        found.reverse()
        waiting, margin = set(range(len(found))), max(_CONTENDING, _CONTENDING_A_ROW * self._rows.n)
        while True:
            bar = min(candidate.score(charge) for candidate in found) + margin
            if not (close := [place for place in sorted(waiting) if found[place].score(charge) < bar]):
                return found
            waiting -= set(close)
            for place, done in zip(close, pool.run(self._finish, [found[p] for p in close], "Converging"), strict=True):
                found[place] = done

    def _single(self, structure: str) -> Fit:
        rows = self._rows
        blank = rows.blank(Shape.of(structure, self._sds), 1)
        if structure == "full" and rows.n <= rows.d:
            return replace(blank, ending=EMPTIED)
        fit = rows.climb(blank, _LAST, _FINE)
        return (
            fit if fit.collapsed else replace(fit, shape=replace(fit.shape, floors=collapse.floors(self._steps, fit)))
        )

    def _candidate(self, k: int, structure: str, single: Fit, fewest: int) -> Candidate:
        rows, d = self._rows, self._rows.d
        spread = {"spherical": min(d, 1), "diagonal": d, "full": d * (d + 1) // 2}[structure]
        parameters = k * (1 + d + spread + sum(rows.sizes) - len(rows.sizes)) - 1
        if k == 1 or single.collapsed:
            return Candidate(k, structure, (single,), parameters, int(not single.collapsed))
        if rows.n < k * collapse.fewest_rows(d, full=single.shape.full):
            return Candidate(k, structure, (replace(single, objective=-math.inf, ending=EMPTIED),), parameters, 0)
        sample = self._sample(k)
        budget = _BUDGET * (_WHOLE if sample is rows else 1)
        affordable = int(np.clip(budget / sample.work(single.shape, k), fewest, _MOST_STARTS))
        starts = self._starts or affordable
        fits, tied = _Starts(sample, single, k, stream(self._seed, f"mixture {structure}", k)).best(starts)
        return Candidate(
            k, structure, fits if sample is rows else self._settle(fits, _LONG, _ROUGH), parameters, starts, tied
        )

    def _sample(self, k: int) -> Rows:
        """Rows at random, and some that lie far out, so that a rare and distant group is not missed."""
        rows, size = self._rows, max(_SAMPLE, _SAMPLE_A_MEAN * k * self._rows.d)
        if rows.n <= 2 * size:
            return rows
        random = stream(self._seed, "mixture sample", k)
        return rows.take(
            np.union1d(random.choice(rows.n, size, replace=False), random.permutation(self._far)[: size // 30])
        )

    def _finish(self, candidate: Candidate) -> Candidate:
        if candidate.k == 1:
            return candidate
        tolerance = _FINE if self._rows.work(candidate.fit.shape, candidate.k) < _BUDGET else _FAIR / 100
        return replace(candidate, fits=self._settle(candidate.fits, _LAST, tolerance))

    def _settle(self, fits: Sequence[Fit], steps: int, tolerance: float) -> tuple[Fit, ...]:
        """The first of `fits` that climbs on every row without collapsing, and those after it."""
        fit = fits[0]
        for place, begun in enumerate(fits):
            if not begun.collapsed:
                fit = collapse.judged(self._rows.climb(begun, steps, tolerance), self._rows.n)
                if not fit.collapsed:
                    return (fit, *fits[place + 1 :])
        return (fit,)


class _Starts:
    """Runs from partitions of several kinds, since each kind finds optima that the others miss."""

    def __init__(self, rows: Rows, single: Fit, k: int, random: np.random.Generator) -> None:
        self._rows, self._k, self._random = rows, k, random
        self._blank = replace(single, theta=np.tile(single.theta, (k, 1)))
        self._views = _views(rows, single)

    def best(self, starts: int) -> tuple[tuple[Fit, ...], int | None]:
        """The best few fits, or else one that collapsed in the commonest way; and any column that sank most runs."""
        partitions = {labels.tobytes(): labels for labels in map(self._partition, range(starts))}
        begun = [self._begin(np.eye(self._k)[labels]) for labels in partitions.values()]
        found, ended = self._pursue(begun, max(2, starts // 4))
        if len(found) < _FINALISTS < len(ended) and self._rows.n < _SAMPLE:
            # Rows dealt out at random give components that begin broad, and so collapse less often.
            dealt = (self._random.permutation(self._rows.n) % self._k for _ in range(starts))
            found = _ranked([*found, *self._pursue([self._begin(np.eye(self._k)[each]) for each in dealt], 3)[0]])
        for turn in range(starts // 4 if found else 0):
            shares = self._rows.posterior(found[min(turn % 3 // 2, len(found) - 1)]).shares
            moved, _ = self._pursue([self._begin(self._reseated(shares)) for _ in range(3)], 1)
            found = _ranked([*found, *moved])
        commonest, times = Counter(fit.ending for fit in ended).most_common(1)[0] if ended else (EMPTIED, 0)
        tied = commonest if commonest >= 0 and 2 * times > len(begun) else None
        return tuple(found[:_FINALISTS] or [next(fit for fit in ended if fit.ending == commonest)]), tied

    def _begin(self, shares: Floats) -> Fit:
        # A trace of every row in every component, so that no level's chance begins at zero and stays there.
        trace = 0.05 if self._rows.sizes else 1e-9
        return self._rows.climb(self._blank, _SHORT, _ROUGH, (1 - trace) * shares + trace / self._k)

    def _pursue(self, begun: Sequence[Fit], wanted: int) -> tuple[list[Fit], list[Fit]]:
        """Long runs from the most promising, until `wanted` have stayed whole. Those, and the collapsed ones."""
        whole: list[Fit] = []
        ended = [fit for fit in begun if fit.collapsed]
        rows = self._rows
        for fit in _ranked(fit for fit in begun if not fit.collapsed):
            hopeless = whole and fit.objective < whole[0].objective - _HOPELESS * rows.n
            climbed = fit if hopeless else rows.climb(fit, _LONG, _FAIR if rows.n < _SAMPLE else _ROUGH)
            climbed = collapse.judged(climbed, rows.n)
            (ended if climbed.collapsed else whole).append(climbed)
            if len(whole) == wanted:
                break
        return _ranked(whole), ended

    def _partition(self, number: int) -> Array:
        """By turns: k-means, k-means on whitened rows, and the nearest of some rows picked at random."""
        points = self._views[number % len(self._views) if number % 3 == 2 else number % 3]
        picked = points[self._random.choice(len(points), self._k, replace=False)]
        if number % 3 == 2:
            return k_means.nearest(points, picked)[0]
        draws, gaps = self._random.random((self._k - 1, 2)), k_means.nearest(points, picked[:1])[1]
        spread = k_means.spread_seeds(for_kernel(points.T), np.ones(len(points)), gaps, draws)
        return descend(points, np.concatenate([picked[:1], points[spread]])).labels

    def _reseated(self, shares: Floats) -> Floats:
        """One component is merged into the one it overlaps most, and begun again on part of another."""
        moved, gone = shares.copy(), int(self._random.integers(self._k))
        overlaps = shares[:, gone] @ shares
        overlaps[gone] = -1
        moved[:, overlaps.argmax()] += moved[:, gone]
        moved[:, gone] = 0
        points = self._views[self._random.integers(len(self._views))]
        row = self._random.integers(len(points))
        host, distances = moved[row].argmax(), ((points - points[row]) ** 2).sum(axis=1)
        members = np.sort(distances[moved[:, host] >= moved[row, host] / 2])
        near = distances <= members[int(len(members) * self._random.uniform(0.1, 0.6))] * (1 + 1e-6)
        moved[:, gone] = moved[:, host] * near
        moved[:, host] *= ~near
        return moved


def _views(rows: Rows, single: Fit) -> tuple[Floats, Floats]:
    """The rows as complete points: on the scale that the structure sees, and whitened."""
    z = rows.posterior(single, fill=True).filled if np.isnan(rows.z).any() else rows.z
    plain = z if single.shape.units is None else z * np.sqrt(single.shape.units)
    whitened = z @ np.linalg.inv(np.linalg.cholesky(single.spreads[0])).T if single.shape.full else z
    marks = [
        math.sqrt(2)
        * (codes[:, None] == np.argsort(-np.bincount(codes + 1, minlength=2)[1:], kind="stable")[:_MOST_LEVELS])
        for codes in rows.codes.T
    ]
    return for_kernel(np.hstack([plain, *marks])), for_kernel(np.hstack([whitened, *marks]))


def _ranked(fits: Iterable[Fit]) -> list[Fit]:
    """Best first, and of those at the same height, only the first."""
    distinct: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: -fit.objective):
        if not distinct or distinct[-1].objective - fit.objective > 1e-6:
            distinct.append(fit)
    return distinct
