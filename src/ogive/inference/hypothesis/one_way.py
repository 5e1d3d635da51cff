"""The one-way analysis of variance, classical or Welch's, with simultaneous intervals for the pairs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import DataError, require_choice
from ogive.core.wording import alike, compact, number, p_value, shorten
from ogive.core.working import Math, Step, step, symbol, value
from ogive.inference.hypothesis.checks import equal_spread, independence, normal_enough, pooled_sd, spread_of, welch_df
from ogive.inference.hypothesis.curves import Squares, range_above, range_critical
from ogive.inference.hypothesis.deferred import later
from ogive.inference.hypothesis.groups import GroupsTest, means_grid, require_spread
from ogive.inference.hypothesis.result import Claims, Interval, Question
from ogive.inference.hypothesis.steps import digits_for, interval_step, long_sum
from ogive.inference.samples import Numbers, Samples, read_samples

MOST_GROUPS = 10_000
MOST_PAIRED_OFF = 100
MOST_SHOWN = 5  # Groups whose pairs are all printed.


def one_way(
    *arguments: Any,
    equal_variance: bool = True,
    level: float = 0.95,
    alpha: float | None = None,
    units: str | None = None,
) -> OneWay:
    """Whether several groups share a mean: from ("y ~ group", data), several samples, or `og.Summary`s.

    The default is the classical F-test with Tukey's intervals for the pairs. `equal_variance=False` gives
    Welch's test with Games and Howell's. The estimate is eta squared, the groups' share of the variation.
    """
    require_choice("equal_variance", equal_variance, (False, True))
    return compare_groups(read_samples(*arguments), Question("two-sided", level, alpha, units), equal_variance)


def compare_groups(samples: Samples, question: Question, pooled: bool) -> OneWay:
    _require_comparable(samples, pooled)
    means, weights = _weighted(samples, pooled)
    k, within = len(means), samples.n - len(means)
    squares = float(weights @ (means - weights @ means / weights.sum()) ** 2)
    statistic, curve = squares / (k - 1), Squares(k - 1, within)
    if not pooled:
        imbalance = _imbalance(samples, weights)
        statistic /= 1 + 2 * (k - 2) * imbalance / (k * k - 1)
        curve = Squares(k - 1, (k * k - 1) / (3 * imbalance))
    share = statistic * (k - 1) / (statistic * (k - 1) + within)
    return OneWay(
        question=question,
        estimate=share,
        effect_size=share,
        statistic=statistic,
        df=k - 1,
        residual_df=curve.residual_df or within,
        p_value=curve.above(statistic),
        interval=later(_share_interval, curve, statistic, samples.n, question.level),
        samples=samples,
        pooled=pooled,
    )


def _share_interval(curve: Squares, statistic: float, n: int, level: float) -> Interval:
    lower, upper = curve.noncentrality(statistic, level)
    return lower / (lower + n), 1 / (1 + n / upper)


def _require_comparable(samples: Samples, pooled: bool) -> None:
    samples.require_groups(2, math.inf, "An analysis of variance")
    if len(samples.groups) == samples.n or len(samples.groups) > MOST_GROUPS:
        raise DataError(
            f"{samples.n:,} values fall in {len(samples.groups):,} groups, too many to compare. "
            "Group by a column with fewer levels, or use og.lm for a numeric one."
        )
    for position, group in enumerate(samples.groups):
        if (group.n > 1 or not pooled) and (group.n < 2 or group.sd is None):
            require_spread(group, samples.label(position), "Drop that group, or use equal_variance=True.")
    spread = pooled_sd(samples.groups)
    means = [group.mean for group in samples.groups]
    if spread <= 1e-60 * (max(means) - min(means)):
        raise DataError("Every group is constant, so there is no spread to judge the means against. Check the columns.")
    if not pooled and (flat := [g.name for g in samples.groups if spread_of(g) <= 1e-60 * spread]):
        raise DataError(f"Welch's test cannot weigh {flat[0]}, which is constant. Use equal_variance=True.")


def _weighted(samples: Samples, pooled: bool) -> tuple[Floats, Floats]:
    """The means, in pooled sds from the first, and the inverse of each one's variance."""
    groups, unit = samples.groups, pooled_sd(samples.groups)
    origin = groups[0].mean
    gaps = [g.mean_from(origin) if isinstance(g, Numbers) else g.mean - origin for g in groups]
    weights = [group.n * (1.0 if pooled else (unit / spread_of(group)) ** 2) for group in groups]
    return np.array(gaps) / unit, np.array(weights)


def _imbalance(samples: Samples, weights: Floats) -> float:
    return float(np.sum((1 - weights / weights.sum()) ** 2 / [group.n - 1 for group in samples.groups]))


