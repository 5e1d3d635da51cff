"""Logs of densities and of far tails, where the plain formulas cancel or underflow.

The densities use the saddle-point form of Loader (2000); the tails, continued fractions (DLMF 8.9, 8.17).
Callers silence NumPy's warnings, since both sides of each `where` are computed.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from ogive.core.arrays import EPSILON, Floats

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
# With shapes no larger, the terms of a density's plain formula are too small to cancel.
PLAIN_UP_TO = 15
Real = Floats | float
# A Beta's shapes a and b, a point x, and 1 - x.
BetaPoint = tuple[Real, Real, Real, Real]


def power(exponent: float, x: Floats) -> Floats:
    """log(x^exponent), where 0^0 is 1."""
    return exponent * np.log(x) if exponent else np.zeros_like(x)


def log_complement(log_p: Floats) -> Floats:
    """log(1 - p), from log p."""
    return np.where(log_p > -math.log(2), np.log(-np.expm1(log_p)), np.log1p(-np.exp(log_p)))


def _stirling_error(k: Real) -> Floats:
    """log k! less Stirling's approximation to it."""
    s = 1 / np.square(k)
    series = (1 / 12 - (1 / 360 - (1 / 1260 - (1 / 1680 - s / 1188) * s) * s) * s) / k
    return np.where(k > 15, series, special.gammaln(k + 1) - (k + 0.5) * np.log(k) + k - LOG_ROOT_TWO_PI)


def _odd_powers(v: Floats) -> Floats:
    """v^3 / 3 + v^5 / 5 + ..., for v under a tenth."""
    square, total = v * v, np.full_like(v, 1 / 19)
    for order in range(17, 2, -2):
        total = total * square + 1 / order
    return np.asarray(total * square * v)


def _deviance(k: Real, mean: Real) -> Floats:
    """k log(k / mean) + mean - k."""
    v = np.divide(k - mean, k + mean)
    odd_terms = _odd_powers(v)
    ratio = np.divide(k, mean)
    log_ratio = np.where((ratio > 1e-300) & (ratio < 1e300), np.log(ratio), np.log(k) - np.log(mean))
    return np.where(abs(v) < 0.1, (k - mean) * v + 2 * k * odd_terms, k * log_ratio + mean - k)


def log_poisson(k: Real, rate: Real) -> Floats:
    """log(rate^k exp(-rate) / k!), for any real k from 0 up."""
    inner = -_stirling_error(k) - _deviance(k, rate) - 0.5 * np.log(k) - LOG_ROOT_TWO_PI
    return np.where(np.isinf(rate), -np.inf, np.where(k == 0, -rate, inner))


def log_binomial(hits: Real, misses: Real, p: Real, q: Real) -> Floats:
    """The log of the binomial probability of real counts, where q is 1 - p."""
    n = hits + misses
    stirling = _stirling_error(n) - _stirling_error(hits) - _stirling_error(misses)
    spread = 0.5 * (np.log(hits) + np.log(misses) - np.log(n)) + LOG_ROOT_TWO_PI
    inner = stirling - _deviance(hits, n * p) - _deviance(misses, n * q) - spread
    all_hits = np.where(q < 0.5, special.xlog1py(n, -q), special.xlogy(n, p))
    all_misses = np.where(p < 0.5, special.xlog1py(n, -p), special.xlogy(n, q))
    return np.where(hits == 0, all_misses, np.where(misses == 0, all_hits, inner))


def log_beta_kernel(a: Real, b: Real, x: Real, y: Real) -> Floats:
    """log(x^a y^b / B(a, b)), where y is 1 - x."""
    return np.asarray(log_binomial(a, b, x, y) + np.log(a) + np.log(b) - np.log(a + b))


def _log_fraction(first: Real, term: Callable[[int], tuple[Real, Real]]) -> Floats:
    """log(first + a1 / (b1 + a2 / (b2 + ...))), by Lentz's method. Far tails need a few dozen terms."""
    value = upper = np.asarray(first)
    lower = np.zeros_like(value)
    for j in range(1, 1000):
        a, b = term(j)
        upper, lower = b + a / upper, 1 / (b + a * lower)
        value = value * (upper * lower)
        if j > 2 and not np.any(abs(upper * lower - 1) > 2 * EPSILON):
            break
    return np.asarray(np.log(value))


def log_gamma_below(a: Real, x: Real) -> Floats:
    """log P(Gamma(a, 1) <= x), for x well below a."""
    fraction = _log_fraction(a, lambda j: (-(a + j // 2) * x if j % 2 else j // 2 * x, a + j))
    return np.asarray(log_poisson(a, x) + np.log(a) - fraction)


def log_gamma_above(a: Real, x: Real) -> Floats:
    """log P(Gamma(a, 1) > x), for x well above a."""
    fraction = _log_fraction(x + 1 - a, lambda j: (j * (a - j), x + 2 * j + 1 - a))
    return np.where(np.isinf(x), -np.inf, log_poisson(a, x) + np.log(a) - fraction)


def beta_below(a: Real, b: Real, x: Real, y: Real) -> Floats:
    """P(Beta(a, b) <= x). It is found from y = 1 - x, ten times as slowly, where the rounding of x would show."""
    below = np.asarray(special.betainc(a, b, x), float)
    if np.any(steep := y < np.minimum((a + b) / 4096, 0.5)):
        steep, *arguments = np.broadcast_arrays(steep, b, a, y)
        below[steep] = special.betaincc(*(argument[steep] for argument in arguments))
    return below


def log_beta_below(a: Real, b: Real, x: Real, y: Real) -> Floats:
    """log P(Beta(a, b) <= x), for x well below the mean."""

    def term(j: int) -> tuple[Real, Real]:
        m = j // 2
        return (-(a + m) * (a + b + m) if j % 2 else m * (b - m)) / (a + (j - 1)) / (a + j) * x, 1.0

    return np.asarray(log_beta_kernel(a, b, x, y) - np.log(a) - _log_fraction(1.0, term))
