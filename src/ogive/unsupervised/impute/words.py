"""An imputer's conclusion and print-out."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ogive.core.blocks import Block, Grid
from ogive.core.wording import count, fixed, listing, number, percent, shorten
from ogive.unsupervised.impute.contest import Entry
from ogive.unsupervised.impute.state import METHODS

if TYPE_CHECKING:
    from ogive.unsupervised.impute.result import Imputer

_MOST_COLUMNS, _MOST_PATTERNS = 6, 4
_UNUSED = {"id": "an ID", "text": "free text", "date": "dates", "constant": "one value or blank"}


def name_of(imputer: Imputer, entry: Entry) -> str:
    if entry.k is not None:
        return "the nearest neighbour" if entry.k == 1 else f"{entry.k:,} nearest neighbours"
    if entry.method == "normal":
        return "a multivariate Normal"
    selection = imputer.state.selection
    kinds = {name in selection.levels for name in imputer.holes or selection.kinds}
    return f"the {' or '.join([entry.method] * (False in kinds) + ['commonest level'] * (True in kinds))}"


def baseline_of(imputer: Imputer) -> str:
    return name_of(imputer, Entry("mean"))


def conclusion(imputer: Imputer) -> str:
    total, by = sum(imputer.holes.values()), name_of(imputer, imputer.entry)
    if total:
        where = listing(map(shorten, imputer.holes)) if len(imputer.holes) < 4 else count(len(imputer.holes), "column")
        opening = f"{count(total, 'missing cell')} in {where} {'was' if total == 1 else 'were'} filled by {by}."
    else:
        opening = f"No cell is missing in the columns used, and those of new rows will be filled by {by}."
    warning = (
        "Filled values are guesses: an analysis that takes them as observed understates its uncertainty "
        "about the population."
    )
    return " ".join(filter(None, (opening, _accuracy(imputer), warning)))


def _accuracy(imputer: Imputer) -> str:
    score = float(imputer.contest.scores[imputer.place])
    if math.isnan(score):
        return ""
    if imputer.chosen == "mean":
        return "No other method restored hidden cells better." * (imputer.options.method == "auto")
    size = f"{percent(abs(1 - score))} {'below' if score < 1 else 'above'}" if abs(1 - score) >= 0.005 else "about"
    return f"On known cells that were hidden, the error was {size} that of {baseline_of(imputer)}."


def finalists(imputer: Imputer) -> dict[Entry, float]:
    """Each method's score, at its best k."""
    held = imputer.contest
    tried = [method for method in METHODS if any(entry.method == method for entry in held.entries)]
    scores = {entry: float(held.scores[held.entries.index(entry)]) for entry in (held.best([each]) for each in tried)}
    return {entry: score for entry, score in scores.items() if not math.isnan(score)}


def short_name(entry: Entry) -> str:
    return f"knn, k = {entry.k}" if entry.k else entry.method


def body(imputer: Imputer) -> list[Block]:
    blocks: list[Block] = [_columns(imputer)] if imputer.holes else []
    if scores := finalists(imputer):
        note = f"Errors on {count(int(imputer.contest.hidden.sum()), 'hidden cell')}, as multiples of the mean's."
        cells = [fixed(score, 2) for score in scores.values()]
        blocks.append(Grid(["method", *map(short_name, scores)], [["error", *cells]], note=note))
    return [*blocks, _patterns(imputer)] if imputer.state.gaps.distinct > 2 else blocks


def _columns(imputer: Imputer) -> Grid:
    table, levels = imputer.table(), imputer.state.selection.levels

    def row(name: str) -> list[str]:
        errors = [float(table[which][name]) for which in ("error", "baseline_error")]
        worded = ["" if math.isnan(e) else f"{percent(e)} wrong" if name in levels else number(e) for e in errors]
        return [shorten(name, 28), f"{imputer.holes[name]:,}", percent(imputer.holes[name] / imputer.n), *worded]

    more = len(imputer.holes) - _MOST_COLUMNS
    note = f"{count(more, 'more column is', 'more columns are')} in .table()." if more > 0 else ""
    rows = [row(name) for name in list(imputer.holes)[:_MOST_COLUMNS]]
    header = ["", "filled", "share", "typical error", "ignoring other columns"]
    width = 3 if not any(cells[3] for cells in rows) else 4 if imputer.chosen in ("mean", "median") else 5
    return Grid(header[:width], [cells[:width] for cells in rows], note=note)


def _patterns(imputer: Imputer) -> Grid:
    gaps = imputer.state.gaps
    rows = [
        [f"{each.rows:,}", listing((shorten(name, 16) for name in each.columns), most=4) or "nothing"]
        for each in gaps.patterns[:_MOST_PATTERNS]
    ]
    note = f"The commonest of {gaps.distinct:,} patterns; see .patterns." if gaps.distinct > len(rows) else ""
    return Grid(["rows", "missing"], rows, "rl", note)


def remarks(imputer: Imputer) -> list[str]:
    state, said = imputer.state, []
    reasons: dict[str, list[str]] = {}
    for name, missing in state.gaps.missing.items():
        role = state.selection.left_out.get(name) or ("date" if state.selection.kinds.get(name) == "date" else None)
        if role or (missing and name not in state.selection.kinds):
            reason = "empty" if missing == imputer.n else _UNUSED.get(role or "", "not in columns=")
            reasons.setdefault(reason, []).append(shorten(name))
    if reasons:
        parts = [f"{listing(names, most=4)} ({reason})" for reason, names in reasons.items()]
        said.append(f"Left unchanged: {'; '.join(parts)}.")
    if imputer.options.method == "auto":
        tried = {entry.method for entry in state.entries}
        said += [f'The table is too large to try method="{each}" unasked.' for each in METHODS if each not in tried]
        said += ["Too few cells are known to compare the methods."] * (not finalists(imputer))
    stepped = dict(zip(state.selection.numeric, state.limits.steps, strict=True))
    normal = state.filler.normal
    limits = ["kept within the range observed"] * (normal is not None and imputer.options.clips)
    if imputer.options.rounds and any(stepped.get(name) for name in imputer.holes):
        limits.append("rounded as the observed ones are")
    if limits:
        said.append(f"Filled numbers are {listing(limits)}.")
    if normal is not None and normal.ridge > 1:
        said.append("Correlations are shrunk towards zero, since few rows are complete.")
    return said
