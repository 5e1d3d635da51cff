"""`og.compare`: several models on the same folds, with paired differences."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from ogive.assess.paired import Difference
from ogive.assess.scoring import chosen_metric, metrics_for
from ogive.assess.validation.base import Validated
from ogive.assess.validation.entrants import field_of
from ogive.assess.validation.trials import Record, run_folds
from ogive.assess.validation.verdict import Fit
from ogive.core import pool
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import ModelError, suggest
from ogive.core.metrics import METRICS
from ogive.core.wording import alike, fixed, listing, number, shorten
from ogive.core.working import Step, step
from ogive.data.table import Data
from ogive.models.baseline import Baseline
from ogive.models.model import Model
from ogive.models.other_rows import GivenModel, as_model
from ogive.models.spec import FoldChoice

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BASELINE = "baseline"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Validated):
    """The result of `og.compare`."""

    method = "Comparison of models"

    records: dict[str, Record]

    @cached_property
    def _ranking(self) -> list[str]:
        sign = -1 if METRICS[self.metric].higher_is_better else 1
        return sorted(self.records, key=lambda name: sign * self.records[name].score(self.metric))

    @property
    def winner(self) -> str:
        """The name of the top score, which may be "baseline". Others may tie with it."""
        return self._ranking[0]

    @property
    def best(self) -> Model[Any, Any]:
        """The model with the top score, as it was given."""
        if self.winner == BASELINE:
            return Baseline.train(self.field.sample, Baseline.options_type())
        return self.field.entrants[self.winner].model

    @property
    def tied(self) -> list[str]:
        """The winner, and each model whose interval for the difference from it includes zero."""
        return [name for name in self._ranking if self._behind[name].tied]

    def difference(self, name: str, against: str) -> Difference:
        """How much worse `name` scores than `against`, with `.value .std_error .lower .upper .tied`."""
        for given in (name, against):
            if not isinstance(given, str) or given not in self.records:
                raise ModelError(f"No model here is named {given!r}. {suggest(str(given), self.records)}")
        return self.records[name].behind(self.records[against], self.metric)

    @cached_property
    def _behind(self) -> dict[str, Difference]:
        return {name: self.difference(name, self.winner) for name in self._ranking}

    @cached_property
    def _fits(self) -> dict[str, Fit]:
        return {name: Fit.of(own, self.records[BASELINE]) for name, own in self.records.items()}

    @cached_property
    def _table(self) -> pd.DataFrame:
        rows = {}
        for name, gap in self._behind.items():
            record = self.records[name]
            outdone_by = None if gap.tied else self._fits[self.winner]
            scores = {key: record.score(key) for key in metrics_for(self.field.sample.response)}
            rows[name] = {
                "score": scores[self.metric],
                **scores,
                "difference": gap.value,
                "std_error": gap.std_error,
                "lower": gap.lower,
                "upper": gap.upper,
                "tied": gap.tied,
                "training": record.training(self.metric),
                "verdict": "" if name == BASELINE else self._fits[name].verdict(outdone_by),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")

    def table(self) -> pd.DataFrame:
        """Best first: scores, the `difference` from the best with its interval, `tied` and `verdict`."""
        return self._table.copy()

    @property
    def conclusion(self) -> str:
        winner, rivals, tied = self.winner, self._ranking[1:], self.tied[1:]
        score = f"{number(self.records[winner].score(self.metric))}{self._units}"
        if winner == BASELINE:
            return (
                f"On {self._new_rows}, no model is estimated to beat ignoring the predictors ({self._label} {score})."
            )
        gap = self._behind[rivals[0]]
        lead = (
            f"On {self._new_rows}, {winner} has the best estimated {self._label}, {score}, ahead of "
            f"{rivals[0]} by {self._with_interval(gap.value, gap.lower, gap.upper)}."
        )
        if BASELINE in tied:
            return f"{lead} It is not clearly better than ignoring the predictors."
        if tied:
            return f"{lead} These rows cannot tell it apart from {listing(tied, joiner='or')}."
        return f"{lead} It is clearly better than {'each of the others' if len(rivals) > 1 else 'that'}."

    def _subject(self) -> str:
        return self.field.sample.response.label

    def _body(self) -> Sequence[Block]:
        second = next(
            key for key in ("auc", "r_squared", "log_loss", "rmse") if key in self._table and key != self.metric
        )
        rows = []
        for name, gap in self._behind.items():
            own = self._table.loc[name].to_dict()
            _, low, high = alike(gap.value, gap.lower, gap.upper)
            standing = "best" if name == self.winner else f"{'tied' if gap.tied else 'worse'} ({low} to {high})"
            other = fixed(own[second], 3) if second != "rmse" else number(own[second])
            scores = [number(own["score"]), other, number(own["training"])]
            rows.append([shorten(name, 24), *scores, standing, own["verdict"]])
        header = ["", self._label, METRICS[second].label, "in training", "behind the best", "fit"]
        return [Grid(header, rows, "lrrrll")]

    def _remarks(self) -> list[str]:
        models = {name: entrant.model for name, entrant in self.field.entrants.items()}
        keyed = [f"{name} ({shorten(model.formula, 60)})" for name, model in models.items()]
        differ = len({model.formula for model in models.values()}) > 1
        return [*([f"The models are {listing(keyed)}."] if differ else []), *self._fold_remarks(self.records)]

    def _run_checks(self) -> Sequence[Check]:
        leader = next(name for name in self._ranking if name != BASELINE)
        beats = self._beats(leader, self.difference(leader, BASELINE))
        return [beats, self._agreement(), *self._fold_checks()]

    def _agreement(self) -> Check:
        for key in metrics_for(self.field.sample.response):
            for name, record in self.records.items():
                if self.records[self.winner].behind(record, key).lower > 0:
                    detail = f"By {METRICS[key].label}, {name} is clearly better than {self.winner}."
                    return Check("Metrics agree", "caution", f"{detail} Choose with metric=.")
        return Check("Metrics agree", "ok", f"No other metric puts a model clearly ahead of {self.winner}.")

    def _steps(self) -> Sequence[Step]:
        steps = [
            step(f"Held-out {self._label} of {name}", self.records[name].score(self.metric)) for name in self._ranking
        ]
        for name in self._ranking[1:]:
            overlap = self.records[name].judge.overlap
            steps += self._difference_steps(f"How far {name} is behind {self.winner}", self._behind[name], overlap)
        return steps

    def _figures(self) -> dict[str, Any]:
        return {"metric": self.metric, "winner": self.winner, "tied": self.tied}

    def plot(self) -> Figure:
        from ogive.core import figures

        table = self._table
        return figures.interval_chart(
            self._ranking,
            *(table[column].to_numpy() for column in ("difference", "lower", "upper")),
            axis=f"{self._label} behind the best, with 95% intervals (blue: tied)",
            title="The models compared",
            tints=[figures.BLUE if tied else figures.GREY for tied in table["tied"]],
        )


def _named(given: Sequence[Any]) -> dict[str, GivenModel]:
    """Names from a dict, or else from the function that fits each model, numbered where it repeats."""
    if len(given) == 1 and isinstance(given[0], list | tuple):
        given = given[0]
    keyed = len(given) == 1 and isinstance(given[0], Mapping)
    models = list(given[0].values() if keyed else given)
    if not models:
        raise ModelError("There are no models to compare. Give some, as in og.compare(first, second).")
    functions = [as_model(model).call().partition("(")[0].removeprefix("og.") for model in models]
    names = [str(name) for name in given[0]] if keyed else functions
    times, met, named = Counter([BASELINE, *names]), Counter[str](), {}
    for name, model in zip(names, models, strict=True):
        met[name] += 1
        named[f"{name} {met[name]}" if times[name] > 1 else name] = model
    return named


def compare(
    *models: GivenModel | Sequence[GivenModel] | Mapping[str, GivenModel],
    data: Data = None,
    folds: FoldChoice | None = None,
    repeats: int = 1,
    group: str | None = None,
    time: str | None = None,
    metric: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> Comparison:
    """Cross-validate models of one response on the same folds, beside a baseline that ignores the predictors.

    Give the models one by one, or as a dict that names them. Differences are paired, and their intervals
    allow for training sets that overlap. The options are those of `og.cross_validate`.
    """
    named = _named(models)
    with pool.using(threads):
        field = field_of(named, data, folds=folds, usual_folds=10, repeats=repeats, group=group, time=time, seed=seed)
        metric = chosen_metric(metric, field.sample.response)
        records, plain = run_folds(field, seed, executor)
    return Comparison(field=field, metric=metric, records={BASELINE: plain, **records})
