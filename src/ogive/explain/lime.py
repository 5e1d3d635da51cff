"""`og.lime`: a linear model fitted to another model's predictions near one row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core import metrics, pool
from ogive.core.arrays import Floats, Indices, spans
from ogive.core.blocks import Block, Check, Grid, Status
from ogive.core.errors import DataError, ModelError, require_count, require_number
from ogive.core.result import Result
from ogive.core.seeds import stream
from ogive.core.wording import alike, and_more, listing, number, percent, shorten
from ogive.core.working import Step, step, symbol, total, value, words
from ogive.data.columns import Label
from ogive.data.design import Design, Unseen
from ogive.data.table import Data, Table
from ogive.explain.checks import NOT_CAUSAL, within_range
from ogive.explain.dependence import MOST_CELLS_AT_ONCE, some_rows
from ogive.explain.neighbourhood import Nearby, draw
from ogive.explain.rows import cell_text, column_index, holding, read_rows
from ogive.explain.target import Target, named_output, target_of
from ogive.models.contributions import Mixer, require_finite
from ogive.models.fitted import Row
from ogive.models.linear.least_squares import Rows, solve
from ogive.models.model import Model
from ogive.models.other_rows import GivenModel, rows_held

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SHOWN, MOST_OWN_ROWS, MOST_CELLS = 10, 20_000, 50_000_000
GOOD_FIT, POOR_FIT = 0.8, 0.5


@dataclass(frozen=True, slots=True, kw_only=True)
class LocalFit:
    """A weighted regression on the columns' shifts. `unexplained` and `variance` are weighted means."""

    at_row: float
    effects: Floats
    std_errors: Floats
    unexplained: float
    variance: float


