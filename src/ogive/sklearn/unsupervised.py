"""The transformers and the clusterers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, OneToOneFeatureMixin, TransformerMixin

import ogive as og
from ogive.core.arrays import Array, Floats
from ogive.data.table import Data
from ogive.sklearn.base import Adapter, Seeded, is_table, parameters, refusals_as_value_errors


@parameters
class _Unsupervised(Adapter):
    columns: Sequence[str] | None = None

    def fit(self, X: Data, y: Any = None) -> Self:
        """Learn from the rows, and keep what is learnt as `result_`."""
        frame, options = self._training_rows(X), self._options()
        if self.columns is None and not is_table(X):
            options["columns"] = self._names  # An array is all measurements: none is to be left out as an ID.
        with refusals_as_value_errors():
            self.result_ = type(self)._function(frame, **options)
        return self


class _OfPoints(_Unsupervised, Seeded):
    def _options(self) -> dict[str, Any]:
        return {**super()._options(), "missing": "impute"}  # scikit-learn wants an answer for every row.


def _handed_on(frame: pd.DataFrame) -> Any:
    """An array or, where that would lose a column's type, the frame."""
    is_numeric = all(dtype.kind in "iufb" for dtype in frame.dtypes)
    return frame.to_numpy(float, copy=True, na_value=np.nan) if is_numeric else frame


@parameters
class ColumnScaler(OneToOneFeatureMixin, TransformerMixin, _Unsupervised):  # type: ignore[misc]
    """`og.scaler`. Missing values stay missing, and columns that are not numbers pass through."""

    _function = og.scaler
    method: str | Mapping[str, str] = "auto"
    range: tuple[float, float] | None = None
    bounds: tuple[float | None, float | None] | None = None
    bins: int | None = None

    def transform(self, X: Data) -> Any:
        """The rows, rescaled as was learnt."""
        return _handed_on(self._ask("transform", X))

    def inverse_transform(self, X: Data) -> Any:
        """Rescaled rows back in their own units."""
        if not is_table(X) and hasattr(self, "feature_names_in_"):
            X = pd.DataFrame(X, columns=self.feature_names_in_)  # `transform` gave an array for a frame.
        return _handed_on(self._ask("inverse_transform", X))


@parameters
class Imputer(OneToOneFeatureMixin, TransformerMixin, _Unsupervised, Seeded):  # type: ignore[misc]
    """`og.impute`, which fills numbers and categories together."""

    _function = og.impute
    method: str = "auto"
    k: int | Sequence[int] | None = None
    clip: bool | None = None

    def transform(self, X: Data) -> Any:
        """The rows, filled from what the training rows taught."""
        return _handed_on(self._ask("transform", X))


@parameters
class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _OfPoints):  # type: ignore[misc]
    """`og.pca` of the numeric columns, standardised by default. `components` is a count or a share of the variance."""

    _function = og.pca
    components: float | None = None
    standardize: bool = True

    def transform(self, X: Data) -> Floats:
        """Each row's score on each component."""
        return np.array(self._ask("transform", X), float)

    @property
    def _n_features_out(self) -> int:
        return int(self.result_.components)


class _Clusterer(ClusterMixin, _Unsupervised):  # type: ignore[misc]
    """Clusters count from 0, as in scikit-learn. In `result_` they count from 1."""

    def fit(self, X: Data, y: Any = None) -> Self:
        """Find the clusters, and keep them as `result_`."""
        super().fit(X)
        self.labels_ = _from_zero(self.result_.labels)
        return self

    def predict(self, X: Data) -> Array:
        """Each row's cluster."""
        return _from_zero(self._ask("predict", X))


def _from_zero(labels: pd.Series[Any]) -> Array:
    return labels.to_numpy(np.int64, na_value=0) - 1


@parameters
class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Clusterer, _OfPoints):  # type: ignore[misc]
    """`og.kmeans` of the numeric columns, standardised by default. It chooses `k` unless that is one value."""

    _function = og.kmeans
    k: int | Sequence[int] | None = None
    starts: int = 10
    standardize: bool = True

    def transform(self, X: Data) -> Floats:
        """Each row's distance from each centre, on the scale clustered."""
        return np.array(self._ask("transform", X), float)

    def score(self, X: Data, y: Any = None) -> float:
        """Minus the sum of the rows' squared distances from their nearest centres."""
        return -float(np.square(np.asarray(self.transform(X)).min(axis=1)).sum())

    @property
    def cluster_centers_(self) -> Floats:
        """The centres, in the data's units."""
        return np.array(self.result_.centers, float)

    @property
    def _n_features_out(self) -> int:
        return int(self.result_.k)


@parameters
class Mixture(_Clusterer, Seeded):
    """`og.mixture`. `criterion` chooses `k` and `covariance` unless each is one value."""

    _function = og.mixture
    k: int | Sequence[int] | None = None
    covariance: str | Sequence[str] | None = None
    criterion: str = "bic"
    starts: int | None = None

    def predict_proba(self, X: Data) -> Floats:
        """Each row's probability of each component."""
        return np.array(self._ask("predict_proba", X), float)

    def score_samples(self, X: Data) -> Floats:
        """The log of each row's density."""
        return np.array(self._ask("log_density", X), float)

    def score(self, X: Data, y: Any = None) -> float:
        """The rows' mean log density."""
        return float(self.score_samples(X).mean())
