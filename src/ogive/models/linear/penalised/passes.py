"""Walking down the penalties when the rows are in partitions, and the family is not Gaussian.

A pass over the partitions is dear, so each one serves a proximal Newton step for every fold at several penalties.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ogive.core.arrays import Array, Floats, for_kernel, spans
from ogive.core.parts import Parts, glimpse
from ogive.data.folds import Folds, Split
from ogive.models.linear.families import Classes, Counts
from ogive.models.linear.newton import packed_summary
from ogive.models.linear.penalised import kernel
from ogive.models.linear.penalised.walkers import GramWalker, Objective, gram_walkers, losses
from ogive.models.linear.stacking import block_rows, stack

MOST_PASSES = 200
# The summaries of one pass hold no more than this many numbers.
MOST_CELLS_A_PASS = 2**23
_EXACT = 1e-10

# A partition's rows, with their folds as (repeats, rows).
Labelled = tuple[Objective, Array]
# Which rows a walker trains on: a repeat, the fold held out and whether that is forward in time. None is all.
Share = tuple[int, int, bool] | None


def _block(task: Objective, rows: Array) -> tuple[Floats, Floats, Floats, Floats]:
    weights = np.ones(len(rows)) if task.weights is None else task.weights[rows]
    offset = np.zeros(len(rows)) if task.offset is None else task.offset[rows]
    return stack(task.columns, rows, task.shift, constant=True), task.y[rows], weights, offset


def _split(labels: Array, share: tuple[int, int, bool]) -> Split:
    return Split(labels[share[0]], *share[1:])


def _summaries(asked: Sequence[tuple[Share, Floats]], part: Labelled) -> Floats:
    """The packed deviance, score and information at each of the coefficients, on its share of the rows."""
    task, labels = part
    likelihood = Counts() if task.family == "poisson" else Classes(max(task.links, 2))
    packed = np.zeros((len(asked), *[asked[0][1].size + 1] * 2))
    for share in dict.fromkeys(share for share, _ in asked):
        rows = np.arange(task.n) if share is None else _split(labels, share).train
        for span in spans(len(rows), block_rows(len(task.columns) + 1)):
            block, y, weights, offset = _block(task, rows[span])
            for k, (own, beta) in enumerate(asked):
                if own == share:
                    packed[k] += packed_summary(likelihood, block.copy(), beta, y, weights, offset)
    return packed


def _held_out(asked: Sequence[tuple[Share, Floats]], metric: str, part: Labelled) -> Floats:
    """Each path's loss at each penalty, added up over the rows that it holds out."""
    task, labels = part
    sums = np.zeros((len(asked), len(asked[0][1])))
    for own, (share, path) in zip(sums, asked, strict=True):
        assert share is not None
        rows = _split(labels, share).test
        for span in spans(len(rows), block_rows(max(path[:, :, 0].size, path.shape[2]))):
            block, y, weights, offset = _block(task, rows[span])
            own += losses(task.family, metric, path @ block + offset, y) @ weights
    return sums


@dataclass(slots=True)
class _Point:
    """Coefficients, with half their mean deviance, the rate at which that falls, and its curvature."""

    beta: Floats
    loss: float
    slope: Floats
    hessian: Floats


class PassWalker:
    """One share of the rows. It proposes steps, and `advance_together` has them tried."""

    def __init__(self, rows: Parts[Labelled], task: Objective, moments: GramWalker, share: Share) -> None:
        self.rows, self.share, self.links, self.failures, self.unit = rows, share, task.links, 0, 1.0
        self.spreads, self.test_weight, self._weight = moments.spreads, moments.test_weight, moments.train_weight
        self._sparse, self._smooth = (np.tile(np.append(0.0, p), task.links) for p in task.prices(self.spreads, 1.0))
        width = len(self.spreads) + 1
        # The likelihood takes each class against the first, where the penalty takes them all alike.
        against = np.eye(task.links)[1:] - np.eye(task.links)[0] if task.links > 1 else np.eye(1)
        self._contrast = np.kron(against, np.eye(width))
        self._free = np.tile(np.append(True, self.spreads > 0), task.links)
        self._free[0] = task.links == 1
        self._intercepts = np.arange(len(self._free)) % width == 0
        self.standing = _Point(np.zeros(len(self._free)), np.inf, np.empty(0), np.empty(0))
        self.null_deviance, self.null_slopes = 0.0, np.empty(0)

    def question(self, beta: Floats) -> tuple[Share, Floats]:
        return self.share, (self._contrast @ beta).reshape(max(self.links - 1, 1), -1)

    def point(self, beta: Floats, packed: Floats) -> _Point:
        packed, turn = packed / self._weight, self._contrast
        return _Point(beta, packed[0, 0] / 2, packed[0, 1:] @ turn, turn.T @ packed[1:, 1:] @ turn)

    def cost(self, point: _Point, penalty: float) -> float:
        price = self._sparse @ np.abs(point.beta) + self._smooth @ point.beta**2 / 2
        return point.loss + (float(penalty * price) if price else 0.0)

    def proposal(self, point: _Point, penalty: float) -> tuple[Floats, float]:
        """Where the penalised quadratic at `point` is least, and how far off that is. No slope is worth infinity."""
        free, paid = (self._free & self._intercepts, 0.0) if np.isinf(penalty) else (self._free, penalty)
        hessian, found = for_kernel(point.hessian * np.outer(free, free)), np.empty((1, len(free)))
        prices = (self._sparse, self._smooth * free, np.array([paid]))
        kernel.gram_path(hessian, point.slope * free, point.beta.copy(), *prices, _EXACT, found)
        moved = found[0] - point.beta
        return found[0], float(moved @ (hessian @ moved + paid * self._smooth * moved))


