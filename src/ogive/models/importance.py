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
from ogive.models.sample import Sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Losses = Callable[[Array, Floats], Floats]

# By default this many leading columns are shuffled, on about this many rows, each at least this often.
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

    def plot(self, loss: str, most: int = 15) -> Figure:
        from ogive.core.figures import interval_chart

        table = self.table().head(most)
        values, axis = table[["importance", "lower", "upper"]].to_numpy().T, f"rise in {loss} when shuffled"
        return interval_chart(list(table.index), *values, axis=axis, title="What the model relies on")

    def validate(self) -> None:
        ensure(self.rises.shape == self.std_errors.shape == (len(self.columns),), "the importances")


def shuffled_rises(
    model: Model[Any, Any],
    sample: Sample,
    tested: Indices,
    columns: Sequence[str],
    losses: Losses,
    generator: np.random.Generator,
) -> tuple[Indices, Floats]:
    """Some of the `tested` rows, perhaps repeated, and (columns, those rows) of rises in their losses."""
    width = len(sample.design.inputs)
    rounds = -(-FEWEST_SHUFFLED // sample.n) if len(columns) * width < 10_000 else 1
    rows = np.tile(generator.permutation(tested)[:ENOUGH_ROWS], rounds)
    # Donors come from all the rows, since a small fold or a single group has too few values to swap.
    donors = generator.integers(sample.n, size=len(rows))
    before = losses(sample.y[rows], model.estimates_for(sample.table.take(rows), sample.response))

    def rises(part: slice) -> Floats:
        names = columns[part]
        picks = {name: np.concatenate([donors if other == name else rows for other in names]) for name in names}
        copies = np.tile(rows, len(names))
        cells = {name: sample.table.column(name)[at] for name, at in picks.items()}
        estimates = model.estimates_for(sample.table.take(copies).replacing(cells), sample.response)
        return losses(sample.y[copies], estimates).reshape(len(names), -1) - before

    parts = spans(len(columns), max(MOST_CELLS_AT_ONCE // (len(rows) * width), 1))
    return rows, np.vstack(pool.in_turn(rises, parts, "Shuffling columns"))


def averaged(sample: Sample, columns: Sequence[str], parts: Sequence[tuple[Indices, Floats]]) -> Importance:
    """The mean of some `shuffled_rises`. The repeats of a row, or the rows of a group, are one draw."""
    rows, table = np.concatenate([rows for rows, _ in parts]), np.hstack([found for _, found in parts])
    units = rows if sample.groups is None else sample.groups[rows]
    means, errors = np.array([metrics.mean_and_error(row, units) for row in table]).T
    return Importance(tuple(columns), means.copy(), errors.copy())


def splits_used(sample: Sample, splits: Sequence[Split]) -> list[int]:
    """The positions of the first splits that between them test enough rows, less any with nothing to learn from."""
    tested = np.cumsum([len(split.test) for split in splits])
    enough = int(np.searchsorted(tested, min(ENOUGH_ROWS, sample.n))) + 1
    return [k for k, split in enumerate(splits[:enough]) if np.ptp(sample.y[split.trains])]


def held_out_importance(
    model: Model[Any, Any],
    splits: Sequence[Split],
    losses: Losses,
    *,
    every_column: bool = False,
    seed: int | None = None,
) -> Importance:
    """Refit on each split's training rows, and shuffle each column among its test rows."""
    sample = model.sample
    columns = list(sample.design.inputs) if every_column else model.leading_columns()[:MOST_COLUMNS]

    def fitted(position: int) -> Model[Any, Any]:
        return model.train_bare(sample.subset(splits[position].train), model.options)

    return importance_of_fits(sample, splits, fitted, columns, losses, sample.spec.seed if seed is None else seed)


def importance_of_fits(
    sample: Sample,
    splits: Sequence[Split],
    fitted: Callable[[int], Model[Any, Any]],
    columns: Sequence[str],
    losses: Losses,
    seed: int,
) -> Importance:
    """`fitted` gives the model that learnt from the training rows of the split at a position."""
    used = splits_used(sample, splits)
    if not columns or not used:
        return Importance((), np.empty(0), np.empty(0))

    def rises(position: int) -> tuple[Indices, Floats]:
        generator = stream(seed, "importance", position)
        return shuffled_rises(fitted(position), sample, splits[position].test, columns, losses, generator)

    return averaged(sample, columns, pool.run(rises, used, "Shuffling columns"))
