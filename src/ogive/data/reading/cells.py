"""Cells as text, and the few Arrow idioms that the reader's stages share."""

import datetime
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

TRUE, FALSE = ("true", "t", "1", "1.0", "yes", "y"), ("false", "f", "0", "0.0", "no", "n")


@dataclass(frozen=True, slots=True)
class Grid:
    """Every row of a sheet or a text file, before any is known to be the header."""

    table: pa.Table
    delimiter: str | None = None
    # For the lines that had more or fewer fields than the table has columns: how many, by position.
    field_counts: dict[int, int] = field(default_factory=dict)
    rows_before: int = 0  # In the file, if this is a later part of it.


def cell_text(value: Any, decimal: str | None = None) -> str | None:
    """A Python value as a clean CSV would spell it, so that one set of rules types every format."""
    if isinstance(value, float):
        text = float.__repr__(value).removesuffix(".0")
        return text.replace(".", decimal) if decimal else text
    if value is None or isinstance(value, str):
        return value or None
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, datetime.date):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    return str(value)


def text_array(values: Iterable[Any], decimal: str | None = None) -> pa.Array:
    return pa.array([cell_text(value, decimal) for value in values], pa.string())


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(column.type == pa.string() or column.type == pa.large_string())


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if is_text(column):
        return column
    if pa.types.is_dictionary(column.type):
        return as_text(column.cast(column.type.value_type))
    if pa.types.is_integer(column.type) or pa.types.is_decimal(column.type) or column.type == pa.string_view():
        return column.cast(pa.large_string())
    return pa.chunked_array([text_array(column.to_pylist())])


def stacked(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Text columns end to end, so that one Arrow call serves thousands of them."""
    chunks = [chunk for column in columns for chunk in column.chunks]
    if pa.large_string() in [column.type for column in columns]:
        return pa.chunked_array([chunk.cast(pa.large_string()) for chunk in chunks], pa.large_string())
    joined = pa.chunked_array(chunks, pa.string())
    return pa.chunked_array([joined.combine_chunks()]) if len(joined) < 1000 * len(chunks) else joined


def mask(flags: pa.Array | pa.ChunkedArray) -> Mask:
    return np.array(pc.fill_null(flags, False).to_numpy(zero_copy_only=False), dtype=bool)


def matches(text: pa.Array | pa.ChunkedArray, pattern: str) -> Mask:
    return mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def among(text: pa.Array, spellings: Iterable[str]) -> Mask:
    return mask(pc.is_in(text, value_set=pa.array(list(spellings), text.type)))
