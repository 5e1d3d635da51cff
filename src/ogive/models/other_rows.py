"""The rows that a fitted model is judged, refitted or explained on: its own, or those in `data=`."""

from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ogive.core.arguments import type_of
from ogive.core.arrays import Codes
from ogive.core.errors import DataError, ModelError
from ogive.core.wording import count, listing
from ogive.data.columns import Label
from ogive.data.design import Unseen
from ogive.data.formula.syntax import deparse
from ogive.data.formula.terms import sides
from ogive.data.response import Response
from ogive.data.table import Data, Table, as_frame
from ogive.models import notes
from ogive.models.model import Model
from ogive.models.sample import Sample, prepare
from ogive.models.spec import GIVEN_FOLDS, GIVEN_WEIGHTS, Spec


@runtime_checkable
class Chooser(Protocol):
    """A result that chose a model: an analysis, a search or a comparison."""

    @property
    def best(self) -> Model[Any, Any]: ...


GivenModel = Model[Any, Any] | Chooser


def as_model(given: object) -> Model[Any, Any]:
    """A fitted model, or the one that a result chose."""
    model = given.best if isinstance(given, Chooser) else given
    if not isinstance(model, Model):
        raise ModelError(
            f"This takes a fitted model, not {type_of(given)}. Give one such as og.lm(...) returns, an analysis "
            "with a target, or og.external(...) for another library's. A table goes in data=."
        )
    return model


def rows_held(model: Model[Any, Any]) -> Sample:
    if model.own_rows is None:
        raise ModelError("A loaded model or an equation holds no rows of its own. Give it some with data=.")
    return model.own_rows


def table_for(model: Model[Any, Any], data: Data) -> Table:
    """`data` with the columns that the model needs, or else the table that it was fitted from."""
    if data is None:
        return rows_held(model).whole
    # A file is read as for fitting: `predict` would leave the response and the roles' columns as text.
    return model.new_table(data if isinstance(data, Table) else as_frame(data))


def positions_in(response: Response, labels: tuple[Label, ...], holder: str, owner: str) -> Codes:
    """Where each label stands among the response's classes. True and false may stand for 1 and 0."""
    positions = response.positions(labels)
    if positions.min() < 0 and set(labels) <= set(response.classes):
        return np.array([response.classes.index(label) for label in labels], np.int32)
    if unknown := [label for label, position in zip(labels, positions, strict=True) if position < 0]:
        raise DataError(
            f"Found {listing(map(repr, unknown), most=4)} in {holder}, but the classes of {owner} are "
            f"{listing(map(repr, response.classes))}. Recode the labels, or leave those rows out."
        )
    return positions


def sample_to_score(model: Model[Any, Any], data: Data, unseen: Unseen | None = None) -> Sample:
    """The rows that have an outcome and a prediction, under the model's own design and classes."""
    spec, design, whole = model.spec, model.design, table_for(model, data)
    outcomes = Spec(
        f"{deparse(sides(spec.formula)[0])} ~ 1",
        model.task,
        group=spec.group if spec.group in whole.names else None,
        frequency=spec.frequency if spec.frequency in whole.names else None,
        sentinels=spec.sentinels,
    )
    found = prepare(whole, outcomes)
    table, y, why = found.table if data is None else Table.of(found.table, design.wanted), found.y, ""
    if model.classes:
        y = positions_in(model.response, found.response.classes, found.response.label, "the model")[y]
    features = design.features(table, unseen or spec.unseen)
    if (lacking := notes.unpredictable(design, features)).any():
        kept = np.flatnonzero(~lacking)
        table, y, features = table.take(kept), y[kept], features.take(kept)
        if not len(kept) or y.min() == y.max():
            raise DataError(
                f"The model can predict only {count(len(kept), 'row')}, with no two outcomes that differ: "
                'the others lack a value that it needs. Fill those in, or fit with missing="impute".'
            )
    if dropped := found.schema.dropped + found.n - table.n:
        why = f"{count(dropped, 'row was', 'rows were')} left out for lack of an outcome or a prediction."
    spec = replace(outcomes, formula=spec.formula)
    schema = replace(model.schema, spec=spec, n=table.n, dropped=dropped, why_dropped=why)
    return Sample(schema=schema, whole=whole, table=table, features=features, y=y)


def sample_to_refit(model: Model[Any, Any], data: Data, **changes: Any) -> Sample:
    """The model's own rows, or `data` prepared as they were. `changes` are to its spec, or to its `folds`."""
    if data is None and not changes:
        return rows_held(model)
    spec, frame = model.spec, as_frame(table_for(model, data).frame())
    if spec.weights == GIVEN_WEIGHTS and GIVEN_WEIGHTS not in frame:
        raise ModelError("The weights were an array, tied to the old rows. Fit with weights= naming a column.")
    if spec.fold_labels not in frame:
        spec = replace(spec, fold_labels=None)
    folds = changes.pop("folds", None)
    if isinstance(folds, str):
        changes["fold_labels"], folds = folds, None
    # A role goes to a copy of its column and a former role's column goes, so that `.` keeps its meaning.
    for role in ("group", "time", "fold_labels"):
        if (name := changes.get(role)) is not None:
            Table(frame).require(name, f" for {role.replace('_labels', 's')}=")
            changes[role] = GIVEN_FOLDS if role == "fold_labels" else f"({name})"
            frame[changes[role]] = frame[name]
        former, replaced = getattr(spec, role), name is not None or (role == "fold_labels" and folds is not None)
        if replaced and former in frame and former not in spec.formula and former != changes.get(role):
            frame = frame.drop(columns=former)
    return model.sample_of(frame, replace(spec, task=model.task, **changes), folds=folds)
