"""Building the model up: main effects, then the pairs of columns that the residuals still follow."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import special

from ogive.core.arrays import Array, Floats, Indices
from ogive.core.seeds import stream
from ogive.models.additive.axes import Terms
from ogive.models.additive.smoothing import Rows, Smooth, link_of, smooth

ROUNDS, MOST_VARIABLES_CROSSED, MOST_ROWS_SEARCHED = 2, 60, 20_000
# Pairs are let in at this family-wise level. Their penalties then shrink any that came in by luck.
LEVEL = 0.05
ROWS_A_PAIR = 40
# Only a number's smoothest columns are tested, since each one more costs the test some power.
TESTED_OF_NUMBER = 3


def searched(rows: Rows, seed: int) -> tuple[Rows, Indices]:
    """The rows on which interactions are sought, and their positions."""
    if len(rows.y) <= MOST_ROWS_SEARCHED:
        return rows, np.arange(len(rows.y))
    picked = np.sort(stream(seed, "additive").choice(len(rows.y), MOST_ROWS_SEARCHED, replace=False))
    return replace(rows, features=rows.features.take(picked), y=rows.y[picked]), picked


def build(rows: Rows, terms: Terms, most_pairs: int, clusters: Array | None, seed: int) -> Smooth:
    """`terms` are kept, and up to `most_pairs` are added. Rows of one cluster are related."""
    n, (some, picked) = len(rows.y), searched(rows, seed)
    fit = Smooth.flat(terms, rows)
    if clusters is not None:
        some = replace(some, weight=1 / _design_effect(some, fit, clusters[picked]))
    fit, room = smooth(some, fit), min(most_pairs, n // ROWS_A_PAIR)
    for left in range(ROUNDS, 0, -1):
        pairs = promising_pairs(some, fit)[: -(-room // left)]
        if not pairs:
            break
        fit = smooth(some, fit.widened(replace(fit.terms, pairs=(*fit.terms.pairs, *pairs))))
        room -= len(pairs)
    if len(picked) == n:
        return fit
    return smooth(rows if clusters is None else replace(rows, weight=1 / _design_effect(rows, fit, clusters)), fit)


def _design_effect(rows: Rows, fit: Smooth, clusters: Array) -> float:
    """How many related rows tell as much as one independent row, judged by a fit too stiff to learn the clusters."""
    units = np.unique_inverse(clusters)[1]
    stiff = smooth(replace(rows, weight=(units.max() + 1) / len(units)), fit)
    residuals = rows.residuals(link_of(stiff, rows.features))
    between = sum(np.square(np.bincount(units, own)).sum() for own in residuals)
    return max(float(between / (np.square(residuals).sum() or 1.0)), 1.0)


def promising_pairs(rows: Rows, fit: Smooth, level: float = LEVEL) -> list[tuple[int, int]]:
    """Score tests of every pair's products against the residuals, the clearest first."""
    terms = fit.terms
    strength = [float(np.square(fit.coefficients[:, place]).sum()) for place in terms.places[: len(terms.axes)]]
    usable = [v for v in np.argsort(strength, kind="stable")[::-1].tolist() if len(terms.axes[v].crossed)]
    variables = sorted(usable[:MOST_VARIABLES_CROSSED])
    if len(variables) < 2:
        return []
    crossed = [terms.crossed(rows.features.values, v, slice(None)) for v in variables]
    parts = [
        own[:TESTED_OF_NUMBER] if len(terms.axes[v].knots) else own for v, own in zip(variables, crossed, strict=True)
    ]
    starts, columns = np.cumsum([0, *map(len, parts[:-1])]), np.vstack(parts)
    residuals = rows.residuals(link_of(fit, rows.features))
    statistics = rows.weight * np.sum([_squared_scores(columns, own) for own in residuals], axis=0)
    totals = np.add.reduceat(np.add.reduceat(statistics, starts, axis=0), starts, axis=1)
    widths = np.array([len(part) for part in parts])
    whole = _surprise(totals, np.outer(widths, widths) * rows.links)
    leading = _surprise(statistics[np.ix_(starts, starts)], rows.links)
    first, second = np.triu_indices(len(variables), 1)
    surprise = np.maximum(whole, leading)[first, second]
    clear = np.flatnonzero(surprise > -special.ndtri(level / (2 * len(first))))
    found = [(variables[first[k]], variables[second[k]]) for k in clear[np.argsort(-surprise[clear], kind="stable")]]
    return [pair for pair in found if pair not in terms.pairs]


def _squared_scores(columns: Floats, residuals: Floats) -> Floats:
    # Half of a row's variance is its own squared residual, and half the average: either alone misleads.
    weighted = np.square(columns) * np.sqrt((residuals**2 + np.mean(residuals**2)) / 2)
    return np.asarray(np.square((columns * residuals) @ columns.T) / np.maximum(weighted @ weighted.T, 1e-300))


def _surprise(statistics: Floats, df: Indices | int) -> Floats:
    """Chi-squared statistics as z scores (Wilson and Hilferty, 1931), which never underflow as p-values would."""
    return np.asarray((np.cbrt(statistics / df) - 1 + 2 / (9 * df)) / np.sqrt(2 / (9 * df)))
