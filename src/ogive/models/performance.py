"""How well a model predicts rows that it had not seen, in numbers and in words."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.core import metrics
from ogive.core.archive import ensure
from ogive.core.arrays import Array, Floats, Indices
from ogive.core.blocks import Check
from ogive.core.costs import Costs
from ogive.core.wording import alike, fixed, number, percent, unit_suffix
from ogive.data.response import Response
from ogive.models.sample import Sample, Schema

STRETCHES = 5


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
class Spending:
    """The mean `cost` of a row at `threshold`, and the `baseline` cost of always answering the `cheapest` class."""

    threshold: float
    cost: Figure95
    baseline: float
    cheapest: int

    def sentence(self, response: Response) -> str:
        cost, low, high, plain = alike(self.cost.value, self.cost.lower, self.cost.upper, self.baseline)
        return (
            f"Answering {response.quoted(response.event)} at a chance of {self.threshold:.3g} or more costs {cost} a "
            f"row (95% interval {low} to {high}); always answering {response.quoted(self.cheapest)} costs {plain}."
        )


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
    spending: Spending | None = None

    def validate(self, response: Response) -> None:
        named = (self.commonest, self.spending.cheapest if self.spending else 0)
        ensure(all(0 <= k < response.outputs for k in named), "the held-out scores")
        ensure(response.is_binary or not (self.auc or self.spending), "the held-out scores")

    def sentence(self, response: Response, units: str | None) -> str:
        score = self.score
        if not response.classes:
            return f"On new rows, it misses {response.label} by {rmse_phrase(score, self.baseline, units)}."
        always = f"always answering {response.quoted(self.commonest)} gives {percent(self.baseline)}"
        if self.auc is None:
            middle, low, high = percents_alike(score.value, score.lower, score.upper)
            return f"On new rows, its accuracy is about {middle} (95% interval {low} to {high}); {always}."
        event, other, auc = response.quoted(response.event), response.quoted(1 - response.event), self.auc
        if isinstance(response.classes[0], str):
            pair = f"a case of {event} above a case of {other}"
        else:
            pair = f"a case with {response.label} = {event} above one without"
        use = f"Its accuracy is {percent(score.value)}; {always}."
        if self.spending:
            use = self.spending.sentence(response)
        return f"On new rows, it ranks {pair} {auc_phrase(auc)}. {use}"

    def check(self) -> Check:
        name, gain = "Beats the baseline", self.gain
        if gain.lower > 0:
            return Check(name, "ok", f"On held-out rows it removes {percent(gain.value)} of the baseline's error.")
        if gain.upper < 0:
            return Check(name, "failed", "On held-out rows it does worse than ignoring the predictors.")
        return Check(name, "caution", "On held-out rows it is not clearly better than ignoring the predictors.")


def with_baseline(estimate: float, lower: float, upper: float, baseline: float) -> tuple[str, ...]:
    """As `alike`. A baseline of quite another size keeps its own rounding, and is spared a tail of digits."""
    if abs(baseline) <= 20 * abs(estimate):
        return alike(estimate, lower, upper, baseline)
    return *alike(estimate, lower, upper), number(baseline)


def shares_alike(*shares: float) -> tuple[str, ...]:
    """An estimate, its lower end and any others, to three places or as many as keep those two from rounding to 1."""
    short = [share for share in shares[:2] if share < 1]
    decimals = next((d for d in range(3, 9) if all(round(share, d) < 1 for share in short)), 3)
    return tuple(fixed(share, decimals) for share in shares)


def percents_alike(estimate: float, lower: float, upper: float) -> tuple[str, ...]:
    """To one decimal place, all or none: all if `percent` gives any a place, or whole numbers would coincide."""
    shares = (estimate, lower, upper)
    plain = tuple(map(percent, shares))
    if len(set(plain)) == len(set(shares)) and not any("." in text for text in plain):
        return plain
    pairs = zip(shares, plain, strict=True)
    return tuple(text if min(share, 1 - share) < 0.0005 else f"{fixed(100 * share, 1)}%" for share, text in pairs)


def rmse_phrase(rmse: Figure95, baseline: float, units: str | None) -> str:
    """To follow "misses y by"."""
    middle, low, high, plain = with_baseline(rmse.value, rmse.lower, rmse.upper, baseline)
    interval = f"RMSE, 95% interval {low} to {high}"
    return f"about {middle}{unit_suffix(units)} ({interval}); always answering the mean misses by {plain}"


def auc_phrase(auc: Figure95) -> str:
    """To follow "ranks one case above another"."""
    middle, low, high = shares_alike(auc.value, auc.lower, auc.upper)
    return f"{percent(auc.value)} of the time (AUC {middle}, 95% interval {low} to {high})"


def judge(sample: Sample, held_out: HeldOut, *, auc: float | None = None) -> Performance:
    """Intervals count a row held out more than once, or the rows of one group or stretch of time, as a single draw.

    `auc` is the mean of the folds' own AUCs, where that is known. It is then quoted in place of the pooled one.
    """
    truth, estimates = sample.y[held_out.rows], held_out.estimates
    units = _draws(sample, held_out.rows)
    if sample.response.classes:
        return _judge_classes(sample.schema, truth, estimates, units, auc)
    losses, plain = metrics.squared_errors(truth, estimates), np.square(truth - sample.y.mean())
    mean, error = metrics.mean_and_error(losses / plain.mean(), units)
    stretch = math.exp(min(_reach(units) * error / mean / 2, 50)) if mean else 1.0
    rmse = math.sqrt(losses.mean())
    score = Figure95(rmse, rmse / stretch, rmse * stretch)
    return Performance(score=score, baseline=math.sqrt(plain.mean()), gain=_gain(losses, plain, units))


def _draws(sample: Sample, rows: Indices) -> Array:
    if sample.times is None:
        return rows if sample.groups is None else sample.groups[rows]
    # Errors that are close in time are alike.
    moments, moment = np.unique_inverse(sample.times[rows])
    return moment * STRETCHES // len(moments) if len(moments) > 2 else rows


def _distinct(units: Array) -> int:
    """Units are small whole numbers, which are counted far sooner than hashed."""
    return int(np.count_nonzero(np.bincount(units)))


def _reach(units: Array) -> float:
    return metrics.t_multiplier(max(_distinct(units) - 1, 1))


def _gain(losses: Floats, plain: Floats, units: Array) -> Figure95:
    mean, error = metrics.mean_and_error((plain - losses) / (plain.mean() or 1.0), units)
    return Figure95(mean, mean - _reach(units) * error, mean + _reach(units) * error)


def _judge_classes(schema: Schema, truth: Array, estimates: Floats, units: Array, auc: float | None) -> Performance:
    response, costs = schema.response, schema.spec.costs
    shares = np.bincount(truth, minlength=response.outputs) / len(truth)
    accuracy, error = metrics.mean_and_error((schema.decide(estimates) == truth) * 1.0, units)
    effective = min(accuracy * (1 - accuracy) / error**2, len(truth)) if error > 0 else _distinct(units)
    plain = metrics.brier_losses(truth, np.broadcast_to(shares, estimates.shape))
    judged = response.is_binary and shares.all()
    return Performance(
        score=Figure95(accuracy, *metrics.wilson_interval(accuracy, effective)),
        baseline=float(shares.max()),
        gain=_gain(metrics.brier_losses(truth, estimates), plain, units),
        auc=_auc(truth == response.event, estimates[:, response.event], units, auc) if judged else None,
        commonest=int(shares.argmax()),
        spending=None if costs is None else _spending(costs, response.event, truth, estimates, units),
    )


def _spending(costs: Costs, event: int, truth: Array, estimates: Floats, units: Array) -> Spending:
    is_event = truth == event
    mean, error = metrics.mean_and_error(costs.losses(is_event, estimates[:, event]), units)
    margin, share = _reach(units) * error, np.full(len(truth), is_event.mean())
    return Spending(
        threshold=costs.threshold,
        cost=Figure95(mean, max(mean - margin, min(costs.tp, costs.tn)), mean + margin),
        baseline=float(costs.losses(is_event, share).mean()),
        cheapest=event if costs.calls(share)[0] else 1 - event,
    )


def _auc(is_event: Array, scores: Floats, units: Array, quoted: float | None) -> Figure95:
    """The interval is set on the logit scale, so that it stays between 0 and 1."""
    pooled, error = metrics.auc_and_error(is_event, scores, units)
    area = pooled if quoted is None else quoted
    if not (0 < area < 1 and 0 < pooled < 1 and error > 0):
        rarer = min(_distinct(units[is_event]), _distinct(units[~is_event]))
        return Figure95(area, *metrics.wilson_interval(area, rarer))
    margin = metrics.Z_95 * error / (pooled * (1 - pooled))
    return Figure95(area, *special.expit(special.logit(area) + np.array([-margin, margin])).tolist())
