"""Settling `1,234` and `03/04/2020`: by the option, then the column, then the rest of the table, then a model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive.core.arrays import Mask
from ogive.core.errors import DataError

from .cells import matches
from .dates import Dates
from .levels import Levels
from .numbers import Numerals
from .options import ReadOptions, option, quote
from .scans import Scan


@dataclass(frozen=True, slots=True)
class Conventions:
    options: ReadOptions
    delimiter: str | None
    in_frame: bool
    marks: set[str] = field(default_factory=set)
    orders: set[bool] = field(default_factory=set)

    @property
    def trusts_point(self) -> bool:
        """Whether a lone point is a decimal point whatever other columns do."""
        return self.options.decimal == "." or self.delimiter in (None, ",")

    def learn(self, scan: Scan) -> None:
        if isinstance(scan, Numerals):
            self.marks.update(scan.proved_marks())
        elif isinstance(scan, Dates):
            self.orders.update(scan.proved_orders())

    def decimal_mark(self, levels: Levels, scan: Numerals, rows: Any) -> str:
        own = scan.proved_marks()
        marks = (option("decimal", "."), option("decimal", ","))
        if (given := self.options.decimal) is not None:
            if own and given not in own:
                raise DataError(
                    f"Column {levels.name!r} has {_cite(levels, ~scan.valid[given], rows)}, which decimal="
                    f"{given!r} does not fit. Leave the option out, or correct the column."
                )
            return given
        if len(own) == 2:
            rarer = min((~scan.valid[mark] for mark in ".,"), key=np.count_nonzero)
            raise DataError(
                f"Column {levels.name!r} mixes decimal points and commas: it has "
                f"{_cite(levels, rarer, rows)}. "
                f"Correct those cells{self._or(*marks)}."
            )
        if own or (example := scan.two_way()) is None:
            return own.pop() if own else "."
        if "." in example and (self.trusts_point or (self.delimiter != ";" and "," not in self.marks)):
            return "."
        if len(self.marks) == 1:
            return next(iter(self.marks))
        if self.trusts_point:
            return "."
        raise DataError(
            f"Column {levels.name!r} has numbers such as {quote(example)}, and nothing shows whether that "
            f"mark starts the decimals or groups the thousands. Say which, with {marks[0]} or {marks[1]}."
        )

    def is_day_first(self, levels: Levels, scan: Dates, rows: Any, fitted: bool | None) -> bool:
        """`fitted` is the order that the column had for a model, if these are new rows."""
        own = scan.proved_orders()
        choices = ("dayfirst=True (--dayfirst)", "dayfirst=False (--no-dayfirst)")
        if (given := self.options.dayfirst) is not None:
            if own and given not in own:
                unread = np.isnat(scan.day_first if given else scan.month_first)
                raise DataError(
                    f"Column {levels.name!r} has {_cite(levels, unread, rows)}, which dayfirst={given} does "
                    "not fit. Leave the option out, or correct the column."
                )
            return given
        if len(own) == 2:
            rarer = min(np.isnat(scan.day_first), np.isnat(scan.month_first), key=np.count_nonzero)
            raise DataError(
                f"Column {levels.name!r} mixes day-first and month-first dates: it has "
                f"{_cite(levels, rarer, rows)}. Correct those cells{self._or(*choices)}."
            )
        if own or not (two_way := scan.two_way()).any():
            return True in own
        examples = levels.present().filter(two_way)
        if matches(examples, r"\d+\..*").all():
            return True  # Where dates are written with points, the day comes first.
        if len(self.orders) == 1:
            return True in self.orders
        if fitted is not None:
            return fitted
        remedy = (
            "Convert it first, with pandas.to_datetime(column, dayfirst=True or False)"
            if self.in_frame
            else f"Say which, with {choices[0]} or {choices[1]}"
        )
        raise DataError(
            f"Column {levels.name!r} has dates such as {quote(str(examples[0]))}, and nothing shows whether "
            f"the day or the month comes first. {remedy}."
        )

    def _or(self, first: str, second: str) -> str:
        return "" if self.in_frame else f", or have one sort read as missing with {first} or {second}"


def _cite(levels: Levels, among_present: Mask, rows: Any) -> str:
    chosen = np.zeros(len(levels.text), bool)
    chosen[~levels.absent] = among_present
    return levels.cite(chosen, rows)
