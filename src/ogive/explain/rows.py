"""The rows that an explanation is of, and those that it averages over."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Indices
from ogive.core.errors import DataError, ModelError, OgiveError, require_count, suggest
from ogive.core.wording import compact, date
from ogive.data.columns import Column, Factor, is_missing, level_name
from ogive.data.design import Design, Unseen
from ogive.data.table import Data, Table
from ogive.models import notes
from ogive.models.fitted import Row
from ogive.models.model import Model
from ogive.models.other_rows import GivenModel, as_model, rows_held, table_for
from ogive.models.sample import Sample, prepare
from ogive.models.spec import GIVEN_FOLDS, GIVEN_WEIGHTS


def explicable(given: GivenModel) -> Model[Any, Any]:
    model = as_model(given)
    if not model.design.inputs:
        raise ModelError("The model uses no columns, so there is nothing to explain. Add a predictor.")
    return model


def read_rows(model: Model[Any, Any], new: Data | Row, unseen: Unseen | None) -> tuple[Table, Indices]:
    """`new` as a table, and which of its rows the model can predict. A number picks one of its own rows."""
    if isinstance(new, int | np.integer):
        whole = rows_held(model).whole
        new = whole.take(np.array([require_count("row", new, least=0, most=whole.n - 1)]))
    table, features = model.new_rows(rows_held(model).table if new is None else new, unseen)
    if not table.n:
        raise DataError("The data have no rows. Give at least one.")
    kept = np.flatnonzero(~notes.unpredictable(model.design, features))
    if not len(kept):
        raise DataError(
            f"The model cannot predict any of these rows: {notes.for_rows(model.design, features)[0]}. "
            'Fill the values in, or refit with missing="impute".'
        )
    return table, kept


def predictable_rows(model: Model[Any, Any], data: Data, unseen: Unseen | None) -> Table:
    table, kept = read_rows(model, data, unseen)
    return table.take(kept)


def holding(given: GivenModel, data: Data, unseen: Unseen | None = None) -> Model[Any, Any]:
    """The same fit with `data` as its own rows, to average over and not to learn from."""
    model = explicable(given)
    if data is None:
        return model
    spec, whole = model.spec, table_for(model, data)
    # What was given as an array is tied to the model's own rows.
    spec = replace(
        spec,
        weights=None if spec.weights == GIVEN_WEIGHTS else spec.weights,
        fold_labels=None if spec.fold_labels == GIVEN_FOLDS else spec.fold_labels,
    )
    try:
        table = prepare(whole, spec).table
    except OgiveError:  # Rows that could not be fitted, as when they lack the response, all count once.
        table, spec = whole, replace(spec, group=None)
    table = predictable_rows(model, table, unseen)
    schema = replace(model.schema, spec=spec, n=table.n)
    features = model.design.features(table, "missing")
    sample = Sample(schema=schema, whole=whole, table=table, features=features, y=np.empty(0))
    return replace(model, own_rows=sample)


def cell_text(column: Column, row: int, is_date: bool) -> str:
    if is_missing(column[row : row + 1])[0]:
        return "missing"
    if isinstance(column, Factor):
        return level_name(column.levels[column.codes[row]])
    return date(column[row]) if is_date else compact(column[row], 5)


def require_used(design: Design, column: object) -> None:
    if not isinstance(column, str) or column not in design.inputs:
        raise ModelError(f"The model does not use {column!r}. {suggest(str(column), design.inputs)}")


def column_index(names: Iterable[str]) -> "pd.Index[str]":
    index: pd.Index[str] = pd.Index(list(names), name="column", dtype="str")
    return index
