"""What a bootstrap estimates, as a function of the rows' counts: a named statistic or any function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg

from ogive.assess.resampling import kernels
from ogive.assess.resampling.functions import UserFunction, lined_up, named_numbers
from ogive.core.arrays import EPSILON, Array, Floats, Indices, spans
from ogive.core.errors import DataError, OgiveError
from ogive.inference.moments import unit_of
from ogive.inference.simulation.statistics import NAMED, QUANTILES, quantile_or_gap

# A function that takes `axis` is given this many values at once, so that what it makes of them stays in the cache.
CELLS_A_CALL = 2**17

# From counts (resamples x rows) to values (resamples, or resamples x quantities), NaN where undefined.
OfCounts = Callable[[Floats], Floats]
Shortcut = Callable[[np.random.Generator, int], Floats]


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    """A statistic of sums has each row's `terms`, and `of_counts` is then given each resample's sums of those.

    `shortcut` draws the replicates of a simple bootstrap without drawing its rows. `one_by_one` marks work
    done in Python for each resample, and `rough` says why BCa cannot serve.
    """

    names: tuple[str, ...]
    estimates: Floats
    of_counts: OfCounts
    terms: Floats | None = None
    shortcut: Shortcut | None = None
    one_by_one: bool = False
    rough: str = ""


def _of_sums(name: str, terms: Floats, of_sums: OfCounts) -> Target:
    return Target(names=(name,), estimates=of_sums(terms.sum(axis=0)[None]), of_counts=of_sums, terms=terms)


def named_target(name: str, values: Floats) -> Target:
    """A statistic of one sample."""
    if name not in QUANTILES:
        return _moments(name, values)
    quantiles = _Quantiles(values, QUANTILES[name])
    estimates = quantiles.of_counts(np.ones((1, len(values))))
    return Target(
        names=(NAMED[name].label,), estimates=estimates, of_counts=quantiles.of_counts, shortcut=quantiles.draw
    )


def difference_target(name: str, first: Floats, second: Floats) -> Target:
    """A statistic of the first sample less that of the second, whose rows follow the first's."""
    one, other = named_target(name, first), named_target(name, second)
    split, terms = len(first), None
    if one.terms is not None and other.terms is not None:
        split = one.terms.shape[1]
        terms = np.asfortranarray(linalg.block_diag(one.terms, other.terms), float)
    return Target(
        names=(f"difference in {NAMED[name].label}",),
        estimates=one.estimates - other.estimates,
        of_counts=lambda counts: one.of_counts(counts[:, :split]) - other.of_counts(counts[:, split:]),
        terms=terms,
    )


def correlation_target(x: Floats, y: Floats) -> Target:
    u, v = _about_median(x)[0], _about_median(y)[0]

    def of_sums(sums: Floats) -> Floats:
        n, su, sv, suu, svv, suv = sums.T
        spread = np.sqrt(_about_mean(suu, su, n)) * np.sqrt(_about_mean(svv, sv, n))
        return np.asarray(np.clip((suv - su * sv / n) / np.where(spread > 0, spread, np.nan), -1, 1))

    return _of_sums("correlation", np.array([np.ones(len(u)), u, v, u * u, v * v, u * v]).T, of_sums)


def _about_median(values: Floats) -> tuple[Floats, float, float]:
    """The values rescaled, their centre and their unit. The median keeps resamples that miss an outlier accurate."""
    centre = float(np.partition(values, len(values) // 2)[len(values) // 2])
    gaps = values - centre
    unit = unit_of(gaps)
    return gaps / unit, centre, unit


def _about_mean(squares: Floats, sums: Floats, n: Floats) -> Floats:
    """The sum of squared deviations, which is exactly zero for a resample of one value."""
    found = squares - sums * sums / n
    return np.where(found > 16 * EPSILON * squares, found, 0.0)


def _moments(name: str, values: Floats) -> Target:
    gaps, centre, unit = _about_median(values)
    if name.endswith("variance") and unit < 1e-145:
        raise DataError("The values are too small to square. Use smaller units, or the standard deviation.")

    def of_sums(sums: Floats) -> Floats:
        n = sums[:, 0]
        if name == "mean":
            return np.asarray(centre + unit * (sums[:, 1] / n))
        variance = _about_mean(sums[:, 2], sums[:, 1], n) / (n - NAMED[name].fewest + 1)
        return np.asarray(unit * np.sqrt(variance) if name.endswith("sd") else unit * variance * unit)

    powers = [np.ones(len(gaps)), gaps] + ([] if name == "mean" else [gaps * gaps])
    return _of_sums(NAMED[name].label, np.array(powers).T, of_sums)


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


def function_target(function: UserFunction, take: Callable[[Indices], Sequence[Any]], n: int) -> Target:
    """A user's function, called with the arguments that `take` makes of a resample's rows."""
    names, estimates = named_numbers(function(*take(np.arange(n))), function.label)
    of_counts = row_by_row(lambda rows: lined_up(function(*take(rows)), names), len(names))
    return Target(names=names, estimates=estimates, of_counts=of_counts, one_by_one=True)


def samples_target(function: UserFunction, samples: Sequence[Array], *, paired: bool) -> Target:
    """A user's function of columns that share their rows, or of two samples whose rows follow one another."""
    firsts = [0, 0 if paired else len(samples[0])]
    parts = [(values, slice(first, first + len(values))) for values, first in zip(samples, firsts, strict=False)]

    def take(rows: Indices) -> list[Array]:
        if paired:
            return [values[rows] for values in samples]
        split = np.searchsorted(rows, firsts[1])
        return [samples[0][rows[:split]], samples[1][rows[split:] - firsts[1]]]

    def of_some(counts: Floats) -> Floats:
        even = len(counts) > 1 and not any(np.ptp(counts[:, span].sum(axis=1)) for _, span in parts)
        found = function.together([_matrix(values, counts[:, span]) for values, span in parts]) if even else None
        return target.of_counts(counts).ravel() if found is None else found

    def of_counts(counts: Floats) -> Floats:
        size = max(CELLS_A_CALL // counts.shape[1], 1)
        return np.concatenate([of_some(counts[some]) for some in spans(len(counts), size)])

    target = function_target(function, take, parts[-1][1].stop)
    if not function.takes_axis or len(target.names) > 1:
        return target
    return replace(target, of_counts=of_counts, one_by_one=False)


def _matrix(values: Array, counts: Floats) -> Array:
    """A row for each resample. All have the same size."""
    places = kernels.repeated_rows(counts.ravel()).reshape(len(counts), -1)
    return np.asarray(np.tile(values, len(counts)).take(places))


def row_by_row(of_rows: Callable[[Indices], Sequence[float]], width: int) -> OfCounts:
    """`of_rows` applied to each resample. One on which it fails is undefined, and a check counts those."""

    def attempt(counts: Floats) -> Sequence[float]:
        try:
            return of_rows(kernels.repeated_rows(counts))
        except OgiveError:
            return [np.nan] * width

    return lambda counts: np.array([attempt(row) for row in counts])
