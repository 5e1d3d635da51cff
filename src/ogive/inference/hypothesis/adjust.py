"""P-values adjusted for the number of tests made."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, overload

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Floats, extremes
from ogive.core.errors import DataError, require_choice
from ogive.inference.description.ranking import sort_order
from ogive.inference.values import column_of, floats_of

METHODS = ("bonferroni", "holm", "hochberg", "hommel", "bh", "by")


@overload
def adjust_p(p: pd.Series[Any] | Mapping[Any, Any], method: str = ...) -> pd.Series[float]: ...
@overload
def adjust_p(p: Array | Sequence[Any] | float, method: str = ...) -> Floats: ...
def adjust_p(p: Any, method: str = "bonferroni") -> pd.Series[float] | Floats:
    """P-values adjusted for multiple testing, in their given order: an array, or a Series if they had names.

    "bonferroni", "holm", "hochberg" and "hommel" limit the chance of any false alarm; "bh" (Benjamini-Hochberg)
    and "by" (Benjamini-Yekutieli) limit the expected share of alarms that are false. "hochberg", "hommel" and "bh"
    assume that the tests are independent or positively related. `p` may hold test results. Missing values stay missing.
    """
    method = method.lower() if isinstance(method, str) else method
    require_choice("method", method, METHODS)
    p = [p] if isinstance(p, float) else p
    given = pd.Series(dict(p), dtype=object) if isinstance(p, Mapping) else p
    listed = isinstance(given, list | tuple) or (isinstance(given, pd.Series) and given.dtype == object)
    column = column_of([getattr(x, "p_value", x) for x in given] if listed else given, "p")
    adjusted = _adjusted(column if isinstance(column, np.ndarray) else floats_of(column, "p"), method)
    return pd.Series(adjusted, given.index, name=given.name) if isinstance(given, pd.Series) else adjusted


def _adjusted(p: Floats, method: str) -> Floats:
    low, high = extremes(p) if len(p) else (0.0, 0.0)
    adjusted = np.empty(len(p))
    if math.isnan(low):
        known = ~np.isnan(p)
        adjusted[~known] = np.nan
        adjusted[known] = _adjusted(p[known], method)
    elif low < 0 or high > 1:
        wrong = low if low < 0 else high
        raise DataError(f"P-values lie between 0 and 1, but p holds {wrong:g}. Give shares, not percentages.")
    elif method == "bonferroni" or len(p) < 2:
        np.multiply(p, len(p), out=adjusted)
    else:
        order, ascending = sort_order(p)
        adjusted[order] = _hommel(ascending) if method == "hommel" else _stepwise(ascending, method)
    return np.minimum(adjusted, 1.0, out=adjusted)


def _stepwise(ascending: Floats, method: str) -> Floats:
    """Each p times the factor for its rank, in place, and then kept in order."""
    m = len(ascending)
    if method in ("holm", "hochberg"):
        ascending *= np.arange(m, 0.0, -1)
    else:
        ranks = np.arange(1.0, m + 1)
        ascending *= np.divide(m * np.sum(1 / ranks) if method == "by" else m, ranks, out=ranks)
    return np.fmax.accumulate(ascending) if method == "holm" else np.fmin.accumulate(ascending[::-1])[::-1]


def _hommel(ascending: Floats) -> Floats:
    """For each p, the largest over j of min(j p, Simes's p-value for the j largest), without the m^2 loop."""
    from scipy.optimize import isotonic_regression

    m = len(ascending)
    sizes = np.arange(1, m + 1)
    # Simes's minimum is where a line from (m - j, 0) touches the lower convex hull of the points (rank, p).
    hull = isotonic_regression(np.diff(ascending))
    corners, slopes = hull.blocks[:-1], hull.x[hull.blocks[:-1]]
    crossings = corners + 1 - np.divide(ascending[corners], slopes, out=np.full(len(slopes), np.inf), where=slopes > 0)
    touched = hull.blocks[crossings.searchsorted(m - sizes, "right")]
    least = ascending[touched] / (touched + 1 - (m - sizes))
    last = (-least).searchsorted(-ascending, "right")
    return np.asarray(np.maximum(last * ascending, np.append(sizes * least, 0.0)[last]))
