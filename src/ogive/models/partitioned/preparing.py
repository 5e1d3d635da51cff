"""From a Dask frame to a sample with the very design that its rows would have in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.core.parts import Parts, glimpse
from ogive.data.columns import Factor, as_factor
from ogive.data.formula.evaluate import CONSTANTS, Evaluator, Learnt
from ogive.data.formula.syntax import Name, Node, names_in
from ogive.data.formula.terms import Formula, sides
from ogive.data.partitions.frames import empty_like, examined_rows, joined, tables_of, with_columns, with_glimpse
from ogive.data.partitions.learning import Counting, Witness, learnt_from
from ogive.data.response import learn_response
from ogive.data.table import Data, Table
from ogive.data.variables import median_step
from ogive.models import repeating
from ogive.models import sample as samples
from ogive.models.evaluated import Evaluated, account_for, design_of, weights_node, weights_of
from ogive.models.partitioned.census import Census, added, known_values, outcomes_seen, variable_of
from ogive.models.partitioned.sample import PartitionedSample, Piece
from ogive.models.sample import Sample, Schema
from ogive.models.spec import GIVEN_FOLDS, GIVEN_WEIGHTS, Spec


@dataclass(frozen=True, slots=True)
class _Recipe:
    """What a worker needs to turn its rows into a piece of the sample."""

    spec: Spec
    formula: Formula
    learnt: Learnt

    def evaluated(self, table: Table) -> Evaluated:
        evaluator = Evaluator(table, self.learnt)
        return Evaluated.of(table, self.spec, self.formula, evaluator, evaluator)

    def census(self, table: Table) -> Census:
        evaluator = Counting(table, self.learnt)
        found = Evaluated.of(table, self.spec, self.formula, evaluator, evaluator)
        return Census.of(table, self.formula, found, self.spec.task, evaluator.undefined)

    def complete(self, table: Table) -> Table:
        kept, _ = self.evaluated(table).complete()
        return table if kept is None else table.take(kept)

    def spaced(self, steps: Sequence[int], table: Table, before: Array) -> list[Floats]:
        """Every so many of each variable's known values, counting on from those in earlier partitions."""
        return [
            np.empty(0) if isinstance(column, Factor) else known_values(column)[-earlier % step :: step].copy()
            for column, step, earlier in zip(self.evaluated(table).raw.values(), steps, before, strict=True)
        ]

    def piece(self, schema: Schema, table: Table) -> Sample:
        evaluator, response, weights = Evaluator(table, self.learnt), schema.response, self.spec.weights
        y = evaluator.column(repeating.outcome_of(self.formula))
        if response.classes:
            y = as_factor(y)
            y = y.lookup(response.positions(y.levels), -1, np.int32)
        elif isinstance(y, Factor):
            y = y.lookup(y.levels, np.nan, float)
        return Piece(
            schema=replace(schema, n=table.n),
            whole=table,
            table=table,
            features=schema.design.features(table),
            y=y,
            weights=None if weights is None else weights_of(evaluator, weights_node(table, weights)),
        )


def prepare_partitions(data: Data, spec: Spec, folds: Any, weights: Any) -> Sample:
    """`folds` and `weights` may each be None, a column's name, a Dask series or a value for each row."""
    data, fold_labels, fold_values = _named(data, GIVEN_FOLDS, folds)
    data, weighted_by, weight_values = _named(data, GIVEN_WEIGHTS, weights)
    spec = replace(spec, fold_labels=fold_labels or spec.fold_labels, weights=weighted_by or spec.weights)
    arrays = fold_values | weight_values
    blank = Table(empty_like(data).assign(**dict.fromkeys(arrays, 0.0)))
    samples.require_roles(blank, spec)
    formula = samples.formula_of(blank, spec)
    weighting = [] if spec.weights is None else [weights_node(blank, spec.weights)]
    _require_columns(blank, formula, weighting)
    nodes = [*weighting, *formula.variables, *formula.offsets]
    names = {name for node in (formula.response, *nodes) for name in names_in(node)}
    roles = {name for name in (spec.group, spec.time, spec.frequency, spec.fold_labels) if name is not None}
    tables = tables_of(data, names | roles)
    for column, given in arrays.items():
        tables = tables.beside(partial(_with_column, column), _as_numbers(column, given, tables.n))
    tables = _expanded(tables, spec, formula)
    recipe = _Recipe(spec, formula, learnt_from(tables, [repeating.outcome_of(formula), *nodes]))
    # Columns that the formula only takes away are never read, but it must still find them.
    unread = {name for name in names_in(sides(spec.formula)[1]) if name in blank.names} - names
    return _sample(tables, recipe, unread)


