"""A fitted tree as a list of described nodes, from which its rules, print-out and drawing are made."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ogive.core.arrays import Floats
from ogive.core.wording import compact, date, listing
from ogive.data.design import Design
from ogive.models.trees.growing import LEEWAY, MISSING_RIGHT, ON_LEVELS
from ogive.models.trees.nodes import Nodes, split_columns


@dataclass(frozen=True, slots=True, kw_only=True)
class Condition:
    """What a branch asks of one column: to be in `levels`, or else from `low` up to but not at `high`.

    `missing` is whether missing values take the branch, and None if training had none to decide it.
    `span` is the column's range in training, or 0 if that is not known.
    """

    column: str
    levels: tuple[str, ...] | None = None
    low: float = -math.inf
    high: float = math.inf
    missing: bool | None = None
    is_date: bool = False
    span: float = 0.0

    def both(self, other: Condition) -> Condition:
        levels = None if self.levels is None else tuple(name for name in self.levels if name in (other.levels or ()))
        low, high = max(self.low, other.low), min(self.high, other.high)
        return replace(self, levels=levels, low=low, high=high, missing=self.missing and other.missing)

    def digits(self, cut: float) -> int:
        """Six, as in R, unless that would move the cut by a part of the range that matters, as for a Unix time."""
        leeway = self.span / 10_000 + abs(cut) * 2 * LEEWAY
        return next((digits for digits in range(6, 15) if abs(float(f"{cut:.{digits}g}") - cut) <= leeway), 15)

    def _shown(self, cut: float) -> str:
        return date(cut) if self.is_date else compact(cut, self.digits(cut) + 1)

    def words(self, most_levels: int = 255) -> str:
        if self.levels == () or self.low == math.inf:
            return f"{self.column} is missing"
        if self.levels is not None:
            said = f"{self.column} is {listing(self.levels, most=most_levels, joiner='or')}"
        elif math.isfinite(self.low) and math.isfinite(self.high):
            said = f"{self._shown(self.low)} <= {self.column} < {self._shown(self.high)}"
        elif math.isfinite(self.low):
            said = f"{self.column} >= {self._shown(self.low)}"
        else:
            said = (
                f"{self.column} < {self._shown(self.high)}" if math.isfinite(self.high) else f"{self.column} is known"
            )
        return f"{said} (or missing)" if self.missing else said


@dataclass(frozen=True, slots=True)
class Place:
    """A node: its position in the arrays, its number in R's scheme, and the conditions that lead to it."""

    node: int
    number: int
    path: tuple[Condition, ...]
    is_leaf: bool

    def rule(self, most_levels: int = 255) -> str:
        """The path with each column's conditions merged into one."""
        merged: dict[str, Condition] = {}
        for condition in self.path:
            merged[condition.column] = merged.get(condition.column, condition).both(condition)
        return " and ".join(condition.words(most_levels) for condition in merged.values()) or "every row"


def _branches(design: Design, columns: Sequence[tuple[int, str]], nodes: Nodes, node: int) -> Iterator[Condition]:
    code, cut = int(nodes.links[node, 0]), float(nodes.cuts[node])
    v, name = columns[code >> 2]
    variable, is_date = design.variables[v], design.inputs.get(name.strip("`")) == "date"
    for side in (0, 1):
        missing = (code & MISSING_RIGHT) == side if variable.missing_rows and design.missing == "route" else None
        if code & ON_LEVELS:
            words = nodes.subsets[int(cut)].astype("<u8").reshape(2, -1)
            right, met = (int.from_bytes(half.tobytes(), "little") for half in words)
            levels = (
                level for k, level in enumerate(variable.levels or ()) if met >> k & 1 and (right >> k & 1) == side
            )
            yield Condition(column=name, levels=tuple(levels), missing=missing)
        else:
            halfway, span = cut + abs(cut) * LEEWAY, variable.high - variable.low
            low, high = (halfway, math.inf) if side else (-math.inf, halfway)
            known = span if math.isfinite(span) else 0.0
            yield Condition(column=name, low=low, high=high, missing=missing, is_date=is_date, span=known)


def outline(design: Design, nodes: Nodes, prices: Floats | None = None, price: float = -1.0) -> list[Place]:
    """The nodes, each before its children. With `prices`, only as far down as the splits worth over `price`."""
    columns, places = split_columns(design), []
    pending: list[tuple[int, int, tuple[Condition, ...]]] = [(0, 1, ())]
    while pending:
        node, number, path = pending.pop()
        child = int(nodes.links[node, 1]) if prices is None or prices[node] > price else 0
        places.append(Place(node, number, path, not child))
        if child:
            left, right = _branches(design, columns, nodes, node)
            pending += [(child + 1, 2 * number + 1, (*path, right)), (child, 2 * number, (*path, left))]
    return places
