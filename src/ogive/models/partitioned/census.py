"""What each partition tells of a formula's columns, from which the whole table's design follows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ogive.core.arrays import Array, Floats, Indices
from ogive.data.columns import Column, Factor, Label, is_missing
from ogive.data.formula.syntax import Name, deparse
from ogive.data.formula.terms import Formula
from ogive.data.partitions.frames import excerpt
from ogive.data.response import Task
from ogive.data.table import Table
from ogive.data.variables import Pooling, Variable, learn_factor, learn_variable, require_workable
from ogive.models.evaluated import Evaluated
from ogive.models.repeating import outcome_of

Key = TypeVar("Key")
# Far more than a response can have classes.
_MOST_OUTCOMES = 10_000


@dataclass(frozen=True, slots=True)
class Extent:
    """The `known` values of a column: the `counts` of its levels, or else a few `values`, among them the two ends."""

    known: int
    counts: dict[Label, int]
    values: Floats

    @classmethod
    def of(cls, column: Column) -> Extent:
        if isinstance(column, Factor):
            used = column.used()
            counts = dict(zip(used.levels, used.counts().tolist(), strict=True))
            return cls(sum(counts.values()), counts, np.empty(0))
        known = known_values(column)
        return cls(len(known), {}, np.array([known.min(), known.max()] if len(known) else []))

    @classmethod
    def of_response(cls, column: Column, task: Task | None) -> Extent:
        """With every value, if the numbers may turn out to be classes."""
        found = cls.of(column)
        if isinstance(column, Factor) or task == "regression":
            return found
        few = np.union1d(column[:50], found.values)
        return replace(found, values=few if task is None and len(few) > 2 else np.unique(column)[-_MOST_OUTCOMES:])


def known_values(column: Floats) -> Floats:
    return column[~is_missing(column)] if len(column) and np.isnan(column.min()) else column


@dataclass(frozen=True, slots=True)
class Census:
    """One partition's `kept` rows. The `witnesses` are rows that between them have every level computed."""

    kept: int
    lacking: dict[str, int]
    undefined: dict[str, int]
    response: Extent
    variables: list[Extent]
    witnesses: Table

    @classmethod
    def of(
        cls, table: Table, formula: Formula, found: Evaluated, task: Task | None, undefined: dict[str, int]
    ) -> Census:
        kept, lacking = found.complete()
        rows: Indices | slice = slice(None) if kept is None else kept
        size = table.n if kept is None else len(kept)
        if size:
            found.offset(rows)
        pairs = [(outcome_of(formula), found.y), *((node, found.raw[deparse(node)]) for node in formula.variables)]
        computed = [column for node, column in pairs if isinstance(column, Factor) and not isinstance(node, Name)]
        firsts = np.unique(np.concatenate([[0], *(np.unique(one.codes, return_index=True)[1] for one in computed)]))
        variables = [Extent.of(column[rows]) for column in found.raw.values()]
        response = Extent.of_response(found.y[rows], task)
        return cls(size, lacking, undefined, response, variables, excerpt(table, firsts))


def added(tallies: Sequence[dict[Key, int]]) -> Counter[Key]:
    whole: Counter[Key] = Counter()
    for tally in tallies:
        whole.update(tally)
    return whole


def _counts(levels: Sequence[Label], extents: Sequence[Extent]) -> Array:
    counts = added([extent.counts for extent in extents])
    return np.array([counts[level] for level in levels], np.int64)


def outcomes_seen(witnessed: Column, extents: Sequence[Extent]) -> Column:
    """A short column that has the response's range and, if it has few, all its values."""
    if isinstance(witnessed, Factor):
        return Factor(np.flatnonzero(_counts(witnessed.levels, extents)).astype(np.int32), witnessed.levels)
    return witnessed if witnessed.ndim > 1 else np.unique(np.concatenate([extent.values for extent in extents]))


def variable_of(
    label: str, witnessed: Column, extents: Sequence[Extent], n: int, pooling: Pooling, spaced: Floats | None
) -> Variable:
    """`spaced` has the values whose median fills the gaps, if they are filled."""
    if isinstance(witnessed, Factor):
        return learn_factor(label, witnessed.levels, _counts(witnessed.levels, extents), n, pooling)[0]
    ends = np.concatenate([extent.values for extent in extents])
    low, high = (float(ends.min()), float(ends.max())) if len(ends) else (0.0, 0.0)
    require_workable(label, low, high)
    values = spaced if spaced is not None and len(spaced) else np.zeros_like(witnessed)
    variable, _ = learn_variable(label, values, pooling, spaced is not None)
    return replace(variable, low=low, high=high, missing_rows=n - sum(extent.known for extent in extents))
