"""The mean and variance of a function of random variables, from its Taylor series."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.blocks import Block, Check, Facts, graded
from ogive.core.errors import FormulaError, ModelError, require_number
from ogive.core.wording import listing, number, percent
from ogive.core.working import Math, Step, distinct, step, symbol, total
from ogive.data.formula.syntax import Chain, Constant, Name, Node, deparse
from ogive.probability.display import exact, mean_of, variance_of
from ogive.probability.expressions import arguments_of, evaluate, free_names, name_math, read, typeset
from ogive.probability.statement import Statement, real
from ogive.probability.worker import ROUTINE_SECONDS, within

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SYMBOLIC = "ogive.probability.symbolic"


def taylor(expression: str, *, mean: Any = "mu", variance: Any = "sigma^2") -> Taylor:
    """Approximate the mean (to second order) and the variance (to first) of a function such as "log(x)".

    `mean` and `variance` are those of x: numbers, or symbols as text or from SymPy, which give SymPy
    expressions in return. For several independent variables, give each as a dict by name.
    """
    node = read(expression, "the function")
    means, variances = _by_variable(node, mean, variance)
    names = free_names(node, tuple(means))
    slopes = dict(zip(means, within(ROUTINE_SECONDS, _SYMBOLIC, "derivatives", node, names, list(means)), strict=True))
    given = {name: _moment("mean", amount) for name, amount in means.items()}
    given |= {_variance_name(name): _moment("variance", variances[name]) for name in means}
    formulas = _formulas(node, slopes)
    if all(isinstance(amount, Constant) for amount in given.values()) and set(names) == set(means):
        values = {name: float(amount.value) for name, amount in given.items()}
        level, spread = (float(evaluate(formula, values)) for formula in formulas)
        if not math.isfinite(level + spread) or _has_kink(node, values):
            raise ModelError(f"{deparse(node)} has no finite slope or value at the mean. Give another mean.")
        written = {name: exact(amount) for name, amount in values.items()}
        return Taylor(level, spread, node, slopes, written, values, [exact(level), exact(spread)])
    names += [name for amount in given.values() if isinstance(amount, Node) for name in free_names(amount)]
    made = within(ROUTINE_SECONDS, _SYMBOLIC, "substituted", [*formulas, *map(Name, given)], names, given)
    (level, _), (spread, _), *_ = made
    first, second, *inputs = (typeset(tree, {}) for _, tree in made)
    written = dict(zip(given, inputs, strict=True))
    return Taylor(level, spread, node, slopes, written, None, [first, second])


def _by_variable(node: Node, mean: Any, variance: Any) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    if isinstance(mean, Mapping) and isinstance(variance, Mapping):
        if not mean or set(mean) != set(variance) or not set(mean) <= set(free_names(node, tuple(mean))):
            raise ModelError(f"mean and variance must both name the same variables of {deparse(node)}.")
        return mean, variance
    names = free_names(node)
    if len(names := [name for name in names if name in ("x", "X")] or names) != 1:
        raise FormulaError(
            f"Cannot tell which is the random variable in {deparse(node)}. Call it x, or give mean and "
            "variance as dicts by name."
        )
    return {names[0]: mean}, {names[0]: variance}


def _moment(what: str, amount: Any) -> Any:
    if isinstance(amount, str):
        amount = read(amount, f"the {what}")
        if free_names(amount):
            return amount
        amount = float(evaluate(amount, {}))
    if hasattr(amount, "free_symbols") and not isinstance(amount, numbers.Real):
        return amount
    return Constant(real(what, amount) if what == "mean" else require_number(what, amount))


def _variance_name(name: str) -> str:
    """A name for a variable's variance, which no typed name can be."""
    return f"Var({name})"


def _formulas(node: Node, slopes: Mapping[str, tuple[Node, Node]]) -> tuple[Node, Node]:
    two = Constant(2.0)
    bends = [Chain(second, (("*", Name(_variance_name(name))), ("/", two))) for name, (_, second) in slopes.items()]
    first, *rest = [
        Chain(slope, (("^", two), ("*", Name(_variance_name(name))))) for name, (slope, _) in slopes.items()
    ]
    return Chain(node, tuple(("+", bend) for bend in bends)), Chain(first, tuple(("+", term) for term in rest))


def _has_kink(node: Node, values: Mapping[str, float]) -> bool:
    return any(evaluate(inner, values) == 0 for inner in arguments_of(node, ("abs", "sign")))


