"""Checked trees to SymPy objects, and back. No text is ever handed to SymPy. Runs in the worker."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from operator import neg
from typing import Any

import sympy

from ogive.core.errors import FormulaError
from ogive.data.formula.syntax import Call, Chain, Constant, Name, Node, Prefix
from ogive.probability.expressions import MOST_POWER, OPERATORS, Operations, fold

Expression = Any
MOST_FACTORIAL = 100_000


class RealSign(sympy.Function):  # type: ignore[misc]
    """SymPy's own sign and Abs allow for complex numbers, which clutters their derivatives."""

    def fdiff(self, argindex: int = 1) -> Expression:
        return sympy.S.Zero


class RealAbs(sympy.Function):  # type: ignore[misc]
    def fdiff(self, argindex: int = 1) -> Expression:
        return RealSign(self.args[0])


_SAME_NAME = "exp log sin cos tan sinh cosh tanh asin acos atan erf gamma factorial beta polygamma"
_KEPT = {name: getattr(sympy, name) for name in _SAME_NAME.split()}
_KEPT |= {"abs": RealAbs, "sign": RealSign, "lgamma": sympy.loggamma, "choose": sympy.binomial}
_NAMES = {function: name for name, function in _KEPT.items()} | {sympy.Abs: "abs", sympy.sign: "sign"}
_FUNCTIONS: dict[str, Callable[..., Expression]] = _KEPT | {
    "sqrt": sympy.sqrt,
    "ln": sympy.log,
    "log2": lambda x: sympy.log(x, 2),
    "log10": lambda x: sympy.log(x, 10),
    "digamma": lambda x: sympy.polygamma(0, x),
    "trigamma": lambda x: sympy.polygamma(1, x),
    "binomial": sympy.binomial,
}
_FACTORIALS = ("gamma", "lgamma", "factorial", "beta", "choose", "binomial", "digamma", "trigamma", "polygamma")


def symbols_of(names: Sequence[str]) -> dict[str, Expression]:
    return {name: sympy.Symbol(name) for name in names}


def to_sympy(node: Node, symbols: Mapping[str, Expression]) -> Expression:
    """SymPy works out numbers exactly and at once, so the operations that could make a vast one are guarded."""
    known = {"pi": sympy.pi, "e": sympy.E, **symbols}
    factorials = {name: partial(_of_factorials, name) for name in _FACTORIALS}
    operations: Operations = {**OPERATORS, **_FUNCTIONS, **factorials, "negate": neg, "^": _power, "exp": _exp}
    return fold(node, known.__getitem__, _rational, operations)


def _rational(amount: float) -> Expression:
    return sympy.Rational(*Fraction(repr(amount)).as_integer_ratio())


def _power(base: Expression, exponent: Expression) -> Expression:
    # Powers of powers multiply, and names can cancel to leave a bare number.
    inner_powers = [power.exp for power in base.atoms(sympy.Pow)]
    _refuse_giants([exponent * power for power in (1, *inner_powers)], MOST_POWER, "power")
    digits = [len(f"{max(abs(r.p), r.q):x}") * exponent for r in base.atoms(sympy.Rational)]
    _refuse_giants(digits, 3 * MOST_POWER, "number of digits")
    return base**exponent


def _exp(exponent: Expression) -> Expression:
    parts = [term.as_coeff_Mul() for term in sympy.Add.make_args(exponent)]
    _refuse_giants([size for size, rest in parts if isinstance(rest, sympy.log)], MOST_POWER, "power")
    return sympy.exp(exponent)


def _of_factorials(function: str, *arguments: Expression) -> Expression:
    _refuse_giants(arguments, MOST_FACTORIAL, "factorial")
    return _FUNCTIONS[function](*arguments)


def _refuse_giants(amounts: Sequence[Expression], most: int, what: str) -> None:
    if any(amount.is_Rational and abs(amount) > most for amount in amounts):
        raise FormulaError(f"The expression has a {what} that is too large. Keep it within {most:,}.")


def _chain(parts: Sequence[Expression], operator: str) -> Node:
    first, *rest = (to_tree(part) for part in parts or [sympy.S.One])
    return Chain(first, tuple((operator, node) for node in rest)) if rest else first


def to_tree(expression: Expression) -> Node:
    """A tree that can be evaluated and typeset without SymPy."""
    if expression.is_Symbol or expression is sympy.pi:
        return Name(getattr(expression, "name", "pi"))
    if expression is sympy.E:
        return Call("exp", (("", Constant(1.0)),))
    if expression.is_Add:
        terms = sorted(expression.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())
        return _chain(terms, "+")
    if (expression.is_Mul or expression.is_Number) and expression.as_coeff_Mul()[0].is_negative:
        return Prefix("-", to_tree(-expression))
    if expression.is_Integer or expression.is_Float:
        return Constant(float(expression))
    if expression.is_Rational or expression.is_Mul or (expression.is_Pow and expression.exp.is_negative):
        return _fraction(expression)
    if expression.is_Pow:
        is_root = expression.exp is sympy.S.Half
        return Call("sqrt", (("", to_tree(expression.base)),)) if is_root else _chain(expression.args, "^")
    if expression.func is sympy.polygamma and expression.args[0] in (0, 1):
        return Call(("digamma", "trigamma")[expression.args[0]], (("", to_tree(expression.args[1])),))
    if expression.func in _NAMES:
        return Call(_NAMES[expression.func], tuple(("", to_tree(argument)) for argument in expression.args))
    raise FormulaError("The expression, or its derivative, is not a finite real function. Correct it.")


def _fraction(product: Expression) -> Node:
    above, below = [], []
    for factor in product.as_ordered_factors():
        if factor.is_Rational:
            above += [sympy.Integer(factor.p)] * (factor.p != 1)
            below += [sympy.Integer(factor.q)] * (factor.q != 1)
        elif factor.is_Pow and factor.exp.is_negative:
            below.append(factor.base**-factor.exp)
        else:
            above.append(factor)
    return Chain(_chain(above, "*"), (("/", _chain(below, "*")),)) if below else _chain(above, "*")


def derivatives(node: Node, names: Sequence[str], variables: Sequence[str]) -> list[tuple[Node, Node]]:
    """The first and second derivative in each variable."""
    symbols = symbols_of(names)
    function = to_sympy(node, symbols)
    slopes = [(function.diff(symbols[name]), symbols[name]) for name in variables]
    return [(to_tree(slope), to_tree(slope.diff(symbol))) for slope, symbol in slopes]


def substituted(nodes: Sequence[Node], names: Sequence[str], values: Mapping[str, Any]) -> list[tuple[Any, Node]]:
    """Each tree as a SymPy expression and as a tree again, with trees or SymPy expressions for some names."""
    symbols = symbols_of(names)
    given = {key: v if isinstance(v, sympy.Basic) else to_sympy(v, symbols) for key, v in values.items()}
    made = [to_sympy(node, symbols | given).replace(RealAbs, sympy.Abs).replace(RealSign, sympy.sign) for node in nodes]
    return [(expression, to_tree(expression)) for expression in made]
