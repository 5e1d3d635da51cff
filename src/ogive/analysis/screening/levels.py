"""Numbers that are really codes, and labels that name a unit with several rows."""

import re
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.analysis.screening.copies import repeats
from ogive.analysis.screening.ledger import Ledger, Rank, lies_in_runs, ranks, words_of
from ogive.analysis.screening.times import is_clock, is_one_series
from ogive.core.arrays import Floats
from ogive.core.wording import compact, listing
from ogive.data.columns import Factor, as_factor
from ogive.data.roles import Assignment, is_named_as_id

_PLACE_CODES = {"zip", "zipcode", "postcode", "postal", "fips"}
_CODES = {"code", "site", "region", "district", "type", "category", "class", "subclass", "group", "race", "origin"}
_CODES |= {"occupation", "industry", "department", "dept", "store", "branch", "center", "centre", "ward", "block"}
_CODES |= {"state", "county", "country", "zone", "station", "batch", "clinic", "hospital", "school", "ethnicity"}
_CODES |= {"diet", "treatment", "arm", "species", "variety", "breed", "brand", "religion", "marital", "method"}
_AMOUNTS = {"n", "num", "count", "size", "total", "years", "age", "per", "rate", "score", "pct", "days", "in", "of"}
_UNITS = {"subject", "subj", "patient", "participant", "person", "individual", "respondent", "customer", "user"}
FEWEST_UNITS, MANY_UNITS, MOST_COMPARED = 10, 32, 60
MOST_ROWS_SEARCHED = 50_000


@dataclass(frozen=True, slots=True)
class Levels:
    """How the target differs among a column's levels.

    `share` is the part of its variance between them, and `roughness` how much of that lies between
    neighbours: about 1 where their order means nothing, and near 0 for a smooth effect.
    """

    share: float
    roughness: float
    is_sure: bool


def compare_levels(labels: Factor, score: Floats) -> Levels:
    known = labels.codes >= 0
    codes, values = labels.codes[known], score[known] - score[known].mean()
    counts, k, n = labels.counts(), len(labels.levels), len(codes)
    means = np.bincount(codes, values, k) / counts
    between, total = float(counts @ means**2), float(values @ values)
    if n <= k or k < 2 or between <= 0:
        return Levels(0.0, 0.0, False)
    noise = max(total - between, 1e-12 * total) / (n - k)
    variance = (between - (k - 1) * noise) / (n - counts @ counts / n)
    if variance <= 0:
        return Levels(0.0, 0.0, False)
    weights = 1 / (1 / counts[1:] + 1 / counts[:-1])
    steps = (weights @ np.diff(means) ** 2 - (k - 1) * noise) / (2 * weights.sum())
    is_sure = special.fdtrc(k - 1, n - k, between / (k - 1) / noise) < 1e-6
    return Levels(variance / (variance + noise), float(steps / variance), bool(is_sure))


def find_codes(ledger: Ledger) -> None:
    found = []
    for name in ledger.having("numeric"):
        if name not in ledger.keep and (why := _why_a_code(ledger, name)):
            use_as_category(ledger, name, why)
            found.append(name)
    if len(found) == 1:
        text = f"{found[0]} is used as categories: it {ledger.roles[found[0]].reason}."
        ledger.say(Rank.ENCODING, text, "use it as a number", "keep", found[0])
    elif found:
        text = f"{listing(found, most=5)} hold numbers that look like codes, and are used as categories."
        ledger.say(Rank.ENCODING, text, "use one as a number", "keep", found[0])


def use_as_category(ledger: Ledger, name: str, reason: str) -> None:
    if ledger.table.kind(name) == "number":
        ledger.terms[name] = (f"factor({ledger.terms_of(name)[0]})",)
        ledger.roles[name] = Assignment("category", reason)


def _why_a_code(ledger: Ledger, name: str) -> str:
    labels, words = ledger.labels(name), words_of(name)
    if labels is None or not 3 <= (k := len(labels.levels)) <= ledger.n / 2 or float(labels.levels[0]) < 0:
        return ""
    if words & _AMOUNTS or is_clock(ledger, name):
        return ""
    if words & {"code", *_PLACE_CODES} or (is_named_as_id(name) and "index" not in words):
        return f"is named as a code, and has {k:,} values"
    last_word = re.sub(r".*[\W_]|.*[a-z](?=[A-Z])", "", name).lower()
    is_list = float(labels.levels[0]) <= 1 and float(labels.levels[-1]) <= 1.5 * k
    if last_word in _CODES and k <= ledger.n / 4 and (is_list or (k <= 30 and not _is_measured(labels))):
        return f"is named as a code, and has {k:,} values"
    # A unit's own numbers, such as its age, also set the target apart in no order.
    if ledger.group is None and 6 <= k <= min(100, ledger.n / 10) and not _is_measured(labels):
        levels = compare_levels(labels, ledger.score)
        if levels.is_sure and levels.share >= 0.1 and levels.roughness >= 0.6 and not _tracks_a_number(ledger, name):
            return f"has {k} values, among which {ledger.response.label} differs in no order"
    return ""


