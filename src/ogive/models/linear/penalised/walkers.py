"""One set of training rows walking down the penalties, from a Gram matrix or from the rows themselves.

Each walker standardises on its own rows. Coefficients are those of the shifted columns, after the intercept.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ogive.core.arrays import EPSILON, Array, Floats, for_kernel, spans
from ogive.core.errors import DataError
from ogive.core.parts import Held, Parts, glimpse, total
from ogive.data.design import Design
from ogive.data.folds import Folds, Split
from ogive.models.linear.families import FamilyName
from ogive.models.linear.penalised import kernel
from ogive.models.linear.penalised.rows import (
    BINOMIAL,
    FAILURES,
    GAUSSIAN,
    LOSS,
    MULTINOMIAL,
    POISSON,
    Matrix,
    Rows,
    State,
    matrix_of,
)
from ogive.models.linear.stacking import block_of, gram, summarise

MOST_IN_WORKING_SET = 12_000
_FAMILIES = {"gaussian": GAUSSIAN, "binomial": BINOMIAL, "multinomial": MULTINOMIAL, "poisson": POISSON}


class FilledLevel(NamedTuple):
    """A level that counts for its `share` where the category is missing, in some `columns`.

    One of them is its plain `indicator`, unless the category comes only in interactions.
    """

    indicator: int | None
    share: float
    columns: list[int]


def filled_levels(design: Design) -> list[FilledLevel]:
    shares = {
        (v, level): share
        for v, variable in enumerate(design.variables)
        if variable.missing_rows and variable.levels
        for level, share in zip(variable.levels, variable.fill, strict=False)
    }
    columns, indicators = defaultdict(list), {}
    for j, source in enumerate(design.sources if shares else []):
        for part in shares.keys() & source.parts if source.term is not None else ():
            columns[part].append(j)
            if len(source.parts) == 1:
                indicators[part] = j
    return [FilledLevel(indicators.get(part), shares[part], own) for part, own in columns.items()]


@dataclass(frozen=True, slots=True, kw_only=True)
class Objective:
    """What all the walkers of a fit share. `shift` is taken off the columns and, for least squares, off `y`."""

    family: FamilyName
    links: int
    mix: float
    standardize: bool
    columns: Sequence[Array]
    shift: Floats
    y: Floats
    weights: Floats | None
    offset: Floats | None
    filled: Sequence[FilledLevel]

    @property
    def n(self) -> int:
        return len(self.y)

    def spreads(self, means: Floats, squares: Floats, shift: Floats) -> Floats:
        """Standard deviations from moments about the shift, and zero where rounding could explain them.

        They are zero too for a level that these rows lack. Its fill alone would earn it a wild coefficient.
        """
        variances, mean = squares - means**2, means + shift
        for j, share, columns in self.filled:
            # The mean of x (x - share), which only ones add to.
            if j is not None and variances[j] + mean[j] * (mean[j] - share) < 1e-13:
                variances[columns] = 0.0
        return np.sqrt(np.where(variances > 1e-13 * squares + (4 * EPSILON * shift) ** 2, variances, 0.0))

    def prices(self, spreads: Floats, unit: float) -> tuple[Floats, Floats]:
        """What each column pays for size and for square, on glmnet's scale, where `unit` is the response's sd."""
        scale = spreads if self.standardize else np.ones(len(spreads))
        if scale.max(initial=0.0) > 1e150 * min(unit, 1.0) ** 0.5:
            raise DataError("A column's units are too far from the response's for a penalty. Rescale one of them.")
        return self.mix * scale, (1 - self.mix) * scale**2 / unit


def fold_grams(task: Objective, labels: Array, count: int) -> Floats:
    """For each fold, the Gram matrix of ones, the shifted columns and the response, in one pass."""
    every, shift = [*task.columns, task.y], np.append(task.shift, 0.0)

    def grams(rows: slice) -> Floats:
        order = rows.start + np.argsort(labels[rows].astype(np.min_scalar_type(count)), kind="stable")
        block, weights = block_of(every, order, shift, constant=True), task.weights
        ends = np.append(0, np.cumsum(np.bincount(labels[rows], minlength=count))).tolist()
        parts = itertools.starmap(slice, itertools.pairwise(ends))
        return np.array([gram(block[:, own], None if weights is None else weights[order[own]]) for own in parts])

    return summarise(grams, np.add, len(task.y), len(every) + 1, parts=count)


class GramWalker:
    """Least squares on the rows summed in `train`, judged on those summed in `test`."""

    def __init__(self, task: Objective, train: Floats, test: Floats | None) -> None:
        moments, self._test = train / train[0, 0], test
        self._means = moments[0, 1:]
        spreads = task.spreads(self._means, moments.diagonal()[1:], np.append(task.shift, 0.0))
        self.spreads, self.unit = spreads[:-1], float(spreads[-1]) or 1.0
        live = spreads > 0
        covariance = (moments[1:, 1:] - np.outer(self._means, self._means)) * np.outer(live, live)
        self._gram, self._pull = for_kernel(covariance[:-1, :-1]), covariance[-1, :-1].copy()
        self._sparse, self._smooth = task.prices(self.spreads, self.unit)
        self._slope, self._beta = self._pull.copy(), np.zeros(len(self._pull))
        self.null_deviance, self.failures = self.unit**2, 0
        self.null_slopes = np.abs(self._pull)
        self.train_weight, self.test_weight = float(train[0, 0]), 0.0 if test is None else float(test[0, 0])

    def advance(self, penalties: Floats, tolerance: float) -> tuple[Floats, Floats]:
        """The coefficients (penalties, links, 1 + columns) and the mean deviance at each penalty."""
        slopes = np.empty((len(penalties), len(self._beta)))
        self.failures += kernel.gram_path(
            self._gram, self._slope, self._beta, self._sparse, self._smooth, penalties, tolerance * self.unit, slopes
        )
        deviances = self.null_deviance - np.einsum("lj,lj->l", slopes, 2 * self._pull - slopes @ self._gram)
        return np.column_stack([self._means[-1] - slopes @ self._means[:-1], slopes])[:, None], deviances

    def errors(self, path: Floats, metric: str) -> Floats:
        assert self._test is not None
        misses = np.column_stack([path[:, 0], -np.ones(len(path))])
        squares: Floats = np.einsum("lj,lj->l", misses @ self._test, misses)
        return np.maximum(squares / self.test_weight, 0.0)


def _grams_by_fold(rows: Held[Objective], labels: Array, folds: Folds) -> Floats:
    count = folds.count
    if not isinstance(rows, Parts):
        return fold_grams(rows, labels, count)
    grams = rows.beside(lambda own, folded: fold_grams(own, folded, count), labels.astype(folds.label_type))
    return grams.total(np.asarray)


def gram_walkers(rows: Held[Objective], folds: Folds | None) -> list[GramWalker]:
    """The walker of all the rows, then one for each split."""
    task = glimpse(rows)
    if folds is None:
        return [GramWalker(task, total(rows, lambda own: fold_grams(own, np.zeros(own.n, np.int32), 1)[0]), None)]
    walkers: list[GramWalker] = []
    for labels in folds.repeats:
        grams = _grams_by_fold(rows, labels, folds)
        # Added up from both ends, since taking a fold from the total would lose digits to an outlier in it.
        before, after = [np.zeros_like(grams[0])], np.zeros_like(grams[0])
        for fold in grams:
            before.append(before[-1] + fold)
        own = []
        for held in reversed(range(folds.scheme == "forward", folds.count)):
            own.append(GramWalker(task, before[held] + after, grams[held]))
            after = after if folds.scheme == "forward" else after + grams[held]
        walkers += reversed(own)
    return [GramWalker(task, before[-1], None), *walkers]


class RowWalker:
    """Any family, on the rows of `x` that a split trains on. The rows are shared, and weighted zero if held out."""

    def __init__(self, task: Objective, matrix: Matrix, squares: Floats, split: Split | None) -> None:
        self._task, self._x, n = task, matrix.x, len(task.y)
        given = np.ones(n) if task.weights is None else task.weights
        self._test = np.empty(0, np.int64) if split is None else split.test
        self._test_weights, self.test_weight = given[self._test], float(given[self._test].sum())
        self._weights = training_weights(task, split)
        means = self._x[1:] @ self._weights
        self.spreads = task.spreads(means, squares, task.shift)
        centre = float(self._weights @ task.y)
        self.unit = (math.sqrt(self._weights @ (task.y - centre) ** 2) or 1.0) if task.family == "gaussian" else 1.0
        self._precision = math.sqrt(centre or 1.0) if task.family == "poisson" else self.unit
        sparse, smooth = task.prices(self.spreads, self.unit)
        self._offset = np.zeros(n) if task.offset is None else for_kernel(task.offset)
        self._back: tuple[Array, Floats, Floats, Floats] | None = None
        self._start(matrix, sparse, smooth, self.spreads > 0)
        self.null_slopes = np.abs(self._state.slope.reshape(task.links, -1)[:, 1:]).max(axis=0)
        if not task.mix and len(smooth) > np.count_nonzero(self._weights):
            self._rotate(means, smooth)

    def _rotate(self, means: Floats, smooth: Floats) -> None:
        """A ridge fit lies in the span of its rows, so wide data can be turned to have no more columns."""
        rows = np.flatnonzero(self._weights)
        inverse = np.where(self.spreads > 0, 1 / np.where(self.spreads > 0, smooth, 1.0), 0.0)
        products = np.zeros((len(rows), len(self._weights)))
        for part in spans(len(means), 2048):
            centred = self._x[1:][part] - means[part, None]
            products += (centred[:, rows] * inverse[part, None]).T @ centred
        values, vectors = np.linalg.eigh(products[:, rows])
        kept = values > 1e-12 * values[-1]
        directions = vectors[:, kept] / np.sqrt(values[kept])
        self._back = (rows, directions, means, inverse)
        turned = matrix_of(np.vstack([self._x[:1], directions.T @ products]))
        self._start(turned, np.zeros(kept.sum()), np.ones(kept.sum()), np.ones(kept.sum(), bool))

    def _start(self, matrix: Matrix, sparse: Floats, smooth: Floats, live: Array) -> None:
        """Stand at the fit with no slopes."""
        task, links, weights = self._task, self._task.links, self._weights
        self._sparse, self._smooth = (np.tile(np.append(0.0, price), links) for price in (sparse, smooth))
        # Adding one number to every class's intercept changes nothing, so the first stays where it is.
        members = np.flatnonzero(np.tile(np.append(True, live), links))[int(links > 1) :]
        beta, slope = np.zeros((2, len(self._sparse)))
        beta[:: len(sparse) + 1] = _null_intercepts(task, weights, self._offset)
        means, residuals = np.ones((2, links, len(task.y)))
        hessian = np.zeros((min(len(members), 256),) * 2)
        self._rows = Rows(_FAMILIES[task.family], matrix, task.y, weights, self._offset)
        self._state = State(beta, slope, means, residuals, members, hessian, np.zeros(5))
        loss = self._state.progress[LOSS] = kernel.sweep_rows(self._rows, self._state, len(members))
        self._perfect = float(weights @ (task.y - special.xlogy(task.y, task.y))) if task.family == "poisson" else 0.0
        self.null_deviance = 2 * (loss - self._perfect)

    @property
    def failures(self) -> int:
        return int(self._state.progress[FAILURES])

    def advance(self, penalties: Floats, tolerance: float) -> tuple[Floats, Floats]:
        path, misfits, done = np.empty((len(penalties), len(self._sparse))), np.empty(len(penalties)), 0
        while True:
            rest = (penalties[done:], tolerance * self._precision, path[done:], misfits[done:])
            done += kernel.row_path(self._rows, self._state, self._sparse, self._smooth, *rest)
            if done == len(penalties):
                break
            self._make_room()
        return self._unrotated(path.reshape(len(penalties), self._task.links, -1)), 2 * (misfits - self._perfect)

    def _make_room(self) -> None:
        hessian = self._state.hessian
        if len(hessian) >= MOST_IN_WORKING_SET:
            raise DataError(
                f"The fit needs over {MOST_IN_WORKING_SET:,} non-zero coefficients, which is past the limit. "
                "Use og.lasso with larger penalties, or fewer columns or classes."
            )
        larger = np.zeros((min(len(self._state.members), len(hessian) * 7 // 4, MOST_IN_WORKING_SET),) * 2)
        larger[: len(hessian), : len(hessian)] = hessian
        self._state = self._state._replace(hessian=larger)

    def _unrotated(self, path: Floats) -> Floats:
        if self._back is None:
            return path
        rows, directions, means, inverse = self._back
        duals = np.zeros((*path.shape[:2], len(self._weights)))
        duals[:, :, rows] = path[:, :, 1:] @ directions.T
        products = (duals.reshape(-1, duals.shape[2]) @ self._x[1:].T).reshape(*path.shape[:2], -1)
        slopes = (products - duals.sum(axis=2, keepdims=True) * means) * inverse
        return np.concatenate([path[:, :, :1] - (slopes @ means)[:, :, None], slopes], axis=2)

    def errors(self, path: Floats, metric: str) -> Floats:
        used, sums = np.flatnonzero(path.any(axis=(0, 1))), np.zeros(len(path))
        coefficients = path[:, :, used].reshape(len(path) * self._task.links, len(used))
        for part in spans(len(self._test), max(2**20 // max(coefficients.shape), 1)):
            rows = self._test[part]
            links = (coefficients @ self._x[np.ix_(used, rows)] + self._offset[rows]).reshape(len(path), -1, len(rows))
            sums += losses(self._task.family, metric, links, self._task.y[rows]) @ self._test_weights[part]
        return sums / self.test_weight


def training_weights(task: Objective, split: Split | None) -> Floats:
    weights = np.ones(len(task.y)) if task.weights is None else task.weights
    if split is not None:
        weights = np.where(split.trains, weights, 0.0)
    return np.asarray(weights / weights.sum())


def _null_intercepts(task: Objective, weights: Floats, offset: Floats) -> Floats | float:
    """A class, or any count, that the rows lack starts from a tiny share."""
    if task.family == "gaussian":
        return float(weights @ task.y)
    if task.family == "poisson":
        return math.log(max(weights @ task.y, 1e-9) / (weights @ np.exp(offset - offset.max()))) - float(offset.max())
    shares = np.maximum(np.bincount(task.y.astype(int), weights, max(task.links, 2)), 1e-9)
    if task.family == "multinomial":
        return np.asarray(np.log(shares))
    intercept = math.log(shares[1] / shares[0]) - float(weights @ offset)
    for _ in range(100 if offset.any() else 0):
        chances = (1 + np.tanh((intercept + offset) / 2)) / 2
        intercept += float(
            np.clip((shares[1] - weights @ chances) / (weights @ (chances * (1 - chances)) + 1e-12), -1, 1)
        )
    return intercept


def losses(family: FamilyName, metric: str, links: Floats, y: Floats) -> Floats:
    """Each row's loss at each penalty. As in glmnet, probabilities are kept 1e-5 from 0 and 1."""
    if family == "gaussian":
        return np.square(links[:, 0] - y)
    if family == "poisson":
        eta = np.minimum(links[:, 0], 300)
        return np.asarray(2 * (y * (np.log(np.where(y > 0, y, 1.0)) - eta) - y + np.exp(eta)))
    scores = np.concatenate([np.zeros_like(links), links], axis=1) if family == "binomial" else links
    if metric == "class":
        # Classes with no slopes can tie. The first then wins, rather than the one that the search's last digits favour.
        return np.asarray((scores >= scores.max(axis=1, keepdims=True) - 1e-6).argmax(axis=1) != y, float)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    chances = odds[:, y.astype(int), np.arange(len(y))] / odds.sum(axis=1)
    return np.asarray(-2 * np.log(np.clip(chances, 1e-5, 1 - 1e-5)))
