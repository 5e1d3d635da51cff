"""The one split finder, which grows a tree on binned columns for both `tree` and `forest`.

A histogram has `width` numbers for each bin: the rows' weight, then the weighted sum of the response (which
for two classes is 0 or 1) or, past two classes, the weight of each class. Indices are made unsigned
throughout, which spares Numba a test for negative ones. The kernels call one another, and so share this file.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from ogive.core.arrays import Array, Floats
from ogive.core.jit import bare_kernel
from ogive.models.trees.layout import TEAM, Data, Limits, Output, Scratch

U: Any = np.uint64
S: Any = np.int64
# A split must beat the best so far by more than rounding could, so the first of tied splits wins.
CLEARLY = 1 + 1e-10
MOST_LEVELS_EXHAUSTED, MOST_ORDERINGS = 12, 8
# Past two classes, the nodes at one depth share about this many subsets of a column's levels, by their rows.
SUBSETS_A_DEPTH = 2**12
# A cut is stored lower by this share of its size, so that a value which is at it but for rounding goes right.
LEEWAY = 2.0**-48
# The low bits of a node's code: missing values go right; the split is on levels.
MISSING_RIGHT, ON_LEVELS = 1, 2


class Node(NamedTuple):
    """The node being split: its rows, their total weight and value, and how many `classes` are present past two."""

    position: int
    start: int
    stop: int
    weight: float
    total: float
    classes: int


class Cut(NamedTuple):
    """A split between two bins, after the first `left` of the `used` ones. A `column` of -1 means none."""

    gain: float
    column: int
    below: int
    above: int
    left: int
    used: int
    missing_met: bool
    missing_right: bool


@intrinsic  # type: ignore[untyped-decorator]
def _add_pair(context: Any, target: Any, to: Any, source: Any, at: Any) -> Any:
    """Add pair `at` of `source` to pair `to` of `target` in one instruction, which Numba would make two."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pair = ir.VectorType(ir.DoubleType(), 2)
        starts = [context.make_array(signature.args[k])(context, builder, values[k]).data for k in (0, 2)]
        into, origin = (
            builder.gep(builder.bitcast(s, pair.as_pointer()), [i]) for s, i in zip(starts, values[1::2], strict=True)
        )
        builder.store(builder.fadd(builder.load(into, align=8), builder.load(origin, align=8)), into, align=8)

    return types.void(target, types.uint64, source, types.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _count_bits(context: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, values: builder.ctpop(values[0])


@bare_kernel
def _draw(state: Array, below: int) -> int:
    """A uniform integer under `below`, by SplitMix64 and a multiply in place of a division."""
    state[0] += U(0x9E3779B97F4A7C15)
    z = (state[0] ^ (state[0] >> U(30))) * U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> U(27))) * U(0x94D049BB133111EB)
    drawn: int = S(((z >> U(32)) * U(below)) >> U(32))
    return drawn


@bare_kernel
def draw_counts(state: Array, counts: Array) -> None:
    """Add to `counts` how often a bootstrap draws each unit."""
    for _ in range(len(counts)):
        counts[U(_draw(state, len(counts)))] += 1


@bare_kernel
def _fill(bins: Array, work: Scratch, node: Node, draw: int, width: int, sparse: bool) -> None:
    """Add the node's rows to the histograms of a team of columns and, if `sparse`, mark the bins occupied."""
    room, sums, payload = U(len(work.order)), work.sums, work.payload
    f0, f1, f2, f3 = work.columns[draw], work.columns[draw + 1], work.columns[draw + 2], work.columns[draw + 3]
    for i in range(node.start, node.stop):
        at, row = U(i), work.rows[U(i)]
        team = (
            U(bins[row, f0]),
            U(bins[row, f1]) + room,
            U(bins[row, f2]) + U(2) * room,
            U(bins[row, f3]) + U(3) * room,
        )
        for b in team:
            if width == 2:
                _add_pair(sums, b, payload, at)
            else:
                sums[b * U(width)] += payload[at + at]
                sums[b * U(width) + U(payload[at + at + U(1)])] += payload[at + at]
            if sparse:
                work.marks[b >> U(6)] |= U(1) << (b & U(63))


@bare_kernel
def _list_occupied(work: Scratch, first: int, last: int, width: int, sparse: bool) -> int:
    """List the bins from `first` to `last` that hold rows, clearing their marks, and return how many do."""
    used = 0
    if not sparse:
        for b in range(first, last + 1):
            work.occupied[U(used)] = b
            used += work.sums[U(b * width)] > 0
        return used
    for word in range(first >> 6, (last >> 6) + 1):
        bits, work.marks[U(word)] = work.marks[U(word)], 0
        at, used = used, used + _count_bits(bits)
        # Four at a time, needed or not: a branch on each bit would cost more than the spare writes.
        while True:
            for k in range(4):
                work.occupied[U(at + k)] = (word << 6) + S(trailing_zeros(bits))
                bits &= bits - U(1)
            at += 4
            if at >= used:
                break
    return used


