"""Sums and products of random variables."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.errors import ModelError
from ogive.probability.closure import enumerated, family_of_linear, family_of_sum
from ogive.probability.derivation import Algebra
from ogive.probability.distribution import Distribution, Shape
from ogive.probability.inversion import Tails
from ogive.probability.listed import Discrete
from ogive.probability.moments import mean_of_polynomial, variance_of_polynomial
from ogive.probability.polynomial import Polynomial, as_float


def variable_of(polynomial: Polynomial) -> Distribution:
    """The random variable that a polynomial stands for: of a named family where it has one."""
    slopes = polynomial.slopes()
    if slopes and len(polynomial.terms) == 1 and set(slopes.values()) == {1}:
        return next(iter(slopes))
    made = (family_of_linear(slopes, polynomial.offset) if slopes else None) or Combination(polynomial)
    made.origin = Algebra(polynomial)
    return made


class Law(NamedTuple):
    """The distribution of `scale` times `base`, plus `shift`."""

    base: Distribution
    scale: float = 1.0
    shift: float = 0.0


class Combination(Distribution):
    """A sum of products of independent variables, outside any family.

    It always has a mean, a variance and draws. It has probabilities where they can be found exactly.
    """

    method = "Random variable"

    def __init__(self, made_of: Polynomial) -> None:
        self.made_of, self.parameters = made_of, {}
        self.is_discrete = all(variable.is_discrete for variable in made_of.variables)
        self.tail_index = min((v.tail_index / k for term in made_of.terms for v, k in term), default=math.inf)

    @cached_property
    def mean(self) -> float:  # type: ignore[override]
        return mean_of_polynomial(self.made_of)

    @cached_property
    def variance(self) -> float:  # type: ignore[override]
        return variance_of_polynomial(self.made_of)

    @cached_property
    def sd(self) -> float:  # type: ignore[override]
        return math.sqrt(self.variance)

    @cached_property
    def support(self) -> tuple[float, float]:  # type: ignore[override]
        """Exact where the distribution is known. Otherwise the values lie within it."""
        if self._law:
            low, high = sorted(self.law.scale * end + self.law.shift for end in self.law.base.support)
            return low, high
        spans = [_span(monomial, as_float(c)) for monomial, c in self.made_of.terms.items()]
        return sum(low for low, _ in spans), sum(high for _, high in spans)

    @property
    def label(self) -> str:
        return self.origin.label() if self.origin else self.method

    @cached_property
    def _law(self) -> Law | None:
        slopes = self.made_of.slopes()
        if slopes and len(set(slopes.values())) == 1:
            first, slope = next(iter(slopes.items()))
            base = first if len(slopes) == 1 else family_of_sum(dict.fromkeys(slopes, 1))
            if base and base.is_known and not isinstance(base, Discrete):
                return Law(base, slope, self.made_of.offset)
        listed = enumerated(self.made_of)
        return Law(listed) if listed else None

    @property
    def law(self) -> Law:
        if self._law is None:
            raise ModelError(
                "Only the mean and variance of this combination are known exactly, not its distribution. "
                "Estimate the rest from .sample(n), or with og.monte_carlo."
            )
        return self._law

    @property
    def is_known(self) -> bool:
        return self._law is not None

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        draws = {source: source.draw(generator, shape) for source in self.made_of.variables}
        return self.made_of.at(draws) + np.zeros(shape)

    def outcomes(self, most: int, *, trimmed: bool = False) -> tuple[Floats, Floats] | None:
        listed = self._law.base.outcomes(most, trimmed=trimmed) if self._law else None
        order = slice(None, None, 1 if listed and self.law.scale > 0 else -1)
        return listed and (self._outward(listed[0])[order], listed[1][order])

    def _inward(self, x: Floats) -> Floats:
        return self.law.base.snapped((x - self.law.shift) / self.law.scale)

    def _outward(self, u: Floats) -> Floats:
        return self.law.scale * u + self.law.shift

    def snapped(self, x: Floats) -> Floats:
        return self._outward(self._inward(x)) if self.law.base.is_discrete else x

    def _logpdf(self, x: Floats) -> Floats:
        stretch = 0.0 if self.is_discrete else math.log(abs(self.law.scale))
        return np.asarray(self.law.base.logpdf(self._inward(x)) - stretch)

    def _log_side(self, x: Floats, *, upper: bool) -> Floats:
        base, u = self.law.base, self._inward(x)
        if self.law.scale < 0 and self.is_discrete:
            # Reversed, "at most x" includes the value itself, so the cut goes just below it.
            u = u - np.where(base.pdf(u) > 0, 1e-11 + 1e-13 * np.maximum(np.abs(u), base.sd), 0)
        return np.asarray(base.logsf(u) if upper == (self.law.scale > 0) else base.logcdf(u))

    def _cdf(self, x: Floats) -> Floats:
        return np.exp(self._far_logcdf(x))

    def _sf(self, x: Floats) -> Floats:
        return np.exp(self._far_logsf(x))

    def _far_logcdf(self, x: Floats) -> Floats:
        return self._log_side(x, upper=False)

    def _far_logsf(self, x: Floats) -> Floats:
        return self._log_side(x, upper=True)

    def _quantile(self, tails: Tails) -> Floats:
        if self.law.scale > 0:
            return self._outward(self.law.base._quantile(tails))
        if self.is_discrete:
            return self.snapped(self._search(tails, *self.support))
        return self._outward(self.law.base._quantile(tails.mirrored()))


def _span(monomial: frozenset[tuple[Distribution, int]], coefficient: float) -> tuple[float, float]:
    """The least and the most that one term can be."""
    ends = [coefficient]
    for variable, power in monomial:
        low, high = variable.support
        reach = [math.prod([x] * power) for x in (low, high, min(max(0.0, low), high))]
        products = [a * b if a and b else 0.0 for a in ends for b in reach]
        ends = [min(products), max(products)]
    return ends[0], ends[-1]
