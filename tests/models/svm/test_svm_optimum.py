"""The solver against R's e1071, scikit-learn's LIBSVM, and the conditions for an optimum."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC, SVR

import ogive as og
from ogive.models.svm import kernels, solve
from ogive.models.svm.kernels import Kernel

from support import cases, dataset, reference

FORMULAS = {
    "linear": lambda u, v: u @ v.T,
    "rbf": lambda u, v: np.exp(-0.3 * cdist(u, v, "sqeuclidean")),
    "poly": lambda u, v: (0.3 * u @ v.T - 0.5) ** 3,
    "sigmoid": lambda u, v: np.tanh(0.3 * u @ v.T - 0.5),
}


def scaled(frame):
    return ((frame - frame.mean()) / frame.std()).to_numpy()


def noisy(rows, columns=4, seed=0):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return x, x.x0 + x.x1 * x.x2 + 0.5 * rng.normal(size=rows)


@pytest.mark.parametrize("case", cases("svm"))
def test_matches_e1071(case):
    name, kernel, cost = case.split("_")
    data, target = (dataset("Pima.tr"), "type") if name == "pima" else (dataset("Sonar"), "Class")
    gamma, expected = 0.1 if name == "pima" else 0.01, reference("svm", case)
    options = {
        "linear": {"kernel": "linear"},
        "radial": {"gamma": gamma},
        "polynomial": {"kernel": "poly", "gamma": gamma, "coef0": 1, "degree": 3},
        "sigmoid": {"kernel": "sigmoid", "gamma": gamma / 10, "coef0": -1},
    }[kernel]
    event = expected["positive_class"]
    model = og.svm(f"{target} ~ .", data, cost=float(cost), event=event, probability=False, **options)

    # LIBSVM's kernel values are in single precision, which limits the agreement.
    np.testing.assert_allclose(model.decision_function(data), expected["decision_values"], atol=1e-3)
    assert model.dual_objective == pytest.approx(expected["dual_objective"], rel=1e-6)
    assert model.intercept == pytest.approx(-expected["rho"], abs=1e-3)
    assert list(model.support + 1) == sorted(expected["support"])
    assert (model.dual_coef.abs() == float(cost)).sum() == expected["n_at_bound"]
    if kernel == "linear":
        assert model.w.to_dict() == pytest.approx(expected["w"], abs=1e-3)
        assert model.margin == pytest.approx(1 / math.hypot(*expected["w"].values()), rel=1e-3)
        plane = model.coef.iloc[0] + data.drop(columns=target) @ model.coef.iloc[1:]
        np.testing.assert_allclose(plane, model.decision_function(), atol=1e-9)


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-4)])
def test_tiles_give_the_kernel_by_its_formula(name, dtype, tolerance):
    rng = np.random.default_rng(1)
    u, v, weights = rng.normal(size=(70, 5)), rng.normal(size=(300, 5)), rng.normal(size=(70, 2))
    kernel = Kernel(name, 0.3, 3 if name == "poly" else 1, -0.5)
    sources, targets = (kernel.lift(rows).astype(dtype) for rows in (u, v))
    expected, close = FORMULAS[name](u, v), {"atol": tolerance, "rtol": tolerance}
    np.testing.assert_allclose(kernel.matrix(sources, targets), expected, **close)
    np.testing.assert_allclose(kernel.sums(sources, weights, targets), weights.T @ expected, **close)


@pytest.mark.parametrize("cache", [kernels.CACHE_BYTES, 2**21])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_large_fit_is_the_optimum_whatever_fits_the_cache(monkeypatch, cache, kernel, task):
    monkeypatch.setattr(kernels, "CACHE_BYTES", cache)
    x, y = noisy(2600)
    data, gamma = x.assign(y=y if task == "regression" else y > 0), {"gamma": 0.3} if kernel == "rbf" else {}
    model = og.svm("y ~ .", data, kernel=kernel, cost=2, probability=False, **gamma)

    rows, a = scaled(x), model.dual_coef.to_numpy()
    sums = FORMULAS[kernel](rows, rows[model.support]) @ a
    f = sums + model.intercept
    if task == "regression":
        slack = np.maximum(np.abs(scaled(y) - f) - 0.1, 0)
        np.testing.assert_allclose(model.predict(), y.mean() + y.std() * f, atol=1e-9)
        np.testing.assert_allclose(model.slack, slack * y.std(), atol=1e-3 * y.std())
    else:
        slack = np.maximum(1 - np.where(y > 0, f, -f), 0)
        np.testing.assert_allclose(model.slack, slack, atol=1e-3)
    assert abs(a.sum()) < 1e-9
    assert np.abs(a).max() <= 2
    # No dual value exceeds any primal one, so their meeting proves the optimum.
    assert a @ sums[model.support] / 2 + 2 * slack.sum() == pytest.approx(model.dual_objective, rel=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_many_classes_match_libsvm(kernel):
    x, y = noisy(300)
    labels, gamma = np.digitize(y, [-1, 0, 1]), {"gamma": 0.3} if kernel == "rbf" else {}
    options = {"kernel": kernel, "cost": 1, "probability": False, **gamma}
    model = og.svm("factor(y) ~ .", x.assign(y=labels), **options)
    peer = SVC(kernel=kernel, tol=1e-8, decision_function_shape="ovo", **gamma).fit(scaled(x), labels)
    decisions = model.decision_function(x)
    np.testing.assert_allclose(decisions, -peer.decision_function(scaled(x)), atol=1e-3)
    assert list(model.support) == sorted(peer.support_)
    assert list(decisions.columns[:2]) == ["1 vs 0", "2 vs 0"] == list(model.margin.index[:2])
    # Only tied votes are settled differently.
    assert (model.predict(x).astype(int) == peer.predict(scaled(x))).mean() > 0.97


def test_regression_matches_libsvm():
    cars = dataset("mtcars")
    model = og.svm("mpg ~ wt + hp", cars, cost=3, gamma=0.5, epsilon=0.2)
    rows = scaled(cars[["wt", "hp"]])
    peer = SVR(C=3, gamma=0.5, epsilon=0.2, tol=1e-9).fit(rows, scaled(cars.mpg))
    np.testing.assert_allclose(model.predict(), cars.mpg.mean() + cars.mpg.std() * peer.predict(rows), atol=1e-4)
    assert model.margin == pytest.approx(0.2 * cars.mpg.std())
    assert model.table().rows["above the tube"] == (cars.mpg - model.predict() > model.margin + 1e-6).sum()


def test_more_columns_than_rows():
    x, y = noisy(30, 200)
    model = og.svm("y ~ .", x.assign(y=y > 0), kernel="linear", cost=math.inf, probability=False)
    peer = SVC(kernel="linear", C=1e6, tol=1e-9).fit(scaled(x), y > 0)
    np.testing.assert_allclose(model.w, peer.coef_[0], atol=1e-6)


@pytest.mark.parametrize("gap", [2, 1e-3])
def test_hard_margin_is_half_the_gap(gap):
    data = pd.DataFrame({"x": [0, 1, 2, 2 + gap, 5, 9], "y": list("aaabbb")})
    model = og.svm("y ~ x", data, kernel="linear", cost=math.inf)
    assert model.margin == pytest.approx(gap / 2 / data.x.std(), rel=1e-5)
    assert list(model.support) == [2, 3]
    assert not model.slack.any()


def test_a_kernel_separates_what_a_line_cannot():
    xor = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]})
    with pytest.raises(og.ModelError, match="cannot be separated.*finite cost="):
        og.svm("y ~ .", xor, kernel="linear", cost=math.inf)
    model = og.svm("y ~ .", xor, cost=math.inf, gamma=1)
    np.testing.assert_allclose(model.decision_function(), [-1, 1, 1, -1], atol=1e-6)
    with pytest.raises(og.ModelError, match="cannot be separated"):
        og.svm("y ~ .", pd.concat([xor, xor.head(1).assign(y=1)]), cost=math.inf, gamma=1)


def test_hard_margin_names_the_classes_that_overlap():
    with pytest.raises(og.ModelError, match='"versicolor" and "virginica"'):
        og.svm("Species ~ .", dataset("iris"), kernel="linear", cost=math.inf)
    tuned = og.svm("type ~ .", dataset("Pima.tr"), kernel="linear", cost=[1, math.inf])
    assert tuned.cost == 1
    assert tuned.cv.error[1] == math.inf


def test_a_solver_that_stops_early_says_so(monkeypatch):
    for name, steps in (("FINAL_STEPS", 5), ("STEPS_PER_ROW", 0), ("REFINING_STEPS", 0)):
        monkeypatch.setattr(solve, name, steps)
    with pytest.warns(og.OgiveWarning, match="short of the optimum"):
        model = og.svm("type ~ .", dataset("Pima.tr"), cost=1, gamma=0.1)
    assert {check.name: check.status for check in model.checks}["Convergence"] == "failed"
    assert "convergence" in model.conclusion
