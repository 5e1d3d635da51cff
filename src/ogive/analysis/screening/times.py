"""Time: the parts of dates that are worth a term, and tables that are one series."""

from dataclasses import replace

import numpy as np

from ogive.analysis.screening.ledger import FIRST_LOOK, Ledger, Rank, ranks, words_of
from ogive.core.arrays import Array, Floats
from ogive.core.seeds import stream
from ogive.core.wording import listing
from ogive.data.columns import Factor
from ogive.data.formula.dates import PARTS, first_month, from_text
from ogive.data.formula.syntax import quote
from ogive.data.roles import Assignment

_CLOCK_WORDS = {"t", "time", "date", "year", "yr", "quarter", "month", "week", "day", "period", "timestamp", "hour"}
FEWEST_IN_SERIES = 12
# Each part's cycle in days, and its number of values.
_CYCLES = {"month": (365.25, 12), "weekday": (7.0, 7), "hour": (1.0, 24)}


def find_months(ledger: Ledger) -> None:
    """Text such as 2024-03 or 2024 Q1 is a date."""
    for name in ledger.having("id", "category", "time"):
        column = ledger.table.column(name)
        if not isinstance(column, Factor) or len(column.levels) < 4:
            continue
        if ledger.roles[name].by_presence or not all(first_month(str(level)) for level in column.levels):
            continue
        if ledger.roles[name].role != "time":
            first, *_, last = sorted(column.levels, key=lambda level: first_month(str(level)) or "")
            ledger.roles[name] = Assignment("date", f"periods from {first} to {last}")
        ledger.terms[name], ledger.cycles[name] = (f"as.Date({quote(name)})",), ()
        ledger.mask(name, np.asarray(from_text(column)))


def _is_date(ledger: Ledger, name: str) -> bool:
    return ledger.table.kind(name) == "date" or name in ledger.cycles


def _is_calendar(ledger: Ledger, name: str) -> bool:
    """Whether a column holds dates or years."""
    column = ledger.table.column(name)
    if isinstance(column, Factor):
        return False
    is_years = not column[0] < 1600 and 1600 <= np.nanmin(column) < np.nanmax(column) <= 2100
    return bool(is_years) or _is_date(ledger, name)


def is_clock(ledger: Ledger, name: str) -> bool:
    """Whether a column holds dates or years, or is a number named as a time."""
    if _is_calendar(ledger, name):
        return True
    words = words_of(name) - {"index", "number", "no", "id", "of"}
    return bool(words) and words <= _CLOCK_WORDS and ledger.table.kind(name) == "number"


def find_series(ledger: Ledger) -> None:
    """Validate forward where the rows are steps in time, or are alike where they are next in time."""
    if ledger.time is not None:
        if ledger.time in ledger.keep or _is_calendar(ledger, ledger.time):
            ledger.terms[ledger.time] = ledger.terms_of(ledger.time)
        return
    if ledger.group or ledger.n < FEWEST_IN_SERIES:
        return
    clocks = [name for name in ledger.having("date", "numeric", "id") if is_clock(ledger, name)]
    # A follow-up time is an outcome, however the rows are sorted.
    clocks = [name for name in clocks if name not in ledger.suspects]
    verdicts = {name: _order_of(ledger, name) for name in sorted(clocks, key=lambda name: _precedence(ledger, name))}
    if any(name in ledger.keep and why for name, (why, _) in verdicts.items()):
        return
    for name, (why, is_series) in verdicts.items():
        if is_series:
            ledger.time, ledger.terms[name] = name, ledger.terms_of(name)
            ledger.roles[name] = Assignment("time", f"orders the folds, and is a predictor: {why}")
            text = (
                f"The rows are a series in {name}: {why}. Models are tested on rows later than those they learnt from."
            )
            ledger.say(Rank.FOLDS, text, "use random folds", "keep", name)
            return
    for name in [name for name, (why, _) in verdicts.items() if why][:1]:
        text = f"The folds are random, though {verdicts[name][0]}, so the scores are for the period covered."
        ledger.say(Rank.ENCODING, text, "test on later rows", "time", name)


def note_unnamed_order(ledger: Ledger) -> None:
    """Rows with no time, in which the target and most of the numbers each drift from one row to the next."""
    numbers = ledger.having("numeric")[:20]
    if ledger.time or ledger.group or ledger.response.classes or ledger.n < 20 or not numbers:
        return
    if any(is_clock(ledger, name) for name in (*ledger.having("date", "numeric"), *ledger.keep)):
        return

    def drifts(column: Floats) -> bool:
        rank = ranks(column[:FIRST_LOOK])
        return bool(np.mean(np.diff(rank) ** 2) < 0.2 * rank.var()) and len(np.unique(rank)) > len(rank) / 2

    if drifts(ledger.y) and np.mean([drifts(ledger.numbers(name)) for name in numbers]) > 0.5:
        text = (
            f"{ledger.response.label} and most other columns drift from row to row, as a series in time does. "
            "If it is one, random folds flatter every score."
        )
        counters = [name for name in ledger.having("id") if ledger.table.kind(name) == "number"]
        if rising := [name for name in counters if (np.diff(ledger.numbers(name)) > 0).all()]:
            ledger.say(Rank.FOLDS, text, "test on later rows", "time", rising[0])
        else:
            ledger.say(Rank.FOLDS, f"{text} To test on later rows, add a column of times and name it as the time.")


def is_one_series(ledger: Ledger) -> bool:
    columns = (ledger.numbers(name) for name in ledger.having("date", "numeric") if _is_calendar(ledger, name))
    return any(len(moments := np.unique(column)) == ledger.n and _is_regular(moments) for column in columns)


