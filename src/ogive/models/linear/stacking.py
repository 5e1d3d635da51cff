"""Work on a list of columns a block of rows at a time, so that the whole design matrix is never copied."""

from collections.abc import Callable, Sequence

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Array, Floats, Indices, spans

# A block of this many cells stays in a core's own caches.
BLOCK_CELLS = 2**18
MOST_PIECES = 16
MOST_SUMMARY_CELLS = 2**25


def stack(columns: Sequence[Array], rows: slice | Indices, shift: Floats, *, constant: bool = False) -> Floats:
    """Some rows of the columns, each less its `shift`, as (columns, rows). `constant` puts ones first."""
    size = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
    block = np.empty((len(columns) + constant, size))
    if constant:
        block[0] = 1.0
    for column, amount, out in zip(columns, shift, block[constant:], strict=True):
        np.subtract(column[rows], amount, out=out)
    return block


def middles(columns: Sequence[Array], n: int) -> Floats:
    """A central value of each column. Taking it off keeps a large offset from swamping the spread."""
    step = n // 128 or 1
    few = np.array([column[::step] for column in columns], float).reshape(len(columns), -(-n // step))
    few.sort(axis=1)
    return few[:, few.shape[1] // 2]


def block_rows(width: int) -> int:
    return max(BLOCK_CELLS // max(width, 1), 4096 if width < 1000 else 2 * width)


def summarise(
    summary: Callable[[slice], Floats], merge: Callable[[Floats, Floats], Floats], n: int, width: int, parts: int = 1
) -> Floats:
    """The summaries of all blocks of rows, merged in an order that no thread count changes.

    A summary holds `parts` square matrices of side `width`.
    """
    blocks = spans(n, block_rows(width) * min(parts, 3))
    if len(blocks) == 1:
        return summary(blocks[0])

    def piece(part: slice) -> Floats:
        total = summary(blocks[part.start])
        for rows in blocks[part][1:]:
            pool.checkpoint()
            total = merge(total, summary(rows))
        return total

    pieces = min(MOST_PIECES, max(MOST_SUMMARY_CELLS // (parts * max(width, 1) ** 2), 2))
    total, *others = pool.run(piece, spans(len(blocks), -(-len(blocks) // pieces)), "Fitting")
    for other in others:
        total = merge(total, other)
    return total


def by_blocks(values: Callable[[slice], Floats], n: int, width: int) -> Floats:
    """Values for every row, with the rows last, computed a block at a time."""
    blocks = spans(n, block_rows(width)) or [slice(0, 0)]
    return values(blocks[0]) if len(blocks) == 1 else np.concatenate(pool.run(values, blocks), axis=-1)


def combine(columns: Sequence[Array], slopes: Floats, n: int) -> Floats:
    """`slopes` (outputs, columns) times the columns, as (outputs, rows)."""
    used = np.flatnonzero(slopes.any(axis=0))
    chosen, weights = [columns[j] for j in used.tolist()], slopes[:, used]

    def product(rows: slice) -> Floats:
        block = np.array([column[rows] for column in chosen], float)
        return np.asarray(weights @ block.reshape(len(chosen), rows.stop - rows.start))

    return by_blocks(product, n, len(chosen))
