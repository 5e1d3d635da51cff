"""What a test of proportions says, checks, works through and draws."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.core.blocks import Block, Check, Grid
from ogive.core.calls import written
from ogive.core.wording import compact, number, p_phrase, shorten
from ogive.core.working import Math, Step, call, plus_minus, step, symbol, total, value
from ogive.inference.hypothesis.checks import independence
from ogive.inference.hypothesis.counts import Counts, enough_counts
from ogive.inference.hypothesis.curves import Bell
from ogive.inference.hypothesis.exact import clopper_pearson
from ogive.inference.hypothesis.result import Claims, HypothesisTest, Interval, gap_claims, value_claims
from ogive.inference.hypothesis.steps import P, chance, ends_step, interval_step

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Trials:
    """Successes out of n in one or two groups, and the quantities that the methods share."""

    def __init__(self, counts: Counts, null: float, correct: bool) -> None:
        self.counts, self.null, self.correct = counts, null, correct
        self.hits: list[int] = counts.cells[:, 1].tolist()
        self.sizes: list[int] = counts.cells.sum(axis=1).tolist()
        self.shares = [hit / size for hit, size in zip(self.hits, self.sizes, strict=True)]
        self.estimate = self.shares[0] - sum(self.shares[1:])
        self.whole: Interval = (0.0 if null else -1.0, 1.0)
        self.common = null or sum(self.hits) / counts.n  # Each group's proportion under H0.
        reciprocal, gap = sum(1 / size for size in self.sizes), self.estimate - null
        self.error = math.sqrt(sum(p * (1 - p) / n for p, n in zip(self.shares, self.sizes, strict=True)))
        self.null_error = math.sqrt(self.common * (1 - self.common)) * math.sqrt(reciprocal)
        self.correction = min(reciprocal / 2, abs(gap)) if correct else 0.0
        self.score = math.copysign(abs(gap) - self.correction, gap) / (self.null_error or 1)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ProportionTest(HypothesisTest):
    """The answer of `proportion_test`. `n` is the number of trials."""

    effect_name = "Cohen's h"
    effect_marks = (0.05, 0.7)

    trials: Trials
    approach: str

    @property
    def method(self) -> str:
        what = "two proportions" if self._compares else "a proportion"
        return f"{self.approach.capitalize()} test of {what}" + " (corrected)" * self.trials.correct

    @property
    def n(self) -> int:
        return self.trials.counts.n

    @property
    def dropped(self) -> int:
        return self.trials.counts.dropped

    def plot(self) -> Figure:
        from ogive.core.figures import interval_chart

        trials = self.trials
        tail = (1 - self.level) / 2
        title = f"The estimate: {p_phrase(self.p_value)}"
        if not self._compares:
            axis = f"{self._share} ({self.question.interval_name}; the line is H0)"
            ends = self.interval[:1], self.interval[1:]
            return interval_chart(["estimate"], [self.estimate], *ends, axis=axis, title=title, reference=self.null)
        limits = [clopper_pearson(hit, size, tail) for hit, size in zip(trials.hits, trials.sizes, strict=True)]
        lower, upper = zip(*limits, self.interval, strict=True)
        axis = f"{self._share} ({self.question.interval_name}s)"
        names, values = [*self._labels, "difference"], [*trials.shares, self.estimate]
        return interval_chart(names, values, lower, upper, axis=axis, title=title)

    @property
    def _compares(self) -> bool:
        return len(self.trials.sizes) == 2

    @property
    def _labels(self) -> list[str]:
        return [self.trials.counts.label(0, k) for k in range(len(self.trials.sizes))]

    @property
    def _share(self) -> str:
        counts, units = self.trials.counts, self.question.units
        if counts.names[1]:
            return f"share {f'of {units} ' if units else ''}with {counts.label(1, 1)}"
        return f"share of successes{f' among {units}' if units else ''}"

    def _subject(self) -> str:
        return self.trials.counts.subject

    def _finding(self) -> str:
        opening = f"In the population, the {self._share} is estimated to be"
        if not self._compares:
            return f"{opening} {self.question.share(self.estimate, self.interval)}."
        return f"{opening} {self.question.gap_in_points(self.estimate, self.interval, *self._labels)}."

    def _claims(self) -> Claims:
        if self._compares:
            return gap_claims(self.question, "share", *self._labels)
        return value_claims(self.question, "the share", f"{compact(100 * self.null)}%")

    @property
    def _statistic_name(self) -> str:
        name = {"score": "chi-squared", "wald": "z", "exact": "successes" + " in the first group" * self._compares}
        return name[self.approach]

    def _exhibits(self) -> Sequence[Block]:
        trials = self.trials
        rows = [
            [shorten(label, 30), f"{size:,}", f"{hit:,}", f"{number(100 * share)}%"]
            for label, size, hit, share in zip(self._labels, trials.sizes, trials.hits, trials.shares, strict=True)
        ]
        return [Grid(["", "n", shorten(trials.counts.label(1, 1), 30), "share"], rows)]

    def _why_apart(self) -> str:
        if self.approach == "exact":
            return "the interval is built from one tail at a time, and p from all outcomes no likelier than this one"
        return "p uses the standard error under H0, and the interval the one estimated from the sample"

    def _figures(self) -> dict[str, Any]:
        trials = self.trials
        return super()._figures() | {"successes": trials.hits, "trials": trials.sizes, "shares": trials.shares}

    def _run_checks(self) -> Sequence[Check]:
        trials, separate = self.trials, independence(unit="trial")
        if self.approach == "exact":
            return [separate]
        remedy, way_out = self._exact_call(), 'Use method="exact".'
        if self.approach == "wald" and not trials.error:
            detail = "With every case one way, Wald's standard error is zero and its interval worthless."
            detail += f" The z uses the standard error under H0. {way_out}"
            return [Check("Enough counts", "failed", detail, remedy), separate]
        found = enough_counts(np.outer(trials.sizes, [1 - trials.common, trials.common]), way_out, remedy)
        fewest = int(trials.counts.cells.min())
        if found.status == "ok" and fewest < (10 if self.approach == "wald" else 5 * self._compares):
            detail = f"One outcome has a count of {fewest}, so the interval covers less often than it claims."
            found = Check(found.name, "caution", f"{detail} {way_out}", remedy)
        return [found, separate]

    def _exact_call(self) -> str:
        trials, counts = self.trials, self.trials.counts
        options = {"method": "exact", **({} if self._compares else {"p": self.null}), **self.question.changed()}
        if counts.formula:
            return counts.call("proportion_test", event=counts.columns[1], **options)
        given = (trials.hits, trials.sizes) if self._compares else (trials.hits[0], trials.sizes[0])
        return written("proportion_test", *given, **options)

    def _steps(self) -> Sequence[Step]:
        trials = self.trials
        fractions = [value(hit) / size for hit, size in zip(trials.hits, trials.sizes, strict=True)]
        first = step("The estimate", fractions[0] - fractions[1] if self._compares else fractions[0], self.estimate)
        return [first, *(self._exact_steps() if self.approach == "exact" else self._normal_steps())]

    def _exact_steps(self) -> list[Step]:
        trials = self.trials
        law = f"Binomial({trials.sizes[0]}, {compact(self.null)})"
        law = "hypergeometric, given the totals" if self._compares else law
        if self.alternative == "two-sided":
            p = step(f"The p-value adds the chances of all counts no likelier than {trials.hits[0]}", P, self.p_value)
        else:
            p = step("The p-value", P, chance("X", self.question.pick("", "<=", ">="), trials.hits[0]), self.p_value)
        how = "the proportions that the exact one-sided tests do not rule out (Clopper-Pearson)"
        how += ", combined for the two groups by Newcombe's rule" * self._compares
        return [step(f"Under H0 the count of successes X is {law}."), p, ends_step(how, self.interval, self.question)]

    def _normal_steps(self) -> list[Step]:
        trials, sizes = self.trials, [value(size) for size in self.trials.sizes]
        note = "The standard error: sqrt(p (1 - p) / n)" + ", adding the groups' variances" * self._compares
        steps = [step(note, symbol("se"), _error([value(share) for share in trials.shares], sizes), trials.error)]
        gap = value(self.estimate) - self.null if self.null else value(self.estimate)
        z, error = self.statistic, trials.error
        if self.approach == "score" or not error:
            z, error = trials.score, trials.null_error
            under_null = _error([value(trials.common)] * len(sizes), sizes)
            if self._compares:
                steps.append(step("The pooled proportion", total(trials.hits) / total(trials.sizes), trials.common))
            steps.append(step("The standard error under H0", symbol("se_0"), under_null, error))
        if trials.correction:
            gap = gap - math.copysign(trials.correction, self.estimate - self.null)
        note = ", with the gap moved half a case toward H0" * bool(trials.correction)
        steps.append(step(f"The statistic{note}", symbol("z"), gap / error, z))
        if self.approach == "score":
            steps.append(step("", symbol("X^2"), value(z) ** 2, self.statistic))
        return [*steps, Bell().p_step(z, self.question), *self._interval_steps()]

    def _interval_steps(self) -> list[Step]:
        trials, critical = self.trials, Bell().critical(self.question.tail)
        if self.approach == "wald":
            return [interval_step(self.question, self.estimate, critical, trials.error)]
        if self._compares:
            margin = value(critical) * trials.error
            margin = margin + trials.correction if trials.correction else margin
            worked = step("The margin of error", margin, critical * trials.error + trials.correction)
            return [worked, ends_step("the estimate, give or take that, within -1 to 1", self.interval, self.question)]
        p, z, n = symbol("p"), symbol("z"), symbol("n")
        reach = z * call("sqrt", p * (value(1) - p) / n + z**2 / (value(4) * n**2))
        formula = plus_minus(p + z**2 / (value(2) * n), reach) / (value(1) + z**2 / n)
        moved = f" moved out by {compact(trials.correction)}" * bool(trials.correction)
        given = f"z = {compact(critical)}, n = {trials.sizes[0]} and p = {compact(self.estimate)}{moved}"
        return [step("Wilson's limits", formula), ends_step(f"those limits at {given}", self.interval, self.question)]


def _error(shares: Sequence[Math], sizes: Sequence[Math]) -> Math:
    return call("sqrt", total(p * (value(1) - p) / n for p, n in zip(shares, sizes, strict=True)))
