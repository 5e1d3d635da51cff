"""Matrix factorisation with biases, by alternating least squares."""

import math
from dataclasses import replace

import numpy as np

from ogive.core import pool
from ogive.core.arrays import EPSILON, Floats, thinning
from ogive.core.seeds import stream
from ogive.unsupervised.recommender import kernels
from ogive.unsupervised.recommender.feedback import Feedback
from ogive.unsupervised.recommender.fit import Fit

# With implicit feedback, a chosen item counts as 1 with weight 1 + this, and every other as 0 with weight 1.
EXTRA_WEIGHT = 4.0
FULL_PULL = 5.0
_LARGE = 300_000
# Rounds of sweeps end once the error on about so many ratings changes by less than this share.
_MOST_ROUNDS, _WATCHED, _SETTLED = 6, 10_000, 0.01


def first_penalty(known: Feedback) -> float:
    """Near the largest singular value that noise alone would give: a penalty that high erases a factor of noise."""
    edge = math.sqrt(len(known) / known.height) + math.sqrt(len(known) / known.width)
    return edge * (2.0 if known.implicit else 0.7)


def factorise(known: Feedback, start: Fit, size: int, penalty: float, seed: int) -> Fit:
    """Sweeps from `start`: the biases alone, or a nearby fit, which needs fewer. Large tables need fewer too."""
    warm = start.size >= size
    sweeps = (3 if warm else 6) * (1 if len(known) > _LARGE else 2)
    # A warm start is shaken a little, since a factor that a higher penalty erased could not grow again.
    items = stream(seed, "factors").normal(0, 0.01 if warm else 0.1, (known.width, 1 + size))
    items[:, 0] = start.items[:, 0]
    items[:, 1 : 1 + start.size] += _leading(start.items[:, 1:], size)
    fit = replace(start, penalty=penalty)
    users = solve(known, items, fit, 0)
    for _ in range(sweeps):
        items = solve(known.flipped, users, fit, 1)
        users = solve(known, items, fit, 0)
    return replace(fit, users=users, items=items)


def settle(known: Feedback, start: Fit, size: int, penalty: float, seed: int) -> Fit:
    """Rounds of `factorise`, of which ratings with little noise need more."""
    watched, fit = thinning(len(known), _WATCHED), start
    errors: list[float] = []

    def advance(_: int) -> None:
        nonlocal fit
        if len(errors) < 2 or abs(errors[-1] - errors[-2]) > _SETTLED * errors[-1]:
            fit = factorise(known, fit, size, penalty, seed)
            scores = fit.of_pairs(known, known.owners[watched], known.members[watched])
            errors.append(float(np.linalg.norm(known.values[watched] - scores)))

    pool.in_turn(advance, range(_MOST_ROUNDS), "Fitting")
    return fit


def _leading(traits: Floats, size: int) -> Floats:
    """The `size` directions in which `traits` vary most, if they have more."""
    if traits.shape[1] <= size:
        return traits
    turned = traits @ np.linalg.eigh(traits.T @ traits)[1][:, ::-1][:, :size]
    return np.asarray(turned * np.sign((turned**3).sum(axis=0)))


def solve(rows: Feedback, others: Floats, fit: Fit, side: int) -> Floats:
    """The best bias and factors for each of `rows`, users (side 0) or items (1), given those of the other side."""
    size = others.shape[1]
    # The pulls were set as if tastes were noise. A low penalty says that there is less noise than that.
    pull = fit.pulls[side] * (min(1, fit.penalty / FULL_PULL) if size > 1 else 1)
    penalties = np.full(size, fit.penalty)
    penalties[0] = pull
    inputs, offsets = others.copy(), others[:, 0] + fit.mean
    inputs[:, 0] = 1.0
    if not rows.implicit:
        scales = penalties**-0.5
        return np.asarray(_ridge(rows, np.multiply(inputs, scales, out=inputs), offsets, 1.0) * scales)
    # Hu, Koren and Volinsky (2008): the zeros of all rows share one sum. It acts as a prior, about the answer for a
    # row with no cells, and turning the inputs makes that prior a plain ridge penalty.
    sizes, directions = np.linalg.eigh(inputs.T @ inputs + np.diag(penalties))
    turn = directions / np.sqrt(np.maximum(sizes, EPSILON * sizes[-1]))
    inputs = inputs @ turn
    usual = -offsets @ inputs
    departures = _ridge(rows, inputs, offsets + inputs @ usual - 1 / EXTRA_WEIGHT, 1 / EXTRA_WEIGHT)
    return np.asarray((usual + departures) @ turn.T)


def _ridge(rows: Feedback, inputs: Floats, offsets: Floats, penalty: float) -> Floats:
    solved = np.empty((rows.height, inputs.shape[1]))

    def piece(own: slice) -> None:
        starts = rows.starts[own.start : own.stop + 1]
        kernels.ridge_rows(starts, rows.members, rows.values, inputs, offsets, penalty, solved[own])

    pool.run(piece, rows.pieces)
    return solved
