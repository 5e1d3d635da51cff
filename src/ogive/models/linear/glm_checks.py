"""The checks of a generalised model's own: convergence, separation, enough events and overdispersion."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from ogive.core.arrays import Indices
from ogive.core.blocks import Check
from ogive.core.parts import total
from ogive.core.wording import count, listing, number, p_phrase, shorten
from ogive.models.linear.checks import penalised_call
from ogive.models.linear.predictor import INTERCEPT
from ogive.models.linear.thresholds import ALARM
from ogive.models.sample import Sample

if TYPE_CHECKING:
    from ogive.models.linear.glm import GeneralisedModel

MOST_FOR_FIRTH = 100


def own(model: GeneralisedModel) -> list[Check]:
    found = [_convergence(model), _separation(model), _events(model), _overdispersion(model)]
    return [check for check in found if check is not None]


def _convergence(model: GeneralisedModel) -> Check | None:
    if model.state.converged:
        return None
    detail = "The search stopped before it found the maximum. A penalty steadies it."
    return Check("Convergence", "failed", detail, penalised_call(model, "ridge"))


def _steadier_call(model: GeneralisedModel) -> str:
    """Firth's fit, unless the classes are so many that it would take minutes."""
    quick = model.family == "binomial" or (model.family == "multinomial" and model.rank <= MOST_FOR_FIRTH)
    return model.plain_call(firth=True) if quick else penalised_call(model, "ridge")


def _outcomes_by_level(variable: int, sample: Sample) -> Indices:
    """(levels, outcomes) counts of rows. Counts have two outcomes: zero, and more."""
    shape = len(sample.design.variables[variable].levels or ()), len(sample.response.classes) or 2
    codes, outcome = sample.features.values[variable], sample.y if sample.response.classes else sample.y > 0
    return np.bincount((codes * shape[1] + outcome)[codes >= 0], minlength=math.prod(shape)).reshape(shape)


def _one_sided_levels(model: GeneralisedModel) -> list[str]:
    """A clause for each level that lacks an outcome, the largest first. It may be a reference level."""
    design, response, found = model.design, model.response, []
    for v, variable in enumerate(design.variables):
        if variable.levels is None or (v,) not in design.terms:
            continue
        counts = total(model.sample.rows, partial(_outcomes_by_level, v))
        for level, outcome in np.argwhere(counts == 0).tolist():
            if (rows := int(counts[level].sum())) and (model.classes or outcome):
                lacking = response.quoted(outcome) if model.classes else "above zero"
                where = f"{variable.label} is {shorten(variable.levels[level])} ({count(rows, 'row')})"
                found.append((-rows, f"{response.label} is never {lacking} where {where}"))
    return [clause for _, clause in sorted(found)]


def _separation(model: GeneralisedModel) -> Check:
    unbounded = [name for name, own in zip(model._names, model._reported.T, strict=True) if np.isinf(own).any()]
    if not unbounded:
        return Check("Separation", "ok", "Every coefficient has a finite estimate.")
    named = listing([name for name in unbounded if name != INTERCEPT] or unbounded)
    if levels := _one_sided_levels(model):
        more = f", one of {len(levels):,} such gaps" * (len(levels) > 1)
        detail = f"{levels[0]}{more}. No finite estimate exists for {named}."
    else:
        outcome = "the class" if model.classes else "a count of zero"
        detail = f"For some rows, {outcome} follows from {named} without error, so no finite estimate exists."
    return Check("Separation", "failed", detail, _steadier_call(model))


def _events(model: GeneralisedModel) -> Check | None:
    name, slopes, classes = "Events per coefficient", len(model.state.basis.kept), len(model.classes)
    if not slopes or not classes:
        return None
    rarest = int(total(model.sample.rows, lambda own: np.bincount(own.y, minlength=classes)).min())
    unit = "trial" if model.state.tallies else "row"
    detail = f"The rarest class has {count(rarest, unit)} for {count(slopes, 'slope')}"
    if rarest >= 10 * slopes:
        return Check(name, "ok", f"{detail}.")
    if model.options.firth:
        return Check(name, "caution", f'{detail}. Prefer confint(method="profile") to these intervals.')
    return Check(name, "caution", f"{detail}, so the odds ratios may be too far from 1.", _steadier_call(model))


def _excess_p(model: GeneralisedModel) -> float:
    """Dean's (1992) score test of extra variance on the link's scale, which small counts do not upset."""
    residuals, sample = model._residuals[0], model.sample.examined
    variances = residuals.weights / (1.0 if sample.weights is None else sample.weights[residuals.rows])
    gaps = residuals.pearson * variances / np.sqrt(residuals.weights)
    chance = special.expit(residuals.link) if model.classes else 0.0
    excess = gaps**2 - (1 - 2 * chance) * gaps - (1 - residuals.leverage) * variances
    # A single trial cannot vary more than it should, so a tally's own trials are taken off.
    sizes = np.sqrt(variances * np.maximum(variances - chance * (1 - chance), 0.0))
    if (squares := float(sizes @ sizes)) <= 1e-9 * float(variances @ variances):
        return 1.0
    df = squares**3 / float(np.sum(sizes**3)) ** 2  # Its skew, as that of a chi-squared.
    return float(special.chdtrc(df, max(df + excess.sum() * math.sqrt(df / squares), 0.0)))


def _overdispersion(model: GeneralisedModel) -> Check | None:
    name, state = "No overdispersion", model.state
    if not (model.family == "poisson" or state.tallies) or model.df_residual < 1 or state.unbounded.any():
        return None
    p, kind = _excess_p(model), "binomial" if model.classes else "Poisson"
    detail = f"The counts vary {number(model.dispersion, 2)} times as much as {kind} counts would"
    if p >= ALARM or model.dispersion < 1.2 or state.allowance:
        return Check(name, "ok", f"{detail}{', which the errors allow for' * bool(state.allowance)}.")
    detail += f" ({p_phrase(p)}), so the intervals are too narrow."
    remedy = model.plain_call(robust="HC3") if model.classes else model.plain_call(family="quasipoisson")
    return Check(name, "failed" if model.dispersion >= 1.4 else "caution", detail, remedy)
