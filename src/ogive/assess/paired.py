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


def _long_run_variance(series: Floats) -> tuple[float, int]:
    """The variance of its slowest cosines, which is what moves a series' mean, and how many those are."""
    size = len(series)
    df = max(min(size - 1, 4), int(0.4 * size ** (2 / 3)))
    cosines = np.cos(np.pi * np.outer(np.arange(1, df + 1), np.arange(size) + 0.5) / size)
    return 2 * float(np.square(cosines @ series).mean()) / size, df


class Judge:
    """Scores estimates, given as one array for each split's test rows."""

    def __init__(self, truth: Array, splits: Sequence[Split]) -> None:
        self._tests = [split.test for split in splits]
        self._truths = [truth[test] for test in self._tests]
        self._pooled = np.concatenate(self._truths)
        self._sizes = np.array([len(test) for test in self._tests], float)
        self.overlap = float(
            np.mean([len(test) / split.trains.sum() for test, split in zip(self._tests, splits, strict=True)])
        )

    def held_out(self, estimates: Sequence[Floats]) -> HeldOut:
        return HeldOut(np.concatenate(self._tests), np.concatenate(estimates))

    def _parts(self, metric: Metric, estimates: Sequence[Floats]) -> Floats:
        """Each split's mean loss, or its own score. A split that lacks a class has no AUC."""
        rows = squared_errors if metric.whole is r_squared else metric.rows
        pairs = zip(self._truths, estimates, strict=True)
        return np.array([metric.score(truth, own) if rows is None else rows(truth, own).mean() for truth, own in pairs])

    def score(self, metric: Metric, estimates: Sequence[Floats]) -> float:
        """Pooled over the rows. The AUC is averaged over the splits, whose scores need not share a scale."""
        if metric.rows is None and metric.for_classes:
            parts = self._parts(metric, estimates)
            if (known := ~np.isnan(parts)).any():
                return float(np.average(parts[known], weights=self._sizes[known]))
        return metric.score(self._pooled, np.concatenate(estimates))

    def _swings(self, metric: Metric, estimates: Sequence[Floats]) -> Floats:
        """Each split's part, scaled to move as the score does, by the delta method."""
        parts = self._parts(metric, estimates)
        if metric.rooted:
            return parts / (2 * self.score(metric, estimates) or 1.0)
        return parts / (float(np.var(self._pooled)) or 1.0) if metric.whole is r_squared else parts

    def gaps(self, metric: Metric, estimates: Sequence[Floats], against: Sequence[Floats]) -> Floats:
        """For each split, a number that varies as the difference of the two scores does."""
        return self._swings(metric, estimates) - self._swings(metric, against)

    def difference(
        self, metric: Metric, estimates: Sequence[Floats], against: Sequence[Floats], *, in_time: bool = False
    ) -> Difference:
        """Nadeau and Bengio's (2003) corrected interval: training sets overlap, so the splits' gaps are alike.

        `in_time` is for splits that follow one another, whose gaps may also persist from one to the next.
        """
        own, other = self.score(metric, estimates), self.score(metric, against)
        gaps = self.gaps(metric, estimates, against)
        known, worse = ~np.isnan(gaps), other - own if metric.higher_is_better else own - other
        if (count := int(known.sum())) < 2:
            return Difference(worse, math.inf, -math.inf, math.inf)
        gaps, sizes = gaps[known], self._sizes[known]
        gaps, df = gaps - np.average(gaps, weights=sizes), count - 1
        variance = float(np.average(gaps**2, weights=sizes)) * count / df
        if in_time:
            variance, df = _long_run_variance(gaps * sizes / sizes.mean())
        error = math.sqrt(variance * (1 / count + self.overlap))
        margin = t_multiplier(df) * error
        return Difference(worse, error, worse - margin, worse + margin)

    def uncertainty(self, metric: Metric, estimates: Sequence[Floats]) -> Difference:
        """A score is as uncertain as its distance from perfect predictions."""
        perfect = [np.eye(estimates[0].shape[1])[own] for own in self._truths] if metric.for_classes else self._truths
        return self.difference(metric, estimates, perfect)
