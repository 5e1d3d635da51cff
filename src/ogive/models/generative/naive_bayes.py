"""Naive Bayes, with Normal numbers and counted categories."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ogive.core.archive import ensure
from ogive.core.arrays import Floats
from ogive.core.blocks import Check
from ogive.core.errors import FormulaError, require_number
from ogive.core.working import Step, call, step, symbol, total, value, words
from ogive.data.columns import Label
from ogive.data.design import Design, Features, Missing, Unseen
from ogive.data.table import Data
from ogive.models import summary
from ogive.models.entry import Entry
from ogive.models.generative import checks
from ogive.models.generative.base import MOST_CLASSES_SHOWN, MOST_SHOWN, Classes, Generative, PriorOptions
from ogive.models.generative.margins import LevelMargin, NumberMargin, NumberMargins
from ogive.models.generative.priors import GivenPriors, by_name
from ogive.models.sample import Sample
from ogive.models.spec import Spec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Margin = NumberMargin | LevelMargin


@dataclass(frozen=True, slots=True)
class BayesOptions(PriorOptions):
    smoothing: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Margins(Classes):
    numbers: NumberMargins
    categories: tuple[LevelMargin, ...]


def _places(design: Design) -> list[tuple[int, int]]:
    """The variable of each numeric column, and its place in that variable's basis."""
    own = [(v, design.variables[v]) for (v,) in design.terms]
    return [(v, part) for v, variable in own if variable.levels is None for part in range(variable.width)]


def _factors(design: Design) -> dict[int, int]:
    """How many levels each category has, by its variable."""
    return {v: len(levels) for (v,) in design.terms if (levels := design.variables[v].levels) is not None}


def _columns(places: Sequence[tuple[int, int]], features: Features) -> list[Floats]:
    values = features.values
    return [values[v] if values[v].ndim == 1 else values[v][:, part] for v, part in places]


