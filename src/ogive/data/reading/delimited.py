"""Delimited text as a grid of cells."""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ogive.core.errors import DataError

from .cells import text_array
from .grid import Grid
from .options import ReadOptions, option
from .text import Text

_SEP_LINE = re.compile(rb'"?sep=([^\r\n"])"?[,;\t|]*(?:\r\n|\r|\n)', re.IGNORECASE)
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_SAMPLE_LINES = 100
_SAMPLE_CHARACTERS = 2**14
_MAX_ODD_LINES = 1000


@dataclass(frozen=True, slots=True)
class Dialect:
    delimiter: str
    width: int
    start: int  # The bytes of Excel's `sep=` line.

    def end_of_rows(self, data: bytes) -> int:
        """Where the last whole row ends, in text that starts with a row."""
        if b'"' not in data:
            return (data.rfind(b"\n") + 1) or (data.rfind(b"\r", 0, -1) + 1)
        # A quotation mark opens a cell only at the cell's start.
        inside = rb"[^%s\r\n]" % re.escape(self.delimiter.encode())
        piece = rb'[^"\r\n]++|(?<!%s)"[^"]*+(?:""[^"]*+)*+"|(?<=%s)"' % (inside, inside)
        rows = re.match(rb"(?:(?>(?:%s)*)(?:\r?\n|\r(?=[^\n])))*+" % piece, data)
        return rows.end() if rows else 0


def find_dialect(text: Text, options: ReadOptions) -> Dialect:
    delimiter, start = options.separator, 0
    if declared := _SEP_LINE.match(text.read(2**15)):
        delimiter, start = delimiter or declared[1].decode(), declared.end()
    sample = _sample(replace(text, start=start), max((options.header_row or 1) - 1, 0))
    if not "".join(sample).strip():
        raise DataError("It has no rows to read. Check the file, and the header option if you gave it.")
    with _splitting():
        delimiter = delimiter or _detect_delimiter(sample)
        return Dialect(delimiter, _usual_width(sample, delimiter), start)


def read_grid(text: Text, dialect: Dialect, rows_before: int = 0) -> Grid:
    """Split text into cells. Lines of another width are padded or cut, and recorded."""
    text = text if rows_before else replace(text, start=dialect.start)
    with _splitting():
        table, field_counts = _parse(text, dialect.delimiter, dialect.width, rows_before)
    _require_closed_quote(text, table, rows_before)
    return Grid(table, dialect.delimiter, field_counts, rows_before)


@contextlib.contextmanager
def _splitting() -> Iterator[None]:
    try:
        yield
    except (csv.Error, pa.ArrowInvalid) as error:
        raise DataError(
            f"It cannot be split into cells ({error}). Look for a quotation mark that is never closed."
        ) from error


def _sample(text: Text, skip: int) -> list[str]:
    """The first lines, ending outside quotes where that can be had."""
    lines: list[str] = []
    size = quotes = 0
    for line in itertools.islice(text.lines(), min(skip, 2**31), None):
        lines.append(line)
        size, quotes = size + len(line), quotes + line.count('"')
        enough = len(lines) >= _SAMPLE_LINES or (size > _SAMPLE_CHARACTERS and len(lines) > 2)
        if enough and (quotes % 2 == 0 or len(lines) > 2 * _SAMPLE_LINES):
            break
    return lines


def _detect_delimiter(lines: list[str]) -> str:
    sample = "".join(lines).strip("\r\n")
    present = [mark for mark in _DELIMITERS if mark in sample]
    if len(present) == 1 and len(widths := set(_widths(lines, present[0])) - {0}) == 1 and widths != {1}:
        return present[0]  # It has no rival, and splits every line alike.
    import clevercsv

    dialect = clevercsv.Detector().detect(sample, delimiters=list(_DELIMITERS))
    if dialect is None:
        raise DataError(f"Its delimiter is unclear. Name it, as in {option('delimiter', ',')}.")
    return dialect.delimiter or _NO_DELIMITER


def _widths(sample: list[str], delimiter: str) -> Counter[int]:
    return Counter(map(len, csv.reader(sample, delimiter=delimiter)))


def _usual_width(sample: list[str], delimiter: str) -> int:
    """The field count that most cells' lines have, so that many short title lines cannot outvote a table."""
    lines = _widths(sample, delimiter)
    return max(1, max(lines, key=lambda width: (lines[width] * width, width)))


def _parse(text: Text, delimiter: str, width: int, rows_before: int) -> tuple[pa.Table, dict[int, int]]:
    try:
        return _arrow_table(text, delimiter, width, None), {}
    except pa.ArrowInvalid:
        texts: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        texts[row.number - 1] = row.text
        return "skip" if len(texts) <= _MAX_ODD_LINES else "error"

    try:
        table = _arrow_table(text, delimiter, width, set_aside)
    except pa.ArrowInvalid:
        if len(texts) <= _MAX_ODD_LINES:
            raise
        raise DataError(
            f"Over {_MAX_ODD_LINES:,} rows, such as row {rows_before + max(texts) + 1}, do not have the {width} "
            f"cells of the first rows. Mend them, or name the delimiter, as in {option('delimiter', ';')}."
        ) from None
    odd = {position: next(csv.reader([line], delimiter=delimiter)) for position, line in texts.items()}
    counts = {position: len(row) for position, row in odd.items() if len(row) < width or any(row[width:])}
    return _with_rows(table, odd), counts


def _arrow_table(text: Text, delimiter: str, width: int, on_odd_line: Any) -> pa.Table:
    names = [str(position) for position in range(width)]
    return pyarrow.csv.read_csv(
        text.open(),
        # Arrow numbers its lines only on one thread.
        pyarrow.csv.ReadOptions(
            column_names=names, use_threads=on_odd_line is None, block_size=min(max(2**22, width * 2**12), 2**30)
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=text.quoted,
            ignore_empty_lines=False,
            invalid_row_handler=on_odd_line,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True, check_utf8=False
        ),
    )


def _with_rows(table: pa.Table, rows: dict[int, list[str]]) -> pa.Table:
    """`table` with `rows` put back at their positions."""
    padded = [(row + [""] * table.num_columns)[: table.num_columns] for row in rows.values()]
    extra = pa.table([text_array(column) for column in zip(*padded, strict=True)], names=table.column_names)
    is_extra = np.zeros(len(table) + len(rows), bool)
    is_extra[list(rows)] = True
    order = np.where(is_extra, len(table) + is_extra.cumsum(), (~is_extra).cumsum()) - 1
    return pa.concat_tables([table, extra]).take(order)


def _require_closed_quote(text: Text, table: pa.Table, rows_before: int) -> None:
    """An unclosed quote swallows every later row into one cell, and Arrow does not object."""
    if not text.quoted:
        return
    last = [cell for cell in table.slice(len(table) - 1).to_pylist()[0].values() if cell]
    if last and re.search(r"[\r\n]", last[-1]) and text.read().count(b'"') % 2:
        raise DataError(f"A quotation mark in row {rows_before + len(table)} is never closed. Close it or remove it.")