def _tracks_a_number(ledger: Ledger, name: str) -> bool:
    """An amount tends to rise with other amounts, which a code has no reason to do."""
    names = [name, *(other for other in _others(ledger, name) if ledger.roles[other].role == "numeric")]
    block = ranks(np.array([ledger.numbers(each)[ledger.few] for each in names]).T)
    block = block - block.mean(axis=0)
    lengths = np.linalg.norm(block, axis=0)
    return bool((np.abs(block[:, 0] @ block) > 0.6 * lengths[0] * lengths)[1:].any())


def _is_measured(labels: Factor) -> bool:
    """Whether the values' counts rise to one peak and fall away, as those of a count or a measurement do."""
    roots = np.sqrt(labels.counts())
    # The root of a count has a standard deviation of a half, so even counts have no shape at all.
    dips = np.minimum(np.maximum.accumulate(roots), np.maximum.accumulate(roots[::-1])[::-1]) - roots
    is_smooth = np.mean(np.diff(roots) ** 2) < 0.7 * roots.var() or dips.max() < max(1.5, roots.max() / 8)
    return bool((roots.var() > 1 and is_smooth) or np.median(roots) < 1.3 or roots.max() ** 2 > 0.6 * roots @ roots)


def find_units(ledger: Ledger) -> None:
    """Group the folds by the column that best names what the rows are repeated measurements of."""
    found = {}
    for name in ledger.having("id", "category", "numeric"):
        labels = ledger.labels(name)
        if labels is not None and len(labels.levels) >= 5 and (why := _why_a_unit(ledger, name, labels)):
            found[name] = (labels, why)
    for name in [name for name in found if name in ledger.keep or ledger.time or ledger.group]:
        if ledger.roles[name].role == "numeric":
            use_as_category(ledger, name, f"names {len(found[name][0].levels):,} units")
    if not found or ledger.time or ledger.group or ledger.keep & set(found):
        return
    name = max(found, key=lambda name: _standing(ledger, name, found[name][0]))
    labels, why = found[name]
    ledger.group, units = name, len(labels.levels)
    ledger.roles[name] = Assignment("group", f"names {units:,} units, whose rows stay in one fold: {why}")
    text = (
        f"{name} names {units:,} units with about {compact(labels.counts().mean(), 2)} rows each ({why}). "
        f"Each unit stays in one fold, so the scores answer: how well is "
        f"{ledger.response.label} predicted for a new {name}?"
    )
    ledger.say(Rank.FOLDS, text, "ask that of more rows of known ones", "keep", name)
    occasion = _occasion(ledger, name, labels)
    if occasion and is_clock(ledger, occasion) and not np.isnan(ledger.numbers(occasion)).any():
        ledger.say(Rank.ENCODING, f"Each {name} is followed over {occasion}.", "forecast later rows", "time", occasion)


def note_unnamed_units(ledger: Ledger) -> None:
    """A measurement that repeats exactly, and always with the same values of others, belongs to a unit with no ID."""
    if ledger.group or ledger.time or ledger.n > MOST_ROWS_SEARCHED:
        return
    for name in ledger.having("numeric")[:MOST_COMPARED]:
        column = ledger.numbers(name)
        if name in ledger.keep or not 2 * FEWEST_UNITS <= len(np.unique(column)) <= ledger.n / 2:
            continue
        labels = as_factor(column)
        levels = compare_levels(labels, ledger.score)
        if not (levels.is_sure and levels.share >= 0.2 and levels.roughness >= 0.3):
            continue
        # A square or a log of the column is constant with it too, and shows nothing.
        traits = [other for other in _traits(ledger, name, labels) if not _are_one_quantity(ledger, name, other)]
        if traits:
            text = (
                f"Rows with the same {name} also share {listing(traits, most=3)}, and are alike in "
                f"{ledger.response.label}: they may be repeats of {len(labels.levels):,} units. The scores are for "
                "more rows of those units."
            )
            ledger.say(Rank.FOLDS, text, "test on new ones", "group", name)
            return


def _are_one_quantity(ledger: Ledger, name: str, other: str) -> bool:
    """Whether either column changes smoothly or seldom, going through the other's values in order."""
    columns = (ledger.table.column(each) for each in (name, other))
    first, second = (ranks(column.codes.astype(float) if isinstance(column, Factor) else column) for column in columns)
    return any(compare_levels(as_factor(x), y).roughness < 0.3 for x, y in ((first, second), (second, first)))


