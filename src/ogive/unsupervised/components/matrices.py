"""What `svd` and `eigen` share: taking a matrix in, showing one, and verifying a product."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import EPSILON, Array, Floats
from ogive.core.blocks import Check, Grid
from ogive.core.errors import DataError
from ogive.core.wording import compact, count, shorten
from ogive.core.working import Math, symbol
from ogive.data.table import Table, is_cells
from ogive.data.variables import require_workable
from ogive.probability.display import matrix_corner

MOST_SHOWN = 6


@dataclass(frozen=True, slots=True)
class NoOptions:
    pass


def as_matrix(given: Any) -> tuple[Floats, tuple[str, ...]]:
    """A copy of a list of rows, an array or a table of numbers, and its columns' names."""
    if hasattr(given, "toarray"):
        raise DataError("The matrix is sparse. Give matrix.toarray().")
    names: tuple[str, ...] = ()
    if is_cells(given) or isinstance(given, pd.Series | int | float):
        matrix = _of_cells(given)
    else:
        table = Table.of(given)
        table.encode_together(names := tuple(table.names))
        matrix = np.array([table.numbers(name, "a matrix") for name in names]).T
    if matrix.ndim != 2 or not matrix.size:
        fault = f"has {count(matrix.ndim, 'dimension')}" if matrix.size else "is empty"
        raise DataError(f"The matrix {fault}. Give a list of rows, such as [[1, 2], [3, 4]].")
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0] + 1
        raise DataError(f"The cell in row {row}, column {column} is missing or infinite. Give a number in every cell.")
    require_workable("The matrix", float(matrix.min()), float(matrix.max()))
    return matrix, names or tuple(f"x{j + 1}" for j in range(matrix.shape[1]))


def _of_cells(cells: Any) -> Floats:
    try:
        if np.iscomplexobj(cells):
            raise DataError("The matrix holds complex numbers. Give a real one.")
        return np.array(np.ma.filled(cells.astype(float), np.nan) if np.ma.isMaskedArray(cells) else cells, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise DataError("A matrix must hold numbers, in rows of one length, such as [[1, 2], [3, 4]].") from error


def cell(amount: complex, scale: float = 1.0) -> str:
    """A real or complex number. What is rounding beside `scale` reads 0."""
    real, imaginary = (0.0 if abs(part) <= 1e-13 * scale else float(part) for part in (amount.real, amount.imag))
    turn = f"{'-' if imaginary < 0 else '+' * bool(real)}{compact(abs(imaginary))}i" if imaginary else ""
    return compact(real) * bool(real or not turn) + turn


def bracketed(cells: Array) -> Math:
    """A matrix's top left corner. A vector stands as a column."""
    scale = float(np.abs(cells).max())
    return matrix_corner(cells.reshape(len(cells), -1), MOST_SHOWN, lambda one: symbol(cell(one, scale)))


def vector_grid(letter: str, vectors: Array, names: tuple[str, ...], values: Array | None = None) -> Grid:
    """The first vectors as columns, under their values."""
    shown = min(vectors.shape[1], 3 if np.iscomplexobj(vectors) else MOST_SHOWN)
    rows = [
        [shorten(name, 20), *map(cell, row[:shown])] for name, row in zip(names[:MOST_SHOWN], vectors, strict=False)
    ]
    if values is not None:
        rows.insert(0, ["value", *(cell(one, float(np.abs(values).max())) for one in values[:shown])])
    partial = shown < vectors.shape[1] or len(vectors) > MOST_SHOWN
    note = f"The top left of {len(vectors):,} x {vectors.shape[1]:,}." if partial else ""
    return Grid(["", *(f"{letter}{c + 1}" for c in range(shown))], rows, note=note)


def verified(name: str, claim: str, found: Array, expected: Array) -> Check:
    """Whether a product is what the decomposition says, to within rounding."""
    error = float(np.abs(found - expected).max() / (np.abs(expected).max() or 1.0))
    sound = error <= 1000 * EPSILON * max(found.shape)
    return Check(name, "ok" if sound else "failed", f"{claim}, to a relative error of {error:.0e}.")
