"""The two encodings of a column: floats, with NaN for missing, or codes into a tuple of levels."""

import contextlib
import functools
import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Codes, Floats, Mask
from ogive.core.errors import DataError
from ogive.data.spelling import fold, merge_spellings

Label = str | bool | int | float
Kind = Literal["number", "category", "boolean", "date"]
# What a model asks of new rows in place of "date", if its own dates were written as 03/04/2020.
DATE_ORDERS = {"day-first date": True, "month-first date": False}

_KIND_OF_OBJECTS: dict[str, Kind] = {
    "boolean": "boolean",
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal", "empty"), "number"),
    **dict.fromkeys(("date", "datetime", "datetime64"), "date"),
}


@dataclass(frozen=True, slots=True)
class Factor:
    """Each row's position in `levels`, or -1 where it is missing."""

    codes: Codes
    levels: tuple[Label, ...]

    @property
    def is_logical(self) -> bool:
        return len(self.levels) == 2 and self.levels[0] is False and self.levels[1] is True

    def __getitem__(self, rows: Any) -> "Factor":
        return Factor(self.codes[rows], self.levels)

    def __len__(self) -> int:
        return len(self.codes)

    def copy(self) -> "Factor":
        return Factor(self.codes.copy(), self.levels)

    def counts(self) -> Array:
        return np.bincount(np.add(self.codes, 1, dtype=np.intp), minlength=len(self.levels) + 1)[1:]

    def lookup(self, by_level: Sequence[Any] | Array, missing: float, dtype: type) -> Array:
        """Each row's entry in `by_level`."""
        table: Array = np.empty(len(by_level) + 1, dtype)
        table[:-1], table[-1] = by_level, missing
        return table.take(self.codes)

    def used(self) -> "Factor":
        """The same rows, without the levels that none of them has."""
        present = self.counts() > 0
        if present.all():
            return self
        levels = tuple(self.levels[k] for k in np.flatnonzero(present).tolist())
        return Factor(self.lookup(np.cumsum(present) - 1, -1, np.int32), levels)


Column = Floats | Factor


def is_missing(column: Column) -> Mask:
    if isinstance(column, Factor):
        return column.codes < 0
    missing = np.isnan(column)
    return missing if missing.ndim == 1 else np.asarray(missing.any(axis=1))


def logical(truth: Mask, missing: Mask | None = None) -> Factor:
    codes = truth.astype(np.int32)
    return Factor(codes if missing is None else np.where(missing, np.int32(-1), codes), (False, True))


def as_factor(column: Column) -> Factor:
    if isinstance(column, Factor):
        return column
    codes, values = pd.factorize(column + 0.0, sort=True)  # Adding zero makes -0.0 the same level as 0.0.
    found = Factor(codes.astype(np.int32), tuple(map(_label, values.tolist())))
    finite = values[np.abs(values) < 1e14]
    return _without_twins(found) if (np.diff(finite) <= 1e-14 * np.abs(finite[1:])).any() else found


def _without_twins(found: Factor) -> Factor:
    """Numbers that print alike, such as 0.3 and 0.1 + 0.2, are one level, as in R."""
    labels = [_label(float(level_name(level))) if abs(float(level)) < 1e14 else level for level in found.levels]
    places = {label: k for k, label in enumerate(dict.fromkeys(labels))}
    return Factor(found.lookup([places[label] for label in labels], -1, np.int32), tuple(places))


def _label(value: Any) -> Label:
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value if isinstance(value, Label) else str(value)


def level_name(level: Label) -> str:
    """A level as R prints it."""
    if isinstance(level, bool):
        return str(level).upper()
    return f"{level:.15g}" if isinstance(level, float) else str(level)


def match_levels(found: Sequence[Label], known: Sequence[str]) -> Codes:
    """Each found level's position among the known names, or -1.

    Failing an exact match, case and spacing are overlooked, and then how a number is written, so long
    as that leaves a single candidate.
    """
    names = [level_name(level) for level in found]
    positions = [-1] * len(names)
    keys: tuple[Callable[[str], Hashable], ...] = (str, str.strip, fold, _as_number)
    for key in keys:
        if -1 not in positions:
            break
        index = _index(key, tuple(known))
        positions = [k if k >= 0 else index.get(key(name), -1) for k, name in zip(positions, names, strict=True)]
    return np.array(positions, np.int32)


