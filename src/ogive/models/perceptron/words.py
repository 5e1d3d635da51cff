"""A perceptron's print-out and working."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Facts, Grid
from ogive.core.wording import compact, count, number, percent, shorten
from ogive.core.working import Math, Step, call, step, symbol, total, value, words
from ogive.data.design import Features
from ogive.models.perceptron.learning import signed_rows
from ogive.models.perceptron.rule import one_pass

if TYPE_CHECKING:
    from ogive.models.perceptron.model import Perceptron

MOST_SHOWN, MOST_UPDATES, MOST_REPLAYED = 12, 10, 5000
DELTA = 0.05


def body(model: Perceptron) -> list[Block]:
    table, standardised = model.table(), model.options.standardize
    kept = np.sort(np.append(0, 1 + np.argsort(-np.abs(model.state.weights[1:]), kind="stable")[:MOST_SHOWN]))
    rows = [[shorten(table.index[j]), *map(number, table.to_numpy()[j, : 1 + standardised])] for j in kept]
    note = f"See .table() for {count(len(table) - len(kept), 'smaller weight')}." if len(table) > len(kept) else ""
    facts = []
    if model.converged:
        facts.append(("Margin", f"{number(model.margin)}{' sds' * standardised} from the boundary to the nearest row"))
        bound = number(np.floor(model.mistake_bound * (1 + 1e-9)), 1)
        facts.append(("Mistakes", f"{model.mistakes:,}, where Novikoff's theorem allows up to {bound}"))
    return [
        Grid(["", "estimate", "for one sd"][: 2 + standardised], rows, note=note),
        Facts([*facts, ("PAC bound", _pac(model))]),
    ]


def _pac(model: Perceptron) -> str:
    bound = model.pac_bound(DELTA)
    if bound is None:
        return "None, since it needs independent rows"
    if bound.value >= 1:
        return f"Says nothing with {count(model.n, 'row')} and VC dimension {model.vc_dimension}"
    return (
        f"The error on the population is at most {percent(bound.value)}, by a bound that holds in "
        f"{percent(1 - DELTA)} of samples from any population (VC dimension {model.vc_dimension})"
    )


def _vector(numbers: Floats) -> Math:
    return words(f"({', '.join([*map(compact, numbers[:MOST_SHOWN]), *['...'] * (len(numbers) > MOST_SHOWN)])})")


def _first_updates(model: Perceptron) -> list[Step]:
    """The start of the run again, a row at a time."""
    signed = signed_rows(model.sample, model.options)[1]
    weights, steps = np.zeros(signed.shape[1]), list[Step]()
    for visit in range(min(model.passes * model.n, MOST_REPLAYED)):
        row, before = signed[visit % model.n], weights.copy()
        if one_pass(row[None], weights, np.zeros(len(row)), 0):
            where = f"Pass {visit // model.n + 1}, row {visit % model.n + 1} visited: y w.x = {compact(row @ before)}"
            steps.append(step(where, symbol("w"), _vector(before) + _vector(row), _vector(weights)))
        if len(steps) == MOST_UPDATES:
            break
    return steps


def fitting(model: Perceptron) -> list[Step]:
    state, w, scale = model.state, symbol("w"), " standardised" * model.options.standardize
    steps = [
        step(f"Each x is 1 and then the{scale} predictors; y is +1 if {model.response.event_phrase}, and otherwise -1"),
        step(
            "From w = 0, each row with y w.x of zero or less is a mistake, after which",
            symbol("new w", "w'"),
            w + symbol("y") * symbol("x"),
        ),
        *(_first_updates(model) if model.own_rows is not None else []),
        step(
            f"The {'final' if model.converged else 'mean'} weights, after {count(model.mistakes, 'mistake')}",
            w,
            _vector(state.weights),
        ),
    ]
    if model.converged and model.margin:
        length, slopes = float(np.linalg.norm(state.weights)), float(np.linalg.norm(state.weights[1:]))
        gamma, radius = symbol("gamma", r"\gamma"), symbol("R")
        steps += [
            step(
                "The least y w.x over the length of w without its bias",
                words("margin"),
                value(state.least) / slopes,
                model.margin,
            ),
            step(
                "Novikoff's bound on the mistakes, with R the longest x and gamma the least y w.x over the length of w",
                (radius / gamma) ** 2,
                (value(state.radius) / (value(state.least) / length)) ** 2,
                model.mistake_bound,
            ),
        ]
    if (bound := model.pac_bound(DELTA)) is not None:
        steps.append(
            step(f"The most error on the population, by {bound.theorem}", bound.formula, bound.filled, bound.value)
        )
    return steps


def prediction(model: Perceptron, features: Features) -> list[Step]:
    coef, score, response = model.coef.to_numpy(), float(model.scores(features)[0]), model.response
    row = model.design.matrix(features)[0]
    products = [value(weight, 6) * value(x, 6) for weight, x in zip(coef[1 : 1 + MOST_SHOWN], row, strict=False)]
    summed = total([value(coef[0], 6), *products, *[symbol("...", r"\dots")] * (len(row) > MOST_SHOWN)])
    side = response.event if score > 0 else 1 - response.event if score else 0
    curve = value(1) / (value(1) + call("exp", value(-model.state.steepness) * score))
    return [
        step("The bias, plus each weight times its column", words("score"), summed, score),
        step(f"A positive score means {response.quoted(response.event)}, so the prediction is {response.quoted(side)}"),
        step(
            "A logistic curve, fitted to the training scores, gives a rough probability",
            call("P", words(response.quoted(response.event))),
            curve,
            float(special.expit(model.state.steepness * score)),
        ),
    ]
