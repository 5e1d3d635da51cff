"""Pictures that suit any model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from ogive.core import figures, metrics
from ogive.core.arrays import Array, Floats
from ogive.core.errors import ModelError, suggest
from ogive.data.columns import Column, Factor
from ogive.data.response import Response

if TYPE_CHECKING:
    from ogive.models.model import Model

GRID_POINTS = 160
MOST_CLASSES_DRAWN = 12


def distribution(y: Array, response: Response) -> Figure:
    figure, (axes,) = figures.panels(height=2.8)
    if response.classes:
        counts = np.bincount(y)
        shown = np.argsort(counts, kind="stable")[-MOST_CLASSES_DRAWN:]
        axes.barh(range(len(shown)), counts[shown], color=figures.BLUE, height=0.7)
        axes.set_yticks(range(len(shown)), [figures.label(response.classes[k], 24) for k in shown])
        figures.name_axes(axes, "rows", response.label, "The classes")
    else:
        heights, edges = np.histogram(y, min(40, int(2 * len(y) ** (1 / 3)) + 3))
        figures.bins(axes, edges, heights)
        figures.name_axes(axes, response.label, "rows", "The values")
    return figure


def held_out_fit(model: Model[Any, Any]) -> Figure:
    """How the model's held-out estimates compare with the truth."""
    return estimates_against_truth(model.sample.y[model.held_out.rows], model.held_out.estimates, model.response)


def estimates_against_truth(
    truth: Array, estimates: Floats, response: Response, title: str = "On held-out rows"
) -> Figure:
    if response.is_binary:
        return _roc_and_calibration(truth == response.event, estimates[:, response.event], response)
    figure, (axes,) = figures.panels(height=4.0)
    if response.classes:
        _confusion(axes, truth, estimates.argmax(axis=1), response)
    else:
        figures.scatter(axes, estimates, truth)
        axes.axline((float(truth.mean()),) * 2, slope=1, color=figures.ORANGE, lw=1.2)
    figures.name_axes(axes, f"predicted {response.label}", f"actual {response.label}", title)
    return figure


def roc(axes: Axes, false_alarms: Any, caught: Any, title: str = "ROC curve") -> None:
    axes.plot([0, 1], [0, 1], color=figures.GREY, lw=1, ls=":")
    axes.plot(false_alarms, caught, color=figures.BLUE, lw=2)
    figures.name_axes(axes, "false alarms (1 - specificity)", "events caught (sensitivity)", title)


def calibration(axes: Axes, predicted: Any, actual: Any, response: Response) -> None:
    """For bands of rows, the mean chance predicted against the share that were events."""
    axes.plot([0, 1], [0, 1], color=figures.GREY, lw=1, ls=":")
    axes.plot(predicted, actual, "o-", color=figures.BLUE, ms=4)
    figures.name_axes(axes, f"predicted chance of {response.quoted(response.event)}", "actual share", "Calibration")


def _roc_and_calibration(is_event: Array, scores: Floats, response: Response) -> Figure:
    figure, (left, right) = figures.panels(1, 2, height=3.1)
    false_alarms, caught = metrics.roc_curve(is_event, scores) if is_event.any() and not is_event.all() else ([], [])
    roc(left, false_alarms, caught)
    bands = np.array_split(np.argsort(scores, kind="stable"), min(max(len(scores) // 40, 2), 10))
    calibration(right, [scores[b].mean() for b in bands], [is_event[b].mean() for b in bands], response)
    return figure


def _confusion(axes: Axes, truth: Array, predicted: Array, response: Response) -> None:
    classes = response.outputs
    counts = np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:MOST_CLASSES_DRAWN])
    shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))[np.ix_(shown, shown)]
    axes.pcolormesh(*[np.arange(len(shown))] * 2, shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        if rows := counts[shown[row], shown[column]]:
            tint = "white" if share > 0.55 else figures.INK
            axes.text(column, row, f"{rows:,}", ha="center", va="center", color=tint, fontsize=9)
    names, slanted = [figures.label(response.classes[k], 16) for k in shown], len(shown) > 4
    axes.set_xticks(range(len(shown)), names, rotation=40 * slanted, ha="right" if slanted else "center")
    axes.set_yticks(range(len(shown)), names)
    axes.invert_yaxis()


def tuning_curve(axes: Axes, values: Array, errors: Floats, std_errors: Floats, chosen: float) -> None:
    """Cross-validated error against a tuning value, with a band of one standard error."""
    axes.fill_between(values, errors - std_errors, errors + std_errors, color=figures.BLUE, alpha=0.15, lw=0)
    axes.plot(values, errors, color=figures.BLUE, marker="o" if len(values) < 20 else "", ms=3)
    axes.axvline(chosen, color=figures.ORANGE, lw=1.2, ls="--")


def _typical(column: Column, rows: int) -> Column:
    if isinstance(column, Factor):
        return Factor(np.full(rows, column.counts().argmax() if column.levels else -1, np.int32), column.levels)
    known = column[~np.isnan(column)]
    return np.full(rows, np.median(known) if len(known) else np.nan)


def _padded_range(values: Floats) -> Floats:
    low, high = np.nanmin(values), np.nanmax(values)
    margin = (high - low) / 20 or 1.0
    return np.linspace(low - margin, high + margin, GRID_POINTS)


def decision_boundary(model: Model[Any, Any], x: str, y: str) -> Figure:
    if not model.classes:
        raise ModelError(f"{model.response.label} is modelled as a number, so it has no decision boundary.")
    inputs, table = model.design.inputs, model.sample.table
    for name in (x, y):
        if name not in inputs:
            raise ModelError(f"The model does not use a column {name!r}. {suggest(name, inputs)}")
    if x == y:
        raise ModelError("A decision boundary is drawn over two different columns.")
    across, up = (table.numbers(name, "the axes of a decision boundary") for name in (x, y))
    grid_x, grid_y = np.meshgrid(_padded_range(across), _padded_range(up))
    columns = {name: _typical(table.column(name), grid_x.size) for name in inputs}
    grid = table.take(np.zeros(grid_x.size, int)).replacing({**columns, x: grid_x.ravel(), y: grid_y.ravel()})
    regions = model.schema.decide(model.estimates_for(grid)).reshape(grid_x.shape)

    figure, (axes,) = figures.panels(height=4.4)
    tints = [figures.colour(k) for k in range(len(model.classes))]
    shades = ListedColormap(tints)
    axes.pcolormesh(grid_x, grid_y, regions, cmap=shades, vmin=-0.5, vmax=len(tints) - 0.5, alpha=0.18, rasterized=True)
    members = [model.sample.y == k for k in range(len(tints))]
    clouds = [figures.scatter(axes, across[rows], up[rows], tint) for rows, tint in zip(members, tints, strict=True)]
    figures.legend(axes, clouds[: len(figures.PALETTE)], model.classes[: len(figures.PALETTE)])
    held = ", other columns at typical values" if len(inputs) > 2 else ""
    figures.name_axes(axes, x, y, f"Predicted {model.response.label}{held}")
    return figure
