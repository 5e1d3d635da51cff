"""Rolling-origin tests: refit on the past, forecast what came next, move on."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ogive.assess.backtesting.lags import require_known_lags
from ogive.assess.backtesting.plan import Plan
from ogive.assess.backtesting.result import LAST, MODEL, SEASONAL, Backtest
from ogive.assess.backtesting.timeline import History, Timeline
from ogive.assess.validation.entrants import Entrant, shared_role
from ogive.core import pool
from ogive.core.arrays import Floats
from ogive.core.errors import ModelError, OgiveError, require_choice, require_count
from ogive.core.metrics import METRICS
from ogive.data.folds import Split
from ogive.data.table import Data, Table
from ogive.models.baseline import Baseline, NoOptions
from ogive.models.model import Model
from ogive.models.other_rows import GivenModel, as_model, sample_to_refit
from ogive.models.sample import Sample, prepare

_ORDER = "(time)"
# The steps in a season, by the usual days between dates.
_SEASONS = {1 / 24: 24, 1.0: 7, 7.0: 52, 30.4: 12, 91.3: 4}


def backtest(
    model: GivenModel,
    data: Data = None,
    *,
    time: str | None = None,
    horizon: int = 1,
    window: int | None = None,
    gap: int = 0,
    group: str | None = None,
    season: int | None = None,
    initial: int | None = None,
    step: int | None = None,
    metric: str | None = None,
    seed: int | None = None,
    threads: int | None = None,
) -> Backtest:
    """Refit `model` at a run of origins, and test its forecasts against repeating the last value.

    Lengths count distinct values of `time`. Each fit sees the last `window` of them (by default, all so
    far), skips `gap`, and forecasts the next `horizon`. The first origin comes after `initial` (by default,
    half), and the next ones `step` apart (by default, `horizon`, or more to keep to 100 origins).

    `group` names the column that tells several series apart. `season` is the length of a cycle, for the
    seasonal forecast; dates suggest their own. `time`, `group` and `seed` default to the model's own.
    A loaded model needs `data`.
    """
    model = as_model(model)
    time, group = shared_role([model], "time", time), shared_role([model], "group", group)
    if time is None:
        raise ModelError("A backtest needs the order of the rows. Name their column of times with time=.")
    suited = ("accuracy", "brier") if model.classes else ("rmse", "mae")
    require_choice("metric", metric, (None, *suited))
    with pool.using(threads):
        sample = _in_time(model, data, time, seed)
        # Steps are counted in the whole table, as og.lagged counts them, whatever rows the model drops.
        timeline = Timeline.of(sample.table, _ORDER, group, Timeline.of(sample.whole, _ORDER, None).moments)
        plan = Plan.of(timeline, horizon=horizon, gap=gap, window=window, initial=initial, step=step)
        require_known_lags(sample, timeline, time, plan.gap + plan.horizon)
        season = _season(sample, plan, time) if season is None else require_count("season", season, least=2)
        entrant = Entrant.of(model, sample)
        fitted = pool.run(lambda split: _forecast(entrant, split), plan.splits, "Backtesting")
    failures = [error for _, error in fitted if error is not None]
    if len(failures) == len(fitted):
        raise type(failures[-1])(f"The fit failed at every origin. {failures[-1]}")
    return Backtest(
        time=time,
        failures=tuple(map(str, failures)),
        refitted=entrant.fixed is None,
        name=model.method,
        formula=model.formula,
        sample=sample,
        plan=plan,
        season=season,
        metric=METRICS[metric or suited[0]],
        estimates={MODEL: [estimates for estimates, _ in fitted], **_naive(sample, plan, season)},
    )


def _in_time(model: Model[Any, Any], data: Data, time: str, seed: int | None) -> Sample:
    """The model's rows, with inner folds that run forward too."""
    own = sample_to_refit(model, data)
    table = own.whole
    spec = replace(own.spec, seed=own.spec.seed if seed is None else seed)
    # Written out in full, since what a dot covers depends on the roles, which change here.
    formula = prepare(table, spec).design.formula(spec.formula)
    ordered = Table(table.frame().assign(**{_ORDER: table.times(time)}))
    return prepare(ordered, replace(spec, formula=formula, time=_ORDER, fold_labels=None))


def _forecast(entrant: Entrant, split: Split) -> tuple[Floats, OgiveError | None]:
    """Where the model cannot be fitted, as on too few early rows, the baseline stands in."""
    sample = entrant.sample
    with contextlib.suppress(OgiveError):
        return entrant.estimates(split.train, split.test), None
    # Too few times for forward folds inside the fit need not stop it: all its rows are in the past.
    timeless = sample.asking(replace(sample.spec, time=None))
    try:
        return replace(entrant, sample=timeless).estimates(split.train, split.test), None
    except OgiveError as error:
        return Baseline.trial(sample, NoOptions(), split), error


def _season(sample: Sample, plan: Plan, time: str) -> int | None:
    if sample.whole.kind(time) == "number" or isinstance(sample.whole.frame()[time].dtype, pd.CategoricalDtype):
        return None
    moments = plan.timeline.moments
    spacing = float(np.median(np.diff(moments)))
    season = next((steps for days, steps in _SEASONS.items() if abs(spacing / days - 1) < 0.09), None)
    if season == 7 and len(np.unique(np.floor(moments) % 7)) < 7:
        season = len(np.unique(np.floor(moments) % 7))  # A week without its weekend.
    return season if season and 1 < season <= plan.origins[0] + 1 else None


def _naive(sample: Sample, plan: Plan, season: int | None) -> dict[str, list[Floats]]:
    """A series with no past gets the training rows' mean, and one with no earlier season its last value."""
    classes, steps = sample.response.classes, plan.timeline.steps
    values = np.eye(len(classes))[sample.y] if classes else sample.y[:, None]
    history = History(plan.timeline, values)
    forecasts: dict[str, list[Floats]] = {}
    for origin, split in zip(plan.origins, plan.splits, strict=True):
        rows, forecast = split.test, values[split.train].mean(axis=0)
        found = {LAST: history.at(rows, origin, or_before=True)}
        if season:
            found[SEASONAL] = history.at(rows, origin - (origin - steps[rows]) % season)
        for name, known in found.items():
            forecast = np.where(np.isnan(known), forecast, known)
            forecasts.setdefault(name, []).append(forecast if classes else forecast[:, 0])
    return forecasts
