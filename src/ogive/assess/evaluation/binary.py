"""The evaluation of scores for an event: thresholds, costs, the ROC curve and calibration."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from ogive.assess.evaluation.auc_difference import AucDifference
from ogive.assess.evaluation.base import Score
from ogive.assess.evaluation.classes import ClassEvaluation
from ogive.assess.evaluation.ranking import Ranking
from ogive.core import metrics
from ogive.core.arrays import Array, Floats, Mask
from ogive.core.blocks import Check, Grid, Status
from ogive.core.errors import DataError, ModelError
from ogive.core.wording import compact, number, percent
from ogive.core.working import Math, Step, plus_minus, step, symbol, total, value
from ogive.data.columns import Label
from ogive.models.performance import Figure95, auc_phrase

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CELLS = {"tp": "true positive", "fn": "false negative", "fp": "false positive", "tn": "true negative"}
# The mean gap between predicted and actual shares at which probabilities start to mislead.
NOTABLE_GAP = 0.03


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BinaryEvaluation(ClassEvaluation):
    """Rates are those of the event, which is predicted where the score is at the threshold or above."""

    costs: Mapping[str, float] | None = None
    asked: float | Literal["best"] | None = None

    @property
    def event(self) -> Label:
        return self.cases.response.classes[self.cases.response.event]

    @cached_property
    def _is_event(self) -> Mask:
        return np.asarray(self.cases.truth == self.cases.response.event)

    @cached_property
    def _event_scores(self) -> Floats:
        given = self.cases.estimates
        return given if given.ndim == 1 else np.ascontiguousarray(given[:, self.cases.response.event])

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking.of(self._is_event, self._event_scores)

    @cached_property
    def _are_chances(self) -> bool:
        scores = self._event_scores
        return self.cases.estimates.ndim > 1 or bool(scores.min() >= 0 and scores.max() <= 1)

    @cached_property
    def _probabilities(self) -> Floats | None:
        given = self.cases.estimates
        if self.cases.only_labels or not self._are_chances:
            return None
        return given if given.ndim > 1 else self.cases.response.probabilities(given)

    # ---- Thresholds

    @cached_property
    def _best_cut(self) -> int:
        return self._ranking.best_cut(self.costs)

    @property
    def best_threshold(self) -> float:
        """That of least cost or, without `costs=`, of the greatest sensitivity plus specificity (Youden)."""
        return float(self._ranking.thresholds(slice(self._best_cut, self._best_cut + 1))[0])

    @property
    def _chosen_here(self) -> bool:
        return self.asked == "best" or (self.asked is None and not self._are_chances)

    @cached_property
    def threshold(self) -> float:
        """The one behind the confusion matrix and the rates."""
        if isinstance(self.asked, float):
            return self.asked
        return self.best_threshold if self._chosen_here else 0.5

    @cached_property
    def _predicted(self) -> Array:
        if self.asked is None and self.cases.estimates.ndim > 1:  # An even chance goes as in `predict`.
            return np.asarray(self.cases.estimates[:, 1] > self.cases.estimates[:, 0]).view(np.int8)
        called = self._event_scores >= self.threshold
        return (called if self.cases.response.event else ~called).view(np.int8)

    @property
    def cells(self) -> dict[str, int]:
        """The counts of true and false positives and negatives: `tp`, `fn`, `fp` and `tn`."""
        counts = self._counts[::-1, ::-1] if self.cases.response.event else self._counts
        return dict(zip(CELLS, counts.ravel().tolist(), strict=True))

    def _cost_of(self, cells: Mapping[str, int]) -> float:
        return sum(price * cells[cell] for cell, price in (self.costs or {}).items()) / self.n

    @property
    def cost(self) -> float | None:
        """The mean cost of a row at `threshold`, if `costs=` was given."""
        return None if self.costs is None else self._cost_of(self.cells)

    # ---- Scores

    def _rate(self, name: str) -> float:
        return float(self._rates[name][self.cases.response.event])

    @cached_property
    def auc(self) -> float:
        """The chance that an event outscores a non-event, with ties as a half. It is never flipped."""
        return self._ranking.auc()

    @cached_property
    def auc_std_error(self) -> float:
        return metrics.auc_and_error(self._is_event, self._event_scores, self.cases.clusters)[1]

    @property
    def auc_interval(self) -> tuple[float, float]:
        """DeLong's 95% interval or, where that has no width, Wilson's on the rows of the rarer class."""
        area, error = self.auc, self.auc_std_error
        if not error > 1e-12:
            return metrics.wilson_interval(area, min(int(self._counts.sum(axis=1).min()), self._draws))
        return max(area - metrics.Z_95 * error, 0.0), min(area + metrics.Z_95 * error, 1.0)

    def compare_auc(self, other: BinaryEvaluation) -> AucDifference:
        """This AUC less that of other scores for the same rows, with DeLong's paired test."""
        if not isinstance(other, BinaryEvaluation):
            raise ModelError("compare_auc takes another evaluation of two classes, as og.evaluate returns.")
        if self.event != other.event or not np.array_equal(self._is_event, other._is_event):
            raise DataError(
                f"The evaluations differ in their event or their rows ({self.n:,} and {other.n:,}). Give both "
                "the same event= and the same rows in the same order, leaving out rows that either cannot use."
            )
        clusters = other.cases.clusters if self.cases.clusters is None else self.cases.clusters
        return AucDifference.of(self._is_event, self._event_scores, other._event_scores, clusters)

    @property
    def average_precision(self) -> float:
        """The area under the precision-recall curve, taken in steps."""
        return self._ranking.average_precision()

    @property
    def curve(self) -> pd.DataFrame:
        """The ROC and precision-recall curves: `threshold sensitivity specificity precision`."""
        return self._ranking.curve()

    @property
    def calibration(self) -> pd.DataFrame:
        """For bands of rising probability: `rows`, and the `predicted` and `actual` shares of events."""
        if self._probabilities is None:
            raise ModelError("Calibration needs probabilities, which these predictions are not. Use .curve.")
        return self._ranking.bands()

    def _class_scores(self) -> dict[str, Score]:
        event = self.cases.response.event
        share = float(self._shares[event])
        return {
            "sensitivity": self._share(self._hits, self._is_event),
            "specificity": self._share(self._hits, ~self._is_event),
            "precision": self._share(self._hits, self._predicted == event, share),
            "f1": Score(self.f1),
            "auc": Score(self.auc, *self.auc_interval, 0.5),
            "average_precision": Score(self.average_precision, baseline=share),
        }

    # ---- Words

    def _finding(self) -> str:
        response, auc = self.cases.response, Figure95(self.auc, *self.auc_interval)
        if self.cases.only_labels:
            return super()._finding()
        return (
            f"a case of {response.quoted(response.event)} scores above a case of "
            f"{response.quoted(1 - response.event)} {auc_phrase(auc)}. The accuracy is {self._accuracy_phrase()}"
        )

    def _own_checks(self) -> list[Check]:
        checks = super()._own_checks()
        if self.auc_interval[1] < 0.5 or self.auc == 0:
            detail = "Events score lower than the other rows. Are the scores for the other class? See event=."
            checks.append(Check("Direction", "failed", detail))
        if self._chosen_here:
            detail = "The threshold was chosen on these rows, which flatters the rates. Confirm it on others."
            checks.append(Check("Threshold", "caution", detail))
        return checks if self._probabilities is None else [*checks, self.calibration_check()]

    def calibration_check(self) -> Check:
        """Hosmer and Lemeshow's statistic, which on new rows has a degree of freedom for every band."""
        rows, predicted, actual = self.calibration.to_numpy().T
        gaps = actual - predicted
        spread = np.maximum(predicted * (1 - predicted), 1 / rows)
        p = special.chdtrc(len(rows), (rows * gaps**2 / spread).sum() * self._draws / self.n)
        gap, worst = float(rows @ np.abs(gaps)) / self.n, int(np.abs(gaps).argmax())
        detail = (
            f"Where the chance given is about {percent(predicted[worst])}, the event happens "
            f"{percent(actual[worst])} of the time."
        )
        if p < 0.01 and gap > min(NOTABLE_GAP, self._shares.min() / 4):
            status: Status = "failed" if gap > 0.1 else "caution"
            return Check("Calibration", status, f"{detail} Do not read the scores as probabilities.")
        if self._counts.sum(axis=1).min() < 25:
            return Check("Calibration", "assumed", "Too few rows to show whether the probabilities are right.")
        return Check("Calibration", "ok", detail)

    def _confusion_grid(self) -> Grid:
        response = self.cases.response
        event, other = response.quoted(response.event), response.quoted(1 - response.event)
        named = [f"{rows:,} {CELLS[cell]}{'s' * (rows != 1)}" for cell, rows in self.cells.items()]
        rule = f"The event is that {response.event_phrase}"
        if not self.cases.only_labels:
            rule += f"; the threshold is {compact(self.threshold)}"
        rows = [[f"actually {event}", *named[:2]], [f"actually {other}", *named[2:]]]
        return Grid(["", f"predicted {event}", f"predicted {other}"], rows, note=f"{rule}.")

    def _remarks(self) -> list[str]:
        said = super()._remarks()
        if math.isnan(self.precision):
            said.append("No row is predicted to be an event, so there is no precision.")
        if self.cases.only_labels:
            return said if self.cost is None else [*said, f"The cost is {number(self.cost)} a row."]
        best, cut = self._ranking.cells(self._best_cut), self.best_threshold
        rule = f"A threshold of {compact(cut)}"
        if math.isinf(cut):
            rule = f"Calling {'no' if cut > 0 else 'every'} row an event"
        rates = (
            f"sensitivity {percent(best['tp'] / (best['tp'] + best['fn']))}, "
            f"specificity {percent(best['tn'] / (best['tn'] + best['fp']))}"
        )
        if self.cost is None:
            return [*said, f"{rule} has the best Youden index on these rows ({rates})."]
        now = "" if self._chosen_here else f", against {number(self.cost)} at {compact(self.threshold)}"
        return [*said, f"{rule} ({rates}) costs least on these rows: {number(self._cost_of(best))} a row{now}."]

    def _rate_steps(self) -> list[Step]:
        def f1(tp: Math, fp: Math, fn: Math) -> Math:
            return value(2) * tp / (value(2) * tp + fp + fn)

        cells = self.cells
        tp, fn, fp, tn = (value(rows) for rows in cells.values())
        s_tp, s_fn, s_fp, s_tn = (symbol(cell.upper()) for cell in cells)
        events, others = cells["tp"] + cells["fn"], cells["fp"] + cells["tn"]
        pairs = value(self.auc * events * others, 15) / (value(events) * others)
        ordered = "the pairs in which the event scores higher, with ties as a half, over all pairs"
        steps = [
            step("Sensitivity", s_tp / (s_tp + s_fn), tp / (tp + fn), self.sensitivity),
            step("Specificity", s_tn / (s_tn + s_fp), tn / (tn + fp), self.specificity),
            step("Precision", s_tp / (s_tp + s_fp), tp / (tp + fp), self.precision),
            step("F1", f1(s_tp, s_fp, s_fn), f1(tp, fp, fn), self.f1),
            step(f"AUC: {ordered}", pairs, self.auc),
        ]
        if self.auc_std_error > 1e-12:
            steps.append(step("DeLong's 95% interval", plus_minus(self.auc, value(metrics.Z_95) * self.auc_std_error)))
        if self.costs is not None:
            spent = total(value(cells[cell]) * price for cell, price in self.costs.items() if price)
            steps.append(step("Cost a row", spent / self.n, self._cost_of(cells)))
        return steps

    def _figures(self) -> dict[str, Any]:
        names = ("event", "cells", "auc_interval", "threshold", "best_threshold", "costs", "cost")
        return {**super()._figures(), **{name: getattr(self, name) for name in names}}

    def plot(self) -> Figure:
        from ogive.assess.evaluation.plots import curves

        return super().plot() if self.cases.only_labels else curves(self, self._probabilities is not None)
