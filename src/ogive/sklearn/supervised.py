"""How any of ogive's models is fitted to X and y, as a regressor or as a classifier."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_array, check_consistent_length, column_or_1d

from ogive.core.arrays import Array, Floats
from ogive.data.columns import as_factor, encode
from ogive.data.design import Missing, Unseen
from ogive.data.formula.syntax import quote
from ogive.data.table import Data
from ogive.sklearn.base import FitError, Seeded, parameters, refusals_as_value_errors

# Counted rows are copied, so larger whole weights, such as a survey's, are taken as `weights`.
MOST_COUNTED_CELLS = 10**7


def _beside(frame: pd.DataFrame, name: str, values: Any) -> tuple[pd.DataFrame, str]:
    """The frame with one more column, under a name that it does not have yet."""
    while name in frame.columns:
        name += "_"
    return pd.concat([frame, pd.Series(values, frame.index, name=name)], axis=1), name


@parameters
class Supervised(Seeded):
    # scikit-learn wants an answer for every row, so no row is dropped.
    _missing: ClassVar[Missing] = "impute"

    terms: str = "."
    unseen: Unseen = "missing"
    group: str | None = None
    time: str | None = None
    frequency: str | None = None

    def fit(self, X: Data, y: Any) -> Self:
        """Fit the model, and keep it as `result_`."""
        return self._fit(*self._joined(X, y), self._options())

    def _joined(self, X: Data, y: Any) -> tuple[pd.DataFrame, str]:
        """One table of the predictors and the response, and the response's name in it."""
        if y is None:
            raise FitError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        frame = self._training_rows(X)
        values = column_or_1d(np.asarray(y) if not hasattr(y, "shape") else y, warn=True)
        if pd.isna(values).any():
            raise FitError("y has missing values (NaN). Leave out those rows.")
        check_consistent_length(frame, values)
        name = y.name if isinstance(getattr(y, "name", None), str) and y.name else "y"
        return _beside(frame, name, self._response(values))

    def _fit(self, frame: pd.DataFrame, response: str, options: dict[str, Any]) -> Self:
        formula = f"{quote(response)} ~ {options.pop('terms')}"
        with refusals_as_value_errors():
            self.result_ = type(self)._function(formula, frame, missing=self._missing, **options)
        return self

    def _response(self, y: Array) -> Any:
        raise NotImplementedError


class TakesSampleWeight(Supervised):
    """A family that tunes nothing, so that counts and weights give it the same coefficients."""

    def fit(self, X: Data, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model, and keep it as `result_`. Small whole `sample_weight`s count rows; others are `weights`."""
        (frame, response), options = self._joined(X, y), self._options()
        if sample_weight is None:
            return self._fit(frame, response, options)
        if options["weights"] is not None or options["frequency"] is not None:
            raise FitError("sample_weight cannot be used with weights= or frequency=. Give just one of them.")
        given = check_array(sample_weight, dtype=float, ensure_2d=False, input_name="sample_weight")
        if given.shape != (len(frame),) or given.min() < 0 or not given.any():
            raise FitError("sample_weight needs one weight for each row, with none negative and not all zero.")
        if isinstance(self, Classifier) and frame[response][given > 0].nunique() < 2:
            raise FitError("Only one class has any sample_weight. Give some to another class.")
        frame, name = _beside(frame, "sample_weight", given)
        are_counts = not (given % 1).any() and given.sum() * frame.shape[1] <= MOST_COUNTED_CELLS
        return self._fit(frame, response, options | {"frequency" if are_counts else "weights": name})


class Regressor(RegressorMixin, Supervised):  # type: ignore[misc]
    def predict(self, X: Data) -> Floats:
        """The mean predicted for each row."""
        return np.array(self._ask("predict", X), float)

    def _response(self, y: Array) -> Floats:
        return np.asarray(check_array(y, dtype=float, ensure_2d=False, input_name="y"))


class Classifier(ClassifierMixin, Supervised):  # type: ignore[misc]
    classes_: Array

    def predict(self, X: Data) -> Array:
        """The class predicted for each row."""
        labels = self._ask("predict", X)
        if labels.hasnans:
            raise FitError(f"Row {labels.isna().argmax() + 1} has no prediction. See result_.predict_with_notes(X).")
        return self.classes_[self._places(labels)]

    def _probabilities(self, rows: Data) -> Floats:
        """A class whose rows all count for nothing is not in the model, and has no chance."""
        shares = self._ask("predict_proba", rows)
        every = np.zeros((len(shares), len(self.classes_)))
        every[:, self._places(shares.columns)] = shares
        return every

    def _places(self, labels: Any) -> Array:
        return pd.Index(self._labels).get_indexer(pd.Index(labels))

    def _response(self, y: Array) -> Any:
        """A categorical, whose levels ogive neither merges nor reorders."""
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) == 1:
            raise FitError("y has only one class, so there is nothing to predict. Add rows of another class.")
        levels: pd.Index[Any] = pd.Index(self.classes_)
        response = pd.Categorical.from_codes(codes, levels)
        self._labels = as_factor(encode(pd.Series(response), "category")).levels  # The classes as ogive writes them.
        return response


class SoftClassifier(Classifier):
    def predict_proba(self, X: Data) -> Floats:
        """Each row's probability of each of `classes_`."""
        return self._probabilities(X)


class EitherTask(Supervised):
    """A family that would otherwise guess its task from y."""

    def _options(self) -> dict[str, Any]:
        return {**super()._options(), "task": "classification" if isinstance(self, Classifier) else "regression"}
