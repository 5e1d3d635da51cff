"""Fits to some rows that are tested on others, and their scores."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.assess.paired import Difference, Judge, Marks
from ogive.assess.scoring import smoothed, smoothing_needed
from ogive.assess.validation.entrants import Entrant, Field
from ogive.core import metrics, pool
from ogive.core.arrays import Array, Floats, Indices
from ogive.core.errors import ModelError, OgiveError
from ogive.core.metrics import METRICS
from ogive.core.seeds import stream
from ogive.models.performance import Figure95

# Training error is measured on this many rows of a fold, or on as many as are tested if that is more.
TRAINING_ROWS_SCORED = 2000


@dataclass(frozen=True, slots=True)
class Trial:
    """The rows to learn from, those of them to score, and the rows to test on."""

    train: Indices
    scored: Indices
    test: Indices

    @classmethod
    def of(cls, train: Indices, test: Indices, seed: int) -> Trial:
        most = max(TRAINING_ROWS_SCORED, len(test))
        if len(train) <= most:
            return cls(train, train, test)
        return cls(train, np.sort(stream(seed, "training rows").choice(train, most, replace=False)), test)


def _attempt(task: tuple[Entrant, Trial]) -> Floats | str:
    """Estimates for the test rows and then the scored ones, or why there are none."""
    entrant, trial = task
    try:
        estimates = entrant.estimates(trial.train, np.concatenate([trial.test, trial.scored]))
    except OgiveError as error:
        return str(error)
    return estimates if np.isfinite(estimates).all() else "Some predictions are not finite. Simplify the model."


def attempt_all(tasks: Sequence[tuple[Entrant, Trial]], executor: Executor | None, label: str) -> list[Floats | str]:
    return pool.run(_attempt, tasks, label) if executor is None else pool.run_on(executor, _attempt, tasks, label)


@dataclass(frozen=True, eq=False)
class Record:
    """One model's estimates in each trial: for the test rows, then for the training rows that are scored."""

    judge: Judge
    truth: Array
    trials: Sequence[Trial]
    estimates: Sequence[Floats]
    _marks: dict[str, Marks] = dataclasses.field(default_factory=dict, init=False)

    @cached_property
    def held(self) -> list[Floats]:
        return [own[: len(trial.test)] for trial, own in zip(self.trials, self.estimates, strict=True)]

    @cached_property
    def smoothing(self) -> float:
        if self.estimates[0].ndim == 1:
            return 0.0
        truth = self.truth[np.concatenate([trial.test for trial in self.trials])]
        return smoothing_needed(truth, np.concatenate(self.held), round(self.rows))

    @property
    def rows(self) -> float:
        """The mean number of training rows."""
        return float(np.mean([len(trial.train) for trial in self.trials]))

    def _ready(self, key: str, estimates: Sequence[Floats]) -> Sequence[Floats]:
        return [smoothed(own, self.smoothing) for own in estimates] if key == "log_loss" else estimates

    def marks(self, key: str) -> Marks:
        if key not in self._marks:
            self._marks[key] = self.judge.marks(METRICS[key], self._ready(key, self.held))
        return self._marks[key]

    def score(self, key: str) -> float:
        return self.marks(key).score

    def behind(self, other: Record, key: str) -> Difference:
        return self.judge.between(self.marks(key), other.marks(key))

    def fold_scores(self, key: str) -> Floats:
        pairs = zip(self.trials, self._ready(key, self.held), strict=True)
        return np.array([METRICS[key].score(self.truth[trial.test], own) for trial, own in pairs])

    def training_scores(self, key: str) -> Floats:
        pairs = zip(self.trials, self._ready(key, self.estimates), strict=True)
        return np.array([METRICS[key].score(self.truth[t.scored], own[len(t.test) :]) for t, own in pairs])

    def training(self, key: str) -> float:
        scores = self.training_scores(key)
        return float(np.nanmean(scores)) if np.isfinite(scores).any() else np.nan

    def interval(self, key: str) -> Figure95:
        metric = METRICS[key]
        gap = self.judge.between(self.marks(key), self.judge.perfect(metric))
        score = self.score(key)
        margin = (gap.upper - gap.lower) / 2
        lower = score - margin if key == "r_squared" else max(score - margin, 0.0)
        upper = min(score + margin, 1.0) if metric.higher_is_better else score + margin
        # Folds that agree prove no more than the rows do.
        if key in ("accuracy", "auc") and 0 <= score <= 1 and margin < 1e-12:
            rows = len(self.truth) if key == "accuracy" else int(np.bincount(self.truth).min())
            lower, upper = metrics.wilson_interval(score, rows)
        return Figure95(score, lower, upper)


class BaselineRecord(Record):
    """The training rows' mean, or their shares of the classes."""

    @classmethod
    def of(cls, judge: Judge, truth: Array, classes: int, trials: Sequence[Trial]) -> BaselineRecord:
        estimates = []
        for trial in trials:
            known, rows = truth[trial.train], len(trial.test) + len(trial.scored)
            average = np.bincount(known, minlength=classes) / len(known) if classes else known.mean()
            estimates.append(np.broadcast_to(average, (rows, *np.shape(average))))
        return cls(judge, truth, trials, estimates)

    def score(self, key: str) -> float:
        # Pooled over tiny folds, its shares would rank the rows backwards.
        return 0.5 if key == "auc" else super().score(key)


def run_folds(field: Field, seed: int, executor: Executor | None) -> tuple[dict[str, Record], Record]:
    """Each entrant's record on the field's folds, and the baseline's."""
    sample, splits = field.sample, field.folds.splits
    judge = Judge(sample.y, splits)
    trials = [Trial.of(split.train, split.test, seed) for split in splits]
    tasks = [(entrant, trial) for entrant in field.entrants.values() for trial in trials]
    outcomes, records = iter(attempt_all(tasks, executor, "Cross-validating")), {}
    for name in field.entrants:
        estimates = []
        for trial in trials:
            if isinstance(outcome := next(outcomes), str):
                raise ModelError(f"In a fold, {name} could not be refitted on {len(trial.train):,} rows. {outcome}")
            estimates.append(outcome)
        records[name] = Record(judge, sample.y, trials, estimates)
    return records, BaselineRecord.of(judge, sample.y, len(sample.response.classes), trials)
