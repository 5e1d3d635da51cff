"""A text column as its distinct values, and which of them mean that nothing was recorded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import Integers, Mask, among, matches
from .options import listing, quote

ERROR_CELLS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
# Case counts among words: `Na` is sodium and `Nan` a name.
_MISSING_AMONG_WORDS = ("N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N", "n.a.")
_SYMBOLS = ("-", "--", "---", "–", "—", ".", "..", "...", "?")
_MISSING_WORDS = ("none", "nil", "missing", "unknown", *map(str.lower, ERROR_CELLS))
MISSING_AMONG_VALUES = ("na", "n.a", "n/d", *map(str.lower, _MISSING_AMONG_WORDS), *_SYMBOLS, *_MISSING_WORDS)


@dataclass(frozen=True, slots=True)
class Levels:
    """Judging each distinct text once is what keeps typing fast."""

    name: str
    text: pa.Array  # Trimmed, so two may be equal.
    codes: Any  # Each row's position in `text`.
    counts: Integers
    blank: Mask  # Empty, or named by the `na` option.
    absent: Mask  # Blank, or a spelling of "missing" beside numbers, dates or booleans.

    @classmethod
    def of(cls, name: str, column: pa.ChunkedArray, missing: Sequence[str]) -> "Levels":
        whole = column.cast(pa.large_string())
        encoded = pc.dictionary_encode(pc.fill_null(whole, "") if whole.null_count else whole).combine_chunks()
        text, codes = pc.utf8_trim_whitespace(encoded.dictionary), encoded.indices.to_numpy()
        blank = among(text, ["", *missing])
        absent, short = blank.copy(), pc.binary_length(text).to_numpy() <= 8
        absent[short] |= among(pc.ascii_lower(text.filter(short)), MISSING_AMONG_VALUES)
        return cls(name, text, codes, np.bincount(codes, minlength=len(text)), blank, absent)

    def present(self) -> pa.Array:
        return self.text.filter(~self.absent)

    def worded_gaps(self) -> Mask:
        """Missing values whose spelling may have meant something, and so deserves a note."""
        worded = self.absent & ~self.blank
        worded[worded] = among(pc.ascii_lower(self.text.filter(worded)), _MISSING_WORDS)
        return worded

    def missing_among_words(self, *, trained: bool) -> Mask:
        """The missing values if these are categories. With `trained`, they are new rows for a model."""
        if not (self.absent & ~self.blank).any():
            return self.blank
        missing = self.blank | among(self.text, _MISSING_AMONG_WORDS + ERROR_CELLS)
        others = self.present()
        # Beside `+` or a grade such as `A-`, a dash is a level too.
        if not matches(others, r"[^\pL\pN]+").any() and (len(others) or not trained):
            missing |= among(self.text, _SYMBOLS)
        if not _na_is_a_code(others, trained=trained):
            missing |= among(self.text, ["NA"])
        return missing

    def cite(self, chosen: Mask, rows: Sequence[Any]) -> str:
        """The first few chosen cells, each with its row."""
        positions = np.flatnonzero(chosen[self.codes])
        shown = [f"{quote(str(self.text[self.codes[i]]))} in row {rows[i]}" for i in positions[:5]]
        return listing(shown, positions.size)


def _na_is_a_code(others: pa.Array, *, trained: bool) -> bool:
    """Namibia among countries, or North America among regions."""
    capitals = matches(others, "[A-Z]{2,5}") & ~among(others, ["YES", "TRUE", "FALSE"])
    if trained:  # A few new rows show little, so only other words count against it.
        return not len(others) or bool(2 * capitals.sum() > len(others))
    return bool(matches(others, "[A-Z]{2}").any() and capitals.mean() >= 0.8)
