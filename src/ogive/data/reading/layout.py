"""From a grid to a table with named columns and only its data rows."""

import unicodedata
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.errors import DataError

from .cells import Grid, Integers, Mask, mask
from .margins import NUMBER, Row, find_end, find_header, has_units_row, rows_at
from .options import ReadOptions, listing, option, quote


def find_table(
    grid: Grid, options: ReadOptions, wanted: Collection[str] | None, notes: list[str]
) -> tuple[pa.Table, Integers]:
    """The named table, and the number that a spreadsheet would show beside each of its rows.

    `wanted` names a model's columns. They show which row is the header, and every data row is then kept.
    """
    keep_rows = wanted is not None
    blank = _blank_rows(grid.table)
    filled = np.flatnonzero(~blank)
    if not filled.size:
        raise DataError("Every cell is empty. Save the table in it, with a first row of column names.")
    start, header = find_header(grid, filled, options.header_row, wanted or (), notes)
    start += has_units_row(grid, filled, header, notes)
    stop = find_end(grid, filled[filled >= start], blank, notes, keep_rows=keep_rows)
    kept = ~blank
    if keep_rows:
        kept[:] = True
        kept[[position for position, count in grid.field_counts.items() if count <= 1 and blank[position]]] = False
    elif grid.table.num_columns == 1:
        kept[: filled[-1]] = True  # In a single column, an empty line is a missing value.
    rows = start + np.flatnonzero(kept[start:stop])
    _require_even(grid, rows)
    unbroken = rows.size and rows[-1] - rows[0] + 1 == rows.size
    body = grid.table.slice(rows[0], rows.size) if unbroken else grid.table.take(rows)
    if header is None:
        body = body.select([i for i, column in enumerate(body.columns) if not _is_blank(column).all()])
        return body.rename_columns([f"column_{i + 1}" for i in range(body.num_columns)]), rows + 1
    names = _header_names(grid, header, body)
    if (again := _repeats_header(body, names)).any():
        repeats = listing([str(row + 1) for row in rows[again]])
        notes.append(f"The header is repeated in row {repeats}, which was skipped.")
        body, rows = body.filter(~again), rows[~again]
    return _named(body, names, notes, keep_rows=keep_rows), rows + 1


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
    names = rows_at(grid.table, np.array([position]))[0]
    count = grid.field_counts.get(position, len(names))
    if count <= len(names) and all(_is_blank(body.column(i)).all() for i in range(count, len(names))):
        return names
    # R writes no field above its row names, which are distinct. Numbers split at a decimal comma are not.
    labels = body.column(0)
    if count == len(names) - 1 and pc.count_distinct(labels).as_py() == len(body):
        split_numbers = grid.delimiter == "," and not _counts_rows(labels) and NUMBER.fullmatch(str(labels[0]))
        if not split_numbers and (count > 1 or grid.delimiter != ","):
            return ["", *names[:-1]]
    raise _uneven(grid, position)


def _repeats_header(body: pa.Table, names: Row) -> Mask:
    """Files joined end to end keep each one's header."""
    same = np.full(len(body), sum(map(bool, names)) > 1 and not all(map(NUMBER.fullmatch, names)))
    for position, name in enumerate(names):
        if name and same.any():
            same &= mask(pc.equal(body.column(position), name))
    return same


def _counts_rows(column: pa.ChunkedArray) -> bool:
    if not len(column) or (first := column[0].as_py()) not in ("0", "1"):
        return False
    return bool(column.equals(pa.chunked_array([pa.array(np.arange(len(column)) + int(first)).cast(pa.string())])))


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
