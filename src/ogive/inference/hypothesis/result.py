"""What every test shares: the question put to it, its figures, and the sentences that weigh the evidence."""

from __future__ import annotations

import dataclasses
import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ogive.core.arguments import require_level, require_units
from ogive.core.blocks import Block, Facts
from ogive.core.errors import require_choice, require_number
from ogive.core.result import Result
from ogive.core.wording import alike, compact, dropped_remark, interval_name, number, p_phrase, unit_suffix
from ogive.inference.hypothesis.deferred import deferrable

Interval = tuple[float, float]
ALTERNATIVES = ("two-sided", "less", "greater")
_COLUMNS = pd.Index(["estimate", "std_error", "statistic", "df", "p_value", "lower", "upper", "effect_size"])


@dataclass(frozen=True, slots=True)
class Question:
    """The options that every test takes, checked."""

    alternative: str = "two-sided"
    level: float = 0.95
    alpha: float | None = None
    units: str | None = None

    def __post_init__(self) -> None:
        require_choice("alternative", self.alternative, ALTERNATIVES)
        object.__setattr__(self, "level", require_level(self.level))
        if self.alpha is not None:
            object.__setattr__(self, "alpha", require_number("alpha", self.alpha, high=1, strict=True))
        require_units(self.units)

    @property
    def tail(self) -> float:
        """The probability left beyond each finite end of the interval."""
        return (1 - self.level) / (2 if self.alternative == "two-sided" else 1)

    @property
    def interval_name(self) -> str:
        return interval_name(self.level)

    def pick(self, two_sided: Any, less: Any, greater: Any) -> Any:
        """Whichever of the three goes with the alternative."""
        return (two_sided, less, greater)[ALTERNATIVES.index(self.alternative)]

    def p_from(self, below: float, above: float) -> float:
        """The p-value, from the chances of a statistic at most, and at least, the one seen."""
        return min(1.0, float(self.pick(2 * min(below, above), below, above)))

    def bounds(self, lower: float, upper: float, whole: Interval = (-math.inf, math.inf)) -> Interval:
        """The interval with these ends, each at `tail`. A one-sided one runs to an end of `whole`."""
        return float(self.pick(lower, whole[0], lower)), float(self.pick(upper, upper, whole[1]))

    def changed(self) -> dict[str, object]:
        """The options that are not the defaults, to repeat in a remedy."""
        fields = dataclasses.fields(self)
        return {f.name: getattr(self, f.name) for f in fields if getattr(self, f.name) != f.default}

    def worded(self, estimate: float, interval: Interval, *, flip: bool = False) -> tuple[str, str]:
        """An estimate and its "95% interval 1.2 to 3.4", rounded alike. `flip` turns every sign."""
        ends = self.pick(interval, interval[1:], interval[:1])
        reach = max(abs(end - estimate) for end in ends) if len(ends) == 1 else (ends[1] - ends[0]) / 2
        middle, *shown = (-estimate, *(-end for end in ends[::-1])) if flip else (estimate, *ends)
        text, _, _, *limits = alike(middle, middle - reach, middle + reach, *shown)
        if all(map(math.isinf, ends)):
            return text, f"too few values for a {self.interval_name}"
        if len(limits) == 2:
            return text, f"{self.interval_name} {limits[0]} to {limits[1]}"
        side = "at least" if (self.alternative == "greater") != flip else "at most"
        return text, f"one-sided {self.interval_name}: {side} {limits[0]}"

    def amount(self, estimate: float, interval: Interval) -> str:
        """As in "20.1 mpg (95% interval 17.9 to 22.3)"."""
        text, span = self.worded(estimate, interval)
        return f"{text}{unit_suffix(self.units)} ({span})"

    def share(self, estimate: float, interval: Interval) -> str:
        """As in "31.2% (95% interval 24.8% to 38.4%)"."""
        text, span = self.worded(100 * estimate, (100 * interval[0], 100 * interval[1]))
        return f"{text}% ({span.replace(' to ', '% to ')}%)"

    def gap(self, estimate: float, interval: Interval, first: str, second: str) -> str:
        """As in "3.70 microns higher for OJ than for VC (95% interval -0.17 to 7.57)"."""
        text, span = self.worded(estimate, interval, flip=estimate < 0)
        if estimate == 0:
            return f"about as high for {first} as for {second} (difference 0{unit_suffix(self.units)}, {span})"
        way = "higher" if estimate > 0 else "lower"
        return f"{text}{unit_suffix(self.units)} {way} for {first} than for {second} ({span})"

    def gap_in_points(self, estimate: float, interval: Interval, first: str, second: str) -> str:
        """As `gap`, between two shares."""
        points = dataclasses.replace(self, units="percentage points")
        return points.gap(100 * estimate, (100 * interval[0], 100 * interval[1]), first, second)