def _named(data: Data, column: str, given: Any) -> tuple[Data, str | None, dict[str, Any]]:
    """The frame, the name of its column for what is `given`, and any values still to be put in that column."""
    if isinstance(given, str | None):
        return data, given, {}
    if hasattr(given, "map_partitions"):
        return data.assign(**{column: given}), column, {}
    return data, column, {column: given}


def _sample(tables: Parts[Table], recipe: _Recipe, unread: set[str]) -> Sample:
    schema, used = _surveyed(tables, recipe)
    picked = examined_rows(used.n, schema.design.width, recipe.spec.seed)
    used = with_glimpse(used, picked)
    used = replace(used, glimpse=with_columns(glimpse(used), dict.fromkeys(unread, np.nan)))
    return PartitionedSample(schema, used.map(partial(recipe.piece, schema)), picked)


def _require_columns(blank: Table, formula: Formula, others: Sequence[Node]) -> None:
    """Before any row is read, and while every column is still there to be suggested."""
    if isinstance(formula.response, Name):
        blank.require(formula.response.name)
    outcomes = repeating.trials_in(formula.response) or [formula.response]
    for node in (*outcomes, *formula.variables, *formula.offsets, *others):
        if set(names_in(node)) - {*blank.names, *CONSTANTS}:
            Evaluator(blank, {}).column(node)


def _with_column(name: str, table: Table, values: Array) -> Table:
    return with_columns(table, {name: values})


def _as_numbers(column: str, given: Any, n: int) -> Array:
    values = samples.one_a_row(column, given, n)
    if column == GIVEN_WEIGHTS:
        return Table.of({column: values}).numbers(column, "weights=")
    labels = Table.of({column: values}).factor(column)
    return labels.lookup(np.arange(len(labels.levels)), np.nan, np.float32)


def _expanded(tables: Parts[Table], spec: Spec, formula: Formula) -> Parts[Table]:
    """With a row for each count, in the order that they would have in memory."""

    def recounted(changed: Parts[Table]) -> Parts[Table]:
        return changed.sized(changed.each(lambda table: table.n))

    if spec.frequency is not None:
        tables = recounted(tables.map(partial(repeating.repeated, spec.frequency)))
    if outcomes := repeating.trial_outcomes(formula):
        failures, successes = (tables.map(outcome) for outcome in outcomes)
        tables = recounted(failures.followed_by(successes))
    if not tables.n:
        raise repeating.no_counts()
    return tables


def _surveyed(tables: Parts[Table], recipe: _Recipe) -> tuple[Schema, Parts[Table]]:
    """The schema, and the rows that are used."""
    spec, formula, censuses = recipe.spec, recipe.formula, tables.each(recipe.census)
    # The rows that witness the levels put them in order, just as the whole table would.
    table = joined([census.witnesses for census in censuses])
    undefined = added([census.undefined for census in censuses])
    evaluator, aside = Witness(table, recipe.learnt, undefined), Witness(table, recipe.learnt, undefined)
    found = Evaluated.of(table, spec, formula, evaluator, aside)
    lacking, sizes = added([census.lacking for census in censuses]), [census.kept for census in censuses]
    n = sum(sizes)
    why = account_for({name: lacking[name] for name in found.needed if lacking[name]}, n, tables.n)
    used = tables.map(recipe.complete).sized(sizes) if lacking else tables
    censuses = [census for census in censuses if census.kept]
    seen = outcomes_seen(found.y, [census.response for census in censuses])
    response, _ = learn_response(found.name, seen, spec.task, spec.event)
    spaced = _spaced(used, recipe, censuses) if spec.missing == "impute" else [None] * len(found.raw)
    variables = [
        variable_of(label, column, [census.variables[v] for census in censuses], n, spec.pooling, spaced[v])
        for v, (label, column) in enumerate(found.raw.items())
    ]
    design = design_of(table, spec, formula, evaluator, variables)
    return Schema(spec=spec, design=design, response=response, n=n, dropped=tables.n - n, why_dropped=why), used


def _spaced(used: Parts[Table], recipe: _Recipe, censuses: Sequence[Census]) -> Sequence[Floats | None]:
    known = np.array([[extent.known for extent in census.variables] for census in censuses], np.int64)
    steps = [median_step(size) for size in known.sum(axis=0).tolist()]
    found = used.map_with(partial(recipe.spaced, steps), known.cumsum(axis=0) - known).each(list)
    return [np.concatenate(values) for values in zip(*found, strict=True)]
