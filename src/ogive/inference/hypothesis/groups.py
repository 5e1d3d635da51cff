"""What tests on samples of numbers share: their rows, their differences, their table and their words."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from ogive.core.arrays import extremes
from ogive.core.blocks import Check, Grid
from ogive.core.errors import DataError
from ogive.core.wording import alike, and_more, compact, number, shorten, unit_suffix
from ogive.inference.hypothesis.checks import Group, independence, pairing, spread_of
from ogive.inference.hypothesis.curves import Squares
from ogive.inference.hypothesis.result import Claims, HypothesisTest, gap_claims, value_claims
from ogive.inference.moments import rounding_noise
from ogive.inference.samples import Numbers, Samples

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_GROUPS_SHOWN = 12


def differences(samples: Samples) -> Numbers:
    """First minus second in each pair. Differences apart by rounding alone are made equal."""
    first, second = samples.raw()
    gaps = first.values - second.values
    low, high = extremes(gaps)
    if high - low <= rounding_noise(first.values, second.values):
        gaps[:] = gaps[0]
    return Numbers(gaps, "the differences")


def require_spread(group: Group, label: str, way_out: str) -> None:
    if group.n < 2:
        raise DataError(f"There is only one value for {label}, which cannot show a spread. {way_out}")
    if group.sd is None:
        raise DataError(f"The Summary of {label} has no sd. Give it one, as in og.Summary(mean=5, sd=2, n=30).")


def means_grid(groups: tuple[Group, ...], by: str) -> Grid:
    shown = groups[:MOST_GROUPS_SHOWN]
    error = min((spread_of(group) / math.sqrt(group.n) for group in shown if group.sd), default=0.0)
    top = max(abs(group.mean) for group in shown)
    means = alike(top, top - 2 * error, top + 2 * error, *(group.mean for group in shown))[3:]
    rows = [
        [shorten(group.name, 30), f"{group.n:,}", mean, "" if group.sd is None or group.n < 2 else number(group.sd)]
        for group, mean in zip(shown, means, strict=True)
    ]
    return Grid([shorten(by, 30), "n", "mean", "sd"], rows, note=and_more(len(groups), len(shown)))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SamplesTest(HypothesisTest):
    samples: Samples
    paired: bool = False

    @property
    def n(self) -> int:
        """The rows used. A pair given as two samples side by side is one row."""
        return self.samples.n // (2 if self.paired and not self.samples.by else 1)

    @property
    def dropped(self) -> int:
        return self.samples.dropped

    @property
    def _labels(self) -> list[str]:
        return [self.samples.label(k) for k in range(len(self.samples.groups))]

    def _claims_about(self, average: str) -> Claims:
        null = compact(self.null, 12) + unit_suffix(self.question.units)
        if len(self.samples.groups) == 1:
            return value_claims(self.question, f"the {average}", null)
        first, second = self._labels
        if self.null:
            return value_claims(self.question, f"the {average} for {first} minus that for {second}", null)
        return gap_claims(self.question, average, first, second)

    def _subject(self) -> str:
        return self.samples.subject

    def _opening(self, average: str) -> str:
        """As in "Mean len in the population is estimated to be"."""
        response = self.samples.response
        named = f"{average.capitalize()} {response} in the population"
        return f"{named if response not in ('', 'x') else f'The {average} in the population'} is estimated to be"

    def _located(self, average: str) -> str:
        """The first sentence, for one sample or for the gap between two."""
        if len(self.samples.groups) == 1:
            return f"{self._opening(average)} {self.question.amount(self.estimate, self.interval)}."
        return f"{self._opening(average)} {self.question.gap(self.estimate, self.interval, *self._labels)}."

    def _design_checks(self) -> list[Check]:
        if self.paired:
            return [pairing(self.samples.by), independence(unit="pair")]
        sizes = [group.n for group in self.samples.groups if isinstance(group, Numbers)]
        return [independence(could_pair=len(sizes) == 2 and sizes[0] == sizes[1])]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class GroupsTest(SamplesTest):
    """A test of several groups, whose estimate is their share of the variation."""

    effect_marks = (0.01, 0.14)
    of_means: ClassVar[bool] = True

    @property
    @abstractmethod
    def _curve(self) -> Squares:
        """The statistic's distribution under H0."""

    def plot(self) -> Figure:
        from ogive.inference.hypothesis import plots

        figure, (left, right) = plots.two_panels()
        plots.groups(left, self, self.samples.groups, means=self.of_means)
        plots.null_curve(right, self._curve, self.statistic, self)
        return figure
