"""A frozen design: what a formula learnt from the training rows, replayed on any others."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from ogive.core.archive import ensure
from ogive.core.arrays import Array, Floats, Indices, Mask, extremes
from ogive.core.errors import DataError
from ogive.core.wording import compact, shorten
from ogive.data.columns import DATE_ORDERS, Factor, Kind, as_factor, is_missing, level_name
from ogive.data.formula.evaluate import Evaluator, numbers
from ogive.data.formula.syntax import Name, Node, deparse, names_in, parse
from ogive.data.formula.terms import Term, sides
from ogive.data.table import Table
from ogive.data.variables import LARGEST, Variable

T = TypeVar("T")
Missing = Literal["drop", "impute", "route"]
Unseen = Literal["error", "missing"]

MOST_COLUMNS = 200_000
MOST_CELLS = 4_000_000_000
# A dense matrix takes eight bytes for each indicator, so an ID left among the predictors would fill the memory.
MOST_DENSE_INDICATORS, MANY_INDICATORS = 100_000_000, 1000
# With fewer missing rows than this, their being missing is too rare to be given a coefficient.
FEWEST_FLAGGED = 5


@dataclass(frozen=True, slots=True)
class Features:
    """The variables' values on `n` rows: floats with NaN, or level positions with -1, for what is missing.

    `gaps` marks the missing rows of each variable that has any, and `unseen` lists a variable, rows and a
    phrase wherever that is because of a level or an infinity that training never met.
    """

    n: int
    values: Sequence[Array]
    gaps: dict[int, Mask]
    offset: Floats | None = None
    unseen: Sequence[tuple[int, Indices, str]] = ()

    def take(self, rows: Indices | slice) -> Features:
        size = len(range(self.n)[rows]) if isinstance(rows, slice) else len(rows)
        gaps = {position: gap[rows] for position, gap in self.gaps.items()}
        offset = None if self.offset is None else self.offset[rows]
        return Features(size, [value[rows] for value in self.values], gaps, offset)


@dataclass(frozen=True, slots=True)
class Source:
    """Where a column of the design matrix comes from: its term, and a suffix for each of its variables.

    A column that flags a variable's missing rows has no term.
    """

    term: int | None
    parts: tuple[tuple[int, str], ...]


@dataclass(frozen=True, kw_only=True)
class Design:
    """`inputs` are the table's columns that it needs, and `learnt` the numbers that transforms keep."""

    inputs: dict[str, Kind]
    variables: tuple[Variable, ...]
    terms: tuple[Term, ...]
    intercept: bool
    offsets: tuple[str, ...]
    learnt: dict[str, tuple[float, ...]]
    missing: Missing
    dayfirst: dict[str, bool] = field(default_factory=dict)  # For inputs read from dates such as 03/04/2020.

    @cached_property
    def wanted(self) -> dict[str, str]:
        """The kinds by which new rows are read: `inputs`, with the order of day and month where that is known."""
        ordered = {first: kind for kind, first in DATE_ORDERS.items()}
        dates = {name: ordered[first] for name, first in self.dayfirst.items() if self.inputs.get(name) == "date"}
        return {**self.inputs, **dates}

    @cached_property
    def nodes(self) -> list[Node]:
        return [parse(variable.label) for variable in self.variables]

    @cached_property
    def term_labels(self) -> list[str]:
        return [":".join(self.variables[v].label for v in term) for term in self.terms]

    @cached_property
    def flagged(self) -> list[int]:
        """The variables whose being missing has a column of its own."""
        often = [v for v, variable in enumerate(self.variables) if variable.missing_rows >= FEWEST_FLAGGED]
        return often if self.missing == "impute" else []

    @cached_property
    def coding(self) -> list[list[tuple[int, bool]]]:
        """For each term, its variables, and whether each needs an indicator for every level.

        By R's rule a factor loses its first level where an earlier term covers the rest of this one.
        """
        coded, lacks_constant = [], not self.intercept
        containing: dict[int, list[frozenset[int]]] = {}
        seen = {frozenset[int]()}
        for term in self.terms:
            parts, whole = [], frozenset(term)
            for v in term:
                every = False
                if self.variables[v].levels is not None:
                    rest = whole - {v}
                    covered = rest in seen or any(rest <= earlier for earlier in containing.get(min(rest), ()))
                    every, lacks_constant = lacks_constant or not covered, False
                parts.append((v, every))
            coded.append(parts)
            seen.add(whole)
            for v in term:
                containing.setdefault(v, []).append(whole)
        return coded

    @cached_property
    def _term_widths(self) -> list[int]:
        sizes = [own.width if own.levels is None else len(own.levels) - 1 for own in self.variables]
        return [math.prod([max(sizes[v] + every, 0) for v, every in parts]) for parts in self.coding]

    @cached_property
    def width(self) -> int:
        """How many columns the design matrix has, the intercept apart."""
        return sum(self._term_widths) + len(self.flagged)

    @cached_property
    def _indicators(self) -> int:
        factors = {v for v, variable in enumerate(self.variables) if variable.levels}
        widths = zip([*self.terms, *zip(self.flagged)], self._term_widths + [1] * len(self.flagged), strict=True)
        return sum(width for term, width in widths if not factors.isdisjoint(term))

    @cached_property
    def sources(self) -> list[Source]:
        """One for each column of the design matrix, the intercept apart."""
        self._require_size(rows=1)
        choices = [
            [[(v, suffix) for suffix in self.variables[v].suffixes(every)] for v, every in parts]
            for parts in self.coding
        ]
        crossed = [Source(t, parts) for t, term in enumerate(choices) for parts in _first_fastest(term)]
        return crossed + [Source(None, ((v, ""),)) for v in self.flagged]

    @cached_property
    def column_names(self) -> list[str]:
        """R's names for the columns of the design matrix, the intercept apart."""
        names = [":".join(self.variables[v].label + end for v, end in source.parts) for source in self.sources]
        terms = len(names) - len(self.flagged)
        return [*names[:terms], *(f"is.na({name})TRUE" for name in names[terms:])]

    def _require_size(self, rows: int) -> None:
        if (columns := self.width) > MOST_COLUMNS or columns * rows > MOST_CELLS:
            widest = max(self.variables, key=lambda variable: len(variable.levels or ()))
            cause = f" {widest.label} has {len(widest.levels):,} levels." if widest.levels else ""
            raise DataError(
                f"The design matrix would have {columns:,} columns, past the limit of {MOST_COLUMNS:,} "
                f"columns or {MOST_CELLS:,} cells.{cause} Leave out IDs, merge levels or drop interactions."
            )

    def columns(self, features: Features) -> list[Array]:
        """The design matrix, the intercept apart, as a list of columns. Plain numbers are not copied."""
        self._require_size(features.n)
        columns: list[Array] = []
        for parts in self.coding:
            crossed = None
            for v, every in parts:
                own = self.variables[v].columns(features.values[v], every, features.gaps.get(v))
                crossed = own if crossed is None else [earlier * column for column in own for earlier in crossed]
            columns += crossed or ()
        return columns + [features.gaps.get(v, np.zeros(features.n, bool)) for v in self.flagged]

    def matrix(self, features: Features) -> Floats:
        """The design matrix, the intercept apart, with one row for each row of the data."""
        self._require_size(rows=1)
        if (indicators := self._indicators) > MANY_INDICATORS and indicators * features.n > MOST_DENSE_INDICATORS:
            widest = max(self.variables, key=lambda variable: len(variable.levels or ()))
            raise DataError(
                f"{indicators:,} indicators on {features.n:,} rows are past this model's limit of "
                f"{MOST_DENSE_INDICATORS:,} cells. {widest.label} has {len(widest.levels or ()):,} levels. "
                "Leave out IDs, merge levels, or use og.lasso or og.forest."
            )
        columns = self.columns(features)
        return np.array(columns, float).reshape(len(columns), features.n).T

    def features(self, table: Table, unseen: Unseen = "error") -> Features:
        """The variables' values on new rows, whose columns already have the kinds in `inputs`."""
        evaluator = Evaluator(table, self.learnt)
        values, gaps, novelties = [], {}, list[tuple[int, Indices, str]]()
        for v, (variable, node) in enumerate(zip(self.variables, self.nodes, strict=True)):
            column = evaluator.column(node)
            if variable.levels is None:
                value, gap, novel = _finite(variable.label, numbers(column), table, unseen)
            else:
                value, gap, novel = _coded(variable, as_factor(column), unseen)
            values.append(value)
            if gap is not None:
                gaps[v] = gap
                novelties += [(v, rows, note) for rows, note in novel]
        offsets = [numbers(evaluator.column(parse(text))) for text in self.offsets]
        return Features(table.n, values, gaps, np.sum(offsets, axis=0) if offsets else None, novelties)

    def beyond_range(self, features: Features, margin: float = 0.0) -> Iterator[tuple[Variable, Indices]]:
        """Each numeric variable with the rows that pass its training range by `margin` times that range."""
        for variable, value in zip(self.variables, features.values, strict=True):
            if variable.levels is None and features.n:
                slack = (margin + 1e-9) * (variable.high - variable.low)
                low, high = variable.low - slack, variable.high + slack
                least, greatest = extremes(value)
                if not (low <= least and greatest <= high):
                    outside = ((value < low) | (value > high)).reshape(features.n, -1).any(axis=1)
                    if outside.any():
                        yield variable, np.flatnonzero(outside)

    def keeping(self, terms: Sequence[int], features: Features) -> tuple[Design, Features]:
        """The design of some of the terms, and the same rows under it."""
        kept = sorted({v for t in terms for v in self.terms[t]})
        position = {old: new for new, old in enumerate(kept)}
        nodes = [*(self.nodes[v] for v in kept), *map(parse, self.offsets)]
        needed = {name for node in nodes for name in names_in(node)}
        design = replace(
            self,
            inputs={name: kind for name, kind in self.inputs.items() if name in needed},
            variables=tuple(self.variables[v] for v in kept),
            terms=tuple(tuple(position[v] for v in self.terms[t]) for t in terms),
        )
        gaps = {position[v]: gap for v, gap in features.gaps.items() if v in position}
        return design, Features(features.n, [features.values[v] for v in kept], gaps, features.offset)

    def inputs_of(self, variables: Iterable[int]) -> list[str]:
        """The table's columns behind some variables, in their order."""
        names = (name for v in variables for name in names_in(self.nodes[v]))
        return [name for name in dict.fromkeys(names) if name in self.inputs]

    def formula(self, response_from: str, relabelled: Mapping[int, str] | None = None) -> str:
        """These terms as a formula, with the response of the formula `response_from`."""
        labels = [(relabelled or {}).get(v, variable.label) for v, variable in enumerate(self.variables)]
        terms = [":".join(labels[v] for v in term) for term in self.terms]
        parts = ["0"] * (not self.intercept) + terms + [f"offset({text})" for text in self.offsets]
        return f"{deparse(sides(response_from)[0])} ~ {' + '.join(parts or ['1'])}"

    def validate(self) -> None:
        ensure(all(term and 0 <= min(term) <= max(term) < len(self.variables) for term in self.terms), "a term")
        for variable in self.variables:
            size = variable.width if variable.levels is None else len(variable.levels)
            filled = len(variable.fill) == size or (not variable.fill and self.missing != "impute")
            ensure(filled and 1 <= variable.width <= MOST_COLUMNS, f"the variable {variable.label}")
            ensure(variable.levels or not variable.pooled, f"the levels of {variable.label}")
        # A saved expression must still give the columns that it gave at fitting.
        widths = [(node, variable.width) for node, variable in zip(self.nodes, self.variables, strict=True)]
        for node, width in widths + [(parse(text), 1) for text in self.offsets]:
            kinds, found = {name: self.inputs[name] for name in names_in(node) if name in self.inputs}, 1
            if not (isinstance(node, Name) and kinds):
                column = Evaluator(Table.of(dict.fromkeys(kinds, ()), kinds), self.learnt).column(node)
                found = math.prod((column.codes if isinstance(column, Factor) else column).shape[1:])
            ensure(found == width, f"the variable {deparse(node)}")
        ensure(all(variable.levels is None or variable.width == 1 for variable in self.variables), "the variables")


