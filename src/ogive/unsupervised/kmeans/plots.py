"""The clusters, their means, and how k was chosen."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ogive.core import figures
from ogive.core.arrays import Codes, Floats
from ogive.data.partitions.frames import MOST_ROWS_EXAMINED
from ogive.unsupervised.clusters import MOST_SHOWN, Plane, Profiles, draw_clusters
from ogive.unsupervised.kmeans.choice import Choice
from ogive.unsupervised.points import TallPoints

if TYPE_CHECKING:
    from ogive.unsupervised.kmeans.result import KMeans


def draw(fit: KMeans) -> Figure:
    state, profiles = fit.state, fit.profiles
    figure, (left, right) = figures.panels(1, 2, width=10.2, height=4.2)
    if isinstance(fit.own_points, TallPoints):
        codes: Codes | None
        scaled, codes = fit.sample(MOST_ROWS_EXAMINED)
        rows: Floats | None = fit.state.scaling.restore(scaled)
    else:
        rows, codes = None if fit.own_rows is None else fit.points.matrix, fit.own_codes
    plane = Plane.of(profiles.names, profiles.means if rows is None else rows, state.scaling.sds)
    draw_clusters(left, plane, rows, codes, profiles.means)
    figures.name_axes(left, plane.names[0], plane.names[1] or "rows", "Centres" if rows is None else "Clusters")
    if state.choice:
        _choice(right, state.choice)
    else:
        _means(right, profiles)
    return figure


def _choice(axes: Axes, choice: Choice) -> None:
    ks, left = np.array([(trial.k, 1 - trial.explained) for trial in choice.trials]).T
    partings = np.array([bool(trial.valleys) + trial.is_separated for trial in choice.trials])
    axes.plot(ks, left, color=figures.GREY, lw=1, zorder=1)
    fills = {"valleys at every border": figures.BLUE, "at some": figures.GREY, "at none": "white"}
    marks = [
        axes.scatter(ks[partings == parting], left[partings == parting], color=fill, edgecolors=figures.GREY)
        for parting, fill in zip((2, 1, 0), fills.values(), strict=True)
    ]
    chosen = axes.axvline(choice.k, color=figures.ORANGE, lw=1.2, ls="--", zorder=0)
    figures.legend(axes, [*marks, chosen], [*fills, "chosen"])
    axes.set_ylim(0, 1.05)
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figures.name_axes(axes, "k", "variation left within clusters", "Choosing k")


def _means(axes: Axes, profiles: Profiles) -> None:
    columns = profiles.telling(10)
    shown = np.round(profiles.departures[:MOST_SHOWN, columns], 9)
    axes.axvline(0, color=figures.GREY, lw=1)
    marks = [axes.scatter(own, range(len(columns)), color=figures.colour(c), zorder=3) for c, own in enumerate(shown)]
    axes.set_yticks(range(len(columns)), [figures.label(profiles.names[column], 22) for column in columns])
    axes.set_ylim(len(columns) - 0.5, -0.5)
    axes.grid(axis="y", alpha=0.3)
    figures.legend(axes, marks, range(1, len(marks) + 1), beside=True)
    figures.name_axes(axes, "sds from the overall mean", title="Cluster means")
