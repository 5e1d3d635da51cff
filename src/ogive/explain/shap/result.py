"""Shapley values as an answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats, Indices
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import ModelError, require_count
from ogive.core.result import Result
from ogive.core.wording import alike, and_more, count, listing, number, percent, shorten
from ogive.core.working import Step, show, step, total, value, words
from ogive.data.design import Design
from ogive.data.table import Table
from ogive.explain.checks import NOT_CAUSAL, separate_columns, within_range
from ogive.explain.rows import cell_text, column_index, require_used
from ogive.explain.target import Target
from ogive.models.contributions import Contributions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SHOWN = 10
NOISY = 0.1


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Shapley(Result):
    """The result of `og.shap`. `rows` are those at `kept` in `index`: the others have no prediction."""

    method = "SHAP values"

    design: Design
    target: Target
    found: Contributions
    rows: Table
    kept: Indices
    index: pd.Index[Any]
    reference: Table | None

    @property
    def n(self) -> int:
        return self.rows.n

    @property
    def dropped(self) -> int:
        return len(self.index) - self.n

    @property
    def exact(self) -> bool:
        return self.found.std_errors is None

    @property
    def base(self) -> float:
        """The average prediction, from which each row's values start."""
        return float(self.found.base[self.target.output])

    @property
    def values(self) -> pd.DataFrame:
        """What each column adds to each row's prediction."""
        return self._frame.copy(deep=False)  # pandas copies it before any edit of the user's.

    @cached_property
    def _frame(self) -> pd.DataFrame:
        return pd.DataFrame(self._for_every_row(self._values), self.index, self._names, copy=False)

    @property
    def std_errors(self) -> pd.DataFrame:
        """The values' sampling errors, which are zero where they are exact."""
        return pd.DataFrame(self._for_every_row(self._errors), self.index, self._names)

    @property
    def predictions(self) -> pd.Series[float]:
        """What `base` and the values add up to."""
        return pd.Series(self._for_every_row(self._predictions), self.index, name="prediction")

    def _for_every_row(self, found: Floats) -> Floats:
        if not self.dropped:
            return found
        every = np.full((len(self.index), *found.shape[1:]), np.nan)
        every[self.kept] = found
        return every

    @cached_property
    def _names(self) -> list[str]:
        return list(self.design.inputs)

    @property
    def _values(self) -> Floats:
        return self.found.values[:, :, self.target.output]

    @property
    def _errors(self) -> Floats:
        errors = self.found.std_errors
        return np.zeros(self._values.shape) if errors is None else errors[:, :, self.target.output]

    @property
    def _predictions(self) -> Floats:
        return self.found.predictions[:, self.target.output]

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(-np.abs(self._values).mean(axis=0), kind="stable")

    def _cell(self, row: int, j: int) -> str:
        name = self._names[j]
        return cell_text(self.rows.column(name), row, self.design.inputs[name] == "date")

    def _position(self, row: int) -> int:
        at = np.flatnonzero(self.kept == require_count("row", row, least=0, most=len(self.index) - 1))
        if not len(at):
            raise ModelError(f"row={row} lacks a value that the model needs. Choose another row.")
        return int(at[0])

    def _largest(self, row: int) -> tuple[list[str], list[float]]:
        """One row's largest values, each with its column and cell, and then the rest added up."""
        order = np.argsort(-np.abs(self._values[row]), kind="stable")
        shown, rest = np.split(order, [MOST_SHOWN + (len(order) == MOST_SHOWN + 1)])
        names = [f"{shorten(self._names[j], 24)} = {shorten(self._cell(row, j), 20)}" for j in shown]
        amounts: list[float] = self._values[row, shown].tolist()
        if not len(rest):
            return names, amounts
        return [*names, count(len(rest), "other column")], [*amounts, float(self._values[row, rest].sum())]

    def table(self) -> pd.DataFrame:
        """By column, largest first: one row's `value` and `shap`, or else `mean_abs`, `min` and `max`."""
        values, columns = self._values, dict[str, Any]()
        if self.n == 1:
            columns = {"value": [self._cell(0, j) for j in range(values.shape[1])], "shap": values[0]}
        else:
            sizes = np.abs(values).mean(axis=0)
            columns = {"mean_abs": sizes, "min": values.min(axis=0), "max": values.max(axis=0)}
        if not self.exact:
            columns["std_error"] = self._errors.mean(axis=0)
        return pd.DataFrame(columns, column_index(self._names)).iloc[self._order]

    @property
    def conclusion(self) -> str:
        target, sizes = self.target, np.abs(self._values).mean(axis=0)
        leading = [j for j in self._order[:3] if sizes[j] > sizes.max() / 20]
        if not leading:
            return f"No column moves the {target.name} from its average of {target.level(self.base)}."
        if self.n > 1:
            moves = listing(f"{self._names[j]} ({target.change(sizes[j])})" for j in leading)
            return (
                f"The {target.name} starts from an average of {target.level(self.base)}. In these rows, "
                f"the model moves it furthest, on average, for {moves}."
            )
        moves = listing(
            f"{'adds' if self._values[0, j] > 0 else 'takes off'} {target.change(sizes[j])} for "
            f"{self._names[j]} = {shorten(self._cell(0, j))}"
            for j in leading
        )
        return (
            f"For this row the {target.name} is {target.level(self._predictions[0])}, against "
            f"{target.level(self.base)} on average. The model {moves}."
        )

    def plot(self) -> Figure:
        """A waterfall for one row, and a beeswarm for more."""
        return self.plot_waterfall(int(self.kept[0])) if self.n == 1 else self.plot_beeswarm()

    def plot_waterfall(self, row: int = 0) -> Figure:
        """The steps from `base` to one row's prediction. `row` is its position, from 0."""
        from ogive.explain.shap.plots import waterfall

        return waterfall(*self._largest(self._position(row)), self.base, self.target.name)

    def plot_beeswarm(self, columns: int = 12) -> Figure:
        """Every row's value for each of the leading `columns`, coloured by the column itself."""
        from ogive.explain.shap.plots import beeswarm

        shown = self._order[: require_count("columns", columns, most=100)]
        return beeswarm(self.rows, {self._names[j]: self._values[:, j] for j in shown}, self._axis)

    def plot_dependence(self, column: str | None = None, *, by: str | None = None) -> Figure:
        """A column's values against the column, by default the leading one, perhaps coloured `by` another."""
        from ogive.explain.shap.plots import against_column

        column = self._names[self._order[0]] if column is None else column
        for name in [column] if by is None else [column, by]:
            require_used(self.design, name)
        values = self._values[:, self._names.index(column)]
        return against_column(self.rows, column, values, by, self.target.name)

    @property
    def _axis(self) -> str:
        return f"SHAP value for the {self.target.name}"

    def _subject(self) -> str:
        return self.target.name

    def _body(self) -> Sequence[Block]:
        table = self.table()
        shown, largest = table.head(MOST_SHOWN), float(np.abs(self._values).max())
        titles = {"shap": "adds", "mean_abs": "mean size", "std_error": "std error"}
        rows = [
            [shorten(c) if isinstance(c, str) else alike(largest, 0, largest, c)[3] for c in cells]
            for cells in shown.itertuples()
        ]
        hidden = and_more(len(table), len(shown), ".table()")
        return [Grid(["", *(titles.get(name, name) for name in table.columns)], rows, note=hidden)]

    def _remarks(self) -> list[str]:
        rows = count(self.found.averaged, "row")
        how = f"follow the paths of {rows}" if self.found.by_path else f"are against a background of {rows}"
        said = [f"The values are {'exact' if self.exact else 'sampled'}, and {how}.", self.target.remark()]
        if self.dropped:
            said.append(f"Missing values leave {count(self.dropped, 'row')} with no prediction to explain.")
        return said

    def _run_checks(self) -> Sequence[Check]:
        checks = [within_range(self.design, self.rows)]
        if self.reference is not None:
            names = [self._names[j] for j in self._order if self._values[:, j].any()]
            harm = "read their values together"
            checks.append(separate_columns(self.reference, names, names[:5], harm))
        return [self._adds_up() if self.exact else self._precision(), *checks, NOT_CAUSAL]

    def _adds_up(self) -> Check:
        gap = float(np.abs(self.base + self._values.sum(axis=1) - self._predictions).max())
        if gap <= 1e-6 * (abs(self.base) + np.abs(self._values).sum(axis=1).max()):
            return Check("Adds up", "ok", "The base and the values add up to each prediction.")
        return Check("Adds up", "failed", f"Rounding leaves a prediction {number(gap)} from its values' sum.")

    def _precision(self) -> Check:
        largest = float(np.abs(self._values).max(axis=1).mean())
        share = float(self._errors.max(axis=1).mean()) / largest if largest else 0.0
        detail = f"A row's standard errors reach about {percent(share)} of its largest value."
        if share <= NOISY:
            return Check("Enough draws", "ok", detail)
        return Check("Enough draws", "caution", f"{detail} Four times the draws= would halve that.")

    def working(self, latex: bool = False, *, row: int | None = None) -> str:
        """How one row's values add up to its prediction: by default the first row's."""
        return show(self._steps(0 if row is None else self._position(row)), latex=latex)

    def _steps(self, row: int = 0) -> Sequence[Step]:
        names, amounts = self._largest(row)
        figures = total([value(self.base, 6), *amounts])
        return [
            step("A column's value is what knowing it adds, averaged over the orders of the columns."),
            step("The average prediction", words("base"), value(self.base, 6)),
            *(step("", words(f"value({name})"), amount) for name, amount in zip(names, amounts, strict=True)),
            step("Add them up", words(self.target.name), figures, value(self._predictions[row], 6)),
        ]

    def _figures(self) -> dict[str, Any]:
        return {
            "of": self.target.label,
            "scale": self.target.scale,
            "exact": self.exact,
            "base": self.base,
            "predictions": self.predictions.to_numpy(),
            "values": self.values.to_dict("list"),
            "std_errors": None if self.exact else self.std_errors.to_dict("list"),
        }
