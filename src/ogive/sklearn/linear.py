"""The linear models and their kin."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

import ogive as og
from ogive.core.arrays import Floats
from ogive.data.formula.syntax import quote
from ogive.sklearn.base import FitError, parameters
from ogive.sklearn.supervised import Classifier, EitherTask, Regressor, SoftClassifier, Supervised, TakesSampleWeight


@parameters
class _Linear(Supervised):
    weights: str | None = None

    @property
    def coef_(self) -> Floats:
        """A slope for each column of X, with a row for each class if a classifier. It is 0 for a column not used."""
        slopes = self._coefficients()[:, 1:]
        return slopes if isinstance(self, Classifier) else slopes[0]

    @property
    def intercept_(self) -> Floats | float:
        intercepts = self._coefficients()[:, 0]
        return intercepts if isinstance(self, Classifier) else float(intercepts[0])

    def _coefficients(self) -> Floats:
        check_is_fitted(self)
        coef, names = pd.DataFrame(self.result_.coef), ["(Intercept)", *map(quote, self._names)]
        if not coef.index.isin(names).all():
            raise AttributeError("Some terms are not plain numeric columns of X. See result_.coef, which names them.")
        if coef.shape[1] > 1:
            coef = coef.reindex(columns=self.result_.classes)  # The reference class has no column.
        return np.asarray(coef.reindex(names).fillna(0.0).T, float)


@parameters
class _WithFamily(Regressor):
    family: str = "gaussian"

    def _options(self) -> dict[str, Any]:
        if self.family not in ("gaussian", "poisson", "quasipoisson"):
            raise FitError(
                f'A regressor takes the family "gaussian", "poisson" or "quasipoisson", not {self.family!r}. '
                "For classes, use a classifier."
            )
        return super()._options()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags


@parameters
class LinearRegressor(_Linear, TakesSampleWeight, Regressor):
    """Least squares, by `og.lm`."""

    _function = og.lm
    robust: str | None = None


@parameters
class GLMRegressor(_Linear, TakesSampleWeight, _WithFamily):
    """A generalised linear model of the `family` "gaussian", "poisson" or "quasipoisson", by `og.glm`."""

    _function = og.glm
    robust: str | None = None


@parameters
class LogisticClassifier(_Linear, TakesSampleWeight, SoftClassifier):
    """Logistic regression without a penalty, multinomial past two classes, by `og.logistic`."""

    _function = og.logistic
    firth: bool = False
    robust: str | None = None


@parameters
class _Stepwise(_Linear):
    _function = og.stepwise
    direction: str = "both"
    criterion: str = "aic"
    start: str | None = None
    exact: bool = True


@parameters
class StepwiseRegressor(_Stepwise, _WithFamily):
    """A regression whose terms a criterion chooses, by `og.stepwise`."""


@parameters
class StepwiseClassifier(_Stepwise, SoftClassifier):
    """A logistic regression whose terms a criterion chooses, by `og.stepwise`."""


@parameters
class _Penalised(EitherTask, _Linear):
    penalty: float | Sequence[float] | None = None
    folds: Any = 10
    repeats: int = 1
    rule: str = "min"
    standardize: bool = True
    points: int = 100
    min_ratio: float | None = None


@parameters
class _PenalisedClassifier(_Penalised, SoftClassifier):
    metric: str = "deviance"


@parameters
class LassoRegressor(_Penalised, _WithFamily):
    """`og.lasso` for a number. The penalty is cross-validated unless it is one value."""

    _function = og.lasso


class LassoClassifier(_PenalisedClassifier):
    """`og.lasso` for classes. The penalty is cross-validated unless it is one value."""

    _function = og.lasso


@parameters
class RidgeRegressor(_Penalised, _WithFamily):
    """`og.ridge` for a number. The penalty is cross-validated unless it is one value."""

    _function = og.ridge


class RidgeClassifier(_PenalisedClassifier):
    """`og.ridge` for classes, which is logistic regression with a penalty on the coefficients' squares."""

    _function = og.ridge


@parameters
class ElasticNetRegressor(_Penalised, _WithFamily):
    """`og.elastic_net` for a number. `mix` is the lasso's share of the penalty."""

    _function = og.elastic_net
    mix: float = 0.5


@parameters
class ElasticNetClassifier(_PenalisedClassifier):
    """`og.elastic_net` for classes. `mix` is the lasso's share of the penalty."""

    _function = og.elastic_net
    mix: float = 0.5


@parameters
class _Additive(Supervised):
    _function = og.additive
    interactions: int = 8


@parameters
class AdditiveRegressor(_Additive, _WithFamily):
    """A regression with a smooth curve for each numeric column, by `og.additive`."""


@parameters
class AdditiveClassifier(_Additive, SoftClassifier):
    """A logistic regression with a smooth curve for each numeric column, by `og.additive`."""
