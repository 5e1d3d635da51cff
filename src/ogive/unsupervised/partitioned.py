"""The rows of a Dask frame as points, which stay in their partitions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar, cast

import numpy as np

from ogive.core.arrays import Floats, Indices
from ogive.core.blocks import Check
from ogive.core.errors import DataError, require_choice
from ogive.core.parts import Held, Parts
from ogive.data.columns import Factor
from ogive.data.partitions.frames import empty_like, examined_rows, excerpt, joined, runnable, tables_of
from ogive.data.roles import FEWEST_FOR_ID, is_whole
from ogive.data.table import Data, Table, is_partitioned
from ogive.unsupervised.points import Intake, Missing, Points, _completed, _without, settle_gaps, take_in
from ogive.unsupervised.selection import Selection, named

U = TypeVar("U")


@dataclass(frozen=True, slots=True)
class Tall:
    """A matrix in partitions. Indexing it with rising positions fetches those rows."""

    parts: Parts[Floats]
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.parts.n, self.width

    def __len__(self) -> int:
        return self.parts.n

    def __getitem__(self, rows: Indices) -> Floats:
        return np.concatenate(self.parts.at(rows, operator.getitem))


def held(matrix: Floats | Tall) -> Held[Floats]:
    return matrix.parts if isinstance(matrix, Tall) else matrix


@dataclass(frozen=True, slots=True, kw_only=True)
class TallPoints(Points):
    """`matrix` is a `Tall`, and `table` only a sample. `data` is the user's frame."""

    parts: Parts[Points]
    data: Data

    def row_number(self, place: int) -> int:
        return self.parts.at(np.array([place]), lambda own, rows: own.row_number(int(rows[0])))[0]


def summary_of(points: Points, summary: Callable[[Points], U], merge: Callable[[U, U], U] = operator.add) -> U:
    return points.parts.total(summary, merge) if isinstance(points, TallPoints) else summary(points)


def fitting(checks: Sequence[Check], points: Points | None) -> Sequence[Check]:
    """The checks, with remedies that run on the data that the points came from."""
    return runnable(checks, len(points.matrix)) if isinstance(points, TallPoints) else checks


def points_of(data: Data, columns: str | Iterable[str] | None, missing: Missing, seed: int) -> tuple[Intake, Points]:
    """As `take_in`, for rows in memory or in partitions."""
    if not is_partitioned(data):
        return take_in(data, columns, missing)
    require_choice("missing", missing, ("auto", "drop", "impute"))
    columns = None if columns is None else named(columns)
    for name in columns or ():
        Table(empty_like(data)).require(name, " for columns=")
    tables = tables_of(data, columns, spare_crowded=True)
    if tables.n == 1:
        raise DataError("The data have only one row, so nothing varies. Give at least two.")
    some = joined(tables.at(examined_rows(tables.n, len(data.columns), seed), excerpt))
    selection = _selected(tables, some, columns)
    if selection.left_out:
        tables = tables_of(data, selection.kinds)
    intake = settle_gaps(selection, tables.n, tables.total, missing, chosen=columns is None)
    parts = tables.map(partial(_points, intake.selection, intake.fill))
    parts = parts.sized(parts.each(lambda own: len(own.matrix))) if intake.dropped else parts
    tall = Tall(parts.map(operator.attrgetter("matrix")), len(intake.names))
    return intake, TallPoints(some, cast(Floats, tall), parts=parts, data=data)


def _points(selection: Selection, fill: Floats | None, table: Table) -> Points:
    return _completed(table, selection.numbers(table), fill)


def _extremes(table: Table) -> Table:
    """The rows that hold each numeric column's two ends."""
    numeric = [column for column in map(table.column, table.names) if not isinstance(column, Factor)]
    ends = [end(column) for column in numeric if not np.isnan(column).all() for end in (np.nanargmin, np.nanargmax)]
    return excerpt(table, np.unique([0, *ends]))


def _selected(tables: Parts[Table], some: Table, columns: list[str] | None) -> Selection:
    """Judged on the sample and the extreme rows, so that a column which seldom varies is still seen to."""
    both = joined([some, tables.total(_extremes, lambda *pair: _extremes(joined(pair)))])
    seen = excerpt(both, np.unique(both.positions, return_index=True)[1])
    selection = Selection.of(seen, columns, categories=False)

    def numbers_the_rows(name: str) -> bool:
        values = seen.numbers(name, "this method")
        return bool(np.ptp(values) + 1 == tables.n and is_whole(values) and len(np.unique(values)) == seen.n)

    sampled = columns is None and FEWEST_FOR_ID <= seen.n < tables.n and len(selection.kinds) > 1
    return _without(selection, np.array([sampled and numbers_the_rows(name) for name in selection.kinds]), "id")
