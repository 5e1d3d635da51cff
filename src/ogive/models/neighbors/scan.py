"""The compiled loops of the neighbour search.

Points lie in leaves of 64, column by column, so that one vector holds a column of a leaf. The leaves'
bounding boxes lie in blocks of 64 in the same way. Single precision says which boxes and points may be
nearer than the farthest neighbour so far, and double precision then measures those points alone. On wide rows,
a matrix product in single precision says which.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from ogive.core.arrays import Array, Floats, Indices
from ogive.core.jit import inlined, kernel, vector_kernel

LANES = 64
# Queries from one leaf visit the others together, so that each is fetched from memory once for all.
TEAM = 32
SINGLE_ROUNDING = 2.0**-23
_RELATIVE_TIE = 1e-12
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _pick(builder: Any, comparison: str, first: Any, second: Any) -> Any:
    """`first` where it compares so with `second`, and otherwise `second`, even if that is NaN."""
    return builder.select(builder.fcmp_ordered(comparison, first, second), first, second)


def _gaps(builder: Any, block: Any, column: Any, at: Any, boxes: bool, signed: bool) -> Any:
    """How far the value `at` is from each point, or each box, in one column."""

    def load(vector: Any) -> Any:
        start = builder.gep(block, [builder.mul(vector, vector.type(LANES))])
        return builder.load(builder.bitcast(start, _VECTOR.as_pointer()), align=4, typ=_VECTOR)

    if boxes:
        low = builder.add(column, column)
        below, above = builder.fsub(load(low), at), builder.fsub(at, load(builder.add(low, low.type(1))))
        return _pick(builder, ">", _VECTOR(None), _pick(builder, ">", below, above))
    gaps = builder.fsub(at, load(column))
    if signed:
        return gaps
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.fabs.v{LANES}f32"), [gaps])


@intrinsic  # type: ignore[untyped-decorator]
def _lanes_within(
    _: Any, blocks: Any, block: Any, queries: Any, query: Any, caps: Any, squared: Any, limit: Any
) -> Any:
    """A bit for each of a block's 64 points (or boxes, if `blocks` has four axes) within `limit` of a query.

    It is written as vector instructions because Numba keeps a running sum in memory, not in registers,
    when the number of columns is not known at compile time.
    """
    boxes = blocks.ndim == 4

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        stored, asked, capped = (context.make_array(signature.args[i])(context, builder, given[i]) for i in (0, 2, 4))
        width = builder.extract_value(asked.shape, 1)
        plain = builder.sub(width, capped.nitems)
        size = builder.mul(width, width.type(LANES * (1 + boxes)))
        start = builder.gep(stored.data, [builder.mul(given[1], size)])
        point = builder.gep(asked.data, [builder.mul(given[3], width)])
        total = cgutils.alloca_once_value(builder, _VECTOR(None))

        def add(first: Any, last: Any, square: bool, cap: bool) -> None:
            with cgutils.for_range(builder, last, start=first) as loop:
                at = _spread(builder, builder.load(builder.gep(point, [loop.index])))
                gaps = _gaps(builder, start, loop.index, at, boxes, signed=square and not cap)
                if cap:
                    most = builder.load(builder.gep(capped.data, [builder.sub(loop.index, first)]))
                    gaps = _pick(builder, "<", _spread(builder, most), gaps)
                part = builder.fmul(gaps, gaps, flags=["contract"]) if square else gaps
                builder.store(builder.fadd(builder.load(total), part, flags=["contract"]), total)

        with builder.if_else(given[5]) as branches:
            for branch, square in zip(branches, (True, False), strict=True):
                with branch:
                    add(width.type(0), plain, square, cap=False)
                    add(plain, width, square, cap=True)
        near = builder.fcmp_ordered("<=", builder.load(total), _spread(builder, given[6]))
        return builder.bitcast(near, ir.IntType(LANES))

    return types.int64(blocks, types.intp, queries, types.intp, caps, types.boolean, types.float32), emit


@inlined
def _capped(points: Floats, point: int, queries: Floats, query: int, caps: Floats, squared: bool) -> float:
    total, plain = 0.0, points.shape[1] - caps.size
    for j in range(caps.size):
        gap = min(abs(points[point, plain + j] - queries[query, plain + j]), caps[j])
        total += gap * gap if squared else gap
    return total


@inlined
def _exact(points: Floats, point: int, queries: Floats, query: int, caps: Floats, squared: bool) -> float:
    total = 0.0
    for j in range(points.shape[1] - caps.size):
        gap = abs(points[point, j] - queries[query, j])
        total += gap * gap if squared else gap
    return total + _capped(points, point, queries, query, caps, squared)


@inlined
def _replace_farthest(keys: Floats, found: Indices, query: int, size: int, key: float, point: int) -> None:
    """Put a point in place of the top of a query's heap, which is its first `size` entries."""
    hole, child = 0, 1
    while child < size:
        child += keys[query, min(child + 1, size - 1)] > keys[query, child]
        if keys[query, child] <= key:
            break
        keys[query, hole], found[query, hole] = keys[query, child], found[query, child]
        hole, child = child, 2 * child + 1
    keys[query, hole], found[query, hole] = key, point


