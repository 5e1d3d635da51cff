"""Every family's contenders on the same folds, and the choice among them."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ogive.analysis.arena import Arena
from ogive.analysis.contenders import BASELINE, Contender
from ogive.analysis.errors import Coverage, Errors, interval_coverage
from ogive.assess.paired import Difference, Judge
from ogive.core.arrays import Floats
from ogive.core.errors import ModelError
from ogive.core.metrics import METRICS, Metric, brier_losses, mean_and_error, squared_errors, t_multiplier
from ogive.data.folds import Folds
from ogive.models.entry import Tier
from ogive.models.performance import Figure95, HeldOut
from ogive.models.sample import Sample

# Scores this close, relative to their size, are of models that are the same but for a solver's tolerance.
ROUNDING = 1e-4
# Errors that are close in time are alike, so a series counts as this many draws.
SPELLS = 15
# A lead matters once it is this share of a loss, or a point of accuracy or AUC.
NOTABLE = 0.03


@dataclass(frozen=True, slots=True)
class Standing:
    """A contender's held-out estimates, its score on each metric, and how far it is behind the top score."""

    contender: Contender
    held_out: HeldOut
    scores: dict[str, float]
    behind: Difference
    behind_baseline: Difference


@dataclass(frozen=True, kw_only=True)
class Contest:
    """`standings` are simplest first, and `skipped` gives the reason for each contender that has none.

    `runners_up` are the second best, and those that tie with it.
    """

    sample: Sample
    metric: str
    metrics: dict[str, Metric]
    folds: Folds
    deadline: float
    overlap: float
    top_error: float
    standings: dict[str, Standing]
    skipped: dict[str, str]
    runners_up: list[str]

    @property
    def label(self) -> str:
        return self.metrics[self.metric].label

    @cached_property
    def ranking(self) -> list[str]:
        return sorted(self.standings, key=lambda name: self.standings[name].behind.value)

    @property
    def top(self) -> str:
        return self.ranking[0]

    @cached_property
    def chosen(self) -> str:
        """The simplest model within one standard error of the top score. Of equally simple ones, the best."""
        near = [name for name in self.ranking if self.standings[name].behind.value <= self.allowance(name)]
        return min(near, key=lambda name: self.standings[name].contender.entry.tier)

    @property
    def standing(self) -> Standing:
        """The chosen model's."""
        return self.standings[self.chosen]

    @cached_property
    def errors(self) -> Errors:
        """The chosen model's, row by row."""
        return Errors.of(self.sample, self.standing.held_out)

    @cached_property
    def coverage(self) -> Coverage:
        """How well the chosen model's prediction intervals hold, for a target that is a number."""
        once = self.standing.held_out.once()
        return interval_coverage(self.sample.y[once.rows], once.estimates, self.folds.repeats[0][once.rows])

    def score(self, name: str) -> float:
        return self.standings[name].scores[self.metric]

    def of_tiers(self, lowest: Tier, highest: Tier) -> list[str]:
        """The models in a range of tiers, best first."""
        return [name for name in self.ranking if lowest <= self.standings[name].contender.entry.tier <= highest]

    def allowance(self, name: str) -> float:
        """The standard error of its gap or, if less, of the top score: a model gains nothing by being erratic."""
        return min(self.standings[name].behind.std_error, self.top_error)

    @property
    def tied(self) -> list[str]:
        return [name for name in self.ranking if self.standings[name].behind.tied]

    @cached_property
    def gain(self) -> Figure95:
        """The share of the baseline's squared error that the chosen model removes, going by rows rather than folds."""
        sample, rows = self.sample, self.standings[BASELINE].held_out.rows
        losses = brier_losses if sample.response.classes else squared_errors
        own, plain = (
            losses(sample.y[rows], self.standings[name].held_out.estimates) for name in (self.chosen, BASELINE)
        )
        if not (own.any() and plain.any()):
            return Figure95(*[float(plain.any())] * 3)
        units = rows if sample.groups is None else sample.groups[rows]
        if sample.times is not None:
            units = np.searchsorted(np.sort(sample.times[rows]), sample.times[rows]) * SPELLS // len(rows)
        # On the log scale, a few large errors that both make do not swamp the ratio.
        error = mean_and_error(own / own.mean() - plain / plain.mean(), units)[1]
        reach = min(t_multiplier(max(len(np.unique(units)) - 1, 1)) * np.nan_to_num(error, nan=np.inf), 50)
        return Figure95(*(1 - own.mean() / plain.mean() * np.exp([0, reach, -reach])).tolist())

    def clear_lead(self, metric: str) -> bool:
        """Whether another metric's winner leads the top model by enough to matter, and by more than its error."""
        scale, names = self.metrics[metric], (self.top, self.winner(metric))
        judge = Judge(self.sample.y, self.folds.splits)
        ends = np.cumsum([len(split.test) for split in self.folds.splits])[:-1]
        gap = judge.difference(scale, *(np.split(self.standings[name].held_out.estimates, ends) for name in names))
        size = 1 / 3 if scale.higher_is_better else abs(self.standings[self.top].scores[metric])
        return gap.value > max(gap.std_error, NOTABLE * size)

    def winner(self, metric: str) -> str:
        """The model with the best score by any of the metrics."""
        sign = -1 if self.metrics[metric].higher_is_better else 1
        return min(self.ranking, key=lambda name: sign * self.standings[name].scores[metric])

    def leaderboard(self) -> pd.DataFrame:
        rows = {}
        for name in self.ranking:
            scores, behind = self.standings[name].scores, self.standings[name].behind
            gap = {
                "difference": behind.value,
                "std_error": behind.std_error,
                "lower": behind.lower,
                "upper": behind.upper,
            }
            rows[name] = {"score": scores[self.metric], **scores, **gap, "tied": behind.tied}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")


