"""A regression's coefficients as sentences and as a printed table."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ogive.core.blocks import Grid
from ogive.core.wording import alike, number, p_value, shorten
from ogive.data.design import Source
from ogive.models.linear.predictor import INTERCEPT
from ogive.models.linear.reading import Reader

if TYPE_CHECKING:
    from ogive.models.linear.regression import Regression

MOST_ROWS_PRINTED = 30

_RESERVATIONS = {
    "Convergence": "The fit did not converge, so none of its numbers can be trusted.",
    "Separation": "The data are separated, so some coefficients have no finite estimate.",
    "Linearity": "A check failed, so read these slopes as averages over a curve.",
    "Influence": "A check failed: one row moves these estimates a long way.",
}


def _coefficients(model: Regression) -> Iterator[tuple[Reader, Source | None]]:
    """A reader and a column's source for each row of the table. The intercept has no source."""
    response = model.response
    for k in range(1, max(response.outputs, 2)):
        contrast = (
            f"{response.label} is {response.quoted(k)} rather than {response.quoted(0)}" if response.outputs > 2 else ""
        )
        reader = Reader(model.schema, model.family, contrast)
        for source in [None] * model.design.intercept + model.design.sources:
            yield reader, source


def _reading(reader: Reader, source: Source | None, estimate: float, lower: float, upper: float) -> str:
    if math.isnan(estimate):
        return "Aliased: earlier columns add up to this one, so it has no coefficient of its own."
    if math.isinf(estimate):
        return "No finite estimate: the data are separated."
    interval = (lower, upper) if lower < upper else None
    return reader.intercept(estimate, interval) if source is None else reader.slope(source, estimate, interval)


def readings(model: Regression) -> list[str]:
    figures = model.table()[["estimate", "lower", "upper"]].to_numpy().tolist()
    return [_reading(*column, *row) for column, row in zip(_coefficients(model), figures, strict=True)]


def headline(model: Regression) -> str:
    """The first term of a short formula, which is the user's question, or else the clearest coefficient."""
    table, columns = model.table(), list(_coefficients(model))
    figures, strength = (
        table[["estimate", "lower", "upper"]].to_numpy(),
        table["statistic"].abs().fillna(0).to_numpy(),
    )
    short = len(model.design.terms) <= 3 and model.state.selection is None
    ranked = {
        j: (source.term if short else 0, -strength[j])
        for j, (reader, source) in enumerate(columns)
        if source is not None and source.term is not None and np.isfinite(figures[j, 0]) and reader.stands_alone(source)
    }
    if ranked:
        chosen = min(ranked, key=ranked.__getitem__)
        return _reading(*columns[chosen], *figures[chosen].tolist())
    return _reading(*columns[0], *figures[0].tolist()) if len(columns) == 1 and not model.design.sources else ""


def reservation(model: Regression) -> str:
    failed = [check.name for check in model.checks if check.status == "failed"]
    for name, sentence in _RESERVATIONS.items():
        if name in failed:
            return sentence
    if failed:
        return "A check failed, so the intervals and p-values may mislead."
    chosen = model.state.selection is not None and model.design.terms
    return "These rows also chose the terms, so the p-values and intervals flatter." if chosen else ""


def grid(model: Regression) -> Grid:
    table = model.table()
    ratio = {"gaussian": "", "binomial": "odds ratio", "multinomial": "odds ratio"}.get(model.family, "rate ratio")
    shown = np.sort(np.argsort(-table["statistic"].abs().fillna(np.inf).to_numpy(), kind="stable")[:MOST_ROWS_PRINTED])
    rows = []
    for name, (estimate, error, _, p, lower, upper) in zip(
        table.index[shown], table.to_numpy()[shown].tolist(), strict=True
    ):
        if math.isfinite(estimate):
            middle, low, high, spread = alike(estimate, lower, upper, error)
            is_slope = (name if isinstance(name, str) else name[1]) != INTERCEPT
            times = [number(math.exp(min(estimate, 700))) * is_slope] if ratio else []
            cells = [middle, spread, f"{low} to {high}", p_value(p), *times]
        else:
            cells = ["aliased" if math.isnan(estimate) else "unbounded", *[""] * (4 if ratio else 3)]
        rows.append([shorten(name if isinstance(name, str) else f"{name[0]}: {name[1]}"), *cells])
    hidden = f"{len(table) - len(rows):,} weaker coefficients are in .table()." if len(rows) < len(table) else ""
    return Grid(["", "estimate", "std error", "95% interval", "p", *([ratio] if ratio else [])], rows, note=hidden)
