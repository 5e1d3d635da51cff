"""The one split finder, which grows a tree on binned columns for both `tree` and `forest`.

A histogram has `width` numbers for each bin: the rows' weight, then the weighted sum of the response (which
for two classes is 0 or 1) or, past two classes, the weight of each class. Indices are made unsigned
throughout, which spares Numba a test for negative ones.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ogive.core.arrays import Array, Floats
from ogive.core.jit import inlined, kernel

U: Any = np.uint64
S: Any = np.int64
# A split must beat the best so far by more than rounding could, so the first of tied splits wins.
CLEARLY = 1 + 1e-10
MOST_LEVELS_EXHAUSTED, MOST_ORDERINGS = 12, 8
# The low bits of a node's code: missing values go right; the split is on levels.
MISSING_RIGHT, ON_LEVELS = 1, 2


@inlined
def _draw(state: Array, below: int) -> int:
    """A uniform integer under `below`, by SplitMix64 and a multiply in place of a division."""
    state[0] += U(0x9E3779B97F4A7C15)
    z = (state[0] ^ (state[0] >> U(30))) * U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> U(27))) * U(0x94D049BB133111EB)
    drawn: int = S(((z >> U(32)) * U(below)) >> U(32))
    return drawn


@kernel
def draw_counts(seed: int, counts: Array) -> None:
    """Fill `counts` with how often a bootstrap draws each unit."""
    state = np.zeros(1, np.uint64)
    state[0] = seed
    for i in range(len(counts)):
        counts[i] = 0
    for _ in range(len(counts)):
        counts[U(_draw(state, len(counts)))] += 1


@kernel
def assign_bins(values: Floats, edges: Floats, bins: Array, lows: Floats, highs: Floats) -> None:
    """Each value's bin, with each bin's extremes. The last bin of `lows` takes NaN.

    `edges` are the bins' upper ends, padded with infinity to a power of two.
    """
    missing = len(lows) - 1
    for i in range(len(values)):
        x, at, step = values[i], 0, len(edges) >> 1
        while step:
            at += step * (edges[U(at + step - 1)] < x)
            step >>= 1
        b = U(at if x == x else missing)
        bins[i] = b
        lows[b], highs[b] = min(lows[b], x), max(highs[b], x)


@kernel
def _scan_one(
    sums: Floats, order: Array, used: int, weight: float, total: float, least: float, xlogx: Floats, best: float
) -> tuple[float, int]:
    """The best cut along `order` for one response, and its gain, or -1 if none beats `best`.

    The gain is the fall in the sum of squares or, if `xlogx` has entries, in the binomial deviance.
    """
    left = part = 0.0
    found = -1
    if len(xlogx) == 0:
        bar = best * weight * CLEARLY
        for k in range(used - 1):
            at = U(order[k]) << U(1)
            left += sums[at]
            part += sums[at + U(1)]
            gap, right = part * weight - total * left, weight - left
            if gap * gap > bar * left * right and min(left, right) >= least:
                best, found = gap * gap / (left * right * weight), k
                bar = best * weight * CLEARLY
        return best, found
    parent = xlogx[U(total)] + xlogx[U(weight - total)] - xlogx[U(weight)]
    for k in range(used - 1):
        at = U(order[k]) << U(1)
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


@kernel
def _scan_many(
    sums: Floats,
    order: Array,
    used: int,
    totals: Floats,
    node: int,
    present: Array,
    classes: int,
    left: Floats,
    least: float,
    xlogx: Floats,
    best: float,
) -> tuple[float, int]:
    """As `_scan_one`, for the `classes` that `present` lists: by Gini's index, or the multinomial deviance."""
    width, weight, by_deviance = U(totals.shape[1]), totals[node, 0], len(xlogx) > 0
    parent = size = 0.0
    found = -1
    for c in range(classes):
        amount = totals[node, present[c]]
        left[c] = 0.0
        parent += xlogx[U(amount)] if by_deviance else amount * amount / weight
    for k in range(used - 1):
        at = U(order[k]) * width
        size += sums[at]
        here = there = 0.0
        for c in range(classes):
            left[c] += sums[at + U(present[c])]
            rest = totals[U(node), U(present[c])] - left[c]
            here += xlogx[U(left[c])] if by_deviance else left[c] * left[c]
            there += xlogx[U(rest)] if by_deviance else rest * rest
        if by_deviance:
            gain = 2 * (here + there - xlogx[U(size)] - xlogx[U(weight - size)] + xlogx[U(weight)] - parent)
        else:
            gain = here / size + there / (weight - size) - parent
        if gain > best * CLEARLY and min(size, weight - size) >= least:
            best, found = gain, k
    return best, found