def _fit(shifts: Sequence[Floats], y: Floats, weights: Floats) -> LocalFit:
    solution = solve(Rows(shifts, weights, len(y), y), intercept=True)
    basis, inverse = solution.decomposition.basis, solution.decomposition.inverse
    effects, errors = np.zeros((2, len(shifts)))
    mean = float(np.average(y, weights=weights))
    if not np.ptp(y):
        return LocalFit(at_row=float(y[0]), effects=effects, std_errors=errors, unexplained=0.0, variance=0.0)
    block = basis.matrix(shifts, len(y))
    residuals = y - mean - (slopes := solution.coefficients[1:]) @ block[1:]
    residuals -= np.average(residuals, weights=weights)
    # The weights say what matters, not what is precise, so the errors are the sandwich's.
    errors[basis.kept] = np.linalg.norm(inverse[1:] @ (inverse.T @ (block * weights * residuals)), axis=1)
    effects[basis.kept] = slopes
    return LocalFit(
        at_row=float(solution.coefficients[0]),
        effects=effects,
        std_errors=errors,
        unexplained=solution.rss / float(weights.sum()),
        variance=float(np.average(np.square(y - mean), weights=weights)),
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Lime(Result):
    """The result of `og.lime`. `prediction` is the model's own, for `row`."""

    method = "LIME"

    design: Design
    target: Target
    row: Table
    spreads: dict[str, float | None]
    fit: LocalFit
    prediction: float
    draws: int

    @property
    def n(self) -> int:
        return 1

    @property
    def local_prediction(self) -> float:
        """What the local line gives for the row itself."""
        return self.fit.at_row

    @property
    def misfit(self) -> float:
        """The local line less the model, at the row."""
        return self.local_prediction - self.prediction

    @property
    def r_squared(self) -> float:
        """The share of the variation in the nearby predictions that the local line follows."""
        return max(1 - self.fit.unexplained / self.fit.variance, 0.0) if self.fit.variance else 1.0

    @property
    def effects(self) -> pd.Series[float]:
        """What a number's next standard deviation adds, or the row's level against the others."""
        return self.table()["effect"]

    def table(self) -> pd.DataFrame:
        """By column, largest first: the row's `value`, the `effect`, its error and the `slope` a unit."""
        kinds, fit = self.design.inputs, self.fit
        columns = {
            "value": [cell_text(self.row.column(name), 0, kinds[name] == "date") for name in self.spreads],
            "effect": fit.effects,
            "std_error": fit.std_errors,
            "slope": fit.effects / [spread or 1.0 for spread in self.spreads.values()],
        }
        order = np.argsort(-np.abs(fit.effects), kind="stable")
        return pd.DataFrame(columns, column_index(self.spreads)).iloc[order]

    def _change(self, name: str, cell: str) -> str:
        spread, days = self.spreads[name], " days" * (self.design.inputs[name] == "date")
        return f"being {shorten(cell, 20)}" if spread is None else f"up by {number(spread)}{days}"

    @property
    def conclusion(self) -> str:
        target, table = self.target, self.table()
        opening = f"For this row the {target.name} is {target.level(self.prediction)}."
        sizes = table["effect"].abs()
        clear = table[(sizes > 2 * table["std_error"]) & (sizes > sizes.iloc[0] / 20)].head(3)
        if clear.empty:
            return f"{opening} No column clearly tilts it one way near this row."
        moves = listing(
            f"{target.change(effect)} {'higher' if effect > 0 else 'lower'} with {name} {self._change(name, cell)}"
            for name, cell, effect, *_ in clear.itertuples()
        )
        trust = ", so read these as rough" * (self.r_squared < GOOD_FIT)
        fit = f"That line follows {percent(self.r_squared)} of the model's variation here{trust}."
        return f"{opening} On a straight line fitted nearby, it is {moves}. {fit}"

    def plot(self) -> Figure:
        from ogive.core.figures import interval_chart

        table = self.table().head(15)
        names = [f"{shorten(name, 14)} {self._change(name, cell)}" for name, cell, *_ in table.itertuples()]
        effects = table["effect"].to_numpy()
        margin = metrics.Z_95 * table["std_error"].to_numpy()
        axis = f"local change in the {self.target.name}"
        return interval_chart(names, effects, effects - margin, effects + margin, axis=axis, title="Near this row")

    def _subject(self) -> str:
        return self.target.name

    def _body(self) -> Sequence[Block]:
        table, largest = self.table(), float(np.abs(self.fit.effects).max())
        rows = [
            [shorten(name), shorten(cell, 20), self._change(name, cell), *alike(largest, 0, largest, effect, error)[3:]]
            for name, cell, effect, error, _ in table.head(MOST_SHOWN).itertuples()
        ]
        note = and_more(len(table), len(rows), ".table()")
        return [Grid(["", "value", "change", "adds", "std error"], rows, "lrlrr", note)]

    def _remarks(self) -> list[str]:
        how = f"The line is fitted to {self.draws:,} made-up rows. Numbers change by one standard deviation."
        levels = "A level is set against the column's other values." * (None in self.spreads.values())
        return [how, levels, self.target.remark()]

    def _run_checks(self) -> Sequence[Check]:
        fit, level = self.r_squared, self.target.level
        status: Status = "ok" if fit >= GOOD_FIT else "caution" if fit >= POOR_FIT else "failed"
        advice = " Try a smaller width=, or og.shap, which needs no straight line." * (status != "ok")
        near = abs(self.misfit) <= 0.5 * self.fit.variance**0.5 + 1e-12 * abs(self.prediction)
        at_row = f"The line gives {level(self.local_prediction)}, and the model {level(self.prediction)}."
        return [
            Check("Local fit", status, f"The weighted R² is {fit:.2f}.{advice}"),
            Check("Fit at the row", "ok" if near else "caution", at_row),
            within_range(self.design, self.row),
            NOT_CAUSAL,
        ]

    def _steps(self) -> Sequence[Step]:
        table, fit = self.table(), self.fit
        terms = [
            value(slope) * words(f"change in {name}")
            if self.spreads[name]
            else value(-slope) * words(f"[{name} is not {cell}]")
            for name, cell, _, _, slope in table.head(MOST_SHOWN).itertuples()
        ]
        line = total([value(fit.at_row, 6), *terms, *[words("smaller terms")] * (len(table) > MOST_SHOWN)])
        ratio = [value(1) - value(fit.unexplained) / fit.variance] if fit.variance else []
        return [
            step(f"Predict {self.draws:,} rows near this one, and fit a line that weights the nearest most"),
            step("", words(self.target.name), line),
            step("How much of the predictions' variance it follows", symbol("R²", "R^2"), *ratio, self.r_squared),
            step("Its misfit at the row", value(fit.at_row, 6) - value(self.prediction, 6), self.misfit),
        ]

    def _figures(self) -> dict[str, Any]:
        names = ("prediction", "local_prediction", "misfit", "r_squared", "draws")
        return {"of": self.target.label, **{name: getattr(self, name) for name in names}}


def _predict(model: Model[Any, Any], mixer: Mixer, nearby: dict[str, Nearby], draws: int) -> Floats:
    def block(part: slice) -> Floats:
        size = part.stop - part.start

        def picks(name: str) -> Indices:
            return nearby[name].picks[part] if name in nearby else np.zeros(size, np.int64)

        return model.estimates_for(mixer.table(size, picks)).reshape(size, -1)

    parts = spans(draws, max(MOST_CELLS_AT_ONCE // len(mixer.columns), 1))
    return require_finite(np.concatenate(pool.run(block, parts, "Explaining")))


def _require_draws(draws: int, columns: int) -> int:
    draws = require_count("draws", draws, least=max(100, 5 * columns))
    if draws * columns > MOST_CELLS:
        raise ModelError(
            f"{draws:,} draws of {columns:,} columns are past the limit of {MOST_CELLS:,} cells. "
            "Lower draws=, or use a model with fewer columns, such as og.lasso."
        )
    return draws


def lime(
    model: GivenModel,
    row: Row,
    data: Data = None,
    *,
    of: Label | None = None,
    width: float = 0.75,
    draws: int = 5000,
    unseen: Unseen | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Lime:
    """Explain one prediction by a straight line fitted to the model near that row, and say how well it fits.

    `row` is a position in the model's own table, a dict, a Series or a frame of one row. `draws` rows are
    made from the values in the model's own rows, or in `data`, which a loaded model needs. Numbers stay
    within about `width` standard deviations of the row's. The same `seed` gives the same answer.
    """
    width = require_number("width", width, low=0.001, high=1000)
    with pool.using(threads):
        model = holding(model, data, unseen)
        named_output(model, of)
        table = read_rows(model, row, unseen)[0]
        if table.n != 1:
            raise DataError(f"LIME explains one row, but was given {table.n:,}. Pick one, or use og.shap.")
        names = model.leading_columns() or list(model.design.inputs)
        draws = _require_draws(draws, len(names))
        mixer = Mixer(model, table, some_rows(rows_held(model).table, MOST_OWN_ROWS, seed))
        # A stream for each name, so that the order of the columns does not matter.
        nearby = {name: draw(mixer.columns[name], draws, width, stream(seed, f"lime {name}")) for name in names}
        own = require_finite(model.estimates_for(table)).ravel()
        target = target_of(model, of, own)
        shifts = [near.shifts for near in nearby.values()]
        distances = sum(np.square(near.shifts / (width if near.spread else 1.0)) for near in nearby.values())
        weights = 1 / (1 + np.asarray(distances) / len(names))
        fit = _fit(shifts, _predict(model, mixer, nearby, draws)[:, target.output], weights)
    return Lime(
        design=model.design,
        target=target,
        row=table,
        spreads={name: near.spread for name, near in nearby.items()},
        fit=fit,
        prediction=float(own[target.output]),
        draws=draws,
    )
