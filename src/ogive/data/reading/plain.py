"""Columns of bare numbers, which Arrow converts outright. Whatever needs judgement is left for the full rules."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.arrays import Array

from .cells import among, each, matches, stacked, writable
from .levels import PLAIN_GAPS
from .numbers import EXACT_INTEGERS, POWER, are_exact, zero_padded
from .options import ReadOptions

_SCREENED_ROWS = 16
_BATCH_CELLS = 2**18
_SWAPPED_MARKS = bytes.maketrans(b".,", b",.")


def proof_of(mark: str) -> str:
    """A pattern for the numbers in which `mark` cannot be grouping thousands."""
    return rf" *[-+]?(?:\d*[{mark}](?:\d{{1,2}}|\d{{4,}})|(?:0|\d{{4,}})?[{mark}]\d+){POWER} *"


@dataclass(frozen=True, slots=True)
class PlainNumbers:
    """Converts columns whose decimal mark is `mark`. Unless it is `trusted`, each that has it must prove it."""

    mark: str
    options: ReadOptions
    trusted: bool = False
    proving_rows: int = 10_000

    @property
    def gaps(self) -> list[str]:
        return [""] if self.options.only_blanks_are_missing else ["", *PLAIN_GAPS, *self.options.missing]

    def among(self, columns: Mapping[int, pa.ChunkedArray]) -> tuple[dict[int, Array], bool]:
        """The columns that hold nothing but bare numbers, and whether any proves the mark."""
        if not (rows := len(next(iter(columns.values()), ()))):
            return {}, False
        floats, integers, proving = self._screened(columns)
        size = max(1, _BATCH_CELLS // rows)
        batches = [
            (alike[start : start + size], types)
            for alike, types in ((floats, [pa.float64()]), (integers, [pa.int64(), pa.float64()]))
            for start in range(0, len(alike), size)
        ]
        parts = each(lambda batch: self._converted(columns, *batch), batches, cells=min(size, len(columns)) * rows)
        found = {key: values for part in parts for key, values in part.items()}
        proved = found.keys() & proving
        for key in () if self.trusted else found.keys() - proved:
            if found[key].dtype.kind == "f" and pc.any(pc.match_substring(columns[key], self.mark)).as_py():
                if matches(columns[key][: self.proving_rows], proof_of(self.mark)).any():
                    proved.add(key)
                else:
                    del found[key]
        return found, bool(proved)

    def _screened(self, columns: Mapping[int, pa.ChunkedArray]) -> tuple[list[int], list[int], list[int]]:
        """Those whose first rows are fractions, are integers (which convert faster), and prove the mark."""
        keys, shape = np.array(list(columns)), (len(columns), -1)
        head = pc.ascii_trim_whitespace(stacked([column[:_SCREENED_ROWS] for column in columns.values()])).fill_null("")
        gaps, number = among(head, self.gaps), rf"[-+]?(?:\d+[{self.mark}]?\d*|[{self.mark}]\d+){POWER}"
        if not (bare := (matches(head, number) | gaps).reshape(shape).all(axis=1)).any():
            return [], [], []
        whole = (matches(head, r"-?\d{1,15}") | gaps).reshape(shape).all(axis=1)
        proving = (matches(head, proof_of(self.mark)) & ~gaps).reshape(shape).any(axis=1)
        return keys[bare & ~whole].tolist(), keys[whole].tolist(), keys[proving].tolist()

    def _converted(
        self, columns: Mapping[int, pa.ChunkedArray], batch: list[int], types: Sequence[pa.DataType]
    ) -> dict[int, Array]:
        """Several columns in one cast, halved if that fails."""
        text = stacked([columns[key] for key in batch])
        if (values := self._cast(text, types[:1])) is None:
            text = pc.ascii_trim_whitespace(text)
            text = pc.if_else(pc.is_in(text, value_set=pa.array(self.gaps, text.type)), None, text)
            values = self._cast(text, types)
        if values is None:
            halves = [batch[: len(batch) // 2], batch[len(batch) // 2 :]] if len(batch) > 1 else []
            return {key: row for half in halves for key, row in self._converted(columns, half, types).items()}
        doubtful = zero_padded(text)
        if not are_exact(values):
            doubtful |= (values >= EXACT_INTEGERS) | (values <= -EXACT_INTEGERS)
        rows, doubts = values.reshape(len(batch), -1), np.asarray(doubtful.reshape(len(batch), -1).any(axis=1))
        return {key: row for key, row, doubt in zip(batch, rows, doubts, strict=True) if not doubt}

    def _cast(self, text: pa.ChunkedArray, types: Sequence[pa.DataType]) -> Array | None:
        """As the first of the types that takes every cell. A gap makes floats of integers."""
        if self.mark == ",":
            text = pa.chunked_array(map(_with_marks_swapped, filter(len, text.chunks)), text.type)
        for wanted in types:
            with contextlib.suppress(pa.ArrowInvalid):
                text[:_SCREENED_ROWS].cast(wanted)  # A cast that fails is slow, so a few cells go first.
                return writable(text.cast(wanted))
        return None


def _with_marks_swapped(text: pa.Array) -> pa.Array:
    valid, offsets, letters = text.buffers()
    swapped = pa.py_buffer(letters.to_pybytes().translate(_SWAPPED_MARKS))
    return pa.Array.from_buffers(text.type, len(text), [valid, offsets, swapped], offset=text.offset)
