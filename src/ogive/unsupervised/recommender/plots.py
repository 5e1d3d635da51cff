"""A recommender beside its baselines, and the choice of its penalty."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.core import figures
from ogive.core.arrays import thinning
from ogive.core.wording import compact
from ogive.models.plots import tuning_curve
from ogive.unsupervised.recommender.words import measure

if TYPE_CHECKING:
    from ogive.unsupervised.recommender.result import Recommender


def draw(model: Recommender) -> Figure:
    tuned = model.cv["penalty"].nunique() > 1
    parts = [_standings] * bool(model.verdict.standings) + [_penalties] * tuned + [_long_tail]
    figure, every = figures.panels(1, len(parts), width=1 + 3.2 * len(parts), height=3.2)
    for part, axes in zip(parts, every, strict=True):
        part(axes, model)
    return figure


def _standings(axes: Axes, model: Recommender) -> None:
    table = model.table()
    scores, tints = table.iloc[:, 0], [figures.BLUE, *[figures.GREY] * (len(table) - 1)]
    axes.hlines(table.index, table["lower"], table["upper"], colors=tints, lw=2, alpha=0.6)
    axes.scatter(scores, table.index, color=tints, zorder=3, s=30)
    axes.set_ylim(len(table) - 0.4, -0.6)
    figures.name_axes(axes, f"{measure(model)} (95% interval)", title="On held-out rows")


def _penalties(axes: Axes, model: Recommender) -> None:
    tried = model.cv[model.cv.iloc[:, 0] == model.state.fit.size]
    penalties, errors, std_errors = (tried[name].to_numpy() for name in ("penalty", "error", "std_error"))
    tuning_curve(axes, penalties, errors, std_errors, model.penalty)
    axes.set_xscale("log")
    ticks = penalties[thinning(len(penalties), 5)]
    axes.set_xticks(ticks, [compact(tick) for tick in ticks])
    axes.minorticks_off()
    figures.name_axes(axes, "penalty", "1 - NDCG" if model.implicit else "RMSE", "Choosing the penalty")


def _long_tail(axes: Axes, model: Recommender) -> None:
    counts = np.sort(model.state.known.flipped.counts)[::-1]
    places = np.unique(np.geomspace(1, len(counts), 400).round().astype(int))
    axes.plot(places, counts[places - 1], color=figures.BLUE)
    axes.set_ylim(bottom=0)
    figures.name_axes(axes, "items, most popular first", "users", "How much is known")
