"""From a file, or a frame with text columns, to a typed frame that says what was decided."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks  # type: ignore[import-not-found]

from ogive.core.arrays import Indices
from ogive.core.errors import DataError, warn
from ogive.data.columns import DATE_ORDERS, note_date_orders

from . import delimited, layout, records, totals
from .cells import as_text, text_array
from .columns import Typist, require_kinds
from .options import ReadOptions
from .source import Origin, Source, label, opened
from .text import whole_text

__all__ = ["ReadOptions", "Reading", "read", "read_file", "type_frame"]

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(rb'\s*(?:\[\s*)?\{\s*"[^\r\n]*"\s*:')
_TYPE_WORDS = {"i": "whole numbers", "f": "numbers", "b": "true or false", "M": "dates"}
_MAX_WARNED_NOTES = 20


@dataclass(frozen=True, slots=True)
class Reading:
    """A typed frame, the decisions beyond plain typing, and the cells as the file spelled them.

    `cells` has the frame's rows and columns, as text with null for an empty cell. From Parquet it keeps the
    file's own types, and from `type_frame` it has only the columns that were typed. It is empty
    where `read_file` was not asked to keep it.
    """

    frame: pd.DataFrame
    notes: tuple[str, ...]
    cells: pa.Table


def read(
    path: Origin,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: int | bool | str | None = None,
    na: str | float | Sequence[str | float] | None = None,
    dayfirst: bool | None = None,
) -> pd.DataFrame:
    """Read a table from CSV, TSV (also compressed), xlsx, xls, ods, Parquet, JSON or JSON Lines.

    Each column gets one type, listed in `frame.attrs["decisions"]`. Any decision beyond that, such as a
    skipped title, is also given in one `OgiveWarning`. What is ambiguous is a `DataError` naming its option.

    Args:
        path: A local file, a file object open for bytes, or "-" for standard input.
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
        warn("\n".join([f"In reading {label(path)}:", *reading.notes[:_MAX_WARNED_NOTES], *rest]))
    return reading.frame


def read_file(
    path: Origin, options: ReadOptions, kinds: Mapping[str, str] | None = None, *, keep_cells: bool = False
) -> Reading:
    """Read a file without warning. With `kinds`, a model's column types rule, and the cells are always kept."""
    require_kinds(kinds)
    with opened(path) as source:
        reading = read_source(source, options, kinds)
    if kinds is None and not keep_cells:
        reading = replace(reading, cells=pa.table({}))
        # Arrow would keep the text's memory for itself, which is several times the numbers'.
        if reading.frame.size > 10**6:
            pa.default_memory_pool().release_unused()
    return reading


def read_source(source: Source, options: ReadOptions, kinds: Mapping[str, str] | None) -> Reading:
    notes: list[str] = []
    cells, rows, delimiter = _read_cells(source, options, kinds, notes)
    return typed_reading(cells, Typist(options=options, rows=rows, delimiter=delimiter, kinds=kinds, notes=notes))


def typed_reading(cells: pa.Table, typist: Typist) -> Reading:
    if not cells.num_columns:
        raise DataError("It holds no columns. Check that it is the right file.")
    columns = dict(zip(cells.column_names, typist.type_columns(cells), strict=True))
    frame = _gathered(columns, len(cells))
    manners = {name: f" ({manner})" for name, manner in typist.manners.items()}
    types = [
        f"{name}: {_TYPE_WORDS.get(values.dtype.kind, 'text')}{manners.get(name, '')}"
        for name, values in columns.items()
    ]
    frame.attrs["decisions"] = "\n".join(types + typist.notes)
    note_date_orders(frame, typist.dayfirst)
    return Reading(frame, tuple(typist.notes), cells)


