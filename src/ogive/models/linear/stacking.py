"""Work on a list of columns a block of rows at a time, so that the whole design matrix is never copied."""

from collections.abc import Callable, Sequence

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Array, Floats, Indices, spans
from ogive.models.linear.indicators import FEWEST_ROWS, INDICATORS_A_LAYER, IndicatorBlock, layers_of

# Some rows of the design matrix, as (columns, rows).
Block = Floats | IndicatorBlock

# A block of this many cells stays in a core's own caches.
BLOCK_CELLS = 2**18
MOST_PIECES = 16
MOST_SUMMARY_CELLS = 2**25


def _size(rows: slice | Indices) -> int:
    return int(rows.stop - rows.start) if isinstance(rows, slice) else len(rows)


def _at(column: Array, rows: slice | Indices) -> Array:
    return column[rows] if isinstance(rows, slice) else column.take(rows, mode="wrap")


def stack(columns: Sequence[Array], rows: slice | Indices, shift: Floats, *, constant: bool = False) -> Floats:
    """Some rows of the columns, each less its `shift`, as (columns, rows). `constant` puts ones first."""
    block = np.empty((len(columns) + constant, _size(rows)))
    if constant:
        block[0] = 1.0
    for column, amount, out in zip(columns, shift, block[constant:], strict=True):
        np.subtract(_at(column, rows), amount, out=out)
    return block


def _layered(columns: Sequence[Array], rows: slice | Indices, shift: Floats, constant: bool) -> IndicatorBlock | None:
    if _size(rows) < FEWEST_ROWS or len(columns) < INDICATORS_A_LAYER:
        return None
    is_indicator = np.array([column.dtype.kind == "b" for column in columns]) & (shift == 0)
    layered, plain = np.flatnonzero(is_indicator), np.flatnonzero(~is_indicator)
    if len(layered) < INDICATORS_A_LAYER:
        return None
    if (layers := layers_of(np.array([_at(columns[j], rows) for j in layered.tolist()]))) is None:
        return None
    block = stack([columns[j] for j in plain.tolist()], rows, shift[plain], constant=constant)
    return IndicatorBlock(block, layers, np.append(np.arange(int(constant)), plain + constant), layered + constant)


def block_of(columns: Sequence[Array], rows: slice | Indices, shift: Floats, *, constant: bool = False) -> Block:
    """As `stack`, in whichever form multiplies faster."""
    return _layered(columns, rows, shift, constant) or stack(columns, rows, shift, constant=constant)


def gram(block: Block, weights: Floats | None, *, overwrite: bool = True) -> Floats:
    """The block times its transpose, with a weight of zero or more for each row."""
    if isinstance(block, IndicatorBlock):
        return block.gram(weights)
    scaled = block if weights is None else np.multiply(block, np.sqrt(weights), out=block if overwrite else None)
    return scaled @ scaled.T


def squared_lengths(root: Floats, block: Block) -> Floats:
    """x' (root root') x for each row x of the design matrix."""
    turned = root.T @ block
    return np.asarray(np.einsum("ij,ij->j", turned, turned))


def middles(columns: Sequence[Array], n: int) -> Floats:
    """A central value of each column. Taking it off keeps a large offset from swamping the spread."""
    step = n // 128 or 1
    few = np.array([column[::step] for column in columns], float).reshape(len(columns), -(-n // step))
    few.sort(axis=1)
    return few[:, few.shape[1] // 2]


def block_rows(width: int) -> int:
    """Wide blocks are long enough that their square summaries cost little beside them."""
    width = max(width, 1)
    return max(BLOCK_CELLS // width, 4096, min(8 * width, 32 * BLOCK_CELLS // width), 2 * width)


def long_block_rows(width: int) -> int:
    """For blocks of indicators, whose rows cost little. One that turns out dense must still fit in memory."""
    return max(min(32 * BLOCK_CELLS // width, 2**15), block_rows(width))


def summarise(
    summary: Callable[[slice], Floats],
    merge: Callable[[Floats, Floats], Floats],
    n: int,
    width: int,
    parts: int = 1,
    length: int | None = None,
) -> Floats:
    """The summaries of all blocks of rows, merged in an order that no thread count changes.

    A summary holds `parts` square matrices of side `width`, from which the blocks' `length` follows by default.
    """
    blocks = spans(n, length or block_rows(width) * min(parts, 3))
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
        if block := _layered(chosen, rows, np.zeros(len(chosen)), False):
            return np.asarray(weights @ block)
        return np.asarray(
            weights @ np.array([column[rows] for column in chosen], float).reshape(len(chosen), _size(rows))
        )

    return by_blocks(product, n, len(chosen))
