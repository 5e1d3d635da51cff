"""Pictures of how the classes differ."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from ogive.core import figures
from ogive.core.arrays import Floats
from ogive.core.wording import percent
from ogive.models.generative.margins import LevelMargin, NumberMargin
from ogive.models.plots import held_out_fit
from ogive.models.standardize import Standardizer

if TYPE_CHECKING:
    from ogive.models.generative.discriminant import LinearDiscriminant
    from ogive.models.generative.naive_bayes import NaiveBayes
    from ogive.models.model import Model

MOST_PANELS, MOST_LEVELS = 4, 6


def _drawn_classes(model: Model[Any, Any]) -> range:
    return range(min(len(model.classes), len(figures.PALETTE)))


def ellipses(model: Model[Any, Any]) -> Figure:
    """The rows, and the ellipse that holds 95% of each class's Normal, over the two leading numbers."""
    numbers = [name for name in model.leading_columns() if model.design.inputs[name] == "number"][:2]
    if len(numbers) < 2:
        return held_out_fit(model)
    pairs = np.column_stack([model.sample.table.numbers(name, "a plot") for name in numbers])
    angles = np.linspace(0, 2 * math.pi, 121)
    circle = math.sqrt(-2 * math.log(0.05)) * np.array([np.cos(angles), np.sin(angles)])
    figure, (axes,) = figures.panels(height=4.2)
    clouds = []
    for k in _drawn_classes(model):
        own = pairs[(model.sample.y == k) & np.isfinite(pairs).all(axis=1)]
        clouds.append(figures.scatter(axes, own[:, 0], own[:, 1], figures.colour(k)))
        if len(own) > 2:
            scaler = Standardizer.learn(own)
            values, vectors = np.linalg.eigh(np.cov(scaler.apply(own).T))
            outline = scaler.restore((vectors * np.sqrt(values.clip(0)) @ circle).T)
            axes.plot(outline[:, 0], outline[:, 1], color=figures.colour(k), lw=1.2)
    figures.name_axes(axes, numbers[0], numbers[1], f"{model.response.label}, with 95% ellipses")
    figures.legend(axes, clouds, model.classes[: len(clouds)])
    return figure


def discriminants(model: LinearDiscriminant) -> Figure:
    y, scores, squares = model.sample.y, model.transform().to_numpy(), model.singular_values.to_numpy() ** 2
    if not len(squares):
        return held_out_fit(model)
    figure, (axes,) = figures.panels(height=4.0)
    groups = [(scores[y == k], figures.colour(k)) for k in _drawn_classes(model)]
    title = f"{model.response.label} on the linear discriminant{'s' * (len(squares) > 1)}"
    if len(squares) == 1:
        edges = np.histogram_bin_edges(scores, min(40, int(3 * len(y) ** (1 / 3)) + 3)).tolist()
        handles = [axes.stairs(*np.histogram(own, edges), color=tint, alpha=0.5, fill=True) for own, tint in groups]
        figures.name_axes(axes, "LD1, in sds within a class", "rows", title)
    else:
        handles = [figures.scatter(axes, own[:, 0], own[:, 1], tint) for own, tint in groups]
        across, up = (f"LD{i + 1} ({percent(squares[i] / squares.sum())} of the separation)" for i in range(2))
        figures.name_axes(axes, across, up, title)
    figures.legend(axes, handles, model.classes[: len(handles)])
    return figure


def margins(model: NaiveBayes) -> Figure:
    varying = [margin for margin in model.margins if isinstance(margin, LevelMargin) or margin.sds[0]]
    shown = sorted(varying, key=lambda margin: -margin.separation)[:MOST_PANELS]
    rows, columns = (2, 2) if len(shown) > 2 else (1, max(len(shown), 1))
    figure, panels = figures.panels(rows, columns, width=7.0, height=0.5 + 2.4 * rows)
    for axes, margin in zip(panels, shown, strict=False):
        if isinstance(margin, NumberMargin):
            handles = _curves(axes, margin.means[: len(figures.PALETTE)], margin.sds[: len(figures.PALETTE)])
        else:
            handles = _bars(axes, model, margin)
        height = "density" if isinstance(margin, NumberMargin) else "share of the class"
        figures.name_axes(axes, model.name_of(margin), height, "Within each class" * (axes is panels[0]))
        if axes is panels[columns - 1]:
            figures.legend(axes, handles, model.classes[: len(handles)])
            axes.findobj(Legend)[0].set(loc="upper left", bbox_to_anchor=(1, 1))
    for axes in panels[len(shown) :]:
        axes.set_axis_off()
    return figure


def _curves(axes: Axes, means: Floats, sds: Floats) -> list[Any]:
    z = np.linspace(-3.5, 3.5, 141)
    heights = np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    pairs = enumerate(zip(means, sds, strict=True))
    return [axes.plot(mean + sd * z, heights / sd, color=figures.colour(k))[0] for k, (mean, sd) in pairs]


def _bars(axes: Axes, model: NaiveBayes, margin: LevelMargin) -> list[Any]:
    names, classes = model.design.variables[margin.variable].levels or (), _drawn_classes(model)
    levels = np.sort(np.argsort(-margin.counts.sum(axis=0), kind="stable")[:MOST_LEVELS])
    places, width = np.arange(len(levels)), 0.8 / len(classes)
    axes.set_xticks(places, [figures.label(names[j], 36 // max(len(levels), 3)) for j in levels])
    return [
        axes.bar(places - 0.4 + (k + 0.5) * width, margin.chances[k, levels], width, color=figures.colour(k))
        for k in classes
    ]
