"""Whether missingness depends on the other columns, and whether the guesses are worth having."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from ogive.core.arrays import Floats, Mask, thinning
from ogive.core.blocks import Check
from ogive.core.wording import compact, count, listing, percent, shorten
from ogive.unsupervised.impute import words

if TYPE_CHECKING:
    from ogive.unsupervised.impute.result import Imputer

_MOST_HOLED, _MOST_OTHERS, _MOST_ROWS, _MOST_LEVELS = 20, 100, 50_000, 12
# A link to missingness counts from this many missing and observed cells, and matters from this gap in sds.
_FEWEST, _MATTERS = 5, 0.2
_MUCH, _MOST = 0.3, 0.6


def run(imputer: Imputer) -> list[Check]:
    judges = (_dependence, _amount, _best_method, _range, _convergence, _unfilled)
    detail = "Whether a cell is missing does not depend on its own value, given the row's other cells"
    return [*(check for judge in judges for check in judge(imputer)), Check("Missing at random", "assumed", detail)]


def _splits(imputer: Imputer, probes: slice) -> Iterator[tuple[int, str, Mask, Mask]]:
    """Ways to cut each column in two: its place, the words for one side, that side, and the rows that have it."""
    cells = imputer.cells
    for column, name in enumerate(imputer.names[:_MOST_OTHERS]):
        values: Floats = cells.values[probes, column]
        known = ~np.isnan(values)
        if column >= cells.numeric:
            for position, level in enumerate(imputer.state.selection.levels[name][:_MOST_LEVELS]):
                yield column, f"{name} is {shorten(level)}", values == position, known
        elif known.any():
            for cut in np.unique(np.quantile(values[known], (0.2, 0.5, 0.8), method="lower")):
                said = "late" if imputer.state.selection.kinds[name] == "date" else f"above {compact(cut)}"
                yield column, f"{name} is {said}", values > cut, known


def _dependence(imputer: Imputer) -> Iterator[Check]:
    """Each column's missingness against each cut of the others, by a likelihood ratio with Bonferroni's correction."""
    if not imputer.holes:
        return
    name, probes = "Unrelated to other columns", thinning(imputer.n, _MOST_ROWS)
    holed = [imputer.names.index(each) for each in list(imputer.holes)[:_MOST_HOLED]]
    missing = np.isnan(imputer.cells.values[probes][:, holed]).astype(np.float32)
    tests = 0
    links: list[tuple[float, str, str, float, float]] = []
    for column, said, side, known in _splits(imputer, probes):
        sides = np.array([side, known & ~side], np.float32)
        rows, lacking = sides.sum(axis=1, dtype=float)[:, None], (sides @ missing).astype(float)
        judged = (lacking.sum(axis=0) >= _FEWEST) & ((rows - lacking).sum(axis=0) >= _FEWEST) & (rows.min() >= _FEWEST)
        for place in np.flatnonzero(judged & (np.array(holed) != column)):
            tests += 1
            if (statistic := _deviance(np.column_stack([lacking[:, place], rows[:, 0] - lacking[:, place]]))) > 0:
                inside, outside = lacking[:, place] / rows[:, 0]
                links.append((statistic, imputer.names[holed[place]], said, inside, outside))
    if not tests:
        yield Check(name, "assumed", "There are too few missing cells, or other columns, to show a link")
    elif not links or special.chdtrc(1, max(links)[0]) * tests > 0.01:
        yield Check(name, "ok", "Missingness has no clear link to the other columns")
    else:
        yield _linked(imputer, name, *max(links)[1:])


def _deviance(counts: Floats) -> float:
    """For a table of two sides by missing or not. It is 0 where the sides differ too little to matter."""
    shares = counts[0] / counts.sum(axis=0)
    if 2 * abs(math.asin(math.sqrt(shares[0])) - math.asin(math.sqrt(shares[1]))) < _MATTERS:
        return 0.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return float(2 * special.xlogy(counts, counts / expected).sum())


def _linked(imputer: Imputer, name: str, column: str, where: str, inside: float, outside: float) -> Check:
    detail = f"{column} is missing in {percent(inside)} of rows where {where}, against {percent(outside)} of the rest"
    if max(inside, outside) == 1:
        return Check(name, "caution", f'{detail}. If blank there means "does not apply", recode it rather than fill it')
    if imputer.chosen in ("normal", "knn"):
        return Check(name, "caution", f"{detail}. The method allows for that; dropping incomplete rows would not")
    if imputer.options.method == "auto":
        return Check(name, "caution", f"{detail}, which the method ignores")
    return Check(name, "failed", f"{detail}, which the method ignores", imputer.call(method=None))


def _amount(imputer: Imputer) -> Iterator[Check]:
    for name, holes in list(imputer.holes.items())[:1]:
        share = holes / imputer.n
        detail = f"{percent(share)} of {name} is guessed"
        if share <= _MUCH:
            yield Check("Enough observed", "ok", detail)
        else:
            heavy = sum(each > _MUCH * imputer.n for each in imputer.holes.values()) - 1
            detail += f", and over {percent(_MUCH)} of {count(heavy, 'other column')}" * bool(heavy)
            yield Check("Enough observed", "failed" if share > _MOST else "caution", detail)


def _best_method(imputer: Imputer) -> Iterator[Check]:
    scores = words.finalists(imputer)
    if not scores:
        return
    name, own, best = "Method", float(imputer.contest.scores[imputer.place]), min(scores, key=scores.__getitem__)
    if scores[best] < 0.9 * own and imputer.contest.hidden.sum() >= 20:
        detail = (
            f"The error of {words.name_of(imputer, best)} on hidden cells is {percent(1 - scores[best] / own)} lower"
        )
        yield Check(name, "caution", detail, imputer.call(method=best.method, k=best.k))
    else:
        yield Check(name, "ok", "No other method restores hidden cells clearly better")


def _range(imputer: Imputer) -> Iterator[Check]:
    cells, rows, guesses = imputer.guesses
    if imputer.chosen != "normal" or not len(rows) or not cells.numeric:
        return
    low, high = (extreme.reduce(cells.numbers, axis=0) for extreme in (np.fmin, np.fmax))
    numbers = np.where(np.isnan(cells.numbers[rows]), guesses[:, : cells.numeric], low)
    beyond = np.maximum(low - numbers, numbers - high) / np.where(high > low, high - low, np.inf)
    if not (outside := int((beyond > 1e-6).sum())):
        yield Check("Plausible values", "ok", "Every filled number is within the range observed")
        return
    place, column = divmod(int(beyond.argmax()), cells.numeric)
    detail = (
        f"{count(outside, 'guess is', 'guesses are')} outside the range observed. For {imputer.names[column]} in row "
        f"{imputer.rows.row_number(rows[place]):,} it is {compact(numbers[place, column])}, against "
        f"{compact(low[column])} to {compact(high[column])}"
    )
    yield Check("Plausible values", "caution", detail, imputer.call(clip=True))


def _convergence(imputer: Imputer) -> Iterator[Check]:
    if (normal := imputer.state.filler.normal) is None:
        return
    if normal.converged:
        yield Check("Convergence", "ok", "The likelihood had stopped rising")
    else:
        yield Check(
            "Convergence", "caution", "EM had not settled, so some correlations are loose", imputer.call(method="knn")
        )


def _unfilled(imputer: Imputer) -> Iterator[Check]:
    missing, asked = imputer.state.gaps.missing, imputer.options.columns
    left = {name: missing[name] for name in asked or missing if missing[name] and name not in imputer.holes}
    if left:
        cells = count(sum(left.values()), "cell is", "cells are")
        yield Check("Every column filled", "caution", f"{cells} still missing, in {listing(left, most=4)}")
