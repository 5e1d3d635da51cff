"""The training rows of one fit: chosen, encoded, and with everything about them learnt."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arguments import require_values
from ogive.core.arrays import Array, Floats, Indices, Mask
from ogive.core.errors import DataError, ModelError
from ogive.core.parts import Held
from ogive.core.wording import count, listing
from ogive.data.columns import Column, Factor, is_missing
from ogive.data.copies import first_copies, row_keys
from ogive.data.design import Design, Features
from ogive.data.folds import Folds, given_folds, make_folds
from ogive.data.formula.evaluate import Evaluator, numbers
from ogive.data.formula.syntax import Call, Name, Node, deparse, parse
from ogive.data.formula.terms import Formula, expand, sides
from ogive.data.partitions.frames import joined, with_columns
from ogive.data.response import Response, learn_response
from ogive.data.table import Table
from ogive.data.variables import Variable, learn_variable, require_workable
from ogive.models.spec import GIVEN_FOLDS, GIVEN_WEIGHTS, Spec

MOST_REPEATED_CELLS = 200_000_000
_OUTCOME = "(outcome)"


@dataclass(frozen=True, slots=True, kw_only=True)
class Schema:
    """All that a model knows about its training rows once they are gone."""

    spec: Spec
    design: Design
    response: Response
    n: int
    dropped: int = 0
    why_dropped: str = ""

    def decide(self, estimates: Floats) -> Array:
        """The position of the class predicted for each row: the likeliest or, given costs, the cheaper."""
        if self.spec.costs is None:
            return np.asarray(estimates.argmax(axis=1))
        event = self.response.event
        return np.where(self.spec.costs.calls(estimates[:, event]), event, 1 - event)


@dataclass(frozen=True, kw_only=True)
class Sample:
    """`y` holds floats or class positions. `table` has just the rows used, and `whole` is the user's."""

    schema: Schema
    whole: Table
    table: Table
    features: Features
    y: Array
    weights: Floats | None = None
    originals: Indices | None = None

    @property
    def n(self) -> int:
        return self.schema.n

    @property
    def spec(self) -> Spec:
        return self.schema.spec

    @property
    def design(self) -> Design:
        return self.schema.design

    @property
    def response(self) -> Response:
        return self.schema.response

    @property
    def rows(self) -> Held[Sample]:
        """What to map over and summarise, in code that also serves a table in partitions."""
        return self

    @property
    def examined(self) -> Sample:
        """The rows that checks and plots look at: all of them, unless they are in partitions."""
        return self

    @cached_property
    def columns(self) -> list[Array]:
        return self.design.columns(self.features)

    @cached_property
    def groups(self) -> Array | None:
        if self.spec.group is None:
            return self.originals
        return self.table.factor(self.spec.group).used().codes

    @cached_property
    def times(self) -> Floats | None:
        return None if self.spec.time is None else self.table.times(self.spec.time)

    @property
    def rows_are_independent(self) -> bool:
        """Whether leave-one-out and out-of-bag estimates can stand in for folds."""
        return self.groups is None and self.spec.time is None

    def folds(self, count: int, repeats: int = 1) -> Folds:
        """Folds that obey `group=` and `time=`, or else the labels that the user gave."""
        if repeats != 1 and (self.spec.fold_labels or self.spec.time):
            raise ModelError("repeats= needs random folds, but these are fixed by folds= or time=. Leave it out.")
        if self.spec.fold_labels is not None:
            return given_folds(self._labels(self.spec.fold_labels))
        strata, groups, times = self._fold_rules()
        return make_folds(
            self.n, count, strata=strata, groups=groups, times=times, repeats=repeats, seed=self.spec.seed
        )

    def _labels(self, name: str) -> Array:
        return self.table.factor(name).codes

    def _fold_rules(self) -> tuple[Array | None, Array | None, Array | None]:
        """The strata, the groups and the times."""
        return self.y if self.response.classes else None, self.groups, self.times

    def subset(self, rows: Indices) -> Sample:
        """A sample of some of these rows, with everything learnt afresh from them alone.

        Rows may repeat, as in a bootstrap. The copies of a row are then one group, so no fold parts them.
        """
        classes = self.response.classes
        event = classes[self.response.event] if self.response.is_binary else None
        spec = replace(self.spec, task="classification" if classes else "regression", event=event, fold_labels=None)
        part = _learn(self.whole, self.table.take(rows), spec, formula_of(self.whole, self.spec))
        if part.n < len(rows) or (self.originals is None and np.bincount(rows).max() == 1):
            return part
        return replace(part, originals=rows if self.originals is None else self.originals[rows])

    def keeping(self, terms: Sequence[int]) -> Sample:
        """The same rows under some of the terms."""
        design, features = self.design.keeping(terms, self.features)
        return replace(self, schema=replace(self.schema, design=design), features=features)

    def restricted_to(self, terms: Sequence[int]) -> Sample:
        """As `keeping`, with a formula of those terms alone, so that its subsets have no others either."""
        kept = self.keeping(terms)
        return kept.asking(replace(self.spec, formula=kept.design.formula(self.spec.formula)))

    def asking(self, spec: Spec) -> Sample:
        """The same rows, under a spec that would have chosen and encoded them alike."""
        return replace(self, schema=replace(self.schema, spec=spec))

    def routed(self) -> Sample:
        """The same rows, for a model that takes missing values as they are."""
        spec, design = replace(self.spec, missing="route"), replace(self.design, missing="route")
        return replace(self, schema=replace(self.schema, spec=spec, design=design))


