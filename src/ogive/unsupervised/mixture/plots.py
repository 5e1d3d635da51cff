"""The components over the rows, beside the criterion of every fit tried."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ogive.core import figures
from ogive.core.arrays import Floats
from ogive.unsupervised.clusters import Plane, draw_clusters
from ogive.unsupervised.mixture.words import structure_of

if TYPE_CHECKING:
    from ogive.unsupervised.mixture.result import Mixture

_FEW_COLUMNS, _MOST_LEVELS = 6, 20


def overview(model: Mixture) -> Figure:
    compared = len(model.state.trials) > 1
    figure, axes = figures.panels(1, 1 + compared, width=9.5 if compared else 6.0, height=4.2)
    numbers = len(model.state.selection.numeric)
    (_ellipses if numbers > 1 else _densities if numbers else _levels)(axes[0], model)
    if compared:
        _criteria(axes[1], model)
    return figure


def _ellipses(axes: Axes, model: Mixture) -> None:
    """On the two columns that differ most or, of many, their principal components. Gaps are at expected values."""
    state, means = model.state, model.profiles.means
    names, rows, labels = state.selection.numeric, None, None
    if model.own_rows is not None:
        rows = state.scale.restore(model.encoded.posterior(state.fit, fill=True).filled)
        labels = model.posterior.shares.argmax(axis=1)
    if rows is not None and len(names) > _FEW_COLUMNS:
        plane = Plane.of(names, rows)
    else:
        a, b = sorted(model.profiles.telling(2))
        plane = Plane(np.zeros(len(names)), np.equal.outer(range(len(names)), (a, b)) * 1.0, (names[a], names[b]))
    draw_clusters(axes, plane, rows, labels, means)
    along, fit = plane.axes * state.scale.sds[:, None], state.fit
    for c, centre in enumerate(plane.place(means)):
        spread = along.T @ (fit.spreads[c] @ along if fit.shape.full else fit.spreads[c] * along)
        axes.plot(*(centre + _outline(spread)).T, color=figures.colour(c), lw=1.3)
    figures.name_axes(axes, *plane.names, "Components, with 95% ellipses")


def _outline(covariance: Floats) -> Floats:
    sds = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    lag = math.acos(np.clip(covariance[0, 1] / sds[0] / sds[1], -1, 1))
    return np.asarray(
        math.sqrt(-2 * math.log(0.05)) * sds * np.cos(np.linspace(0, 2 * math.pi, 121)[:, None] - [0, lag])
    )


def _densities(axes: Axes, model: Mixture) -> None:
    name, means, sds = model.state.selection.numeric[0], model.means.to_numpy(), model.sds.to_numpy()
    if model.own_rows is not None:
        column = model.rows.numbers(name, "a plot")
        known = column[~np.isnan(column)]
        values = np.unique(known)
        # Rounded values get a bar each, since bars that hold one value or two by turns would show false gaps.
        step = float(np.diff(values).min())
        bars = round(float(np.ptp(values)) / step) + 1
        edges = values[0] + step * (np.arange(bars + 1) - 0.5) if bars <= 60 else min(40, 4 + len(known) // 4)
        heights, edges = np.histogram(known, edges, density=True)
        figures.bins(axes, edges, heights, figures.GREY)
    x = np.unique(means + sds * np.linspace(-3.5, 3.5, 141))
    heights = (
        model.state.fit.weights[:, None] * np.exp(-(((x - means) / sds) ** 2) / 2) / (sds * math.sqrt(2 * math.pi))
    )
    lines = [axes.plot(x, own, color=figures.colour(c), lw=2)[0] for c, own in enumerate(heights)]
    if model.k > 1:
        lines = [*lines[:9], *axes.plot(x, heights.sum(axis=0), color=figures.INK, lw=1, ls="--")]
        figures.legend(axes, lines, [*range(1, len(lines)), "together"])
    figures.name_axes(axes, name, "density", "Components")


def _levels(axes: Axes, model: Mixture) -> None:
    names = [f"{name}: {level}" for name, levels in model.state.selection.levels.items() for level in levels]
    chances = model.state.fit.chances
    shown = np.sort(np.argsort(-np.ptp(chances, axis=0), kind="stable")[:_MOST_LEVELS])
    places = np.arange(len(shown))
    dots = [axes.scatter(own[shown], places, color=figures.colour(c), alpha=0.8) for c, own in enumerate(chances)][:10]
    axes.set_yticks(places, [figures.label(names[level], 28) for level in shown])
    axes.set(xlim=(-0.04, 1.04), ylim=(len(shown) - 0.5, -0.5))
    axes.grid(axis="y", color=figures.GREY, alpha=0.2)
    figures.legend(axes, dots, range(1, len(dots) + 1), beside=True)
    figures.name_axes(axes, "chance within the component", "", "Components")


def _criteria(axes: Axes, model: Mixture) -> None:
    trials, lines = model.state.trials, {}
    for structure, dash in (("full", "-"), ("diagonal", "--"), ("spherical", ":")):
        if own := [trial for trial in trials if trial.covariance == structure]:
            points = [trial.k for trial in own], [model.score_of(trial) for trial in own]
            (lines[structure],) = axes.plot(*points, dash, marker="o", ms=3.5, color=figures.INK, lw=1.2)
    axes.scatter(model.k, model.score_of(model.state.chosen), s=130, color="none", edgecolors=figures.ORANGE, lw=2)
    if structure_of(model, model.state.chosen):
        figures.legend(axes, list(lines.values()), list(lines))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figures.name_axes(axes, "components", model.options.criterion.upper(), "Every fit tried: lower is better")