@dataclass(frozen=True, slots=True)
class Claims:
    """A test's hypotheses in words, and the pieces of its evidence sentence.

    The sentence reads "The evidence {sought} is weak: {supposing}, {outcome} would arise about 1 time in 16."
    """

    null: str  # "the two means are equal"
    alternative: str  # "they differ"
    sought: str  # "of a difference"
    supposing: str  # "with equal means"
    outcome: str  # "a gap this large"


def value_claims(question: Question, quantity: str, null: str) -> Claims:
    """The claims of a test that `quantity`, such as "the mean", has the value `null`."""
    relation = question.pick("is not", "is below", "is above")
    return Claims(
        f"{quantity} is {null}",
        f"it {relation} {null}",
        f"that {quantity} {relation} {null}",
        f"if it were {null}",
        question.pick("an estimate this far off", "an estimate this low", "an estimate this high"),
    )


def gap_claims(question: Question, noun: str, first: str, second: str) -> Claims:
    """The claims of a test that two groups have the same `noun`, such as "mean"."""
    null, supposing = f"the two {noun}s are equal", f"with equal {noun}s"
    if question.alternative == "two-sided":
        return Claims(null, "they differ", "of a difference", supposing, "a gap this large")
    claim = f"the {noun} is {question.pick('', 'lower', 'higher')} for {first}"
    outcome = "a gap this large in that direction"
    return Claims(null, f"{claim} than for {second}", f"that {claim}", supposing, outcome)


def grade(p: float) -> str:
    return "strong" if p < 0.01 else "moderate" if p <= 0.05 else "weak"


def how_often(p: float) -> str:
    if p < 0.001:
        return "less than 1 time in 1,000"
    if p < 0.27:
        return f"about 1 time in {float(f'{1 / p:.2g}' if p < 0.1 else round(1 / p)):,.0f}"
    return f"about {round(10 * p)} times in 10" if p < 0.95 else "almost every time"


