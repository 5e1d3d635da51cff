"""`og.cross_validate`: one model's error on rows that it had not seen."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.assess.paired import Difference
from ogive.assess.scoring import chosen_metric, metrics_for
from ogive.assess.validation.base import NAME, Validated
from ogive.assess.validation.entrants import field_of
from ogive.assess.validation.trials import Record, run_folds
from ogive.assess.validation.verdict import Fit, Verdict
from ogive.core import pool
from ogive.core.blocks import Block, Check, Grid
from ogive.core.metrics import METRICS
from ogive.core.wording import alike, compact, listing
from ogive.core.working import Step, step
from ogive.data.table import Data
from ogive.models.other_rows import GivenModel, as_model
from ogive.models.spec import FoldChoice

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CrossValidation(Validated):
    """The result of `og.cross_validate`."""

    method = "Cross-validation"

    record: Record
    plain: Record

    @cached_property
    def score(self) -> float:
        """The held-out score on `metric`."""
        return self.record.score(self.metric)

    @cached_property
    def interval(self) -> tuple[float, float]:
        found = self.record.interval(self.metric)
        return found.lower, found.upper

    @property
    def training(self) -> float:
        """The same score on the rows that each fit learnt from."""
        return self.record.training(self.metric)

    @property
    def baseline(self) -> float:
        return self.plain.score(self.metric)

    @cached_property
    def difference(self) -> Difference:
        """How much worse than the baseline it scores: below zero is better."""
        return self.record.behind(self.plain, self.metric)

    @cached_property
    def _fit(self) -> Fit:
        return Fit.of(self.record, self.plain)

    @property
    def _learns(self) -> bool:
        return self.field.entrants[NAME].fixed is None

    @property
    def verdict(self) -> Verdict:
        return self._fit.verdict()

    @property
    def folds(self) -> pd.DataFrame:
        """For each fold of each repeat: its rows, and its `training`, `held_out` and `baseline` scores."""
        record = self.record
        each = len(self.record.trials) // len(self.field.folds.repeats)
        repeat, fold = np.divmod(np.arange(len(record.trials)), each)
        columns = {
            "rows": [len(trial.test) for trial in record.trials],
            "training": record.training_scores(self.metric),
            "held_out": record.fold_scores(self.metric),
            "baseline": self.plain.fold_scores(self.metric),
        }
        return pd.DataFrame(columns, pd.MultiIndex.from_arrays([repeat + 1, fold + 1], names=["repeat", "fold"]))

    @property
    def predictions(self) -> pd.DataFrame:
        """Each tested row's held-out mean or class probabilities, from the first repeat, under its index."""
        sample = self.field.sample
        held = self.record.judge.held_out(self.record.held).once()
        columns = pd.Index(sample.response.classes or ["prediction"])
        return pd.DataFrame(held.estimates, sample.table.index.take(held.rows), columns)

    @cached_property
    def _table(self) -> pd.DataFrame:
        rows = {}
        for key in metrics_for(self.field.sample.response):
            held = self.record.interval(key)
            rows[key] = [held.value, held.lower, held.upper, self.record.training(key), self.plain.score(key)]
        columns = ["held_out", "lower", "upper", "training", "baseline"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("metric")

    def table(self) -> pd.DataFrame:
        """By metric: the `held_out` score with its 95% interval, then `training` and `baseline`."""
        return self._table.copy()

    @property
    def conclusion(self) -> str:
        verdicts = {
            "overfit": "It is overfit: it does much better on the rows it learnt from",
            "underfit": "It is underfit: it does poorly even on the rows it learnt from",
            "balanced": "It shows no clear sign of overfitting, given its score on the rows it learnt from",
        }
        # Figures that are to be compared are rounded alike.
        *_, baseline, training = alike(self.score, *self.interval, self.baseline, self.training)
        verdict = f" {verdicts[self.verdict]} ({training})." if self._learns else ""
        return (
            f"On {self._new_rows}, its {self._label} is estimated at "
            f"{self._with_interval(self.score, *self.interval)}, "
            f"against {baseline} for ignoring the predictors.{verdict}"
        )

    def _body(self) -> Sequence[Block]:
        rows = []
        for key, *scores in self._table.itertuples():
            held, low, high, training, baseline = alike(*scores)
            rows.append([METRICS[key].label, held, f"{low} to {high}", training, baseline])
        return [Grid(["", "held out", "95% interval", "training", "baseline"], rows)]

    def _remarks(self) -> list[str]:
        return self._fold_remarks({NAME: self.record})

    def _run_checks(self) -> Sequence[Check]:
        return [self._beats("It", self.difference), *[self._fit.check()] * self._learns, *self._fold_checks()]

    def _steps(self) -> Sequence[Step]:
        each = listing(map(compact, self.record.fold_scores(self.metric)), most=12)
        return [
            step(f"The {self._label} of each fold, from a fit to other rows: {each}"),
            step("Over all the held-out rows", self.score),
            step("The baseline's, on the same folds", self.baseline),
            *self._difference_steps("How much worse than the baseline", self.difference, self.record.judge.overlap),
        ]

    def _figures(self) -> dict[str, Any]:
        names = ("metric", "score", "interval", "training", "baseline", "difference", "verdict", "folds")
        return {name: getattr(self, name) for name in names}

    def plot(self) -> Figure:
        from ogive.core import figures

        figure, (axes,) = figures.panels()
        folds = self.folds
        tints = {"training": figures.ORANGE, "held_out": figures.BLUE, "baseline": figures.GREY}
        for position, (column, tint) in enumerate(tints.items()):
            figures.scatter(axes, position + np.linspace(-0.15, 0.15, len(folds)), folds[column].to_numpy(), tint)
        axes.hlines(
            [self.training, self.score, self.baseline], np.arange(3) - 0.25, np.arange(3) + 0.25, list(tints.values())
        )
        axes.set_xticks(range(3), ["training rows", "held-out rows", "baseline, held out"])
        figures.name_axes(axes, "", self._label, f"Each fold's {self._label}: {self.verdict}")
        return figure


def cross_validate(
    model: GivenModel,
    data: Data = None,
    *,
    folds: FoldChoice | None = None,
    repeats: int = 1,
    group: str | None = None,
    time: str | None = None,
    metric: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> CrossValidation:
    """Test a model on each fold after refitting it, with its scaling and tuning, to the others.

    It uses the model's own rows, `group=` and `time=` unless given others. `folds` is a count (10 by
    default), a column, or a label for each row. `metric` is log loss or RMSE by default.
    """
    metric = chosen_metric(metric, as_model(model).response)
    with pool.using(threads):
        field = field_of(
            {NAME: model}, data, folds=folds, usual_folds=10, repeats=repeats, group=group, time=time, seed=seed
        )
        records, plain = run_folds(field, seed, executor)
    return CrossValidation(field=field, metric=metric, record=records[NAME], plain=plain)
