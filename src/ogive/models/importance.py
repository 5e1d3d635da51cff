"""Held-out permutation importance, for any model: how much worse it predicts once a column is shuffled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core import metrics, pool
from ogive.core.archive import ensure
from ogive.core.arrays import Array, Floats, Indices, spans
from ogive.core.seeds import stream
from ogive.data.folds import Split
from ogive.models.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Losses = Callable[[Array, Floats], Floats]

# Only the columns likeliest to matter are shuffled, on about this many held-out rows, each at least this often.
MOST_COLUMNS, ENOUGH_ROWS, FEWEST_SHUFFLED = 60, 5000, 1500
MOST_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True, slots=True)
class Importance:
    """The rise in the mean loss for each column, with its standard error."""

    columns: tuple[str, ...]
    rises: Floats
    std_errors: Floats

    def table(self) -> pd.DataFrame:
        margin = metrics.Z_95 * self.std_errors
        values = {
            "importance": self.rises,
            "std_error": self.std_errors,
            "lower": self.rises - margin,
            "upper": self.rises + margin,
        }
        table = pd.DataFrame(values, pd.Index(self.columns, name="column", dtype="str"))
        return table.sort_values("importance", ascending=False, kind="stable")

    def plot(self, axis: str, most: int = 15) -> Figure:
        from ogive.core.figures import interval_chart

        table = self.table().head(most)
        return interval_chart(
            list(table.index),
            *(table[name].to_numpy() for name in ("importance", "lower", "upper")),
            axis=axis,
        )

    def validate(self) -> None:
        ensure(self.rises.shape == self.std_errors.shape == (len(self.columns),), "the importances")


def held_out_importance(model: Model[Any, Any], splits: Sequence[Split], losses: Losses) -> Importance:
    """Refit on each split's training rows, and shuffle each column among its test rows."""
    sample, columns = model.sample, model.leading_columns()[:MOST_COLUMNS]
    tested = np.cumsum([len(split.test) for split in splits])
    used = [
        s
        for s in splits[: int(np.searchsorted(tested, min(ENOUGH_ROWS, sample.n))) + 1]
        if np.ptp(sample.y[s.train])
    ]
    if not columns or not used:
        return Importance((), np.empty(0), np.empty(0))
    rounds = -(-FEWEST_SHUFFLED // sample.n) if len(columns) * len(sample.design.inputs) < 10_000 else 1

    def rises(position: int) -> tuple[Indices, Floats]:
        split, generator = used[position], stream(sample.spec.seed, "importance", position)
        fitted = model.train(sample.subset(split.train), model.options)
        rows = np.tile(generator.permutation(split.test)[:ENOUGH_ROWS], rounds)
        # Donors come from all the rows, since a small fold or a single group has too few values to swap.
        donors = generator.integers(sample.n, size=len(rows))
        before = losses(sample.y[rows], fitted.estimates_for(sample.table.take(rows), sample.response))
        found = []
        for part in spans(
            len(columns), max(MOST_CELLS_AT_ONCE // (len(rows) * len(sample.design.inputs)), 1)
        ):
            names = columns[part]
            picks = {
                name: np.concatenate([donors if other == name else rows for other in names]) for name in names
            }
            copies = np.tile(rows, len(names))
            table = sample.table.take(copies).replacing(
                {name: sample.table.column(name)[at] for name, at in picks.items()}
            )
            found.append(
                losses(sample.y[copies], fitted.estimates_for(table, sample.response)).reshape(len(names), -1)
                - before
            )
        return rows, np.vstack(found)

    parts = pool.run(rises, range(len(used)), "Shuffling columns")
    rows, table = np.concatenate([rows for rows, _ in parts]), np.hstack([found for _, found in parts])
    units = rows if sample.groups is None else sample.groups[rows]
    means, errors = np.array([metrics.mean_and_error(row, units) for row in table]).T
    return Importance(tuple(columns), means.copy(), errors.copy())
