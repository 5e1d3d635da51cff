"""Penalised paths, grids and cross-validation against glmnet's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive as og

from support import cases, dataset, matrix, reference

DATA = {
    "diabetes": ("diabetes", "y"),
    "hitters": ("Hitters", "Salary"),
    "pima": ("Pima.tr", "type"),
    "iris": ("iris", "Species"),
}
CALLS = {"lasso": og.lasso, "ridge": og.ridge, "elastic": og.elastic_net}
# Where glmnet ends a path depends on how far it converges. These are its lengths at thresh = 1e-18.
CONVERGED_LENGTHS = {"diabetes_lasso": 86, "diabetes_elastic": 88, "hitters_lasso": 89, "hitters_elastic": 94}
PATHS = [f"{data}_{call}" for data in DATA for call in CALLS]


def fit(name, **options):
    data, call, *_ = name.split("_")
    return CALLS[call](f"{DATA[data][1]} ~ .", dataset(DATA[data][0]).dropna(), **options)


@pytest.mark.parametrize("name", PATHS)
def test_path_matches_glmnet(name):
    r = reference("glmnet", name)
    model = fit(name, penalty=r["lambda"])
    parts = [r["coef"][label] for label in model.classes] if name.startswith("iris") else [r["coef"]]
    expected = np.hstack([matrix(part) for part in parts])

    # glmnet stops on the size of a sweep's changes, so its error goes by a coefficient's largest size.
    size = np.abs(expected).max(axis=0) + 1e-3
    assert_allclose(model.path / size, expected / size, atol=1e-5)
    assert list(model.cv["nonzero"]) == r["df"]
    assert_allclose(model.cv["explained"], r["dev_ratio"], atol=1e-7)


@pytest.mark.parametrize("name", PATHS)
def test_default_grid_matches_glmnet(name):
    ours, expected = fit(name, folds=2).cv["penalty"], reference("glmnet", f"{name}_default_grid")
    shared = min(len(ours), len(expected))

    assert_allclose(ours[:shared], expected[:shared], rtol=1e-9)
    assert len(ours) == CONVERGED_LENGTHS.get(name, len(expected))


@pytest.mark.parametrize("name", [name for name in cases("glmnet") if "_cv_" in name])
def test_cross_validation_matches_glmnet(name):
    r = reference("glmnet", name)
    options = {"penalty": r["lambda"], "folds": r["foldid"], "metric": "class" if "class" in name else "deviance"}
    model = fit(name, **options)

    assert_allclose(
        model.cv[["penalty", "error", "std_error"]].T, [r["lambda"], r["cvm"], r["cvsd"]], rtol=1e-6, atol=1e-12
    )
    assert model.penalty == r["lambda.min"]
    assert fit(name, **options, rule="1se").penalty == r["lambda.1se"] == model.penalty_1se


@pytest.mark.parametrize("mix", [0, 1])
def test_unstandardised_path_matches_glmnet(mix):
    r = reference("glmnet", f"diabetes_unstandardised_alpha_{mix}")
    model = og.elastic_net("y ~ .", dataset("diabetes"), mix=mix, penalty=r["lambda"], standardize=False)
    assert_allclose(model.path, matrix(r["coef"]), rtol=1e-5, atol=1e-7)


def test_ridge_on_the_textbook_scale():
    r = reference("glmnet", "ridge_scaling")
    model = og.ridge("y ~ .", dataset("diabetes"), penalty=r["lambda"])

    assert_allclose(model.textbook_penalty, r["textbook_lambda"], rtol=1e-12)
    assert_allclose(model.table()["standardized"][1:], list(r["closed_form"].values()), rtol=1e-7)
