"""The preconditions that tests of means share."""

import math
from collections.abc import Sequence

import numpy as np

from ogive.core.arrays import thinning
from ogive.core.blocks import Check, Status
from ogive.core.wording import compact, count, number, p_phrase
from ogive.inference.description.shape import MOST_FOR_SHAPIRO, box_of, shapiro_wilk, skewness, standardised
from ogive.inference.hypothesis.curves import Squares
from ogive.inference.samples import Numbers
from ogive.inference.values import Summary

Group = Numbers | Summary
NORMAL = "Normal enough"


def independence(*, unit: str = "row", could_pair: bool = False) -> Check:
    hint = " If rows are matched, use paired=True." if could_pair else ""
    return Check("Independence", "assumed", f"Each {unit} is a different individual, sampled at random.{hint}")


def pairing(by: str) -> Check:
    how = f"The first row of one {by} goes with the first of the other, and so on" if by else ""
    return Check("Pairing", "assumed", f"{how or 'Values in the same position belong together'}.")


def spread_of(group: Group) -> float:
    return group.sd or 0.0


def pooled_sd(groups: Sequence[Group]) -> float:
    df = max(sum(group.n - 1 for group in groups), 1)
    return math.hypot(*(spread_of(group) * math.sqrt((group.n - 1) / df) for group in groups))


def welch_df(errors: Sequence[float], groups: Sequence[Group]) -> float:
    """The degrees of freedom of a gap between means that have these standard errors."""
    whole = math.hypot(*errors)
    return 1 / sum((error / whole) ** 4 / (group.n - 1) for error, group in zip(errors, groups, strict=True))


def normal_enough(groups: Sequence[Group], labels: Sequence[str], way_out: str, remedy: str) -> Check:
    """Whether the means, not the values, are near Normal: skew and outliers matter less as n grows."""
    raw = [group for group in groups if isinstance(group, Numbers)]
    smallest = min(group.n for group in groups)
    total = sum(group.n for group in groups)
    if len(raw) < len(groups):
        return Check(NORMAL, "assumed", "Summary figures cannot show skew or outliers, which matter in small samples.")
    if fault := shape_fault(raw, labels):
        return Check(NORMAL, fault[0], f"{fault[1]} {way_out}", remedy)
    size = count(smallest, "value") + (" in the smallest group" if len(groups) > 1 else "")
    if total < 15 or (smallest < 10 and total < 50):
        detail = f"With {size}, the result relies on a Normal population, and so few cannot show that."
        return Check(NORMAL, "caution", f"{detail} {way_out}", remedy)
    return Check(NORMAL, "ok", f"{size}, and too little skew or too few outliers to matter at that size.")


def shape_fault(groups: Sequence[Numbers], labels: Sequence[str]) -> tuple[Status, str] | None:
    """What would mislead a test of means, if the values show anything. Being few is not such a sign."""
    varied = {label: group for label, group in zip(labels, groups, strict=True) if group.n > 2 and group.sd}
    return (swaying_outlier(varied) or _skew(varied)) if varied else None


def swaying_outlier(groups: dict[str, Numbers]) -> tuple[Status, str] | None:
    """A far-out value that supplies much of the estimate's variance by itself."""
    error = math.hypot(*(group.sd / math.sqrt(group.n) for group in groups.values()))
    label, group = max(groups.items(), key=lambda item: np.abs(item[1].values - item[1].mean).max() / item[1].n)
    farthest = float(group.values[np.argmax(np.abs(group.values - group.mean))])
    share = ((farthest - group.mean) / error) ** 2 / (group.n * (group.n - 1))
    if share < 0.3 or farthest not in box_of(np.sort(group.values), reach=3).outliers:
        return None
    detail = f"In {label}, the value {compact(farthest)} lies far from the rest and sways the result."
    return "failed" if share > 0.75 else "caution", detail


def _skew(groups: dict[str, Numbers]) -> tuple[Status, str] | None:
    """Skew that survives averaging. Each 0.1 of it takes a tail of 2.5% up or down by about 0.8 points."""
    skews = {label: skewness(group.values) for label, group in groups.items()}
    unit = max(group.sd for group in groups.values())
    errors = {label: group.sd / unit / math.sqrt(group.n) for label, group in groups.items()}
    third = {label: skews[label] / math.sqrt(groups[label].n) * errors[label] ** 3 for label in groups}
    # The same skew in two groups cancels in their difference, so judge the least alike pair.
    ranked = sorted(third, key=third.__getitem__)
    low, high = ranked[0], ranked[-1]
    spread = errors[low] if low == high else math.hypot(errors[low], errors[high])
    left = abs(third[high] - (0 if low == high else third[low])) / (spread**3 or 1)
    scores = np.concatenate([standardised(group.values) for group in groups.values()])
    scores = scores[thinning(len(scores), MOST_FOR_SHAPIRO)]
    if left < 0.22 or len(scores) < 6 or (p := shapiro_wilk(scores)[1]) > 0.05:
        return None
    label = max((low, high), key=lambda name: abs(third[name]))
    detail = (
        f"The distribution of {label} is skewed to the {'right' if skews[label] > 0 else 'left'} (skew "
        f"{number(skews[label], 2)}, Shapiro-Wilk {p_phrase(p)}), too much for "
        f"{groups[label].n:,} to average out."
    )
    return "failed" if left > 0.5 and p < 0.01 else "caution", detail


def equal_spread(groups: Sequence[Group], labels: Sequence[str], remedy: str) -> Check:
    """Unequal spreads matter as far as pooling misstates the standard error of some difference."""
    varied = sorted((spread_of(g), g.n, label) for g, label in zip(groups, labels, strict=True) if g.n > 1)
    if len(varied) < 2:
        return Check("Equal spread", "assumed", "A group of one value cannot show its spread.")
    low, _, narrow = varied[0]
    high, _, wide = varied[-1]
    pooled = pooled_sd(groups)
    ratios = [
        ((a / pooled) ** 2 / m + (b / pooled) ** 2 / n) / (1 / m + 1 / n)
        for (a, m, _), (b, n, _) in (varied[:2], varied[-2:], (varied[0], varied[-1]))
    ]
    misstated = max(max(ratios), 1 / max(min(ratios), 1e-12))
    detail = f"The sd runs from {number(low)} for {narrow} to {number(high)} for {wide}."
    p = _bartlett([(sd, n) for sd, n, _ in varied], pooled)
    if p > 0.1 or (misstated < 1.25 and high < 3 * low):
        if min(n for _, n, _ in varied) < 10 and high > 2 * low:
            return Check("Equal spread", "caution", f"{detail} So few values cannot show that it is equal.", remedy)
        return Check("Equal spread", "ok", detail)
    status: Status = "failed" if misstated > 2 and p < 0.01 else "caution"
    return Check("Equal spread", status, f"{detail} Welch's test, equal_variance=False, allows for that.", remedy)


def _bartlett(spreads: Sequence[tuple[float, int]], pooled: float) -> float:
    if not all(sd / pooled for sd, _ in spreads):
        return 0.0
    df = len(spreads) - 1
    statistic = -2 * sum((n - 1) * math.log(sd / pooled) for sd, n in spreads)
    excess = sum(1 / (n - 1) for _, n in spreads) - 1 / sum(n - 1 for _, n in spreads)
    return Squares(df).above(max(statistic, 0.0) / (1 + excess / (3 * df)))
