"""The singular value decomposition of a matrix, shown and verified."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.archive import ensure
from ogive.core.arrays import EPSILON, Floats
from ogive.core.blocks import Block, Check
from ogive.core.errors import DataError, require_count
from ogive.core.wording import compact, count, number, percent
from ogive.core.working import Math, Step, call, step, symbol, total, value
from ogive.data.table import Table, is_cells
from ogive.unsupervised.components.decompose import signs
from ogive.unsupervised.components.matrices import MOST_SHOWN, NoOptions, as_matrix, bracketed, vector_grid, verified
from ogive.unsupervised.structure import Structure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, slots=True, kw_only=True)
class State:
    """Every singular value, and the vectors of those kept."""

    names: tuple[str, ...]
    values: Floats
    u: Floats
    v: Floats


def svd(matrix: Any, rank: int | None = None) -> SingularValues:
    """Write a matrix as U D V', uncentred. With `rank`, keep that many terms: the nearest matrix of that rank."""
    cells, names = as_matrix(matrix)
    kept = min(cells.shape) if rank is None else require_count("rank", rank, most=min(cells.shape))
    u, values, vt = np.linalg.svd(cells, full_matrices=False)
    turns = signs(vt[:kept].T)
    state = State(names=names, values=values, u=u[:, :kept] * turns, v=vt[:kept].T * turns)
    return SingularValues(options=NoOptions(), state=state, matrix=cells)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SingularValues(Structure[NoOptions, State]):
    """`matrix` is about `u @ diag(d) @ v.T`. The largest entry in each column of `v` is positive."""

    kind, options_type, state_type = "svd", NoOptions, State

    matrix: Floats | None = None

    @property
    def method(self) -> str:
        return "Singular value decomposition"

    @property
    def n(self) -> int:
        return len(self.state.u)

    @property
    def u(self) -> Floats:
        return self.state.u.copy()

    @property
    def d(self) -> Floats:
        """The singular values kept, largest first."""
        return self.state.values[: self.state.v.shape[1]].copy()

    values = singular_values = d

    @property
    def v(self) -> Floats:
        return self.state.v.copy()

    @property
    def rank(self) -> int:
        """The matrix's own rank: how many singular values are more than rounding."""
        values = self.state.values
        return int((values > EPSILON * max(self.n, len(self.state.v)) * values[0]).sum())

    @property
    def condition_number(self) -> float:
        values = self.state.values
        return float(values[0] / values[-1]) if self.rank == len(values) else float("inf")

    @property
    def error(self) -> float:
        """The Frobenius distance from the matrix to `reconstruct()`."""
        return float(np.linalg.norm(self.state.values[len(self.d) : self.rank]))

    def reconstruct(self, rank: int | None = None) -> Floats:
        """The sum of the terms kept, or of the first `rank` of them."""
        used = len(self.d) if rank is None else require_count("rank", rank, most=len(self.d))
        return (self.state.u[:, :used] * self.d[:used]) @ self.state.v[:, :used].T

    def transform(self, new: Any) -> Floats:
        """New rows' coordinates on the columns of `v`. A table's columns are matched by name."""
        names = self.state.names
        if not is_cells(new):
            new = Table.of(new, dict.fromkeys(names, "number")).frame()[list(names)]
        cells = as_matrix(new)[0]
        if cells.shape[1] != len(names):
            raise DataError(f"The new rows have {count(cells.shape[1], 'column')}. Give {len(names):,}, as before.")
        return cells @ self.state.v

    @property
    def conclusion(self) -> str:
        kept, values = len(self.d), self.state.values
        if not self.rank:
            return "Every cell is zero, so the matrix has rank 0."
        shape = f"The {self._subject()} has {'full ' * (self.rank == len(values))}rank {self.rank:,}"
        shares = np.round(self._shares.cumsum(), 12)
        if kept < self.rank:
            return (
                f"{shape}. The nearest matrix of rank {kept:,} holds {percent(shares[kept - 1])} of its sum of "
                f"squares, and is {number(self.error)} away (the root of the summed squared errors)."
            )
        return (
            f"{shape}, so it is exactly {count(self.rank, 'term')} of rank 1{', added up' * (self.rank > 1)}. Its "
            f"largest singular value, {compact(values[0])}, holds {percent(shares[0])} of its sum of squares."
        )

    def table(self) -> pd.DataFrame:
        """For every term, kept or not: its singular `value`, and its `proportion` of the sum of squares."""
        figures = {"value": self.state.values, "proportion": self._shares, "cumulative": self._shares.cumsum()}
        return pd.DataFrame(figures, pd.RangeIndex(1, len(self._shares) + 1, name="term"))

    def plot(self) -> Figure:
        from ogive.core import figures
        from ogive.unsupervised.components.plots import bars

        figure, (axes,) = figures.panels()
        bars(axes, self.state.values, len(self.d))
        figures.name_axes(axes, "term", "singular value", "Singular values")
        return figure

    @property
    def _shares(self) -> Floats:
        squares = (self.state.values / (self.state.values[0] or 1.0)) ** 2
        return np.asarray(squares / (squares.sum() or 1.0))

    def _subject(self) -> str:
        return f"{self.n:,} x {len(self.state.v):,} matrix"

    def _body(self) -> Sequence[Block]:
        rows = tuple(f"row {i + 1}" for i in range(min(self.n, MOST_SHOWN)))
        return [vector_grid("v", self.state.v, self.state.names, self.d), vector_grid("u", self.state.u, rows)]

    def _run_checks(self) -> Sequence[Check]:
        u, v, identity = self.state.u, self.state.v, np.eye(len(self.d))
        matrix = self.reconstruct() if self.matrix is None else self.matrix
        if len(self.d) < self.rank:
            product = verified("Product", "A V equals U D", matrix @ v, u * self.d)
        else:
            product = verified("Product", "U D V' equals the matrix", self.reconstruct(), matrix)
        claim = "U'U and V'V equal the identity"
        return [product, verified("Orthonormal", claim, np.stack([u.T @ u, v.T @ v]), identity), self._conditioning()]

    def _conditioning(self) -> Check:
        ratio = self.state.values[0] / self.state.values[self.rank - 1] if self.rank else 1.0
        if len(self.d) > self.rank:
            detail = f"The rank is {self.rank:,}, so later singular values are zero and their vectors are arbitrary."
            return Check("Conditioning", "caution", detail)
        detail = f"The largest singular value is {number(ratio)} times the least that is not zero"
        if ratio > 1e8:
            return Check("Conditioning", "caution", f"{detail}, so the small ones keep few digits.")
        return Check("Conditioning", "ok", f"{detail}.")

    def _steps(self) -> Sequence[Step]:
        a, u, v, d = symbol("A"), self.state.u, self.state.v, self.d
        lines = [step("The matrix is a product of three", a, Math("U D V'", r"U D V^\top"))]
        if self.matrix is not None:
            corner = self.matrix[:, : MOST_SHOWN + 1]
            note = "The columns of V are the eigenvectors of A'A"
            lines.append(step(note, Math("A'A", r"A^\top A"), bracketed(corner.T @ corner)))
        lines += [step("", symbol("V"), bracketed(v)), step("The singular values are the roots of its eigenvalues")]
        terms = range(min(len(d), self.rank, 3))
        lines += [step("", symbol(f"d{c + 1}", f"d_{c + 1}"), call("sqrt", d[c] ** 2), d[c]) for c in terms]
        lines.append(step("Each column of U is A v / d"))
        for c in terms:
            sides = bracketed(u[:, c] * d[c]) / d[c], bracketed(u[:, c])
            lines.append(step("", symbol(f"u{c + 1}", f"u_{c + 1}"), *sides))
        corner = (u[: MOST_SHOWN + 1] * d) @ v[: MOST_SHOWN + 1].T
        lines.append(step("Multiply back the terms kept", Math("U D V'", r"U D V^\top"), bracketed(corner)))
        if lost := self.state.values[len(d) : self.rank].tolist():
            squares = [value(one) ** 2 for one in lost[:MOST_SHOWN]] + [symbol("...")] * (len(lost) > MOST_SHOWN)
            lines.append(step("The error is in the terms left out", call("sqrt", total(squares)), self.error))
        return lines

    def _figures(self) -> dict[str, Any]:
        figures = {"rank": self.rank, "condition_number": self.condition_number, "error": self.error}
        return {**figures, "d": self.d, "u": self.u, "v": self.v}

    def _validate(self) -> None:
        state = self.state
        ensure(state.u.ndim == state.v.ndim == 2 and len(state.v) == len(state.names), "the vectors")
        ensure(state.values.shape == (min(self.n, len(state.v)),), "the singular values")
        ensure(1 <= state.u.shape[1] == state.v.shape[1] <= len(state.values), "the vectors")
        ensure(all(np.isfinite(array).all() for array in (state.u, state.v, state.values)), "the numbers")
