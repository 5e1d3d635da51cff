"""Analysis of variance or of deviance: one model's terms in turn, or nested models side by side."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd
from scipy import special

from ogive.core import pool
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import ModelError, require_number
from ogive.core.result import Result
from ogive.core.wording import listing, number, p_phrase, p_value, percent, shorten
from ogive.core.working import Step, step, symbol, value, words
from ogive.data.formula.terms import expand
from ogive.data.table import Table
from ogive.inference.hypothesis.one_way import OneWay, one_way
from ogive.inference.hypothesis.result import grade
from ogive.models.linear.least_squares import Rows, decompose
from ogive.models.linear.lm import lm
from ogive.models.linear.regression import Regression
from ogive.models.linear.selection.scorers import LikelihoodScorer, Score, SquaresScorer
from ogive.models.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, slots=True)
class Addition:
    """What some terms add to the model before them. The statistic is F, or chi-squared where `df` is alone."""

    name: str
    df: int
    explained: float
    statistic: float
    p_value: float
    df_residual: int
    deviance: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Anova(Result):
    """The additions that lead from a `first` fit to the `largest` model. Its single figures are the last's."""

    largest: Regression
    first: Addition
    additions: tuple[Addition, ...]
    nested: bool
    alpha: float | None

    @property
    def _by_f(self) -> bool:
        return self.largest.family in ("gaussian", "quasipoisson")

    @property
    def _quantity(self) -> str:
        return "sum_sq" if self.largest.family == "gaussian" else "deviance"

    @property
    def _quantity_in_words(self) -> str:
        return self._quantity.replace("sum_sq", "sum of squares")

    @property
    def method(self) -> str:
        return "Analysis of variance" if self.largest.family == "gaussian" else "Analysis of deviance"

    @property
    def n(self) -> int:
        return self.largest.n

    @property
    def dropped(self) -> int:
        return self.largest.dropped

    @property
    def statistic(self) -> float:
        return self.additions[-1].statistic

    @property
    def df(self) -> int | tuple[int, int]:
        return (self.additions[-1].df, self.largest.df_residual) if self._by_f else self.additions[-1].df

    @property
    def p_value(self) -> float:
        return self.additions[-1].p_value

    @property
    def effect_size(self) -> float:
        """The share of what was left unexplained that the last addition explains."""
        return _share(self.additions[-1])

    @property
    def evidence(self) -> str:
        return grade(self.p_value)

    def table(self) -> pd.DataFrame:
        """By term, ending in the residuals; or for nested models, by model, starting from the smallest."""
        rest = Addition("Residuals", self.largest.df_residual, self.largest.deviance, math.nan, math.nan, 0, math.nan)
        lines = [self.first, *self.additions] if self.nested else [*self.additions, rest]
        names = ["df", self._quantity, "statistic", "p_value"]
        index = pd.Index([line.name for line in lines], name="model" if self.nested else "term")
        table = pd.DataFrame([(a.df, a.explained, a.statistic, a.p_value) for a in lines], index, names)
        if self.nested:
            left = "rss" if self.largest.family == "gaussian" else "residual_deviance"
            return table.assign(df_residual=[a.df_residual for a in lines], **{left: [a.deviance for a in lines]})
        if self._by_f:
            table.insert(2, "mean_sq", table[self._quantity] / table["df"])
        return table

    @property
    def conclusion(self) -> str:
        last, response = self.additions[-1], self.largest.response.label
        subject = "the extra terms help" if self.nested else f"{last.name} helps"
        beyond = "the next smaller model" if self.nested else "the terms before it"
        given = f", beyond {beyond}," if self.nested or len(self.additions) > 1 else ""
        said = [
            f"The evidence that {subject} to account for {response} in the population{given} is {self.evidence} "
            f"({p_phrase(last.p_value)}): here that is {percent(_share(last))} of what was left to explain."
        ]
        if clear := [a.name for a in self.additions[:-1] if a.p_value <= 0.05 and not self.nested]:
            also = "also " * (last.p_value <= 0.05)
            said.append(f"Taken in the formula's order, there is {also}evidence for {listing(clear)}.")
        if self.alpha is not None:
            verb = "reject" if last.p_value <= self.alpha else "do not reject"
            said.append(f"At alpha = {self.alpha:g}, {verb} the model without {'them' if self.nested else last.name}.")
        return " ".join(said)

    def plot(self) -> Figure:
        from ogive.core.figures import interval_chart

        shares = [100 * addition.explained / self.first.deviance for addition in self.additions]
        names = [addition.name for addition in self.additions]
        axis = "% accounted for, added in this order"
        return interval_chart(names, shares, [0.0] * len(shares), shares, axis=axis, title="What each line adds")

    def _subject(self) -> str:
        return shorten(self.largest.chosen_formula, 120)

    def _body(self) -> Sequence[Block]:
        rows = [
            [
                shorten(str(name), 44),
                f"{df:,.0f}" if df else "",
                *("" if math.isnan(x) else number(x) for x in (size, statistic)),
                p_value(p),
            ]
            for name, df, size, statistic, p in self.table()[
                ["df", self._quantity, "statistic", "p_value"]
            ].itertuples()
        ]
        return [Grid(["", "df", self._quantity_in_words, "F" if self._by_f else "chi-squared", "p"], rows)]

    def _remarks(self) -> list[str]:
        return [
            "Each line tests H0, that it adds nothing to the lines above, against HA, that it does.",
            self.largest.schema.why_dropped,
        ]

    def _run_checks(self) -> Sequence[Check]:
        return self.largest.checks

    def _steps(self) -> Sequence[Step]:
        left, fall = (value(self.largest.state.dispersion), words(f"fall in {self._quantity_in_words}"))
        statistic = symbol("F") if self._by_f else symbol("chi^2", r"\chi^2")
        steps = [
            step(
                "Each line against the one before",
                statistic,
                fall / words("df") / words("residual variance") if self._by_f else fall,
            )
        ]
        for before, line in itertools.pairwise((self.first, *self.additions)):
            gap = value(before.deviance, 6) - value(line.deviance, 6)
            steps.append(
                step(
                    f"{line.name} ({p_phrase(line.p_value)})",
                    statistic,
                    gap / line.df / left if self._by_f else gap,
                    line.statistic,
                )
            )
        return steps

    def _figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("statistic", "df", "p_value", "effect_size", "evidence")}


