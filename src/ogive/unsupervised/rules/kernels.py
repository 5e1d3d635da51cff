"""The two ways to count itemsets: a pass over sparse baskets, and bitsets for dense ones.

Basket b holds `members[starts[b]:starts[b + 1]]`, ascending. An itemset is only ever extended by earlier items.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from ogive.core.arrays import Array, Codes, Indices
from ogive.core.jit import kernel


@intrinsic  # type: ignore[untyped-decorator]
def _ones(_: Any, word: Any) -> Any:
    """The number of bits set in an integer."""
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@kernel
def project(starts: Indices, members: Codes, holders: Codes, item: int, least: int) -> tuple[Array, ...]:
    """The baskets `holders`, all of which hold `item`, cut down to the earlier items that `least` of them share.

    Returns those items and their counts, then the starts and renumbered members of the baskets left with two or more.
    """
    room = 0
    for basket in holders:
        room += starts[basket + 1] - starts[basket]
    copied, ends = np.empty(room, np.int32), np.empty(len(holders) + 1, np.int64)
    tally, size = np.zeros(item, np.int32), 0
    for k in range(len(holders)):
        at = starts[holders[k]]
        while members[at] != item:
            copied[size] = members[at]
            tally[members[at]] += 1
            size, at = size + 1, at + 1
        ends[k + 1] = size
    items, counts, kept = np.empty(item, np.int32), np.empty(item, np.int32), 0
    for other in range(item):
        items[kept], counts[kept] = other, tally[other]
        tally[other] = kept if counts[kept] >= least else -1
        kept += counts[kept] >= least
    baskets, size, first = 0, 0, 0
    ends[0] = 0
    for k in range(len(holders) if kept > 1 else 0):
        for at in range(first, ends[k + 1]):
            place = tally[copied[at]]
            copied[size] = place
            size += place >= 0
        first = ends[k + 1]
        if size - ends[baskets] > 1:
            baskets += 1
            ends[baskets] = size
        size = ends[baskets]
    return items[:kept], counts[:kept], ends[: baskets + 1], copied[:size]


@kernel
def intersect(
    starts: Indices, members: Codes, items: Codes, counts: Codes, length: int, longest: int, least: int, out: Codes
) -> int:
    """Zaki's Eclat on bitsets: each frequent extension of a set of `length` items, depth first, up to `longest`.

    Writes rows of (length, last item, count) to `out`, and returns how many, or -1 if they do not fit.
    """
    width, words = len(items), (len(starts) + 62) // 64
    # Depth d is reached only after 2^d sets are written, so `out` fills up before these levels do.
    levels = min(longest - length, width, 32)
    bits = np.empty((levels, width, words), np.int64)
    named, tally = np.empty((levels, width), np.int32), np.empty((levels, width), np.int32)
    size, cursor = np.zeros(levels, np.int32), np.zeros(levels, np.int32)
    for k in range(width):
        named[0, k], tally[0, k] = items[k], counts[k]
        for word in range(words):
            bits[0, k, word] = 0
    for basket in range(len(starts) - 1):
        for at in range(starts[basket], starts[basket + 1]):
            bits[0, members[at], basket >> 6] |= 1 << (basket & 63)
    size[0], depth, written = width, 0, 0
    while depth >= 0:
        own = cursor[depth]
        if own == size[depth]:
            depth -= 1
            continue
        if written == len(out):
            return -1
        out[written, 0], out[written, 1], out[written, 2] = length + depth + 1, named[depth, own], tally[depth, own]
        written, cursor[depth] = written + 1, own + 1
        if depth + 1 < levels:
            kept, left = 0, bits[depth, own]
            for other in range(own):
                right, both, shared = bits[depth, other], bits[depth + 1, kept], 0
                for word in range(words):
                    both[word] = left[word] & right[word]
                    shared += _ones(both[word])
                named[depth + 1, kept], tally[depth + 1, kept] = named[depth, other], shared
                kept += shared >= least
            depth += 1
            size[depth], cursor[depth] = kept, 0
    return written
