"""Wilcoxon's signed-rank and rank-sum tests, with Hodges and Lehmann's estimate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.core.arrays import EPSILON, Floats, Indices, Mask
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import DataError, ModelError, require_choice, require_number
from ogive.core.wording import compact, count, number, shorten
from ogive.core.working import Step, step, symbol, value
from ogive.data.table import Data
from ogive.inference.description.ranking import Ranking
from ogive.inference.description.shape import quantile, skewness
from ogive.inference.hypothesis import rank_laws
from ogive.inference.hypothesis.curves import Bell
from ogive.inference.hypothesis.deferred import later
from ogive.inference.hypothesis.groups import SamplesTest, differences
from ogive.inference.hypothesis.result import Claims, Interval, Question
from ogive.inference.hypothesis.steps import ends_step, long_sum, positions, tail_step
from ogive.inference.moments import LARGEST
from ogive.inference.samples import Numbers, Samples, read_samples

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXACT_BELOW = 50
MOST_EXACT = 200


def wilcoxon_test(
    x: Any,
    y: Any = None,
    *,
    data: Data = None,
    mu: float = 0,
    paired: bool = False,
    exact: bool | None = None,
    correct: bool = True,
    alternative: str = "two-sided",
    level: float = 0.95,
    alpha: float | None = None,
    units: str | None = None,
) -> RankTest:
    """Wilcoxon's signed-rank test for one sample or for pairs, or his rank-sum (Mann-Whitney) test for two.

    Give samples, or a formula such as "len ~ supp" and the data. The p-value is exact, ties included, for
    samples of under 50; `exact` overrides that. Otherwise it is Normal, with a continuity correction if
    `correct`. The estimate is the Hodges-Lehmann centre or shift, which H0 puts at `mu`. The effect size is
    the rank-biserial correlation.
    """
    for option, given in (("paired", paired), ("correct", correct)):
        require_choice(option, given, (False, True))
    require_choice("exact", exact, (None, False, True))
    question = Question(alternative, level, alpha, units)
    samples = read_samples(x, y, data=data, paired=paired)
    samples.require_groups(1, 2, "Wilcoxon's test", "Use og.anova or og.permutation_test to compare more.")
    null = require_number("mu", mu, low=-LARGEST, high=LARGEST)
    ranked = (differences(samples),) if paired else samples.raw()
    if exact and sum(group.n for group in ranked) > MOST_EXACT:
        raise ModelError(f"exact=True takes up to {MOST_EXACT} values. Leave it out: the approximation is close here.")
    exact = max(group.n for group in ranked) < EXACT_BELOW if exact is None else exact
    ranks = _signed_ranks(samples, null) if len(ranked) == 1 else _joint_ranks(ranked[0], ranked[1], null)
    pairwise = Pairwise(ranked)
    return RankTest(
        question=question,
        estimate=later(pairwise.median),
        interval=later(pairwise.interval, question, exact, correct),
        statistic=ranks.statistic,
        p_value=question.p_from(*ranks.tails(exact, correct, question)),
        effect_size=ranks.statistic / ranks.mean - 1,
        null=null,
        samples=samples,
        paired=paired,
        ranked=ranked,
        ranks=ranks,
        exact=exact,
        correct=correct,
    )


class Ranks:
    """Midranks, ascending. The `counted` ones, above zero or from the first sample, make the statistic."""

    def __init__(self, ranking: Ranking, counted: Mask, *, signed: bool) -> None:
        self.ranks = ranking.ascending()
        self.counted = counted.take(ranking.order)
        self.signed = signed
        n, m, squares = len(counted), int(np.count_nonzero(counted)), ranking.squares()
        self.least = 0.0 if signed else m * (m + 1) / 2
        self.statistic = float(np.einsum("i,i", self.ranks, self.counted)) - self.least
        self.mean = n * (n + 1) / 4 if signed else m * (n - m) / 2
        variance = (squares + n * (n + 1) ** 2 / 4) / 4 if signed else m * (n - m) / n * squares / (n - 1)
        self.sd = math.sqrt(variance)

    def correction(self, correct: bool, question: Question) -> float:
        return float(correct * question.pick(np.sign(self.statistic - self.mean), -1, 1) / 2)

    def tails(self, exact: bool, correct: bool, question: Question) -> Interval:
        if not exact:
            return Bell().tails((self.statistic - self.mean - self.correction(correct, question)) / self.sd)
        scores = np.round(2 * self.ranks).astype(np.int64)
        scores //= np.gcd.reduce(scores)
        if self.signed:
            return rank_laws.tails_at(rank_laws.signed_sum_chances(scores), scores[self.counted].sum())
        flip = 2 * self.counted.sum() > len(scores)  # The smaller sample has fewer subsets to count.
        drawn = scores[self.counted != flip]
        below, above = rank_laws.tails_at(rank_laws.subset_sum_chances(scores, len(drawn)), drawn.sum())
        return (above, below) if flip else (below, above)


def _signed_ranks(samples: Samples, null: float) -> Ranks:
    first, *second = (group.values for group in samples.raw())
    gaps, sizes = first - sum(second), np.abs(first)
    gaps -= null
    for other in (*second, np.array(null)):
        np.maximum(sizes, np.abs(other), out=sizes)
    distances = np.abs(gaps)
    if not (kept := distances > 4 * EPSILON * sizes).any():
        what = "difference" if second else "value"
        raise DataError(f"Every {what} equals {compact(null)}, so there is nothing to rank. Check the columns and mu=.")
    rows = slice(None) if kept.all() else kept
    return Ranks(Ranking(distances[rows], sizes[rows]), (gaps > 0)[rows], signed=True)


def _joint_ranks(first: Numbers, second: Numbers, null: float) -> Ranks:
    values = np.concatenate([first.values, second.values])
    counted = np.zeros(first.n + second.n, bool)
    values[: first.n] -= null
    counted[: first.n] = True
    sizes = np.append(np.maximum(np.abs(first.values), abs(null)), second.values) if null else None
    if len((ranking := Ranking(values, sizes)).ties) == 1:
        raise DataError("Both samples are constant and tied, so there is nothing to rank. Check the columns.")
    return Ranks(ranking, counted, signed=False)


class Pairwise:
    """The gaps between two samples' values, or the pairwise means of one's: Hodges and Lehmann's estimates."""

    def __init__(self, groups: Sequence[Numbers]) -> None:
        self._groups = groups
        self._sizes = m, n = groups[0].n, groups[1].n if len(groups) == 2 else None
        self._count = m * (m + 1) // 2 if n is None else m * n
        self._variance = m * (m + 1) * (2 * m + 1) / 24 if n is None else m * n * (m + n + 1) / 12

    @cached_property
    def _terms(self) -> tuple[Floats, Floats, Indices]:
        first = np.sort(self._groups[0].values)
        if len(self._groups) == 1:
            return first / 2, first / 2, np.arange(len(first))
        return first, np.sort(-self._groups[1].values), np.zeros(len(first), np.int64)

    def _kth(self, k: int) -> float:
        return rank_laws.kth_sum(*self._terms, k) if 0 <= k < self._count else math.copysign(math.inf, k)

    def median(self) -> float:
        middle = {(self._count - 1) // 2, self._count // 2}
        return sum(map(self._kth, middle)) / len(middle)

    def interval(self, question: Question, exact: bool, correct: bool) -> Interval:
        if exact:
            depth = int(rank_laws.untied_cdf(*self._sizes).searchsorted(question.tail * (1 - 1e-12)))
        else:
            margin = Bell().critical(question.tail) * math.sqrt(self._variance)
            depth = math.ceil(self._count / 2 - margin - correct / 2)
        return question.bounds(self._kth(depth - 1), self._kth(self._count - depth))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RankTest(SamplesTest):
    """The answer of `wilcoxon_test`. Its statistic is R's V or W."""

    effect_name = "rank-biserial r"
    effect_marks = (0.1, 0.5)

    ranked: tuple[Numbers, ...]  # The samples or, for pairs, their differences.
    ranks: Ranks
    exact: bool
    correct: bool

    @property
    def method(self) -> str:
        return f"Wilcoxon {'signed-rank' if self.ranks.signed else 'rank-sum'} test" + " (exact)" * self.exact

    def plot(self) -> Figure:
        from ogive.core.figures import panels
        from ogive.inference.hypothesis import plots

        figure, (axes,) = panels()
        plots.groups(axes, self, self.ranked, means=False)
        return figure

    @property
    def _statistic_name(self) -> str:
        return "V" if self.ranks.signed else "W"

    @property
    def _contrary(self) -> bool:
        return bool(self.question.pick(False, self.statistic > self.ranks.mean, self.statistic < self.ranks.mean))

    def _finding(self) -> str:
        return self._located("typical value" if self.samples.response in ("", "x") else "typical")

    def _claims(self) -> Claims:
        return self._claims_about("centre")

    def _exhibits(self) -> Sequence[Block]:
        rows = []
        for group in self.samples.raw() + (self.ranked if self.paired else ()):
            quartiles = np.quantile(group.values, [0.25, 0.5, 0.75]).tolist()
            rows.append([shorten(group.name, 30), f"{group.n:,}", *positions(group.mean, group.sd, *quartiles)])
        return [Grid([shorten(self.samples.by, 30), "n", "q1", "median", "q3"], rows)]

    def _why_apart(self) -> str:
        return "tied values make the ranks jump there, and the interval does not allow for ties"

    def _remarks(self) -> list[str]:
        zeros = sum(group.n for group in self.ranked) - len(self.ranks.ranks)
        what = count(zeros, "difference" if self.paired else "value")
        return super()._remarks() + [f"The ranks leave out {what} equal to {compact(self.null)}."] * (zeros > 0)

    def _run_checks(self) -> Sequence[Check]:
        found = [self._symmetry() if self.ranks.signed else self._same_shape(), *self._design_checks()]
        if all(map(math.isinf, self.interval)):
            detail = f"So few values cannot give a {self.question.interval_name}, or p below {1 - self.level:.6g}."
            found.append(Check("Enough values", "caution", f"{detail} Collect more."))
        return found

    def _symmetry(self) -> Check:
        (group,) = self.ranked
        if group.n < 15:
            return Check(
                "Symmetry", "assumed", f"The population is symmetric; {count(group.n, 'value')} cannot show that."
            )
        # Skew matters as far as it parts the estimate from the median, which a reader will take it for.
        skew, median = skewness(group.values), float(np.median(group.values))
        drift = abs(self.estimate - median) > 0.7 * min(abs(end - self.estimate) for end in self.interval)
        if drift and abs(skew) > max(0.5, 2 * math.sqrt(6 / group.n)):
            detail = f"The skew is {number(skew, 2)}, so the centre tested is neither the mean nor the median"
            return Check(
                "Symmetry", "caution", f"{detail} ({compact(median)}). og.bootstrap gives an interval for either."
            )
        return Check("Symmetry", "ok", f"The skew, {number(skew, 2)}, does not move the centre enough to matter.")

    def _same_shape(self) -> Check:
        if min(group.n for group in self.ranked) < 10:
            return Check(
                "Same shape", "assumed", "The populations differ only by a shift; so few values cannot show that."
            )
        ordered = [np.sort(group.values) for group in self.ranked]
        narrow, wide = sorted(quantile(values, 0.9) - quantile(values, 0.1) for values in ordered)
        detail = (
            f"The middle 80% of values spans {compact(narrow, 3)} in one group and {compact(wide, 3)} in the other."
        )
        if wide <= narrow * max(1.5, math.exp(2.3 * math.sqrt(sum(1 / group.n for group in self.ranked)))):
            return Check("Same shape", "ok", detail)
        welch = self.samples.call("t_test", mu=self.null or None, **self.question.changed())
        return Check("Same shape", "caution", f"{detail} No single shift describes that, and p is rough.", welch)

    def _steps(self) -> Sequence[Step]:
        every = "means of two values" if self.ranks.signed else "differences between a value from each sample"
        return [
            self._ranking_step(),
            *(self._exact_steps() if self.exact else self._normal_steps()),
            step(f"The estimate is the median of all {every}", self.estimate),
            ends_step("the range of those that the test does not rule out", self.interval, self.question),
        ]

    def _ranking_step(self) -> Step:
        counted = self.ranks.ranks[self.ranks.counted]
        added = long_sum(len(counted), lambda k: value(counted[k], 15))
        note = f"Rank the distances from {compact(self.null)}, and add the ranks of those above it"
        if not self.ranks.signed:
            first = self._labels[0] + f" less {compact(self.null)}" * bool(self.null)
            note = f"Rank all values together, add the ranks of {first}, and take off their least possible sum"
            added -= value(len(counted)) * (len(counted) + 1) / 2
        name = symbol(self._statistic_name)
        return step(f"{note}. Ties share their mean rank.", name, added, value(self.statistic, 15))

    def _exact_steps(self) -> list[Step]:
        ways = f"2^{len(self.ranks.ranks)} choices of signs" if self.ranks.signed else "splits of these ranks"
        note = f"The p-value, over all {ways}"
        tails = self.ranks.tails(True, self.correct, self.question)
        return [tail_step(note, self._statistic_name, self.statistic, tails, self.question, 15)]

    def _normal_steps(self) -> list[Step]:
        ranks = self.ranks
        correction = self.ranks.correction(self.correct, self.question)
        z = (self.statistic - ranks.mean - correction) / ranks.sd
        gap = value(self.statistic, 15) - value(ranks.mean, 15)
        less = "its mean under H0"
        if correction:
            gap, less = gap - correction, f"{less} and the continuity correction"
        scaled = step(f"Less {less}, over its sd given the ties", symbol("z"), gap / ranks.sd, z)
        return [scaled, Bell().p_step(z, self.question)]
