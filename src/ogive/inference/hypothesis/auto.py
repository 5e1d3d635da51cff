"""`og.auto_test`: a test of one or two columns of a table, chosen or named, with the reason for it."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from ogive.core.blocks import Block, Prose
from ogive.core.errors import DataError, ModelError, require_choice
from ogive.data.columns import Factor, Label
from ogive.data.formula.syntax import quote
from ogive.data.table import Data, Table
from ogive.inference.hypothesis.choosing import choose, choose_for_pairs, is_grouping
from ogive.inference.hypothesis.correlation import cor_test
from ogive.inference.hypothesis.framed import FramedTest
from ogive.inference.hypothesis.kruskal import kruskal_test
from ogive.inference.hypothesis.mcnemar import mcnemar_test
from ogive.inference.hypothesis.means import t_test, z_test
from ogive.inference.hypothesis.one_way import one_way
from ogive.inference.hypothesis.proportions import proportion_test
from ogive.inference.hypothesis.ranks import wilcoxon_test
from ogive.inference.hypothesis.result import HypothesisTest, Question
from ogive.inference.hypothesis.tables import chi2_test, fisher_test
from ogive.inference.samples import Columns, from_formula, read_samples

_OF_SAMPLES: dict[str, Callable[..., HypothesisTest]] = {
    "t": t_test,
    "pooled-t": partial(t_test, equal_variance=True),
    "z": z_test,
    "wilcoxon": wilcoxon_test,
}
TESTS: dict[str, Callable[..., HypothesisTest]] = _OF_SAMPLES | {
    "anova": one_way,
    "welch-anova": partial(one_way, equal_variance=False),
    "kruskal": kruskal_test,
    **{method: partial(cor_test, method=method) for method in ("pearson", "spearman", "kendall")},
    "chi2": chi2_test,
    "fisher": fisher_test,
    "proportion": proportion_test,
    "binomial": partial(proportion_test, method="exact"),
    "mcnemar": mcnemar_test,
}


def auto_test(
    data: Data,
    a: str,
    b: str | None = None,
    *,
    paired: bool = False,
    test: str | None = None,
    mu: float | None = None,
    p: float | Sequence[float] | Mapping[Label, float] | None = None,
    event: Label | None = None,
    sigma: float | Sequence[float] | None = None,
    correct: bool | None = None,
    alternative: str = "two-sided",
    level: float = 0.95,
    alpha: float | None = None,
    units: str | None = None,
    seed: int | None = None,
) -> ChosenTest:
    """The test that suits column `a`, or columns `a` and `b`, with the reason. `a` may instead be a formula.

    Numbers get a t-test or Welch's analysis of variance, or a test of ranks if skew or an outlier would mislead
    their means. Two numbers get a correlation, unless `paired`. Categories get a binomial or chi-squared test,
    Fisher's if the counts are few, or McNemar's if `paired`. The choice never looks at a p-value of the question.

    `test` names one instead: t, pooled-t, z, wilcoxon, anova, welch-anova, kruskal, pearson, spearman, kendall,
    chi2, fisher, proportion, binomial or mcnemar. The other options go to the test, which must have a use for them.
    """
    require_choice("test", test, (None, *TESTS))
    require_choice("paired", paired, (False, True))
    Question(alternative, level, alpha, units)
    options = {"mu": mu, "p": p, "event": event, "sigma": sigma, "correct": correct, "alpha": alpha, "units": units}
    options |= {"level": level, "seed": seed, "alternative": None if alternative == "two-sided" else alternative}
    given = {name: item for name, item in options.items() if item is not None}
    if isinstance(data, str) and "~" in data and not os.path.exists(data):  # A formula first, as in the other tests.
        data, a = a, data
    table = Table.of(data)
    found, why = columns_to_test(table, a, b, paired), ""
    if test is None and paired and not is_grouping(found.columns[0]):
        test, why = choose_for_pairs(read_samples(*samples_of(found, table, paired), paired=True))
    elif test is None:
        test, why = choose(found.complete(), paired, given)
        why += " It is tested against 0, unless mu= gives another value." * _lacks_null(test, found, given)
    if paired and test != "mcnemar":
        given["paired"] = True
    if spare := [name for name in given if name not in inspect.signature(TESTS[test]).parameters]:
        which = f"The test that suits these columns, {test}," if why else f"The {test} test"
        raise ModelError(f"{which} has no use for {spare[0]}=. Leave it out, or name another with test=.")
    arguments = samples_of(found, table, paired) if test in _OF_SAMPLES else (found.formula, table)
    return ChosenTest(test, why, TESTS[test](*arguments, **given))


def _lacks_null(test: str, found: Columns, given: Mapping[str, object]) -> bool:
    return test in _OF_SAMPLES and len(found.columns) == 1 and "mu" not in given


def columns_to_test(table: Table, a: str, b: str | None, paired: bool) -> Columns:
    """The columns, with a number put before its groups. A formula keeps its own order."""
    if b is None:
        if not isinstance(a, str):
            table.require(a)
        found = from_formula(a, table)
        if paired and len(found.columns) == 1:
            raise DataError("paired=True needs two columns. Give the second, or give the differences without it.")
        if len(found.columns) == 2 and is_grouping(found.columns[0]) and not is_grouping(found.columns[1]):
            return from_formula(" ~ ".join(a.split("~", 1)[::-1]).strip(), table)
        return found
    for name in (a, b):
        table.require(name)
    if a == b:
        raise DataError(f"Both columns are {a!r}. Name two different ones.")
    first, second = (b, a) if is_grouping(table.column(a)) and not is_grouping(table.column(b)) else (a, b)
    return from_formula(f"{quote(first)} ~ {quote(second)}", table)


def samples_of(found: Columns, table: Table, paired: bool) -> tuple[Any, ...]:
    """What a test of samples is given: two columns of numbers side by side, or else the formula and its table."""
    if len(found.columns) == 1 or any(isinstance(column, Factor) for column in found.columns):
        return found.formula, table
    if is_grouping(found.columns[1]) and not (paired and is_grouping(found.columns[0])):
        return found.formula, table
    return tuple(pd.Series(found.numbers(k), name=name) for k, name in enumerate(found.names))


@dataclass(frozen=True, eq=False, repr=False)
class ChosenTest(FramedTest):
    """The answer of `auto_test`: the `test`, whose figures it shares, its `name`, and `why` it was chosen."""

    name: str
    why: str
    test: HypothesisTest

    def __getattr__(self, figure: str) -> Any:
        if figure.startswith("_") or figure == "test":
            raise AttributeError(figure)
        return getattr(self.test, figure)

    @property
    def method(self) -> str:
        return self.test.method

    def table(self) -> pd.DataFrame:
        return self.test.table()

    def _body(self) -> Sequence[Block]:
        return [*[Prose(f"Why this test: {self.why}")] * bool(self.why), *self.test.details()]

    def _figures(self) -> dict[str, Any]:
        return {"test": self.name, "why": self.why, **self.test._figures()}
