"""Kernel values a tile at a time: one BLAS product, then one vectorised pass while the tile is in cache.

Points come from `Kernel.lift`, in single or double precision, and each loop is compiled for both.
"""

import math

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.core.jit import inlined, vector_kernel

POWER, EXPONENTIAL, TANH = range(3)
TILE_SOURCES, TILE_TARGETS = 64, 256

# Taylor's series for 2^x, highest power first, exact to rounding for x within a half of zero.
_DOUBLE_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(12, -1, -1))
_SINGLE_SERIES = tuple(np.float32(term) for term in _DOUBLE_SERIES[-7:])


@inlined
def _exp2_double(power: float) -> float:
    """2^power with no call to libm, which would keep a loop from vectorising."""
    power = min(max(power, -500.0), 500.0)
    whole = np.rint(power)
    total = 0.0
    for term in _DOUBLE_SERIES:
        total = total * (power - whole) + term
    return total * np.int64((np.int64(whole) + 1023) << 52).view(np.float64)


@inlined
def _exp2_single(power: np.float32) -> np.float32:
    power = min(max(power, np.float32(-100)), np.float32(100))
    whole = np.rint(power)
    total = np.float32(0)
    for term in _SINGLE_SERIES:
        total = total * (power - whole) + term
    return total * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@vector_kernel
def _tile(sources: Array, across: Array, form: int, degree: int, room: Array) -> Array:
    """The kernel between each source and each column of `across`, written in `room`."""
    values = room[: sources.shape[0] * across.shape[1]]
    tile = values.reshape(sources.shape[0], across.shape[1])
    np.dot(sources, across, tile)
    if form == EXPONENTIAL and values.itemsize == 4:
        for k in range(values.size):
            values[k] = _exp2_single(np.float32(values[k]))
    elif form == EXPONENTIAL:
        for k in range(values.size):
            values[k] = _exp2_double(np.float64(values[k]))
    elif form == TANH:
        for k in range(values.size):
            values[k] = 1 - 2 / (1 + _exp2_double(np.float64(values[k])))
    else:
        bases = room[values.size :]
        for k in range(values.size):
            bases[k] = values[k]
        for _ in range(degree - 1):
            for k in range(values.size):
                values[k] *= bases[k]
    return tile


@vector_kernel
def _transposed(targets: Array) -> Array:
    """The targets as columns, with their last two numbers swapped so that each offset meets a one."""
    count, width = targets.shape
    across = np.empty((width, count), targets.dtype)
    for k in range(width):
        taken = k if k < width - 2 else 2 * width - 3 - k
        for t in range(count):
            across[k, t] = targets[t, taken]
    return across


@vector_kernel
def fill_matrix(targets: Array, sources: Array, form: int, degree: int, out: Array) -> None:
    """out[s, t] = K(source s, target t)."""
    room = np.empty(2 * TILE_SOURCES * TILE_TARGETS, targets.dtype)
    for left in range(0, len(targets), TILE_TARGETS):
        across = _transposed(targets[left : left + TILE_TARGETS])
        for top in range(0, len(sources), TILE_SOURCES):
            tile = _tile(sources[top : top + TILE_SOURCES], across, form, degree, room)
            for s in range(len(tile)):
                row = out[top + s, left:]
                for t in range(tile.shape[1]):
                    row[t] = tile[s, t]


@vector_kernel
def add_sums(targets: Array, sources: Array, weights: Floats, form: int, degree: int, out: Floats) -> None:
    """out[j, t] += the sum over s of weights[s, j] K(source s, target t), taken in double precision."""
    room = np.empty(2 * TILE_SOURCES * TILE_TARGETS, targets.dtype)
    for left in range(0, len(targets), TILE_TARGETS):
        across = _transposed(targets[left : left + TILE_TARGETS])
        for top in range(0, len(sources), TILE_SOURCES):
            tile = _tile(sources[top : top + TILE_SOURCES], across, form, degree, room)
            for j in range(len(out)):
                sums = out[j, left:]
                for s in range(len(tile)):
                    weight = weights[top + s, j]
                    if weight != 0:
                        for t in range(tile.shape[1]):
                            sums[t] += weight * tile[s, t]


@vector_kernel
def add_rows(matrix: Array, rows: Array, weights: Floats, out: Floats) -> None:
    """out += weights @ matrix[rows], with no copy of those rows."""
    for s in range(rows.size):
        row, weight = matrix[rows[s]], weights[s]
        for t in range(out.size):
            out[t] += weight * row[t]


@vector_kernel
def copy_block(matrix: Array, rows: Array, out: Array) -> None:
    """out = matrix[rows][:, rows]. `rows` is unsigned, which spares a test of each index's sign."""
    for s in range(rows.size):
        row = matrix[rows[s]]
        for t in range(rows.size):
            out[s, t] = row[rows[t]]
