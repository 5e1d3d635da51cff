"""The likelihood equations that have no closed form, each solved free of the data's units."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from ogive.core.arrays import EPSILON, Floats
from ogive.core.errors import DataError
from ogive.inference.moments import mean_and_sd

Pair = tuple[float, float]
# Past this, differences of digamma functions are taken from their series.
LARGE_SHAPE = 200.0
MOST_NEWTON_STEPS = 200


def _root(falling: Callable[[float], float], start: float) -> float:
    """Where a function of a positive number crosses zero from above."""
    from scipy.optimize import brentq

    low, high = start / 2, start * 2
    for _ in range(40):
        if falling(low) < 0:
            low, high = low / 4, low
        elif falling(high) > 0:
            low, high = high, high * 4
        else:
            return float(brentq(falling, low, high, xtol=low * EPSILON, rtol=1e-14))
    raise DataError("its likelihood has no maximum")


def _log_ratios(y: Floats, centre: float) -> Floats:
    """log(y / centre), accurate both where the two are nearly equal and where they are far apart."""
    change = (y - centre) / centre
    logs = np.log1p(change)
    far = np.flatnonzero(~(change > -0.99) | (change > 1e300))
    logs[far] = np.log(y[far]) - math.log(centre)
    return logs


def _log_less_digamma(k: float | Floats) -> Floats:
    series = 1 / (2 * k) + 1 / (12 * k**2) - 1 / (120 * k**4)
    return np.where(k > LARGE_SHAPE, series, np.log(k) - special.digamma(k))


def _trigamma_excess(k: float | Floats) -> Floats:
    """trigamma(k) - 1 / k."""
    series = 1 / (2 * k**2) + 1 / (6 * k**3) - 1 / (30 * k**5)
    return np.where(k > LARGE_SHAPE, series, special.zeta(2, k) - 1 / k)


def gamma_shape(y: Floats, mean: float) -> tuple[float, float, float]:
    """The shape k, the gap log(mean) - mean(log) that it answers, and k trigamma(k) - 1."""
    gap = float(((y - mean) / mean - _log_ratios(y, mean)).mean())
    if not gap > 0:
        raise DataError("the values are too nearly equal")
    shape = _root(lambda k: float(_log_less_digamma(k)) - gap, 0.7 / gap)
    return shape, gap, shape * float(_trigamma_excess(shape))


def beta(y: Floats) -> tuple[Pair, Pair]:
    """The shapes a and b, and the standard errors of their logs, by Newton's method from the moments' answer."""
    mean, sd = mean_and_sd(y, ddof=0)
    logs = np.array([np.log(y).mean(), np.log1p(-y).mean()])
    shapes = np.array([mean, 1 - mean]) * max(mean / sd * (1 - mean) / sd - 1, 1e-3)
    for _ in range(MOST_NEWTON_STEPS):
        a, b = shapes
        total = a + b
        score = logs + np.log1p(shapes[::-1] / shapes) + _log_less_digamma(shapes) - _log_less_digamma(total)
        own = a * b / total + shapes**2 * (_trigamma_excess(shapes) - _trigamma_excess(total))
        shared = -a * b * (1 / total + float(_trigamma_excess(total)))
        if not (determinant := own.prod() - shared**2) > 1e-9 * own.prod():
            break
        covariance = np.array([[own[1], -shared], [-shared, own[0]]]) / determinant
        move = covariance @ (shapes * score)
        shapes = shapes * (1 + move / max(1.0, -2 * move.min()))
        if np.abs(move).max() < 1e-7:
            errors = np.sqrt(covariance.diagonal() / len(y))
            return (float(shapes[0]), float(shapes[1])), (errors[0], errors[1])
    raise DataError("the values are too nearly equal")


def weibull(y: Floats) -> tuple[Pair, Pair]:
    """The shape and the scale, and the standard errors of their logs."""
    n, largest = len(y), float(y.max())
    logs = _log_ratios(y, largest)
    mean, sd = mean_and_sd(logs)

    def score(shape: float) -> float:
        weights = np.exp(shape * logs)
        return 1 / shape + mean - float(weights @ logs / weights.sum())

    shape = _root(score, 1.28 / sd)
    shift = math.log(np.exp(shape * logs).mean())
    z = shape * logs - shift
    cross, own = float(np.exp(z) @ z), n + float(np.exp(z) @ z**2)
    determinant = n * own - cross**2
    errors = math.sqrt(n / determinant), math.sqrt(own / determinant) / shape
    return (shape, math.exp(math.log(largest) + shift / shape)), errors


def logistic(y: Floats) -> tuple[Pair, Pair]:
    """The location and the scale, with the standard errors of the first and of the log of the second.

    The likelihood of z = a x + b is concave in a and b, and near enough to quadratic from a start that
    matches the mean absolute deviation.
    """
    n, centre = len(y), float(np.median(y))
    unit = mean_and_sd(np.abs(y - centre))[0]
    design = np.array([(y - centre) / unit, np.ones(n)])

    def height(point: Floats) -> float:
        size = np.abs(point @ design)
        return float(n * np.log(point[0]) - (size + 2 * np.log1p(np.exp(-size))).sum())

    point = np.array([2 * math.log(2), 0.0])
    for _ in range(MOST_NEWTON_STEPS):
        pull = np.tanh(point @ design / 2)
        gradient = np.array([n / point[0], 0]) - design @ pull
        covariance = np.linalg.inv((design * (1 - pull**2) / 2) @ design.T + np.diag([n / point[0] ** 2, 0]))
        move = covariance @ gradient
        if move @ gradient < 1e-20 * n:
            break
        floor = height(point) - 1e-12 * n
        while not height(point + move) >= floor:
            move /= 2
        point += move
    a, b = point.tolist()
    slope = np.array([b / a**2, -1 / a])
    errors = unit * math.sqrt(slope @ covariance @ slope), math.sqrt(covariance[0, 0]) / a
    return (centre - unit * b / a, unit / a), errors


def negative_binomial_size(y: Floats, mean: float) -> Pair:
    """The size, and the standard error of its log. It is finite only if the variance exceeds the mean."""
    excess = float(y.var()) - mean
    if excess <= 1e-7 * mean:
        raise DataError("the counts vary no more than a Poisson's, which is its limit")
    counts, times = np.unique_counts(y)
    shares = times / len(y)

    def score(size: float) -> float:
        # Written so that the large parts of the digammas, and the terms that average zero, never enter.
        change = (counts - mean) / (size + mean)
        parts = np.log1p(change) - change + _log_less_digamma(size) - _log_less_digamma(size + counts)
        return float(shares @ parts)

    size = _root(score, mean**2 / excess)
    bend = np.square((counts - mean) / (size + mean)) / (size + counts)
    information = len(y) * float(shares @ (_trigamma_excess(size) - _trigamma_excess(size + counts) - bend))
    return size, 1 / (size * math.sqrt(information)) if information > 0 else math.inf
