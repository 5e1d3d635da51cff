"""The answer of `og.mle`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check, Facts, Grid
from ogive.core.errors import DataError
from ogive.core.wording import alike, dropped_remark, interval_name, listing
from ogive.core.working import Step
from ogive.data.formula.syntax import Node, deparse
from ogive.inference.likelihood.checks import IID, fit_check, peak_check, total_check
from ogive.inference.likelihood.derivation import Solutions
from ogive.inference.likelihood.objective import Objective
from ogive.inference.likelihood.steps import Derivation
from ogive.inference.likelihood.support import Spread, spread
from ogive.inference.likelihood.uncertainty import Estimate
from ogive.inference.samples import Numbers
from ogive.probability.statement import Statement

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class MaximumLikelihood(Statement):
    """The derivation and, given a sample, the estimates. Without one, the dicts of numbers are empty."""

    method = "Maximum likelihood"

    _objective: Objective
    _solutions: Solutions
    _roots: Mapping[str, Node]
    _sample: Numbers | None
    _estimate: Estimate | None
    level: float

    @property
    def n(self) -> int:
        return self._sample.n if self._sample else 0

    @property
    def dropped(self) -> int:
        return self._sample.dropped if self._sample else 0

    @property
    def support(self) -> str:
        """Where the density totals one."""
        return self._objective.support.name

    @property
    def solution(self) -> dict[str, str]:
        """Each estimate's formula. Empty where there is no closed form."""
        return {name: formula.plain for name, formula in self._derivation.solution().items()}

    @property
    def parameters(self) -> dict[str, float]:
        return self._named(self._estimate.theta) if self._estimate else {}

    @property
    def std_errors(self) -> dict[str, float]:
        """From the observed information. NaN for an estimate on an edge, which a check names."""
        return self._named(self._estimate.std_errors) if self._estimate else {}

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        table = self.table()
        return {name: (table["lower"][name], table["upper"][name]) for name in self.parameters}

    @property
    def log_likelihood(self) -> float:
        return -self._fit("A log-likelihood").loss

    @property
    def aic(self) -> float:
        return -2 * self.log_likelihood + 2 * len(self.parameters)

    @property
    def bic(self) -> float:
        return -2 * self.log_likelihood + math.log(self.n) * len(self.parameters)

    @cached_property
    def fitted(self) -> Spread:
        """The fitted density's cumulative probabilities."""
        self._fit("A fitted density")
        marks = self._objective.thinned(400).y
        return spread(self._objective.density, self._objective.support, self.parameters, marks)

    @cached_property
    def _derivation(self) -> Derivation:
        return Derivation(self._objective, self._solutions, self._roots)

    def _fit(self, what: str) -> Estimate:
        if not self._estimate:
            raise DataError(f"{what} needs data, and this is a derivation alone. Give mle a sample as y=.")
        return self._estimate

    def _named(self, amounts: Floats) -> dict[str, float]:
        return dict(zip(self._objective.density.parameters, amounts.tolist(), strict=True))

    @property
    def conclusion(self) -> str:
        if not self._sample:
            if not self._roots:
                why = self._derivation.why_numerical()
                return f"{why} for the estimate. Give the data as y= to find it numerically."
            formulas = listing((f"of {name} is {formula}" for name, formula in self.solution.items()), most=10)
            return f"For independent values from this density, the maximum likelihood estimate {formulas}."
        clauses = [
            f"{name} is estimated to be {middle} ({interval_name(self.level)} {low} to {high})"
            for name, (middle, low, high, _) in self._rounded().items()
        ]
        poor = any(check.status == "failed" for check in self.checks)
        doubt = " The density fits the sample poorly, so these figures may not describe the population." * poor
        return f"If {self._sample.name} follows this density in the population, {listing(clauses, most=5)}.{doubt}"

    def _rounded(self) -> dict[str, tuple[str, ...]]:
        rows = self.table().iterrows()
        return {str(name): alike(*row[["estimate", "lower", "upper", "std_error"]]) for name, row in rows}

    def table(self) -> pd.DataFrame:
        """By parameter: `estimate std_error lower upper` or, without a sample, the `solution`."""
        index = pd.Index(self._objective.density.parameters, name="parameter")
        fit = self._estimate
        if not fit:
            return pd.DataFrame({"solution": [self.solution.get(name, "numerical") for name in index]}, index=index)
        columns = {"estimate": fit.theta, "std_error": fit.std_errors, "lower": fit.lower, "upper": fit.upper}
        return pd.DataFrame(columns, index=index)

    def plot(self) -> Figure:
        """The fitted density over the sample, and the log-likelihood along each of the first parameters."""
        from ogive.inference.likelihood.plots import likelihood_plot

        return likelihood_plot(self._objective, self._fit("A plot"), self._sample.name if self._sample else "")

    def _subject(self) -> str:
        return deparse(self._objective.density.node)

    def _body(self) -> Sequence[Block]:
        facts = [("Support", self.support)]
        if not self._estimate:
            return [Facts(facts)]
        solved = [f"{name}_hat = {formula}" for name, formula in self.solution.items()]
        facts.append(("Solution", "; ".join(solved) or f"Numerical. {self._derivation.why_numerical()}"))
        facts.append(("Log-likelihood", f"{self.log_likelihood:z,.2f} (AIC {self.aic:z,.1f}, BIC {self.bic:z,.1f})"))
        rows = [
            [name, middle, error, f"{low} to {high}"] for name, (middle, low, high, error) in self._rounded().items()
        ]
        return [Grid(["", "estimate", "std error", interval_name(self.level)], rows), Facts(facts)]

    def _remarks(self) -> list[str]:
        return dropped_remark(self.dropped)

    def _run_checks(self) -> Sequence[Check]:
        if not self._estimate:
            return [IID]
        peak = peak_check(self._objective, self._estimate, self.level)
        return [total_check(self.fitted), fit_check(self._objective, self.fitted), peak, IID]

    def _steps(self) -> Sequence[Step]:
        return self._derivation.steps(self._estimate, self.level)

    def _figures(self) -> dict[str, Any]:
        figures = ("log_likelihood", "aic", "bic") if self._estimate else ()
        return {"density": self._subject()} | {
            name: getattr(self, name) for name in ("support", "solution", "parameters", "level", *figures)
        }
