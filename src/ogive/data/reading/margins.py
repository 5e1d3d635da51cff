"""What surrounds a table's data: titles, the header, a row of units, and notes beneath."""

import itertools
import re
from collections.abc import Collection

import numpy as np

from ogive.core.arrays import Indices
from ogive.core.errors import DataError
from ogive.core.wording import listing

from .grid import Grid, Row
from .levels import MISSING_AMONG_VALUES
from .options import option, quote

_HEADER_ROWS, _EDGE_ROWS = 6, 40
NUMBER = re.compile(r"[-+]?[\d.,]*\d(?:[eE][-+]?\d+)?")
_NOTE = re.compile(r"(?i)(?:data )?(?:sources?|notes?|quelle|fuente|fonte)\s*:|[*†©#]+\s*[^\W\d].*\s")

_NO_LABEL = re.compile(r"(?i)\W*|\(.*\)|\[.*\]|units?:?")


def find_header(grid: Grid, given: int | None, wanted: Collection[str], notes: list[str]) -> tuple[int, int | None]:
    """Where the data start, and the position of the header if there is one."""
    filled = grid.filled()
    if given is not None:
        if given > filled[-1] + 1:
            raise DataError(f"header={given} is past the last row, {filled[-1] + 1}. Give the row of names.")
        return (given, given - 1) if given else (int(filled[0]), None)
    # A full first row is no title, whatever comes after it.
    is_full = all(grid.rows(filled[:_HEADER_ROWS])[0]) and filled[0] not in grid.field_counts
    positions = filled[: _HEADER_ROWS if is_full and not wanted else _EDGE_ROWS]
    rows = grid.rows(positions)
    known = [sum(cell in wanted for cell in row) for row in rows] if wanted else [0]
    if 2 * max(known) > len(wanted) and "column_1" not in wanted:
        at, headless = known.index(max(known)), False
    else:
        at = _first_table_row(grid, positions, rows)
        headless = _looks_like_data(rows[at], rows[at + 1 :])
    if headless and at and positions[at - 1] + 1 == positions[at]:
        at, headless = at - 1, False  # A header with most of its names left blank.
    if at:
        notes.append(
            f"The table starts in row {positions[at] + 1}, so the text above it "
            f"({quote(_first_filled(rows[0]))}) was skipped; if the names are in another row, give its number, "
            f"as in {option('header', int(positions[0]) + 1)}."
        )
    if headless:
        notes.append(
            "The first row holds data, so the columns were named column_1, column_2 and so on; "
            f"if it holds names, use {option('header', int(positions[at]) + 1)}."
        )
        return int(positions[at]), None
    return int(positions[at]) + 1, int(positions[at])


def has_units_row(grid: Grid, header: int, notes: list[str]) -> bool:
    """Whether the row under the header has units, and nothing else, above the columns of numbers."""
    positions = grid.filled(header + 1)[:4]
    if positions.size < 3 or positions[0] != header + 1:
        return False
    row, *below = grid.rows(positions)
    if any(map(NUMBER.fullmatch, row)):
        return False
    numeric = [any(map(NUMBER.fullmatch, cells)) for cells in zip(*below, strict=True)]
    units = [cell for cell in itertools.compress(row, numeric) if cell and cell.lower() not in MISSING_AMONG_VALUES]
    others = [cell for cell, number in zip(row, numeric, strict=True) if not number]
    # Surveys put each question under its name. Shorter texts could be a row of data with strays.
    if len(set(units)) == sum(numeric) > 1 and all(row) and 2 * sum(map(_is_phrase, units)) > len(units):
        notes.append(f"Row {header + 2} describes the columns ({listing(map(quote, units))}), and was skipped.")
        return True
    # One plain word could as well be a stray in a sparse row of data.
    if not all(map(_NO_LABEL.fullmatch, others)) or not (len(set(units)) > 1 or any(map(_NO_LABEL.fullmatch, units))):
        return False
    notes.append(f"Row {header + 2} holds units ({listing(map(quote, units))}), and was skipped.")
    return True


