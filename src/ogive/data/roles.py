"""Giving every column a role, and a reason for it."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.wording import compact, count, date, listing, shorten
from ogive.data.columns import Factor, is_missing, level_name
from ogive.data.design import FEWEST_FLAGGED
from ogive.data.table import Table

Role = Literal["target", "numeric", "category", "date", "id", "text", "constant", "leak", "group", "time", "ignored"]
PREDICTING: tuple[Role, ...] = ("numeric", "category", "date")

# With fewer rows than this, values that all differ are no sign of an identifier.
FEWEST_FOR_ID = 12
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|index|row ?(name|number)?s?)$)|[a-z](ID|Id)$|^[A-Z]ID$|^Unnamed")


@dataclass(frozen=True, slots=True)
class Assignment:
    """With `by_presence`, all that the column tells is whether it is filled in."""

    role: Role
    reason: str
    by_presence: bool = False


def is_named_as_id(name: str) -> bool:
    return ID_NAME.search(name) is not None


def is_whole(column: Floats) -> bool:
    """Whether every known value is a whole number."""
    return not any((part > np.floor(part)).any() for part in (column[:50], column))


def natural_role(table: Table, name: str) -> Assignment:
    """The role of a column's type, and what it holds."""
    column, kind = table.column(name), table.kind(name)
    missing = int(is_missing(column).sum())
    gaps = f"; {missing:,} missing" if missing else ""
    if isinstance(column, Factor):
        levels = [shorten(level_name(level), 20) for level in column.used().levels]
        if len(levels) > 1:
            return Assignment("category", f"{len(levels):,} levels: {listing(levels, most=4)}{gaps}")
        only = repr(levels[0]) if levels else ""
    else:
        known, shown = column[~np.isnan(column)] if missing else column, date if kind == "date" else compact
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
        if np.isinf([low, high]).any() or high - low > 4 * np.spacing(abs(high)):
            return Assignment("date" if kind == "date" else "numeric", f"from {shown(low)} to {shown(high)}{gaps}")
        only = shown(high) if len(known) else ""
    if min(missing, table.n - missing) >= FEWEST_FLAGGED:
        return Assignment("category", f"is either {only} or missing", by_presence=True)
    return Assignment("constant", f"is {only} in every row{' that has it' * bool(missing)}" if only else "is empty")


def unusable_role(table: Table, name: str) -> Assignment | None:
    """The role of a varying column that names its rows or is free text, rather than measuring anything."""
    column = table.column(name)
    if table.kind(name) == "date":
        return None
    return _labels(column.used(), name) if isinstance(column, Factor) else _serial_numbers(column, name)


def _labels(column: Factor, name: str) -> Assignment | None:
    rows, levels = int((column.codes >= 0).sum()), len(column.levels)
    share = levels / max(rows, 1)
    if rows < FEWEST_FOR_ID or share < (0.9 if levels <= 50 else 0.5):
        return None
    words = np.mean([str(level).count(" ") + 1 for level in column.levels[:500]])
    if words >= 4 and not is_named_as_id(name):
        return Assignment("text", f"is free text, of about {words:.0f} words a row")
    return Assignment(
        "id", "has a different value in every row" if share == 1 else f"has {levels:,} values in {rows:,} rows"
    )


def _serial_numbers(column: Floats, name: str) -> Assignment | None:
    if not is_whole(column):
        return None
    known = column[~np.isnan(column)]
    values = np.unique(known)
    if len(known) < FEWEST_FOR_ID:
        return None
    share = len(values) / len(known)
    if len(values) == len(column) == values[-1] - values[0] + 1 and values[0] in (0, 1):
        return Assignment("id", "numbers the rows")
    if is_named_as_id(name) and (share >= 0.9 or (len(values) > 50 and share > 0.5)):
        return Assignment("id", f"is named as an identifier, and has {count(len(values), 'value')}")
    if len(values) < max(len(known), 0.9 * len(column)):
        return None
    if _counts_rows(known, values):
        return Assignment("id", "numbers the rows")
    if _is_issued(values):
        return Assignment("id", f"is a different number of {len(f'{values[0]:.0f}')} digits or more in every row")
    return None


def _counts_rows(known: Floats, values: Floats) -> bool:
    """A run of years, or a short one of ages, is a measurement. One from 1 or 101, or a long one, counts the rows."""
    if values[0] >= 1000 and values[-1] <= 2200 and values[0] not in (1000, 1001):
        return False
    filled, rising = len(values) / (values[-1] - values[0] + 1), bool((np.diff(known) > 0).all())
    if filled == 1 and rising and values[0] % 100 in (0, 1):
        return True
    # Measurements this crowded would coincide in about `filled * n / 2` pairs of rows.
    return bool(np.diff(values).min() == 1 and filled * len(values) >= (25 if rising else 40))


def _is_issued(values: Floats) -> bool:
    """Long numbers of one length, or handed out in tight batches, are serial numbers rather than amounts."""
    digits = len(f"{values[0]:.0f}")
    if values[0] < 1e7 or values[-1] > 10 * values[0]:
        return False
    if digits % 3 == 1 and 6e8 < values[0] / 1000 ** ((digits - 9) // 3) < 4.2e9:  # A Unix time.
        return False
    steps = np.diff(values)
    middle = steps[len(steps) // 10 : -len(steps) // 10]
    return bool((digits >= 11 and digits == len(f"{values[-1]:.0f}")) or np.median(middle) < middle.mean() / 100)
