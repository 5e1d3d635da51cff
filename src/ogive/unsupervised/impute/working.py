"""How one missing cell was filled, step by step."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.wording import compact, count, listing
from ogive.core.working import Math, Step, step, symbol, total, value, words
from ogive.unsupervised.impute.fillers import Donors, Normal, with_marks

if TYPE_CHECKING:
    from ogive.unsupervised.impute.result import Imputer

_MOST_TERMS = 8
_RULES = {
    "mean": "A missing number gets its column's mean, and a missing category its commonest level",
    "median": "A missing number gets its column's median, and a missing category its commonest level",
    "normal": "EM fits a Normal to the observed cells, with levels as 0 or 1. Missing cells m get their mean given the "
    "row's observed cells o, and a category the level whose mean is highest",
    "knn": "Rows are compared on the columns that both have, in sds, with 2 for the squared gap between different "
    "levels. The nearest that have the cell, and any tied with them, are averaged or vote",
}
_FORMULAS = {
    "normal": (symbol("x_m"), symbol("mu_m + S_mo S_oo^-1 (x_o - mu_o)", r"\mu_m + S_{mo} S_{oo}^{-1} (x_o - \mu_o)")),
    "knn": (symbol("d"), symbol("sqrt(mean(gap^2))", r"\sqrt{\operatorname{mean}(\mathrm{gap}^2)}")),
}


def steps(imputer: Imputer) -> list[Step]:
    rule = step(_RULES[imputer.chosen], *_FORMULAS.get(imputer.chosen, ()))
    if imputer.own_rows is None or not imputer.holes:
        return [rule]
    name = min(imputer.holes, key=lambda each: each in imputer.state.selection.levels)
    (cells, rows, guesses), column, filler = imputer.guesses, imputer.names.index(name), imputer.state.filler
    place = int(np.where(cells.missing[rows, column], cells.missing[rows].sum(axis=1), np.inf).argmin())
    row, guess = int(rows[place]), float(guesses[place, column])
    levels = imputer.state.selection.levels.get(name)
    answer = words(levels[int(guess)]) if levels else value(guess, 6)
    if filler.donors and filler.k:
        shown = _from_donors(imputer, filler.donors, filler.k, row, column)
    elif filler.normal and not levels:
        shown = _from_normal(imputer, filler.normal, row, column)
    else:
        shown = _from_column(imputer, cells.known(column), levels is not None)
    size = 0.0 if levels else imputer.state.limits.steps[column]
    note = f"{f'In steps of {compact(size)},' if size else 'So'} row {imputer.rows.row_number(row):,} gets"
    return [rule, *shown, step(note, words(name), answer)]


def _mean(values: Floats) -> list[Math]:
    summed = total(value(each, 6) for each in values) if len(values) <= _MOST_TERMS else value(values.sum(), 7)
    return [summed / value(len(values), 12), value(values.mean(), 6)]


def _from_column(imputer: Imputer, known: Floats, is_category: bool) -> list[Step]:
    if is_category:
        return [step(f"The commonest level has {int((known == 0).sum()):,} of the {len(known):,} known cells")]
    if imputer.chosen == "mean":
        return [step(f"The mean of the {count(len(known), 'known cell')}", *_mean(known))]
    middle = np.sort(known)[(len(known) - 1) // 2 : len(known) // 2 + 1]
    return [step(f"The middle of the {count(len(known), 'known cell')}, in order", *_mean(middle)[len(middle) == 1 :])]


def _from_donors(imputer: Imputer, donors: Donors, k: int, row: int, column: int) -> list[Step]:
    points, numeric = donors.points(donors.values), imputer.cells.numeric
    squares = (points - points[row]) ** 2
    squares[:, numeric:] = np.minimum(squares[:, numeric:], 2)
    able = np.flatnonzero(~np.isnan(donors.values[:, column]) & ~np.isnan(squares).all(axis=1))
    if not len(able):
        return [step("No row with this cell shares a column with the row, so the column's mean or mode stands in")]
    distances = np.sqrt(np.nanmean(squares[able], axis=1))
    order = np.argsort(distances, kind="stable")
    order = order[distances[order] <= distances[order[min(k, len(order)) - 1]] + donors.slack]
    near = (f"{imputer.rows.row_number(able[each]):,} (d = {compact(distances[each], 3)})" for each in order)
    note, given = f"Nearest {'rows' if len(order) > 1 else 'row'}: {listing(near)}", donors.values[able[order], column]
    if column < numeric:
        return [step(note, *_mean(given))]
    return [step(note), step(f"The winning level has {np.bincount(given.astype(int)).max():,} of {len(given):,} votes")]


def _from_normal(imputer: Imputer, normal: Normal, row: int, column: int) -> list[Step]:
    varies, sds, means = normal.scale.varies, normal.scale.sds, normal.means
    marked = with_marks(imputer.cells.take([row]))[0]
    seen = np.flatnonzero(varies & ~np.isnan(marked))
    if not (varies[column] and len(seen)):
        return [step("Nothing else in the row bears on it, so it gets the column's mean")]
    places, spread = np.cumsum(varies) - 1, normal.fit.spreads[0]
    slopes = np.linalg.solve(spread[np.ix_(places[seen], places[seen])], spread[places[seen], places[column]])
    slopes *= sds[column] / sds[seen]
    moves = slopes * (marked - means)[seen]
    shown = np.flatnonzero(seen < imputer.cells.numeric)[:_MOST_TERMS]
    terms = [value(slopes[i]) * (value(marked[seen[i]], 10) - value(means[seen[i]], 6)) for i in shown]
    named = [imputer.names[seen[i]] for i in shown]
    if len(shown) < len(seen):
        terms, named = [*terms, value(float(np.delete(moves, shown).sum()))], [*named, "the other columns together"]
    note = f"The mean, moved by {listing(named, most=_MOST_TERMS + 1)}"
    return [step(note, total([value(means[column], 6), *terms]), value(means[column] + moves.sum(), 6))]
