"""A population whose truth is known: a table's rows, with outcomes that can be drawn again and again."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats
from ogive.core.errors import DataError, ModelError, require_choice, require_number
from ogive.core.result import Result
from ogive.core.wording import number
from ogive.data.formula.evaluate import Evaluator, numbers
from ogive.data.formula.syntax import Name, deparse, names_in, parse
from ogive.data.formula.terms import sides
from ogive.data.table import Table
from ogive.models.other_rows import as_model, positions_in
from ogive.models.sample import Sample, prepare
from ogive.models.spec import Spec


@dataclass(frozen=True)
class World:
    """`truth` has each row's mean, or its chance of each class. Without `sd`, numbers are Poisson."""

    sample: Sample
    truth: Floats
    sd: float | None

    @property
    def noise(self) -> Floats:
        """Each row's expected squared error (for classes, Brier score), were the truth known."""
        if self.truth.ndim > 1:
            return np.asarray((1 - np.square(self.truth).sum(axis=1)) / 2)
        return self.truth if self.sd is None else np.full(len(self.truth), self.sd**2)

    @property
    def description(self) -> str:
        if self.truth.ndim > 1:
            return "classes drawn with the true chances"
        return "Poisson counts" if self.sd is None else f"Normal noise of sd {number(self.sd)}"

    @cached_property
    def _setting(self) -> tuple[pd.DataFrame, Spec]:
        """The rows without what their outcomes were made from, and a spec that reads outcomes from one column."""
        sample, response = self.sample, self.sample.response
        left, right = sides(sample.spec.formula)
        spent = {*names_in(left), sample.spec.frequency} - set(sample.design.inputs)
        frame = sample.table.frame()
        spec = replace(
            sample.spec,
            formula=f"{deparse(Name(response.label))} ~ {deparse(right)}",
            task="classification" if response.classes else "regression",
            frequency=None,
        )
        return frame.drop(columns=[name for name in frame if name in spent or name == "(outcome)"]), spec

    def draw(self, random: np.random.Generator) -> Sample:
        """The same rows with fresh outcomes, put in the table itself so that inner folds see them."""
        frame, spec = self._setting
        truth = self.truth
        response = self.sample.response
        outcomes: Any
        if response.classes:
            drawn = (random.random((len(truth), 1)) >= truth.cumsum(axis=1)[:, :-1]).sum(axis=1)
            outcomes = pd.Categorical.from_codes(drawn, pd.Index(response.classes))
        else:
            outcomes = random.poisson(truth) if self.sd is None else random.normal(truth, self.sd)
        frame = frame.copy(deep=False)
        frame[response.label] = outcomes
        return prepare(Table(frame), spec)


def _values(truth: Any, sample: Sample) -> Any:
    """Whatever `truth` says about each of the sample's rows."""
    if isinstance(truth, Result):
        model = as_model(truth)
        return (model.predict_proba if model.classes else model.predict)(sample.table.frame())
    if isinstance(truth, str):
        return numbers(Evaluator(sample.table).column(Name(truth) if truth in sample.table.names else parse(truth)))
    if callable(truth):
        return truth(sample.table.frame().copy(deep=False))
    if np.array(truth, object).ndim and len(truth) == sample.whole.n != sample.n:
        positions = sample.table.positions
        return truth.take(positions) if isinstance(truth, pd.DataFrame) else np.array(truth, object)[positions]
    return truth


def _truth(truth: Any, sample: Sample) -> Floats:
    response, given = sample.response, _values(truth, sample)
    if response.classes and isinstance(given, pd.DataFrame) and given.shape[1] == response.outputs:
        given = given.iloc[:, np.argsort(positions_in(response, tuple(given.columns), "truth=", response.label))]
    wanted = "the true mean" if not response.classes else "the true chance of each class"
    wanted = f"the true chance that {response.event_phrase}" if response.is_binary else wanted
    refusal = DataError(
        f"truth= must give {wanted} for each of the {sample.n:,} rows, with none missing or out of range. "
        "Use a function of the table, an expression in its columns, an array or a model."
    )
    try:
        values = np.array(given, float)
    except (TypeError, ValueError):
        raise refusal from None
    values = np.full(sample.n, values) if not values.ndim else values
    if response.is_binary and values.ndim == 1:
        values = response.probabilities(values)
    shape = (sample.n, response.outputs) if response.classes else (sample.n,)
    if isinstance(truth, bool) or values.shape != shape or not (np.abs(values) < 1e150).all():
        raise refusal
    if response.classes and (values.min() < 0 or not np.allclose(values.sum(axis=1), 1)):
        raise refusal
    return values


def world_of(sample: Sample, truth: Any, noise: float | str | None) -> World:
    """Without `noise`, outcomes scatter about the truth as the real ones do, as counts if they fit."""
    values = _truth(truth, sample)
    if sample.response.classes:
        if noise is not None:
            raise ModelError("The chances in truth= already say how noisy the classes are. Leave noise= out.")
        return World(sample, values, None)
    if isinstance(noise, str):
        require_choice("noise", noise, ("poisson",))
        if values.min() < 0 or values.max() > 1e15:
            raise DataError("Poisson counts need true means from 0 to 1e15. Give noise= a standard deviation.")
        return World(sample, values, None)
    if noise is not None:
        return World(sample, values, require_number("noise", noise, high=1e150))
    variance, y = float(np.square(sample.y - values).mean()), sample.y
    are_counts = y.min() >= 0 and (y == np.floor(y)).all() and 0 <= values.min() <= values.max() <= 1e15
    is_poisson = are_counts and 2 / 3 < variance / (values.mean() or math.inf) < 1.5
    return World(sample, values, None if is_poisson else math.sqrt(variance))
