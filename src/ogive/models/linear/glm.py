"""Generalised linear models: logistic, multinomial and Poisson regression."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from ogive.core import pool
from ogive.core.arrays import Array, Floats, Indices
from ogive.core.blocks import Block, Check, Prose
from ogive.core.errors import ModelError
from ogive.core.metrics import t_multiplier
from ogive.core.parts import Held, glimpse, total
from ogive.core.wording import count, number, p_phrase, percent
from ogive.core.working import Step
from ogive.data.columns import Label
from ogive.data.design import Features, Missing, Unseen
from ogive.data.table import Data
from ogive.models.entry import Entry, holds_counts
from ogive.models.findings import Findings
from ogive.models.linear import glm_checks, steps
from ogive.models.linear.entries import regression_entries
from ogive.models.linear.estimates import Estimates, RegressionOptions
from ogive.models.linear.families import Classes, FamilyName, family_of, likelihood_of, outcomes, saturated, task_of
from ogive.models.linear.least_squares import require_width
from ogive.models.linear.lm import LinearModel
from ogive.models.linear.newton import Problem, maximise, with_columns
from ogive.models.linear.profile import profile_intervals
from ogive.models.linear.regression import Regression
from ogive.models.linear.residuals import Residuals
from ogive.models.linear.robust import Robust
from ogive.models.linear.trials import share_deviances, tallies_of
from ogive.models.model import Model
from ogive.models.sample import Sample
from ogive.models.spec import Spec

_METHODS = {
    "binomial": "Logistic regression",
    "multinomial": "Multinomial logistic regression",
    "poisson": "Poisson regression",
    "quasipoisson": "Quasi-Poisson regression",
}


def _null_deviance(rows: Held[Problem]) -> float:
    problem = glimpse(rows)
    if problem.offset is not None or not problem.intercept or not isinstance(problem.likelihood, Classes):
        return maximise(with_columns(rows, [])).deviance
    classes = problem.likelihood.links + 1
    totals = total(rows, lambda own: np.bincount(own.y, own.weights, classes)) * problem.weight_scale
    return -2 * float(special.xlogy(totals, totals / totals.sum()).sum())


def _sum_of_squares(sets: list[Residuals]) -> Floats:
    """Pearson's statistic, and how many residuals are in it."""
    pearson = np.concatenate([residuals.pearson for residuals in sets])
    return np.array([pearson @ pearson, len(pearson)])


