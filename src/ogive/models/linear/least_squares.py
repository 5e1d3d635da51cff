"""The one weighted least squares, under lm, the generalised models and selection.

A tall, well-conditioned problem goes through its Gram matrix, and any other through QR. Both end in a
triangle R with R'R = Z'WZ, where Z is the shifted columns after a column of ones.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import lapack

from ogive.core.arrays import EPSILON, Array, Floats, Indices
from ogive.core.errors import DataError
from ogive.core.parts import Held, Parts, glimpse, total
from ogive.models.linear.stacking import Block, block_of, gram, middles, stack, summarise

MOST_COLUMNS = 5_000
# A column is aliased once the earlier ones leave less than this share of its length.
ALIASED_BELOW = 1e-9
# The Gram matrix squares the triangle's condition number: at this one, it keeps ten digits.
WORST_FOR_GRAM = 1e3
FEWEST_CELLS_FOR_GRAM = 20_000
MOST_CELLS_EXTENDED = 200_000


@dataclass(frozen=True, slots=True)
class Rows:
    """The columns of `n` rows, perhaps with their weights and a response."""

    columns: Sequence[Array]
    weights: Floats | None
    n: int
    y: Floats | None = None

    @property
    def every(self) -> Sequence[Array]:
        return self.columns if self.y is None else [*self.columns, self.y]


@dataclass(frozen=True, slots=True, kw_only=True)
class Basis:
    """The design matrix's independent columns, `kept`, each less its `shift`, after any intercept."""

    intercept: bool
    kept: Indices
    shift: Floats

    @property
    def rank(self) -> int:
        return len(self.kept) + self.intercept

    def block(self, columns: Sequence[Array], rows: slice) -> Block:
        return block_of([columns[j] for j in self.kept.tolist()], rows, self.shift, constant=self.intercept)

    def matrix(self, columns: Sequence[Array], n: int) -> Floats:
        """Every row, as a plain (rank, rows) array."""
        return stack([columns[j] for j in self.kept.tolist()], slice(0, n), self.shift, constant=self.intercept)

    def unshift(self, values: Array) -> Array:
        """Coefficients of the shifted columns, down the first axis, as those of the original ones."""
        original = values.copy()
        if self.intercept:
            original[0] -= self.shift.astype(values.dtype) @ values[1:]
        return original


@dataclass(frozen=True, slots=True, kw_only=True)
class Decomposition:
    """`root` is the triangle R of the basis. `effects` and `left_over` split a response's length, if given."""

    basis: Basis
    root: Floats
    inverse: Floats
    condition: float
    effects: Floats
    left_over: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Solution:
    """`coefficients` are those of the original columns in the basis, and `rss` is zero for an exact fit."""

    decomposition: Decomposition
    coefficients: Floats
    effects: Floats
    rss: float


def invert(triangle: Floats) -> Floats:
    inverse: Floats = lapack.dtrtri(triangle)[0] if triangle.size else triangle
    return inverse


