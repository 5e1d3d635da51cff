"""`og.importance`: how much worse a model predicts held-out rows once each column is shuffled."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core import metrics, pool
from ogive.core.arrays import Array, Floats
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import DataError, ModelError, require_choice, require_count
from ogive.core.result import Result
from ogive.core.seeds import stream
from ogive.core.wording import alike, and_more, count, listing, shorten, with_interval
from ogive.core.working import Step, plus_minus, step, value, words
from ogive.data.table import Data
from ogive.explain.checks import NOT_CAUSAL, separate_columns
from ogive.explain.rows import explicable
from ogive.models import importance as shuffling
from ogive.models.contributions import require_finite
from ogive.models.freshness import freshness
from ogive.models.importance import Importance, Losses
from ogive.models.model import Model
from ogive.models.other_rows import GivenModel, sample_to_refit, sample_to_score
from ogive.models.sample import Sample
from ogive.models.spec import FoldChoice

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SHOWN, FEW_UNITS = 10, 30


def _mistakes(truth: Array, estimates: Floats) -> Floats:
    return 1 - metrics.hits(truth, estimates)


# For each task, the default comes first.
LOSSES: dict[str, dict[str, tuple[str, Losses]]] = {
    "classification": {
        "brier": ("Brier score", metrics.brier_losses),
        "log_loss": ("log loss", metrics.log_losses),
        "accuracy": ("share misclassified", _mistakes),
    },
    "regression": {
        "mse": ("mean squared error", metrics.squared_errors),
        "mae": ("mean absolute error", metrics.absolute_errors),
    },
}


@dataclass(frozen=True, eq=False, repr=False)
class PermutationImportance(Result):
    """The result of `og.importance`. `refits` is zero where the model was tested as it stands."""

    method = "Permutation importance"

    found: Importance
    sample: Sample
    loss: str
    refits: int
    held_out: Check

    @property
    def n(self) -> int:
        return self.sample.n

    @property
    def dropped(self) -> int:
        return self.sample.schema.dropped

    @property
    def importance(self) -> pd.Series[float]:
        """The rise in held-out loss when each column is shuffled, largest first."""
        return self.table()["importance"]

    def table(self) -> pd.DataFrame:
        return self.found.table()

    @property
    def conclusion(self) -> str:
        table, label = self.table(), self.sample.response.label
        clear = table[(table["lower"] > 0) & (table["importance"] >= table["importance"].iloc[0] / 100)]
        if clear.empty:
            return f"Shuffling no single column clearly worsens the predictions of {label} on new rows."
        rise = with_interval(*clear.iloc[0][["importance", "lower", "upper"]])
        others = clear.index[1:3]
        after = f" Next {'come' if len(others) > 1 else 'comes'} {listing(others)}." * (len(others) > 0)
        return (
            f"To predict {label} on new rows, the model relies most clearly on {clear.index[0]}: shuffling "
            f"it raises the {self.loss} by {rise}.{after}"
        )

    def plot(self) -> Figure:
        return self.found.plot(self.loss)

    def _subject(self) -> str:
        return shorten(self.sample.spec.formula, 120)

    def _body(self) -> Sequence[Block]:
        table, rows = self.table()[["importance", "lower", "upper"]], []
        for name, *figures in table.head(MOST_SHOWN).itertuples():
            rise, low, high = alike(*figures)
            rows.append([shorten(name), rise, f"{low} to {high}"])
        note = and_more(len(table), len(rows), ".table()")
        return [Grid(["", f"rise in {self.loss}", "95% interval"], rows, note=note)]

    def _remarks(self) -> list[str]:
        return [self.sample.schema.why_dropped]

    def _run_checks(self) -> Sequence[Check]:
        table, groups = self.table(), self.sample.groups
        units, noun = (self.n, "row") if groups is None else (len(np.unique(groups)), "group")
        enough = Check("Enough rows", "ok", f"The intervals rest on {count(units, noun)}.")
        if units < FEW_UNITS:
            enough = Check(enough.name, "caution", f"With {count(units, noun)}, the intervals may be too narrow.")
        harm = "either can stand in for the other, and shuffling one makes unreal rows"
        apart = separate_columns(self.sample.table, list(table.index), list(table.index[:5]), harm)
        return [self.held_out, enough, apart, NOT_CAUSAL]

    def _steps(self) -> Sequence[Step]:
        table = self.table()
        name = table.index[0]
        rise, error, low, high = table.iloc[0]
        return [
            step("Give each held-out row another row's value of one column, and predict it again."),
            step(f"The rise in {self.loss} for {name}", words("mean loss after") - words("mean loss before"), rise),
            step(
                "Its 95% interval, from the spread of the rows' own rises",
                plus_minus(rise, value(metrics.Z_95) * error),
                words(" to ".join(alike(rise, low, high)[1:])),
            ),
        ]

    def _figures(self) -> dict[str, Any]:
        return {"loss": self.loss, "refits": self.refits}


def _by_refitting(
    model: Model[Any, Any], data: Data, folds: FoldChoice | None, loss: str, losses: Losses, seed: int
) -> PermutationImportance:
    labels = {"folds": folds} if isinstance(folds, Iterable) else {}
    sample = sample_to_refit(model, data, **labels)
    if sample is not model.own_rows:
        model = model.train(sample, model.options)
    sample = model.sample
    wanted = None if isinstance(folds, Iterable) else folds
    spec = replace(sample.spec, seed=seed, fold_labels=sample.spec.fold_labels if wanted is None else None)
    made = sample.asking(spec).folds(5 if wanted is None else wanted)
    if not (refits := len(shuffling.splits_used(sample, made.splits))):
        raise DataError("No fold leaves rows that differ in the response to learn from. Use more rows.")
    found = shuffling.held_out_importance(model, made.splits, losses, every_column=True, seed=seed)
    detail = f"The model was refitted without each of {count(refits, f'{made.scheme} fold')} in turn."
    return PermutationImportance(found, sample, loss, refits, Check("Held out", "ok", detail))


def _as_it_stands(model: Model[Any, Any], new: Data, loss: str, losses: Losses, seed: int) -> PermutationImportance:
    sample, columns = sample_to_score(model, new), list(model.design.inputs)
    rises = shuffling.shuffled_rises(model, sample, np.arange(sample.n), columns, losses, stream(seed, "importance"))
    held_out = replace(freshness(model, sample.table, sample.y, "importance"), name="Held out")
    return PermutationImportance(shuffling.averaged(sample, columns, [rises]), sample, loss, 0, held_out)


def importance(
    model: GivenModel,
    data: Data = None,
    *,
    new: Data = None,
    metric: str | None = None,
    folds: FoldChoice | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> PermutationImportance:
    """How much the loss on held-out rows rises when each column is shuffled, with 95% intervals.

    The model is refitted in each fold of its own rows or of `data`, which a loaded model needs. `folds` is a
    count (5 by default), a column, or a label for each row. With `new`, a table that it was not fitted to,
    it is tested as it stands, as an equation always is.
    `metric` is "brier", "log_loss" or "accuracy" for classes, and "mse" or "mae" for numbers.
    """
    model = explicable(model)
    if new is None and not model.n:
        new, data = data, None
    if new is not None and (data is not None or folds is not None):
        raise ModelError("With new=, or an equation, nothing is refitted. Give one table, and leave folds= out.")
    choices, seed = LOSSES[model.task], require_count("seed", seed, least=0)
    require_choice("metric", metric, (*choices, None))
    loss, losses = choices[metric or next(iter(choices))]
    with pool.using(threads):
        if new is None:
            result = _by_refitting(model, data, folds, loss, losses, seed)
        else:
            result = _as_it_stands(model, new, loss, losses, seed)
    require_finite(result.found.rises)
    if np.isnan(result.found.std_errors).any():
        raise DataError("Only one row or group can be tested, which gives no interval. Use more.")
    return result
