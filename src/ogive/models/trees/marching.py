"""Many rows through many trees at once. It gives what `routing.add_up` does, in a fraction of the time.

Each cell becomes a two-byte key, its rank among its column's cuts, and each node one word. A block of rows and
a tree then stay in the cache together, and the inner loop has no branch.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.core.arrays import Array, Codes, Floats, Indices, for_kernel
from ogive.core.jit import inlined, kernel
from ogive.models.trees import binning

U: Any = np.uint64
S: Any = np.int64
# Rows go down this many together, and those that have reached a leaf are set aside after so many steps.
LANES, FIRST_STEPS, STEPS = 256, 12, 4
# No key reaches a leaf's bar. The highest is for a missing number that goes right.
LEAF, HIGHEST = 2**16 - 1, 2**16 - 2


@dataclass(frozen=True, slots=True)
class Packed:
    """From its low bits up, a node has a bar and a key's place, in two bytes each, and then its left child.

    A key goes right if it reaches the bar, or is among the node's `members`, which are levels. Column f has
    places 2f and 2f + 1, where its missing values go left and right. A leaf is its own child.
    """

    nodes: Array
    members: Array
    edges: list[Floats]
    levels: Sequence[int]

    @classmethod
    def of(cls, links: Codes, cuts: Floats, subsets: Array, starts: Indices, levels: Sequence[int]) -> Packed | None:
        """`levels` counts each column's, with 0 for a number. None if the fields are too small for these trees."""
        if subsets.shape[1] > 1 or 2 * len(levels) > LEAF:
            return None
        splits = np.flatnonzero(links[:, 1])
        columns, bars, edges = (links[splits, 0] >> 2).astype(np.uint16), np.full(len(splits) + 1, HIGHEST), []
        ends = np.cumsum(np.bincount(columns, minlength=len(levels)))
        for own, many in zip(np.split(np.argsort(columns, kind="stable"), ends[:-1]), levels, strict=True):
            if many:
                edges.append(np.arange(many - 1.0))
                continue
            distinct, ranks = np.unique(cuts[splits[own]], return_inverse=True)
            if len(distinct) >= HIGHEST:
                return None
            bars[own] = ranks + 1
            edges.append(np.nextafter(distinct, -np.inf))  # A value at a cut goes right.
        nodes, members = np.empty(len(links), np.uint64), np.zeros(len(links) if len(subsets) else 0, np.uint64)
        _pack(links, cuts, subsets, starts, bars, nodes, members)
        return cls(nodes, members, edges, levels)

    def keys(self, columns: Sequence[Floats], rows: slice) -> Array:
        """For each `LANES` rows, their keys by place. A missing level follows the others, as it does in a subset."""
        tiles, unwanted = -(-(rows.stop - rows.start) // LANES), np.zeros(LEAF + 1)
        keys, ranks = np.empty((tiles, len(columns), 2, LANES), np.uint16), np.zeros((tiles, LANES), np.uint16)
        for f, (column, edges, many) in enumerate(zip(columns, self.edges, self.levels, strict=True)):
            missing = binning.assign(for_kernel(column[rows]), edges, ranks.ravel(), unwanted, unwanted)
            keys[:, f] = ranks[:, None]
            if not many and (gaps := ranks == missing).any():
                keys[:, f, 0][gaps], keys[:, f, 1][gaps] = 0, HIGHEST
        return keys.reshape(tiles, -1)


@kernel
def _pack(links: Array, cuts: Floats, subsets: Array, starts: Array, bars: Array, nodes: Array, members: Array) -> None:
    """`bars` has one for each split, in order, and a spare."""
    split = 0
    for tree in range(len(starts) - 1):
        for node in range(starts[tree, 0], starts[tree + 1, 0]):
            code, child = U(links[node, 0]), U(links[node, 1])
            place, leaf = (code >> U(2) << U(1)) | (code & U(1)), U(node - starts[tree, 0]) << U(32) | U(LEAF)
            nodes[node] = child << U(32) | place << U(16) | U(bars[split]) if child else leaf
            split += child != 0
            if len(members) and child and code & U(2):
                members[node] = subsets[starts[tree, 1] + S(cuts[node]), 0]


@inlined
def _key(tile: Array, node: Any, row: Any) -> Any:
    return tile[((node >> U(16)) & U(LEAF)) * U(LANES) + row]


@kernel
def add_up(
    keys: Array, nodes: Array, members: Array, links: Array, values: Floats, starts: Array, sums: Floats
) -> None:
    """Add every tree's leaf value to `sums`. A row of `starts` is where a tree begins in each array."""
    at, rows, leaves = np.empty(LANES, np.uint32), np.empty(LANES, np.uint32), np.empty(len(sums), np.uint32)
    for tree in range(len(starts) - 1):
        own, sets = nodes[starts[tree, 0] :], members[starts[tree, 0] :]
        for start in range(0, len(sums), LANES):
            tile, ends, count, steps = keys[start // LANES], leaves[start:], min(LANES, len(sums) - start), FIRST_STEPS
            for k in range(count):
                at[k], rows[k] = 0, k
            while count:
                for _ in range(steps):
                    for k in range(0 if len(sets) else count):
                        node = own[at[k]]
                        at[k] = (node >> U(32)) + U(_key(tile, node, rows[k]) >= np.uint16(node))
                    for k in range(count if len(sets) else 0):
                        node, listed = own[at[k]], sets[at[k]]
                        key = _key(tile, node, rows[k])
                        at[k] = (node >> U(32)) + (U(key >= np.uint16(node)) | listed >> (U(key) & U(63)) & U(1))
                still = U(0)
                for k in range(count):
                    reached, row = at[k], rows[k]
                    at[still], rows[still], ends[row] = reached, row, reached
                    still += U(np.uint16(own[reached]) != LEAF)
                count, steps = S(still), STEPS
        slots, table = links[starts[tree, 0] :], values[starts[tree, 2] :]
        for row in range(len(sums)):
            slot = U(slots[leaves[row], 0])
            for output in range(values.shape[1]):
                sums[row, output] += table[slot, output]
