"""Histograms, boxplots, bars and scatters of a table's columns."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.core.arrays import Floats, thinning
from ogive.core.figures import BLUE, GREY, INK, ORANGE, bins, colour, label, name_axes, name_rows, panels, scatter
from ogive.inference.description.shape import box_of
from ogive.inference.hypothesis.straightness import pearson_r
from ogive.inference.moments import is_constant, mean_and_sd

MOST_BOXES = 24
MOST_PANELS = 16
MOST_BARS = 10
MOST_IN_HEATMAP = 30


def name_ticks(axes: Axes, names: Sequence[str]) -> None:
    crowded = len(names) * max(map(len, names)) > 36
    axes.set_xticks(range(len(names)), names, rotation=40 * crowded, ha="right" if crowded else "center")


def _draw_box(axes: Axes, ordered: Floats, position: float, width: float, *, flat: bool = False) -> None:
    box = box_of(ordered)
    far = np.unique(box.outliers)
    fliers = np.append(far[thinning(len(far), 300)], far[-1]) if len(far) else far
    ends = dict(zip(("q1", "q3", "whislo", "whishi"), (*box.hinges, *box.whiskers), strict=True))
    axes.bxp(
        [{"med": box.median, "fliers": fliers, **ends}],
        [position],
        widths=width,
        orientation="horizontal" if flat else "vertical",
        manage_ticks=False,
        showcaps=False,
        boxprops={"color": BLUE},
        whiskerprops={"color": BLUE},
        medianprops={"color": INK, "lw": 2},
        flierprops={"marker": "o", "ms": 3.5, "mec": BLUE, "alpha": 0.6},
    )


def boxes(axes: Axes, samples: Sequence[Floats], names: Sequence[str]) -> None:
    """Boxplots side by side. A small sample also shows each of its values."""
    for position, values in enumerate(samples[:MOST_BOXES]):
        if len(values):
            _draw_box(axes, np.sort(values), position, 0.45)
        if len(values) <= 60:
            spread = 0.3 * (np.arange(len(values)) * 0.618 % 1 - 0.5)
            axes.scatter(position + spread, values, s=9, color=BLUE, alpha=0.4, lw=0)
    name_ticks(axes, [label(name, 16) for name in names[:MOST_BOXES]])
    axes.set_xlim(-0.6, min(len(samples), MOST_BOXES) - 0.4)


def histogram(axes: Axes, values: Floats) -> None:
    """A histogram over its boxplot. Whole numbers in a short range get a bar each."""
    ordered = np.sort(values)
    low, high = float(ordered[0]), float(ordered[-1])
    if high - low <= 30 and max(-low, high) < 1e9 and (values == np.floor(values)).all():
        edges = np.arange(low - 0.5, high + 1)
    else:
        pad = abs(low) / 100 * is_constant(low, high)
        edges = np.unique(np.linspace(low - pad, high + pad, min(max(round(2 * len(values) ** (1 / 3)), 6), 50) + 1))
    counts = np.diff(ordered.searchsorted(edges[:-1]), append=len(ordered))
    bins(axes, edges, counts)
    _draw_box(axes, ordered, -0.12 * counts.max(), 0.11 * counts.max(), flat=True)
    axes.set_ylim(-0.24 * counts.max(), 1.05 * counts.max())
    axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= counts.max() and tick % 1 == 0])
    axes.locator_params(axis="x", nbins=4)


def bars(axes: Axes, counts: "pd.Series[int]") -> None:
    shown = counts if len(counts) <= MOST_BARS else counts.nlargest(MOST_BARS)
    axes.barh(range(len(shown)), shown.to_numpy(), color=BLUE, alpha=0.65)
    axes.set_yticks(range(len(shown)), [label(name, 14) for name in shown.index])
    axes.invert_yaxis()


def stacked_shares(axes: Axes, counts: pd.DataFrame) -> None:
    """For each row of a table, a bar divided among its columns. Past nine, the rarest columns are merged."""
    counts = counts.iloc[:MOST_BOXES]
    names, cells = list(counts.columns), counts.to_numpy(float)
    if len(names) > 9:
        order = np.argsort(-cells.sum(axis=0), kind="stable")
        names = [*(names[k] for k in order[:8]), "(others)"]
        cells = np.column_stack([cells[:, order[:8]], cells[:, order[8:]].sum(axis=1)])
    shares = 100 * cells / np.maximum(cells.sum(axis=1, keepdims=True), 1)
    starts, rows = np.cumsum(shares, axis=1) - shares, range(len(cells))
    drawn = [axes.barh(rows, shares[:, k], left=starts[:, k], color=colour(k), ec="white") for k in range(len(names))]
    name_rows(axes, list(counts.index), 16)
    axes.set_xlim(0, 100)
    entries = [f" {label(name, 14)}" for name in names]
    title = label(counts.columns.name or "", 16)
    axes.legend(drawn, entries, title=title, frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    name_axes(axes, "% of the row", counts.index.name or "", "Shares within each row")


def sheet(count: int, width: float) -> tuple[Figure, list[Axes]]:
    """Panels for so many columns, up to the most that stay readable."""
    count = min(count, MOST_PANELS)
    columns = min(count, 4 if count > 6 else 3)
    rows = -(-count // columns)
    figure, every = panels(rows, columns, width=max(width * columns, 5.5), height=max(2.4 * rows, 3.4))
    for unused in every[count:]:
        unused.remove()
    return figure, every[:count]


def before_and_after(columns: Mapping[str, tuple[Floats, Floats, str]]) -> Figure:
    shown = list(columns.items())[:8]
    figure, every = panels(len(shown), 2, width=7, height=0.6 + 1.9 * len(shown))
    for (name, (before, after, method)), left, right in zip(shown, every[::2], every[1::2], strict=True):
        for axes, values, title in ((left, before, name), (right, after, f"{name}: {method}")):
            histogram(axes, values)
            name_axes(axes, title=title)
    return figure


def cloud(x: Floats, y: Floats, names: tuple[str, str], title: str, *, line: bool) -> Figure:
    """A scatter, with the mean of y in slices of x to show any curve, and perhaps the least-squares line."""
    figure, (axes,) = panels()
    scatter(axes, x, y)
    if line:
        x_mean, x_sd = mean_and_sd(x)
        y_mean, y_sd = mean_and_sd(y)
        r, ends = pearson_r(x, y), np.array([x.min(), x.max()])
        axes.plot(ends, y_mean + r * y_sd * ((ends - x_mean) / x_sd), color=GREY, lw=1.5)
    if len(x) >= 30:
        edges = np.unique(np.quantile(np.sort(x), np.linspace(0, 1, min(len(x) // 7, 12) + 1)[1:-1]))
        slices = edges.searchsorted(x)
        sizes = np.bincount(slices)
        centres = [np.bincount(slices, values)[sizes > 0] / sizes[sizes > 0] for values in (x, y)]
        axes.plot(*centres, "o-", color=ORANGE, ms=4, lw=1.5)
        title += "; orange is the local mean"
    name_axes(axes, *names, title)
    return figure


def heatmap(strengths: pd.DataFrame, title: str) -> Figure:
    """A square of associations. Of many columns, those with the strongest links are kept."""
    best = np.nan_to_num(np.abs(strengths.to_numpy()) - np.eye(len(strengths))).max(axis=0)
    kept = np.sort(np.argsort(-best, kind="stable")[:MOST_IN_HEATMAP])
    cells = strengths.to_numpy()[np.ix_(kept, kept)]
    names = [label(strengths.index[k], 18) for k in kept]
    figure, (axes,) = panels(width=3.6 + 0.36 * len(kept), height=2.4 + 0.33 * len(kept))
    figure.colorbar(axes.imshow(cells, cmap="RdBu", vmin=-1, vmax=1), shrink=0.7)
    for (i, j), cell in np.ndenumerate(cells if len(kept) <= 12 else np.empty((0, 0))):
        text = "" if np.isnan(cell) else f"{cell:z.2f}"
        axes.text(j, i, text, ha="center", va="center", fontsize=7, color="white" if abs(cell) > 0.6 else INK)
    axes.set_xticks(range(len(kept)), names, rotation=40, ha="right")
    axes.set_yticks(range(len(kept)), names)
    name_axes(axes, title=title)
    return figure
