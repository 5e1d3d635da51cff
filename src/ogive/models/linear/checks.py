"""The checks that every unpenalised regression runs."""

from __future__ import annotations

import math
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from ogive.core.arrays import Floats
from ogive.core.blocks import Check, Status
from ogive.core.parts import Parts, total
from ogive.core.wording import count, listing, number, p_phrase
from ogive.data.formula.syntax import names_in
from ogive.models.linear.curvature import linearity
from ogive.models.linear.least_squares import invert
from ogive.models.linear.residuals import Fit
from ogive.models.linear.thresholds import ALARM, FEWEST_TO_JUDGE

if TYPE_CHECKING:
    from ogive.models.linear.regression import Regression


def shared(model: Regression) -> list[Check]:
    """Residuals say nothing when the fit is exact, has run off to infinity or did not converge."""
    state = model.state
    found = [_enough_rows(model), _aliasing(model)]
    if state.dispersion > 0 and state.converged and not state.unbounded.any():
        found += [linearity(model), _influence(model), _collinearity(model), _serial_dependence(model)]
    return [check for check in found if check is not None]


def penalised_call(model: Regression, function: str) -> str:
    """The same terms under a penalty, which always has an intercept."""
    formula = model.chosen_formula if model.design.intercept else f"{model.chosen_formula} + 1"
    family = "poisson" if "poisson" in model.family else None if model.classes else "gaussian"
    return model.plain_call(formula, function, family=family, robust=None, firth=None, missing="drop")


def _enough_rows(model: Regression) -> Check:
    name, rank = "Enough rows", model.state.basis.rank
    detail = f"{count(model.n, 'row')} for {count(rank, 'coefficient')}"
    if model.n >= 3 * rank or rank < 2:
        return Check(name, "ok", f"{detail}.")
    status: Status = "failed" if model.n - rank < 3 and rank > 3 else "caution"
    remedy = penalised_call(model, "ridge") if model.n >= 6 else ""
    return Check(name, status, f"Only {detail}: the fit can follow the noise, and R² flatters it.", remedy)


def _aliasing(model: Regression) -> Check | None:
    design = model.design
    single = [
        variable.label for variable in design.variables if variable.levels is not None and len(variable.levels) < 2
    ]
    if not (lost := model.aliased + single):
        return None
    kept = {design.sources[j].term for j in model.state.basis.kept}
    formula = design.keeping([t for t in range(len(design.terms)) if t in kept], model.sample.examined.features)[0]
    verb = "is" if len(lost) == 1 else "are"
    detail = f"{listing(lost)} {verb} aliased: constant, or a sum of earlier columns, and so not estimated."
    remedy = model.plain_call(formula.formula(model.formula)) if len(formula.terms) < len(design.terms) else ""
    return Check("Aliasing", "caution", detail, remedy)


def _most_influential(fit: Fit) -> list[tuple[float, int, float]]:
    """For each link that has one: the largest Cook's distance, its row, and how surprising that row's residual is."""
    found = []
    for own in fit[1]:
        if own.df > 1 and not np.isnan(own.cooks_distance).all():
            worst = int(np.nanargmax(own.cooks_distance))
            surprise = 2 * special.stdtr(own.df - 1, -abs(own.studentized[worst])) * own.n
            found.append((float(own.cooks_distance[worst]), fit[0].table.row_number(own.rows[worst]), float(surprise)))
    return found


def _influence(model: Regression) -> Check | None:
    if not model.rank or not (found := total(model._fits, _most_influential)):
        return None
    distance, row, surprise = max(found, key=lambda one: one[0])
    detail = f"Row {row:,} moves the fit most (Cook's distance {number(distance, 2)})."
    if distance < 0.4:
        return Check("Influence", "ok", detail)
    # Far out in the predictors is only a caution. It fails if the other rows also make the row implausible.
    # Past two classes the distance is that of a pair of classes, which overstates it.
    status: Status = "failed" if distance > 1 and surprise < 0.05 and model.family != "multinomial" else "caution"
    without = f"data.reset_index(drop=True).drop(index={row - 1})"
    tied = model.spec.weights == "(weights)" or isinstance(model.sample.rows, Parts)
    return Check(
        "Influence",
        status,
        f"{detail} Check it, and compare without it.",
        "" if tied else model.plain_call(data=without),
    )