def prepare(table: Table, spec: Spec) -> Sample:
    if not table.n:
        raise DataError("The data have no rows.")
    require_roles(table, spec)
    formula, rows = formula_of(table, spec), table
    if spec.frequency is not None:
        rows = repeated(spec.frequency, rows)
    if outcomes := trial_outcomes(formula):
        rows = joined([outcome(rows) for outcome in outcomes])
    if not rows.n:
        raise no_counts()
    sample = _learn(table, rows, spec, formula)
    if (compared := [name for name in spec.copies if name in rows.names]) and sample.rows_are_independent:
        return replace(sample, originals=first_copies(row_keys(map(sample.table.column, compared))))
    return sample


def one_a_row(column: str, given: Any, n: int) -> Array:
    """The weights or fold labels that were given as values."""
    option = column.strip("()")
    values = np.asarray(given if hasattr(given, "shape") else require_values(option, given))
    if values.shape != (n,):
        raise DataError(f"{option}= has {count(values.size, 'value')}, but the data have {count(n, 'row')}.")
    return values


def require_roles(table: Table, spec: Spec) -> None:
    for option in ("group", "time", "frequency", "fold_labels"):
        if (name := getattr(spec, option)) is not None:
            table.require(name, f" for {option.replace('_labels', 's')}=")


def formula_of(table: Table, spec: Spec) -> Formula:
    sides(spec.formula)
    roles = (spec.group, spec.time, spec.frequency, spec.weights, *spec.reserved, GIVEN_WEIGHTS, GIVEN_FOLDS)
    return expand(spec.formula, tuple(table.names), tuple(name for name in roles if name is not None))


def no_counts() -> DataError:
    return DataError("The counts add up to 0 rows. Give some that are above zero.")


def repeated(frequency: str, table: Table) -> Table:
    return table.take(_repeats(table, table.numbers(frequency, "frequency="), frequency))


def _repeats(table: Table, counts: Floats, name: str) -> Indices:
    bad = np.flatnonzero(~((counts >= 0) & (counts == np.floor(counts))))
    if len(bad):
        found = f"row {table.row_number(bad[0]):,} has {counts[bad[0]]:g}"
        raise DataError(f"{name} must hold counts (whole numbers, zero or more), but {found}.")
    if counts.sum() * len(table.names) > MOST_REPEATED_CELLS:
        raise DataError(
            f"The counts in {name} add up to {counts.sum():,.0f} rows, and must give between 1 and "
            f"{MOST_REPEATED_CELLS:,} cells. For larger counts, use weights= in og.lm or og.glm."
        )
    return np.repeat(np.arange(len(counts)), counts.astype(np.int64))


def trials_in(response: Node) -> tuple[Node, Node] | None:
    """The two sides of a `cbind(successes, failures)` response."""
    if isinstance(response, Call) and response.function == "cbind" and len(response.arguments) == 2:
        return response.arguments[0][1], response.arguments[1][1]
    return None


def trial_outcomes(formula: Formula) -> list[Callable[[Table], Table]]:
    """For a `cbind` response, what gives a row for each failure, and what gives one for each success."""
    return [
        partial(_one_row_a_trial, node, code) for code, node in enumerate((trials_in(formula.response) or ())[::-1])
    ]


def _one_row_a_trial(counts: Node, code: int, table: Table) -> Table:
    rows = _repeats(table, numbers(Evaluator(table).column(counts)), deparse(counts))
    outcome = pd.Categorical.from_codes(np.full(len(rows), code), pd.Index(["failure", "success"]))
    return with_columns(table.take(rows), {_OUTCOME: outcome})


def outcome_of(formula: Formula) -> Node:
    return Name(_OUTCOME) if trials_in(formula.response) else formula.response


def weights_node(table: Table, weights: str) -> Node:
    return Name(weights) if weights in table.names else parse(weights)


def weights_of(evaluator: Evaluator, node: Node) -> Floats:
    values: Floats = numbers(evaluator.column(node))
    if (values < 0).any() or np.isinf(values).any():
        raise DataError("Some weights are negative or infinite. Each must be a finite number, zero or more.")
    return np.where(values == 0, np.nan, values)


