"""What can make principal components mislead."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from ogive.core.arrays import Floats, spans, thinning
from ogive.core.blocks import Check, Status
from ogive.core.parts import itemwise, pairwise
from ogive.core.wording import count, listing, percent, shorten
from ogive.inference.hypothesis.checks import independence
from ogive.unsupervised.components.decompose import BLOCK_CELLS
from ogive.unsupervised.components.words import telling_columns
from ogive.unsupervised.intake import RESCALED
from ogive.unsupervised.points import Points, TallPoints

if TYPE_CHECKING:
    from ogive.unsupervised.components.pca import PrincipalComponents

_MOST_CHECKED, _MOST_COLUMNS, _MOST_ROWS = 5, 12, 5000
# A curve matters if it explains this much more of a column than a line does.
_CURVED, _VERY_CURVED = 0.15, 0.5
_BOTH = pairwise(operator.add, itemwise(operator.add))


def run(fit: PrincipalComponents) -> list[Check]:
    intake, spectrum = fit.state.intake, fit.state.spectrum
    found = [intake.units_check(spectrum.sds, fit.options.standardize, fit.call(standardize=None)), _outliers(fit)]
    if len(intake.names) > 1:
        found += [_linearity(fit), _enough_rows(fit), *_distinct(fit)]
    return [*found, *intake.missing_check(fit.call("og.impute(data).data", missing=None)), independence()]


def _far_rows(points: Points, scores: Floats, middles: Floats, limits: Floats) -> tuple[Floats, dict[int, list[Any]]]:
    """For each component: the count of far rows, their squares and everyone's; and the three farthest, numbered."""
    gaps, leaders = np.abs(scores - middles), {}
    far = gaps > limits
    for c in range(len(limits)):
        rows = np.flatnonzero(far[:, c])
        farthest = rows[np.argsort(-gaps[rows, c], kind="stable")[:3]].tolist()
        leaders[c] = [(-gaps[row, c], points.row_number(row)) for row in farthest]
    return np.array([far.sum(axis=0), (scores**2 * far).sum(axis=0), (scores**2).sum(axis=0)]), leaders


