"""Maximum likelihood from a typed density."""

import functools
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ogive.core.arguments import require_level
from ogive.core.arrays import Floats
from ogive.core.errors import DataError, FormulaError, ModelError, require_number, suggest
from ogive.core.wording import count, listing
from ogive.data.formula.syntax import deparse
from ogive.inference.likelihood.density import Density
from ogive.inference.likelihood.derivation import Calculus, Solutions
from ogive.inference.likelihood.objective import Objective
from ogive.inference.likelihood.result import MaximumLikelihood
from ogive.inference.likelihood.search import best_roots, maximise
from ogive.inference.likelihood.support import Support, candidates, settle, spread
from ogive.inference.likelihood.uncertainty import estimate_at, require_variation
from ogive.inference.samples import Numbers, numbers_of
from ogive.probability.expressions import read
from ogive.probability.statement import real
from ogive.probability.worker import ROUTINE_SECONDS, OutOfTime, within

_ALGEBRA = "ogive.inference.likelihood.algebra"


def mle(
    density: str,
    y: Any = None,
    *,
    parameters: Sequence[str] | None = None,
    support: Any = None,
    start: Mapping[str, float] | Sequence[float] | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | Sequence[Any] | None = None,
    level: float = 0.95,
    budget: float = 5.0,
) -> MaximumLikelihood:
    """Derive the maximum likelihood estimates of a typed density and, given a sample `y`, compute them.

    `density` is text such as "beta*exp(-beta*y)", in an observed y (or x) and the `parameters`, which
    default to its other names. It is read as mathematics, and never run.

    `support` is "real", "positive", "unit", "counts", "positive counts" or "binary"; a pair of ends such as
    (0, "theta"); or a set of values. By default it is whichever named one gives a total of one.

    `start` and `bounds`, by name, guide the numerical search. That is used where there is no closed form, or
    none is found within `budget` seconds. `.working()` shows the derivation.
    """
    level = require_level(level)
    budget = require_number("budget", budget, high=86_400, strict=True)
    options = candidates(support)
    model = Density.of(read(density, "the density"), parameters, options[0].names)
    sample = None if y is None else numbers_of(y, model.variable)
    if sample and model.known:
        raise FormulaError(
            f"The density holds {listing(model.known)}, which the data cannot supply. Put a number in "
            "its place, or add it to parameters=."
        )
    starts = {name: real(f"start for {name}", at) for name, at in _by_name("start", start, model).items()}
    given = _by_name("bounds", bounds, model)
    limits = tuple(_limits(name, given.get(name, (None, None))) for name in model.parameters)
    calculus = _differentiate(model)
    where, trial = settle(model, options, limits, tuple(starts.items()))
    solutions = _solve(model, where, budget)
    values, counts = np.unique_counts(_inside(where, sample) if sample else _typical(model, where, trial))
    known = {name: trial[name] for name in model.known}
    objective = Objective(model, where, calculus, limits, values, counts.astype(float), known)
    theta, roots = best_roots(objective, solutions)
    if sample is None:
        return MaximumLikelihood(objective, solutions, roots, None, None, level)
    require_variation(objective, theta)
    theta = maximise(objective, starts, trial) if theta is None else theta
    result = MaximumLikelihood(objective, solutions, roots, sample, estimate_at(objective, theta, level), level)
    _require_still_a_density(result, model)
    return result


def _require_still_a_density(result: MaximumLikelihood, model: Density) -> None:
    if not 0.5 < result.fitted.total < 1.01:
        at = listing(f"{name} = {amount:.4g}" for name, amount in result.parameters.items())
        raise ModelError(
            f"The likelihood is highest at {at}, where {deparse(model.node)} is no longer a density. "
            "Give bounds= that keep the parameters valid."
        )


@functools.lru_cache(maxsize=128)
def _differentiate(model: Density) -> Calculus:
    calculus: Calculus = within(
        ROUTINE_SECONDS, _ALGEBRA, "differentiate", model.node, model.names, model.variable, model.parameters
    )
    return calculus


@functools.lru_cache(maxsize=128)
def _solve(model: Density, support: Support, seconds: float) -> Solutions:
    ends = {name: kind for name, kind in support.bare_ends.items() if name in model.parameters}
    try:
        found: Solutions = within(
            seconds, _ALGEBRA, "solve", model.node, model.names, model.variable, model.parameters, ends
        )
    except ModelError as error:
        return Solutions({}, {}, {}, out_of_time=isinstance(error, OutOfTime))
    return found


def _by_name(option: str, given: Any, model: Density) -> Mapping[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        listed = list(given) if np.iterable(given) else [given]
        if option == "bounds" and len(model.parameters) == 1 and len(listed) == 2:
            listed = [listed]  # The one parameter's own pair.
        if len(listed) != len(model.parameters):
            raise ModelError(
                f"Give {option} as a dict by name, or with one entry for each of {listing(model.parameters)}."
            )
        return dict(zip(model.parameters, listed, strict=True))
    if unknown := [name for name in given if name not in model.parameters]:
        raise ModelError(
            f"{option} names {unknown[0]!r}, which is not a parameter. {suggest(str(unknown[0]), model.parameters)}"
        )
    return given


def _limits(name: str, pair: Any) -> tuple[float, float]:
    if isinstance(pair, tuple | list) and len(pair) == 2 and all(isinstance(end, numbers.Real | None) for end in pair):
        low = -math.inf if pair[0] is None else pair[0]
        high = math.inf if pair[1] is None else pair[1]
        if low < high:
            return float(low), float(high)
    raise ModelError(f"The bounds of {name} cannot be {pair!r}. Give (low, high), with None for no limit.")


def _inside(support: Support, sample: Numbers) -> Floats:
    if len(outside := sample.values[~support.may_hold(sample.values)]):
        raise DataError(
            f"{sample.name} has {count(len(outside), 'value')} outside the density's support, "
            f"{support.name}, such as {outside[0]:g}. Correct the data, or choose a density that allows them."
        )
    return sample.values


def _typical(model: Density, support: Support, values: Mapping[str, float]) -> Floats:
    """A stand-in for a sample, on which to tell which root is the maximum."""
    curve = spread(model, support, values)
    return curve.points[np.searchsorted(curve.cumulative[:-1], np.linspace(0.01, 0.97, 49))]
