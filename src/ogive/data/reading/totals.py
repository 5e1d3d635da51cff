"""A row of totals at the foot of a table, which is no observation."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.arrays import Floats, Indices
from ogive.core.errors import DataError

from .cells import stacked
from .columns import Typist
from .options import ReadOptions, quote

_LABEL = re.compile(
    r"(?i)(?:(?:grand |overall )?total[se]?\b.{0,20}"
    r"|sum|summe|gesamt|insgesamt|totaal|overall|all|mean|average):?"
)
_CHECKED_COLUMNS = 20

Earlier = Callable[[], Iterable[pa.Table]]


def count_data_rows(
    table: pa.Table,
    rows: Indices,
    options: ReadOptions,
    delimiter: str | None,
    notes: list[str],
    earlier: Earlier = tuple,
) -> int:
    """How many rows come before those that are labelled as totals or means, and are.

    `earlier` gives the parts before `table`, if it is the last part of a file.
    """
    labels: list[str] = []
    while len(labels) < 3 and (label := _label(table, len(table) - len(labels) - 1, earlier)):
        labels.append(label)
    for size in range(len(labels), 0, -1):
        end = len(table) - size
        stated, sums, counts = _figures(table.slice(0, end + 1), options, delimiter, earlier)
        # Totals are often of unrounded figures.
        agreed = np.isclose(stated, [sums, sums / counts], rtol=0.005, atol=0).any(axis=0)
        if agreed.size and 2 * agreed.sum() >= agreed.size:
            for row, label in zip(rows[end:], labels[size - 1 :: -1], strict=True):
                notes.append(f"Row {row} ({quote(label)}) sums up the rows above it, and was left out.")
            return end
    if not labels and _alone_without_label(table, earlier):
        stated, sums, counts = _figures(table, options, delimiter, earlier)
        # With no word for it, only exact sums of enough figures count.
        if counts[sums != 0].sum() > 4 and counts.min() > 2 and np.allclose(stated, sums, rtol=1e-9, atol=0):
            notes.append(f"Row {rows[-1]} has no label and sums up the rows above it, so it was left out.")
            return len(table) - 1
    if labels and "total" in labels[0].lower():
        notes.append(
            f"Row {rows[-1]} ({quote(labels[0])}) looks like a total but is not the sum of the rows above "
            "it, so it was kept; delete it if it is no observation."
        )
    return len(table)


def _label(table: pa.Table, position: int, earlier: Earlier) -> str | None:
    """The row's word for a total, unless that is an ordinary level of its column."""
    if position < 2:
        return None
    for i, column in enumerate(itertools.islice(table.itercolumns(), 5)):
        cell = column[position].as_py()
        if cell and _LABEL.fullmatch(cell.strip()):
            parts = itertools.chain([table], earlier())
            if sum(pc.sum(pc.equal(part.column(i), cell), min_count=0).as_py() for part in parts) == 1:
                return str(cell).strip()
    return None


def _alone_without_label(table: pa.Table, earlier: Earlier) -> bool:
    labels = table.column(0) if table.num_columns > 1 and len(table) else None
    if labels is None or labels.null_count != 1 or labels[-1].is_valid:
        return False
    return not any(part.column(0).null_count for part in earlier())


def _figures(table: pa.Table, options: ReadOptions, delimiter: str | None, earlier: Earlier) -> tuple[Floats, ...]:
    """For some columns of numbers: the last row's figure, and the sum and count of those above it."""
    last = stacked(table.slice(len(table) - 1).columns).to_pylist()
    numeric = [i for i, cell in enumerate(last) if cell and re.search(r"\d", cell)][:_CHECKED_COLUMNS]
    sums, counts, stated = np.zeros((3, len(numeric)))
    for part in itertools.chain(earlier(), [table]):
        for k, position in enumerate(numeric):
            values = _numbers(part.select([position]), options, delimiter)
            if part is table:
                stated[k], values = values[-1], values[:-1]
            sums[k] += values[np.isfinite(values)].sum()
            counts[k] += np.isfinite(values).sum()
    return stated[counts > 0], sums[counts > 0], counts[counts > 0]


def _numbers(column: pa.Table, options: ReadOptions, delimiter: str | None) -> Any:
    with contextlib.suppress(DataError):  # Whatever is unclear is reported when the whole table is typed.
        (values,) = Typist(options=options, rows=range(len(column)), delimiter=delimiter).type_columns(column)
        if values.dtype.kind in "if":
            return values.astype(float)
    return np.full(len(column), np.nan)
