"""Cross-validation over kernels and costs. Each fold is scaled afresh, and its matrix serves every cost."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.core import metrics, pool
from ogive.core.archive import ensure
from ogive.core.arrays import Array, Floats, Mask
from ogive.data.folds import Split
from ogive.models.sample import Sample
from ogive.models.svm import calibration
from ogive.models.svm.kernels import Kernel
from ogive.models.svm.machines import Pair, Training, pairs_of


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


def _trial(training: Training, kernel: Kernel, costs: Sequence[float], rows: Floats, truth: Array) -> _Trial:
    targets, classes = kernel.lift(rows), training.classes
    if not classes:
        estimates = _decisions(training, kernel, (0, 1), costs, targets)[0] * training.spread + training.centre
        return _Trial(metrics.squared_errors(truth, estimates), np.empty(0))
    present = np.bincount(training.y, minlength=classes) > 0
    tally = np.tile(present.astype(float), (len(costs), len(rows), 1))
    own, failed = np.full(tally.shape, np.nan), np.zeros(len(costs), bool)
    for first, second in pairs_of(classes):
        if present[first] and present[second]:
            decisions, unsolved = _decisions(training, kernel, (first, second), costs, targets)
            won = calibration.vote(decisions, classes)
            tally[..., first] += 1 + 1 / classes - won
            tally[..., second] += won
            for mine, other in ((first, second), (second, first)):
                own[:, truth == mine, other] = decisions[:, truth == mine]
            failed |= unsolved
    own[failed] = np.nan
    return _Trial(np.where(failed[:, None], np.inf, tally.argmax(axis=2) != truth), own)


def _decisions(
    training: Training, kernel: Kernel, pair: Pair, costs: Sequence[float], targets: Floats
) -> tuple[Floats, Mask]:
    """One machine's decision values by cost and held-out row, and the costs at which there is no machine."""
    problem = training.problem(kernel, pair, final=False)
    solutions = list(problem.along(costs))
    weights = np.transpose([found.weights if found else 0 * problem.y for found in solutions])
    intercepts = np.array([[found.intercept if found else 0.0] for found in solutions])
    used = weights.any(axis=1)
    sums = kernel.sums(kernel.lift(problem.rows[used]), weights[used], targets)
    return sums + intercepts, np.array([found is None for found in solutions])
