"""The derivation of a maximum likelihood estimate, line by line."""

import itertools
from collections.abc import Mapping

from scipy import special

from ogive.core.wording import count, listing
from ogive.core.working import Math, Step, call, plus_minus, step, symbol
from ogive.data.formula.syntax import Node
from ogive.inference.likelihood.derivation import ROWS, Solutions, Statistic
from ogive.inference.likelihood.objective import Objective
from ogive.inference.likelihood.uncertainty import Estimate
from ogive.probability.display import exact
from ogive.probability.expressions import name_math, negated, typeset

NLL = symbol("NLL", r"\mathrm{NLL}")


def _over_rows(word: str, inner: Math) -> Math:
    return Math(f"{word}({inner.plain})", rf"\{word}_i \left({inner.latex}\right)")


def _derivative(name: str) -> Math:
    return Math(f"d NLL / d {name}", rf"\frac{{\partial\, {NLL.latex}}}{{\partial {name_math(name).latex}}}")


def _hat(name: str) -> Math:
    return Math(f"{name}_hat", rf"\widehat{{{name_math(name).latex}}}")


class Derivation:
    """Writes out the algebra. `roots` is empty where there is no closed form."""

    def __init__(self, objective: Objective, solutions: Solutions | None, roots: Mapping[str, Node]) -> None:
        self._objective, self._density = objective, objective.density
        self._solutions, self._roots = solutions or Solutions({}, {}, {}), roots
        self._out_of_time = solutions is None
        variable = self._density.variable
        self._row = Math(f"{variable}_i", f"{{{name_math(variable).latex}}}_i")

    def _written(self, node: Node, statistics: Mapping[str, Statistic], hats: bool = False) -> Math:
        """An expression in symbols, with each statistic spelt out."""
        names = {self._density.variable: self._row, ROWS: symbol("N" if "n" in self._density.names else "n")}
        names |= {name: _hat(name) for name in self._density.parameters if hats}
        for name, statistic in statistics.items():
            inner = typeset(statistic.of, names)
            names[name] = call("median", inner) if statistic.kind == "median" else _over_rows(statistic.kind, inner)
        return typeset(node, names)

    def solution(self) -> dict[str, Math]:
        return {name: self._written(root, self._solutions.statistics, True) for name, root in self._roots.items()}

    def why_numerical(self) -> str:
        if self._out_of_time:
            return "No closed form was found within the time limit"
        if len(self._solutions.roots) == len(self._density.parameters):
            return "No root of the derivative is a maximum among the values allowed"
        return "No closed form was found"

    def steps(self, estimate: Estimate | None, level: float) -> list[Step]:
        density, calculus = self._density, self._objective.calculus
        likelihood, f = call("L", *map(name_math, density.parameters)), call("f", self._row)
        typed, minus_log = self._written(density.node, {}), negated(call("log", likelihood))
        steps = [
            step(
                "Assume that the values are independent and identically distributed (iid), on "
                f"{self._objective.support.name}",
                call("f", name_math(density.variable)),
                typeset(density.node, {}),
            ),
            step(
                "The likelihood: by independence, a product",
                likelihood,
                _over_rows("prod", f),
                _over_rows("prod", typed),
            ),
            step("The negative log-likelihood", NLL, minus_log, self._written(calculus.summed, calculus.statistics)),
        ]
        for name, slope in zip(density.parameters, calculus.summed_slopes, strict=True):
            steps.append(
                step(f"Its derivative in {name}", _derivative(name), self._written(slope, calculus.statistics))
            )
        steps += self._closed(estimate) if self._roots else self._numerical(estimate)
        return steps + (self._errors(estimate, level) if estimate else [])

    def _closed(self, estimate: Estimate | None) -> list[Step]:
        steps = []
        for name, formula in self.solution().items():
            note = f"The solution for {name}: set the derivative to zero"
            if name in self._objective.support.bare_ends:
                note = f"The solution for {name}: the likelihood rises until this end of the support meets the data"
            sides = [formula]
            if estimate:
                values, root = self._objective.values(estimate.theta), self._roots[name]
                numbers = values | self._objective.statistics(root, self._solutions.statistics, values)
                sides += {side.plain: side for side in (typeset(root, numbers), exact(values[name]))}.values()
            steps.append(step(note, _hat(name), *sides))
        return steps

    def _numerical(self, estimate: Estimate | None) -> list[Step]:
        steps = [
            step(
                f"Where the derivative in {name} is zero",
                name_math(name),
                self._written(root, self._solutions.statistics),
            )
            for name, root in self._solutions.relations.items()
        ]
        if not estimate:
            return [*steps, step(f"{self.why_numerical()}. Give the data as y= for a numerical solution")]
        note = f"{self.why_numerical()}, so the solution is numerical, on {count(self._objective.n, 'value')}"
        found = zip(self._density.parameters, estimate.theta, strict=True)
        return [*steps, step(note), *(step("", _hat(name), exact(amount)) for name, amount in found)]

    def _errors(self, estimate: Estimate, level: float) -> list[Step]:
        names = self._density.parameters
        steps = [step("At the estimate" + "s" * (len(names) > 1), NLL, exact(estimate.loss))]
        if estimate.regular.sum() > 1:
            steps.append(step(f"Invert the information I, the second derivatives of NLL in {listing(names)}"))
        for k, name in itertools.compress(enumerate(names), estimate.regular):
            error = estimate.std_errors[k]
            if estimate.regular.sum() > 1:
                note, variance = (
                    f"The standard error of {name}, from the diagonal of the inverse",
                    exact(estimate.covariance[k, k]),
                )
            else:
                note, variance = (
                    "The standard error, from the information: the curvature of NLL",
                    exact(1) / exact(estimate.information[k, k]),
                )
            steps.append(step(note, call("SE", _hat(name)), call("sqrt", variance), exact(error)))
            low, high = exact(estimate.lower[k]), exact(estimate.upper[k])
            ends = Math(f"{low.plain} to {high.plain}", rf"{low.latex} \text{{ to }} {high.latex}")
            around = plus_minus(exact(estimate.theta[k]), exact(float(-special.ndtri((1 - level) / 2))) * exact(error))
            steps.append(step(f"The {100 * level:g}% interval for {name}, kept to possible values", around, ends))
        return steps
