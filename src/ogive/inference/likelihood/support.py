"""Where a density lives, and whether it adds up to one there."""

import functools
import math
import numbers
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.core.arrays import Floats, Mask
from ogive.core.errors import ModelError, suggest
from ogive.core.seeds import stream
from ogive.core.wording import listing, number
from ogive.data.formula.syntax import Constant, Name, Node, deparse, names_in
from ogive.inference.likelihood.density import Density
from ogive.probability.expressions import Values, arguments_of, evaluate, free_names, read
from ogive.probability.quadrature import integrate, over_panels
from ogive.probability.statement import real

Bounds = tuple[tuple[float, float], ...]
# Whole numbers past these are summed as an integral.
MOST_SUMMED = 2000
_STEPS = np.geomspace(1e-100, 1e100, 800)
_PROBES = (-7.3, -0.3, 0.3, 1.3, 7.3)
_TRIAL_VALUES = (0.37, 1.7, 0.62, 2.6, 4.3, 5.0)


@dataclass(frozen=True, slots=True)
class Support:
    """An interval, the whole numbers in one, or the `listed` values. The ends may hold parameters."""

    name: str
    low: Node
    high: Node
    is_discrete: bool = False
    listed: tuple[float, ...] = ()

    @property
    def names(self) -> list[str]:
        return [*free_names(self.low), *free_names(self.high)]

    @property
    def bare_ends(self) -> dict[str, str]:
        """The names that are an end by themselves, each with the nearer extreme of a sample."""
        ends = ((self.low, "min"), (self.high, "max"))
        return {end.name: kind for end, kind in ends if isinstance(end, Name) and self.names.count(end.name) == 1}

    def ends(self, values: Values) -> tuple[Any, Any]:
        return evaluate(self.low, values), evaluate(self.high, values)

    def may_hold(self, y: Floats) -> Mask:
        """Which values are possible for some choice of the parameters."""
        if self.listed:
            return np.isin(y, self.listed)
        low, high = self.ends(dict.fromkeys(self.names, np.nan))
        return np.asarray(~(y < low) & ~(y > high) & ((y == np.rint(y)) | (not self.is_discrete)))


# A support, some parameter values, and the total there that was not one.
_Miss = tuple[Support, Values, float]


def _fixed(name: str, low: float, high: float, is_discrete: bool = False) -> Support:
    return Support(name, Constant(low), Constant(high), is_discrete)


_NAMED = {
    "real": _fixed("the real numbers", -math.inf, math.inf),
    "positive": _fixed("the positive numbers", 0.0, math.inf),
    "unit": _fixed("the unit interval, 0 to 1", 0.0, 1.0),
    "counts": _fixed("the counts 0, 1, 2, ...", 0.0, math.inf, True),
    "positive counts": _fixed("the counts 1, 2, 3, ...", 1.0, math.inf, True),
    "binary": _fixed("the values 0 and 1", 0.0, 1.0, True),
}
_ALSO = {"reals": "real", "positives": "positive", "unit interval": "unit", "count": "counts"}


def candidates(support: Any) -> tuple[Support, ...]:
    """What `support` could mean. A pair is an interval or, failing that, the whole numbers in it."""
    if support is None:
        return tuple(_NAMED.values())
    if isinstance(support, str):
        if (key := _ALSO.get(support, support)) not in _NAMED:
            raise ModelError(f"support={support!r} is not known. {suggest(support, _NAMED)}")
        return (_NAMED[key],)
    if not hasattr(support, "__len__") or not 1 < len(support) <= 1_000_000:
        raise ModelError('support must be a name such as "positive", a pair such as (0, "theta"), or a set of values.')
    if len(support) == 2 and not isinstance(support, Set | range):
        low, high = map(_end, support, (-math.inf, math.inf))
        span = f"from {_end_words(low)} to {_end_words(high)}"
        return Support(f"the numbers {span}", low, high), Support(f"the whole numbers {span}", low, high, True)
    values = tuple(sorted({real("support", value) for value in support}))
    name = f"the values {listing(f'{value:g}' for value in values)}"
    return (Support(name, Constant(values[0]), Constant(values[-1]), True, values),)


def _end(end: Any, unlimited: float) -> Node:
    end = unlimited if end is None else end
    if isinstance(end, numbers.Real) and not math.isnan(end):
        return Constant(float(end))
    if end in ("inf", "-inf", "Inf", "-Inf"):
        return Constant(float(end))
    return read(end, "an end of the support")


def _end_words(end: Node) -> str:
    return f"{end.value:g}".replace("inf", "infinity") if isinstance(end, Constant) else deparse(end)


@dataclass(frozen=True, slots=True)
class Spread:
    """The probability at or below each of some points, and its total: NaN if the density is ever negative."""

    points: Floats
    cumulative: Floats
    total: float


