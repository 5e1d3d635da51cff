"""A permutation test's answer."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.assess.resampling.contrasts import Contrast, Kind
from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check, Grid, Status
from ogive.core.wording import and_more, count, number, p_phrase, percent, shorten
from ogive.core.working import Step, call, step, symbol, value, words
from ogive.inference.hypothesis.checks import pooled_sd
from ogive.inference.hypothesis.groups import MOST_GROUPS_SHOWN
from ogive.inference.hypothesis.result import Claims, HypothesisTest, Interval, Question
from ogive.inference.moments import mean_and_sd
from ogive.inference.samples import Samples
from ogive.inference.simulation.statistics import NAMED, value_phrase

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, slots=True)
class Compared:
    """The samples, or the two columns, and how they are rearranged."""

    kind: Kind
    samples: Samples

    @property
    def values(self) -> list[Floats]:
        return [group.values for group in self.samples.raw()]

    @property
    def default_statistic(self) -> str:
        return "correlation" if self.kind == "association" else "mean"

    def effect_size(self, contrast: Contrast) -> float | None:
        """Cohen's d, for a mean."""
        if contrast.response is None:
            return None
        values = self.values
        if self.kind == "signs":
            sd = mean_and_sd(values[0] - values[1] if len(values) == 2 else values[0])[1]
        else:
            sd = pooled_sd(self.samples.groups)
        return contrast.observed / sd if sd else None


