"""Sums of products of independent variables, with exact coefficients so that nothing cancels wrongly."""

from __future__ import annotations

import itertools
import math
import numbers
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.errors import ModelError

if TYPE_CHECKING:
    from ogive.probability.distribution import Distribution

# Each variable of a product, with its power.
Monomial = frozenset[tuple["Distribution", int]]
ONE: Monomial = frozenset()
MOST_DEGREE, MOST_PRODUCTS = 16, 20_000
_OTHERWISE = "Use X.expect(f) for a function of one variable, or og.monte_carlo for several."


def times(left: Monomial, right: Monomial) -> Monomial:
    return frozenset((Counter(dict(left)) + Counter(dict(right))).items())


@dataclass(frozen=True, slots=True)
class Polynomial:
    terms: Mapping[Monomial, Fraction]

    @classmethod
    def of(cls, variable: Distribution) -> Polynomial:
        return cls({frozenset({(variable, 1)}): Fraction(1)})

    @classmethod
    def constant(cls, amount: Any) -> Polynomial:
        if not (isinstance(amount, numbers.Real) and abs(amount) < 1e308):  # type: ignore[operator]
            raise ModelError(f"A random variable combines with another or with a finite number, not {amount!r}.")
        return cls({ONE: Fraction(float(amount))} if amount else {})

    @property
    def variables(self) -> list[Distribution]:
        """The independent variables, in the order in which they were made."""
        found = dict.fromkeys(variable for monomial in self.terms for variable, _ in monomial)
        return sorted(found, key=lambda variable: variable.serial)

    @property
    def offset(self) -> float:
        return as_float(self.terms.get(ONE, 0))

    def slopes(self) -> dict[Distribution, float] | None:
        """Each variable's coefficient, if the polynomial is linear."""
        slopes = {}
        for monomial, coefficient in self.terms.items():
            for variable, power in monomial:
                if power > 1 or len(monomial) > 1:
                    return None
                slopes[variable] = as_float(coefficient)
        return slopes

    def _plus(self, more: Iterable[tuple[Monomial, Fraction]]) -> Polynomial:
        terms = dict(self.terms)
        for monomial, coefficient in more:
            terms[monomial] = terms.get(monomial, 0) + coefficient
            if not terms[monomial]:
                del terms[monomial]
        return Polynomial(terms)

    def __add__(self, other: Polynomial) -> Polynomial:
        return self._plus(other.terms.items())

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self._plus((monomial, -coefficient) for monomial, coefficient in other.terms.items())

    def __mul__(self, other: Polynomial) -> Polynomial:
        if len(self.terms) * len(other.terms) > MOST_PRODUCTS:
            raise ModelError(f"The product has over {MOST_PRODUCTS:,} terms. {_OTHERWISE}")
        pairs = itertools.product(self.terms.items(), other.terms.items())
        product = Polynomial({})._plus((times(m, n), a * b) for (m, a), (n, b) in pairs)
        if any(power > MOST_DEGREE for monomial in product.terms for _, power in monomial):
            raise ModelError(f"A variable's power is over {MOST_DEGREE}. {_OTHERWISE}")
        return product

    def __truediv__(self, other: Polynomial) -> Polynomial:
        if not other.terms:
            raise ModelError("A random variable cannot be divided by zero. Divide it by another number.")
        if other.variables:
            raise ModelError(f"A ratio of random variables has no exact mean from theirs. {_OTHERWISE}")
        return self * Polynomial({ONE: 1 / other.terms[ONE]})

    def __pow__(self, power: int) -> Polynomial:
        if not isinstance(power, numbers.Real) or power not in range(MOST_DEGREE + 1):
            raise ModelError(f"A power must be a whole number from 0 to {MOST_DEGREE}. {_OTHERWISE}")
        return math.prod([self] * int(power), start=Polynomial.constant(1))

    def at(self, values: Mapping[Distribution, Floats]) -> Floats:
        """The polynomial at these values. A variable far from zero is measured from near its mean."""
        far = {v: round(v.mean) for v in self.variables if math.inf > abs(v.mean) > 1000 * v.sd}
        shifts = far if len(self.terms) > 1 and len(far) < 8 else {}
        answer: Any = 0.0
        with np.errstate(all="ignore"):
            for monomial, coefficient in self._shifted(shifts).terms.items():
                factors = ((values[v] - shifts.get(v, 0)) ** power for v, power in in_order(monomial))
                answer = answer + math.prod(factors, start=as_float(coefficient))
        return np.asarray(answer)

    def _shifted(self, shifts: Mapping[Distribution, int]) -> Polynomial:
        if not shifts:
            return self
        pieces: list[tuple[Monomial, Fraction]] = []
        for monomial, coefficient in self.terms.items():
            factors = ((Polynomial.of(v) + Polynomial.constant(shifts.get(v, 0))) ** k for v, k in in_order(monomial))
            pieces += math.prod(factors, start=Polynomial({ONE: coefficient})).terms.items()
        return Polynomial({})._plus(pieces)


def in_order(monomial: Monomial) -> list[tuple[Distribution, int]]:
    return sorted(monomial, key=lambda factor: factor[0].serial)


def as_float(amount: Fraction | float) -> float:
    try:
        return float(amount)
    except OverflowError:
        return math.inf if amount > 0 else -math.inf
