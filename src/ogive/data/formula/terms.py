"""R's term algebra: from `y ~ (a + b)^2 - a` to a response and an ordered list of terms."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ogive.core.errors import FormulaError, suggest
from ogive.core.wording import shorten
from ogive.data.formula.syntax import (
    Brackets,
    Call,
    Chain,
    Constant,
    Dot,
    Name,
    Node,
    Prefix,
    deparse,
    names_in,
    nodes_in,
    parse,
)

MOST_TERMS = 200_000
# Terms made on the way, kept or not, so that many products that are each allowed cannot add up to hours.
MOST_WORK = 10 * MOST_TERMS

Term = tuple[int, ...]
_Terms = dict[frozenset[int], None]  # A set that keeps its order.


@dataclass(frozen=True)
class Formula:
    """A formula with its `.` and its products spelt out. A term lists positions in `variables`."""

    response: Node
    variables: tuple[Node, ...]
    terms: tuple[Term, ...]
    intercept: bool
    offsets: tuple[Node, ...]

    @functools.cached_property
    def labels(self) -> list[str]:
        return [deparse(node) for node in self.variables]


def sides(text: str) -> tuple[Node, Node]:
    """The response and the right-hand side."""
    if not isinstance(text, str):
        raise FormulaError(f'The formula comes first, as text such as "y ~ x", not a {type(text).__name__}.')
    node = None if text.lstrip().startswith("~") else parse(text)
    if not (isinstance(node, Chain) and len(node.rest) == 1 and node.rest[0][0] == "~"):
        raise FormulaError(f'A formula needs a response, one ~ and predictors, as in "y ~ x", not {text[:80]!r}.')
    return node.first, node.rest[0][1]


@functools.lru_cache(maxsize=64)
def expand(text: str, columns: tuple[str, ...], reserved: tuple[str, ...] = ()) -> Formula:
    """The formula's terms, where `.` is every column that is neither in the response nor `reserved`."""
    response, right = sides(text)
    taken = {*names_in(response), *reserved}
    algebra = _Algebra([Name(name) for name in columns if name not in taken], columns)
    if len(found := algebra.expand(right)) > MOST_TERMS:
        raise _too_many()
    found.pop(frozenset({algebra.variables.get(response, -1)}), None)
    variables = list(algebra.variables)
    position = {old: new for new, old in enumerate(sorted(set().union(*found)))}
    terms = sorted((tuple(sorted(position[old] for old in term)) for term in found), key=len)
    kept = tuple(variables[old] for old in position)
    for node in (response, *algebra.offsets, *kept):
        _refuse_inner_bases(node, is_term=node != response and node not in algebra.offsets)
    return Formula(response, kept, tuple(terms), algebra.intercept, tuple(algebra.offsets))


def _refuse_inner_bases(node: Node, is_term: bool) -> None:
    """A basis is several columns, and everything else in a formula works on one."""
    for part in nodes_in(node):
        if isinstance(part, Call) and part.function in ("poly", "ns") and not (is_term and part is node):
            raise FormulaError(
                f"{part.function}() makes several columns, so it can only be a predictor of its own, as in "
                f"y ~ {part.function}(log(x), 3). Take it out of {shorten(deparse(node), 80)}."
            )


class _Algebra:
    def __init__(self, others: Sequence[Name], columns: Sequence[str]) -> None:
        self._others, self._columns = others, dict.fromkeys(columns)
        self._removing, self._work = False, 0
        self.variables: dict[Node, int] = {}
        self.offsets: dict[Node, None] = {}
        self.intercept = True

    def expand(self, node: Node) -> _Terms:
        match node:
            case Brackets(inner) | Prefix("+", inner):
                return self.expand(inner)
            case Prefix("-", inner):
                return self._combine({}, "-", inner)
            case Chain(first, rest):
                terms = self.expand(first)
                for operator, operand in rest:
                    terms = self._combine(terms, operator, operand)
                return terms
            case Dot():
                self._spend(len(self._others))
                return dict.fromkeys(self._term(name) for name in self._others)
            case Constant(value) if value in (0, 1):
                self.intercept = bool(value) != self._removing
                return {}
            case Constant():
                raise FormulaError(
                    f"{deparse(node)} cannot be a term. Put arithmetic inside I(), and names in `backticks`."
                )
            case Call("offset", (("", inner),)):
                self.offsets[inner] = None
                return {}
            case Name(name) if name not in self._columns:
                raise FormulaError(f"The data have no column {name!r}. {suggest(name, self._columns)}")
            case _:
                return {self._term(node): None}

    def _term(self, node: Node) -> frozenset[int]:
        return frozenset({self.variables.setdefault(node, len(self.variables))})

    def _combine(self, left: _Terms, operator: str, operand: Node) -> _Terms:
        if operator == "^":
            return self._power(left, operand)
        if operator not in ("+", "-", ":", "*", "/", "%in%"):
            raise FormulaError(f"{operator} has no meaning between terms. Put it inside I(), as in I(x > 2).")
        self._removing ^= operator == "-"
        right = self.expand(operand)
        self._removing ^= operator == "-"
        if operator == "-":
            for term in right:
                left.pop(term, None)
            return left
        if operator == ":":
            return self._products(left, right)
        if operator == "%in%":
            return self._products(left, [frozenset[int]().union(*right)])
        if operator == "/":
            self._spend(len(left))
            right = self._products([frozenset[int]().union(*left)], right)
        if operator == "*":
            right = right | self._products(left, right)
        left.update(right)
        return left

    def _power(self, base: _Terms, exponent: Node) -> _Terms:
        degree = exponent.value if isinstance(exponent, Constant) else None
        if not (isinstance(degree, float) and degree.is_integer() and degree >= 1):
            raise FormulaError("A power of terms must be a whole number. For a column's power, write I(x^2).")
        terms = base
        for _ in range(min(int(degree), len(base)) - 1):
            terms = self._products(base, terms)
        return terms

    def _products(self, left: Collection[frozenset[int]], right: Collection[frozenset[int]]) -> _Terms:
        if len(left) * len(right) > MOST_TERMS:
            raise _too_many()
        # A long interaction costs as much as several short ones.
        self._spend(
            len(left) * len(right) + (len(right) * sum(map(len, left)) + len(left) * sum(map(len, right))) // 20
        )
        return dict.fromkeys(first | second for first in left for second in right)

    def _spend(self, terms: int) -> None:
        self._work += terms
        if self._work > MOST_WORK:
            raise _too_many()


def _too_many() -> FormulaError:
    return FormulaError(f"The formula multiplies out to over {MOST_TERMS:,} terms. Ask for fewer interactions.")
