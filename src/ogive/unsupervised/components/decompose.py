"""The variances and directions of a table's components, by the quickest route that keeps their digits."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ogive.core import pool
from ogive.core.arrays import EPSILON, Array, Floats, spans, thinning
from ogive.core.parts import total
from ogive.core.seeds import stream
from ogive.unsupervised.components.symmetric import eigenpairs
from ogive.unsupervised.points import Tall, held

# A cross-product squares the condition number. Below this share of the largest, an eigenvalue keeps under 8 digits.
_TRUSTED = 1e-8
# A block of rows holds about this many cells, so that it is centred and multiplied while in the cache.
BLOCK_CELLS = 400_000
_PIECES = 8
# With a shorter side than this, forming the whole cross-product is quicker than iterating.
_ITERATE_FROM = 800
_MOST_STEPS, _CONVERGED = 12, 1e-9


@dataclass(frozen=True, slots=True)
class Moments:
    """A block of rows' count, means and centred cross-products. Blocks' moments add up (Chan and others, 1979).

    The means are measured from `origin`, so that merging loses no digits to a large one.
    """

    n: int
    origin: Floats
    offsets: Floats
    products: Floats

    @classmethod
    def of(cls, rows: Floats) -> Moments:
        """`rows` is finite, and not empty."""
        some = rows[thinning(len(rows), 32)]
        origin = some.mean(axis=0)
        origin, shifted = (0 * origin, rows) if near_zero(origin, some.std(axis=0)) else (origin, rows - origin)
        offsets = np.ones(len(rows)) @ shifted / len(rows)
        products = shifted.T @ shifted
        products -= np.outer(len(rows) * offsets, offsets)
        return cls(len(rows), origin, offsets, products)

    def __add__(self, other: Moments) -> Moments:
        n, gap = self.n + other.n, (other.origin - self.origin) + (other.offsets - self.offsets)
        products = self.products + other.products
        products += np.outer(gap * (self.n * other.n / n), gap)
        return Moments(n, self.origin, self.offsets + gap * (other.n / n), products)


@dataclass(frozen=True, slots=True, kw_only=True)
class Spectrum:
    """`variances` has every component's if that came free, and else the leading ones. `total` is the sum of all.

    `directions` is (columns, components), for columns that are centred and, if asked, divided by `sds`.
    """

    means: Floats
    sds: Floats
    variances: Floats
    directions: Floats
    total: float


def decompose(matrix: Floats | Tall, wanted: int | None, standardize: bool) -> Spectrum:
    """The first `wanted` components, or all, of a finite matrix with at least two rows."""
    n, p = matrix.shape
    wanted = min(n - 1, p) if wanted is None else wanted
    if n > p and (isinstance(matrix, Tall) or not _worth_iterating(p, wanted)):
        found = finish(total(held(matrix), moments), wanted, standardize)
        if found.variances[wanted - 1] > _TRUSTED * found.variances[0]:
            return found
        return _refined(matrix, found, wanted, standardize)
    matrix = matrix[np.arange(n)] if isinstance(matrix, Tall) else matrix  # It is smaller than its cross-product.
    centred = matrix - matrix[0]
    offsets = centred.mean(axis=0)
    centred -= offsets
    sds = np.sqrt(np.einsum("ij,ij->j", centred, centred) / (n - 1))
    if standardize:
        centred /= divisors(sds)
    squares, directions = _of_centred(centred, wanted)
    return Spectrum(
        means=matrix[0] + offsets,
        sds=sds,
        variances=squares[: min(n - 1, p)] / (n - 1),
        directions=with_fixed_signs(directions),
        total=_total(sds, standardize),
    )


def moments(matrix: Floats) -> Moments:
    n, p = matrix.shape
    size = max(BLOCK_CELLS // p, 16 * p)

    def of_piece(piece: slice) -> Moments:
        blocks = (Moments.of(matrix[block]) for block in spans(piece.stop, size, piece.start))
        return functools.reduce(Moments.__add__, blocks)

    pieces = _even_pieces(n, min(size, max(n // 2, 2000)), _PIECES)
    return functools.reduce(Moments.__add__, pool.run(of_piece, pieces, "Components"))


def finish(summary: Moments, wanted: int, standardize: bool) -> Spectrum:
    """The components of the covariance or correlation matrix that some merged moments give."""
    covariance = summary.products / (summary.n - 1)
    sds = np.sqrt(np.maximum(covariance.diagonal(), 0.0))
    if standardize:
        covariance /= np.outer(divisors(sds), divisors(sds))
    variances, directions = eigenpairs(covariance, wanted)
    return Spectrum(
        means=summary.origin + summary.offsets,
        sds=sds,
        variances=variances,
        directions=with_fixed_signs(directions[:, :wanted]),
        total=_total(sds, standardize),
    )


def leading_directions(centred: Floats, wanted: int) -> tuple[Floats, Floats]:
    """The first directions of centred rows and their shares of the variance, padded with zeros if there are fewer."""
    directions, shares = np.zeros((centred.shape[1], wanted)), np.zeros(wanted)
    if (available := min(wanted, len(centred) - 1, centred.shape[1])) and centred.any():
        found = decompose(centred, available, standardize=False)
        directions[:, :available], shares[:available] = found.directions, found.variances[:available] / found.total
    return directions, shares


def near_zero(means: Floats, sds: Floats) -> bool:
    """Whether centring can wait until after multiplying, which saves a copy of the rows and costs under a digit."""
    return bool((np.abs(means) <= 2 * sds).all())


def divisors(sds: Floats) -> Floats:
    return np.where(sds > 0, sds, 1.0)


def leading_entries(vectors: Array) -> Array:
    """Each column's largest entry. Of entries that tie but for rounding, the first counts."""
    sizes = np.abs(vectors)
    largest = (sizes >= (1 - 1e-6) * sizes.max(axis=0)).argmax(axis=0)
    return np.asarray(vectors[largest, np.arange(vectors.shape[1])])


