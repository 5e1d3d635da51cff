"""Names for the array types that pass between layers."""

from typing import Any

import numpy as np

Floats = np.ndarray[tuple[Any, ...], np.dtype[np.float64]]
Codes = np.ndarray[tuple[Any, ...], np.dtype[np.int32]]
Indices = np.ndarray[tuple[Any, ...], np.dtype[np.int64]]
Mask = np.ndarray[tuple[Any, ...], np.dtype[np.bool_]]
Array = np.ndarray[tuple[Any, ...], np.dtype[Any]]

EPSILON = float(np.finfo(np.float64).eps)


def for_kernel(values: Any, dtype: type = np.float64) -> Array:
    """`values` as a writable C array: any other layout makes Numba compile a second copy of a kernel."""
    return np.require(values, dtype, ("C", "W"))


def spans(count: int, size: int, start: int = 0) -> list[slice]:
    """Consecutive slices of at most `size` that cover `start` to `count`."""
    return [slice(first, min(first + size, count)) for first in range(start, count, size)]


def extremes(values: Floats) -> tuple[float, float]:
    """The least and the greatest of at least one value. Both are NaN if any is."""
    # Finding their places is quicker, but copies any array that is not a plain writable one.
    if values.flags.carray or len(values) < 2000:
        return values.item(values.argmin()), values.item(values.argmax())
    return float(values.min()), float(values.max())


def thinning(count: int, most: int) -> slice:
    """Every so many of `count` items, from the first, so that at most `most` are left."""
    return slice(None, None, -(-count // most))


def spaced(count: int, most: int) -> Indices:
    """At most `most` positions among `count`, evenly spread from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
