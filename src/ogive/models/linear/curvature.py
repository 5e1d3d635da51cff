"""The linearity check: whether the residuals bend, and which formula would straighten them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from ogive.core.arrays import Floats
from ogive.core.blocks import Check, Status
from ogive.core.errors import OgiveError, quietly
from ogive.core.parts import total
from ogive.core.wording import p_phrase, percent
from ogive.data.formula.syntax import Name, deparse
from ogive.data.formula.terms import sides
from ogive.models.linear.least_squares import Rows, decompose
from ogive.models.linear.residuals import Residuals
from ogive.models.linear.thresholds import ALARM, FEWEST_TO_JUDGE, too_few
from ogive.models.repeating import trial_outcomes
from ogive.models.sample import formula_of, prepare

if TYPE_CHECKING:
    from ogive.models.linear.regression import Regression

NAME = "Linearity"
MOST_CELLS = 4_000_000
MOST_VARIABLES = 50
# A bend matters once it holds this share of what the fit leaves over.
MATERIAL = 0.01


@dataclass(frozen=True, slots=True, order=True)
class Bend:
    """The evidence of a bend along one variable or, with none, along the linear predictor."""

    p: float
    share: float
    variable: int = -1


def _powers(x: Floats) -> Floats:
    """The square and the cube of each standardised line of `x`, as (lines, 2, rows)."""
    z = x - x.mean(axis=1, keepdims=True)
    spreads = np.sqrt(np.einsum("ij,ij->i", z, z) / z.shape[1])
    z /= np.where(spreads > 0, spreads, 1.0)[:, None]
    powers = np.empty((len(z), 2, z.shape[1]))
    np.multiply(np.square(z, out=powers[:, 0]), z, out=powers[:, 1])
    return powers


def _unexplained(residuals: Residuals, rows: slice, lines: Floats) -> tuple[Floats, int]:
    """What the weighted columns leave of each line on these rows, and those columns' rank."""
    some = Rows([column[rows] for column in residuals.columns], residuals.weights[rows], lines.shape[1])
    found, root_weights = decompose(some, residuals.intercept), np.sqrt(residuals.weights[rows])
    block = found.basis.block(some.columns, slice(0, some.n))
    slopes = found.inverse @ (found.inverse.T @ (block @ (lines * root_weights).T))
    return lines - (slopes.T @ block) * root_weights, found.basis.rank


def _bend_p(residuals: Residuals, directions: Floats, left: Floats, spare: int) -> tuple[float, float]:
    """The p-value for adding some orthonormal directions, and the share of what is `left` that they explain."""
    extra, explained, whole = len(directions), float(np.sum((directions @ left) ** 2)), float(left @ left)
    if residuals.estimated_dispersion:
        p = special.fdtrc(extra, spare, explained / extra / (max(whole - explained, 1e-16 * whole) / spare))
        return float(p), explained / whole
    # Both the model's variance and the one observed must agree: one far-out row can fool either.
    observed = directions * left
    scores = observed.sum(axis=1)
    empirical = float(scores @ np.linalg.lstsq(observed @ observed.T, scores)[0])
    return float(special.chdtrc(extra, min(explained, empirical))), explained / whole


