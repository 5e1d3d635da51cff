"""Choosing a metric, checking a gain on the baseline, and keeping the log loss finite."""

import math
from collections.abc import Sequence

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.core.blocks import Check
from ogive.core.errors import require_choice
from ogive.core.metrics import METRICS, SMALLEST_PROBABILITY, Metric
from ogive.core.wording import percent
from ogive.data.response import Response


def metrics_for(response: Response) -> list[str]:
    """The metrics that suit a response, the default first."""
    return [key for key, metric in METRICS.items() if metric.for_classes == bool(response.classes)]


def chosen_metric(given: str | None, response: Response) -> str:
    if given is not None:
        require_choice("metric", given, metrics_for(response))
    return given or metrics_for(response)[0]


def against_baseline(who: str, rival: str, least_gain: float, most_gain: float) -> Check:
    """From the interval for how much better than the `rival` it scores."""
    name = "Beats the baseline"
    if least_gain > 0:
        return Check(name, "ok", f"{who} does clearly better than {rival}.")
    if most_gain < 0:
        return Check(name, "failed", f"{who} does worse than {rival}.")
    return Check(name, "caution", f"{who} is not clearly better than {rival}.")


def smoothing_needed(truth: Array, estimates: Floats, rows: int) -> float:
    """Zero if the log loss is finite as it stands, or else the weight to give to equal chances.

    The weight is that of the minimax estimate of a share from `rows` rows.
    """
    ruled_out = estimates[np.arange(len(truth)), truth].min() < SMALLEST_PROBABILITY
    return 1 / (1 + math.sqrt(rows)) if ruled_out else 0.0


def smoothed(estimates: Floats, weight: float) -> Floats:
    return estimates * (1 - weight) + weight / estimates.shape[1] if weight else estimates


def scorable(metric: Metric, truth: Array, estimates: Sequence[Floats], rows: int) -> Sequence[Floats]:
    """Several fits' estimates, whose outcomes are end to end in `truth`, smoothed alike if the metric needs it."""
    if metric is not METRICS["log_loss"]:
        return estimates
    weight = smoothing_needed(truth, np.concatenate(estimates), rows)
    return [smoothed(own, weight) for own in estimates]


def smoothing_remark(who: str, weight: float) -> str:
    if not weight:
        return ""
    return (
        f"{who} gave no chance to a class that then occurred, so for the log loss the probabilities are "
        f"moved {percent(weight)} of the way to equal chances."
    )
