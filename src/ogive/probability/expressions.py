"""Typed mathematics: checked against an allow-list, evaluated with NumPy, and typeset. It is never run."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from scipy import special

from ogive.core import working
from ogive.core.errors import FormulaError, suggest
from ogive.core.wording import shorten
from ogive.core.working import Math
from ogive.data.formula.syntax import Brackets, Call, Chain, Constant, Name, Node, Prefix, deparse, names_in, parse

MOST_CHARACTERS, MOST_POWER = 1000, 1000
Values = Mapping[str, Any]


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
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / b,
    "^": lambda a, b: a**b,
}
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
        case Chain(first, rest) if all(operator in OPERATORS for operator, _ in rest):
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
    match node:
        case Brackets(inner) | Prefix(_, inner):
            yield from arguments_of(inner, functions)
        case Chain(first, rest):
            for part in (first, *(operand for _, operand in rest)):
                yield from arguments_of(part, functions)
        case Call(function, arguments):
            for _, argument in arguments:
                yield from [argument] if function in functions else arguments_of(argument, functions)


def evaluate(node: Node, values: Values) -> Any:
    """The expression's value, with NaN or infinity where it has none."""
    with np.errstate(all="ignore"):
        return _value(node, {"pi": math.pi, "e": math.e, **values})


def _value(node: Node, values: Values) -> Any:
    match node:
        case Name(name):
            return np.asarray(values[name], float)
        case Brackets(inner) | Prefix("+", inner):
            return _value(inner, values)
        case Prefix(_, inner):
            return -_value(inner, values)
        case Chain(first, rest):
            answer = _value(first, values)
            for operator, operand in rest:
                answer = OPERATORS[operator](answer, _value(operand, values))
            return answer
        case Call(function, arguments):
            return FUNCTIONS[function](*(_value(argument, values) for _, argument in arguments))
    assert isinstance(node, Constant)
    return np.float64(node.value)


def name_math(name: str) -> Math:
    """A name, in Greek where it spells a letter."""
    stem, index = re.fullmatch(r"(.+?)_?([0-9]*)", name).groups()  # type: ignore[union-attr]
    is_greek = stem in _GREEK.split()
    if not is_greek and not (len(stem) == 1 and stem.isascii() and stem.isalpha()):
        return working.words(name)
    return working.symbol(name, "\\" * is_greek + stem + (f"_{{{index}}}" if index else ""))


def typeset(node: Node, values: Mapping[str, Math | float]) -> Math:
    """The expression as working, with `values` written in place of their names."""
    match node:
        case Name(name):
            given = values.get(name, name_math(name))
            return given if isinstance(given, Math) else working.value(given, 6)
        case Brackets(inner) | Prefix("+", inner):
            return typeset(inner, values)
        case Prefix(_, inner):
            return negated(typeset(inner, values))
        case Chain(first, rest):
            answer = typeset(first, values)
            for operator, operand in rest:
                answer = OPERATORS[operator](answer, typeset(operand, values))
            return answer
        case Call(function, arguments):
            return working.call(function, *(typeset(argument, values) for _, argument in arguments))
    assert isinstance(node, Constant)
    return working.value(float(node.value), 12)


def negated(term: Math) -> Math:
    difference = working.value(0) - term
    return Math("-" + difference.plain[4:], "-" + difference.latex[4:], (term * term).binding)
