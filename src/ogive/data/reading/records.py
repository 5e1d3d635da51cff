"""Formats that name their own columns: Parquet, JSON and JSON Lines."""

import contextlib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from ogive.core.errors import DataError

from .cells import text_array
from .source import require_within_cap

_THREADED_BYTES = 2**20


def read_parquet(store: Path | bytes) -> pa.Table:
    with _parquet(store) as file:
        require_within_cap(size := _bytes_of(file))
        return _checked(file.read(use_threads=size > _THREADED_BYTES))


def parquet_batches(store: Path | bytes, batch_bytes: int) -> Iterator[pa.Table]:
    with _parquet(store) as file:
        rows = max(1, file.metadata.num_rows * batch_bytes // _bytes_of(file))
        # Group by group, since Arrow otherwise keeps what it has read.
        for group in range(file.num_row_groups):
            for batch in file.iter_batches(rows, row_groups=[group]):
                yield _checked(pa.table(batch))


def parquet_bytes(store: Path | bytes) -> int:
    with _parquet(store) as file:
        return _bytes_of(file)


def _bytes_of(file: Any) -> int:
    """About what it takes in memory. The size that it states can be tiny, where values repeat."""
    stated = sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups))
    return int(max(stated, 8 * file.metadata.num_rows * file.metadata.num_columns) if file.metadata.num_rows else 0)


@contextlib.contextmanager
def _parquet(store: Path | bytes) -> Iterator[Any]:
    import pyarrow.parquet

    try:
        with pa.OSFile(bytes(store)) if isinstance(store, Path) else pa.BufferReader(store) as stream:
            yield pyarrow.parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
    except DataError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise DataError(f"It is not a whole Parquet file ({error}). Get a fresh copy.") from error


def _checked(table: pa.Table) -> pa.Table:
    table.validate(full=True)
    # pandas stores an unnamed index as a column, which is no part of the data.
    return table.select([i for i, name in enumerate(table.column_names) if not name.startswith("__index_level_")])


def read_json(data: bytes, decimal: str | None, lines_before: int | None = None) -> pa.Table:
    """With `lines_before`, this is a part of a file of JSON Lines."""
    try:
        documents = list(_documents(data.decode()))
        rows = _records(documents if lines_before is None else [documents])
        if any(dict in map(type, row.values()) for row in rows):
            rows = [dict(_flatten(row)) for row in rows]
        names = list(dict.fromkeys(itertools.chain.from_iterable(rows)))
        return pa.table([text_array([row.get(name) for row in rows], decimal) for name in names], names=names)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno + (lines_before or 0)} column {error.colno}"
        raise DataError(f"It is not valid JSON ({error.msg}: {place}). Mend it, or export it again.") from error
    except DataError:
        raise
    except (ValueError, RecursionError) as error:
        raise DataError(f"It is not valid JSON ({error}). Mend it, or export it again.") from error


def _documents(text: str) -> Iterator[Any]:
    """Each JSON value in turn, which serves JSON and JSON Lines alike."""
    decoder, position = json.JSONDecoder(), 0
    while position < len(text):
        if text[position].isspace():
            position += 1
        else:
            value, position = decoder.raw_decode(text, position)
            yield value


def _records(documents: list[Any]) -> list[dict[str, Any]]:
    records = documents[0] if len(documents) == 1 else documents
    if isinstance(records, dict):
        records = _unwrap(records)
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise DataError('The JSON is not a table. Save it as a list of records: [{"x": 1}, {"x": 2}].')
    return records


def _unwrap(document: dict[str, Any]) -> list[Any]:
    """The records in an object: under one key, as names and rows, or by column."""
    values = list(document.values())
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) == 1:
        return tables[0]
    if all(isinstance(value, list) for value in values):
        if len({len(value) for value in values}) > 1:
            raise DataError("The JSON's lists differ in length. Give each column one value for each row.")
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if all(isinstance(value, dict) for value in values):
        labels = dict.fromkeys(label for value in values for label in value)
        if all(map(str.isdecimal, document)) and not all(map(str.isdecimal, labels)):
            return values
        return [{name: column.get(label) for name, column in document.items()} for label in labels]
    return [document]


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
