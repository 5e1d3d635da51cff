"""What a bootstrap estimates, as a function of the rows' counts: a named statistic or any function."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.assess.resampling import kernels
from ogive.core.arrays import EPSILON, Floats, Indices
from ogive.core.errors import DataError, ModelError, OgiveError
from ogive.inference.samples import unit_of
from ogive.inference.simulation.statistics import NAMED, QUANTILES, as_numbers, ask, quantile_or_gap

# From counts (resamples x rows) to values (resamples, or resamples x quantities), NaN where undefined.
OfCounts = Callable[[Floats], Floats]


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    """`shortcut` draws the replicates of a simple bootstrap without drawing its rows.

    `one_by_one` marks work done in Python for each resample, and `rough` says why BCa cannot serve.
    """

    names: tuple[str, ...]
    estimates: Floats
    of_counts: OfCounts
    shortcut: Callable[[np.random.Generator, int], Floats] | None = None
    one_by_one: bool = False
    rough: str = ""


def named_target(name: str, values: Floats) -> Target:
    """A statistic of one sample."""
    if name in QUANTILES:
        quantiles = _Quantiles(values, QUANTILES[name])
        return _target(NAMED[name].label, len(values), quantiles.of_counts, quantiles.draw)
    return _target(NAMED[name].label, len(values), _moments(name, values))


def difference_target(name: str, first: Floats, second: Floats) -> Target:
    """A statistic of the first sample less that of the second, whose rows follow the first's."""
    one, other, split = named_target(name, first), named_target(name, second), len(first)

    def of_counts(counts: Floats) -> Floats:
        return one.of_counts(counts[:, :split]) - other.of_counts(counts[:, split:])

    return _target(f"difference in {NAMED[name].label}", split + len(second), of_counts)


def correlation_target(x: Floats, y: Floats) -> Target:
    u, v = _standardised(x)[0], _standardised(y)[0]
    powers = np.array([np.ones(len(u)), u, v, u * u, v * v, u * v]).T

    def of_counts(counts: Floats) -> Floats:
        n, su, sv, suu, svv, suv = (counts @ powers).T
        spread = np.sqrt(_about_mean(suu, su, n)) * np.sqrt(_about_mean(svv, sv, n))
        return np.asarray(np.clip((suv - su * sv / n) / np.where(spread > 0, spread, np.nan), -1, 1))

    return _target("correlation", len(u), of_counts)


def _target(name: str, n: int, of_counts: OfCounts, shortcut: Any = None) -> Target:
    return Target(names=(name,), estimates=of_counts(np.ones((1, n))), of_counts=of_counts, shortcut=shortcut)


def _standardised(values: Floats) -> tuple[Floats, float, float]:
    """The values, their centre and their unit. The median keeps resamples that miss an outlier accurate."""
    centre = float(np.partition(values, len(values) // 2)[len(values) // 2])
    gaps = values - centre
    unit = unit_of(gaps)
    return gaps / unit, centre, unit


def _about_mean(squares: Floats, sums: Floats, n: Floats) -> Floats:
    """The sum of squared deviations, which is exactly zero for a resample of one value."""
    found = squares - sums * sums / n
    return np.where(found > 16 * EPSILON * squares, found, 0.0)


def _moments(name: str, values: Floats) -> OfCounts:
    gaps, centre, unit = _standardised(values)
    if name.endswith("variance") and unit < 1e-145:
        raise DataError("The values are too small to square. Use smaller units, or the standard deviation.")
    powers = np.array([np.ones(len(gaps)), gaps, gaps * gaps]).T

    def of_counts(counts: Floats) -> Floats:
        n, sums, squares = (counts @ powers).T
        if name == "mean":
            return np.asarray(centre + unit * (sums / n))
        variance = _about_mean(squares, sums, n) / (n - NAMED[name].fewest + 1)
        return np.asarray(unit * np.sqrt(variance) if name.endswith("sd") else unit * variance * unit)

    return of_counts


class _Quantiles:
    def __init__(self, values: Floats, shares: tuple[float, ...]) -> None:
        self._order = np.argsort(values)
        self._ordered, self._shares = values[self._order], np.array(shares)

    def of_counts(self, counts: Floats) -> Floats:
        found = np.empty((len(counts), len(self._shares)))
        kernels.counted_quantiles(np.ascontiguousarray(counts), self._order, self._ordered, self._shares, found)
        return quantile_or_gap(found)

    def draw(self, generator: np.random.Generator, resamples: int) -> Floats:
        """Replicates, in a time that does not grow with the rows.

        A resample is the sorted sample read at n uniform points. The k-th smallest of those is the sum of k
        exponential gaps over the sum of n + 1, so a few gamma draws give the order statistics that matter.
        """
        n = len(self._ordered)
        ranks = (n - 1) * self._shares
        needed, place = np.unique_inverse(np.append(np.floor(ranks), np.ceil(ranks)))
        gaps = np.diff(needed, prepend=-1, append=n)
        sums = generator.standard_gamma(gaps, (resamples, len(gaps))).cumsum(axis=1)
        points = (n * sums[:, place] / sums[:, -1:]).astype(np.int64)
        below, above = np.hsplit(self._ordered[np.minimum(points, n - 1)], 2)
        return quantile_or_gap(below + ranks % 1 * (above - below))


def function_target(function: Callable[..., Any], take: Callable[[Indices], Any], n: int, label: str) -> Target:
    """A user's function, called with the arguments that `take` makes of a resample's rows."""
    names, estimates = named_numbers(ask(function, *take(np.arange(n))), label)

    def of_rows(rows: Indices) -> Floats:
        return lined_up(ask(function, *take(rows)), names)

    return Target(names=names, estimates=estimates, of_counts=row_by_row(of_rows, len(names)), one_by_one=True)


def named_numbers(answer: Any, label: str) -> tuple[tuple[str, ...], Floats]:
    """The names and the values in a function's answer: a number, a sequence, a dict or a Series."""
    if isinstance(answer, Mapping | pd.Series):
        names = tuple(str(name) for name, _ in answer.items())
        if len(set(names)) < len(names):
            raise ModelError("Your function returned two numbers under one name. Give each its own.")
        return names, as_numbers([number for _, number in answer.items()])
    found = as_numbers(answer)
    return (label,) if len(found) == 1 else tuple(f"{label}[{k}]" for k in range(len(found))), found


def lined_up(answer: Any, names: tuple[str, ...], absent: float = np.nan) -> Floats:
    """A resample's answer, in the order of the sample's."""
    if isinstance(answer, Mapping | pd.Series):
        by_name = dict(zip(*named_numbers(answer, ""), strict=True))
        return np.array([by_name.get(name, absent) for name in names])
    found = as_numbers(answer)
    return found if len(found) == len(names) else np.full(len(names), np.nan)


def row_by_row(of_rows: Callable[[Indices], Floats], width: int) -> OfCounts:
    """`of_rows` applied to each resample. One on which it fails is undefined, and a check counts those."""

    def attempt(counts: Floats) -> Floats:
        try:
            return of_rows(kernels.repeated_rows(counts))
        except OgiveError:
            return np.full(width, np.nan)

    return lambda counts: np.array([attempt(row) for row in counts])
