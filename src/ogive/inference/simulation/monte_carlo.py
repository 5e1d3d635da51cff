"""`og.monte_carlo`: a probability or an expectation, estimated from random draws."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.arrays import Floats, spans
from ogive.core.blocks import Block, Check, Facts
from ogive.core.errors import ModelError, require_count
from ogive.core.metrics import t_multiplier
from ogive.core.result import Result
from ogive.core.seeds import stream
from ogive.core.wording import count, listing, number, percent
from ogive.core.working import Step, call, plus_minus, step, symbol, value
from ogive.inference.hypothesis.exact import clopper_pearson
from ogive.inference.hypothesis.result import Question
from ogive.inference.moments import mean_and_sd
from ogive.inference.simulation.population import require_defined, share_error
from ogive.inference.simulation.statistics import as_numbers, ask, label_of, one_number, threads_for
from ogive.probability.distribution import Distribution

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DRAWS, BATCH = 10**10, 2**16
FEWEST_EVENTS = 20


class Batch(NamedTuple):
    """A summary of some draws' outcomes. Only the first batch keeps the `outcomes` themselves, for the plot."""

    size: int
    mean: float
    sd: float
    extremes: tuple[float, float]
    yes_or_no: bool
    outcomes: Floats


def monte_carlo(
    event: Callable[..., Any],
    *variables: Distribution,
    draws: int = 100_000,
    level: float = 0.95,
    seed: int = 0,
    threads: int | None = None,
) -> MonteCarlo:
    """The probability of an event, or the mean of a function, from random draws of the variables.

    `event` takes one argument for each variable, as in `og.monte_carlo(lambda x, y: x + y > 3, X, Y)`. It
    is given arrays of draws or, if it cannot work on those element by element, one draw at a time. Distinct
    variables are independent; those built from the same ones, such as `X` and `X + Y`, share their draws.
    """
    if not callable(event) or not variables or not all(isinstance(v, Distribution) for v in variables):
        raise ModelError("Give a function and then its variables, as in og.monte_carlo(lambda x: x > 1, og.Normal()).")
    question = Question(level=level)
    draws = require_count("draws", draws, least=2, most=MOST_DRAWS)
    evaluate = _evaluator(event, _draw(variables, stream(seed, "trial"), 61))

    def work(batch: slice) -> Batch:
        outcomes = evaluate(_draw(variables, stream(seed, "monte carlo", batch.start), batch.stop - batch.start))
        require_defined(outcomes, "Your function")
        mean, sd = mean_and_sd(outcomes, ddof=0)
        yes_or_no = bool(((outcomes == 0) | (outcomes == 1)).all())
        kept = np.empty(0) if batch.start else outcomes
        mean = float(outcomes.mean()) if yes_or_no else mean
        return Batch(len(outcomes), mean, sd, (outcomes.min(), outcomes.max()), yes_or_no, kept)

    with pool.using(threads_for(threads, calls_python=True)):
        batches = pool.run(work, spans(draws, BATCH), "Drawing")
    return MonteCarlo(label=label_of(event, "a function"), variables=variables, batches=batches, question=question)


def _draw(variables: Sequence[Distribution], generator: np.random.Generator, size: int) -> list[Floats]:
    sources = dict.fromkeys(source for variable in variables for source in variable.polynomial.variables)
    drawn = {source: source.draw(generator, size) for source in sources}
    return [variable.polynomial.at(drawn) + np.zeros(size) for variable in variables]


