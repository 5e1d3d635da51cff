"""What each column holds: numbers, dates, booleans or text. Decided per column, never per cell."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.arrays import Array, Mask
from ogive.core.errors import DataError
from ogive.core.wording import listing
from ogive.data.columns import DATE_ORDERS, plain_kind

from .cells import FALSE, TRUE, among, as_text, each, is_text, writable
from .conventions import Conventions
from .dates import Dates, are_day_counts, from_day_counts
from .digest import PLAIN_ROWS, Digest
from .levels import Levels
from .numbers import Numerals, are_codes, are_exact, as_floats, currencies, integers_if_whole
from .options import ReadOptions, option
from .plain import PlainNumbers
from .scans import Scan, are_plainly_codes, best_scan, is_valid, mostly, orders_shown, scan_as
from .words import spelt, strings

KINDS = ("number", "category", "boolean", "date", *DATE_ORDERS)
_CODES = "codes that would lose digits as numbers"
_DECIMAL_COMMA = "decimal comma"


@dataclass(slots=True, kw_only=True)
class Typist:
    """Types the columns of one table, and keeps the notes on what it decided."""

    options: ReadOptions
    rows: Any  # What messages call each row.
    delimiter: str | None = None
    kinds: Mapping[str, str] | None = None
    in_frame: bool = False
    notes: list[str] = field(default_factory=list)
    manners: dict[str, str] = field(default_factory=dict)  # How a column's type was spelled, by its name.
    dayfirst: dict[str, bool] = field(default_factory=dict)  # For the dates that could have had either order.
    unused_orders: set[bool] = field(default_factory=set)  # What the dates that a model does not use prove.
    # For a file read in parts: what stands for each whole column, and what the whole table shows.
    digests: Mapping[str, Digest] = field(default_factory=dict)
    settled: Conventions | None = None

    def type_columns(self, table: pa.Table) -> list[Any]:
        """One NumPy or pandas array for each column."""
        names, columns = table.column_names, table.columns
        typed = {i: self._ready(name, column) for i, (name, column) in enumerate(zip(names, columns, strict=True))}
        texts = {i: as_text(columns[i]) for i, values in typed.items() if values is None}
        if not self.settled:
            self._look_over_unused(table)
        conventions = self.settled or self._conventions()
        found = self._plain(texts, names, conventions)
        typed |= {i: self._numbers(found.pop(i)) for i in list(found)}
        rest = [i for i in texts if typed[i] is None]
        scans = each(lambda i: self._scan(self._levels(names[i], texts[i])), rest, cells=len(table))
        for _, scan in scans:
            conventions.learn(scan)
        typed |= {i: self._convert(*scanned, conventions) for i, scanned in zip(rest, scans, strict=True)}
        return [self._dated(name, values) for name, values in zip(names, typed.values(), strict=True)]

    def digest(self, table: pa.Table) -> dict[str, Digest]:
        """A digest of each of the model's columns that is read from text, in one part of a file."""
        self._look_over_unused(table)
        names = table.column_names
        pairs = enumerate(zip(names, table.columns, strict=True))
        texts = {
            i: as_text(cells) for i, (name, cells) in pairs if self._kind(name) and self._ready(name, cells) is None
        }
        digests: dict[int, Digest] = {}
        for mark in self.options.decimal or ".,":
            tried = {i: cells for i, cells in texts.items() if self._kind(names[i]) == "number" and i not in digests}
            found, _ = PlainNumbers(mark, self.options, proving_rows=PLAIN_ROWS).among(tried)
            digests |= {i: Digest.of_plain(texts[i], values, self.rows) for i, values in found.items()}
        return {
            names[i]: digests.get(i) or Digest.of(*self._scan(self._levels(names[i], cells)), self.rows)
            for i, cells in texts.items()
        }

    def settled_by(self, digests: Mapping[str, Digest]) -> "Typist":
        """Judge whole columns, with any notes and errors. The typist returned reads each part likewise."""
        conventions = self._conventions()
        scans = [self._scan(digest.levels(name, self.options.missing)) for name, digest in digests.items()]
        for _, scan in scans:
            conventions.learn(scan)
        for digest, scanned in zip(digests.values(), scans, strict=True):
            replace(self, rows=digest.rows)._convert(*scanned, conventions)
        return replace(self, digests=digests, settled=conventions)

    def _conventions(self) -> Conventions:
        return Conventions(self.options, self.delimiter, self.in_frame, orders=set(self.unused_orders))

    def _look_over_unused(self, table: pa.Table) -> None:
        """A model's order of day and month must give way to one that any column shows."""
        if self.kinds and DATE_ORDERS.keys() & self.kinds.values():
            for name, column in zip(table.column_names, table.columns, strict=True):
                if name not in self.kinds:
                    self.unused_orders |= orders_shown(column)

    def _plain(self, texts: dict[int, pa.ChunkedArray], names: list[str], conventions: Conventions) -> dict[int, Array]:
        """The columns of bare numbers, with a decimal point or else a decimal comma."""
        plain: dict[int, Array] = {}
        for mark in self.options.decimal or ".,":
            tried = {i: cells for i, cells in texts.items() if i not in plain and self._may_have(names[i], mark)}
            trusted = mark == self.options.decimal or (mark == "." and conventions.trusts_point)
            found, proved = PlainNumbers(mark, self.options, trusted).among(tried)
            conventions.marks.update(mark * proved)
            if mark == ",":
                self.manners |= {names[i]: _DECIMAL_COMMA for i in found}
            plain |= found
        return plain

    def _may_have(self, name: str, mark: str) -> bool:
        """Whether numbers with this mark agree with the model, and with the whole column if this is a part of it."""
        if name in self.digests and (mark == ",") != (_DECIMAL_COMMA in self.manners.get(name, "")):
            return False
        return self._kind(name) in (None, "number")

    def _levels(self, name: str, column: pa.ChunkedArray) -> Levels:
        levels = Levels.of(name, column, self.options.missing)
        return self.digests[name].beside(levels, self.options.missing) if name in self.digests else levels

    def _dated(self, name: str, values: Any) -> Any:
        if self.kinds is not None or self.in_frame or not are_day_counts(name, values):
            return values
        self._note_day_counts(name)
        return from_day_counts(values)

    def _note_day_counts(self, name: str) -> None:
        self.notes.append(f"Column {name!r} has a spreadsheet's day counts, read as dates: 43831 is 1 January 2020.")

    def _kind(self, name: str) -> str | None:
        return plain_kind(self.kinds[name]) if self.kinds is not None and name in self.kinds else None

    def _ready(self, name: str, column: pa.ChunkedArray) -> Any:
        """The column's values if they need no reading from text, else None."""
        kind = self._kind(name)
        if self.kinds is not None and kind is None:
            return strings(as_text(column))
        if is_text(column):
            return None
        held = column.type
        if pa.types.is_boolean(held) and kind in (None, "boolean"):
            return _booleans(pc.fill_null(column, False).to_numpy(), pc.is_null(column).to_numpy())
        if (pa.types.is_timestamp(held) or pa.types.is_date(held)) and kind in (None, "date"):
            return writable(column.cast(pa.timestamp("us"), safe=False))
        if (pa.types.is_floating(held) or pa.types.is_integer(held)) and kind in (None, "number"):
            values = writable(column) if held == pa.int64() else as_floats(column)
            if pa.types.is_floating(held) or are_exact(values):
                return self._numbers(values)
        return None

    def _scan(self, levels: Levels) -> tuple[Levels, Scan]:
        if (kind := self._kind(levels.name)) is not None:
            return levels, scan_as(levels, kind)
        if are_plainly_codes(levels):
            self.manners[levels.name] = _CODES
            return levels, None
        return levels, best_scan(levels)

    def _convert(self, levels: Levels, scan: Scan, conventions: Conventions) -> Any:
        kind = self._kind(levels.name)
        if isinstance(scan, Numerals):
            return self._from_numerals(levels, scan, conventions)
        if isinstance(scan, Dates):
            return self._from_dates(levels, scan, conventions)
        if kind == "boolean" or (kind is None and _are_booleans(levels)):
            lower = pc.ascii_lower(levels.present())
            true, false = among(lower, TRUE), among(lower, FALSE)
            flags = self._spread(levels, np.where(true | false, true, np.nan), ~(true | false), np.nan, "booleans")
            return _booleans(flags == 1, np.isnan(flags))
        return self._words(levels)

    def _from_dates(self, levels: Levels, scan: Dates, conventions: Conventions) -> Any:
        fitted = DATE_ORDERS.get((self.kinds or {}).get(levels.name, ""))
        day_first = conventions.is_day_first(levels, scan, self.rows, fitted)
        if scan.two_way().any() or scan.proved_orders():
            self.dayfirst[levels.name] = day_first
            self.manners[levels.name] = order = "day first" if day_first else "month first"
            if day_first == fitted and self.options.dayfirst is None and not scan.proved_orders():
                self.notes.append(f"Column {levels.name!r} was read with the {order}, as the model's own dates were.")
        if scan.counted.any():
            self._note_day_counts(levels.name)
        moments = scan.day_first if day_first else scan.month_first
        return self._spread(levels, moments, np.isnat(moments), np.datetime64("NaT", "us"), "dates")

    def _from_numerals(self, levels: Levels, scan: Numerals, conventions: Conventions) -> Any:
        text = levels.present().filter(is_valid(scan))
        if self.kinds is None and are_codes(text):
            self.manners[levels.name] = _CODES
            return self._words(levels)
        mark = conventions.decimal_mark(levels, scan, self.rows)
        signs = [] if scan.bare.equals(levels.present()) else currencies(text)
        if len(signs) > 1:
            self.notes.append(f"Column {levels.name!r} mixes {listing(signs)}, which were not converted.")
        if scan.unit:
            self.notes.append(f"Column {levels.name!r} was read as numbers, without the unit {scan.unit!r}.")
        manner = [_DECIMAL_COMMA] * (mark == ",") + ["5% as 0.05"] * bool(scan.percent.any()) + signs
        if manner:
            self.manners[levels.name] = ", ".join(manner)
        values = scan.values(mark)
        return self._numbers(self._spread(levels, values, np.isnan(values), np.nan, "numbers"))

    def _spread(self, levels: Levels, values: Any, unread: Mask, gap: Any, what: str) -> Any:
        """Each row's value, given those of the present levels. Words among them are named."""
        stray = np.zeros(len(levels.text), bool)
        stray[~levels.absent] = unread
        # Strays that training would have read as missing must not stop a file from being scored.
        if stray.any() and self.kinds is not None and not mostly(~unread, levels):
            word = str(levels.text[int(stray.argmax())])
            remedy = "set them to missing" if self.in_frame else f"mark them missing, as in {option('na', word[:40])}"
            raise DataError(
                f"Column {levels.name!r} must hold {what}, as it did for the model, but has "
                f"{levels.cite(stray, self.rows)}. Correct such cells, or {remedy}."
            )
        if (lost := stray | levels.worded_gaps()).any():
            self.notes.append(
                f"Column {levels.name!r} holds {what}, so these were read as missing: {levels.cite(lost, self.rows)}."
            )
        by_level = np.full(len(levels.text), gap)
        by_level[~levels.absent] = values
        return by_level.take(levels.codes)

    def _numbers(self, values: Array) -> Any:
        """Without the values that `na` names, and as integers if all are whole."""
        for spelling in self.options.missing:
            with contextlib.suppress(ValueError):
                values = np.where(values == float(spelling), np.nan, values)
        return integers_if_whole(values)

    def _words(self, levels: Levels) -> Any:
        trained = self.kinds is not None
        missing = levels.blank if self.options.only_blanks_are_missing else levels.missing_among_words(trained=trained)
        if missing.all() and not trained:
            return np.full(len(levels.codes), np.nan)
        if (errors := missing & levels.worded_gaps()).any():
            self.notes.append(
                f"Column {levels.name!r} has error cells, read as missing: {levels.cite(errors, self.rows)}."
            )
        if not trained and (doubted := levels.doubtful_gaps(missing)).any():
            remedy = "" if self.in_frame else " To keep it as a level, give na=[]."
            self.notes.append(f"Column {levels.name!r} has {levels.cite(doubted, self.rows)}, read as missing.{remedy}")
        # New rows are matched against the model's levels, which know better than these rows what case means.
        return spelt(levels, missing, self.notes, merge=not trained)


def _are_booleans(levels: Levels) -> bool:
    if not 0 < (~levels.absent).sum() <= 20:
        return False
    valid = among(pc.ascii_lower(levels.present()), ("true", "false"))
    # True, False and Unknown are three answers.
    return bool(valid.all()) and not levels.worded_gaps()[~among(levels.text, ["None"])].any()


def _booleans(flags: Mask, missing: Mask) -> Any:
    return pd.arrays.BooleanArray(flags.copy(), missing.copy()) if missing.any() else flags.copy()


def require_kinds(kinds: Mapping[str, str] | None) -> None:
    for name, kind in (kinds or {}).items():
        if kind not in KINDS:
            raise DataError(f"Column {name!r} cannot be read as {kind!r}. Use one of {', '.join(KINDS)}.")
