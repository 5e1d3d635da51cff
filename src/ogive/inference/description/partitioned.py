"""`describe` for a Dask frame. Every figure is exact, except the count of a very large number of distinct values."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Floats, Indices, extremes, spans
from ogive.core.errors import DataError
from ogive.core.parts import Parts, glimpse, itemwise
from ogive.core.wording import listing
from ogive.data.columns import Column, Factor, Label, as_factor, level_name
from ogive.data.partitions.frames import MOST_LEVELS, examined_rows, sample_remark, tables_of, with_glimpse
from ogive.data.partitions.ranks import order_statistics
from ogive.data.table import Data, Table
from ogive.inference.description.describe import Description, groups_of, require_groups
from ogive.inference.description.profile import (
    Profile,
    is_usable,
    places_read,
    profile_of_counts,
    profile_of_numbers,
)
from ogive.inference.description.shape import Ordered, fences
from ogive.inference.hypothesis.result import Question
from ogive.inference.moments import is_tame, mean_and_sd, unit_of

MOST_PROFILES = 5000
# Distinct values are counted exactly in a table of up to this many cells, whose hashes can all be held at once.
MOST_CELLS_HASHED = 2**22
# Past that, a partition's summary has this many hashes at most, since a dozen summaries may wait on one worker.
_MOST_HASHES, _FEWEST_A_PROFILE = 2**19, 1000
_MOST_COUNTS = 5_000_000
# Dask's workers hand freed memory back at once, so arithmetic on longer stretches spends its time asking for more.
_STRETCH = 8000

Key = tuple[str, str]


def _smallest(hashes: Array, room: int) -> Array:
    """The smallest that differ. It sorts in place, which is many times quicker here than `np.unique`."""
    hashes.sort()
    return np.append(hashes[:1], hashes[1 + np.flatnonzero(hashes[1:] != hashes[:-1])[: room - 1]])


def _usable_of(values: Floats) -> Floats:
    return values if is_tame(values) else values[is_usable(values)]


@dataclass(frozen=True, slots=True)
class _Outline:
    """Some rows of a column. `hashes` are the `room` smallest of its values', which tell how many differ."""

    rows: int
    n: int
    missing: int
    hashes: Array
    room: int
    low: float = math.inf
    high: float = -math.inf
    mean: float = 0.0

    @classmethod
    def of(cls, column: Column, room: int) -> _Outline:
        if isinstance(column, Factor):
            n, names = int(column.counts().sum()), np.array([level_name(one) for one in column.used().levels], object)
            return cls(len(column), n, len(column) - n, _smallest(pd.util.hash_array(names), room), room)
        values = _usable_of(column)
        hashes = np.empty(len(values), np.uint64)
        for rows in spans(len(values), _STRETCH):
            hashes[rows] = pd.util.hash_array(values[rows] + 0.0)  # Zero has two signs.
        figures = (*extremes(values), mean_and_sd(values, 0)[0]) if len(values) else ()
        return cls(len(column), len(values), int(np.isnan(column).sum()), _smallest(hashes, room), room, *figures)

    def __add__(self, other: _Outline) -> _Outline:
        n, hashes = self.n + other.n, _smallest(np.append(self.hashes, other.hashes), self.room)
        mean = self.mean + (other.mean - self.mean) * (other.n / max(n, 1))
        ends = min(self.low, other.low), max(self.high, other.high)
        return _Outline(self.rows + other.rows, n, self.missing + other.missing, hashes, self.room, *ends, mean)

    @property
    def is_exact(self) -> bool:
        return len(self.hashes) < self.room

    @property
    def distinct(self) -> int:
        """From how close to zero the smallest hashes lie. An estimate that may be all the values is taken to be."""
        if self.is_exact:
            return len(self.hashes)
        estimate = (self.room - 1) * 2.0**64 / float(self.hashes[-1])
        return self.n if estimate > self.n * (1 - 4 / math.sqrt(self.room)) else round(estimate)


