"""Lagged columns that cannot see the future, and the refusal of those that can."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ogive.assess.backtesting.timeline import History, Timeline
from ogive.core.arguments import require_values
from ogive.core.arrays import Floats
from ogive.core.errors import DataError, ModelError, require_count
from ogive.core.wording import count
from ogive.data.columns import Factor
from ogive.data.formula.syntax import names_in
from ogive.data.formula.terms import sides
from ogive.data.table import Data, Table, as_frame
from ogive.models.sample import Sample

MOST_LAGS = 10_000
_FEWEST_MATCHES, _ROWS_SCREENED = 8, 200


def lagged(
    data: Data,
    columns: str | Sequence[str],
    lags: int | Iterable[int] = 1,
    *,
    time: str,
    group: str | None = None,
    horizon: int = 1,
    gap: int = 0,
) -> pd.DataFrame:
    """`data` with earlier values of `columns` added as `<column>_lag<k>`, its rows in the same order.

    A step is one distinct value of `time`, and each value of `group` has its own past. A forecast that
    reaches `horizon` steps beyond a `gap` can know nothing later than lag `horizon + gap`. So `lags=3` gives
    the three latest lags from that one, and a list gives exactly those lags, refusing any that is shorter.
    """
    frame = as_frame(data)
    table = Table(frame)
    wanted = _lags(lags, require_count("horizon", horizon) + require_count("gap", gap, least=0))
    timeline = Timeline.of(table, time, group)
    if timeline.repeats:
        raise DataError(
            f"Several rows share a value of {time}, so there is no one earlier value. Name the column "
            "that tells them apart with group=, or combine them into one row for each time."
        )
    names = require_values("columns", columns)
    for name in names:
        table.require(name, " to lag")
    added = dict[str, Any]()
    for lag in wanted:
        rows = timeline.rows_before(min(lag, table.n))
        added |= {f"{name}_lag{lag}": frame[name].array.take(rows, allow_fill=True) for name in names}
    if taken := [name for name in added if name in table.names]:
        raise DataError(f"The data already have a column {taken[0]!r}. Drop or rename it.")
    return pd.concat([frame, pd.DataFrame(added, frame.index, copy=False)], axis=1, sort=False)


def _lags(lags: int | Iterable[int], shortest: int) -> list[int]:
    if not isinstance(lags, Iterable):
        return list(range(shortest, shortest + require_count("lags", lags, most=MOST_LAGS)))
    wanted = sorted({require_count("lags", lag) for lag in lags})
    if not wanted:
        raise ModelError("lags= is empty. Give a count, or a list of lags.")
    if wanted[0] < shortest:
        raise ModelError(
            f"Lag {wanted[0]} would not be known {count(shortest, 'step')} ahead (horizon + gap). "
            f"Use lags of at least {shortest}."
        )
    return wanted


def stated_lag(name: str) -> int:
    """The lag in a name that `lagged` gave, or else 0."""
    column, _, lag = name.rpartition("_lag")
    return int(lag) if column and lag.isdecimal() else 0


def _numbers(table: Table, name: str) -> Floats:
    column = table.column(name)
    return np.where(column.codes < 0, np.nan, column.codes) if isinstance(column, Factor) else column


def require_known_lags(sample: Sample, timeline: Timeline, time: str, reach: int) -> None:
    """Refuse a predictor that is, by its values, the response of fewer than `reach` steps before."""
    table = sample.table
    sources = [name for name in names_in(sides(sample.spec.formula)[0]) if name in table.names]
    # In a series that repeats exactly, a long lag can equal a short one.
    names = [name for name in sample.design.inputs if name != time and stated_lag(name) < reach]
    if reach < 2 or not names:
        return
    history = History(timeline, np.column_stack([sample.y, *(_numbers(table, name) for name in sources)]))
    # A few rows rule out nearly every pair of a column and a lag, which a long horizon has thousands of.
    few = np.linspace(0, table.n - 1, _ROWS_SCREENED).astype(np.int64)
    screened = np.stack([_numbers(table.take(few), name) for name in names])[:, :, None]
    for lag in range(1, reach):
        earlier = history.back(few, lag)
        differs = ((screened < earlier) | (screened > earlier)).any(axis=1)
        for name, source in ((names[j], k) for j, k in np.argwhere(~differs)):
            if _same(_numbers(table, name), history.back(np.arange(table.n), lag)[:, source]):
                raise DataError(
                    f"{name} is the response of {count(lag, 'step')} before, which is not known "
                    f"{reach} steps ahead. Use lags of at least {reach}: give og.lagged the same "
                    "horizon= and gap=."
                )


def _same(values: Floats, earlier: Floats) -> bool:
    both = ~(np.isnan(values) | np.isnan(earlier))
    telling = both.sum() >= _FEWEST_MATCHES and values[both].min() < values[both].max()
    return bool(telling and (values == earlier)[both].all())
