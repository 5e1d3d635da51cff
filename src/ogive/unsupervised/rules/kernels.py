"""The two ways to count itemsets: a pass over sparse baskets, and bitsets for dense ones.

Basket b holds `members[starts[b]:starts[b + 1]]`, ascending. An itemset is only ever extended by earlier items.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ogive.core.arrays import Array, Codes, Indices
from ogive.core.jit import kernel

_AHEAD = 12


@intrinsic  # type: ignore[untyped-decorator]
def _ones(_: Any, word: Any) -> Any:
    """The number of bits set in an integer."""
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, address: Any) -> Any:
    """Ask for the memory at an address, without waiting for it. An item's baskets lie far apart."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], shape)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])

    return types.void(address), build


@kernel
def project(starts: Indices, members: Codes, holders: Codes, item: int, least: int) -> tuple[Array, ...]:
    """The baskets `holders`, all of which hold `item`, cut down to the earlier items that `least` of them share.

    Returns those items and their counts, then the starts and renumbered members of the baskets left with two or more.
    """
    # Unsigned places spare a test for a negative one at every step.
    firsts, room = np.empty(len(holders), np.uint64), 0
    for k in range(len(holders)):
        firsts[k] = starts[holders[k]]
        room += starts[holders[k] + 1] - starts[holders[k]]
    copied, ends = np.empty(room, np.int32), np.empty(len(holders) + 1, np.int64)
    tally, size, one = np.zeros(item, np.int32), np.uint64(0), np.uint64(1)
    for k in range(len(holders)):
        ahead = members.ctypes.data + np.uint64(4) * firsts[min(k + _AHEAD, len(holders) - 1)]
        _prefetch(ahead)
        _prefetch(ahead + np.uint64(40))
        at = firsts[k]
        while members[at] != item:
            copied[size] = members[at]
            size, at = size + one, at + one
        ends[k + 1] = size
    for cell in range(size):
        tally[np.uint32(copied[cell])] += 1
    items, counts, kept = np.empty(item, np.int32), np.empty(item, np.int32), 0
    for other in range(item):
        items[kept], counts[kept] = other, tally[other]
        tally[other] = kept if counts[kept] >= least else -1
        kept += counts[kept] >= least
    baskets, size, first, ends[0] = 0, np.uint64(0), np.uint64(0), 0
    for k in range(len(holders) if kept > 1 else 0):
        begun, last = size, np.uint64(ends[k + 1])
        for cell in range(first, last):
            place = copied[size] = tally[np.uint32(copied[cell])]
            size += np.uint64(place >= 0)
        enough = size - begun > one
        first, baskets, size = last, baskets + int(enough), size if enough else begun
        ends[baskets] = size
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
