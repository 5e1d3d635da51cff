"""The door through which every frame, Arrow table or path comes in."""

from __future__ import annotations

import os
import sys
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Floats, Indices
from ogive.core.errors import DataError, suggest, warn
from ogive.core.wording import count, listing
from ogive.data.columns import Column, Factor, Kind, as_factor, date_orders, encode, kind_of, logical, plain_kind
from ogive.data.formula.dates import first_month, from_text

# A pandas or Polars frame, an Arrow table, a NumPy array, a mapping of columns or a path.
Data = Any
PARTITIONED_CALLS = (
    "describe",
    "lm",
    "glm",
    "logistic",
    "stepwise",
    "best_subset",
    "lasso",
    "ridge",
    "elastic_net",
    "pca",
    "kmeans",
)


def as_frame(data: Data, kinds: Mapping[str, str] | None = None) -> pd.DataFrame:
    """`data` as a pandas frame with text column names, which later edits to `data` cannot reach."""
    if isinstance(data, str | os.PathLike):
        from ogive.data.reading.read import ReadOptions, read_file

        reading = read_file(data, ReadOptions(), kinds)
        if reading.notes:
            warn(" ".join(reading.notes))
        return reading.frame
    if isinstance(data, np.ndarray):
        return _from_fields(data) if data.dtype.names else _from_cells(data, kinds)
    frame = data.copy(deep=False) if isinstance(data, pd.DataFrame) else _from_elsewhere(data)
    if frame.columns.inferred_type != "string":
        frame.columns = pd.Index([str(name) for name in frame.columns])
    if not frame.columns.is_unique:
        repeated = listing(map(repr, frame.columns[frame.columns.duplicated()].unique()))
        raise DataError(f"More than one column is named {repeated}. Give each column its own name.")
    return frame


def is_cells(data: Data) -> bool:
    """Whether `data` is a list, a tuple or an array whose columns have no names."""
    return isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and not data.dtype.names)


def has_columns(data: Data) -> bool:
    """Whether `data` is a frame or a structured array. Its class is asked, since a lazy frame would start work."""
    return hasattr(type(data), "columns") or (isinstance(data, np.ndarray) and bool(data.dtype.names))


def in_own_order(series: pd.Series[Any]) -> pd.Series[Any]:
    """A column from Polars or Arrow, whose unordered levels come as first met, which is no order of the user's."""
    if isinstance(series.dtype, pd.CategoricalDtype) and not series.dtype.ordered:
        return series.cat.reorder_categories(sorted(series.dtype.categories))
    return series


def _from_fields(records: Array) -> pd.DataFrame:
    fields = {name: np.atleast_1d(records)[name] for name in records.dtype.names or ()}
    if nested := [name for name, field in fields.items() if field.ndim > 1 or field.dtype.names]:
        raise DataError(f"The array has more than one value to a row in {listing(map(repr, nested))}. Flatten it.")
    return pd.DataFrame({name: _plain(field) for name, field in fields.items()}).infer_objects()


def _from_cells(cells: Array, kinds: Mapping[str, str] | None) -> pd.DataFrame:
    """The columns are x1, x2 and so on. New rows must end at the last column wanted, or they may be out of step."""
    if cells.ndim == 1:
        cells = cells[None, :] if kinds and len(kinds) > 1 else cells[:, None]
    if cells.ndim != 2:
        raise DataError(f"The array has {count(cells.ndim, 'dimension')}. Give it two: rows and columns.")
    names = [f"x{k + 1}" for k in range(cells.shape[1])]
    if kinds and not (set(kinds) <= set(names) and names[-1] in kinds):
        raise DataError(
            f"Cannot tell which of the array's {count(len(names), 'column')} {'is' if len(kinds) == 1 else 'are'} "
            f"{listing(map(repr, kinds))}. Name them, as in pandas.DataFrame(array, columns=[...])."
        )
    return pd.DataFrame(_plain(cells), columns=names, copy=True).infer_objects()


def _plain(cells: Array) -> Array:
    """Cells as pandas can hold them: masked ones missing, bytes as text, and in this machine's byte order."""
    values = np.asarray(cells)
    values = np.char.decode(values, errors="replace") if values.dtype.kind == "S" else values
    values = values.astype(values.dtype.newbyteorder("="), copy=False) if not values.dtype.isnative else values
    if not np.ma.is_masked(cells):
        return values
    return np.where(np.ma.getmaskarray(cells), np.nan, values.astype(float if values.dtype.kind in "iuf" else object))