class GeneralisedModel(Regression):
    """The result of `og.glm` and `og.logistic`."""

    kind = "glm"

    @classmethod
    def _learn(cls, sample: Sample, options: RegressionOptions) -> Estimates:
        require_width(sample.design.width + sample.design.intercept)
        family, problem = family_of(sample, options.family), Problem.of(sample, firth=options.firth)
        best, perfect = maximise(problem), saturated(sample)
        if family == "quasipoisson" or sample.design.width >= sample.n:
            cls._require_rows(sample, best.basis.rank)
        deviance = perfect.short_of(best.deviance)
        state = Estimates(
            family=family,
            basis=best.basis,
            coefficients=best.coefficients,
            root=best.root,
            unbounded=best.unbounded,
            deviance=deviance,
            null_deviance=perfect.short_of(_null_deviance(problem)),
            log_likelihood=-(deviance + perfect.misfit) / 2,
            converged=best.converged,
            tallies=perfect.tallies,
        )
        if family != "quasipoisson":
            return state
        plain = cls(schema=sample.schema, options=options, state=state, own_rows=sample)
        return replace(state, dispersion=plain.dispersion, df=plain.df_residual, log_likelihood=math.nan)

    @classmethod
    def entries(cls, sample: Sample) -> Sequence[Entry]:
        if sample.response.classes:
            return regression_entries("logistic", sample)
        # Real counts vary more than Poisson's, which changes the standard errors and not the predictions.
        plain = regression_entries("poisson", sample)[0]
        counts = replace(plain, options=RegressionOptions(family="quasipoisson"), on_log_scale=False)
        return [counts] if holds_counts(sample) else []

    def _findings(self) -> Findings:
        return super()._findings() if self.classes else Model._findings(self)

    @property
    def method(self) -> str:
        return _METHODS[self.family] + (" (Firth)" if self.options.firth else "")

    @cached_property
    def dispersion(self) -> float:
        """Pearson's estimate of how many times more the response varies than its family allows."""
        if self.family == "quasipoisson" and math.isfinite(self.state.df):
            return self.state.dispersion
        squares, rows = total(self._fits, lambda fit: _sum_of_squares(fit[1]))
        return float(squares / max(rows - self.rank, 1))

    @property
    def fitted(self) -> pd.Series[float] | pd.DataFrame:
        """The mean count, the event's probability or, past two classes, each class's."""
        estimates, index = self._estimates(self.sample.features), self.sample.table.index
        if self.family == "multinomial":
            return pd.DataFrame(estimates, index, pd.Index(self.classes))
        fitted = pd.Series(estimates[:, self.response.event] if self.classes else estimates, index, name="fitted")
        return fitted.take(self._residuals[0].rows) if self.state.tallies else fitted

    @property
    def residuals(self) -> pd.Series[float]:
        """Deviance residuals, as in R."""
        return self._per_row("deviance")

    @property
    def pearson_residuals(self) -> pd.Series[float]:
        return self._per_row("pearson")

    def _per_row(self, kind: str) -> pd.Series[float]:
        if self.family == "multinomial":
            raise ModelError("Past two classes a row has no single residual. Compare .fitted with the classes.")
        return pd.Series(index=self._row_labels, data=getattr(self._residuals[0], kind), name="residual")

    def _residuals_of(self, sample: Sample) -> list[Residuals]:
        """Past two classes, each class against the first is a logistic model of just their rows."""
        y, links = outcomes(sample), self._link(sample.features)
        if self.state.tallies:
            own = tallies_of(sample)
            return [self._residuals_at(sample, own.rows, links[0], own.events / own.trials, own.trials)]
        if len(links) == 1:
            return [self._residuals_at(sample, slice(None), links[0], y)]
        pairs = (np.flatnonzero((y == 0) | (y == k + 1)) for k in range(len(links)))
        return [self._residuals_at(sample, rows, link, y[rows] > 0) for rows, link in zip(pairs, links, strict=True)]

    def _residuals_at(
        self, sample: Sample, rows: slice | Indices, link: Floats, observed: Array, trials: Floats | float = 1.0
    ) -> Residuals:
        """`observed` is a count at each of the rows or, for classes, the share of its trials that were events."""
        link, prior = link[rows], trials * (1.0 if sample.weights is None else sample.weights[rows])
        likelihood = Classes(2) if self.classes else likelihood_of(self.response)
        means, deviances = likelihood.means_and_deviances(link[None], observed)
        if self.state.tallies:
            deviances = share_deviances(link, observed)
        variance, gap = np.maximum(likelihood.variances(means)[0], 1e-16), observed - means[0]
        return Residuals(
            rows=np.arange(sample.n)[rows],
            columns=[sample.columns[j][rows] for j in self.state.basis.kept],
            intercept=self.design.intercept,
            link=link,
            weights=variance * prior,
            pearson=gap * np.sqrt(prior / variance),
            deviance=np.copysign(np.sqrt(np.maximum(deviances * prior, 0.0)), gap),
            dispersion=self.state.dispersion,
            estimated_dispersion=self.family == "quasipoisson",
        )

    def _scores(self, sample: Sample, residuals: list[Residuals]) -> tuple[Indices, Floats]:
        if self.family != "multinomial":
            return super()._scores(sample, residuals)
        likelihood, y = likelihood_of(self.response), outcomes(sample)
        gaps = likelihood.observed(y) - likelihood.means_and_deviances(self._link(sample.features), y)[0]
        return np.arange(sample.n), np.asarray(gaps if sample.weights is None else gaps * sample.weights)

    def confint(self, method: str = "wald", level: float = 0.95) -> pd.DataFrame:
        wald = super().confint(method, level)
        if method == "wald":
            return wald
        if self.state.allowance:
            raise ModelError(f'A profile interval cannot {self.state.allowance}. Use method="wald".')
        reach = t_multiplier(math.inf, level) * math.sqrt(self.state.dispersion)
        with pool.using(self.spec.threads):
            ends = profile_intervals(Problem.of(self.sample, firth=self.options.firth), reach)
        return pd.DataFrame(
            {name: self._widened(ends[:, k], np.nan).ravel() for k, name in enumerate(wald)}, wald.index
        )

    def ratios(self, method: str = "wald", level: float = 0.95) -> pd.DataFrame:
        """The odds ratios, or for counts the rate ratios: `ratio`, `lower` and `upper`."""
        logs = self.confint(method, level)
        logs.insert(0, "ratio", self._reported.ravel())
        with np.errstate(over="ignore"):
            return logs.transform(np.exp)

    @property
    def odds_ratios(self) -> pd.DataFrame:
        if not self.classes:
            raise ModelError("A model of counts has rate ratios, not odds ratios. Use .rate_ratios.")
        return self.ratios()

    @property
    def rate_ratios(self) -> pd.DataFrame:
        if self.classes:
            raise ModelError("A model of classes has odds ratios, not rate ratios. Use .odds_ratios.")
        return self.ratios()

    def _interval(self, features: Features, estimates: Floats, kind: str, level: float) -> tuple[Floats, ...]:
        """A confidence interval is for the mean count or the event's probability, set on the link's scale."""
        if kind == "prediction":
            return super()._interval(features, estimates, kind, level)
        link, error = self._link_and_error(features)
        margin = t_multiplier(self.state.df, level) * error
        with np.errstate(over="ignore"):
            return tuple((special.expit if self.classes else np.exp)(link + side * margin) for side in (0, -1, 1))

    @property
    def _slopes(self) -> int:
        return self.rank - len(self.state.coefficients) * self.design.intercept

    @property
    def _overall_p(self) -> float:
        gain = max(self.null_deviance - self.deviance, 0.0) / (self.state.dispersion or math.nan)
        return float(special.chdtrc(self._slopes, gain)) if self._slopes and not self.state.allowance else math.nan

    def _fit_sentence(self) -> str:
        if not self._slopes or not self.null_deviance:
            return ""
        share = percent(max(1 - self.deviance / self.null_deviance, 0.0))
        doubt = ", which chance alone could give" if self._overall_p > 0.05 else ""
        return f"The model accounts for {share} of the deviance in {self.response.label}{doubt}."

    def _body(self) -> Sequence[Block]:
        facts = f"Deviance {number(self.deviance, 4)} on {self.df_residual:,} df"
        facts += f", from {number(self.null_deviance, 4)} with no predictors"
        facts += "." if math.isnan(self._overall_p) else f" ({p_phrase(self._overall_p)})."
        last = f"Dispersion {number(self.dispersion)}" if self.family == "quasipoisson" else f"AIC {self.aic:,.1f}"
        return [*super()._body(), Prose(f"{facts} {last}.")]

    def _remarks(self) -> list[str]:
        against = f"Each class is compared with {self.response.quoted(0)}." if self.family == "multinomial" else ""
        counts = f"the table's {count(self.state.tallies, 'row')} of counts"
        tallies = f"Each trial is fitted as a row, but the deviance and the residuals are those of {counts}."
        return [*filter(None, [against, tallies * bool(self.state.tallies)]), *super()._remarks()]

    def _run_checks(self) -> Sequence[Check]:
        return [*glm_checks.own(self), *super()._run_checks()]

    def _steps(self) -> Sequence[Step]:
        return steps.maximum_likelihood(self)


