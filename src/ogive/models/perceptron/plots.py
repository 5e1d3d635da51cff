"""Pictures of a perceptron's run and of PAC guarantees."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from ogive.core import figures
from ogive.core.arrays import Floats
from ogive.core.wording import compact
from ogive.models.perceptron.learning import Lesson

if TYPE_CHECKING:
    from ogive.models.perceptron.model import Perceptron


def learning_and_margins(model: Perceptron) -> Figure:
    lesson, history, shown = Lesson.of(model.sample, model.options), model.state.history, len(figures.PALETTE)
    figure, (left, right) = figures.panels(1, 2, width=7.0, height=3.2)
    left.plot(np.arange(1, len(history) + 1), history, color=figures.BLUE, lw=1, marker="o" * (len(history) < 30), ms=4)
    left.set_ylim(bottom=0)
    for axis in (left.xaxis, left.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))
    figures.name_axes(left, "pass", "mistakes", "Learning")
    y, distances, binary = lesson.y, lesson.distances(model.state.weights), model.response.is_binary
    if binary:  # Each class is then drawn on its own side.
        distances *= lesson.rows[:, 0]
    width = np.abs(distances).max() / 16 or 1
    edges = np.arange(np.floor(distances.min() / width), np.floor(distances.max() / width) + 2) * width
    handles = [
        right.stairs(*np.histogram(distances[y == k], edges), color=figures.colour(k), alpha=0.5, fill=True)
        for k in range(min(len(model.classes), shown))
    ]
    right.margins(y=0.3)
    right.axvline(0, ymax=0.8, color=figures.INK, lw=1)
    figures.legend(right, handles, model.classes[:shown])
    across = "distance from the boundary" if binary else "distance inside its class's region"
    figures.name_axes(right, across, "rows", "Margins")
    return figure


def rows_against_error(epsilons: Floats, rows: Floats, epsilon: float, needed: float) -> Figure:
    figure, (axes,) = figures.panels()
    axes.loglog(epsilons, rows, color=figures.BLUE)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(lambda tick, _: compact(tick))
    axes.minorticks_off()
    axes.scatter(epsilon, needed, color=figures.ORANGE, zorder=3)
    figures.name_axes(axes, "epsilon, the error allowed", "rows that are enough", "The price of accuracy")
    return figure


def simulated_errors(errors: Floats, epsilon: float) -> Figure:
    figure, (axes,) = figures.panels()
    width = epsilon / max(round(30 * epsilon / max(errors.max(), epsilon)), 1)
    heights, edges = np.histogram(errors, np.arange(errors.max() // width + 2) * width)
    figures.bins(axes, edges, heights)
    figures.legend(axes, [axes.axvline(epsilon, color=figures.ORANGE, ls="--")], ["epsilon"])
    figures.name_axes(axes, "error on the population", "samples", "The error of the rule learnt from each sample")
    return figure
