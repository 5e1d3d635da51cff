"""Rows that stand for more or less than one observation: duplicates, and the rows of a frequency table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.analysis.screening.ledger import Ledger, Rank, words_of
from ogive.core.arrays import Array, Indices
from ogive.core.seeds import stream
from ogive.core.wording import count, listing
from ogive.data.columns import Column
from ogive.data.copies import first_copies, hashed, row_keys
from ogive.data.roles import Assignment
from ogive.data.table import Table

# Fewer copies than this share of the rows cannot move a score by a digit that is shown.
SMALLEST_SHARE = 0.005
_COUNT_WORDS = {"freq", "frequency", "count", "counts", "n"}


@dataclass(frozen=True, slots=True)
class Copies:
    """`originals` has the first row that each row equals in these `columns`."""

    columns: tuple[str, ...]
    originals: Indices

    @property
    def rows(self) -> Indices:
        """The rows that repeat an earlier one."""
        return np.flatnonzero(self.originals != np.arange(len(self.originals)))

    @property
    def are_many(self) -> bool:
        return len(self.rows) >= max(3, SMALLEST_SHARE * len(self.originals))


def repeats(keys: Array) -> int:
    """How many values equal an earlier one."""
    ordered = np.sort(keys)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def find_copies(table: Table, names: Sequence[str]) -> Copies | None:
    """The rows that are equal in these columns, if there are more than chance would give."""
    columns = [table.column(name) for name in names]
    if len(columns) < 2 or any(len(columns) > most and not repeats(row_keys(columns[:most])) for most in (3, 30)):
        return None
    keys = row_keys(columns)
    if not (found := repeats(keys)):
        return None
    random = stream(0, "copies")
    if found <= 5 * repeats(row_keys(column[random.permutation(table.n)] for column in columns)):
        return None
    if found <= 1.5 * _expected_from_near_misses(columns, keys, found):
        return None
    if (originals := first_copies(keys)) is None or _only_commonplace_rows_repeat(columns, originals):
        return None
    return Copies(tuple(names), originals)


def _only_commonplace_rows_repeat(columns: Sequence[Column], originals: Indices) -> bool:
    """A slip copies any row alike. Chance matches only those that are made of common values."""
    distinct, rows = np.unique_counts(originals)
    if (is_repeated := rows > 1).sum() < 20:
        return False
    commonness = np.zeros(len(distinct))
    for column in columns:
        _, which, counts = np.unique(hashed(column[distinct], 0), return_inverse=True, return_counts=True)
        commonness += np.log(counts)[which]
    is_unusual = commonness <= np.median(commonness)
    return bool(is_repeated[is_unusual].mean() < is_repeated.mean() / 4)


def _expected_from_near_misses(columns: Sequence[Column], keys: Array, found: int) -> float:
    """Related columns match more often than shuffled ones. But then many rows also match in all columns but one."""
    expected = 0.0
    for position, column in enumerate(columns):
        own = hashed(column, position)
        shares = np.unique_counts(own[:: len(own) // 5000 + 1])[1]
        agreeing = min(float(shares @ (shares - 1)) / shares.sum() ** 2, 0.75)
        expected += (repeats(keys - own) - found) * agreeing / (1 - agreeing)
    return expected


def note_counted_copies(ledger: Ledger, frequency: str) -> None:
    text = f"The rows differ too much for {frequency} to count cases that match by chance"
    ledger.say(Rank.FOLDS, f"{text}, so a row's repeats stay in one fold, and no model is tested on a row it has seen.")


def note_copies(ledger: Ledger, table: Table, found: Copies) -> None:
    if ledger.group is not None:
        return
    copies, apart = found.rows, ", IDs apart" * bool(ledger.having("id"))
    example = f"row {table.row_number(copies[0]):,} equals row {table.row_number(found.originals[copies[0]]):,}"
    text = f"{count(len(copies), 'row repeats', 'rows repeat')} an earlier one{apart}"
    if found.are_many:
        together = "Copies stay in one fold, so no model is tested on a row that it has seen"
        ledger.say(
            Rank.FOLDS, f"{text} ({example}), more than chance gives. {together}. Delete them if they are slips."
        )
    elif len(copies) > 1:
        ledger.say(Rank.DETAIL, f"{text} ({example}): too few to sway the scores.")


def find_frequency(ledger: Ledger) -> None:
    """A column of counts beside categories, the target among them, that list each combination once."""
    names = [name for name in ledger.predictors if not ledger.roles[name].by_presence]
    if not 2 <= len(names) <= 12:
        return
    factors = {name: labels for name in names if (labels := ledger.labels(name)) is not None}
    outcome = ledger.labels(ledger.response.label)
    if len(factors) < len(names) or outcome is None:
        return
    numeric = [name for name in ledger.having("numeric") if name not in ledger.keep]
    for name in sorted(numeric, key=lambda name: (not words_of(name) & _COUNT_WORDS, -len(factors[name].levels)))[:1]:
        counts, others = ledger.numbers(name), [labels for other, labels in factors.items() if other != name]
        is_named, cells = bool(words_of(name) & _COUNT_WORDS), math.prod(len(f.levels) for f in (*others, outcome))
        if not (counts >= 0).all() or ledger.n < cells * (0.25 if is_named else 0.75):
            continue
        is_varied = is_named or (bool(ledger.response.classes) and np.ptp(counts) > np.median(counts))
        if is_varied and not repeats(row_keys([*others, outcome])) and repeats(row_keys(others)) >= ledger.n / 4:
            ledger.roles[name] = Assignment("ignored", "looks like a count of each combination of the other columns")
            crossed = listing([*(other for other in names if other != name), ledger.response.label])
            text = (
                f"This looks like a frequency table: each combination of {crossed} has one row, and {name} counts "
                f"{counts.sum():,.0f} cases in all. {name} is set aside, and until the counts are used the "
                "scores mean little."
            )
            ledger.say(Rank.QUESTION, text, "use the counts", "frequency", name)
