"""How a model's average prediction moves when one column is set to each of some values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.core.arrays import Codes, Floats, spans
from ogive.core.seeds import stream
from ogive.core.wording import compact, date
from ogive.data.columns import Column, Factor, level_name
from ogive.data.table import Table
from ogive.models.model import Model

MOST_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True, slots=True)
class Dependence:
    """`estimates` is (values, rows, outputs): each row's prediction with the column set to each value."""

    column: str
    values: Column
    names: tuple[str, ...]
    estimates: Floats
    is_date: bool = False

    @property
    def means(self) -> Floats:
        return np.asarray(self.estimates.mean(axis=1))


def commonest(column: Factor, most: int) -> Codes:
    """The codes of up to `most` levels that occur, in the levels' order."""
    counts = column.counts()
    return np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]).astype(np.int32)


def usual_values(column: Column, points: int, trim: float) -> Column:
    """The `points` commonest levels, or observed values at even quantiles between `trim` and 1 - `trim`."""
    if isinstance(column, Factor):
        return Factor(commonest(column, points), column.levels)
    known = column[np.isfinite(column)]
    if not len(known):
        return known
    values = np.unique(np.quantile(known, np.linspace(trim, 1 - trim, points), method="nearest"))
    # Where one value fills the middle, only the tails can show a dependence.
    return usual_values(column, points, 0.0) if len(values) < 2 and trim else values


def value_names(values: Column, is_date: bool) -> tuple[str, ...]:
    if isinstance(values, Factor):
        return tuple(level_name(values.levels[code]) for code in values.codes)
    if is_date:
        return tuple(map(date, values))
    # As few digits as tell the values apart.
    attempts = (tuple(compact(value, digits) for value in values) for digits in (3, 4, 6, 9, 15))
    return next((names for names in attempts if len(set(names)) == len(names)), tuple(map(repr, values.tolist())))


def some_rows(table: Table, most: int, seed: int) -> Table:
    return table if table.n <= most else table.take(np.sort(stream(seed, "rows").choice(table.n, most, replace=False)))


def dependence(model: Model[Any, Any], table: Table, column: str, values: Column) -> Dependence:
    estimates = []
    for part in spans(len(values), max(MOST_CELLS_AT_ONCE // (table.n * len(model.design.inputs)), 1)):
        which = np.repeat(np.arange(part.start, part.stop), table.n)
        copies = table.take(np.tile(np.arange(table.n), part.stop - part.start)).replacing({column: values[which]})
        estimates.append(model.estimates_for(copies).reshape(part.stop - part.start, table.n, -1))
    is_date = table.kind(column) == "date"
    return Dependence(column, values, value_names(values, is_date), np.concatenate(estimates), is_date)
