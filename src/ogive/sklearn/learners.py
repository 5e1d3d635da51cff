"""Trees, forests, neighbours, support vectors, the generative classifiers and the perceptron."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

import ogive as og
from ogive.core.arrays import Floats
from ogive.data.table import Data
from ogive.sklearn.base import parameters
from ogive.sklearn.supervised import Classifier, EitherTask, Regressor, SoftClassifier


@parameters
class _Tree(EitherTask):
    _function, _missing = og.tree, "route"
    leaves: float | Sequence[int] | None = None
    min_leaf: int = 5
    min_gain: float = 0.0
    folds: Any = 10
    repeats: int = 1
    rule: str = "min"


class TreeRegressor(_Tree, Regressor):
    """`og.tree` for a number. Its size is cross-validated unless `leaves` is one value."""


@parameters
class TreeClassifier(_Tree, SoftClassifier):
    """`og.tree` for classes. Its size is cross-validated unless `leaves` is one value."""

    metric: str = "deviance"
    smoothing: float = 0.0


@parameters
class _Forest(EitherTask):
    _function, _missing = og.forest, "route"
    trees: int = 500
    candidates: int | Sequence[int] | None = None
    min_leaf: int | Sequence[int] | None = None

    @property
    def feature_importances_(self) -> Floats:
        """How much the out-of-bag error rises when each column of X is shuffled. These do not add up to 1."""
        check_is_fitted(self)
        return np.array(self.result_.importance.reindex(self._names, fill_value=0.0), float)


class ForestRegressor(_Forest, Regressor):
    """`og.forest` for a number."""


class ForestClassifier(_Forest, SoftClassifier):
    """`og.forest` for classes."""


@parameters
class _Neighbors(EitherTask):
    _function = og.knn
    k: int | Sequence[int] | None = None
    kernel: str | Sequence[str] | None = None
    distance: str | Sequence[str] | None = None
    folds: Any = None
    repeats: int = 1


class KNNRegressor(_Neighbors, Regressor):
    """`og.knn` for a number. Leave-one-out chooses whichever of `k`, `kernel` and `distance` is not fixed."""


@parameters
class KNNClassifier(_Neighbors, SoftClassifier):
    """`og.knn` for classes. Leave-one-out chooses whichever of `k`, `kernel` and `distance` is not fixed."""

    smoothing: float = 0.0


@parameters
class _SupportVectors(EitherTask):
    _function = og.svm
    kernel: str = "rbf"
    cost: float | Sequence[float] | None = None
    gamma: float | Sequence[float] | None = None
    degree: int | Sequence[int] | None = None
    coef0: float | Sequence[float] | None = None
    folds: Any = 5
    repeats: int = 1


@parameters
class SVMRegressor(_SupportVectors, Regressor):
    """`og.svm` for a number. `cost` and the kernel's settings are cross-validated unless fixed."""

    epsilon: float | None = None


@parameters
class SVMClassifier(_SupportVectors, Classifier):
    """`og.svm` for classes. `cost` and the kernel's settings are cross-validated unless fixed."""

    probability: bool = True

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Data) -> Floats:
        """Each row's calibrated probability of each of `classes_`."""
        return self._probabilities(X)

    # With more classes the machine has a value for each pair, where scikit-learn expects one for each class.
    @available_if(lambda self: len(getattr(self, "classes_", ())) <= 2)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Data) -> Floats:
        """With two classes, each row's decision value, which is positive for `classes_[1]`."""
        return np.array(self._ask("decision_function", X), float)


@parameters
class _Generative(SoftClassifier):
    priors: Any = None


@parameters
class NaiveBayesClassifier(_Generative):
    """`og.naive_bayes`: numbers are Normal and categories are counted, independently within each class."""

    _function = og.naive_bayes
    smoothing: float = 0.0


class LDAClassifier(_Generative):
    """Linear discriminant analysis, by `og.lda`."""

    _function = og.lda


class QDAClassifier(_Generative):
    """Quadratic discriminant analysis, by `og.qda`."""

    _function = og.qda


@parameters
class PerceptronClassifier(Classifier):
    """`og.perceptron`. It gives scores, not probabilities."""

    _function = og.perceptron
    passes: int | None = None
    shuffle: bool = True
    standardize: bool = True

    def decision_function(self, X: Data) -> Floats:
        """Each row's score, which is positive for `classes_[1]`; past two classes, a score for each."""
        return np.array(self._ask("decision_function", X), float)
