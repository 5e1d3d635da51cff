"""t-tests and z-tests of one mean, or of the difference between two."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.core.blocks import Block, Check, Status
from ogive.core.errors import DataError, ModelError, require_choice, require_number
from ogive.core.wording import count, listing, number, percent
from ogive.core.working import Math, Step, call, step, symbol, total, value
from ogive.data.table import Data
from ogive.inference.hypothesis.checks import Group, equal_spread, normal_enough, pooled_sd, spread_of, welch_df
from ogive.inference.hypothesis.curves import Bell, Squares
from ogive.inference.hypothesis.groups import SamplesTest, differences, means_grid, require_spread
from ogive.inference.hypothesis.result import Claims, Question
from ogive.inference.hypothesis.steps import digits_for, interval_step
from ogive.inference.samples import Samples, read_samples

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def t_test(
    x: Any,
    y: Any = None,
    *,
    data: Data = None,
    mu: float = 0,
    paired: bool = False,
    equal_variance: bool = False,
    alternative: str = "two-sided",
    level: float = 0.95,
    alpha: float | None = None,
    units: str | None = None,
) -> MeanTest:
    """Student's t-test that a mean, or a difference of two means, is `mu`.

    Give one or two samples, `og.Summary`s in their place, or a formula such as "len ~ supp" and the data.
    A difference is x minus y, or the first level minus the second. Two samples get Welch's test, unless
    `equal_variance` pools their spreads or `paired` matches them by position. The effect size is Cohen's d.
    """
    require_choice("paired", paired, (False, True))
    require_choice("equal_variance", equal_variance, (False, True))
    question = Question(alternative, level, alpha, units)
    samples = read_samples(x, y, data=data, paired=paired)
    samples.require_groups(1, 2, "A t-test", "Use og.anova to compare more.")
    if equal_variance and (paired or len(samples.groups) == 1):
        raise ModelError("equal_variance=True is for two unpaired samples. Leave it out.")
    return compare_means(samples, question, mu=mu, paired=paired, pooled=equal_variance)


def z_test(
    x: Any,
    y: Any = None,
    *,
    data: Data = None,
    mu: float = 0,
    sigma: float | Sequence[float] | None = None,
    paired: bool = False,
    alternative: str = "two-sided",
    level: float = 0.95,
    alpha: float | None = None,
    units: str | None = None,
) -> MeanTest:
    """The z-test that a mean, or a difference of two means, is `mu`. It takes samples as `t_test` does.

    `sigma` is the population's known standard deviation: one number, or a pair for two samples. With
    `paired`, it is that of the differences. Without it, the samples' own are plugged in, which needs large
    samples.
    """
    require_choice("paired", paired, (False, True))
    question = Question(alternative, level, alpha, units)
    samples = read_samples(x, y, data=data, paired=paired)
    samples.require_groups(1, 2, "A z-test", "Use og.anova to compare more.")
    wanted = 1 if paired else len(samples.groups)
    listed = np.array(sigma, object).ravel().tolist()
    given = listed if len(listed) > 1 else [sigma] * wanted
    if len(given) != wanted:
        raise ModelError(f"sigma has {len(given)} values for {count(wanted, 'sample')}. Give one for each.")
    known = () if sigma is None else tuple(require_number("sigma", item, strict=True) for item in given)
    return compare_means(samples, question, mu=mu, paired=paired, normal=True, sigma=known)


def compare_means(
    samples: Samples,
    question: Question,
    *,
    mu: float = 0.0,
    paired: bool = False,
    pooled: bool = False,
    normal: bool = False,
    sigma: tuple[float, ...] = (),
) -> MeanTest:
    null = require_number("mu", mu, low=-math.inf)
    groups = (differences(samples),) if paired else samples.groups
    spreads = sigma or _estimated_spreads(groups, pooled)
    errors = [spread / math.sqrt(group.n) for spread, group in zip(spreads, groups, strict=True)]
    std_error = math.hypot(*errors)
    df: float = sum(group.n - 1 for group in groups)
    if len(groups) == 2 and not (pooled or normal):
        df = welch_df(errors, groups)
    estimate = groups[0].mean - sum(group.mean for group in groups[1:])
    curve, statistic = Bell(None if normal else df), (estimate - null) / std_error
    spread = math.hypot(*sigma) / math.sqrt(len(sigma)) if sigma else pooled_sd(groups)
    return MeanTest(
        question=question,
        estimate=estimate,
        std_error=std_error,
        statistic=statistic,
        df=curve.df,
        p_value=question.p_from(*curve.tails(statistic)),
        interval=curve.interval(estimate, std_error, question),
        effect_size=(estimate - null) / spread,
        null=null,
        samples=samples,
        paired=paired,
        pooled=pooled,
        sigma=sigma,
        averaged=groups,
    )


def _estimated_spreads(groups: tuple[Group, ...], pooled: bool) -> tuple[float, ...]:
    for group in groups:
        if not (pooled and group.n == 1 and max(other.n for other in groups) > 1):
            require_spread(group, group.name, "Collect more, or give a known sigma to og.z_test.")
    if not pooled_sd(groups):
        which = "Both samples are" if len(groups) == 2 else f"The values of {groups[0].name} are"
        raise DataError(
            f"{which} constant, so there is no spread to judge a mean against. Check that the right column "
            "was given, and that it was not rounded too far."
        )
    return (pooled_sd(groups),) * 2 if pooled else tuple(map(spread_of, groups))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MeanTest(SamplesTest):
    """The answer of `t_test` or `z_test`."""

    effect_name = "Cohen's d"

    std_error: float
    pooled: bool
    sigma: tuple[float, ...]
    averaged: tuple[Group, ...]  # The samples or, for pairs, their differences.

    @property
    def method(self) -> str:
        design = "Paired" if self.paired else "One-sample" if len(self.averaged) == 1 else "Two-sample"
        if self.df is None:
            return f"{design} z-test ({'known' if self.sigma else 'plug-in'} sigma)"
        if len(self.averaged) == 2:
            design = "Pooled two-sample" if self.pooled else "Welch two-sample"
        return f"{design} t-test"

    def plot(self) -> Figure:
        from ogive.inference.hypothesis import plots

        figure, (left, right) = plots.two_panels()
        plots.groups(left, self, self.averaged)
        plots.null_curve(right, Bell(self.df), self.statistic, self)
        return figure

    def _finding(self) -> str:
        return self._located("mean")

    def _claims(self) -> Claims:
        return self._claims_about("mean")

    @property
    def _statistic_name(self) -> str:
        return Bell(self.df).letter

    def _exhibits(self) -> Sequence[Block]:
        return [means_grid(self.samples.groups + (self.averaged if self.paired else ()), self.samples.by)]

    def _run_checks(self) -> Sequence[Check]:
        labels = [self.averaged[0].name] if self.paired else self._labels
        same = {"mu": self.null or None, "paired": self.paired or None, **self.question.changed()}
        ranks, welch = self.samples.call("wilcoxon_test", **same), self.samples.call("t_test", **same)
        found = [normal_enough(self.averaged, labels, "og.wilcoxon_test does not need Normality.", ranks)]
        if self.pooled:
            found.append(equal_spread(self.averaged, labels, welch))
        if self.df is None:
            found.append(self._known_sigma(welch) if self.sigma else self._large_sample(welch))
        return found + self._design_checks()

    def _large_sample(self, remedy: str) -> Check:
        """The coverage that z really has when sigma is estimated, at the t-test's degrees of freedom."""
        df = compare_means(self.samples, self.question, paired=self.paired).df
        excess = Bell(df).tails(Bell().critical(self.question.tail))[1] / self.question.tail
        covers = percent(1 - excess * (1 - self.level))
        detail = f"With sigma estimated from these values, the interval covers about {covers} of the time."
        if excess < 1.2:
            return Check("Large sample", "ok", detail)
        return Check("Large sample", "failed" if excess > 1.6 else "caution", f"{detail} Use og.t_test.", remedy)

    def _known_sigma(self, remedy: str) -> Check:
        for group, sigma in zip(self.averaged, self.sigma, strict=True):
            if group.sd is not None and group.n > 1:
                ratio = min(group.sd / sigma, 1e100)
                above = Squares(group.n - 1).above((group.n - 1) * ratio**2)
                if min(above, 1 - above) < 0.005 and not 0.85 < ratio < 1.15:
                    detail = f"The sd of {group.name} is {number(group.sd)}, far from sigma = {number(sigma)}."
                    status: Status = "failed" if ratio > 1.4 else "caution"
                    return Check("Known sigma", status, f"{detail} og.t_test estimates it.", remedy * bool(ratio))
        return Check("Known sigma", "assumed", f"The population's sd is {listing(map(number, self.sigma))}.")

    @property
    def _subscripts(self) -> list[str]:
        return ["_1", "_2"] if len(self.averaged) == 2 else ["_d" if self.paired else ""]

    def _gap(self) -> tuple[Math, Math]:
        """The estimate less its value under H0, in symbols and in numbers."""
        digits = digits_for(self.averaged[0].mean, max(abs(self.estimate - self.null), self.std_error))
        symbols = [symbol(f"mean{tag}", rf"\bar{{x}}{tag}") for tag in self._subscripts]
        numbers = [value(group.mean, digits) for group in self.averaged]
        if self.null or len(self.averaged) == 1:
            symbols.append(symbol("mu", r"\mu_0"))
            numbers.append(value(self.null, 12))
        return reduce(Math.__sub__, symbols), reduce(Math.__sub__, numbers)

    def _statistic_steps(self) -> list[Step]:
        groups, tags, steps = self.averaged, self._subscripts, []
        sizes, counts = [symbol(f"n{tag}") for tag in tags], [value(group.n) for group in groups]
        letters = [symbol(f"sigma{tag}", rf"\sigma{tag}") if self.sigma else symbol(f"s{tag}") for tag in tags]
        spreads = [value(spread) for spread in self.sigma or map(spread_of, groups)]
        if self.pooled:
            sd = pooled_sd(groups)
            steps.append(step("The pooled sd", symbol("s_p"), _pool(letters, sizes), _pool(spreads, counts), sd))
            letters, spreads = [symbol("s_p")], [value(sd)]
        gap, worked = self._gap()
        name = symbol(self._statistic_name)
        ratio = value(self.estimate - self.null) / self.std_error
        note = "The statistic: how many standard errors the estimate is from H0"
        steps.append(step(note, name, gap / _error(letters, sizes)))
        steps.append(step("", name, worked / _error(spreads, counts), ratio, self.statistic))
        if self.df is not None:
            welch = len(spreads) == 2
            forms = [_welch_df(letters, sizes), _welch_df(spreads, counts)] if welch else [total(counts) - len(counts)]
            steps.append(step("The degrees of freedom" + " (Welch)" * welch, symbol("df"), *forms, self.df))
        return steps

    def _steps(self) -> Sequence[Step]:
        curve = Bell(self.df)
        return [
            *[step(f"The differences are {' minus '.join(self._labels)}, pair by pair.")] * self.paired,
            *self._statistic_steps(),
            curve.p_step(self.statistic, self.question),
            interval_step(self.question, self.estimate, curve.critical(self.question.tail), self.std_error),
        ]


def _error(spreads: Sequence[Math], sizes: Sequence[Math]) -> Math:
    if len(sizes) == 1:
        return spreads[0] / call("sqrt", sizes[0])
    if len(spreads) == 1:
        return spreads[0] * call("sqrt", total(value(1) / size for size in sizes))
    return call("sqrt", total(spread**2 / size for spread, size in zip(spreads, sizes, strict=True)))


def _pool(spreads: Sequence[Math], sizes: Sequence[Math]) -> Math:
    squares = total((size - 1) * spread**2 for spread, size in zip(spreads, sizes, strict=True))
    return call("sqrt", squares / (total(sizes) - 2))


def _welch_df(spreads: Sequence[Math], sizes: Sequence[Math]) -> Math:
    parts = [spread**2 / size for spread, size in zip(spreads, sizes, strict=True)]
    return total(parts) ** 2 / total(part**2 / (size - 1) for part, size in zip(parts, sizes, strict=True))
