"""Rows placed in time, and what was known of each series at an earlier step."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.core.arrays import Array, Floats, Indices
from ogive.data.table import Table


@dataclass(frozen=True)
class Timeline:
    """`moments` are the distinct times in order. Each row has a step among them and a series, or -1."""

    moments: Floats
    steps: Indices
    series: Indices

    @classmethod
    def of(cls, table: Table, time: str, group: str | None, moments: Floats | None = None) -> Timeline:
        times = table.times(time)
        known = np.isfinite(times)
        moments = np.unique(times[known]) if moments is None else moments
        codes = np.zeros(table.n, np.int64)
        if group is not None:
            table.require(group, " for group=")
            codes += table.factor(group).codes
        return cls(moments, np.where(known, np.searchsorted(moments, times), -1), codes)

    @cached_property
    def keys(self) -> Indices:
        """One number for each series and step, in order of time within a series. -1 if either is missing."""
        placed = (self.steps >= 0) & (self.series >= 0)
        return np.where(placed, self.series * len(self.moments) + self.steps, -1)

    @cached_property
    def _sorted(self) -> tuple[Indices, Indices]:
        """The rows that have a key, in its order, and their keys."""
        order = np.argsort(self.keys, kind="stable")[np.count_nonzero(self.keys < 0) :]
        return order, self.keys[order]

    @property
    def repeats(self) -> bool:
        """Whether some series has several rows at one time."""
        return not np.diff(self._sorted[1]).all()

    def rows_before(self, lag: int) -> Indices:
        """For every row, the row of its series `lag` steps earlier, or -1. No series may repeat a time."""
        order, keys = self._sorted
        rows = np.full(len(self.steps), -1)
        # Unless the series has holes, that row is `lag` places back, and needs no search.
        found, wanted = np.roll(order, lag), keys - lag
        holes = np.flatnonzero(np.roll(keys, lag) != wanted)
        places = np.searchsorted(keys, wanted[holes])
        found[holes] = np.where(keys[places] == wanted[holes], order[places], -1)
        rows[order] = found
        rows[self.steps < lag] = -1
        return rows


class History:
    """The mean of some values (rows x columns) for each series at each step."""

    def __init__(self, timeline: Timeline, values: Array) -> None:
        self._timeline = timeline
        # The first key is always -1, where searches that find nothing end.
        self._keys, cell = np.unique_inverse(np.append(timeline.keys, -1))
        sums = np.stack([np.bincount(cell[:-1], column, len(self._keys)) for column in values.T], axis=1)
        self._means = sums / np.bincount(cell)[:, None]

    def at(self, rows: Indices, steps: Indices | int, *, or_before: bool = False) -> Floats:
        """The values of the rows' series at those steps, or NaN where it has none."""
        first = self._timeline.series[rows] * len(self._timeline.moments)
        wanted = first + steps
        place = np.maximum(np.searchsorted(self._keys, wanted, "right") - 1, 0)
        key = self._keys[place]
        found = (first >= 0) & (key >= first) & (or_before | (key == wanted))
        return np.where(found[:, None], self._means[place], np.nan)

    def back(self, rows: Indices, lag: int) -> Floats:
        """The values of the rows' series `lag` steps before them."""
        return self.at(rows, self._timeline.steps[rows] - lag)
