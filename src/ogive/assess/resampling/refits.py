"""The bootstrap of a model, which is refitted, tuning and selection included, on each resample."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.assess.resampling import targets
from ogive.assess.resampling.functions import lined_up, named_numbers
from ogive.assess.resampling.scheme import Scheme
from ogive.assess.resampling.subject import Layout, Subject
from ogive.core import metrics
from ogive.core.arrays import Floats, Indices
from ogive.core.errors import DataError, ModelError
from ogive.data.table import Data, Table
from ogive.inference.simulation.statistics import ask, label_of
from ogive.models.model import Model
from ogive.models.other_rows import rows_held
from ogive.models.sample import Sample

AnyModel = Model[Any, Any]


@dataclass(frozen=True, slots=True)
class _Measure:
    """What to take from each refit, given the rows that it was fitted to."""

    names: tuple[str, ...]
    estimates: Floats
    of_fit: Callable[[AnyModel, Indices], Sequence[float] | Floats]
    phrase: str
    rough: str = ""
    needs_errors: bool = False


def of_model(model: AnyModel, statistic: Any, data: Data, new: Data, strata: Any, group: Any) -> Subject:
    if not (statistic is None or (callable(statistic) and new is None)):
        raise ModelError(
            "For a model, give a function of the fitted model as the statistic, or rows to predict as new=, or neither."
        )
    model = model if data is None else model.refit(data)
    sample, measure = rows_held(model), _measure(model, statistic, new)
    chooses = model.selected_terms() is not None
    scope = tuple(sample.subset(np.arange(sample.n)).design.term_labels) if chooses else ()
    of_coefficients = statistic is None and new is None and model.parameters() is not None
    quick = model.quick_refit() if of_coefficients and not chooses else None
    jumps = "the fit jumps as terms come and go, which a jackknife cannot follow" if chooses else ""
    target = targets.Target(
        names=measure.names,
        estimates=measure.estimates,
        of_counts=quick or _refitting(model, sample, measure, scope),
        one_by_one=quick is None,
        rough=measure.rough or jumps,
    )
    return Subject(
        target=target,
        scheme=_scheme(sample, strata, group),
        title=f"{model.method}, {model.formula}",
        phrase=measure.phrase,
        dropped=model.dropped,
        notes=_notes(model, of_coefficients=of_coefficients),
        scope=scope,
        of_coefficients=of_coefficients,
    )


def _refitting(model: AnyModel, sample: Sample, measure: _Measure, scope: tuple[str, ...]) -> targets.OfCounts:
    """The measure of a whole fit to each resample, then whether that fit chose each term of `scope`."""

    def of_rows(rows: Indices) -> list[float]:
        fit = (model.train if measure.needs_errors else model.train_bare)(sample.subset(rows), model.options)
        chosen = set(fit.selected_terms() or ())
        return [*measure.of_fit(fit, rows), *(float(term in chosen) for term in scope)]

    return targets.row_by_row(of_rows, len(measure.names) + len(scope))


def _notes(model: AnyModel, *, of_coefficients: bool) -> tuple[str, ...]:
    said = [model.schema.why_dropped] if model.dropped else []
    if model.response.is_binary:
        said.append(f"The event is that {model.response.event_phrase}.")
    if of_coefficients and model.design.learnt:
        said.append(
            "Transforms such as poly() and scale() are learnt afresh in each refit, so their coefficients "
            "also vary with their scale. Predictions, with new=, do not."
        )
    return tuple(said)


def _scheme(sample: Sample, strata: Any, group: Any) -> Scheme:
    """Rows, or the model's own groups, or else runs of consecutive times, which carry their dependence."""
    if not all(isinstance(role, str | None) for role in (strata, group)):
        raise ModelError("For a model, strata= and group= each take the name of a column of its data.")
    layout = Layout.of(strata, group, sample.n, sample.table)
    if group is None and sample.groups is None and sample.times is not None:
        moments, moment = np.unique_inverse(sample.times)
        return Scheme.of(sample.n, layout.strata, moment // round(len(moments) ** (1 / 3)), "time block")
    return (layout if group else replace(layout, groups=sample.groups)).scheme(sample.n)


def _measure(model: AnyModel, statistic: Any, new: Data) -> _Measure:
    if statistic is not None:
        names, estimates = named_numbers(ask(statistic, model), label_of(statistic))
        own = _Measure(names, estimates, lambda fit, _: lined_up(ask(statistic, fit), names), "The value of {name}")
        return replace(own, needs_errors=True)
    if new is not None:
        return _predictions(model, new)
    return _out_of_bag(model) if model.parameters() is None else _parameters(model)


def _parameters(model: AnyModel) -> _Measure:
    names, estimates = named_numbers(model.parameters(), "")
    absent = math.nan if model.selected_terms() is None else 0.0
    baselines = {variable.label: (variable.levels or ())[:1] for variable in model.design.variables}

    def of_fit(fit: AnyModel, _: Indices) -> Sequence[float]:
        # Without a baseline level or class, coefficients of the same name would mean something else.
        firsts = {variable.label: (variable.levels or ())[:1] for variable in fit.design.variables}
        if fit.classes != model.classes or any(baselines.get(k, first) != first for k, first in firsts.items()):
            return [math.nan] * len(names)
        found = fit.parameters()
        return [absent] * len(names) if found is None or found.empty else lined_up(found, names, absent)

    return _Measure(names, estimates, of_fit, "The coefficient of {name}")


def _predictions(model: AnyModel, new: Data) -> _Measure:
    """The mean response for each new row, or the event's probability, or each class's."""
    table, response = Table.of(new), model.response
    if not table.n:
        raise DataError("new= has no rows. Give the rows to predict.")
    kept: Any = response.event if response.is_binary else slice(None)
    given = (model.predict_proba if model.classes else model.predict)(table).to_numpy(float)
    names = tuple(f"row {k + 1}" for k in range(table.n))
    if len(model.classes) > 2:
        names = tuple(f"{row} being {response.quoted(k)}" for row in names for k in range(response.outputs))

    def of_fit(fit: AnyModel, _: Indices) -> Floats:
        return fit.estimates_for(Table.of(table, fit.design.wanted), response)[..., kept].ravel()

    what = f"chance that {response.event_phrase}" if response.is_binary else f"mean {response.label}"
    phrase = "The chance of {name}" if len(model.classes) > 2 else f"The {what} for {{name}}"
    return _Measure(names, given[..., kept].ravel(), of_fit, phrase)


def _out_of_bag(model: AnyModel) -> _Measure:
    """Each refit's score on the rows that it did not draw. Their mean stands in for the estimate."""
    sample = model.sample
    scores = [metrics.METRICS[name] for name in (("accuracy", "brier") if model.classes else ("rmse", "mae"))]

    def of_fit(fit: AnyModel, rows: Indices) -> Floats:
        unseen = np.flatnonzero(np.bincount(rows, minlength=sample.n) == 0)
        if not len(unseen):
            return np.full(len(scores), np.nan)
        estimates = fit.estimates_for(sample.table.take(unseen), sample.response)
        return np.array([metric.score(sample.y[unseen], estimates) for metric in scores])

    rough = "the estimate is itself an average, of each refit's score on the rows that it did not draw"
    names = tuple(metric.label for metric in scores)
    return _Measure(names, np.empty(0), of_fit, "The model's {name} on new rows", rough)
