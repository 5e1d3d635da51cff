"""The figures that describe one column, and their working."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Floats, Mask
from ogive.core.errors import DataError
from ogive.core.working import Step, call, step, symbol, value
from ogive.data.columns import Column, Factor, Label, level_name
from ogive.data.table import Data, Table, has_columns, in_own_order, refuse_partitioned
from ogive.inference.description.shape import Ordered, box_of, hinge_places, hinges, quantile, skewness
from ogive.inference.hypothesis.steps import MOST_TERMS, digits_for, long_sum
from ogive.inference.moments import LARGEST, mean_and_sd
from ogive.inference.values import name_of

NAN = math.nan
_QUARTILES = (0, 0.25, 0.5, 0.75, 1)


def is_one_sample(data: Data) -> bool:
    if isinstance(data, list | tuple | range):
        return not any(isinstance(item, list | tuple | dict | np.ndarray) for item in data[:5])
    return not has_columns(data) and (len(getattr(data, "shape", ())) == 1 or hasattr(data, "null_count"))


def as_data(data: Data, name: str = "x") -> Data:
    """A lone sample, or a matrix, as a frame. Anything else is left for `Table` to read."""
    refuse_partitioned(data)
    if is_one_sample(data):
        series = in_own_order(data.to_pandas()) if hasattr(data, "to_pandas") else pd.Series(data)
        return series.to_frame(name_of(data, name))
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return pd.DataFrame(data, columns=[f"x{k + 1}" for k in range(data.shape[1])])
    return data


def table_with_rows(data: Data) -> Table:
    table = Table.of(as_data(data))
    if not table.n or not table.names:
        raise DataError(f"The data have no {'rows' if table.names else 'columns'}. Give a table with some values.")
    return table


def is_usable(values: Floats) -> Mask:
    """Which values are neither missing nor infinite, nor so large that sums of them would be."""
    return np.abs(values) <= LARGEST


@dataclass(frozen=True, slots=True)
class Profile:
    """One row of `describe`'s table. A figure that does not apply is NaN."""

    n: int
    missing: int
    mean: float = NAN
    median: float = NAN
    sd: float = NAN
    variance: float = NAN
    min: float = NAN
    q1: float = NAN
    q3: float = NAN
    max: float = NAN
    range: float = NAN
    iqr: float = NAN
    skew: float = NAN
    outliers: float = NAN
    shape: str = ""
    infinite: int = 0
    distinct: int = 0
    mode: str = ""
    mode_count: float = NAN


def profile_of_counts(levels: Sequence[Label], counts: Array, rows: int) -> Profile:
    if not (n := int(counts.sum())):
        return Profile(0, rows)
    mode = level_name(levels[int(counts.argmax())])
    distinct = int(np.count_nonzero(counts))
    return Profile(n, rows - n, distinct=distinct, mode=mode, mode_count=int(counts.max()))


def profile_of(column: Column, ddof: int) -> Profile:
    if isinstance(column, Factor):
        return profile_of_counts(column.levels, column.counts(), len(column))
    ordered = column[is_usable(column)]
    missing = int(np.count_nonzero(np.isnan(column)))
    ordered.sort()
    n, infinite = len(ordered), len(column) - len(ordered) - missing
    if not n:
        return Profile(0, missing, infinite=infinite)
    mean, sd = mean_and_sd(ordered, ddof) if n > ddof else (mean_and_sd(ordered, 0)[0], NAN)
    distinct = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1])) if sd else 1
    skew = skewness(ordered) if distinct > 1 else NAN
    return profile_of_numbers(ordered, (mean, sd, skew), missing, infinite, distinct, len(box_of(ordered).outliers))


def places_read(n: int) -> set[int]:
    """The only places among `n` sorted values that a profile and its working look at."""
    places = [*(share * (n - 1) for share in _QUARTILES), *hinge_places(n), *range(min(n, MOST_TERMS))]
    return {min(int(place) + step, n - 1) for place in places for step in (0, 1)}


def profile_of_numbers(
    ordered: Ordered, moments: tuple[float, float, float], missing: int, infinite: int, distinct: int, outliers: int
) -> Profile:
    mean, sd, skew = moments
    low, q1, median, q3, high = (quantile(ordered, share) for share in _QUARTILES)
    return Profile(
        n=len(ordered),
        missing=missing,
        mean=mean,
        median=median,
        sd=sd,
        variance=sd * sd,
        min=low,
        q1=q1,
        q3=q3,
        max=high,
        range=high - low,
        iqr=q3 - q1,
        skew=skew,
        outliers=outliers,
        shape=_shape(skew, distinct),
        infinite=infinite,
        distinct=distinct,
    )


def _shape(skew: float, distinct: int) -> str:
    if distinct < 3:
        return "constant" if distinct == 1 else "two-valued"
    return "symmetric" if abs(skew) < 0.5 else "right-skewed" if skew > 0 else "left-skewed"


def number_steps(name: str, ordered: Ordered, profile: Profile, ddof: int) -> list[Step]:
    n = profile.n
    digits = digits_for(profile.mean, profile.sd) if profile.sd > 0 else 6
    mean = value(profile.mean, digits)
    added = long_sum(n, lambda k: value(ordered[k], digits + 2))
    steps = [step(f"{name}: the mean is the sum over n", added / n, mean)]
    if n > ddof:
        note = f"The variance is the sum of squared deviations over n{' - 1' * ddof}"
        squares = long_sum(n, lambda k: (value(ordered[k], digits + 2) - mean) ** 2)
        steps.append(step(note, symbol("s") ** 2, squares / (value(n) - 1 if ddof else n), profile.variance))
        steps.append(step("", symbol("s"), call("sqrt", profile.variance), profile.sd))
    return steps + _quartile_steps(ordered, digits + 2) + _fence_steps(ordered, digits)


def _quartile_steps(ordered: Ordered, digits: int) -> list[Step]:
    steps = [step("The quantile p is at position 1 + (n - 1) p of the sorted values")]
    for label, share in (("q1", 0.25), ("median", 0.5), ("q3", 0.75)):
        place = share * (len(ordered) - 1)
        below, above = (value(ordered[k], digits) for k in (math.floor(place), math.ceil(place)))
        between = [below + value(place % 1) * (above - below)] if place % 1 else []
        steps.append(step("", symbol(label, rf"\text{{{label}}}"), *between, value(quantile(ordered, share), digits)))
    return steps


def _fence_steps(ordered: Ordered, digits: int) -> list[Step]:
    low, high = hinges(ordered)
    reach = value(1.5) * (value(high, digits + 2) - value(low, digits + 2))
    return [
        step("Outliers lie beyond 1.5 box lengths from the hinges, the medians of the two halves"),
        step("", value(low, digits + 2) - reach, value(low - 1.5 * (high - low), digits)),
        step("", value(high, digits + 2) + reach, value(high + 1.5 * (high - low), digits)),
    ]
