"""Who rated what, as sparse rows."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ogive.core.arrays import Array, Codes, Floats, Indices, Mask, for_kernel

# The cells in one piece of work. Solving a row costs about as much as the second number of cells.
_PIECE, _A_ROW = 60_000, 40


@dataclass(frozen=True)
class Feedback:
    """User u gave `values[starts[u]:starts[u + 1]]` to those `members`, which ascend. Implicit values are all 1.

    `folds` has each cell's fold, if the user gave them. A part of the cells does not inherit them.
    """

    starts: Indices
    members: Codes
    values: Floats
    width: int
    implicit: bool
    folds: Codes | None = None

    @classmethod
    def of(cls, users: Array, items: Array, ratings: Floats | None, shape: tuple[int, int]) -> Feedback:
        """From one entry a row. A pair that comes more than once counts once, at its mean rating."""
        ones = np.ones(len(users))
        rows = sparse.csr_array((ones if ratings is None else ratings, (users, items)), shape)
        if rows.nnz < len(users):
            rows.data /= sparse.csr_array((ones, (users, items)), shape).data
        return cls._from_rows(rows, ratings is None)

    @classmethod
    def _from_rows(cls, rows: Any, implicit: bool) -> Feedback:
        starts, members = for_kernel(rows.indptr, np.int64), for_kernel(rows.indices, np.int32)
        return cls(starts, members, for_kernel(rows.data), int(rows.shape[1]), implicit)

    def __len__(self) -> int:
        return len(self.members)

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def counts(self) -> Indices:
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> Indices:
        return np.repeat(np.arange(self.height), self.counts)

    @cached_property
    def rows(self) -> Any:
        return self.filled(self.values)

    @cached_property
    def flipped(self) -> Feedback:
        """The same, with a row for each item."""
        return self._from_rows(self.rows.T.tocsr(), self.implicit)

    @cached_property
    def pieces(self) -> list[slice]:
        """Runs of rows that take about equally long to solve."""
        work = self.starts + _A_ROW * np.arange(self.height + 1)
        cuts = np.unique(np.append(np.searchsorted(work, np.arange(0, work[-1], _PIECE)), self.height))
        return [slice(*ends) for ends in itertools.pairwise(cuts.tolist())]

    def filled(self, values: Floats) -> Any:
        """A CSR array with other values in the same cells."""
        starts = self.starts.astype(np.int32) if len(self) < 2**31 else self.starts  # Or SciPy widens the members.
        return sparse.csr_array((values, self.members, starts), (self.height, self.width))

    def in_folds(self, users: Array, items: Array, folds: Array) -> Feedback:
        """With the folds of the rows that it was made from. A repeated pair goes in the last of its rows' folds."""
        cells = np.searchsorted(self.owners * self.width + self.members, users.astype(np.int64) * self.width + items)
        own = np.zeros(len(self), np.int32)
        np.maximum.at(own, cells, folds)
        return replace(self, folds=own)

    def only(self, cells: Mask) -> Feedback:
        starts = self.starts - np.searchsorted(np.flatnonzero(~cells), self.starts)
        return Feedback(starts, self.members[cells], self.values[cells], self.width, self.implicit)

    def of_users(self, users: Array) -> Feedback:
        firsts = self.starts[users]
        counts = self.starts[users + 1] - firsts
        starts = np.append(0, counts.cumsum())
        cells = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], counts)
        return Feedback(starts, self.members[cells], self.values[cells], self.width, self.implicit)
