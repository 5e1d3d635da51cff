"""The working: how the machines were fitted, and how they predict one row."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from ogive.core.arrays import Floats
from ogive.core.wording import count
from ogive.core.working import Math, Step, call, step, symbol, total, value, words
from ogive.data.design import Features
from ogive.models.svm import calibration
from ogive.models.svm.kernels import Kernel

if TYPE_CHECKING:
    from ogive.models.svm.model import SupportVectorMachine

MOST_TERMS, MOST_MACHINES = 6, 6

_NORM, _KERNEL, _DECISION = symbol("|w|", r"\lVert w \rVert"), symbol("K(u, v)"), symbol("f")
_PRODUCT, _DISTANCE = symbol("u'v", r"u^\top v"), symbol("|u - v|", r"\lVert u - v \rVert")
_SLACK = symbol("sum(slack)", r"\sum_i \xi_i")


def _formula(kernel: Kernel, measure: Math) -> Math:
    """The kernel in terms of `measure`: the squared distance for RBF, and else the product."""
    if kernel.name == "linear":
        return measure
    if kernel.name == "rbf":
        return call("exp", value(-kernel.gamma) * measure)
    inner = value(kernel.gamma) * measure + kernel.coef0
    return inner**kernel.degree if kernel.name == "poly" else call("tanh", inner)


def _sum_of(left: Floats, right: Floats, intercept: float) -> Math:
    """left'right + intercept, with the largest products spelt out and the others added up."""
    order = np.argsort(-np.abs(left * right), kind="stable")
    shown, rest = order[:MOST_TERMS], order[MOST_TERMS:]
    others = [float(left[rest] @ right[rest])] if len(rest) else []
    return total([*(value(left[k]) * right[k] for k in shown), *others, intercept])


def of_fit(model: SupportVectorMachine) -> list[Step]:
    machines, kernel = model.state.machines, model.state.machines.kernel
    hard = model.cost == math.inf
    aim = _NORM**2 / 2 if hard else _NORM**2 / 2 + value(model.cost) * _SLACK
    if not model.classes:
        rule = f"slack is how far |y - f| exceeds {model.state.tube:g}, with y standardised"
    else:
        rule = f"y f >= 1{'' if hard else ' - slack'} in every row, with y as 1 or -1"
    measure = _DISTANCE**2 if kernel.name == "rbf" else _PRODUCT
    lines = [
        step("The kernel, between standardised rows u and v", _KERNEL, _formula(kernel, measure)),
        step(
            f"The decision value, over {count(len(machines.support), 'support vector')} v with weights a",
            _DECISION,
            symbol("sum(a K(u, v)) + b", r"\sum_i a_i K(u, v_i) + b"),
        ),
        step(f"Minimise this, where {rule}", aim),
    ]
    for m in range(min(len(machines.pairs), MOST_MACHINES)):
        lines += _machine_name(model, m) + _optimum(model, m)
    return lines + _unshown(model)


def _optimum(model: SupportVectorMachine, m: int) -> list[Step]:
    machines = model.state.machines
    norm, weights = float(machines.norms[m]), machines.weights_in(m)
    gain = float(machines.objectives[m]) + norm / 2
    linear = (
        symbol("sum(|a|)", r"\sum_i |a_i|")
        if model.classes
        else symbol("sum(a y - tube |a|)", r"\sum_i (a_i y_i - \epsilon |a_i|)")
    )
    bounded = int((np.abs(weights) == model.cost).sum())
    lines = [
        step(
            f"The dual at its maximum, with {bounded:,} of {np.count_nonzero(weights):,} weights at the cost",
            linear - _NORM**2 / 2,
            value(gain) - value(norm) / 2,
            machines.objectives[m],
        ),
        step("The intercept, from the rows with no room to spare", symbol("b"), model.sign * machines.intercepts[m]),
    ]
    if model.classes and machines.margins[m] < math.inf:
        lines.append(step("The margin", value(1) / _NORM, value(1) / call("sqrt", norm), machines.margins[m]))
    return lines


