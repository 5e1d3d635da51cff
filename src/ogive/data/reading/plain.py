"""Columns of bare numbers, which Arrow converts outright. Whatever needs judgement is left for the full rules."""

import contextlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.arrays import Array, Mask

from .cells import each, mask, matches, stacked, writable
from .numbers import EXACT_INTEGERS, POWER, are_exact, zero_padded

PROVES_POINT = rf"[-+]?(?:\d*\.(?:\d{{1,2}}|\d{{4,}})|(?:0|\d{{4,}})?\.\d+){POWER}"
_COMMON_GAPS = ("NA", "NaN", "N/A", "NULL", "null")
_WHOLE = "|".join((r"-?\d{1,15}", *_COMMON_GAPS))
_BARE = "|".join((rf"[-+]?(?:\d+\.?\d*|\.\d+){POWER}", *_COMMON_GAPS))
_SCREENED_ROWS = 16
_BATCH_CELLS = 2**18


def plain_numbers(columns: Sequence[pa.ChunkedArray], *, trust_point: bool) -> tuple[dict[int, Array], bool]:
    """The columns that hold nothing but bare numbers, by position, and whether any proves a decimal point."""
    if not columns or not len(columns[0]):
        return {}, False
    head = stacked([column.slice(0, _SCREENED_ROWS) for column in columns]).fill_null(_COMMON_GAPS[0])
    bare, whole, points = (matches(head, form).reshape(len(columns), -1) for form in (_BARE, _WHOLE, PROVES_POINT))
    integers, proved = whole.all(axis=1), np.asarray(points.any(axis=1))
    settled, size = proved | trust_point, max(1, _BATCH_CELLS // len(columns[0]))
    batches = [
        (alike[start : start + size].tolist(), types)
        for alike, types in (
            (np.flatnonzero(bare.all(axis=1) & ~integers), [pa.float64()]),
            (np.flatnonzero(integers), [pa.int64(), pa.float64()]),  # Integers convert faster.
        )
        for start in range(0, len(alike), size)
    ]
    parts = each(lambda batch: _converted(columns, *batch, settled), batches, len(columns) * len(columns[0]))
    found = {i: values for part in parts for i, values in part.items()}
    return found, bool(proved[list(found)].any())


def _converted(
    columns: Sequence[pa.ChunkedArray], batch: list[int], types: Sequence[pa.DataType], settled: Mask
) -> dict[int, Array]:
    """Several columns in one cast, halved if that fails. `settled` says where a point is surely a decimal point."""
    text = stacked([columns[i] for i in batch])
    if (values := _cast(text, types)) is None:
        if not (half := len(batch) // 2):
            return {}
        return _converted(columns, batch[:half], types, settled) | _converted(columns, batch[half:], types, settled)
    doubtful = zero_padded(text)
    if not are_exact(values):
        doubtful |= (values >= EXACT_INTEGERS) | (values <= -EXACT_INTEGERS)
    if values.dtype.kind == "f" and not settled[batch].all():
        doubtful |= mask(pc.match_substring(text, ".")) & np.repeat(~settled[batch], len(columns[0]))
    rows, doubts = values.reshape(len(batch), -1), doubtful.reshape(len(batch), -1).any(axis=1)
    return {i: row for i, row, doubt in zip(batch, rows, doubts, strict=True) if not doubt}


def _cast(text: pa.ChunkedArray, types: Sequence[pa.DataType]) -> Array | None:
    """As the first of the types that takes every cell but the gaps. A gap makes floats of integers."""
    with contextlib.suppress(pa.ArrowInvalid):
        return writable(text.cast(types[0]))
    text = pc.if_else(pc.is_in(text, value_set=pa.array(_COMMON_GAPS, text.type)), None, text)
    for wanted in types:
        with contextlib.suppress(pa.ArrowInvalid):
            return writable(text.cast(wanted))
    return None
