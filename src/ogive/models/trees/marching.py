"""Many rows through many trees at once. It gives what `routing.add_up` does, in under half the time.

Each cell becomes an unsigned key, and each node the one test `key & mask >= bar`, which serves numbers, levels
and leaves alike, so the inner loop has no branch. Repacking a tree pays only for thousands of rows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.core.jit import kernel

U: Any = np.uint64
S: Any = np.int64
LANES, STEPS = 128, 6
TOP, ALL = U(1 << 63), U(2**64 - 1)


def keys_of(columns: Sequence[Floats], on_levels: Sequence[bool], rows: slice) -> tuple[Array, Array]:
    """The rows' keys, and for each split code the place of its key in a row. Levels must number under 64.

    A level is its bit, and a missing one the top bit. A number with gaps has a key for each way that they may go.
    """
    keys: list[Array] = []
    places = np.empty((len(columns), 4), np.uint64)
    for column, is_level, place in zip(columns, on_levels, places, strict=True):
        values = np.asarray(column[rows], float) + 0.0  # Adding zero makes -0.0 equal to 0.0.
        gaps, place[:] = np.isnan(values), len(keys)
        if is_level:
            keys.append(U(1) << np.where(gaps, 63, values).astype(np.uint64))
            continue
        bits = values.view(np.uint64)
        keys.append(bits ^ ((bits.view(np.int64) >> 63).view(np.uint64) | TOP))
        if gaps.any():
            place[1] += U(1)
            keys[-1:] = [np.where(gaps, U(0), keys[-1]), np.where(gaps, ALL, keys[-1])]
    return np.ascontiguousarray(np.array(keys).T), places.ravel()


@kernel
def add_up(
    keys: Array, places: Array, links: Array, cuts: Array, subsets: Array, values: Floats, starts: Array, sums: Floats
) -> None:
    """Add every tree's leaf value to `sums`. A row of `starts` is where a tree begins in each array."""
    largest, cut_bits, flat, width = 0, cuts.view(np.uint64), keys.reshape(-1), keys.shape[1]
    for tree in range(len(starts) - 1):
        largest = max(largest, starts[tree + 1, 0] - starts[tree, 0])
    # For each node: the mask, the bar, and then as halves its key's place and where its left child begins.
    packed, lanes = np.empty(3 * largest, np.uint64), np.empty((3, LANES), np.uint64)
    halves, at, offset, row = packed.view(np.uint32), lanes[0], lanes[1], lanes[2]
    for tree in range(len(starts) - 1):
        first = starts[tree, 0]
        for node in range(starts[tree + 1, 0] - first):
            code, child, bits = links[first + node, 0], links[first + node, 1], cut_bits[first + node]
            mask, bar = ALL, ~bits if bits > TOP else bits | TOP
            if child and code & 2:
                members = subsets[starts[tree, 1] + int(cuts[first + node]), 0]
                mask, bar = (members & ~TOP) | (U(code & 1) << U(63)), U(1)
            # A leaf fails its test, and is its own left child. Its bar also holds the row of its value.
            packed[3 * node], packed[3 * node + 1] = (mask, bar) if child else (U(0), U(code + 1))
            halves[6 * node + 4], halves[6 * node + 5] = places[code if child else 0], 3 * (child if child else node)
        count, waiting = 0, 0
        while count or waiting < len(keys):
            while count < LANES and waiting < len(keys):
                at[count], offset[count], row[count] = 0, waiting * width, waiting
                count, waiting = count + 1, waiting + 1
            for _ in range(STEPS):
                for k in range(count):
                    own = at[k]
                    key = flat[offset[k] + U(halves[own + own + U(4)])]
                    at[k] = U(halves[own + own + U(5)]) + U(3) * U(key & packed[own] >= packed[own + U(1)])
            count = _retire(lanes, count, packed, halves, values[starts[tree, 2] :], sums)


@kernel
def _retire(lanes: Array, count: int, packed: Array, halves: Array, values: Floats, sums: Floats) -> Any:
    """Add up the lanes that have reached a leaf, move the others to the front, and count those."""
    still, done, finished = U(0), U(0), np.empty((2, LANES), np.uint64)
    for k in range(count):
        own, offset, row = lanes[0, k], lanes[1, k], lanes[2, k]
        lanes[0, still], lanes[1, still], lanes[2, still] = own, offset, row
        finished[0, done], finished[1, done] = row, packed[own + U(1)] - U(1)
        moving = U(halves[own + own + U(5)] != own)
        still, done = still + moving, done + U(1) - moving
    for k in range(done):
        for output in range(values.shape[1]):
            sums[finished[0, k], output] += values[finished[1, k], output]
    return S(still)
