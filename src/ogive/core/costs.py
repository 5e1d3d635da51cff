"""What right and wrong answers about an event cost, and the threshold that makes the mean cost least."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ogive.core.arrays import EPSILON, Floats, Mask
from ogive.core.errors import ModelError, require_number

CELLS = ("tp", "fp", "fn", "tn")


def cell_costs(given: object) -> dict[str, float]:
    """The cost of each of the four cells, where one left out is 0."""
    if not isinstance(given, Mapping) or not given or not set(given) <= set(CELLS):
        raise ModelError('costs= takes a dict with some of "tp", "fp", "fn" and "tn", as in {"fp": 1, "fn": 5}.')
    return {cell: require_number(cell, given.get(cell, 0), low=-1e100, high=1e100) for cell in CELLS}


@dataclass(frozen=True, slots=True)
class Costs:
    """The cost of a true positive, a false positive, a false negative and a true negative."""

    tp: float
    fp: float
    fn: float
    tn: float

    def __post_init__(self) -> None:
        if not (self.fn > self.tp and self.fp > self.tn):
            raise ModelError(
                "With these costs one answer is best for every row, whatever its chance. Each mistake must cost "
                "more than the right answer: give fp above tn, and fn above tp. A cost left out is 0."
            )

    @classmethod
    def of(cls, given: object) -> Costs:
        return cls(**cell_costs(given))

    @property
    def threshold(self) -> float:
        """The chance of the event at which either answer costs the same on average."""
        alarm, miss = self.fp - self.tn, self.fn - self.tp
        return alarm / (alarm + miss)

    def calls(self, chances: Floats) -> Mask:
        """The rows to call events: those at the threshold, to within rounding, or above it."""
        return chances >= self.threshold * (1 - 4 * EPSILON)

    def losses(self, is_event: Mask, chances: Floats) -> Floats:
        called = self.calls(chances)
        return np.where(is_event, np.where(called, self.tp, self.fn), np.where(called, self.fp, self.tn))
