"""ogive's models, transformers and clusterers as scikit-learn estimators. Each keeps its fit as `result_`."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError('ogive.sklearn needs scikit-learn. Run: pip install "ogive[sklearn]"', name="sklearn")

from ogive.sklearn.learners import (
    ForestClassifier,
    ForestRegressor,
    KNNClassifier,
    KNNRegressor,
    LDAClassifier,
    NaiveBayesClassifier,
    PerceptronClassifier,
    QDAClassifier,
    SVMClassifier,
    SVMRegressor,
    TreeClassifier,
    TreeRegressor,
)
from ogive.sklearn.linear import (
    AdditiveClassifier,
    AdditiveRegressor,
    ElasticNetClassifier,
    ElasticNetRegressor,
    GLMRegressor,
    LassoClassifier,
    LassoRegressor,
    LinearRegressor,
    LogisticClassifier,
    RidgeClassifier,
    RidgeRegressor,
    StepwiseClassifier,
    StepwiseRegressor,
)
from ogive.sklearn.unsupervised import PCA, ColumnScaler, Imputer, KMeans, Mixture

__all__ = [
    "PCA",
    "AdditiveClassifier",
    "AdditiveRegressor",
    "ColumnScaler",
    "ElasticNetClassifier",
    "ElasticNetRegressor",
    "ForestClassifier",
    "ForestRegressor",
    "GLMRegressor",
    "Imputer",
    "KMeans",
    "KNNClassifier",
    "KNNRegressor",
    "LDAClassifier",
    "LassoClassifier",
    "LassoRegressor",
    "LinearRegressor",
    "LogisticClassifier",
    "Mixture",
    "NaiveBayesClassifier",
    "PerceptronClassifier",
    "QDAClassifier",
    "RidgeClassifier",
    "RidgeRegressor",
    "SVMClassifier",
    "SVMRegressor",
    "StepwiseClassifier",
    "StepwiseRegressor",
    "TreeClassifier",
    "TreeRegressor",
]
