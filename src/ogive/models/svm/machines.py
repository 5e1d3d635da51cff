"""The fitted machines: one for a number, or one for each pair of classes, sharing their support vectors."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ogive.core import pool
from ogive.core.archive import ensure
from ogive.core.arrays import Array, Floats, Indices
from ogive.core.errors import ModelError
from ogive.core.wording import compact
from ogive.models.standardize import Standardizer
from ogive.models.svm.kernels import MOST_DEGREE, Kernel, longest_square
from ogive.models.svm.solve import Problem, Solution

Pair = tuple[int, int]
LARGEST_LOG_SIZE = 60


def pairs_of(classes: int) -> list[Pair]:
    """Each machine's two classes; its decision value is positive for the second. A number has one machine."""
    return list(itertools.combinations(range(max(classes, 2)), 2))


def machines_of(classes: int) -> Indices:
    """For each class, its machines, in the order of their other classes."""
    count = max(classes, 2)
    (first, second), between = np.triu_indices(count, 1), np.zeros((count, count), np.int64)
    between[first, second] = between[second, first] = np.arange(len(first))
    return between[~np.eye(count, dtype=bool)].reshape(count, -1)


@dataclass(frozen=True)
class Training:
    """Standardised rows. `y` holds class positions or, with a `tube`, the standardised response."""

    scaling: Standardizer
    rows: Floats
    y: Array
    classes: int
    tube: float | None
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, matrix: Floats, y: Array, classes: int, tube: float | None) -> Training:
        scaling = Standardizer.learn(matrix)
        if classes:
            return cls(scaling, scaling.apply(matrix), y, classes, None)
        own = Standardizer.learn(y[:, None])
        centre, spread = float(own.means[0]), float(own.sds[0]) or 1.0
        return cls(scaling, scaling.apply(matrix), (y - centre) / spread, 0, tube, centre, spread)

    @cached_property
    def _rows_of(self) -> list[Indices]:
        return [np.flatnonzero(self.y == k) for k in range(self.classes)]

    @cached_property
    def _longest(self) -> float:
        return longest_square(self.rows)

    def members(self, pair: Pair) -> Indices:
        if self.classes <= 2:
            return np.arange(len(self.y))
        return np.sort(np.concatenate([self._rows_of[k] for k in pair]))

    @property
    def owners(self) -> Indices:
        """Each row's class, which is 0 for a number."""
        return self.y.astype(np.int64, copy=False) if self.classes else np.zeros(len(self.y), np.int64)

    def places(self, pair: Pair) -> tuple[Indices, Indices]:
        """Where a machine's weights go, in an array of rows x each row's other classes."""
        members = self.members(pair)
        return members, np.where(self.y[members] == pair[0], pair[1] - 1, pair[0])

    def problem(self, kernel: Kernel, pair: Pair, *, final: bool) -> Problem:
        members = self.members(pair) if self.classes > 2 else slice(None)
        rows, y = self.rows[members], self.y[members]
        if kernel.log_size(self._longest) > LARGEST_LOG_SIZE:
            raise ModelError(
                f"With gamma={compact(kernel.gamma)} and degree={kernel.degree}, the kernel's values are too "
                "large to work with. Lower gamma=, degree= or coef0=."
            )
        return Problem(kernel, rows, np.where(y == pair[1], 1.0, -1.0) if self.classes else y, self.tube, final)


