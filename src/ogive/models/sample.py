"""The training rows of one fit: chosen, encoded, and with everything about them learnt."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive.core.arguments import require_values
from ogive.core.arrays import Array, Floats, Indices, Mask
from ogive.core.errors import DataError, ModelError
from ogive.core.parts import Held
from ogive.core.wording import count
from ogive.data.columns import is_missing
from ogive.data.copies import first_copies, row_keys
from ogive.data.design import Design, Features
from ogive.data.folds import Folds, given_folds, make_folds
from ogive.data.formula.evaluate import Evaluator
from ogive.data.formula.terms import Formula, expand, sides
from ogive.data.partitions.frames import joined
from ogive.data.response import Response, learn_response
from ogive.data.table import Table
from ogive.data.variables import learn_variable
from ogive.models.evaluated import Evaluated, account_for, design_of
from ogive.models.repeating import no_counts, repeated, trial_outcomes
from ogive.models.spec import GIVEN_FOLDS, GIVEN_WEIGHTS, Spec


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
        if self.spec.costs is None and self.response.is_binary:  # argmax is slow along so short an axis.
            return (estimates[:, 1] > estimates[:, 0]).astype(np.intp)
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