@deferrable("estimate", "interval", "effect_size")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HypothesisTest(Result):
    """A test's answer. A figure that the method does not have, such as a z-test's `df`, is None.

    A subclass is a dataclass with these same settings. It gives `_finding` and `_claims`, and `Result`'s
    `method`, `n`, `plot`, `_run_checks` and `_steps`.
    """

    effect_name: ClassVar[str] = "effect size"
    # An effect size below the first is slight, and one from the second up is large.
    effect_marks: ClassVar[tuple[float, float]] = (0.2, 0.8)

    question: Question
    estimate: float
    statistic: float
    p_value: float
    interval: Interval
    effect_size: float | None = None
    std_error: float | None = None
    df: float | None = None
    null: float = 0.0  # The value of the estimated quantity under H0.

    @property
    def alternative(self) -> str:
        return self.question.alternative

    @property
    def level(self) -> float:
        return self.question.level

    @property
    def alpha(self) -> float | None:
        return self.question.alpha

    @property
    def evidence(self) -> str:
        """Against H0: "strong" below p = 0.01, "moderate" up to 0.05, else "weak"."""
        return grade(self.p_value)

    @property
    def rejected(self) -> bool | None:
        """Whether p is at most `alpha`; None if no `alpha` was given."""
        return None if self.alpha is None else self.p_value <= self.alpha

    @property
    def conclusion(self) -> str:
        claims = self._claims()
        return " ".join(filter(None, (self._finding(), self._weighing(claims), self._advice(claims))))

    def table(self) -> pd.DataFrame:
        """One row with the test's figures."""
        row = [self.estimate, self.std_error, self.statistic, self.df, self.p_value, *self.interval, self.effect_size]
        return pd.DataFrame(np.array([row], float), pd.Index([self.method], name="test"), _COLUMNS.copy())

    @abstractmethod
    def _finding(self) -> str:
        """The first sentence: the estimate for the population, with its interval."""

    @abstractmethod
    def _claims(self) -> Claims: ...

    @property
    def _contrary(self) -> bool:
        """Whether the estimate lies on the side that a one-sided alternative rules out."""
        return bool(self.question.pick(False, self.estimate > self.null, self.estimate < self.null))

    @property
    def _magnitude(self) -> float:
        """The size of the effect, on the scale of `effect_marks`."""
        return math.nan if self.effect_size is None else abs(self.effect_size)

    def _weighing(self, claims: Claims) -> str:
        reason = f"{claims.supposing}, {claims.outcome} would arise {how_often(self.p_value)}"
        if self._contrary and self.p_value >= 0.5:
            reason = "the sample points the other way"
        return f"The evidence {claims.sought} is {self.evidence}: {reason} ({p_phrase(self.p_value)})."

    def _advice(self, claims: Claims) -> str:
        """The third sentence: the decision, if one was asked for, and what the p-value does not say."""
        convinced = self.evidence != "weak" if self.rejected is None else self.rejected
        caveat = ""
        if any(check.status == "failed" for check in self.checks):
            caveat = "a check failed, so do not rely on this p-value"
        elif convinced and self._magnitude < self.effect_marks[0]:
            caveat = "the effect is slight, though, beside the variation between individuals"
        elif not convinced and self._magnitude >= self.effect_marks[1] and not self._contrary:
            caveat = "the effect in this small sample is large, so more data would be worth collecting"
        elif not convinced and (self.p_value > 0.1 or self.alpha is not None):
            caveat = f"that does not show that {claims.null}"
        if self.alpha is None:
            return caveat and f"{caveat[0].upper()}{caveat[1:]}."
        decision = f"At alpha = {self.alpha:g}, {'reject' if self.rejected else 'do not reject'} H0"
        return f"{decision}; {caveat}." if caveat else f"{decision}."

    @property
    def _statistic_name(self) -> str:
        return "statistic"

    def _statistic_line(self) -> str:
        freedom = "" if self.df is None else f" on {compact(self.df, 3)} df"
        counted = self.df is None and float(2 * self.statistic).is_integer()
        shown = compact(self.statistic, 15) if counted else number(self.statistic)
        return f"{self._statistic_name} = {shown}{freedom}"

    def _exhibits(self) -> Sequence[Block]:
        """What is shown of the data, above the hypotheses."""
        return []

    def _body(self) -> Sequence[Block]:
        claims, line = self._claims(), self._statistic_line()
        if self.effect_size is not None and self.effect_size != self.estimate:
            line += f"; {self.effect_name} = {number(self.effect_size, 2)}"
        return [*self._exhibits(), Facts([("H0", claims.null), ("HA", claims.alternative), ("", line)])]

    def _why_apart(self) -> str:
        """Why the interval and the p-value can disagree."""
        return "they rest on different approximations"

    def _remarks(self) -> list[str]:
        said = dropped_remark(self.dropped)
        covered = self.interval[0] <= self.null <= self.interval[1]
        if not math.isnan(self.interval[0]) and covered == (self.p_value < 1 - self.level):
            said.append(
                f"The interval {'includes' if covered else 'excludes'} {compact(self.null)} although p is "
                f"{'below' if covered else 'not below'} {1 - self.level:.6g}, because {self._why_apart()}."
            )
        return said

    def _figures(self) -> dict[str, Any]:
        names = "estimate std_error statistic df p_value effect_size interval null evidence rejected"
        claims = self._claims()
        hypotheses = {"h0": claims.null, "ha": claims.alternative}
        return {name: getattr(self, name) for name in names.split()} | dataclasses.asdict(self.question) | hypotheses
