"""Pictures of a penalised fit: its coefficients and its held-out error along the path."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.core import figures
from ogive.models.plots import tuning_curve

if TYPE_CHECKING:
    from ogive.models.linear.penalised.model import Penalised

MOST_LINES, MOST_NAMED = 60, 6


def draw(model: Penalised, kind: str) -> Figure:
    path, names = model.state.path, list(model.parameters().index)
    slopes = path.coefficients * np.append(0.0, path.spreads)
    slopes = slopes.reshape(len(slopes), -1)
    order = np.lexsort((-np.abs(slopes).max(axis=0), -np.abs(slopes[model.state.chosen])))
    order = order[slopes[:, order].any(axis=0)]
    if len(path.penalties) == 1:
        sizes = slopes[0, order[:25]]
        labels = [names[j] for j in order[:25]]
        axis = "coefficient for one sd"
        return figures.interval_chart(labels, sizes, 0 * sizes, sizes, axis=axis, title="Coefficients")
    kinds = ["path", "cv"] if kind == "both" else [kind]
    figure, panels = figures.panels(len(kinds), height=2.9 * len(kinds))
    for axes, part in zip(panels, kinds, strict=True):
        if part == "path":
            _lines(axes, model, slopes[:, order[:MOST_LINES]], [names[j] for j in order[:MOST_NAMED]])
        else:
            tuning_curve(axes, path.penalties, path.errors, path.std_errors, model.penalty)
            error = "share misclassified" if model.options.metric == "class" else "mean deviance"
            label = "mean squared error" if model.family == "gaussian" else error
            figures.name_axes(axes, "penalty", label, "Cross-validated error")
        axes.set_xscale("log" if path.penalties[-1] > 0 else "linear")
    return figure


def _lines(axes: Axes, model: Penalised, slopes: np.ndarray, names: list[str]) -> None:
    penalties = model.state.path.penalties
    for line in slopes.T[len(names) :]:
        axes.plot(penalties, line, color=figures.GREY, lw=0.7, alpha=0.6)
    named = [axes.plot(penalties, slopes[:, k], color=figures.colour(k))[0] for k in range(len(names))]
    axes.axvline(model.penalty, color=figures.ORANGE, lw=1.2, ls="--")
    if named:
        figures.legend(axes, named, names, beside=True)
    figures.name_axes(axes, "penalty", "coefficient for one sd", "Coefficients along the path")