class Pair(NamedTuple):
    first: str
    second: str
    estimate: float
    std_error: float
    lower: float
    upper: float
    p_value: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class OneWay(GroupsTest):
    """The answer of a one-way analysis of variance. `df` is between the groups, `residual_df` within them."""

    residual_df: float
    pooled: bool

    @property
    def method(self) -> str:
        return "One-way analysis of variance" if self.pooled else "Welch one-way analysis of variance"

    def table(self) -> pd.DataFrame:
        """The analysis of variance. Welch's test has no sums of squares."""
        between, within = len(self.samples.groups) - 1, self.residual_df
        sd = self._sd if self.pooled else math.nan
        noise, signal = sd * sd, self.statistic * sd * sd
        rows = [
            [between, between * signal, signal, self.statistic, self.p_value],
            [within, within * noise, noise, math.nan, math.nan],
        ]
        index = pd.Index([self.samples.by or "group", "Residuals"], name="term")
        return pd.DataFrame(np.array(rows), index, ["df", "sum_sq", "mean_sq", "statistic", "p_value"])

    def pairs(self) -> pd.DataFrame:
        """First minus second for each pair of groups. Intervals and p-values allow for all the pairs."""
        if len(self.samples.groups) > MOST_PAIRED_OFF:
            raise DataError(f"Pairs are listed for up to {MOST_PAIRED_OFF} groups. Merge or drop some groups.")
        return pd.DataFrame(self._every_pair()).set_index(["first", "second"])

    @property
    def _curve(self) -> Squares:
        return Squares(len(self.samples.groups) - 1, self.residual_df)

    @property
    def _magnitude(self) -> float:
        """Eta squared less what chance alone gives, which among many small groups is large."""
        return max(1 - (1 - self.estimate) * (self.n - 1) / (self.n - len(self.samples.groups)), 0.0)

    @cached_property
    def _sd(self) -> float:
        return pooled_sd(self.samples.groups)

    def _pair(self, i: int, j: int) -> Pair:
        k = len(self.samples.groups)
        a, b = self.samples.groups[i], self.samples.groups[j]
        errors = [(self._sd if self.pooled else spread_of(group)) / math.sqrt(group.n) for group in (a, b)]
        gap, error = a.mean - b.mean, math.hypot(*errors)
        df = self.residual_df if self.pooled else welch_df(errors, (a, b))
        margin = range_critical(self.level, k, df) * error / math.sqrt(2)
        p = range_above(abs(gap) / error * math.sqrt(2), k, df)
        return Pair(a.name, b.name, gap, error, gap - margin, gap + margin, p)

    def _every_pair(self) -> list[Pair]:
        return [self._pair(i, j) for i, j in itertools.combinations(range(len(self.samples.groups)), 2)]

    @property
    def _extremes(self) -> tuple[int, int]:
        order = np.argsort([group.mean for group in self.samples.groups], kind="stable")
        return int(order[-1]), int(order[0])

    def _finding(self) -> str:
        pair, pairs = self._pair(*self._extremes), math.comb(len(self.samples.groups), 2)
        gap = self.question.gap(pair.estimate, (pair.lower, pair.upper), *map(self.samples.label, self._extremes))
        among = f", the widest of the {pairs:,} gaps between groups" if pairs > 1 else ""
        return f"{self._opening('mean')} {gap}{among}."

    def _claims(self) -> Claims:
        null = "all the means are equal"
        return Claims(null, "at least two differ", "that the means differ", "with equal means", "gaps this large")

    def _statistic_line(self) -> str:
        share = self.question.share(self.estimate, self.interval)
        freedom = f"{len(self.samples.groups) - 1} and {compact(self.residual_df, 3)} df"
        account = f"the groups account for {share} of the {'' if self.pooled else 'weighted '}variation"
        return f"F = {number(self.statistic)} on {freedom}; {account}"

    def _figures(self) -> dict[str, Any]:
        groups = [{"name": g.name, "n": g.n, "mean": g.mean, "sd": g.sd} for g in self.samples.groups]
        pairs = self.pairs() if len(groups) <= 20 else None
        return super()._figures() | {"residual_df": self.residual_df, "groups": groups, "pairs": pairs}

    def _body(self) -> Sequence[Block]:
        return [means_grid(self.samples.groups, self.samples.by), *self._pairs_grid(), super()._body()[-1]]

    def _pairs_grid(self) -> list[Grid]:
        if not 2 < len(self.samples.groups) <= MOST_SHOWN:
            return []
        pairs = self._every_pair()
        surest, rows = min(pairs, key=lambda pair: pair.std_error), []
        scale = max(abs(pair.estimate) for pair in pairs), surest.lower, surest.upper  # One rounding for all rows.
        for pair in pairs:
            gap, lower, upper = alike(*scale, pair.estimate, pair.lower, pair.upper)[3:]
            names = f"{shorten(pair.first, 18)} minus {shorten(pair.second, 18)}"
            rows.append([names, gap, f"{lower} to {upper}", p_value(pair.p_value)])
        note = f"These allow for all {len(rows)} comparisons ({'Tukey' if self.pooled else 'Games-Howell'})."
        return [Grid(["", "difference", self.question.interval_name, "p"], rows, note=note)]

    def _remarks(self) -> list[str]:
        unseen = MOST_SHOWN < len(self.samples.groups) <= MOST_PAIRED_OFF
        return super()._remarks() + ["Call .pairs() for the gap between each two groups."] * unseen

    def _run_checks(self) -> Sequence[Check]:
        groups, labels = self.samples.groups, self._labels
        found = [normal_enough(groups, labels, "og.permutation_test does not need Normality.", "")]
        if self.pooled:
            usable = all(group.sd and group.n > 1 for group in groups)
            welch = self.samples.call("anova", equal_variance=False, **self.question.changed())
            found.append(equal_spread(groups, labels, welch if usable else ""))
        return [*found, independence()]

    def _steps(self) -> Sequence[Step]:
        pair = self._pair(*self._extremes)
        critical = (pair.upper - pair.estimate) / pair.std_error
        return [
            *self._statistic_steps(digits_for(self.samples.groups[0].mean, max(pair.estimate, pair.std_error))),
            self._curve.p_step(self.statistic),
            step(f"{pair.first} minus {pair.second}: the multiplier is a studentized range over sqrt(2)."),
            interval_step(self.question, pair.estimate, critical, pair.std_error),
        ]

    def _statistic_steps(self, digits: int) -> list[Step]:
        groups, weights = self.samples.groups, _weighted(self.samples, self.pooled)[1]
        shares = weights / weights.sum()

        def weight(k: int) -> Math:
            return value(groups[k].n) if self.pooled else value(groups[k].n) / value(spread_of(groups[k])) ** 2

        centre = value(float(shares @ [group.mean for group in groups]), digits)
        weighted = long_sum(len(groups), lambda k: weight(k) * value(groups[k].mean, digits))
        between = long_sum(len(groups), lambda k: weight(k) * (value(groups[k].mean, digits) - centre) ** 2)
        note = f"The overall mean, with each group weighted by {'n' if self.pooled else 'n / s^2'}"
        overall = step(note, symbol("mean", r"\bar{x}"), weighted / long_sum(len(groups), weight), centre)
        return [overall, *(self._pooled_steps(between) if self.pooled else self._welch_steps(between, shares))]

    def _pooled_steps(self, between: Math) -> list[Step]:
        groups, n, k = self.samples.groups, self.samples.n, len(self.samples.groups)
        top, bottom = self.table()["sum_sq"]
        within = long_sum(k, lambda j: value(groups[j].n - 1) * value(spread_of(groups[j])) ** 2)
        formula = (symbol("SSB") / (symbol("k") - 1)) / (symbol("SSW") / (symbol("n") - symbol("k")))
        worked = (value(top) / (k - 1)) / (value(bottom) / (n - k))
        return [
            step("Between groups: the sum of n (group mean - overall mean)^2", symbol("SSB"), between, top),
            step("Within groups: the sum of (n - 1) s^2", symbol("SSW"), within, bottom),
            step("The statistic", symbol("F"), formula, worked, self.statistic),
        ]

    def _welch_steps(self, between: Math, shares: Floats) -> list[Step]:
        groups, k = self.samples.groups, len(self.samples.groups)
        imbalance = _imbalance(self.samples, shares)
        terms = long_sum(k, lambda j: (value(1) - shares[j]) ** 2 / (groups[j].n - 1))
        squares = self.statistic * (k - 1) * (1 + 2 * (k - 2) * imbalance / (k * k - 1))
        damping = value(1) + value(2) * (value(k) - 2) * imbalance / (value(k) ** 2 - 1)
        freedom = (value(k) ** 2 - 1) / (value(3) * imbalance)
        return [
            step("The sum of weight * (group mean - overall mean)^2", symbol("Q"), between, squares),
            step("The sum of (1 - share of the weight)^2 / (n - 1)", symbol("A"), terms, imbalance),
            step("The statistic", symbol("F"), value(squares) / (k - 1) / damping, self.statistic),
            step("The second degrees of freedom", symbol("df"), freedom, self.residual_df),
        ]