@dataclass(frozen=True, kw_only=True)
class Machines:
    """The support vectors are the training rows at `support`, of classes `owners` (all 0 for a number).

    `weights` has a column for each of a vector's other classes, in order. A linear kernel keeps each
    machine's w in `vectors`, and any other the support vectors. `slack` is a vector's largest.
    """

    kernel: Kernel
    cost: float
    support: Indices
    owners: Indices
    weights: Floats
    slack: Floats
    vectors: Floats
    intercepts: Floats
    norms: Floats
    objectives: Floats
    gap: float

    @classmethod
    def gather(cls, training: Training, kernel: Kernel, cost: float, found: Sequence[Solution]) -> Machines:
        count, pairs, owners = len(training.y), pairs_of(training.classes), training.owners
        weights, slack = np.zeros((count, max(training.classes - 1, 1))), np.zeros(count)
        for pair, solution in zip(pairs, found, strict=True):
            members, columns = training.places(pair)
            weights[members, columns] = solution.weights
            slack[members] = np.maximum(slack[members], solution.slack)
        support = np.flatnonzero(weights.any(axis=1))
        vectors = training.rows[support]
        if kernel.name == "linear":
            vectors = np.array([_column(weights[support], owners[support], pair) @ vectors for pair in pairs])
        return cls(
            kernel=kernel,
            cost=cost,
            support=support,
            owners=owners[support],
            weights=weights[support],
            slack=slack[support],
            vectors=vectors,
            intercepts=np.array([solution.intercept for solution in found]),
            norms=np.array([solution.norm for solution in found]),
            objectives=np.array([solution.objective for solution in found]),
            gap=max(solution.gap for solution in found),
        )

    @cached_property
    def pairs(self) -> list[Pair]:
        return pairs_of(self.weights.shape[1] + 1)

    @property
    def margins(self) -> Floats:
        """1 / |w|, which is infinite for a machine that ignores every column."""
        lengths = np.sqrt(np.maximum(self.norms, 0))
        margins: Floats = np.divide(
            1, lengths, out=np.full(len(lengths), math.inf), where=lengths > 1e-6 * min(self.cost, 1)
        )
        return margins

    def weights_in(self, machine: int) -> Floats:
        """Every support vector's weight in one machine."""
        return _column(self.weights, self.owners, self.pairs[machine])

    @cached_property
    def _by_class(self) -> list[tuple[Floats, Floats, Indices]]:
        """Each class's points and weights, and the machines in which it takes part."""
        points, machines = self.kernel.lift(self.vectors), machines_of(self.weights.shape[1] + 1)
        return [(points[self.owners == k], self.weights[self.owners == k], machines[k]) for k in np.unique(self.owners)]

    @cached_property
    def _together(self) -> tuple[Floats, Any]:
        """Every point, and the weights as a sparse array of machines x points."""
        points, others = np.nonzero(self.weights)
        places = machines_of(self.weights.shape[1] + 1)[self.owners[points], others], points
        shape = len(self.pairs), len(self.weights)
        return self.kernel.lift(self.vectors), sparse.csr_array((self.weights[points, others], places), shape)

    def decide(self, rows: Floats) -> Floats:
        """Decision values for standardised rows: a row of them for each machine."""
        if self.kernel.name == "linear":
            return self.vectors @ rows.T + self.intercepts[:, None]
        decisions, targets = np.repeat(self.intercepts[:, None], len(rows), axis=1), self.kernel.lift(rows)
        if len(rows) < self.weights.shape[1] // 2:  # With many classes and few rows, a call for each class is the cost.
            points, weights = self._together
            return np.asarray(decisions + weights @ self.kernel.matrix(points, targets))
        for points, weights, machines in self._by_class:
            decisions[machines] += self.kernel.sums(points, weights, targets)
        return decisions

    def validate(self, classes: int, width: int, rows: int) -> None:
        count, machines, kernel = self.support.size, len(pairs_of(classes)), self.kernel
        each_vector, each_machine = (
            (self.support, self.owners, self.slack),
            (self.intercepts, self.norms, self.objectives),
        )
        ensure(all(part.shape == (count,) for part in each_vector), "the support vectors")
        ensure(((self.support >= 0) & (self.support < rows)).all(), "the support vectors' rows")
        ensure(((self.owners >= 0) & (self.owners < max(classes, 1))).all(), "the support vectors' classes")
        ensure(self.weights.shape == (count, max(classes - 1, 1)), "the weights")
        ensure(self.vectors.shape == (machines if kernel.name == "linear" else count, width), "the vectors")
        ensure(all(part.shape == (machines,) for part in each_machine), "the intercepts")
        numbers = (self.weights, self.vectors, self.slack, *each_machine, kernel.gamma, kernel.coef0)
        ensure(all(np.isfinite(part).all() for part in numbers), "the machines' numbers")
        ensure(kernel.gamma > 0 and 1 <= kernel.degree <= MOST_DEGREE and self.cost > 0, "the kernel")


def _column(weights: Floats, owners: Indices, pair: Pair) -> Floats:
    first, second = pair
    return np.where(owners == first, weights[:, second - 1], 0) + np.where(owners == second, weights[:, first], 0)


def solve_all(training: Training, kernel: Kernel, cost: float) -> list[Solution | None]:
    """The final fit of each machine, or None for a pair of classes that a hard margin cannot separate."""
    return pool.run(
        lambda pair: next(training.problem(kernel, pair, final=True).along([cost])),
        pairs_of(training.classes),
        "Fitting the machines",
    )