def fit_regression(data: Data, spec: Spec, options: RegressionOptions, weights: object) -> Regression:
    """A linear or a generalised model, whichever the family and the response call for."""
    with pool.using(spec.threads):
        sample = Regression.sample_of(data, spec, weights=weights)
        if options.firth and not sample.response.classes:
            raise ModelError("firth=True is for a response of classes. Leave it out.")
        if family_of(sample, options.family) != "gaussian":
            return GeneralisedModel.train(sample, options)
        return LinearModel.train(sample.asking(replace(sample.spec, task="regression")), options)


def glm(
    formula: str,
    data: Data,
    *,
    family: FamilyName | None = None,
    weights: object = None,
    robust: Robust | None = None,
    firth: bool = False,
    event: Label | None = None,
    missing: Missing = "drop",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Regression:
    """A generalised linear model with its canonical link.

    `family` is "gaussian", "binomial", "multinomial", "poisson" or "quasipoisson". Left out, a response of
    classes is binomial or multinomial, and any other Gaussian. The other options are as in `og.lm`.
    """
    task = task_of(family, quasi=True)
    spec = Spec(formula, task, event, missing, unseen, group, time, frequency, units, seed, threads)
    return fit_regression(data, spec, RegressionOptions(family=family, robust=robust, firth=firth), weights)


def logistic(
    formula: str,
    data: Data,
    *,
    firth: bool = False,
    event: Label | None = None,
    weights: object = None,
    robust: Robust | None = None,
    missing: Missing = "drop",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> GeneralisedModel:
    """Logistic regression for the second class, or `event`; past two classes, multinomial against the first.

    `firth=True` penalises the likelihood so that estimates are finite under separation, and less biased.
    """
    spec = Spec(formula, "classification", event, missing, unseen, group, time, frequency, None, seed, threads)
    return GeneralisedModel.of(data, spec, RegressionOptions(robust=robust, firth=firth), weights=weights)
