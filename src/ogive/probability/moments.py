"""The mean and variance of a polynomial in independent variables, in exact arithmetic on their moments."""

import functools
import math
from fractions import Fraction

from ogive.probability.continuous import Normal
from ogive.probability.distribution import Distribution
from ogive.probability.polynomial import Monomial, Polynomial, as_float, times


@functools.lru_cache(maxsize=1024)
def _central(variable: Distribution, order: int) -> float:
    if order <= 2:
        return (1.0, 0.0, variable.variance)[order]
    if isinstance(variable, Normal):
        return 0.0 if order % 2 else math.prod([variable.variance] * (order // 2) + [*range(1, order, 2)])
    return float(variable.expect(lambda x: (x - variable.mean) ** order))


def raw_moment(variable: Distribution, order: int) -> Fraction | float:
    """E[X^order]: a fraction, or else infinity or NaN."""
    if order < variable.tail_index and math.isfinite(variable.mean):
        central = [_central(variable, k) for k in range(order + 1)]
        if all(map(math.isfinite, central)):
            mean = Fraction(variable.mean)
            return sum(math.comb(order, k) * Fraction(m) * mean ** (order - k) for k, m in enumerate(central))
    return math.inf if order % 2 == 0 or variable.support[0] > -math.inf else math.nan


def _mean_of_product(monomial: Monomial, coefficient: Fraction) -> Fraction | float:
    factors = [coefficient, *(raw_moment(variable, power) for variable, power in monomial)]
    if any(isinstance(factor, float) for factor in factors):
        return math.prod(map(as_float, factors))
    return math.prod(factors)


def mean_of_polynomial(polynomial: Polynomial) -> float:
    terms = [_mean_of_product(monomial, coefficient) for monomial, coefficient in polynomial.terms.items()]
    return as_float(sum([term for term in terms if isinstance(term, float)] or terms))


def variance_of_polynomial(polynomial: Polynomial) -> float:
    if (slopes := polynomial.slopes()) is not None:
        return float(sum(slope * slope * variable.variance for variable, slope in slopes.items()))
    powers = {factor for monomial in polynomial.terms for factor in monomial}
    if any(isinstance(raw_moment(variable, 2 * power), float) for variable, power in powers):
        return math.nan if math.isnan(mean_of_polynomial(polynomial)) else math.inf
    terms = [(m, c, _mean_of_product(m, c), {v for v, _ in m}) for m, c in polynomial.terms.items()]
    # Terms that share no variable are independent, and have no covariance.
    covariances = (
        _mean_of_product(times(left, right), a * b) - left_mean * right_mean
        for left, a, left_mean, left_variables in terms
        for right, b, right_mean, right_variables in terms
        if not left_variables.isdisjoint(right_variables)
    )
    return max(as_float(sum(covariances)), 0.0)
