"""Tables for the methods without a target, which take lists of numbers and unnamed columns as well as frames."""

from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Indices
from ogive.core.errors import DataError
from ogive.core.wording import count, listing
from ogive.data.table import Data, Table, is_cells


def table_from(data: Data) -> Table:
    return Table.of(frame_of_cells(data) if is_cells(data) else data)


def plain_places(frame: pd.DataFrame, kinds: str) -> Indices:
    """The columns that NumPy holds, in types of those `kinds`, and which can therefore be read in one piece."""
    dtypes = frame.dtypes.tolist()
    return np.flatnonzero([isinstance(dtype, np.dtype) and dtype.kind in kinds for dtype in dtypes])


def columns_at(frame: pd.DataFrame, places: Indices) -> pd.DataFrame:
    """The columns at rising `places`."""
    return frame if len(places) == frame.shape[1] else frame.take(places, axis=1)


def frame_of_cells(cells: Any, used: list[str] | None = None, fitted_width: int = 0) -> pd.DataFrame:
    """Columns are x1, x2 and so on. In new rows, they may instead be just the columns `used`, in order."""
    if isinstance(cells, list) and cells and isinstance(cells[0], dict):
        return pd.DataFrame(cells)
    try:
        matrix = np.ma.filled(cells.astype(float), np.nan) if np.ma.isMaskedArray(cells) else np.asarray(cells)
        matrix = matrix if matrix.dtype.kind == "c" else np.array(matrix, float)
    except (TypeError, ValueError) as error:
        raise DataError("An array must hold numbers, in rows of one length. Give anything else as a frame.") from error
    if matrix.ndim == 1:
        matrix = matrix[None, :] if used and len(used) > 1 else matrix[:, None]
    if matrix.ndim != 2:
        raise DataError(f"The array has {count(matrix.ndim, 'dimension')}. Give it two: rows and columns.")
    names, width = [f"x{j + 1}" for j in range(matrix.shape[1])], matrix.shape[1]
    if used and width != len(used) and not (width == fitted_width and set(used) <= set(names)):
        raise DataError(f"The array has {count(width, 'column')}, but the fit has {len(used):,}: {listing(used)}.")
    return pd.DataFrame(matrix, columns=used if used and width == len(used) else names, copy=False)
