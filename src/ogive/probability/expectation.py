"""E[f(X)]: a sum over the possible values, or an integral over the quantiles."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.errors import FormulaError, ModelError, OgiveError
from ogive.core.wording import listing
from ogive.core.working import Math, Step, call, step, symbol
from ogive.probability.algebra import Combination
from ogive.probability.contamination import Contaminated
from ogive.probability.display import X, exact, mean_of, series
from ogive.probability.distribution import Distribution
from ogive.probability.expressions import evaluate, free_names, read, typeset
from ogive.probability.listed import Discrete
from ogive.probability.quadrature import integrate
from ogive.probability.statement import Worked, shown

Function = Callable[[Floats], Floats]
MOST_VALUES = 5_000_000
# Minus the log of a tail's probability, from the median out to where floats end.
_DEPTHS = np.concatenate([np.linspace(math.log(2), 4, 60), np.geomspace(4.2, 690, 70)])
_NO_MEAN = (
    "E[f(X)] does not exist, or depends on values too extreme to reach. Bound f, or summarise f(X) by a quantile."
)


def expect(variable: Distribution, f: Callable[[Any], Any] | str) -> Worked:
    function, written = _typed(f) if isinstance(f, str) else (_on_arrays(f), lambda x: call("g", x))
    with np.errstate(all="ignore"):
        answer = expected(variable, function)

    def steps() -> list[Step]:
        left, x = mean_of(written(X)), symbol("x")
        if not variable.is_discrete:
            inner = written(x) * call("f", x)
            integral = Math(f"integral of {inner.plain} dx", rf"\int {inner.latex} \, dx")
            note = f"Weigh each value by the density f of {variable.label}, and integrate numerically"
            return [step(note, left, integral, exact(answer))]
        sides = [call("sum", written(x) * call("P", symbol("X = x")))]
        if listed := variable.outcomes(MOST_VALUES):
            with np.errstate(all="ignore"):
                terms = zip(function(listed[0][:20]), listed[1], strict=False)
            sides.append(series(exact(amount) * exact(p) for amount, p in terms))
        return [step(f"Weigh each value by its probability under {variable.label}", left, *sides, exact(answer))]

    return Worked.by(answer, steps)


def _typed(text: str) -> tuple[Function, Callable[[Math], Math]]:
    node = read(text, "the function")
    if len(names := free_names(node)) > 1:
        raise FormulaError(f"The function has several names: {listing(names)}. Put numbers in all but one.")
    return (
        lambda x: evaluate(node, dict.fromkeys(names, x)) + np.zeros_like(x),
        lambda x: typeset(node, dict.fromkeys(names, x)),
    )


def _on_arrays(f: Callable[[Any], Any]) -> Function:
    """A user's function, whether it was written for an array or for one number."""
    if not callable(f):
        raise ModelError('expect needs a function. Give one such as lambda x: x**2, or the text "x^2".')

    def at(x: float) -> float:
        try:
            answer = f(int(x) if x.is_integer() and abs(x) < 1e4 else x)
            return math.nan if isinstance(answer, complex) else float(answer)
        except OverflowError:
            return math.inf
        except (ValueError, ZeroDivisionError):
            return math.nan
        except TypeError as error:
            raise ModelError(f"f must take one number and return one, but raised: {error}") from error

    def function(x: Floats) -> Floats:
        with contextlib.suppress(TypeError, ValueError, LookupError, AttributeError, DeprecationWarning):
            if (answers := np.asarray(f(x.copy()), float)).shape == x.shape:
                return answers
        return np.array([at(point) for point in x.tolist()])

    return function


def expected(variable: Distribution, function: Function) -> float:
    if isinstance(variable, Contaminated):
        return sum(share * expected(part, function) for share, part in variable.parts)
    if isinstance(variable, Combination):
        if len(sources := variable.made_of.variables) == 1:
            return expected(sources[0], lambda x: function(variable.made_of.at({sources[0]: x})))
        base, scale, shift = variable.law
        return expected(base, lambda x: function(scale * x + shift))
    if variable.is_discrete:
        return _summed(variable, function)
    return _over_tail(variable, function, upper=False) + _over_tail(variable, function, upper=True)


def _undefined_at(x: float) -> OgiveError:
    return ModelError(f"f has no finite value at {shown(x)}, which X can reach. Define it there, or bound it.")


def _summed(variable: Distribution, function: Function) -> float:
    if not (listed := variable.outcomes(MOST_VALUES, trimmed=True)):
        raise ModelError(f"X has over {MOST_VALUES:,} values to sum. Use a continuous family, or X.sample(n).")
    values, probabilities = listed
    terms = function(values) * probabilities
    usable = np.isfinite(terms)
    # A function may overflow far out in a tail that has long since stopped counting.
    if (matters := ~usable & (probabilities > (0 if isinstance(variable, Discrete) else 1e-30))).any():
        raise _undefined_at(values[matters][0])
    values, terms = values[usable], terms[usable]
    cut_short = np.array([values[0], values[-1]]) != variable.support
    if (np.abs(terms[[0, -1]])[cut_short] > 1e-12 * np.abs(terms).max()).any():
        raise ModelError(_NO_MEAN)
    return math.fsum(terms)


def _over_tail(variable: Distribution, function: Function, *, upper: bool) -> float:
    """The integral of f(quantile) over one half of the probability, in minus the log of the tail's."""

    def weighted(depths: Floats) -> Floats:
        return np.asarray(function(variable.quantile(-depths, upper=upper, log=True)) * np.exp(-depths))

    def defined(depths: Floats) -> Floats:
        terms = weighted(depths)
        # One undefined point, such as log|x| at zero, has no weight; a pole shows as a failure to settle.
        return np.where(np.isfinite(terms), terms, 0.0)

    sizes = np.abs(weighted(_DEPTHS))
    broken = np.flatnonzero(~np.isfinite(sizes[1:])) + 1
    reach = int(broken[0]) if len(broken) else len(sizes)
    if reach < 3 or (len(broken) and np.isnan(sizes[reach]) and _DEPTHS[reach] < 30):
        raise _undefined_at(variable.quantile(-_DEPTHS[reach], upper=upper, log=True))
    sizes = sizes[1:reach]
    if sizes[-1] > 1e-7 * sizes.max():
        raise ModelError(_NO_MEAN)
    counted = np.flatnonzero(sizes >= 1e-19 * sizes.max())[-1]
    answer, error = integrate(defined, _DEPTHS[: min(counted + 3, reach)])
    if not error < 1e-5:
        raise ModelError(_NO_MEAN)
    return answer