def _outliers(fit: PrincipalComponents) -> Check:
    """Rows farther out than a Normal sample of this size would reach, weighed by the variance that they supply."""
    spectrum, matrix = fit.state.spectrum, fit.points.matrix
    checked = min(max(fit.findings.featured, 2), _MOST_CHECKED, fit.components)
    directions = spectrum.directions[:, :checked][:, spectrum.variances[:checked] > 1e-12 * spectrum.variances[0]]
    bare, is_whole = fit.without_rows(), not isinstance(fit.points, TallPoints)

    def scores_of(rows: Floats) -> Floats:
        blocks = spans(len(rows), BLOCK_CELLS // rows.shape[1] + 1)
        return np.concatenate([bare.scaled(rows[block]) @ directions for block in blocks])

    usual = scores_of(matrix if is_whole else matrix[fit.sampled])
    middles = np.median(usual, axis=0)
    # The 80th percentile, since over half the rows may be alike in a column of counts or flags.
    spreads = np.quantile(np.abs(usual - middles), 0.8, axis=0, method="lower") / special.ndtri(0.9)
    limits = -special.stdtrit(max(fit.n // 2, 1), 0.005 / (fit.n * directions.shape[1])) * spreads
    if is_whole:
        sums, leaders = _far_rows(fit.points, usual, middles, limits)
    else:
        sums, leaders = fit.points.total(lambda own: _far_rows(own, scores_of(own.matrix), middles, limits), _BOTH)
    shares = sums[1] / sums[2]
    worst = int(shares.argmax())
    if shares[worst] < 0.15:
        return Check("No outliers", "ok", "No few far rows supply much of a leading component's variance.")
    far, named = int(sums[0, worst]), listing((f"{row:,}" for _, row in sorted(leaders[worst])[:3]), most=3)
    who = f"Row {named} supplies" if far == 1 else f"Rows {named} supply"
    who = f"{far:,} far rows, led by {named}, supply" if far > 3 else who
    detail = f"{who} {percent(shares[worst])} of PC{worst + 1}'s variance. Look for errors, skew or a subgroup."
    return Check(
        "No outliers", "failed" if shares[worst] > 0.5 else "caution", detail, fit.call(fit.state.intake.tamed)
    )


def _linearity(fit: PrincipalComponents) -> Check:
    """Whether a cubic in one column explains much more of another than a line does."""
    columns = telling_columns(fit, min(fit.components, _MOST_CHECKED), _MOST_COLUMNS)
    sample = fit.scaled(fit.points.matrix[fit.sampled[thinning(len(fit.sampled), _MOST_ROWS)]])[:, columns]
    if len(sample) < 12:
        return Check("Linearity", "assumed", "Components follow lines, and the rows are too few to show curves.")
    # Clipped, so that a cubic cannot owe its fit to one far row.
    low, high = np.quantile(sample, [0.01, 0.99], axis=0, method="nearest")
    ordered = np.sort(sample, axis=0)
    sample = sample.clip(np.maximum(low, ordered[1]), np.minimum(high, ordered[-2]))
    sample -= sample.mean(axis=0)
    sample /= np.maximum(np.linalg.norm(sample, axis=0), 1e-6 * np.linalg.norm(ordered, axis=0) + 1e-300)
    lines, gains = (sample.T @ sample) ** 2, np.array([_curve_gains(sample, j) for j in range(len(columns))])
    ratios = gains / 2 / (np.maximum(1 - lines - gains, 1e-12) / (len(sample) - 4))
    gains[special.fdtrc(2, len(sample) - 4, ratios) > 0.002 / gains.size] = 0.0
    one, other = divmod(int(np.round(gains, 9).argmax()), len(columns))
    if gains[one, other] < _CURVED:
        return Check("Linearity", "ok", "No strong curve links the columns that weigh most.")
    x, y = (shorten(fit.state.intake.names[columns[j]]) for j in (one, other))
    line, curve = lines[one, other], min(lines[one, other] + gains[one, other], 1.0)
    detail = (
        f"A curve in {x} explains {percent(round(curve, 6))} of {y}, and a line {percent(round(line, 6))}. "
        "Components follow lines, so one pattern is spread over several."
    )
    skewed = np.abs((sample[:, [one, other]] ** 3).sum(axis=0)).max() * np.sqrt(len(sample)) > 1
    status: Status = "failed" if gains[one, other] > _VERY_CURVED else "caution"
    return Check("Linearity", status, detail, fit.call(RESCALED) if skewed else "")


def _curve_gains(sample: Floats, column: int) -> Floats:
    """The share of each unit column that the square and cube of one explain, beyond its line."""
    x = sample[:, column] * np.sqrt(len(sample))
    basis, triangle = np.linalg.qr(np.vander(x, 4, increasing=True))
    bends = basis[:, 2:][:, np.abs(triangle.diagonal()[2:]) > 1e-6]
    return np.asarray(((bends.T @ sample) ** 2).sum(axis=0))


def _enough_rows(fit: PrincipalComponents) -> Check:
    """By Paul's (2007) formula for how far a sample's leading direction strays from the population's."""
    spectrum, p = fit.state.spectrum, len(fit.state.intake.names)
    last = min(max(fit.suggested, 1), fit.findings.featured)
    rest = max(spectrum.total - spectrum.variances[:last].sum(), 0.0) / max(p - last, 1)
    stray = (p - last) / (fit.n - 1) * rest / max(spectrum.variances[last - 1], 1e-300)
    size = f"{count(fit.n, 'row')} for {p:,} columns"
    if fit.n < 20 or stray > 0.15:
        detail = f"With {size}, the loadings of PC{last} are partly noise, and its share is overstated."
        return Check("Enough rows", "caution", detail)
    return Check("Enough rows", "ok", f"{size} are enough to place the leading components.")


def _distinct(fit: PrincipalComponents) -> list[Check]:
    """North's rule: components whose variances are within sampling error of each other get mixed."""
    variances = fit.state.spectrum.variances[: min(fit.findings.featured, fit.suggested, _MOST_CHECKED) + 1]
    if len(variances) < 2:
        return []
    close = np.flatnonzero(variances[1:] > variances[:-1] * np.exp(-2 * np.sqrt(2 / fit.n)))
    if not len(close):
        return [Check("Distinct components", "ok", "The leading variances differ by more than their errors.")]
    detail = (
        f"PC{close[0] + 1} and PC{close[0] + 2} have nearly the same variance, so another sample could swap or "
        "blend them. Read them as a pair."
    )
    return [Check("Distinct components", "caution", detail)]
