"""The evaluation of predicted numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ogive.assess.evaluation.base import Evaluation, Score
from ogive.core import metrics
from ogive.core.arrays import Floats
from ogive.core.blocks import Check
from ogive.core.wording import count, number, percent, unit_suffix
from ogive.core.working import Step, call, step, symbol, value
from ogive.models.performance import Figure95, rmse_phrase


class NumberEvaluation(Evaluation):
    """`rmse`, `mae` and `r_squared`. `baseline` is the RMSE of always answering these rows' mean."""

    @cached_property
    def _squares(self) -> Floats:
        return metrics.squared_errors(self.cases.truth, self.cases.estimates)

    @cached_property
    def rmse(self) -> float:
        return math.sqrt(self._squares.mean())

    @cached_property
    def mae(self) -> float:
        return metrics.METRICS["mae"].score(self.cases.truth, self.cases.estimates)

    @cached_property
    def baseline(self) -> float:
        return float(self.cases.truth.std())

    @property
    def r_squared(self) -> float:
        ratio = self.rmse / self.baseline
        return 1 - ratio * ratio

    @cached_property
    def _plain(self) -> Floats:
        return np.asarray(np.square(self.cases.truth - self.cases.truth.mean()))

    def _scores(self) -> dict[str, Score]:
        truth = self.cases.truth
        squared = self._mean_loss(self._squares, self.baseline**2)
        around_median = float(np.abs(truth - np.median(truth)).mean())
        # The log of a ratio of two means varies as the gap between their relative parts.
        _, margin = self._mean(self._squares / (squared.estimate or 1.0) - self._plain / squared.baseline)
        left, stretch = 1 - self.r_squared, math.exp(min(margin, 50))
        return {
            "rmse": Score(*map(math.sqrt, squared)),
            "mae": self._mean_loss(metrics.absolute_errors(truth, self.cases.estimates), around_median),
            "r_squared": Score(self.r_squared, 1 - left * stretch, 1 - left / stretch, 0.0),
        }

    def _finding(self) -> str:
        missed = rmse_phrase(Figure95(*self._table["rmse"][:3]), self.baseline, self.cases.units)
        return f"the predictions miss {self.cases.response.label} by {missed}."

    def _own_checks(self) -> list[Check]:
        beats = self._against_baseline(self._plain - self._squares, "always answering the mean")
        return [beats, self._lean(), self._few_misses()]

    def _lean(self) -> Check:
        lean, margin = self._mean(self.cases.estimates - self.cases.truth)
        size = f"{number(abs(lean))}{unit_suffix(self.cases.units)} too {'high' if lean > 0 else 'low'}"
        matters = abs(lean) > max(margin, 0.25 * self.rmse, 1e-9 * self.baseline)
        return Check("Right on average", "caution" if matters else "ok", f"On average they are {size}.")

    def _few_misses(self) -> Check:
        few = max(self.n // 100, 1)
        share = float(np.partition(self._squares, -few)[-few:].sum() / (self._squares.sum() or 1.0))
        detail = f"The worst {count(few, 'row')} of {self.n:,} made {percent(share)} of the squared error."
        if share > 0.5 and self.n >= 20 and self.rmse > 1e-9 * self.baseline:
            return Check("No dominant misses", "caution", f"{detail} The MAE is the steadier guide.")
        return Check("No dominant misses", "ok", detail)

    def _steps(self) -> Sequence[Step]:
        misses, spread = value(self._squares.sum()), value(self._plain.sum())
        sse, sst, n = symbol("SSE"), symbol("SST"), symbol("n")
        explained = value(1) - sse / sst, value(1) - misses / spread
        return [
            step("The root of the mean squared miss", call("sqrt", sse / n), call("sqrt", misses / self.n), self.rmse),
            step("The mean size of a miss", symbol("MAE"), value(self.mae * self.n) / self.n, self.mae),
            step("R², against the squares about the mean", *explained, self.r_squared),
        ]
