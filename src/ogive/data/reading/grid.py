"""Every row of a sheet or a text file, before any is known to be the header."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.arrays import Indices, Mask

from .cells import mask, stacked

Row = list[str]


@dataclass(frozen=True)
class Grid:
    table: pa.Table
    delimiter: str | None = None
    # For the lines that had more or fewer fields than the table has columns: how many, by position.
    field_counts: dict[int, int] = field(default_factory=dict)
    rows_before: int = 0  # In the file, if this is a later part of it.
    _rows: dict[int, Row] = field(default_factory=dict)

    @cached_property
    def blank(self) -> Mask:
        blank = np.ones(len(self.table), bool)
        for column in self.table.itercolumns():
            blank &= is_blank(column)
            if not blank.any():
                break
        return blank

    @cached_property
    def _filled(self) -> Indices:
        return np.flatnonzero(~self.blank)

    def filled(self, start: int = 0, stop: int | None = None) -> Indices:
        """The positions of the rows that hold something."""
        first, last = self._filled.searchsorted([start, len(self.table) if stop is None else stop])
        return self._filled[first:last]

    def rows(self, positions: Indices) -> list[Row]:
        """A few neighbouring rows as trimmed Python text. They are kept, since wide rows are slow to make."""
        if new := [position for position in positions.tolist() if position not in self._rows]:
            span = self.table.slice(new[0], new[-1] - new[0] + 1)
            cells = pc.utf8_trim_whitespace(stacked(span.columns)).fill_null("").to_numpy().reshape(-1, len(span))
            self._rows.update((position, cells[:, position - new[0]].tolist()) for position in new)
        return [self._rows[position] for position in positions.tolist()]


def is_blank(column: pa.ChunkedArray) -> Mask:
    return mask(pc.utf8_is_space(column), null=True)
