"""Statistics of one sample, by name or as a user's function, for many samples at once."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.core import pool
from ogive.core.arguments import type_of
from ogive.core.arrays import Floats
from ogive.core.errors import ModelError, OgiveError, suggest
from ogive.core.wording import shorten
from ogive.inference.moments import unit_of


@dataclass(frozen=True, slots=True)
class Statistic:
    """`of_rows` gives its value for each row of a matrix. A user's function has no `name`."""

    name: str
    label: str
    of_rows: Callable[[Floats], Floats]
    fewest: int = 1


def _variance(samples: Floats, ddof: int) -> Floats:
    return np.asarray(samples.var(axis=1, ddof=ddof))


def _sd(samples: Floats, ddof: int) -> Floats:
    unit = unit_of(samples)
    return unit * np.sqrt(_variance(samples / unit, ddof))


def _quantile(samples: Floats, shares: tuple[float, ...]) -> Floats:
    """One type 7 quantile, or the gap between two. A vectorised sort is quicker than NumPy's selection."""
    ordered = np.sort(samples, axis=1)
    ranks = (samples.shape[1] - 1) * np.array(shares)
    below, above = ordered[:, np.floor(ranks).astype(int)], ordered[:, np.ceil(ranks).astype(int)]
    return quantile_or_gap(below + ranks % 1 * (above - below))


def quantile_or_gap(quantiles: Floats) -> Floats:
    return quantiles[:, 0] if quantiles.shape[1] == 1 else quantiles[:, 1] - quantiles[:, 0]


QUANTILES = {"median": (0.5,), "q1": (0.25,), "q3": (0.75,), "iqr": (0.25, 0.75)}
_LABELS = {"q1": "first quartile", "q3": "third quartile", "iqr": "interquartile range"}
NAMED = {
    statistic.name: statistic
    for statistic in (
        Statistic("mean", "mean", lambda samples: samples.mean(axis=1)),
        Statistic("sd", "standard deviation", functools.partial(_sd, ddof=1), 2),
        Statistic("variance", "variance", functools.partial(_variance, ddof=1), 2),
        Statistic("ml_sd", "standard deviation (divisor n)", functools.partial(_sd, ddof=0)),
        Statistic("ml_variance", "variance (divisor n)", functools.partial(_variance, ddof=0)),
        *(
            Statistic(name, _LABELS.get(name, name), functools.partial(_quantile, shares=shares))
            for name, shares in QUANTILES.items()
        ),
    )
}
_NUMPY_TWINS = ((np.mean, "mean"), (np.median, "median"), (np.std, "ml_sd"), (np.var, "ml_variance"))


def statistic_name(statistic: object, also: tuple[str, ...] = ()) -> str:
    """The name that `statistic` is, or that a NumPy function has here. Any other function has none."""
    if callable(statistic):
        return next((name for twin, name in _NUMPY_TWINS if statistic is twin), "")
    if not isinstance(statistic, str):
        raise ModelError(f'A statistic is a name, such as "mean", or a function, not {_shown(statistic)}.')
    if statistic not in NAMED and statistic not in also:
        hint = suggest(statistic, (*NAMED, *also))
        raise ModelError(f"No statistic is named {statistic!r}. {hint} For any other, give a function.")
    return statistic


def label_of(function: object, otherwise: str = "statistic") -> str:
    name = getattr(function, "__name__", "")
    return name if isinstance(name, str) and name.isidentifier() else otherwise


def value_phrase(label: str) -> str:
    """What a user's function gives, for a sentence. A lambda has no name to give."""
    return "the statistic" if label == "statistic" else f"the value of {label}"


def statistic_of(given: Any) -> Statistic:
    if name := statistic_name(given):
        return NAMED[name]

    def of_rows(samples: Floats) -> Floats:
        return np.array([one_number(ask(given, sample.copy())) for sample in samples])

    return Statistic("", label_of(given), of_rows)


def ask(function: Callable[..., Any], *arguments: Any) -> Any:
    """What a user's function answers. Its callers count undefined answers, so NumPy need not warn of them."""
    pool.checkpoint()
    try:
        with np.errstate(all="ignore"):
            return function(*arguments)
    except (OgiveError, MemoryError):
        raise
    except Exception as error:
        given = ", ".join(type(argument).__name__ for argument in arguments)
        raise ModelError(
            f"Your function raised {type(error).__name__} ({shorten(str(error), 200)}) when it was called "
            f"with ({given}). Make it work on such arguments."
        ) from error


def as_numbers(answer: Any) -> Floats:
    """A function's answer as a flat array."""
    try:
        found = np.asarray(answer)
        if found.size and found.dtype.kind in "biufO" and answer is not None:
            return found.astype(float).ravel()
    except (TypeError, ValueError):
        pass
    raise ModelError(f"Your function returned {_shown(answer)}. Make it return a number.")


def one_number(answer: Any) -> float:
    if isinstance(answer, float):
        return answer
    found = as_numbers(answer)
    if found.size != 1:
        raise ModelError(f"Your function returned {found.size:,} numbers. Make it return one.")
    return float(found[0])


def _shown(thing: object) -> str:
    return shorten(repr(thing)) if isinstance(thing, str | float | int | None) else type_of(thing)


def threads_for(threads: int | None, *, calls_python: bool) -> int | None:
    """A user's function holds the interpreter's lock and may keep state, so by default it runs alone."""
    return 1 if threads is None and calls_python else threads
