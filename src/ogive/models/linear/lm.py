"""Linear regression by least squares."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ogive.core import pool
from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check, Prose
from ogive.core.errors import warn
from ogive.core.metrics import t_multiplier
from ogive.core.parts import mapped, total
from ogive.core.wording import compact, listing, number, p_phrase, percent, unit_suffix
from ogive.core.working import Step
from ogive.data.design import Features, Missing, Unseen
from ogive.data.table import Data
from ogive.models.entry import Entry
from ogive.models.linear import error_checks, steps
from ogive.models.linear.entries import regression_entries
from ogive.models.linear.estimates import Estimates, RegressionOptions
from ogive.models.linear.families import adjusted_response, squares_rows
from ogive.models.linear.least_squares import Rows, require_width, solve
from ogive.models.linear.regression import Regression
from ogive.models.linear.residuals import Residuals
from ogive.models.linear.reweighting import Reweighting
from ogive.models.linear.robust import Robust
from ogive.models.sample import Sample
from ogive.models.spec import Spec


@dataclass(frozen=True, slots=True)
class FTest:
    statistic: float
    df: tuple[int, float]
    p_value: float


def _log_weights(sample: Sample) -> float:
    return float(np.log(np.asarray(sample.weights)).sum())


class LinearModel(Regression):
    """The result of `og.lm`."""

    kind = "lm"

    @classmethod
    def _learn(cls, sample: Sample, options: RegressionOptions) -> Estimates:
        require_width(sample.design.width + sample.design.intercept)
        fit, n = solve(squares_rows(sample), sample.design.intercept), sample.n
        basis = fit.decomposition.basis
        cls._require_rows(sample, basis.rank)
        effects = fit.effects[basis.intercept :]
        log_weights = 0.0 if sample.examined.weights is None else total(sample.rows, _log_weights)
        return Estimates(
            family="gaussian",
            basis=basis,
            coefficients=fit.coefficients[None],
            root=fit.decomposition.inverse,
            unbounded=np.zeros((1, basis.rank), bool),
            deviance=fit.rss,
            null_deviance=fit.rss + float(effects @ effects),
            log_likelihood=(log_weights - n * (math.log(2 * math.pi * fit.rss / n) + 1)) / 2 if fit.rss else math.inf,
            dispersion=fit.rss / (n - basis.rank),
            df=n - basis.rank,
        )

    @classmethod
    def entries(cls, sample: Sample) -> Sequence[Entry]:
        return [] if sample.response.classes else regression_entries("lm", sample)

    @property
    def method(self) -> str:
        return "Linear regression" if self.spec.weights is None else "Weighted linear regression"

    @property
    def sigma(self) -> float:
        """The standard deviation of the errors."""
        return math.sqrt(self.state.dispersion)

    @property
    def r_squared(self) -> float:
        """Without an intercept it compares with zero rather than the mean, as in R."""
        return 1 - self.deviance / self.null_deviance if self.null_deviance else 0.0

    @property
    def adjusted_r_squared(self) -> float:
        return 1 - (1 - self.r_squared) * (self.n - self.design.intercept) / self.df_residual

    @property
    def f_test(self) -> FTest:
        """The test that every coefficient but the intercept is zero, by the covariance that is reported."""
        state, first = self.state, int(self.design.intercept)
        slopes = self.rank - first
        if not slopes or not state.dispersion:
            return FTest(math.nan, (slopes, state.df), math.nan)
        distance = (self.null_deviance - self.deviance) / state.dispersion
        if state.spread is not None:
            effects = np.linalg.solve(state.root[first:, first:], state.coefficients[0, first:])
            whitened, _, rank, _ = np.linalg.lstsq(state.spread[first:], effects, rcond=1e-7)
            distance = float(whitened @ whitened) if rank == slopes else math.nan
        return FTest(distance / slopes, (slopes, state.df), float(special.fdtrc(slopes, state.df, distance / slopes)))

    @property
    def fitted(self) -> pd.Series[float]:
        return pd.Series(index=self.sample.table.index, data=self._residuals[0].link, name="fitted")

    @property
    def residuals(self) -> pd.Series[float]:
        return pd.Series(self.sample.y - self._residuals[0].link, self.sample.table.index, name="residual")

    def _residuals_of(self, sample: Sample) -> list[Residuals]:
        link = self._link(sample.features)[0]
        weights = np.ones(sample.n) if sample.weights is None else sample.weights
        errors = (sample.y - link) * np.sqrt(weights) * bool(self.deviance)
        return [
            Residuals(
                rows=np.arange(sample.n),
                columns=[sample.columns[j] for j in self.state.basis.kept],
                intercept=self.design.intercept,
                link=link,
                weights=weights,
                pearson=errors,
                deviance=errors,
                dispersion=self.state.dispersion,
                estimated_dispersion=True,
            )
        ]

    def breusch_pagan(self, *, studentize: bool = True) -> error_checks.SpreadTest:
        """The test that the errors' spread does not follow the predictors, in Koenker's form by default."""
        residuals = self._residuals[0]
        if not self.deviance:
            return error_checks.SpreadTest(math.nan, len(residuals.columns), math.nan)
        with pool.using(self.spec.threads):
            errors = mapped(self._fits, lambda fit: Rows(fit[1][0].columns, None, fit[0].n, fit[1][0].pearson ** 2))
            return error_checks.spread_test(errors, self.deviance / self.n, studentize=studentize)[0]

    def durbin_watson(self) -> float:
        """About 2 for independent errors, and lower where each is like the one before, in time or row order."""
        times, errors = self.sample.times, self._residuals[0].pearson
        ordered = errors if times is None else errors[np.argsort(times, kind="stable")]
        return float(np.sum(np.diff(ordered) ** 2) / self.deviance) if self.deviance else math.nan

    def quick_refit(self) -> Callable[[Floats], Floats] | None:
        """Only where a resample would learn the same design: no search, transform or imputation."""
        design = self.design
        if (
            self.options.search
            or design.learnt
            or self.sample.features.gaps
            or not Reweighting.suits(self.n, self.rank)
        ):
            return None
        return Reweighting(self.sample, self.state, adjusted_response(self.sample), self._reported[0])

    @property
    def _has_held_out_intervals(self) -> bool:
        return False

    def _interval(self, features: Features, estimates: Floats, kind: str, level: float) -> tuple[Floats, ...]:
        if kind == "prediction" and self.findings.intervals is not None:
            return super()._interval(features, estimates, kind, level)
        error, df = self._link_and_error(features)[1], self.state.df
        if kind == "prediction":
            error = np.hypot(error, self.sigma)
            if self.spec.weights is not None:
                warn("The model is weighted, so these prediction intervals are for new rows of weight 1.")
        margin = t_multiplier(df, level) * error
        return estimates, estimates - margin, estimates + margin

    def _fit_sentence(self) -> str:
        columns = self.design.inputs_of(range(len(self.design.variables)))
        if not columns:
            return ""
        subject = listing(columns) if len(columns) < 4 else f"The {len(columns):,} predictors"
        around = "" if self.design.intercept else " around zero"
        verb = "accounts" if len(columns) == 1 else "account"
        doubt = ", which chance alone could give" if self.f_test.p_value > 0.05 else ""
        return (
            f"{subject} {verb} for {percent(self.r_squared)} of the variation in {self.response.label}{around}{doubt}."
        )

    def _body(self) -> Sequence[Block]:
        test, units = self.f_test, unit_suffix(self.spec.modelled_units)
        facts = f"Residual sd {number(self.sigma)}{units} on {self.df_residual:,} df."
        if not math.isnan(test.p_value):
            facts += (
                f" R² {self.r_squared:.3f}, adjusted {self.adjusted_r_squared:z.3f}."
                f" F({test.df[0]}, {compact(test.df[1], 3)}) = {number(test.statistic)}, {p_phrase(test.p_value)}."
            )
        return [*super()._body(), Prose(facts)]

    def _run_checks(self) -> Sequence[Check]:
        if not self.deviance:
            detail = (
                "The fit is exact, so there is no error to judge it by. Is the response computed from the predictors?"
            )
            return [Check("Room for error", "failed", detail), *super()._run_checks()]
        own = [error_checks.equal_spread(self), error_checks.normal_errors(self)]
        return [*filter(None, own), *super()._run_checks()]

    def _steps(self) -> Sequence[Step]:
        return steps.least_squares(self)

    def _figures(self) -> dict[str, Any]:
        names = ("r_squared", "adjusted_r_squared", "sigma", "f_test")
        return {**super()._figures(), **{name: getattr(self, name) for name in names}}


def lm(
    formula: str,
    data: Data,
    *,
    weights: Any = None,
    robust: Robust | None = None,
    missing: Missing = "drop",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> LinearModel:
    """Linear regression, with R's coefficients and standard errors.

    `weights` are inverse variances: a column, an expression such as "1 / size", or a value for each row.
    `robust` is "HC0" to "HC3" for unequal spread, or "HAC" for errors that follow one another. With
    `group` or `time`, the standard errors allow for that dependence.
    """
    spec = Spec(formula, "regression", None, missing, unseen, group, time, frequency, units, seed, threads)
    return LinearModel.of(data, spec, RegressionOptions(robust=robust), weights=weights)
