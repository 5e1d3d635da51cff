"""What happened beside what was predicted, from a model and a table or from two columns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Floats
from ogive.core.blocks import Check
from ogive.core.errors import DataError, ModelError
from ogive.core.wording import count
from ogive.data.columns import Column, Factor, Label, as_factor, is_missing
from ogive.data.design import Unseen
from ogive.data.response import Response, Task, learn_response, natural_task
from ogive.data.table import Data, as_frame
from ogive.inference.values import column_of, floats_of, name_of
from ogive.models.freshness import UNKNOWN, freshness
from ogive.models.model import Model
from ogive.models.other_rows import positions_in, sample_to_score


@dataclass(frozen=True, slots=True, kw_only=True)
class Cases:
    """`estimates` are means, a column of probabilities for each class, or one score for the event.

    With `only_labels`, they are ones and zeros that stand for predicted classes.
    """

    response: Response
    truth: Array
    estimates: Floats
    only_labels: bool = False
    dropped: int = 0
    clusters: Array | None = None
    units: str | None = None
    subject: str = ""
    learnt_from: int = 0
    freshness: Callable[[], Check] = lambda: UNKNOWN


def _with_event(response: Response, event: Label | None) -> Response:
    if event is None:
        return response
    if not response.is_binary:
        raise ModelError(f"event= needs two classes, which {response.label} does not have. Leave it out.")
    return replace(response, event=int(positions_in(response, (event,), "event=", response.label)[0]))


def of_model(model: Model[Any, Any], data: Data, event: Label | None, unseen: Unseen | None) -> Cases:
    sample = sample_to_score(model, data, unseen)
    return Cases(
        response=_with_event(model.response, event),
        truth=sample.y,
        estimates=model.estimates_for(sample.table),
        dropped=sample.schema.dropped,
        clusters=sample.groups,
        units=model.spec.modelled_units,
        subject=model.formula,
        learnt_from=model.n,
        freshness=partial(freshness, model, sample.table, sample.y, "cross_validate"),
    )


def of_columns(truth: Any, scores: Any, event: Label | None, task: Task | None) -> Cases:
    name = name_of(truth, "the outcome")
    actual = column_of(truth, "The truth")
    given, names = _predictions(scores)
    if len(actual) != len(given) or not len(actual):
        raise DataError(
            f"The truth has {count(len(actual), 'value')} and the predictions have {len(given):,}. "
            "Give one prediction for each row, and at least two rows."
        )
    _require_same_order(truth, scores)
    lacking = is_missing(actual) | is_missing(given)
    if dropped := int(lacking.sum()):
        actual, given = actual[~lacking], given[~lacking]
    if not len(actual):
        raise DataError("No row has both an outcome and a prediction. Give rows that have both.")
    known = actual.codes if isinstance(actual, Factor) else actual
    if known.min() == known.max():
        raise DataError("The truth is the same in every row, so predictions cannot be judged. Add rows that differ.")
    for_classes = event is not None or isinstance(given, Factor) or given.ndim > 1
    task = task or ("classification" if for_classes else natural_task(actual))
    response, values = learn_response(name, actual, task, None)
    cases = Cases(response=response, truth=values, estimates=np.empty(0), dropped=dropped, subject=name)
    if response.classes:
        cases = _of_classes(cases, given, names, event)
    elif isinstance(given, Factor) or given.ndim == 1:
        cases = replace(cases, estimates=floats_of(given, "The column of predictions"))
    else:
        raise DataError("A number takes one column of predictions, but there are several. Pick one.")
    # Scores are worked out at first use, by when the user may have edited the columns.
    truth, estimates = cases.truth.copy(), cases.estimates.copy()
    return replace(cases, response=_with_event(cases.response, event), truth=truth, estimates=estimates)


def _predictions(scores: Any) -> tuple[Column, tuple[Label, ...] | None]:
    """One column or a matrix, and the matrix's column names if it has any."""
    if isinstance(scores, list | tuple) and scores and isinstance(scores[0], list | tuple | np.ndarray):
        scores = pd.DataFrame(scores).to_numpy()
    shape: tuple[int, ...] = getattr(scores, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return column_of(scores, "The predictions"), None
    unnamed = isinstance(scores, np.ndarray)
    frame = as_frame(pd.DataFrame(scores) if unnamed else scores)
    names = tuple(frame.columns)
    columns = [floats_of(column_of(frame[name], name), f"Column {name!r}") for name in names]
    return np.column_stack(columns), None if unnamed else names


def _require_same_order(truth: Any, scores: Any) -> None:
    if isinstance(truth, pd.Series) and isinstance(scores, pd.Series | pd.DataFrame):
        own, other = truth.index, scores.index
        if not own.equals(other) and own.isin(other).all() and other.isin(own).all():
            raise DataError(
                "The truth and the predictions have the same index in different orders. Match them with "
                ".reindex(truth.index), or pass .to_numpy() if they already go row by row."
            )


def _of_classes(cases: Cases, given: Column, names: tuple[Label, ...] | None, event: Label | None) -> Cases:
    response = cases.response
    if not isinstance(given, Factor) and given.ndim > 1:
        return _of_probabilities(cases, given, names)
    numbered = [label for label in response.classes if not isinstance(label, str)]
    if isinstance(given, Factor) or (
        np.isin(given[:50], numbered).all() and np.isin(given, np.array(numbered, float)).all()
    ):
        labels = as_factor(given).used()
        predicted = positions_in(response, labels.levels, "the predictions", "the truth")[labels.codes]
        return replace(cases, estimates=np.eye(response.outputs)[predicted], only_labels=True)
    if not response.is_binary:
        raise DataError(
            f"The truth has {response.outputs} classes, so one score a row is not enough. Give predicted "
            "labels, or a column of probabilities for each class; or compare one class with the rest, as in "
            f"truth == {response.classes[0] if event is None else event!r}."
        )
    return replace(cases, estimates=floats_of(given, "The column of scores"))


def _of_probabilities(cases: Cases, given: Floats, names: tuple[Label, ...] | None) -> Cases:
    if given.min() < 0 or np.abs(given.sum(axis=1) - 1).max() > 0.005 * given.shape[1]:
        raise DataError(
            "Several columns of predictions must be probabilities that add up to 1 in each row. "
            "Give one column for every class, or a single score for the event."
        )
    response = cases.response
    if names is None:
        if given.shape[1] != response.outputs:
            raise DataError(
                f"There are {given.shape[1]} columns of probabilities for {response.outputs} classes. "
                "Give a frame whose columns are named for the classes."
            )
        return replace(cases, estimates=given)
    columns = Response(label=response.label, classes=names)
    spelt = tuple(str(label) if str(label) in names else label for label in response.classes)
    own = positions_in(columns, spelt, "the truth", "the probabilities' columns").tolist()
    absent = [k for k in range(len(names)) if k not in own]
    response = replace(response, classes=(*response.classes, *(names[k] for k in absent)))
    return replace(cases, response=response, estimates=given[:, own + absent])
