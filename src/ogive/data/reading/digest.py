"""A few cells that stand for a whole column, so that a file too large to hold is judged as one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.arrays import Array, Indices, Mask

from .cells import FALSE, TRUE, among, matches
from .dates import Dates
from .levels import Levels, is_capital_code, is_symbol
from .numbers import Numerals, currency_of, unit_of
from .plain import proof_of
from .scans import Scan

# More than any rule of typing counts up to.
_KEPT_OF_A_SORT = 30
PLAIN_ROWS = 100


@dataclass(frozen=True, slots=True)
class Digest:
    """Some texts of each sort that the rules of typing tell apart, each with its first row and a count.

    The counts of a sort add up to its cells in the column. Digests of successive rows merge.
    """

    text: pa.Array
    sorts: pa.Array
    rows: Indices
    counts: Indices

    @classmethod
    def of(cls, levels: Levels, scan: Scan, rows: Indices) -> "Digest":
        return cls._sorted(levels, _sorts(levels.present(), scan), rows)

    @classmethod
    def of_plain(cls, column: pa.ChunkedArray, values: Array, rows: Indices) -> "Digest":
        """For bare numbers, whose first rows show any decimal mark. The rest need only be counted."""
        levels = Levels.of("", column.slice(0, PLAIN_ROWS), ())
        if (present := np.flatnonzero(~levels.absent)).size < _KEPT_OF_A_SORT:
            levels = Levels.of("", column, ())
        else:
            levels.counts[present[-1]] += np.isfinite(values[PLAIN_ROWS:]).sum()
        return cls._sorted(levels, _labels([matches(levels.present(), proof_of(mark)) for mark in ".,"]), rows)

    @classmethod
    def _sorted(cls, levels: Levels, sorts: pa.Array, rows: Indices) -> "Digest":
        first = np.empty(len(levels.text), np.int64)
        first[levels.codes[::-1]] = rows[: len(levels.codes)][::-1]
        # Each spelling of "missing" is a sort of its own.
        sorts = pc.replace_with_mask(levels.text, pa.array(~levels.absent), sorts.cast(levels.text.type))
        return cls(levels.text, sorts, first, levels.counts)._thinned()

    def levels(self, name: str, missing: Sequence[str]) -> Levels:
        return Levels.counted(name, self.text, np.arange(len(self.text)), self.counts, missing)

    def beside(self, part: Levels, missing: Sequence[str]) -> Levels:
        """The levels of some rows, among the whole column's texts and with its counts."""
        text, counts = pa.concat_arrays([self.text, part.text]), np.append(self.counts, 0 * part.counts)
        return Levels.counted(part.name, text, part.codes + len(self.text), counts, missing)

    def then(self, later: "Digest") -> "Digest":
        return Digest(
            pa.concat_arrays([self.text, later.text]),
            pa.concat_arrays([self.sorts, later.sorts]),
            np.concatenate([self.rows, later.rows]),
            np.concatenate([self.counts, later.counts]),
        )._thinned()

    def _thinned(self) -> "Digest":
        texts, sorts = (pc.dictionary_encode(values).indices.to_numpy() for values in (self.text, self.sorts))
        firsts = np.unique(texts, return_index=True)[1]
        target = firsts.copy()  # Which entry takes over each distinct text's count.
        for sort in np.unique(sorts):
            members = np.flatnonzero(sorts[firsts] == sort)
            target[members[_KEPT_OF_A_SORT:]] = firsts[members[_KEPT_OF_A_SORT - 1 : _KEPT_OF_A_SORT]]
        kept = np.unique(target)
        counts = np.bincount(target[texts], self.counts).astype(np.int64)
        return Digest(self.text.take(kept), self.sorts.take(kept), self.rows[kept], counts[kept])


def _sorts(text: pa.Array, scan: Scan) -> pa.Array:
    """A label for each text, equal for those that the rules cannot tell apart."""
    if isinstance(scan, Numerals):
        marks = _labels([*scan.valid.values(), scan.percent, matches(text, r".*\..*"), matches(text, ".*,.*")])
        signs = (found.cast(pa.string()) for found in (currency_of(text), unit_of(scan.bare), unit_of(text)))
        return pc.binary_join_element_wise(marks, *signs, ":", null_handling="replace")
    if isinstance(scan, Dates):
        orders = [np.isnat(scan.day_first), np.isnat(scan.month_first), scan.two_way()]
        return _labels([*orders, scan.counted, matches(text, r"\d+\..*")])
    return _labels([is_symbol(text), is_capital_code(text), among(pc.ascii_lower(text), TRUE + FALSE)])


def _labels(flags: Sequence[Mask]) -> pa.Array:
    return pa.array(np.packbits(flags, axis=0)[0]).cast(pa.string())
