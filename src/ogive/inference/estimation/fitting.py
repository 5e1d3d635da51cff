"""`og.fit_distribution`: choose families by the support, fit each, and rank them by a criterion."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.errors import DataError, ModelError, OgiveError, require_choice, require_count, suggest
from ogive.core.metrics import CRITERIA
from ogive.core.wording import compact, count, listing
from ogive.data.table import Data
from ogive.inference.estimation.families import FAMILIES
from ogive.inference.estimation.fitted import Candidate, FittedDistribution
from ogive.inference.hypothesis.result import Question
from ogive.inference.samples import Numbers, numbers_of, read_samples

_SPELLINGS = {name.replace("_", ""): name for name in FAMILIES} | {"gaussian": "normal"}
# The uniform's ends are not regular estimates, so no criterion is fair to its rivals.
_CONTINUOUS = ("normal", "logistic", "exponential", "gamma", "lognormal", "weibull")
_COUNTS = ("poisson", "geometric", "negative_binomial")


def fit_distribution(
    y: Any,
    family: str | type | Sequence[str | type] | None = None,
    *,
    data: Data = None,
    criterion: str = "aic",
    trials: int | None = None,
    level: float = 0.95,
    units: str | None = None,
) -> FittedDistribution:
    """Fit a distribution to a sample by maximum likelihood.

    `y` is the sample, or a column's name with `data=`. `family` is one of "normal", "logistic",
    "exponential", "gamma", "lognormal", "weibull", "beta", "uniform", "bernoulli", "binomial" (with `trials=`),
    "poisson", "geometric" and "negative_binomial"; or a class such as `og.Gamma`; or a list to choose among.
    With none, those that the values allow are ranked by `criterion`: "aic", "kic" or "bic".
    """
    require_choice("criterion", criterion, CRITERIA)
    question, sample = Question(level=level, units=units), one_sample(y, data)
    trials = None if trials is None else require_count("trials", trials)
    names = _allowed(sample.values, trials) if family is None else _named(family)
    if ("binomial" in names) != (trials is not None):
        raise ModelError('The family "binomial" and trials=, the most that a count can be, go together. Give both.')
    if family is None and not sample.sd and names != ["bernoulli"]:
        raise DataError(
            f"{sample.name} has the one value {compact(sample.mean)}, so it shows no shape. Give more values."
        )
    fitted, skipped = _fit_each(names, sample, question.level, trials)
    fitted.sort(key=lambda candidate: candidate.criterion(criterion))
    return FittedDistribution(
        sample=sample,
        candidates=tuple(fitted),
        skipped=skipped,
        criterion=criterion,
        question=question,
        column=y if isinstance(y, str) else "",
    )


def one_sample(y: Any, data: Data) -> Numbers:
    """The values themselves, or a column of `data`."""
    if isinstance(y, str) != (data is not None):
        raise DataError("Give the sample's values, or else a column's name together with data=.")
    if data is None:
        return numbers_of(y, "y")
    found = read_samples(y, data)
    if found.by:
        raise DataError(f"This takes one sample, not {y!r}. Give a column's name, or fit a model with og.glm.")
    return found.raw()[0]


def _allowed(y: Floats, trials: int | None) -> list[str]:
    """Counts get only families for counts, since a probability cannot be ranked against a density."""
    if trials is not None:
        return ["binomial", *_COUNTS]
    if not len(FAMILIES["bernoulli"].outside(y)):
        return ["bernoulli"]
    if not len(FAMILIES["poisson"].outside(y)):
        return list(_COUNTS)
    # Far below 1, a Beta is a Gamma again, and would make the choice depend on the units.
    names = (*_CONTINUOUS, "beta") if y.max() > 0.1 else _CONTINUOUS
    return [name for name in names if not len(FAMILIES[name].outside(y))]


def _named(family: Any) -> list[str]:
    names = []
    for given in family if isinstance(family, list | tuple) and family else [family]:
        text = given.__name__ if isinstance(given, type) else given
        if not isinstance(text, str):
            raise ModelError('family= takes a name such as "gamma", or a list of names. A table goes in data=.')
        if (name := _SPELLINGS.get(re.sub(r"[\s_-]", "", text).casefold())) is None:
            raise ModelError(f"The family {text!r} cannot be fitted. {suggest(text, FAMILIES)} For others, use og.mle.")
        names.append(name)
    if len({FAMILIES[name].is_discrete for name in names}) > 1:
        raise ModelError(
            f"{listing(names)} cannot be ranked together: some give probabilities and some densities. "
            "Fit the two kinds apart."
        )
    return list(dict.fromkeys(names))


def _fit_each(
    names: list[str], sample: Numbers, level: float, trials: int | None
) -> tuple[list[Candidate], dict[str, str]]:
    """The families that can be fitted, of which there must be one, and why each other cannot."""
    fitted, skipped = [], {}
    for name in names:
        try:
            fitted.append(_fit(name, sample, level, trials))
        except OgiveError as reason:
            skipped[name] = str(reason).rstrip(".")
    if not fitted:
        raise DataError(
            f"No {FAMILIES[names[0]].label} distribution can be fitted to {sample.name}: {skipped[names[0]]}. "
            "Check the values, or choose another family."
        )
    return fitted, skipped


def _fit(name: str, sample: Numbers, level: float, trials: int | None) -> Candidate:
    family, y = FAMILIES[name], sample.values
    if len(outside := family.outside(y)):
        found = f"{count(len(outside), 'value')} such as {compact(float(outside[0]))}"
        raise DataError(f"it gives only {family.support}, and the sample has {found}")
    if family.spread and not sample.sd:
        raise DataError(f"the sample is constant, at {compact(sample.mean)}")
    with np.errstate(all="ignore"):
        fit = family.fit(y, level, trials) if name == "binomial" else family.fit(y, level)
        values, times = np.unique_counts(y) if family.is_discrete else (y, 1)
        log_likelihood = float((fit.distribution.logpdf(values) * times).sum())
    if not math.isfinite(log_likelihood):
        raise DataError("its likelihood is too small or too large to compute")
    return Candidate(name, fit, log_likelihood, sample.n)
