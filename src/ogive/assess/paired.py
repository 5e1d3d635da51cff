"""Models' scores on the same folds, and the paired differences between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.core.metrics import Metric, r_squared, squared_errors, t_multiplier
from ogive.data.folds import Split
from ogive.models.performance import HeldOut


@dataclass(frozen=True, slots=True)
class Difference:
    """How much worse one model scores than another, with its standard error and 95% interval."""

    value: float
    std_error: float
    lower: float
    upper: float

    @property
    def tied(self) -> bool:
        return not (self.lower > 0 or self.upper < 0)


@dataclass(frozen=True, slots=True)
class Marks:
    """A model's score and, for each split, a number that varies as the score does."""

    metric: Metric
    score: float
    swings: Floats


class Judge:
    """Scores estimates, given as one array for each split's test rows."""

    def __init__(self, truth: Array, splits: Sequence[Split]) -> None:
        self._tests = [split.test for split in splits]
        self._truths = [truth[test] for test in self._tests]
        self._sizes = np.array([len(test) for test in self._tests], float)
        self.overlap = float(np.mean(self._sizes / [split.trains.sum() for split in splits]))

    def held_out(self, estimates: Sequence[Floats]) -> HeldOut:
        return HeldOut(np.concatenate(self._tests), np.concatenate(estimates))

    def marks(self, metric: Metric, estimates: Sequence[Floats]) -> Marks:
        """Scores are pooled over the rows. The AUC is averaged over the splits, whose scores need not share a scale."""
        rows = squared_errors if metric.whole is r_squared else metric.rows
        pairs = zip(self._truths, estimates, strict=True)
        parts = np.array(
            [metric.score(truth, own) if rows is None else rows(truth, own).mean() for truth, own in pairs]
        )
        if not (known := ~np.isnan(parts)).any():  # A split that lacks a class has no AUC.
            return Marks(metric, metric.score(np.concatenate(self._truths), np.concatenate(estimates)), parts)
        counted = known if rows is None else slice(None)
        mean = float(np.average(parts[counted], weights=self._sizes[counted]))
        if metric.rooted:  # By the delta method.
            return Marks(metric, math.sqrt(mean), parts / (2 * math.sqrt(mean) or 1.0))
        if metric.whole is r_squared:
            spread = float(np.var(np.concatenate(self._truths)))
            return Marks(metric, 1 - mean / spread if spread else math.nan, parts / (spread or 1.0))
        return Marks(metric, mean, parts)

    def score(self, metric: Metric, estimates: Sequence[Floats]) -> float:
        return self.marks(metric, estimates).score

    def difference(self, metric: Metric, estimates: Sequence[Floats], against: Sequence[Floats]) -> Difference:
        return self.between(self.marks(metric, estimates), self.marks(metric, against))

    def between(self, own: Marks, other: Marks) -> Difference:
        """Nadeau and Bengio's (2003) corrected interval: training sets overlap, so the splits' gaps are alike."""
        worse = other.score - own.score if own.metric.higher_is_better else own.score - other.score
        gaps = own.swings - other.swings
        known = ~np.isnan(gaps)
        if (count := int(known.sum())) < 2:
            return Difference(worse, math.inf, -math.inf, math.inf)
        gaps, sizes = gaps[known], self._sizes[known]
        gaps, df = gaps - np.average(gaps, weights=sizes), count - 1
        variance = float(np.average(gaps**2, weights=sizes)) * count / df
        error = math.sqrt(variance * (1 / count + self.overlap))
        margin = t_multiplier(df) * error
        return Difference(worse, error, worse - margin, worse + margin)

    def perfect(self, metric: Metric) -> Marks:
        """Those of predictions that never miss. A score is as uncertain as its distance from them."""
        return Marks(metric, float(metric.higher_is_better), np.zeros(len(self._tests)))

    def uncertainty(self, metric: Metric, estimates: Sequence[Floats]) -> Difference:
        return self.between(self.marks(metric, estimates), self.perfect(metric))
