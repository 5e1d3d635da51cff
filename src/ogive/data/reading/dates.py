"""Dates and times as people write them."""

import contextlib
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ogive.core.arrays import Floats, Mask

from .cells import mask, matches

Moments = NDArray[np.datetime64]

# Spreadsheets count days from the end of 1899. These run from 1927 to 2091.
DAY_COUNT = r"[1-6]\d{4}(?:[.,]\d+)?"
_DAY_ZERO = np.datetime64("1899-12-30", "us")
_DATE_NAME = re.compile(r"(?:\b|_)(?i:date|datum|fecha|dob|birthdate)(?:\b|_)|[a-z]Date\b")
_COUNT_NAME = re.compile(r"(?i)to.?date|days|count|key|(?:\b|_)id\b")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    "(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:t|,?\pZ+)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?\pZ?(?P<half>am|pm)?"
    r" ?(?:z|utc|gmt|(?P<zone_hour>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
# `one` and `two` are day and month, in an order that the column has to settle.
_FORMS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    rf"(?P<one>\d\d?)[-/](?P<two>\d\d?)[-/]{_YEAR}",
    r"(?P<one>\d\d?)\. ?(?P<two>\d\d?)\. ?(?P<year>\d{4})",
    r"(?P<one>\d\d)\.(?P<two>\d\d)\.(?P<year>\d\d)",
    rf"{_DAY}[- /]?{_MONTH}[- /,]*{_YEAR}",
    rf"{_MONTH}[- ]{_DAY}(?:, ?|[- ]){_YEAR}",
)
# True of every date and of few other texts, and far quicker to ask than a scan.
MAY_BE_DATE = re.compile(rf"(?i){_WEEKDAY}(?:\d|{'|'.join(_MONTHS)}).*\d\d", re.DOTALL)
_FIELDS = ("year", "month", "day", "one", "two", "hour", "minute", "second", "zone_hour", "zone_minute")
_NOT_A_TIME = np.datetime64("NaT", "us")


@dataclass(frozen=True, slots=True)
class Dates:
    """Distinct texts as moments, read day first and month first. NaT where a text is no date that way."""

    day_first: Moments
    month_first: Moments
    counted: Mask  # Which are a spreadsheet's day counts.

    @classmethod
    def scan(cls, text: pa.Array) -> "Dates":
        if (moments := _iso(text)) is not None:
            return cls(moments, moments, np.zeros(len(text), bool))
        parts = _parts(pc.utf8_lower(text))
        fixed = np.isnan(parts["one"])
        day_first, month_first = (
            _moments(parts, np.where(fixed, parts["month"], parts[month]), np.where(fixed, parts["day"], parts[day]))
            for day, month in (("one", "two"), ("two", "one"))
        )
        if (counted := matches(text, DAY_COUNT)).any():
            days = pc.replace_substring(text.filter(counted), ",", ".").cast(pa.float64())
            day_first[counted] = month_first[counted] = from_day_counts(days.to_numpy())
        return cls(day_first, month_first, counted)

    @property
    def valid(self) -> Mask:
        return ~(np.isnat(self.day_first) & np.isnat(self.month_first))

    def proved_orders(self) -> set[bool]:
        """The values of `dayfirst` without which some text is no date."""
        no_day, no_month = np.isnat(self.day_first), np.isnat(self.month_first)
        return {first for first, only in ((True, no_month & ~no_day), (False, no_day & ~no_month)) if only.any()}

    def two_way(self) -> Mask:
        differ: Mask = self.day_first != self.month_first
        return differ & ~np.isnat(self.day_first) & ~np.isnat(self.month_first)


def are_day_counts(name: str, values: Any) -> bool:
    """Whether a column is named as a date, and its numbers all fall from 1970 to 2050 as a spreadsheet's."""
    if values.dtype.kind not in "if" or not _DATE_NAME.search(name) or _COUNT_NAME.search(name):
        return False
    days = values[~np.isnan(values)]
    return bool(days.size and days.min() >= 25_569 and days.max() < 55_154)


def from_day_counts(days: Floats) -> Moments:
    """To the second, which is about all that a fraction of a day keeps when saved."""
    seconds = np.round(np.nan_to_num(days) * 86_400).astype(np.int64).astype("timedelta64[s]")
    return np.where(np.isnan(days), _NOT_A_TIME, _DAY_ZERO + seconds)


def _iso(text: pa.Array) -> Moments | None:
    for unit in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with contextlib.suppress(pa.ArrowInvalid):
            text[:1].cast(unit)  # A cast that fails is slow, so one text goes first.
            return np.array(text.cast(unit).to_numpy(zero_copy_only=False), "datetime64[us]")
    return None


def _parts(text: pa.Array) -> dict[str, Floats]:
    parts = {name: np.full(len(text), np.nan) for name in _FIELDS}
    for form in _FORMS:
        pattern = _WEEKDAY + form + _TIME
        if not (found := matches(text, pattern)).any():
            continue
        groups = pc.extract_regex(text.filter(found), f"^{pattern}$")
        for name in set(_FIELDS) & set(groups.type.names):
            digits = groups.field(name)
            digits = pc.if_else(pc.equal(digits, ""), None, digits)
            parts[name][found] = digits.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if "name" in groups.type.names:
            stem = pc.utf8_slice_codeunits(groups.field("name"), 0, 3)
            parts["month"][found] = pc.index_in(stem, value_set=pa.array(_MONTHS)).to_numpy() + 1
        hour, half = parts["hour"][found], groups.field("half")
        on_the_clock = hour % 12 + 12 * mask(pc.equal(half, "pm"))
        parts["hour"][found] = np.where(mask(pc.equal(half, "")), hour, on_the_clock)
    year = parts["year"]
    parts["year"] = np.where(year < 69, year + 2000, np.where(year < 100, year + 1900, year))  # As POSIX does.
    return parts


def _moments(parts: dict[str, Floats], month: Floats, day: Floats) -> Moments:
    hour, minute, second, zone_hour, zone_minute = (np.nan_to_num(parts[name]) for name in _FIELDS[5:])
    months = np.nan_to_num((parts["year"] - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + np.nan_to_num(day - 1).astype(np.int64)
    valid = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    valid &= (hour < 24) & (minute < 60) & (second < 61)
    minutes = (hour - zone_hour) * 60 + minute - np.copysign(zone_minute, zone_hour)
    clock = np.round((minutes * 60 + second) * 1e6).astype(np.int64).astype("timedelta64[us]")
    return np.where(valid, days + clock, _NOT_A_TIME)
