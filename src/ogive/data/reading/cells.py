"""Cells as text, and the few Arrow idioms that the reader's stages share."""

import datetime
import json
import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.arrays import Array, Mask

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_THREADED_CELLS = 20_000
TRUE, FALSE = ("true", "t", "1", "1.0", "yes", "y"), ("false", "f", "0", "0.0", "no", "n")


def cell_text(value: Any, decimal: str | None = None) -> str | None:
    """A Python value as a clean CSV would spell it, so that one set of rules types every format."""
    if isinstance(value, float):
        # The same digits as `repr`, three times as fast.
        text = msgspec.json.encode(float(value)).decode().removesuffix(".0") if math.isfinite(value) else str(value)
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


def each(work: Callable[[Item], Outcome], items: Sequence[Item], *, cells: int) -> list[Outcome]:
    """`work` on each item, on Arrow's share of threads if each has many `cells`. The pool in `core` loads SciPy."""
    if cells < _THREADED_CELLS or len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, items))


def writable(values: pa.Array | pa.ChunkedArray) -> Array:
    """As a NumPy array, with NaN or NaT for null. It may take over their memory, so they must be the reader's own."""
    array: Array = values.to_numpy(zero_copy_only=False)
    if array.flags.writeable:
        return array
    chunk, *others = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
    if others or not len(array) or not (buffer := chunk.buffers()[1]).is_mutable:
        return array.copy()
    return np.frombuffer(buffer, array.dtype, len(array), chunk.offset * array.itemsize)


def mask(flags: pa.Array | pa.ChunkedArray, *, null: bool = False) -> Mask:
    return writable(flags.fill_null(null) if flags.null_count else flags).astype(bool, copy=False)


def matches(text: pa.Array | pa.ChunkedArray, pattern: str) -> Mask:
    return mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def among(text: pa.Array, spellings: Iterable[str]) -> Mask:
    return mask(pc.is_in(text, value_set=pa.array(list(spellings), text.type))) if len(text) else np.zeros(0, bool)
