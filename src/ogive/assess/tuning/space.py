"""The values that a search may try for each option."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.core.errors import ModelError, require_choice, require_count, require_number
from ogive.models.spec import tuning_values


@dataclass(frozen=True, slots=True)
class Range:
    """Numbers from `low` to `high`, both included, of which a grid search tries `points`."""

    low: float
    high: float
    points: int
    log: bool = False
    whole: bool = False

    def __post_init__(self) -> None:
        require_count("points", self.points, least=2, most=10_000)
        if not self.low < self.high:
            raise ModelError(f"A range cannot run from {self.low:g} to {self.high:g}. Put the lower end first.")

    @property
    def size(self) -> float:
        return self.high - self.low + 1 if self.whole else math.inf

    def grid(self) -> list[float]:
        values = (np.geomspace if self.log else np.linspace)(self.low, self.high, int(self.points)).tolist()
        return sorted({round(value) for value in values}) if self.whole else list(values)

    def share(self, value: float) -> float:
        """How far along the range `value` lies, from 0 to 1."""
        scale = math.log if self.log else float
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))


def log_range(low: float, high: float, *, points: int = 5) -> Range:
    """Positive numbers, with each power of ten given equal attention. A grid search tries `points`."""
    ends = require_number("low", low, strict=True), require_number("high", high, strict=True)
    return Range(*ends, points, log=True)


def linear_range(low: float, high: float, *, points: int = 5) -> Range:
    """Numbers spread evenly from `low` to `high`. A grid search tries `points` of them."""
    return Range(require_number("low", low, low=-math.inf), require_number("high", high, low=-math.inf), points)


def int_range(low: int, high: int, *, log: bool = False, points: int = 10) -> Range:
    """Whole numbers from `low` to `high`, both included. A grid search tries up to `points` of them."""
    require_choice("log", log, (False, True))
    least = 1 if log else -(2**53)
    ends = require_count("low", low, least=least), require_count("high", high, least=least)
    return Range(*ends, points, log=bool(log), whole=True)


# A place in a space: a number for each range, and a position for each set of choices.
Point = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Space:
    axes: dict[str, Range | tuple[Any, ...]]

    @classmethod
    def of(cls, given: object) -> Space:
        if not (isinstance(given, Mapping) and given and all(isinstance(name, str) for name in given)):
            raise ModelError('space= takes a dict of options, such as {"cost": og.log_range(0.01, 100)}.')
        return cls({name: _axis(name, given[name]) for name in sorted(given)})

    def settings(self, point: Point) -> dict[str, Any]:
        return {k: point[k] if isinstance(axis, Range) else axis[point[k]] for k, axis in self.axes.items()}

    def grid(self) -> dict[str, list[Any]]:
        return {k: a.grid() if isinstance(a, Range) else list(range(len(a))) for k, a in self.axes.items()}

    @property
    def size(self) -> float:
        """How many different settings there are."""
        return math.prod(len(axis) if isinstance(axis, tuple) else axis.size for axis in self.axes.values())


def _axis(name: str, given: object) -> Range | tuple[Any, ...]:
    if isinstance(given, Range):
        return given
    return tuning_values(name, sorted(given, key=repr) if isinstance(given, set) else given) or (None,)