@bare_kernel
def _scan_squares(sums: Floats, line: Array, used: int, node: Node, least: float, best: float) -> tuple[float, int]:
    """The greatest fall in the sum of squares along a `line` of bins, and where; or -1 if none beats `best`."""
    left = part = 0.0
    found, bar = -1, best * node.weight * CLEARLY
    for k in range(used - 1):
        at = U(line[k]) << U(1)
        left += sums[at]
        part += sums[at + U(1)]
        gap, right = part * node.weight - node.total * left, node.weight - left
        score = gap * gap / (left * right) if min(left, right) >= least else 0.0
        found = k if score > bar else found
        bar = max(bar, score * CLEARLY)
    return bar / (node.weight * CLEARLY), found


@bare_kernel
def _scan_binomial(
    sums: Floats, line: Array, used: int, node: Node, xlogx: Floats, least: float, best: float
) -> tuple[float, int]:
    """As `_scan_squares`, for the deviance of two classes."""
    weight, total, left, part, found = node.weight, node.total, 0.0, 0.0, -1
    parent = xlogx[U(total)] + xlogx[U(weight - total)] - xlogx[U(weight)]
    for k in range(used - 1):
        at = U(line[k]) << U(1)
        left += sums[at]
        part += sums[at + U(1)]
        gap, right = part * weight - total * left, weight - left
        # Most cuts are ruled out without a logarithm: the deviance falls by less than twice Pearson's statistic.
        if 2 * gap * gap * weight > best * left * right * total * (weight - total) and min(left, right) >= least:
            fit = xlogx[U(part)] + xlogx[U(left - part)] - xlogx[U(left)]
            fit += xlogx[U(total - part)] + xlogx[U(right - total + part)] - xlogx[U(right)]
            if 2 * (fit - parent) > best * CLEARLY:
                best, found = 2 * (fit - parent), k
    return best, found


@bare_kernel
def _scan_classes(
    work: Scratch, line: Array, used: int, node: Node, totals: Floats, xlogx: Floats, least: float, best: float
) -> tuple[float, int]:
    """As `_scan_squares`, past two classes: for Gini's index, or the multinomial deviance."""
    width, weight, by_deviance = U(totals.shape[1]), node.weight, len(xlogx) > 0
    parent = size = 0.0
    found = -1
    for c in range(node.classes):
        amount, work.left[c] = totals[U(node.position), work.present[c]], 0.0
        parent += xlogx[U(amount)] if by_deviance else amount * amount / weight
    for k in range(used - 1):
        at = U(line[k]) * width
        size += work.sums[at]
        here = there = 0.0
        for c in range(node.classes):
            own = work.left[c] = work.left[c] + work.sums[at + U(work.present[c])]
            rest = totals[U(node.position), work.present[c]] - own
            here += xlogx[U(own)] if by_deviance else own * own
            there += xlogx[U(rest)] if by_deviance else rest * rest
        if by_deviance:
            gain = 2 * (here + there - xlogx[U(size)] - xlogx[U(weight - size)] + xlogx[U(weight)] - parent)
        else:
            gain = here / size + there / (weight - size) - parent
        if gain > best * CLEARLY and min(size, weight - size) >= least:
            best, found = gain, k
    return best, found


@bare_kernel
def _arrange(work: Scratch, width: int, used: int, slot: int, pattern: int) -> None:
    """Put the levels in `order`: by their mean of `slot` or, if that is 0, with those in `pattern` last."""
    for k in range(used):
        b, at = work.occupied[k], k
        key = work.sums[b * width + slot] / work.sums[b * width] if slot else float((pattern >> k) & 1)
        while at and work.keys[at - 1] > key:
            work.keys[at], work.order[at] = work.keys[at - 1], work.order[at - 1]
            at -= 1
        work.keys[at], work.order[at] = key, b


@bare_kernel
def _impurity(payload: Floats, node: Node, totals: Floats) -> float:
    """A node's sum of squares, or its weight times Gini's index, for each of its rows."""
    squares = 0.0
    for i in range(node.start, node.start if node.classes else node.stop):
        squares += (payload[2 * i + 1] - payload[2 * i] * node.total / node.weight) ** 2 / payload[2 * i]
    for c in range(1, totals.shape[1] if node.classes else 0):
        squares += totals[node.position, c] * (1 - totals[node.position, c] / node.weight)
    return squares / (node.stop - node.start)


