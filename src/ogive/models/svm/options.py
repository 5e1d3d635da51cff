"""The options of `og.svm`: their checks, and the grids that stand in for those left out."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ogive.core.errors import ModelError, require_choice, require_count, require_number, warn
from ogive.core.wording import listing
from ogive.models.spec import FoldChoice, fold_count, tuning_values
from ogive.models.svm.kernels import MOST_DEGREE, SHAPED_BY, TITLES, Kernel, KernelName

LEAST, MOST = 1e-9, 1e9
EPSILON_IN_SDS = 0.1
COSTS = (0.01, 0.1, 1.0, 10.0, 100.0)
DEGREES = (2, 3)
# Each is divided by the number of columns, to which squared distances are proportional.
GAMMAS = {"rbf": (1 / 16, 1 / 4, 1.0, 4.0), "poly": (1 / 4, 1.0), "sigmoid": (1 / 16, 1 / 4, 1.0)}


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """A tuning option holds its values in rising order, or None for the usual grid."""

    kernel: KernelName = "rbf"
    cost: tuple[float, ...] | None = None
    gamma: tuple[float, ...] | None = None
    degree: tuple[int, ...] | None = None
    coef0: tuple[float, ...] | None = None
    epsilon: float | None = None
    folds: int = 5
    repeats: int = 1
    probability: bool = True

    @property
    def costs(self) -> tuple[float, ...]:
        # A polynomial's values are large, so the highest cost would only be slow.
        return self.cost or (COSTS[:-1] if self.kernel == "poly" else COSTS)

    def kernels(self, columns: int) -> list[Kernel]:
        """The kernels to try on this many varying columns, smoothest first."""
        usual = tuple(share / max(columns, 1) for share in GAMMAS.get(self.kernel, (max(columns, 1),)))
        open_degree = self.kernel == "poly" and self.degree is None
        degrees = DEGREES if open_degree else self.degree or (1,)
        offsets = self.coef0 or ((0.0, 1.0) if open_degree else (0.0,))
        grid = itertools.product(degrees, self.gamma or usual, offsets)
        return [Kernel(self.kernel, gamma, degree, coef0) for degree, gamma, coef0 in grid]


def _cost(given: Any) -> float:
    hard = isinstance(given, float) and given == math.inf
    return math.inf if hard else require_number("cost", given, low=LEAST, high=MOST)


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "cost": _cost,
    "gamma": lambda given: require_number("gamma", given, low=LEAST, high=MOST),
    "degree": lambda given: require_count("degree", given, most=MOST_DEGREE),
    "coef0": lambda given: require_number("coef0", given, low=-MOST, high=MOST),
}


def checked_options(
    kernel: KernelName,
    tuned: dict[str, object],
    epsilon: float | None,
    folds: FoldChoice,
    repeats: int,
    probability: bool,
) -> Options:
    require_choice("kernel", kernel, tuple(SHAPED_BY))
    require_choice("probability", probability, (True, False))
    grids: dict[str, Any] = {
        option: tuple(sorted(set(map(_CHECKS[option], values))))
        for option, given in tuned.items()
        if (values := tuning_values(option, given)) is not None
    }
    if idle := [option for option in grids if option not in ("cost", *SHAPED_BY[kernel])]:
        names = listing((f"{option}=" for option in idle), joiner="or")
        warn(f"The {TITLES[kernel]} kernel has no use for {names}, so the fit is the same without.")
    if kernel == "sigmoid" and math.inf in grids.get("cost", ()):
        raise ModelError("The sigmoid kernel is not an inner product, so it has no hard margin. Give a finite cost=.")
    return Options(
        kernel=kernel,
        **{option: grid for option, grid in grids.items() if option not in idle},
        epsilon=None if epsilon is None else require_number("epsilon", epsilon, high=MOST),
        folds=fold_count(folds),
        repeats=require_count("repeats", repeats, most=1000),
        probability=probability,
    )
