"""Putting guesses into a column, in a form that its type can hold, and leaving its other cells alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Floats, Mask
from ogive.data.columns import Kind, match_levels
from ogive.data.table import Table
from ogive.unsupervised.impute.limits import rounded


def is_whole(series: pd.Series[Any]) -> bool:
    return series.dtype.kind in "iu" or (series.dtype == object and pd.api.types.infer_dtype(series) == "integer")


def with_numbers(series: pd.Series[Any], holes: Mask, guesses: Floats) -> pd.Series[Any]:
    if series.dtype.kind == "m":
        return _placed(series, holes, pd.to_timedelta(guesses, unit="D").round(series.dt.unit).as_unit(series.dt.unit))
    if series.dtype.kind == "b":
        return _placed(series, holes, guesses >= 0.5)
    plain: Any = getattr(series.dtype, "numpy_dtype", series.dtype) if series.dtype.kind in "iuf" else np.int64
    if is_whole(series):
        limits = np.iinfo(plain)
        return _placed(
            series, holes, rounded(guesses).clip(limits.min, np.nextafter(limits.max + 1.0, 0)).astype(plain)
        )
    if series.dtype.kind == "f":
        return _placed(series, holes, guesses.clip(np.finfo(plain).min, np.finfo(plain).max).astype(plain))
    return _placed(series.astype(float if holes.all() else object), holes, guesses)


def with_levels(
    series: pd.Series[Any], holes: Mask, chosen: Array, codes: Array, levels: Sequence[str], kind: Kind
) -> pd.Series[Any]:
    """`chosen` are positions in `levels`, as are `codes`, the column's own. A level is spelt as the column has it."""
    spelt = np.array([level == "TRUE" for level in levels] if kind == "boolean" else levels, object)
    present, rows = np.unique(codes, return_index=True)
    if isinstance(series.dtype, pd.CategoricalDtype):
        own = Table(series.cat.categories.to_frame(name="levels"))
        places = own.factor("levels").lookup(match_levels(own.factor("levels").levels, levels), -1, np.int32)
        spelt[places[places >= 0]] = series.cat.categories.to_numpy(object)[places >= 0]
        lacking = [level for level in spelt[np.unique(chosen)] if level not in series.cat.categories]
        return _placed(series.cat.add_categories(lacking) if lacking else series, holes, spelt[chosen])
    examples = series.iloc[rows[present >= 0]].to_numpy(object)
    for level, example in zip(present[present >= 0], examples, strict=True):
        if not (isinstance(example, str) and kind == "category"):
            spelt[level] = example
    if holes.all() and series.dtype.kind == "f":
        return pd.Series(spelt[chosen].tolist(), series.index, name=series.name)
    return _placed(series, holes, spelt[chosen].tolist())


def _placed(series: pd.Series[Any], holes: Mask, values: Any) -> pd.Series[Any]:
    """The column falls back to objects only if its type cannot hold the values."""
    array = series.array.copy()
    try:
        array[holes] = pd.array(values, dtype=series.dtype)
    except (TypeError, ValueError, NotImplementedError):
        array = series.astype(object).array.copy()
        array[holes] = values
        return pd.Series(array, series.index, object, series.name)
    return pd.Series(array, series.index, series.dtype, series.name)
