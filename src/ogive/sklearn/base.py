"""What every adapter shares: scikit-learn's way of passing rows, seeds and threads, and of refusing them."""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, dataclass_transform

import narwhals.dependencies as frames
import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ogive.core.errors import OgiveError
from ogive.data.table import Data, as_frame

Estimator = TypeVar("Estimator")


class FitError(OgiveError, ValueError):
    """A refusal by ogive, as the ValueError that scikit-learn's tools expect."""


@contextlib.contextmanager
def refusals_as_value_errors() -> Iterator[None]:
    try:
        yield
    except OgiveError as error:
        raise FitError(str(error)) from None


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: type[Estimator]) -> type[Estimator]:
    """Make the class's fields the keyword arguments of its constructor, where scikit-learn looks for them."""
    return dataclass(kw_only=True, repr=False, eq=False)(cls)


def is_table(rows: Data) -> bool:
    named = isinstance(rows, dict) or (isinstance(rows, np.ndarray) and rows.dtype.names is not None)
    return (named and not issparse(rows)) or frames.is_into_dataframe(rows) or frames.is_polars_lazyframe(rows)


class Adapter(BaseEstimator):  # type: ignore[misc]
    """An estimator whose parameters are the options of an ogive function, and whose `result_` is its result."""

    _function: ClassVar[Callable[..., Any]]
    result_: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def _options(self) -> dict[str, Any]:
        """The parameters, by the names that the function knows."""
        options: dict[str, Any] = self.get_params(deep=False)
        if "random_state" in options:
            state, jobs = options.pop("random_state"), options.pop("n_jobs")
            is_seed = isinstance(state, numbers.Integral)
            options["seed"] = state if is_seed else check_random_state(state).randint(2**31 - 1)
            options["threads"] = None if jobs == -1 else effective_n_jobs(jobs)
        return options

    def _training_rows(self, rows: Data) -> pd.DataFrame:
        if hasattr(self, "result_"):
            del self.result_  # A fit that fails must not leave the last one to answer for it.
        return self._frame(rows, fitting=True)

    def _ask(self, method: str, rows: Data) -> Any:
        """What one of the result's methods gives for new rows."""
        check_is_fitted(self)
        frame = self._frame(rows, fitting=False)
        with refusals_as_value_errors():
            return getattr(self.result_, method)(frame)

    def _frame(self, rows: Data, *, fitting: bool) -> pd.DataFrame:
        """A table keeps its types, and an array must be numbers. Either way, columns match as in scikit-learn."""
        if is_table(rows):
            with refusals_as_value_errors():
                frame = as_frame(rows)
            validate_data(self, rows if isinstance(rows, pd.DataFrame) else frame, reset=fitting, skip_check_array=True)
        else:
            demands = {"dtype": float, "ensure_all_finite": "allow-nan", "ensure_min_samples": 2 if fitting else 1}
            frame = pd.DataFrame(validate_data(self, rows, reset=fitting, **demands), copy=True)
        frame.columns = pd.Index(self._names)
        return frame

    @property
    def _names(self) -> list[str]:
        """The columns' own names or, failing those, scikit-learn's: x0, x1 and so on."""
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"x{k}" for k in range(self.n_features_in_)]


@parameters
class Seeded(Adapter):
    random_state: int | np.random.RandomState | None = 0
    n_jobs: int | None = -1
