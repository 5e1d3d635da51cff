"""The Kruskal-Wallis test: the one-way analysis of variance, on ranks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import DataError
from ogive.core.wording import and_more, compact, count, number, shorten, unit_suffix
from ogive.core.working import Step, step, symbol, value
from ogive.data.table import Data
from ogive.inference.description.ranking import Ranking
from ogive.inference.description.shape import quantile
from ogive.inference.hypothesis.checks import independence
from ogive.inference.hypothesis.curves import Squares
from ogive.inference.hypothesis.deferred import later
from ogive.inference.hypothesis.groups import MOST_GROUPS_SHOWN, GroupsTest
from ogive.inference.hypothesis.result import Claims, Interval, Question
from ogive.inference.hypothesis.steps import long_sum
from ogive.inference.samples import read_samples


def kruskal_test(
    *samples: Any, data: Data = None, level: float = 0.95, alpha: float | None = None, units: str | None = None
) -> KruskalTest:
    """Whether some groups tend to higher values than others: from ("y ~ group", data), or several samples.

    The statistic allows for ties, as R's does. The estimate is epsilon squared, the groups' share of the
    variation in the ranks.
    """
    question = Question("two-sided", level, alpha, units)
    found = read_samples(*samples, data=data)
    found.require_groups(2, math.inf, "A Kruskal-Wallis test")
    groups, n = found.raw(), found.n
    if len(groups) == n:
        raise DataError(f"Each of the {n:,} groups has one value. Group by a column with fewer levels.")
    ranking = Ranking(np.concatenate([group.values for group in groups]))
    if not (variance := ranking.squares() / (n - 1)):
        raise DataError("Every value is the same, so there is nothing to rank. Check the columns.")
    sizes = np.array([group.n for group in groups])
    means = np.add.reduceat(ranking.ranks(), np.cumsum(sizes) - sizes) / sizes
    statistic = float(sizes @ (means - (n + 1) / 2) ** 2) / variance
    curve = Squares(len(groups) - 1)
    share = min(statistic / (n - 1), 1.0)
    return KruskalTest(
        question=question,
        estimate=share,
        effect_size=share,
        statistic=statistic,
        df=curve.df,
        p_value=curve.above(statistic),
        interval=later(_share_interval, curve, statistic, n, question.level),
        samples=found,
        mean_ranks=tuple(means.tolist()),
        rank_variance=variance,
    )


def _share_interval(curve: Squares, statistic: float, n: int, level: float) -> Interval:
    lower, upper = curve.noncentrality(statistic, level)
    return min(lower / (n - 1), 1.0), min(upper / (n - 1), 1.0)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class KruskalTest(GroupsTest):
    """The answer of `kruskal_test`."""

    method = "Kruskal-Wallis test"
    _statistic_name = "H"
    of_means = False

    mean_ranks: tuple[float, ...]
    rank_variance: float

    @cached_property
    def medians(self) -> tuple[float, ...]:
        return tuple(quantile(np.sort(group.values), 0.5) for group in self.samples.raw())

    @property
    def _curve(self) -> Squares:
        return Squares(len(self.mean_ranks) - 1)

    @property
    def _magnitude(self) -> float:
        """Epsilon squared less what chance alone gives."""
        return max((self.statistic - self._curve.df) / (self.n - len(self.medians)), 0.0)

    def _finding(self) -> str:
        share = self.question.share(self.estimate, self.interval)
        of = f" of {self.samples.response}" * bool(self.samples.response)
        said = f"In the population, the groups are estimated to account for {share} of the variation in the ranks{of}"
        if self.evidence == "weak":
            return f"{said}."
        high, low = (
            f"{self.samples.label(k)} (median {compact(self.medians[k])}{unit_suffix(self.question.units)})"
            for k in (int(np.argmax(self.mean_ranks)), int(np.argmin(self.mean_ranks)))
        )
        return f"{said}: {high} ranks highest and {low} lowest."

    def _claims(self) -> Claims:
        null, other = "the groups have one distribution", "some tend to higher values than others"
        return Claims(null, other, "that the groups differ", "if they were alike", "ranks this uneven")

    def _why_apart(self) -> str:
        return "the interval is two-sided, while only a large H counts as evidence"

    def _rows(self) -> list[tuple[str, int, float, float]]:
        figures = zip(self.samples.groups, self.medians, self.mean_ranks, strict=True)
        return [(group.name, group.n, median, rank) for group, median, rank in figures]

    def _exhibits(self) -> Sequence[Block]:
        rows = [
            [shorten(name, 30), f"{n:,}", compact(median), number(rank)]
            for name, n, median, rank in self._rows()[:MOST_GROUPS_SHOWN]
        ]
        header = [shorten(self.samples.by, 30), "n", "median", "mean rank"]
        return [Grid(header, rows, note=and_more(len(self.medians), len(rows)))]

    def _run_checks(self) -> Sequence[Check]:
        fewest = min(group.n for group in self.samples.groups)
        detail = f"The smallest group has {count(fewest, 'value')}."
        if fewest >= 5:
            return [Check("Enough values", "ok", detail), independence()]
        return [Check("Enough values", "caution", f"{detail} Below 5, the p-value is rough."), independence()]

    def _steps(self) -> Sequence[Step]:
        groups, middle = self.samples.groups, (self.n + 1) / 2
        squares = long_sum(len(groups), lambda k: value(groups[k].n) * (value(self.mean_ranks[k]) - middle) ** 2)
        note = "The sum of n (mean rank - overall mean rank)^2, over the variance of all the ranks"
        return [
            step(f"Rank all {self.n:,} values together. Tied values share the mean of their ranks."),
            step(note, symbol("H"), squares / self.rank_variance, self.statistic),
            self._curve.p_step(self.statistic),
        ]

    def _figures(self) -> dict[str, Any]:
        groups = [dict(zip(("name", "n", "median", "mean_rank"), row, strict=True)) for row in self._rows()]
        return super()._figures() | {"groups": groups}
