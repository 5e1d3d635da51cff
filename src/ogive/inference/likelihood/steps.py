"""The derivation of a maximum likelihood estimate, line by line."""

import math
from collections.abc import Mapping

from ogive.core.metrics import t_multiplier
from ogive.core.wording import count, interval_name, listing
from ogive.core.working import Math, Step, call, distinct, plus_minus, span, step, symbol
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

    def __init__(self, objective: Objective, solutions: Solutions, roots: Mapping[str, Node]) -> None:
        self._objective, self._density = objective, objective.density
        self._solutions, self._roots = solutions, roots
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
        if self._solutions.out_of_time:
            return "No closed form was found within the time limit"
        if len(self._solutions.roots) == len(self._density.parameters):
            return "No root of the derivative is a maximum among the values allowed"
        return "No closed form was found"

    def steps(self, estimate: Estimate | None, level: float) -> list[Step]:
        density, calculus = self._density, self._objective.calculus
        iid = "Assume that the values are independent and identically distributed (iid)"
        defined = call("f", name_math(density.variable)), typeset(density.node, {})
        likelihood = call("L", *map(name_math, density.parameters))
        products = (_over_rows("prod", factor) for factor in (call("f", self._row), self._written(density.node, {})))
        summed, *slopes = (
            self._written(node, calculus.statistics) for node in (calculus.summed, *calculus.summed_slopes)
        )
        steps = [
            step(f"{iid}, on {self._objective.support.name}", *defined),
            step("The likelihood: by independence, a product", likelihood, *products),
            step("The negative log-likelihood", NLL, negated(call("log", likelihood)), summed),
        ]
        for name, slope in zip(density.parameters, slopes, strict=True):
            steps.append(step(f"Its derivative in {name}", _derivative(name), slope))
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
                sides += distinct(typeset(root, numbers), exact(values[name]))
            steps.append(step(note, _hat(name), *sides))
        return steps

    def _numerical(self, estimate: Estimate | None) -> list[Step]:
        steps = []
        for name, root in self._solutions.relations.items():
            relation = self._written(root, self._solutions.statistics)
            steps.append(step(f"Where the derivative in {name} is zero", name_math(name), relation))
        if not estimate:
            return [*steps, step(f"{self.why_numerical()}. Give the data as y= for a numerical solution")]
        note = f"{self.why_numerical()}, so the solution is numerical, on {count(self._objective.n, 'value')}"
        found = zip(self._density.parameters, estimate.theta, strict=True)
        return [*steps, step(note), *(step("", _hat(name), exact(amount)) for name, amount in found)]

    def _errors(self, estimate: Estimate, level: float) -> list[Step]:
        names, several = self._density.parameters, estimate.regular.sum() > 1
        steps = [step("At the estimate" + "s" * (len(names) > 1), NLL, exact(estimate.loss))]
        if several:
            steps.append(step(f"Invert the information I, the second derivatives of NLL in {listing(names)}"))
        for k, name in enumerate(names):
            if not estimate.regular[k]:
                continue
            if several:
                note = f"The standard error of {name}, from the diagonal of the inverse"
                variance = exact(estimate.covariance[k, k])
            else:
                note = "The standard error, from the information: the curvature of NLL"
                variance = exact(1) / exact(estimate.information[k, k])
            error = exact(estimate.std_errors[k])
            around = plus_minus(exact(estimate.theta[k]), exact(t_multiplier(math.inf, level)) * error)
            ends = span(exact(estimate.lower[k]), exact(estimate.upper[k]))
            steps.append(step(note, call("SE", _hat(name)), call("sqrt", variance), error))
            steps.append(step(f"The {interval_name(level)} for {name}, kept to possible values", around, ends))
        return steps