@dataclass(frozen=True, slots=True)
class Evaluated:
    """A formula's columns on a table, before any row is left out. A row must have each of those `needed`."""

    name: str
    y: Column
    raw: dict[str, Column]
    offsets: dict[str, Floats]
    weights: Floats | None
    needed: dict[str, Column]

    @classmethod
    def of(cls, table: Table, spec: Spec, formula: Formula, evaluator: Evaluator, aside: Evaluator) -> Evaluated:
        """`evaluator` takes what the design will replay, and `aside` the response and the weights."""
        outcome = outcome_of(formula)
        name = outcome.name if isinstance(outcome, Name) else deparse(outcome)
        if isinstance(outcome, Name):
            table.require(name)
        y = aside.column(outcome)
        table.encode_together([node.name for node in formula.variables if isinstance(node, Name)])
        raw = {deparse(node): evaluator.column(node) for node in formula.variables}
        offsets = {deparse(node): numbers(evaluator.column(node)) for node in formula.offsets}
        weights = None if spec.weights is None else weights_of(aside, weights_node(table, spec.weights))
        needed: dict[str, Column] = {name: y, **offsets, **(raw if spec.missing == "drop" else {})}
        needed |= {role: table.column(role) for role in (spec.group, spec.time, spec.fold_labels) if role is not None}
        needed |= {} if weights is None else {"a weight above zero": weights}
        return cls("outcome" if name == _OUTCOME else name, y, raw, offsets, weights, needed)

    def complete(self) -> tuple[Indices | None, dict[str, int]]:
        """The rows that have everything needed (None if all do), and how many lack each thing."""
        suspects = {k: v for k, v in self.needed.items() if isinstance(v, Factor) or np.isnan(v.min())}
        missing = {name: gaps for name, column in suspects.items() if (gaps := is_missing(column)).any()}
        kept = np.flatnonzero(~np.logical_or.reduce(list(missing.values()))) if missing else None
        return kept, {name: int(gaps.sum()) for name, gaps in missing.items()}

    def offset(self, rows: Indices | slice) -> Floats | None:
        if not self.offsets:
            return None
        offset: Floats = np.sum(list(self.offsets.values()), axis=0)[rows]
        require_workable(f"offset({listing(self.offsets)})", float(offset.min()), float(offset.max()))
        return offset


def design_of(table: Table, spec: Spec, formula: Formula, used: Evaluator, variables: Sequence[Variable]) -> Design:
    return Design(
        inputs={column: table.kind(column) for column in used.columns_used},
        variables=tuple(variables),
        terms=formula.terms,
        intercept=formula.intercept,
        offsets=tuple(dict.fromkeys(map(deparse, formula.offsets))),
        learnt=used.learnt,
        missing=spec.missing,
    )


def _learn(whole: Table, table: Table, spec: Spec, formula: Formula) -> Sample:
    """Transforms see their columns first, as in R, and then incomplete rows are left out."""
    evaluator = Evaluator(table)
    found = Evaluated.of(table, spec, formula, evaluator, Evaluator(table))
    kept, lacking = found.complete()
    used = table if kept is None else table.take(kept)
    why_dropped = account_for(lacking, used.n, table.n)
    rows: Indices | slice = slice(None) if kept is None else kept

    response, values = learn_response(found.name, found.y[rows], spec.task, spec.event)
    fill = spec.missing == "impute"
    learnt = [learn_variable(key, column[rows], spec.pooling, fill) for key, column in found.raw.items()]
    design = design_of(table, spec, formula, evaluator, [variable for variable, _ in learnt])
    gaps = {v: _gaps(value) for v, (variable, value) in enumerate(learnt) if variable.missing_rows}
    schema = Schema(
        spec=spec, design=design, response=response, n=used.n, dropped=table.n - used.n, why_dropped=why_dropped
    )
    features = Features(used.n, [value for _, value in learnt], gaps, found.offset(rows))
    weights = None if found.weights is None else found.weights[rows]
    return Sample(schema=schema, whole=whole, table=used, features=features, y=values, weights=weights)


def _gaps(value: Array) -> Mask:
    return value < 0 if value.dtype == np.int32 else is_missing(value)


def account_for(missing: Mapping[str, int], left: int, n: int) -> str:
    """A sentence on the rows left out, given how many lack each thing. Too few left is an error."""
    worst = sorted(missing, key=lambda name: -missing[name])
    causes = listing((f"{name} ({missing[name]:,})" for name in worst), most=4, joiner="or")
    if left < 2:
        lacking = f" The others lack {causes}: leave such columns out, or fill them in." if missing else ""
        raise DataError(f"Too few rows: {count(left, 'row')} of {n:,} can be used, and a model needs two.{lacking}")
    lack = worst[0] if len(worst) == 1 else causes
    return f"{count(n - left, 'row was', 'rows were')} left out for lack of {lack}." if missing else ""
