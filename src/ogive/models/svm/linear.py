"""The linear route: Newton steps on w, each of which costs one or two passes over the rows.

It is the augmented Lagrangian method (Rockafellar, 1976). Each stage minimises the primal with its corners
rounded about the last stage's weights, and only rows on a rounded part enter the Hessian.
"""

import math

import numpy as np

from ogive.core import pool
from ogive.core.arrays import EPSILON, Floats
from ogive.core.jit import inlined, vector_kernel
from ogive.models.svm.dual import Dual

MOST_COLUMNS = 2000
MOST_STAGES, MOST_STEPS, MOST_SEARCHES = 30, 60, 30
STIFFENING = 5.0


@inlined
def _weight(pull: float, lower: float, upper: float, tube: float) -> float:
    return min(max(pull - min(max(pull, -tube), tube), lower), upper)


@vector_kernel
def _weights(pulls: Floats, lower: Floats, upper: Floats, tube: float, out: Floats) -> None:
    for k in range(pulls.size):
        out[k] = _weight(pulls[k], lower[k], upper[k], tube)


@vector_kernel
def _along(
    pulls: Floats, moves: Floats, length: float, lower: Floats, upper: Floats, tube: float
) -> tuple[float, float]:
    """After a step of some length, the weights' product with `moves`, and how fast that is falling."""
    product = rate = 0.0
    for k in range(pulls.size):
        weight = _weight(pulls[k] - length * moves[k], lower[k], upper[k], tube)
        product += weight * moves[k]
        rate += moves[k] * moves[k] * ((weight != 0) & (lower[k] < weight) & (weight < upper[k]))
    return product, rate


def approach(rows: Floats, y: Floats, dual: Dual, tolerance: float) -> None:
    """Bring `dual` to the optimum, or near enough for a few exchanges to finish."""
    plane, stiffness = np.zeros(rows.shape[1] + 1), min(float(dual.upper.max()), 1.0)
    for _ in range(MOST_STAGES):
        before = dual.weights.copy()
        _minimise(rows, y, dual, plane, stiffness, tolerance)
        if np.abs(dual.weights - before).max() <= stiffness * tolerance / 4:
            break
        stiffness *= STIFFENING
    _balance(dual)
    dual.residuals = y - rows @ (dual.weights @ rows)


def _minimise(rows: Floats, y: Floats, dual: Dual, plane: Floats, stiffness: float, tolerance: float) -> None:
    """One stage, which updates `plane` (w, then the intercept) and the weights."""
    pulls = dual.weights + stiffness * (y - rows @ plane[:-1] - plane[-1])
    box = (dual.lower, dual.upper, stiffness * dual.tube)
    _weights(pulls, *box, dual.weights)
    enough = tolerance * min(stiffness, 1) / 1000 + 16 * EPSILON * np.abs(dual.weights).sum()
    for _ in range(MOST_STEPS):
        pool.checkpoint()
        downhill = np.append(dual.weights @ rows - plane[:-1], dual.weights.sum())
        if np.abs(downhill).max() <= enough:
            return
        step = _newton_step(rows[dual.free], stiffness, downhill)
        moves, slopes = stiffness * (rows @ step[:-1] + step[-1]), step[:-1]
        terms = (plane[:-1] @ slopes, slopes @ slopes, downhill @ step)
        length = _step_length(pulls, moves, box, *(stiffness * float(term) for term in terms))
        plane += length * step
        pulls -= length * moves
        _weights(pulls, *box, dual.weights)


def _newton_step(rounded: Floats, stiffness: float, downhill: Floats) -> Floats:
    count, width = rounded.shape
    if not count:
        return downhill
    # Centring the rows frees the slopes from the intercept, which is not penalised.
    centre = rounded.mean(axis=0)
    rounded -= centre
    hessian = stiffness * (rounded.T @ rounded)
    hessian.flat[:: width + 1] += 1 + 8 * EPSILON * hessian.diagonal()
    slopes = np.linalg.solve(hessian, downhill[:-1] - centre * downhill[-1])
    return np.append(slopes, downhill[-1] / (stiffness * count) - centre @ slopes)


def _step_length(
    pulls: Floats, moves: Floats, box: tuple[Floats, Floats, float], start: float, growth: float, fall: float
) -> float:
    """Where the slope along the step, which rises in straight pieces from -`fall`, is nearly zero.

    The part of that slope which comes from |w|² begins at `start` and rises by `growth`.
    """
    short, long, length = 0.0, math.inf, 1.0
    for _ in range(MOST_SEARCHES):
        product, rate = _along(pulls, moves, length, *box)
        slope = start + length * growth - product
        if abs(slope) <= fall / 20:
            break
        short, long = (length, long) if slope < 0 else (short, length)
        length = length - slope / (growth + rate) if growth + rate else math.inf
        if not short < length < long:
            length = 4 * short if long == math.inf else (short + long) / 2 if short else long / 8
    return length


def _balance(dual: Dual) -> None:
    """Make the weights add up to zero, as exchanges need, by trimming free ones first."""
    excess = float(dual.weights.sum())
    for candidates in (dual.free, np.arange(len(dual.weights))):
        rows = candidates[dual.weights[candidates] * excess > 0]
        sizes = np.abs(dual.weights[rows])
        if abs(excess) > 8 * EPSILON * sizes.sum():
            trims = np.copysign(np.clip(abs(excess) - (np.cumsum(sizes) - sizes), 0, sizes), excess)
            dual.weights[rows] -= trims
            excess -= float(trims.sum())
