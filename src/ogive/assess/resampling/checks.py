"""Whether a bootstrap interval can be trusted."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from ogive.assess.resampling.intervals import Quantity, Reading, Spread
from ogive.assess.resampling.scheme import Scheme
from ogive.core.blocks import Check, graded
from ogive.core.metrics import t_multiplier
from ogive.core.wording import count, listing, percent

FEWEST_IN_A_TAIL = 10


def enough_units(scheme: Scheme, level: float) -> Check:
    """By the coverage that a mean of normal data would get: the bootstrap has z for t, and n for n - 1."""
    df, units = scheme.units - len(scheme.sizes), count(scheme.units, scheme.noun)
    missed = 2 * float(special.stdtr(df, -t_multiplier(math.inf, level) * math.sqrt(df / scheme.units)))
    name, excess = f"Enough {scheme.noun}s", missed - (1 - level)
    if excess < 0.02:
        return Check(name, "ok", f"There are {units}.")
    strata = f" in {len(scheme.sizes):,} strata" if len(scheme.sizes) > 1 else ""
    detail = (
        f"With {units}{strata} the interval runs narrow: even for the mean of normal data, it would cover "
        f"about {percent(1 - missed)} of the time."
    )
    return Check(name, "caution" if excess < 0.08 else "failed", detail)


def enough_resamples(judged: Sequence[Quantity]) -> Check:
    beyond = min(len(spread.values) * min(read.shares[0], 1 - read.shares[1]) for _, spread, read in judged)
    if beyond >= FEWEST_IN_A_TAIL:
        return Check("Enough resamples", "ok", f"At least {beyond:,.0f} resamples lie beyond each end.")
    detail = (
        f"An end of the interval has {count(int(beyond), 'resample')} beyond it, so it would move with the "
        "seed. Raise resamples=."
    )
    return Check("Enough resamples", "caution" if beyond >= 1 else "failed", detail)


def defined(judged: Sequence[Quantity], resamples: int) -> Check:
    name, spread, _ = min(judged, key=lambda quantity: len(quantity.spread.values))
    lost = resamples - len(spread.values)
    if not lost:
        return Check("Always defined", "ok", "Every resample gave a value.")
    detail = (
        f"{name} is undefined in {lost:,} of the {resamples:,} resamples, which are left out. "
        "If they lack a rare level, strata= keeps it in."
    )
    return Check("Always defined", graded(lost / resamples, caution=0.01, failed=0.2), detail)


def smooth(judged: Sequence[Quantity], selects: bool) -> Check:
    """Selection piles coefficients on zero by design, which is a matter for caution, not a failure."""
    name = "Smooth statistic"
    if selects:
        return Check(name, "caution", "Terms come and go, so the intervals of weak terms are only a rough guide.")
    for label, spread, read in judged:
        below, tied = spread.below_and_tied
        if read.upper - read.lower <= spread.tolerance:
            detail = f"{label} is the same in nearly every resample, so the interval's lack of width means little."
            return Check(name, "failed", detail)
        if tied > 0.5 and min(below, 1 - below - tied) < 1e-9:
            detail = f"No resample passes the estimate of {label}, as with a maximum, where the bootstrap fails."
            return Check(name, "failed", detail)
    for label, spread, _ in judged:
        if (distinct := 1 + int((np.diff(spread.values) > spread.tolerance).sum())) < min(20, len(spread.values) / 5):
            detail = f"{label} takes only {distinct} values in the resamples, so the interval is coarse."
            return Check(name, "caution", detail)
    return Check(name, "ok", "The resamples give many different values.")


def small_bias(judged: Sequence[Quantity]) -> Check:
    def is_large(spread: Spread, read: Reading) -> bool:
        allowed = (0.5 if read.method == "bca" else 0.25) + 2 / math.sqrt(len(spread.values))
        allowed += spread.below_and_tied[1]  # A few coarse values seldom average out to the estimate.
        return abs(spread.bias) > allowed * spread.std_error + spread.tolerance

    if biased := [name for name, spread, read in judged if is_large(spread, read)]:
        detail = f"The resamples of {listing(biased, most=3)} centre well away from the estimate."
        return Check("Small bias", "caution", detail)
    return Check("Small bias", "ok", "The bias is small beside the standard error.")


def no_dominant_unit(judged: Sequence[Quantity], scheme: Scheme) -> list[Check]:
    """Needs the jackknife, which only BCa makes."""
    shares = {
        name: float(1 / np.square(spread.influence / np.abs(spread.influence).max()).sum())
        for name, spread, _ in judged
        if spread.influence is not None and math.isfinite(spread.acceleration) and len(spread.influence) >= 10
    }
    if not shares:
        return []
    name = max(shares, key=shares.__getitem__)
    detail = f"The most influential {scheme.noun} makes {percent(shares[name])} of the variance of {name}."
    if shares[name] > 0.6:
        return [Check("Influence", "caution", f"{detail} With tails so heavy, the interval may be too narrow.")]
    return [Check("Influence", "ok", detail)]


def independence(scheme: Scheme) -> Check:
    if scheme.noun == "row":
        return Check("Independence", "assumed", "Each row is a different individual. If not, use group=.")
    return Check("Independence", "assumed", f"Different {scheme.noun}s are unrelated.")
