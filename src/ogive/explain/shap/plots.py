"""The waterfall, beeswarm and dependence plots of Shapley values."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, to_rgba, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ogive.core import figures
from ogive.core.arrays import Floats, thinning
from ogive.core.figures import BLUE, GREY, INK, ORANGE, label, name_axes, name_rows, panels
from ogive.core.wording import number
from ogive.data.columns import Column, Factor, is_missing, level_name
from ogive.data.table import Table
from ogive.explain.dependence import commonest
from ogive.explain.plots import along

MOST_SWARMED, MOST_LEVELS = 600, 12
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [BLUE, "#b0457f", "#f0a030"])


def waterfall(names: Sequence[str], amounts: Sequence[float], base: float, axis: str) -> Figure:
    figure, (axes,) = panels(width=6.8, height=1.3 + 0.32 * len(names))
    ends = base + np.append(0.0, np.cumsum(amounts))
    rows = np.arange(len(names))
    tints = [ORANGE if amount > 0 else BLUE for amount in amounts]
    axes.use_sticky_edges = False
    axes.barh(rows, amounts, 0.66, left=ends[:-1], color=tints)
    axes.vlines(ends[1:-1], rows[:-1], rows[1:], color=GREY, lw=0.8)
    for row, amount in enumerate(amounts):
        text, at = "+" * (amount > 0) + number(amount), (ends[row : row + 2].max(), row)
        axes.annotate(text, at, (4, 0), textcoords="offset points", va="center", fontsize=8.5, color=INK)
    axes.axvline(base, color=GREY, lw=1, ls=":")
    axes.axvline(ends[-1], color=GREY, lw=1, zorder=0)
    axes.margins(x=0.16)
    name_rows(axes, names)
    name_axes(axes, axis, title=f"From {number(base)} on average to {number(ends[-1])}")
    return figure


def _swarm(values: Floats, width: float) -> Floats:
    """Heights that spread out the points of each narrow bin, alternately above and below."""
    bins = pd.Series(np.round(values / (width or 1.0) * 80))
    place = bins.groupby(bins).cumcount().to_numpy()
    return np.asarray((place + 1) // 2 * (-1.0) ** place * 0.38 / max((place.max() + 1) // 2, 5))


def _shades(column: Column) -> Floats:
    """Colours by rank. Categories, which have no rank, and missing values are grey."""
    if isinstance(column, Factor):
        return np.tile(to_rgba(GREY), (len(column), 1))
    ranks = pd.Series(column).rank()
    heights = ((ranks - ranks.min()) / (ranks.max() - ranks.min() or 1.0)).fillna(0.0).to_numpy()
    return np.where(is_missing(column)[:, None], to_rgba(GREY), _LOW_TO_HIGH(heights))


def _key(figure: Figure, axes: Axes, name: str) -> None:
    bar = figure.colorbar(ScalarMappable(cmap=_LOW_TO_HIGH), ax=axes, aspect=30)
    bar.set_ticks([0, 1], labels=["low", "high"], fontsize=9)
    bar.set_label(label(name, 60), fontsize=9, labelpad=-12)


def beeswarm(rows: Table, values: Mapping[str, Floats], axis: str) -> Figure:
    figure, (axes,) = panels(width=6.8, height=max(1.35 + 0.38 * len(values), 3.3))
    shown = thinning(rows.n, MOST_SWARMED)
    width = float(np.ptp(list(values.values())))
    axes.axvline(0, color=GREY, lw=1, zorder=0)
    for row, (name, own) in enumerate(values.items()):
        heights = row + _swarm(own[shown], width)
        shades = _shades(rows.column(name)[shown])
        axes.scatter(own[shown], heights, s=10, c=shades, lw=0, alpha=0.8)
    name_rows(axes, list(values))
    name_axes(axes, axis, title="What each column adds, row by row")
    _key(figure, axes, "value (grey: category or missing)")
    return figure


def _places(column: Factor, most: int) -> tuple[Floats, list[str]]:
    """Each row's place among the commonest levels, the others and the missing, and the places' names."""
    counts, kept = column.counts(), commonest(column, most)
    names = [level_name(column.levels[k]) for k in kept]
    names += ["(other)"] * int(np.count_nonzero(counts) > most)
    places = np.full(len(counts), len(kept))
    places[kept] = np.arange(len(kept))
    return column.lookup(places, len(names), float), names + ["missing"] * int(is_missing(column).any())


def _tints(figure: Figure, axes: Axes, column: Column, name: str) -> Floats:
    if not isinstance(column, Factor):
        _key(figure, axes, name)
        return _shades(column)
    places, names = _places(column, len(figures.PALETTE) - 2)
    figures.legend(axes, [Line2D([], [], ls="", marker="o", color=t) for t in figures.PALETTE[: len(names)]], names)
    return np.asarray(to_rgba_array(figures.PALETTE)[places.astype(int)])


def against_column(rows: Table, name: str, values: Floats, by: str | None, title: str) -> Figure:
    figure, (axes,) = panels()
    shown = thinning(rows.n, figures.MOST_POINTS)
    column, values = rows.column(name)[shown], values[shown]
    tints = BLUE if by is None else _tints(figure, axes, rows.column(by)[shown], by)
    axes.axhline(0, color=GREY, lw=1, zorder=0)
    if isinstance(column, Factor):
        places, names = _places(column, MOST_LEVELS)
        x = places + np.arange(len(places)) * 0.618 % 1 / 2 - 0.25
        axes.set_xticks(range(len(names)), [label(own, 16) for own in names], rotation=30 * (len(names) > 5))
    else:
        x = along(axes, column, rows.kind(name) == "date")
        if len(lacking := values[np.isnan(column)]):
            edge = axes.get_yaxis_transform()
            marks = axes.plot(np.full(len(lacking), 0.01), lacking, "x", color=GREY, ms=4, transform=edge)
            figure.legend(marks, ["missing"], frameon=False, fontsize=9, loc="outside lower left")
    axes.scatter(x, values, s=14, c=tints, lw=0, alpha=0.7)
    name_axes(axes, name, "SHAP value", title)
    return figure