def type_frame(frame: pd.DataFrame, kinds: Mapping[str, str] | None = None) -> Reading:
    """Type a frame's text and object columns as `read` would. Other columns and the index are kept."""
    require_kinds(kinds)
    dtypes = frame.dtypes.tolist()
    textual = {dtype for dtype in set(dtypes) if _holds_text(dtype)}
    positions = [i for i, dtype in enumerate(dtypes) if dtype in textual] if textual else []
    if kinds is not None and not DATE_ORDERS.keys() & kinds.values():  # Otherwise any column may show an order.
        positions = [i for i in positions if str(frame.columns[i]) in kinds]
    if not positions:
        return Reading(frame, (), pa.table({}))
    cells = pa.table([_to_arrow(frame.iloc[:, i]) for i in positions], names=[str(frame.columns[i]) for i in positions])
    typist = Typist(options=ReadOptions(), rows=np.arange(1, len(frame) + 1), kinds=kinds, in_frame=True)
    typed = frame.copy(deep=False)
    for position, values in zip(positions, typist.type_columns(cells), strict=True):
        if kinds is None or str(frame.columns[position]) in kinds:
            typed.isetitem(position, values)
    note_date_orders(typed, typist.dayfirst)
    return Reading(typed, tuple(typist.notes), cells)


def binary_format(suffix: str, head: bytes, options: ReadOptions) -> str | None:
    """Either "Parquet" or "workbook", or None for text. Contents outrank the suffix."""
    if suffix == ".parquet" or head.startswith(b"PAR1\x15"):
        options.refuse(("sheet", "encoding", "delimiter", "header"), "Parquet")
        return "Parquet"
    if head.startswith(_WORKBOOK_SIGNATURES) or suffix in (".xlsx", ".ods"):
        options.refuse(("encoding", "delimiter"), "a workbook")
        return "workbook"
    options.refuse(("sheet",), "a text file")
    return None


def is_json(suffix: str, head: bytes, options: ReadOptions) -> bool:
    if found := suffix in (".json", ".jsonl", ".ndjson") or bool(_JSON_START.match(head)):
        options.refuse(("delimiter", "header"), "JSON")
    return found


def _read_cells(
    source: Source, options: ReadOptions, kinds: Mapping[str, str] | None, notes: list[str]
) -> tuple[pa.Table, Indices, str | None]:
    """The named cells, each row's number, and the delimiter if there is one."""
    form = binary_format(source.suffix, source.head(8), options)
    if form == "Parquet":
        return _numbered(records.read_parquet(source.plain_file or source.load()), notes)
    if form == "workbook":
        from . import workbook

        grid = workbook.read_grid(source.load(), options, notes)
    else:
        text = whole_text(source, options.encoding, notes)
        if is_json(source.suffix, text.read(2**12), options):
            return _numbered(records.read_json(text.read(), options.decimal), notes)
        grid = delimited.read_grid(text, delimited.find_dialect(text, options))
    table, rows = layout.find_table(grid, options, kinds, notes)
    size = totals.count_data_rows(table, rows, options, grid.delimiter, notes)
    return table.slice(0, size), rows[:size], grid.delimiter


def _gathered(columns: Mapping[str, Any], rows: int) -> pd.DataFrame:
    """A frame of the arrays. Many are copied into one block for each NumPy type, without which pandas is slow."""
    arrays = list(columns.values())
    groups: dict[Any, list[int]] = {}
    for i, values in enumerate(arrays):
        groups.setdefault(values.dtype.str if len(arrays) > 100 and isinstance(values, np.ndarray) else i, []).append(i)
    blocks = [(_block([arrays[i] for i in group]), np.array(group)) for group in groups.values()]
    frame: pd.DataFrame = create_dataframe_from_blocks(blocks, pd.RangeIndex(rows), pd.Index(list(columns)))
    return frame


def _block(arrays: list[Any]) -> Any:
    if len(arrays) > 1:
        return np.array(arrays)
    return arrays[0][None] if isinstance(arrays[0], np.ndarray) else arrays[0]


def _numbered(table: pa.Table, notes: list[str]) -> tuple[pa.Table, Indices, None]:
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