def _machine_name(model: SupportVectorMachine, m: int) -> list[Step]:
    return [step(f"The machine for {model.machine_names[m]}")] if len(model.classes) > 2 else []


def _unshown(model: SupportVectorMachine) -> list[Step]:
    others = len(model.state.machines.pairs) - MOST_MACHINES
    return [step(f"The other {count(others, 'machine')} work in the same way.")] if others > 0 else []


def of_row(model: SupportVectorMachine, features: Features, estimate: Floats) -> list[Step]:
    state, row = model.state, model.standardised(features)[0]
    given, names = model.design.matrix(features)[0], model.design.column_names
    shown = np.flatnonzero(state.scaling.varies)[:MOST_TERMS]
    rest = f" (the first {len(shown)} of {len(names):,})" if len(shown) < len(names) else ""
    lines = [step(f"Standardise each column{rest}")]
    lines += [
        step("", words(names[k]), (value(given[k]) - state.scaling.means[k]) / state.scaling.sds[k], row[k])
        for k in shown
    ]
    decisions = model.decisions(features)[0]
    for m, decision in enumerate(decisions[:MOST_MACHINES]):
        lines += _machine_name(model, m) + _decision(model, m, row, decision)
        lines += [_chance(model, m, decision)] if model.calibrated else []
    lines += _unshown(model)
    if not model.classes:
        back = value(state.centre) + value(state.spread) * decisions[0]
        return [*lines, step("Return to the response's units", words(model.response.label), back, float(estimate))]
    label = f"the prediction is {model.response.quoted(int(estimate.argmax()))}"
    if model.response.is_binary:
        return [*lines, step(f"f is {'above' if decisions[0] > 0 else 'not above'} zero, so {label}.")]
    if not model.calibrated:
        return [*lines, step(f"Each machine votes by the sign of f, and {label}.")]
    shares = [
        step("", call("P", words(str(model.classes[k]))), estimate[k]) for k in np.argsort(-estimate)[:MOST_TERMS]
    ]
    return [*lines, step(f"The probabilities that best fit every pair's are these, so {label}"), *shares]


def _decision(model: SupportVectorMachine, m: int, row: Floats, decision: float) -> list[Step]:
    machines, kernel = model.state.machines, model.state.machines.kernel
    intercept = model.sign * machines.intercepts[m]
    if kernel.name == "linear":
        note = "Each w times its column, largest first, then b"
        return [step(note, _DECISION, _sum_of(model.planes[m], row, intercept), decision)]
    weights = model.sign * machines.weights_in(m)
    used = np.flatnonzero(weights)
    if not len(used):
        return [step("With no support vectors, only b is left", _DECISION, decision)]
    vectors, weights = machines.vectors[used], weights[used]
    values = kernel.matrix(kernel.lift(vectors), kernel.lift(row[None]))[:, 0]
    top = int(np.abs(weights * values).argmax())
    measure = np.square(vectors[top] - row).sum() if kernel.name == "rbf" else vectors[top] @ row
    rest = f", the other {len(used) - MOST_TERMS:,} together" if len(used) > MOST_TERMS else ""
    return [
        step(
            f"The kernel with the support vector that counts most, at position {model.support[used[top]]:,}",
            _KERNEL,
            _formula(kernel, value(measure)),
            values[top],
        ),
        step(
            f"Each weight times its kernel value, largest first{rest}, then b",
            _DECISION,
            _sum_of(weights, values, intercept),
            decision,
        ),
    ]


def _chance(model: SupportVectorMachine, m: int, decision: float) -> Step:
    curve = model.state.curves[m] * (1, model.sign)
    odds = float(calibration.log_odds(np.array([[decision]]), curve[None])[0, 0])
    side = model.response.event if model.response.is_binary else model.state.machines.pairs[m][1]
    name, note = call("P", words(str(model.classes[side]))), "Platt's curve, fitted to held-out rows"
    inner = value(curve[0]) * decision + curve[1]
    if not math.isclose(odds, curve[0] * decision + curve[1]):
        note, inner = f"{note}, would contradict f, so the odds are all but even", value(odds)
    return step(note, name, call("logistic", inner), float(special.expit(odds)))