def is_partitioned(data: Data) -> bool:
    """Whether `data` is a Dask frame. Dask is not imported to find out."""
    return isinstance(data, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


def refuse_partitioned(data: Data) -> None:
    if type(data).__module__.partition(".")[0] in ("dask", "dask_expr"):
        raise DataError(
            "This needs all its rows in memory, so it cannot take data held by Dask. Give it data.compute(), or "
            "data.sample(frac=0.01).compute() if that is too large. Dask frames work in predict, "
            f"{listing(PARTITIONED_CALLS, most=20)}."
        )


def _from_elsewhere(data: Data) -> pd.DataFrame:
    import narwhals

    for held in data.values() if isinstance(data, Mapping) else [data]:
        refuse_partitioned(held)
    try:
        if isinstance(data, Mapping):
            return pd.DataFrame({key: v if isinstance(v, pd.Series) else pd.Series(v) for key, v in _even(data)})
        frame: pd.DataFrame = narwhals.from_native(data).lazy().collect().to_pandas()
    except (TypeError, ValueError) as error:
        raise DataError(
            f"Cannot use a {type(data).__name__} as the data. Give a pandas or Polars frame, an Arrow table, "
            "a NumPy array, a path, or a dict of equally long columns."
        ) from error
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            frame[name] = in_own_order(frame[name])
    return frame


def _even(columns: Mapping[Any, Any]) -> Any:
    """The items of a dict of columns, or of one row. pandas would pad short columns with NaN."""
    if len({np.size(column) for column in columns.values()}) > 1:
        raise ValueError("the columns differ in length")
    return columns.items()


class Table:
    """Rows of a frame. Each column is encoded once, at first use, for all the tables taken from it.

    Where the frame is only part of the user's table, `places` has its rows' positions there.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        rows: Indices | None = None,
        whole: Table | None = None,
        *,
        places: Indices | None = None,
    ) -> None:
        self._frame, self._rows, self._whole = frame, rows, whole
        self._places: Indices | None = places if whole is None else whole._places
        self._kinds: dict[str, Kind] = {} if whole is None else whole._kinds
        self._columns: dict[str, Column] = {}
        self.names: dict[str, None] = dict.fromkeys(frame.columns.tolist()) if whole is None else whole.names
        self.n = len(frame) if rows is None else len(rows)

    @classmethod
    def of(cls, data: Data, kinds: Mapping[str, str] | None = None) -> Table:
        """The table of `data`. With `kinds`, those columns must be there, and are read as those kinds."""
        table = data if isinstance(data, Table) else cls(as_frame(data, kinds))
        if kinds is not None:
            table._conform(kinds)
        return table

    @property
    def index(self) -> pd.Index[Any]:
        return self._frame.index if self._rows is None else self._frame.index.take(self._rows)

    @property
    def positions(self) -> Indices:
        """Each row's place in the user's table, counting from 0."""
        rows = np.arange(self.n) if self._rows is None else self._rows
        return rows if self._places is None else self._places[rows]

    def dayfirst(self, names: Container[str]) -> dict[str, bool]:
        """Whether those of these columns that were read from dates such as 03/04/2020 had the day first."""
        return {name: first for name, first in date_orders(self._frame).items() if name in names}

    def row_number(self, position: int) -> int:
        """A row's place in the user's table, counting from 1."""
        row = position if self._rows is None else self._rows[position]
        return int(row if self._places is None else self._places[row]) + 1

    def frame(self) -> pd.DataFrame:
        return self._frame if self._rows is None else self._frame.take(self._rows)

    def take(self, rows: Indices) -> Table:
        return Table(self._frame, rows if self._rows is None else self._rows[rows], self._whole or self)

    def replacing(self, columns: Mapping[str, Column]) -> Table:
        """These rows with other values in some columns, for asking what a model would then predict."""
        changed = Table(self._frame, self._rows, self._whole or self)
        changed._columns = {**self._columns, **columns}
        return changed

    def require(self, name: str, purpose: str = "") -> None:
        if not isinstance(name, str) or name not in self.names:
            raise DataError(f"The data have no column {name!r}{purpose}. {suggest(str(name), self.names)}")

    def kind(self, name: str) -> Kind:
        if name not in self._kinds:
            self.column(name)
        return self._kinds[name]

    def column(self, name: str) -> Column:
        if name not in self._columns:
            if self._whole is not None:
                whole = self._whole.column(name)
                self._columns[name] = whole if self._rows is None else whole[self._rows]
            else:
                self.require(name)
                series = self._frame[name]
                self._kinds[name] = kind_of(series)
                self._columns[name] = encode(series, self._kinds[name])
        return self._columns[name]

    def encode_together(self, names: Sequence[str]) -> None:
        """Take a short table's plain numbers in one piece, since pandas is slow to hand out a column."""
        whole = self._whole or self
        wanted = {name for name in names if name not in whole._columns}
        if len(wanted) > 8 and whole.n < 10_000:
            pairs = enumerate(zip(self.names, self._frame.dtypes.tolist(), strict=True))
            plain = {
                k: name
                for k, (name, dtype) in pairs
                if name in wanted and isinstance(dtype, np.dtype) and dtype.kind in "iuf"
            }
            block = np.ascontiguousarray(self._frame.iloc[:, list(plain)].to_numpy(float).T)
            self._kinds.update(dict.fromkeys(plain.values(), "number"))
            whole._columns.update(zip(plain.values(), block, strict=True))

    def numbers(self, name: str, purpose: str) -> Floats:
        self.require(name, f" for {purpose}")
        column = self.column(name)
        if isinstance(column, Factor):
            raise DataError(f"Column {name!r} holds categories, but {purpose} must be numbers.")
        return column

    def times(self, name: str) -> Floats:
        """A column that orders the rows, as numbers. Text is typed as in a file, and 2024-01 or 2024 Q1 is a period."""
        self.require(name, " for time=")
        if not isinstance(column := self.column(name), Factor):
            return column
        series = self.frame()[name]
        if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered:
            return column.lookup(np.arange(len(column.levels)), np.nan, float)
        from ogive.data.reading.read import type_frame

        if all(first_month(str(level)) for level in column.levels):
            return np.asarray(from_text(column))
        return Table(type_frame(series.astype("str").to_frame()).frame).numbers(name, "time= (or dates)")

    def factor(self, name: str) -> Factor:
        """The column's distinct values as levels. Whole numbers are kept exact, however long."""
        if self.kind(name) != "number" or self._frame[name].dtype.kind not in "iu":
            return as_factor(self.column(name))
        whole = as_factor(encode(self._frame[name], "category"))
        return whole if self._rows is None else whole[self._rows]

    def keys(self, name: str) -> Array:
        """Numbers that are equal, and ordered, as the column's values are. Partitions agree on them."""
        column, series = self.column(name), self._frame[name]
        if isinstance(column, Factor):
            return column.codes
        return self.frame()[name].to_numpy(np.int64) if series.dtype.kind in "iu" else column

    def _conform(self, kinds: Mapping[str, str]) -> None:
        if absent := [name for name in kinds if name not in self.names]:
            spare = [name for name in self.names if name not in kinds]
            hint = f" {suggest(absent[0], spare)}".partition(" The choices")[0] if spare else ""
            raise DataError(
                f"The model needs {listing(map(repr, absent))}, which the new data do not have.{hint} "
                "Add or rename the columns."
            )
        self.encode_together(list(kinds))
        for name, wanted in kinds.items():
            if self._kinds.get(name) != wanted and self.kind(name) != (kind := plain_kind(wanted)):
                self._columns[name] = self._converted(name, kind, wanted)
                self._kinds[name] = kind

    def _converted(self, name: str, kind: Kind, wanted: str) -> Column:
        column, found = self.column(name), self.kind(name)
        if kind == "category":
            return self.factor(name) if found != "date" else encode(self._frame[name].astype("str"), kind)
        if isinstance(column, Factor) and found == "boolean" and kind == "number":
            return column.lookup([0.0, 1.0], np.nan, float)
        if not isinstance(column, Factor) and found == "number":
            missing = np.isnan(column)
            if kind == "boolean" and np.isin(column[~missing], (0, 1)).all():
                return logical(column == 1, missing)
            if missing.all():
                return column
        from ogive.data.reading.read import type_frame

        frame = self._frame.copy(deep=False)  # Other columns may show the order of day and month.
        frame[name] = frame[name].astype("str")
        return encode(type_frame(frame, {name: wanted}).frame[name], kind)
