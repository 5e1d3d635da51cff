"""A row of totals at the foot of a table, which is no observation."""

import contextlib
import itertools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.errors import DataError

from .cells import Integers, stacked
from .columns import Typist
from .options import ReadOptions, quote

_LABEL = re.compile(
    r"(?i)(?:(?:grand |overall )?total[se]?\b.{0,20}"
    r"|sum|summe|gesamt|insgesamt|totaal|overall|mean|average):?"
)
_CHECKED_COLUMNS = 20


def count_data_rows(
    table: pa.Table, rows: Integers, options: ReadOptions, delimiter: str | None, notes: list[str]
) -> int:
    """How many rows come before those that are labelled as totals or means, and are."""
    labels: list[str] = []
    while len(labels) < 3 and (label := _label(table, len(table) - len(labels) - 1)):
        labels.append(label)
    for size in range(len(labels), 0, -1):
        end = len(table) - size
        if _sums_up(table.slice(0, end + 1), Typist(options=options, rows=rows, delimiter=delimiter)):
            for row, label in zip(rows[end:], labels[size - 1 :: -1], strict=True):
                notes.append(f"Row {row} ({quote(label)}) sums up the rows above it, and was left out.")
            return end
    if labels and "total" in labels[0].lower():
        notes.append(
            f"Row {rows[-1]} ({quote(labels[0])}) looks like a total but is not the sum of the rows above "
            "it, so it was kept; delete it if it is no observation."
        )
    return len(table)


def _label(table: pa.Table, position: int) -> str | None:
    """The row's word for a total, unless that is an ordinary level of its column."""
    if position < 2:
        return None
    for column in itertools.islice(table.itercolumns(), 5):
        cell = column[position].as_py()
        if cell and _LABEL.fullmatch(cell.strip()) and pc.sum(pc.equal(column, cell)).as_py() == 1:
            return str(cell).strip()
    return None


def _sums_up(table: pa.Table, typist: Typist) -> bool:
    last = stacked(table.slice(len(table) - 1).columns).to_pylist()
    numeric = [i for i, cell in enumerate(last) if cell and re.search(r"\d", cell)][:_CHECKED_COLUMNS]
    agreed = []
    for position in numeric:
        with contextlib.suppress(DataError):  # Whatever is unclear is reported when the whole table is typed.
            (values,) = typist.type_columns(table.select([position]))
            if values.dtype.kind in "if" and (above := values[:-1][np.isfinite(values[:-1])]).size:
                # Totals are often of unrounded figures.
                agreed.append(np.isclose(values[-1], [above.sum(), above.mean()], rtol=0.005, atol=0).any())
    return bool(agreed and 2 * sum(agreed) >= len(agreed))
