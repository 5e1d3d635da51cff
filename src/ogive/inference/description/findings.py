"""What `describe` makes of its profiles: an estimate for the population, the skews, and the checks."""

import math
from collections import Counter
from collections.abc import Callable, Mapping

from ogive.core.blocks import Check
from ogive.core.wording import listing
from ogive.inference.description.profile import Profile
from ogive.inference.hypothesis.curves import Bell
from ogive.inference.hypothesis.exact import clopper_pearson
from ogive.inference.hypothesis.result import Question

Profiles = Mapping[tuple[str, str], Profile]  # By column and group.
_OPENING = "If these rows are a random sample,"
_SHAPES = {"right-skewed": "skewed to the right", "left-skewed": "skewed to the left", "symmetric": "roughly symmetric"}


def where(key: tuple[str, str], by: str) -> str:
    return f"{key[0]} for {by} = {key[1]}" if by else key[0]


def mean(numeric: Profiles, by: str, ddof: int, question: Question) -> str:
    """Of the first column that varies. One that only numbers the rows comes last."""
    if not (varied := {key: profile for key, profile in numeric.items() if profile.sd > 0}):
        return ""
    name = min(varied, key=lambda key: varied[key].range + 1 == varied[key].distinct == varied[key].n)[0]
    means = sorted((profile.mean, key[1]) for key, profile in varied.items() if key[0] == name)

    def worded(group: str) -> str:
        p = varied[name, group]
        interval = Bell(p.n - 1).interval(p.mean, p.sd * math.sqrt((p.n - ddof) / (p.n - 1) / p.n), question)
        return question.amount(p.mean, interval) + f" for {by} = {group}" * bool(by)

    low, high = worded(means[0][1]), worded(means[-1][1])
    found = low if len(means) == 1 else f"lowest at {low} and highest at {high}"
    return f"{_OPENING} mean {name} in the population is estimated to be {found}."


def share(counted: Profiles, by: str, question: Question) -> str:
    """Of the commonest level in the first column whose levels both differ and repeat."""
    for key, p in counted.items():
        if 1 < p.distinct < p.n:
            found = question.share(p.mode_count / p.n, clopper_pearson(int(p.mode_count), p.n, question.tail))
            return f"{_OPENING} {where(key, by)} is {p.mode!r} in an estimated {found} of the population."
    return ""


def skews(numeric: Profiles, by: str) -> str:
    clauses: list[str] = []
    for shape, phrase in _SHAPES.items():
        names = [where(key, by) for key, profile in numeric.items() if profile.shape == shape]
        if names and not (by and shape == "symmetric" and clauses):
            clauses.append(f"{listing(names, most=3 if by else 5)} {'is' if len(names) == 1 else 'are'} {phrase}")
    skewed = any(profile.shape.endswith("skewed") for profile in numeric.values())
    advice = " Where there is skew, the median is a better guide to a typical value than the mean." * skewed
    return f"In the sample, {'; '.join(clauses)}.{advice}" if clauses else ""


def checks(profiles: Profiles, *, grouped: bool) -> list[Check]:
    def tally(name: str, figure: Callable[[Profile], float], trouble: str, none: str, matters: bool = True) -> Check:
        if not (found := _totals(profiles, figure)):
            return Check(name, "ok", none)
        listed = listing((f"{column} ({amount:,})" for column, amount in found.most_common()), most=5)
        return Check(name, "caution" if matters else "ok", trouble.format(listed))

    missing = "Left out of {}. The figures assume that they resemble the rest.", "No value is missing."
    infinite = "Infinite values are left out of {}.", "No value is infinite."
    far = "Beyond the boxplot's whiskers in {}. Check that they are real.", "No value is beyond the boxplot's whiskers."
    varied = _totals(profiles, lambda p: p.distinct > 1)
    flat = listing(dict.fromkeys(name for name, _ in profiles if name not in varied))
    variation = f"Nothing varies in {flat}{' within a group' * grouped}." if flat else "Every column varies."
    return [
        tally("Missing values", lambda p: p.missing, *missing),
        tally("Finite values", lambda p: p.infinite, *infinite),
        tally("Outliers", lambda p: p.outliers * (p.distinct > 2), *far, any(map(_has_extreme, profiles.values()))),
        Check("Variation", "caution" if flat else "ok", variation),
        Check("Random sample", "assumed", "The rows are independent, and stand for the population."),
    ]


def _has_extreme(p: Profile) -> bool:
    """Whether a value lies farther out than the largest of so many is apt to."""
    return p.distinct > 2 and max(p.max - p.q3, p.q1 - p.min) > max(3, math.log10(p.n)) * p.iqr


def _totals(profiles: Profiles, figure: Callable[[Profile], float]) -> Counter[str]:
    """Each column's total of a figure over the groups, where it is above zero."""
    totals: Counter[str] = Counter()
    for (name, _), profile in profiles.items():
        if (amount := figure(profile)) > 0:
            totals[name] += int(amount)
    return totals
