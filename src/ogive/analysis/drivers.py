"""What matters most to the chosen model: which columns, in which direction, and by how much."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.analysis.arena import Arena
from ogive.analysis.contenders import Contender
from ogive.core import metrics, pool
from ogive.core.arrays import Floats, Mask
from ogive.core.wording import alike, compact, listing, percent, shorten, unit_suffix
from ogive.data.columns import Factor, as_factor, level_name
from ogive.data.table import Table
from ogive.explain.dependence import Dependence, dependence, some_rows, usual_values
from ogive.models.importance import MOST_COLUMNS, Importance, importance_of_fits
from ogive.models.model import Model

MOST_DRIVERS, POINTS, MOST_LEVELS, ROWS_AVERAGED = 6, 17, 10, 400
# A chance that moves by less than this share of itself may only be crossing a rounding boundary.
SMALLEST_SHIFT = 0.02
# Columns whose ranks agree this well are moved together: moving one alone would make rows that never occur.
COMPANIONS = 0.9
# An effect is told for two halves of the rows where averaging them would hide this much of it.
HIDDEN = 0.5


@dataclass(frozen=True, slots=True)
class Driver:
    """A column's effect on `output`: the mean, the event's chance, or the chance of the class it moves most.

    `lines` has the average over all the rows under no name or, where it depends on another column, two named ones.
    """

    curve: Dependence
    output: int
    lines: dict[str, Floats]
    sentence: str


def find_drivers(model: Model[Any, Any], arena: Arena, contender: Contender) -> tuple[Importance, list[Driver]]:
    """The contender's held-out importance, and the effects in `model` of the columns that clearly matter."""
    losses = metrics.brier_losses if model.classes else metrics.squared_errors
    fitted, columns = functools.partial(arena.fitted, contender), model.leading_columns()[:MOST_COLUMNS]
    importance = importance_of_fits(arena.sample, arena.splits, fitted, columns, losses, model.spec.seed)
    table, rows = importance.table(), some_rows(model.sample.table, ROWS_AVERAGED, model.spec.seed)
    clear = table.index[(table["lower"] > 0) & (table["importance"] > table["importance"].max() / 100)].tolist()
    bundles = _bundles(rows, clear, columns)[:MOST_DRIVERS]
    found = pool.run(lambda bundle: _driver(model, rows, bundle, clear), bundles, "Tracing effects")
    return importance, [driver for driver in found if driver is not None]


