"""Kernels for one tree's Shapley values. `players` gives the original column behind each split column.

`x` is (split columns, rows), `values` is (nodes, outputs), and `found` is (players, outputs, rows).
"""

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.core.jit import inlined, kernel, vector_kernel

U = np.uint64
# Where a row stands after an edge, as to all the splits so far on that edge's player.
LEFT_EARLIER, LEAVES_HERE, FOLLOWS = 0.0, 1.0, 2.0


@kernel
def survey(links: Array, covers: Floats, shares: Floats, reach: Floats) -> int:
    """From the leaves' `covers`, each node's, its shares of its parent's and the root's, and the depth."""
    for node in range(len(links) - 1, -1, -1):
        if links[node, 1]:
            covers[node] = covers[links[node, 1]] + covers[links[node, 1] + 1]
    depths, deepest = np.zeros(len(links), np.int64), 0
    shares[0] = reach[0] = 1.0
    for node in range(len(links)):
        first = links[node, 1]
        for child in range(first, first + 2 if first else 0):
            shares[child] = covers[child] / covers[node] if covers[node] else 0.5
            reach[child], depths[child] = reach[node] * shares[child], depths[node] + 1
            deepest = max(deepest, depths[child])
    return deepest


@inlined
def _turn(x: Floats, code: int, cut: float, subsets: Array, right: Floats, slot: int) -> None:
    """Whether each row goes right at one split, as `routing.route` sends it."""
    column, when_missing = code >> 2, float(code & 1)
    for r in range(x.shape[1]):
        value = x[column, r]
        right[slot, r] = when_missing if value != value else 1.0 if value >= cut else 0.0
    if code & 2:
        for r in range(x.shape[1]):
            value = x[column, r]
            if value == value:
                right[slot, r] = (subsets[U(cut), U(value) >> U(6)] >> (U(value) & U(63))) & U(1)


@inlined
def _pick(standing: float, follows: float, leaves_here: float, left_earlier: float) -> float:
    return follows if standing == FOLLOWS else leaves_here if standing == LEAVES_HERE else left_earlier


@vector_kernel
def by_path(
    x: Floats,
    links: Array,
    cuts: Floats,
    subsets: Array,
    players: Array,
    values: Floats,
    depth: int,
    shares: Floats,
    points: Floats,
    weights: Floats,
    found: Floats,
) -> None:
    """Add the values under which an unknown column sends a row both ways, as the training rows went.

    Let z be the share of rows that pass a leaf's splits on one player, and o be 1 if this row does. The leaf
    gives that player (o - z) times the integral over t in (0, 1) of the product of the other players'
    o t + z (1 - t). That is a polynomial, which Gauss's `points` and `weights` integrate exactly. As in
    Linear TreeSHAP (Yu and others, 2022), an edge settles for all the leaves beneath it at once, and takes
    back what the last edge on its player gave them. `above` is the product down to a node, and `below` the
    rest of it times the leaves' values. One walk serves all the rows, in the innermost loop.
    """
    lanes, outputs, order, levels = x.shape[1], values.shape[1], len(points), depth + 1
    above, below = np.empty((levels, order, lanes)), np.empty((levels, outputs, order, lanes))
    standing, right = np.empty((levels, lanes)), np.empty((levels, lanes))
    passing, factors = np.empty(levels), np.empty((levels, order, 4))
    path, last = np.zeros((levels, 3), np.int64), np.zeros(len(found), np.int64)
    passing[0] = 1.0
    for r in range(lanes):
        standing[0, r] = FOLLOWS
        for q in range(order):
            above[0, q, r] = 1.0
            for k in range(outputs):
                below[0, k, q, r] = 0.0
    # A row of `path` has a node, how many of its children are done, and the level of its player's last edge.
    d = 0
    while d or path[0, 1] < 2:
        returning = path[d, 1] == 2
        d -= returning
        node, side, e = path[d, 0], path[d, 1], d + 1
        child, player = links[node, 1] + side, players[links[node, 0] >> 2]
        share = shares[child]
        if returning:
            last[player] = path[d, 2]
        else:
            if not side:
                _turn(x, links[node, 0], cuts[node], subsets, right, d)
            earlier = path[d, 2] = last[player]
            for r in range(lanes):
                now = FOLLOWS if right[d, r] == side else LEAVES_HERE
                standing[e, r] = now if standing[earlier, r] == FOLLOWS else LEFT_EARLIER
            before = passing[earlier]
            z = passing[e] = before * share
            for q in range(order):
                t = points[q]
                undo = 1 / (t + before * (1 - t))
                stays, goes, given = (t + z * (1 - t)) * undo, z * (1 - t) * undo, (1 - before) * undo
                factors[e, q, 0], factors[e, q, 1] = stays, goes
                factors[e, q, 2] = weights[q] * ((1 - z) * undo - stays * given)
                factors[e, q, 3] = weights[q] * (-z * undo - goes * given)
        for q in range(order):
            stays, goes = factors[e, q, 0], factors[e, q, 1]
            wins, loses = factors[e, q, 2], factors[e, q, 3]
            if returning:
                for k in range(outputs):
                    for r in range(lanes):
                        own, rest = standing[e, r], below[e, k, q, r]
                        ratio, gain = _pick(own, stays, goes, share), _pick(own, wins, loses, 0.0)
                        below[d, k, q, r] += ratio * rest
                        found[player, k, r] += gain * rest * above[d, q, r]
            elif links[child, 1]:
                for r in range(lanes):
                    above[e, q, r] = above[d, q, r] * _pick(standing[e, r], stays, goes, share)
                for k in range(outputs):
                    for r in range(lanes):
                        below[e, k, q, r] = 0.0
            else:
                for k in range(outputs):
                    v = values[child, k]
                    for r in range(lanes):
                        own = standing[e, r]
                        ratio, gain = _pick(own, stays, goes, share), _pick(own, wins, loses, 0.0)
                        below[d, k, q, r] += ratio * v
                        found[player, k, r] += gain * v * above[d, q, r]
        if returning or not links[child, 1]:
            path[d, 1] += 1
        else:
            last[player], path[e, 0], path[e, 1], d = e, child, 0, e


