"""The dual problem of every machine, and its solver.

Maximise y'a - tube sum|a| - a'Ka / 2 over weights a that add up to zero and lie within bounds. For two
classes y is 1 or -1, the tube is zero, and a weight has its row's sign. For a number it may have either.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Floats, Indices
from ogive.models.svm import smo
from ogive.models.svm.kernels import Gram

WORKING_ROWS = 512
# A problem of up to this many rows is one working set.
DIRECT_ROWS = 1024
# How far a working set, and a set of all the rows still in play, close the gap before the rest catch up.
WORKING_CLOSURE, SHRUNK_CLOSURE = 0.1, 0.03
STEPS_PER_ROUND = 200_000


@dataclass(slots=True)
class Budget:
    """The steps that a solver may still take."""

    steps: int


@dataclass(slots=True)
class Dual:
    """A feasible point, improved in place. `residuals` is y - K @ weights."""

    weights: Floats
    residuals: Floats
    lower: Floats
    upper: Floats
    tube: float

    def among(self, rows: Indices) -> Dual:
        return Dual(self.weights[rows], self.residuals[rows], self.lower[rows], self.upper[rows], self.tube)

    def pulls(self) -> tuple[Floats, ...]:
        return smo.pulls(self.weights, self.residuals, self.lower, self.upper, self.tube)

    @property
    def free(self) -> Indices:
        """The rows whose weights are at no bound, which lie on the margin."""
        return np.flatnonzero((self.weights != 0) & (self.lower < self.weights) & (self.weights < self.upper))

    @property
    def gap(self) -> float:
        """The worst violation of the conditions for an optimum, in units of the decision value."""
        rise, fall = self.pulls()
        return max(float(rise.max() - fall.min()), 0.0)

    @property
    def intercept(self) -> float:
        (rise, fall), free = self.pulls(), self.free
        return float(rise[free].sum() / len(free) if len(free) else (rise.max() + fall.min()) / 2)


def ascend(gram: Gram, dual: Dual, tolerance: float, budget: Budget) -> None:
    """Improve `dual` until its gap is within `tolerance`, or the budget is spent.

    Each round solves for some rows with the others held still, then brings every residual up to date. Those
    rows are all that are still in play, once that halves the problem, and until then a working set.
    """
    n, recent = len(dual.weights), np.empty(0, np.int64)
    while budget.steps > 0:
        pool.checkpoint()
        if n <= DIRECT_ROWS:
            most = min(budget.steps, STEPS_PER_ROUND)
            state = (dual.weights, dual.residuals, dual.lower, dual.upper, dual.tube)
            taken = smo.exchange(gram.matrix, *state, tolerance, most)
            budget.steps -= taken + 1
            if taken < most:
                return
            continue
        rise, fall = dual.pulls()
        highest, lowest = rise.max(), fall.min()
        if not highest - lowest > tolerance:
            return
        rows, closure = np.flatnonzero((rise >= lowest) | (fall <= highest)), SHRUNK_CLOSURE
        if len(rows) > max(n // 2, DIRECT_ROWS):
            rows, recent = _working_set(rise, fall, recent)
            closure = WORKING_CLOSURE
        part = dual.among(rows)
        ascend(gram.among(rows), part, max(0.9 * tolerance, closure * (highest - lowest)), budget)
        change = np.zeros(n)
        change[rows] = part.weights - dual.weights[rows]
        if not change.any():
            return
        dual.weights[rows] = part.weights
        dual.residuals -= gram.times(change)
        recent = np.intersect1d(recent, rows[part.free], assume_unique=True)[: WORKING_ROWS // 2]
        budget.steps -= n // 16


def _working_set(rise: Floats, fall: Floats, recent: Indices) -> tuple[Indices, Indices]:
    """The worst rows in each direction, with `recent` ones to stop a zigzag; and which of them are new."""
    each = (WORKING_ROWS - len(recent)) // 2
    chosen = np.zeros(len(rise), bool)
    chosen[np.argpartition(-rise, each)[:each]] = chosen[np.argpartition(fall, each)[:each]] = True
    chosen[recent] = False
    new = np.flatnonzero(chosen)
    chosen[recent] = True
    return np.flatnonzero(chosen), new
