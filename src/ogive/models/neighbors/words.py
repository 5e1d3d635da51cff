"""A neighbour model's print-out and working."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.core.arrays import Floats, Indices
from ogive.core.blocks import Block, Facts, Grid
from ogive.core.wording import count, number
from ogive.core.working import Math, Step, call, step, symbol, total, value, words
from ogive.data.design import Features
from ogive.models.neighbors.space import categories, numeric_names
from ogive.models.neighbors.vote import Listed
from ogive.models.neighbors.weights import KERNELS

if TYPE_CHECKING:
    from ogive.models.neighbors.knn import Neighbors

MOST_SETTINGS, MOST_SHOWN = 5, 12
_DISTANCES = {
    "euclidean": "the root of the summed squares of the gaps, each over its column's sd",
    "manhattan": "the sum of the gaps, each over its column's sd",
    "gower": "the mean of the gaps, each over its column's range",
}


def error_name(model: Neighbors) -> str:
    return "share misclassified" if model.classes else "mean squared error"


def scheme(model: Neighbors) -> str:
    spec = model.spec
    if not model.state.settings.folds:
        return "leave-one-out"
    return "forward validation" if spec.time else "grouped folds" if spec.group else "cross-validation"


def body(model: Neighbors) -> list[Block]:
    if model.errors.size == 1:
        error = f"{number(model.errors.item())} ({error_name(model)}, by {scheme(model)})"
        chosen = [("k", str(model.k)), ("Kernel", model.kernel), ("Distance", model.distance)]
        return [Facts([*chosen, ("Error", error)])]
    chosen_row = (model.k, model.kernel, model.distance)
    rows = [
        [str(k), kernel, distance, number(error), "chosen" if (k, kernel, distance) == chosen_row else ""]
        for k, kernel, distance, error in model.table().head(MOST_SETTINGS).to_numpy()
    ]
    note = f"The best k for each kernel and distance, of {model.errors.size:,} settings tried by {scheme(model)}."
    return [Grid(["k", "kernel", "distance", error_name(model), ""], rows, "rllrl", note)]


def _weighting(model: Neighbors) -> Step:
    rule = KERNELS[model.kernel].rule
    scaled = "" if model.kernel in ("rectangular", "rank", "optimal") else ", where u is its distance over that of"
    ending = f"{scaled} neighbour {min(model.k + 1, model.n)}" if scaled else ""
    return step(f"The {model.kernel} kernel's weight for a neighbour is {rule}{ending}")


def fitting(model: Neighbors) -> list[Step]:
    space, design = model.state.space, model.design
    divisors = list(zip(numeric_names(design), space.scaler.sds, strict=True))
    levels = list(zip(categories(design), space.mismatches, strict=True))
    least = float(model.errors.min())
    sides = [] if model.state.settings.folds else [value(least * model.n, 6) / model.n]
    return [
        step(f"The {model.distance} distance between two rows is {_DISTANCES[model.distance]}"),
        *(step("", words(f"gap in {name}") / divisor) for name, divisor in divisors[:MOST_SHOWN] if divisor),
        *(step("", words(f"a different {design.variables[v].label}"), gap) for v, gap in levels[:MOST_SHOWN]),
        _weighting(model),
        step(
            f"Of {count(model.errors.size, 'setting')}, k = {model.k} with this kernel and distance has the "
            f"least error by {scheme(model)}",
            words(error_name(model)),
            *sides,
            least,
        ),
    ]


def _distance(model: Neighbors, features: Features, row: int) -> Math:
    space = model.state.space
    gaps = np.abs(space.points(model.design, features)[0] - model.state.points[row])
    plain = len(space.scaler.sds)
    gaps[plain:] = np.minimum(gaps[plain:], space.mismatches)
    squared = model.distance == "euclidean"
    parts = [value(gap) ** 2 if squared else value(gap) for gap in gaps[:MOST_SHOWN]]
    summed = _sum(parts, len(gaps))
    return call("sqrt", summed) if squared else summed


def prediction(model: Neighbors, features: Features, near: Listed, positions: Indices) -> list[Step]:
    response, y, weights = model.response, model.state.responses[near.rows], near.weights
    shown = [response.quoted(int(each)) if model.classes else value(each).plain for each in y[:MOST_SHOWN]]
    steps = [
        step(
            f"The {model.distance} distance to the nearest row, from the scaled gap in each column",
            _distance(model, features, near.rows[0]),
            near.distances[0],
        ),
        _weighting(model),
        step(f"Scaled to add up to 1, and shared among ties, the weights of the {count(len(y), 'nearest row')} are"),
    ]
    for position, label, distance, weight in zip(positions, shown, near.distances, weights, strict=False):
        steps.append(step("", words(f"row {position} ({label}, at distance {value(distance).plain})"), weight))
    if not model.classes:
        parts = [value(weight) * each for weight, each in zip(weights[:MOST_SHOWN], y, strict=False)]
        return [*steps, step("The weighted mean", words(response.label), _sum(parts, len(y)), float(weights @ y))]
    steps.append(step("Each class gets the weights of its rows"))
    for position in np.unique(y):
        own = weights[y == position]
        votes = [_sum([value(weight) for weight in own[:MOST_SHOWN]], len(own))] if len(own) > 1 else []
        steps.append(step("", call("P", words(response.quoted(int(position)))), *votes, own.sum()))
    return steps


def smoothed(model: Neighbors, near: Listed, shares: Floats) -> list[Step]:
    y, extra = model.state.responses, model.options.smoothing
    steps = [
        step(f"The vote counts as {count(model.k, 'row')}, beside {extra:g} more with the classes' overall shares")
    ]
    for position in np.argsort(-shares, kind="stable")[:MOST_SHOWN].tolist():
        vote, overall = float(near.weights[y[near.rows] == position].sum()), float(np.mean(y == position))
        blend = (value(model.k) * vote + value(extra) * overall) / (value(model.k) + extra)
        steps.append(step("", call("P", words(model.response.quoted(position))), blend, shares[position]))
    return steps


def _sum(parts: list[Math], whole: int) -> Math:
    return total(parts + [symbol("...", r"\dots")] * (whole > len(parts)))
