"""Rows that are equal in some columns."""

import functools
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Indices
from ogive.data.columns import Column, Factor


def hashed(column: Column, position: int) -> Array:
    bits = column.codes if isinstance(column, Factor) else np.where(np.isnan(column), np.nan, column + 0.0)
    return pd.util.hash_array(pd.util.hash_array(bits) + np.uint64(position + 1))


def row_keys(columns: Iterable[Column]) -> Array:
    """A 64-bit hash of each row: a sum over its columns, so that one can be taken out again."""
    return functools.reduce(np.add, (hashed(column, position) for position, column in enumerate(columns)))


def first_copies(keys: Array) -> Indices | None:
    """The first row that has each row's key, or None if all the keys differ."""
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return first[which] if len(first) < len(keys) else None
