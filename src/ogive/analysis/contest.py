"""Every family's contenders on the same folds, and the choice among them."""

from __future__ import annotations

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ogive.assess.paired import Difference, Judge
from ogive.core import pool
from ogive.core.arrays import Floats
from ogive.core.errors import ModelError, OgiveError, suggest
from ogive.core.metrics import METRICS, Metric
from ogive.data.folds import Folds
from ogive.models.lineup import LINEUP, family
from ogive.models.model import Entry, Model
from ogive.models.performance import HeldOut
from ogive.models.sample import Sample, prepare

BASELINE = "baseline"
FOLDS = 5
MOST_ROWS_SIDE_BY_SIDE = 75_000
# Scores this close, relative to their size, come from models that are the same but for rounding.
ROUNDING = 1e-10
# Rows times columns times classes.
LARGE_TABLE = 4_000_000


@dataclass(frozen=True, slots=True)
class Contender:
    entry: Entry
    family: type[Model[Any, Any]]
    sample: Sample


@dataclass(frozen=True, slots=True)
class Standing:
    """A contender's held-out estimates, its score on each metric, and how far it is behind the top score."""

    contender: Contender
    held_out: HeldOut
    scores: dict[str, float]
    behind: Difference
    behind_baseline: Difference


@dataclass(frozen=True, slots=True, kw_only=True)
class Contest:
    """`standings` are simplest first, and `skipped` gives the reason for each contender that has none."""

    metric: str
    metrics: dict[str, Metric]
    folds: Folds
    overlap: float
    standings: dict[str, Standing]
    skipped: dict[str, str]

    @property
    def label(self) -> str:
        return self.metrics[self.metric].label

    @property
    def ranking(self) -> list[str]:
        return sorted(self.standings, key=lambda name: self.standings[name].behind.value)

    @property
    def top(self) -> str:
        return self.ranking[0]

    @property
    def chosen(self) -> str:
        """The simplest model within one standard error of the top score."""
        return next(name for name, own in self.standings.items() if own.behind.value <= own.behind.std_error)

    @property
    def tied(self) -> list[str]:
        return [name for name in self.ranking if self.standings[name].behind.tied]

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


def contenders(sample: Sample, names: Sequence[str] | None) -> list[Contender]:
    """Each family's entries, on the same rows, with missing values routed where it can and imputed elsewhere."""
    routed = prepare(sample.whole, replace(sample.spec, missing="route"))
    found = [
        Contender(entry, kind, routed if kind.default_missing == "route" else sample)
        for kind in map(family, LINEUP)
        for entry in kind.entries(sample)
    ]
    known = [contender.entry.name for contender in found]
    for name in names or ():
        if name not in known:
            raise ModelError(f"There is no model {name!r} to compare for this target. {suggest(str(name), known)}")
    return [contender for contender in found if names is None or contender.entry.name in (BASELINE, *names)]


def metrics_for(sample: Sample) -> dict[str, Metric]:
    """The metrics that suit the target, the default first. Given costs, answers are judged at their threshold."""
    suited = {name: metric for name, metric in METRICS.items() if metric.for_classes == bool(sample.response.classes)}
    costs, event = sample.spec.costs, sample.response.event
    if costs is None:
        return suited
    cost = Metric("cost a row", True, lambda truth, chances: costs.losses(truth == event, chances[:, event]))
    right = replace(suited["accuracy"], rows=lambda truth, chances: (sample.schema.decide(chances) == truth) * 1.0)
    return {"cost": cost, **suited, "accuracy": right}


def folds_for(sample: Sample) -> Folds:
    """Small tables are split more often, since one split of them is mostly luck."""
    is_large = sample.n > 20_000 or sample.n * len(sample.design.variables) * sample.response.outputs > LARGE_TABLE
    repeats = 1 if is_large or sample.spec.time else 2 if sample.n > 1000 else 3
    return sample.folds(FOLDS, repeats)


def hold_contest(entrants: Sequence[Contender], metric: str, budget: float | None) -> Contest:
    sample = entrants[0].sample
    folds, deadline = folds_for(sample), None if budget is None else time.monotonic() + budget
    skipped = {contender.entry.name: contender.entry.skipped for contender in entrants if contender.entry.skipped}
    running, splits = [contender for contender in entrants if not contender.entry.skipped], folds.splits
    failures: dict[str, tuple[int, str]] = {}

    def trial(task: tuple[Contender, int]) -> Floats | str:
        contender, fold = task
        # One failure rules a model out. Earlier folds still run, so the reason given never depends on the threads.
        failed_in, reason = failures.get(contender.entry.name, (fold, ""))
        if failed_in < fold:
            return reason
        if deadline is not None and time.monotonic() > deadline and contender.entry.name != BASELINE:
            return "the time budget ran out"
        try:
            return contender.family.trial(contender.sample, contender.entry.options, splits[fold])
        except OgiveError as error:
            reason = f"it failed in a fold ({str(error).partition('. ')[0].rstrip('.')})"
            failures[contender.entry.name] = (fold, reason)
            return reason

    # On many rows each fit keeps the cores busy by itself, and one at a time takes far less memory.
    each = pool.in_turn if sample.n > MOST_ROWS_SIDE_BY_SIDE else pool.run
    outcomes = each(trial, itertools.product(running, range(len(splits))), "Comparing models")
    finished: dict[str, tuple[Contender, list[Floats]]] = {}
    for position, contender in enumerate(running):
        own = outcomes[position * len(splits) : (position + 1) * len(splits)]
        if reasons := [outcome for outcome in own if isinstance(outcome, str)]:
            skipped[contender.entry.name] = reasons[0]
        else:
            finished[contender.entry.name] = (contender, [outcome for outcome in own if not isinstance(outcome, str)])
    if BASELINE not in finished:
        raise ModelError(f"The rows cannot be cross-validated: {skipped[BASELINE]}.")
    judge, suited = Judge(sample.y, splits), metrics_for(sample)
    return Contest(
        metric=metric,
        metrics=suited,
        folds=folds,
        overlap=judge.overlap,
        standings=_standings(judge, finished, suited, metric),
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
        name: Standing(
            contender,
            judge.held_out(own),
            scores[name],
            behind(own, top),
            behind(own, plain),
        )
        for name, (contender, own) in finished.items()
    }
