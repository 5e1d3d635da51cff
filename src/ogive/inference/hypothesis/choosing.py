"""Which test suits one or two columns, by their types, sizes and shapes, and the reason in words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ogive.core.wording import count, number
from ogive.data.columns import Column, Factor
from ogive.data.formula.syntax import quote
from ogive.inference.description.shape import skewness
from ogive.inference.hypothesis.checks import shape_fault, swaying_outlier
from ogive.inference.hypothesis.counts import enough_counts, tabulate
from ogive.inference.hypothesis.groups import differences
from ogive.inference.hypothesis.straightness import no_curve, no_lever
from ogive.inference.samples import Columns, Numbers, Samples, split

# A test's name, and why it suits.
Choice = tuple[str, str]
MOST_CELLS_EXACT, MOST_CODES = 2500, 12


def is_grouping(column: Column) -> bool:
    """Categories, or numbers that take just two values, again and again."""
    if isinstance(column, Factor):
        return True
    known = column[~np.isnan(column)]
    return len(known) > 2 and known.min() < known.max() and bool(np.isin(known, (known.min(), known.max())).all())


def choose(found: Columns, paired: bool, given: Mapping[str, object]) -> Choice:
    """`found` has complete rows, and a number before its groups. `given` are the options that were set.

    Pairs of numbers go to `choose_for_pairs` instead.
    """
    grouping = [is_grouping(column) for column in found.columns]
    if len(grouping) == 1:
        return _one_category(found, given) if grouping[0] and "mu" not in given else _one_number(found)
    if paired:
        return "mcnemar", "Each row is a matched pair of outcomes, so only the pairs that disagree carry evidence."
    if all(grouping):
        return _table(found, given)
    return _groups(split(found)) if grouping[1] else _two_numbers(found)


def _fault(groups: Sequence[Numbers], labels: Sequence[str]) -> str:
    found = shape_fault(groups, labels)
    return found[1] if found else ""


def _one_category(found: Columns, given: Mapping[str, object]) -> Choice:
    name, levels = found.names[0], len(found.factor(0).levels)
    if "event" in given or (levels <= 2 and not isinstance(given.get("p"), Mapping | Sequence)):
        share = "" if "p" in given else " It is tested against one half, unless p= gives another."
        return "binomial", f"One outcome of {name} is counted, and its share has an exact test at any size.{share}"
    shares = "the shares given" if "p" in given else "equal shares, unless p= gives others"
    return "chi2", f"{name} has {levels:,} categories, so their counts are compared with {shares}."


def _one_number(found: Columns) -> Choice:
    (group,) = split(found).raw()
    opening = f"{group.name} is one column of numbers"
    if not (fault := _fault([group], [group.name])):
        return "t", f"{opening}, and shows no skew or outlier that would mislead a mean."
    rest = np.delete(group.values, np.argmax(np.abs(group.values - group.mean)))
    if swaying_outlier({group.name: group}) and (not np.ptp(rest) or abs(skewness(rest)) < 0.5):
        return "wilcoxon", f"{opening}. {fault} The rest are near symmetric, so ranks test the centre instead."
    return "t", f"{opening}. Its shape strains the t-test, but a test of ranks needs symmetry and would fare worse."


def choose_for_pairs(samples: Samples) -> Choice:
    opening = "The numbers come in pairs, so their differences are tested."
    if fault := _fault([differences(samples)], ["the differences"]):
        return "wilcoxon", f"{opening} {fault} Ranks are not misled by that."
    return "t", f"{opening} They show no skew or outlier that would mislead a mean."


def _groups(samples: Samples) -> Choice:
    groups = samples.raw()
    samples.require_groups(2, np.inf, "A comparison of groups")
    opening = f"{samples.response} is a number, and {samples.by} makes {count(len(groups), 'group')}."
    of_means, of_ranks = ("t", "wilcoxon") if len(groups) == 2 else ("welch-anova", "kruskal")
    if fault := _fault(groups, [samples.label(k) for k in range(len(groups))]):
        return of_ranks, f"{opening} {fault} So ranks are compared, rather than means."
    if (flat := [group for group in groups if group.n < 2 or not group.sd]) and (len(groups) > 2 or flat[0].n < 2):
        pooled = "pooled-t" if len(groups) == 2 else "anova"
        return pooled, f"{opening} The group {flat[0].name} shows no spread of its own, so the spreads are pooled."
    return of_means, f"{opening} No skew or outlier would mislead their means, and Welch's test allows unequal spreads."


def _two_numbers(found: Columns) -> Choice:
    first, second = found.numbers(0), found.numbers(1)
    opening = f"{found.names[0]} and {found.names[1]} are both numbers"
    matched = " If they measure the same thing twice, paired=True compares their levels instead."
    plain = {name for name in found.names if quote(name) in found.formula}  # Not expressions.
    for name, other, column in zip(found.names, found.names[::-1], (first, second), strict=True):
        if len(np.unique(column)) <= min(MOST_CODES, len(column) / 5) and set(found.names) <= plain:
            formula = f"{quote(other)} ~ factor({quote(name)})"
            matched = f" If the few values of {name} name groups, give the formula {formula!r} instead."
    if len(first) > 3 and np.ptp(first) and np.ptp(second):
        curve = no_curve(first, second, found.names, "ranks")
        if (lever := no_lever(first, second, "ranks")).remedy:
            return "spearman", f"{opening}. {lever.detail} Ranks are not misled by that.{matched}"
        if curve.remedy:
            return "spearman", f"{opening}, and follow a curve, which ranks measure better than a line.{matched}"
    return "pearson", f"{opening}, so their correlation is tested.{matched}"


def _table(found: Columns, given: Mapping[str, object]) -> Choice:
    counts = tabulate(found)
    opening = f"{found.names[0]} and {found.names[1]} make a {len(counts.columns):,} by {len(counts.rows):,} table"
    if "event" in given:
        return "proportion", f"The share of one outcome of {found.names[0]} is compared across {found.names[1]}."
    expected = counts.two_way().independent
    least = f"the smallest expected count is {number(float(expected.min()), 2)}"
    if expected.size == 4 and given.get("alternative", "two-sided") != "two-sided":
        return "fisher", f"{opening}, and the question has a direction, which a chi-squared test lacks."
    if enough_counts(expected, "", "").status == "ok":
        return "chi2", f"{opening}, with enough cases for the chi-squared approximation: {least}."
    if expected.size > MOST_CELLS_EXACT:
        return "chi2", f"{opening}. Its counts are thin, but it has too many cells for an exact test."
    return "fisher", f"{opening}, with too few cases for the chi-squared approximation: {least}."
