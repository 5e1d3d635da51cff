"""Cross-validation over kernels and costs. Each fold is scaled afresh, and its matrix serves every cost."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.core import metrics, pool
from ogive.core.archive import ensure
from ogive.core.arrays import Array, Floats, Mask, spans
from ogive.data.folds import Split
from ogive.models.sample import Sample
from ogive.models.svm import calibration
from ogive.models.svm.kernels import Kernel
from ogive.models.svm.machines import Training, machines_of, pairs_of

MOST_DECISIONS_HELD = 2**22


@dataclass(frozen=True, slots=True, kw_only=True)
class Search:
    """The error rate or mean squared error of each kernel (rows) at each cost (columns).

    It is infinite where a hard margin could not separate the classes of some fold. `best` is the place
    of the least, and a tie goes to the smoothest kernel, then the lowest cost.
    """

    kernels: tuple[Kernel, ...]
    costs: tuple[float, ...]
    errors: Floats
    std_errors: Floats
    best: tuple[int, int]

    def validate(self) -> None:
        shaped = self.errors.shape == self.std_errors.shape == (len(self.kernels), len(self.costs))
        inside = 0 <= self.best[0] < len(self.kernels) and 0 <= self.best[1] < len(self.costs)
        ensure(shaped and inside, "the table of cross-validation")


@dataclass(frozen=True, slots=True)
class _Trial:
    """One kernel on one fold: `losses` by cost and row, and `own` as `calibration.fit_curves` takes it."""

    losses: Floats
    own: Floats


def search(
    sample: Sample,
    matrix: Floats,
    kernels: Sequence[Kernel],
    costs: Sequence[float],
    tube: float | None,
    splits: Sequence[Split],
) -> tuple[Search, Floats]:
    """Every candidate's error, and the best one's calibration curves."""
    classes, y = len(sample.response.classes), sample.y

    def attempt(job: tuple[Kernel, Split]) -> _Trial:
        train, test = job[1].train, job[1].test
        training = Training.of(matrix[train], y[train], classes, tube)
        # A wild held-out row can overflow a polynomial, which then counts as an infinite error.
        with np.errstate(over="ignore", invalid="ignore"):
            return _trial(training, job[0], costs, training.scaling.apply(matrix[test]), y[test])

    # The roughest kernels take longest, so they start first.
    trials = pool.run(attempt, list(itertools.product(kernels, splits))[::-1], "Cross-validating")[::-1]
    by_kernel = [trials[k : k + len(splits)] for k in range(0, len(trials), len(splits))]
    tested = [split.test for split in splits]
    folds = np.repeat(np.arange(len(splits)), [len(rows) for rows in tested])
    scores = np.array([[_score(losses, folds) for losses in np.hstack([t.losses for t in part])] for part in by_kernel])
    errors, truth = scores[..., 0], y[np.concatenate(tested)]

    def own(candidate: tuple[int, int]) -> Floats:
        return np.vstack([trial.own[candidate[1]] for trial in by_kernel[candidate[0]]])

    tied = [(kernel, cost) for kernel, cost in np.argwhere(errors <= errors.min() * (1 + 1e-9)).tolist()]
    best = tied[0]
    if classes == 2 and errors[best] >= min(truth.mean(), 1 - truth.mean()) - 1e-9:
        best = max(tied, key=lambda candidate: _ranking(own(candidate), truth))
    found = Search(kernels=tuple(kernels), costs=tuple(costs), errors=errors, std_errors=scores[..., 1], best=best)
    return found, calibration.fit_curves(own(best), truth, classes) if classes else np.empty((0, 2))


def _ranking(own: Floats, truth: Array) -> float:
    """The AUC, which still tells machines apart when all of them always answer the commoner class."""
    decisions = own[np.arange(len(truth)), 1 - truth]
    known = ~np.isnan(decisions)
    return metrics.auc(truth[known] == 1, decisions[known]) if len(np.unique(truth[known])) == 2 else 0.0


def _score(losses: Floats, folds: Array) -> tuple[float, float]:
    worst = np.inf if np.isnan(losses).any() else losses.max()
    if not 0 < worst < np.inf:
        return worst, worst
    mean, error = metrics.mean_and_error(losses / worst, folds)  # Their squares might overflow.
    return mean * worst, error * worst


@dataclass(frozen=True, slots=True)
class _Solved:
    """Every machine at every cost. `weights` is rows x other classes x costs, and `intercepts` machines x costs.

    A machine that lacks a class is certain of its other one. `failed` marks a hard margin that does not exist.
    """

    weights: Floats
    intercepts: Floats
    failed: Mask

    @classmethod
    def of(cls, training: Training, kernel: Kernel, costs: Sequence[float]) -> _Solved:
        pairs, present = pairs_of(training.classes), np.bincount(training.owners, minlength=training.classes) > 0
        weights = np.zeros((len(training.y), max(training.classes - 1, 1), len(costs)))
        intercepts, failed = np.zeros((len(pairs), len(costs))), np.zeros(len(costs), bool)
        for machine, pair in enumerate(pairs):
            if training.classes and not (present[pair[0]] and present[pair[1]]):
                intercepts[machine] = np.inf if present[pair[1]] else -np.inf
                continue
            members, columns = training.places(pair)
            for cost, found in enumerate(training.problem(kernel, pair, final=False).along(costs)):
                if found is None:
                    failed[cost] = True
                else:
                    weights[members, columns, cost], intercepts[machine, cost] = found.weights, found.intercept
        return cls(weights, intercepts, failed)

    def decide(self, training: Training, kernel: Kernel, rows: Floats) -> Floats:
        """Machines x costs x rows. A support vector's kernel values serve all its machines and costs."""
        decisions, targets = np.repeat(self.intercepts[..., None], len(rows), axis=2), kernel.lift(rows)
        used = self.weights.any(axis=(1, 2))
        for k, machines in enumerate(machines_of(training.classes)):
            if (own := used & (training.owners == k)).any():
                sums = kernel.sums(kernel.lift(training.rows[own]), self.weights[own].reshape(own.sum(), -1), targets)
                decisions[machines] += sums.reshape(len(machines), -1, len(rows))
        return decisions


def _trial(training: Training, kernel: Kernel, costs: Sequence[float], rows: Floats, truth: Array) -> _Trial:
    solved, classes = _Solved.of(training, kernel, costs), training.classes
    if not classes:
        estimates = solved.decide(training, kernel, rows)[0] * training.spread + training.centre
        return _Trial(metrics.squared_errors(truth, estimates), np.empty(0))
    losses, own = np.empty((len(costs), len(rows))), np.full((len(costs), len(rows), classes), np.nan)
    for part in spans(len(rows), MOST_DECISIONS_HELD // solved.intercepts.size or 1):
        decisions = solved.decide(training, kernel, rows[part])
        losses[:, part] = calibration.tally(decisions, classes).argmax(axis=0) != truth[part]
        decisions[np.isinf(solved.intercepts)] = np.nan
        each, known = np.arange(decisions.shape[2])[:, None], truth[part, None]
        others = np.arange(classes - 1) + (np.arange(classes - 1) >= known)
        own[:, part][:, each, others] = decisions.swapaxes(0, 1)[:, machines_of(classes)[truth[part]], each]
    losses[solved.failed], own[solved.failed] = np.inf, np.nan
    return _Trial(losses, own)
