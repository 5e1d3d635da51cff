"""Formats that name their own columns: Parquet, JSON and JSON Lines."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ogive.core.errors import DataError

from .cells import text_array
from .source import require_within_cap


def read_parquet(data: bytes) -> pa.Table:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        require_within_cap(sum(group.total_byte_size for group in groups))
        table = file.read()
        table.validate(full=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise DataError(f"It is not a whole Parquet file ({error}). Get a fresh copy.") from error
    # pandas stores an unnamed index as a column, which is no part of the data.
    return table.select([i for i, name in enumerate(table.column_names) if not name.startswith("__index_level_")])


def read_json(data: bytes, decimal: str | None) -> pa.Table:
    try:
        rows = [dict(_flatten(record)) for record in _records(list(_documents(data.decode())))]
        names = list(dict.fromkeys(name for row in rows for name in row))
        return pa.table([text_array((row.get(name) for row in rows), decimal) for name in names], names=names)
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
