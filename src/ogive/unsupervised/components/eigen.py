"""The eigenvalues and eigenvectors of a square matrix, shown and verified."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.archive import ensure
from ogive.core.arrays import EPSILON, Array, Floats
from ogive.core.blocks import Block, Check
from ogive.core.errors import DataError
from ogive.core.wording import count, listing
from ogive.core.working import Math, Step, step, symbol, total, value
from ogive.unsupervised.components.decompose import leading_entries
from ogive.unsupervised.components.matrices import NoOptions, as_matrix, bracketed, cell, vector_grid, verified
from ogive.unsupervised.structure import Structure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Eigenvectors whose matrix has a larger condition number than this are dependent, as far as rounding can tell.
_DEPENDENT = 1e7
_MOST_WORKED = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class State:
    """`values` and `vectors` are each a real part stacked on an imaginary part."""

    names: tuple[str, ...]
    matrix: Floats
    symmetric: bool
    values: Floats
    vectors: Floats


def eigen(matrix: Any) -> Eigenvalues:
    """The directions that a square matrix only stretches, and by how much.

    As in R, a symmetric matrix's values run from the highest down, and any other's from the largest modulus down.
    """
    cells, names = as_matrix(matrix)
    if cells.shape[0] != cells.shape[1]:
        raise DataError(
            f"Only a square matrix has eigenvalues, and this is {cells.shape[0]:,} x {cells.shape[1]:,}. "
            "Use og.svd(matrix), or og.pca(data) for a table."
        )
    symmetric = bool((np.abs(cells - cells.T) <= 100 * EPSILON * np.abs(cells).max()).all())
    values, vectors = np.linalg.eigh(cells) if symmetric else np.linalg.eig(cells)
    sizes = values.real if symmetric else np.round(np.abs(values) / (np.abs(values).max() or 1.0), 12)
    order = np.lexsort((-values.imag, -values.real, -sizes))
    values, vectors, leads = values[order], vectors[:, order], leading_entries(vectors[:, order])
    vectors = vectors * (np.abs(leads) / leads)
    parts = {"values": np.array([values.real, values.imag]), "vectors": np.array([vectors.real, vectors.imag])}
    return Eigenvalues(options=NoOptions(), state=State(names=names, matrix=cells, symmetric=symmetric, **parts))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Eigenvalues(Structure[NoOptions, State]):
    """Each column of `vectors` has length 1, and its largest entry is positive. They are complex only if need be."""

    kind, options_type, state_type = "eigen", NoOptions, State

    @property
    def method(self) -> str:
        return "Eigendecomposition"

    @property
    def n(self) -> int:
        return len(self.state.names)

    @property
    def values(self) -> Array:
        return self._joined(self.state.values)

    @property
    def vectors(self) -> Array:
        return self._joined(self.state.vectors)

    @property
    def conclusion(self) -> str:
        listed = listing(self._worded, most=5)
        said = f"The eigenvalue is {listed}." if self.n == 1 else f"The eigenvalues are {listed}."
        if self.state.symmetric:
            return f"{said} The matrix is symmetric, so its eigenvectors are at right angles, and it is {self._sign}."
        if not self._is_diagonalisable:
            return f"{said} The matrix has too few independent eigenvectors to be diagonalised."
        turns = int(np.count_nonzero(self.state.values[1])) // 2
        rotation = f" With {count(turns, 'complex pair')}, it rotates as well as stretches." if turns else ""
        return f"{said} The matrix is not symmetric, so its eigenvectors need not be at right angles.{rotation}"

    def table(self) -> pd.DataFrame:
        """Each eigenvalue's real part as `value`, its `imaginary` part and its `modulus`."""
        figures = {"value": self.state.values[0], "imaginary": self.state.values[1], "modulus": np.abs(self.values)}
        return pd.DataFrame(figures, pd.RangeIndex(1, self.n + 1, name="term"))

    def plot(self) -> Figure:
        """Real eigenvalues as bars, or complex ones in the plane."""
        from ogive.core import figures
        from ogive.unsupervised.components.plots import bars

        figure, (axes,) = figures.panels()
        axes.axhline(0, color=figures.GREY, lw=1)
        if np.iscomplexobj(self.values):
            axes.axvline(0, color=figures.GREY, lw=1)
            figures.scatter(axes, *self.state.values)
            figures.name_axes(axes, "real part", "imaginary part", "Eigenvalues")
        else:
            bars(axes, self.values, self.n)
            figures.name_axes(axes, "term", "eigenvalue", "Eigenvalues")
        return figure

    def _joined(self, parts: Floats) -> Array:
        return np.array(parts[0] + 1j * parts[1] if self.state.values[1].any() else parts[0])

    @property
    def _worded(self) -> list[str]:
        scale = float(np.abs(self.values).max())
        return [cell(one, scale) for one in self.values]

    @property
    def _sign(self) -> str:
        values = self.state.values[0]
        rounding = 4 * EPSILON * self.n * np.abs(values).max()
        above, below = int((values > rounding).sum()), int((values < -rounding).sum())
        if above and below:
            return "indefinite"
        return f"{'negative' if below else 'positive'} {'semi' * (above + below < self.n)}definite"

    @cached_property
    def _is_diagonalisable(self) -> bool:
        if self.state.symmetric:
            return True
        # Rows of one length, so that the units of the coordinates do not decide it.
        lengths = np.linalg.norm(self.vectors, axis=1, keepdims=True)
        values = np.linalg.svd(self.vectors / np.maximum(lengths, 1e-12), compute_uv=False)
        return bool(values[-1] * _DEPENDENT > values[0]) and bool(lengths.min() > 1e-12)

    def _subject(self) -> str:
        return f"{self.n:,} x {self.n:,} matrix"

    def _body(self) -> Sequence[Block]:
        return [vector_grid("v", self.vectors, self.state.names, self.values)]

    def _run_checks(self) -> Sequence[Check]:
        vectors, matrix = self.vectors, self.state.matrix
        residual = matrix @ vectors - vectors * self.values
        product = verified("Product", "A v equals its eigenvalue times v", matrix + residual, matrix)
        if self.state.symmetric:
            return [product, verified("Orthonormal", "V'V equals the identity", vectors.T @ vectors, np.eye(self.n))]
        if self._is_diagonalisable:
            return [product, Check("Diagonalisable", "ok", "The eigenvectors are independent.")]
        detail = "Some eigenvectors coincide, or nearly, so they form no basis and the eigenvalues are sensitive."
        return [product, Check("Diagonalisable", "failed", detail, "og.svd(data)")]

    def _steps(self) -> Sequence[Step]:
        matrix, root = self.state.matrix, symbol("lambda", r"\lambda")
        determinant = Math("det(A - lambda I)", r"\det(A - \lambda I)")
        lines = [step("The matrix", symbol("A"), bracketed(matrix))]
        polynomial = [self._polynomial(root)] if self.n <= _MOST_WORKED and np.abs(matrix).max() < 1e70 else []
        lines.append(step("The eigenvalues are the roots of the characteristic equation", determinant, *polynomial, 0))
        for c, worded in enumerate(self._worded[:_MOST_WORKED]):
            vector, factor = self.vectors[:, c], symbol(f"({worded})" if "i" in worded else worded)
            moved = matrix @ vector * (worded != "0")
            sides = symbol("A") * bracketed(vector), bracketed(moved), factor * bracketed(vector)
            lines.append(step(f"Eigenvector {c + 1} is only multiplied by {worded}", *sides))
        return lines

    def _polynomial(self, root: Math) -> Math:
        scale = float(np.abs(self.values).max()) or 1.0
        terms = []
        for lower, amount in enumerate(np.poly(self.values / scale).real * (-1) ** self.n):
            power = self.n - lower
            unknown = root**power if power > 1 else root
            if not lower:
                terms.append(unknown if amount > 0 else value(-1) * unknown)
            elif abs(amount) > 1e-12:
                coefficient = value(amount * scale**lower, 6)
                terms.append(coefficient * unknown if power else coefficient)
        return total(terms)

    def _figures(self) -> dict[str, Any]:
        (values, turns), (vectors, twists) = self.state.values, self.state.vectors
        imaginary = {"imaginary_values": turns, "imaginary_vectors": twists} if turns.any() else {}
        return {"symmetric": self.state.symmetric, "values": values, "vectors": vectors, **imaginary}

    def _validate(self) -> None:
        state, n = self.state, self.n
        ensure(n and state.matrix.shape == (n, n) and state.values.shape == (2, n), "the matrix")
        ensure(state.vectors.shape == (2, n, n), "the vectors")
        ensure(all(np.isfinite(array).all() for array in (state.matrix, state.values, state.vectors)), "the numbers")
