"""Working that is written once and shown as plain text or as LaTeX."""

from __future__ import annotations

import functools
import itertools
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ogive.core.wording import compact, printable

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_LATEX_WORDS = {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
_ESCAPE = r"\\text[a-z]+\{\}|\\[#$%&_{}]"
_TEXT, _SPECIAL = re.compile(rf"\\text\{{((?:{_ESCAPE}|[^\\{{}}])*)\}}"), re.compile(f"({_ESCAPE}|[<>])")
_SIGNS = {
    r"\textbackslash{}": r"{\backslash}",
    r"\textasciicircum{}": r"{}^{\wedge}{}",
    r"\textasciitilde{}": r"{\sim}",
    "<": "{<}",
    ">": "{>}",
}
_STRUCTURE = re.compile(
    r"(?P<opens>\\left\b|\\begin\b|\{)|(?P<closes>\\right\b|\\end\b|\})|\\.|(?P<sign> [=+-] )",
)
_MARKUP = re.compile(r"\\[a-z]+|[{}^_]")
_WIDTH = 90


def latex_text(text: str) -> str:
    escaped = re.sub(r"[\\^~#$%&_{}]", lambda hit: _LATEX_WORDS.get(hit[0], "\\" + hit[0]), printable(text))
    return rf"\text{{{escaped}}}"


@dataclass(frozen=True, slots=True)
class Math:
    """An expression in both notations. Python's operators build larger ones, with brackets as needed."""

    plain: str
    latex: str
    binding: int = _ATOM

    def _within(self, binding: int) -> Math:
        if self.binding >= binding and not self.plain.startswith("-"):
            return self
        return Math(f"({self.plain})", rf"\left({self.latex}\right)")

    def __add__(self, other: Math | float) -> Math:
        right = _math(other)
        if right.plain.startswith("-") and right.latex.startswith("-"):
            return Math(f"{self.plain} - {right.plain[1:]}", f"{self.latex} - {right.latex[1:]}", _SUM)
        return Math(f"{self.plain} + {right.plain}", f"{self.latex} + {right.latex}", _SUM)

    def __sub__(self, other: Math | float) -> Math:
        right = _math(other)._within(_PRODUCT)
        return Math(f"{self.plain} - {right.plain}", f"{self.latex} - {right.latex}", _SUM)

    def __mul__(self, other: Math | float) -> Math:
        left = self if self.binding >= _PRODUCT else self._within(_PRODUCT)
        right = _math(other)._within(_PRODUCT)
        return Math(f"{left.plain} * {right.plain}", rf"{left.latex} \times {right.latex}", _PRODUCT)

    def __truediv__(self, other: Math | float) -> Math:
        left, right = self if self.binding >= _PRODUCT else self._within(_PRODUCT), _math(other)
        plain = f"{left.plain} / {right._within(_POWER).plain}"
        return Math(plain, rf"\frac{{{self.latex}}}{{{right.latex}}}", _PRODUCT)

    def __pow__(self, other: Math | float) -> Math:
        base, power = self._within(_ATOM), _math(other)
        return Math(f"{base.plain}^{power._within(_ATOM).plain}", f"{base.latex}^{{{power.latex}}}", _POWER)


def _math(part: Math | float) -> Math:
    return part if isinstance(part, Math) else value(part)


def value(amount: float, digits: int = 4) -> Math:
    text = compact(amount, digits)
    mantissa, _, exponent = text.partition("e")
    if exponent:
        return Math(text, rf"{mantissa} \times 10^{{{int(exponent)}}}", _PRODUCT)
    return Math(text, text.replace("Inf", r"\infty"))


def symbol(plain: str, latex: str | None = None) -> Math:
    """A symbol of ogive's own. A user's text goes through `words`."""
    return Math(plain, latex or plain)


def words(text: str) -> Math:
    return Math(printable(text), latex_text(text))


def call(function: str, *arguments: Math | float) -> Math:
    parts = [_math(argument) for argument in arguments]
    plain, latex = ", ".join(part.plain for part in parts), ", ".join(part.latex for part in parts)
    typeset = rf"\sqrt{{{latex}}}" if function == "sqrt" else rf"\operatorname{{{function}}}\left({latex}\right)"
    return Math(f"{function}({plain})", typeset)


def total(parts: Iterable[Math | float]) -> Math:
    return functools.reduce(Math.__add__, [_math(part) for part in parts] or [value(0)])


def plus_minus(centre: Math | float, margin: Math | float) -> Math:
    left, right = _math(centre), _math(margin)
    return Math(f"{left.plain} +/- {right.plain}", rf"{left.latex} \pm {right.latex}", _SUM)


def span(lower: Math, upper: Math) -> Math:
    return Math(f"{lower.plain} to {upper.plain}", rf"{lower.latex} \text{{ to }} {upper.latex}")


def distinct(*sides: Math) -> list[Math]:
    """The sides of an equation, without any that reads the same as an earlier one."""
    return list({side.plain: side for side in sides}.values())


@dataclass(frozen=True, slots=True)
class Step:
    """One line of working: what it does, and a chain of expressions that are equal."""

    note: str
    sides: tuple[Math, ...] = ()


def step(note: str, *sides: Math | float) -> Step:
    return Step(note, tuple(_math(side) for side in sides))


class Working(str):
    """Text that shows as its own lines at a prompt and, if it has `typeset` LaTeX, as that in a notebook."""

    typeset: str | None = None

    def __repr__(self) -> str:
        return str(self)

    def _repr_latex_(self) -> str | None:
        return self.typeset


def show(steps: Sequence[Step], *, latex: bool) -> Working:
    lines = []
    for line in steps:
        if line.note:
            lines.append(f"& {latex_text(line.note)}" if latex else printable(line.note))
        if line.sides:
            chain = " = ".join(side.latex if latex else side.plain for side in line.sides)
            lines.append(rf"& \quad {chain}" if latex else f"    {chain}")
    if latex:
        return Working("\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}")
    working = Working("\n".join(lines))
    working.typeset = _for_notebook(steps) if lines else None
    return working


def _for_notebook(steps: Sequence[Step]) -> str:
    """A formula does not wrap by itself, so notes are cut at spaces, and chains at their outer signs."""
    paragraphs = []
    for line in steps:
        rows = [f"& {latex_text(piece)}" for piece in textwrap.wrap(line.note, _WIDTH)]
        chain = _wrapped(" = ".join(side.latex for side in line.sides))
        rows += [rf"& \qquad {row}" if k else rf"& \quad {row}" for k, row in enumerate(chain)]
        paragraphs += [r" \\ ".join(rows)] if rows else []
    formula = _TEXT.sub(lambda text: _portable(text[1]), r" \\[0.6em] ".join(paragraphs))
    return rf"$\displaystyle \begin{{aligned}} {formula} \end{{aligned}}$"


def _wrapped(chain: str) -> list[str]:
    """Rows of about the width, each but the first starting at a sign that is inside no group or bracket."""
    cuts, depth = [0], 0
    for token in _STRUCTURE.finditer(chain):
        depth += (token.lastgroup == "opens") - (token.lastgroup == "closes")
        if token.lastgroup == "sign" and not depth:
            cuts.append(token.start())
    rows: list[str] = []
    for start, end in itertools.pairwise([*cuts, len(chain)]):
        if rows and len(_MARKUP.sub("", rows[-1] + chain[start:end])) <= _WIDTH:
            rows[-1] += chain[start:end]
        else:
            rows.append(chain[start:end])
    return rows if chain else []


def _portable(escaped: str) -> str:
    """Text with its special characters set outside it: within text, MathJax would print their backslashes."""
    pieces = enumerate(_SPECIAL.split(escaped))
    parts = [_SIGNS.get(piece, piece) if k % 2 else rf"\text{{{piece}}}" for k, piece in pieces if piece]
    return "{" + "".join(parts) + "}"
