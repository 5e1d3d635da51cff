"""What matters most to the chosen model: which columns, in which direction, and by how much."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.core import metrics, pool
from ogive.core.wording import alike, percent, shorten, unit_suffix
from ogive.data.columns import Factor
from ogive.data.folds import Split
from ogive.explain.dependence import Dependence, dependence, some_rows, usual_values
from ogive.models.importance import Importance, held_out_importance
from ogive.models.model import Model

MOST_DRIVERS, POINTS, MOST_LEVELS, ROWS_AVERAGED = 6, 17, 10, 400
# A chance that moves by less than this share of itself may only be crossing a rounding boundary.
SMALLEST_SHIFT = 0.02


@dataclass(frozen=True, slots=True)
class Driver:
    """A column's effect on `output`: the mean, the event's chance, or the chance of the class it moves most."""

    curve: Dependence
    output: int
    sentence: str


def find_drivers(model: Model[Any, Any], splits: Sequence[Split]) -> tuple[Importance, list[Driver]]:
    """Held-out importance, and the effects of the columns that it clearly shows to matter."""
    importance = held_out_importance(model, splits, metrics.brier_losses if model.classes else metrics.squared_errors)
    table = importance.table()
    clear = table[(table["lower"] > 0) & (table["importance"] > table["importance"].max() / 100)]
    found = pool.run(lambda column: _driver(model, column), clear.index[:MOST_DRIVERS])
    return importance, [driver for driver in found if driver is not None]


def _driver(model: Model[Any, Any], column: str) -> Driver | None:
    table, response = model.sample.table, model.response
    own = table.column(column)
    values = usual_values(own, MOST_LEVELS if isinstance(own, Factor) else POINTS, 0.1)
    if len(values) < 2:
        return None
    curve = dependence(model, some_rows(table, ROWS_AVERAGED, model.spec.seed), column, values)
    output = response.event if response.is_binary else int(np.ptp(curve.means, axis=0).argmax())
    heights, names = curve.means[:, output], [shorten(name, 24) for name in curve.names]
    subject = f"the chance of {response.quoted(output)}" if response.classes else f"predicted {response.label}"
    low, high = int(heights.argmin()), int(heights.argmax())
    if response.classes:
        shown = [percent(height) for height in heights]
    else:
        rounded = alike(heights[high], heights[low], heights[high], *heights, digits=2)[3:]
        shown = [height + unit_suffix(model.spec.units) for height in rounded]
    if shown[low] == shown[high] or (response.classes and np.ptp(heights) < SMALLEST_SHIFT * heights[high]):
        return None
    if isinstance(values, Factor):
        return Driver(
            curve,
            output,
            f"{column}: {subject} is {shown[high]} for {names[high]}, against {shown[low]} for {names[low]}.",
        )
    span, net = f"{column}: as it goes from {names[0]} to {names[-1]}, {subject}", heights[-1] - heights[0]
    if abs(net) >= 0.7 * np.ptp(heights):
        return Driver(curve, output, f"{span} {'rises' if net > 0 else 'falls'} from {shown[0]} to {shown[-1]}.")
    peaks = heights[high] - heights[[0, -1]].max() > heights[[0, -1]].min() - heights[low]
    turn = f"peaks at {shown[high]} near {names[high]}" if peaks else f"dips to {shown[low]} near {names[low]}"
    return Driver(curve, output, f"{span} starts at {shown[0]}, {turn} and ends at {shown[-1]}.")
