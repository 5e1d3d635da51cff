"""Exact Shapley values for a linear predictor. Each term is shared out among the columns behind it."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Array, Floats, spans
from ogive.core.errors import ModelError
from ogive.core.wording import listing
from ogive.data.design import Design, Features
from ogive.data.formula.syntax import names_in, parse
from ogive.data.table import Table
from ogive.models.contributions import Contributions, Mixer, Scale, require_finite
from ogive.models.other_rows import rows_held

if TYPE_CHECKING:
    from ogive.models.linear.predictor import LinearPredictor

MOST_COLUMNS_IN_A_TERM = 12
# A blend such as I(a / b) must be worked out for each pair of a row and a background row.
MOST_ROWS_PAIRED, MOST_CELLS_AT_ONCE = 1000, 2_000_000
SCALES: dict[str, Scale] = {
    "gaussian": "response",
    "binomial": "log-odds",
    "poisson": "log mean",
    "multinomial": "score",
}


@dataclass(frozen=True, slots=True)
class _Part:
    """One of the things that a term multiplies together: the inputs behind it, and its `width` columns."""

    inputs: frozenset[str]
    width: int
    columns: Callable[[Features], Sequence[Array]]


@dataclass(frozen=True, slots=True)
class _Term:
    """`weights` is (links, columns), over every product of one column from each part."""

    parts: Sequence[_Part]
    weights: Floats

    def _products(self, features: Features, used: Sequence[bool]) -> Iterator[Any]:
        each: list[Sequence[Any]] = [
            part.columns(features) if counts else [1.0] * part.width
            for part, counts in zip(self.parts, used, strict=True)
        ]
        return (functools.reduce(np.multiply, factors) for factors in itertools.product(*reversed(each)))

    def means(self, features: Features, used: Sequence[bool]) -> Floats:
        return np.array([np.mean(column) for column in self._products(features, used)])

    def link(self, features: Features, used: Sequence[bool], times: Floats | float = 1.0) -> Floats:
        """(links, rows), from the parts that are `used`, with `times` in place of the others. With none, (links, 1)."""
        pairs = zip((self.weights * times).T, self._products(features, used), strict=True)
        return np.asarray(functools.reduce(operator.iadd, (weight[:, None] * column for weight, column in pairs)))


def _terms(design: Design, weights: Floats) -> Iterator[_Term]:
    def coded(v: int, every: bool) -> _Part:
        variable, inputs = design.variables[v], frozenset(design.inputs_of([v]))
        width = len(variable.suffixes(every))
        return _Part(inputs, width, lambda new: variable.columns(new.values[v], every, new.gaps.get(v)))

    def flag(v: int) -> _Part:
        return _Part(frozenset(design.inputs_of([v])), 1, lambda new: [new.gaps.get(v, np.zeros(new.n))])

    start = int(design.intercept)
    crossed = [[coded(v, every) for v, every in parts] for parts in design.coding]
    for parts in (*crossed, *([flag(v)] for v in design.flagged)):
        stop = start + math.prod(part.width for part in parts)
        if weights[:, start:stop].any():
            yield _Term(parts, weights[:, start:stop])
        start = stop
    if design.offsets:
        names = {name for text in design.offsets for name in names_in(parse(text))} & set(design.inputs)
        offset = _Part(frozenset(names), 1, lambda new: [np.asarray(new.offset)])
        yield _Term([offset], np.ones((len(weights), 1)))


class _Game:
    """A term's mean when some columns are the row's own, and the others those of the background."""

    def __init__(self, model: LinearPredictor[Any, Any], rows: Table, background: Table) -> None:
        self._model, self._tables = model, (rows, background)
        self.own, self.others = (model.design.features(table, "missing") for table in self._tables)

    def worth(self, term: _Term, known: frozenset[str]) -> Floats:
        inside = [part.inputs <= known for part in term.parts]
        if any(part.inputs & known and part.inputs - known for part in term.parts):
            return self._by_pairs(term, known)
        return term.link(self.own, inside, term.means(self.others, [not own for own in inside]))

    def _by_pairs(self, term: _Term, known: frozenset[str]) -> Floats:
        design, n, m = self._model.design, self.own.n, self.others.n
        mixer = Mixer(self._model, *self._tables)

        def block(rows: slice) -> Floats:
            own, other = np.divmod(np.arange(rows.start * m, rows.stop * m), m)
            table = mixer.table(len(own), lambda name: own if name in known else other + n)
            link = term.link(design.features(table, "missing"), [True] * len(term.parts))
            return np.asarray(require_finite(link).reshape(len(link), -1, m).mean(axis=2))

        size = max(MOST_CELLS_AT_ONCE // (m * len(design.inputs)), 1)
        return np.hstack(pool.run(block, spans(n, size), "Explaining"))


def _share_out(game: _Game, term: _Term, shares: Mapping[str, Floats]) -> None:
    """Add Shapley's sum, over every subset of the term's columns, to each one's (links, rows) of `shares`."""
    names = sorted({name for part in term.parts for name in part.inputs})
    if (k := len(names)) > MOST_COLUMNS_IN_A_TERM:
        raise ModelError(
            f"One term combines {listing(names, most=4)}, past the limit of {MOST_COLUMNS_IN_A_TERM} "
            "columns. Work it out as a column of its own, and refit."
        )
    for size in range(k + 1):
        for known in itertools.combinations(names, size):
            worth = game.worth(term, frozenset(known))
            for name in names:
                joined, share = name in known, shares[name]
                share += worth * ((1 if joined else -1) / (k * math.comb(k - 1, size - joined)))


def _for_each_output(model: LinearPredictor[Any, Any], links: Floats) -> Floats:
    """Links, down the last axis, as one number a class. Scores are centred, so that no class is the zero."""
    if model.family == "binomial":
        return np.concatenate([-links, links] if model.response.event else [links, -links], axis=-1)
    if model.family != "multinomial":
        return links
    lacking = np.zeros((*links.shape[:-1], len(model.classes) - links.shape[-1]))
    scores = np.concatenate([lacking, links], axis=-1)
    return np.asarray(scores - scores.mean(axis=-1, keepdims=True))


def of_linear(model: LinearPredictor[Any, Any], rows: Table, background: Table | None) -> Contributions:
    terms = list(_terms(model.design, model._weights))
    if background is None:
        background = rows_held(model).table
        if background.n > MOST_ROWS_PAIRED and any(len(p.inputs) > 1 for term in terms for p in term.parts):
            background = background.take(np.arange(MOST_ROWS_PAIRED) * background.n // MOST_ROWS_PAIRED)
    game, values = _Game(model, rows, background), np.zeros((len(model.design.inputs), len(model._weights), rows.n))
    shares = dict(zip(model.design.inputs, values, strict=True))
    for term in terms:
        _share_out(game, term, shares)
    return Contributions(
        values=_for_each_output(model, require_finite(values).transpose(2, 0, 1)),
        base=_for_each_output(model, model._link(game.others).mean(axis=1)),
        predictions=_for_each_output(model, model._link(game.own).T),
        averaged=background.n,
        scale=SCALES[model.family],
    )
