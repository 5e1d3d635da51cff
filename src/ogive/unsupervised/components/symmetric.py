"""The largest eigenvalues of a cross-product matrix, with their vectors."""

import numpy as np
from scipy import linalg

from ogive.core.arrays import Floats
from ogive.core.seeds import stream

# From this size, and for at most this share of the pairs, iterating is quicker than reducing the whole matrix.
_ITERATE_FROM, _FEW = 1200, 1 / 25
# Iteration's values stand only if they are this far apart, relative to their size. Single precision can tell that.
_APART = 1e-4


def eigenpairs(products: Floats, wanted: int) -> tuple[Floats, Floats]:
    """Eigenvalues and vectors, largest first: all of a small matrix, and at least `wanted` of a large one."""
    size = len(products)
    if size >= _ITERATE_FROM and wanted <= _FEW * size and (found := _by_lanczos(products, wanted)):
        values, vectors = found
    elif size > 200 and 8 * wanted < size:
        values, vectors = linalg.eigh(products, subset_by_index=(size - wanted, size - 1), check_finite=False)
    else:
        values, vectors = linalg.eigh(products, driver="evd", check_finite=False)
    return np.maximum(values[::-1], 0.0), vectors[:, ::-1]


def _by_lanczos(products: Floats, wanted: int) -> tuple[Floats, Floats] | None:
    """The pairs in rising order, or None unless they are shown to be the largest. Lanczos can miss a repeated value."""
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    # ARPACK's tolerance is relative only for values that are not tiny.
    unit = float(products.diagonal().max()) or 1.0
    times = LinearOperator(products.shape, lambda v: linalg.blas.dsymv(1 / unit, products.T, v), dtype=float)
    start = stream(0, "components").normal(size=len(products))
    try:
        values, vectors = eigsh(times, wanted, which="LA", v0=start, tol=1e-11, maxiter=40)
    except ArpackError:
        return None
    distinct = values[0] > 1e-6 * values[-1] and (np.diff(values) > _APART * values[1:]).all()
    return (unit * values, vectors) if distinct and _none_missed(products, unit * values, vectors) else None


def _none_missed(products: Floats, values: Floats, vectors: Floats) -> bool:
    """Whether every other eigenvalue is below `values`, as it is if this matrix has a Cholesky factor."""
    rest = linalg.blas.dsyrk(1 / values[0], vectors * np.sqrt(values), -1 / values[0], products.T).astype(np.float32)
    rest[np.diag_indices_from(rest)] += 1 - _APART
    return bool(linalg.lapack.spotrf(rest, clean=False, overwrite_a=True)[1] == 0)
