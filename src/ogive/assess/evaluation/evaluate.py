"""`og.evaluate`: its arguments, and the kind of evaluation that they call for."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ogive.assess.evaluation.base import Evaluation
from ogive.assess.evaluation.binary import BinaryEvaluation
from ogive.assess.evaluation.cases import Cases, of_columns, of_model
from ogive.assess.evaluation.classes import ClassEvaluation
from ogive.assess.evaluation.numbers import NumberEvaluation
from ogive.core.arguments import require_units
from ogive.core.costs import cell_costs
from ogive.core.errors import DataError, ModelError, require_choice, require_number
from ogive.core.result import Result
from ogive.data.columns import Label
from ogive.data.design import Unseen
from ogive.data.response import Response, Task
from ogive.models.model import Model
from ogive.models.other_rows import as_model


def evaluate(
    model: Any = None,
    data: Any = None,
    *,
    truth: Any = None,
    scores: Any = None,
    event: Label | None = None,
    costs: Mapping[str, float] | None = None,
    threshold: float | Literal["best"] | None = None,
    task: Task | None = None,
    unseen: Unseen | None = None,
    units: str | None = None,
) -> Evaluation:
    """Score a model on a table, as `evaluate(model, data)`, or predictions, as `evaluate(truth, scores)`.

    `scores` are numbers, labels, one score for the event, or a column of probabilities for each class.
    With two classes, a score at `threshold` or above predicts the event. The default is 0.5, or the
    threshold of a model chosen with costs. For scores that are not probabilities it is "best": by Youden's
    index, or by `costs` such as `{"fp": 1, "fn": 5}`.
    `task="classification"` reads a truth of several numbers as classes.
    """
    require_choice("task", task, (None, "regression", "classification"))
    require_choice("unseen", unseen, (None, "error", "missing"))
    require_units(units)
    if (model is not None and truth is not None) or (data is not None and scores is not None):
        raise ModelError("truth= and scores= take the place of a model and its data. Give one pair or the other.")
    model = model if truth is None else truth
    data = data if scores is None else scores
    model = as_model(model) if isinstance(model, Result) else model
    cases = _cases(model, data, event, task, unseen)
    cases = replace(cases, units=units or cases.units)
    if not cases.response.classes and not np.abs(cases.estimates).max() < 1e150:
        raise DataError("Some predictions are beyond 1e150, too large to score. Correct or drop those rows.")
    if not cases.response.is_binary:
        if costs is not None or threshold is not None:
            raise ModelError(
                f"costs= and threshold= need two classes, which {cases.response.label} does not have. Leave them out."
            )
        return (ClassEvaluation if cases.response.classes else NumberEvaluation)(cases=cases)
    if threshold is not None and cases.only_labels:
        raise ModelError("threshold= needs scores, but the predictions are labels. Leave it out.")
    named = event is not None or (isinstance(model, Model) and model.spec.event is not None)
    prices = None if costs is None else _costs(costs, cases.response, named)
    if threshold is None and isinstance(model, Model) and model.spec.costs is not None:
        own = model.spec.costs.threshold
        threshold = own if cases.response.event == model.response.event else 1 - own
    return BinaryEvaluation(cases=cases, costs=prices, asked=_threshold(threshold))


def _cases(model: Any, data: Any, event: Label | None, task: Task | None, unseen: Unseen | None) -> Cases:
    if isinstance(model, Model):
        if task not in (None, model.task):
            raise ModelError(f"The model was fitted for {model.task}. Leave task= out, or refit it.")
        return of_model(model, data, event, unseen)
    if model is None or data is None:
        raise ModelError(
            "Give a fitted model and a table, as in og.evaluate(model, data), or the truth and the "
            "predictions, as in og.evaluate(truth, scores)."
        )
    if unseen is not None:
        raise ModelError("unseen= is for a model that meets new levels. Leave it out.")
    return of_columns(model, data, event, task)


def _threshold(given: Any) -> float | Literal["best"] | None:
    if given is None:
        return None
    if isinstance(given, str):
        require_choice("threshold", given, ("best",))
        return "best"
    endless = isinstance(given, numbers.Real) and math.isinf(given)
    return float(given) if endless else require_number("threshold", given, low=-math.inf)


def _costs(given: object, response: Response, event_is_named: bool) -> dict[str, float]:
    costs = cell_costs(given)
    if not event_is_named and set(response.classes) != {0, 1}:
        raise ModelError(
            "costs= depend on which class is the event. "
            f"Add event={response.classes[1]!r} or event={response.classes[0]!r}."
        )
    if costs["fn"] <= costs["tp"] and costs["fp"] <= costs["tn"]:
        raise ModelError("With these costs= no mistake costs more than a right answer. Give gains as negative costs.")
    return costs
