"""Rows that stand for several: counted by `frequency=`, or by a `cbind(successes, failures)` response."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats, Indices
from ogive.core.errors import DataError
from ogive.data.formula.evaluate import Evaluator, numbers
from ogive.data.formula.syntax import Call, Name, Node, deparse
from ogive.data.formula.terms import Formula
from ogive.data.partitions.frames import with_columns
from ogive.data.table import Table

MOST_REPEATED_CELLS = 200_000_000
OUTCOME = "(outcome)"


def no_counts() -> DataError:
    return DataError("The counts add up to 0 rows. Give some that are above zero.")


def repeated(frequency: str, table: Table) -> Table:
    return table.take(_repeats(table, table.numbers(frequency, "frequency="), frequency))


def _repeats(table: Table, counts: Floats, name: str) -> Indices:
    bad = np.flatnonzero(~((counts >= 0) & (counts == np.floor(counts))))
    if len(bad):
        found = f"row {table.row_number(bad[0]):,} has {counts[bad[0]]:g}"
        raise DataError(f"{name} must hold counts (whole numbers, zero or more), but {found}.")
    if counts.sum() * len(table.names) > MOST_REPEATED_CELLS:
        raise DataError(
            f"The counts in {name} add up to {counts.sum():,.0f} rows, and must give between 1 and "
            f"{MOST_REPEATED_CELLS:,} cells. For larger counts, use weights= in og.lm or og.glm."
        )
    return np.repeat(np.arange(len(counts)), counts.astype(np.int64))


def trials_in(response: Node) -> tuple[Node, Node] | None:
    """The two sides of a `cbind(successes, failures)` response."""
    if isinstance(response, Call) and response.function == "cbind" and len(response.arguments) == 2:
        return response.arguments[0][1], response.arguments[1][1]
    return None


def trial_outcomes(formula: Formula) -> list[Callable[[Table], Table]]:
    """For a `cbind` response, what gives a row for each failure, and what gives one for each success."""
    return [
        partial(_one_row_a_trial, node, code) for code, node in enumerate((trials_in(formula.response) or ())[::-1])
    ]


def _one_row_a_trial(counts: Node, code: int, table: Table) -> Table:
    rows = _repeats(table, numbers(Evaluator(table).column(counts)), deparse(counts))
    outcome = pd.Categorical.from_codes(np.full(len(rows), code), pd.Index(["failure", "success"]))
    return with_columns(table.take(rows), {OUTCOME: outcome})


def outcome_of(formula: Formula) -> Node:
    return Name(OUTCOME) if trials_in(formula.response) else formula.response