def inflation(model: Regression) -> pd.DataFrame:
    """The generalised variance inflation factor of each term (Fox and Monette, 1992)."""
    design, found = model.design, model._residuals[0].decomposition
    first = int(design.intercept)
    root = found.root[first:, first:] / np.linalg.norm(found.root[first:, first:], axis=0)
    inverse = invert(root)
    terms = np.array([-1 if (t := design.sources[j].term) is None else t for j in found.basis.kept], int)
    rows = {}
    for t, label in enumerate(design.term_labels):
        if (own := terms == t).any():
            parts = (root[:, own].T @ root[:, own], inverse[own] @ inverse[own].T)
            rows[label] = (math.exp(min(sum(np.linalg.slogdet(part)[1] for part in parts), 700)), int(own.sum()))
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="term"), ["gvif", "df"])


def _collinearity(model: Regression) -> Check | None:
    """Terms that share a column, as x and its square do, are collinear by design and are passed over."""
    design = model.design
    if len(design.terms) < 2 or not design.intercept:
        return None
    columns = [{name for v in term for name in names_in(design.nodes[v])} for term in design.terms]
    uses = Counter(name for names in columns for name in names)
    alone = [
        label for label, names in zip(design.term_labels, columns, strict=True) if all(uses[n] == 1 for n in names)
    ]
    table = inflation(model)
    factors = (table["gvif"] ** (1 / table["df"]))[table.index.isin(alone)].sort_values(ascending=False)
    if not len(high := factors[factors > 10]):
        return Check("Collinearity", "ok", "No term is nearly a combination of the others.")
    detail = (
        f"{listing(high.index, most=4)} {'moves' if len(high) == 1 else 'move'} with the other predictors "
        f"(variance inflation up to {number(high.iloc[0], 2)}), so separate slopes are imprecise. Predictions are not."
    )
    return Check("Collinearity", "caution", detail, penalised_call(model, "ridge"))


def _runs_one_way(values: Floats) -> bool:
    """Whether nine changes in ten go the same way, as they do in a table sorted within a few groups."""
    signs = np.sign(np.diff(values))
    return bool(abs(signs.sum()) > 0.8 * np.abs(signs).sum())


def _lagged(errors: Floats) -> tuple[float, ...]:
    """The sums of neighbours' products and of squares, then the first error and the last."""
    return float(errors[1:] @ errors[:-1]), float(errors @ errors), float(errors[0]), float(errors[-1])


def _in_sequence(a: tuple[float, ...], b: tuple[float, ...]) -> tuple[float, ...]:
    return a[0] + b[0] + a[3] * b[2], a[1] + b[1], a[2], b[3]


def _serial_dependence(model: Regression) -> Check | None:
    """The correlation of each residual with the next, in order of time or else of the rows."""
    name, sample = "No serial dependence", model.sample.examined
    if model.options.robust == "HAC" or not sample.rows_are_independent:
        return None
    # Classes, repeated rows and rows sorted by the response have runs that say nothing about the errors.
    # A response that rises along with its fitted values is a trend instead, where the check matters most.
    if model.df_residual < FEWEST_TO_JUDGE or model.classes or model.spec.frequency:
        return None
    if _runs_one_way(sample.y) and not _runs_one_way(model._residuals[0].link):
        return None
    sd = math.sqrt(model.state.dispersion)
    products, squares, *_ = total(model._fits, lambda fit: _lagged(fit[1][0].pearson / sd), _in_sequence)
    lagged = products / squares
    # Fitting pulls neighbouring residuals apart, by about this much.
    p = float(special.ndtr(-(lagged + 1 / model.n) * math.sqrt(model.n)))
    if p >= ALARM or lagged < 0.1:
        return Check(name, "ok", f"Neighbouring residuals correlate at {lagged:z.2f}.")
    detail = (
        f"Each residual is like the one in the row before (correlation {lagged:.2f}, {p_phrase(p)}). "
        "If the rows are in order of time or place, the intervals are too narrow."
    )
    if isinstance(model.sample.rows, Parts):
        return Check(name, "failed" if lagged >= 0.2 else "caution", f"{detail} Name their times with time=.")
    return Check(name, "failed" if lagged >= 0.2 else "caution", detail, model.plain_call(robust="HAC"))
