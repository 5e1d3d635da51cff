"""What any model says about itself, whatever its family."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats
from ogive.core.blocks import Check, Grid
from ogive.core.wording import count, listing, number, shorten
from ogive.data.design import Design
from ogive.data.variables import Variable
from ogive.models.sample import Schema
from ogive.models.spec import Spec

MOST_ROWS_PRINTED, MOST_COLUMNS_PRINTED = 12, 5
FILLED_IN = "filled in from the other rows"


def grid(table: pd.DataFrame) -> Grid:
    """The top left corner of a model's table, for a family that words none of its own."""
    shown = table.iloc[:MOST_ROWS_PRINTED, :MOST_COLUMNS_PRINTED]
    rows = [
        [number(cell) if isinstance(cell, float) else shorten(str(cell), 24) for cell in cells]
        for cells in shown.itertuples(name=None)
    ]
    whole = f".table() has all {count(len(table), 'row')} and {count(table.shape[1], 'column')}."
    return Grid(["", *(shorten(str(name), 14) for name in shown)], rows, note=whole * (shown.shape != table.shape))


def remarks(schema: Schema) -> list[str]:
    """The event, its threshold, and the rows left out."""
    said = [f"The event is that {schema.response.event_phrase}."] if schema.response.is_binary else []
    if (costs := schema.spec.costs) is not None:
        said.append(f"For the costs given, it is predicted at a chance of {costs.threshold:.3g} or more.")
    return [*said, schema.why_dropped] if schema.dropped else said


def gaps(variables: Iterable[Variable], how: str) -> list[str]:
    """What becomes of missing values, if any of these variables had some."""
    gappy = [variable.label for variable in variables if variable.missing_rows]
    return [f"Missing values of {listing(gappy, most=4)} are {how}."] if gappy else []


def by_weight(design: Design, weights: Floats) -> list[str]:
    """The table's columns, by the largest of the standardised `weights` of their columns in the design matrix."""
    order = np.argsort(-np.abs(np.atleast_2d(weights)).max(axis=0), kind="stable")
    ranked = design.inputs_of(v for j in order for v, _ in design.sources[j].parts)
    return list(dict.fromkeys([*ranked, *design.inputs]))


def costed_verdict(schema: Schema, estimates: Floats) -> str:
    """Why one row gets its class, where costs decide."""
    response, costs = schema.response, schema.spec.costs
    assert costs is not None
    answer = int(schema.decide(estimates)[0])
    side = "at or above" if answer == response.event else "below"
    return (
        f"The chance that {response.event_phrase} is {side} {costs.threshold:.3g}, the threshold for the "
        f"costs given, so the predicted class is {response.quoted(answer)}."
    )


def independence(spec: Spec) -> Check:
    if spec.time is not None:
        detail = f"Later rows follow the pattern of earlier ones, in order of {spec.time}."
    elif spec.group is not None:
        detail = f"Rows with different values of {spec.group} are unrelated."
    else:
        detail = "Each row is a different individual. If not, use group= or time=."
    return Check("Independence", "assumed", detail)
