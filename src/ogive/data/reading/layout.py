"""Finding the table in a grid: its header, its rows, and what surrounds them."""

import itertools
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.errors import DataError

from .cells import Grid, Integers, Mask, mask, stacked
from .options import ReadOptions, listing, option, quote

_EDGE_ROWS = 40
_NUMBER = re.compile(r"[-+]?[\d.,]*\d(?:[eE][-+]?\d+)?")
_NOTE = re.compile(r"(?i)(?:data )?(?:sources?|notes?|quelle|fuente|fonte)\s*:|[*†©#]+\s*[^\W\d].*\s")

Row = list[str]


def find_table(
    grid: Grid, options: ReadOptions, notes: list[str], *, keep_rows: bool
) -> tuple[pa.Table, Integers]:
    """The named table, and the number that a spreadsheet would show beside each of its rows."""
    blank = _blank_rows(grid.table)
    filled = np.flatnonzero(~blank)
    if not filled.size:
        raise DataError("Every cell is empty. Save the table in it, with a first row of column names.")
    start, header = _find_header(grid, filled, options.header_row, notes)
    stop = _find_end(grid, filled[filled >= start], blank, notes, keep_rows=keep_rows)
    kept = ~blank
    if keep_rows:
        kept[:] = True
        kept[
            [position for position, count in grid.field_counts.items() if count <= 1 and blank[position]]
        ] = False
    elif grid.table.num_columns == 1:
        kept[: filled[-1]] = True  # In a single column, an empty line is a missing value.
    rows = start + np.flatnonzero(kept[start:stop])
    _require_even(grid, rows)
    unbroken = rows.size and rows[-1] - rows[0] + 1 == rows.size
    body = grid.table.slice(rows[0], rows.size) if unbroken else grid.table.take(rows)
    if header is None:
        body = body.select([i for i, column in enumerate(body.columns) if not _is_blank(column).all()])
        return body.rename_columns([f"column_{i + 1}" for i in range(body.num_columns)]), rows + 1
    return _named(body, _header_names(grid, header, body), notes, keep_rows=keep_rows), rows + 1


def unique_names(given: Sequence[str], notes: list[str]) -> list[str]:
    tidy = [" ".join(unicodedata.normalize("NFC", name).split()) for name in given]
    taken, used, names, changes = set(tidy), dict[str, int](), [], []
    for position, name in enumerate(tidy, 1):
        stem = new = name or f"column_{position}"
        while new in used or (new != name and new in taken):
            used[stem] = used.get(stem, 1) + 1
            new = f"{stem}_{used[stem]}"
        if new != name:
            changes.append(f"column {position} ({quote(name) if name else 'blank'}) is {quote(new)}")
        used.setdefault(new, 1)
        names.append(new)
    if changes:
        notes.append(f"Blank or repeated names were replaced: {listing(changes)}.")
    return names


def _is_blank(column: pa.ChunkedArray) -> Mask:
    return mask(pc.or_kleene(pc.is_null(column), pc.utf8_is_space(column)))


def _blank_rows(table: pa.Table) -> Mask:
    blank = np.ones(len(table), bool)
    for column in table.itercolumns():
        blank &= _is_blank(column)
        if not blank.any():
            break
    return blank


def _rows_at(table: pa.Table, positions: Integers) -> list[Row]:
    """A few neighbouring rows as trimmed Python text."""
    span = table.slice(positions[0], positions[-1] - positions[0] + 1)
    cells = pc.fill_null(pc.utf8_trim_whitespace(stacked(span.columns)), "")
    picks = (positions - positions[0])[:, None] + len(span) * np.arange(span.num_columns)
    rows: list[Row] = cells.take(picks.ravel()).to_numpy().reshape(picks.shape).tolist()
    return rows


def _size(row: Row) -> int:
    return len(row) - row.count("")


def _first(row: Row) -> str:
    return next(filter(None, row))


def _find_header(grid: Grid, filled: Integers, given: int | None, notes: list[str]) -> tuple[int, int | None]:
    """Where the data start, and the position of the header if there is one."""
    if given is not None:
        if given > filled[-1] + 1:
            raise DataError(f"header={given} is past the last row, {filled[-1] + 1}. Give the row of names.")
        return (given, given - 1) if given else (int(filled[0]), None)
    positions = filled[:_EDGE_ROWS]
    rows = _rows_at(grid.table, positions)
    at = _first_table_row(grid, positions, rows)
    headless = _looks_like_data(rows[at], rows[at + 1 :])
    if headless and at and positions[at - 1] + 1 == positions[at]:
        at, headless = at - 1, False  # A header with most of its names left blank.
    if at:
        notes.append(
            f"The table starts in row {positions[at] + 1}, so the text above it ({quote(_first(rows[0]))}) "
            f"was skipped; to choose the row of names, use {option('header', int(positions[0]) + 1)}."
        )
    if headless:
        notes.append(
            "The first row holds data, so the columns were named column_1, column_2 and so on; "
            f"if it holds names, use {option('header', int(positions[at]) + 1)}."
        )
        return int(positions[at]), None
    return int(positions[at]) + 1, int(positions[at])


