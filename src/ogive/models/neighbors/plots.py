"""The picture of a neighbour model's tuning."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ogive.core import figures
from ogive.models.neighbors.words import error_name, scheme

if TYPE_CHECKING:
    from ogive.models.neighbors.knn import Neighbors


def error_curves(model: Neighbors) -> Figure:
    """A panel for each distance and a line for each kernel, with the chosen setting ringed."""
    tried, errors = model.state.settings, model.errors
    figure, panels = figures.panels(1, len(tried.distances), width=3.6 + 2.2 * len(tried.distances))
    for axes, distance, curves in zip(panels, tried.distances, errors, strict=True):
        lines = [axes.plot(tried.ks, curve, color=figures.colour(i), lw=1.4)[0] for i, curve in enumerate(curves)]
        if distance == model.distance:
            axes.scatter(model.k, errors.min(), s=90, facecolors="none", edgecolors=figures.INK, zorder=3)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        if axes is panels[0]:
            figures.name_axes(axes, "k", f"{error_name(model)}, {scheme(model)}", distance.capitalize())
            figures.legend(axes, lines, tried.kernels)
        else:
            axes.sharey(panels[0])
            figures.name_axes(axes, "k", "", distance.capitalize())
    panels[0].autoscale()
    return figure
