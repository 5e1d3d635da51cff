"""A perceptron's print-out and working."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Facts, Grid
from ogive.core.wording import compact, count, number, percent, shorten
from ogive.core.working import Math, Step, call, step, symbol, total, value, words
from ogive.data.design import Features
from ogive.models import summary
from ogive.models.perceptron.learning import Lesson

if TYPE_CHECKING:
    from ogive.models.perceptron.model import Perceptron

MOST_SHOWN, MOST_CLASSES_SHOWN, MOST_UPDATES, MOST_REPLAYED = 12, 6, 10, 5000
DELTA = 0.05


def body(model: Perceptron) -> list[Block]:
    facts = []
    if model.converged:
        unit, edge = " sds" * model.options.standardize, "the" if model.response.is_binary else "a"
        facts.append(("Margin", f"{number(model.margin)}{unit} from {edge} boundary to the nearest row"))
        bound = number(np.floor(model.mistake_bound * (1 + 1e-9)), 1)
        facts.append(("Mistakes", f"{model.mistakes:,}, where Novikoff's theorem allows up to {bound}"))
    weights = _weights(model) if model.response.is_binary else summary.grid(model.table())
    return [weights, Facts([*facts, ("PAC bound", _pac(model))])]


def _weights(model: Perceptron) -> Grid:
    table, standardised = model.table(), model.options.standardize
    kept = np.sort(np.append(0, 1 + np.argsort(-np.abs(model.state.weights[1:]), kind="stable")[:MOST_SHOWN]))
    rows = [[shorten(table.index[j]), *map(number, table.to_numpy()[j, : 1 + standardised])] for j in kept]
    note = f"See .table() for {count(len(table) - len(kept), 'smaller weight')}." if len(table) > len(kept) else ""
    return Grid(["", "estimate", "for one sd"][: 2 + standardised], rows, note=note)


def _pac(model: Perceptron) -> str:
    bound = model.pac_bound(DELTA)
    if bound is None:
        return f"None, since it needs {'independent rows' if model.response.is_binary else 'two classes'}"
    if bound.value >= 1:
        return f"Says nothing with {count(model.n, 'row')} and VC dimension {model.vc_dimension}"
    return (
        f"The error on the population is at most {percent(bound.value)}, by a bound that holds in "
        f"{percent(1 - DELTA)} of samples from any population (VC dimension {model.vc_dimension})"
    )


def _vector(numbers: Floats) -> Math:
    return words(f"({', '.join([*map(compact, numbers[:MOST_SHOWN]), *['...'] * (len(numbers) > MOST_SHOWN)])})")


def _named(model: Perceptron, name: str, k: int) -> Math:
    return symbol(name) if model.response.is_binary else call(name, words(model.response.quoted(k)))


def _first_updates(model: Perceptron) -> list[Step]:
    """The start of the run again, a row at a time."""
    lesson, steps = Lesson.of(model.sample, model.options), list[Step]()
    weights, lagging = lesson.no_weights(), lesson.no_weights()
    for visit in range(min(model.passes * model.n, MOST_REPLAYED)):
        i, before, after = visit % model.n, np.atleast_2d(weights).copy(), np.atleast_2d(weights)
        if lesson.visit(slice(i, i + 1), weights, lagging, 0):
            row, where = lesson.rows[i], f"Pass {visit // model.n + 1}, row {i + 1} visited"
            own, rival = (0, 0) if model.response.is_binary else (lesson.y[i], _lowered(after - before))
            lead = f"y w.x = {compact(row @ before[0])}" if own == rival else _beaten(model, before @ row, own, rival)
            added, taken = _vector(before[own]) + _vector(row), _vector(before[rival]) - _vector(row)
            steps.append(step(f"{where}: {lead}", _named(model, "w", own), added, _vector(after[own])))
            steps += [step("", _named(model, "w", rival), taken, _vector(after[rival]))] * int(own != rival)
        if len(steps) >= MOST_UPDATES:
            break
    return steps


def _lowered(changes: Floats) -> int:
    return int(changes[:, 0].argmin())


def _beaten(model: Perceptron, scores: Floats, own: int, rival: int) -> str:
    mine, theirs = model.response.quoted(own), model.response.quoted(rival)
    return f"its class, {mine}, scores {compact(scores[own])}, and {theirs} scores {compact(scores[rival])}"


def _rule(model: Perceptron) -> list[Step]:
    x = f"Each x is 1 and then the{' standardised' * model.options.standardize} predictors"
    if not model.response.is_binary:
        return [
            step(f"{x}. Each class has its own w, and scores w.x. A row's lead is its class's less the best other's"),
            step(
                "From w = 0, a row with no lead is a mistake: x is added to its class's w, and taken from that other's"
            ),
        ]
    mistake = "From w = 0, each row with y w.x of zero or less is a mistake, after which"
    return [
        step(f"{x}; y is +1 if {model.response.event_phrase}, and otherwise -1"),
        step(mistake, symbol("new w", "w'"), symbol("w") + symbol("y") * symbol("x")),
    ]


def _guarantees(model: Perceptron) -> list[Step]:
    state, steps = model.state, list[Step]()
    meaning = "R the longest x times the root of 2 and gamma the least lead over the length of all the weights"
    if model.response.is_binary:
        meaning = "R the longest x and gamma the least y w.x over the length of w"
        margin = value(state.least) / float(np.linalg.norm(state.weights[1:]))
        steps = [step("The least y w.x over the length of w without its bias", words("margin"), margin, model.margin)]
    ratio = value(state.radius) / (value(state.least) / float(np.linalg.norm(state.weights)))
    bound = (symbol("R") / symbol("gamma", r"\gamma")) ** 2
    return [*steps, step(f"Novikoff's bound on the mistakes, with {meaning}", bound, ratio**2, model.mistake_bound)]


def fitting(model: Perceptron) -> list[Step]:
    said = f"The {'final' if model.converged else 'mean'} weights, after {count(model.mistakes, 'mistake')}"
    kept = enumerate(np.atleast_2d(model.state.weights)[:MOST_CLASSES_SHOWN])
    steps = [
        *_rule(model),
        *(_first_updates(model) if model.own_rows is not None else []),
        *(step("" if k else said, _named(model, "w", k), _vector(weights)) for k, weights in kept),
        *(_guarantees(model) if model.converged and model.margin else []),
    ]
    if (bound := model.pac_bound(DELTA)) is not None:
        steps.append(
            step(f"The most error on the population, by {bound.theorem}", bound.formula, bound.filled, bound.value)
        )
    return steps


def _weighted_sum(coef: Floats, row: Floats) -> Math:
    products = [value(weight, 6) * value(x, 6) for weight, x in zip(coef[1 : 1 + MOST_SHOWN], row, strict=False)]
    return total([value(coef[0], 6), *products, *[symbol("...", r"\dots")] * (len(row) > MOST_SHOWN)])


def prediction(model: Perceptron, features: Features, chances: Floats) -> list[Step]:
    coef, row, response = model.coef.to_numpy().T, model.design.matrix(features)[0], model.response
    scores, steepness, best = model.scores(features)[0], model.state.steepness, int(chances.argmax())
    summing = "The bias, plus each weight times its column"
    if response.is_binary:
        shown, verdict = response.event, f"A positive score means {response.quoted(response.event)}"
        steps = [step(summing, words("score"), _weighted_sum(coef, row), scores)]
        curve = value(1) / (value(1) + call("exp", value(-steepness) * scores))
    else:
        shown, verdict = best, "The highest score wins"
        top = np.sort(np.argsort(-scores, kind="stable")[:MOST_CLASSES_SHOWN]).tolist()
        sums = [step("", _named(model, "score", k), _weighted_sum(coef[k], row), scores[k]) for k in top]
        steps, powers = [step(summing), *sums], {k: call("exp", value(steepness) * scores[k]) for k in (*top, best)}
        curve = powers[best] / total([*powers.values(), *[symbol("...", r"\dots")] * (len(scores) > len(powers))])
    rough = "A logistic curve, fitted to the training scores, gives a rough probability"
    return [
        *steps,
        step(f"{verdict}, so the prediction is {response.quoted(best)}"),
        step(rough, call("P", words(response.quoted(shown))), curve, chances[shown]),
    ]
