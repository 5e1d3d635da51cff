"""The values that a guess may take: within a column's range, and on the steps in which it was recorded."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ogive.core.archive import ensure
from ogive.core.arrays import Floats, thinning
from ogive.unsupervised.impute.cells import Cells

# Steps are read from at least this many cells. The closest two values may be up to `_MOST_PARTS` steps apart.
_FEWEST_KNOWN, _MOST_PARTS, _PROBED = 10, 100, 200
# The share of a step that is put down to floating-point error.
_SLACK = 1e-3


def rounded(guesses: Floats) -> Floats:
    """To whole numbers. A half goes up, whichever side of it floating-point error left the guess."""
    return np.floor(guesses + (0.5 + _SLACK))


def step_of(known: Floats) -> float:
    """The widest step that all the values lie on, such as 1 for counts, or 0 if they show none."""
    values = np.unique(known)
    if len(known) < _FEWEST_KNOWN or len(values) < 2:
        return 0.0
    span, closest = values[-1] - values[0], np.diff(values).min()
    steps = span / np.round(span / max(closest, 1e-15 * span) * np.arange(1, _MOST_PARTS + 1))
    places = (values[thinning(len(values), _PROBED)] - values[0]) / steps[:, None]
    fitting = steps[np.abs(places - places.round()).max(axis=1) < _SLACK]
    return float(fitting[0]) if len(fitting) else 0.0


@dataclass(frozen=True, slots=True)
class Limits:
    """For each number: the bounds on a guess and, where `steps` is not 0, the grid through `origins` that it is on."""

    lows: Floats
    highs: Floats
    origins: Floats
    steps: Floats

    @classmethod
    def learn(cls, cells: Cells, *, clip: bool, snap: bool) -> Limits:
        """Whatever is asked, a column of 0s and 1s gets 0 or 1."""
        numbers = cells.numbers
        lows, highs = np.fmin.reduce(numbers, axis=0), np.fmax.reduce(numbers, axis=0)
        binary = ~((lows < 0) | (highs > 1))
        binary[binary] = ~((numbers[:, binary] > 0) & (numbers[:, binary] < 1)).any(axis=0)
        steps = [step_of(cells.known(column)) if snap else 0.0 for column in range(cells.numeric)]
        bounded = binary | clip
        return cls(np.where(bounded, lows, -np.inf), np.where(bounded, highs, np.inf), lows, np.where(binary, 1, steps))

    def apply(self, guesses: Floats) -> Floats:
        """The categories, which follow the numbers, are left alone."""
        kept, on = np.array(guesses), np.flatnonzero(self.steps)
        origins, steps = self.origins[on], self.steps[on]
        kept[..., on] = origins + steps * rounded((kept[..., on] - origins) / steps)
        numbers = kept[..., : len(self.lows)]
        numbers.clip(self.lows, self.highs, out=numbers)
        return kept

    def validate(self, numeric: int) -> None:
        shapes = {part.shape for part in (self.lows, self.highs, self.origins, self.steps)}
        ensure(shapes == {(numeric,)} and (self.lows <= self.highs).all(), "the bounds")
        ensure(np.isfinite([self.origins, self.steps]).all(), "the steps")
