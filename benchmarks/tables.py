"""Seeded tables for the benchmarks."""

import numpy as np
import pandas as pd

from benchmarks.harness import peer


def frame(x: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(x).add_prefix("x"), pd.Series(y, name="y")], axis=1)


def linear(n: int, p: int, *, active: int = 10, classes: bool = False) -> pd.DataFrame:
    """Columns correlated at 0.2, of which the first `active` matter."""
    generator = np.random.default_rng(0)
    x = generator.normal(size=(p, n)).T + generator.normal(size=(n, 1)) / 2
    signal = x[:, :active] @ generator.normal(size=active) / active**0.5 * 1.5
    return frame(x, (signal + generator.logistic(size=n) > 0) * 1 if classes else signal + generator.normal(size=n))


def bent(n: int, p: int, *, classes: int = 0, seed: int = 0) -> pd.DataFrame:
    """A response with curves, a step and an interaction in six columns, plus noise; cut into `classes` if asked."""
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(p, n)).T
    signal = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + np.abs(x[:, 3]) + (x[:, 4] > 0.5) + x[:, 5] / 2
    y = signal + generator.normal(size=n) * 0.7
    return frame(x, np.digitize(y, np.linspace(-1.5, 3.7, classes + 1)[1:-1]) if classes else y)


def mixed(n: int, p: int, *, classes: int = 2, seed: int = 0) -> pd.DataFrame:
    """As `bent`, with every fourth column as five text levels and some cells missing."""
    data, generator = bent(n, p, classes=classes, seed=seed), np.random.default_rng(seed + 1)
    for name in data.columns[3:p:4]:
        data[name] = np.array(list("caebd"))[np.digitize(data[name], [-1, -0.3, 0.3, 1])]
    data["x1"] = data["x1"].mask(generator.random(n) < 0.05)
    return data


def split(data: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    return data.drop(columns="y"), data["y"]


def loss(truth: pd.Series, estimates: np.ndarray) -> float:
    """The mean squared error of means, or of a column of probabilities for each class."""
    estimates = np.asarray(estimates)
    wanted = np.eye(estimates.shape[1])[truth] if estimates.ndim == 2 else truth.to_numpy()
    return float(np.sum((wanted - estimates) ** 2) / len(truth) / estimates.ndim)


def pipeline(x: pd.DataFrame, model):
    """scikit-learn's way to take text and missing cells."""
    numbers = x.select_dtypes("number").columns.tolist()
    encoder = peer("sklearn.preprocessing").OneHotEncoder(drop="first", sparse_output=False)
    imputer = peer("sklearn.impute").SimpleImputer(strategy="median", add_indicator=True)
    columns = peer("sklearn.compose").make_column_transformer((imputer, numbers), remainder=encoder)
    return peer("sklearn.pipeline").make_pipeline(columns, model)
