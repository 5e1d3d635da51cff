"""Exact order statistics of values in partitions, found by narrowing brackets rather than by sorting them all."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.core.arrays import Floats, thinning
from ogive.core.parts import Held, Parts, itemwise

# A round brings back about this many values from one bracket at most, and this many from all of them.
MOST_FROM_A_BRACKET, MOST_IN_A_ROUND = 20_000, 2_000_000


@dataclass(frozen=True, slots=True)
class _Bracket:
    """The `inside` values of a series that lie strictly between two others, with `before` values beneath them."""

    series: Hashable
    low: float
    high: float
    before: int
    inside: int

    def of(self, every: Mapping[Any, Floats]) -> Floats:
        values = every.get(self.series, np.empty(0))
        return values[(values > self.low) & (values < self.high)]


def order_statistics(
    parts: Parts[Mapping[Any, Floats]], sizes: Mapping[Any, int], ranks: Mapping[Any, Iterable[int]]
) -> dict[Any, dict[int, float]]:
    """For each series of finite values, those at some of its sorted positions.

    A sample of each bracket suggests pivots, and a count at the pivots narrows it, until it is small enough to fetch.
    The glimpse is the first sample, so this usually takes two passes.
    """
    found: dict[Any, dict[int, float]] = {series: {} for series in ranks}
    sought = {_Bracket(series, -math.inf, math.inf, 0, sizes[series]): sorted(set(ranks[series])) for series in ranks}
    samples = {bracket: np.sort(bracket.of(parts.glimpse or {})) for bracket in sought}
    while samples:
        pivots = {bracket: _pivots(bracket, values, sought[bracket]) for bracket, values in samples.items()}
        counts, narrower = _counted(parts, pivots), defaultdict(list)
        for bracket, points in pivots.items():
            for rank in sought[bracket]:
                at = _narrowed(bracket, points, counts[bracket], rank - bracket.before)
                if isinstance(at, _Bracket):
                    narrower[at].append(rank)
                else:
                    found[bracket.series][rank] = at
        sought, samples = narrower, _drawn(parts, list(narrower)) if narrower else {}
        for bracket in [bracket for bracket, values in samples.items() if len(values) == bracket.inside]:
            whole = samples.pop(bracket)
            found[bracket.series] |= {rank: float(whole[rank - bracket.before]) for rank in sought[bracket]}
    return found


def _pivots(bracket: _Bracket, sample: Floats, ranks: Sequence[int]) -> Floats:
    """The sorted sample's values within four standard errors of where a rank should fall, and a few of the rest."""
    step = math.isqrt(len(sample)) + 1
    wanted = np.arange(len(sample)) % step == 0
    for rank in ranks:
        middle = (rank - bracket.before) * len(sample) // bracket.inside
        wanted[max(middle - 2 * step, 0) : middle + 2 * step] = True
    return np.unique(sample[wanted])


def _drawn(parts: Parts[Mapping[Any, Floats]], brackets: Sequence[_Bracket]) -> dict[_Bracket, Floats]:
    """Each bracket's values in order, or some of them if they are many."""
    most = min(max(MOST_IN_A_ROUND // len(brackets), 16), MOST_FROM_A_BRACKET)
    drawn = parts.total(
        lambda every: {bracket: bracket.of(every)[thinning(bracket.inside, most)].copy() for bracket in brackets},
        itemwise(np.append),
    )
    return {bracket: np.sort(values) for bracket, values in drawn.items()}


def _counted(parts: Parts[Mapping[Any, Floats]], pivots: Mapping[_Bracket, Floats]) -> dict[_Bracket, Any]:
    """How many of a bracket's values are below each of its pivots, and how many are not above it."""

    def counts(values: Floats, points: Floats) -> Any:
        return np.array([values.searchsorted(points, "left"), values.searchsorted(points, "right")])

    return parts.total(
        lambda every: {bracket: counts(np.sort(bracket.of(every)), points) for bracket, points in pivots.items()},
        itemwise(np.add),
    )


def _narrowed(bracket: _Bracket, pivots: Floats, counts: Any, place: int) -> _Bracket | float:
    """The pivot at `place` among the bracket's values, or else the bracket between the two pivots around it."""
    below, through = counts
    k = int(through.searchsorted(place, "right"))
    if k < len(pivots) and below[k] <= place:
        return float(pivots[k])
    low, start = (float(pivots[k - 1]), int(through[k - 1])) if k else (bracket.low, 0)
    high, end = (float(pivots[k]), int(below[k])) if k < len(pivots) else (bracket.high, bracket.inside)
    return replace(bracket, low=low, high=high, before=bracket.before + start, inside=end - start)


def quantiles(values: Held[Floats], shares: Sequence[float] | Floats) -> Floats:
    """R's default quantiles of finite values."""
    if not isinstance(values, Parts):
        return np.asarray(np.quantile(values, shares))
    if not len(shares):
        return np.empty(0)
    n = values.total(len)
    places = np.asarray(shares) * (n - 1)
    ends = np.array([np.floor(places), np.ceil(places)], np.int64)
    known = order_statistics(values.map(lambda part: {"": part}), {"": n}, {"": ends.ravel().tolist()})[""]
    return np.array([np.quantile([known[a], known[b]], place % 1) for place, a, b in zip(places, *ends, strict=True)])