@kernel
def _arrange(
    sums: Floats, width: int, occupied: Array, used: int, slot: int, pattern: int, order: Array, keys: Floats
) -> None:
    """Put the levels in `order`: by their mean of `slot` or, if that is 0, with those in `pattern` last."""
    for k in range(used):
        b = occupied[k]
        key = sums[b * width + slot] / sums[b * width] if slot else float((pattern >> k) & 1)
        at = k
        while at and keys[at - 1] > key:
            keys[at], order[at] = keys[at - 1], order[at - 1]
            at -= 1
        keys[at], order[at] = key, b


@kernel
def grow(
    bins: Array,
    sizes: Array,
    on_levels: Array,
    lows: Floats,
    highs: Floats,
    y: Floats,
    counts: Array,
    xlogx: Floats,
    binary: bool,
    candidates: int,
    min_leaf: float,
    min_split: float,
    min_gain: float,
    level_toll: float,
    seed: int,
    links: Array,
    cuts: Floats,
    totals: Floats,
    gains: Floats,
    subsets: Array,
) -> tuple[int, int]:
    """Grow a tree on the rows that `counts` weights, and return how many nodes and level subsets it has.

    `bins` is (columns, rows), where bin `sizes[f]` of column f is for missing values. Each split is the best
    among `candidates` random columns. A split on levels pays `level_toll` times the
    node's impurity for each level past two, since free subsets fit noise. A node gets `links` (column times
    four plus flags, first child or 0), `cuts` (threshold, or row of `subsets`), `totals` and `gains`. A row of
    `subsets` has the bits of the levels that go right, then of those met.
    """
    (columns, n), width, words = bins.shape, totals.shape[1], subsets.shape[1] // 2
    room, kept = lows.shape[1], 0
    for i in range(n):
        kept += counts[i] > 0
    # Two copies of the rows: a split reads one and writes the other.
    rows, weights, values = np.empty(2 * kept + 1, np.uint32), np.empty(2 * kept + 1), np.empty(2 * kept + 1)
    sums, marks = np.zeros(room * width), np.zeros(room // 64 + 1, np.uint64)
    occupied, order, chosen = (
        np.zeros(room + 1, np.uint32),
        np.zeros(room + 1, np.uint32),
        np.zeros(room + 1, np.uint32),
    )
    keys, left_sums, present = np.zeros(room + 1), np.zeros(width), np.zeros(width, np.uint32)
    goes_right, shuffled = np.zeros(room, np.uint32), np.zeros(columns, np.uint32)
    stack, state = np.empty(4 * kept + 8, np.int64), np.zeros(1, np.uint64)
    state[0], at = seed, 0
    for i in range(n):
        rows[at], weights[at], values[at] = i, counts[i], counts[i] * y[i] if width == 2 else y[i] + 1
        at += counts[i] > 0
    for f in range(columns):
        shuffled[f] = f
    stack[0], stack[1], stack[2] = 0, 0, kept
    pending, nodes, level_splits = 3, 1, 0

    while pending:
        pending -= 3
        node, start, stop = stack[pending], stack[pending + 1], stack[pending + 2]
        weight = total = squares = 0.0
        classes = 0
        if width == 2:
            for i in range(start, stop):
                weight += weights[U(i)]
                total += values[U(i)]
            totals[node, 1] = total
            is_pure = binary and (total == 0.0 or total == weight)
        else:
            for c in range(width):
                totals[node, c] = 0.0
            for i in range(start, stop):
                weight += weights[U(i)]
                totals[U(node), U(values[U(i)])] += weights[U(i)]
            for c in range(1, width):
                present[classes] = c
                classes += totals[node, c] > 0
                squares += totals[node, c] ** 2
            is_pure = classes < 2
        totals[node, 0], gains[node], cuts[node] = weight, 0.0, 0.0
        links[node, 0] = links[node, 1] = 0
        if is_pure or weight < min_split or stop - start < 2:
            continue

        # Below this, a gain could be rounding error.
        best = max(min_gain, 1e-12 * weight if binary or width > 2 else 1e-26 * total * total)
        column = below = above = -1
        cut_at = best_used = 0
        missing_right = missing_met = False
        toll = -1.0
        for draw in range(candidates):
            if candidates < columns:
                other = draw + _draw(state, columns - draw)
                shuffled[draw], shuffled[other] = shuffled[other], shuffled[draw]
            f = U(shuffled[draw])
            missing, used = sizes[f], 0
            is_sparse = stop - start < 2 * missing
            if width > 2:
                for i in range(start, stop):
                    b = U(bins[f, rows[U(i)]])
                    sums[b * U(width)] += weights[U(i)]
                    sums[b * U(width) + U(values[U(i)])] += weights[U(i)]
                    marks[b >> U(6)] |= U(1) << (b & U(63))
            elif is_sparse:
                for i in range(start, stop):
                    b = U(bins[f, rows[U(i)]])
                    sums[b + b] += weights[U(i)]
                    sums[b + b + U(1)] += values[U(i)]
                    marks[b >> U(6)] |= U(1) << (b & U(63))
            else:
                for i in range(start, stop):
                    b = U(bins[f, rows[U(i)]])
                    sums[b + b] += weights[U(i)]
                    sums[b + b + U(1)] += values[U(i)]
            if is_sparse or width > 2:
                for word in range((missing >> 6) + 1):
                    bits, marks[word] = marks[word], 0
                    while bits:
                        occupied[U(used)] = (word << 6) + S(trailing_zeros(bits))
                        bits &= bits - U(1)
                        used += 1
            else:
                for k in range(missing + 1):
                    occupied[U(used)] = k
                    used += sums[2 * k] > 0

            has_missing, by_levels = occupied[used - 1] == missing, on_levels[f]
            arrangements, exhaustive, price = 0 if used < 2 else 1 + (has_missing and used > 2), False, 0.0
            if by_levels and used > 2:
                exhaustive = (
                    classes > 2
                    and len(xlogx) > 0
                    and used <= MOST_LEVELS_EXHAUSTED
                    and 1 << used <= max(64, 2 * (stop - start))
                )
                arrangements = (
                    (1 << (used - 1)) - 1 if exhaustive else 1 if classes <= 2 else min(classes, MOST_ORDERINGS)
                )
                if level_toll and toll < 0:
                    if width == 2:
                        for i in range(start, stop):
                            squares += (values[U(i)] - weights[U(i)] * total / weight) ** 2 / weights[U(i)]
                    toll = level_toll * (squares if width == 2 else weight - squares / weight) / (stop - start)
                price = max(toll, 0.0) * (used - 2)
            for arrangement in range(arrangements):
                line = occupied
                if by_levels and used > 2:
                    slot = 0 if exhaustive else 1 if width == 2 else S(present[classes - 1 - arrangement])
                    _arrange(sums, width, occupied, used, slot, 2 * arrangement + 2, order, keys)
                    line = order
                elif arrangement:  # The missing rows first, rather than last.
                    for k in range(used):
                        order[k] = occupied[k - 1 if k else used - 1]
                    line = order
                bar = best + price if column >= 0 else best
                if width == 2:
                    gain, k = _scan_one(sums, line, used, weight, total, min_leaf, xlogx, bar)
                else:
                    gain, k = _scan_many(
                        sums, line, used, totals, node, present, classes, left_sums, min_leaf, xlogx, bar
                    )
                if k >= 0 and (column < 0 or gain - price > best):
                    best, gains[node] = max(gain - price, 1e-12 * gain), gain
                    column, cut_at, best_used = S(f), k, used
                    below, above, missing_met, missing_right = (line[k], line[k + 1], has_missing, arrangement == 0)
                    for j in range(used if by_levels else 0):
                        chosen[j] = line[j]
            for k in range(used):
                b = U(occupied[k]) * U(width)
                sums[b] = sums[b + U(1)] = 0.0
                for c in range(classes):
                    sums[b + U(present[c])] = 0.0
        if column < 0:
            continue

        f, missing, by_levels = U(column), sizes[column], on_levels[column]
        for j in range(best_used if by_levels else 0):
            goes_right[chosen[j]] = j > cut_at
        if by_levels:
            missing_right = goes_right[missing] > 0
        elif below == missing:  # Missing against the rest reads the same either way round.
            below, above, missing_right = missing - 1, missing, True
        first = start + kept if start < kept else start - kept
        low, high, right_weight = first, first + stop - start - 1, 0.0
        for i in range(start, stop):
            row = rows[U(i)]
            b = U(bins[f, row])
            if by_levels:
                side = S(goes_right[b])
            else:
                side = S((b > U(below)) & ((b != U(missing)) | missing_right))
            to = U(low + side * (high - low))
            rows[to], weights[to], values[to] = row, weights[U(i)], values[U(i)]
            low, high, right_weight = low + 1 - side, high - side, right_weight + side * weights[U(i)]

        # What the node never met goes with the larger child.
        right_is_larger = 2 * right_weight > weight
        missing_right = missing_right if missing_met else right_is_larger
        links[node, 0] = 4 * column + MISSING_RIGHT * missing_right + ON_LEVELS * by_levels
        links[node, 1] = nodes
        if by_levels:
            for word in range(words):
                subsets[level_splits, word] = ~U(0) if right_is_larger else U(0)
                subsets[level_splits, words + word] = 0
            for j in range(best_used):
                word, bit = chosen[j] >> 6, U(1) << U(chosen[j] & 63)
                subsets[level_splits, words + word] |= bit
                if (j > cut_at) != right_is_larger:
                    subsets[level_splits, word] ^= bit
            cuts[node] = level_splits
            level_splits += 1
        elif above == missing:
            cuts[node] = np.inf
        else:
            middle = highs[f, below] / 2 + lows[f, above] / 2
            cuts[node] = middle if middle > highs[f, below] else lows[f, above]
        stack[pending], stack[pending + 1], stack[pending + 2] = nodes + 1, low, first + stop - start
        stack[pending + 3], stack[pending + 4], stack[pending + 5] = nodes, first, low
        pending, nodes = pending + 6, nodes + 2
    return nodes, level_splits
