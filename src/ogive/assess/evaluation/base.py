"""What every evaluation shares: its rows, a table of scores with intervals, and the baseline."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ogive.assess.evaluation.cases import Cases
from ogive.assess.scoring import against_baseline
from ogive.core import metrics
from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check, Grid
from ogive.core.result import Result
from ogive.core.wording import count, shorten
from ogive.models.performance import shares_alike, with_baseline

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LABELS = {key: metric.label for key, metric in metrics.METRICS.items()} | {"f1": "F1"}


class Score(NamedTuple):
    """A score, its 95% interval, and what ignoring the predictors would get. NaN is for what has none."""

    estimate: float
    lower: float = math.nan
    upper: float = math.nan
    baseline: float = math.nan


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Evaluation(Result):
    """The result of `og.evaluate`."""

    method = "Evaluation"

    cases: Cases

    @property
    def n(self) -> int:
        return len(self.cases.truth)

    @property
    def dropped(self) -> int:
        return self.cases.dropped

    @abstractmethod
    def _scores(self) -> dict[str, Score]: ...

    @abstractmethod
    def _finding(self) -> str:
        """The conclusion, to follow "On rows like these, "."""

    @abstractmethod
    def _own_checks(self) -> list[Check]: ...

    @cached_property
    def _table(self) -> dict[str, Score]:
        return self._scores()

    def table(self) -> pd.DataFrame:
        """By metric: the estimate, its 95% interval, and the score of ignoring the predictors."""
        return pd.DataFrame(list(self._table.values()), pd.Index(list(self._table), name="metric"))

    @cached_property
    def _freshness(self) -> Check:
        return self.cases.freshness()

    @property
    def conclusion(self) -> str:
        if self._freshness.status == "failed":
            return f"On the rows it was trained on, {self._finding()} Expect worse on new rows."
        return f"On rows like these, {self._finding()}"

    @cached_property
    def _draws(self) -> int:
        """How many independent rows or groups there are."""
        return self.n if self.cases.clusters is None else len(np.unique(self.cases.clusters))

    def _mean(self, values: Floats) -> tuple[float, float]:
        """A mean over the rows, and the margin of its 95% interval."""
        mean, error = metrics.mean_and_error(values, self.cases.clusters)
        return mean, error * metrics.t_multiplier(max(self._draws - 1, 1))

    def _mean_loss(self, losses: Floats, baseline: float) -> Score:
        """The interval is set on the log scale, since losses are positive and skewed."""
        mean, margin = self._mean(losses)
        stretch = math.exp(min(margin / mean, 50)) if mean > 0 else 1.0
        return Score(mean, mean / stretch, mean * stretch, baseline)

    def _against_baseline(self, gains: Floats, rival: str) -> Check:
        gain, margin = self._mean(gains)
        return against_baseline("It", rival, gain - margin, gain + margin)

    def _run_checks(self) -> Sequence[Check]:
        unit = "row is a different individual" if self.cases.clusters is None else "group is unrelated"
        detail = f"Each {unit}, drawn from the population in which the predictions will be used."
        return [*self._own_checks(), self._freshness, Check("Independence", "assumed", detail)]

    def plot(self) -> Figure:
        from ogive.models.plots import estimates_against_truth

        cases = self.cases
        return estimates_against_truth(cases.truth, cases.estimates, cases.response, "Predicted against actual")

    def _subject(self) -> str:
        return shorten(self.cases.subject, 120)

    def _body(self) -> Sequence[Block]:
        rows = []
        for key, score in self._table.items():
            shown = shares_alike(*score) if self.cases.response.classes else with_baseline(*score)
            interval = "" if math.isnan(score.lower) else f"{shown[1]} to {shown[2]}"
            baseline = "" if math.isnan(score.baseline) else shown[3]
            rows.append([LABELS.get(key, key.replace("_", " ")), shown[0], interval, baseline])
        return [Grid(["", "estimate", "95% interval", "baseline"], rows)]

    def _remarks(self) -> list[str]:
        left_out = f"{count(self.dropped, 'row was', 'rows were')} left out for lack of an outcome or a prediction."
        return [left_out] if self.dropped else []

    def _figures(self) -> dict[str, Any]:
        return {key: score.estimate for key, score in self._table.items()}
