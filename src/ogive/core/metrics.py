"""The one set of losses and scores.

For classes, `truth` holds class positions and `estimates` one column of probabilities for each class.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ogive.core.arrays import Array, Floats, Mask

SMALLEST_PROBABILITY = 1e-15
Z_95 = float(special.ndtri(0.975))
CRITERIA = ("aic", "kic", "bic")


def squared_errors(truth: Array, estimates: Floats) -> Floats:
    """Capped just short of overflow, which a wild prediction could otherwise cause."""
    return np.asarray(np.square(np.clip(truth - estimates, -1e150, 1e150)))


def absolute_errors(truth: Array, estimates: Floats) -> Floats:
    return np.asarray(np.abs(truth - estimates), float)


def log_losses(truth: Array, estimates: Floats) -> Floats:
    given = estimates[np.arange(len(truth)), truth]
    return np.asarray(-np.log(np.maximum(given, SMALLEST_PROBABILITY)))


def brier_losses(truth: Array, estimates: Floats) -> Floats:
    """Half the squared distance to the true class, which for two classes is (p - y)²."""
    losses: Floats = (np.square(estimates).sum(axis=1) + 1) / 2 - estimates[np.arange(len(truth)), truth]
    return losses


def hits(truth: Array, estimates: Floats) -> Floats:
    return np.asarray(estimates.argmax(axis=1) == truth, float)


def placements(is_event: Mask, scores: Floats) -> Floats:
    """For each row, the share of the other class that it is rightly ordered against, with ties as a half."""
    tied = np.unique_inverse(scores)[1]
    events = np.bincount(tied, is_event)
    others = np.bincount(tied) - events
    beats = (np.cumsum(others) - others / 2) / others.sum()
    beaten = 1 - (np.cumsum(events) - events / 2) / events.sum()
    return np.asarray(np.where(is_event, beats[tied], beaten[tied]), float)


def auc(is_event: Mask, scores: Floats) -> float:
    """The chance that an event outscores a non-event. Both must be present."""
    return float(placements(is_event, scores)[is_event].mean())


def auc_and_error(is_event: Mask, scores: Floats, clusters: Array | None = None) -> tuple[float, float]:
    """The AUC and its standard error. Rows of one cluster count as one draw."""
    return area_and_error(is_event, placements(is_event, scores), clusters)


def area_and_error(is_event: Mask, placed: Floats, clusters: Array | None) -> tuple[float, float]:
    """From `placements`, or the gaps between two scores' placements (DeLong and others, 1988)."""
    (area, first), (_, second) = (mean_and_error(placed[side]) for side in (is_event, ~is_event))
    if clusters is None or math.isnan(first + second):
        return area, math.hypot(first, second)
    # A cluster may hold both classes, whose pulls on the area then add (Obuchowski, 1997).
    pulls = (placed - area) / np.where(is_event, is_event.mean(), 1 - is_event.mean())
    return area, mean_and_error(pulls, clusters)[1]


def mean_auc(truth: Array, estimates: Floats) -> float:
    """The AUC, or past two classes the mean AUC of each class against the rest."""
    present = np.unique(truth)
    if len(present) < 2:
        return math.nan
    judged = present[1:] if estimates.shape[1] == 2 else present
    return float(np.mean([auc(truth == k, estimates[:, k]) for k in judged]))


def roc_curve(is_event: Mask, scores: Floats) -> tuple[Floats, Floats]:
    """The false and the true positive rates, as the threshold falls past each distinct score."""
    order = np.argsort(-scores)
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
    true = np.append(0.0, np.cumsum(is_event[order])[ends])
    false = np.append(0, ends + 1) - true
    return false / false[-1], true / true[-1]


def r_squared(truth: Array, estimates: Floats) -> float:
    spread = float(np.var(truth))
    return 1 - float(squared_errors(truth, estimates).mean()) / spread if spread else math.nan


@dataclass(frozen=True, slots=True)
class Metric:
    """A way to score estimates. `rows` gives each row's part, if the score is their mean or its root."""

    label: str
    for_classes: bool
    rows: Callable[[Array, Floats], Floats] | None = None
    whole: Callable[[Array, Floats], float] | None = None
    rooted: bool = False
    higher_is_better: bool = False

    def score(self, truth: Array, estimates: Floats) -> float:
        if self.whole is not None:
            return self.whole(truth, estimates)
        assert self.rows is not None
        mean = float(self.rows(truth, estimates).mean())
        return math.sqrt(mean) if self.rooted else mean


METRICS = {
    "log_loss": Metric("log loss", True, log_losses),
    "auc": Metric("AUC", True, whole=mean_auc, higher_is_better=True),
    "accuracy": Metric("accuracy", True, hits, higher_is_better=True),
    "brier": Metric("Brier score", True, brier_losses),
    "rmse": Metric("RMSE", False, squared_errors, rooted=True),
    "mae": Metric("MAE", False, absolute_errors),
    "r_squared": Metric("R²", False, whole=r_squared, higher_is_better=True),
}


def charge(criterion: str, n: int, candidates: int = 1) -> float:
    """What one parameter costs, on the scale of -2 log L. "ric" is for one chosen among some `candidates`."""
    return {"aic": 2.0, "kic": 3.0, "bic": math.log(n), "ric": 2 * math.log(max(candidates, 1))}[criterion]


def t_multiplier(df: float, level: float = 0.95) -> float:
    """How many standard errors a two-sided interval reaches on each side. `df` may be infinite."""
    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if math.isinf(df) else special.stdtrit(df, tail))


def mean_and_error(values: Floats, clusters: Array | None = None) -> tuple[float, float]:
    """A mean and its standard error. Rows of one cluster count as one draw."""
    mean = float(values.mean())
    sums = values - mean if clusters is None else np.bincount(np.unique_inverse(clusters)[1], values - mean)
    if len(sums) < 2:
        return mean, math.nan
    size = float(np.abs(sums).max()) or 1.0
    return mean, size * float(np.linalg.norm(sums / size)) * math.sqrt(len(sums) / (len(sums) - 1)) / len(values)


def wilson_end(share: Any, rows: float, z: float) -> Any:
    """The proportion from which `share` lies z of its standard errors below or, for negative z, above."""
    pull = z * z / rows
    end = (share + pull / 2 + z * np.sqrt((share * (1 - share) + pull / 4) / rows)) / (1 + pull)
    return np.where(share == (z > 0), share, np.clip(end, 0.0, 1.0))[()]


def wilson_interval(share: float, rows: float) -> tuple[float, float]:
    """The 95% score interval for a proportion."""
    return float(wilson_end(share, rows, -Z_95)), float(wilson_end(share, rows, Z_95))
