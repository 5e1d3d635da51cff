"""A scored table written out: the input's cells as they were, then the predictions."""

import json
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ogive.core.errors import warn
from ogive.core.result import plain

# A spreadsheet runs a cell that starts like this, unless it is only a signed number.
_FORMULA = r"^[\s]*[=+\-@]|^[\t\r]"
_SIGNED_NUMBER = r"^\s*[+\-]\s?[$€£¥]?[0-9.,' ]*([eE][+\-]?[0-9]+|[iI]nf)?\s?[%$€£¥]?\s*$"
_NEEDS_QUOTES = r'[",\r\n]'


def joined(cells: pa.Table, predictions: pd.DataFrame) -> pa.Table:
    """A new column whose name the input already has gets a number after it."""
    names = set(cells.column_names)
    for wanted, values in predictions.items():
        name = next(n for k in range(1, len(names) + 2) if (n := str(wanted) + f"_{k}" * (k > 1)) not in names)
        if name != wanted:
            warn(f"The file already has a column {wanted!r}, so the new one is {name!r}.")
        names.add(name)
        cells = cells.append_column(name, pa.array(values, from_pandas=True))
    return cells


def as_json(table: pa.Table) -> str:
    return json.dumps(plain(table.to_pylist()), allow_nan=False)


def _inert(column: pa.ChunkedArray, for_terminal: bool) -> pa.ChunkedArray:
    """Text that a spreadsheet or a terminal will show, and not obey."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    if pa.types.is_nested(column.type) or "binary" in str(column.type):
        column = pa.chunked_array([[None if cell is None else str(cell) for cell in column.to_pylist()]], pa.string())
    text = column.cast(pa.string())
    risky = pc.match_substring_regex(text, _FORMULA)
    if pc.any(risky).as_py():
        risky = pc.and_not(risky, pc.match_substring_regex(text, _SIGNED_NUMBER))
        text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    return pc.replace_substring_regex(text, r"[\p{Cc}\x{202a}-\x{202e}]", "?") if for_terminal else text


def write_csv(table: pa.Table, stream: BinaryIO, *, for_terminal: bool = False) -> None:
    names = _inert(pa.chunked_array([table.column_names]), for_terminal)
    columns = [_inert(column, for_terminal) for column in table.columns]

    def quoting(parts: list[pa.ChunkedArray]) -> str:
        """Arrow quotes every text or none, and the input's numbers are text here."""
        texts = (part for part in parts if part.type == pa.string())
        return (
            "needed" if any(pc.any(pc.match_substring_regex(part, _NEEDS_QUOTES)).as_py() for part in texts) else "none"
        )

    options = csv.WriteOptions(quoting_style=quoting(columns), quoting_header=quoting([names]), batch_size=2**16)
    csv.write_csv(pa.table(columns, names=names.to_pylist()), stream, options)
