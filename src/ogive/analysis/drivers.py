"""What matters most to the chosen model: which columns, in which direction, and by how much."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.analysis.arena import Arena
from ogive.analysis.companions import Bundle, bundles
from ogive.analysis.contenders import Contender
from ogive.analysis.screening.screen import Screening
from ogive.analysis.tracing import Tracer
from ogive.core import metrics, pool
from ogive.core.arrays import Floats, Mask
from ogive.core.wording import alike, compact, listing, number, percent, shorten, unit_suffix
from ogive.data.columns import Factor, level_name
from ogive.explain.dependence import Dependence
from ogive.models.importance import MOST_COLUMNS, Importance, importance_of_fits
from ogive.models.model import Model

MOST_DRIVERS, MOST_MAINSTAYS = 6, 3
# A chance that moves by less than this share of itself may only be crossing a rounding boundary.
SMALLEST_SHIFT = 0.02
# An effect under this share of the largest is not among those that matter most.
SMALLEST_SHARE = 0.05
# An effect is told for two halves of the rows where averaging them would hide this much of it.
HIDDEN = 0.5


@dataclass(frozen=True, slots=True)
class Driver:
    """A column's effect on `output`: the mean, the event's chance, or the chance of the class it moves most.

    `lines` has the average over all the rows under no name or, where it depends on another column, two named ones.
    """

    curve: Dependence
    companions: tuple[str, ...]
    output: int
    lines: dict[str, Floats]
    sentence: str

    @property
    def reach(self) -> float:
        """How far the prediction moves."""
        return max(float(np.ptp(heights)) for heights in self.lines.values())


def shuffle_columns(model: Model[Any, Any], arena: Arena, contender: Contender) -> Importance:
    """The held-out importance, in the contender's fits to the folds, of the columns that `model` leans on most."""
    losses = metrics.brier_losses if model.classes else metrics.squared_errors
    fitted, columns = functools.partial(arena.fitted, contender), model.leading_columns()[:MOST_COLUMNS]
    return importance_of_fits(arena.sample, arena.splits, fitted, columns, losses, model.spec.seed)


def find_drivers(model: Model[Any, Any], screening: Screening, importance: Importance) -> list[Driver]:
    """The effects of the columns that clearly matter. A date has one for its trend, and one for each cycle."""
    table, tracer = importance.table(), Tracer(model, screening, importance.columns)
    clear = table.index[(table["lower"] > 0) & (table["importance"] > table["importance"].max() / 100)].tolist()

    def trace(bundle: Bundle) -> list[Driver]:
        companions = list(bundle)[1:]
        others = [name for name in clear if name not in bundle][: 2 * MOST_DRIVERS]
        own = [_driver(tracer, curve, companions, others) for curve in [tracer.curve(bundle)] if curve]
        own += [_driver(tracer, curve, [], others) for name in bundle for curve in tracer.round_cycles(name)]
        return sorted(filter(None, own), key=lambda driver: -driver.reach)

    found = list(itertools.chain(*pool.run(trace, bundles(tracer.seen, clear, MOST_DRIVERS), "Tracing effects")))
    least = SMALLEST_SHARE * max((driver.reach for driver in found), default=0)
    return [driver for driver in found if driver.reach >= least][:MOST_DRIVERS]


def mainstays(importance: Importance, drivers: Sequence[Driver]) -> tuple[str, ...]:
    """The few columns that hold nearly all the importance, if a few do, with those that could stand in for them."""
    rises = importance.table()["importance"]
    few = rises[rises > rises.max() / 10].head(MOST_MAINSTAYS)
    if few.sum() < 0.9 * rises.sum():
        return ()
    others = (name for driver in drivers if driver.curve.column in few.index for name in driver.companions)
    return tuple(dict.fromkeys([*few.index, *others]))


def _driver(tracer: Tracer, curve: Dependence, companions: Sequence[str], others: Sequence[str]) -> Driver | None:
    model, response, column = tracer.model, tracer.model.response, curve.column
    output = response.event if response.is_binary else int(np.ptp(curve.means, axis=0).argmax())
    each = curve.estimates[:, :, output]
    subject = f"the chance of {response.quoted(output)}" if response.classes else f"predicted {response.label}"
    if response.classes and not isinstance(response.classes[output], str):
        subject = f"the chance that {response.label} is {response.quoted(output)}"
    title = f"{column} (with {listing(companions, most=3)}, in step)" if companions else column
    if halves := _halves(tracer, each, others):
        lines = {phrase: each[:, half].mean(axis=1) for phrase, half in halves.items()}
    else:
        lines = {"": each.mean(axis=1)}
    courses = {phrase: _course(model, curve, heights) for phrase, heights in lines.items()}
    if not any(courses.values()):
        return None
    told = [f"{course or 'barely moves'}{f' where {phrase}' * bool(phrase)}" for phrase, course in courses.items()]
    first, *_, last = _names(curve)
    span = "" if isinstance(curve.values, Factor) else f"as it goes from {first} to {last}, "
    return Driver(curve, tuple(companions), output, lines, f"{title}: {span}{subject} {', but '.join(told)}.")


def _names(curve: Dependence) -> list[str]:
    """The column's values for a sentence, where a long number needs its separators."""
    is_number = not (curve.is_date or isinstance(curve.values, Factor))
    is_long = is_number and np.abs(np.asarray(curve.values)).max() >= 10_000
    return [
        number(int(name), 1) if is_long and name.lstrip("-").isdigit() else shorten(name, 32) for name in curve.names
    ]


def _halves(tracer: Tracer, each: Floats, others: Sequence[str]) -> dict[str, Mask]:
    """The split by another column that best brings out an effect which the overall average hides, if any does."""

    def shown(half: Mask) -> float:
        return float(np.ptp(each[:, half].mean(axis=1)) * half.mean())

    best, found = np.ptp(each.mean(axis=1)) / HIDDEN, dict[str, Mask]()
    for name in others:
        column = tracer.seen[name][tracer.picked]
        if isinstance(column, Factor):
            level = int(column.counts().argmax())
            half, said = column.codes == level, shorten(level_name(column.levels[level]), 20)
            phrases = (f"{name} is {said}", f"{name} is not")
        else:
            is_number = tracer.whole.kind(name) == "number" and np.isfinite(column).any()
            middle = float(np.nanmedian(column)) if is_number else np.nan
            half, phrases = column <= middle, (f"{name} is up to {compact(middle, 3)}", f"{name} is higher")
        if 0.15 < half.mean() < 0.85 and (size := shown(half) + shown(~half)) > best:
            best, found = size, dict(zip(phrases, (half, ~half), strict=True))
    return found


def _course(model: Model[Any, Any], curve: Dependence, heights: Floats) -> str:
    """What the heights do, in words, or nothing if they move too little to show."""
    names, low, high = _names(curve), int(heights.argmin()), int(heights.argmax())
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
