"""Typed mathematics: checked against an allow-list, evaluated with NumPy, and typeset. It is never run."""

import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from ogive.core import working
from ogive.core.errors import FormulaError, suggest
from ogive.core.wording import shorten
from ogive.core.working import Math
from ogive.data.formula.syntax import (
    Brackets,
    Call,
    Chain,
    Constant,
    Name,
    Node,
    Prefix,
    deparse,
    names_in,
    nodes_in,
    parse,
)

MOST_CHARACTERS, MOST_POWER = 1000, 1000
Values = Mapping[str, Any]
Operations = Mapping[str, Callable[..., Any]]


def _polygamma(order: Any, x: Any) -> Any:
    """SciPy takes a step for each unit that `x` is below zero, so far below it counts as undefined."""
    return special.polygamma(np.minimum(order, 170), np.where(x < -100, np.nan, x))


_IN_NUMPY = "exp log log2 log10 sqrt abs sign sin cos tan sinh cosh tanh"
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _IN_NUMPY.split()},
    "ln": np.log,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "erf": special.erf,
    "gamma": special.gamma,
    "lgamma": special.gammaln,
    "digamma": special.digamma,
    "trigamma": lambda x: _polygamma(1, x),
    "polygamma": _polygamma,
    "factorial": lambda x: special.gamma(x + 1),
    "beta": special.beta,
    "choose": special.binom,
    "binomial": special.binom,
}
_OF_TWO = ("beta", "choose", "binomial", "polygamma")
OPERATORS: Operations = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
}
_ON_NUMBERS = {**OPERATORS, **FUNCTIONS, "negate": operator.neg}
_GREEK = "alpha beta gamma delta epsilon eta theta kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"


def read(text: Any, what: str) -> Node:
    """The tree of a typed expression that holds only names, numbers, arithmetic and known functions."""
    if not isinstance(text, str) or not 0 < len(text.strip()) <= MOST_CHARACTERS:
        raise FormulaError(f'Give {what} as text of up to {MOST_CHARACTERS:,} characters, such as "exp(-x^2)".')
    try:
        node = parse(text)
    except FormulaError as error:
        found = str(error).partition(" A column name with")[0].replace("a column name", "a name")
        raise FormulaError(f"{found.replace('the formula', what)} Write a product as 2*x.") from None
    _allow(node)
    return node


def _allow(node: Node) -> None:
    match node:
        case Name(name) if re.fullmatch(r"[^\W\d]\w*", name):
            return
        case Constant(float()):
            pass
        case Brackets(inner) | Prefix("+" | "-", inner):
            _allow(inner)
        case Chain(first, rest) if all(sign in OPERATORS for sign, _ in rest):
            for part in (first, *(operand for _, operand in rest)):
                _allow(part)
            if rest[0][0] == "^" and not list(names_in(rest[0][1])) and abs(evaluate(rest[0][1], {})) > MOST_POWER:
                raise FormulaError(f"The power in {_quoted(node)} is too large. Keep it within {MOST_POWER:,}.")
        case Call(function, arguments):
            if function not in FUNCTIONS:
                raise FormulaError(f"{function}() is not a known function. {suggest(function, FUNCTIONS)}")
            if len(arguments) != 1 + (function in _OF_TWO) or any(keyword for keyword, _ in arguments):
                wanted = "two arguments" if function in _OF_TWO else "one argument"
                raise FormulaError(f"Cannot use {_quoted(node)}. Give {function}() {wanted}, without a name.")
            for _, argument in arguments:
                _allow(argument)
        case _:
            raise FormulaError(f"Cannot use {_quoted(node)}. Use plain names, numbers, + - * / ^ and functions.")
    if not list(names_in(node)) and not np.isfinite(evaluate(node, {})):
        raise FormulaError(f"{_quoted(node)} is too large or is undefined. Keep numbers real and below 1e308.")


def _quoted(node: Node) -> str:
    return repr(shorten(deparse(node)))


def free_names(node: Node, declared: tuple[str, ...] = ()) -> list[str]:
    """The names in order of appearance. `pi`, and `e` under a power, are constants unless `declared`."""
    powers_only = not re.search(r"\be\b(?![\^+-]\d|\^)", deparse(node))
    constants = {"pi", "e"} if powers_only else {"pi"}
    return [name for name in dict.fromkeys(names_in(node)) if name in declared or name not in constants]


def arguments_of(node: Node, functions: tuple[str, ...]) -> Iterator[Node]:
    """What any of these functions is applied to, anywhere in the expression."""
    calls = (part for part in nodes_in(node) if isinstance(part, Call) and part.function in functions)
    return (argument for call in calls for _, argument in call.arguments)


def fold(node: Node, of_name: Callable[[str], Any], of_number: Callable[[Any], Any], operations: Operations) -> Any:
    """A checked tree, worked out from its leaves up. `operations` has each operator and function, and "negate"."""
    match node:
        case Name(name):
            return of_name(name)
        case Constant(amount):
            return of_number(amount)
        case Brackets(inner) | Prefix("+", inner):
            return fold(inner, of_name, of_number, operations)
        case Prefix(_, inner):
            return operations["negate"](fold(inner, of_name, of_number, operations))
        case Chain(first, rest):
            answer = fold(first, of_name, of_number, operations)
            for sign, operand in rest:
                answer = operations[sign](answer, fold(operand, of_name, of_number, operations))
            return answer
        case Call(function, arguments):
            return operations[function](*(fold(part, of_name, of_number, operations) for _, part in arguments))


def evaluate(node: Node, values: Values) -> Any:
    """The expression's value, with NaN or infinity where it has none."""
    known = {"pi": math.pi, "e": math.e, **values}
    with np.errstate(all="ignore"):
        return fold(node, lambda name: np.asarray(known[name], float), np.float64, _ON_NUMBERS)


def name_math(name: str) -> Math:
    """A name, in Greek where it spells a letter."""
    stem, index = re.fullmatch(r"(.+?)_?([0-9]*)", name).groups()  # type: ignore[union-attr]
    is_greek = stem in _GREEK.split()
    if not is_greek and not (len(stem) == 1 and stem.isascii() and stem.isalpha()):
        return working.words(name)
    return working.symbol(name, "\\" * is_greek + stem + (f"_{{{index}}}" if index else ""))


def typeset(node: Node, values: Mapping[str, Math | float]) -> Math:
    """The expression as working, with `values` written in place of their names."""

    def of_name(name: str) -> Math:
        given = values.get(name, name_math(name))
        return given if isinstance(given, Math) else working.value(given, 6)

    calls = {name: partial(working.call, name) for name in FUNCTIONS}
    operations: Operations = {**OPERATORS, **calls, "negate": negated}
    written: Math = fold(node, of_name, lambda amount: working.value(float(amount), 12), operations)
    return written


def negated(term: Math) -> Math:
    difference = working.value(0) - term
    return Math("-" + difference.plain[4:], "-" + difference.latex[4:], (term * term).binding)
