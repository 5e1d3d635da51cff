"""The columns that an imputer uses, as one matrix."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive.core.arrays import Floats, Mask
from ogive.data.columns import Factor, is_missing, level_name
from ogive.data.roles import natural_role
from ogive.data.table import Table
from ogive.unsupervised.selection import Selection


@dataclass(frozen=True)
class Cells:
    """Numbers, then categories as level positions, with NaN for missing. `sizes` counts each category's levels."""

    values: Floats
    sizes: tuple[int, ...]

    @classmethod
    def of(cls, table: Table, selection: Selection) -> Cells:
        if not selection.levels:
            return cls(selection.numbers(table), ())
        codes = selection.codes(table)
        values = np.empty((table.n, len(selection.kinds)), order="F")
        values[:, : len(selection.numeric)] = selection.numbers(table)
        values[:, len(selection.numeric) :] = np.where(codes < 0, np.nan, codes)
        return cls(values, sizes_of(selection))

    @property
    def numeric(self) -> int:
        return int(self.values.shape[1]) - len(self.sizes)

    @property
    def numbers(self) -> Floats:
        return self.values[:, : self.numeric]

    @cached_property
    def missing(self) -> Mask:
        return np.isnan(self.values)

    def take(self, rows: Any) -> Cells:
        return Cells(self.values[rows], self.sizes)

    def known(self, column: int) -> Floats:
        own = self.values[:, column]
        return own[~np.isnan(own)]


def names_of(selection: Selection) -> list[str]:
    return [*selection.numeric, *selection.levels]


def sizes_of(selection: Selection) -> tuple[int, ...]:
    return tuple(len(levels) for levels in selection.levels.values())


def select(table: Table, columns: Sequence[str] | None) -> Selection:
    """The usual columns and the constants, with levels in order of frequency, which is what settles a tied vote."""
    table.encode_together(list(table.names))
    usual = Selection.of(table, columns, categories=True)
    constants = [name for name, role in usual.left_out.items() if role == "constant"]
    added = {name for name in constants if _is_fillable(table, name, asked=columns is not None)}
    kinds = {name: table.kind(name) for name in table.names if name in usual.kinds or name in added}
    levels = {name: _commonest_first(column) for name in kinds if isinstance(column := table.column(name), Factor)}
    left_out = {name: role for name, role in usual.left_out.items() if name not in added}
    return replace(usual, kinds=kinds, levels=levels, left_out=left_out)


def _is_fillable(table: Table, name: str, *, asked: bool) -> bool:
    """A constant is filled with its value, unless it is a tick such as "yes" or 1, whose blanks say the opposite."""
    column = table.column(name)
    if is_missing(column).all() or table.kind(name) == "date":
        return False
    is_tick = natural_role(table, name).by_presence and (isinstance(column, Factor) or np.nanmax(column) == 1)
    return asked or not is_tick


def _commonest_first(column: Factor) -> tuple[str, ...]:
    counts = column.counts()
    return tuple(level_name(column.levels[level]) for level in np.argsort(-counts, kind="stable") if counts[level])
