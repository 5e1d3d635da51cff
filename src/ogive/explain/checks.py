"""The preconditions that the ways of explaining a model share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats
from ogive.core.blocks import Check
from ogive.core.wording import listing
from ogive.data.columns import Column, Factor
from ogive.data.design import Design
from ogive.data.table import Table
from ogive.explain.dependence import commonest, some_rows
from ogive.models import notes

MOST_ROWS, MOST_COLUMNS, MOST_LEVELS = 2000, 200, 5
STRONG = 0.8

NOT_CAUSAL = Check("Not causal", "assumed", "This describes the model, not what changing a value would do.")


def _scores(column: Column) -> list[Floats]:
    """Unit vectors whose products are correlations: of the ranks, or of each of the commonest levels."""
    if isinstance(column, Factor):
        raw = [1.0 * (column.codes == k) for k in commonest(column, MOST_LEVELS)]
    else:
        ranks = pd.Series(column).rank()
        raw = [ranks.fillna((ranks.count() + 1) / 2).to_numpy()]
    return [(own - own.mean()) / np.linalg.norm(own - own.mean()) for own in raw if np.ptp(own)]


def separate_columns(table: Table, names: Sequence[str], leading: Sequence[str], harm: str) -> Check:
    """Whether one of the `leading` columns moves closely with another of `names`."""
    name, table = "Separate columns", some_rows(table, MOST_ROWS, 0)
    compared = list(dict.fromkeys([*leading, *names]))[:MOST_COLUMNS]
    scored = [(own, score) for own in compared for score in _scores(table.column(own))]
    owners = np.array([own for own, _ in scored], object)
    scores = np.reshape([score for _, score in scored], (-1, table.n))
    first = np.isin(owners, leading)
    close = np.abs(scores[first] @ scores.T) * (owners[first][:, None] != owners)
    if close.max(initial=0.0) < STRONG:
        return Check(name, "ok", f"No column that matters here has a correlation of {STRONG} with another.")
    row, column = np.unravel_index(close.argmax(), close.shape)
    pair = f"{owners[first][row]} and {owners[column]} move together (correlation of size {close.max():.2f})"
    return Check(name, "caution", f"{pair}, so {harm}.")


def within_range(design: Design, table: Table) -> Check:
    found = [note for _, note in notes.extrapolations(design, design.features(table, "missing"))]
    if not found:
        return Check("Extrapolation", "ok", "The values are within the range of the training data.")
    return Check("Extrapolation", "caution", f"{listing(found, most=3)}, where the model is a guess.")
