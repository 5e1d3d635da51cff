"""`associate`: how two columns go together, by the method that suits their types."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.blocks import Block, Grid
from ogive.core.errors import DataError, require_choice
from ogive.core.wording import alike, p_value
from ogive.data.columns import Factor
from ogive.data.formula.syntax import quote
from ogive.data.table import Data
from ogive.inference.description.every_pair import Associations, every_pair
from ogive.inference.description.profile import profile_of, table_with_rows
from ogive.inference.hypothesis.correlation import CorrelationTest, correlate
from ogive.inference.hypothesis.counts import tabulate
from ogive.inference.hypothesis.framed import FramedTest
from ogive.inference.hypothesis.groups import SamplesTest
from ogive.inference.hypothesis.means import compare_means
from ogive.inference.hypothesis.one_way import compare_groups
from ogive.inference.hypothesis.result import HypothesisTest, Question
from ogive.inference.hypothesis.table_results import TableTest
from ogive.inference.hypothesis.tables import independence_test
from ogive.inference.moments import mean_and_sd
from ogive.inference.samples import Columns, split


def associate(
    data: Data, a: str | None = None, b: str | None = None, *, level: float = 0.95, units: str | None = None
) -> Association | Associations:
    """How columns `a` and `b` go together. With one name, that column and each other; with none, every pair.

    Two numeric columns get Pearson's and Spearman's correlations and a check for a curve. Two categorical
    ones get their table and a chi-squared test. One of each gets the numbers by group, and Welch's test. A
    pair uses the rows where both have values. `level` and `units` are for a named pair, as in the tests.
    """
    table, question = table_with_rows(data), Question(level=level, units=units)
    for name in (a, b):
        if name is not None:
            table.require(name)
    if a is None or b is None:
        if question.changed():
            raise DataError("level= and units= are for one pair of columns. Name both, or leave those out.")
        return every_pair(table, b if a is None else a)
    if a == b:
        raise DataError(f"Both columns are {a!r}. Name two different ones.")
    # The second column is the response, unless only the first is numeric.
    numeric = [name for name in (b, a) if not isinstance(table.column(name), Factor)]
    names = (a, b) if numeric == [a] else (b, a)
    formula = " ~ ".join(map(quote, names))
    found = Columns(columns=tuple(map(table.column, names)), names=names, formula=formula).complete()
    if len(numeric) == 2:
        return NumericAssociation(correlate(found, question, "pearson"), correlate(found, question, "spearman"))
    if not numeric:
        return CategoryAssociation(independence_test(tabulate(found), question))
    samples = split(found)
    if len(samples.groups) == 2 and all(group.n > 1 for group in samples.groups):
        return GroupAssociation(compare_means(samples, question))
    return GroupAssociation(compare_groups(samples, question, pooled=not all(group.sd for group in samples.groups)))


@dataclass(frozen=True, eq=False, repr=False)
class Association(FramedTest):
    """The answer of `associate` for one pair. `test` is the test behind its conclusion."""

    method = "Association"

    test: HypothesisTest

    @property
    def p_value(self) -> float:
        return self.test.p_value

    def _body(self) -> Sequence[Block]:
        return self.test._body()

    def _remarks(self) -> list[str]:
        return [f"Method: {self.test.method}.", *self.test._remarks()]

    def _figures(self) -> dict[str, Any]:
        return {"test": self.test.method, **self.test._figures()}


@dataclass(frozen=True, eq=False, repr=False)
class NumericAssociation(Association):
    test: CorrelationTest
    rank_test: CorrelationTest

    @property
    def pearson(self) -> float:
        return self.test.estimate

    @property
    def spearman(self) -> float:
        return self.rank_test.estimate

    @property
    def covariance(self) -> float:
        first, second = (mean_and_sd(self.test.source.numbers(k))[1] for k in (0, 1))
        return self.pearson * first * second

    def table(self) -> pd.DataFrame:
        """Each coefficient with its interval and p-value."""
        rows = [[test.estimate, *test.interval, test.p_value] for test in (self.test, self.rank_test)]
        index = pd.Index(["pearson", "spearman"], name="method")
        return pd.DataFrame(rows, index, ["estimate", "lower", "upper", "p_value"])

    def _body(self) -> Sequence[Block]:
        rows = []
        for name, test in (("Pearson (a line)", self.test), ("Spearman (any steady trend)", self.rank_test)):
            estimate, lower, upper = alike(test.estimate, *test.interval)
            rows.append([name, estimate, f"{lower} to {upper}", p_value(test.p_value)])
        return [Grid(["", "correlation", self.test.question.interval_name, "p"], rows)]

    def _remarks(self) -> list[str]:
        return self.test._remarks()

    def _figures(self) -> dict[str, Any]:
        return super()._figures() | {name: getattr(self, name) for name in ("pearson", "spearman", "covariance")}


@dataclass(frozen=True, eq=False, repr=False)
class CategoryAssociation(Association):
    test: TableTest

    def table(self) -> pd.DataFrame:
        """The counts, with a row for each level of `a` and a column for each of `b`."""
        return self.test.observed

    def shares(self, of: str = "row") -> pd.DataFrame:
        """The counts as shares of each "row", of each "column", or of "all"."""
        require_choice("of", of, ("row", "column", "all"))
        counts = self.test.counts
        totals = counts.cells.sum(axis={"row": 1, "column": 0, "all": None}[of], keepdims=True)
        return counts.frame(np.asarray(counts.cells / totals))


@dataclass(frozen=True, eq=False, repr=False)
class GroupAssociation(Association):
    test: SamplesTest

    def table(self) -> pd.DataFrame:
        """The numeric column's centre and spread in each group."""
        groups = self.test.samples.raw()
        names = ["n", "mean", "sd", "min", "q1", "median", "q3", "max"]
        profiles = [profile_of(group.values, 1) for group in groups]
        index = pd.Index([group.name for group in groups], name="group")
        return pd.DataFrame([[getattr(profile, name) for name in names] for profile in profiles], index, names)
