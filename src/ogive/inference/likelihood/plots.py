"""A fitted density over its sample, and the likelihood around its peak."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.core.figures import BLUE, GREY, ORANGE, bins, name_axes, panels
from ogive.inference.likelihood.objective import Objective
from ogive.inference.likelihood.uncertainty import Estimate

MOST_CURVES = 3


def likelihood_plot(objective: Objective, estimate: Estimate, name: str) -> Figure:
    curves = min(len(estimate.theta), MOST_CURVES)
    figure, (first, *rest) = panels(1, 1 + curves, width=3.6 + 3 * curves, height=3.2)
    _over_sample(first, objective, estimate)
    name_axes(first, name, "probability" if objective.support.is_discrete else "density", "Sample and fit")
    for k, axes in enumerate(rest):
        centre = estimate.theta[k]
        reach = 1.5 * np.nan_to_num(max(estimate.upper[k] - centre, centre - estimate.lower[k]), posinf=1)
        grid = centre + reach * np.linspace(-1, 1, 61)
        thetas = np.tile(estimate.theta, (len(grid), 1))
        thetas[:, k] = grid
        axes.plot(grid, -objective.losses(thetas), color=BLUE)
        axes.scatter(centre, -estimate.loss, color=ORANGE, zorder=3)
        axes.locator_params("x", nbins=4)
        title = "Others held at their estimates" if len(estimate.theta) > 1 and not k else ""
        name_axes(axes, objective.density.parameters[k], "" if k else "log-likelihood", title)
    return figure


def _over_sample(axes: Axes, objective: Objective, estimate: Estimate) -> None:
    low, high = objective.quantiles([0.002, 0.998])
    shares, values = objective.counts / objective.n, objective.values(estimate.theta)
    if objective.support.is_discrete and (high - low <= 60 or objective.support.listed):
        x = np.array(objective.support.listed or np.arange(low, high + 1))
        axes.bar(objective.y, shares, color=GREY, alpha=0.5)
        axes.scatter(x, objective.density.at(x, values), color=BLUE, zorder=3, s=20)
        return
    half = max((high - low) / 2, 1e-6 * abs(low)) or 0.5
    edges = (low + high) / 2 + half * np.linspace(-1, 1, min(40, int(objective.n**0.5) + 3))
    heights = np.histogram(objective.y, edges, weights=shares)[0] / np.diff(edges)
    bins(axes, edges, heights, GREY)
    x = np.clip(np.linspace(edges[0], edges[-1], 300), *objective.support.ends(values))
    axes.plot(x, objective.density.at(np.rint(x) if objective.support.is_discrete else x, values), color=BLUE)
    axes.set_ylim(0, min(axes.get_ylim()[1], 2 * heights.max()))
