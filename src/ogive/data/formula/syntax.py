"""Formula text to a tree, and a tree back to text as R would print it."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NoReturn, assert_never

from ogive.core.errors import FormulaError

MOST_CHARACTERS = 2_000_000
MOST_DEPTH = 100


@dataclass(frozen=True, slots=True)
class Name:
    name: str


@dataclass(frozen=True, slots=True)
class Dot:
    """Every other column."""


@dataclass(frozen=True, slots=True)
class Constant:
    value: float | str | bool


@dataclass(frozen=True, slots=True)
class Call:
    """A function and its arguments, each with its keyword or an empty one."""

    function: str
    arguments: tuple[tuple[str, Node], ...]


@dataclass(frozen=True, slots=True)
class Prefix:
    operator: str
    operand: Node


@dataclass(frozen=True, slots=True)
class Chain:
    """Operators of one precedence, applied from the left. Flat, so that a long sum is not a deep tree."""

    first: Node
    rest: tuple[tuple[str, Node], ...]


@dataclass(frozen=True, slots=True)
class Brackets:
    inner: Node


Node = Name | Dot | Constant | Call | Prefix | Chain | Brackets

_PRECEDENCE = {"~": 1, "|": 2, "&": 3, "+": 6, "-": 6, "*": 7, "/": 7, ":": 9, "^": 11}
_PRECEDENCE |= dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), 5) | dict.fromkeys(("%in%", "%%", "%/%"), 8)
_PREFIX_PRECEDENCE = {"!": 4, "-": 10, "+": 10}
_UNSPACED = {"/", ":", "^", "%%", "%/%"}
_WORDS: dict[str, Node] = {"TRUE": Constant(True), "FALSE": Constant(False), ".": Dot()}
_PLAIN_NAME = re.compile(r"(?:[^\W\d]|\.(?!\d))[\w.]*")
_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)L?(?![\w.])|(?P<name>{_PLAIN_NAME.pattern})
    |(?P<quoted>`(?:[^`\\]|\\.)*+`)|(?P<text>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
    |(?P<operator>\*\*|[<>=!]=|%in%|%/?%|[-+*/:^~|&<>!(),=])|(?P<end>\Z)|(?P<other>.))""",
    re.VERBOSE | re.DOTALL,
)


class _Parser:
    """Precedence climbing over R's operators."""

    def __init__(self, text: str) -> None:
        self._text, self._tokens, self._depth = text, _TOKEN.finditer(text), 0
        self._advance()

    def _advance(self) -> None:
        found = next(self._tokens)
        self.kind = str(found.lastgroup)
        self.token, self._at = found[self.kind], found.start(self.kind)
        if self.token == "**":
            self.token = "^"

    def _accept(self, operator: str) -> bool:
        if matched := self.kind == "operator" and self.token == operator:
            self._advance()
        return matched

    def fail(self, expected: str) -> NoReturn:
        before, after = self._text[max(self._at - 30, 0) : self._at], self._text[self._at : self._at + 20]
        found = "the formula ends" if self.kind == "end" else f"found {after!r}"
        place = f"after {before.strip()!r}" if before.strip() else "at the start"
        hint = "" if self.kind == "end" else " A column name with spaces or symbols goes in `backticks`."
        raise FormulaError(f"Cannot read the formula: expected {expected} {place}, but {found}.{hint}")

    def _precedence(self) -> int:
        return _PRECEDENCE.get(self.token, 0) if self.kind == "operator" else 0

    def expression(self, weakest: int = 1) -> Node:
        self._depth += 1
        if self._depth > MOST_DEPTH:
            raise FormulaError(f"The formula is nested more than {MOST_DEPTH} deep. Compute a column first.")
        node, depth = self._operand(), self._depth
        while (level := self._precedence()) >= weakest:
            rest = []
            while self._precedence() == level:
                operator = self.token
                self._advance()
                # A power groups to the right.
                rest.append((operator, self.expression(level if operator == "^" else level + 1)))
            node = Chain(node, tuple(rest))
            self._depth += 1
        self._depth = depth - 1
        return node

    def _operand(self) -> Node:
        kind, token = self.kind, self.token
        if kind in ("end", "other") or (kind == "operator" and token not in ("(", *_PREFIX_PRECEDENCE)):
            self.fail("a column name or a number")
        self._advance()
        if kind == "number":
            return Constant(float(token))
        if kind in ("quoted", "text"):
            content = re.sub(r"\\(.)", r"\1", token[1:-1], flags=re.DOTALL)
            return Name(content) if kind == "quoted" else Constant(content)
        if kind == "name":
            return Call(token, self._arguments()) if self._accept("(") else _WORDS.get(token) or Name(token)
        if token != "(":
            return Prefix(token, self.expression(_PREFIX_PRECEDENCE[token]))
        inner = self.expression(2)
        return Brackets(inner) if self._accept(")") else self.fail("a closing bracket")

    def _arguments(self) -> tuple[tuple[str, Node], ...]:
        arguments: list[tuple[str, Node]] = []
        while not self._accept(")"):
            if arguments and not self._accept(","):
                self.fail("a comma or a closing bracket")
            node = self.expression(2)
            if isinstance(node, Name) and self._accept("="):
                arguments.append((node.name, self.expression(2)))
            else:
                arguments.append(("", node))
        return tuple(arguments)


@functools.lru_cache(maxsize=1024)
def parse(text: str) -> Node:
    if len(text) > MOST_CHARACTERS:
        raise FormulaError(f"The formula is over {MOST_CHARACTERS:,} characters. Use `.` for every column.")
    if _is_plain(text):
        return Name(text)
    parser = _Parser(text)
    node = parser.expression()
    return node if parser.kind == "end" else parser.fail("an operator such as +")


def _is_plain(name: str) -> bool:
    return _PLAIN_NAME.fullmatch(name) is not None and name not in _WORDS


def quote(name: str) -> str:
    """A column's name as a formula must spell it."""
    return name if _is_plain(name) else "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def deparse(node: Node) -> str:
    match node:
        case Name(name):
            return quote(name)
        case Dot():
            return "."
        case Constant(value):
            return _constant(value)
        case Call(function, arguments):
            listed = (f"{quote(key)} = {deparse(item)}" if key else deparse(item) for key, item in arguments)
            return f"{function}({', '.join(listed)})"
        case Prefix(operator, operand):
            return operator + deparse(operand)
        case Chain(first, rest):
            return deparse(first) + "".join((op if op in _UNSPACED else f" {op} ") + deparse(n) for op, n in rest)
        case Brackets(inner):
            return f"({deparse(inner)})"
        case _:
            assert_never(node)


def _constant(value: float | str | bool) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        return '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'
    if value == float("inf"):
        return "Inf"
    # R prints whichever of the two notations is shorter.
    return min(f"{value:.15g}", re.sub(r"\.?0*e", "e", f"{value:.14e}"), key=len)


def nodes_in(node: Node) -> Iterator[Node]:
    """`node` and everything inside it."""
    yield node
    match node:
        case Prefix(_, inner) | Brackets(inner):
            yield from nodes_in(inner)
        case Chain(first, rest):
            for part in (first, *(operand for _, operand in rest)):
                yield from nodes_in(part)
        case Call(_, arguments):
            for _, argument in arguments:
                yield from nodes_in(argument)


def names_in(node: Node) -> Iterator[str]:
    return (part.name for part in nodes_in(node) if isinstance(part, Name))
