"""A text column as its distinct values, and which of them mean that nothing was recorded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.arrays import Indices, Mask

from .cells import among, mask, matches
from .options import MOST_CITED, first_of, quote

MANY_LEVELS = 50_000
ERROR_CELLS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
# Case counts among words: `Na` is sodium and `Nan` a name.
_MISSING_AMONG_WORDS = ("N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N", "n.a.")
_SYMBOLS = ("-", "--", "---", "–", "—", ".", "..", "...", "?")
_MISSING_WORDS = ("none", "nil", "missing", "unknown", *map(str.lower, ERROR_CELLS))
PLAIN_GAPS = ("NA", *_MISSING_AMONG_WORDS, *_SYMBOLS)  # Missing among numbers, with no need of a note.
MISSING_AMONG_VALUES = ("na", "n.a", "n/d", *map(str.lower, _MISSING_AMONG_WORDS), *_SYMBOLS, *_MISSING_WORDS)


@dataclass(frozen=True, slots=True)
class Levels:
    """Judging each distinct text once is what keeps typing fast."""

    name: str
    text: pa.Array  # Trimmed, so two may be equal.
    codes: Any  # Each row's position in `text`.
    counts: Indices
    blank: Mask  # Empty, or named by the `na` option.
    absent: Mask  # Blank, or a spelling of "missing" beside numbers, dates or booleans.
    cells: pa.ChunkedArray | None = None  # The column itself, unless `text` spells some of it otherwise.

    @classmethod
    def of(cls, name: str, column: pa.ChunkedArray, missing: Sequence[str]) -> "Levels":
        spelt, codes = _distinct(column)
        text = pc.utf8_trim_whitespace(filled := spelt.fill_null("") if spelt.null_count else spelt)
        if pc.any(pc.starts_with(text, '="')).as_py():  # How exports shield a code's zeros from Excel.
            text = pc.replace_substring_regex(text, '^="([^"]*)"$', r"\1")
        levels = cls.counted(name, text, codes, np.bincount(codes, minlength=len(text)), missing)
        return replace(levels, cells=column) if text.equals(filled) else levels

    @classmethod
    def counted(cls, name: str, text: pa.Array, codes: Any, counts: Indices, missing: Sequence[str]) -> "Levels":
        sizes = pc.binary_length(text).to_numpy()
        blank = among(text, ["", *missing]) if missing else sizes == 0
        absent, short = blank.copy(), sizes <= 8
        absent[short] |= among(pc.ascii_lower(text.filter(short)), MISSING_AMONG_VALUES)
        return cls(name, text, codes, counts, blank, absent)

    def spelt_as(self, text: pa.Array) -> pa.Array | pa.ChunkedArray:
        """Each row's entry in `text`, which is these levels with some respelt or made null."""
        if self.cells is not None:
            gaps = mask(text.is_null())
            if self.counts[gaps].sum() == self.cells.null_count and pc.all(pc.equal(text, self.text)).as_py():
                return self.cells
        return text.take(self.codes)

    def present(self) -> pa.Array:
        return self.text.filter(~self.absent) if self.absent.any() else self.text

    def worded_gaps(self) -> Mask:
        """Missing values whose spelling may have meant something, and so deserves a note."""
        worded = self.absent & ~self.blank
        if worded.any():
            worded[worded] = among(pc.ascii_lower(self.text.filter(worded)), _MISSING_WORDS)
        return worded

    def missing_among_words(self, *, trained: bool) -> Mask:
        """The missing values if these are categories. With `trained`, they are new rows for a model."""
        if not (self.absent & ~self.blank).any():
            return self.blank
        missing = self.blank | among(self.text, _MISSING_AMONG_WORDS + ERROR_CELLS)
        others, counts = self.present(), self.counts[~self.absent]
        # Beside `+` or a grade such as `A-`, a dash is a level too.
        if (
            (dashes := among(self.text, _SYMBOLS)).any()
            and not is_symbol(others).any()
            and (len(others) or not trained)
        ):
            missing |= dashes
        if (na := among(self.text, ["NA"])).any() and not _na_is_a_code(others, counts, trained=trained):
            missing |= na
        return missing

    def doubtful_gaps(self, missing: Mask) -> Mask:
        """`NA` taken as missing although a tenth of the other rows are codes just like it."""
        if (na := missing & ~self.blank).any():
            na &= among(self.text, ["NA"])
        if not na.any():
            return na
        counts = self.counts[~self.absent]
        return na & bool(10 * counts[matches(self.present(), "[A-Z]{2}")].sum() > counts.sum())

    def cite(self, chosen: Mask, rows: Sequence[Any]) -> str:
        """The first few chosen cells, each with its row."""
        positions = np.flatnonzero(chosen[self.codes])
        shown = [f"{quote(str(self.text[self.codes[i]]))} in row {rows[i]}" for i in positions[:MOST_CITED]]
        return first_of(int(self.counts[chosen].sum()), shown)


def is_symbol(text: pa.Array) -> Mask:
    return matches(text, r"[^\pL\pN]+")


def is_capital_code(text: pa.Array) -> Mask:
    return matches(text, "[A-Z]{2,5}") & ~among(text, ["YES", "TRUE", "FALSE"])


def _na_is_a_code(others: pa.Array, counts: Indices, *, trained: bool) -> bool:
    """Namibia among countries, or North America among regions. Rows vote, so that a slip changes nothing."""
    capitals = is_capital_code(others)
    several = capitals.all() or len(pc.unique(others.filter(capitals))) > 1  # One acronym among words is no code list.
    mostly_capitals = bool(several and 2 * counts[capitals].sum() > counts.sum())
    if trained:  # A few new rows show little, so only other words count against it.
        return not len(others) or mostly_capitals
    return mostly_capitals and bool(matches(others, "[A-Z]{2}").any())


def _distinct(column: pa.ChunkedArray) -> tuple[pa.Array, Indices]:
    """The texts, each once unless nearly all differ, and each row's position among them."""
    if not len(column) or _is_free_text(column):
        return column.cast(pa.large_string()).combine_chunks(), np.arange(len(column))
    chunks = pc.dictionary_encode(column, null_encoding="encode").chunks
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in chunks], dtype=np.int64)
    return chunks[-1].dictionary.cast(pa.large_string()), codes


def _is_free_text(column: pa.ChunkedArray) -> bool:
    """Whether so many cells differ that finding the distinct ones would cost more than it saves."""
    if len(column) <= 2 * MANY_LEVELS:
        return False
    heads = (column.slice(0, size) for size in (2000, MANY_LEVELS * 10 // 9 + 1))
    return all(len(pc.unique(head)) > 0.9 * len(head) for head in heads)
