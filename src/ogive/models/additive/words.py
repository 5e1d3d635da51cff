"""An additive model in words and working."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Grid
from ogive.core.wording import alike, count, shorten
from ogive.core.working import Step, step, total, value, words
from ogive.data.design import FEWEST_FLAGGED, Design, Features
from ogive.models import summary
from ogive.models.additive.axes import Axis
from ogive.models.additive.smoothing import Smooth
from ogive.models.linear.link_steps import MOST_TERMS_WORKED, link_name, steps_from_links

if TYPE_CHECKING:
    from ogive.models.additive.model import Additive

MOST_ROWS_PRINTED = 12
# A bend is slight or unseen beside its line, and a term flat beside the largest, below these shares.
SLIGHT_BEND, VISIBLE_BEND, FLAT = 0.2, 0.05, 0.05


def shapes(fit: Smooth, sizes: Floats) -> list[str]:
    found = []
    for axis, place, size in zip(fit.terms.axes, fit.terms.places, sizes, strict=False):
        if not len(axis.knots):
            found.append("levels")
        elif size <= FLAT * sizes.max():
            found.append("flat")
        else:
            found.append(_shape(axis, fit.coefficients[:, place], fit.freedom[place]))
    return found + ["interaction"] * len(fit.terms.pairs)


def _shape(axis: Axis, weights: Floats, freedom: Floats) -> str:
    """A bend that is slight is still named if it shows, and the fit spent a degree of freedom on it, for each link."""
    straight, curved = slice(axis.sizes[0]), slice(axis.sizes[0], axis.sizes[0] + axis.sizes[1])
    # The last column is for missing values, and the outer knots may lie past the data.
    table = axis.table[:, 1:-2] if len(axis.knots) > 4 else axis.table[:, :-1]
    line, bend = (weights[:, own] @ table[own] for own in (straight, curved))
    if bend.std() > SLIGHT_BEND * line.std():
        return "curved"
    bends = bend.std() > VISIBLE_BEND * line.std() and freedom[curved].sum() >= len(weights)
    return "nearly straight" if bends else "straight"


def gaps(design: Design) -> list[str]:
    """Nothing is filled in: missing values are one more point on a variable's axis."""
    many = [variable for variable in design.variables if variable.missing_rows >= FEWEST_FLAGGED]
    few = [variable for variable in design.variables if variable.missing_rows < FEWEST_FLAGGED]
    return [
        *summary.gaps(many, "given an effect of their own, which counts in the df"),
        *summary.gaps(few, "given the average effect"),
    ]


def scale_name(model: Additive) -> str:
    return "the classes' scores" if model.family == "multinomial" else link_name(model.family, model.response)


def body(model: Additive) -> list[Block]:
    table = model.table()
    shown = table.head(MOST_ROWS_PRINTED)
    largest = float(shown["size"].max())
    sizes = alike(largest, 0.0, 2 * largest, *shown["size"])[3:]
    rows = [
        [shorten(str(term)), shape, f"{df:.1f}", size]
        for term, shape, df, size in zip(shown.index, shown["shape"], shown["df"], sizes, strict=True)
    ]
    note = f"Size is the sd of the term's part in {scale_name(model)}."
    if len(table) > len(shown):
        note += f" .table() has {count(len(table) - len(shown), 'smaller term')} too."
    return [Grid(["", "shape", "effective df", "size"], rows, "llrr", note)]


def fitting(model: Additive) -> list[Step]:
    fit, table = model.state.fit, model.table()
    shown = table["df"].head(MOST_TERMS_WORKED).tolist()
    rest = [table["df"].iloc[MOST_TERMS_WORKED:].sum()] * (len(table) > len(shown))
    return [
        step(
            "The coefficients minimise the deviance plus a penalty for each term, which is the dispersion times the "
            "term's degrees of freedom over its squared size. The two are updated in turn until they settle."
        ),
        step(
            "The effective degrees of freedom, from the intercept and each term",
            words("df"),
            total(value(part, 3) for part in (fit.freedom[0], *shown, *rest)),
            float(fit.freedom.sum()),
        ),
    ]


def prediction(model: Additive, features: Features) -> list[Step]:
    state, labels = model.state, model.term_labels
    effects = state.fit.terms.effects(features, state.fit.coefficients, slice(0, 1))[..., 0] * state.spread

    def summed(link: int, name: str, result: float) -> list[Step]:
        parts = effects[:, link]
        shown = np.sort(np.argsort(-np.abs(parts), kind="stable")[:MOST_TERMS_WORKED])
        rest = [float(parts.sum() - parts[shown].sum())] * (len(parts) > len(shown))
        level = state.centre + state.spread * state.fit.coefficients[link, 0]
        symbols = total([value(level, 5), *(words(f"f({labels[t]})") for t in shown), *[words("others")] * len(rest)])
        figures = total(value(part, 5) for part in (level, *parts[shown], *rest))
        return [step(f"Read off each term for {name}", words(name), symbols), step("", words(name), figures, result)]

    return steps_from_links(model.link(features)[:, 0], model.family, model.response, summed)
