"""Tests of Pearson's, Spearman's and Kendall's correlations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.core.arrays import Floats, extremes
from ogive.core.blocks import Check
from ogive.core.errors import DataError, ModelError, require_choice
from ogive.core.wording import count, number
from ogive.core.working import Math, Step, call, plus_minus, step, symbol, value
from ogive.data.table import Data
from ogive.inference.description.ranking import Ranking
from ogive.inference.hypothesis import rank_laws
from ogive.inference.hypothesis.checks import independence
from ogive.inference.hypothesis.curves import Bell
from ogive.inference.hypothesis.result import Claims, HypothesisTest, Interval, Question
from ogive.inference.hypothesis.steps import ends_step, tail_step
from ogive.inference.hypothesis.straightness import no_curve, no_lever, pearson_r
from ogive.inference.moments import is_constant, mean_and_sd
from ogive.inference.samples import Columns, read_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LETTERS = {"pearson": "r", "spearman": "rho", "kendall": "tau"}
EXACT_BELOW = {"pearson": 0, "spearman": 1290, "kendall": 50}


def cor_test(
    x: Any,
    y: Any = None,
    *,
    data: Data = None,
    method: str = "pearson",
    exact: bool | None = None,
    alternative: str = "two-sided",
    level: float = 0.95,
    alpha: float | None = None,
    units: str | None = None,
) -> CorrelationTest:
    """A test that two numeric columns are uncorrelated: from two samples, or "y ~ x" and the data.

    `method` is "pearson", or "spearman" or "kendall" for ranks. Small samples without ties get the rank
    statistic's own distribution, as in R, unless `exact=False`. `units` are those of the first column.
    """
    require_choice("method", method, tuple(LETTERS))
    require_choice("exact", exact, (None, False, True))
    return correlate(read_columns(x, y, data=data), Question(alternative, level, alpha, units), method, exact)


def correlate(found: Columns, question: Question, method: str, exact: bool | None = None) -> CorrelationTest:
    if len(found.columns) != 2:
        raise DataError('A correlation needs two columns. Give two samples, or "y ~ x" and the data.')
    columns, n = [found.numbers(0), found.numbers(1)], len(found.columns[0])
    if n < 3:
        raise DataError(f"A correlation cannot be tested on {count(n, 'complete row')}. Give at least 3.")
    for name, column in zip(found.names, columns, strict=True):
        if all(is_constant(*extremes(part)) for part in (column[:100], column)):
            raise DataError(f"{name} is constant, so it has no correlation with anything. Check the column.")
    rankings = [] if method == "pearson" else [Ranking(column) for column in columns]
    possible = n < EXACT_BELOW[method] and all(len(ranking.ties) == n for ranking in rankings)
    if exact and not possible:
        raise ModelError("exact=True needs no ties, and under 50 rows for Kendall or 1,290 for Spearman. Leave it out.")
    if method == "pearson":
        figures = _pearson(columns, question)
    else:
        figures = (_spearman if method == "spearman" else _kendall)(rankings, question, possible and exact is not False)
    r = figures["estimate"]
    interval = question.bounds(*_fisher_interval(r, n, method, question), (-1.0, 1.0))
    return CorrelationTest(question=question, source=found, kind=method, effect_size=r, interval=interval, **figures)


def t_of(r: float, n: int) -> float:
    return r * math.sqrt((n - 2) / ((1 - r) * (1 + r))) if abs(r) < 1 else math.copysign(math.inf, r)


def _t_steps(letter: str, r: float, n: int, question: Question) -> list[Step]:
    def form(coefficient: Math, size: Math) -> Math:
        return coefficient * call("sqrt", (size - 2) / (value(1) - coefficient**2))

    forms = form(symbol(letter, "r"), symbol("n")), form(value(r, 4 if abs(r) < 0.99 else 8), value(n))
    return [step("The statistic", symbol("t"), *forms, t_of(r, n)), Bell(n - 2).p_step(t_of(r, n), question)]


def _pearson(columns: Sequence[Floats], question: Question) -> dict[str, Any]:
    r, n = pearson_r(*columns), len(columns[0])
    return {
        "estimate": r,
        "std_error": math.sqrt((1 - r) * (1 + r) / (n - 2)),
        "statistic": t_of(r, n),
        "df": n - 2,
        "p_value": question.p_from(*Bell(n - 2).tails(t_of(r, n))),
        "named": "t",
    }


def _spearman(rankings: Sequence[Ranking], question: Question, exact: bool) -> dict[str, Any]:
    first, second = rankings
    rho, n = pearson_r(first.ranks(), second.ranks()), len(first.order)
    squares = (n**3 - n) * (1 - rho) / 6
    tails, own = Bell(n - 2).tails(t_of(rho, n)), None
    if exact:
        squares, own = round(squares), rank_laws.rank_gap_tails(round(squares), n)[::-1]
        own = own if n <= 9 or min(own) > 1e-6 else None  # The series breaks down far out.
    floor = math.exp(-math.lgamma(n + 1))  # No order of the rows is rarer than this.
    p = question.p_from(*(own or (max(tail, floor) for tail in tails)))
    return {"estimate": rho, "statistic": float(squares), "p_value": p, "named": "S", "own_tails": own}


def _discordant_and_tied(rankings: Sequence[Ranking]) -> tuple[int, int]:
    """The pairs of rows that the columns put in opposite orders, and those tied in both."""
    # The work grows with the bits of the column that is not sorted on.
    coarse, fine = sorted(rankings, key=lambda ranking: len(ranking.ties))
    bits = (len(coarse.ties) - 1).bit_length()
    joint = coarse.places().take(fine.order)
    joint |= fine.ascending_places() << bits
    joint.sort()
    repeats = np.zeros(len(joint) + 1, bool)
    repeats[1:-1] = joint[1:] == joint[:-1]
    first, last = np.flatnonzero(repeats[1:] != repeats[:-1]).reshape(-1, 2).T  # Of each run tied in both columns.
    return rank_laws.inversions(joint & (1 << bits) - 1), int((last - first) @ (last - first + 1)) // 2


def _kendall(rankings: Sequence[Ranking], question: Question, exact: bool) -> dict[str, Any]:
    n = len(rankings[0].order)
    pairs = n * (n - 1) / 2
    ties = [ranking.ties[ranking.ties > 1].astype(float) for ranking in rankings]
    untied_x, untied_y = (pairs - float(t @ (t - 1)) / 2 for t in ties)
    discordant, tied_both = _discordant_and_tied(rankings)
    concordant = round(untied_x - pairs + untied_y) + tied_both - discordant
    tau = (concordant - discordant) / math.sqrt(untied_x * untied_y)
    figures = {"estimate": tau, "pairs": (concordant, discordant, untied_x, untied_y)}
    if exact:
        own = rank_laws.concordance_tails(concordant, n)
        p = question.p_from(*own)
        return figures | {"statistic": float(concordant), "p_value": p, "named": "T", "own_tails": own}
    triples = [1 - float(t @ ((t - 1) * (t - 2))) / (n * (n - 1) * (n - 2)) for t in ties]
    variance = untied_x * untied_y / pairs + n * (n - 1) * (n - 2) * triples[0] * triples[1] / 9
    z = (concordant - discordant) / math.sqrt(variance)
    return figures | {"statistic": z, "p_value": question.p_from(*Bell().tails(z)), "named": "z"}


def _fisher_error(r: float, n: int, method: str) -> float:
    """The standard error of atanh(r): Fisher's, or Bonett and Wright's (rho), or Fieller's (tau)."""
    top, lost = {"pearson": (1.0, 3), "spearman": (1 + r * r / 2, 3), "kendall": (0.437, 4)}[method]
    return math.sqrt(top / (n - lost)) if n > lost else math.inf