def _first_fastest(choices: Sequence[Sequence[T]]) -> Iterator[tuple[T, ...]]:
    """Every way to take one of each, with the first varying fastest, as R orders an interaction's columns."""
    return (combination[::-1] for combination in itertools.product(*reversed(choices)))


_Replayed = tuple[Array, Mask | None, list[tuple[Indices, str]]]


def _finite(label: str, value: Floats, table: Table, unseen: Unseen) -> _Replayed:
    low, high = extremes(value) if len(value) else (0.0, 0.0)
    if -LARGEST <= low <= high <= LARGEST:
        return value, None, []
    wild = np.abs(value) > LARGEST
    rows = np.flatnonzero(wild.reshape(len(value), -1).any(axis=1))
    if len(rows) and unseen == "error":
        found = compact(float(value[wild][0]))
        raise DataError(f"Cannot predict: {label} is {found} in row {table.row_number(rows[0]):,}. Correct it.")
    value = np.where(wild, np.nan, value) if len(rows) else value
    return value, is_missing(value), [(rows, f"{label} is infinite")] if len(rows) else []


def _coded(variable: Variable, factor: Factor, unseen: Unseen) -> _Replayed:
    factor = factor.used() if len(factor) < len(factor.levels) else factor
    codes, is_new = variable.codes_of(factor)
    gap = codes < 0
    if not gap.any():
        return codes, None, []
    rows = np.flatnonzero(factor.lookup(is_new, False, bool))
    rows = rows[np.argsort(factor.codes[rows], kind="stable")]
    levels, starts = np.unique(factor.codes[rows], return_index=True)
    names = [level_name(factor.levels[k]) for k in levels]
    if names and unseen == "error":
        raise variable.unseen_error(names)
    notes = [f"{variable.label} has the unseen level {shorten(name)!r}" for name in names]
    return codes, gap, list(zip(np.split(rows, starts[1:]), notes, strict=False))
