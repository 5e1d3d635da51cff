"""What k-means says: the conclusion, the clusters and the working."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ogive.core.blocks import Block, Points
from ogive.core.metrics import wilson_interval
from ogive.core.wording import count, percent
from ogive.core.working import Math, Step, step, symbol, total, value
from ogive.unsupervised.kmeans.checks import FEWEST_TO_TELL
from ogive.unsupervised.kmeans.search import sample_size

if TYPE_CHECKING:
    from ogive.unsupervised.kmeans.result import KMeans

_MOST_TERMS = 6


def conclusion(fit: KMeans) -> str:
    if fit.k == 1:
        return _one_cluster(fit)
    explained = percent(round(fit.between_ss / fit.total_ss, 12))
    variation = f"{explained} of the {'standardised ' * fit.options.standardize}variation"
    separation = fit.checks[0].status
    if separation == "failed":
        return (
            f"The {fit.k:,} clusters account for {variation}, but there is no clear valley between them. "
            "Read them as convenient slices, and not as evidence of separate groups in the population."
        )
    if separation != "ok":
        return (
            f"The {fit.k:,} clusters account for {variation}. "
            "Not all are shown to be separate, so the population may have fewer groups."
        )
    share = float(fit.profiles.weights[0])
    low, high = map(percent, wilson_interval(share, fit.n))
    span = f" (95% interval {low} to {high})" if low != high else ""
    return (
        f"The rows fall into {fit.k:,} separate clusters, which account for {variation}. The largest holds about "
        f"{percent(share)} of the population{span}."
    )


def _one_cluster(fit: KMeans) -> str:
    chosen = fit.state.choice
    if chosen is None:
        return "With k = 1, every row is in one cluster, whose centre is the columns' means."
    if fit.n < FEWEST_TO_TELL:
        return f"The data show no clusters, but {fit.n} rows are too few to say that the population has none."
    return (
        "The data show no clusters that stand apart: no split that was tried has a clear valley between all its parts. "
        "The population may be one cloud, or groups that overlap. To slice it anyway, give k=."
    )


def body(fit: KMeans) -> list[Block]:
    grid = fit.profiles.grid(fit.state.sizes)
    return [grid] if fit.k == 1 else [grid, Points(fit.profiles.points())]


def remarks(fit: KMeans) -> list[str]:
    chosen = fit.state.choice
    if chosen is None:
        return []
    tried = [trial.k for trial in chosen.trials]
    sample = f", on a sample of {chosen.rows:,} rows" if chosen.rows < fit.n else ""
    among = f"{tried[0]} to {tried[-1]}" if tried[-1] - tried[0] < len(tried) else f"the {len(tried)} values given"
    if fit.k == 1:
        return [f"k from {among} was tried{sample}."] if len(tried) > 1 else []
    if chosen.trial.valleys:
        return [f"k is chosen from {among}{sample}, as the one whose neighbouring clusters are best parted by valleys."]
    return [f"No k from {among} gives separate clusters{sample}, so this one has the best Calinski-Harabasz ratio."]


def steps(fit: KMeans) -> list[Step]:
    within, more = symbol("W"), [symbol("...", r"\dots")] * (fit.k > _MOST_TERMS)
    sums = Math("sum over rows of |z - centre of its cluster|^2", r"\sum_i \lVert z_i - c_{k(i)} \rVert^2")
    scale = "centred and divided by its sd" if fit.options.standardize else "centred"
    sampled = " on a weighted sample, finished on every row" * (sample_size(fit.n, fit.k) < fit.n)
    size, mean = int(fit.state.sizes[0]), float(fit.profiles.means[0, 0])
    return [
        step(f"With each column {scale}, k-means makes the within-cluster sum of squares least", within, sums),
        step(f"This is the best of {count(fit.options.starts, 'start')}{sampled}"),
        step(
            f"A centre is its rows' mean, as for {fit.state.intake.names[0]} in cluster 1",
            value(mean * size, 6) / size,
            value(mean, 6),
        ),
        step("Add up the clusters", within, total([*fit.state.within[:_MOST_TERMS], *more]), fit.within_ss),
        step(
            "The share of the total sum of squares that lies between clusters",
            value(1) - value(fit.within_ss) / fit.total_ss,
            fit.between_ss / fit.total_ss,
        ),
    ]
