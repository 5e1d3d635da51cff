"""Blocks drawn as plain text, for a terminal."""

import itertools
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from typing import assert_never

from ogive.core.blocks import Block, Checks, Facts, Grid, Heading, Picture, Points, Prose, Title, Verbatim
from ogive.core.wording import listing, printable

WIDEST = 88
INDENT = "  "
# Text beside a label needs this many columns. With fewer, it goes beneath.
NARROWEST = 30


def as_text(blocks: Iterable[Block]) -> str:
    width = max(NARROWEST, min(WIDEST, shutil.get_terminal_size((WIDEST, 24)).columns))
    lines: list[str] = []
    for block in blocks:
        if drawn := _draw(block, width):
            lines += drawn if isinstance(block, Heading) else [*drawn, ""]
    return "\n".join(line.rstrip() for line in lines).rstrip()


def _draw(block: Block, width: int) -> list[str]:
    match block:
        case Title(text, aside):
            *lines, last = _wrap(text, width - len(aside) - 2, later=INDENT)
            if _columns(last) + len(aside) >= width:
                lines, last = [*lines, last], ""
            return [*lines, last + aside.rjust(width - _columns(last))]
        case Heading(text) | Prose(text):
            return _wrap(text, width)
        case Points(items):
            return [line for item in items for line in _wrap(item, width, f"{INDENT}- ", INDENT * 2)]
        case Facts(pairs):
            return _labelled(pairs, width)
        case Grid():
            return _grid(block) + _wrap(block.note, width, INDENT, INDENT)
        case Checks():
            return _checks(block, width)
        case Verbatim(lines):
            return [printable(line) for line in lines]
        case Picture():
            return []
        case _:
            assert_never(block)


def _wrap(text: str, width: int, first: str = "", later: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        max(width, len(later) + 20),
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _columns(text: str) -> int:
    """The terminal columns that `text` takes: two for an East Asian character, none for an accent."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _pad(text: str, width: int, side: str = "l") -> str:
    gap = " " * (width - _columns(text))
    return text + gap if side == "l" else gap + text


def _labelled(pairs: Sequence[tuple[str, str]], width: int) -> list[str]:
    labels = [printable(label) for label, _ in pairs]
    size = max(map(_columns, labels), default=0) + 2
    return [
        line
        for label, (_, text) in zip(labels, pairs, strict=True)
        for line in _wrap(text, width, INDENT + _pad(label, size), INDENT + " " * size)
    ]


def _grid(grid: Grid) -> list[str]:
    """A table too wide for the terminal is drawn closer, then in parts that each repeat its first column."""
    room = max(shutil.get_terminal_size((sys.maxsize, 24)).columns, NARROWEST) - len(INDENT)
    columns = [[printable(cell) for cell in column] for column in zip(grid.header, *grid.rows, strict=True)]
    widths = [max(map(_columns, column)) for column in columns]
    gap = 3 if sum(widths) + 3 * (len(widths) - 1) <= room else 2
    if len(widths) > 1 and sum(widths) + gap * (len(widths) - 1) > room:
        first = min(widths[0], room // 2)
        widths = [first, *(min(width, room - gap - first) for width in widths[1:])]
    parts = [[0]]
    for k in range(1, len(widths)):
        if sum(widths[j] + gap for j in parts[-1]) + widths[k] > room:
            parts.append([0])
        parts[-1].append(k)
    lines: list[str] = []
    for part in parts:
        lines += [""] * bool(lines)
        sizes, sides = [widths[k] for k in part], [grid.sides[k] for k in part]
        for row in zip(*(columns[k] for k in part), strict=True):
            folded = itertools.zip_longest(*map(_fold, row, sizes), fillvalue="")
            lines += [INDENT + (" " * gap).join(map(_pad, cells, sizes, sides)) for cells in folded]
    return lines


def _fold(cell: str, width: int) -> list[str]:
    taken = _columns(cell)
    return [cell] if taken <= width else textwrap.wrap(cell, max(width * len(cell) // taken, 1))


def _checks(checks: Checks, width: int) -> list[str]:
    """Checks that passed share one line. A remedy is never wrapped, so that it can be copied."""
    passed = [check.name for check in checks.items if check.status == "ok"]
    size = max((len(check.name) for check in checks.items if check.status != "ok"), default=0) + 2
    lines: list[str] = []
    for check in checks.worst_first:
        start = f"{INDENT}{check.status:<9}"
        if check.status != "ok" and len(start) + size + NARROWEST > width:
            lines += [
                *_wrap(check.name, width, start, " " * len(start)),
                *_wrap(check.sentence, width, *[INDENT * 2] * 2),
            ]
            lines += [f"{INDENT * 2}> {printable(check.remedy)}"] if check.remedy else []
        elif check.status != "ok":
            later = " " * (len(start) + size)
            lines += _wrap(check.sentence, width, start + check.name.ljust(size), later)
            lines += [f"{' ' * len(start)}> {printable(check.remedy)}"] if check.remedy else []
        elif check.name == passed[0]:
            names = [passed[0], *(name[0].lower() + name[1:] for name in passed[1:])]
            lines += _wrap(listing(names, most=len(names)), width, start, " " * len(start))
    return lines