def _bundles(rows: Table, leading: Sequence[str], columns: Sequence[str]) -> list[dict[str, float]]:
    """Each leading column, with those that rise (1) or fall (-1) with it, or with one of them."""
    numbers = {name: own for name in columns if not isinstance(own := rows.column(name), Factor)}
    agreement = pd.DataFrame(numbers).rank().corr(min_periods=max(rows.n // 2, 10))
    bundles, taken = [], set[str]()
    for name in (name for name in leading if name not in taken):
        bundle, reached = {name: 1.0}, [name] * (name in numbers)
        for member in reached:
            for other, r in zip(numbers, agreement[member].tolist(), strict=True):
                if abs(r) >= COMPANIONS and other not in bundle:
                    bundle[other] = bundle[member] * np.sign(r)
                    reached.append(other)
        bundles.append(bundle)
        taken |= set(bundle)
    return bundles


def _driver(model: Model[Any, Any], rows: Table, bundle: dict[str, float], others: Sequence[str]) -> Driver | None:
    (column, *companions), response = bundle, model.response
    own = model.sample.table.column(column)
    if _is_used_as_a_code(model, column):
        own = as_factor(own)
    values = usual_values(own, MOST_LEVELS if isinstance(own, Factor) else POINTS, 0.1)
    if len(values) < 2:
        return None
    along = {name: _in_step(rows, column, np.asarray(values), name, bundle[name]) for name in companions}
    curve = dependence(model, rows, column, values, along)
    output = response.event if response.is_binary else int(np.ptp(curve.means, axis=0).argmax())
    each = curve.estimates[:, :, output]
    subject = f"the chance of {response.quoted(output)}" if response.classes else f"predicted {response.label}"
    if response.classes and not isinstance(response.classes[output], str):
        subject = f"the chance that {response.label} is {response.quoted(output)}"
    title = f"{column} (with {listing(companions, most=3)}, in step)" if companions else column
    if halves := _halves(rows, each, [name for name in others if name not in bundle]):
        lines = {phrase: each[:, half].mean(axis=1) for phrase, half in halves.items()}
    else:
        lines = {"": each.mean(axis=1)}
    courses = {phrase: _course(model, curve, heights) for phrase, heights in lines.items()}
    if not any(courses.values()):
        return None
    told = [f"{course or 'barely moves'}{f' where {phrase}' * bool(phrase)}" for phrase, course in courses.items()]
    span = "" if isinstance(values, Factor) else f"as it goes from {curve.names[0]} to {curve.names[-1]}, "
    return Driver(curve, output, lines, f"{title}: {span}{subject} {', but '.join(told)}.")


def _is_used_as_a_code(model: Model[Any, Any], column: str) -> bool:
    design = model.design
    own = [variable for v, variable in enumerate(design.variables) if design.inputs_of([v]) == [column]]
    return all(variable.label.startswith("factor(") for variable in own)


def _in_step(rows: Table, column: str, values: Floats, other: str, sign: float) -> Floats:
    """The other column's values at the same ranks as `values` have."""
    own = rows.numbers(column, "a driver")
    known = np.sort(own[~np.isnan(own)])
    ranks = (np.searchsorted(known, values) + np.searchsorted(known, values, "right")) / (2 * len(known))
    return np.asarray(np.nanquantile(rows.numbers(other, "a driver"), ranks if sign > 0 else 1 - ranks))


def _halves(rows: Table, each: Floats, others: Sequence[str]) -> dict[str, Mask]:
    """The split by another column that best brings out an effect which the overall average hides, if any does."""

    def shown(half: Mask) -> float:
        return float(np.ptp(each[:, half].mean(axis=1)) * half.mean())

    best, found = np.ptp(each.mean(axis=1)) / HIDDEN, dict[str, Mask]()
    for name in others[: 2 * MOST_DRIVERS]:
        column = rows.column(name)
        if isinstance(column, Factor):
            level = int(column.counts().argmax())
            half, said = column.codes == level, shorten(level_name(column.levels[level]), 20)
            phrases = (f"{name} is {said}", f"{name} is not")
        else:
            middle = (
                float(np.nanmedian(column)) if rows.kind(name) == "number" and np.isfinite(column).any() else np.nan
            )
            half, phrases = column <= middle, (f"{name} is up to {compact(middle, 3)}", f"{name} is higher")
        if 0.15 < half.mean() < 0.85 and (size := shown(half) + shown(~half)) > best:
            best, found = size, dict(zip(phrases, (half, ~half), strict=True))
    return found


def _course(model: Model[Any, Any], curve: Dependence, heights: Floats) -> str:
    """What the heights do, in words, or nothing if they move too little to show."""
    names, low, high = [shorten(name, 24) for name in curve.names], int(heights.argmin()), int(heights.argmax())
    if model.classes:
        shown = [percent(height) for height in heights]
    else:
        rounded = alike(heights[high], heights[low], heights[high], *heights, digits=2)[3:]
        shown = [height + unit_suffix(model.spec.units) for height in rounded]
    if shown[low] == shown[high] or (model.classes and np.ptp(heights) < SMALLEST_SHIFT * heights[high]):
        return ""
    if isinstance(curve.values, Factor):
        return f"is {shown[high]} for {names[high]}, against {shown[low]} for {names[low]}"
    if abs(net := heights[-1] - heights[0]) >= 0.7 * np.ptp(heights):
        return f"{'rises' if net > 0 else 'falls'} from {shown[0]} to {shown[-1]}"
    peaks = heights[high] - heights[[0, -1]].max() > heights[[0, -1]].min() - heights[low]
    turn = f"peaks at {shown[high]} near {names[high]}" if peaks else f"dips to {shown[low]} near {names[low]}"
    return f"starts at {shown[0]}, {turn} and ends at {shown[-1]}"
