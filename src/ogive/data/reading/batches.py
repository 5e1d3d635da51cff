"""A file to predict on, in batches of rows, so that it need not fit in memory.

A late cell can settle what an early one means. So a first pass gathers each column's digest, from which come
every decision, note and error, and a second pass types the rows.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ogive.core.arrays import Indices
from ogive.core.errors import DataError

from . import delimited, layout, records, text, totals
from .columns import Typist, require_kinds
from .digest import Digest
from .grid import Grid
from .options import ReadOptions
from .read import Reading, binary_format, is_json, read_source, typed_reading
from .source import Origin, Source, opened

BATCH_BYTES = 2**24
_MAX_ROW_BYTES = 2**28
_JSON_LINES = re.compile(rb"\s*\{[^\n]*\}[ \t\r]*\n\s*\{")

Part = tuple[pa.Table, Indices]


@dataclass(frozen=True, slots=True)
class _Parts:
    """A table's cells and row numbers, part by part, as often as they are asked for."""

    each: Callable[[list[str]], Iterator[Part]]
    # A part's columns that have been in use so far, each with a name of its own.
    named: Callable[[pa.Table, list[str]], pa.Table]
    delimiter: str | None = None


def read_batches(
    origin: Origin, options: ReadOptions, kinds: Mapping[str, str], *, batch_bytes: int = BATCH_BYTES
) -> Iterator[Reading]:
    """The rows of `read_file(origin, options, kinds)`, in one or more batches from about `batch_bytes` each.

    Every error is raised before the first batch, which has all the notes. The frames' index runs on from batch
    to batch. A column may be of integers in one batch and of floats in the next, and likewise for `bool` and
    `boolean`. Workbooks, and JSON that is not in lines, come as one batch.
    """
    require_kinds(kinds)
    with opened(origin, held_bytes=batch_bytes) as source:
        notes: list[str] = []
        if (parts := _find_parts(source, options, kinds, batch_bytes, notes)) is None:
            yield read_source(source, options, kinds)
            return
        typist = Typist(options=options, rows=(), delimiter=parts.delimiter, kinds=kinds, notes=notes)
        typist = typist.settled_by(_digests(parts, typist))
        done = 0
        for position, (cells, rows) in enumerate(parts.each([])):
            reading = typed_reading(parts.named(cells, []), replace(typist, rows=rows, notes=[]))
            reading.frame.index += done
            done += len(cells)
            if len(cells) or not position:
                yield replace(reading, notes=() if position else tuple(notes))


def _digests(parts: _Parts, typist: Typist) -> dict[str, Digest]:
    digests: dict[str, Digest] = {}
    names, notes, renamed = list[str](), list[str](), list[str]()
    for cells, rows in parts.each(notes):
        table = parts.named(cells, renamed := [])
        if table.column_names[: len(names)] != names:
            return _digests(parts, typist)  # A nameless column has come into use, and renumbered others.
        names = table.column_names
        for name, digest in replace(typist, rows=rows).digest(table).items():
            digests[name] = digests[name].then(digest) if name in digests else digest
    typist.notes += notes + renamed
    return digests


def _find_parts(
    source: Source, options: ReadOptions, kinds: Mapping[str, str], size: int, notes: list[str]
) -> _Parts | None:
    """None for what is read whole."""
    head = source.head(size + 1)
    if (form := binary_format(source.suffix, head, options)) == "Parquet" and source.unpack is None:
        return _parquet_parts(source, size)
    if form or len(head) <= size:
        return None
    codec = text.find_codec(head if options.encoding else _telling(source, size), options.encoding, notes)

    def blocks() -> Iterator[bytes]:
        return text.decoded(source.blocks(size), codec)

    if is_json(source.suffix, start := next(blocks()), options):
        return _json_parts(blocks, options) if _JSON_LINES.match(start) else None
    return _delimited_parts(blocks, options, kinds)


def _telling(source: Source, size: int) -> bytes:
    """What the detector of encodings is shown, since all cannot be: from where the text is more than ASCII."""
    later = itertools.dropwhile(lambda block: block.isascii() and b"\0" not in block, source.blocks(size))
    # Two blocks, as a letter may lie across the end of one.
    return b"".join(itertools.islice(later, 2)) or source.head(size)


def _parquet_parts(source: Source, size: int) -> _Parts | None:
    store = source.store
    if records.parquet_bytes(store) <= size:
        return None

    def each(notes: list[str]) -> Iterator[Part]:
        return _numbered(records.parquet_batches(store, size), notes)

    return _Parts(each, lambda cells, _: cells)


def _json_parts(blocks: Callable[[], Iterator[bytes]], options: ReadOptions) -> _Parts:
    names: dict[str, None] = {}

    def tables() -> Iterator[pa.Table]:
        line = 0
        for block, _ in _whole_rows(blocks(), lambda data: data.rfind(b"\n") + 1):
            table = records.read_json(block, options.decimal, lines_before=line)
            line += block.count(b"\n")
            names.update(dict.fromkeys(given := table.column_names))
            gap = pa.nulls(len(table), pa.string())
            yield pa.table([table[name] if name in given else gap for name in names], names=list(names))

    return _Parts(lambda notes: _numbered(tables(), notes), lambda cells, _: cells)


def _numbered(tables: Iterable[pa.Table], notes: list[str]) -> Iterator[Part]:
    done, said = 0, list[str]()
    for table in tables:
        said = []
        yield table.rename_columns(layout.unique_names(table.column_names, said)), np.arange(len(table)) + done + 1
        done += len(table)
    notes += said


def _delimited_parts(blocks: Callable[[], Iterator[bytes]], options: ReadOptions, kinds: Mapping[str, str]) -> _Parts:
    dialect = delimited.find_dialect(text.Text.of(next(blocks())), options)

    def grids() -> Iterator[tuple[Grid, bool]]:
        done = 0
        for block, last in _whole_rows(blocks(), dialect.end_of_rows):
            grid = delimited.read_grid(text.Text.of(block), dialect, done)
            done += len(grid.table)
            yield grid, last

    found: list[str] = []
    heading = layout.find_heading(next(grids())[0], options, kinds, found)
    used = np.zeros(dialect.width, bool)

    def each(notes: list[str]) -> Iterator[Part]:
        notes += found
        skipped = layout.Skipped()
        for count, (grid, last) in enumerate(grids()):
            body, rows = layout.data_rows(grid, heading, skipped, notes, last=last)
            if last:

                def earlier(count: int = count) -> Iterator[pa.Table]:
                    return (cells for cells, _ in itertools.islice(each([]), count))

                size = totals.count_data_rows(body, rows, options, dialect.delimiter, notes, earlier)
                body, rows = body.slice(0, size), rows[:size]
            used[:] |= layout.used_columns(body, heading)
            yield body, rows

    return _Parts(each, lambda cells, notes: layout.named(cells, heading, used, notes), dialect.delimiter)


def _whole_rows(blocks: Iterable[bytes], end_of_rows: Callable[[bytes], int]) -> Iterator[tuple[bytes, bool]]:
    """Blocks cut between rows, and whether each is the last, which is never short: notes below need their table."""
    ready = waiting = rest = b""
    for block in blocks:
        rest += block
        if end := end_of_rows(rest):
            if ready:
                yield ready, False
            ready, waiting, rest = waiting, rest[:end], rest[end:]
        elif len(rest) > _MAX_ROW_BYTES:
            raise DataError(
                f"One row is longer than {_MAX_ROW_BYTES >> 20} MiB. Look for a quotation mark that is never closed."
            )
    yield ready + waiting + rest, True
