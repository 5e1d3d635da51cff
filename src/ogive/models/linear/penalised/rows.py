"""What the kernels of a walk over the rows read and write."""

from typing import NamedTuple

import numpy as np

from ogive.core.arrays import Array, Floats, Indices
from ogive.core.jit import vector_kernel

GAUSSIAN, BINOMIAL, MULTINOMIAL, POISSON = range(4)
# The places in `State.progress`.
SIZE, LOSS, PENALTY, STALE, FAILURES = range(5)
# A column is visited only where it is not zero, if that is in fewer than one of this many rows.
ROWS_A_NONZERO = 12


class Matrix(NamedTuple):
    """`x` is (columns, rows), with ones first. `rough` is it in 16 bits, in units of each column's `steps`.

    A column that is mostly zero also has its other `values`, and the rows that they are `at`, between two `starts`.
    """

    x: Floats
    rough: Array
    steps: Floats
    starts: Indices
    at: Indices
    values: Floats


class Rows(NamedTuple):
    """The `weights` add up to one."""

    family: int
    matrix: Matrix
    y: Floats
    weights: Floats
    offset: Floats


class State(NamedTuple):
    """Where a walk stands. Coordinate `k * columns + j` is column j in link k.

    `members` starts with the working set and goes on with the other coordinates that may join it. `progress`
    holds the set's size, the loss, the last penalty, the passes since the Hessian was fresh, and the failures.
    """

    beta: Floats
    slope: Floats
    means: Floats
    residuals: Floats
    members: Indices
    hessian: Floats
    progress: Floats


@vector_kernel
def _roughen(x: Floats, rough: Array, steps: Floats, counts: Indices) -> None:
    """Fill `rough` with each line of the finite `x` in units of that line's step, and count its nonzeros."""
    for j in range(len(x)):
        largest, count = 1e-290, 0
        for i in range(x.shape[1]):
            largest, count = max(largest, abs(x[j, i])), count + (x[j, i] != 0.0)
        steps[j], counts[j] = largest / 32000, count
        for i in range(x.shape[1]):
            rough[j, i] = np.rint(x[j, i] * (32000 / largest))


def matrix_of(x: Floats) -> Matrix:
    rough, steps, counts = np.empty(x.shape, np.int16), np.empty(len(x)), np.empty(len(x), np.int64)
    _roughen(x, rough, steps, counts)
    counts[counts * ROWS_A_NONZERO > x.shape[1]] = 0
    at = np.concatenate([np.empty(0, np.int64), *(np.flatnonzero(x[j] != 0) for j in np.flatnonzero(counts))])
    return Matrix(x, rough, steps, np.append(0, np.cumsum(counts)), at, x[np.repeat(np.arange(len(x)), counts), at])
