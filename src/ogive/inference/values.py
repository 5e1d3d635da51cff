"""One sample as a user gives it: a list, an array or a Series, or a `Summary` in their place."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arguments import require_text
from ogive.core.arrays import Floats
from ogive.core.errors import DataError, require_count, require_number
from ogive.core.wording import count, shorten
from ogive.data.columns import Column, Factor, encode, kind_of
from ogive.data.table import in_own_order, refuse_partitioned
from ogive.inference.moments import LARGEST, is_tame


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    """A sample known only by its mean, standard deviation (divisor n - 1) and size.

    Give it to `t_test`, `z_test` or `anova` in place of the values. With a known sigma, `sd` may be left out.
    """

    mean: float
    sd: float | None = None
    n: int
    name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "mean", require_number("mean", self.mean, low=-LARGEST, high=LARGEST))
        object.__setattr__(self, "n", require_count("n", self.n))
        require_text("name", self.name, "treated")
        if self.sd is not None:
            object.__setattr__(self, "sd", require_number("sd", self.sd))


class _Snapshot:
    """A Series' numbers, for NumPy to view. While a view lives, pandas copies them before any edit of the user's."""

    def __init__(self, series: "pd.Series[float]") -> None:
        self._series = series.copy(deep=False)
        self.__array_interface__ = np.asarray(self._series.values).__array_interface__


def detached(column: Column) -> Column:
    """The column, where later edits to what the user gave cannot reach it."""
    return column if isinstance(getattr(column, "base", None), _Snapshot) else column.copy()


def name_of(values: Any, otherwise: str) -> str:
    name = getattr(values, "name", None)
    return name if isinstance(name, str) and name else otherwise


def column_of(values: Any, name: str) -> Column:
    """Any list, array or Series as a column, with its missing values still in place. It is not `detached`."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "iuf":
        return np.ascontiguousarray(values, float)
    if isinstance(values, Summary):
        raise DataError(f"This needs the values of {name} themselves, not a Summary of them.")
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise DataError(f"{name} must be a list, array or Series of values, not {shorten(repr(values))}.")
    if isinstance(values, pd.Series) and values.dtype == np.float64:
        return np.ascontiguousarray(_Snapshot(values))
    refuse_partitioned(values)
    series: Any = getattr(values, "to_pandas", lambda: values)()
    series = in_own_order(series) if series is not values and isinstance(series, pd.Series) else series
    shape = getattr(series, "shape", (0,))
    if len(shape) != 1 and shape[1:] != (1,):
        raise DataError(f"{name} must be one column of values, but has the shape {shape}. Pick a column.")
    try:
        if not isinstance(series, pd.Series):
            series = series.iloc[:, 0] if isinstance(series, pd.DataFrame) else series
            series = pd.Series(np.ravel(series) if np.ndim(getattr(series, "T", 0)) > 1 else series, name=name)
        if series.dtype == object and any(isinstance(item, list | tuple | np.ndarray) for item in series[:5]):
            raise DataError(f"{name} must be one column of values, but holds lists. Give each sample by itself.")
        return encode(series, kind_of(series))
    except OverflowError:
        raise DataError(f"{name} holds numbers too large to compute with. Use larger units.") from None


def floats_of(column: Column, name: str) -> Floats:
    """The column as numbers, with true as 1 and missing as NaN. Text and infinities are refused."""
    if isinstance(column, Factor):
        if text := [level for level in column.levels if isinstance(level, str)]:
            shown = shorten(next((word for word in text if not word[-1:].isdigit()), text[0]))
            raise DataError(f"{name} must be numbers, but holds text such as {shown!r}. Convert or remove it.")
        column = column.lookup(column.levels, np.nan, float)
    if not is_tame(column) and (beyond := _count_beyond(column)):
        raise DataError(f"{name} has {count(beyond, 'value')} infinite or beyond 1e300. Correct or drop such values.")
    return column


def _count_beyond(values: Floats) -> int:
    return int(np.count_nonzero(values > LARGEST) + np.count_nonzero(values < -LARGEST))
