"""Whether the rows that a model is judged on are the ones that it learnt from."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Array
from ogive.core.blocks import Check
from ogive.core.wording import percent
from ogive.data.columns import Column, Factor, level_name
from ogive.data.table import Table
from ogive.models.model import Model

NAME = "New rows"
UNKNOWN = Check(NAME, "assumed", "The predictions were made without seeing these rows' outcomes.")
# A smaller share of training rows barely moves a score.
LEAST_OVERLAP = 0.05
# The last five digits of a number may not have survived a file.
_DOUBTFUL_BITS = 16
_ODD = np.uint64(0x9E3779B97F4A7C15)


def _bits(column: Column) -> Array:
    if isinstance(column, Factor):
        levels = pd.util.hash_array(np.array([level_name(level) for level in column.levels], object))
        return column.lookup(levels, 0, np.uint64)
    bits = np.fmin(column + 0.0, np.inf).view(np.uint64)  # One zero, and one value for every kind of NaN.
    bits += 2 ** (_DOUBTFUL_BITS - 1)
    bits >>= _DOUBTFUL_BITS
    return bits


def _fingerprints(table: Table, names: list[str], truth: Array) -> Array:
    """A hash of each row, in rising order."""
    keys = pd.util.hash_array(truth + 0.0)
    for name in names:
        keys += _bits(table.column(name))
        keys *= _ODD
        keys ^= keys >> 32
    return np.sort(keys)


def freshness(model: Model[Any, Any], table: Table, truth: Array, remedy: str) -> Check:
    """Rows are matched by their values. Coarse columns match by chance, as often as they do in training.

    `remedy` names the call that would test the model on held-out rows.
    """
    if model.own_rows is None:
        if model.n != table.n:
            return UNKNOWN
        detail = "There are just as many rows as it was trained on. If they are those, the scores flatter it."
        return Check(NAME, "caution", detail)
    sample = model.sample
    shared = [name for name in sample.table.names if name in table.names]
    for each in (sample.table, table):
        each.encode_together(shared)
    names = [name for name in shared if sample.table.kind(name) == table.kind(name)]
    own, given = _fingerprints(sample.table, names, sample.y), _fingerprints(table, names, truth)
    repeats = np.concatenate([[False], own[1:] == own[:-1], [False]])
    found = float(np.mean(own.take(own.searchsorted(given), mode="clip") == given))
    chance, same = float(np.mean(repeats[1:] | repeats[:-1])), np.array_equal(own, given)
    noise = 3 * math.sqrt(chance * (1 - chance) * (1 / len(given) + 2 / len(own)))
    if not same and found - chance <= LEAST_OVERLAP + noise:
        return UNKNOWN if chance > 0.5 else Check(NAME, "ok", "They are not the rows it was trained on.")
    which = "These are" if found == 1 else f"{percent(found)} of these are"
    detail = f"{which} rows that the model was trained on, so the scores flatter it."
    return Check(NAME, "failed" if found > 0.5 else "caution", detail, f"og.{remedy}({model.call()})")