@dataclass(frozen=True, slots=True)
class Tally:
    """How many arrangements were as extreme as the one observed, in what sense, and whether p is doubled."""

    count: int
    sense: str
    tails: int = 1


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PermutationTest(HypothesisTest):
    """`std_error` is the statistic's spread over the arrangements."""

    effect_name = "Cohen's d"

    compared: Compared
    contrast: Contrast
    tally: Tally

    @classmethod
    def of(
        cls, compared: Compared, contrast: Contrast, tally: Tally, question: Question, interval: Interval
    ) -> PermutationTest:
        ways, statistic = contrast.arrangements, contrast.observed
        if contrast.kind == "spread of means":
            groups, within = len(ways.sizes), 1 - statistic
            statistic = statistic / within * (ways.n - groups) / (groups - 1) if within > 1e-14 else math.inf
        return cls(
            question=question,
            estimate=contrast.observed,
            statistic=statistic,
            p_value=min(tally.tails * (tally.count + ways.added) / (ways.tried + ways.added), 1.0),
            interval=interval,
            effect_size=compared.effect_size(contrast),
            std_error=mean_and_sd(contrast.arranged, ddof=0)[1],
            compared=compared,
            contrast=contrast,
            tally=tally,
        )

    @property
    def exact(self) -> bool:
        """Whether every arrangement was tried."""
        return self.contrast.arrangements.exact

    @property
    def resamples(self) -> int:
        """How many arrangements were tried."""
        return self.contrast.arrangements.tried

    @property
    def null_distribution(self) -> Floats:
        """The estimate under each arrangement tried."""
        return self.contrast.arranged.copy()

    @property
    def p_value_error(self) -> float:
        """The Monte Carlo standard error of the p-value, which is zero if it is exact."""
        share = self.p_value / self.tally.tails
        return 0.0 if self.exact else self.tally.tails * math.sqrt(share * (1 - share) / self.resamples)

    @property
    def method(self) -> str:
        return "Exact permutation test" if self.exact else "Permutation test"

    @property
    def n(self) -> int:
        samples = self.compared.samples
        return samples.n if samples.by else self.contrast.arrangements.n

    @property
    def dropped(self) -> int:
        return self.compared.samples.dropped

    def _subject(self) -> str:
        return self.compared.samples.subject

    @property
    def _contrary(self) -> bool:
        return bool(self.contrast.name) and super()._contrary

    def _finding(self) -> str:
        contrast, samples, question = self.contrast, self.compared.samples, self.question
        if not contrast.name:
            return f"In this sample, {value_phrase(contrast.label)} is {number(self.estimate)}."
        if contrast.kind == "spread of means":
            share = f"{percent(self.estimate)} of the variation in {samples.response}"
            return f"In this sample, {samples.by} accounts for {share}."
        labels = [samples.label(k) for k in range(len(samples.groups))]
        if contrast.kind == "difference":
            what = NAMED[contrast.name].label + (samples.response and f" of {samples.response}")
            amount = question.gap(self.estimate, self.interval, *labels)
        elif contrast.kind == "signs":
            change = f"difference in {samples.response or 'value'} ({' minus '.join(labels)})"
            what = f"{contrast.label} {change if len(labels) == 2 else 'of ' + labels[0]}"
            amount = question.amount(self.estimate, self.interval)
        else:
            what = f"{contrast.label} of {samples.subject}"
            amount = "{} ({})".format(*question.worded(self.estimate, self.interval))
        return f"The {what} in the population is estimated to be {amount}."

    def _claims(self) -> Claims:
        label, pick, kind = self.contrast.label, self.question.pick, self.compared.kind
        outcome = f"a value this {pick('extreme', 'low', 'high')}"
        if kind == "association":
            null, sought, supposing = "the two are unrelated", "of an association", "if they were unrelated"
        elif kind == "signs":
            null, sought = "each difference is as likely to have either sign", "of a shift"
            supposing = "if the signs were down to chance"
        else:
            null, sought = "the groups share one distribution", "of a difference"
            supposing = "if the labels did not matter"
        if self.contrast.kind == "spread of means":
            return Claims(null, "their means differ", sought, supposing, "means this far apart")
        centre = "zero" if self.contrast.name else "what chance gives"
        sought = pick(sought, f"that it is below {centre}", f"that it is above {centre}")
        return Claims(null, f"the {label} is {pick('not', 'below', 'above')} {centre}", sought, supposing, outcome)

    def _statistic_line(self) -> str:
        name = "F" if self.contrast.kind == "spread of means" else self.contrast.label
        tried = f"all {self.resamples:,}" if self.exact else f"{self.resamples:,} random"
        passed = f"matched or passed in {self.tally.count:,} of {tried} arrangements"
        return f"{name} = {number(self.statistic)}, {passed}"

    def _exhibits(self) -> Sequence[Block]:
        groups = self.compared.samples.raw()
        rows = [
            [shorten(g.name), f"{g.n:,}", number(g.mean), number(float(np.median(g.values))), number(g.sd)]
            for g in groups[:MOST_GROUPS_SHOWN]
        ]
        return [Grid(["", "n", "mean", "median", "sd"], rows, note=and_more(len(groups), len(rows)))]

    def _why_apart(self) -> str:
        if self.contrast.response is None:
            return "the interval comes from a bootstrap"
        return "some arrangements tie with the one observed"

    def _remarks(self) -> list[str]:
        said = super()._remarks()
        if not self.contrast.name:
            said.append("For an interval, give the same function to og.bootstrap.")
        samples = self.compared.samples
        if self.compared.kind == "difference" and not (self.contrast.name or samples.by):
            said.append('The samples were pooled and dealt afresh. To shuffle one against the other, give "y ~ x".')
        if self.tally.tails == 2:
            said.append("The statistic does not centre on zero, so p is twice its smaller tail.")
            said.append('If only large values count against H0, use alternative="greater".')
        return said

    def _run_checks(self) -> Sequence[Check]:
        checks = [self._resolution()]
        if self.compared.kind == "signs":
            detail = "Under H0, the differences are independent and symmetric about zero."
            return [*checks, Check("Symmetry", "assumed", detail)]
        if self.contrast.kind == "difference" and self.contrast.name in ("mean", "median"):
            checks += self._equal_spread()
        hint = " Matched rows need paired=True." if self.compared.kind == "difference" else ""
        detail = f"Under H0, any row's value could as well be another's.{hint}"
        return [*checks, Check("Exchangeability", "assumed", detail)]

    def _resolution(self) -> Check:
        name = "Enough arrangements"
        ways = self.contrast.arrangements
        mark = self.alpha or 1 - self.level
        mirrored = self.exact and self.contrast.response is not None and self.alternative == "two-sided"
        twins = 2 if mirrored and (ways.flips or ways.sizes[0] == ways.sizes[1]) else self.tally.tails
        if (least := twins / (ways.tried + ways.added)) > mark:
            way_out = "More rows are needed." if self.exact else "Raise resamples=."
            detail = f"With {count(ways.tried, 'arrangement')}, p cannot fall below {number(min(least, 1), 2)}."
            return Check(name, "caution", f"{detail} {way_out}")
        if abs(self.p_value - mark) < 2 * self.p_value_error:
            more = self._again(resamples=20 * (ways.tried + 1) - 1) if ways.tried < 10**5 else ""
            return Check(
                name, "caution", f"Another seed could put p on the other side of {mark:.6g}. Raise resamples=.", more
            )
        return Check(name, "ok", f"The p-value has a Monte Carlo error of {number(self.p_value_error, 2)}.")

    def _again(self, resamples: int) -> str:
        if not self.contrast.name:
            return ""
        samples = self.compared.samples
        paired = (self.compared.kind == "signs" and len(samples.groups) == 2) or None
        options = {"statistic": self.contrast.name, "paired": paired, **self.question.changed()}
        return samples.call("permutation_test", resamples=resamples, **options)

    def _equal_spread(self) -> list[Check]:
        """Shuffling pools the spreads, which misjudges the noise only where the sizes differ too."""
        first, second = self.compared.samples.raw()
        if min(first.n, second.n) < 3 or not first.sd + second.sd:
            return []
        own = math.hypot(first.sd / math.sqrt(first.n), second.sd / math.sqrt(second.n))
        pooled = math.hypot(first.sd / math.sqrt(second.n), second.sd / math.sqrt(first.n))
        if 0.8 < own / pooled < 1.2:
            return [Check("Equal spread", "ok", "The spreads, or the sizes, are alike enough.")]
        detail = (
            f"The spreads ({number(first.sd)} and {number(second.sd)}) and the sizes differ, so as a test of "
            f"centres alone, p is too {'small' if own > pooled else 'large'}."
        )
        status: Status = "failed" if own > 1.5 * pooled and min(first.n, second.n) >= 8 else "caution"
        return [Check("Equal spread", status, detail, self.compared.samples.call("t_test", **self.question.changed()))]

    def _steps(self) -> Sequence[Step]:
        contrast, ways, tally = self.contrast, self.contrast.arrangements, self.tally
        parts = []
        if contrast.kind == "difference" and contrast.name:
            first, second = (float(NAMED[contrast.name].of_rows(v[None])[0]) for v in self.compared.values)
            one, other = (call(contrast.name.replace("_", " "), words(g.name)) for g in self.compared.samples.groups)
            parts = [one - other, value(first) - second]
        how = "flip the signs of the differences" if ways.flips else "rearrange the values"
        tried = f"List all {ways.tried:,} ways to {how}" if self.exact else f"{ways.tried:,} times, {how} at random"
        formula = symbol("count") / symbol("m") if self.exact else (value(1) + symbol("count")) / (symbol("m") + 1)
        share = value(tally.count) / ways.tried if self.exact else (value(1) + tally.count) / (value(ways.tried) + 1)
        if tally.tails == 2:
            formula, share = (call("min", 1, value(2) * part) for part in (formula, share))
        return [
            step(f"The observed {contrast.label}", symbol("t"), *parts, contrast.observed),
            step(f"{tried}, and work it out again each time", symbol("m"), ways.tried),
            step(f"Count the values that are {tally.sense} t", symbol("count"), tally.count),
            step("The p-value", symbol("p"), formula, share, self.p_value),
        ]

    def plot(self) -> Figure:
        """The statistic under the arrangements, against the one observed."""
        from ogive.core import figures
        from ogive.inference.simulation.plots import grid, histogram

        figure, (axes,) = grid(1)
        histogram(axes, self.contrast.arranged)
        axes.margins(y=0.22)
        lines = [axes.axvline(self.estimate, color=figures.ORANGE)]
        if "zero" in self.tally.sense:
            lines.append(axes.axvline(-self.estimate, color=figures.ORANGE, ls=":"))
        figures.legend(axes, lines, ["observed", "its mirror image"][: len(lines)])
        title = f"The statistic under H0: {p_phrase(self.p_value)}"
        figures.name_axes(axes, self.contrast.label, "share of arrangements", title)
        return figure

    def _figures(self) -> dict[str, Any]:
        own = {"exact": self.exact, "resamples": self.resamples, "p_value_error": self.p_value_error}
        return super()._figures() | own