@bare_kernel
def _best_cut(data: Data, limits: Limits, work: Scratch, node: Node, totals: Floats) -> Cut:
    """The best split among the first `candidates` of `work.columns`. A split on levels leaves them in `chosen`."""
    width, room, rows, classes = totals.shape[1], len(work.order), node.stop - node.start, node.classes
    # Below this, a gain could be rounding error.
    best = max(limits.min_gain, 1e-12 * node.weight if data.binary or classes else 1e-26 * node.total * node.total)
    cut, toll, sparse = Cut(0.0, S(-1), S(0), S(0), S(0), S(0), best < 0, best < 0), -1.0, rows < room
    subsets_a_row = max(2, -(-2 * SUBSETS_A_DEPTH // len(data.y))) if classes > 2 else 0
    for draw in range((limits.candidates + TEAM - 1) // TEAM * TEAM):
        if draw % TEAM == 0:
            _fill(data.bins, work, node, draw, width, sparse)
        f, base = work.columns[draw], draw % TEAM * room
        used = _list_occupied(work, base, base + data.sizes[f], width, sparse)
        has_missing, by_subset = work.occupied[used - 1] == base + data.sizes[f], data.on_levels[f] and used > 2
        arrangements, exhaustive, price = 1 + (has_missing and used > 2), False, 0.0
        if by_subset:
            affordable = used <= MOST_LEVELS_EXHAUSTED and 1 << used <= max(64, rows * subsets_a_row)
            exhaustive = classes > 2 and len(data.xlogx) > 0 and affordable
            arrangements = (1 << (used - 1)) - 1 if exhaustive else min(classes, MOST_ORDERINGS) if classes > 2 else 1
            if limits.level_toll and toll < 0:
                toll = limits.level_toll * _impurity(work.payload, node, totals)
            price = max(toll, 0.0) * (used - 2)
        # The columns that fill out the last team are only cleared.
        for arrangement in range(arrangements if draw < limits.candidates else 0):
            if by_subset:
                slot = 0 if exhaustive else S(work.present[classes - 1 - arrangement]) if classes else 1
                _arrange(work, width, used, slot, 2 * arrangement + 2)
            elif arrangement:  # The missing rows first, rather than last.
                for k in range(used):
                    work.order[k] = work.occupied[k - 1 if k else used - 1]
            line, bar = work.order if by_subset or arrangement else work.occupied, best + price * (cut.column >= 0)
            if classes:
                gain, k = _scan_classes(work, line, used, node, totals, data.xlogx, limits.min_leaf, bar)
            elif len(data.xlogx):
                gain, k = _scan_binomial(work.sums, line, used, node, data.xlogx, limits.min_leaf, bar)
            else:
                gain, k = _scan_squares(work.sums, line, used, node, limits.min_leaf, bar)
            if k >= 0:
                best = max(gain - price, 1e-12 * gain)
                cut = Cut(gain, S(f), line[k] - base, line[k + 1] - base, k + 1, used, has_missing, arrangement == 0)
                for j in range(used if data.on_levels[f] else 0):
                    work.chosen[j] = line[j] - base
        for k in range(used):
            b = U(work.occupied[k]) * U(width)
            work.sums[b] = work.sums[b + U(1)] = 0.0
            for c in range(classes):
                work.sums[b + U(work.present[c])] = 0.0
    return cut


@bare_kernel
def _partition(
    bins: Array, work: Scratch, node: Node, first: int, column: int, below: int, stays: int, totals: Floats, child: int
) -> int:
    """Copy a node's rows to `first` on, left child first, total each child, and return where the right begins.

    A bin goes right if it is above `below` and is not `stays` or, where `below` is -1, if `work.order` says so.
    """
    low, high, payload = first, first + node.stop - node.start - 1, work.payload
    right_weight = left_sum = right_sum = 0.0
    for i in range(node.start, node.stop):
        row, weight, value = work.rows[U(i)], payload[U(2 * i)], payload[U(2 * i + 1)]
        b = S(bins[row, U(column)])
        side = S(work.order[U(b)]) if below < 0 else S((b > below) & (b != stays))
        to = U(low + side * (high - low))
        work.rows[to], payload[to + to], payload[to + to + U(1)] = row, weight, value
        low, high = low + 1 - side, high - side
        right_weight += side * weight
        left_sum, right_sum = left_sum + (value - side * value), right_sum + side * value
    totals[child, 0], totals[child + 1, 0] = node.weight - right_weight, right_weight
    totals[child, 1], totals[child + 1, 1] = left_sum, right_sum
    if totals.shape[1] > 2:
        for c in range(1, totals.shape[1]):
            totals[child, c] = totals[child + 1, c] = 0.0
        for i in range(first, first + node.stop - node.start):
            totals[U(child + (i >= low)), U(payload[U(2 * i + 1)])] += payload[U(2 * i)]
    return low


@bare_kernel
def _note_levels(chosen: Array, cut: Cut, others_right: bool, subsets: Array, row: int) -> None:
    words = subsets.shape[1] // 2
    for word in range(words):
        subsets[row, word], subsets[row, words + word] = ~U(0) if others_right else U(0), 0
    for j in range(cut.used):
        word, bit = chosen[j] >> 6, U(1) << U(chosen[j] & 63)
        subsets[row, words + word] |= bit
        if (j >= cut.left) != others_right:
            subsets[row, word] ^= bit


@bare_kernel
def grow(data: Data, counts: Array, limits: Limits, work: Scratch, out: Output) -> tuple[int, int]:
    """Grow a tree on the rows that `counts` weights, and return how many nodes and level subsets it has."""
    (n, columns), totals, stack = data.bins.shape, out.totals, work.stack
    width, kept, weight = totals.shape[1], 0, 0.0
    for i in range(n):
        work.rows[kept], work.payload[2 * kept] = i, counts[i]
        work.payload[2 * kept + 1] = counts[i] * data.y[i] if width == 2 else data.y[i] + 1
        kept, weight = kept + (counts[i] > 0), weight + counts[i]
    for f in range(len(work.columns)):
        work.columns[f] = f % columns
    # A split that sends every row left totals the root.
    _partition(
        data.bins, work, Node(S(0), S(0), kept, weight, 0.0, S(0)), kept, S(0), len(work.order), S(0), totals, S(0)
    )
    stack[0], stack[1], stack[2] = 0, kept, 2 * kept
    pending, nodes, level_splits = 3, 1, 0
    while pending:
        pending -= 3
        at, start, stop, classes = stack[pending], stack[pending + 1], stack[pending + 2], 0
        for c in range(1, width if width > 2 else 0):
            work.present[classes] = c
            classes += totals[at, c] > 0
        node = Node(at, start, stop, totals[at, 0], totals[at, 1], classes)
        out.gains[at] = out.cuts[at] = out.links[at, 0] = out.links[at, 1] = 0
        is_pure = (classes == 1) | (data.binary & ((node.total == 0.0) | (node.total == node.weight)))
        if is_pure | (node.weight < limits.min_split) | (stop - start < 2):
            continue
        for draw in range(limits.candidates if limits.candidates < columns else 0):
            other = draw + _draw(work.state, columns - draw)
            work.columns[draw], work.columns[other] = work.columns[other], work.columns[draw]
        cut = _best_cut(data, limits, work, node, totals)
        if cut.column < 0:
            continue

        f, below, above, missing_right = cut.column, cut.below, cut.above, cut.missing_right
        missing, by_levels = data.sizes[f], data.on_levels[f]
        if by_levels:
            for j in range(cut.used):
                work.order[work.chosen[j]] = j >= cut.left
            below, missing_right = -1, work.order[missing] > 0
        elif below == missing:  # Missing against the rest reads the same either way round.
            below, above, missing_right = missing - 1, missing, True
        first = start + kept if start < kept else start - kept
        middle = _partition(data.bins, work, node, first, f, below, -1 if missing_right else missing, totals, nodes)

        # What the node never met goes with the larger child.
        right_is_larger = 2 * totals[nodes + 1, 0] > node.weight
        flags = MISSING_RIGHT * (missing_right if cut.missing_met else right_is_larger) + ON_LEVELS * by_levels
        out.links[at, 0], out.links[at, 1], out.gains[at] = 4 * f + flags, nodes, cut.gain
        if by_levels:
            _note_levels(work.chosen, cut, right_is_larger, out.subsets, level_splits)
            out.cuts[at], level_splits = level_splits, level_splits + 1
        elif above == missing:
            out.cuts[at] = np.inf
        else:
            halfway = data.highs[f, below] / 2 + data.lows[f, above] / 2
            halfway -= abs(halfway) * LEEWAY
            out.cuts[at] = halfway if halfway > data.highs[f, below] else data.lows[f, above]
        stack[pending], stack[pending + 1], stack[pending + 2] = nodes + 1, middle, first + stop - start
        stack[pending + 3], stack[pending + 4], stack[pending + 5] = nodes, first, middle
        pending, nodes = pending + 6, nodes + 2
    return nodes, level_splits
