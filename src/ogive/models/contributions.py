"""A prediction shared out among the columns, and the mixed rows that define the shares."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ogive.core.arrays import Floats, Indices
from ogive.core.errors import DataError
from ogive.data.columns import Column, Factor
from ogive.data.table import Table

if TYPE_CHECKING:
    from ogive.models.model import Model

Scale = Literal["response", "log-odds", "log mean", "score"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Contributions:
    """`values` is (rows, the design's inputs, outputs), and with `base` adds up to `predictions`.

    `base` averages over `averaged` rows: a background's or, `by_path`, those that pass through the trees.
    Values that were sampled have `std_errors`.
    """

    values: Floats
    base: Floats
    predictions: Floats
    averaged: int
    scale: Scale = "response"
    by_path: bool = False
    std_errors: Floats | None = None


def require_finite(estimates: Floats) -> Floats:
    if not np.isfinite(estimates).all():
        raise DataError(
            "The model has no prediction once values from different rows are combined, as with log(a - b) "
            "where b can pass a. Work such a term out as a column of its own, and refit."
        )
    return estimates


def _end_to_end(first: Column, second: Column) -> Column:
    if not isinstance(first, Factor) or not isinstance(second, Factor):
        return np.concatenate([np.asarray(first), np.asarray(second)])
    position = {level: k for k, level in enumerate(dict.fromkeys((*first.levels, *second.levels)))}
    recoded = second.lookup([position[level] for level in second.levels], -1, np.int32)
    return Factor(np.concatenate([first.codes, recoded]), tuple(position))


class Mixer:
    """Makes rows that take each column from any row of two tables, the second numbered on from the first."""

    def __init__(self, model: Model[Any, Any], rows: Table, others: Table) -> None:
        self._blank = rows.take(np.zeros(1, np.int64))
        self.columns = {name: _end_to_end(rows.column(name), others.column(name)) for name in model.design.inputs}

    def table(self, size: int, picks: Callable[[str], Indices]) -> Table:
        """`size` rows, where `picks` gives the row behind each cell of a column."""
        cells = {name: column[picks(name)] for name, column in self.columns.items()}
        return self._blank.take(np.zeros(size, np.int64)).replacing(cells)
