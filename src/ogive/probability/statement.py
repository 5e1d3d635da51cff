"""Results that follow from stated probabilities, and the checks of the numbers that state them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.errors import DataError, require_number
from ogive.core.result import Result
from ogive.core.working import Step, show

MOST_DRAWS = 500_000_000


class Statement(Result):
    """A result that need not rest on any rows."""

    @property
    def n(self) -> int:
        return 0


def real(name: str, value: Any) -> float:
    return require_number(name, value, low=-math.inf)


def positive(name: str, value: Any) -> float:
    return require_number(name, value, strict=True)


def as_floats(name: str, values: Any, copy: bool | None = True) -> Floats:
    """A number, or an array of numbers, as floats. `copy` is NumPy's."""
    try:
        if values is None or isinstance(values, str | bytes) or np.iscomplexobj(values):
            raise TypeError("not real numbers")
        return np.array(values, float, copy=copy)
    except (TypeError, ValueError, OverflowError) as error:
        raise DataError(f"{name} must be a number or an array of numbers, with rows of one length.") from error


def shown(amount: float) -> str:
    """A parameter or a probability, with the digits that its user is likely to have typed."""
    if not math.isfinite(amount):
        return "undefined" if math.isnan(amount) else "infinite" if amount > 0 else "minus infinity"
    return f"{amount + 0.0:.15g}" if 1e5 <= abs(amount) < 1e15 else f"{amount + 0.0:.6g}"


class Worked(float):
    """A number that can show how it was found."""

    _steps: Callable[[], Sequence[Step]]

    @classmethod
    def by(cls, amount: float, steps: Callable[[], Sequence[Step]]) -> "Worked":
        made = cls(amount)
        made._steps = steps
        return made

    def working(self, latex: bool = False) -> str:
        """The formula, then each step with its numbers."""
        return show(self._steps(), latex=latex)

    def __reduce__(self) -> tuple[type, tuple[float]]:
        return float, (float(self),)