def spread(density: Density, support: Support, values: Values, marks: Floats | tuple[()] = ()) -> Spread:
    """`marks` are further points to include, such as where the data lie."""
    low, high = map(float, support.ends(values))
    if not low < high:
        return Spread(np.zeros(1), np.zeros(1), math.nan)

    def height(y: Floats) -> Floats:
        heights = density.at(y, values)
        return np.where(density.at(np.rint(y), values) > 0, heights, 0.0) if support.is_discrete else heights

    points, masses, tails = np.zeros(0), np.zeros(0), [(low, high)]
    if support.is_discrete:
        first = np.ceil(low) if low > -math.inf else min(0, np.floor(high)) - MOST_SUMMED // 2
        points = np.array(support.listed or np.arange(first, min(first + MOST_SUMMED, np.floor(high) + 1)))
        masses, marks = density.at(points, values), np.add(marks, 0.5)
        tails = [] if support.listed or not len(points) else [(points[-1] + 0.5, np.floor(high) + 0.5)]
    total = float(masses.sum())
    for start, stop in tails:
        if start < stop:
            edges = _edges(density, values, start, stop, marks)
            with np.errstate(all="ignore"):
                pieces = over_panels(height, edges[:-1], np.diff(edges))
                rough = float(pieces.sum())
                near = 1e-9 < abs(total + rough - 1) < 0.05
                total += integrate(height, edges, 1e-9)[0] if near else rough
            points, masses = np.append(points, edges[1:]), np.append(masses, pieces)
    with np.errstate(all="ignore"):
        return Spread(points, np.cumsum(masses), total if masses[masses < 0].sum() > -1e-9 else math.nan)


def _edges(density: Density, values: Values, low: float, high: float, marks: Floats | tuple[()]) -> Floats:
    """Panels that narrow towards each end and towards the peak, at every scale."""

    def around(*anchors: float) -> Floats:
        near = [anchor + side * _STEPS for anchor in anchors if math.isfinite(anchor) for side in (-1, 1)]
        return np.unique(np.clip(np.concatenate([*near, marks]), low, high))

    grid = edges = around(0.0, low, high)
    for _ in range(9):
        top = int(np.nan_to_num(density.signed_log(grid, values)[1], nan=-np.inf).argmax())
        peak = grid[top]
        grid = np.linspace(grid[max(top - 1, 0)], grid[min(top + 1, len(grid) - 1)], 101)
    return np.union1d(edges, around(peak))


def _trials(density: Density, bounds: Bounds, start: tuple[tuple[str, float], ...]) -> Iterator[dict[str, float]]:
    """Parameter values with nothing special about them, so that a total of one is no accident."""
    size = len(density.names)
    apart = 1 + 0.13 * np.arange(size)
    mixed = stream(0, "trials").choice(_TRIAL_VALUES, (20 * (size > 1), size))
    low, high = np.array([*bounds, *[(-math.inf, math.inf)] * len(density.known)]).T
    whole = np.outer([3, 7], np.arange(1, size + 1))
    for trial in (*np.outer([*_TRIAL_VALUES[:5], -0.37, -2.6, 0.04], apart), *whole, *mixed):
        with np.errstate(invalid="ignore"):
            moved = np.where(low > -np.inf, low + np.abs(trial), high - np.abs(trial))
            moved = np.where(np.isfinite(high - low), low + (high - low) / (1 + np.abs(trial)), moved)
        values = dict(zip(density.names, np.where((trial > low) & (trial < high), trial, moved).tolist(), strict=True))
        yield values
        if start:
            yield values | {name: value * (1 + trial[0] / 100) for name, value in start}


@functools.lru_cache(maxsize=128)
def settle(
    density: Density, options: tuple[Support, ...], bounds: Bounds, start: tuple[tuple[str, float], ...]
) -> tuple[Support, Mapping[str, float]]:
    """The first support on which the density totals one, and parameter values at which it does."""
    counted = arguments_of(density.node, ("factorial", "gamma", "choose", "binomial"))
    # Factorials extend to fractions, and a wide count's probabilities then also integrate to about one.
    if any(density.variable in names_in(argument) for argument in counted):
        options = tuple(sorted(options, key=lambda support: not support.is_discrete))
    misses: list[_Miss] = []
    partly = None
    for support in options:
        if values := _valid_trial(density, support, _trials(density, bounds, start), misses):
            low, high = support.ends(values)
            probes = [probe for probe in _PROBES if low < probe < high]
            if support.is_discrete or not np.isnan(density.signed_log(probes, values)).any():
                return support, values
            partly = (replace(support, name=f"{support.name} for which it is defined"), values)
    if partly:
        return partly
    raise _no_density(density, options, misses)


def _no_density(density: Density, options: tuple[Support, ...], misses: list[_Miss]) -> ModelError:
    example = ""
    if misses:
        support, trial, total = misses[0]
        at = listing(f"{name} = {value:.3g}" for name, value in trial.items())
        example = f" Over {support.name}, at {at}, its total is {number(total, 5)}."
    where = options[0].name if len(options) <= 2 else "the reals, the positives, the unit interval or the counts"
    return ModelError(
        f"{deparse(density.node)} is not a density on {where}: it must never be negative, and must "
        f"integrate (or sum) to one.{example} Check its constant, or give its support= or a valid start=."
    )


def _valid_trial(
    density: Density, support: Support, trials: Iterator[dict[str, float]], misses: list[_Miss]
) -> dict[str, float] | None:
    """The first trial at which the total is one, once a second agrees. Other totals are added to `misses`."""
    first = None
    for values in trials:
        total = spread(density, support, values).total
        if abs(total - 1) < 1e-5:
            if first and values != first:
                return first
            first = values
        elif 0 < total < 1e50:
            misses.append((support, values, total))
    return None