@kernel
def turns(x: Floats, links: Array, cuts: Floats, subsets: Array, bits: Array) -> None:
    """Set bit r of column `node` of `bits`, which is (words, nodes), where row r goes right there."""
    right = np.empty((1, x.shape[1]))
    for node in range(len(links)):
        if links[node, 1]:
            _turn(x, links[node, 0], cuts[node], subsets, right, 0)
            for word in range(len(bits)):
                packed = U(0)
                for r in range(min(64, x.shape[1] - 64 * word)):
                    packed |= U(right[0, U(64 * word + r)] != 0) << U(r)
                bits[word, node] = packed


@inlined
def _ones(bits: np.uint64) -> np.uint64:
    bits -= (bits >> U(1)) & U(0x5555555555555555)
    bits = (bits & U(0x3333333333333333)) + ((bits >> U(2)) & U(0x3333333333333333))
    return (((bits + (bits >> U(4))) & U(0x0F0F0F0F0F0F0F0F)) * U(0x0101010101010101)) >> U(56)


@inlined
def _push(stack: Array, groups: Array, size: int, group: np.uint64, node: int, kept: int, new: int) -> int:
    stack[size, 0], stack[size, 1], stack[size, 2], groups[size] = node, kept, new, group
    return size + int(group != 0)


@kernel
def against(
    own: Array,
    others: Array,
    present: Array,
    links: Array,
    players: Array,
    values: Floats,
    depth: int,
    chances: Floats,
    found: Floats,
) -> None:
    """Add the values against each background row. `own` and `others` are the rows' and its `turns`.

    A leaf is reached if some a players come from the row and some b from the background row. Each of the
    first gains `chances[a - 1, b]` of its value, the chance of coming last of them and before all the
    second, and each of those loses likewise. Background rows walk 64 at a time, as the bits of a group.
    """
    stack, groups = np.empty((2 * depth + 3, 3), np.int64), np.empty(2 * depth + 3, np.uint64)
    # `source` is 1 for a player taken from the row, -1 from the background, and 0 while the two agree.
    source, trail = np.zeros(len(found), np.int64), np.empty(len(found), np.int64)
    settled = a = 0
    for job in range(found.shape[2] * len(others)):
        word, r = divmod(job, found.shape[2])
        size = _push(stack, groups, 0, present[word], 0, 0, 0)
        while size:
            size -= 1
            node, kept, new, group = stack[size, 0], stack[size, 1], stack[size, 2], groups[size]
            while settled > kept:
                settled -= 1
                a -= source[trail[settled]] > 0
                source[trail[settled]] = 0
            if new:
                trail[settled], source[abs(new) - 1] = abs(new) - 1, 1 if new > 0 else -1
                settled, a = settled + 1, a + (new > 0)
            while links[node, 1] and group:
                player, side = players[links[node, 0] >> 2], np.int64((own[r >> 6, node] >> U(r & 63)) & U(1))
                parted = group & (~others[word, node] if side else others[word, node])
                near, far = links[node, 1] + side, links[node, 1] + 1 - side
                if source[player] <= 0:
                    undecided = source[player] == 0
                    size = _push(stack, groups, size, parted, far, settled, -(player + 1) * undecided)
                    size = _push(stack, groups, size, parted * U(undecided), near, settled, player + 1)
                    group ^= parted
                node = near
            if group:
                b, rows = settled - a, float(_ones(group))
                gain, loss = rows * chances[max(a - 1, 0), b], -rows * chances[a, max(b - 1, 0)]
                for j in range(settled):
                    for k in range(values.shape[1]):
                        found[trail[j], k, r] += (gain if source[trail[j]] > 0 else loss) * values[node, k]
