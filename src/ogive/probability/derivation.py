"""The account that a sum or product of random variables gives of itself."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ogive.core.blocks import Check
from ogive.core.wording import listing
from ogive.core.working import Math, Step, step, symbol
from ogive.probability.display import MOST_TERMS, Origin, exact, mean_of, root_step, series, variance_of
from ogive.probability.distribution import Distribution
from ogive.probability.expressions import negated
from ogive.probability.moments import raw_moment
from ogive.probability.polynomial import Polynomial, as_float, in_order

Factor = Callable[[Distribution, int], Math]
W = symbol("W")


@dataclass(frozen=True)
class Algebra(Origin):
    polynomial: Polynomial

    @cached_property
    def _names(self) -> dict[Distribution, Math]:
        variables = self.polynomial.variables
        if len(variables) == 1:
            return {variables[0]: symbol("X")}
        return {variable: symbol(f"X{k}", f"X_{{{k}}}") for k, variable in enumerate(variables, 1)}

    def _power(self, variable: Distribution, power: int) -> Math:
        return self._names[variable] if power == 1 else self._names[variable] ** power

    def _written(self, factor: Factor, polynomial: Polynomial | None = None) -> Math:
        terms = []
        for monomial, coefficient in sorted((polynomial or self.polynomial).terms.items(), key=lambda t: not t[0]):
            factors = [factor(variable, power) for variable, power in in_order(monomial)]
            size = [exact(abs(as_float(coefficient)))] * (abs(coefficient) != 1 or not factors)
            term = functools.reduce(Math.__mul__, size + factors)
            terms.append(negated(term) if coefficient < 0 else term)
        return series(terms)

    def subject(self) -> str:
        return f"W = {self._written(self._power).plain}"

    def label(self) -> str:
        sources = listing(f"{name} is {label}" for name, label in self.facts())
        return self._written(self._power).plain + (f", where {sources}" if sources else "")

    def sentence(self, result: Distribution) -> str:
        names = [name.plain for name in self._names.values()]
        apart = f"{listing(names)} are taken as independent" if len(names) > 1 else ""
        if result.formulas:
            return f"{apart}{', so ' * bool(apart)}W is {result.label}."
        return f"W is {self._written(self._power).plain}{', where ' * bool(apart)}{apart}."

    def facts(self) -> list[tuple[str, str]]:
        return [(name.plain, variable.label) for variable, name in self._names.items()][:MOST_TERMS]

    def checks(self) -> Sequence[Check]:
        inherited = [check for variable in self._names for check in variable.checks]
        detail = "Distinct objects are taken as independent; the same object twice is one variable."
        own = [Check("Independence", "assumed", detail)] if len(self._names) > 1 else []
        return list(dict.fromkeys(own + inherited))

    def steps(self, result: Distribution) -> Sequence[Step]:
        sources = [step(f"{name} is {label}") for name, label in self.facts()]
        slopes = self.polynomial.slopes()
        note = "Means add" + (", and those of independent factors multiply" if slopes is None else "")
        return [
            *sources,
            step("The variable", W, self._written(self._power)),
            step(note, mean_of(W), *self._expectation(self.polynomial), exact(result.mean)),
            *(self._by_square(result) if slopes is None else [self._by_slopes(slopes, result)]),
            root_step(result, W),
        ]

    def _expectation(self, polynomial: Polynomial) -> tuple[Math, Math]:
        return (
            self._written(lambda variable, power: mean_of(self._power(variable, power)), polynomial),
            self._written(lambda variable, power: exact(as_float(raw_moment(variable, power))), polynomial),
        )

    def _by_slopes(self, slopes: dict[Distribution, float], result: Distribution) -> Step:
        return step(
            "Variances of independent terms add, each times its coefficient squared; a constant adds nothing",
            variance_of(W),
            series(exact(a) ** 2 * variance_of(self._names[variable]) for variable, a in slopes.items()),
            series(exact(a) ** 2 * exact(variable.variance) for variable, a in slopes.items()),
            exact(result.variance),
        )

    def _by_square(self, result: Distribution) -> list[Step]:
        second = exact(result.variance + result.mean * result.mean)
        small = len(self.polynomial.terms) <= 4 and all(k <= 4 for m in self.polynomial.terms for _, k in m)
        return [
            step("The mean square", mean_of(W**2), *(self._expectation(self.polynomial**2) if small else ()), second),
            step(
                "The variance",
                variance_of(W),
                mean_of(W**2) - mean_of(W) ** 2,
                second - exact(result.mean) ** 2,
                exact(result.variance),
            ),
        ]
