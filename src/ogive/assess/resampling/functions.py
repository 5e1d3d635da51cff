"""A user's function as a statistic: called on one resample at a time or, if it takes `axis`, on many."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Floats, spaced
from ogive.core.errors import ModelError
from ogive.inference.simulation.statistics import as_numbers, ask, label_of

# A count or a median may agree once by luck, so this many single calls come before one a batch is enough.
FIRST_TRIED = 16


class UserFunction:
    def __init__(self, function: Callable[..., Any]) -> None:
        try:
            axis = inspect.signature(function).parameters.get("axis")
        except ValueError:  # Some built-in functions, such as max, have no signature.
            axis = None
        self.label, self.takes_axis = label_of(function), axis is not None
        self._owed = FIRST_TRIED
        self._along_rows = functools.partial(function, axis=-1)
        self._plain = self._along_rows if axis is not None and axis.default is axis.empty else function

    def __call__(self, *samples: Any) -> Any:
        return ask(self._plain, *samples)

    def together(self, matrices: Sequence[Array]) -> Floats | None:
        """One number for each row of the matrices, or None unless `axis=-1` agrees with single calls on a few."""
        if not self.takes_axis or (size := len(matrices[0])) < 4:
            return None
        tried = size - 1 - spaced(size, max(min(size // 4, self._owed), 1))
        try:
            alone = np.concatenate([as_numbers(self(*(matrix[k].copy() for matrix in matrices))) for k in tried])
            found = as_numbers(ask(self._along_rows, *(matrix.copy() for matrix in matrices)))
        except ModelError:
            return None
        fits = len(alone) == len(tried) and len(found) == size
        agrees = fits and np.allclose(found[tried], alone, rtol=1e-10, atol=0, equal_nan=True)
        self._owed = self._owed - len(tried) if agrees else FIRST_TRIED
        return found if agrees else None


def named_numbers(answer: Any, label: str) -> tuple[tuple[str, ...], Floats]:
    """The names and the values in a function's answer: a number, a sequence, a dict or a Series."""
    if not isinstance(answer, Mapping | pd.Series):
        found = as_numbers(answer)
        return (label,) if len(found) == 1 else tuple(f"{label}[{k}]" for k in range(len(found))), found
    names = tuple(map(str, answer if isinstance(answer, Mapping) else answer.index.tolist()))
    if len(set(names)) < len(names):
        raise ModelError("Your function returned two numbers under one name. Give each its own.")
    return names, as_numbers(list(answer.values()) if isinstance(answer, Mapping) else answer.tolist())


def lined_up(answer: Any, names: tuple[str, ...], absent: float = np.nan) -> Sequence[float]:
    """A resample's answer, in the order of the sample's."""
    if isinstance(answer, Mapping | pd.Series):
        by_name = dict(zip(*named_numbers(answer, ""), strict=True))
        return [by_name.get(name, absent) for name in names]
    found = [answer] if isinstance(answer, float) else as_numbers(answer).tolist()
    return found if len(found) == len(names) else [np.nan] * len(names)
