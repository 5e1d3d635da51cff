"""The columns that a method without a target works on, and their values on any rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive.core.archive import ensure
from ogive.core.arrays import Array, Floats
from ogive.core.errors import DataError
from ogive.core.wording import listing
from ogive.data.columns import Factor, Kind, as_factor, level_name, match_levels
from ogive.data.roles import ID_NAME, natural_role, unusable_role
from ogive.data.table import Data, Table, is_cells
from ogive.data.variables import LARGEST, SMALLEST, require_workable
from ogive.unsupervised.tables import columns_at, frame_of_cells, plain_places

_REASONS = {
    "id": "an ID",
    "text": "free text",
    "constant": "constant or empty",
    "category": "not numeric",
    "sparse": "mostly missing",
}
_GLANCE = 50


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """`levels` has each category column's levels, and `left_out` the role of each column that is not used."""

    kinds: dict[str, Kind]
    levels: dict[str, tuple[str, ...]]
    left_out: dict[str, str]

    @classmethod
    def of(cls, table: Table, columns: str | Iterable[str] | None, *, categories: bool) -> Selection:
        """The columns named or, by default, all but IDs, text, dates and constants."""
        if not table.n:
            raise DataError("The data have no rows.")
        names = column_names(columns) or tuple(table.names)
        plain = _plainly_numeric(table)
        table.encode_together([name for name in names if name not in plain])
        roles = {name: "numeric" if name in plain else _role(table, name, asked=columns is not None) for name in names}
        wanted = ("numeric", "category") if categories else ("numeric",)
        used = [name for name, role in roles.items() if role in wanted]
        left_out = {name: role for name, role in roles.items() if role not in wanted}
        if columns is not None and (words := [name for name, role in left_out.items() if role == "category"]):
            raise DataError(f"This method takes numbers, not the categories in {listing(words)}. Leave those out.")
        if not used:
            raise DataError(f"No column is left to work on. {_why(left_out)} Add numeric columns that vary.")
        factors = {name: as_factor(table.column(name)).used() for name in used if roles[name] == "category"}
        levels = {name: tuple(map(level_name, factor.levels)) for name, factor in factors.items()}
        kinds: dict[str, Kind] = {name: "number" if name in plain else table.kind(name) for name in used}
        return cls(kinds=kinds, levels=levels, left_out=left_out)

    @property
    def numeric(self) -> list[str]:
        return [name for name in self.kinds if name not in self.levels]

    @property
    def remark(self) -> str:
        return _why(self.left_out)

    def without(self, unwanted: Iterable[object], role: str) -> Selection:
        """With the columns that `unwanted` marks left out, for that role."""
        gone = {name: role for name, out in zip(self.kinds, unwanted, strict=True) if out}
        kinds = {name: kind for name, kind in self.kinds.items() if name not in gone}
        return replace(self, kinds=kinds, left_out={**self.left_out, **gone})

    def table_of(self, new: Data) -> Table:
        """New rows, with the columns matched by name and read as they were in training."""
        if is_cells(new):
            new = frame_of_cells(new, list(self.kinds), len(self.kinds) + len(self.left_out))
        return Table.of(new, self.kinds)

    def numbers(self, table: Table) -> Floats:
        """The numeric columns, as (rows, columns) in Fortran order, with NaN for what is missing."""
        names = self.numeric
        table.encode_together(names)
        matrix = np.array([table.numbers(name, "this method") for name in names]).reshape(len(names), table.n).T
        if table.n:
            lows, highs = np.fmin.reduce(matrix, axis=0), np.fmax.reduce(matrix, axis=0)
            sizes = np.maximum(-lows, highs)
            for k in np.flatnonzero((sizes > LARGEST) | (sizes < SMALLEST)).tolist():
                require_workable(names[k], float(lows[k]), float(highs[k]))
        return matrix

    def codes(self, table: Table) -> Array:
        """The category columns, as (rows, columns) of level positions, with -1 for the missing and the unseen."""
        matrix = np.empty((table.n, len(self.levels)), np.int32)
        for k, (name, levels) in enumerate(self.levels.items()):
            found = as_factor(table.column(name))
            matrix[:, k] = found.lookup(match_levels(found.levels, levels), -1, np.int32)
        return matrix

    def validate(self) -> None:
        ensure(self.kinds and set(self.levels) <= set(self.kinds) and all(self.levels.values()), "the columns")


def column_names(columns: object) -> tuple[str, ...] | None:
    """Names are text in a table, whatever they were in the user's frame."""
    if columns is None:
        return None
    listed = isinstance(columns, Iterable) and not isinstance(columns, str)
    names = [str(name) for name in columns] if listed else [str(columns)]  # type: ignore[attr-defined]
    if not names:
        raise DataError("columns= names no column. Name some, or leave it out to use all that suit.")
    return tuple(dict.fromkeys(names))


def _plainly_numeric(table: Table) -> set[str]:
    """The columns whose first rows already show that they vary and are no IDs, which spares reading them through."""
    head = table.frame()[:_GLANCE]
    places = plain_places(head, "iuf")
    values = np.sort(columns_at(head, places).to_numpy(float), axis=0)
    low, high = values[0], np.fmax.reduce(values, axis=0)
    varies = high / 2 > low / 2 + 1e-14 * np.where(np.isfinite(high), np.abs(high), 0)
    fractional, repeats = (values > np.floor(values)).any(axis=0), (values[1:] == values[:-1]).any(axis=0)
    names = np.array(list(table.names), object)[places]
    whole = names[varies & repeats & ~fractional]
    return {*names[varies & fractional], *(name for name in whole if not ID_NAME.search(name))}


def _role(table: Table, name: str, *, asked: bool) -> str:
    table.require(name, " for columns=")
    column = table.column(name)
    natural = natural_role(table, name)
    if natural.role == "constant" or natural.by_presence:
        return "constant"
    if asked:
        return "category" if isinstance(column, Factor) else "numeric"
    return (unusable_role(table, name) or natural).role


def _why(left_out: dict[str, str]) -> str:
    def those(role: str) -> Sequence[str]:
        return [name for name, own in left_out.items() if own == role]

    parts = [
        f"{listing(those(role), most=4)} ({_REASONS.get(role, 'dates')})" for role in dict.fromkeys(left_out.values())
    ]
    return f"Left out: {'; '.join(parts)}." if parts else ""