def _share(addition: Addition) -> float:
    return addition.explained / ((addition.explained + addition.deviance) or 1.0)


def _compare(
    largest: Regression, names: Sequence[str], scores: Sequence[Score], nested: bool, alpha: float | None
) -> Anova:
    if largest.state.allowance or largest.options.firth:
        raise ModelError("This comparison needs plain fits. Refit without robust=, firth=, group= and time=.")
    if not largest.state.dispersion:
        raise ModelError("The fit is exact, so there is no error to compare its terms with.")
    total, additions = largest.df_residual + largest.rank, []
    for name, (before, after) in zip(names[1:], itertools.pairwise(scores), strict=True):
        if df := after.rank - before.rank:
            statistic = fall = max(before.deviance - after.deviance, 0.0)
            p = special.chdtrc(df, fall)
            if math.isfinite(largest.state.df):
                statistic = fall / df / largest.state.dispersion
                p = special.fdtrc(df, largest.df_residual, statistic)
            additions.append(Addition(name, df, fall, statistic, float(p), total - after.rank, after.deviance))
    if not additions:
        raise ModelError("There is nothing to test: no term adds a column of its own to the smaller model.")
    first = Addition(names[0], 0, math.nan, math.nan, math.nan, total - scores[0].rank, scores[0].deviance)
    return Anova(largest=largest, first=first, additions=tuple(additions), nested=nested, alpha=alpha)


def _sequential(model: Regression, alpha: float | None) -> Anova:
    scorer = (SquaresScorer if model.family == "gaussian" else LikelihoodScorer)(model.sample)
    scores = pool.run(lambda size: scorer.of(range(size)), range(len(model.terms) + 1), "Adding terms")
    return _compare(model, ["", *model.terms], scores, False, alpha)


def _require_nested(small: Regression, large: Regression) -> None:
    a, b = small.sample, large.sample
    same_rows = a.n == b.n and a.table.index.equals(b.table.index)
    if not same_rows:
        raise ModelError(
            f"The models were fitted to different rows ({a.n:,} and {b.n:,}), so they cannot be compared. "
            "Drop the incomplete rows from the data first, then fit both."
        )
    weights = (np.ones(a.n) if sample.weights is None else sample.weights for sample in (a, b))
    if small.family != large.family or not np.array_equal(a.y, b.y) or not np.array_equal(next(weights), next(weights)):
        raise ModelError("The models differ in response, family or weights, so they cannot be compared.")
    offsets = [0.0 if sample.features.offset is None else sample.features.offset for sample in (a, b)]
    own = [*a.columns, np.full(a.n, float(a.design.intercept)), np.zeros(a.n) + offsets[0] - offsets[1]]
    if decompose(Rows([*b.columns, *own], None, b.n), b.design.intercept).basis.rank > large.state.basis.rank:
        raise ModelError(
            f"{small.chosen_formula} is not nested in {large.chosen_formula}. Compare their .criteria() instead."
        )


@overload
def anova(model: Regression, /, *others: Regression, alpha: float | None = ...) -> Anova: ...
@overload
def anova(
    *arguments: Any, equal_variance: bool = ..., level: float = ..., alpha: float | None = ..., units: str | None = ...
) -> OneWay | Anova: ...
def anova(
    *arguments: Any,
    equal_variance: bool = True,
    level: float = 0.95,
    alpha: float | None = None,
    units: str | None = None,
) -> OneWay | Anova:
    """Analysis of variance.

    `anova("y ~ group", data)`, or several samples, compares the groups' means. `anova(model)`, or a formula
    with several terms, tests each term after those before it. `anova(small, large)` compares nested models
    that share their rows. `equal_variance` and `level` are for comparing groups.
    """
    if len(arguments) == 2 and isinstance(arguments[0], str):
        table = Table.of(arguments[1])
        arguments = (arguments[0], table)
        if len(expand(arguments[0], tuple(table.names)).variables) > 1:
            arguments = (lm(arguments[0], table.frame(), units=units),)
            units = None
    if not any(isinstance(argument, Model) for argument in arguments):
        return one_way(*arguments, equal_variance=equal_variance, level=level, alpha=alpha, units=units)
    if not all(isinstance(argument, Regression) for argument in arguments):
        raise ModelError("og.anova compares models from og.lm, og.glm and og.logistic, and nothing beside them.")
    if not equal_variance or level != 0.95 or units is not None:
        raise ModelError(
            "equal_variance=, level= and units= are for comparing the groups of one column. Leave them out."
        )
    if alpha is not None:
        require_number("alpha", alpha, high=1, strict=True)
    models: list[Regression] = sorted(arguments, key=lambda model: model.rank)
    with pool.using(models[-1].spec.threads):
        if len(models) == 1:
            return _sequential(models[0], alpha)
        for small, large in itertools.pairwise(models):
            _require_nested(small, large)
    scores = [Score(model.deviance, model.rank) for model in models]
    return _compare(models[-1], [model.chosen_formula for model in models], scores, True, alpha)