@dataclass(frozen=True, slots=True)
class _Landmarks:
    """Sorted values of which only a few are known."""

    n: int
    known: Mapping[int, float]

    def __len__(self) -> int:
        return self.n

    def __getitem__(self, place: int) -> float:
        return self.known[place]


def _grouped(by: str | None, names: Sequence[str], table: Table) -> Iterator[tuple[Key, Column]]:
    for group, rows in groups_of(table, by).items():
        for name in names:
            yield (name, group), table.column(name)[rows]


def _first_look(
    by: str | None, counted: Sequence[str], others: Sequence[str], room: int, table: Table
) -> dict[Key, Any]:
    """The counts of the columns `counted`, with the missing rows first, and the outlines of the others."""
    factors = ((key, as_factor(column)) for key, column in _grouped(by, counted, table))
    found: dict[Key, Any] = {key: np.append(np.sum(own.codes < 0), own.counts()) for key, own in factors}
    return found | {key: _Outline.of(column, room) for key, column in _grouped(by, others, table)}


def _usable(by: str | None, names: Sequence[str], table: Table) -> Mapping[Any, Floats]:
    return {key: _usable_of(np.asarray(own)) for key, own in _grouped(by, names, table)}


def _powers(about: Mapping[Key, tuple[float, ...]], every: Mapping[Key, Floats]) -> dict[Key, Floats]:
    """The sums of the first three powers about a rough mean, and the count beyond the fences."""
    found = {key: np.zeros(4) for key in about.keys() & every.keys()}
    for key in found:
        mean, unit, low, high = about[key]
        for rows in spans(len(every[key]), _STRETCH):
            values = every[key][rows]
            z = values / unit - mean / unit
            found[key] += z.sum(), z @ z, (z * z) @ z, np.count_nonzero((values < low) | (values > high))
    return found


def _of_numbers(outline: _Outline, ordered: Ordered, sums: Floats, ddof: int) -> Profile:
    n, ends = outline.n, np.array([outline.low, outline.high])
    slip, second, third = (sums[:3] / n).tolist()
    mean, spread, skew = outline.low, 0.0, math.nan
    if mean_and_sd(ends)[1]:
        mean, spread = outline.mean + slip * unit_of(ends), second - slip**2
        skew = (third - 3 * slip * second + 2 * slip**3) / spread**1.5
    sd = math.sqrt(spread * n / (n - ddof)) * unit_of(ends) if n > ddof else math.nan
    counts = (outline.missing, outline.rows - n - outline.missing, outline.distinct if spread else 1, int(sums[3]))
    return profile_of_numbers(ordered, (mean, sd, skew), *counts)


def _group_names(tables: Parts[Table], by: str | None) -> list[str]:
    if by is None:
        return [""]
    some = glimpse(tables)
    most = MOST_PROFILES // len(some.names) + 1
    found = tables.total(lambda table: set(table.factor(by).used().levels[:most]), operator.or_)
    require_groups(by, len(found), len(some.names), MOST_PROFILES, at_least=True)
    column = some.column(by)
    levels = [one for one in column.levels if one in found] if isinstance(column, Factor) else sorted(found)
    return list(map(level_name, levels))


