"""The statistic of a permutation test, observed and under each arrangement, for each kind of data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ogive.assess.resampling.arrangements import Arrangements
from ogive.assess.resampling.functions import UserFunction
from ogive.core.arrays import Floats
from ogive.core.errors import ModelError
from ogive.inference.description.ranking import Ranking
from ogive.inference.moments import unit_of
from ogive.inference.simulation.statistics import NAMED, one_number

Kind = Literal["difference", "spread of means", "association", "signs"]
Given = str | UserFunction
CORRELATIONS = {"correlation": "correlation", "spearman": "rank correlation"}


@dataclass(frozen=True, slots=True)
class Contrast:
    """`name` is empty for a user's function.

    For a mean, `response` is how far each arranged value moves when the observed one is moved by one.
    """

    kind: Kind
    name: str
    label: str
    observed: float
    arranged: Floats
    arrangements: Arrangements
    response: Floats | None = None


def _called(function: UserFunction, parts: list[Floats]) -> Floats:
    """A user's function of the same row of each matrix."""
    if (found := function.together(parts)) is not None:
        return found
    return np.array([one_number(function(*(row.copy() for row in rows))) for rows in zip(*parts, strict=True)])


def between_groups(groups: list[Floats], given: Given, resamples: int, seed: int) -> Contrast:
    """The first group's statistic minus the second's; past two, the share of variation between means."""
    order = np.argsort([len(group) for group in groups], kind="stable")
    sizes = np.array([len(groups[k]) for k in order])
    ways = Arrangements(sizes=sizes, resamples=resamples, seed=seed)
    deck = np.concatenate([groups[k] for k in order])
    if given == "mean":
        return _mean_difference(ways, deck, 1 - 2 * int(order[0])) if len(groups) == 2 else _mean_spread(ways, deck)

    def parts(dealt: Floats) -> list[Floats]:
        by_size = np.split(dealt, sizes.cumsum()[:-1], axis=1)
        return [by_size[k] for k in np.argsort(order)]

    if isinstance(given, UserFunction):
        return _contrast("difference", "", given.label, ways, deck, lambda d: _called(given, parts(d)))
    named = NAMED[given]
    if len(groups) > 2:
        raise ModelError(f"{given!r} compares two groups. For more, leave statistic= out or give a function of them.")
    if sizes[0] < named.fewest:
        raise ModelError(f"A {named.label} needs at least two values in each group. Give more, or use the mean.")

    def statistic(dealt: Floats) -> Floats:
        first, second = map(named.of_rows, parts(dealt))
        return first - second

    return _contrast("difference", given, f"difference in {named.label}", ways, deck, statistic)


def _contrast(
    kind: Kind,
    name: str,
    label: str,
    ways: Arrangements,
    deck: Floats,
    statistic: Callable[[Floats], Floats],
    response: Floats | None = None,
    width: int | None = None,
) -> Contrast:
    """`statistic` is given the first `width` values of each arrangement: by default, all."""
    width = width or ways.n
    observed = float(statistic(deck[None, :width])[0])
    arranged = ways.values(deck, statistic, width)
    return Contrast(kind, name, label, observed, arranged, ways, response)


def _centred(values: Floats) -> Floats:
    gaps = values - values[0]
    return np.asarray(gaps - gaps.mean())


def _direction(values: Floats) -> Floats:
    """The values centred, and scaled to a length of one."""
    gaps = _centred(values)
    gaps /= unit_of(gaps)
    return np.asarray(gaps / np.sqrt(gaps @ gaps))


def _mean_difference(ways: Arrangements, deck: Floats, sign: int) -> Contrast:
    """With the values centred, the smaller group's sum settles the difference, so only it is dealt."""
    small = int(ways.sizes[0])
    weights = np.full(small, sign * (1 / ways.sizes).sum())
    response = ways.values(_centred(sign * (np.arange(ways.n) < small).astype(float)), lambda d: d @ weights, small)
    return _contrast(
        "difference", "mean", "difference in mean", ways, _centred(deck), lambda d: d @ weights, response, small
    )


def _mean_spread(ways: Arrangements, deck: Floats) -> Contrast:
    sizes = ways.sizes

    def share(dealt: Floats) -> Floats:
        sums = np.add.reduceat(dealt, (sizes.cumsum() - sizes)[:-1], axis=1)
        return np.asarray(np.square(sums) @ (1 / sizes[:-1]) + np.square(sums.sum(axis=1)) / sizes[-1])

    return _contrast(
        "spread of means", "mean", "eta squared", ways, _direction(deck), share, width=ways.n - int(sizes[-1])
    )


def association(first: Floats, second: Floats, given: Given, resamples: int, seed: int) -> Contrast:
    """The first column is shuffled against the second. Of a correlation, only the cross-product changes."""
    ways = Arrangements(sizes=np.ones(len(first), np.int64), resamples=resamples, seed=seed)
    if isinstance(given, UserFunction):

        def statistic(dealt: Floats) -> Floats:
            return _called(given, [dealt, np.broadcast_to(second, dealt.shape)])

        return _contrast("association", "", given.label, ways, first, statistic)
    deck, fixed = (_direction(Ranking(column).ranks() if given == "spearman" else column) for column in (first, second))
    return _contrast("association", given, CORRELATIONS[given], ways, deck, lambda d: np.clip(d @ fixed, -1, 1))


def within_pairs(columns: list[Floats], given: Given, resamples: int, seed: int) -> Contrast:
    """Each pair is swapped or not, which flips its difference's sign. A lone column is the differences."""
    if isinstance(given, str) and given not in ("mean", "median"):
        raise ModelError(f'Flipping signs tests a centre, not {given!r}. Use "mean", "median" or a function.')
    n = len(columns[0])
    ways = Arrangements(sizes=np.array([n]), flips=True, resamples=resamples, seed=seed)
    ones = np.ones(n)
    if isinstance(given, UserFunction) and len(columns) == 2:

        def statistic(signs: Floats) -> Floats:
            return _called(given, [np.where(side, *columns) for side in (signs > 0, signs < 0)])

        return _contrast("signs", "", given.label, ways, ones, statistic)
    deck = columns[0] - columns[1] if len(columns) == 2 else columns[0]
    if isinstance(given, UserFunction):
        return _contrast("signs", "", given.label, ways, deck, lambda d: _called(given, [d]))
    response = ways.values(ones, NAMED[given].of_rows, n) if given == "mean" else None
    return _contrast("signs", given, given, ways, deck, NAMED[given].of_rows, response)
