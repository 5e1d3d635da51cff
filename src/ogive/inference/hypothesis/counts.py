"""Tables of counts, from counts as people hold them or from the rows themselves."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats, Indices
from ogive.core.blocks import Check, Grid, Status
from ogive.core.calls import written
from ogive.core.errors import DataError
from ogive.core.wording import listing, number, percent, shorten
from ogive.data.columns import Factor, level_name
from ogive.data.table import as_frame
from ogive.inference.samples import Columns, Source, read_columns
from ogive.inference.values import column_of, floats_of, name_of

MOST_CELLS = 1_000_000
MOST_CASES = 10**15
FEWEST_TAKEN_FOR_ROWS = 20
_TOTALS = {"all", "total", "sum"}


@dataclass(frozen=True, kw_only=True, eq=False)
class Counts(Source):
    """Counts by the levels of two variables, or in a single row by those of one."""

    cells: Indices
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    names: tuple[str, str] = ("", "")
    emptied: tuple[str, ...] = ()  # Rows and columns that were left out because they had no cases.

    @property
    def n(self) -> int:
        return int(self.cells.sum())

    @property
    def subject(self) -> str:
        return " by ".join(filter(None, self.names[::-1]))

    @cached_property
    def independent(self) -> Floats:
        """The counts to expect, with these margins, if rows and columns are independent."""
        return np.outer(self.cells.sum(1) / self.n, self.cells.sum(0))

    def label(self, axis: int, position: int) -> str:
        """A row's or a column's name for a sentence."""
        level = (self.rows, self.columns)[axis][position]
        return f"{self.names[axis]} = {level}" if self.names[axis] else level

    def frame(self, values: Floats | Indices) -> pd.DataFrame:
        rows, columns = (name or None for name in self.names)
        rows = f"{rows} (rows)" if rows in self.columns else rows  # Or the frame could not be flattened.
        return pd.DataFrame(values, pd.Index(self.rows, name=rows), pd.Index(self.columns, name=columns))

    def grid(self) -> Grid:
        shares = self.cells / self.cells.sum(1, keepdims=True)
        rows = [
            [shorten(name, 20), *(f"{self.cells[i, j]:,} ({percent(share)})" for j, share in enumerate(shares[i, :5]))]
            for i, name in enumerate(self.rows[:12])
        ]
        note = f"Counts of {self.names[1] or 'each column'}, with each one's share of its row."
        if len(self.rows) > 12 or len(self.columns) > 5:
            note += f" This is a corner of {len(self.rows):,} rows and {len(self.columns):,} columns."
        return Grid([shorten(name, 16) for name in (self.names[0], *self.columns[:5])], rows, note=note)

    def two_way(self) -> Counts:
        """The table without empty rows and columns, which must leave two of each."""
        rows, columns = self.cells.any(axis=1), self.cells.any(axis=0)
        if min(rows.sum(), columns.sum()) < 2:
            name = self.names[bool(rows.sum() > 1)]
            which = f"{name} has only one level" if name else "the table has cases in only one row or column"
            raise DataError(f"An association needs two levels of each variable, but {which}. Check the data.")
        labels = np.array(self.rows + self.columns, object)
        return dataclasses.replace(
            self,
            cells=self.cells[np.ix_(rows, columns)],
            rows=tuple(labels[: len(self.rows)][rows]),
            columns=tuple(labels[len(self.rows) :][columns]),
            emptied=tuple(labels[~np.append(rows, columns)]),
        )

    def same_call(self, function: str, **options: object) -> str:
        if self.formula or self.cells.size > 12:
            return self.call(function, **options)
        return written(function, self.cells.tolist(), **options)


def cross(rows: Factor, columns: Factor) -> Indices:
    shape = len(rows.levels), len(columns.levels)
    if shape[0] * shape[1] > MOST_CELLS:
        raise DataError(
            f"The table would have {shape[0]:,} rows and {shape[1]:,} columns, over {MOST_CELLS:,} cells. "
            "Merge levels, or use og.cor_test for numbers."
        )
    return np.bincount(rows.codes * shape[1] + columns.codes, minlength=shape[0] * shape[1]).reshape(shape)


def tabulate(found: Columns) -> Counts:
    """Rows by the first of two samples, or by a formula's right-hand side."""
    order = range(len(found.columns))[:: -1 if found.formula else 1]
    factors = [found.factor(k) for k in order]
    names = ["", *(found.names[k] for k in order)]
    levels = [("count",), *(tuple(map(level_name, factor.levels)) for factor in factors)]
    return Counts(
        cells=cross(*factors) if len(factors) == 2 else factors[0].counts()[None],
        rows=levels[-2],
        columns=levels[-1],
        names=(names[-2], names[-1]),
        formula=found.formula,
        dropped=found.dropped,
    )


def whole_counts(values: Any, name: str) -> Indices:
    numbers = floats_of(column_of(values, name), name)
    wrong = numbers[~((numbers >= 0) & (np.abs(numbers - np.round(numbers)) < 1e-7))]
    if len(wrong):
        shown = "a missing value" if np.isnan(wrong[0]) else f"{wrong[0]:g}"
    elif numbers.sum() > MOST_CASES:
        shown = "too many cases"
    else:
        return np.round(numbers).astype(np.int64)
    raise DataError(f"{name} holds {shown}. Give counts: whole numbers from 0 to 1e15, not shares or means.")


