"""The scree plot and the biplot."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ogive.core import figures
from ogive.core.arrays import Floats
from ogive.core.errors import ModelError
from ogive.core.wording import percent
from ogive.unsupervised.components.words import telling_columns

if TYPE_CHECKING:
    from ogive.unsupervised.components.pca import PrincipalComponents

_MOST_BARS, _MOST_ARROWS = 20, 12


def draw(fit: PrincipalComponents, kind: str) -> Figure:
    if kind == "biplot" and fit.components < 2:
        raise ModelError('A biplot needs two components, and this has one. Use plot("scree"), or keep more.')
    parts = [part for part in (_scree, _biplot)[: fit.components] if kind in ("both", part.__name__[1:])]
    figure, every = figures.panels(1, len(parts), width=1.4 + 4.4 * len(parts), height=4.2)
    for part, axes in zip(parts, every, strict=True):
        part(axes, fit)
    return figure


def bars(axes: Axes, heights: Floats, kept: int) -> None:
    """A bar for each of the first values, numbered from 1, with those past `kept` in grey."""
    heights = heights[: max(_MOST_BARS, min(kept + 5, 100))]
    tints = [figures.BLUE if place < kept else figures.GREY for place in range(len(heights))]
    axes.bar(np.arange(1, len(heights) + 1), heights, color=tints)
    axes.set_xlim(0.4, len(heights) + 0.6)
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))


def _scree(axes: Axes, fit: PrincipalComponents) -> None:
    spectrum = fit.state.spectrum
    bars(axes, spectrum.variances / spectrum.total, fit.findings.featured)
    noise = fit.findings.advice.noise[: len(axes.patches)] / spectrum.total
    line = axes.plot(np.arange(1, len(noise) + 1), noise, "o-", color=figures.ORANGE, ms=3)
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    axes.margins(y=0.15)
    figures.legend(axes, line, ["shuffled columns"])
    figures.name_axes(axes, "component", "share of the variance", "Scree plot")


def _biplot(axes: Axes, fit: PrincipalComponents) -> None:
    spectrum = fit.state.spectrum
    columns = telling_columns(fit, 2, _MOST_ARROWS if len(spectrum.sds) <= _MOST_ARROWS else 8)
    tips = spectrum.directions[columns, :2] * np.sqrt(spectrum.variances[:2])
    if fit.own_rows is not None:
        scores = fit.scaled(fit.points.matrix[fit.sampled]) @ spectrum.directions[:, :2]
        figures.scatter(axes, scores[:, 0], scores[:, 1], figures.GREY)
        tips *= 0.85 * np.quantile(np.hypot(*scores.T), 0.99) / (np.hypot(*tips.T).max() or 1.0)
    axes.update_datalim([*tips * (1.55, 1.2), (0, 0)])
    axes.autoscale_view()
    spots = _apart(tips, float(np.ptp(axes.get_ylim())) / 22)
    for column, tip, spot in zip(columns, tips, spots, strict=True):
        axes.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": figures.BLUE, "shrinkA": 0})
        name, side = figures.label(fit.state.intake.names[column], 18), "left" if tip[0] >= 0 else "right"
        axes.text(tip[0], spot, f" {name} ", ha=side, va="center", fontsize=8.5, color=figures.INK)
    x, y = (f"{name} ({percent(round(share, 9))})" for name, share in fit.proportions.iloc[:2].items())
    figures.name_axes(axes, x, y, "Biplot")


def _apart(tips: Floats, room: float) -> Floats:
    """Heights for the arrows' names, moved so that those on one side do not overlap."""
    heights = tips[:, 1].copy()
    for side in (tips[:, 0] >= 0, tips[:, 0] < 0):
        order = np.flatnonzero(side)[np.argsort(heights[side])]
        if len(order):
            steps = room * np.arange(len(order))
            lowered = heights[order] - steps
            heights[order] = steps + (np.maximum.accumulate(lowered) + np.minimum.accumulate(lowered[::-1])[::-1]) / 2
    return heights
