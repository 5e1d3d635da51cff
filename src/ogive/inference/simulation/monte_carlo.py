"""`og.monte_carlo`: a probability or an expectation, estimated from random draws."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.arrays import Array, Floats, spans
from ogive.core.blocks import Block, Check, Facts, Title
from ogive.core.errors import ModelError, require_count
from ogive.core.metrics import t_multiplier
from ogive.core.result import Result
from ogive.core.seeds import stream
from ogive.core.wording import count, listing, number, percent
from ogive.core.working import Step, call, plus_minus, step, symbol, value
from ogive.inference.hypothesis.exact import clopper_pearson
from ogive.inference.hypothesis.result import Question
from ogive.inference.moments import mean_and_sd
from ogive.inference.simulation.population import require_defined
from ogive.inference.simulation.statistics import as_numbers, ask, label_of, one_number, threads_for
from ogive.probability.distribution import Distribution

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DRAWS, BATCH = 10**10, 2**16
FEWEST_EVENTS = 20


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
    question, draws = Question(level=level), require_count("draws", draws, least=2, most=MOST_DRAWS)
    evaluate = _evaluator(event, _draw(variables, stream(seed, "trial"), 61))

    def work(batch: slice) -> tuple[Floats, Floats | None]:
        size = batch.stop - batch.start
        outcomes = evaluate(_draw(variables, stream(seed, "monte carlo", batch.start), size))
        require_defined(outcomes, "Your function")
        (mean, sd), yes_or_no = mean_and_sd(outcomes, ddof=0), ((outcomes == 0) | (outcomes == 1)).all()
        summary = [size, outcomes.mean() if yes_or_no else mean, sd, outcomes.min(), outcomes.max(), yes_or_no]
        return np.array(summary), None if batch.start else outcomes

    with pool.using(threads_for(threads, calls_python=True)):
        found = pool.run(work, spans(draws, BATCH), "Drawing")
    assert found[0][1] is not None
    return MonteCarlo(
        label=label_of(event, ""),
        variables=variables,
        batches=np.array([summary for summary, _ in found]),
        first=found[0][1],
        question=question,
    )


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
    """`batches` has each batch's size, mean, sd, least and greatest value, and whether all were 0 or 1."""

    label: str
    variables: tuple[Distribution, ...]
    batches: Array
    first: Floats
    question: Question

    @property
    def n(self) -> int:
        return int(self.batches[:, 0].sum())

    draws = n

    @property
    def is_probability(self) -> bool:
        return bool(self.batches[:, 5].all())

    @cached_property
    def estimate(self) -> float:
        mean = float(self.batches[:, 0] / self.n @ self.batches[:, 1])
        return round(mean * self.n) / self.n if self.is_probability else mean

    @cached_property
    def _sd(self) -> float:
        size, mean, sd = self.batches.T[:3]
        return math.hypot(*(np.hypot(sd, mean - self.estimate) * np.sqrt(size / (self.n - (not self.is_probability)))))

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

    @property
    def method(self) -> str:
        return "Monte Carlo estimate"

    def blocks(self) -> list[Block]:
        about = listing(variable.label for variable in self.variables)
        heading = f"{self.method}: {self.label or 'a function'} of {about}"
        return [Title(heading, count(self.n, "draw")), *super().blocks()[1:]]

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
        if self.is_probability:
            rarer = min(self._events, self.n - self._events)
            detail = f"The rarer outcome came up {count(rarer, 'time')}."
            rough = f"{detail} That is too few to size its chance well. Raise draws=."
            found = (
                Check("Enough events", "ok", detail)
                if rarer >= FEWEST_EVENTS
                else Check("Enough events", "caution", rough)
            )
        else:
            share = (float(np.abs(self.batches[:, 3:5] - self.estimate).max()) / (self._sd or math.inf)) ** 2 / self.n
            detail = f"The most extreme draw makes {percent(share)} of the variance."
            heavy = f"{detail} The true variance, or even the mean, may be infinite."
            found = Check("Settled variance", "ok", detail)
            if share > max(0.05, 25 / self.n):
                found = Check("Settled variance", "failed" if share > 0.2 else "caution", heavy)
        apart = Check("Independence", "assumed", "Variables that were made separately are independent.")
        return [found, *[apart] * (len(self.variables) > 1)]

    def _steps(self) -> Sequence[Step]:
        m, error = symbol("m"), symbol("se")
        if self.is_probability:
            p, share = symbol("p"), value(self.estimate)
            errors = (call("sqrt", x * (value(1) - x) / total) for x, total in ((p, m), (share, value(self.n))))
            return [
                step(
                    "The share of the m draws with the event",
                    p,
                    symbol("count") / m,
                    value(self._events) / self.n,
                    share,
                ),
                step("Its standard error", error, *errors, self.std_error),
                step("The resolution", value(1) / m, value(1) / self.n, self.resolution),
            ]
        reach = value(t_multiplier(self.n - 1, self.question.level))
        total = value(self.estimate * self.n) / self.n
        return [
            step("The mean of the function f over the m draws", call("sum", symbol("f")) / m, total, self.estimate),
            step(
                "Its standard error",
                error,
                symbol("sd") / call("sqrt", m),
                value(self._sd) / call("sqrt", self.n),
                self.std_error,
            ),
            step(f"The {self.question.interval_name}", plus_minus(self.estimate, reach * self.std_error)),
        ]

    def plot(self) -> Figure:
        """The running estimate, inside the band that its standard error allows."""
        from ogive.core import figures

        early = np.unique(np.geomspace(min(10, len(self.first)), len(self.first), 200).round().astype(int))
        size, mean = self.batches.T[:2]
        draws = np.append(early, size.cumsum())
        running = np.append(self.first.cumsum()[early - 1], (size * mean).cumsum()) / draws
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