def _is_regular(moments: Floats) -> bool:
    """Whether most steps are equal, as months and working days nearly are."""
    steps = np.diff(moments)
    return bool(np.mean(np.abs(steps / np.median(steps) - 1) < 0.12) >= 0.7)


def _precedence(ledger: Ledger, name: str) -> tuple[bool, bool, bool]:
    return not _is_date(ledger, name), not _is_calendar(ledger, name), not words_of(name) & _CLOCK_WORDS


def _order_of(ledger: Ledger, name: str) -> tuple[str, bool]:
    """The sign that a column orders the rows, if there is one, and whether it settles the matter."""
    column = ledger.numbers(name)
    times = column[~np.isnan(column)]
    moments, counts = np.unique_counts(times)
    if len(moments) < 4 or len(times) < 0.9 * ledger.n:
        return "", False
    # A row with no time has no place in forward folds, and no row is dropped unasked.
    is_complete, is_regular = len(times) == ledger.n, _is_regular(moments)
    if len(moments) >= 0.98 * len(times) and is_regular:
        return f"each step of {name} has one row", is_complete
    if is_regular and len(moments) >= FEWEST_IN_SERIES and is_complete and (series := _series_of(ledger, name, counts)):
        return f"each {series} has one row for each step of {name}", True
    moves = np.diff(times)
    is_sorted = bool((moves >= 0).all() or (moves <= 0).all()) and counts.max() <= len(times) / 2
    if not (is_sorted or (_is_date(ledger, name) and is_regular)):
        return "", False
    if is_sorted and (finer := _finer_clocks(ledger, name)):
        return f"each step of {listing([name, *finer])} has one row", is_complete
    # Within one time the file's order may mean anything, so those rows are shuffled.
    score = ledger.score[np.lexsort((stream(0, "ties").random(ledger.n), column))]
    likeness = float(score[1:] @ score[:-1]) / len(score)
    # A few years with many rows each are cohorts, such as a car's model year.
    if (_is_date(ledger, name) or counts.mean() <= 5) and likeness > max(0.3, 3.5 / np.sqrt(ledger.n)):
        return f"{ledger.response.label} is alike in rows that are next in time (r = {likeness:.2f})", is_complete
    return (f"the rows are in order of {name}" if is_sorted and _is_calendar(ledger, name) else ""), False


def _series_of(ledger: Ledger, name: str, rows_a_step: Array) -> str:
    """A category whose few levels are each followed over the calendar, as a handful of regions may be."""
    if not _is_calendar(ledger, name):
        return ""
    step = np.unique_inverse(ledger.numbers(name))[1]
    for other in ledger.having("category")[:20]:
        labels = ledger.table.factor(other)
        is_full = 1 < rows_a_step.max() == len(labels.used().levels) <= 1.25 * rows_a_step.mean()
        if is_full and len(np.unique(step * (len(labels.levels) + 1) + labels.codes)) == ledger.n:
            return other
    return ""


def _finer_clocks(ledger: Ledger, name: str) -> list[str]:
    """Columns such as the month and day, which move on from row to row while one such as the year stands still."""
    still, finer = np.diff(ledger.numbers(name)) == 0, list[str]()
    left = [other for other in ledger.having("numeric") if other != name and is_clock(ledger, other)]
    while still.any() and (finer or still.mean() >= 0.5):
        moves = {other: np.diff(ledger.numbers(other)) for other in left if other not in finer}
        rising = [other for other, move in moves.items() if (move[still] >= 0).all() and move[still].any()]
        if not rising:
            return []
        finer.append(rising[0])
        still &= moves[rising[0]] == 0
    return finer


def add_date_parts(ledger: Ledger) -> None:
    used = {}
    for name in ledger.predictors:
        if ledger.roles[name].role not in ("date", "time") or not _is_date(ledger, name):
            continue
        # Keeping a series' date asks for random folds, and for nothing else.
        if name not in ledger.keep or name == ledger.time or _order_of(ledger, name)[1]:
            (itself,), days = ledger.terms_of(name), ledger.numbers(name)
            if parts := _parts(days[~np.isnan(days)], is_forward=ledger.time is not None):
                used[name], ledger.cycles[name] = listing(parts), tuple(parts)
                ledger.terms[name] = (itself, *(f"factor({part}({itself}))" for part in parts))
                reason = f"{ledger.roles[name].reason}; used as a trend and by {used[name]}"
                ledger.roles[name] = replace(ledger.roles[name], reason=reason)
    for name, parts_said in list(used.items())[:2]:
        text = f"{name} is used as a trend, and by its {parts_said}."
        ledger.say(
            Rank.ENCODING,
            text,
            *(() if name == ledger.time or name in ledger.keep else ("use the trend alone", "keep", name)),
        )


def _parts(days: Floats, is_forward: bool) -> list[str]:
    """The parts whose cycle the dates cover, with enough rows for each value. The trend stands for the year."""
    span, parts = float(np.ptp(days)), []
    step = float(np.median(np.diff(np.unique(days))))
    for part, (cycle, size) in _CYCLES.items():
        cycles = 0.9 if part == "month" and not is_forward else 1.9
        # Dates scattered thinly over decades, such as birthdays, have no weekly rhythm to find.
        if span < cycles * cycle or (part == "weekday" and span > 3650 and step > 1.5 and len(days) < span / 7):
            continue
        values = len(np.unique(PARTS[part](days[:: len(days) // 50_000 * 2 + 1])))
        # Monthly dates wander through the week, and summer time moves a midnight by one hour.
        varies = values >= (3 if part == "hour" else 2) and (part != "weekday" or step < 27)
        if varies and len(days) >= (3 if is_forward else 8) * min(values, size):
            parts.append(part)
    return parts
