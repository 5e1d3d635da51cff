"""Pictures of a fitted distribution, and of estimators compared."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.core import figures
from ogive.core.arrays import Floats, spaced
from ogive.inference.estimation.estimators import EstimatorComparison
from ogive.inference.estimation.fitted import Candidate, FittedDistribution
from ogive.inference.simulation.plots import histogram


def estimators_plot(result: EstimatorComparison) -> Figure:
    figure, (spread, error) = figures.panels(1, 2, width=9)
    places = np.arange(len(result.names))
    tints = [figures.colour(k) for k in range(len(places))]
    low, q1, q3, high = np.quantile(result.drawn[-1], [0.025, 0.25, 0.75, 0.975], axis=0)
    spread.hlines(places, low, high, colors=tints, lw=1.5)
    spread.hlines(places, q1, q3, colors=tints, lw=9, alpha=0.5)
    spread.scatter(result.drawn[-1].mean(axis=0), places, color=tints, zorder=3)
    spread.axvline(result.truth, color=figures.INK, lw=1)
    _name_rows(spread, result.names)
    figures.name_axes(spread, "estimate: mean, middle 50% and 95%", title=f"Around the truth, n = {result.n:,}")
    (_error_by_size if len(result.study.sizes) > 1 else _error_in_parts)(error, result)
    return figure


def _name_rows(axes: Axes, names: tuple[str, ...]) -> None:
    figures.name_rows(axes, names, 20)
    axes.set_ylim(top=-1)  # Room for a legend.


def _error_by_size(axes: Axes, result: EstimatorComparison) -> None:
    curves = result.table()["mse"].replace(0, np.nan).to_numpy().reshape(len(result.names), -1)
    lines = [axes.plot(result.study.sizes, curve, "o-", color=figures.colour(k))[0] for k, curve in enumerate(curves)]
    axes.set(xscale="log", yscale="log" if np.isfinite(curves).any() else "linear")
    figures.legend(axes, lines, result.names)
    figures.name_axes(axes, "sample size", title="Mean squared error")


def _error_in_parts(axes: Axes, result: EstimatorComparison) -> None:
    variance, bias = result.table()[["variance", "bias"]].to_numpy().T
    bars = [
        axes.barh(range(len(bias)), variance, 0.5, color=figures.GREY),
        axes.barh(range(len(bias)), bias**2, 0.5, variance, color=figures.INK),
    ]
    _name_rows(axes, result.names)
    figures.legend(axes, bars, ["variance", "squared bias"])
    figures.name_axes(axes, title="Mean squared error")


def fit_plot(result: FittedDistribution) -> Figure:
    y, best = np.sort(result.sample.values), result.candidates[0].family
    figure, (bars, quantiles) = figures.panels(1, 2, width=8.5)
    _under_fits(bars, y, result.candidates[:3])
    figures.name_axes(bars, result.sample.name, "share of values", "Sample and fit")
    ranks = spaced(result.n, 500)
    figures.scatter(quantiles, result.distribution.quantile((ranks + 0.5) / result.n), y[ranks])
    quantiles.axline((y[result.n // 2],) * 2, slope=1, color=figures.GREY, lw=1)
    figures.name_axes(quantiles, f"{best.label} quantile", result.sample.name, "Quantile against quantile")
    return figure


def _under_fits(axes: Axes, y: Floats, fits: tuple[Candidate, ...]) -> None:
    width, whole = histogram(axes, y, tint=figures.GREY), fits[0].family.is_discrete
    x = np.linspace(*axes.get_xlim(), 300)
    x = np.unique(np.round(x[x >= 0])) if whole else x
    marker = "." if whole and len(x) < 40 else ""
    lines = []
    for k, candidate in enumerate(fits):
        lines += axes.plot(x, width * candidate.fit.distribution.pdf(x), color=figures.colour(k), marker=marker)
    axes.set_ylim(0, min(axes.get_ylim()[1], 2 * max(bar.get_height() for bar in axes.containers[0])))
    figures.legend(axes, lines, [candidate.family.label for candidate in fits])