def metrics_for(sample: Sample) -> dict[str, Metric]:
    """The metrics that suit the target, the default first. Given costs, answers are judged at their threshold."""
    suited = {name: metric for name, metric in METRICS.items() if metric.for_classes == bool(sample.response.classes)}
    costs, event = sample.spec.costs, sample.response.event
    if costs is None:
        return suited
    cost = Metric("cost a row", True, lambda truth, chances: costs.losses(truth == event, chances[:, event]))
    right = replace(suited["accuracy"], rows=lambda truth, chances: (sample.schema.decide(chances) == truth) * 1.0)
    return {"cost": cost, **suited, "accuracy": right}


def hold_contest(arena: Arena, entrants: Sequence[Contender], metric: str, executor: Executor | None) -> Contest:
    skipped = {contender.name: contender.entry.skipped for contender in entrants if contender.entry.skipped}
    running = [contender for contender in entrants if not contender.entry.skipped]
    finished: dict[str, tuple[Contender, list[Floats]]] = {}
    for contender, outcome in zip(running, arena.run(running, executor, "Comparing models"), strict=True):
        if isinstance(outcome, str):
            skipped[contender.name] = outcome
        else:
            finished[contender.name] = (contender, outcome)
    if BASELINE not in finished:
        raise ModelError(f"The rows cannot be cross-validated: {skipped[BASELINE]}.")
    judge, suited = Judge(arena.sample.y, arena.splits), metrics_for(arena.sample)
    standings = _standings(judge, finished, suited, metric)
    top, *others = sorted(standings, key=lambda name: standings[name].behind.value)
    second, *rest = others or [top]
    close = [name for name in rest if judge.difference(suited[metric], finished[name][1], finished[second][1]).tied]
    return Contest(
        sample=arena.sample,
        metric=metric,
        metrics=suited,
        folds=arena.folds,
        deadline=arena.deadline,
        overlap=judge.overlap,
        top_error=judge.uncertainty(suited[metric], finished[top][1]).std_error,
        standings=standings,
        runners_up=[second, *close],
        skipped=skipped,
    )


def _standings(
    judge: Judge, finished: dict[str, tuple[Contender, list[Floats]]], suited: dict[str, Metric], key: str
) -> dict[str, Standing]:
    metric, plain = suited[key], finished[BASELINE][1]
    scores = {name: {k: judge.score(other, own) for k, other in suited.items()} for name, (_, own) in finished.items()}
    top = finished[(max if metric.higher_is_better else min)(scores, key=lambda name: scores[name][key])][1]
    noise = ROUNDING * min(abs(own[key]) for own in scores.values())

    def behind(own: list[Floats], other: list[Floats]) -> Difference:
        gap = judge.difference(metric, own, other)
        return Difference(0.0, 0.0, 0.0, 0.0) if max(abs(gap.value), gap.std_error) < noise else gap

    return {
        name: Standing(contender, judge.held_out(own), scores[name], behind(own, top), behind(own, plain))
        for name, (contender, own) in finished.items()
    }