def _standing(ledger: Ledger, name: str, labels: Factor) -> tuple[bool, float, bool]:
    """Units within which the target is most alike come first, then those with names."""
    is_label = is_named_as_id(name) or ledger.table.kind(name) != "number"
    return is_label, round(compare_levels(labels, ledger.score).share, 1), lies_in_runs(labels)


def _why_a_unit(ledger: Ledger, name: str, labels: Factor) -> str:
    k, counts, words = len(labels.levels), labels.counts(), words_of(name)
    if counts.sum() < 0.8 * ledger.n or k > 0.9 * counts.sum() or counts.max() > 0.3 * ledger.n:
        return ""
    is_number, is_id = ledger.table.kind(name) == "number", is_named_as_id(name)
    if is_clock(ledger, name) or words & _PLACE_CODES or (is_number and words & _AMOUNTS):
        return ""
    is_person = words - {"id", "no", "number"} <= _UNITS and words & {"id", *_UNITS}
    if is_person or (is_id and k >= 2 * FEWEST_UNITS and "index" not in words):
        return "it is named as an identifier"
    in_runs = lies_in_runs(labels)
    if k < FEWEST_UNITS or counts.mean() < 1.5 or (is_number and not (in_runs or is_id or _is_numbering(labels))):
        return ""
    if in_runs and is_one_series(ledger):  # Its levels are stretches of the series, such as reigns.
        return ""
    levels = compare_levels(labels, ledger.score)
    if is_number and not is_id and levels.is_sure and levels.roughness < 0.1:
        return ""
    is_telling = levels.is_sure and levels.share >= 0.1
    if (in_runs or not is_number or levels.roughness >= 0.5) and (occasion := _occasion(ledger, name, labels)):
        return f"each has one row for a given {occasion}" if is_telling or is_clock(ledger, occasion) else ""
    # A few large levels with a tail of rare ones are kinds of thing, which also have traits.
    is_even = k >= 2 * FEWEST_UNITS and counts.sum() ** 2 / (counts @ counts) >= 1.5 * FEWEST_UNITS
    if is_even and counts.mean() <= 50 and len(traits := _traits(ledger, name, labels)) >= 2:
        return f"{listing(traits, most=3)} never change within one"
    is_serial = levels.roughness >= 0.5 if is_number else _are_serials(labels)
    is_fine = not is_number and levels.share >= 0.4 and counts.mean() >= 2 and (in_runs or counts.mean() <= 12)
    is_many = k >= (2 * FEWEST_UNITS if in_runs and is_serial else MANY_UNITS)
    if is_telling and is_many and (is_serial or is_fine):
        return f"the rows of one are alike in {ledger.response.label}"
    return ""


def _are_serials(labels: Factor) -> bool:
    """Labels such as P001 and P002, or long jumbles of digits and letters."""
    texts = [str(level) for level in labels.levels[:200]]
    stems = {re.sub(r"\d+", "#", text) for text in texts}
    return len(stems) == 1 or all(len(text) >= 6 and re.search(r"\d", text) and " " not in text for text in texts)


def _is_numbering(labels: Factor) -> bool:
    """Whole numbers that run on with few gaps, or are all of one great length, and are about evenly used."""
    low, high = float(labels.levels[0]), float(labels.levels[-1])
    is_serial = high - low < 1.5 * len(labels.levels) or (low >= 1e5 and high < 10 * low)
    return low >= 0 and is_serial and not _is_measured(labels)


def _others(ledger: Ledger, name: str) -> list[str]:
    return [other for other in ledger.predictors[:MOST_COMPARED] if other != name]


def _occasion(ledger: Ledger, name: str, labels: Factor) -> str:
    """A number or date with which the labels cross, each pair at most once, in a grid that is mostly full."""
    for other in _others(ledger, name):
        if ledger.table.kind(other) not in ("number", "date"):
            continue
        column = ledger.numbers(other)
        if len(np.unique(column[ledger.few])) * len(labels.levels) > 2 * ledger.n:
            continue
        moments, when = np.unique_inverse(column)
        if len(moments) * len(labels.levels) <= 2 * ledger.n and not repeats(
            labels.codes * np.int64(len(moments)) + when
        ):
            return other
    return ""


def _traits(ledger: Ledger, name: str, labels: Factor) -> list[str]:
    """The columns that are constant within each level, though they vary enough for that to be no accident."""
    order = np.argsort(labels.codes, kind="stable")[-20_000:]
    same = (np.diff(labels.codes[order]) == 0) & (labels.codes[order][1:] >= 0)
    traits = []
    for other in _others(ledger, name):
        column = ledger.table.column(other)[order]
        values = column.codes if isinstance(column, Factor) else np.nan_to_num(column, nan=np.finfo(float).max)
        if (values[1:] == values[:-1])[same].all():
            shares = np.unique_counts(values)[1] / len(values)
            traits += [other] * bool(-same.sum() * np.log(shares @ shares) > ledger.bar)
    return traits
