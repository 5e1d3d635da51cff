"""A penalised model's print-out and working."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ogive.core.blocks import Block, Grid, Prose
from ogive.core.wording import compact, count, listing, number, shorten
from ogive.core.working import Step, step, symbol, value, words

if TYPE_CHECKING:
    from ogive.models.linear.penalised.model import Penalised

MOST_ROWS_PRINTED, MOST_CLASSES_PRINTED = 15, 5
_RULES = {"min": "has the least cross-validated error", "1se": "is the largest within one standard error of the best"}
_PENALTY = symbol("lambda", r"\lambda")


def _loss(model: Penalised) -> str:
    return "RSS" if model.family == "gaussian" else "deviance"


def _grid(model: Penalised, strongest: list[int]) -> Grid:
    shown, names = sorted(strongest[:MOST_ROWS_PRINTED]), model._names
    classes = [shorten(str(name), 14) for name in model.classes[:MOST_CLASSES_PRINTED]]
    links = classes if model.family == "multinomial" else ["estimate"]
    rows = [[shorten(names[j]), *map(number, model._weights[: len(links), j])] for j in [0, *(j + 1 for j in shown)]]
    weaker, others = len(strongest) - len(shown), len(model._weights) - len(links)
    hidden = [count(weaker, "weaker column")] if weaker else []
    hidden += [count(others, "more class", "more classes")] if others else []
    if model.family != "multinomial":
        links.append("for one sd")
        rows = [[*row, sd] for row, sd in zip(rows, ["", *map(number, model._standardized[0, shown])], strict=True)]
    return Grid(["", *links], rows, note=f".table() also has {listing(hidden)}." if hidden else "")


def body(model: Penalised) -> list[Block]:
    strongest, columns = model._strongest_columns(), count(model.design.width, "column")
    why = f"{_RULES[model.options.rule]}, and " if len(model.state.path.errors) else ""
    kept = f"keeps {len(strongest):,} of {columns}" if model.options.mix else "shrinks every slope"
    prices = zip(model._textbook, ("sum|b|", "sum(b²)"), strict=True)
    textbook = " + ".join([_loss(model), *(f"{compact(price, 3)} * {size}" for price, size in prices if price)])
    said = f"The penalty {compact(model.penalty, 3)} {why}{kept}. On the textbook's scale it is {textbook}."
    return [_grid(model, strongest), Prose(said)]


def _choice(model: Penalised) -> list[Step]:
    path = model.state.path
    if not len(path.errors):
        return []
    best = path.position("min")
    least, error = path.errors[best], path.std_errors[best]
    steps = [step(f"The least held-out error is {compact(least)}, at", _PENALTY, path.penalties[best])]
    if model.options.rule == "1se":
        steps.append(step("One standard error more is", value(least) + error, least + error))
        steps.append(step("The largest penalty within that is", _PENALTY, model.penalty))
    return steps


def fitting(model: Penalised) -> list[Step]:
    mix, unit = model.options.mix, model.state.path.unit
    sizes, squares = symbol("sum|b|", r"\sum_j |b_j|"), symbol("sum(b^2)", r"\sum_j b_j^2")
    ridge = squares / value(2 * unit)
    price = sizes if mix == 1 else ridge if mix == 0 else value(mix) * sizes + value(1 - mix) * ridge
    aim = words(_loss(model)) / (value(2) * symbol("n")) + _PENALTY * price
    steps = [step("On standardised columns, the coefficients b make this least", aim), *_choice(model)]
    for amount, size, share in zip(model._textbook, (sizes, squares), (2 * mix, (1 - mix) / unit), strict=True):
        if amount:
            own = value(share) * value(model.n, 9) * model.penalty
            steps.append(step(f"Multiplied by 2n, as in a textbook, {size.plain} costs", symbol("L"), own, amount))
    return steps
