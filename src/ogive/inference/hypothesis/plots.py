"""The panels from which the tests' pictures are made."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.core.arrays import Floats, Indices
from ogive.core.figures import BLUE, GREY, INK, ORANGE, label, legend, name_axes, panels
from ogive.core.wording import number, p_phrase
from ogive.inference.description.plots import MOST_BOXES, boxes, name_ticks
from ogive.inference.hypothesis.checks import Group, spread_of
from ogive.inference.hypothesis.curves import Bell, Squares
from ogive.inference.hypothesis.groups import SamplesTest
from ogive.inference.hypothesis.result import HypothesisTest
from ogive.inference.samples import Numbers


def two_panels() -> tuple[Figure, list[Axes]]:
    return panels(1, 2, width=9)


def groups(axes: Axes, test: SamplesTest, samples: Sequence[Group], *, means: bool = True) -> None:
    """A boxplot of each sample whose values are known, and each mean with one standard error either side."""
    shown, units = samples[:MOST_BOXES], test.question.units
    null = test.null if len(samples) == 1 else None
    axis = "difference within a pair" if test.paired else test.samples.response or "value"
    boxes(axes, [g.values if isinstance(g, Numbers) else np.empty(0) for g in shown], [g.name for g in shown])
    if means:
        errors = [spread_of(group) / math.sqrt(group.n) for group in shown]
        axes.errorbar(np.arange(len(shown)) + 0.33, [g.mean for g in shown], errors, fmt="D", ms=5, color=ORANGE)
    if null is not None:
        axes.axhline(null, color=GREY, lw=1, ls="--")
    title = "The data" + ", with mean ± standard error" * means + " (H0 dashed)" * (null is not None and not means)
    title = title if len(shown) == len(samples) else f"The first {len(shown)} of {len(samples):,} groups"
    name_axes(axes, "" if test.paired else test.samples.by, f"{axis} ({units})" if units else axis, title)


def null_curve(axes: Axes, curve: Bell | Squares, seen: float, test: HypothesisTest) -> None:
    """The statistic's distribution under H0, with the p-value shaded. A far one is marked at the edge."""
    if isinstance(curve, Bell):
        end = min(max(4.0, 1.15 * abs(seen)), 8.0)
        edges = np.linspace(-end, end, 801)
    else:
        usual = (curve.df + 5 * math.sqrt(2 * curve.df)) / (1 if curve.residual_df is None else curve.df)
        end = min(max(usual, 1.15 * seen), 2.5 * usual)
        edges = np.linspace(0, end, 801)
    x, density = (edges[1:] + edges[:-1]) / 2, np.diff(curve.cdf(edges)) / np.diff(edges)
    beyond = test.question.pick(np.abs(x) >= abs(seen), x <= seen, x >= seen)
    axes.plot(x, density, color=BLUE)
    axes.fill_between(x, density, where=beyond, color=ORANGE, alpha=0.6, lw=0)
    place = min(max(seen, -end), end)
    top = 1.25 * float(density[20 if curve.df == 1 else 0 :].max())
    axes.vlines(place, 0, 0.86 * top, color=ORANGE)
    text = f"seen: {number(seen)}" + " (off the scale)" * (place != seen)
    axes.text(place, 0.88 * top, text, color=INK, fontsize=9, ha="right" if place > x[400] else "left")
    axes.set(ylim=(0, top), yticks=[])
    name_axes(axes, curve.name.removeprefix("the "), title=f"The statistic under H0: {p_phrase(test.p_value)}")


def against_expected(axes: Axes, names: Sequence[str], observed: Indices, expected: Floats) -> None:
    places = np.arange(min(len(names), MOST_BOXES))
    bars = axes.bar(places, observed[:MOST_BOXES], color=BLUE, alpha=0.7)
    marks = axes.hlines(expected[:MOST_BOXES], places - 0.45, places + 0.45, color=ORANGE, lw=2.5)
    name_ticks(axes, [label(name, 16) for name in names[:MOST_BOXES]])
    axes.margins(y=0.3)
    legend(axes, [bars, marks], ["observed", "expected"])
    name_axes(axes, y="count", title="The data")