def _evaluator(event: Callable[..., Any], trial: list[Floats]) -> Callable[[list[Floats]], Floats]:
    """The function on whole arrays, if a trial shows that to mean the same as on each draw in turn."""

    def in_turn(columns: list[Floats]) -> Floats:
        return np.array([one_number(ask(event, *row)) for row in zip(*columns, strict=True)])

    def at_once(columns: list[Floats]) -> Floats:
        return as_numbers(ask(event, *(column.copy() for column in columns)))

    try:
        together = at_once(trial)
    except ModelError:
        return in_turn
    if len(together) != len(trial[0]):
        return in_turn
    try:
        return at_once if np.allclose(together, in_turn(trial), atol=0, equal_nan=True) else in_turn
    except ModelError:
        return at_once


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MonteCarlo(Result):
    """The answer of `monte_carlo`: a probability if every outcome was 0 or 1, and otherwise a mean."""

    method = "Monte Carlo estimate"

    label: str
    variables: tuple[Distribution, ...]
    batches: Sequence[Batch]
    question: Question

    @cached_property
    def n(self) -> int:
        return sum(batch.size for batch in self.batches)

    @property
    def draws(self) -> int:
        return self.n

    @cached_property
    def is_probability(self) -> bool:
        return all(batch.yes_or_no for batch in self.batches)

    @cached_property
    def estimate(self) -> float:
        mean = math.fsum(batch.size / self.n * batch.mean for batch in self.batches)
        return round(mean * self.n) / self.n if self.is_probability else mean

    @cached_property
    def _sd(self) -> float:
        divisor = self.n if self.is_probability else self.n - 1
        parts = (math.hypot(b.sd, b.mean - self.estimate) * math.sqrt(b.size / divisor) for b in self.batches)
        return math.hypot(*parts)

    @property
    def _events(self) -> int:
        return round(self.estimate * self.n)

    @property
    def std_error(self) -> float:
        return self._sd / math.sqrt(self.n)

    @property
    def resolution(self) -> float:
        """The step between the probabilities that this many draws can give, and so the least above zero."""
        return 1 / self.n

    @property
    def interval(self) -> tuple[float, float]:
        """For a probability, Clopper and Pearson's, which holds even if the event never occurred."""
        if self.is_probability:
            return clopper_pearson(self._events, self.n, self.question.tail)
        margin = t_multiplier(self.n - 1, self.question.level) * self.std_error
        return self.estimate - margin, self.estimate + margin

    def _subject(self) -> str:
        return f"{self.label} of {listing(variable.label for variable in self.variables)}"

    def _extent(self) -> str:
        return count(self.n, "draw")

    @property
    def conclusion(self) -> str:
        if self.is_probability and self._events in (0, self.n):
            how, rest = ("always", "fails") if self._events else ("never", "occurs")
            bound = 1 - self.interval[0] if self._events else self.interval[1]
            return (
                f"The event {how} occurred in {self.n:,} draws. The probability that it {rest} may still be "
                f"as high as {number(bound, 2)} (the end of the {self.question.interval_name})."
            )
        amount = self.question.amount(self.estimate, self.interval)
        return (
            f"The {'probability' if self.is_probability else 'expected value'} is estimated to be {amount}. "
            "That error comes from the simulation alone, and four times the draws would halve it."
        )

    def table(self) -> pd.DataFrame:
        lower, upper = self.interval
        row = {"estimate": self.estimate, "std_error": self.std_error, "lower": lower, "upper": upper}
        return pd.DataFrame(row, pd.Index(["probability" if self.is_probability else "mean"], name="of"))

    def _body(self) -> Sequence[Block]:
        facts = [("Standard error", number(self.std_error, 2))]
        if self.is_probability:
            facts += [("Occurred", count(self._events, "time")), ("Resolution", f"1 in {self.n:,}")]
        return [Facts(facts)]

    def _run_checks(self) -> Sequence[Check]:
        found = self._enough_events() if self.is_probability else self._settled_variance()
        apart = Check("Independence", "assumed", "Variables that were made separately are independent.")
        return [found, apart] if len(self.variables) > 1 else [found]

    def _enough_events(self) -> Check:
        rarer = min(self._events, self.n - self._events)
        detail = f"The rarer outcome came up {count(rarer, 'time')}."
        if rarer >= FEWEST_EVENTS:
            return Check("Enough events", "ok", detail)
        return Check("Enough events", "caution", f"{detail} That is too few to size its chance well. Raise draws=.")

    def _settled_variance(self) -> Check:
        farthest = max(abs(end - self.estimate) for batch in self.batches for end in batch.extremes)
        share = (farthest / (self._sd or math.inf)) ** 2 / self.n
        detail = f"The most extreme draw makes {percent(share)} of the variance."
        if share <= max(0.05, 25 / self.n):
            return Check("Settled variance", "ok", detail)
        detail += " The true variance, or even the mean, may be infinite."
        return Check("Settled variance", "failed" if share > 0.2 else "caution", detail)

    def _steps(self) -> Sequence[Step]:
        m, error = symbol("m"), symbol("se")
        if self.is_probability:
            shares = symbol("count") / m, value(self._events) / self.n
            return [
                step("The share of the m draws with the event", symbol("p"), *shares, self.estimate),
                step("Its standard error", error, *share_error(self.estimate, self.n, "m"), self.std_error),
                step("The resolution", value(1) / m, value(1) / self.n, self.resolution),
            ]
        means = call("sum", symbol("f")) / m, value(self.estimate * self.n) / self.n
        errors = symbol("sd") / call("sqrt", m), value(self._sd) / call("sqrt", self.n)
        margin = value(t_multiplier(self.n - 1, self.question.level)) * self.std_error
        return [
            step("The mean of the function f over the m draws", *means, self.estimate),
            step("Its standard error", error, *errors, self.std_error),
            step(f"The {self.question.interval_name}", plus_minus(self.estimate, margin)),
        ]

    def plot(self) -> Figure:
        """The running estimate, inside the band that its standard error allows."""
        from ogive.core import figures

        first = self.batches[0].outcomes
        early = np.unique(np.geomspace(min(10, len(first)), len(first), 200).round().astype(int))
        size, mean = np.array([(batch.size, batch.mean) for batch in self.batches]).T
        draws = np.append(early, size.cumsum())
        running = np.append(first.cumsum()[early - 1], (size * mean).cumsum()) / draws
        margin = t_multiplier(math.inf, self.question.level) * self._sd / np.sqrt(draws)
        figure, (axes,) = figures.panels()
        band = axes.fill_between(
            draws, self.estimate - margin, self.estimate + margin, color=figures.ORANGE, alpha=0.15, lw=0
        )
        (line,) = axes.plot(draws, running, color=figures.BLUE)
        axes.set_xscale("log")
        if self.is_probability:
            axes.set_ylim(max(axes.get_ylim()[0], -0.01), min(axes.get_ylim()[1], 1.01))
        figures.legend(axes, [line, band], ["running estimate", "expected range"])
        figures.name_axes(axes, "draws", "probability" if self.is_probability else "mean", "As the draws add up")
        return figure

    def _figures(self) -> dict[str, Any]:
        names = ("estimate", "std_error", "interval", "resolution", "is_probability")
        return {name: getattr(self, name) for name in names} | {"level": self.question.level}
