"""Values that cannot be what they seem: infinities, stand-ins for missing, slips and far outliers."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy import special

from ogive.analysis.notices import Notice
from ogive.analysis.screening.ledger import MOST_OF_A_KIND, Ledger, Rank
from ogive.core.arrays import Floats, Indices, Mask
from ogive.core.wording import compact, count, date, listing
from ogive.data.formula.syntax import quote
from ogive.data.roles import is_whole, natural_role
from ogive.data.table import Table
from ogive.data.variables import require_workable

_NINES = [10.0**digits - 1 for digits in range(2, 10)]
_HIGH = frozenset(
    [*_NINES, *(nines - less for nines in _NINES[:3] for less in (1, 2)), 99.9, 99.99, 999.9, 999.99, 9999.9]
)
_LOW = frozenset([-1.0, -7.0, -8.0, -9.0, -88.0, -888.0, *(-value for value in _HIGH)])
# Fixed, so that an answer never depends on the day it is asked for.
LATEST_YEAR = 2100
MOST_OUTLIERS, TAIL = 5, 20


def without_infinities(table: Table, target: str | None) -> tuple[Table, list[Notice]]:
    """Infinite predictors become missing, as they will when the model predicts."""
    table.encode_together(list(table.names))
    names = [name for name in table.names if name != target and table.kind(name) == "number"]
    found = {name: cells for name in names if (cells := np.isinf(table.numbers(name, "screening"))).any()}
    total = count(sum(map(np.count_nonzero, found.values())), "infinite value")
    return blanked(table, found), [Notice(f"{listing(found)}: {total} counted as missing.")] if found else []


def blanked(table: Table, cells: dict[str, Mask]) -> Table:
    if not cells:
        return table
    frame = table.frame().copy(deep=False)
    for name, blank in cells.items():
        frame[name] = np.where(blank, np.nan, table.numbers(name, "screening"))
    return Table(frame)


def sentinels(column: Floats) -> list[float]:
    """Numbers such as -999 and 9999 that stand well clear of everything else in a column."""
    low, high = np.fmin.reduce(column), np.fmax.reduce(column)
    if low not in _LOW and high not in _HIGH:
        return []
    values, counts = np.unique_counts(column[~np.isnan(column)])
    first, last = 0, len(values)
    while first < last and values[first] in _LOW and values[first] - low <= 2:
        first += 1
    while last > first and values[last - 1] in _HIGH and high - values[last - 1] <= 2:
        last -= 1
    rest = values[first:last]
    if len(rest) < 2:
        return []
    span, found = rest[-1] - rest[0], list[float]()
    if first:
        gap, rows = rest[0] - values[first - 1], counts[:first].sum()
        # A small negative number passes only as a heap, or far off, beside values that are never negative.
        apart = gap > span / 2 or (len(rest) >= 10 and rows > 5 * counts[first : first + 5].max())
        if (low < -90 and gap > span) or (rest[0] >= 0 and (low < -90 or (rows > 2 and apart and gap + span > 5))):
            found += values[:first].tolist()
    if last < len(values) and values[last] - rest[-1] > span and (high > 900 or counts[last:].sum() > 1):
        found += values[last:].tolist()
    return found


def sentinel_phrase(column: Floats, codes: list[float]) -> str:
    coded = np.isin(column, codes)
    rest, shown = column[~coded], listing((compact(code, 9) for code in codes), joiner="or")
    others = f"{compact(np.nanmin(rest))} to {compact(np.nanmax(rest))}"
    return f"is {shown} in {count(int(coded.sum()), 'row')}, and otherwise from {others}"


def sentinel_notice(name: str, column: Floats, codes: list[float]) -> Notice:
    shown = listing(compact(code, 9) for code in codes)
    text = f"{name} {sentinel_phrase(column, codes)}, so {shown} {'are' if codes[1:] else 'is'} taken to mean missing."
    return Notice(text, f"use {shown} as written", "keep", (name,))


def without_sentinels(table: Table, names: Iterable[str]) -> tuple[Table, list[Notice]]:
    """Stand-ins for missing become missing, in those of the named columns that hold numbers."""
    found, notices = {}, []
    for name in (name for name in names if table.n and table.kind(name) == "number"):
        if codes := sentinels(column := table.numbers(name, "screening")):
            found[name] = np.isin(column, codes)
            notices.append(sentinel_notice(name, column, codes))
    return blanked(table, found), notices


def mask_sentinels(ledger: Ledger) -> None:
    found = {}
    for name in ledger.having("numeric"):
        column = ledger.numbers(name)
        require_workable(name, float(np.fmin.reduce(column)), float(np.fmax.reduce(column)))
        if name not in ledger.keep and (codes := sentinels(column)):
            found[name], listed = (column, codes), ", ".join(f"{code:.15g}" for code in codes)
            ledger.mask(name, np.where(np.isin(column, codes), np.nan, column))
            ledger.terms[name] = (f"na_if({quote(name)}, {listed if len(codes) == 1 else f'c({listed})'})",)
            role = natural_role(ledger.table, name)
            ledger.roles[name] = replace(role, reason=f"{role.reason}, counting {listed} as missing")
    if len(found) > MOST_OF_A_KIND:
        first = next(iter(found))
        example = f"For example, {first} {sentinel_phrase(*found[first])}."
        text = f"{listing(found, most=4)} hold numbers taken to mean missing. {example}"
        ledger.say(Rank.VALUES, text, f"use {first} as written", "keep", first)
    else:
        ledger.notices += [(Rank.VALUES, sentinel_notice(name, *coded)) for name, coded in found.items()]


def query_impossible(ledger: Ledger) -> None:
    """Values that look like slips. What they should be is unknown, so they are named and left alone."""
    said = 0
    for name in ledger.having("numeric", "date", "target"):
        if ledger.table.kind(name) not in ("number", "date") or ledger.n < 20:
            continue
        column, is_date = ledger.numbers(name), ledger.table.kind(name) == "date"
        odd, why = _odd_dates(column) if is_date else _odd_numbers(column)
        if odd is None:
            continue
        rows = np.flatnonzero(odd)
        values = listing(map(date if is_date else compact, np.unique(column[rows])), most=3, joiner="or")
        doubt = f"{values} in {ledger.rows_named(rows)}, {why}"
        ledger.roles[name] = replace(ledger.roles[name], reason=f"{ledger.roles[name].reason}; doubtful: {doubt}")
        if (said := said + 1) <= MOST_OF_A_KIND:
            ledger.say(Rank.VALUES, f"{name} is {doubt}. Such values are used as written: correct any slip.")


def _odd_dates(days: Floats) -> tuple[Mask | None, str]:
    low, high = np.nanquantile(days, [0.05, 0.95])
    reach = max(3 * (high - low), 20 * 365.25)
    odd = (days < low - reach) | (days > high + reach)
    return (odd, "decades from the other dates") if odd.any() else (None, "")


def _odd_numbers(column: Floats) -> tuple[Mask | None, str]:
    lowest, highest = np.fmin.reduce(column), np.fmax.reduce(column)
    # Where many of the first rows are negative, none of the slips below can be told.
    if (lowest > 0 and highest < 1800) or np.count_nonzero(column[:40] < 0) > 4:
        return None, ""
    known = column[~np.isnan(column)]
    known = np.sort(known[:: len(known) // 20_000 + 1])
    low, quarter, middle, upper, high = known[(np.array([0.03, 0.25, 0.5, 0.75, 0.97]) * len(known)).astype(int)]
    if 1800 <= low < high <= 2040 and middle >= 1900 and is_whole(column):
        odd = (column > max(LATEST_YEAR, high + (high - low))) | (column < 1000)
        return (odd, "which is impossible if these are years") if odd.any() else (None, "")
    if lowest > 0 or low < 0 or quarter == upper:
        return None, ""
    positive, spread = column[column > 0], upper - quarter
    if len(positive) < max(20, 0.9 * np.count_nonzero(~np.isnan(column))) or len(np.unique(known)) < 10:
        return None, ""
    # The lower tail of a measurement that can be negative runs on through zero, with no break before it.
    floor = positive.min()
    tail = np.partition(positive, 9)[9] - floor
    if lowest < 0 and floor - column[column < 0].max() > max(3 * tail, spread / 2) and (column == 0).sum() == 0:
        return column < 0, f"though it is otherwise at least {compact(floor)}"
    if lowest == 0 and floor > max(spread, 1.5 * tail, 3 * np.diff(np.unique(known)).min()) and middle > 2.5 * spread:
        return column == 0, f"though it is otherwise at least {compact(floor)}, so 0 may mean missing"
    return None, ""


def note_far_targets(ledger: Ledger) -> None:
    if ledger.response.classes or ledger.n < 25 or "doubtful" in ledger.roles[ledger.response.label].reason:
        return
    show = date if ledger.table.kind(ledger.response.label) == "date" else compact
    for sign, side, limit in ((1, "above", "at most"), (-1, "below", "at least")):
        if len(rows := _far_above(sign * ledger.y)):
            values, edge = listing(map(show, ledger.y[rows])), sign * np.delete(sign * ledger.y, rows).max()
            text = f"{ledger.response.label} is {values} in {ledger.rows_named(rows)}, far {side} the rest"
            ledger.say(Rank.TARGET, f"{text} ({limit} {show(edge)}). Such rows are kept, but can sway every score.")


def _far_above(y: Floats) -> Indices:
    """The few rows beyond a gap that is too wide for the tail below it, however heavy that is."""
    size = min(MOST_OUTLIERS + TAIL + 1, len(y) // 2)
    top = np.argpartition(-y, size)[:size]
    top = top[np.lexsort((top, -y[top]))]
    quarter, middle, upper = np.quantile(y, [0.25, 0.5, 0.75])
    spread, above = upper - quarter, y[top] - middle
    if spread == 0:
        return top[:0]
    # Rényi (1953): in a Pareto tail, the kth gap between logs, times k, is exponential with one mean for all k.
    gaps = -np.diff(np.log(above + 3 * spread)) * np.arange(1, size)
    for k in range(min(MOST_OUTLIERS, len(y) // 20), 0, -1):
        below = gaps[k:]
        is_rare = below.sum() > 0 and special.fdtrc(2 * k, 2 * len(below), gaps[:k].mean() / below.mean()) < 0.001
        if is_rare and above[k - 1] > max(3.5 * spread, 1.5 * above[k]):
            return top[:k]
    return top[:0]
