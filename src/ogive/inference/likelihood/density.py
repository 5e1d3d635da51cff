"""A typed density, evaluated in logs so that no power or factorial overflows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ogive.core.errors import FormulaError, ModelError, suggest
from ogive.core.wording import listing
from ogive.data.formula.syntax import Brackets, Call, Chain, Node, Prefix, deparse
from ogive.probability.expressions import Values, evaluate, free_names

MOST_PARAMETERS = 10


@dataclass(frozen=True, slots=True)
class Density:
    """`known` are names that are neither the variable nor estimated: they stay as symbols."""

    node: Node
    variable: str
    parameters: tuple[str, ...]
    known: tuple[str, ...]

    @classmethod
    def of(cls, node: Node, parameters: Any, in_support: list[str]) -> "Density":
        if isinstance(parameters, str):
            parameters = [parameters]
        if parameters is not None and not (np.iterable(parameters) and all(isinstance(p, str) for p in parameters)):
            raise ModelError('parameters must be a list of names, such as ["mu", "sigma"].')
        declared = tuple(dict.fromkeys(parameters if parameters is not None else ()))
        names = list(dict.fromkeys([*free_names(node, declared), *in_support]))
        if absent := [name for name in declared if name not in names]:
            raise FormulaError(f"The density has no {absent[0]!r} for parameters=. {suggest(absent[0], names)}")
        others = [name for name in names if name not in declared and name not in in_support]
        usual = [name for name in ("y", "x") if name in others]
        if not usual and len(others) > (parameters is not None):
            raise FormulaError(f"Cannot tell which of {listing(others)} is observed. Call it y.")
        variable = (usual or others or ["y"])[0]
        rest = tuple(name for name in names if name != variable and name not in declared)
        estimated, known = (rest, ()) if parameters is None else (declared, rest)
        if not 0 < len(estimated) <= MOST_PARAMETERS or variable in estimated:
            raise FormulaError(
                f"{deparse(node)} must have from 1 to {MOST_PARAMETERS} parameters to estimate, apart "
                f"from the observed {variable}. Name them in the density and in parameters=."
            )
        return cls(node, variable, estimated, known)

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.parameters, *self.known)

    def signed_log(self, y: Any, values: Values) -> tuple[Any, Any]:
        """The density's sign (NaN where it is not real), and the log of its size."""
        with np.errstate(all="ignore"):
            sign, log, _ = np.broadcast_arrays(*_signed_log(self.node, {**values, self.variable: y}), y)
        return sign, log

    def at(self, y: Any, values: Values) -> Any:
        """The density, with zero wherever it is undefined."""
        sign, log = self.signed_log(y, values)
        return np.where(log < math.inf, np.nan_to_num(sign) * np.exp(np.minimum(log, 600)), 0.0)


def _signed_log(node: Node, values: Values) -> tuple[Any, Any]:
    match node:
        case Brackets(inner) | Prefix("+", inner):
            return _signed_log(inner, values)
        case Prefix(_, inner):
            sign, log = _signed_log(inner, values)
            return -sign, log
        case Chain(base, (("^", power),)):
            return _power(base, evaluate(power, values), values)
        case Call("sqrt", ((_, base),)):
            return _power(base, 0.5, values)
        case Chain(first, rest) if rest[0][0] in "*/":
            sign, log = _signed_log(first, values)
            for operator, operand in rest:
                other_sign, other = _signed_log(operand, values)
                sign = sign * other_sign
                log = log + other if operator == "*" else log - other
            return sign, log
        case Call("exp", ((_, power),)):
            return 1.0, evaluate(power, values)
        case Call("gamma" | "factorial" as function, ((_, argument),)):
            return _log_gamma(evaluate(argument, values) + (function == "factorial"))
        case Call("beta", ((_, left), (_, right))):
            a, b = evaluate(left, values), evaluate(right, values)
            return np.where((a > 0) & (b > 0), 1.0, np.nan), special.betaln(a, b)
        case Call("choose" | "binomial", ((_, top), (_, bottom))):
            n, k = evaluate(top, values), evaluate(bottom, values)
            signs, logs = zip(*(_log_gamma(part + 1) for part in (n, k, n - k)), strict=True)
            return math.prod(signs), logs[0] - logs[1] - logs[2]
    amount = evaluate(node, values)
    return np.where(amount < 0, -1.0, 1.0), np.log(np.abs(amount))


def _log_gamma(x: Any) -> tuple[Any, Any]:
    return np.where(special.gammasgn(x) < 0, -1.0, 1.0), special.gammaln(x)


def _power(base: Node, power: Any, values: Values) -> tuple[Any, Any]:
    sign, log = _signed_log(base, values)
    return 1.0 if np.all(sign > 0) else np.power(sign, power), np.where(power == 0, 0.0, power * log)
