"""The loops that draw resamples.

Each resample has a 64-bit key, and its draws are SplitMix64's outputs from that key. They depend on a counter
alone, so they vectorise, and no resample depends on the thread that makes it.
"""

import numpy as np

from ogive.core.arrays import Array, Floats, Indices
from ogive.core.jit import inlined, kernel, vector_kernel

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_HALF = np.uint64(32)


@inlined
def _draw(key: np.uint64, first: Array, size: Array, out: Array) -> None:
    """Set `out[i]` to one of the `size[i]` numbers from `first[i]` on. All are uint32, of one even length.

    Each half of an output is scaled to its range, so chances are equal to within size / 2^32 of themselves.
    """
    half = out.size // 2
    later_first, later_size, later_out = first[half:], size[half:], out[half:]
    for i in range(half):
        key += _STEP
        bits = (key ^ (key >> np.uint64(30))) * _FIRST
        bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
        bits ^= bits >> np.uint64(31)
        out[i] = first[i] + (((bits >> _HALF) * np.uint64(size[i])) >> _HALF)
        later_out[i] = later_first[i] + ((np.uint64(np.uint32(bits)) * np.uint64(later_size[i])) >> _HALF)


def ranges(first: Array, size: Array) -> tuple[Array, Array]:
    """The range of each draw in the form that the kernels take, with a spare draw if their count is odd."""
    spare = (0, len(first) % 2)
    return np.pad(first.astype(np.uint32), spare), np.pad(size.astype(np.uint32), spare)


@kernel
def draw_counts(keys: Array, first: Array, size: Array, counts: Floats) -> None:
    """Fill each row of `counts` with how often each unit is drawn, in as many draws as there are units."""
    units = counts.shape[1]
    drawn = np.empty(first.size, np.uint32)
    # Bytes stay in the fastest cache, and a count averages one.
    tally = np.zeros(units, np.uint8)
    for resample in range(keys.size):
        _draw(keys[resample], first, size, drawn)
        for i in range(units):
            tally[drawn[i]] += np.uint8(1)
        row = counts[resample]
        for i in range(units):
            row[i] = tally[i]
            tally[i] = 0


@kernel
def repeated_rows(counts: Floats) -> Indices:
    """Each position, as many times as its count."""
    total = 0
    for count in counts:
        total += int(count)
    rows = np.empty(total + 4, np.int64)
    end = 0
    for i in range(counts.size):
        # Four copies are always written, and the spare ones overwritten, so there is no branch to mispredict.
        rows[end] = rows[end + 1] = rows[end + 2] = rows[end + 3] = i
        for copy in range(4, int(counts[i])):
            rows[end + copy] = i
        end += int(counts[i])
    return rows[:total]


@kernel
def shuffle(keys: Array, first: Array, size: Array, deck: Floats, dealt: Floats) -> None:
    """Fill each row of `dealt` with the start of a Fisher-Yates shuffle of `deck`, which is changed."""
    drawn = np.empty(first.size, np.uint32)
    for resample in range(keys.size):
        _draw(keys[resample], first, size, drawn)
        row = dealt[resample]
        for i in range(row.size):
            picked = deck[drawn[i]]
            deck[drawn[i]] = deck[i]
            deck[i] = picked
            row[i] = picked


@vector_kernel
def counted_quantiles(counts: Floats, order: Indices, ordered: Floats, shares: Floats, out: Floats) -> None:
    """Type 7 quantiles at rising `shares`, where `ordered[i]` occurs `counts[:, order[i]]` times."""
    for resample in range(counts.shape[0]):
        row = counts[resample]
        total = 0.0
        for i in range(order.size):
            total += row[i]
        at, passed = -1, 0.0
        for q in range(shares.size):
            if total == 0:
                out[resample, q] = np.nan
                continue
            rank = (total - 1) * shares[q]
            below = np.floor(rank)
            while passed <= below:
                at += 1
                passed += row[np.uint64(order[at])]
            above = at
            if rank > below and passed <= below + 1:
                above += 1
                while row[order[above]] == 0:
                    above += 1
            out[resample, q] = ordered[at] + (rank - below) * (ordered[above] - ordered[at])
