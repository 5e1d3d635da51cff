"""What matters most to the chosen model: which columns, in which direction, and by how much."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ogive.analysis.arena import Arena
from ogive.analysis.contenders import Contender
from ogive.core import metrics, pool
from ogive.core.arrays import Floats, Mask
from ogive.core.wording import alike, compact, listing, percent, shorten, unit_suffix
from ogive.data.columns import Factor, as_factor, level_name
from ogive.data.formula.dates import from_text
from ogive.data.table import Table
from ogive.explain.dependence import Dependence, dependence, some_rows, usual_values, value_names
from ogive.models.importance import MOST_COLUMNS, Importance, importance_of_fits
from ogive.models.model import Model

MOST_DRIVERS, POINTS, MOST_LEVELS, ROWS_AVERAGED = 6, 17, 10, 400
# A chance that moves by less than this share of itself may only be crossing a rounding boundary.
SMALLEST_SHIFT = 0.02
# Columns whose ranks agree this well are moved together: moving one alone would make rows that never occur.
COMPANIONS = 0.9
# An effect is told for two halves of the rows where averaging them would hide this much of it.
HIDDEN = 0.5
# A column is followed to within this share of its ends, if its effect is then so many times that in its middle.
TAIL, IN_THE_TAILS = 0.02, 4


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
    bundles = _bundles(rows, clear, [name for name in columns if not _enters_only_by(model, name, "factor(")])[
        :MOST_DRIVERS
    ]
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
    if (curve := _curve(model, rows, bundle)) is None:
        return None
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
    span = "" if isinstance(curve.values, Factor) else f"as it goes from {curve.names[0]} to {curve.names[-1]}, "
    return Driver(curve, output, lines, f"{title}: {span}{subject} {', but '.join(told)}.")


def _curve(model: Model[Any, Any], rows: Table, bundle: dict[str, float]) -> Dependence | None:
    """The effect over a column's commonest levels or its middle, or further out where most of it lies in a tail."""
    column = next(iter(bundle))
    own = model.sample.table.column(column)
    if isinstance(own, Factor) and _enters_only_by(model, column, "as.Date("):
        return _over_months(model, rows, column, own.used())
    own = as_factor(own) if _enters_only_by(model, column, "factor(") else own
    values = usual_values(own, MOST_LEVELS if isinstance(own, Factor) else POINTS, 0.1)
    if len(values) < 2:
        return None
    if isinstance(own, Factor) or isinstance(values, Factor):
        return dependence(model, rows, column, values)
    middle = _in_step(model, rows, bundle, values)
    ends = _in_step(model, rows, bundle, np.asarray(usual_values(own, 2, TAIL)))
    if np.ptp(ends.means, axis=0).max() <= IN_THE_TAILS * np.ptp(middle.means, axis=0).max():
        return middle
    return _in_step(model, rows, bundle, np.asarray(usual_values(own, POINTS, TAIL)))


def _enters_only_by(model: Model[Any, Any], column: str, call: str) -> bool:
    design = model.design
    own = [variable for v, variable in enumerate(design.variables) if design.inputs_of([v]) == [column]]
    return all(call in variable.label for variable in own)


def _over_months(model: Model[Any, Any], rows: Table, column: str, months: Factor) -> Dependence:
    """Months written as text are points in time, not levels."""
    days = np.asarray(from_text(months))
    values = np.asarray(usual_values(days, POINTS, 0.1))
    curve = dependence(model, rows, column, months[np.array([np.argmax(days == value) for value in values])])
    return replace(curve, values=values, is_date=True)


def _in_step(model: Model[Any, Any], rows: Table, bundle: dict[str, float], values: Floats) -> Dependence:
    """Each row's companions move as far as they usually do, and keep whatever sets that row apart from the usual."""
    column, *companions = bundle
    if not companions:
        return dependence(model, rows, column, values)
    own = rows.numbers(column, "a driver")
    moved = {name: _carried(own, rows.numbers(name, "a driver"), values, bundle[name]) for name in companions}
    moved[column] = np.repeat(values[:, None], rows.n, axis=1)
    tables = (rows.replacing({name: cells[k] for name, cells in moved.items()}) for k in range(len(values)))
    estimates = np.array([model.estimates_for(table).reshape(rows.n, -1) for table in tables])
    is_date = rows.kind(column) == "date"
    return Dependence(column, values, value_names(values, is_date), estimates, is_date)


def _carried(own: Floats, other: Floats, values: Floats, sign: float) -> Floats:
    """(values, rows) of the other column, as the first is set to each value."""
    both = ~np.isnan(own + other)
    if min(len(np.unique(own[both])), len(np.unique(other[both]))) < 2:
        return np.tile(other, (len(values), 1))
    known, matched = np.sort(own[both]), np.sort(other[both])[:: int(sign)]
    steps, which = np.unique_inverse(known)
    usual = np.bincount(which, matched) / np.bincount(which)
    now = np.interp(own, steps, usual)
    # Equal ranks overstate how far a companion goes, unless the two agree perfectly.
    slope = np.cov(now[both], other[both])[0, 1] / np.var(now[both], ddof=1)
    shifts = slope * np.nan_to_num(np.interp(values, steps, usual)[:, None] - now)
    return np.asarray(np.clip(other + shifts, np.nanmin(other), np.nanmax(other)))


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
    names, low, high = [shorten(name, 32) for name in curve.names], int(heights.argmin()), int(heights.argmax())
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
