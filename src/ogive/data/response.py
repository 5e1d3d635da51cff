"""What a model predicts: a number, or one of some classes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from ogive.core.archive import ensure
from ogive.core.arguments import require_values
from ogive.core.arrays import Array, Codes, Floats
from ogive.core.errors import DataError, ModelError
from ogive.core.wording import compact, listing, shorten
from ogive.data.columns import Column, Factor, Label, as_factor, level_name, match_levels
from ogive.data.variables import require_workable

Task = Literal["regression", "classification"]
MOST_CLASSES = 250


@dataclass(frozen=True, kw_only=True)
class Response:
    """`classes` is empty for a number. With two classes, `event` is the position of the one modelled."""

    label: str
    classes: tuple[Label, ...] = ()
    event: int = 1

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    @property
    def outputs(self) -> int:
        """How many numbers a prediction has."""
        return len(self.classes) or 1

    def quoted(self, position: int) -> str:
        label = self.classes[position]
        return (
            f'"{shorten(label)}"'
            if isinstance(label, str)
            else f"{label:.6g}"
            if isinstance(label, float)
            else str(label)
        )

    @property
    def event_phrase(self) -> str:
        return f"{self.label} is {self.quoted(self.event)}"

    def probabilities(self, of_event: Floats) -> Floats:
        """Both classes' columns, from the event's."""
        return np.stack([1 - of_event, of_event][:: 1 if self.event else -1], axis=1)

    @cached_property
    def _labels(self) -> Any:
        return pd.Series(self.classes).array

    def labels(self, positions: Array) -> Any:
        """The classes at `positions`, with -1 as missing."""
        return self._labels.take(positions, allow_fill=True)

    def positions(self, labels: tuple[Label, ...]) -> Codes:
        return match_levels(labels, [level_name(label) for label in self.classes])

    def validate(self) -> None:
        ensure(len(self.classes) != 1 and len(self.classes) <= MOST_CLASSES and self.event in (0, 1), "the classes")


def labels_of(classes: object) -> tuple[Label, ...]:
    """The labels that a user gave as `classes=`."""
    return tuple(np.array(require_values("classes", classes), object).tolist())


def natural_task(column: Column) -> Task:
    """Text, booleans, categories and any column with just two values mean classification."""
    if isinstance(column, Factor):
        return "classification"
    few = len(np.unique(column[:50])) <= 2
    return "classification" if few and len(np.unique(column)) == 2 else "regression"


def learn_response(label: str, column: Column, task: Task | None, event: Label | None) -> tuple[Response, Array]:
    """The response and its values: floats, or class positions. `column` has no missing rows."""
    if isinstance(column, np.ndarray) and column.ndim > 1:
        raise DataError(f"The response {label} has several columns. Give one.")
    if (task or natural_task(column)) == "classification":
        return _classes(label, as_factor(column).used(), event)
    if event is not None:
        raise ModelError(f"event={event!r} needs two classes, but {label} is modelled as a number. Leave it out.")
    if isinstance(column, Factor):
        if any(isinstance(level, str) for level in column.levels):
            raise DataError(
                f"{label} holds text ({listing(map(repr, column.levels), most=3)}), so it cannot be "
                "modelled as a number. Use a model for classes, such as og.logistic, or recode it."
            )
        column = column.lookup(column.levels, np.nan, float)
    low, high = float(column.min()), float(column.max())
    require_workable(label, low, high)
    if high - low <= 4 * np.spacing(abs(high)):
        raise _constant(label, compact(high, 6))
    return Response(label=label), column


def _constant(label: str, shown: str) -> DataError:
    return DataError(
        f"{label} is {shown} in every row used, so there is nothing to predict. "
        "Choose another column, or add rows in which it differs."
    )


def _classes(label: str, factor: Factor, event: Label | None) -> tuple[Response, Codes]:
    response = Response(label=label, classes=factor.levels)
    if len(factor.levels) == 1:
        raise _constant(label, response.quoted(0))
    if len(factor.levels) > MOST_CLASSES:
        raise DataError(
            f"{label} has {len(factor.levels):,} different values, past the limit of {MOST_CLASSES} classes. "
            "If it is a number, convert it; otherwise merge its rare values."
        )
    if event is None:
        return response, factor.codes
    known = listing(map(repr, factor.levels))
    if not response.is_binary:
        raise ModelError(f"event= needs two classes, but {label} has {known}. Leave it out.")
    (position,) = response.positions((event,))
    if position < 0:
        raise ModelError(f"event={event!r} is not a class of {label}, which has {known}.")
    return Response(label=label, classes=factor.levels, event=int(position)), factor.codes
