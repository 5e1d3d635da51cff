"""What the tests on tables of counts say, check, work through and draw."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats, Indices
from ogive.core.blocks import Block, Check, Grid
from ogive.core.wording import and_more, number, percent, shorten
from ogive.core.working import Math, Step, call, step, symbol, value
from ogive.inference.hypothesis.checks import independence
from ogive.inference.hypothesis.counts import Counts, emptied_remark, enough_counts
from ogive.inference.hypothesis.curves import Squares
from ogive.inference.hypothesis.exact import log_table_chance
from ogive.inference.hypothesis.result import Claims, HypothesisTest, value_claims
from ogive.inference.hypothesis.steps import MOST_TERMS, P, ends_step, long_sum

if TYPE_CHECKING:
    from matplotlib.figure import Figure

X2 = symbol("X^2")
_CHANCE = Math(
    "product(row totals!) * product(column totals!) / (n! * product(cells!))",
    r"\frac{\prod_i r_i! \, \prod_j c_j!}{n! \, \prod_{ij} O_{ij}!}",
)


def pearson_terms(observed: Indices, expected: Floats, correction: float = 0.0) -> Floats:
    return np.asarray((np.abs(observed - expected) - correction) ** 2 / expected)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TableTest(HypothesisTest):
    """A test on counts. `n` is the number of cases counted."""

    effect_name = "Cramér's V"
    effect_marks = (0.1, 0.35)

    counts: Counts
    fitted: Floats

    @property
    def n(self) -> int:
        return self.counts.n

    @property
    def dropped(self) -> int:
        return self.counts.dropped

    @property
    def observed(self) -> pd.DataFrame:
        return self.counts.frame(self.counts.cells)

    @property
    def expected(self) -> pd.DataFrame:
        """The counts to expect under H0."""
        return self.counts.frame(self.fitted)

    @property
    def residuals(self) -> pd.DataFrame:
        """Pearson's residuals: observed minus expected, over the root of expected."""
        return self.counts.frame((self.counts.cells - self.fitted) / np.sqrt(self.fitted))

    def plot(self) -> Figure:
        from ogive.core.figures import panels
        from ogive.inference.description.plots import stacked_shares

        figure, (axes,) = panels(width=7)
        stacked_shares(axes, self.observed)
        return figure

    @property
    def _population(self) -> str:
        return f"In the population{f' of {self.question.units}' if self.question.units else ''}"

    @property
    def _magnitude(self) -> float:
        """The size less what chance alone gives, which in a sparse table is large."""
        rows, columns = self.fitted.shape
        return math.sqrt(max(self.estimate**2 - (max(rows, columns) - 1) / self.n, 0.0))

    @property
    def _variables(self) -> str:
        return "{1} and {0}".format(*self.counts.names) if all(self.counts.names) else "rows and columns"

    def _subject(self) -> str:
        return self.counts.subject

    def _finding(self) -> str:
        size, span = self.question.worded(self.estimate, self.interval)
        said = f"{self._population}, the association between {self._variables} is estimated at Cramér's V = {size}"
        excess = (self.counts.cells - self.fitted) / np.sqrt(self.fitted)
        i, j = divmod(int(np.argmax(excess)), excess.shape[1])
        cells, most = self.counts.cells, ""
        if self.evidence != "weak":
            share, overall = percent(cells[i, j] / cells[i].sum()), percent(cells[:, j].sum() / self.n)
            most = (
                f"; {self.counts.label(1, j)} stands out for {self.counts.label(0, i)}, at {share} "
                f"against {overall} overall"
            )
        return f"{said} on a scale of 0 to 1 ({span}){most}."

    def _claims(self) -> Claims:
        null = f"{self._variables} are independent"
        return Claims(null, "they are associated", "of an association", "without one", "a table this uneven")

    def _exhibits(self) -> Sequence[Block]:
        return [self.counts.grid()]

    def _remarks(self) -> list[str]:
        return super()._remarks() + emptied_remark(self.counts)

    def _run_checks(self) -> Sequence[Check]:
        return [independence(unit="case counted")]

    def _figures(self) -> dict[str, Any]:
        labels = {"rows": self.counts.rows, "columns": self.counts.columns}
        return super()._figures() | labels | {"observed": self.counts.cells, "expected": self.fitted}

    def _chance_step(self) -> Step:
        chance = math.exp(log_table_chance(self.counts.cells))
        note = "With the totals fixed, the chance of this table under H0"
        if self.counts.cells.size > MOST_TERMS:
            return step(note, _CHANCE, chance)
        cells = self.counts.cells
        top, bottom = (
            " * ".join(f"{k}!" for k in part) for part in ([*cells.sum(1), *cells.sum(0)], [self.n, *cells.flat])
        )
        worked = Math(f"{top} / ({bottom})", rf"\frac{{{top}}}{{{bottom}}}".replace("*", r"\times"))
        return step(note, _CHANCE, worked, chance)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ChiSquaredTest(TableTest):
    """The answer of `chi2_test`."""

    _statistic_name = "chi-squared"

    df: float
    correction: float = 0.0

    @property
    def method(self) -> str:
        return "Chi-squared test of independence" + " (Yates)" * bool(self.correction)

    def _why_apart(self) -> str:
        return "only the p-value has Yates's correction"

    def _run_checks(self) -> Sequence[Check]:
        remedy = self.counts.same_call("fisher_test", **self.question.changed()) * (self.fitted.size <= 2500)
        return [enough_counts(self.fitted, "og.fisher_test is exact.", remedy), *super()._run_checks()]

    def _expected_steps(self) -> list[Step]:
        cells = self.counts.cells
        lines = []
        for i, j in itertools.islice(np.ndindex(*cells.shape), MOST_TERMS):
            name = symbol(f"E[{i + 1},{j + 1}]", f"E_{{{i + 1},{j + 1}}}")
            lines.append(step("", name, value(cells[i].sum()) * cells[:, j].sum() / self.n, self.fitted.item(i, j)))
        freedom = (value(cells.shape[0]) - 1) * (value(cells.shape[1]) - 1)
        return [
            step("Each expected count is its row's total times its column's, over n"),
            *lines,
            step("The degrees of freedom", symbol("df"), freedom, self.df),
        ]

    def _steps(self) -> Sequence[Step]:
        def term(observed: Math, expected: Math) -> Math:
            gap = call("abs", observed - expected) - self.correction if self.correction else observed - expected
            return gap**2 / expected

        cells, fitted = self.counts.cells.ravel(), self.fitted.ravel()
        terms = long_sum(len(cells), lambda k: term(value(cells[k]), value(fitted[k])))
        plain = float(pearson_terms(self.counts.cells, self.fitted).sum())
        scale = value(self.n) * (min(self.fitted.shape) - 1) if len(self.fitted) > 1 else value(self.n)
        effect = self.effect_name + ", without the correction" * bool(self.correction)
        return [
            *self._expected_steps(),
            step("The statistic, summed over the cells", X2, call("sum", term(symbol("O"), symbol("E")))),
            step("", X2, terms, self.statistic),
            Squares(self.df).p_step(self.statistic),
            step(effect, call("sqrt", value(plain) / scale), self.estimate),
            ends_step("the sizes that the noncentral chi-squared does not rule out", self.interval, self.question),
        ]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FitTest(ChiSquaredTest):
    """The answer of `chi2_test` on the shares of one variable."""

    method = "Chi-squared test of given shares"
    effect_name = "Cohen's w"

    def plot(self) -> Figure:
        from ogive.inference.hypothesis import plots

        figure, (left, right) = plots.two_panels()
        plots.against_expected(left, self.counts.columns, self.counts.cells[0], self.fitted[0])
        plots.null_curve(right, Squares(self.df), self.statistic, self)
        return figure

    def _finding(self) -> str:
        size, span = self.question.worded(self.estimate, self.interval)
        j = int(np.argmax(pearson_terms(self.counts.cells, self.fitted)))
        seen, given = percent(self.counts.cells[0, j] / self.n), percent(self.fitted[0, j] / self.n)
        shares = f"the shares of {self.counts.names[1]}" if self.counts.names[1] else "the shares"
        most = f"; {self.counts.label(1, j)} is farthest off, at {seen} against {given}" * (seen != given)
        gap = f"the gap between {shares} and those given is estimated at Cohen's w = {size}"
        return f"{self._population}, {gap} ({span}){most}."

    def _claims(self) -> Claims:
        null = "the shares are as given"
        return Claims(null, "at least one is not", "of a departure", "with the given shares", "counts this far off")

    def _exhibits(self) -> Sequence[Block]:
        rows = [
            [shorten(name, 30), f"{seen:,}", number(fitted), percent(seen / self.n), percent(fitted / self.n)]
            for name, seen, fitted in zip(self.counts.columns[:20], self.counts.cells[0], self.fitted[0], strict=False)
        ]
        note = and_more(len(self.counts.columns), len(rows))
        return [Grid(["", "count", "expected", "share", "given"], rows, note=note)]

    def _run_checks(self) -> Sequence[Check]:
        return [enough_counts(self.fitted, "Merge the rare categories.", ""), independence(unit="case counted")]

    def _expected_steps(self) -> list[Step]:
        lines = [step("", value(self.n) * (fitted / self.n), fitted) for fitted in self.fitted[0, :MOST_TERMS]]
        freedom = step("The degrees of freedom", symbol("df"), value(self.fitted.size) - 1, self.df)
        return [step("Each expected count is n times its share"), *lines, freedom]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FisherTest(TableTest):
    """The answer of `fisher_test` past 2 x 2. Its statistic is the table's probability under H0."""

    _statistic_name = "chance of this very table"

    resamples: int  # Zero if every table was listed.

    @property
    def method(self) -> str:
        return "Fisher's test (simulated)" if self.resamples else "Fisher's exact test"

    def _statistic_line(self) -> str:
        return f"{self._statistic_name} = {number(self.statistic)}"

    def _why_apart(self) -> str:
        return "the interval rests on the chi-squared approximation"

    def _remarks(self) -> list[str]:
        said = f"There are too many tables to list, so p comes from {self.resamples:,} random ones."
        return super()._remarks() + [said] * bool(self.resamples)

    def _steps(self) -> Sequence[Step]:
        if not self.resamples:
            return [self._chance_step(), step("Add the chances of all tables that are no likelier", P, self.p_value)]
        ratio = (value(1) + round(self.p_value * (self.resamples + 1) - 1)) / (value(1) + self.resamples)
        return [self._chance_step(), step("Count the random tables that are no likelier", P, ratio, self.p_value)]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class OddsRatioTest(TableTest):
    """The answer of `fisher_test` on a 2 x 2 table. Its statistic is the first cell."""

    method = "Fisher's exact test"
    _statistic_name = "first cell"
    effect_marks = (math.log(1.2), math.log(4))

    @property
    def _magnitude(self) -> float:
        return abs(math.log(self.estimate)) if self.estimate else math.inf

    def _finding(self) -> str:
        event, first, second = self.counts.label(1, 1), self.counts.label(0, 0), self.counts.label(0, 1)
        lower, upper = self.interval
        digits = 3 + max(0, -1 - math.floor(math.log10(math.log(upper / lower)))) if 0 < lower < upper < math.inf else 3
        low, high, ratio = (number(figure, digits) for figure in (lower, upper, self.estimate))
        if math.isinf(upper):
            ends = f": at least {low}" if lower else ": any ratio"
        else:
            ends = f" {low} to {high}" if lower else f": at most {high}"
        span = self.question.interval_name + ends
        odds = f"{self._population}, the odds of {event} are estimated to be"
        if math.isinf(self._magnitude):
            way = "higher" if self.estimate else "lower"
            return f"{odds} {way} for {second} than for {first}, by a ratio that an empty cell leaves open ({span})."
        return f"{odds} {ratio} times as high for {second} as for {first} ({span})."

    def _claims(self) -> Claims:
        if self.alternative == "two-sided":
            return super()._claims()
        return value_claims(self.question, "the odds ratio", "1")

    def _why_apart(self) -> str:
        return "the interval gives each tail half the error, while p adds up all tables no likelier than this one"

    def _steps(self) -> Sequence[Step]:
        a, b, c, d = self.counts.cells.ravel().tolist()
        which = self.question.pick(
            "that are no likelier", f"whose first cell is at most {a}", f"whose first cell is at least {a}"
        )
        return [
            self._chance_step(),
            step(f"Add the chances of all tables {which}", P, self.p_value),
            step("The sample's odds ratio", value(a) * d / (value(b) * c), a * d / (b * c) if b * c else math.inf),
            step(f"The estimate is the odds ratio at which the first cell's expected count is {a}", self.estimate),
            ends_step("the odds ratios that the exact one-sided tests do not rule out", self.interval, self.question),
        ]
