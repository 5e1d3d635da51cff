"""A distribution fitted to a sample, beside the other families that were tried."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from ogive.core.blocks import Block, Check, Grid
from ogive.core.calls import DATA, written
from ogive.core.errors import warn
from ogive.core.metrics import CRITERIA, charge
from ogive.core.result import Result
from ogive.core.wording import alike, count, dropped_remark, fixed, listing, number, percent, unit_suffix
from ogive.core.working import Step, call, step, symbol, value
from ogive.inference.estimation.families import FAMILIES, Family, Fit
from ogive.inference.hypothesis.result import Question
from ogive.inference.samples import Numbers, numbers_of
from ogive.probability.distribution import Distribution

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What each parameter costs, given the number of rows.
TIED_WITHIN, FEWEST_JUDGED = 2.0, 15


@dataclass(frozen=True, slots=True)
class Candidate:
    name: str
    fit: Fit
    log_likelihood: float
    n: int

    @property
    def family(self) -> Family:
        return FAMILIES[self.name]

    def criterion(self, which: str) -> float:
        return -2 * self.log_likelihood + len(self.fit.parameters) * charge(which, self.n)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FittedDistribution(Result):
    """`candidates` are in order of `criterion`, and the attributes describe the first."""

    sample: Numbers
    candidates: tuple[Candidate, ...]
    skipped: dict[str, str]
    criterion: str
    question: Question
    column: str = ""

    @property
    def _best(self) -> Candidate:
        return self.candidates[0]

    @property
    def family(self) -> str:
        return self._best.name

    @property
    def distribution(self) -> Distribution:
        """The plug-in distribution, which takes the estimates as if they were the truth."""
        return self._best.fit.distribution

    @property
    def parameters(self) -> dict[str, float]:
        return {p.name: p.estimate for p in self._best.fit.parameters}

    @property
    def std_errors(self) -> dict[str, float]:
        return {p.name: p.std_error for p in self._best.fit.parameters}

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return {p.name: (p.lower, p.upper) for p in self._best.fit.parameters}

    @property
    def log_likelihood(self) -> float:
        return self._best.log_likelihood

    @property
    def aic(self) -> float:
        return self._best.criterion("aic")

    @property
    def bic(self) -> float:
        return self._best.criterion("bic")

    @property
    def estimates(self) -> pd.DataFrame:
        """`estimate std_error lower upper` for each parameter."""
        rows = [dataclasses.asdict(parameter) for parameter in self._best.fit.parameters]
        return pd.DataFrame(rows).set_index("name").rename_axis("parameter")

    @property
    def ranking(self) -> pd.DataFrame:
        """Each family fitted, best first, with its `difference` from the best on the criterion."""
        rows = [
            {"parameters": len(c.fit.parameters), "log_likelihood": c.log_likelihood}
            | {which: c.criterion(which) for which in CRITERIA}
            | {"difference": self._behind(c)}
            for c in self.candidates
        ]
        return pd.DataFrame(rows, pd.Index([c.name for c in self.candidates], name="family"))

    def table(self) -> pd.DataFrame:
        """The `ranking` if several families were fitted, and otherwise the `estimates`."""
        return self.ranking if len(self.candidates) > 1 else self.estimates

    def score(self, held_out: Any) -> float:
        """The log loss on other values: their mean negative log-likelihood. Lower is better."""
        logs = self.distribution.logpdf(numbers_of(held_out, "held_out").values)
        if impossible := int(np.isneginf(logs).sum()):
            warn(f"The fit rules out {impossible:,} of the held-out values, so its score is infinite.")
            return math.inf
        return -float(logs.mean())

    def _behind(self, candidate: Candidate) -> float:
        return candidate.criterion(self.criterion) - self._best.criterion(self.criterion)

    @property
    def method(self) -> str:
        label = self._best.family.label
        return f"{label[0].upper()}{label[1:]} fit by maximum likelihood"

    @property
    def n(self) -> int:
        return self.sample.n

    @property
    def dropped(self) -> int:
        return self.sample.dropped

    def _subject(self) -> str:
        return self.sample.name

    @property
    def conclusion(self) -> str:
        worded = ((p.name, *self.question.worded(p.estimate, (p.lower, p.upper))) for p in self._best.fit.parameters)
        estimates = listing(f"{name} = {text} ({span})" for name, text, span in worded)
        label, name = self._best.family.label, self.sample.name
        said = [f"Taking {name} to be {label} in the population, the fit gives {estimates}."]
        if len(self.candidates) > 1:
            tied = [c.family.label for c in self.candidates[1:] if self._behind(c) < TIED_WITHIN]
            rivals = f", though the {listing(tied)} {'does' if len(tied) == 1 else 'do'} about as well" if tied else ""
            said.append(f"Of {len(self.candidates)} families, it has the lowest {self.criterion.upper()}{rivals}.")
        if any(check.status == "failed" for check in self.checks):
            said.append("A check failed, so do not rely on its probabilities or these intervals.")
        elif self.family != "bernoulli":
            ends = self.distribution.quantile([0.05, 0.95]).tolist()
            low, high = (
                (fixed(e, 0) for e in ends) if self._best.family.is_discrete else alike(sum(ends) / 2, *ends)[1:]
            )
            said.append(f"The middle 90% of its values run from {low} to {high}{unit_suffix(self.question.units)}.")
        return " ".join(said)

    def _body(self) -> Sequence[Block]:
        rows = []
        for p in self._best.fit.parameters:
            estimate, lower, upper = alike(p.estimate, p.lower, p.upper)
            rows.append([p.name, estimate, number(p.std_error), f"{lower} to {upper}"])
        ranked = [
            [c.family.label, *(fixed(x, 1) for x in (c.log_likelihood, c.criterion(self.criterion), self._behind(c)))]
            for c in self.candidates
        ]
        header = ["", "log-likelihood", self.criterion.upper(), "behind the best"]
        width = 3 + (len(ranked) > 1)
        return [
            Grid(["", "estimate", "std error", self.question.interval_name], rows),
            Grid(header[:width], [row[:width] for row in ranked]),
        ]

    def _remarks(self) -> list[str]:
        said = [f"The {FAMILIES[name].label} was not fitted: {why}." for name, why in self.skipped.items()]
        return said + dropped_remark(self.dropped)

    def _remedy(self, family: object) -> str:
        return written("fit_distribution", self.column, family=family, data=DATA) if self.column else ""

    def _run_checks(self) -> Sequence[Check]:
        checks = [] if self.family == "bernoulli" else [self._shape()]
        if self._best.family.support == "counts" and self.n > 1 and self.sample.mean:
            checks.append(self._dispersion())
        return [*checks, Check("Independence", "assumed", "The values are independent draws from one population.")]

    def _largest_gap(self) -> float:
        """Between the fitted and the sample's cumulative shares. Tied measurements count as rounded."""
        values, times = np.unique_counts(self.sample.values)
        upto, fitted = times.cumsum() / self.n, self.distribution.cdf(values)
        if not self._best.family.is_discrete:
            return float(np.abs(fitted - upto + times / (2 * self.n)).max()) + 1 / (2 * self.n)
        before = self.distribution.cdf(values - 1) - upto + times / self.n
        return float(max(np.abs(fitted - upto).max(), np.abs(before).max()))

    def _shape(self) -> Check:
        """With estimated parameters, chance alone seldom takes the gap past 1.05 / sqrt(n)."""
        gap = self._largest_gap()
        detail = f"The fitted cumulative probabilities miss the sample's by up to {percent(gap)}."
        if gap < 0.02 or gap * math.sqrt(self.n) < 1.05:
            few = f"With {count(self.n, 'value')}, almost any family would seem to fit."
            return Check("Shape", "ok", detail) if self.n >= FEWEST_JUDGED else Check("Shape", "caution", few)
        remedy = self._remedy(None) if len(self.candidates) + len(self.skipped) == 1 else ""
        if self._best.family.is_discrete and not remedy and self.sample.values.min() > 0 and self.sample.sd:
            detail += " If these are rounded measurements and not counts, name continuous families."
            remedy = self._remedy(["normal", "gamma", "lognormal", "weibull"])
        return Check("Shape", "failed" if gap > 0.08 and gap * math.sqrt(self.n) > 1.3 else "caution", detail, remedy)

    def _dispersion(self) -> Check:
        name, fitted = "Variance to mean", self.distribution
        ratio, expected = self.sample.sd**2 / self.sample.mean, fitted.variance / fitted.mean
        detail = f"The variance is {number(ratio)} times the mean; this fit has {number(expected)}"
        detail += "." if self.family == "poisson" else ", and a Poisson would have 1."
        if not expected:
            return Check(name, "ok", detail)
        # Heavier tails make the variance noisier. This is roughly a negative binomial's excess kurtosis.
        kurtosis = 6 * max(fitted.variance - fitted.mean, 0) / fitted.mean**2
        df, off = (self.n - 1) / (1 + kurtosis / 2), ratio / expected
        chance = 2 * min(special.chdtr(df, df * off), special.chdtrc(df, df * off))
        if chance > 0.02 or 0.85 < off < 1.18:
            return Check(name, "ok", detail)
        remedy = self._remedy("negative_binomial") if ratio > 1 and self.family != "negative_binomial" else ""
        return Check(name, "caution" if 1 / 1.5 < off < 1.5 or chance > 0.001 else "failed", detail, remedy)

    def _steps(self) -> Sequence[Step]:
        from ogive.probability.expressions import read, typeset

        best, log_l = self._best, symbol("log L", r"\log L")
        density = typeset(read(self.distribution.formulas[0], "the density"), {})
        height, cost = value(best.log_likelihood, 6), value(charge(self.criterion, self.n))
        formula = value(-2) * log_l + (call("log", symbol("n")) if self.criterion == "bic" else cost) * symbol("k")
        worked = value(-2) * height + cost * len(best.fit.parameters)
        criterion = symbol(self.criterion.upper()), formula, worked, value(best.criterion(self.criterion), 6)
        return [
            step(f"Take the {self.n:,} values y as independent {best.family.label} draws", symbol("f(x)"), density),
            step("The likelihood is greatest where"),
            *best.fit.steps,
            step("Standard errors, from how sharply the likelihood falls away"),
            *(step("", call("se", symbol(p.name)), p.std_error) for p in best.fit.parameters),
            step("The log-likelihood there", log_l, call("sum", call("log", symbol("f(y)"))), height),
            step("The criterion, for k parameters", *criterion),
        ]

    def plot(self) -> Figure:
        """The sample under the best three fits, and its quantiles against the best one's."""
        from ogive.inference.estimation.plots import fit_plot

        return fit_plot(self)

    def _figures(self) -> dict[str, Any]:
        names = "family parameters std_errors intervals log_likelihood aic bic criterion ranking skipped"
        return {name: getattr(self, name) for name in names.split()} | {"level": self.question.level}
