"""The distributions that test statistics follow under H0, and the intervals got by inverting them."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.core.arrays import Floats
from ogive.core.wording import compact
from ogive.core.working import Step, step
from ogive.inference.hypothesis.result import Interval, Question
from ogive.inference.hypothesis.steps import P, chance, tail_step


def root(function: Callable[[float], float], start: float, stride: float) -> float:
    """Where `function` changes sign, looking from `start` in the direction of `stride`; else infinity."""
    from scipy.optimize import brentq

    positive = function(start) > 0
    for _ in range(50):
        if (function(start + stride) > 0) != positive:
            return float(brentq(function, start, start + stride, xtol=1e-12, rtol=1e-13))
        start, stride = start + stride, 2 * stride
    return math.copysign(math.inf, stride)


@dataclass(frozen=True, slots=True)
class Bell:
    """Student's t on `df` degrees of freedom or, without them, the standard Normal."""

    df: float | None = None

    @property
    def letter(self) -> str:
        return "z" if self.df is None else "t"

    @property
    def name(self) -> str:
        return "the standard Normal" if self.df is None else f"Student's t on {compact(self.df)} df"

    def tails(self, statistic: float) -> Interval:
        if self.df is None:
            return float(special.ndtr(statistic)), float(special.ndtr(-statistic))
        return float(special.stdtr(self.df, statistic)), float(special.stdtr(self.df, -statistic))

    def critical(self, tail: float) -> float:
        return -float(special.ndtri(tail) if self.df is None else special.stdtrit(self.df, tail))

    def interval(self, estimate: float, std_error: float, question: Question) -> Interval:
        margin = self.critical(question.tail) * std_error
        return question.bounds(estimate - margin, estimate + margin)

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(special.ndtr(x) if self.df is None else special.stdtr(self.df, x))

    def p_step(self, statistic: float, question: Question) -> Step:
        note = f"The p-value, from {self.name}"
        return tail_step(note, self.letter.upper(), statistic, self.tails(statistic), question)


@dataclass(frozen=True, slots=True)
class Squares:
    """F on `df` and `residual_df` degrees of freedom or, without the second, chi-squared."""

    df: float
    residual_df: float | None = None

    @property
    def name(self) -> str:
        if self.residual_df is None:
            return f"chi-squared on {compact(self.df)} df"
        return f"F on {compact(self.df)} and {compact(self.residual_df)} df"

    def above(self, statistic: float) -> float:
        if self.residual_df is None:
            return float(special.chdtrc(self.df, statistic))
        return float(special.fdtrc(self.df, self.residual_df, statistic))

    def cdf(self, x: Floats) -> Floats:
        if self.residual_df is None:
            return np.asarray(special.chdtr(self.df, x))
        return np.asarray(special.fdtr(self.df, self.residual_df, x))

    def p_step(self, statistic: float) -> Step:
        tail = chance("X^2" if self.residual_df is None else "F", ">=", statistic)
        return step(f"The p-value, from {self.name}", P, tail, self.above(statistic))

    def _shifted_cdf(self, length: float, shift: float) -> float:
        """The chance that the root of chi-squared (or of df F) is below `length`, at noncentrality shift²."""
        total, centre, df = max(length, 0.0) ** 2, shift**2, self.df
        if centre < 1e4:
            exact = float(
                special.chndtr(total, df, centre)
                if self.residual_df is None
                else special.ncfdtr(df, self.residual_df, centre, total / df)
            )
            if not math.isnan(exact):
                return exact
        # The series is slow out here, where a central curve with the same two moments is as good (Patnaik).
        matched = Squares((df + centre) / (df + 2 * centre) * (df + centre), self.residual_df)
        scale = matched.df if self.residual_df is None else 1
        return float(matched.cdf(np.array(total / (df + centre) * scale)))

    def noncentrality(self, statistic: float, level: float) -> Interval:
        """The noncentralities whose root is not surprisingly far, on either side, from the statistic's.

        At zero that is the test itself, so the interval leaves out zero exactly when p < 1 - level.
        """
        seen = math.sqrt(statistic * (1 if self.residual_df is None else self.df))

        def surplus(shift: float) -> float:
            reach = abs(seen - shift)
            return level - self._shifted_cdf(shift + reach, shift) + self._shifted_cdf(shift - reach, shift)

        lower = root(surplus, 0.0, seen) if surplus(0.0) < 0 else 0.0
        return lower**2, root(surplus, seen, 3 + seen / 8) ** 2


def range_above(q: float, groups: int, df: float) -> float:
    """The chance that the studentized range of so many means exceeds `q`.

    Both integrands are smooth and vanish at the ends, so plain sums on even grids converge very fast.
    """
    width = df**-0.5
    log_sd = np.arange(-30 / df - 6 * width, min(7 * width, 2.4), min(0.4 * width, 0.08))
    weights = np.exp(df * (log_sd - np.expm1(2 * log_sd) / 2))
    top = np.arange(-8.0, 10.0, 0.15)
    below = special.ndtr(top)
    within = below - special.ndtr(top - q * np.exp(log_sd)[:, None])
    density = groups * 0.15 * np.exp(-(top**2) / 2) / math.sqrt(2 * math.pi)
    summed = float(weights @ ((below ** (groups - 1) - within ** (groups - 1)) @ density) / weights.sum())
    # Far out, where the grids end, one pair's tail and Bonferroni's bound pin it down.
    one_pair = 2 * Bell(df).tails(q / math.sqrt(2))[1]
    bound = min(one_pair * math.comb(groups, 2), 1.0)
    return bound if bound < 1e-10 else min(max(summed, one_pair), bound)


@functools.lru_cache(maxsize=64)
def range_critical(level: float, groups: int, df: float) -> float:
    least = math.sqrt(2) * Bell(df).critical((1 - level) / 2)
    return root(lambda q: range_above(q, groups, df) - (1 - level), 0.99 * least, least / 2)
