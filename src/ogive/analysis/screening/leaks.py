"""Single columns that give the target away. They are found by what they are, never by a strong correlation."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.analysis.screening.ledger import Ledger, lies_in_runs, ranks
from ogive.core.arrays import Array, Floats, Mask
from ogive.core.wording import compact, percent
from ogive.data.columns import Column, Factor, as_factor, is_missing
from ogive.data.copies import row_keys
from ogive.data.response import Response

MOST_EXAMINED = 200
# A rule that fails in no more than this share of the rarer class's rows is a near give-away.
NEAR = 0.03
# The usual change, from one stretch to the next, in the growth of a slope that is not smooth.
JAGGED = 0.15


@dataclass(frozen=True, slots=True)
class Pattern:
    """`log_odds` are against its being chance. One that is not `certain` makes a suspect rather than a leak."""

    reason: str
    log_odds: float
    certain: bool = True


def find_leaks(ledger: Ledger) -> dict[str, str]:
    """The reason for each column that gives the target away. Those that nearly do become suspects."""
    leaks, few = {}, ledger.few
    for name in _worth_examining(ledger):
        column, y = ledger.table.column(name), ledger.y
        if len(few) < ledger.n and not _patterns(column[few], y[few], ledger.response):
            continue
        if ledger.group is not None:
            # A unit that repeats both values in all its rows is one piece of evidence.
            once = np.unique(row_keys([ledger.table.column(ledger.group), column, y * 1.0]), return_index=True)[1]
            column, y = column[once], y[once]
        found = [pattern for pattern in _patterns(column, y, ledger.response) if pattern.log_odds > ledger.bar]
        if not found:
            continue
        pattern = max(found, key=lambda pattern: pattern.certain)
        if pattern.certain and _is_sampling_code(ledger, name):
            ledger.suspects[name] = f"is a code with a single value of {ledger.response.label} for each of its values"
        elif pattern.certain and not (pattern.reason.startswith("always") and _only_trends(ledger, name)):
            leaks[name] = pattern.reason
        else:
            ledger.suspects.setdefault(name, pattern.reason)
    return leaks


def _worth_examining(ledger: Ledger) -> list[str]:
    """Every predictor, except that among very many numbers only those most related to the target can hide a leak."""
    names = [name for name in ledger.predictors if name not in ledger.keep and name != ledger.time]
    numeric = [name for name in names if ledger.roles[name].role == "numeric"]
    if len(numeric) <= MOST_EXAMINED:
        return names
    block, y = np.array([ledger.numbers(name)[ledger.few] for name in numeric]).T, ledger.y[ledger.few]
    outcomes = np.equal.outer(np.unique(y), y) * 1.0 if ledger.response.classes else ranks(y)[None]
    outcomes = outcomes - outcomes.mean(axis=1, keepdims=True)
    outcomes /= np.linalg.norm(outcomes, axis=1, keepdims=True)
    related = np.zeros(len(numeric))
    for view in (ranks(block), np.isnan(block) | (block == 0)):
        related = np.maximum(related, ((outcomes @ view) ** 2).sum(axis=0) / (view.var(axis=0) + 1e-12))
    passed_over = {numeric[k] for k in np.argsort(-related, kind="stable")[MOST_EXAMINED:]}
    return [name for name in names if name not in passed_over]


def _only_trends(ledger: Ledger, name: str) -> bool:
    """A target that never turns back in time keeps step with every other column that never does."""
    order = slice(None) if ledger.time is None else np.argsort(ledger.table.times(ledger.time), kind="stable")
    moves = np.diff(ledger.y[order])
    if not ((moves >= 0).all() or (moves <= 0).all()):
        return False
    # With no time named, the file may just be sorted by the target. But then a copy is a smooth function of it.
    return ledger.time is not None or _is_jagged(ledger.numbers(name), ledger.y)


def _is_jagged(x: Floats, y: Floats) -> bool:
    """Whether the slope of one against the other jumps about from one stretch of the rows to the next."""
    known = np.flatnonzero(~np.isnan(x))
    rows = known[:: max(len(known) // 20, 1)]
    across, up = np.abs(np.diff(x[rows])), np.abs(np.diff(y[rows]))
    if len(rows) < 8 or not (across.all() and up.all()):
        return False
    return bool(np.median(np.abs(np.diff(np.log(across / up), 2))) > JAGGED)


def _is_sampling_code(ledger: Ledger, name: str) -> bool:
    """A numbered place or batch may fix the class honestly, as a town fixes its country."""
    labels = ledger.labels(name) if ledger.table.kind(name) == "number" and ledger.response.classes else None
    if (
        labels is None
        or (labels.codes < 0).any()
        or not len(ledger.response.classes) < len(labels.levels) <= ledger.n / 5
    ):
        return False
    return ledger.roles[name].role == "category" or (lies_in_runs(labels) and labels.levels[0] == 1)


def _patterns(column: Column, y: Array, response: Response) -> list[Pattern]:
    known = ~is_missing(column)
    found = [_marks_a_value(~known, "missing", y, response)]
    if not isinstance(column, Factor):
        found += [_marks_a_value(column == 0, "zero", y, response)]
        found += [_marks_a_value(~known | (column == 0), "zero or missing", y, response)] if not known.all() else []
    column, y = column[known], y[known]
    if len(y) >= 10 and np.ptp(y) > 0:
        if isinstance(column, Factor):
            rules = [_determined] if response.classes else [_determined, _bins, _grades]
            found += [rule(column.used(), y, response) for rule in rules]
        elif response.classes:
            found += [_banded(column, y, response), _one_sided(column, y, response)]
        else:
            found += [_monotone(column, y, response)]
        # Values in separate ranges are bound to fix the class, which is no further evidence.
        is_banded = bool(response.classes) and not isinstance(column, Factor) and _ranges(column, y) is not None
        if not isinstance(column, Factor) and not is_banded and len(np.unique(column[:200])) <= 50:
            found += [_determined(as_factor(column), y, response)]
    # A column known for a minority of the rows gives only those away.
    is_common = bool(known.mean() >= 0.5)
    return [p if is_common or "missing" in p.reason else Pattern(p.reason, p.log_odds, False) for p in found if p]


def _arrangements(values: Array) -> float:
    """The log of the number of ways to put the values in order."""
    counts = np.unique_counts(values)[1]
    return float(special.gammaln(len(values) + 1) - special.gammaln(counts + 1).sum())


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _marks_a_value(marked: Mask, state: str, y: Array, response: Response) -> Pattern | None:
    """The column is in some state exactly, or nearly, when the target has one value."""
    for inside, is_state in ((marked, True), (~marked, False)):
        if not 0 < inside.sum() < len(y):
            return None
        values, counts = np.unique_counts(y[inside][:5000])
        value = values[counts.argmax()]
        has = y == value
        shown = response.quoted(int(value)) if response.classes else compact(value)
        when = f"{response.label} is {'' if is_state else 'not '}{shown}"
        wrong, smaller = int((has != inside).sum()), int(min(has.sum(), (~has).sum()))
        odds = _arrangements(has) - _log_choose(len(y), wrong)
        if not wrong:
            return Pattern(f"is {state} exactly when {when}", odds)
        if wrong <= NEAR * smaller:
            return Pattern(f"is {state} when {when} and not otherwise, in all but {wrong:,} of the rows", odds, False)
        # One way only: nothing is recorded for one class, and something is for most of the other.
        if is_state and response.is_binary and inside[has].all() and inside[~has].mean() <= 0.3:
            odds = _log_choose(len(y), int(has.sum())) - _log_choose(int(inside.sum()), int(has.sum()))
            return Pattern(
                f"is {state} whenever {when}, but in {percent(inside[~has].mean())} of other rows", odds, False
            )
    return None


def _determined(labels: Factor, y: Array, response: Response) -> Pattern | None:
    """Each level has a single value of the target, or nearly. Only rows that repeat a level are evidence."""
    values, outcome, totals = np.unique(y, return_inverse=True, return_counts=True)
    levels = len(labels.levels)
    if len(values) > 2 * levels:
        return None
    pairs, counts = np.unique_counts(labels.codes * np.int64(len(values)) + outcome)
    usual = np.zeros(levels, np.int64)
    np.maximum.at(usual, pairs // len(values), counts)
    wrong, shares = len(y) - int(usual.sum()), totals / len(y)
    if wrong > NEAR * (len(y) - totals.max()) * (1 - levels / len(y)):
        return None
    odds = min(-(len(y) - levels) * math.log(shares @ shares), _arrangements(y)) - _log_choose(len(y), wrong)
    reason = f"has a single value of {response.label} for each of its own"
    return Pattern(f"{reason}, in all but {wrong:,} of the rows" if wrong else reason, odds, not wrong)


def _monotone(x: Floats, y: Floats, response: Response) -> Pattern | None:
    if np.ptp(x) == 0:
        return None
    likeness = float(np.corrcoef(ranks(x), ranks(y))[0, 1])
    sign, way = (1, "rises") if likeness > 0 else (-1, "falls")
    if (np.diff(y[np.lexsort((y, sign * x))]) >= 0).all():
        # Ties in x were put in the target's order, so they prove nothing unless the target ties too.
        if len(np.unique(x)) >= len(np.unique(y)) / 2:
            return Pattern(f"always {way} as {response.label} rises", min(_arrangements(x), _arrangements(y)))
        return _bins(as_factor(x), y, response)
    usual = np.unique_counts(y)[1].max() / len(y)
    if (same := float(np.mean(x == y))) >= max(0.9, 1 - (1 - usual) / 10):
        return Pattern(f"equals {response.label} in {percent(same)} of the rows", _arrangements(y) / 2, same >= 0.98)
    if abs(likeness) >= 0.998:
        return Pattern(f"puts the rows in almost exactly the order of {response.label}", _arrangements(y) / 2, False)
    return None


def _ranges(values: Floats, kinds: Array) -> tuple[Floats, Array] | None:
    """The sorted values and the last position of each kind but the top one, if each kind has a range to itself."""
    order = np.argsort(values, kind="stable")
    ordered, ends = values[order], np.flatnonzero(np.diff(kinds[order]))
    if not 0 < len(ends) < len(np.unique(kinds)) or (ordered[ends] == ordered[ends + 1]).any():
        return None
    return ordered, ends


def _is_cut(ordered: Floats, ends: Array) -> bool:
    """A threshold slices through the values. Groups that differ by nature have empty space between them."""
    gaps = ordered[ends + 1] - ordered[ends]
    around = ordered[np.minimum(ends + 9, len(ordered) - 1)] - ordered[np.maximum(ends - 8, 0)] - gaps
    floor = max(1.5 * np.diff(np.unique(ordered)).min(), 0.1 * ordered.std())
    return bool(np.mean(gaps <= np.maximum(around / 2, floor)) > 0.5)


def _bins(labels: Factor, y: Floats, response: Response) -> Pattern | None:
    """Each level has a range of the target to itself."""
    if (found := _ranges(y, labels.codes)) is None:
        return None
    odds = _arrangements(labels.codes) - math.lgamma(len(found[1]) + 2)
    return Pattern(f"is {response.label} cut into {len(found[1]) + 1:,} ranges", odds) if _is_cut(*found) else None


def _grades(labels: Factor, y: Floats, response: Response) -> Pattern | None:
    """Many levels, each with next to no spread of the target. A few, however far apart, cannot rank the rows so."""
    rank, counts = ranks(y), labels.counts()
    left = rank - (np.bincount(labels.codes, rank) / counts)[labels.codes]
    if len(counts) > len(y) / 2 or left @ left / (len(y) - len(counts)) > 0.004 * rank.var():
        return None
    return Pattern(f"all but fixes {response.label} within each of its levels", _arrangements(labels.codes) / 2, False)


def _banded(x: Floats, y: Array, response: Response) -> Pattern | None:
    """Each class has a range of the column to itself."""
    if (found := _ranges(x, y)) is None:
        return None
    ordered, ends = found
    odds = _arrangements(y) - math.lgamma(len(ends) + 2)
    gaps = ordered[ends + 1] - ordered[ends]
    # Classes that are mere specks beside the gaps between them are the target itself, with a little noise.
    if not _is_cut(ordered, ends) and gaps.sum() < np.ptp(ordered) / 2:
        return Pattern(f"separates the classes of {response.label} completely", odds, False)
    low, high = (compact(value, 6) for value in ordered[[ends[0], ends[0] + 1]])
    cut = (
        "thresholds"
        if len(ends) > 1
        else f"a threshold at {low}"
        if low == high
        else f"a threshold between {low} and {high}"
    )
    return Pattern(f"gives {response.label} away, by {cut}", odds)


def _one_sided(x: Floats, y: Array, response: Response) -> Pattern | None:
    """One of two classes is heaped at an end of the column, or a threshold parts them but for a few rows."""
    if not response.is_binary:
        return None
    for k in (0, 1):
        own, other = x[y == k], x[y != k]
        for sign, side in ((1, "above"), (-1, "below")):
            edge = (sign * other).max()
            clear = int((sign * own > edge).sum())
            if clear >= 0.7 * len(own) and np.ptp(other) <= 0.1 * np.median(np.abs(own - sign * edge)):
                odds = _log_choose(len(y), clear) - _log_choose(len(own), clear)
                where = f"{side} {compact(sign * edge)} only when {response.label} is {response.quoted(k)}"
                return Pattern(f"is {where}, as it is in {percent(clear / len(own))} of those rows", odds, False)
    order = np.argsort(x, kind="stable")
    ones = np.cumsum(y[order])
    errors = (2 * ones - np.arange(1, len(y) + 1) + len(y) - ones[-1])[:-1][np.diff(x[order]) > 0]
    wrong = int(np.minimum(errors, len(y) - errors).min(initial=len(y)))
    if 0 < wrong <= NEAR * min(ones[-1], len(y) - ones[-1]):
        odds = _arrangements(y) - _log_choose(len(y), wrong)
        return Pattern(f"parts the classes at a threshold, in all but {wrong:,} of the rows", odds, False)
    return None
