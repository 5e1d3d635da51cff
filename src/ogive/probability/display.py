"""A random variable in words, tables and working."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import pandas as pd

from ogive.core.arrays import Array
from ogive.core.blocks import Block, Check, Facts, Grid
from ogive.core.wording import alike, compact, number
from ogive.core.working import Math, Step, call, distinct, step, symbol, total, value, words
from ogive.data.formula.syntax import deparse, parse
from ogive.probability.expressions import typeset
from ogive.probability.statement import shown

if TYPE_CHECKING:
    from ogive.probability.distribution import Distribution
    from ogive.probability.listed import Discrete
    from ogive.probability.polynomial import Polynomial

X = symbol("X")
DOTS = symbol("...", r"\dots")
_QUANTILES = {"2.5%": 0.025, "q1": 0.25, "median": 0.5, "q3": 0.75, "97.5%": 0.975}
MOST_TERMS = 12


class Origin(ABC):
    """How a variable was made from others. A sum or product has its `polynomial`."""

    polynomial: Polynomial | None = None

    @abstractmethod
    def subject(self) -> str: ...

    @abstractmethod
    def sentence(self, result: Distribution) -> str: ...

    @abstractmethod
    def checks(self) -> Sequence[Check]: ...

    @abstractmethod
    def steps(self, result: Distribution) -> Sequence[Step]: ...

    def label(self) -> str:
        return self.subject()

    def facts(self) -> list[tuple[str, str]]:
        return []


def exact(amount: float) -> Math:
    """A number for working, with enough digits to follow a hand calculation."""
    return value(amount, 6) if math.isfinite(amount) else words(shown(amount))


def matrix_corner(cells: Array, most: int, spelt: Callable[[Any], Math] = exact) -> Math:
    """A matrix's top left corner, of `most` rows and columns."""
    rows = [[*map(spelt, row[:most]), *[DOTS] * (len(row) > most)] for row in cells[:most]]
    rows += [[DOTS]] * (len(cells) > most)
    plain = "; ".join(", ".join(cell.plain for cell in row) for row in rows)
    latex = r" \\ ".join(" & ".join(cell.latex for cell in row) for row in rows)
    return Math(f"[{plain}]", rf"\begin{{pmatrix}} {latex} \end{{pmatrix}}")


def mean_of(inner: Math) -> Math:
    return Math(f"E[{inner.plain}]", rf"\operatorname{{E}}\left[{inner.latex}\right]")


def variance_of(inner: Math) -> Math:
    return call("Var", inner)


def series(terms: Iterable[Math]) -> Math:
    """A sum, cut short where it is too long to check by hand."""
    first = list(islice(terms, MOST_TERMS + 1))
    return total(first if len(first) <= MOST_TERMS else [*first[:4], DOTS])


def support_words(variable: Distribution) -> str:
    low, high = variable.support
    if low == high:
        return f"only {shown(low)}"
    counted = "whole numbers" if variable.formulas else "separate values"
    kind = counted if variable.is_discrete else "real numbers"
    if math.isinf(low):
        return f"all {kind}" if math.isinf(high) else f"{kind} up to {shown(high)}"
    return f"{kind} from {shown(low)} " + ("up" if math.isinf(high) else f"to {shown(high)}")


def subject(variable: Distribution) -> str:
    return variable.origin.subject() if variable.origin else variable.label.partition("(")[2][:-1]


def conclusion(variable: Distribution) -> str:
    mean, sd = variable.mean, variable.sd
    if not sd:
        moments = f"It is always {shown(mean)}"
    elif math.isfinite(sd):
        centre = alike(mean, mean - sd, mean + sd)[0] if abs(mean) > 100 * sd else number(mean)
        moments = f"Its mean is {centre} and its standard deviation {number(sd)}"
    else:
        moments = f"Its mean is {shown(mean)} and its variance {shown(variable.variance)}"
    if sd and variable.is_known:
        low, high = variable.quantile([0.025, 0.975]).tolist()
        ends = (shown(low), shown(high)) if variable.is_discrete else alike(low, low, high)[1:]
        moments += f"; {'at least ' * variable.is_discrete}95% of values lie from {ends[0]} to {ends[1]}"
    opening = variable.origin.sentence(variable) if variable.origin else f"X is {variable.label}."
    return f"{opening} {moments}."


def table(variable: Distribution) -> pd.DataFrame:
    figures = {"mean": variable.mean, "variance": variable.variance, "sd": variable.sd}
    if variable.is_known:
        figures |= zip(_QUANTILES, variable.quantile(list(_QUANTILES.values())), strict=True)
    return pd.DataFrame([figures])


def body(variable: Distribution) -> list[Block]:
    facts = variable.origin.facts() if variable.origin else []
    if variable.formulas and not variable.origin:
        facts.append(("P(X = x)" if variable.is_discrete else "Density", deparse(parse(variable.formulas[0]))))
        facts += [("Parameters", variable.meaning)] if variable.meaning else []
    if variable.is_known:
        facts.append(("Support", support_words(variable)))
    figures = table(variable).iloc[0]
    # Far from zero, the quantiles differ only in their later digits.
    distance = abs(variable.mean) / variable.sd if 0 < variable.sd < math.inf else 0
    digits = 4 + int(math.log10(min(max(distance, 1), 1e11)))
    cells = [
        compact(amount, 4 if name in ("variance", "sd") else digits) if math.isfinite(amount) else shown(amount)
        for name, amount in figures.items()
    ]
    return [Facts(facts), Grid(list(figures.index), [cells], "r" * len(cells))]


def root_step(variable: Distribution, name: Math = X) -> Step:
    return step("Standard deviation", call("sd", name), call("sqrt", exact(variable.variance)), exact(variable.sd))


def family_steps(variable: Distribution) -> list[Step]:
    density, *moments = map(parse, variable.formulas)
    name = call("P", symbol("X = x")) if variable.is_discrete else call("f", symbol("x"))
    note = f"X is {variable.label}, on {support_words(variable)}"
    steps = [step(note, name, typeset(density, {}), typeset(density, variable.parameters))]
    wanted = (("Mean", mean_of(X), variable.mean), ("Variance", variance_of(X), variable.variance))
    for order, (formula, (title, left, amount)) in enumerate(zip(moments, wanted, strict=True), 1):
        sides = [typeset(formula, {}), typeset(formula, variable.parameters)] * (order < variable.tail_index)
        steps.append(step(title, left, *distinct(*sides, exact(amount))))
    return [*steps, root_step(variable)]


def listed_steps(variable: Discrete) -> list[Step]:
    pairs, mean = variable.parameters.items(), exact(variable.mean)
    return [
        step("Mean: each value times its probability", mean_of(X), series(exact(v) * exact(p) for v, p in pairs), mean),
        step(
            "Variance: each squared distance from the mean, times its probability",
            variance_of(X),
            series((exact(v) - mean) ** 2 * exact(p) for v, p in pairs),
            exact(variable.variance),
        ),
        root_step(variable),
    ]
