"""Pictures of distributions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.core.errors import ModelError
from ogive.core.figures import BLUE, GREY, ORANGE, bins, colour, label, legend, name_axes, panels, scatter

if TYPE_CHECKING:
    import pandas as pd

    from ogive.probability.distribution import Distribution
    from ogive.probability.multivariate import MultivariateNormal

DRAWS, MOST_BARS, MOST_VARIABLES = 20_000, 12, 4


def distribution_plot(variable: Distribution) -> Figure:
    figure, (left, right) = panels(1, 2, width=8.5, height=3.2)
    tail = 0.001 if variable.tail_index > 4 else 0.02
    if variable.is_known:
        low, high = variable.quantile([tail, 1 - tail])
        margin = 0.06 * (high - low) or 1.0
        x = np.linspace(low - margin, high + margin, 1000)
        right.plot(x, variable.cdf(x), color=BLUE, drawstyle="steps-post" if variable.is_discrete else "default")
    else:
        x = np.sort(variable.sample(DRAWS))[int(tail * DRAWS) : -int(tail * DRAWS)]
        right.plot(x, np.linspace(tail, 1 - tail, len(x)), color=BLUE)
    try:
        _density(left, variable, x)
    except ModelError:
        heights, edges = np.histogram(variable.sample(DRAWS), 60, (x[0], x[-1]))
        bins(left, edges, heights / DRAWS)
        name_axes(left, "x", f"Share of {DRAWS:,} draws")
    left.set_ylim(bottom=0)
    figure.suptitle(label(variable.label, 90), x=0.01, ha="left", fontsize=10.5, fontweight="bold")
    name_axes(right, "x", "P(X ≤ x)")
    return figure


def _density(axes: Axes, variable: Distribution, x: np.ndarray) -> None:
    if variable.is_discrete:
        x = np.unique(variable.quantile(np.linspace(0.0005, 0.9995, 1000)))
        axes.vlines(x, 0, variable.pdf(x), color=BLUE, lw=2 if len(x) < 60 else 0.6)
        axes.scatter(x, variable.pdf(x), color=BLUE, s=18 if len(x) < 60 else 2)
    else:
        heights = np.nan_to_num(variable.pdf(x), posinf=np.nan)
        axes.plot(x, heights, color=BLUE)
        axes.fill_between(x, heights, color=BLUE, alpha=0.15, lw=0)
    name_axes(axes, "x", "P(X = x)" if variable.is_discrete else "density")


def ellipse_plot(model: MultivariateNormal, rows: np.ndarray | None) -> Figure:
    """Each pair of the first few variables, with the ellipses that hold 50% and 95%."""
    size = min(len(model.names), MOST_VARIABLES) - 1
    figure, grid = panels(size, size, width=2.6 + 2 * size, height=2 + 2 * size)
    for position, axes in enumerate(grid):
        down, across = position // size + 1, position % size
        if across >= down:
            axes.set_visible(False)
            continue
        if rows is not None:
            scatter(axes, rows[:, across], rows[:, down], GREY)
        pair = [model.names[across], model.names[down]]
        for level, tint in ((0.5, ORANGE), (0.95, BLUE)):
            axes.plot(*model.ellipse(level, variables=pair).T, color=tint)
        name_axes(axes, pair[0], pair[1], "" if position else "50% and 95% ellipses")
    return figure


def joint_plot(shares: pd.DataFrame) -> Figure:
    """Bars of probability for the commonest values of the rows' variable, split by the columns'."""
    shares = shares.loc[
        shares.index.isin(shares.sum(axis=1).nlargest(MOST_BARS).index),
        shares.columns.isin(shares.sum().nlargest(8).index),
    ]
    figure, (axes,) = panels()
    places, width = np.arange(len(shares)), 0.8 / shares.shape[1]
    bars = [
        axes.bar(places - 0.4 + (k + 0.5) * width, shares.iloc[:, k], width, color=colour(k))
        for k in range(shares.shape[1])
    ]
    axes.set_xticks(places, [label(value, 14) for value in shares.index])
    axes.margins(y=0.25)
    if shares.columns.name is not None:
        legend(axes, bars, [f"{shares.columns.name} = {value}" for value in shares.columns])
    name_axes(axes, shares.index.name, "probability", "Joint probabilities")
    return figure
