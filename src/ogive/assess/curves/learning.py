"""`og.learning_curve`: training and held-out error against the number of training rows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.assess.paired import Difference, Judge
from ogive.assess.scoring import chosen_metric
from ogive.assess.validation.base import NAME, Validated
from ogive.assess.validation.entrants import field_of
from ogive.assess.validation.trials import BaselineRecord, Record, Trial, attempt_all
from ogive.assess.validation.verdict import Fit, Verdict
from ogive.core import pool
from ogive.core.arrays import Indices
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import ModelError, require_count, require_number
from ogive.core.seeds import stream
from ogive.core.wording import alike, listing, number
from ogive.core.working import Step, step
from ogive.data.folds import Split
from ogive.data.table import Data
from ogive.models.other_rows import GivenModel, as_model
from ogive.models.sample import Sample
from ogive.models.spec import FoldChoice, tuning_values

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHARES = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0)
FEWEST_ROWS = 8
# A smaller gain than this share of the score is not worth twice the rows.
NOTABLE_GAIN = 0.01


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LearningCurve(Validated):
    """The result of `og.learning_curve`. `skipped` has the sizes at which the model could not be fitted."""

    method = "Learning curve"

    records: Sequence[Record]
    plain: Record
    skipped: dict[int, str]

    @cached_property
    def _table(self) -> pd.DataFrame:
        held = [record.interval(self.metric) for record in self.records]
        columns = {
            "training": [record.training(self.metric) for record in self.records],
            "held_out": [score.value for score in held],
            "lower": [score.lower for score in held],
            "upper": [score.upper for score in held],
        }
        return pd.DataFrame(columns, pd.Index([round(record.rows) for record in self.records], name="rows"))

    def table(self) -> pd.DataFrame:
        """By training `rows`: the `training` score, and the `held_out` one with its interval."""
        return self._table.copy()

    @property
    def _half(self) -> Record:
        return min(self.records[:-1], key=lambda record: abs(record.rows - self.records[-1].rows / 2))

    @cached_property
    def gain(self) -> Difference:
        """How much the held-out score improves from about half the largest size to all of it."""
        return self._half.behind(self.records[-1], self.metric)

    @cached_property
    def _fit(self) -> Fit:
        return Fit.of(self.records[-1], self.plain)

    @property
    def verdict(self) -> Verdict:
        """At the largest size."""
        return self._fit.verdict()

    @property
    def conclusion(self) -> str:
        gain, last = self.gain, self.records[-1]
        notable = NOTABLE_GAIN * abs(last.score(self.metric))
        if gain.lower > 0 and gain.value > notable:
            outlook = "The curve has not levelled off, so more rows are likely to help."
        elif gain.upper < 5 * notable:
            outlook = "The curve has about levelled off, so other columns or another model offer more than more rows."
        else:
            outlook = "These rows cannot show whether more of them would help."
        return (
            f"Going from {self._half.rows:,.0f} training rows to {last.rows:,.0f} is estimated to improve the "
            f"{self._label} on {self._new_rows} by {self._with_interval(gain.value, gain.lower, gain.upper)}. {outlook}"
        )

    def _body(self) -> Sequence[Block]:
        rows = []
        for size, training, *scores in self._table.itertuples():
            held, low, high = alike(*scores)
            rows.append([f"{size:,}", number(training), held, f"{low} to {high}"])
        note = f"Ignoring the predictors gives {number(self.plain.score(self.metric))}."
        return [Grid(["rows", f"training {self._label}", "held out", "95% interval"], rows, "rrrr", note)]

    def _remarks(self) -> list[str]:
        said = self._fold_remarks({NAME: max(self.records, key=lambda record: record.smoothing)})
        if self.skipped:
            said.append(
                f"It could not be fitted to {listing(self.skipped, joiner='or')} rows. "
                f"{self.skipped[max(self.skipped)]}"
            )
        return said

    def _run_checks(self) -> Sequence[Check]:
        return [self._fit.check(), *self._fold_checks()]

    def _steps(self) -> Sequence[Step]:
        ends = [
            step(f"Held-out {self._label} with {r.rows:,.0f} rows", r.score(self.metric))
            for r in (self._half, self.records[-1])
        ]
        return [*ends, *self._difference_steps("The improvement", self.gain, self.plain.judge.overlap)]

    def _figures(self) -> dict[str, Any]:
        return {"metric": self.metric, "gain": self.gain, "verdict": self.verdict}

    def plot(self) -> Figure:
        from ogive.assess.curves.plots import scores_by_rows

        return scores_by_rows(self._table, self.plain.score(self.metric), self._label)


def _joining_order(sample: Sample, train: Indices, random: np.random.Generator) -> Indices:
    """Training rows in the order they join: latest first, group by group, or with classes in step."""
    rows = random.permutation(train)
    if sample.times is not None:
        turn = -sample.times[rows]
    elif sample.groups is not None:
        turn = random.random(sample.groups.max() + 1)[sample.groups[rows]]
    elif sample.response.classes:
        classes = sample.y[rows]
        turn = pd.Series(classes).groupby(classes).cumcount().to_numpy() / np.bincount(classes)[classes]
    else:
        return rows
    return rows[np.argsort(turn, kind="stable")]


def _sizes(given: object, available: Sequence[int]) -> list[list[int]]:
    """For each size, rising, the rows to use in each split."""
    least, sizes = min(available), {}
    for size in tuning_values("sizes", given) or [s for s in SHARES if s * np.mean(available) >= FEWEST_ROWS]:
        if require_number("sizes", size, strict=True) <= 1:
            rows = [min(max(math.ceil(size * most), 2), most) for most in available]
        else:
            rows = [require_count("sizes", size, least=2, most=least)] * len(available)
        sizes[round(float(np.mean(rows)))] = rows
    if len(sizes) < 2:
        raise ModelError(
            f"A curve needs two different sizes, and the folds train on {least:,} rows. Give more rows, or sizes=."
        )
    return [sizes[size] for size in sorted(sizes)]


def _rounds(sample: Sample, splits: Sequence[Split], sizes: object, seed: int) -> list[list[Trial]]:
    """For each size, a trial on each split. A larger one keeps the rows of a smaller."""
    orders = [_joining_order(sample, s.train, stream(seed, "learning curve", k)) for k, s in enumerate(splits)]
    return [
        [Trial.of(np.sort(orders[k][:n]), splits[k].test, seed) for k, n in enumerate(rows)]
        for rows in _sizes(sizes, [len(order) for order in orders])
    ]


def learning_curve(
    model: GivenModel,
    data: Data = None,
    *,
    sizes: Iterable[float] | None = None,
    folds: FoldChoice | None = None,
    repeats: int = 1,
    group: str | None = None,
    time: str | None = None,
    metric: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> LearningCurve:
    """Cross-validate a model on growing parts of each fold's training rows, to see whether more would help.

    `sizes` are counts of rows, or shares up to 1. There are 5 folds by default, and the other options are
    those of `og.cross_validate`.
    """
    if not as_model(model).n:
        raise ModelError("This model was not learnt from rows, so it has no learning curve. Use og.evaluate.")
    metric = chosen_metric(metric, as_model(model).response)
    with pool.using(threads):
        field = field_of(
            {NAME: model}, data, folds=folds, usual_folds=5, repeats=repeats, group=group, time=time, seed=seed
        )
        sample, splits = field.sample, field.folds.splits
        rounds = _rounds(sample, splits, sizes, seed)
        tasks = [(field.entrants[NAME], trial) for trials in rounds for trial in trials]
        outcomes = iter(attempt_all(tasks, None, "Fitting on more and more rows"))
    judge, records, skipped = Judge(sample.y, splits), [], {}
    for trials in rounds:
        own = [next(outcomes) for _ in trials]
        record = Record(judge, sample.y, trials, [found for found in own if not isinstance(found, str)])
        if reasons := [found for found in own if isinstance(found, str)]:
            skipped[round(record.rows)] = reasons[0]
        else:
            records.append(record)
    if len(records) < 2:
        raise ModelError(f"The model could not be refitted on {max(skipped):,} rows. {skipped[max(skipped)]}")
    plain = BaselineRecord.of(judge, sample.y, len(sample.response.classes), records[-1].trials)
    return LearningCurve(field=field, metric=metric, records=records, plain=plain, skipped=skipped)
