"""The one reader of what tests are given: samples, summary figures, or a formula and its data."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.core.calls import DATA, written
from ogive.core.errors import DataError, FormulaError
from ogive.core.wording import count, listing, shorten
from ogive.data.columns import Column, Factor, Label, as_factor, is_missing, level_name
from ogive.data.formula.evaluate import Evaluator
from ogive.data.formula.syntax import Name, Node, deparse, quote
from ogive.data.formula.terms import expand
from ogive.data.table import Data, Table
from ogive.inference.moments import is_tame, moments
from ogive.inference.values import Summary, column_of, detached, floats_of, name_of


@dataclass(frozen=True, eq=False)
class Numbers:
    """A sample's finite values, at least one, and how many missing ones were left out."""

    values: Floats
    name: str
    dropped: int = 0

    @property
    def n(self) -> int:
        return len(self.values)

    @cached_property
    def _moments(self) -> tuple[float, float, float]:
        return moments(self.values, 1)

    @property
    def mean(self) -> float:
        return self._moments[0] + self._moments[1]

    @property
    def sd(self) -> float:
        return self._moments[2]

    def mean_from(self, origin: float) -> float:
        """The mean less `origin`, with the digits that rounding the mean itself would lose."""
        return self._moments[0] - origin + self._moments[1]


def numbers_of(values: Any, name: str) -> Numbers:
    """Any list, array or Series as finite floats. A Series' own name is used in place of `name`."""
    return _present(values, name_of(values, name))


def _present(given: Any, name: str) -> Numbers:
    values = floats_of(column_of(given, name), name)
    kept = np.asarray(detached(values)) if is_tame(values) else values[~np.isnan(values)]
    if not len(kept):
        state = "holds only missing values" if len(values) else "is empty"
        raise DataError(f"The sample {name} {state}. Give it some numbers.")
    return Numbers(kept, name, len(values) - len(kept))


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    """Where the values came from. `formula` is empty if they were given directly."""

    formula: str = ""
    dropped: int = 0

    def call(self, function: str, **options: object) -> str:
        """A call on the same formula and `data`, or nothing if there was no formula to repeat."""
        return written(function, self.formula, DATA, **options) if self.formula else ""


@dataclass(frozen=True, kw_only=True, eq=False)
class Columns(Source):
    """One or two columns over the same complete rows. A formula's response comes first."""

    columns: tuple[Column, ...]
    names: tuple[str, ...]

    def numbers(self, position: int) -> Floats:
        return floats_of(self.columns[position], self.names[position])

    def factor(self, position: int) -> Factor:
        return as_factor(self.columns[position]).used()

    def complete(self, *, detach: bool = True) -> Columns:
        """The rows that have every value, safe from the user's later edits unless `detach` is off."""
        missing = reduce(np.logical_or, map(is_missing, self.columns))
        if (dropped := int(np.count_nonzero(missing))) == len(missing):
            raise DataError(f"No row has a value for {listing(self.names)}. Give some complete rows.")
        if dropped:
            kept = tuple(column[~missing] for column in self.columns)
        else:
            kept = tuple(map(detached, self.columns)) if detach else self.columns
        return Columns(columns=kept, names=self.names, formula=self.formula, dropped=dropped)


@dataclass(frozen=True, kw_only=True, eq=False)
class Samples(Source):
    """Samples of one `response` (empty if unnamed), split by the column `by` (empty if given apart)."""

    groups: tuple[Numbers | Summary, ...]
    response: str = ""
    by: str = ""
    levels: tuple[Label, ...] = ()

    @property
    def n(self) -> int:
        return sum(group.n for group in self.groups)

    @property
    def subject(self) -> str:
        if self.by:
            return f"{self.response} by {self.by}"
        return listing(group.name for group in self.groups)

    def label(self, position: int) -> str:
        """A group's name for a sentence: "OJ", but "am = 0"."""
        name = self.groups[position].name
        by = re.sub(r"^factor\((.*)\)$", r"\1", self.by)
        return f"{by} = {name}" if self.levels and not isinstance(self.levels[position], str) else name

    def raw(self) -> tuple[Numbers, ...]:
        """The groups, for a method that needs their values."""
        found = tuple(group for group in self.groups if isinstance(group, Numbers))
        if len(found) < len(self.groups):
            raise DataError("This method needs the values themselves, not a Summary of them.")
        return found

    def require_groups(self, least: int, most: float, method: str, otherwise: str = "") -> None:
        least = max(least, 2) if self.by else least  # A lone level must not pass for a test of one sample.
        if not least <= len(self.groups) <= most:
            span = f"{least} or more" if math.isinf(most) else listing({least: 0, most: 0}, joiner="or")
            found = f"{self.by} has {count(len(self.groups), 'level')}" if self.by else ""
            names = listing(shorten(group.name) for group in self.groups)
            raise DataError(
                f"{method} takes {span} samples, but {found or f'was given {len(self.groups)}'} ({names}). "
                + (otherwise if otherwise and len(self.groups) > most else "Check the groups.")
            )


def with_data(arguments: Sequence[Any], data: Data) -> list[Any]:
    """A formula and its data, or else samples. Beside `data`, several names stand for those columns."""
    given = [argument for argument in arguments if argument is not None]
    if data is not None and given:
        if not all(isinstance(argument, str) for argument in given):
            raise DataError("data= goes with a formula or with names of columns, not with values. Leave it out.")
        if len(given) == 1:
            return [*given, data]
        table = Table.of(data)
        for name in given:
            table.require(name)
        return [table.frame()[name] for name in given]
    if not given:
        raise DataError('No sample was given. Give its values, or a formula such as "y ~ group" and the data.')
    if isinstance(given[0], str) and len(given) != 2:
        raise DataError(f"{shorten(given[0])!r} is read as a formula, so give the table after it, or as data=.")
    return given