class _Climb:
    """The search for one walker's fit at one penalty. `trying` is what the next pass should look at."""

    def __init__(self, walker: PassWalker, penalty: float, tolerance: float) -> None:
        self.walker, self.penalty, self.best, self.done = walker, penalty, walker.standing, False
        # Newton's steps square the error, so the one after a step this short would be within the tolerance.
        self._short = tolerance / 100
        self.trying = self.best.beta if np.isinf(self.best.loss) else walker.proposal(self.best, penalty)[0]

    def learn(self, packed: Floats) -> None:
        walker, point = self.walker, self.walker.point(self.trying, packed)
        before = walker.cost(self.best, self.penalty)
        if not walker.cost(point, self.penalty) <= before + 1e-11 * (1 + abs(before)):
            self.trying = (self.trying + self.best.beta) / 2
            return
        self.best, (self.trying, length) = point, walker.proposal(point, self.penalty)
        if length <= self._short:
            moved = self.trying - point.beta
            slope = point.slope - point.hessian @ moved
            self.best = _Point(self.trying, point.loss - float(moved @ (point.slope + slope)) / 2, slope, point.hessian)
            self.done = True


def _climb(climbs: Sequence[_Climb]) -> None:
    for _ in range(MOST_PASSES):
        if not (waiting := [climb for climb in climbs if not climb.done]):
            return
        asked = [climb.walker.question(climb.trying) for climb in waiting]
        for climb, packed in zip(waiting, waiting[0].walker.rows.total(partial(_summaries, asked)), strict=True):
            climb.learn(packed)
    for climb in climbs:
        climb.walker.failures += not climb.done


def pass_walkers(rows: Parts[Objective], folds: Folds | None) -> list[PassWalker]:
    """The walker of all the rows, then one for each split, each standing at its fit with no slopes."""
    task, shares = glimpse(rows), list[Share]([None])
    labelled: Parts[Labelled] = rows.map(lambda own: (own, np.empty(0)))
    if folds is not None:
        labelled = rows.beside(lambda own, labels: (own, labels), np.array(folds.repeats, folds.label_type))
        each = len(folds.splits) // len(folds.repeats)
        shares += [(k // each, split.held, split.forward) for k, split in enumerate(folds.splits)]
    walkers = [PassWalker(labelled, task, *pair) for pair in zip(gram_walkers(rows, folds), shares, strict=True)]
    if task.family == "poisson":  # Newton's steps come down from far above by only 1 at a time.
        counts, exposure = rows.total(_counts_and_exposure, lambda a, b: np.logaddexp(a, b))
        for walker in walkers:
            walker.standing.beta[0] = counts - exposure
    _climb(climbs := [_Climb(walker, np.inf, _EXACT) for walker in walkers])
    for walker, climb in zip(walkers, climbs, strict=True):
        walker.standing, walker.null_deviance = climb.best, 2 * climb.best.loss
        walker.null_slopes = np.abs(climb.best.slope.reshape(task.links, -1)[:, 1:]).max(axis=0)
    return walkers


def _counts_and_exposure(task: Objective) -> Floats:
    """The logs of their sums."""
    exposure = np.log(task.n) if task.offset is None else np.logaddexp.reduce(task.offset)
    return np.array([np.log(task.y.sum() + 1e-9), exposure])


def advance_together(
    walkers: Sequence[PassWalker], penalties: Floats, tolerances: Sequence[float]
) -> list[tuple[Floats, Floats]]:
    """For each walker, the coefficients (penalties, links, 1 + columns) and the mean deviance at each penalty."""
    points: list[list[_Point]] = [[] for _ in walkers]
    at_once = max(MOST_CELLS_A_PASS // (len(walkers) * len(walkers[0].standing.beta) ** 2), 1)
    for span in spans(len(penalties), at_once):
        climbs = [
            [_Climb(w, p, tolerance) for p in penalties[span]] for w, tolerance in zip(walkers, tolerances, strict=True)
        ]
        _climb([climb for own in climbs for climb in own])
        for walker, own, found in zip(walkers, climbs, points, strict=True):
            found += [climb.best for climb in own]
            walker.standing = found[-1]
    shape = (len(penalties), walkers[0].links, -1)
    return [(np.reshape([p.beta for p in own], shape), np.array([2 * p.loss for p in own])) for own in points]


def errors_together(walkers: Sequence[PassWalker], paths: Sequence[Floats], metric: str) -> list[Floats]:
    """Each walker's mean loss on the rows that it holds out, along its path."""
    if not walkers:
        return []
    asked = [(walker.share, path) for walker, path in zip(walkers, paths, strict=True)]
    sums = walkers[0].rows.total(partial(_held_out, asked, metric))
    return [own / walker.test_weight for own, walker in zip(sums, walkers, strict=True)]
