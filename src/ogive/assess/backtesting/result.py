"""A backtest's errors, by horizon and against forecasts that need no model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.assess.backtesting.lags import stated_lag
from ogive.assess.backtesting.persistence import FEWEST_UNRELATED, lasting_difference, unrelated
from ogive.assess.backtesting.plan import Plan
from ogive.assess.paired import Difference, Judge, Marks
from ogive.core.arrays import Array, Floats, Indices, spaced
from ogive.core.blocks import Block, Check, Grid, Status
from ogive.core.errors import require_choice
from ogive.core.metrics import Metric, mean_and_error, t_multiplier
from ogive.core.result import Result
from ogive.core.wording import count, listing, number, shorten, unit_suffix, with_interval
from ogive.core.working import Step, call, step, value, words
from ogive.models.sample import Sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MODEL, LAST, SEASONAL = "model", "last_value", "seasonal"
NAMES = {MODEL: "model", LAST: "last-value", SEASONAL: "seasonal"}
_SHOWN, _FEW_ORIGINS, _FEW_UNRELATED = 12, 5, 25


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Backtest(Result):
    """`estimates` holds, for the model and for each simple forecast, one array an origin."""

    method = "Backtest"

    refitted: bool
    name: str
    formula: str
    time: str
    failures: tuple[str, ...]
    sample: Sample
    plan: Plan
    season: int | None
    metric: Metric
    estimates: dict[str, list[Floats]]

    @property
    def _rivals(self) -> list[str]:
        return [name for name in self.estimates if name != MODEL]

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self.sample.y, self.plan.splits)

    @cached_property
    def rows(self) -> Indices:
        """The sample's row behind each forecast."""
        return np.concatenate([split.test for split in self.plan.splits])

    @cached_property
    def _sizes(self) -> Indices:
        return np.array([len(part) for part in self.estimates[MODEL]])

    @cached_property
    def _origins(self) -> Array:
        return np.repeat(self.plan.origins, self._sizes)

    @cached_property
    def _horizons(self) -> Array:
        return np.asarray(self.plan.timeline.steps[self.rows] - self._origins - self.plan.gap)

    @cached_property
    def _pooled(self) -> dict[str, Floats]:
        return {name: np.concatenate(parts) for name, parts in self.estimates.items()}

    @cached_property
    def _times(self) -> pd.Series[Any]:
        return self.sample.table.frame()[self.time]

    @cached_property
    def _marks(self) -> dict[str, Marks]:
        return {name: self._judge.marks(self.metric, parts) for name, parts in self.estimates.items()}

    @property
    def scores(self) -> dict[str, float]:
        """The score of the `model`, `last_value` and perhaps `seasonal` forecasts, over every horizon."""
        return {name: marks.score for name, marks in self._marks.items()}

    @property
    def score(self) -> float:
        return self.scores[MODEL]

    def difference(self, against: str = LAST) -> Difference:
        """How much worse the model scores than the `last_value` or the `seasonal` forecast."""
        require_choice("against", against, self._rivals)
        own, other = self.score, self.scores[against]
        if self.metric.higher_is_better:
            own, other = 1 - own, 1 - other
        gaps, worth = self._gaps[against], self._unrelated_origins(against)
        return lasting_difference(own - other, gaps, worth=worth, overlap=self._judge.overlap, loss=max(own, other))

    @cached_property
    def _gaps(self) -> dict[str, Floats]:
        """For each simple forecast, each origin's pull on the model's gap from it."""
        sizes, pulls = self._sizes, {}
        for name in self._rivals:
            gaps = self._marks[MODEL].swings - self._marks[name].swings
            pulls[name] = (gaps - np.average(gaps, weights=sizes)) * sizes / sizes.mean()
        return pulls

    @cached_property
    def _errors(self) -> Floats:
        """Each forecast less what happened or, for classes, the chance of the event less whether it did."""
        given = self._pooled[MODEL]
        truth = self.sample.y[self.rows]
        event = self.sample.response.event
        return np.asarray(given[:, event] - (truth == event) if self.metric.for_classes else given - truth)

    def _unrelated_origins(self, against: str = LAST) -> float:
        """The errors show persistence that noise hides in the gaps."""
        errors = np.add.reduceat(self._errors, self._sizes.cumsum() - self._sizes) / self._sizes
        return min(unrelated(self._gaps[against]), unrelated(errors))

    @property
    def splits(self) -> pd.DataFrame:
        """For each origin, the first and last times trained on and tested, and the counts of rows."""
        steps, columns = self.plan.timeline.steps, dict[str, Any]()
        parts = {"train": [s.train for s in self.plan.splits], "test": [s.test for s in self.plan.splits]}
        for part, each in parts.items():
            for end, find in (("start", np.argmin), ("end", np.argmax)):
                columns[f"{part}_{end}"] = self._times.iloc[[rows[find(steps[rows])] for rows in each]].array
        return pd.DataFrame(columns | {f"{part}_rows": list(map(len, each)) for part, each in parts.items()})

    @property
    def forecasts(self) -> pd.DataFrame:
        """Every forecast, under its row's index: `time split horizon actual`, then each forecaster's."""
        response, truth = self.sample.response, self.sample.y[self.rows]
        said = {"actual": truth, **self._pooled}
        if response.classes:
            said = {k: response.labels(v if v.ndim == 1 else self.sample.schema.decide(v)) for k, v in said.items()}
        times = self._times.iloc[self.rows]
        split = np.searchsorted(self.plan.origins, self._origins)
        return pd.DataFrame({"time": times.array, "split": split, "horizon": self._horizons, **said}, times.index)

    def table(self) -> pd.DataFrame:
        """By horizon: the count of forecasts, and each forecaster's score."""
        assert self.metric.rows is not None
        truth = self.sample.y[self.rows]
        horizons, which, counts = np.unique(self._horizons, return_inverse=True, return_counts=True)
        means = {k: np.bincount(which, self.metric.rows(truth, given)) / counts for k, given in self._pooled.items()}
        scores = {name: np.sqrt(mean) if self.metric.rooted else mean for name, mean in means.items()}
        return pd.DataFrame({"n": counts, **scores}, pd.Index(horizons, name="horizon"))

    @property
    def n(self) -> int:
        return self.sample.n

    @property
    def dropped(self) -> int:
        return self.sample.schema.dropped

    @property
    def conclusion(self) -> str:
        plan = self.plan
        units = "" if self.metric.for_classes else unit_suffix(self.sample.spec.modelled_units)
        ahead = f"{plan.gap + 1} to " * (plan.horizon > 1) + count(plan.gap + plan.horizon, "step")
        own = f"the model's {self.metric.label} is {number(self.score)}{units}"
        verdicts = " ".join(self._verdict(name)[1] for name in self._rivals)
        return f"Forecasting {self.sample.response.label} {ahead} ahead, {own}. {verdicts}"

    def _verdict(self, name: str) -> tuple[Status, str]:
        gap = self.difference(name)
        rival = f"the {NAMES[name]} forecast's {number(self.scores[name])}"
        if not math.isfinite(gap.std_error):
            return "caution", f"One origin is too few to compare that with {rival}."
        if gap.tied:
            gain = with_interval(-gap.value, -gap.upper, -gap.lower)
            return "caution", f"It is not clearly different from {rival}: the gain is {gain}."
        size = with_interval(abs(gap.value), *sorted([abs(gap.lower), abs(gap.upper)]))
        if gap.value < 0:
            return "ok", f"It beats {rival} by {size}."
        return "failed", f"It is worse than {rival} by {size}."

    def plot(self) -> Figure:
        """The forecasts over time, and the scores by horizon."""
        from ogive.assess.backtesting.plots import overview

        return overview(self)

    def _subject(self) -> str:
        return f"{self.name}, {shorten(self.formula, 80)}"

    def _body(self) -> Sequence[Block]:
        table = self.table()
        shown = table.iloc[spaced(len(table), _SHOWN)]
        rows = [[str(h), f"{n:,}", *map(number, scores)] for h, n, *scores in shown.itertuples()]
        header = ["horizon", "forecasts", *(NAMES[name] for name in self.estimates)]
        return [Grid(header, rows, note=f"Scores are the {self.metric.label}.")]

    def _remarks(self) -> list[str]:
        plan, origins = self.plan, count(len(self.plan.origins), "origin")
        past = "all earlier times" if plan.window is None else f"the last {count(plan.window, 'time')}"
        shared = "Where rows share a time, the simple forecasts use their mean; group= keeps series apart."
        return [
            f"The model was refitted at {origins}, on {past}." if self.refitted else f"It was tested at {origins}.",
            f"A season is {self.season} steps." if self.season else "",
            shared if plan.timeline.repeats else "",
            self.sample.schema.why_dropped.replace(str(self.sample.spec.time), self.time),
        ]

    def _run_checks(self) -> Sequence[Check]:
        details = {"ok": "It does better.", "caution": "It is not clearly better.", "failed": "It does worse."}
        statuses = {name: self._verdict(name)[0] for name in self._rivals}
        checks = [Check(f"Beats {NAMES[name]}", status, details[status]) for name, status in statuses.items()]
        origins = len(self.plan.origins)
        checks.append(self._enough(origins))
        if self.failures:
            where = f"{len(self.failures):,} of {count(origins, 'origin')}"
            detail = f"The fit failed at {where}, where the baseline stood in. Raise initial= or window=."
            checks.append(Check("Fitted throughout", "failed", f"{detail} {self.failures[0]}"))
        if not self.metric.for_classes and origins >= _FEW_ORIGINS:
            checks.append(self._bias())
        if inputs := [name for name in self.sample.design.inputs if name != self.time]:
            checks.append(self._known(inputs))
        return checks

    def _enough(self, origins: int) -> Check:
        detail = f"The comparison rests on {count(origins, 'origin')}."
        worth = self._unrelated_origins()
        if worth >= min(origins / 3, _FEW_UNRELATED):
            return Check("Enough origins", "ok" if origins >= _FEW_ORIGINS else "caution", detail)
        effect = "which widens the intervals" if worth > FEWEST_UNRELATED else "and intervals may still be too narrow"
        detail += f" Errors persist, so they count as about {max(math.ceil(worth), 1)}, {effect}."
        return Check("Enough origins", "caution", detail)

    def _known(self, inputs: list[str]) -> Check:
        reach = self.plan.gap + self.plan.horizon
        if short := [name for name in inputs if 0 < stated_lag(name) < reach]:
            detail = f"Lags under {reach} see the future, unless planned ahead: {listing(short, most=4)}."
            return Check("Known in advance", "failed", f"{detail} Give og.lagged the same horizon= and gap=.")
        detail = f"The values of {listing(inputs, most=4)} were known when each forecast was made."
        return Check("Known in advance", "assumed", detail)

    def _bias(self) -> Check:
        errors = self._errors
        mean, error = mean_and_error(errors, self._origins)
        clear = abs(mean) > t_multiplier(len(self.plan.origins) - 1) * error
        matters = abs(mean) > max(np.abs(errors).mean() / 2, 1e-9 * self.sample.y.std())
        detail = f"Forecasts run {number(abs(mean))} too {'high' if mean > 0 else 'low'} on average."
        return Check("Unbiased", "caution" if clear and matters else "ok", detail)

    def _steps(self) -> Sequence[Step]:
        assert self.metric.rows is not None
        truth, steps = self.sample.y[self.rows], []
        parts = {"RMSE": "squared errors", "MAE": "absolute errors", "accuracy": "right answers"}
        for name, given in self._pooled.items():
            mean = value(self.metric.rows(truth, given).sum()) / len(truth)
            note = f"The {NAMES[name]} forecasts' {parts.get(self.metric.label, 'losses')}, over their count"
            score = call("sqrt", mean) if self.metric.rooted else mean
            steps.append(step(note, words(self.metric.label), score, self.scores[name]))
        return steps

    def _figures(self) -> dict[str, Any]:
        plan = {name: getattr(self.plan, name) for name in ("horizon", "gap", "window", "step")}
        scores = {"metric": self.metric.label, "scores": self.scores, "difference": self.difference()}
        return {**plan, "season": self.season, **scores, "splits": self.splits}