def bends(residuals: Residuals, variables: dict[int, Floats]) -> Iterator[Bend]:
    """Score tests for adding a square and a cube: of the linear predictor (RESET), then of each variable."""
    n, width = len(residuals.rows), residuals.decomposition.basis.rank
    rows = slice(0, n, max(1, min(n * width // MOST_CELLS, n // (20 * width + 1))))
    along = np.array([residuals.link[rows], *(x[residuals.rows[rows]] for x in variables.values())])
    powers = (_powers(along) * np.sqrt(residuals.weights[rows])).reshape(2 * len(along), -1)
    lines, rank = _unexplained(residuals, rows, np.vstack([residuals.pearson[rows], powers]))
    left, added = lines[0], lines[1:].reshape(len(along), 2, -1)
    squares, turns = np.linalg.eigh(np.einsum("var,vbr->vab", added, added))
    clear = squares > 1e-12 * np.einsum("ij,ij->i", powers, powers).reshape(-1, 2).sum(axis=1, keepdims=True)
    for k, variable in enumerate([-1, *variables]):
        directions = (turns[k][:, clear[k]] / np.sqrt(squares[k, clear[k]])).T @ added[k]
        if len(directions) and (spare := len(left) - rank - len(directions)) > 0 and left.any():
            p, share = _bend_p(residuals, directions, left, spare)
            yield Bend(min(p * (1 if variable < 0 else len(variables)), 1.0), share, variable)


def linearity(model: Regression) -> Check | None:
    design, features = model.design, model.sample.examined.features
    numeric = [v for v, variable in enumerate(design.variables) if variable.levels is None and variable.width == 1]
    variables = {
        v: design.variables[v].columns(features.values[v], False, features.gaps.get(v))[0]
        for v in numeric[:MOST_VARIABLES]
    }
    sets = [residuals for residuals in model._residuals if len(residuals.rows) > residuals.decomposition.basis.rank]
    found = sorted(replace(b, p=min(b.p * len(sets), 1.0)) for residuals in sets for b in bends(residuals, variables))
    clear = [bend for bend in found if bend.p < ALARM and bend.share >= MATERIAL / 4]
    if not clear:
        if model.df_residual < FEWEST_TO_JUDGE and design.variables:
            return too_few(NAME, "a curve")
        return Check(NAME, "ok", "The residuals show no curve that matters.") if found else None
    worst = max(clear, key=lambda bend: bend.share)
    along = f"with {design.variables[worst.variable].label} (" if worst.variable >= 0 else "(RESET "
    detail = f"The residuals curve {along}{p_phrase(worst.p)}), by {percent(worst.share)} of their variance."
    better = _better_formula(model, list(dict.fromkeys(b.variable for b in clear if b.variable >= 0)), variables)
    status: Status = "failed" if worst.share >= MATERIAL else "caution"
    if better is None:
        return Check(NAME, status, detail, _as_forest(model))
    gain = f" The formula below has AIC {better[1]:,.1f}, against {model.aic:,.1f}." if np.isfinite(better[1]) else ""
    return Check(NAME, status, detail + gain, model.plain_call(better[0]))


def _as_forest(model: Regression) -> str:
    """A forest takes no offset, and without it would answer another question."""
    if model.design.offsets:
        return ""
    return model.plain_call(None, "forest", family=None, robust=None, firth=None, weights=None)


def _is_positive(model: Regression) -> bool:
    return total(model.sample.rows, lambda own: float(own.y.min()), min) > 0


def _alternatives(model: Regression, bent: list[int], variables: dict[int, Floats]) -> Iterator[tuple[str, bool]]:
    """Formulas worth trying, each with whether it takes the log of the response."""
    design = model.design
    plain = {v: design.variables[v] for v in variables if isinstance(design.nodes[v], Name)}
    many = {v: variable for v, variable in plain.items() if len(np.unique(variables[v][:5000])) > 5}
    logs = {v: f"log({variable.label})" for v, variable in many.items() if variable.low > 0}
    splines = {v: f"ns({design.variables[v].label}, 3)" for v in (bent or list(many))[:3] if v in many}
    levels = {v: f"factor({plain[v].label})" for v in bent if v in plain and v not in many}
    changes = [{}, logs, {v: logs[v] for v in bent if v in logs}, splines | levels]
    responses = [(model.formula, False)]
    if model.family == "gaussian" and _is_positive(model) and not design.offsets:
        responses.append((f"log({deparse(sides(model.formula)[0])}) ~ 1", True))
    for response, is_logged in responses:
        for change in changes[0 if is_logged else 1 :]:
            yield design.formula(response, change), is_logged
    if 2 <= len(design.variables) <= 5:
        crossed = " + ".join(variable.label for variable in design.variables)
        yield f"{design.formula(model.formula)} + ({crossed})^2", False


def _better_formula(model: Regression, bent: list[int], variables: dict[int, Floats]) -> tuple[str, float] | None:
    """The alternative with the best BIC, if that beats the model's, and its AIC for the original response."""
    sample, options = model.sample.examined, replace(model.options, search=None, robust=None)
    # A sample's rows are repeated already, and its AIC is not the whole table's.
    is_whole = sample is model.sample or (sample.n == model.n and not model.dropped)
    spec = model.spec if sample is model.sample else replace(model.spec, frequency=None, group=None, time=None)

    def refitted(formula: str) -> Regression | None:
        with contextlib.suppress(OgiveError), quietly():
            return model.train(prepare(sample.whole, replace(spec, formula=formula)), options)
        return None

    def merit(fit: Regression) -> float:
        quasi = fit.deviance / model.state.dispersion + fit.rank * np.log(fit.n)
        return float(quasi if fit.family == "quasipoisson" else fit.bic)

    if sample is not model.sample and trial_outcomes(formula_of(sample.whole, spec)):
        return None
    if (present := model if is_whole else refitted(model.chosen_formula)) is None:
        return None
    best, lowest = None, merit(present)
    for formula, is_logged in dict(_alternatives(model, bent, variables)).items():
        if (fit := refitted(formula)) is None:
            continue
        jacobian = 2 * float(np.log(sample.y).sum()) if is_logged else 0.0
        # Another response changes the question, so it has to win clearly.
        if fit.n == sample.n and (score := merit(fit) + jacobian + 6 * is_logged) < lowest - 1e-6:
            best, lowest = (formula, fit.aic + jacobian if is_whole else np.nan), score
    return best
