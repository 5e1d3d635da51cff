"""How well a model predicts rows that it had not seen, in numbers and in words."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.core import metrics
from ogive.core.arrays import Array, Floats, Indices
from ogive.core.blocks import Check
from ogive.core.wording import alike, number, percent, unit_suffix
from ogive.data.response import Response
from ogive.models.sample import Sample


@dataclass(frozen=True, slots=True)
class HeldOut:
    """Estimates for some `rows` of a sample, each from a fit that had not seen that row."""

    rows: Indices
    estimates: Floats

    def once(self) -> HeldOut:
        """Each row's first estimate, where folds were repeated."""
        rows, first = np.unique(self.rows, return_index=True)
        return HeldOut(rows, self.estimates[first])


@dataclass(frozen=True, slots=True)
class Figure95:
    value: float
    lower: float
    upper: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Performance:
    """`score` is the RMSE or the accuracy, and `baseline` the same for the mean or the commonest class.

    `gain` is the share of the baseline's squared error (for classes, Brier score) that the model removes.
    """

    score: Figure95
    baseline: float
    gain: Figure95
    auc: Figure95 | None = None
    commonest: int = 0

    def sentence(self, response: Response, units: str | None) -> str:
        score = self.score
        if not response.classes:
            rmse, low, high = alike(score.value, score.lower, score.upper)
            error = f"{rmse}{unit_suffix(units)} (RMSE, 95% interval {low} to {high})"
            return (
                f"On new rows, it misses {response.label} by about {error}; "
                f"always answering the mean misses by {number(self.baseline)}."
            )
        always = f"always answering {response.quoted(self.commonest)} gives {percent(self.baseline)}"
        if self.auc is None:
            interval = f"95% interval {percent(score.lower)} to {percent(score.upper)}"
            return f"On new rows, its accuracy is about {percent(score.value)} ({interval}); {always}."
        event, other, auc = response.quoted(response.event), response.quoted(1 - response.event), self.auc
        return (
            f"On new rows, it ranks a case of {event} above a case of {other} {percent(auc.value)} of the "
            f"time (AUC {auc.value:.3f}, 95% interval {auc.lower:.3f} to {auc.upper:.3f}). "
            f"Its accuracy is {percent(score.value)}; {always}."
        )

    def check(self) -> Check:
        name, gain = "Beats the baseline", self.gain
        if gain.lower > 0:
            return Check(name, "ok", f"On held-out rows it removes {percent(gain.value)} of the baseline's error.")
        if gain.upper < 0:
            return Check(name, "failed", "On held-out rows it does worse than ignoring the predictors.")
        return Check(name, "caution", "On held-out rows it is not clearly better than ignoring the predictors.")


def judge(sample: Sample, held_out: HeldOut) -> Performance:
    """Intervals count a row held out more than once, or the rows of one group, as a single draw."""
    truth, estimates = sample.y[held_out.rows], held_out.estimates
    units = held_out.rows if sample.groups is None else sample.groups[held_out.rows]
    if sample.response.classes:
        return _judge_classes(sample.response, truth, estimates, units)
    losses, plain = metrics.squared_errors(truth, estimates), np.square(truth - sample.y.mean())
    mean, error = metrics.mean_and_error(losses / plain.mean(), units)
    stretch = math.exp(min(_reach(units) * error / mean / 2, 50)) if mean else 1.0
    rmse = math.sqrt(losses.mean())
    score = Figure95(rmse, rmse / stretch, rmse * stretch)
    return Performance(score=score, baseline=math.sqrt(plain.mean()), gain=_gain(losses, plain, units))


def _reach(units: Array) -> float:
    return metrics.t_multiplier(max(len(np.unique(units)) - 1, 1))


def _gain(losses: Floats, plain: Floats, units: Array) -> Figure95:
    mean, error = metrics.mean_and_error((plain - losses) / (plain.mean() or 1.0), units)
    return Figure95(mean, mean - _reach(units) * error, mean + _reach(units) * error)


def _judge_classes(response: Response, truth: Array, estimates: Floats, units: Array) -> Performance:
    shares = np.bincount(truth, minlength=response.outputs) / len(truth)
    accuracy, error = metrics.mean_and_error(metrics.hits(truth, estimates), units)
    effective = min(accuracy * (1 - accuracy) / error**2, len(truth)) if error > 0 else len(np.unique(units))
    plain = metrics.brier_losses(truth, np.broadcast_to(shares, estimates.shape))
    judged = response.is_binary and shares.all()
    return Performance(
        score=Figure95(accuracy, *metrics.wilson_interval(accuracy, effective)),
        baseline=float(shares.max()),
        gain=_gain(metrics.brier_losses(truth, estimates), plain, units),
        auc=_auc(truth == response.event, estimates[:, response.event], units) if judged else None,
        commonest=int(shares.argmax()),
    )


def _auc(is_event: Array, scores: Floats, units: Array) -> Figure95:
    """The interval is set on the logit scale, so that it stays between 0 and 1."""
    area, error = metrics.auc_and_error(is_event, scores, units)
    if not (0 < area < 1 and error > 0):
        rarer = min(len(np.unique(units[is_event])), len(np.unique(units[~is_event])))
        return Figure95(area, *metrics.wilson_interval(area, rarer))
    margin = metrics.Z_95 * error / (area * (1 - area))
    return Figure95(area, *special.expit(special.logit(area) + np.array([-margin, margin])).tolist())
