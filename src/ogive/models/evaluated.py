"""A formula's columns on a table, and which rows have all that a model needs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ogive.core.arrays import Floats, Indices, extremes
from ogive.core.errors import DataError
from ogive.core.wording import count, listing
from ogive.data.columns import Column, Factor, is_missing
from ogive.data.design import Design
from ogive.data.formula.evaluate import Evaluator, numbers
from ogive.data.formula.syntax import Name, Node, deparse, parse
from ogive.data.formula.terms import Formula
from ogive.data.table import Table
from ogive.data.variables import Variable, require_workable
from ogive.models.repeating import OUTCOME, outcome_of
from ogive.models.spec import Spec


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
        if spec.sentinels and isinstance(outcome, Name) and not isinstance(y, Factor):
            y = np.where(np.isin(y, spec.sentinels), np.nan, y)
        table.encode_together([node.name for node in formula.variables if isinstance(node, Name)])
        raw = dict(zip(formula.labels, map(evaluator.column, formula.variables), strict=True))
        offsets = {deparse(node): numbers(evaluator.column(node)) for node in formula.offsets}
        weights = None if spec.weights is None else weights_of(aside, weights_node(table, spec.weights))
        needed: dict[str, Column] = {name: y, **offsets, **(raw if spec.missing == "drop" else {})}
        needed |= {role: table.column(role) for role in (spec.group, spec.time, spec.fold_labels) if role is not None}
        needed |= {} if weights is None else {"a weight above zero": weights}
        return cls("outcome" if name == OUTCOME else name, y, raw, offsets, weights, needed)

    def complete(self) -> tuple[Indices | None, dict[str, int]]:
        """The rows that have everything needed (None if all do), and how many lack each thing."""
        suspects = {k: v for k, v in self.needed.items() if isinstance(v, Factor) or math.isnan(extremes(v)[0])}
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
        dayfirst=table.dayfirst(used.columns_used),
        missing=spec.missing,
    )


def account_for(missing: Mapping[str, int], left: int, n: int) -> str:
    """A sentence on the rows left out, given how many lack each thing. Too few left is an error."""
    worst = sorted(missing, key=lambda name: -missing[name])
    causes = listing((f"{name} ({missing[name]:,})" for name in worst), most=4, joiner="or")
    if left < 2:
        lacking = f" The others lack {causes}: leave such columns out, or fill them in." if missing else ""
        raise DataError(f"Too few rows: {count(left, 'row')} of {n:,} can be used, and a model needs two.{lacking}")
    lack = worst[0] if len(worst) == 1 else causes
    return f"{count(n - left, 'row was', 'rows were')} left out for lack of {lack}." if missing else ""