def _first_table_row(grid: Grid, positions: Integers, rows: list[Row]) -> int:
    sizes = [_size(row) for row in rows]
    widest = max(sizes)
    # A preamble of any shape ends where a gap is followed by a row of words wider than all before it.
    at = sizes.index(widest)
    if at and positions[at] > positions[at - 1] + 1 and not any(map(_NUMBER.fullmatch, rows[at])):
        names_above = any(
            size == widest - 1 and not row[0] for size, row in zip(sizes[:at], rows, strict=False)
        )
        if not names_above:
            return at
    for i, (row, size) in enumerate(zip(rows, sizes, strict=True)):
        missing_fields = len(row) - grid.field_counts.get(int(positions[i]), len(row))
        comment = missing_fields and _NOTE.match(_first(row))
        corner = size == len(row) - 1 and not row[0]
        if (2 * size > widest or corner) and missing_fields in (0, 1) and not comment:
            return i
    return 0


def _looks_like_data(row: Row, below: list[Row]) -> bool:
    """Numbers just where the next rows have them, which are not years or an ordered scale."""
    is_number = [bool(_NUMBER.fullmatch(cell)) for cell in row]
    numbers = list(itertools.compress(row, is_number))
    if not numbers or not below or all(re.fullmatch(r"(?:1[89]|20)\d\d", cell) for cell in numbers):
        return False
    if any(
        not numeric and cell and _NUMBER.fullmatch(under)
        for numeric, cell, under in zip(is_number, row, below[0], strict=True)
    ):
        return False
    if numbers == [str(i) for i in range(len(numbers))] and len(numbers) > 1:
        return False
    if all(re.fullmatch(r"\d+(?:\.\d+)?", cell) for cell in numbers) and len(numbers) > 1:
        steps = np.diff([float(cell) for cell in numbers])
        labelled = not _NUMBER.fullmatch(_first(row)) and (steps > 0).all()
        return not (labelled or (steps.size > 2 and steps[0] > 0 and np.allclose(steps, steps[0])))
    return True


def _find_end(grid: Grid, filled: Integers, blank: Mask, notes: list[str], *, keep_rows: bool) -> int:
    """The position after the last data row, which leaves out any notes beneath."""
    positions, end = filled[1:][-_EDGE_ROWS:], len(blank)
    if not positions.size or grid.table.num_columns == 1:
        return end
    first_line = ""
    for position, row in zip(positions[::-1].tolist(), _rows_at(grid.table, positions)[::-1], strict=True):
        text, uneven, alone = _first(row), position in grid.field_counts, _size(row) == 1
        marked, set_off = bool(_NOTE.match(text)), blank[position - 1]
        if not (alone or uneven or (marked and set_off)):
            break
        prose = bool(re.search(r"[^\W\d]\S*\s+\S", text))
        if marked or (prose and ((uneven and (alone or set_off)) or (set_off and not keep_rows))):
            end, first_line = position, text
    if first_line:
        notes.append(f"The text below the table, from row {end + 1} ({quote(first_line)}), was skipped.")
        return int(filled[filled < end][-1]) + 1
    return end


def _require_even(grid: Grid, rows: Integers) -> None:
    uneven = np.intersect1d(rows, list(grid.field_counts)) if grid.field_counts else rows[:0]
    if uneven.size:
        raise _uneven(grid, int(uneven[0]))


def _uneven(grid: Grid, position: int) -> DataError:
    count = grid.field_counts[position]
    return DataError(
        f"Row {position + 1} has {count} cell{'s' * (count != 1)} where other rows have "
        f"{grid.table.num_columns}. Mend that row (a cell that holds the delimiter needs quotation marks), "
        f"or name the delimiter, as in {option('delimiter', ';')}."
    )


def _header_names(grid: Grid, position: int, body: pa.Table) -> Row:
    names = _rows_at(grid.table, np.array([position]))[0]
    count = grid.field_counts.get(position, len(names))
    if count <= len(names) and all(_is_blank(body.column(i)).all() for i in range(count, len(names))):
        return names
    # R writes no field above its row names, which are distinct. Numbers split at a decimal comma are not.
    labels = body.column(0)
    if count == len(names) - 1 and pc.count_distinct(labels).as_py() == len(body):
        split_numbers = (
            grid.delimiter == "," and not _counts_rows(labels) and _NUMBER.fullmatch(str(labels[0]))
        )
        if not split_numbers and (count > 1 or grid.delimiter != ","):
            return ["", *names[:-1]]
    raise _uneven(grid, position)


def _counts_rows(column: pa.ChunkedArray) -> bool:
    if not len(column) or (first := column[0].as_py()) not in ("0", "1"):
        return False
    return bool(
        column.equals(pa.chunked_array([pa.array(np.arange(len(column)) + int(first)).cast(pa.string())]))
    )


def _named(body: pa.Table, names: Row, notes: list[str], *, keep_rows: bool) -> pa.Table:
    kept = [i for i, name in enumerate(names) if name or not _is_blank(body.column(i)).all()]
    if len(kept) > 1 and not names[kept[0]]:
        if _counts_rows(body.column(kept[0])) and not keep_rows:
            notes.append("The first column has no name and only numbers the rows, so it was left out.")
            kept = kept[1:]
        elif "rownames" not in names:
            notes.append("The first column has no name, so it was named 'rownames'.")
            names[kept[0]] = "rownames"
    body = body if len(kept) == len(names) else body.select(kept)
    return body.rename_columns(unique_names([names[i] for i in kept], notes))
