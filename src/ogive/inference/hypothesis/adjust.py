"""P-values adjusted for the number of tests made."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats
from ogive.core.errors import DataError, require_choice
from ogive.inference.samples import column_of, floats_of

METHODS = ("bonferroni", "holm", "hochberg", "hommel", "bh", "by")


def adjust_p(p: Any, method: str = "bonferroni") -> Any:
    """P-values adjusted for multiple testing, in their given order: an array, or a Series if they had names.

    "bonferroni", "holm", "hochberg" and "hommel" limit the chance of any false alarm; "bh" (Benjamini-Hochberg)
    and "by" (Benjamini-Yekutieli) limit the expected share of alarms that are false. "hochberg", "hommel" and "bh"
    assume that the tests are independent or positively related. `p` may hold test results. Missing values stay missing.
    """
    method = method.lower() if isinstance(method, str) else method
    require_choice("method", method, METHODS)
    given = pd.Series(dict(p), dtype=object) if isinstance(p, Mapping) else [p] if isinstance(p, float) else p
    listed = isinstance(given, list | tuple) or (isinstance(given, pd.Series) and given.dtype == object)
    values = floats_of(column_of([getattr(x, "p_value", x) for x in given] if listed else given, "p"), "p")
    if len(wrong := values[(values < 0) | (values > 1)]):
        raise DataError(f"P-values lie between 0 and 1, but p holds {wrong[0]:g}. Give shares, not percentages.")
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    adjusted = np.full(len(values), np.nan)
    adjusted[order] = np.minimum(_adjusted(values[order], method), 1)
    return pd.Series(adjusted, given.index, name=given.name) if isinstance(given, pd.Series) else adjusted


def _adjusted(ascending: Floats, method: str) -> Floats:
    m = len(ascending)
    rank = np.arange(1, m + 1)
    if method == "bonferroni":
        return m * ascending
    if method == "hommel" and m > 1:
        return _hommel(ascending)
    if method == "holm":
        return np.maximum.accumulate((m + 1 - rank) * ascending)
    factor = m + 1 - rank if method == "hochberg" else m / rank * (np.sum(1 / rank) if method == "by" else 1)
    return np.minimum.accumulate((factor * ascending)[::-1])[::-1]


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
