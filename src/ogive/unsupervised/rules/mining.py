"""Finding every frequent itemset, within a bound on their number."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ogive.core import pool
from ogive.core.arrays import Codes, Indices, for_kernel
from ogive.unsupervised.rules import kernels

# The most items that the frequent itemsets may hold between them. Each may be the consequent of a rule.
MOST_CELLS = 10_000_000
_MOST_WORDS, _PIECES = 2**21, 16


class TooMany(Exception):
    """The itemsets would pass the bound."""


@dataclass(frozen=True, slots=True)
class _Baskets:
    """Some baskets, cut down to the `items` that are frequent in them. `members` are places in `items`."""

    items: Codes
    counts: Codes
    starts: Indices
    members: Codes

    @property
    def suit_bitsets(self) -> bool:
        """Whether intersecting every pair of items costs less than a pass over each item's baskets."""
        width, baskets = len(self.items), len(self.starts) - 1
        words = width * (baskets // 64 + 1)
        passes = 30 * len(self.members) ** 2 / max(baskets, 1) + 50_000 * width
        return width < 3 or (words <= _MOST_WORDS and width * words <= passes)


class _Search:
    def __init__(self, least: int, longest: int, most: int) -> None:
        self._least, self._longest, self._most = least, longest, most
        self._cells = 0  # Threads may miss each other's additions, which only delays a refusal.

    def extend(self, baskets: _Baskets, holders: Any, places: range, length: int, scratch: Codes) -> list[Codes]:
        """The itemsets that add one of `places`, and then earlier items, to a set of `length` items."""
        found: list[Codes] = []
        for place in places:
            pool.checkpoint()
            found.append(np.array([[length + 1, baskets.items[place], baskets.counts[place]]], np.int32))
            self._spend(length + 1)
            if length + 1 < self._longest:
                own = for_kernel(holders.indices[holders.indptr[place] : holders.indptr[place + 1]], np.int32)
                kept, *rest = kernels.project(baskets.starts, baskets.members, own, place, self._least)
                found += self._within(_Baskets(baskets.items[kept], *rest), length + 1, scratch) if len(kept) else []
        return found

    def _within(self, baskets: _Baskets, length: int, scratch: Codes) -> list[Codes]:
        if length + 1 == self._longest:
            found = np.column_stack([np.full_like(baskets.items, length + 1), baskets.items, baskets.counts])
        elif baskets.suit_bitsets:
            parts = (baskets.starts, baskets.members, baskets.items, baskets.counts)
            room = scratch[: max(self._most - self._cells, 0) // (length + 1)]
            if (written := kernels.intersect(*parts, length, self._longest, self._least, room)) < 0:
                raise TooMany
            found = scratch[:written].copy()
        else:
            shape = (len(baskets.starts) - 1, len(baskets.items))
            rows = sparse.csr_array((np.ones(len(baskets.members), bool), baskets.members, baskets.starts), shape)
            return self.extend(baskets, rows.tocsc(), range(shape[1]), length, scratch)
        self._spend(int(found[:, 0].sum()))
        return [found]

    def _spend(self, cells: int) -> None:
        self._cells += cells
        if self._cells > self._most:
            raise TooMany


def mine(held: Any, least: int, longest: int | None, most: int) -> tuple[Indices, Codes]:
    """The items in at least `least` baskets, commonest first, and every itemset that is, of up to `longest` items.

    `held` is a baskets x items CSC array. Itemsets come depth first, as rows of (length, last item, count), where
    an item is a place among the frequent ones. Raises `TooMany` once they hold over `most` items in all.
    """
    counts = np.diff(held.indptr)
    items = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]
    holders = held[:, items]
    rows = holders.tocsr()
    everything = _Baskets(
        np.arange(len(items), dtype=np.int32),
        counts[items],
        for_kernel(rows.indptr, np.int64),
        for_kernel(rows.indices, np.int32),
    )
    search, size = _Search(least, longest or len(items), most), max(-(-len(items) // _PIECES), 8)

    def piece(first: int) -> list[Codes]:
        places = range(first, min(first + size, len(items)))
        return search.extend(everything, holders, places, 0, np.empty((most // 2, 3), np.int32))

    pieces = pool.run(piece, range(0, len(items), size), "Counting itemsets")
    found = np.concatenate([np.empty((0, 3), np.int32), *(part for parts in pieces for part in parts)])
    if found[:, 0].sum() > most:
        raise TooMany
    return items, found
