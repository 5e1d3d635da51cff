"""Kernels that walk grown trees. A child always comes after its parent, and a right child after its left."""

from typing import Any

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.core.jit import bare_kernel, kernel

U: Any = np.uint64
S: Any = np.int64
LANES = 256


@bare_kernel
def _child(links: Array, cuts: Floats, subsets: Array, node: Any, value: float) -> Any:
    """Where a split sends a value of its column."""
    code = U(links[node, 0])
    right = U(value >= cuts[node]) | (U(value != value) & code)
    if code & U(2) and value == value:
        right = (subsets[U(cuts[node]), U(value) >> U(6)] >> (U(value) & U(63))) & U(1)
    return U(links[node, 1]) + right


@kernel
def route(x: Floats, rows: Array, links: Array, cuts: Floats, subsets: Array, leaves: Array) -> None:
    """The leaf of one tree that each of `rows` reaches. `x` is (columns, rows), with levels as numbers.

    Many rows go down together, a level at a time, so that the processor overlaps their loads.
    """
    moving = np.empty(LANES, np.uint32)
    for start in range(0, len(rows), LANES):
        count = min(LANES, len(rows) - start)
        for k in range(count):
            moving[k], leaves[start + k] = start + k, 0
        while count and links[0, 1]:
            still = 0
            for k in range(count):
                i = moving[k]
                node = U(leaves[i])
                node = _child(links, cuts, subsets, node, x[U(links[node, 0]) >> U(2), U(rows[i])])
                leaves[i], moving[U(still)] = node, i
                still += links[node, 1] != 0
            count = still


@kernel
def add_up(
    x: Floats, rows: Array, links: Array, cuts: Floats, subsets: Array, values: Floats, starts: Array, sums: Floats
) -> None:
    """Add every tree's leaf value to `sums[rows]`. A row of `starts` is where a tree begins in each array."""
    leaves = np.empty(len(rows), np.int32)
    for tree in range(len(starts) - 1):
        own, table = links[starts[tree, 0] :], values[starts[tree, 2] :]
        route(x, rows, own, cuts[starts[tree, 0] :], subsets[starts[tree, 1] :], leaves)
        for i in range(len(rows)):
            slot = U(own[U(leaves[i]), 0])
            for k in range(values.shape[1]):
                sums[U(rows[i]), k] += table[slot, k]


@kernel
def add_rises(
    x: Floats,
    rows: Array,
    links: Array,
    cuts: Floats,
    subsets: Array,
    values: Floats,
    owners: Array,
    truth: Floats,
    rises: Floats,
) -> None:
    """For each variable, add how much one tree's squared error rises if each of `rows` takes the one before's value.

    `owners` has each column's variable. A row's walk changes only from the first split that parts the two values,
    so the work does not grow with the columns.
    """
    leaves, parted = np.empty(len(rows), np.int32), np.full(len(rises), -1)
    route(x, rows, links, cuts, subsets, leaves)
    for i in range(len(rows)):
        node, row, donor = U(0), rows[i], rows[i - 1]
        while links[node, 1]:
            column = links[node, 0] >> 2
            other = _child(links, cuts, subsets, node, x[column, donor])
            node, v = _child(links, cuts, subsets, node, x[column, row]), owners[column]
            if other == node or parted[v] == i:
                continue
            parted[v] = i
            while links[other, 1]:
                column = links[other, 0] >> 2
                other = _child(links, cuts, subsets, other, x[column, donor if owners[column] == v else row])
            for k in range(values.shape[1]):
                before, after = values[links[leaves[i], 0], k], values[links[other, 0], k]
                rises[v] += (after - truth[i, k]) ** 2 - (before - truth[i, k]) ** 2


@kernel
def sum_upward(links: Array, starts: Array, amounts: Floats, sums: Floats) -> None:
    """Add each row of `amounts`, in order, to the `sums` of its node in `starts` and of all above that."""
    parents = np.empty(len(links), np.int64)
    parents[0] = -1
    for node in range(len(links)):
        child = links[node, 1]
        if child:
            parents[child] = parents[child + 1] = node
    for i in range(len(starts)):
        node = S(starts[i])
        while node >= 0:
            for k in range(amounts.shape[1]):
                sums[U(node), k] += amounts[i, k]
            node = parents[U(node)]


@kernel
def weakest_links(links: Array, gains: Floats, prices: Floats) -> None:
    """For each split, the price per leaf at which cost-complexity pruning removes it. A leaf gets -1.

    A split survives while it, with the splits beneath that survive, gains more on average than the price.
    """
    stack = np.empty(len(links) + 1, np.int64)
    for node in range(len(links) - 1, -1, -1):
        price, before = gains[node] if links[node, 1] else -1.0, -1.0
        while price > before:
            before, total, splits, stack[0], pending = price, 0.0, 0, node, 1
            while pending:
                pending -= 1
                at = stack[pending]
                total, splits = total + gains[at], splits + 1
                for child in range(links[at, 1], links[at, 1] + 2):
                    stack[pending] = child
                    pending += prices[child] > before
            price = max(total / splits, before)
        prices[node] = price
    for node in range(len(links)):
        for child in range(links[node, 1], links[node, 1] + 2 if links[node, 1] else 0):
            prices[child] = min(prices[child], prices[node])