def _names(given: Sequence[Any]) -> tuple[list[str], str]:
    """A different name for each sample and, where all are cut from one column, that column's name."""
    plain = ["x", "y"][: len(given)] if len(given) < 3 else [f"sample {k + 1}" for k in range(len(given))]
    own = [name_of(values, name) for values, name in zip(given, plain, strict=True)]
    return own if len(set(own)) == len(own) else plain, own[0] if len(set(own)) == 1 else ""


def from_formula(text: str, data: Data) -> Columns:
    table = Table.of(data)
    if "~" not in text or text in table.names:
        table.require(text)
        text = f"{quote(text)} ~ 1"
    formula = expand(text, tuple(table.names))
    if len(formula.variables) > 1 or formula.offsets:
        raise FormulaError(
            f'A test takes one column on each side, as in "y ~ group", not {shorten(text, 80)!r}. '
            "For more, fit a model with og.lm or og.glm."
        )
    nodes: tuple[Node, ...] = (formula.response, *formula.variables)
    columns = tuple(map(Evaluator(table).column, nodes))
    if any(isinstance(column, np.ndarray) and column.ndim > 1 for column in columns):
        raise FormulaError(f"A side of {shorten(text, 80)!r} makes several columns. A test takes one.")
    names = tuple(node.name if isinstance(node, Name) else deparse(node) for node in nodes)
    return Columns(columns=columns, names=names, formula=text)


def read_columns(*arguments: Any, data: Data = None) -> Columns:
    """The complete rows of ("y ~ x", data), or of equally long samples. Any None is skipped."""
    given = with_data(arguments, data)
    if isinstance(given[0], str):
        return from_formula(*given).complete()
    names, _ = _names(given)
    columns = tuple(map(column_of, given, names))
    if len(set(map(len, columns))) > 1:
        sizes = listing(f"{name} has {len(column):,}" for name, column in zip(names, columns, strict=True))
        raise DataError(f"The values must come in pairs, but {sizes}. Give one of each for every row.")
    return Columns(columns=columns, names=tuple(names)).complete()


def read_samples(*arguments: Any, data: Data = None, paired: bool = False) -> Samples:
    """Samples or Summaries, or ("y ~ group", data), or ("y", data). Arguments that are None are skipped.

    With `paired` there are two samples, matched by position, and a pair is dropped whole.
    """
    given = with_data(arguments, data)
    if isinstance(given[0], str):
        found = from_formula(*given)
        if paired:
            return _matched(found)
        return split(found.complete(detach=len(found.columns) == 1))  # Splitting copies.
    names, response = _names(given)
    if paired:
        return _pairs(read_columns(*given), response)
    groups = tuple(
        Summary(mean=values.mean, sd=values.sd, n=values.n, name=name)
        if isinstance(values, Summary)
        else _present(values, name)
        for values, name in zip(given, names, strict=True)
    )
    dropped = sum(group.dropped for group in groups if isinstance(group, Numbers))
    return Samples(groups=groups, response=response, dropped=dropped)


def by_level(values: Array, factor: Factor) -> list[Array]:
    """Each level's values, in their order. Rows without a level are left out."""
    # Narrow codes get a radix sort. A missing one wraps round to the end.
    codes = factor.codes.astype(np.min_scalar_type(len(factor.levels)))
    order = np.argsort(codes, kind="stable")
    edges = codes.searchsorted(np.arange(len(factor.levels) + 1, dtype=codes.dtype), sorter=order)
    grouped = values.take(order, axis=0)
    return [grouped[first:last] for first, last in itertools.pairwise(edges.tolist())]


def split(found: Columns) -> Samples:
    """The first of complete columns, split by the levels of the second if there is one."""
    values, response = found.numbers(0), found.names[0]
    shared: dict[str, Any] = {"response": response, "formula": found.formula, "dropped": found.dropped}
    if len(found.columns) == 1:
        return Samples(groups=(Numbers(values, response, found.dropped),), **shared)
    factor = as_factor(found.columns[1])
    parts = [(level, part) for level, part in zip(factor.levels, by_level(values, factor), strict=True) if len(part)]
    groups = tuple(Numbers(part, level_name(level)) for level, part in parts)
    return Samples(groups=groups, by=found.names[1], levels=tuple(level for level, _ in parts), **shared)


def _pairs(found: Columns, response: str, by: str = "", levels: tuple[Label, ...] = ()) -> Samples:
    if len(found.columns) != 2:
        raise DataError("paired=True needs two samples. Give the second, or give the differences without it.")
    groups = tuple(Numbers(found.numbers(k), name) for k, name in enumerate(found.names))
    dropped = found.dropped * (2 if by else 1)
    return Samples(groups=groups, response=response, by=by, levels=levels, formula=found.formula, dropped=dropped)


def _matched(found: Columns) -> Samples:
    """The two groups of a formula, paired in the order of their rows before any row is dropped."""
    factor = found.factor(-1)
    sizes = factor.counts()
    if len(found.columns) != 2 or len(sizes) != 2 or sizes[0] != sizes[1] or (factor.codes < 0).any():
        raise DataError(
            f"paired=True with {shorten(found.formula)!r} needs every row in one of two groups of equal size, "
            'each in the same order. For two columns side by side, test "after - before ~ 1" without it.'
        )
    halves = Columns(
        columns=tuple(by_level(found.numbers(0), factor)),
        names=tuple(map(level_name, factor.levels)),
        formula=found.formula,
    )
    return _pairs(halves.complete(), found.names[0], found.names[1], factor.levels)