def read_counts(x: Any, y: Any, data: Any) -> Counts:
    """A table or a list of counts as it is. Two samples, a formula or a sample of categories are counted."""
    if isinstance(x, str) or y is not None or data is not None:
        return tabulate(read_columns(x, y, data=data))
    x = pd.Series(x) if isinstance(x, dict) and all(map(np.isscalar, x.values())) else x
    if isinstance(x, pd.Series) and x.index.nlevels == 2 and x.index.is_unique and x.dtype.kind in "iuf":
        x = x.unstack(fill_value=0)  # As grouping by two columns gives.
    _refuse_rows(x)
    nested = isinstance(x, list | tuple) and len(x) > 0 and all(np.ndim(row) == 1 for row in x)
    if nested or isinstance(x, dict) or len(getattr(x, "shape", ())) == 2:
        found = _from_table(x)
    elif isinstance(column_of(x, "x"), Factor):
        found = tabulate(read_columns(x))
    else:
        cells = whole_counts(x, name_of(x, "x"))
        index = x.index if isinstance(x, pd.Series) else pd.RangeIndex(len(cells))
        found = Counts(
            cells=cells[None], rows=("count",), columns=_labels(index, "category"), names=("", name_of(index, ""))
        )
    if not found.n:
        raise DataError("The table has no cases. Give counts above zero.")
    return found


def _refuse_rows(given: Any) -> None:
    """Many unlabelled rows of a few numeric codes are individuals, and would give nonsense as counts."""
    is_labelled = isinstance(given, pd.Series | pd.DataFrame) and any(given.index.names)
    if is_labelled or not (hasattr(given, "columns") or hasattr(given, "name")) or len(given) < FEWEST_TAKEN_FOR_ROWS:
        return
    frame = as_frame(given if hasattr(given, "columns") else {"x": given})
    is_numeric = all(dtype.kind in "iuf" for dtype in frame.dtypes)
    if is_numeric and 4 * frame.nunique().max() <= len(frame):
        raise DataError(
            f"These {len(given):,} rows repeat a few numbers, so they may be individuals and not counts. To count "
            'them, give "a" or "a ~ b" and the data. If they are counts, give them as a list or an array.'
        )


def _numbered(word: str, size: int) -> tuple[str, ...]:
    return tuple(f"{word} {k + 1}" for k in range(size))


def _labels(index: pd.Index[Any], word: str) -> tuple[str, ...]:
    unnamed = isinstance(index, pd.RangeIndex) and index.name is None
    return _numbered(word, len(index)) if unnamed else tuple(map(level_name, index.tolist()))


def _from_table(table: Any) -> Counts:
    if not isinstance(table, list | tuple | np.ndarray):
        return _from_frame(table if isinstance(table, pd.DataFrame) else as_frame(table))
    if len(set(map(len, table))) > 1:
        raise DataError("The table's rows differ in length. Give every row a count for each column.")
    rows = table.tolist() if isinstance(table, np.ndarray) else [list(row) for row in table]
    if {type(cell) for row in rows for cell in row} != {int}:
        return _from_frame(pd.DataFrame(rows))
    cells = whole_counts(np.ravel(rows), "The table").reshape(len(rows), -1)
    return _laid_out(cells, _numbered("row", len(rows)), _numbered("column", cells.shape[1]), ("", ""))


def _from_frame(frame: pd.DataFrame) -> Counts:
    if frame.shape[1] > 2 and pd.api.types.is_string_dtype(frame.iloc[:, 0]):
        frame = frame.set_index(frame.columns[0])
    if not all(dtype.kind in "iuf" for dtype in frame.infer_objects().dtypes):
        raise DataError('A table must hold counts alone. To count rows, give a formula first, as in "a ~ b", data.')
    cells = whole_counts(frame.to_numpy(float, na_value=np.nan).ravel(), "The table").reshape(frame.shape)
    labels = [_labels(frame.index, "row"), _labels(frame.columns, "column")]
    for axis in (0, 1):  # A margin of totals, as pandas.crosstab can add, is no category.
        is_named = cells.size and labels[axis][-1].strip().casefold() in _TOTALS
        if is_named and (2 * cells.take(-1, axis) == cells.sum(axis)).all():
            cells, labels[axis] = np.delete(cells, -1, axis), labels[axis][:-1]
    return _laid_out(cells, labels[0], labels[1], (name_of(frame.index, ""), name_of(frame.columns, "")))


def _laid_out(cells: Indices, rows: tuple[str, ...], columns: tuple[str, ...], names: tuple[str, str]) -> Counts:
    if cells.shape[1] == 1:
        return Counts(cells=cells.T, rows=("count",), columns=rows, names=("", names[0]))
    return Counts(cells=cells, rows=rows, columns=columns, names=names)


def enough_counts(expected: Floats, way_out: str, remedy: str) -> Check:
    """Cochran's rule: no expected count under 1, and at most a fifth of them under 5."""
    least, sparse = float(expected.min()), float(np.mean(expected < 5))
    if least >= 1 and sparse <= 0.2:
        return Check("Enough counts", "ok", f"The smallest expected count is {number(least)}.")
    status: Status = "failed" if least < 1 and sparse > 0.2 else "caution"
    few = f"{np.count_nonzero(expected < 5):,} of the {expected.size:,} expected counts"
    detail = f"The approximation is rough, with {few} under 5 (the least is {number(least, 2)}). {way_out}"
    return Check("Enough counts", status, detail, remedy)


def emptied_remark(counts: Counts) -> list[str]:
    return [f"Left out for having no cases: {listing(counts.emptied)}."] if counts.emptied else []
