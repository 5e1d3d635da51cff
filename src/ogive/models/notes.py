"""What to tell a user about the rows that a model is asked to predict."""

from collections.abc import Sequence

import numpy as np

from ogive.core.arrays import Array, Indices, Mask
from ogive.core.wording import compact
from ogive.data.design import Design, Features

# A value counts as outside the training range once it is this share of the range beyond it.
RANGE_MARGIN = 0.1


def unpredictable(design: Design, features: Features) -> Mask:
    """The rows that a model which drops incomplete rows cannot predict."""
    rows = np.zeros(features.n, bool)
    if design.missing == "drop":
        for gap in features.gaps.values():
            rows |= gap
    return rows


def extrapolations(design: Design, features: Features) -> list[tuple[Indices, str]]:
    """The rows in which each variable is well outside its training range, with a phrase saying so."""
    found = []
    for variable, rows in design.beyond_range(features, RANGE_MARGIN):
        numeric = variable.width == 1 and design.inputs.get(variable.label.strip("`")) != "date"
        span = f" ({compact(variable.low)} to {compact(variable.high)})" if numeric else ""
        found.append((rows, f"{variable.label} is outside the training range{span}"))
    return found


def for_rows(design: Design, features: Features, unusual: Sequence[tuple[Indices, str]] = ()) -> Array:
    """For each row, whatever makes its prediction less sure, or an empty string."""
    remarks = [(rows, f"{note}, treated as missing") for _, rows, note in features.unseen]
    for v, gap in features.gaps.items():
        # Missing values deserve a note only where training had none to learn from.
        if not design.variables[v].missing_rows:
            explained = [rows for variable, rows, _ in features.unseen if variable == v]
            rows = np.setdiff1d(np.flatnonzero(gap), np.concatenate([np.empty(0, int), *explained]))
            remarks.append((rows, f"{design.variables[v].label} is missing"))
    notes = np.full(features.n, "", object)
    for rows, note in remarks + extrapolations(design, features):
        notes[rows] = np.where(notes[rows] == "", note, notes[rows] + f"; {note}")
    for rows, note in unusual:
        notes[rows[notes[rows] == ""]] = note
    return notes