@dataclass(frozen=True, repr=False, eq=False)
class Taylor(Statement):
    """`.mean`, `.variance` and `.sd` are floats, or SymPy expressions if any input is a symbol."""

    method = "Taylor approximation"

    mean: Any
    variance: Any
    _function: Node
    _slopes: Mapping[str, tuple[Node, Node]]
    _given: Mapping[str, Math]
    _values: Mapping[str, float] | None
    _answers: Sequence[Math]

    @property
    def sd(self) -> Any:
        if self._values:
            return math.sqrt(self.variance)
        import sympy

        return sympy.sqrt(self.variance)

    @property
    def conclusion(self) -> str:
        mean, variance = map(number, (self.mean, self.variance)) if self._values else (a.plain for a in self._answers)
        doubt = " A check failed, so these may be far off." * any(check.status == "failed" for check in self.checks)
        return (
            f"The mean of {self._subject()} is approximately {mean}, and its variance approximately {variance}.{doubt}"
        )

    def table(self) -> pd.DataFrame:
        """The approximate mean and variance, with the order of each."""
        index = pd.Index(["mean", "variance"], name="moment")
        return pd.DataFrame({"approximation": [self.mean, self.variance], "order": [2, 1]}, index=index)

    def plot(self) -> Figure:
        """The function and its two approximations, within three standard deviations of the first variable."""
        from ogive.core.figures import BLUE, GREY, ORANGE, legend, name_axes, panels

        if not self._values:
            raise ModelError("Symbols cannot be drawn. Give the mean and the variance as numbers.")
        name = next(iter(self._slopes))
        gaps = np.linspace(-3, 3, 301) * (math.sqrt(self._values[_variance_name(name)]) or 1)
        x = self._values[name] + gaps
        level, slope, bend = (evaluate(part, self._values) for part in (self._function, *self._slopes[name]))
        curves = (self._along(name, x), level + slope * gaps, level + slope * gaps + bend * gaps**2 / 2)
        figure, (axes,) = panels()
        styles = zip(curves, (BLUE, GREY, ORANGE), ("-", ":", "--"), strict=True)
        lines = [axes.plot(x, curve, style, color=tint)[0] for curve, tint, style in styles]
        legend(axes, lines, ["the function", "first order", "second order"])
        name_axes(axes, name, self._subject(), "Approximations about the mean")
        return figure

    def _along(self, name: str, x: Any) -> Any:
        return evaluate(self._function, {**(self._values or {}), name: x})

    def _subject(self) -> str:
        return deparse(self._function)

    def _body(self) -> Sequence[Block]:
        given = [
            (n, f"mean {self._given[n].plain}, variance {self._given[_variance_name(n)].plain}") for n in self._slopes
        ]
        mean, variance = (answer.plain for answer in self._answers)
        return [Facts([*given, ("Mean", f"{mean}, to second order"), ("Variance", f"{variance}, to first order")])]

    def _run_checks(self) -> Sequence[Check]:
        apart = Check("Independence", "assumed", f"{listing(self._slopes)} are taken as independent.")
        return [self._small_spread(), *[apart] * (len(self._slopes) > 1)]

    def _small_spread(self) -> Check:
        """The tangent against the function itself, at the three points of Gauss and Hermite's rule."""
        title = "Small spread"
        if not self._values:
            return Check(title, "assumed", "The function must be nearly straight over the likely values.")
        missed = 0.0
        for name, (slope, _) in self._slopes.items():
            reach = math.sqrt(3 * self._values[_variance_name(name)]) * np.array([-1, 0, 1])
            heights = self._along(name, self._values[name] + reach)
            if not np.isfinite(heights).all():
                return Check(title, "failed", f"The function is undefined within 1.7 sd of the mean of {name}.")
            with np.errstate(all="ignore"):
                spread = np.cov(heights, aweights=[1, 4, 1], ddof=0)
                missed += abs(float(spread - (evaluate(slope, self._values) * reach[2]) ** 2 / 3))
        share = missed / (missed + self.variance) if self.variance or missed > 1e-28 * self.mean * self.mean else 0.0
        detail = (
            f"The function curves over the likely values: first order misses about {percent(share)} of the variance."
        )
        return Check(title, graded(share, caution=0.1, failed=0.3), detail)

    def _steps(self) -> Sequence[Step]:
        g = symbol("g")
        steps = [step("The function, and its value at the mean", g, *self._at_mean(self._function))]
        bends, spreads = [], []
        for name, (slope, bend) in self._slopes.items():
            variable, spread = name_math(name), variance_of(name_math(name))
            first, second = (
                Math(f"g{mark}" if len(self._slopes) == 1 else f"g{mark}_{name}", f"{{g{mark}_{{{variable.latex}}}}}")
                for mark in ("'", "''")
            )
            slopes, curves = self._at_mean(slope), self._at_mean(bend)
            steps += [step(f"Its slope in {name}", first, *slopes), step("Its curvature", second, *curves)]
            bends.append((second * (spread / 2), curves[-1] * (self._given[_variance_name(name)] / 2)))
            spreads.append((first**2 * spread, slopes[-1] ** 2 * self._given[_variance_name(name)]))
        level = self._at_mean(self._function)[-1]
        means = map(total, zip((g, level), *bends, strict=True))
        variances = map(total, zip(*spreads, strict=True))
        return [
            *steps,
            step("To second order, approximately", mean_of(g), *means, self._answers[0]),
            step("To first order, approximately", variance_of(g), *variances, self._answers[1]),
        ]

    def _at_mean(self, node: Node) -> list[Math]:
        sides = [typeset(node, {}), typeset(node, self._given)]
        sides += [exact(float(evaluate(node, self._values)))] if self._values else []
        return distinct(*sides)

    def _figures(self) -> dict[str, Any]:
        return {"function": self._subject(), "mean": self.mean, "variance": self.variance}
