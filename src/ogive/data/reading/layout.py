"""From a grid to a table with named columns and only its data rows."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.arrays import Indices, Mask
from ogive.core.errors import DataError
from ogive.core.wording import listing

from .cells import mask
from .grid import Grid, Row, is_blank
from .margins import NUMBER, find_end, find_header, has_units_row
from .options import MOST_CITED, ReadOptions, first_of, option, quote
from .spanners import find_spanners


@dataclass(frozen=True, slots=True)
class Heading:
    """What the top of a grid says about all its rows."""

    start: int  # The position of the first row of data.
    names: Row  # One for each of the grid's columns, and blank where there is none.
    given: bool  # Whether a row holds names.
    for_model: bool


@dataclass(slots=True)
class Skipped:
    """Rows among the data that hold none: the first few of each sort, and how many."""

    rows: dict[str, list[int]] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)

    def add(self, note: str, rows: Indices) -> None:
        if rows.size:
            self.rows[note] = (self.rows.get(note, []) + rows[:MOST_CITED].tolist())[:MOST_CITED]
            self.counts[note] = self.counts.get(note, 0) + rows.size

    def notes(self) -> list[str]:
        return [
            note.format(f"row{'s' * (total > 1)} {first_of(total, self.rows[note])}")
            for note, total in sorted(self.counts.items())
        ]


def find_table(
    grid: Grid, options: ReadOptions, wanted: Collection[str] | None, notes: list[str]
) -> tuple[pa.Table, Indices]:
    """The named table, and the number that a spreadsheet would show beside each of its rows.

    `wanted` names a model's columns. They show which row is the header, and a sparse last row is then data.
    """
    heading = find_heading(grid, options, wanted, notes)
    body, rows = data_rows(grid, heading, Skipped(), notes, last=True)
    return named(body, heading, used_columns(body, heading), notes), rows


def find_heading(grid: Grid, options: ReadOptions, wanted: Collection[str] | None, notes: list[str]) -> Heading:
    if not grid.filled().size:
        raise DataError("Every cell is empty. Save the table in it, with a first row of column names.")
    titles: list[str] = []
    start, header = find_header(grid, options.header_row, wanted or (), titles)
    if header is None:
        notes += titles
        return Heading(start, [""] * grid.table.num_columns, False, wanted is not None)
    if options.header_row is None and (spanned := find_spanners(grid, header)):
        header, names = spanned
        notes += titles * bool(grid.filled()[0] < header - 1)
        notes.append(
            f"Rows {header} and {header + 1} were joined into names such as {quote(names[-1])}; "
            f"to use one row, give {option('header', header + 1)}."
        )
    else:
        notes += titles
        names = _header_names(grid, header, for_model=wanted is not None)
    return Heading(header + 1 + has_units_row(grid, header, notes), names, True, wanted is not None)


def data_rows(
    grid: Grid, heading: Heading, skipped: Skipped, notes: list[str], *, last: bool
) -> tuple[pa.Table, Indices]:
    """The rows of data in a grid, which is the whole file or a part, and their numbers in the file."""
    start, first = max(heading.start - grid.rows_before, 0), grid.rows_before + 1
    stop = find_end(grid, start, notes, keep_rows=heading.for_model) if last else len(grid.table)
    rows = grid.filled(start, stop)
    if grid.table.num_columns == 1:  # In a single column, an empty line is a missing value.
        rows = np.arange(start, stop if heading.for_model else rows.max(initial=-1) + 1)
    elif heading.for_model:  # Whoever lines predictions up with the file needs to know.
        empty = start + np.flatnonzero(grid.blank[start : rows.max(initial=-1) + 1 if last else stop])
        skipped.add("Nothing is predicted for a blank row: {}.", empty + first)
    _require_even(grid, rows)
    body = _taken(grid.table, rows)
    if (again := _repeats_header(body, heading.names)).any():
        skipped.add("The header is repeated in {}, which was skipped.", rows[again] + first)
        body, rows = body.filter(~again), rows[~again]
    notes += skipped.notes() * last
    return body, rows + first


def used_columns(body: pa.Table, heading: Heading) -> Mask:
    return np.array([bool(name) or not is_blank(body.column(i)).all() for i, name in enumerate(heading.names)])


def named(body: pa.Table, heading: Heading, used: Mask, notes: list[str]) -> pa.Table:
    """The `used` columns, each with a name of its own."""
    kept, names = np.flatnonzero(used).tolist(), heading.names.copy()
    if heading.given and len(kept) > 1 and not names[kept[0]]:
        if not heading.for_model and _counts_rows(body.column(kept[0])):
            notes.append("The first column has no name and only numbers the rows, so it was left out.")
            kept = kept[1:]
        elif "rownames" not in names:
            notes.append("The first column has no name, so it was named 'rownames'.")
            names[kept[0]] = "rownames"
    body = body if len(kept) == len(names) else body.select(kept)
    return body.rename_columns(unique_names([names[i] for i in kept], notes if heading.given else []))


def _taken(table: pa.Table, rows: Indices) -> pa.Table:
    """Slices where the rows have few breaks, since taking them would copy every cell."""
    if not rows.size:
        return table.slice(0, 0)
    if rows[-1] - rows[0] == rows.size - 1:
        return table.slice(rows[0], rows.size)
    breaks = np.flatnonzero(np.diff(rows) > 1) + 1
    if breaks.size > 20:
        return table.take(rows)
    return pa.concat_tables(table.slice(run[0], run.size) for run in np.split(rows, breaks))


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


def _require_even(grid: Grid, rows: Indices) -> None:
    uneven = np.intersect1d(rows, list(grid.field_counts)) if grid.field_counts else rows[:0]
    if uneven.size:
        raise _uneven(grid, int(uneven[0]))


def _uneven(grid: Grid, position: int) -> DataError:
    count = grid.field_counts[position]
    return DataError(
        f"Row {grid.rows_before + position + 1} has {count} cell{'s' * (count != 1)} where other rows have "
        f"{grid.table.num_columns}. Mend that row (a cell that holds the delimiter needs quotation marks), "
        f"or name the delimiter, as in {option('delimiter', ';')}."
    )


def _header_names(grid: Grid, position: int, *, for_model: bool) -> Row:
    names = grid.rows(np.array([position]))[0]
    count = grid.field_counts.get(position, len(names))
    if count == len(names):
        return names
    rows = grid.filled(position + 1, find_end(grid, position + 1, [], keep_rows=for_model))
    _require_even(grid, rows)
    body = _taken(grid.table, rows)
    if count < len(names) and all(is_blank(body.column(i)).all() for i in range(count, len(names))):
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
