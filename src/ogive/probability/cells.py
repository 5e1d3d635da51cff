"""Rows, counts or probabilities, gathered into the distinct cells of a joint table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats, Indices, Mask
from ogive.core.errors import DataError, suggest
from ogive.data.columns import Factor, level_name, match_levels
from ogive.data.table import Data, Table
from ogive.probability.statement import as_floats

Event = Mapping[str, Any]
# Published probabilities are rounded, so their total may miss 1 by this much.
ROUNDING = 0.011


@dataclass(frozen=True, slots=True)
class Cells:
    """Each combination of values that has any weight."""

    columns: dict[str, Factor]
    weights: Floats
    kind: Literal["counts", "probabilities", "weights"]
    rows: int
    dropped: int

    def column(self, name: str) -> Factor:
        if not isinstance(name, str) or name not in self.columns:
            raise DataError(f"The table has no variable {name!r}. {suggest(str(name), self.columns)}")
        return self.columns[name]

    def numbers(self, name: str) -> Floats:
        column = self.column(name)
        if any(isinstance(level, str) for level in column.levels):
            raise DataError(f"{name!r} holds categories, which have no mean. Recode them as numbers.")
        return column.lookup(column.levels, np.nan, float)

    def frame(self, names: list[str]) -> pd.DataFrame:
        """The values of some variables, cell by cell."""
        columns = {name: self.column(name) for name in names}
        return pd.DataFrame({name: pd.Index(c.levels).take(c.codes) for name, c in columns.items()})

    def margin(self, names: list[str], weights: Floats) -> tuple[Indices, Floats, "pd.Index[Any]"]:
        """Each cell's place among the combinations of some variables, their total weights, and their labels."""
        places, totals, factors = _combined([self.column(name) for name in names], weights)
        if len(names) == 1:
            return places, totals, pd.Index(factors[0].levels, name=names[0]).take(factors[0].codes)
        levels: Any = [pd.Index(factor.levels) for factor in factors]
        codes: Any = [factor.codes for factor in factors]
        return places, totals, pd.MultiIndex(levels, codes, names=names, verify_integrity=False)

    def totals(self, names: list[str], weights: Floats) -> Floats:
        """For each cell, the total weight of those that agree with it on some variables."""
        places, totals, _ = _combined([self.column(name) for name in names], weights)
        return totals[places]

    def where(self, event: Event) -> Mask:
        """The cells in which every variable has its value, is among its list, or passes its function."""
        if not isinstance(event, Mapping):
            raise DataError(f"An event maps variables to values, as in {{{next(iter(self.columns))!r}: 1}}.")
        chosen = np.ones(len(self.weights), bool)
        for name, wanted in event.items():
            column = self.column(name)
            chosen &= np.isin(column.codes, _matching(name, column, wanted))
        return chosen


def _matching(name: str, column: Factor, wanted: Any) -> list[int]:
    if callable(wanted):
        return [k for k, level in enumerate(column.levels) if wanted(level)]
    names, positions = [level_name(level) for level in column.levels], []
    for each in wanted if np.iterable(wanted) and not isinstance(wanted, str) else [wanted]:
        each = each.item() if isinstance(each, np.generic) else each
        found = column.levels.index(each) if each in column.levels else int(match_levels([each], names)[0])
        # A number that never occurs has no probability, but a word that never does is more likely a slip.
        if found < 0 and (isinstance(column.levels[0], str) or not isinstance(each, int | float)):
            raise DataError(f"{name!r} has no value {each!r}. {suggest(str(each), names)}")
        positions.append(found)
    return positions


def gather(data: Data, weights: Any) -> Cells:
    if isinstance(data, Mapping) and not all(isinstance(key, str) for key in data):
        raise DataError('Give named columns, as in JointTable({"x": [0, 1], "p": [0.3, 0.7]}, weights="p").')
    if weights is None and isinstance(data, pd.DataFrame) and data.columns.name and data.index.name:
        data = data.drop(index="All", columns="All") if "All" in data.index and "All" in data else data
        data = data.stack()
    if isinstance(data, pd.Series):
        tallied = weights is None and all(data.index.names)
        data, weights = (data.index.to_frame(index=False), data) if tallied else (data.to_frame(), weights)
    table = Table.of(data)
    amounts = _amounts(table, weights)
    names = [name for name in table.names if not (isinstance(weights, str) and name == weights)]
    factors = {name: _factor(table, name) for name in names}
    complete = ~np.isnan(amounts)
    for factor in factors.values():
        complete &= factor.codes >= 0
    used, kept = complete & (amounts > 0), int(np.count_nonzero(complete))
    if not names or not used.any():
        raise DataError("A joint table needs a variable, and a complete row with some weight. Add them.")
    rows = slice(None) if used.all() else used
    _, totals, distinct = _combined([factor[rows] for factor in factors.values()], amounts[rows])
    kind = "counts" if weights is None else _kind(amounts[rows])
    return Cells(dict(zip(names, distinct, strict=True)), totals, kind, kept, table.n - kept)


def _combined(factors: Sequence[Factor], weights: Floats) -> tuple[Indices, Floats, list[Factor]]:
    """Each row's place among the combinations of levels that occur, in order; their weights; and their levels."""
    cell, size = np.zeros(len(weights), np.int64), 1
    for factor in factors:
        cell *= len(factor.levels)
        cell += factor.codes
        if (size := size * len(factor.levels)) > max(len(cell), 1000):  # Too many to count them all.
            cell, found = pd.factorize(cell, sort=True)
            size = len(found)
    example = np.full(size, -1)
    example[cell] = np.arange(len(cell))
    occurs = example >= 0
    totals = np.asarray(np.bincount(cell, weights, size)[occurs], float)
    places = cell if occurs.all() else (np.cumsum(occurs) - 1).take(cell)
    return places, totals, [factor[example[occurs]] for factor in factors]


def _factor(table: Table, name: str) -> Factor:
    if table.kind(name) == "date":
        return Table(table.frame()[[name]].astype("str")).factor(name)
    return table.factor(name)


def _amounts(table: Table, weights: Any) -> Floats:
    if weights is None:
        return np.ones(table.n)
    amounts = table.numbers(weights, "the weights") if isinstance(weights, str) else as_floats("weights", weights)
    if amounts.shape != (table.n,):
        raise DataError(f"weights must be a column's name, or {table.n:,} numbers: one for each row.")
    if ((amounts < 0) | (amounts > 1e290)).any():
        raise DataError("Some weights are negative or infinite. Give counts or probabilities.")
    return amounts


def _kind(amounts: Floats) -> Literal["counts", "probabilities", "weights"]:
    if (amounts == np.rint(amounts)).all():
        return "counts"
    if abs((total := float(amounts.sum())) - 1) <= ROUNDING:
        return "probabilities"
    if amounts.max() < 1:
        raise DataError(
            f"The weights look like probabilities, but add up to {total:.6g}, not 1. Look for a missing or "
            "mistyped cell, or divide them by their total."
        )
    return "weights"
