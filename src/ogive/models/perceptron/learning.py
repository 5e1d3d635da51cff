"""Running the perceptron to the end, and what is kept of the run."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Floats, Indices
from ogive.core.errors import DataError
from ogive.core.seeds import stream
from ogive.models.perceptron.rule import ON_BOUNDARY, one_pass, one_pass_of_classes
from ogive.models.sample import Sample
from ogive.models.standardize import Standardizer

# By default it makes as many passes as visit this many cells, but from 10 to 1,000.
CELLS_VISITED = 100_000_000
LARGEST_RAW = 1e15


@dataclass(frozen=True, slots=True)
class PerceptronOptions:
    passes: int | None = None
    shuffle: bool = True
    standardize: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """`weights` has the bias first, and past two classes a row for each. `history` is each pass's mistakes.

    A row's lead is its class's score less the best other's. `wrong` counts the training rows that have none, and
    `least` is the smallest. `radius` is the longest update, and `steepness` turns a lead into log odds.
    """

    scaler: Standardizer
    weights: Floats
    history: Indices
    wrong: int
    least: float
    margin: float
    radius: float
    steepness: float


@dataclass(frozen=True, slots=True)
class Lesson:
    """The rows in the order visited: 1 and then the predictors. With two classes, a non-event's are negated."""

    scaler: Standardizer
    rows: Floats
    y: Indices
    classes: int

    @classmethod
    def of(cls, sample: Sample, options: PerceptronOptions) -> Lesson:
        matrix = sample.design.matrix(sample.features)
        scaler = Standardizer.learn(matrix)
        if not options.standardize:
            if np.abs(matrix).max(initial=0) > LARGEST_RAW:
                raise DataError(f"A predictor passes {LARGEST_RAW:g} in size. Change its units, or standardize.")
            scaler = Standardizer(np.zeros(matrix.shape[1]), np.ones(matrix.shape[1]))
        rows = np.ones((sample.n, matrix.shape[1] + 1))
        rows[:, 1:] = scaler.apply(matrix, "K")
        if sample.response.is_binary:
            rows *= np.where(sample.y == sample.response.event, 1.0, -1.0)[:, None]
        order = stream(sample.spec.seed, "order").permutation(sample.n) if options.shuffle else np.arange(sample.n)
        return cls(scaler, rows.take(order, axis=0), sample.y[order].astype(np.int64), sample.response.outputs)

    def no_weights(self) -> Floats:
        return np.zeros((self.classes, self.rows.shape[1]) if self.classes > 2 else self.rows.shape[1])

    def visit(self, rows: slice, weights: Floats, lagging: Floats, seen: int) -> int:
        if self.classes > 2:
            return one_pass_of_classes(self.rows[rows], self.y[rows], weights, lagging, seen)
        return one_pass(self.rows[rows], weights, lagging, seen)

    def leads(self, weights: Floats) -> Floats:
        """How far each row's class scores above each other class, as others x rows."""
        scores = np.atleast_2d(weights @ self.rows.T)
        if self.classes == 2:
            return scores
        return np.asarray(np.take_along_axis(scores, self.y[None], 0) - np.take_along_axis(scores, self._rivals(), 0))

    def distances(self, weights: Floats) -> Floats:
        """How far each row is inside its class's region or, if negative, past a boundary of it."""
        if self.classes == 2:
            lengths = np.linalg.norm(weights[None, 1:], axis=1)
        else:
            apart = np.array([np.linalg.norm(weights[:, 1:] - own[1:], axis=1) for own in weights])
            lengths = apart[self.y, self._rivals()]
        return np.asarray((self.leads(weights) / np.where(lengths > 0, lengths, math.inf)).min(axis=0))

    def _rivals(self) -> Indices:
        return (self.y + np.arange(1, self.classes)[:, None]) % self.classes


def run(sample: Sample, options: PerceptronOptions) -> Run:
    """If mistakes never cease the weights wander, so their mean is kept (Freund and Schapire, 1999)."""
    lesson = Lesson.of(sample, options)
    weights, lagging, history = lesson.no_weights(), lesson.no_weights(), list[int]()
    for done in range(options.passes or min(max(CELLS_VISITED // (sample.n * weights.size), 10), 1000)):
        pool.checkpoint()
        history.append(lesson.visit(slice(None), weights, lagging, done * sample.n))
        if not history[-1]:
            break
    if lesson.leads(weights).min() <= ON_BOUNDARY:
        weights -= lagging / (len(history) * sample.n)
    leads, changed = lesson.leads(weights), min(lesson.classes - 1, 2)
    return Run(
        scaler=lesson.scaler,
        weights=weights,
        history=np.array(history, np.int64),
        wrong=int((leads.min(axis=0) <= ON_BOUNDARY).sum()),
        least=float(leads.min()),
        margin=float(lesson.distances(weights).min()),
        radius=math.sqrt(changed * np.einsum("ij,ij->i", lesson.rows, lesson.rows).max()),
        steepness=_steepness(leads),
    )


def _steepness(leads: Floats) -> float:
    """A logistic curve through the origin, to agree with the labels, on targets softened as by Platt.

    The score equation is falling, so Newton's steps are halved where they leave the bracket on its root.
    """
    size = float(np.sqrt(np.mean(leads**2)))
    if size <= ON_BOUNDARY:
        return 0.0
    scaled, lowest = leads / size, np.minimum(leads.min(axis=0), 0) / size
    target, slope, low, high = scaled.sum() / (leads.shape[1] + len(leads) + 1), 0.0, 0.0, math.inf
    for _ in range(100):
        odds = np.exp(slope * (lowest - scaled))
        parts = odds * scaled / (np.exp(slope * lowest) + odds.sum(axis=0))
        means = parts.sum(axis=0)
        change = float((means.sum() - target) / max(np.vdot(parts, scaled) - means @ means, 1e-100))
        low, high = (slope, high) if change > 0 else (low, slope)
        if abs(change) <= 1e-10 * slope or high <= 0:
            break
        slope = slope + change if low < slope + change < high else (low + high) / 2
    return max(slope, 1e-3) / size
