"""Rows written out as CSV or JSON, a batch at a time: the input's cells as they were, then what is added."""

import json
import sys
from collections.abc import Iterable
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ogive.core import pool
from ogive.core.errors import warn
from ogive.core.result import plain

# A spreadsheet runs a cell that starts like this, unless it is only a signed number.
_FORMULA = r"^[\s]*[=+\-@]|^[\t\r]"
_SIGNED_NUMBER = r"^\s*[+\-]\s?[$€£¥]?[0-9.,' ]*([eE][+\-]?[0-9]+|[iI]nf)?\s?[%$€£¥]?\s*$"
_NEED_QUOTES = (b'"', b",", b"\r", b"\n")
# What a formula can start with, but for the minus, which starts half of all numbers.
_STARTS = (b"=", b"+", b"@", b"\t", b"\r")


def joined(cells: pa.Table, predictions: pd.DataFrame) -> pa.Table:
    """A new column whose name the input already has gets a number after it."""
    names = set(cells.column_names)
    for wanted, values in predictions.items():
        name = next(n for k in range(1, len(names) + 2) if (n := str(wanted) + f"_{k}" * (k > 1)) not in names)
        if name != wanted:
            warn(f"The file already has a column {wanted!r}, so the new one is {name!r}.")
        names.add(name)
        cells = cells.append_column(name, _array(values))
    return cells


def overwritten(cells: pa.Table, columns: pd.DataFrame) -> pa.Table:
    for name, values in columns.items():
        cells = cells.set_column(cells.column_names.index(name), name, _array(values))
    return cells


def table_of(frame: pd.DataFrame) -> pa.Table:
    """A result's table, with its index first unless that only counts the rows."""
    counts = isinstance(frame.index, pd.RangeIndex) and frame.index.name is None
    frame = frame if counts else frame.reset_index(allow_duplicates=True)
    return pa.table([_array(values) for _, values in frame.items()], names=[str(name) for name in frame.columns])


def _array(values: "pd.Series[Any]") -> pa.Array:
    if values.dtype == object and pd.api.types.infer_dtype(values).startswith("mixed"):
        values = values.map(lambda one: ", ".join(map(str, one)) if isinstance(one, tuple) else str(one), "ignore")
    if values.dtype.kind == "M" and values.dropna().dt.normalize().equals(values.dropna()):
        values = values.dt.date
    return pa.array(values, from_pandas=True)


def print_json(batches: Iterable[pa.Table]) -> None:
    """One array of records, with a record on each line."""
    mark = "["
    for piece in (piece for batch in batches for piece in batch.to_batches(2**12)):
        for row in piece.to_pylist():
            sys.stdout.write(f"{mark}\n{json.dumps(plain(row), allow_nan=False)}")
            mark = ","
    print("[]" if mark == "[" else "\n]")


def print_csv(batches: Iterable[pa.Table]) -> None:
    sys.stdout.flush()
    write_csv(batches, sys.stdout.buffer, for_terminal=sys.stdout.isatty())
    sys.stdout.flush()


def _letters(text: pa.ChunkedArray) -> bytes:
    """All the cells' text, run together. Searching that is many times quicker than searching each cell."""
    cells = text.drop_null().combine_chunks()
    whole: bytes = pc.binary_join(pa.ListArray.from_arrays([0, len(cells)], cells), "")[0].as_buffer().to_pybytes()
    return whole


def _may_hold_formulas(text: pa.ChunkedArray) -> bool:
    others = _letters(text).translate(None, b"0123456789.")
    if not others.strip(b"-"):  # Plain numbers, unless a minus lies inside one.
        return len(others) != (pc.sum(pc.starts_with(text, "-")).as_py() or 0)
    return any(mark in others for mark in (b"-", *_STARTS))


def _inert(column: pa.ChunkedArray, for_terminal: bool) -> pa.ChunkedArray:
    """Text that a spreadsheet or a terminal will show, and not obey."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    if pa.types.is_nested(column.type) or "binary" in str(column.type):
        column = pa.chunked_array([[None if cell is None else str(cell) for cell in column.to_pylist()]], pa.string())
    text = column.cast(pa.string())
    if _may_hold_formulas(text) and pc.any(risky := pc.match_substring_regex(text, _FORMULA)).as_py():
        risky = pc.and_not(risky, pc.match_substring_regex(text, _SIGNED_NUMBER))
        text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    return pc.replace_substring_regex(text, r"[\p{Cc}\x{202a}-\x{202e}]", "?") if for_terminal else text


def write_csv(batches: Iterable[pa.Table], stream: BinaryIO, *, for_terminal: bool = False) -> None:
    for position, table in enumerate(batches):
        _write_batch(table, stream, for_terminal, with_names=not position)


def _write_batch(table: pa.Table, stream: BinaryIO, for_terminal: bool, *, with_names: bool) -> None:
    names = _inert(pa.chunked_array([table.column_names]), for_terminal)
    columns = pool.run(lambda column: _inert(column, for_terminal), table.columns)

    def quoting(parts: list[pa.ChunkedArray]) -> str:
        """Arrow quotes every text or none, and the input's numbers are text here."""
        texts = (_letters(part) for part in parts if part.type == pa.string())
        return "needed" if any(mark in text for text in texts for mark in _NEED_QUOTES) else "none"

    options = csv.WriteOptions(
        include_header=with_names, quoting_style=quoting(columns), quoting_header=quoting([names]), batch_size=2**16
    )
    csv.write_csv(pa.table(columns, names=names.to_pylist()), stream, options)
