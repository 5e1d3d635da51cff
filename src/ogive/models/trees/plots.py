"""Pictures of a tree."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from ogive.core import figures
from ogive.core.errors import ModelError
from ogive.models.plots import tuning_curve

if TYPE_CHECKING:
    from ogive.models.trees.tree import Tree

MOST_LEAVES_DRAWN = 16
INCHES_A_LETTER = 0.072


def _tint(model: Tree, node: int) -> tuple[float, ...]:
    values = model.state.values
    if len(model.classes) > 2:
        return to_rgba(figures.colour(int(values[node].argmax())), 0.1 + 0.3 * values[node].max())
    heights = values[:, model.response.event if model.classes else 0]
    return tuple(colormaps["Blues"](0.03 + 0.5 * (heights[node] - heights.min()) / (np.ptp(heights) or 1.0)))


def drawing(model: Tree) -> Figure:
    """From left to right, with a line for each leaf, so that the text stays level and never overlaps."""
    places = model.top(MOST_LEAVES_DRAWN)
    texts = {place.number: figures.label(place.path[-1].words(3), 48) if place.path else "" for place in places}
    across, down = ({1: 0.15}, {place.number: float(k) for k, place in enumerate(p for p in places if p.is_leaf)})
    leaves = len(down)
    for place in places[1:]:
        longest = max(len(texts[place.number]), len(texts[place.number ^ 1]))
        across[place.number] = across[place.number // 2] + 0.2 + INCHES_A_LETTER * longest
    for place in reversed(places):
        if not place.is_leaf:
            down[place.number] = (down[2 * place.number] + down[2 * place.number + 1]) / 2
    width = max(max(across.values()) + 2.1, 4.5)
    figure, (axes,) = figures.panels(width=width, height=0.7 + 0.42 * leaves)
    axes.plot([0, across[1]], [down[1]] * 2, color=figures.GREY, lw=1.2)
    for place in places:
        x, y, parent = across[place.number], down[place.number], place.number // 2
        if parent:
            axes.plot([across[parent], across[parent], x], [down[parent], y, y], color=figures.GREY, lw=1.2)
            axes.text(
                across[parent] + 0.06, y - 0.06, texts[place.number], fontsize=8.5, va="bottom", color=figures.INK
            )
        if place.is_leaf:
            said = figures.label(model.describe_node(place.node), 34) + " ..." * bool(
                model.state.nodes.links[place.node, 1]
            )
            box = {"boxstyle": "round,pad=0.3", "facecolor": _tint(model, place.node), "edgecolor": "none"}
            axes.text(x + 0.04, y, said, fontsize=8.5, va="center", color=figures.INK, bbox=box)
    axes.set(xlim=(0, width - 0.1), ylim=(leaves - 0.5, -0.8))
    axes.set_axis_off()
    cut = f" (top {leaves} of {model.leaves:,} leaves)" if leaves < model.leaves else ""
    figures.name_axes(axes, title=f"{model.response.label}{cut}")
    return figure


def size_curve(model: Tree) -> Figure:
    table = model.cv.dropna()
    if table.empty:
        raise ModelError("The tree's size was fixed, so nothing was cross-validated. Leave leaves= out.")
    figure, (axes,) = figures.panels()
    tuning_curve(
        axes, table["leaves"].to_numpy(), table["error"].to_numpy(), table["std_error"].to_numpy(), model.leaves
    )
    axes.set_xscale("log" if table["leaves"].max() > 50 else "linear")
    error = "share misclassified" if model.options.metric == "class" else "deviance per row"
    figures.name_axes(axes, "leaves", error, "Cross-validated error")
    return figure
