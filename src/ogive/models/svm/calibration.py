"""From decision values to votes and to probabilities."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from scipy import sparse, special

from ogive.core.arrays import Array, Floats, Indices, Mask
from ogive.data.variables import LARGEST
from ogive.models.svm.machines import machines_of, pairs_of
from ogive.models.svm.solve import TOLERANCE

# The slope and intercept of a machine that has no held-out rows to learn them from.
UNCALIBRATED = (2.0, 0.0)
# Where Platt's curve would contradict the machine, the log odds are this multiple of the decision value.
LEAST_SLOPE = 1e-3
_SUREST = 1e-9
_PULL = 1e-3


def vote(decisions: Floats, classes: int) -> Floats:
    """What a machine gives its second class: 1 for a win, and a fraction that can only settle ties.

    Its first class gets the rest of 1 + 1 / classes.
    """
    return np.asarray((decisions > 0) + special.expit(decisions) / classes)


def tally(decisions: Floats, classes: int) -> Floats:
    """Each class's votes, from decision values whose first axis is the machines."""
    votes = _sides(classes) @ vote(decisions, classes).reshape(len(decisions), -1)
    votes += np.arange(classes)[::-1, None] * (1 + 1 / classes)
    return np.asarray(votes.reshape(classes, *decisions.shape[1:]))


@functools.cache
def _sides(classes: int) -> Any:
    """Classes x machines, with 1 for a machine's second class and -1 for its first."""
    machines, owners = machines_of(classes), np.arange(classes)[:, None]
    signs = np.where(np.arange(classes - 1) < owners, 1.0, -1.0)
    return sparse.csr_array((signs.ravel(), (owners.repeat(classes - 1), machines.ravel())))


def vote_scores(decisions: Floats, classes: int) -> Floats:
    """Uncalibrated shares, of shape (rows, classes), whose largest is the class with most votes."""
    if classes == 2:
        return chances(decisions, np.array([UNCALIBRATED]), 2)
    return np.asarray(special.softmax(UNCALIBRATED[0] * tally(decisions, classes).T, axis=1))


def fit_curves(own: Floats, y: Array, classes: int) -> Floats:
    """Each machine's slope and intercept, from held-out rows of classes `y`.

    own[i, k] is row i's decision value in the machine for its class and class k, or NaN if there was none.
    """
    rows, others = np.nonzero(np.abs(own) < LARGEST)
    is_second = y[rows] > others
    machines = machines_of(classes)[y[rows], others - ~is_second]
    return platt(own[rows, others], is_second, machines, len(pairs_of(classes)))


def platt(decisions: Floats, is_second: Mask, machines: Indices, count: int) -> Floats:
    """Platt's (1999) logistic curve for each machine, with his smoothed targets and a slope that is never negative."""

    def total(values: Array) -> Floats:
        return np.asarray(np.bincount(machines, values, count), float)

    seconds, firsts = total(is_second), total(~is_second)
    targets = np.where(is_second, ((seconds + 1) / (seconds + 2))[machines], 1 / (firsts + 2)[machines])
    sizes, known = np.maximum(seconds + firsts, 1), seconds * firsts > 0
    centres = total(decisions) / sizes
    gaps = decisions - centres[machines]
    spreads, flat = np.sqrt(total(gaps * gaps) / sizes), special.logit(np.where(known, total(targets) / sizes, 0.5))
    # Decision values that differ by less than the solver's tolerance tell the rows apart by chance alone.
    rising, spreads = known & (spreads >= TOLERANCE) & (total(gaps * targets) > 0), np.maximum(spreads, TOLERANCE)
    slopes, heights = _climb(gaps / spreads[machines], targets, machines, flat, rising)
    return np.where(known, [slopes / spreads, heights - slopes * centres / spreads], np.array(UNCALIBRATED)[:, None]).T


def _climb(x: Floats, targets: Floats, machines: Indices, flat: Floats, moving: Mask) -> Floats:
    """Newton's steps for all the `moving` machines at once, from their `flat` curves. Slopes, then intercepts."""
    curves = np.array([np.zeros(len(flat)), flat])

    def total(values: Floats) -> Floats:
        return np.asarray(np.bincount(machines, values, len(flat)), float)

    def losses_and_fits(tried: Floats) -> tuple[Floats, Floats]:
        odds = tried[0][machines] * x + tried[1][machines]
        return total(np.logaddexp(0, odds) - targets * odds), special.expit(odds)

    before, fitted = losses_and_fits(curves)
    for _ in range(100):
        weights, errors = fitted * (1 - fitted), targets - fitted
        xx, x1, ones = total(weights * x * x) + _PULL, total(weights * x), total(weights) + _PULL
        along, up = total(errors * x), total(errors)
        step = moving * np.array([ones * along - x1 * up, xx * up - x1 * along]) / (xx * ones - x1 * x1)
        while (worse := (after := losses_and_fits(curves + step))[0] > before * (1 + 1e-12)).any():
            step[:, worse] /= 2
        curves, (before, fitted), moving = curves + step, after, np.abs(step).max(axis=0) >= 1e-10
        if not moving.any():
            break
    return curves


def log_odds(decisions: Floats, curves: Floats) -> Floats:
    """Each machine's curve, kept on the side of even odds that its decision value is on."""
    fitted, least = curves[:, :1] * decisions + curves[:, 1:], LEAST_SLOPE * decisions
    return np.where(decisions > 0, np.maximum(fitted, least + _SUREST), np.minimum(fitted, least))


def chances(decisions: Floats, curves: Floats, classes: int) -> Floats:
    """Probabilities of shape (rows, classes). Past two, by the second method of Wu, Lin and Weng (2004)."""
    odds = log_odds(decisions, curves)
    if classes == 2:
        return np.asarray(special.expit(np.stack([-odds[0], odds[0]], axis=1)))
    first, second = np.triu_indices(classes, 1)
    beats = np.zeros((decisions.shape[1], classes, classes))
    beats[:, second, first] = np.clip(special.expit(odds.T), _SUREST, 1 - _SUREST)
    beats[:, first, second] = 1 - beats[:, second, first]
    # The ones change nothing where shares add up to one, and make the matrix invertible.
    system, each = 1 - beats * beats.transpose(0, 2, 1), np.arange(classes)
    system[:, each, each] += np.square(beats).sum(axis=1)
    shares = np.maximum(np.linalg.solve(system, np.ones(classes)), _SUREST)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
