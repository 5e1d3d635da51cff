"""What can make k-means clusters mislead. The first check is always whether they are separate."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Codes, Floats
from ogive.core.blocks import Check, Status
from ogive.core.calls import arguments
from ogive.core.seeds import stream
from ogive.core.wording import count, listing, number, percent
from ogive.inference.hypothesis.checks import independence
from ogive.unsupervised.kmeans import kernel, valleys
from ogive.unsupervised.kmeans.search import descend, means_of, search

if TYPE_CHECKING:
    from ogive.unsupervised.kmeans.result import KMeans

_RESAMPLES, _RESAMPLED_CELLS = 10, 100_000
# With fewer rows than this, even groups far apart may not show a valley.
FEWEST_TO_TELL = 30


def run(fit: KMeans) -> list[Check]:
    state = fit.state
    found = [_separation(fit), *([_stability(fit), _spread(fit), _strays(fit)] if fit.k > 1 else [])]
    if not state.settled:
        found.append(Check("Converged", "caution", "Rows were still changing clusters when the search stopped."))
    found.append(state.intake.units_check(state.sds, fit.options.standardize, fit.call(standardize=None)))
    return [*found, *state.intake.missing_check(fit.call("og.impute(data).data", missing=None)), independence()]


def _mixture(fit: KMeans) -> str:
    return f"og.mixture(data{arguments({'columns': fit.options.columns})})"


def _separation(fit: KMeans) -> Check:
    name, chosen = "Separation", fit.state.choice
    if fit.k == 1:
        return _one_cloud(fit)
    width = f"mean silhouette {fit.silhouette:.2f}"
    separate = Check(name, "ok", f"Rows thin out between every pair of neighbouring clusters ({width}).")
    if chosen and chosen.trial.is_separated:
        return separate
    links = _borders(fit)
    blurred = [link for link in links if not link.is_valley]
    if links and not blurred:
        return separate
    if not links or np.median(fit.state.sizes) < FEWEST_TO_TELL / 3:
        return Check(name, "caution", f"The clusters have too few rows to tell groups from slices ({width}).")
    remedy = fit.call(k=None) if fit.options.k else _mixture(fit)
    if len(blurred) == len(links) and not (chosen and chosen.trial.valleys):
        return Check(name, "failed", f"Rows do not clearly thin out between any two clusters ({width}).", remedy)
    pairs = listing((f"{link.one + 1} and {link.other + 1}" for link in blurred), most=3, joiner="or")
    return Check(name, "caution", f"Rows do not clearly thin out between clusters {pairs} ({width}).", remedy)


def _one_cloud(fit: KMeans) -> Check:
    name, chosen = "One cloud", fit.state.choice
    if chosen is None:
        return Check(name, "assumed", "One cluster was asked for, so no others were looked for.", fit.call(k=None))
    if fit.n < FEWEST_TO_TELL:
        return Check(name, "caution", f"With {count(fit.n, 'row')}, only groups very far apart would show.")
    return Check(name, "assumed", "Groups that overlap leave no valley, and a mixture may find them.", _mixture(fit))


def _borders(fit: KMeans) -> list[valleys.Border]:
    """The clusters settle again on the smoothed rows, whose few dimensions leave no room for chance valleys."""
    rows, codes = fit.sample(valleys.MOST_ROWS)
    points = valleys.smoothed(rows, fit.options.seed)
    return valleys.borders(points, descend(points, means_of(points, codes, fit.k)))


def _stability(fit: KMeans) -> Check:
    """Hennig's (2007) measure: each cluster's Jaccard overlap with its best match, when rows are resampled."""
    rows, codes = fit.sample(int(np.clip(_RESAMPLED_CELLS // len(fit.state.sds), 300, valleys.MOST_ROWS)))
    tested = np.bincount(codes, minlength=fit.k) >= valleys.FEWEST_ROWS
    if not tested.any():
        return Check("Stability", "assumed", "The clusters have too few rows to resample.")

    def overlaps(resample: int) -> Floats:
        drawn = stream(fit.options.seed, "k-means resample", resample).integers(len(rows), size=len(rows))
        # From the fit's own centres too, so that a brief search is not mistaken for unstable clusters.
        tries = search(rows[drawn], fit.k, 2, resample), descend(rows[drawn], fit.state.centres)
        centres = min(tries, key=lambda found: found.within_ss).centres
        return _best_overlaps(codes, kernel.nearest(rows, centres)[0], fit.k)

    means = np.where(tested, np.mean(pool.run(overlaps, range(_RESAMPLES), "Resampling"), axis=0), np.inf)
    worst = int(means.argmin())
    status: Status = "ok" if means[worst] >= 0.75 else "caution" if means[worst] >= 0.5 else "failed"
    detail = (
        f"When the rows are resampled, cluster {worst + 1} changes most, overlapping its best match by "
        f"{percent(means[worst])}."
    )
    return Check("Stability", status, detail, fit.call(k=None) if status != "ok" and fit.options.k else "")


def _best_overlaps(codes: Codes, others: Codes, k: int) -> Floats:
    pairs, both = np.unique(codes.astype(np.int64) * k + others, return_counts=True)
    own, other, best = pairs // k, pairs % k, np.zeros(k)
    np.maximum.at(best, own, both / (np.bincount(codes)[own] + np.bincount(others)[other] - both))
    return best


def _spread(fit: KMeans) -> Check:
    sizes, name = fit.state.sizes, "Similar spread"
    large = np.flatnonzero((sizes >= 10) & (fit.state.within > 1e-12 * fit.total_ss))
    if len(large) < 2:
        return Check(name, "assumed", "k-means suits round clusters of like spread. These rows cannot show theirs.")
    radii = np.sqrt(fit.state.within[large] / (sizes[large] - 1))
    ratio, wide, tight = radii.max() / radii.min(), large[radii.argmax()] + 1, large[radii.argmin()] + 1
    if ratio <= 2.5:
        return Check(name, "ok", f"The widest cluster is {ratio:.1f} times as spread out as the tightest.")
    detail = (
        f"Cluster {wide} is {number(ratio, 2)} times as spread out as cluster {tight}. "
        "k-means cuts halfway between centres, so a wide cluster can lose its edge to a tight one."
    )
    return Check(name, "caution", detail, _mixture(fit))


def _strays(fit: KMeans) -> Check:
    """A cluster spent on a few far rows."""
    sizes = fit.state.sizes
    tiny = np.flatnonzero((sizes < max(valleys.FEWEST_ROWS, fit.n / 1000)) & (10 * sizes < fit.n / fit.k))
    if not len(tiny):
        return Check("No outliers", "ok", "No cluster is spent on a few far rows.")
    rows = fit.rows_in(tiny)
    named = listing((f"{row:,}" for row in rows), most=4)
    which = f"Cluster {tiny[0] + 1} holds" if len(tiny) == 1 else f"Clusters {listing(tiny + 1, most=4)} hold"
    detail = f"{which} only row{'s' * (len(rows) > 1)} {named}. Look for errors, long tails or a rare group."
    return Check("No outliers", "caution", detail, fit.call(fit.state.intake.tamed))
