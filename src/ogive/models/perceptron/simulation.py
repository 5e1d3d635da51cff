"""The answer of `og.pac_check`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check, Facts
from ogive.core.metrics import wilson_interval
from ogive.core.result import Result
from ogive.core.wording import compact, count, percent
from ogive.core.working import Step, step, value, words
from ogive.models.perceptron import bounds
from ogive.models.perceptron.sample_size import exact_percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PacCheck(Result):
    """Each sample's rule's error on the population, measured on `tested` rows (0: on all of them)."""

    rows: int
    epsilon: float
    delta: float
    errors: Floats
    training_errors: Floats
    tested: int

    method = "PAC simulation"

    @property
    def n(self) -> int:
        return self.rows

    @property
    def repeats(self) -> int:
        return len(self.errors)

    @property
    def _within(self) -> int:
        return int((self.errors <= self.epsilon * (1 + 1e-12)).sum())

    @property
    def share(self) -> float:
        """The share of samples whose rule had an error of at most epsilon."""
        return self._within / self.repeats

    @property
    def interval(self) -> tuple[float, float]:
        low, high = wilson_interval(self.share, self.repeats)
        return min(low, self.share), max(high, self.share)

    @property
    def holds(self) -> bool:
        """Whether `share` reached 1 - delta."""
        return self.share >= 1 - self.delta - 1e-12

    def _subject(self) -> str:
        return f"epsilon {compact(self.epsilon)}, delta {compact(self.delta)}"

    @property
    def conclusion(self) -> str:
        (low, high), goal = self.interval, 1 - self.delta
        verdict = "meets" if low >= goal else "falls short of" if high < goal else "is too close to tell from"
        return (
            f"From {count(self.n, 'row')}, the learner's error on the population is "
            f"within {exact_percent(self.epsilon)} in "
            f"{percent(self.share)} of samples (95% interval {percent(low)} to {percent(high)}). "
            f"That {verdict} the {exact_percent(goal)} asked for."
        )

    def table(self) -> pd.DataFrame:
        """For each sample, its rule's `error` on the population, and its `training_error`."""
        columns = {"error": self.errors, "training_error": self.training_errors}
        return pd.DataFrame(columns, pd.RangeIndex(1, self.repeats + 1, name="repeat"))

    def plot(self) -> Figure:
        from ogive.models.perceptron.plots import simulated_errors

        return simulated_errors(self.errors, self.epsilon)

    def _body(self) -> Sequence[Block]:
        reached = float(np.quantile(self.errors, 1 - self.delta, method="inverted_cdf"))
        measured = f"on {count(self.tested, 'fresh row')}" if self.tested else "on the whole population"
        pairs = [
            ("Samples", f"{self.repeats:,}, each rule measured {measured}"),
            ("Mean error", compact(self.errors.mean(), 3)),
            (f"{exact_percent(1 - self.delta)} are within", compact(reached, 3)),
            ("Worst error", compact(self.errors.max(), 3)),
        ]
        return [Facts(pairs)]

    def _run_checks(self) -> Sequence[Check]:
        (low, high), imperfect = self.interval, float((self.training_errors > 0).mean())
        unsure = low < 1 - self.delta <= high
        settled = f"{count(self.repeats, 'sample')} {'cannot' if unsure else 'can'} tell the share from 1 - delta."
        fitting = f"The learner got some of its own rows wrong in {percent(imperfect)} of samples"
        needed = ", and the bounds for a realizable class are for a learner that gets none wrong." if imperfect else "."
        checks = [
            Check("Enough repeats", "caution" if unsure else "ok", settled + " Raise repeats=." * unsure),
            Check("Consistent learner", "caution" if imperfect else "ok", fitting + needed),
        ]
        if self.tested:
            noise = math.sqrt(self.epsilon * (1 - self.epsilon) / self.tested)
            flipped = float(special.ndtr(-np.abs(self.errors - self.epsilon) / noise).mean())
            blurred = flipped > max(self.delta / 2, abs(self.share - 1 + self.delta))
            detail = (
                f"Measuring on {count(self.tested, 'row')} may put {percent(flipped)} of "
                "the rules on the wrong side of epsilon."
            )
            checks.append(Check("Errors measured finely", "caution" if blurred else "ok", detail))
        return checks

    def _steps(self) -> Sequence[Step]:
        return [
            step(
                f"Draw {count(self.n, 'row')}, label them by the target, learn a rule and "
                f"measure its error, {count(self.repeats, 'time')}"
            ),
            step(
                "The share with an error of at most epsilon",
                words("share"),
                value(self._within, 12) / value(self.repeats, 12),
                self.share,
            ),
            step("The share asked for", value(1) - bounds.DELTA, value(1) - self.delta, value(1 - self.delta, 12)),
        ]

    def _figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("epsilon", "delta", "repeats", "share", "interval", "holds")}
