"""Pictures of a regression: its residuals and its coefficients."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from ogive.core import figures
from ogive.core.arrays import Floats
from ogive.core.wording import listing
from ogive.models.linear.error_checks import normal_scores
from ogive.models.linear.residuals import Residuals

if TYPE_CHECKING:
    from ogive.models.linear.regression import Regression

MOST_COEFFICIENTS = 25


def _bands(x: Floats) -> list[np.ndarray]:
    return np.array_split(np.argsort(x, kind="stable"), int(np.clip(len(x) ** 0.5 / 1.5, 1, 25)))


def _cloud(axes: Axes, x: Floats, y: Floats) -> None:
    """The points, with their average in bands to show a trend."""
    known = ~np.isnan(y)
    x, y = x[known], y[known]
    figures.scatter(axes, x, y)
    if len(x):
        axes.plot(*np.array([(x[band].mean(), y[band].mean()) for band in _bands(x)]).T, color=figures.ORANGE)


def _binned(axes: Axes, residuals: Residuals) -> None:
    """Residuals of classes fall on two curves, so only their averages can be read."""
    bands, gaps = _bands(residuals.link), residuals.pearson * np.sqrt(residuals.weights)
    middles = [residuals.link[band].mean() for band in bands]
    # A row may be weighted, or a tally of many trials.
    trials = residuals.weights / np.maximum(special.expit(residuals.link) * special.expit(-residuals.link), 1e-16)
    sizes = np.array([trials[band].sum() for band in bands])
    reach = 2 * np.sqrt([residuals.weights[band].sum() for band in bands]) / sizes
    axes.fill_between(middles, -reach, reach, color=figures.GREY, alpha=0.2, lw=0)
    axes.plot(middles, np.array([gaps[band].sum() for band in bands]) / sizes, "o", color=figures.BLUE, ms=4)
    figures.name_axes(axes, "fitted log-odds", "observed less fitted share", "Points should stay in the band")


def diagnostics(model: Regression) -> Figure:
    residuals = max(model._residuals, key=lambda part: len(part.rows))
    figure, axes = figures.panels(1 if model.classes else 2, 2, width=7.2, height=3.0 if model.classes else 5.6)
    fitted = "fitted value" if model.family == "gaussian" else "fitted log mean"
    axes[0].axhline(0, color=figures.GREY, lw=1)
    if model.classes:
        _binned(axes[0], residuals)
    else:
        _cloud(axes[0], residuals.link, residuals.deviance)
        figures.name_axes(axes[0], fitted, "residual", "Linearity")
        ordered = np.sort(residuals.standardized[~np.isnan(residuals.standardized)])
        # Thinned on the normal scale, which keeps every point in the tails.
        scores = normal_scores(len(ordered))
        shown = np.unique(np.round(scores, 2), return_index=True)[1]
        figures.scatter(axes[1], scores[shown], ordered[shown])
        axes[1].axline((0, 0), slope=1, color=figures.ORANGE, lw=1.2)
        figures.name_axes(axes[1], "normal quantile", "standardised residual", "Normal errors")
        _cloud(axes[2], residuals.link, np.abs(residuals.standardized))
        figures.name_axes(axes[2], fitted, "size of standardised residual", "Equal spread")
    figures.scatter(axes[-1], residuals.leverage, residuals.standardized)
    for worst in np.argsort(-np.nan_to_num(residuals.cooks_distance))[:3]:
        place, row = (residuals.leverage[worst], residuals.standardized[worst]), residuals.rows[worst]
        axes[-1].plot(*place, "o", color=figures.ORANGE, ms=4)
        name = str(model.sample.examined.table.row_number(row))
        axes[-1].annotate(name, place, (-4, 0), textcoords="offset points", fontsize=8, ha="right", va="center")
    figures.name_axes(axes[-1], "leverage", "standardised residual", "Influence, by row number")
    return figure


def coefficients(model: Regression) -> Figure:
    table = model.table()
    slopes = table.index.get_level_values("term") != "(Intercept)"
    table = table.set_axis(model.parameters().index)[slopes | ~slopes.any()].dropna(subset="std_error")
    table = table[table["statistic"].abs().fillna(0).rank(ascending=False, method="first") <= MOST_COEFFICIENTS]
    unbounded = [str(name) for name, estimate in model.parameters().items() if np.isinf(estimate)]
    left_out = f"\nNo finite estimate: {listing(unbounded, most=3)}" if unbounded else ""
    values = (table[name].to_numpy() for name in ("estimate", "lower", "upper"))
    scale = "" if model.family == "gaussian" else " on the log scale"
    axis = f"coefficient{scale}, with its 95% interval{left_out}"
    return figures.interval_chart(list(table.index), *values, axis=axis, title="Coefficients")
