"""Matplotlib figures in one style, made without pyplot and without touching its global settings."""

import io
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import QuadMesh
from matplotlib.colors import same_color, to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text

from ogive.core.arrays import Array, Floats
from ogive.core.wording import printable, shorten

BLUE, ORANGE, GREY, INK = "#1f5f8b", "#d9731a", "#8a949c", "#1d252c"
PALETTE = (BLUE, ORANGE, "#2d9d5f", "#b0457f", "#6f5bb5", "#b8a016", "#3aa7b8", "#8c564b", GREY, INK)
MOST_POINTS = 3000
# Matplotlib's settings are global, and each thread would restore the other's changes.
_ONE_AT_A_TIME = threading.Lock()


class NotebookFigure(Figure):
    """A figure that a notebook can show although pyplot was never imported."""

    def draw(self, renderer: RendererBase) -> None:
        """The page is always white, so the pale default text of a dark Matplotlib style is inked over."""
        usual = matplotlib.rcParams["text.color"]
        if min(to_rgb(usual)) > 0.6:
            on_cells = {text for axes in self.axes if axes.images or axes.findobj(QuadMesh) for text in axes.texts}
            for text in self.findobj(Text):
                if text not in on_cells and same_color(text.get_color(), usual):
                    text.set_color(INK)
        super().draw(renderer)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", facecolor="auto", transparent=False)
        return buffer.getvalue()


def colour(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def label(text: object, width: int = 48) -> str:
    """A user's text made safe for a figure, where a pair of dollar signs would start a formula."""
    return shorten(printable(str(text)), width).replace("$", r"\$")


def panels(rows: int = 1, columns: int = 1, *, width: float = 6.0, height: float = 3.6) -> tuple[Figure, list[Axes]]:
    figure = NotebookFigure(figsize=(width, height), layout="constrained", facecolor="white")
    every: list[Axes] = list(figure.subplots(rows, columns, squeeze=False, subplot_kw={"facecolor": "white"}).flat)
    for axes in every:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(color=GREY, labelcolor=INK, labelsize=9)
        axes.locator_params(nbins=6)
    return figure, every


def small_multiples(count: int) -> tuple[Figure, list[Axes]]:
    """`count` panels, two across, that share their vertical scale."""
    across = min(count, 2)
    down = -(-count // across)
    figure, every = panels(down, across, height=2.25 * down + 0.2)
    for axes in every[count:]:
        axes.set_axis_off()
    for axes in every[1:count]:
        axes.sharey(every[0])
    for axes in every:
        axes.locator_params(axis="x", nbins=4)
    return figure, every[:count]


def name_levels(axes: Axes, levels: Sequence[str]) -> None:
    """Levels along the x axis, at 0, 1, 2 and so on."""
    slanted, names = sum(map(len, levels)) > 22, [label(level, 12) for level in levels]
    axes.set_xticks(range(len(levels)), names, rotation=40 * slanted, ha="right" if slanted else "center")
    axes.set_xlim(-0.5, len(levels) - 0.5)


def name_rows(axes: Axes, names: Sequence[object], width: int = 48) -> None:
    """Names down the y axis, at 0, 1, 2 and so on from the top."""
    axes.set_yticks(range(len(names)), [label(name, width) for name in names])
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)


def name_axes(axes: Axes, x: object = "", y: object = "", title: object = "") -> None:
    axes.set_xlabel(label(x, 70), color=INK)
    axes.set_ylabel(label(y), color=INK)
    axes.set_title(label(title, 70), loc="left", fontsize=10.5, fontweight="bold", color=INK)


def legend(axes: Axes, handles: Sequence[Any], names: Sequence[object], *, beside: bool = False) -> None:
    # The space keeps a name that starts with an underscore, which Matplotlib would leave out.
    texts = [f" {label(name, 24)}" for name in names]
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if beside else {}
    axes.legend(handles, texts, frameon=False, fontsize=9, **place)


def scatter(axes: Axes, x: Floats, y: Floats, tint: str = BLUE) -> Any:
    """A cloud of points, thinned evenly so that a large table still draws quickly."""
    step = -(-len(x) // MOST_POINTS) or 1
    many = len(x) > 300
    return axes.scatter(
        x[::step], y[::step], s=7 if many else 18, color=tint, alpha=0.35 if many else 0.7, lw=0, rasterized=many
    )


def bins(axes: Axes, edges: Floats, heights: Array, tint: str = BLUE) -> None:
    """A histogram of heights already counted. Give it GREY when a fitted curve goes over it."""
    strength = 0.4 if tint == GREY else 0.65
    axes.bar(edges[:-1], heights, np.diff(edges), align="edge", color=tint, alpha=strength, ec="white", lw=0.4)


def interval_chart(
    names: Sequence[object],
    values: Sequence[float] | Floats,
    lower: Sequence[float] | Floats,
    upper: Sequence[float] | Floats,
    *,
    axis: str,
    title: str,
    reference: float | None = 0.0,
    tints: Sequence[str] | str = BLUE,
) -> Figure:
    """One row for each name, from the top down, with a dot on its value and a line over its interval."""
    figure, (axes,) = panels(height=1.15 + 0.3 * max(len(names), 2))
    rows = range(len(names))
    if reference is not None:
        axes.axvline(reference, color=GREY, lw=1)
    axes.hlines(rows, lower, upper, colors=tints, lw=2, alpha=0.6)
    axes.scatter(values, rows, color=tints, zorder=3, s=30)
    name_rows(axes, names, 28)
    name_axes(axes, axis, title=title)
    return figure


def as_svg(figure: Figure) -> bytes:
    """The figure as SVG whose text is text, so that the browser's fonts serve every script."""
    buffer = io.BytesIO()
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "ogive"}
    with _ONE_AT_A_TIME, matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return buffer.getvalue()
