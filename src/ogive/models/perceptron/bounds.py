"""The theorems that tie rows, error and confidence together, each with its working."""

import math
from dataclasses import dataclass

from ogive.core.working import Math, call, symbol, value

EPSILON, DELTA = symbol("epsilon", r"\varepsilon"), symbol("delta", r"\delta")
_E = symbol("e")


@dataclass(frozen=True, slots=True)
class Bound:
    """A theorem's name, its formula in symbols and with the numbers in it, and its value."""

    theorem: str
    formula: Math
    filled: Math
    value: float


def rows_for_finite_class(epsilon: float, delta: float, hypotheses: int, realizable: bool) -> Bound:
    def rows(e: Math, d: Math, log_size: Math) -> Math:
        if realizable:
            return (log_size + call("ln", value(1) / d)) / e
        return value(2) * (log_size + call("ln", value(2) / d)) / e**2

    size = math.log(hypotheses)
    shown = call("ln", value(hypotheses, 12)) if hypotheses < 1e12 else value(size, 6)
    working = rows(EPSILON, DELTA, call("ln", symbol("|H|"))), rows(value(epsilon), value(delta), shown)
    if realizable:
        theorem = "the Occam's razor bound for a finite class (Blumer, Ehrenfeucht, Haussler and Warmuth, 1987)"
        return Bound(theorem, *working, (size - math.log(delta)) / epsilon)
    theorem = "Hoeffding's inequality (1963) with a union bound over a finite class"
    return Bound(theorem, *working, 2 * (size + math.log(2) - math.log(delta)) / epsilon**2)


def rows_for_vc_dimension(epsilon: float, delta: float, dimension: int, realizable: bool) -> Bound:
    def rows(e: Math, d: Math, vc: Math) -> Math:
        if realizable:
            return call(
                "max", value(4) / e * call("log2", value(2) / d), value(8) * vc / e * call("log2", value(13) / e)
            )
        return value(64) / e**2 * (value(2) * vc * call("ln", value(12) / e) + call("ln", value(4) / d))

    working = rows(EPSILON, DELTA, symbol("d")), rows(value(epsilon), value(delta), value(dimension, 12))
    if realizable:
        needed = max(4 * (1 - math.log2(delta)), 8 * dimension * math.log2(13 / epsilon)) / epsilon
        return Bound("the VC bound of Blumer, Ehrenfeucht, Haussler and Warmuth (1989)", *working, needed)
    needed = 64 * (2 * dimension * math.log(12 / epsilon) + math.log(4) - math.log(delta)) / epsilon**2
    return Bound("the agnostic VC bound of Anthony and Bartlett (1999)", *working, needed)


def error_for_rows(rows: int, wrong: int, dimension: int, delta: float) -> Bound:
    """The most error on the population, given how many training rows are `wrong`. It may pass 1."""
    dimension = min(dimension, rows)

    def error(n: Math, d: Math, vc: Math, share: Math) -> Math:
        if not wrong:
            return value(2) / n * (vc * call("log2", value(2) * _E * n / vc) + call("log2", value(2) / d))
        capacity = call("sqrt", value(2) * vc * call("ln", _E * n / vc) / n)
        return share + capacity + call("sqrt", call("ln", value(1) / d) / (value(2) * n))

    formula = error(symbol("n"), DELTA, symbol("d"), symbol("training error", r"\hat\varepsilon"))
    filled = error(value(rows, 12), value(delta), value(dimension, 12), value(wrong / rows))
    if not wrong:
        most = 2 / rows * (dimension * math.log2(2 * math.e * rows / dimension) + 1 - math.log2(delta))
        return Bound("the VC bound of Blumer, Ehrenfeucht, Haussler and Warmuth (1989)", formula, filled, most)
    capacity = math.sqrt(2 * dimension * math.log(math.e * rows / dimension) / rows)
    most = wrong / rows + capacity + math.sqrt(-math.log(delta) / (2 * rows))
    return Bound("the VC generalisation bound, by Sauer's lemma and Rademacher complexity", formula, filled, most)
