"""The sums whose distribution is known exactly."""

import math
from collections.abc import Mapping

import numpy as np

from ogive.probability.continuous import ChiSquared, Gamma, Normal
from ogive.probability.discrete import Binomial, NegativeBinomial, Poisson
from ogive.probability.distribution import Distribution
from ogive.probability.listed import Discrete
from ogive.probability.polynomial import Polynomial

MOST_OUTCOMES = 1_000_000


def family_of_sum(copies: Mapping[Distribution, int]) -> Distribution | None:
    """The sum of so many independent copies of each variable, if it stays in their family."""

    def added(name: str) -> float:
        return math.fsum(count * getattr(variable, name) for variable, count in copies.items())

    def shared(family: type, name: str) -> bool:
        return all(isinstance(v, family) for v in copies) and len({getattr(v, name) for v in copies}) == 1

    first = next(iter(copies))
    if all(isinstance(variable, Normal) for variable in copies):
        return Normal(added("mean"), math.hypot(*(math.sqrt(n) * v.sd for v, n in copies.items())))
    if all(isinstance(variable, Poisson) for variable in copies):
        return Poisson(added("rate"))
    if shared(ChiSquared, "rate"):
        return ChiSquared(added("df"))
    if isinstance(first, Gamma) and shared(Gamma, "rate"):
        return Gamma(added("shape"), first.rate)
    if isinstance(first, Binomial) and shared(Binomial, "p"):
        return Binomial(int(added("n")), first.p)
    if isinstance(first, NegativeBinomial) and shared(NegativeBinomial, "p"):
        return NegativeBinomial(added("size"), first.p)
    return None


def family_of_linear(slopes: Mapping[Distribution, float], offset: float) -> Distribution | None:
    """The sum of each variable times its slope, plus an offset, if it stays in their family."""
    first, slope = next(iter(slopes.items()))
    if all(isinstance(variable, Normal) for variable in slopes):
        mean = math.fsum([offset, *(a * variable.mean for variable, a in slopes.items())])
        return Normal(mean, math.hypot(*(a * variable.sd for variable, a in slopes.items())))
    if offset or len(set(slopes.values())) > 1:
        return None
    whole = first if len(slopes) == 1 else family_of_sum(dict.fromkeys(slopes, 1))
    if slope == 1:
        return whole
    return Gamma(whole.shape, whole.rate / slope) if isinstance(whole, Gamma) and slope > 0 else None


def convolved(left: Discrete | None, right: Discrete | None) -> Discrete | None:
    """The sum of two independent variables, unless it has too many outcomes to list."""
    if left is None or right is None or len(left.values) * len(right.values) > MOST_OUTCOMES:
        return None
    sums = np.add.outer(left.values, right.values)
    return Discrete.of(sums.ravel(), np.outer(left.probabilities, right.probabilities).ravel())


def enumerated(polynomial: Polynomial) -> Discrete | None:
    """Every outcome of a polynomial in variables that have few."""
    variables = polynomial.variables
    if len(polynomial.terms) > 1 and sum(map(len, polynomial.terms)) == len(variables):
        # No variable is in two terms, so the terms can be added one at a time.
        total: Discrete | None = Discrete({0: 1})
        for monomial, coefficient in polynomial.terms.items():
            total = total and convolved(total, enumerated(Polynomial({monomial: coefficient})))
        return total
    listed = [each for variable in variables if (each := variable.outcomes(MOST_OUTCOMES))]
    if len(listed) < len(variables) or len(listed) > 30 or math.prod(len(v) for v, _ in listed) > MOST_OUTCOMES:
        return None
    values = polynomial.at(dict(zip(variables, np.ix_(*(v for v, _ in listed)), strict=True)))
    probabilities = math.prod(np.ix_(*(p for _, p in listed)), start=np.ones(()))
    return Discrete.of(values.ravel(), np.ravel(probabilities)) if np.isfinite(values).all() else None
