"""The few kinds of block in which a result describes itself. Each view draws these and nothing else."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Status = Literal["failed", "caution", "ok", "assumed"]
STATUSES: tuple[Status, ...] = ("failed", "caution", "ok", "assumed")


def graded(size: float, *, caution: float, failed: float) -> Status:
    """The status of a fault of this size, given the sizes from which it is a caution and a failure."""
    return "ok" if size < caution else "caution" if size < failed else "failed"


@dataclass(frozen=True, slots=True)
class Check:
    """One precondition, judged on the data. `assumed` is for what data cannot show.

    `remedy` is empty, or a call that runs as printed, with the table in a variable named `data`.
    """

    name: str
    status: Status
    detail: str
    remedy: str = ""

    @property
    def sentence(self) -> str:
        """The detail as every view shows it, with a full stop whether or not it was written with one."""
        return self.detail + "." * (self.detail[-1:] not in ".?!")


@dataclass(frozen=True, slots=True)
class Title:
    text: str
    aside: str = ""


@dataclass(frozen=True, slots=True)
class Heading:
    text: str


@dataclass(frozen=True, slots=True)
class Prose:
    text: str


@dataclass(frozen=True, slots=True)
class Points:
    """Short paragraphs, each of which stands alone."""

    items: Sequence[str]


@dataclass(frozen=True, slots=True)
class Facts:
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class Grid:
    """A table of worded cells. `align` has an `l` or an `r` for each column; by default, `l` then `r`s."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str = ""
    note: str = ""

    @property
    def sides(self) -> str:
        return self.align or "l".ljust(len(self.header), "r")


@dataclass(frozen=True, slots=True)
class Checks:
    items: Sequence[Check]

    @property
    def worst_first(self) -> list[Check]:
        return sorted(self.items, key=lambda check: STATUSES.index(check.status))


@dataclass(frozen=True, slots=True)
class Verbatim:
    """Lines to be shown as they are, such as code."""

    lines: Sequence[str]


@dataclass(frozen=True, slots=True)
class Picture:
    """A figure, drawn only by a view that shows it. `caption` is also its text alternative."""

    draw: Callable[[], Figure]
    caption: str


Block = Title | Heading | Prose | Points | Facts | Grid | Checks | Verbatim | Picture


def titled(heading: str, points: Sequence[str]) -> list[Block]:
    """Some points under a heading, or nothing if there are none."""
    return [Heading(heading), Points(points)] if points else []