@kernel
def home_leaves(queries: Floats, columns: Indices, cuts: Floats, top: int, homes: Indices) -> None:
    """Each query's leaf. Leaf i and those after it were split from those before at `cuts[i]`."""
    for query in range(queries.shape[0]):
        home, half = 0, top >> 1
        while half:
            if home + half < cuts.size:
                home += half * (queries[query, columns[home + half]] >= cuts[home + half])
            half >>= 1
        homes[query] = home


@vector_kernel
def collect(
    points: Floats,
    leaves: Array,
    boxes: Array,
    caps: Floats,
    rough_caps: Array,
    squared: bool,
    top: int,
    queries: Floats,
    rough: Array,
    sizes: Floats,
    homes: Indices,
    keys: Floats,
    found: Indices,
) -> None:
    """Fill each query's heap, `keys` (infinite at first) and `found`, with its nearest points.

    `top` is the number of leaves rounded up to a power of two, and `sizes` bounds the queries' norms. Spare
    lanes hold NaN. Leaves are visited in rings: home, its sibling, their two cousins, and so on.
    """
    limits, masks = np.empty(TEAM, np.float32), np.empty(TEAM, np.int64)
    stretch, first = 1 + (points.shape[1] + 8) * SINGLE_ROUNDING, 0
    while first < homes.size:
        team = 0
        while team < TEAM and first + team < homes.size and homes[first + team] == homes[first]:
            limits[team] = math.inf
            team += 1
        visited = 0
        while visited < top:
            span = min(max(visited, 1), LANES)
            start = (homes[first] ^ visited) & -span
            visited += span
            if start >= leaves.shape[0]:
                continue
            ring, wanted = -1 if span == LANES else ((1 << span) - 1) << (start % LANES), 0
            for member in range(team):
                near = _lanes_within(boxes, start // LANES, rough, first + member, rough_caps, squared, limits[member])
                masks[member] = near & ring
                wanted |= masks[member]
            while wanted:
                bit = trailing_zeros(wanted)
                wanted &= wanted - 1
                leaf, members = (start & -LANES) + bit, 0
                for member in range(team):
                    members |= ((masks[member] >> bit) & 1) << member
                while members:
                    member = trailing_zeros(members)
                    members &= members - 1
                    query = first + member
                    lanes = _lanes_within(leaves, leaf, rough, query, rough_caps, squared, limits[member])
                    if not lanes:
                        continue
                    while lanes:
                        point = leaf * LANES + trailing_zeros(lanes)
                        lanes &= lanes - 1
                        key = _exact(points, point, queries, query, caps, squared)
                        if key < keys[query, 0]:
                            _replace_farthest(keys, found, query, keys.shape[1], key, point)
                    # Widened by all that rounding to single precision could add to a distance.
                    reach = math.sqrt(keys[query, 0]) if squared else keys[query, 0]
                    reach = reach * stretch + 2 * SINGLE_ROUNDING * sizes[query] + 1e-18
                    limits[member] = reach * reach if squared else reach
        first += team


@vector_kernel
def shortlist(
    points: Floats, queries: Floats, caps: Floats, rough: Array, first: int, bounds: Floats, found: Indices
) -> None:
    """Keep in each query's heap the points from `first` on whose squared distances could be least.

    `rough` is queries x points, and leaves out the capped columns. It and `bounds` lack the query's own square.
    """
    for query in range(rough.shape[0]):
        for start in range(0, rough.shape[1], 32):
            own, bar, hits = rough[query, start : start + 32], np.float32(bounds[query, 0]), np.uint32(0)
            for lane in range(own.size):
                hits = np.uint32(hits | np.uint32(own[lane] <= bar) << lane)
            while hits:
                lane = trailing_zeros(hits)
                hits = np.uint32(hits & (hits - 1))
                bound = own[lane] + _capped(points, first + start + lane, queries, query, caps, True)
                if bound < bounds[query, 0]:
                    _replace_farthest(bounds, found, query, bounds.shape[1], bound, first + start + lane)


@vector_kernel
def measure(points: Floats, queries: Floats, caps: Floats, listed: Indices, keys: Floats, found: Indices) -> None:
    """Fill each query's heap with the nearest of the points `listed` for it, by squared distance."""
    for query in range(listed.shape[0]):
        for point in listed[query]:
            key = _exact(points, point, queries, query, caps, True)
            if key < keys[query, 0]:
                _replace_farthest(keys, found, query, keys.shape[1], key, point)


@kernel
def settle(keys: Floats, found: Indices, squared: bool, slack: float) -> None:
    """Turn each heap into distances in rising order, with those that differ only by rounding made equal."""
    for query in range(keys.shape[0]):
        for last in range(keys.shape[1] - 1, 0, -1):
            key, point = keys[query, last], found[query, last]
            keys[query, last], found[query, last] = keys[query, 0], found[query, 0]
            _replace_farthest(keys, found, query, last, key, point)
        level = 0.0
        for rank in range(keys.shape[1]):
            distance = math.sqrt(keys[query, rank]) if squared else keys[query, rank]
            if distance > level * (1 + _RELATIVE_TIE) + slack:
                level = distance
            keys[query, rank] = level
