"""Running the perceptron to the end, and what is kept of the run."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.core import pool
from ogive.core.arrays import Floats, Indices
from ogive.core.errors import DataError
from ogive.core.seeds import stream
from ogive.models.perceptron.rule import ON_BOUNDARY, one_pass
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
    """`weights` has the bias first. `history` is each pass's mistakes, and `wrong` the final rule's.

    `least` is the smallest training score on the right side, and `radius` the longest row, with its 1.
    `steepness` turns a score into log odds.
    """

    scaler: Standardizer
    weights: Floats
    history: Indices
    wrong: int
    least: float
    radius: float
    steepness: float


def signed_rows(sample: Sample, options: PerceptronOptions) -> tuple[Standardizer, Floats]:
    """The scaling, and the rows in the order visited: 1 and then the predictors, negated for a non-event."""
    matrix = sample.design.matrix(sample.features)
    scaler = Standardizer.learn(matrix)
    if not options.standardize:
        if np.abs(matrix).max(initial=0) > LARGEST_RAW:
            raise DataError(f"A predictor passes {LARGEST_RAW:g} in size. Change its units, or standardize.")
        scaler = Standardizer(np.zeros(matrix.shape[1]), np.ones(matrix.shape[1]))
    signed = np.ones((sample.n, matrix.shape[1] + 1))
    signed[:, 1:] = scaler.apply(matrix)
    signed *= np.where(sample.y == sample.response.event, 1.0, -1.0)[:, None]
    return scaler, signed[stream(sample.spec.seed, "order").permutation(sample.n)] if options.shuffle else signed


def run(sample: Sample, options: PerceptronOptions) -> Run:
    """If mistakes never cease the weights wander, so their mean is kept (Freund and Schapire, 1999)."""
    scaler, signed = signed_rows(sample, options)
    weights, lagging, history = np.zeros(signed.shape[1]), np.zeros(signed.shape[1]), list[int]()
    for done in range(options.passes or min(max(CELLS_VISITED // signed.size, 10), 1000)):
        pool.checkpoint()
        history.append(one_pass(signed, weights, lagging, done * sample.n))
        if not history[-1]:
            break
    if (signed @ weights).min() <= ON_BOUNDARY:
        weights -= lagging / (len(history) * sample.n)
    scores = signed @ weights
    return Run(
        scaler=scaler,
        weights=weights,
        history=np.array(history, np.int64),
        wrong=int((scores <= ON_BOUNDARY).sum()),
        least=float(scores.min()),
        radius=float(np.sqrt(np.einsum("ij,ij->i", signed, signed).max())),
        steepness=_steepness(scores),
    )


def _steepness(scores: Floats) -> float:
    """A logistic curve through the origin, to agree with the labels, on targets softened as by Platt.

    The score equation is convex and falling, so Newton's steps from zero climb to its root.
    """
    size = float(np.sqrt(np.mean(scores**2)))
    if size <= ON_BOUNDARY:
        return 0.0
    scaled, target, slope = scores / size, (len(scores) + 1) / (len(scores) + 2), 0.0
    for _ in range(100):
        chances = special.expit(slope * scaled)
        change = float((target - chances) @ scaled / ((chances * (1 - chances)) @ scaled**2))
        slope += change
        if change < 1e-12 * slope or slope <= 0:
            break
    return max(slope, 1e-3) / size
