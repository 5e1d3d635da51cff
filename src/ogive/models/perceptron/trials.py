"""One trial of a PAC simulation: draw a sample, label it, learn from it, and measure the rule's error."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arguments import type_of
from ogive.core.arrays import Array
from ogive.core.errors import DataError, ModelError, OgiveError
from ogive.core.wording import count
from ogive.data.table import as_frame

Rule = Callable[[Any], Any]
Draw = Callable[[np.random.Generator, int], Any]
_LABEL = "(label)"


def _running(role: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except OgiveError:
        raise
    except Exception as error:
        raise ModelError(f"The {role} raised {type(error).__name__}: {error}. See help(og.pac_check).") from error


def finite_rows(population: Any) -> pd.DataFrame | Array | None:
    """The population's members, if it is a table or a list of values and not something to draw from."""
    if isinstance(population, str | os.PathLike | dict) or hasattr(population, "columns"):
        return as_frame(population)
    listed = isinstance(population, np.ndarray | range | list | tuple) or hasattr(population, "to_numpy")
    if listed and not _is_columns(population):
        rows: Array = _running("population", np.asarray, population)
        if missing := int(np.count_nonzero(pd.isna(rows))):
            raise DataError(f"The population has {count(missing, 'missing value')}. Drop those, or fill them in.")
        return np.atleast_1d(rows)
    return None


def _is_columns(population: Any) -> bool:
    return isinstance(population, list | tuple) and bool(population) and all(hasattr(p, "sample") for p in population)


def drawer(population: Any, members: pd.DataFrame | Array | None) -> Draw:
    if members is not None:
        if not len(members):
            raise DataError("The population is empty. Give it some rows.")
        return lambda generator, n: members.take(generator.integers(len(members), size=n), axis=0)
    if _is_columns(population):
        parts = [drawer(part, None) for part in population]
        return lambda generator, n: np.column_stack([part(generator, n) for part in parts])
    if hasattr(population, "sample"):
        return lambda generator, n: np.asarray(population.sample(n, seed=int(generator.integers(2**53))))
    if callable(population):
        return lambda generator, n: population(generator, n)
    raise ModelError(
        f"Cannot draw from {type_of(population)}. Give a distribution, a list of them (one for each "
        "column), a table of rows, or a function of a NumPy generator and a count."
    )


def labelled(role: str, rule: Rule, x: Any) -> Array:
    labels = np.ravel(_running(role, rule, x))
    if len(labels) != len(x):
        raise ModelError(
            f"The {role} gave {count(len(labels), 'label')} for {count(len(x), 'row')}. Return one for each row."
        )
    if pd.isna(labels).any():
        raise ModelError(f"The {role} gave a missing label. Return a class for every row.")
    return labels


def _as_table(x: Any) -> pd.DataFrame:
    return x if isinstance(x, pd.DataFrame) else pd.DataFrame(np.reshape(x, (len(x), -1))).add_prefix("x")


def _takes_formula(learner: Callable[..., Any]) -> bool:
    try:
        return next(iter(inspect.signature(learner).parameters), None) == "formula"
    except ValueError:  # Some built-in functions have no signature.
        return False


def learnt_rule(learner: Callable[..., Any], x: Any, y: Array) -> Rule:
    """A model function, such as og.perceptron, answers a sample of one class with that class."""
    if _takes_formula(learner):
        if (y == y[0]).all():
            return lambda new: np.full(len(new), y[0])
        model = learner(f"`{_LABEL}` ~ .", _as_table(x).assign(**{_LABEL: pd.Categorical(y)}))
        return lambda new: model.predict(_as_table(new), unseen="missing")
    learnt = _running("learner", learner, x, y)
    rule: Rule = getattr(learnt, "predict", learnt)
    if not callable(rule):
        raise ModelError(f"The learner returned {type_of(rule)}. Return a function that labels rows.")
    return rule


def errors(learner: Callable[..., Any], target: Rule, x: Any, test: Any) -> tuple[float, float]:
    """The learnt rule's error on the sample `x`, and on `test`."""
    y = labelled("target", target, x)
    rule = learnt_rule(learner, x, y)
    own = labelled("learnt rule", rule, x) != y
    return float(own.mean()), float(np.mean(labelled("learnt rule", rule, test) != labelled("target", target, test)))


def drawn(draw: Draw, generator: np.random.Generator, n: int) -> Any:
    rows = _running("population", draw, generator, n)
    if np.shape(rows)[:1] != (n,):
        raise ModelError(
            f"Asked for {count(n, 'row')}, the population gave shape {np.shape(rows)}. Return that many rows."
        )
    return rows