def describe_partitions(data: Data, by: str | None, ddof: int, question: Question) -> Description:
    tables = tables_of(data, spare_crowded=True)
    tables = with_glimpse(tables, examined_rows(tables.n, len(data.columns), 0))
    some, groups = glimpse(tables), _group_names(tables, by)
    columns = {name: some.column(name) for name in some.names if name != by}
    numeric = [name for name, column in columns.items() if not isinstance(column, Factor)]
    shared = [name for name in columns if some.kind(name) == "boolean" or some.frame()[name].dtype == "category"]
    levels = {name: own for name in shared if len(own := as_factor(columns[name]).levels) * len(groups) <= _MOST_COUNTS}
    outlined = [name for name in columns if name not in levels]
    room = tables.n + 1
    if tables.n * len(outlined) > MOST_CELLS_HASHED:
        room = max(_MOST_HASHES // (len(outlined) * len(groups)), _FEWEST_A_PROFILE)
    found = tables.total(partial(_first_look, by, list(levels), outlined, room), itemwise(operator.add))

    sizes = {(name, group): n for name in numeric for group in groups if (n := found[name, group].n)}
    values = tables.map(partial(_usable, by, numeric))
    known = order_statistics(values, sizes, {key: places_read(n) for key, n in sizes.items()})
    ordered = {key: _Landmarks(n, known[key]) for key, n in sizes.items()}
    units = {key: unit_of(np.array([found[key].low, found[key].high])) for key in sizes}
    about = {key: (found[key].mean, units[key], *fences(ordered[key])) for key in sizes}
    sums = values.total(partial(_powers, about), itemwise(np.add)) if sizes else {}

    def profile(key: Key) -> Profile:
        own = found[key]
        if key[0] in levels:
            return profile_of_counts(levels[key[0]], own[1:], int(own.sum()))
        if key in sizes:
            return _of_numbers(own, ordered[key], sums[key], ddof)
        return Profile(own.n, own.missing, infinite=own.rows - own.n - own.missing, distinct=own.distinct)

    profiles = {(name, group): profile((name, group)) for name in columns for group in groups}
    first = [profiles[next(iter(columns)), group] for group in groups]
    used = sum(own.n + own.missing + own.infinite for own in first)
    rows: dict[str, Indices | slice] = dict.fromkeys(groups, slice(0)) | groups_of(some, by)
    kinds = {name: some.kind(name) for name in columns}
    tallies = {name: (own, {group: found[name, group][1:] for group in groups}) for name, own in levels.items()}
    rough = [name for name in outlined if not all(found[name, group].is_exact for group in groups)]
    return PartitionedDescription(
        some.frame(), columns, kinds, by or "", rows, profiles, used, ddof, question, tables, tallies, ordered, rough
    )


def _value_counts(by: str | None, name: str, table: Table) -> dict[tuple[Label, str], int]:
    factors = {group: as_factor(column) for (_, group), column in _grouped(by, [name], table)}
    return {
        (level, group): k for group, own in factors.items() for level, k in zip(own.levels, own.counts(), strict=True)
    }


@dataclass(frozen=True, eq=False, repr=False)
class PartitionedDescription(Description):
    """The frame, the columns and the groups are those of a sample, for the plots. The figures are of all the rows."""

    _tables: Parts[Table]
    _tallies: Mapping[str, tuple[Sequence[Label], Mapping[str, Array]]]
    _landmarks: Mapping[Key, Ordered]
    _estimated: Sequence[str]

    @property
    def dropped(self) -> int:
        return self._tables.n - self._used

    def _is_counted(self, name: str) -> bool:
        return name in self._tallies

    def _tally(self, name: str, groups: list[str]) -> tuple[Sequence[Label], Mapping[str, Array]]:
        if name in self._tallies:
            return self._tallies[name]
        distinct = sum(self._profiles[name, group].distinct for group in self._groups)
        if isinstance(self._columns[name], Factor) or distinct > MOST_LEVELS:
            raise DataError(f"{name!r} has too many different values to list. Use data[{name!r}].value_counts().")
        found = self._tables.total(partial(_value_counts, self.by or None, name), itemwise(operator.add))
        levels = sorted({level for level, _ in found})
        return levels, {group: np.array([found.get((one, group), 0) for one in levels]) for group in groups}

    def _ordered(self, key: Key) -> Ordered:
        return self._landmarks[key]

    def _remarks(self) -> list[str]:
        said = sample_remark("Histograms and boxplots show", len(self._frame), self._tables.n, 0)
        rough = [f"The count of distinct values is an estimate for {listing(self._estimated, most=4)}."]
        return [*super()._remarks(), *rough * bool(self._estimated), *said]