class NaiveBayes(Generative[BayesOptions, Margins]):
    """A fitted naive Bayes classifier. See `og.naive_bayes`."""

    kind, options_type, state_type = "naive_bayes", BayesOptions, Margins
    method = "Naive Bayes"
    _assumption = "independent within each class"

    @classmethod
    def entries(cls, sample: Sample) -> Sequence[Entry]:
        return [Entry("naive_bayes", BayesOptions(smoothing=1.0))] if sample.response.classes else []

    @classmethod
    def _learn(cls, sample: Sample, options: BayesOptions) -> Margins:
        design, y, classes = sample.design, sample.y.astype(np.int64), sample.response.outputs
        if crossed := [design.term_labels[t] for t, term in enumerate(design.terms) if len(term) > 1]:
            raise FormulaError(
                f"Naive Bayes takes the predictors to be independent, so it cannot use {crossed[0]}. "
                "Join them with +, or use og.qda or og.logistic."
            )

        counts, priors = cls._counts_and_priors(sample, options)
        values, factors = sample.features.values, _factors(design)
        return Margins(
            counts=counts,
            priors=priors,
            numbers=NumberMargins.learn(_columns(_places(design), sample.features), y),
            categories=tuple(
                LevelMargin.learn(v, factors[v], values[v], y, classes, options.smoothing) for v in factors
            ),
        )

    @cached_property
    def _number_places(self) -> list[tuple[int, int]]:
        return _places(self.design)

    @cached_property
    def margins(self) -> list[Margin]:
        """Each predictor's distribution within the classes, in the formula's order."""
        every: list[Margin] = [*self.state.numbers.each(self._number_places), *self.state.categories]
        return sorted(every, key=lambda margin: margin.variable)

    def name_of(self, margin: Margin) -> str:
        variable = self.design.variables[margin.variable]
        return variable.label + (variable.suffixes(True)[margin.part] if isinstance(margin, NumberMargin) else "")

    @property
    def _width(self) -> int:
        return len(self._number_places)

    def _log_densities(self, features: Features) -> Floats:
        columns = _columns(self._number_places, features)
        complete = all(self.design.variables[v].levels is not None for v in features.gaps)
        logs = self.state.numbers.log_densities(columns, features.n, complete=complete)
        for margin in self.state.categories:
            logs += margin.log_densities(features.values[margin.variable])
        return logs

    def _validate(self) -> None:
        super()._validate()
        ensure(all(len(term) == 1 for term in self.design.terms), "the terms")
        self.state.numbers.validate(len(self.classes), self._width)
        factors = _factors(self.design)
        ensure([margin.variable for margin in self.state.categories] == list(factors), "the categories")
        for margin in self.state.categories:
            margin.validate(len(self.classes), factors[margin.variable])

    def _separations(self) -> dict[int, float]:
        rising = sorted(self.margins, key=lambda margin: margin.separation)
        best = {margin.variable: margin.separation for margin in rising}
        return dict(sorted(best.items()))

    def table(self) -> pd.DataFrame:
        """For each class: its prior, each number's mean and sd, and the chance of each category's levels."""
        rows: dict[str, Floats] = {}
        for margin in self.margins:
            name, levels = self.name_of(margin), self.design.variables[margin.variable].levels or ()
            if isinstance(margin, NumberMargin):
                rows |= {f"{name} mean": margin.means, f"{name} sd": margin.sds}
            else:
                rows |= {f"{name} = {level}": each for level, each in zip(levels, margin.chances.T, strict=True)}
        return self._framed(rows)

    def plot(self) -> Figure:
        """The fitted distributions of the predictors in which the classes differ most."""
        from ogive.models.generative.plots import margins

        return margins(self)

    def _gap_remarks(self) -> list[str]:
        return summary.gaps(self.design.variables, "left out of that row's product")

    def _run_checks(self) -> Sequence[Check]:
        own = [
            checks.independent_within_classes(self),
            checks.normal_within_classes(self, categories_allowed=True),
            checks.every_class_varies(self),
        ]
        return [*filter(None, own), *super()._run_checks()]

    def _steps(self) -> Sequence[Step]:
        product = symbol("f(x1 | class) * f(x2 | class) * ...", r"\prod_j f(x_j \mid c)")
        steps = [
            *super()._steps(),
            step("The predictors are independent within a class", symbol("f(row | class)", r"f(x \mid c)"), product),
        ]
        for margin in self.margins[:MOST_SHOWN]:
            steps += self._margin_steps(margin)
        return steps

    def _margin_steps(self, margin: Margin) -> list[Step]:
        name, shown = self.name_of(margin), range(min(len(self.classes), MOST_CLASSES_SHOWN))
        if isinstance(margin, NumberMargin):
            normals = [
                step("", self._named("f", k), call("dnorm", words(name), margin.means[k], margin.sds[k])) for k in shown
            ]
            return [step(f"{name} is Normal, with each class's mean and sd"), *normals]
        smoothing, levels = self.options.smoothing, self.design.variables[margin.variable].levels or ()
        steps = [step(f"The chance of each level of {name} is its share of the class's rows")]
        for k in shown:
            rows = margin.counts[k].sum()
            for level, found, chance in zip(levels[:MOST_SHOWN], margin.counts[k], margin.chances[k], strict=False):
                top, bottom = value(found, 12), value(rows, 12)
                share = (top + smoothing) / (bottom + value(smoothing) * len(levels)) if smoothing else top / bottom
                counted = [share] if rows and (found or smoothing) else [words("a stand-in for none seen")]
                steps.append(step("", call("P", words(f"{level} | {self.response.quoted(k)}")), *counted, chance))
        return steps

    def _density_steps(self, features: Features, position: int) -> Sequence[Step]:
        shown = [margin.shown(features.values[margin.variable], position) for margin in self.margins]
        logs = [call("log", part) for part in shown if part is not None]
        summed = total(logs[:MOST_SHOWN] + [symbol("...", r"\dots")] * (len(logs) > MOST_SHOWN))
        what = f"Each predictor's density or chance, given {self.response.quoted(position)}"
        return [step(what, call("log", symbol("f")), summed, self._log_densities(features)[position, 0])]


def naive_bayes(
    formula: str,
    data: Data,
    *,
    priors: GivenPriors = None,
    smoothing: float = 0.0,
    event: Label | None = None,
    missing: Missing = "impute",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> NaiveBayes:
    """Naive Bayes: within each class the predictors are independent, numbers Normal and categories counted.

    `priors` are the classes' shares of the population: a dict by class, a list in the classes' order, or
    "equal". By default they are the shares in the data. `smoothing` (Laplace's) is added to the count of each level
    in each class. A missing value is left out of its row's product, which averages over all that it might have been.
    """
    smoothing = require_number("smoothing", smoothing, high=1e15)
    spec = Spec(formula, "classification", event, missing, unseen, group, time, frequency, None, seed, threads)
    sample = NaiveBayes.sample_of(data, spec)
    return NaiveBayes.train(sample, BayesOptions(by_name(priors, sample.response), smoothing))
