"""The additive model: a smooth curve for each number, shrunken levels, and a few interactions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.archive import ensure
from ogive.core.arrays import Array, Floats
from ogive.core.blocks import Block, Check
from ogive.core.errors import DataError, FormulaError, require_count
from ogive.core.wording import count, listing
from ogive.core.working import Step
from ogive.data.columns import Label
from ogive.data.design import MANY_INDICATORS, Design, Features, Missing, Unseen
from ogive.data.table import Data
from ogive.inference.description.shape import skewness
from ogive.models.additive import search, words
from ogive.models.additive.axes import Terms, curved_columns, learn_axis
from ogive.models.additive.smoothing import Rows, Smooth, link_of
from ogive.models.entry import Entry, Tier, holds_counts
from ogive.models.linear.families import (
    REGRESSIONS,
    FamilyName,
    estimates_from,
    family_of,
    likelihood_of,
    outcomes,
    task_of,
    validate_family,
)
from ogive.models.model import Model
from ogive.models.sample import Sample
from ogive.models.spec import Spec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_COEFFICIENTS, MOST_COEFFICIENTS_COMPARED = 5000, 800
# How many spans past its training values a straight line is trusted. A log-linear one soon runs away.
REACH, REACH_IN_TIME = 1.0, 10.0


@dataclass(frozen=True, slots=True)
class AdditiveOptions:
    family: FamilyName | None = None
    interactions: int = 8

    def __post_init__(self) -> None:
        require_count("interactions", self.interactions, least=0, most=100)


@dataclass(frozen=True, slots=True, kw_only=True)
class Curves:
    """The link is `centre` plus `spread` times the fit's. `sizes` are the terms' sds over the rows, on that link."""

    family: FamilyName
    fit: Smooth
    centre: float
    spread: float
    sizes: Floats


def _coefficients(sample: Sample) -> int:
    """About how many the main effects need."""
    each = (len(v.levels) if v.levels else 1 + curved_columns(sample.n) for v in sample.design.variables)
    return sum(each) * max(sample.response.outputs - 1, 1)


def _given_pairs(design: Design) -> tuple[tuple[int, int], ...]:
    unsuited = [v.label for v in design.variables if v.width > 1]
    unsuited += [label for label, term in zip(design.term_labels, design.terms, strict=True) if len(term) > 2]
    if unsuited or not design.intercept or not design.terms:
        cause = f"cannot use {unsuited[0]}" if unsuited else "needs an intercept and a predictor"
        raise FormulaError(f"An additive model finds its own curves, and {cause}. Write y ~ a + b, with any a:b.")
    return tuple((min(term), max(term)) for term in design.terms if len(term) == 2)


def _rows(sample: Sample, family: FamilyName, centre: float, spread: float) -> Rows:
    if family == "gaussian":
        return Rows(features=sample.features, y=(sample.y - centre) / spread, likelihood=None)
    return Rows(features=sample.features, y=outcomes(sample), likelihood=likelihood_of(sample.response))


def _clusters(sample: Sample) -> Array | None:
    """Rows that are related: those of a group, or of a stretch of time."""
    if sample.times is None:
        return sample.groups
    moments, moment = np.unique_inverse(sample.times)
    return np.asarray(moment // max(round(len(moments) ** (1 / 3)), 1))


class Additive(Model[AdditiveOptions, Curves]):
    """The result of `og.additive`."""

    kind, options_type, state_type = "additive", AdditiveOptions, Curves

    @classmethod
    def sample_of(cls, data: Data, spec: Spec, **given: Any) -> Sample:
        sample = super().sample_of(data, spec, **given)
        for variable in sample.design.variables:
            if (levels := len(variable.levels or ())) > max(MANY_INDICATORS, sample.n / 2):
                raise DataError(
                    f"{variable.label} has {levels:,} levels in {sample.n:,} rows, as an ID has, so there is little "
                    "to learn about each. Leave it out or, if it holds dates, convert them with pd.to_datetime."
                )
        return sample

    @classmethod
    def _learn(cls, sample: Sample, options: AdditiveOptions) -> Curves:
        family, pairs = family_of(sample, options.family), _given_pairs(sample.design)
        if (size := _coefficients(sample)) > MOST_COEFFICIENTS:
            raise DataError(
                f"The curves would need {size:,} coefficients, past the limit of {MOST_COEFFICIENTS:,}. "
                "Leave out columns, merge levels, or use og.lasso or og.forest."
            )
        features = sample.features
        reach = REACH_IN_TIME if sample.spec.time is not None else 0.0 if family == "poisson" else REACH
        centre, spread = (float(sample.y.mean()), float(sample.y.std())) if family == "gaussian" else (0.0, 1.0)
        rows = _rows(sample, family, centre, spread)
        both = zip(sample.design.variables, features.values, strict=True)
        axes = tuple(learn_axis(variable, value, reach=reach) for variable, value in both)
        pairs = tuple(pair for pair in pairs if all(len(axes[v].crossed) for v in pair))
        fit = search.build(rows, Terms(axes, pairs), options.interactions, _clusters(sample), sample.spec.seed)
        some = features.take(slice(None, None, sample.n // 2000 or 1))
        effects = fit.terms.effects(some, fit.coefficients, slice(0, some.n))
        sizes = np.sqrt(effects.var(axis=2).mean(axis=1)) * spread
        return Curves(family=family, fit=fit, centre=centre, spread=spread, sizes=sizes)

    @classmethod
    def entries(cls, sample: Sample) -> Sequence[Entry]:
        size = _coefficients(sample)
        wide = size > MOST_COEFFICIENTS_COMPARED or len(sample.design.variables) > sample.n
        skipped = f"its curves would need {size:,} coefficients" if wide else ""
        counts = holds_counts(sample) and skewness(sample.y) > 0.5
        options = AdditiveOptions("poisson" if counts else None)
        return [Entry("additive", options, skipped, Tier.ADDITIVE, on_log_scale=not counts)]

    @property
    def family(self) -> FamilyName:
        return self.state.family

    def link(self, features: Features) -> Floats:
        return self.state.centre + self.state.spread * link_of(self.state.fit, features)

    def _estimate(self, features: Features) -> Floats:
        return estimates_from(self.link(features), self.family, self.response)

    def _validate(self) -> None:
        fit, variables = self.state.fit, self.design.variables
        ensure(len(fit.terms.axes) == len(variables), "the curves")
        for axis, variable in zip(fit.terms.axes, variables, strict=True):
            axis.validate(variable)
        ensure(all(0 <= a < b < len(variables) for a, b in fit.terms.pairs), "the interactions")
        width = 1 + sum(fit.terms.widths)
        ensure(fit.coefficients.shape == (max(self.response.outputs - 1, 1), width), "the coefficients")
        ensure(fit.freedom.shape == (width,) and self.state.sizes.shape == (len(fit.terms.widths),), "the terms")
        validate_family(self.family, self.response)

    def leading_columns(self) -> list[str]:
        terms = self.state.fit.terms.variables
        return self.design.inputs_of(v for t in np.argsort(-self.state.sizes, kind="stable") for v in terms[t])

    def _arguments(self) -> dict[str, object]:
        return {**super()._arguments(), "task": None, "family": self.family}

    @property
    def method(self) -> str:
        return f"Additive {REGRESSIONS[self.family]}"

    @property
    def term_labels(self) -> list[str]:
        return [":".join(self.design.variables[v].label for v in own) for own in self.state.fit.terms.variables]

    @property
    def interactions(self) -> list[str]:
        """The pairs of variables in the model, in the order they came in."""
        return self.term_labels[len(self.design.variables) :]

    def table(self) -> pd.DataFrame:
        """Each term's `shape`, effective degrees of freedom `df`, and `size`: the sd of its effect on the link."""
        fit = self.state.fit
        freedom = [float(fit.freedom[place].sum()) for place in fit.terms.places]
        columns = {"shape": words.shapes(fit, self.state.sizes), "df": freedom, "size": self.state.sizes}
        table = pd.DataFrame(columns, pd.Index(self.term_labels, name="term"))
        return table.sort_values("size", ascending=False, kind="stable")

    @property
    def conclusion(self) -> str:
        scored, table = self.performance.sentence(self.response, self.spec.modelled_units), self.table()
        if self.performance.gain.lower <= 0:
            return scored
        leading = table[table["size"] >= table["size"].iloc[0] / 4].head(3)
        named = listing(term if shape == "levels" else f"{term} ({shape})" for term, shape in leading["shape"].items())
        return f"{self.response.label} goes most with {named}. {scored}"

    def plot(self) -> Figure:
        """The largest main effects, on the scale of the link."""
        from ogive.models.additive.plots import curves

        return curves(self)

    def _body(self) -> Sequence[Block]:
        return words.body(self)

    def _gap_remarks(self) -> list[str]:
        return words.gaps(self.design)

    def _run_checks(self) -> Sequence[Check]:
        return [self._flexibility(), self._additivity(), self.performance.check(), self.independence()]

    def _flexibility(self) -> Check:
        name, used = "Enough rows", float(self.state.fit.freedom.sum())
        detail = f"The fit uses {used:.0f} degrees of freedom on {count(self.n, 'row')}"
        if used <= self.n / 3:
            return Check(name, "ok", f"{detail}.")
        return Check(name, "caution", f"{detail}, so its curves are unsure.", self._other("lasso"))

    def _additivity(self) -> Check:
        """Whether the search for interactions stopped for want of room, rather than of candidates."""
        state, name = self.state, "Few interactions"
        rows = _rows(self.sample, state.family, state.centre, state.spread)
        left = search.promising_pairs(search.searched(rows, self.spec.seed)[0], state.fit, level=0.001)
        if not left:
            return Check(name, "ok", "The errors follow no further pair of columns.")
        pairs = listing((":".join(self.design.variables[v].label for v in pair) for pair in left), most=3)
        return Check(
            name, "caution", f"The errors still follow {pairs}. A forest may do better.", self._other("forest")
        )

    def _other(self, function: str) -> str:
        """The call that fits the main effects by another method."""
        main = replace(self.design, terms=tuple((v,) for v in range(len(self.design.variables))))
        family = self.family if function == "lasso" else None
        return self.call(main.formula(self.formula), function, family=family, interactions=None)

    def _steps(self) -> Sequence[Step]:
        return words.fitting(self)

    def _row_steps(self, features: Features) -> Sequence[Step]:
        return words.prediction(self, features)

    def _figures(self) -> dict[str, Any]:
        return {"family": self.family, "interactions": self.interactions, "performance": self.performance}


def additive(
    formula: str,
    data: Data,
    *,
    family: FamilyName | None = None,
    interactions: int = 8,
    event: Label | None = None,
    missing: Missing = "impute",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Additive:
    """Regression with a penalised spline for each number, for a number, a count or classes.

    How straight each curve is, and how far each category's levels are shrunk, is set by marginal likelihood.
    Any `a:b` in the formula is kept, and up to `interactions` more pairs are added where the residuals
    clearly follow them. `family="poisson"` is for counts, and allows for overdispersion.
    """
    spec = Spec(formula, task_of(family), event, missing, unseen, group, time, frequency, units, seed, threads)
    return Additive.of(data, spec, AdditiveOptions(family, interactions))
