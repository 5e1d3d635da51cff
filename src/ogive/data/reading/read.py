"""From a file, or a frame with text columns, to a typed frame that says what was decided."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ogive.core.errors import DataError, warn

from . import delimited, layout, records, source, totals
from .cells import Integers, as_text, text_array
from .columns import Typist, require_kinds
from .options import ReadOptions

__all__ = ["ReadOptions", "Reading", "read", "read_file", "type_frame"]

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(rb'\s*(?:\[\s*)?\{\s*"[^\r\n]*"\s*:')
_TYPE_WORDS = {"i": "whole numbers", "f": "numbers", "b": "true or false", "M": "dates"}
_MAX_WARNED_NOTES = 20


@dataclass(frozen=True, slots=True)
class Reading:
    """A typed frame, the decisions beyond plain typing, and the cells as the file spelled them.

    `cells` has the frame's rows and columns, as text with null for an empty cell. From Parquet it keeps the
    file's own types, and from `type_frame` it has only the columns that were typed.
    """

    frame: pd.DataFrame
    notes: tuple[str, ...]
    cells: pa.Table


def read(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: int | str | None = None,
    na: str | float | Sequence[str | float] | None = None,
    dayfirst: bool | None = None,
) -> pd.DataFrame:
    """Read a table from CSV, TSV (also compressed), xlsx, xls, ods, Parquet, JSON or JSON Lines.

    Each column gets one type, listed in `frame.attrs["decisions"]`. Any decision beyond that, such as a
    skipped title, is also given in one `OgiveWarning`. What is ambiguous is a `DataError` naming its option.

    Args:
        path: A local file.
        sheet: A workbook's sheet, by name or by number from 1.
        encoding: Needed only for text that is not UTF-8, UTF-16 or cp1252.
        delimiter: Needed only if it is not a comma, semicolon, tab or bar.
        decimal: "." or ",".
        header: The row that holds the names, counted from 1, or False if none does.
        na: More spellings of a missing value. An empty list keeps `NA` and the like as text levels.
        dayfirst: Whether 03/04/2020 is 3 April.
    """
    options = ReadOptions(
        sheet=sheet, encoding=encoding, delimiter=delimiter, decimal=decimal, header=header, na=na, dayfirst=dayfirst
    )
    reading = read_file(path, options)
    if reading.notes:
        more = len(reading.notes) - _MAX_WARNED_NOTES
        rest = [f"{more:,} more notes are in frame.attrs['decisions']."] * (more > 0)
        warn("\n".join([f"In reading {os.fspath(path)!r}:", *reading.notes[:_MAX_WARNED_NOTES], *rest]))
    return reading.frame


def read_file(path: str | os.PathLike[str], options: ReadOptions, kinds: Mapping[str, str] | None = None) -> Reading:
    """Read a file without warning. With `kinds`, a model's column types rule and every data row is kept."""
    if not isinstance(path, str | os.PathLike) or not isinstance(os.fspath(path), str):
        raise DataError(f"A {type(path).__name__} cannot be read as a file. Give a path, such as 'data.csv'.")
    require_kinds(kinds)
    notes: list[str] = []
    try:
        cells, rows, delimiter = _read_cells(path, options, kinds, notes)
        if not cells.num_columns:
            raise DataError("It holds no columns. Check that it is the right file.")
        typist = Typist(options=options, rows=rows, delimiter=delimiter, kinds=kinds, notes=notes)
        columns = dict(zip(cells.column_names, typist.type_columns(cells), strict=True))
    except DataError as error:
        raise DataError(f"Cannot read {os.fspath(path)!r}. {error}") from error.__cause__
    # Copying gathers the columns into blocks, without which pandas is slow on a wide frame.
    frame = pd.DataFrame(columns, copy=len(columns) > 100)
    manners = {name: f" ({manner})" for name, manner in typist.manners.items()}
    types = [
        f"{name}: {_TYPE_WORDS.get(values.dtype.kind, 'text')}{manners.get(name, '')}"
        for name, values in columns.items()
    ]
    frame.attrs["decisions"] = "\n".join(types + notes)
    return Reading(frame, tuple(notes), cells)


def type_frame(frame: pd.DataFrame, kinds: Mapping[str, str] | None = None) -> Reading:
    """Type a frame's text and object columns as `read` would. Other columns and the index are kept."""
    require_kinds(kinds)
    dtypes = frame.dtypes.tolist()
    textual = {dtype for dtype in set(dtypes) if _holds_text(dtype)}
    positions = [i for i, dtype in enumerate(dtypes) if dtype in textual] if textual else []
    positions = [i for i in positions if kinds is None or str(frame.columns[i]) in kinds]
    if not positions:
        return Reading(frame, (), pa.table({}))
    cells = pa.table([_to_arrow(frame.iloc[:, i]) for i in positions], names=[str(frame.columns[i]) for i in positions])
    typist = Typist(options=ReadOptions(), rows=frame.index, kinds=kinds, in_frame=True)
    typed = frame.copy(deep=False)
    for position, values in zip(positions, typist.type_columns(cells), strict=True):
        typed.isetitem(position, values)
    return Reading(typed, tuple(typist.notes), cells)


def _read_cells(
    path: str | os.PathLike[str], options: ReadOptions, kinds: Mapping[str, str] | None, notes: list[str]
) -> tuple[pa.Table, Integers, str | None]:
    """The named cells, each row's number, and the delimiter if there is one. Contents outrank the suffix."""
    data, suffix = source.load(path)
    keep_rows = kinds is not None
    if suffix == ".parquet" or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        options.refuse(("sheet", "encoding", "delimiter", "header"), "Parquet")
        return _numbered(records.read_parquet(data), notes)
    if data.startswith(_WORKBOOK_SIGNATURES) or suffix in (".xlsx", ".ods"):
        from . import workbook

        options.refuse(("encoding", "delimiter"), "a workbook")
        grid = workbook.read_grid(data, options, notes)
    else:
        options.refuse(("sheet",), "a text file")
        data = source.to_utf8(data, options.encoding, notes)
        if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(data):
            options.refuse(("delimiter", "header"), "JSON")
            return _numbered(records.read_json(data, options.decimal), notes)
        grid = delimited.read_grid(data, options, keep_rows=keep_rows)
    table, rows = layout.find_table(grid, options, kinds, notes)
    size = len(table) if keep_rows else totals.count_data_rows(table, rows, options, grid.delimiter, notes)
    return table.slice(0, size), rows[:size], grid.delimiter


def _numbered(table: pa.Table, notes: list[str]) -> tuple[pa.Table, Integers, None]:
    return (table.rename_columns(layout.unique_names(table.column_names, notes)), np.arange(len(table)) + 1, None)


def _holds_text(dtype: Any) -> bool:
    return not isinstance(dtype, pd.CategoricalDtype) and (dtype.kind == "U" or pd.api.types.is_string_dtype(dtype))


def _to_arrow(column: "pd.Series[Any]") -> pa.ChunkedArray:
    try:
        if column.dtype != object or pd.api.types.infer_dtype(column) == "string":
            text = pa.array(column, from_pandas=True)
        else:  # Arrow would coerce mixed objects, or refuse them.
            text = text_array(column.where(column.notna(), None))
    except UnicodeError as error:
        raise DataError(
            f"Column {column.name!r} holds broken text ({error}). Read its file again in the right encoding."
        ) from error
    return as_text(text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text]))