@functools.lru_cache(maxsize=64)
def _index(key: Callable[[str], Hashable], known: Sequence[str]) -> dict[Hashable, int]:
    """Each spelling's position, or -1 if several share it. A model meets unseen levels often, so it is kept."""
    index = dict(zip(map(key, known), range(len(known)), strict=True))
    if len(index) < len(known):
        index |= {spelling: -1 for spelling, times in Counter(map(key, known)).items() if times > 1}
    return index


def _as_number(name: str) -> float | str:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(name)) and abs(number) < 2**53 and "_" not in name:
            return number
    return name


def plain_kind(wanted: str) -> Kind:
    return "date" if wanted in DATE_ORDERS else cast("Kind", wanted)


def note_date_orders(frame: pd.DataFrame, dayfirst: Mapping[str, bool]) -> None:
    """Keep with a frame whether its dates were written day first, for a model to learn."""
    if dayfirst:
        frame.attrs["dayfirst"] = date_orders(frame) | dict(dayfirst)


def date_orders(frame: pd.DataFrame) -> dict[str, bool]:
    noted = frame.attrs.get("dayfirst")
    return {name: first for name, first in noted.items() if isinstance(first, bool)} if isinstance(noted, dict) else {}


def kind_of(series: "pd.Series[Any]") -> Kind:
    dtype = series.dtype
    if dtype.kind in "iufm":
        return "number"
    if dtype.kind == "c":
        raise DataError(f"Column {series.name!r} holds complex numbers. Use their real parts or sizes.")
    if dtype.kind in "bM":
        return "boolean" if dtype.kind == "b" else "date"
    if isinstance(dtype, pd.PeriodDtype):
        return "date"
    if isinstance(dtype, pd.CategoricalDtype | pd.StringDtype):
        return "category"
    return _KIND_OF_OBJECTS.get(pd.api.types.infer_dtype(series.dropna(), skipna=True), "category")


def encode(series: "pd.Series[Any]", kind: Kind) -> Column:
    """A series that holds values of `kind`, encoded. Dates and durations become days, as in R."""
    if kind == "category":
        return _categories(series)
    if kind == "date":
        return (_moments(series) - np.datetime64(0, "s")) / np.timedelta64(1, "s") / 86400
    if series.dtype.kind == "m":
        series = series.dt.total_seconds() / 86400
    plain = isinstance(series.dtype, np.dtype) and series.dtype.kind != "O"
    numbers = np.ascontiguousarray(series.values if plain else series.to_numpy(float, na_value=np.nan), float)
    return logical(numbers == 1, np.isnan(numbers)) if kind == "boolean" else numbers


def _moments(series: "pd.Series[Any]") -> Array:
    """NumPy's moments, in UTC where there is a zone."""
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    if not (isinstance(series.dtype, np.dtype) and series.dtype.kind == "M"):
        series = pd.to_datetime(series, utc=True).dt.tz_localize(None)
    return series.to_numpy()


def _categories(series: "pd.Series[Any]") -> Factor:
    held, numeric = series.array, series.dtype.kind in "iufb"
    if isinstance(held, pd.Categorical):
        labels, is_text = held.categories.tolist(), isinstance(held.categories.dtype, pd.StringDtype)
        return Factor(held.codes.astype(np.int32), tuple(labels if is_text else map(_label, labels)))
    if not (numeric or isinstance(held.dtype, pd.StringDtype)):
        held = series.astype("str").array
    codes, distinct = held.factorize()
    values = distinct.tolist()
    found = Factor(codes, tuple(map(_label, values) if numeric else values))
    spelt: Sequence[Any] = found.levels if numeric else merge_spellings(values, found.counts().tolist())
    ordered = {level: k for k, level in enumerate(sorted({level for level in spelt if level != ""}))}
    return Factor(found.lookup([ordered.get(level, -1) for level in spelt], -1, np.int32), tuple(ordered))