def _lengths(triangle: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", triangle, triangle)))


def _condition(triangle: Floats, inverse: Floats) -> float:
    """About the condition number once the columns have unit length: the root of the worst inflation."""
    return float((_lengths(triangle) * _lengths(inverse.T)).max(initial=1.0))


def householder(block: Floats) -> Floats:
    """The triangle of a (columns, rows) block."""
    return np.asarray(np.triu(lapack.dgeqrf(block.T)[0][: len(block)]))


def _stacked(first: Floats, second: Floats) -> Floats:
    """The triangle of two sets of rows, from the triangle of each."""
    return householder(np.vstack([first, second]).T) if len(first) else second


def require_width(width: int) -> None:
    if width > MOST_COLUMNS:
        raise DataError(
            f"The model has {width:,} coefficients, past the limit of {MOST_COLUMNS:,} without a penalty. "
            "Leave out IDs and merge rare levels, or use og.lasso."
        )


def triangle_of(rows: Held[Rows], intercept: bool) -> tuple[Floats, Floats]:
    """R for all the columns, aliased or not, and then the response; and their shifts.

    It has fewer rows than columns if the data do.
    """
    some = glimpse(rows)
    width = len(some.every) + intercept
    require_width(width)
    shift = middles(some.every, some.n) if intercept and some.n else np.zeros(len(some.every))
    if not width:
        return np.zeros((0, 0)), shift
    return total(rows, lambda own: _triangle(own.every, shift, own.weights, intercept, own.n), _stacked), shift


def _triangle(columns: Sequence[Array], shift: Floats, weights: Floats | None, intercept: bool, n: int) -> Floats:
    width = len(columns) + intercept
    if not n:
        return np.zeros((0, width))

    def weighted(rows: slice) -> Floats:
        block = stack(columns, rows, shift, constant=intercept)
        return block if weights is None else np.multiply(block, np.sqrt(weights[rows]), out=block)

    def products(rows: slice) -> Floats:
        return gram(block_of(columns, rows, shift, constant=intercept), None if weights is None else weights[rows])

    if n * width >= FEWEST_CELLS_FOR_GRAM and n > 2 * width:
        root, failure = lapack.dpotrf(summarise(products, np.add, n, width))
        if not failure and _condition(root, invert(root)) < WORST_FOR_GRAM:
            return np.asarray(root)
    return summarise(lambda rows: householder(weighted(rows)), _stacked, n, width)


def rounding_noise(triangle: Floats, shift: Floats, intercept: bool) -> Floats:
    """For each column, a length that rounding its values could account for."""
    size = _lengths(triangle)
    if intercept:
        size[1:] += abs(triangle[0, 0]) * np.abs(shift)
    return 4 * EPSILON * size


def independent(triangle: Floats, noise: Floats, tested: int) -> tuple[Indices, Floats]:
    """Which of the first `tested` columns the earlier ones do not account for, and the reduced triangle.

    As in R, the later twin is the aliased one. Any columns after `tested` are carried along.
    """
    floor = ALIASED_BELOW * _lengths(triangle)
    square = triangle[:tested, :tested]
    clear = len(square) == tested and (np.abs(square.diagonal()) > floor[:tested]).all()
    # Column j of the inverse is the combination that leaves one unit of column j.
    if clear and (noise[:tested] @ np.abs(invert(square)) < 1).all():
        return np.arange(tested), triangle
    work, kept = triangle.copy(), list[int]()
    inverse = np.zeros((min(len(work), tested),) * 2)
    for j in range(tested):
        k = len(kept)
        below, combination = work[k : j + 1, j], inverse[:k, :k] @ work[:k, j]
        length = float(np.linalg.norm(below))
        if length <= max(floor[j], noise[j] + noise[kept] @ np.abs(combination)):
            continue
        mirror = below.copy()
        mirror[0] += math.copysign(length, mirror[0])
        mirror /= np.linalg.norm(mirror)
        work[k : j + 1, j:] -= 2 * np.outer(mirror, mirror @ work[k : j + 1, j:])
        inverse[: k + 1, k] = np.append(-combination, 1) / work[k, j]
        kept.append(j)
    work[:, kept] = np.triu(work[:, kept])
    return np.array(kept, np.int64), work[:, [*kept, *range(tested, work.shape[1])]]


def decompose(rows: Held[Rows], intercept: bool) -> Decomposition:
    (full, shift), y = triangle_of(rows, intercept), glimpse(rows).y
    kept, reduced = independent(full, rounding_noise(full, shift, intercept), len(glimpse(rows).columns) + intercept)
    rank, kept = len(kept), kept[intercept:] - intercept
    root, projected = reduced[:rank, :rank], np.zeros(rank) if y is None else reduced[:, rank].copy()
    if intercept and y is not None:
        projected[0] += shift[-1] * root[0, 0]
    inverse = invert(root)
    return Decomposition(
        basis=Basis(intercept=intercept, kept=kept, shift=shift[kept]),
        root=root,
        inverse=inverse,
        condition=_condition(root, inverse),
        effects=projected[:rank],
        left_over=float(projected[rank:] @ projected[rank:]),
    )


def solve(rows: Held[Rows], intercept: bool) -> Solution:
    found = decompose(rows, intercept)
    basis, rss = found.basis, found.left_over
    beta: Array = found.inverse @ found.effects
    if not isinstance(rows, Parts) and rows.n * (basis.rank + 1) <= MOST_CELLS_EXTENDED:
        assert rows.y is not None
        found, beta, rss = _refine_extended(found, rows.columns, rows.y, rows.weights, beta)
    elif found.condition > 30:
        beta = beta + found.inverse @ (total(rows, partial(_gradient, basis, beta)) @ found.inverse)
    coefficients = basis.unshift(beta).astype(float)
    # What is left of an exact fit is the rounding of the terms that add up to the response.
    lengths = rounding_noise(found.root, basis.shift, intercept)
    is_exact = math.sqrt(rss) <= lengths @ np.abs(coefficients)
    effects = (found.root @ beta).astype(float)
    return Solution(decomposition=found, coefficients=coefficients, effects=effects, rss=0.0 if is_exact else rss)


def _gradient(basis: Basis, beta: Floats, own: Rows) -> Floats:
    def part(rows: slice) -> Floats:
        assert own.y is not None
        block = basis.block(own.columns, rows)
        return block @ ((own.y[rows] - beta @ block) * (1.0 if own.weights is None else own.weights[rows]))

    return summarise(part, np.add, own.n, len(beta))


def _refine_extended(
    found: Decomposition, columns: Sequence[Array], y: Floats, weights: Floats | None, start: Floats
) -> tuple[Decomposition, Array, float]:
    """Iterative refinement with residuals in extended precision, which a small problem can afford."""
    basis, beta = found.basis, start.astype(np.longdouble)
    block = basis.matrix(columns, len(y)).astype(np.longdouble)
    for j, amount, out in zip(basis.kept, basis.shift, block[basis.intercept :], strict=True):
        np.subtract(columns[j], amount, out=out, dtype=np.longdouble)
    scale = 1.0 if weights is None else weights
    for _ in range(1 if found.condition < 30 else 3):
        gradient = (block @ ((y - beta @ block) * scale)).astype(float)
        beta += found.inverse @ (gradient @ found.inverse)
    residuals = y - beta @ block
    if found.condition > 30 and block.size * len(block) <= MOST_CELLS_EXTENDED:
        # The triangle too: what it leaves of the columns' dependence is taken out by a second one.
        nearly = found.inverse.T @ block
        inverse = found.inverse @ invert(lapack.dpotrf(((nearly * scale) @ nearly.T).astype(float))[0])
        found = replace(found, inverse=inverse)
    return found, beta, float(residuals @ (residuals * scale))
