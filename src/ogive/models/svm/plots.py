"""Pictures of a support vector machine."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.core import figures
from ogive.core.arrays import Floats
from ogive.core.wording import compact
from ogive.data.design import Features
from ogive.models import plots

if TYPE_CHECKING:
    from ogive.models.svm.model import SupportVectorMachine

MOST_RINGS, MOST_CURVES = 400, 6


def picture(model: SupportVectorMachine) -> Figure:
    """The margin itself where two columns allow it to be drawn, and else where the rows fall about it."""
    design, tuned = model.design, model.cv is not None and len(model.cv) > 1
    if model.own_rows is None and tuned:
        figure, (axes,) = figures.panels()
        _tuning(axes, model)
        return figure
    plain = [name for name, kind in design.inputs.items() if kind == "number"]
    drawable = plain == [variable.label.strip("`") for variable in design.variables] == list(design.inputs)
    if drawable and len(plain) == 2 and model.classes:
        return _boundary(model, *plain)
    figure, panels = figures.panels(1, 1 + tuned, width=8.4 if tuned else 6.0)
    if model.classes:
        _margins(panels[0], model)
    else:
        _tube(panels[0], model, plain[0] if drawable and len(plain) == 1 else None)
    if tuned:
        _tuning(panels[1], model)
    return figure


def _rings(axes: Axes, model: SupportVectorMachine, x: Floats, y: Floats) -> None:
    if len(rows := model.state.machines.support) <= MOST_RINGS:
        axes.scatter(x[rows], y[rows], s=55, facecolors="none", edgecolors=figures.INK, lw=0.6)


def _title(model: SupportVectorMachine, subject: str) -> str:
    return subject + (", support vectors ringed" if len(model.support) <= MOST_RINGS else "")


def _boundary(model: SupportVectorMachine, x: str, y: str) -> Figure:
    figure = plots.decision_boundary(model, x, y)
    axes, binary = figure.axes[0], model.response.is_binary
    if binary:
        across, up = np.meshgrid(
            *(np.linspace(*ends, plots.GRID_POINTS) for ends in (axes.get_xlim(), axes.get_ylim()))
        )
        decisions = model.decisions(Features(across.size, [across.ravel(), up.ravel()], {})).reshape(across.shape)
        for level, style in ((-1, "--"), (0, "-"), (1, "--")):
            if decisions.min() < level < decisions.max():
                axes.contour(across, up, decisions, [level], colors=figures.INK, linestyles=style, linewidths=1)
    _rings(axes, model, *model.sample.features.values)
    figures.name_axes(axes, x, y, _title(model, "Boundary and margins" if binary else "Predicted class"))
    return figure


def _margins(axes: Axes, model: SupportVectorMachine) -> None:
    """Each class's decision values or, past two classes, each row's in the machine that it fares worst in."""
    y, decisions = model.sample.y, model.decisions(model.sample.features)
    binary = model.response.is_binary
    values = decisions[:, 0] if binary else np.full(len(y), np.inf)
    for m, pair in enumerate(() if binary else model.state.machines.pairs):
        for k, sign in zip(pair, (-1, 1), strict=True):
            values[y == k] = np.minimum(values[y == k], sign * decisions[y == k, m])
    edges = np.linspace(min(values.min(), -1.2), max(values.max(), 1.2), 36)
    shown = np.sort(np.argsort(-np.bincount(y), kind="stable")[: len(figures.PALETTE)])
    bars = [
        axes.stairs(np.histogram(values[y == k], edges)[0], edges, fill=True, alpha=0.5, color=figures.colour(at))
        for at, k in enumerate(shown)
    ]
    for level in (-1, 0, 1)[not binary :]:
        axes.axvline(level, color=figures.INK, lw=1, ls="--" if level else "-")
    figures.legend(axes, bars, [model.classes[k] for k in shown])
    name = "decision value" if binary else "decision value against the nearest other class"
    figures.name_axes(axes, name, "training rows", "Boundary (solid) and margin (dashed)")


def _tube(axes: Axes, model: SupportVectorMachine, column: str | None) -> None:
    """The tube along the only column, or else about the line where a prediction is exact."""
    sample, label = model.sample, model.response.label
    x = model.predict().to_numpy() if column is None else sample.features.values[0]
    line = np.linspace(np.nanmin(x), np.nanmax(x), plots.GRID_POINTS)
    middle = line if column is None else model.predict({column: line}).to_numpy()
    figures.scatter(axes, x, sample.y)
    axes.fill_between(line, middle - model.margin, middle + model.margin, color=figures.ORANGE, alpha=0.3, lw=0)
    axes.plot(line, middle, color=figures.ORANGE, lw=1.2)
    figures.name_axes(axes, column or f"fitted {label}", label, "Training rows and the tube")


def _tuning(axes: Axes, model: SupportVectorMachine) -> None:
    cv = model.cv
    assert cv is not None
    varied = [option for option in model.settings if cv[option].nunique() > 1]
    along, others = varied[0], varied[1:]
    cv = cv[np.isfinite(cv[along]) & np.isfinite(cv["error"])]
    curves: list[Any] = list(cv.groupby(others)) if others else [((), cv)]
    best = sorted(sorted(curves, key=lambda curve: curve[1]["error"].min())[:MOST_CURVES], key=lambda curve: curve[0])
    lines = [
        axes.plot(part[along], part["error"], "o-", ms=3, color=figures.colour(k))[0]
        for k, (_, part) in enumerate(best)
    ]
    if np.isfinite(model.settings[along]):
        axes.scatter(model.settings[along], cv["error"].min(), s=90, facecolors="none", edgecolors=figures.INK)
    # A few wild settings would flatten the rest.
    if len(cv) and cv["error"].max() > (ceiling := 5 * cv["error"].quantile(0.75)) > 0:
        axes.set_ylim(0, ceiling)
    if along in ("cost", "gamma") and len(cv):
        axes.set_xscale("log")
    if others:
        names = [", ".join(compact(value, 2) for value in values) for values, _ in best]
        axes.legend(lines, names, title=", ".join(others), frameon=False, fontsize=9, title_fontsize=9)
    error = "error rate" if model.classes else "mean squared error"
    figures.name_axes(axes, along, error, "Cross-validation, choice ringed")
