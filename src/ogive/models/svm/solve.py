"""One machine at each of some costs: which route to take, in which precision, and how far."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.core.arrays import Floats
from ogive.models.svm import linear
from ogive.models.svm.dual import DIRECT_ROWS, Budget, Dual, ascend
from ogive.models.svm.kernels import Gram, Kernel, longest_square

# The gap allowed in any fit, as in LIBSVM; then the aims of a final linear fit, and of one to few rows.
TOLERANCE, LINEAR_TOLERANCE, FINE_TOLERANCE = 1e-3, 1e-6, 1e-9
MOST_ROWS_REFINED, REFINING_STEPS = 2000, 300_000
FINAL_STEPS, FOLD_STEPS, STEPS_PER_ROW = 5_000_000, 500_000, 200
# Single precision serves while the cost times the kernel's size is below ten to this power.
SINGLE_REACH = 5
# A hard margin is a soft one whose cost is so high that no row pays it.
HARD_COSTS = tuple(10.0**power for power in range(0, 13, 2))
NARROWEST_MARGIN = 1e-6


class Solution:
    """Where a solver stopped. A fold asks only for the weights and the intercept."""

    def __init__(self, dual: Dual, y: Floats) -> None:
        self._dual, self._y = Dual(dual.weights.copy(), dual.residuals.copy(), dual.lower, dual.upper, dual.tube), y
        self.weights, self.intercept = self._dual.weights, dual.intercept

    @property
    def gap(self) -> float:
        return self._dual.gap

    @property
    def norm(self) -> float:
        """|w|², which a sigmoid kernel can make negative."""
        return float(self.weights @ (self._y - self._dual.residuals))

    @property
    def objective(self) -> float:
        return float(self.weights @ self._y - self._dual.tube * np.abs(self.weights).sum()) - self.norm / 2

    @property
    def slack(self) -> Floats:
        """Only a weight at the cost can have slack: anywhere else it would be the solver's rounding."""
        dual = self._dual
        shortfall = np.sign(self.weights) * (dual.residuals - self.intercept) - dual.tube
        return np.where(np.abs(self.weights) == dual.upper.max(), np.maximum(shortfall, 0), 0.0)


@dataclass(frozen=True)
class Problem:
    """Standardised `rows`, with `y` as 1 and -1, or as a standardised number if there is a `tube`.

    A `final` fit is settled in double precision. One that is only scored on a fold is not.
    """

    kernel: Kernel
    rows: Floats
    y: Floats
    tube: float | None
    final: bool

    def along(self, costs: Sequence[float]) -> Iterator[Solution | None]:
        """The solution at each of some rising costs, each starting from the last.

        It is None where the cost is infinite and the classes cannot be separated.
        """
        zeros, finite = np.zeros(len(self.y)), [cost for cost in costs if cost < math.inf]
        dual = Dual(zeros, self.y.copy(), zeros, zeros, self.tube or 0.0)
        for cost in finite:
            self._solve(dual, cost)
            yield Solution(dual, self.y)
        if len(finite) < len(costs):
            yield self._separate(dual)

    @cached_property
    def _points(self) -> Floats:
        return self.kernel.lift(self.rows)

    @cached_property
    def _double(self) -> Gram:
        return Gram.cached(self.kernel, self._points)

    @cached_property
    def _single(self) -> Gram:
        return Gram.cached(self.kernel, self._points.astype(np.float32))

    @cached_property
    def _log_size(self) -> float:
        return self.kernel.log_size(longest_square(self.rows))

    def _solve(self, dual: Dual, cost: float) -> None:
        count, width = self.rows.shape
        budget = Budget((FINAL_STEPS if self.final else FOLD_STEPS) + STEPS_PER_ROW * count)
        refined = self.final and count <= MOST_ROWS_REFINED
        either = self.tube is not None
        dual.lower = np.where(either | (self.y < 0), -cost, 0.0)
        dual.upper = np.where(either | (self.y > 0), cost, 0.0)
        if self.kernel.name == "linear":
            if width < min(count, linear.MOST_COLUMNS):
                aim = FINE_TOLERANCE if refined else LINEAR_TOLERANCE if self.final else TOLERANCE
                linear.approach(self.rows, self.y, dual, aim)
        elif count > DIRECT_ROWS and not refined and self._log_size + math.log10(max(cost, 1)) < SINGLE_REACH:
            ascend(self._single, dual, 0.9 * TOLERANCE, budget)
            if self.final:
                exact = Gram(self.kernel, self._points)
                dual.residuals = self.y - exact.times(dual.weights)
                ascend(exact, dual, TOLERANCE, budget)
            return
        ascend(self._double, dual, TOLERANCE, budget)
        if refined and dual.gap > LINEAR_TOLERANCE:
            ascend(self._double, dual, FINE_TOLERANCE, Budget(REFINING_STEPS))
            dual.residuals = self.y - self._double.times(dual.weights)

    def _separate(self, dual: Dual) -> Solution | None:
        reached = dual.upper.max()
        for cost in (cost for cost in HARD_COSTS if cost > reached or cost == HARD_COSTS[-1]):
            self._solve(dual, cost)
            found, sizes = Solution(dual, self.y), np.abs(dual.weights)
            # Any feasible weights pick a point in each class's hull, and a margin must fit between them.
            widest = math.sqrt(max(found.norm, 0.0)) / sizes.sum()
            if found.gap > TOLERANCE or widest < NARROWEST_MARGIN:
                break
            if sizes.max() < cost * (1 - 1e-6):
                return found
        return None
