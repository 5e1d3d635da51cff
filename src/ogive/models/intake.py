"""From the data and the per-row options that a user gives, to a sample."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from ogive.core.errors import DataError
from ogive.data.columns import kind_of
from ogive.data.table import Data, Table, as_frame, is_partitioned, refuse_partitioned
from ogive.models.sample import Sample, Schema, one_a_row, prepare
from ogive.models.spec import GIVEN_FOLDS, GIVEN_WEIGHTS, FoldChoice, Spec


def take_in(data: Data, spec: Spec, folds: FoldChoice | None, weights: Any, *, in_partitions: bool) -> Sample:
    """With `in_partitions`, a Dask frame stays where it is. Without, it is refused."""
    labels = folds if isinstance(folds, Iterable) else None
    if in_partitions and is_partitioned(data):
        from ogive.models.partitioned.preparing import prepare_partitions

        return prepare_partitions(data, spec, labels, weights)
    frame = as_frame(data)
    if labels is not None:
        spec = replace(spec, fold_labels=_attach(frame, GIVEN_FOLDS, labels))
    if weights is not None:
        spec = replace(spec, weights=_attach(frame, GIVEN_WEIGHTS, weights))
    return prepare(Table(frame), spec)


def _attach(frame: pd.DataFrame, column: str, given: Any) -> str:
    """The name of the column that holds `given`, which is added to the frame unless it is a name already."""
    if isinstance(given, str):
        return given
    refuse_partitioned(given)
    values = one_a_row(column, given, len(frame))
    with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):  # One more column is no harm.
        frame[column] = values
    return column


def require_classes(sample: Sample, function: str) -> Sample:
    """For a family that only classifies, and so would take each value of a measurement for a class."""
    labels = sample.response.classes
    numeric = not any(isinstance(label, str) for label in labels)
    measured = any(isinstance(label, float) for label in labels) or sample.n < 5 * len(labels)
    if numeric and measured and len(labels) > 10:
        raise DataError(
            f"{sample.response.label} is a number with {len(labels)} different values, but og.{function} "
            "predicts classes. Use og.lm or og.knn, or group the values with cut()."
        )
    return sample


def typed_as_before(data: Data, schema: Schema) -> Data:
    """Text where a model had numbers or dates is read as those, as it is for predicting."""
    if is_partitioned(data):
        return data
    from ogive.data.reading.read import type_frame

    inputs, response = schema.design.wanted, schema.response
    kinds = {name: kind for name, kind in inputs.items() if kind not in ("category", "boolean")}
    if not response.classes and response.label not in inputs:
        kinds[response.label] = "number"
    frame = as_frame(data, inputs)
    text = {name: kind for name, kind in kinds.items() if name in frame and kind_of(frame[name]) == "category"}
    return type_frame(frame.astype(dict.fromkeys(text, "str")), text).frame if text else frame
