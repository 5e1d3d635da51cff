"""Rows as points with a number in every column, which is what components and k-means both need."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Floats, Indices
from ogive.core.blocks import Check
from ogive.core.parts import Held, Parts
from ogive.core.seeds import stream
from ogive.data.partitions.frames import runnable
from ogive.data.table import Data, Table

U = TypeVar("U")


@dataclass(frozen=True, slots=True)
class Points:
    """The usable rows of a table: their `positions` in it (None for all), and their finite, read-only numbers."""

    table: Table
    matrix: Floats
    positions: Indices | None = None

    @classmethod
    def of(cls, table: Table, matrix: Floats, fill: Floats | None) -> Points:
        """The gaps in `matrix` get `fill` or, without one, their rows are left out."""
        gaps = np.isnan(matrix)
        if not gaps.any():
            return cls(table, matrix)
        if fill is not None:
            return cls(table, np.where(gaps, fill, matrix))
        positions = np.flatnonzero(~gaps.any(axis=1))
        return cls(table, matrix[positions], positions)

    def aligned(self, values: Array) -> Array:
        """`values` for the usable rows, with NaN in the places of the rest."""
        if self.positions is None:
            return values
        whole = np.full((self.table.n, *values.shape[1:]), np.nan)
        whole[self.positions] = values
        return whole

    def frame(self, values: Floats, names: Iterable[str]) -> pd.DataFrame:
        return pd.DataFrame(self.aligned(values), self.table.index, list(names), copy=False)

    def row_number(self, place: int) -> int:
        return self.table.row_number(place if self.positions is None else int(self.positions[place]))

    def total(self, summary: Callable[[Points], U], merge: Callable[[U, U], U] = operator.add) -> U:
        """A summary of all the rows, given that of some and the way to merge two."""
        return summary(self)

    def runnable(self, checks: Sequence[Check]) -> Sequence[Check]:
        """The checks, with remedies that run on the data that the points came from."""
        return checks


@dataclass(frozen=True, slots=True)
class Tall:
    """A matrix in partitions. Indexing it with rising positions fetches those rows."""

    parts: Parts[Floats]
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.parts.n, self.width

    def __len__(self) -> int:
        return self.parts.n

    def __getitem__(self, rows: Indices) -> Floats:
        return np.concatenate(self.parts.at(rows, operator.getitem))


def held(matrix: Floats | Tall) -> Held[Floats]:
    return matrix.parts if isinstance(matrix, Tall) else matrix


@dataclass(frozen=True, slots=True, kw_only=True)
class TallPoints(Points):
    """`matrix` is a `Tall`, and `table` only a sample. `data` is the user's frame."""

    parts: Parts[Points]
    data: Data

    def row_number(self, place: int) -> int:
        return self.parts.at(np.array([place]), lambda own, rows: own.row_number(int(rows[0])))[0]

    def total(self, summary: Callable[[Points], U], merge: Callable[[U, U], U] = operator.add) -> U:
        return self.parts.total(summary, merge)

    def runnable(self, checks: Sequence[Check]) -> Sequence[Check]:
        return runnable(checks, len(self.matrix))


def examined(n: int, most: int, seed: int) -> Indices:
    """The positions of all the rows or, of a long table, of a random sample."""
    return np.arange(n) if n <= most else np.sort(stream(seed, "rows examined").choice(n, most, replace=False))
