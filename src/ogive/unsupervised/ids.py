"""Users, items and baskets, which are the same whether they come as text or as numbers."""

from __future__ import annotations

import array
import contextlib
import re
from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ogive.core.arrays import Array, Codes
from ogive.core.errors import DataError
from ogive.data.columns import Factor, Label, level_name, match_levels
from ogive.data.table import Table

_WHOLE = re.compile(r"-?[0-9]{1,40}")


def ids_of(table: Table, name: str, option: str) -> Factor:
    """A column of IDs, in an order that depends neither on their type nor on the order of the rows."""
    table.require(name, f" for {option}=")
    if (column := _exact(table.frame()[name])).dtype.kind in "iu":
        codes, levels = whole_codes(column)
        return Factor(codes, tuple(levels.tolist()))
    found = Table(column.to_frame(name)).factor(name).used()
    if any(isinstance(level, float) and abs(level) >= 2**53 for level in found.levels[:1] + found.levels[-1:]):
        raise DataError(
            f"The IDs in {name!r} are too long for floating-point numbers, so different ones may have merged. "
            "Read them as text or as whole numbers."
        )
    names = [level_name(level) for level in found.levels]
    keys: Sequence[Any] = [int(text) for text in names] if all(map(_WHOLE.fullmatch, names)) else names
    order = sorted(range(len(keys)), key=keys.__getitem__)
    if order == list(range(len(keys))):
        return found
    return Factor(found.lookup(np.argsort(order), -1, np.int32), tuple(found.levels[k] for k in order))


def whole_codes(column: pd.Series[Any]) -> tuple[Codes, Any]:
    """Each row's place among the distinct whole numbers, and those in order. A narrow range needs no hashing."""
    if isinstance(column.dtype, np.dtype) and column.min() >= 0 and (top := int(column.max())) < 4 * len(column):
        present, values = np.zeros(top + 1, bool), column.to_numpy(np.intp)
        present[values] = True
        return (np.cumsum(present, dtype=np.int32) - 1).take(values), np.flatnonzero(present)
    codes, levels = pd.factorize(column, sort=True)
    return codes.astype(np.int32), levels


def _exact(series: pd.Series[Any]) -> pd.Series[Any]:
    """The series in a type that keeps every digit, and whose levels a person would recognise."""
    if series.dtype.kind in "Mm":
        return series.astype("str")
    held = pd.api.types.infer_dtype(series, skipna=True) if series.dtype == object else ""
    if held == "integer":
        with contextlib.suppress(OverflowError, TypeError):
            return series.astype("Int64")
    if held in ("mixed", "mixed-integer") and any(isinstance(one, list | tuple | set | np.ndarray) for one in series):
        raise DataError(f"{series.name!r} holds lists where single IDs belong. Give each item its own row or place.")
    return series.astype("str") if held in ("integer", "decimal", "date", "datetime") else series


def ids_among(listed: list[Any], option: str) -> Factor:
    """As `ids_of`, for IDs in a list."""
    return ids_of(Table(_as_series(listed).to_frame(option)), option, option)


def ids_within(lists: Sequence[list[Any]], option: str) -> Factor:
    """As `ids_of`, for the IDs in some lists, end to end."""
    if type(next((own[0] for own in lists if own), None)) is int:
        with contextlib.suppress(TypeError, OverflowError):  # Four times as quick as Arrow, if all are counts.
            packed = array.array("I")
            deque(map(packed.fromlist, lists), maxlen=0)
            return ids_of(Table(pd.DataFrame({option: np.asarray(packed)}, copy=False)), option, option)
    flat: list[Any] = []
    deque(map(flat.extend, lists), maxlen=0)  # A third quicker than a loop.
    return ids_among(flat, option)


def _as_series(listed: list[Any]) -> pd.Series[Any]:
    try:
        return pa.array(listed, from_pandas=True).to_pandas(integer_object_nulls=True)  # type: ignore[no-any-return]
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):  # They are of mixed types, or very long.
        return pd.Series(listed, dtype=object)


class Roll:
    """The IDs that a result knows, for looking up new ones."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self._labels = labels

    @cached_property
    def _places(self) -> dict[str, int]:
        return {level_name(label): place for place, label in enumerate(self._labels)}

    @cached_property
    def _array(self) -> Array:
        return np.array(self._labels, object)

    @cached_property
    def index(self) -> pd.Index[Any]:
        """The IDs in the type that holds them all, for a table's column."""
        return pd.Index(self._array).infer_objects()

    def find(self, ids: Factor) -> Codes:
        """Each row's place in the roll, or -1."""
        places = [self._places.get(level_name(level), -1) for level in ids.levels]
        loose = -1 in places
        return ids.lookup(match_levels(ids.levels, self.names) if loose else places, -1, np.int32)

    def place(self, one: object, option: str) -> int:
        """As `find`, for a single ID."""
        exact = self._places.get(str(one), -1) if isinstance(one, str | int | np.integer) else -1
        return exact if exact >= 0 else int(self.find(ids_among([one], option))[0])

    @cached_property
    def names(self) -> list[str]:
        return [level_name(label) for label in self._labels]

    def at(self, places: Array) -> Array:
        """The IDs at some places, as they were given."""
        return np.asarray(self._array[places])
