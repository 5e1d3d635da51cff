"""Scores in order, from which the AUC, both curves and the best threshold all follow without another sort."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ogive.core.arrays import EPSILON, Floats, Mask


@dataclass(frozen=True, slots=True)
class Ranking:
    """The distinct scores, rising, and how many events and others score below each (and, last, in all).

    Cut `k` calls a row an event if it scores `values[k]` or more. The last cut calls none.
    """

    values: Floats
    events: Floats
    others: Floats

    @classmethod
    def of(cls, is_event: Mask, scores: Floats) -> Ranking:
        # Sorting values is several times faster than finding the order that sorts them.
        ordered = np.sort(scores)
        below = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
        values, events = ordered[below[:-1]], np.zeros(len(below))
        places = np.searchsorted(values, np.sort(np.compress(is_event, scores)))
        events[1:] = np.bincount(places, minlength=len(values)).cumsum()
        return cls(values, events, below - events)

    def auc(self) -> float:
        """The area under the ROC curve."""
        pairs = np.diff(self.events) @ (self.others[:-1] + self.others[1:]) / 2
        return float(pairs / (self.events[-1] * self.others[-1]))

    def thresholds(self, cuts: slice = slice(None)) -> Floats:
        """Midway between neighbouring scores, or the upper one where no number lies between them."""
        lower, upper = np.append(-np.inf, self.values)[cuts], np.append(self.values, np.inf)[cuts]
        middle = lower / 2 + upper / 2
        return np.where((middle > lower) | np.isinf(lower), middle, upper)

    def cells(self, cut: int) -> dict[str, int]:
        missed, cleared = int(self.events[cut]), int(self.others[cut])
        caught, alarms = int(self.events[-1]) - missed, int(self.others[-1]) - cleared
        return {"tp": caught, "fn": missed, "fp": alarms, "tn": cleared}

    def best_cut(self, costs: Mapping[str, float] | None) -> int:
        """The cut of least cost or, without costs, of greatest sensitivity plus specificity. Ties go low."""
        if costs is None:
            return int(np.argmax(self.others * self.events[-1] - self.events * self.others[-1]))
        miss, alarm = costs["fn"] - costs["tp"], costs["fp"] - costs["tn"]
        totals = miss * self.events - alarm * self.others
        noise = 4 * EPSILON * (abs(miss) * self.events[-1] + abs(alarm) * self.others[-1])
        return int(np.argmax(totals <= totals.min() + noise))

    def average_precision(self) -> float:
        caught, alarms = self.events[-1] - self.events[:-1], self.others[-1] - self.others[:-1]
        return float(np.diff(self.events) @ (caught / (caught + alarms)) / self.events[-1])

    def curve(self) -> pd.DataFrame:
        caught, alarms = self.events[-1] - self.events, self.others[-1] - self.others
        return pd.DataFrame(
            {
                "threshold": self.thresholds(),
                "sensitivity": caught / self.events[-1],
                "specificity": self.others / self.others[-1],
                "precision": np.append(caught[:-1] / (caught + alarms)[:-1], np.nan),
            }
        )

    def bands(self) -> pd.DataFrame:
        """Up to ten bands of about equally many rows, with tied scores kept together."""
        below = self.events + self.others
        wanted = np.linspace(0, below[-1], int(min(max(below[-1] // 40, 2), 10)) + 1)
        edges = np.unique(np.searchsorted(below, wanted))
        rows = np.diff(below[edges])
        predicted = np.add.reduceat(self.values * np.diff(below), edges[:-1]) / rows
        actual = np.diff(self.events[edges]) / rows
        return pd.DataFrame({"rows": rows.astype(int), "predicted": predicted, "actual": actual})
