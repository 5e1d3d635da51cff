"""Keeping the log loss finite where a model, as votes and leaves do, rules out what then happens."""

import math

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.core.metrics import SMALLEST_PROBABILITY
from ogive.core.wording import percent


def smoothing_needed(truth: Array, estimates: Floats, rows: int) -> float:
    """Zero if the log loss is finite as it stands, or else the weight to give to equal chances.

    The weight is that of the minimax estimate of a share from `rows` rows.
    """
    ruled_out = estimates[np.arange(len(truth)), truth].min() < SMALLEST_PROBABILITY
    return 1 / (1 + math.sqrt(rows)) if ruled_out else 0.0


def smoothed(estimates: Floats, weight: float) -> Floats:
    return estimates * (1 - weight) + weight / estimates.shape[1] if weight else estimates


def smoothing_remark(who: str, weight: float) -> str:
    if not weight:
        return ""
    return (
        f"{who} gave no chance to a class that then occurred, so for the log loss the probabilities are "
        f"moved {percent(weight)} of the way to equal chances."
    )