def _fisher_interval(r: float, n: int, method: str, question: Question) -> Interval:
    margin = Bell().critical(question.tail) * _fisher_error(r, n, method)
    if not math.isfinite(margin):
        return -1.0, 1.0
    if abs(r) < 1:
        return math.tanh(math.atanh(r) - margin), math.tanh(math.atanh(r) + margin)
    # Ranks in perfect order are no proof of a perfect population: start from one swap short of it.
    swap = {"pearson": 0.0, "spearman": 12 / (n**3 - n), "kendall": 4 / (n * n - n)}[method]
    far = math.tanh(math.atanh(1 - swap) - margin) if swap > 1e-15 else 1.0
    return (far, 1.0) if r > 0 else (-1.0, -far)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CorrelationTest(HypothesisTest):
    """The answer of `cor_test`. Its statistic is R's: t (Pearson), S (Spearman), or T or z (Kendall)."""

    effect_marks = (0.1, 0.5)

    source: Columns
    kind: str
    named: str
    own_tails: Interval | None = None  # Those of the coefficient, if the rank statistic's own law was used.
    pairs: tuple[float, ...] = ()  # Kendall's: concordant, discordant, and untied in each column.

    @property
    def method(self) -> str:
        return f"{self.kind.capitalize()} correlation test"

    @property
    def n(self) -> int:
        return len(self.source.columns[0])

    @property
    def dropped(self) -> int:
        return self.source.dropped

    def plot(self) -> Figure:
        from ogive.inference.description.plots import cloud

        across = 1 if self.source.formula else 0
        title = f"{self.kind.capitalize()}'s {LETTERS[self.kind]} = {number(self.estimate, 2)}"
        x, y = self.source.numbers(across), self.source.numbers(1 - across)
        return cloud(x, y, (self._names[across], self._names[1 - across]), title, line=self.kind == "pearson")

    @property
    def _names(self) -> tuple[str, str]:
        first, second = self.source.names
        return f"{first} ({self.question.units})" if self.question.units else first, second

    def _subject(self) -> str:
        return " and ".join(self.source.names)

    def _finding(self) -> str:
        first, second = self._names
        size, span = self.question.worded(self.estimate, self.interval)
        kind = "correlation" if self.kind == "pearson" else "rank correlation"
        trend = f": higher {second} goes with {'higher' if self.estimate > 0 else 'lower'} {self.source.names[0]}"
        clear = self.evidence != "weak" and not self._contrary
        return (
            f"The {kind} between {first} and {second} in the population is estimated to be {size} "
            f"({span}){trend * clear}."
        )

    def _claims(self) -> Claims:
        sign = self.question.pick("", "negative ", "positive ")
        outcome = f"a coefficient this {self.question.pick('far from 0', 'low', 'high')}"
        other = f"it is {sign.strip() or 'not 0'}"
        return Claims("the correlation is 0", other, f"of a {sign}correlation", "without one", outcome)

    @property
    def _statistic_name(self) -> str:
        return self.named

    def _statistic_line(self) -> str:
        return f"{LETTERS[self.kind]} = {number(self.estimate)}; {super()._statistic_line()}"

    def _why_apart(self) -> str:
        return "the interval comes from Fisher's transformation, which is only approximate"

    def _run_checks(self) -> Sequence[Check]:
        x, y = self.source.numbers(0), self.source.numbers(1)
        if self.kind != "pearson":
            return [
                no_curve(Ranking(x).ranks(), Ranking(y).ranks(), self.source.names, "", ranked=True),
                independence(),
            ]
        remedy = self.source.call("cor_test", method="spearman", **self.question.changed())
        return [no_curve(x, y, self.source.names, remedy), no_lever(x, y, remedy), independence()]

    def _steps(self) -> Sequence[Step]:
        r, letter = self.estimate, LETTERS[self.kind]
        steps = self._kendall_steps() if self.pairs else self._product_steps()
        if self.own_tails is not None:
            note = f"The p-value, from the distribution of {letter} over all orders of the rows"
            steps.append(tail_step(note, letter, r, self.own_tails, self.question))
        elif self.pairs:
            steps.append(Bell().p_step(self.statistic, self.question))
        else:
            steps += _t_steps(letter, r, self.n, self.question)
        error = _fisher_error(r, self.n, self.kind)
        if abs(r) < 1 and math.isfinite(error):
            limits = plus_minus(call("atanh", r), value(Bell().critical(self.question.tail)) * error)
            steps.append(step("Fisher's limits, with the standard error of atanh", call("tanh", limits)))
        return [*steps, ends_step("within -1 to 1", self.interval, self.question)]

    def _product_steps(self) -> list[Step]:
        columns = [self.source.numbers(0), self.source.numbers(1)]
        if self.kind == "spearman":
            columns = [Ranking(column).ranks() for column in columns]
        first, second = (mean_and_sd(column)[1] for column in columns)
        formula = call("cov", symbol("x"), symbol("y")) / (symbol("s_x") * symbol("s_y"))
        worked = value(self.estimate * first * second) / (value(first) * second)
        note = "The covariance over the two sds" + ", all of the ranks" * (self.kind == "spearman")
        return [step(note, symbol(LETTERS[self.kind], "r"), formula, worked, self.estimate)]

    def _kendall_steps(self) -> list[Step]:
        concordant, discordant, first, second = self.pairs
        lead = value(concordant) - discordant
        note = "Concordant less discordant pairs, over the root of the product of each column's untied pairs"
        steps = [step(note, symbol("tau", r"\tau"), lead / call("sqrt", value(first) * second), self.estimate)]
        if self.own_tails is None and self.statistic:
            sd = (concordant - discordant) / self.statistic
            steps.append(step("That lead over its sd under H0", symbol("z"), lead / sd, self.statistic))
        return steps
