"""A tree in the layout that R's `tree` package prints."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from ogive.core.wording import date, printable
from ogive.data.columns import level_name
from ogive.models.trees.outline import Condition

if TYPE_CHECKING:
    from ogive.models.trees.tree import Tree

# R's trees cannot route missing values. Where ours learnt to, the branch that takes them says so.
OR_MISSING = " or NA"
# R puts bare commas between levels. One that comes before a space or lies within brackets is part of a level.
_LEVEL = re.compile(r'"([^"]*+)"(?=,|$)|((?:[(\[][^()\[\]]*+[)\]]|, |[^,])++)')


def levels_in(text: str) -> tuple[str, ...]:
    return tuple((quoted or bare).strip() for quoted, bare in _LEVEL.findall(text.strip()))


def _signif(value: float) -> float:
    """To four digits as R rounds, scaling first, so that 5.7865 goes to the even digit."""
    return float(np.round(value, 3 - math.floor(math.log10(abs(value))))) if abs(value) > 1e-290 else 0.0


def _as_r_vector(values: Iterable[float], *, rounded: bool) -> list[str]:
    """R's `format` at four digits: one notation, one number of decimals and one width for all the values."""
    numbers = [_signif(value) if rounded else float(value) for value in values]
    parts = [f"{abs(value):.3e}".partition("e") for value in numbers]
    digits = [max(len(mantissa.replace(".", "").rstrip("0")), 1) for mantissa, _, _ in parts]
    decimals = max(max(count - 1 - int(exponent), 0) for count, (_, _, exponent) in zip(digits, parts, strict=True))
    notations = (
        [f"{value:z.{decimals}f}" for value in numbers],
        [f"{value:z.{max(digits) - 1}e}" for value in numbers],
    )
    shown = min(notations, key=lambda texts: max(map(len, texts)))
    width = max(map(len, shown))
    return [text.rjust(width) for text in shown]


def _split(condition: Condition) -> str:
    if condition.levels is not None:
        levels = condition.levels
        if levels_in(",".join(levels)) != levels:
            levels = tuple(f'"{level}"' for level in levels)
        said = f"{condition.column}: {','.join(levels)}"
    else:
        sign, cut = (">", condition.low) if condition.low > -math.inf else ("<", condition.high)
        shown = date(cut) if condition.is_date and math.isfinite(cut) else f"{cut:.{condition.digits(cut)}g}"
        said = f"{condition.column} {sign} {shown.replace('inf', 'Inf')}"
    return said + OR_MISSING * bool(condition.missing)


def printout(model: Tree) -> str:
    places, state = model.places, model.state
    nodes = [place.node for place in places]
    deviances, width = (
        _as_r_vector(state.deviances[nodes], rounded=True),
        len(str(max(place.number for place in places))),
    )
    if model.classes:
        shares, size = _as_r_vector(state.values[nodes].ravel(), rounded=False), len(model.classes)
        labels = [level_name(model.classes[k]) for k in state.values[nodes].argmax(axis=1)]
        values = [f"{label} ( {' '.join(shares[k * size : (k + 1) * size])} )" for k, label in enumerate(labels)]
    else:
        values = _as_r_vector(state.values[nodes, 0], rounded=True)
    lines = ["node), split, n, deviance, yval" + ", (yprob)" * bool(model.classes), "      * denotes terminal node", ""]
    for place, deviance, value in zip(places, deviances, values, strict=True):
        split, mark = _split(place.path[-1]) if place.path else "root", "*" if place.is_leaf else " "
        start = f"{'  ' * len(place.path)}{place.number:>{width}})"
        lines.append(printable(f"{start} {split} {state.rows[place.node]:.0f} {deviance} {value} {mark}"))
    return "\n".join(lines)