def signs(vectors: Floats) -> Floats:
    """What makes each column's largest entry positive."""
    return np.where(leading_entries(vectors) < 0, -1.0, 1.0)


def with_fixed_signs(vectors: Floats) -> Floats:
    return vectors * signs(vectors)


def _total(sds: Floats, standardize: bool) -> float:
    return float(np.count_nonzero(sds) if standardize else sds @ sds)


def _worth_iterating(side: int, wanted: int) -> bool:
    return side >= _ITERATE_FROM and 40 * (wanted + 10) <= side


def _refined(matrix: Floats | Tall, rough: Spectrum, wanted: int, standardize: bool) -> Spectrum:
    """The same from the rows' triangular factor, which keeps the small variances that a cross-product loses."""
    n, p = matrix.shape
    scales = divisors(rough.sds) if standardize else 1.0

    def triangle(rows: Floats) -> Floats:
        # The column of ones takes up whatever rounding has left of the means.
        block = np.column_stack([np.ones(len(rows)), (rows - rough.means) / scales])
        return np.asarray(np.linalg.qr(block, mode="r"))

    def merged(*triangles: Floats) -> Floats:
        return np.asarray(np.linalg.qr(np.concatenate(triangles), mode="r"))

    def of_blocks(own: Floats) -> Floats:
        blocks = spans(len(own), max(BLOCK_CELLS // p, 16 * p))
        return merged(*pool.run(lambda rows: triangle(own[rows]), blocks, "Components"))

    squares, directions = _by_svd(total(held(matrix), of_blocks, merged)[1:, 1:], wanted)
    directions = with_fixed_signs(directions)
    return Spectrum(
        means=rough.means, sds=rough.sds, variances=squares / (n - 1), directions=directions, total=rough.total
    )


def _by_svd(matrix: Floats, wanted: int) -> tuple[Floats, Floats]:
    vectors, values, _ = linalg.svd(matrix.T, full_matrices=False, check_finite=False)
    return np.where(values > 8 * EPSILON * np.sqrt(matrix.shape[1]) * values[0], values**2, 0.0), vectors[:, :wanted]


def _of_centred(centred: Floats, wanted: int) -> tuple[Floats, Floats]:
    """The squared singular values and the first right vectors, from the cross-product of the shorter side."""
    wide = centred.shape[0] <= centred.shape[1]
    short = centred if wide else centred.T
    found = _krylov(short, wanted) if _worth_iterating(len(short), wanted) else None
    squares, vectors = found or eigenpairs(_cross_product(short), wanted)
    if squares[wanted - 1] <= _TRUSTED * squares[0]:
        return _by_svd(centred, wanted)
    vectors = vectors[:, :wanted]
    return squares, _times(centred.T, vectors / np.sqrt(squares[:wanted])) if wide else vectors


def _even_pieces(length: int, least: int, most: int) -> list[slice]:
    """One, two, four or up to `most` equal pieces of at least `least`, so that no thread is left with an odd one."""
    pieces = min(1 << (max(length // least, 1).bit_length() - 1), most)
    return spans(length, -(-length // pieces))


def _parts(length: int) -> list[slice]:
    return _even_pieces(length, 700, 4)


def _cross_product(short: Floats) -> Floats:
    parts = pool.run(lambda part: short[:, part] @ short[:, part].T, _parts(short.shape[1]), "Components")
    return functools.reduce(np.add, parts)


def _times(left: Floats, right: Floats) -> Floats:
    return np.concatenate(pool.run(lambda part: left[part] @ right, _parts(len(left))))


def _krylov(short: Floats, wanted: int) -> tuple[Floats, Floats] | None:
    """The leading eigenpairs of `short @ short.T` by block Lanczos, or None once they are seen to converge slowly."""
    block = np.linalg.qr(stream(0, "components").normal(size=(len(short), wanted + 6)))[0]
    basis, images, last = block, np.empty((len(short), 0)), np.inf
    for step in range(_MOST_STEPS):
        image = _times(short, _times(short.T, block))
        images = np.hstack([images, image])
        values, mixes = eigenpairs(basis.T @ images, wanted)
        values, mixes = values[:wanted], mixes[:, :wanted]
        if values[-1] <= _TRUSTED * values[0]:
            return None
        error = float((np.linalg.norm(images @ mixes - basis @ mixes * values, axis=0) / values).max())
        if error < _CONVERGED:
            return values, basis @ mixes
        if step >= 2 and error * (error / last) ** (_MOST_STEPS - 1 - step) > _CONVERGED:
            return None
        for _ in range(2):  # Once leaves rounding that is large beside a nearly converged block.
            image = np.linalg.qr(image - basis @ (basis.T @ image))[0]
        block, basis, last = image, np.hstack([basis, image]), error
    return None
