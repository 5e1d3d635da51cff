"""Baskets from a long table, a table with a row for each, or a list."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.core.arrays import Array, spans
from ogive.core.errors import DataError
from ogive.core.wording import count
from ogive.data.columns import Factor, Label, level_name
from ogive.data.table import Data, Table
from ogive.unsupervised.ids import ids_of, ids_within, whole_codes
from ogive.unsupervised.tables import columns_at, plain_places

MOST_LEVELS, _CELLS_AT_ONCE = 50, 2**24
_LONG = "If each row is one item of a basket, name the columns with basket= and item=."


@dataclass(frozen=True, slots=True)
class Baskets:
    """`held` is a baskets x items CSC array of booleans. `rows` were used, and `repeats` named an item again.

    `categories` are the columns of which a basket can hold only one level.
    """

    held: Any
    items: tuple[Label, ...]
    index: pd.Index[Any]
    rows: int
    dropped: int = 0
    repeats: int = 0
    categories: tuple[str, ...] = ()


def read_baskets(data: Data, basket: str | None, item: str | None) -> Baskets:
    if is_list(data):
        if basket is not None or item is not None:
            raise DataError("basket= and item= name columns, which a list of baskets does not have. Leave them out.")
        return _from_lists(data)
    table = Table.of(data)
    if item is None:
        return _from_wide(table, basket)
    if basket is None or basket == item:
        raise DataError("item= needs basket=, another column that says which basket each row belongs to.")
    return _from_long(table, basket, item)


def is_list(data: Data) -> bool:
    """Whether `data` is a sequence of baskets, such as a list or a pandas or Polars column, and not a table."""
    return isinstance(data, list | tuple | Iterator) or hasattr(type(data), "to_list")


def incidence(baskets: Array, items: Array, shape: tuple[int, int]) -> Any:
    """Which basket holds which item. Pairs with a -1 are left out."""
    if min(baskets.min(initial=0), items.min(initial=0)) < 0:
        known = (baskets >= 0) & (items >= 0)
        baskets, items = baskets[known], items[known]
    places = (baskets.astype(np.int32, copy=False), items.astype(np.int32, copy=False))
    return sparse.csc_array((np.ones(len(items), bool), places), shape)


def _from_long(table: Table, basket: str, item: str) -> Baskets:
    codes, index = _basket_codes(table, basket)
    items = ids_of(table, item, "item")
    held = incidence(codes, items.codes, (len(index), len(items.levels)))
    rows = int(np.count_nonzero((codes >= 0) & (items.codes >= 0)))
    return Baskets(held, items.levels, index, rows, table.n - rows, rows - held.nnz)


def _basket_codes(table: Table, name: str) -> tuple[Array, pd.Index[Any]]:
    table.require(name, " for basket=")
    column = table.frame()[name]
    if column.dtype.kind in "iu":  # Baskets are many, and whole numbers need no label made for each.
        codes, index = whole_codes(column)
        return codes, pd.Index(index, name=name)
    found = ids_of(table, name, "basket")
    return found.codes, pd.Index(found.levels, name=name)


def _from_lists(data: Iterable[Any]) -> Baskets:
    baskets = data.to_list() if hasattr(data, "to_list") else list(data)
    for kind in set(map(type, baskets)):
        if issubclass(kind, str | bytes | Mapping) or not issubclass(kind, Iterable):
            raise DataError(
                f"Each basket must be a list of items, but one is of type {kind.__name__}. "
                "Give baskets as in [['milk', 'bread'], ['milk']]."
            )
        if not issubclass(kind, list):
            baskets = [list(basket) if type(basket) is kind else basket for basket in baskets]
    items = ids_within(baskets, "item")
    owners = np.repeat(np.arange(len(baskets), dtype=np.int32), np.fromiter(map(len, baskets), np.int64, len(baskets)))
    held = incidence(owners, items.codes, (len(baskets), len(items.levels)))
    index = data.index if isinstance(data, pd.Series) else pd.RangeIndex(len(baskets))
    return Baskets(held, items.levels, index, len(baskets), repeats=int((items.codes >= 0).sum()) - held.nnz)


def _from_wide(table: Table, basket: str | None) -> Baskets:
    codes, index = (np.arange(table.n), table.index) if basket is None else _basket_codes(table, basket)
    frame = table.frame() if basket is None else table.frame().drop(columns=basket)
    marked = _marked_rows(frame)
    # A table for each other column, so that the whole is never held as floats.
    by_column = {
        name: [(name, marked[name])] if name in marked else _items_in(Table(frame[[name]]), name)
        for name in map(str, frame.columns.tolist())
    }
    found = [pair for pairs in by_column.values() for pair in pairs]
    # As categories, so that columns whose names differ only in case stay apart.
    items = ids_of(Table(pd.DataFrame({"item": pd.Categorical([name for name, _ in found])})), "item", "item")
    owners = codes[np.concatenate([np.empty(0, np.int64), *(rows for _, rows in found)])]
    members = np.repeat(items.codes, [len(rows) for _, rows in found] or 0)
    held, rows = incidence(owners, members, (len(index), len(items.levels))), int((codes >= 0).sum())
    levelled = tuple(name for name, pairs in by_column.items() if any(item != name for item, _ in pairs))
    return Baskets(held, items.levels, index, rows, table.n - rows, categories=levelled if rows == len(index) else ())


def _marked_rows(frame: pd.DataFrame) -> dict[str, Array]:
    """The rows that hold each column of plain booleans, or of 0s and 1s. Many such columns are read at once."""
    marked: dict[str, Array] = {}
    places = plain_places(frame, "biuf")
    for dtype in set(dtypes := frame.dtypes.to_numpy()[places]):
        alike = places[dtypes == dtype]
        for span in spans(len(alike), max(_CELLS_AT_ONCE // max(len(frame), 1), 1)):
            part = columns_at(frame, alike[span])
            cells = part.to_numpy().T
            ones = np.ascontiguousarray(cells if dtype.kind == "b" else cells == 1)
            if dtype.kind == "b" or (ones | (cells == 0) | np.isnan(cells)).all():
                marked |= {name: own.nonzero()[0] for name, own in zip(part.columns.tolist(), ones, strict=True)}
    return marked


def _items_in(table: Table, name: str) -> Sequence[tuple[str, Array]]:
    """A column's items, with the rows that hold each: itself if it is one-hot, or else one for each category."""
    if any(map(pd.api.types.is_list_like, table.frame()[name].dropna().iloc[:1])):
        raise DataError(f"Column {name!r} holds lists. If each is a basket, give data[{name!r}] as the data.")
    column = table.column(name)
    if not isinstance(column, Factor):
        if ((column != 0) & (column != 1) & ~np.isnan(column)).any():
            raise DataError(
                f"Column {name!r} holds numbers other than 0 and 1. {_LONG} Otherwise make it true or false, "
                "turn it into categories, or leave it out."
            )
        return [(name, np.flatnonzero(column == 1))]
    if column.is_logical:
        return [(name, np.flatnonzero(column.codes == 1))]
    column = column.used()
    if len(column.levels) > MOST_LEVELS:
        raise DataError(
            f"Column {name!r} has {count(len(column.levels), 'category', 'categories')}. {_LONG} "
            f"If it names each row, give basket={name!r}."
        )
    return [(f"{name}={level_name(level)}", np.flatnonzero(column.codes == k)) for k, level in enumerate(column.levels)]
