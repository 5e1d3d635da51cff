"""From decision values to votes and to probabilities."""

from __future__ import annotations

import numpy as np
from scipy import special

from ogive.core.arrays import Array, Floats, Mask
from ogive.data.variables import LARGEST
from ogive.models.svm.machines import pairs_of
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
    votes = np.zeros((classes, *decisions.shape[1:]))
    # The machines of each first class lie together, with the later classes in order.
    for first, won in enumerate(np.split(vote(decisions, classes), np.cumsum(np.arange(classes - 1, 1, -1)))):
        votes[first] += len(won) * (1 + 1 / classes) - won.sum(axis=0)
        votes[first + 1 :] += won
    return votes


def vote_scores(decisions: Floats, classes: int) -> Floats:
    """Uncalibrated shares, of shape (rows, classes), whose largest is the class with most votes."""
    if classes == 2:
        return chances(decisions, np.array([UNCALIBRATED]), 2)
    return np.asarray(special.softmax(UNCALIBRATED[0] * tally(decisions, classes).T, axis=1))


def fit_curves(own: Floats, y: Array, classes: int) -> Floats:
    """Each machine's slope and intercept, from held-out rows of classes `y`.

    own[i, k] is row i's decision value in the machine for its class and class k, or NaN if there was none.
    """
    members = [own[y == k] for k in range(classes)]
    curves = []
    for first, second in pairs_of(classes):
        decisions = np.append(members[first][:, second], members[second][:, first])
        is_second, known = np.arange(len(decisions)) >= len(members[first]), np.abs(decisions) < LARGEST
        curves.append(platt(decisions[known], is_second[known]))
    return np.array(curves)


def platt(decisions: Floats, is_second: Mask) -> tuple[float, float]:
    """Platt's (1999) logistic curve, with his smoothed targets and a slope that is never negative."""
    seconds, firsts = int(is_second.sum()), int((~is_second).sum())
    if not (seconds and firsts):
        return UNCALIBRATED
    targets = np.where(is_second, (seconds + 1) / (seconds + 2), 1 / (firsts + 2))
    centre, spread, flat = (float(decisions.mean()), float(decisions.std()), float(special.logit(targets.mean())))
    # Decision values that differ by less than the solver's tolerance tell the rows apart by chance alone.
    if spread < TOLERANCE or (decisions - centre) @ targets <= 0:
        return 0.0, flat
    columns = np.stack([(decisions - centre) / spread, np.ones(len(decisions))])

    def loss(curve: Floats) -> float:
        odds = curve @ columns
        return float((np.logaddexp(0, odds) - targets * odds).sum())

    curve = np.array([0.0, flat])
    for _ in range(100):
        fitted, before = special.expit(curve @ columns), loss(curve)
        hessian = (columns * (fitted * (1 - fitted))) @ columns.T + _PULL * np.eye(2)
        step = np.linalg.solve(hessian, columns @ (targets - fitted))
        while loss(curve + step) > before * (1 + 1e-12):
            step /= 2
        curve += step
        if np.abs(step).max() < 1e-10:
            break
    return float(curve[0] / spread), float(curve[1] - curve[0] * centre / spread)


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
