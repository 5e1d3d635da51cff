"""The pictures of a learning curve, and of bias and variance."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.assess.curves.world import World
from ogive.core import figures
from ogive.core.arrays import Floats, Indices
from ogive.core.figures import BLUE, GREY, ORANGE
from ogive.core.wording import number

MOST_REFITS = 20


def scores_by_rows(table: pd.DataFrame, baseline: float, metric: str) -> Figure:
    figure, (axes,) = figures.panels()
    lines = [
        *axes.plot(table.index, table["held_out"], "o-", color=BLUE, ms=4),
        *axes.plot(table.index, table["training"], "o-", color=ORANGE, ms=4),
        axes.axhline(baseline, color=GREY, lw=1, ls=":"),
    ]
    axes.set_ylim(axes.get_ylim())  # A wild interval at the smallest size must not flatten the curves.
    axes.fill_between(table.index, table["lower"], table["upper"], color=BLUE, alpha=0.15, lw=0)
    figures.legend(axes, lines, ["held-out rows", "training rows", "baseline"])
    figures.name_axes(axes, "training rows", metric, "Learning curve")
    return figure


def sources_of_error(world: World, rows: Indices, fits: Floats, parts: dict[str, float]) -> Figure:
    figure, (left, right) = figures.panels(1, 2, width=8.0, height=3.3)
    _refits(left, world, rows, fits)
    bars = right.bar(list(parts), list(parts.values()), 0.6, color=[ORANGE, BLUE, GREY])
    right.bar_label(bars, list(map(number, parts.values())), fontsize=9)
    right.margins(y=0.12)
    loss = "Brier score" if world.sample.response.classes else "squared error"
    figures.name_axes(right, "", loss, "Sources of error")
    return figure


def _refits(axes: Axes, world: World, rows: Indices, fits: Floats) -> None:
    """Curves along the one numeric column, if that is all there is, or else points against the truth."""
    sample, truth, response = world.sample, world.truth[rows], world.sample.response
    what = f"chance of {response.quoted(response.event)}" if response.classes else response.label
    if response.classes:
        truth, fits = truth[:, response.event], fits[:, :, response.event]
    is_curve = list(sample.design.inputs.values()) == ["number"]
    name = next(iter(sample.design.inputs)) if is_curve else f"true {what}"
    along = sample.table.numbers(name, "the plot")[rows] if is_curve else truth
    order = np.argsort(along)
    style = "-" if is_curve else "."
    x = along[order]
    lines = [
        axes.plot(x, fits[:MOST_REFITS, order].T, style, color=GREY, lw=0.6, ms=2, alpha=0.4, rasterized=True)[0],
        *axes.plot(x, fits.mean(axis=0)[order], style, color=BLUE, lw=1.8, ms=3),
        *axes.plot(x, truth[order], "--", color=ORANGE, lw=1.8),
    ]
    figures.legend(axes, lines, ["single refits", "their mean", "the truth"])
    figures.name_axes(axes, name, f"predicted {what}", "Refits against the truth")
