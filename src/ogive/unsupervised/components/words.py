"""What principal components say: the conclusion, the tables and the working."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.core.blocks import Block, Grid
from ogive.core.wording import count, fixed, listing, number, percent, shorten
from ogive.core.working import Step, step, symbol, total, value, words
from ogive.unsupervised.components.advice import SHUFFLES

if TYPE_CHECKING:
    from ogive.unsupervised.components.pca import PrincipalComponents

_MOST_COMPONENTS, _MOST_COLUMNS, _MOST_TERMS = 6, 12, 6


def conclusion(fit: PrincipalComponents) -> str:
    names, findings = fit.state.intake.names, fit.findings
    if len(names) == 1:
        return f"{shorten(names[0])} is the only column used, so it is its own component and nothing is reduced."
    kept, keep = findings.featured, findings.advice.keep
    first = "the first component" if kept == 1 else f"the first {kept:,} components"
    holds = f"hold{'s' * (kept == 1)}"
    share = percent(round(1 - _left_after(fit, kept), 12))
    columns = f"the {'standardised ' * fit.options.standardize}variance of the {len(names):,} columns"
    if findings.interval and keep:
        low, high = map(percent, findings.interval)
        span = f"95% interval {low} to {high}" if low != high else "to within a point, at 95% confidence"
        said = f"In the population, {first} {holds} about {share} of {columns} ({span})."
    else:
        said = f"In these rows, {first} {holds} {share} of {columns}."
    if not keep:
        return f"{said} Unrelated columns would give as much, so the data show no shared pattern to reduce them to."
    advice = f"{count(keep, 'component stands', 'components stand')} above noise"
    if keep == kept:
        advice = f"Nothing past PC{kept} stands above noise" if kept < len(names) else "All stand above noise"
    elif keep < kept:
        advice = f"Only {advice}"
    return f"{said} {meaning(fit, 0)}. {advice}."


def meaning(fit: PrincipalComponents, component: int) -> str:
    """As in "PC1 rises with a and b, and falls with c"."""
    weights, names = fit.state.spectrum.directions[:, component], fit.state.intake.names
    order = np.argsort(-np.round(np.abs(weights), 9), kind="stable")
    strong = order[np.abs(weights[order]) >= 0.5 * abs(weights[order[0]])]
    sides = ([shorten(names[j], 24) for j in strong if weights[j] * side > 0] for side in (1.0, -1.0))
    up, down = (listing(side, most=4) for side in sides)
    return f"PC{component + 1} rises with {up}" + (f", and falls with {down}" if down else "")


def telling_columns(fit: PrincipalComponents, components: int, most: int) -> list[int]:
    """The columns with the largest loadings, taken from each of the first components in turn."""
    sizes = np.round(np.abs(fit.state.spectrum.directions[:, :components]), 9)
    ranked = np.argsort(-sizes, axis=0, kind="stable")[:most]
    return sorted(list(dict.fromkeys(ranked.ravel().tolist()))[:most])


def body(fit: PrincipalComponents) -> list[Block]:
    names, featured = fit.state.intake.names, fit.findings.featured
    shown = min(fit.components, _MOST_COMPONENTS, max(featured + 1, 4))
    table, directions = fit.table().head(shown), fit.state.spectrum.directions
    rows = [
        ["variance", *map(number, table["variance"])],
        ["share", *(percent(round(share, 12)) for share in table["proportion"])],
        ["cumulative", *(percent(round(share, 12)) for share in table["cumulative"])],
    ]
    columns = telling_columns(fit, min(shown, featured), _MOST_COLUMNS if len(names) <= _MOST_COLUMNS else 8)
    decimals = 2 if len(names) < 200 else 3
    loadings = [[shorten(names[j], 24), *(fixed(w, decimals) for w in directions[j, :shown])] for j in columns]
    parts = [f"{shown} of {fit.components:,} components"] * (shown < fit.components)
    parts += [f"the {len(columns)} columns that weigh most, of {len(names):,}"] * (len(columns) < len(names))
    note = f"Showing {', and '.join(parts)}. The rest are in .table() and .loadings." if parts else ""
    rows += [[""] * (shown + 1), ["loadings", *[""] * shown], *loadings]
    return [Grid(["", *table.index], rows, note=note)]


def remarks(fit: PrincipalComponents) -> list[str]:
    advice = fit.findings.advice
    if len(fit.state.intake.names) == 1:
        return []
    sample = f", on a sample of {advice.rows:,} rows" if advice.rows < fit.n else ""
    later = [f"{meaning(fit, c)}." for c in range(1, min(advice.keep, fit.findings.featured, 3))]
    return [*later, f"Noise is the most that {SHUFFLES} shuffles of each column give (parallel analysis{sample})."]


def steps(fit: PrincipalComponents) -> list[Step]:
    spectrum, names, scales = fit.state.spectrum, fit.state.intake.names, fit.scales.to_numpy()
    matrix, vector, variance = symbol("S"), symbol("v"), symbol("lambda", r"\lambda")
    shown, more = range(min(len(names), _MOST_TERMS)), [symbol("...", r"\dots")] * (len(names) > _MOST_TERMS)
    z = [symbol(f"z{j + 1}", f"z_{{{j + 1}}}") for j in shown]
    lines = [step("Centre each column" + ", and divide it by its sd" * fit.options.standardize)]
    for j in shown:
        centred = words(names[j]) - value(spectrum.means[j], _digits(spectrum.means[j], spectrum.sds[j]))
        lines.append(step("", z[j], centred / scales[j] if fit.options.standardize else centred))
    kind = "correlation" if fit.options.standardize else "covariance"
    own = (spectrum.sds / scales) ** 2
    first = total([*(value(spectrum.directions[j, 0]) * z[j] for j in shown), *more])
    lines += [
        step(f"The components are the eigenvectors v of the {kind} matrix S", matrix * vector, variance * vector),
        step("The total variance is the trace of S", total([*own[:_MOST_TERMS], *more]), spectrum.total),
        step("A row's score weighs its columns by v", symbol("PC1", r"\mathrm{PC1}"), first),
    ]
    for c, amount in enumerate(spectrum.variances[: min(fit.components, 3)]):
        note = f"PC{c + 1}'s share is its eigenvalue over the total"
        lines.append(step(note, value(amount) / spectrum.total, amount / spectrum.total))
    held = value(spectrum.total) - float(fit.variances.sum())
    return [*lines, step("The reconstruction error is the variance not kept", held, fit.reconstruction_error)]


def _left_after(fit: PrincipalComponents, kept: int) -> float:
    return max(1 - float(fit.proportions.iloc[:kept].sum()), 0.0)


def _digits(mean: float, sd: float) -> int:
    """Enough that a mean far from zero is still exact to a thousandth of the sd."""
    return min(4 + int(np.log10(max(abs(mean) / (sd or 1.0), 1.0))), 15)