def find_end(grid: Grid, start: int, notes: list[str], *, keep_rows: bool) -> int:
    """The position after the last of the data rows from `start`, which leaves out any notes beneath."""
    positions, end = grid.filled(start)[1:][-_EDGE_ROWS:], len(grid.table)
    if not positions.size or grid.table.num_columns == 1:
        return end
    if not _may_be_note(grid, int(positions[-1]), *grid.rows(positions[-1:])):
        return end
    first_line, rows = "", grid.rows(positions)
    terse = all(len(row[0].split()) < 3 for row in rows if _count_filled(row) > 1) and _count_filled(rows[0]) > 2
    for position, row in zip(positions[::-1].tolist(), rows[::-1], strict=True):
        if not _may_be_note(grid, position, row):
            break
        text, uneven, alone = _first_filled(row), position in grid.field_counts, _count_filled(row) == 1
        marked, set_off = bool(_NOTE.match(text)), grid.blank[position - 1]
        prose = bool(re.search(r"[^\W\d]\S*\s+\S", text))
        stands_out = not keep_rows and (set_off or (alone and terse and len(row[0].split()) > 3))
        if marked or (prose and (stands_out or (uneven and (alone or set_off)))):
            end, first_line = position, text
    if first_line:
        notes.append(
            f"The text below the table, from row {grid.rows_before + end + 1} ({quote(first_line)}), was skipped."
        )
        return int(grid.filled(start, end)[-1]) + 1
    return end


def _may_be_note(grid: Grid, position: int, row: Row) -> bool:
    marked_off = grid.blank[position - 1] and _NOTE.match(_first_filled(row))
    return bool(marked_off or position in grid.field_counts or _count_filled(row) == 1)


def _is_phrase(cell: str) -> bool:
    return cell.endswith("?") or len(re.findall(r"[^\W\d]+", cell)) > 2


def _count_filled(row: Row) -> int:
    return len(row) - row.count("")


def _first_filled(row: Row) -> str:
    return next(filter(None, row))


def _first_table_row(grid: Grid, positions: Indices, rows: list[Row]) -> int:
    sizes = [_count_filled(row) for row in rows]
    widest = max(sizes)
    # A preamble of any shape ends where a gap is followed by a row of words wider than all before it.
    at = sizes.index(widest)
    if at and positions[at] > positions[at - 1] + 1 and not any(map(NUMBER.fullmatch, rows[at])):
        names_above = any(size == widest - 1 and not row[0] for size, row in zip(sizes[:at], rows, strict=False))
        data_above = any(NUMBER.fullmatch(row[0]) for row in rows[:at])
        if not (names_above or data_above) and at < len(rows) - 1:
            return at
    for i, (row, size) in enumerate(zip(rows, sizes, strict=True)):
        missing_fields = len(row) - grid.field_counts.get(int(positions[i]), len(row))
        comment = missing_fields and _NOTE.match(_first_filled(row))
        corner = size == len(row) - 1 and not row[0]
        if (2 * size > widest or corner) and missing_fields in (0, 1) and not comment:
            return i
    return 0


def _looks_like_data(row: Row, below: list[Row]) -> bool:
    """Numbers just where the next rows have them, which are not years or an ordered scale."""
    is_number = [bool(NUMBER.fullmatch(cell)) for cell in row]
    numbers = list(itertools.compress(row, is_number))
    if not below:
        return len(numbers) == len(row) > 1
    if not numbers or all(re.fullmatch(r"(?:1[89]|20)\d\d", cell) for cell in numbers):
        return False
    if any(
        not numeric and cell and NUMBER.fullmatch(under)
        for numeric, cell, under in zip(is_number, row, below[0], strict=True)
    ):
        return False
    if numbers == [str(i) for i in range(len(numbers))] and len(numbers) > 1:
        return False
    if all(re.fullmatch(r"\d+(?:\.\d+)?", cell) for cell in numbers) and len(numbers) > 1:
        steps = np.diff([float(cell) for cell in numbers])
        labelled = not NUMBER.fullmatch(_first_filled(row)) and (steps > 0).all()
        return not (labelled or (steps.size > 2 and steps[0] > 0 and np.allclose(steps, steps[0])))
    return True
