import math

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special
from sklearn.linear_model import Perceptron, SGDClassifier

import ogive as og

from support import dataset

BY_HAND = {"shuffle": False, "standardize": False}


def separable(n, seed, gap=0.2):
    x = np.random.default_rng(seed).normal(size=(n, 3))
    score = x @ [0.6, -0.8, 0] + 0.3
    return pd.DataFrame(x, columns=list("abc")).assign(y=score > 0)[np.abs(score) > gap]


def test_a_run_that_can_be_done_by_hand():
    # (0, 0) + (1, 2) = (1, 2); the second row scores 1 - 2 = -1, rightly; the third 1, so take away (1, 0).
    # The third row then scores 0, which is a mistake again: (-1, 2).
    model = og.perceptron("y ~ x", {"x": [2, -1, 0], "y": [1, 0, 0]}, **BY_HAND)
    assert model.coef.tolist() == [-1, 2]
    assert (model.mistakes, model.passes, model.margin) == (3, 3, 0.5)
    assert model.mistake_bound == pytest.approx(25)
    assert "(1, 2) + (-1, 0) = (0, 2)" in model.working()


@pytest.mark.parametrize("seed", range(4))
def test_it_matches_scikit_learn_and_obeys_novikoff(seed):
    data = separable(200, seed)
    model = og.perceptron("y ~ .", data, **BY_HAND)
    peer = Perceptron(shuffle=False, tol=None, max_iter=model.passes).fit(data[list("abc")], data.y)
    np.testing.assert_allclose(model.coef, [*peer.intercept_, *peer.coef_[0]])
    longest = 1 + (data[list("abc")] ** 2).sum(axis=1).max()
    assert model.converged
    assert model.mistakes <= min(model.mistake_bound, longest * (1 + 0.3**2) / 0.2**2)


def test_overlap_gives_the_mean_weights_and_a_remedy():
    data = dataset("Pima.tr")
    model = og.perceptron("type ~ ped + npreg", data, passes=7, **BY_HAND)
    options = {"penalty": None, "learning_rate": "constant", "eta0": 1, "shuffle": False, "tol": None}
    peer = SGDClassifier("perceptron", average=True, max_iter=7, **options).fit(data[["ped", "npreg"]], data.type)
    np.testing.assert_allclose(model.coef, [*peer.intercept_, *peer.coef_[0]])
    assert (model.converged, model.mistake_bound, model.checks[0].status) == (False, math.inf, "failed")
    assert model.margin < 0
    assert eval(model.checks[0].remedy, {"og": og, "data": data}).n == 200


@pytest.mark.parametrize("event", ["Yes", "No"])
def test_scores_labels_and_probabilities_agree(event):
    data = dataset("Pima.tr")
    model = og.perceptron("type ~ glu + bmi", data, event=event)
    scores = model.decision_function(data)
    np.testing.assert_allclose(scores, model.coef.iloc[0] + data[["glu", "bmi"]] @ model.coef.iloc[1:])
    assert ((scores > 0) == (model.predict(data) == event)).all()
    assert abs(model.predict_proba(data)[event].mean() - (data.type == event).mean()) < 0.05


def test_the_error_bound_is_the_theorems_and_needs_independent_rows():
    data = separable(3000, 0, gap=0.05)
    model, n = og.perceptron("y ~ .", data), len(data)
    error = model.error_bound(0.01)
    # Blumer and others: 2 (2 e n / d)^d 2^(-error n / 2) = delta.
    assert 2 * (2 * math.e * n / 4) ** 4 * 2 ** (-error * n / 2) == pytest.approx(0.01)
    fresh = separable(20_000, 1, gap=0.05)
    assert (model.predict(fresh) != fresh.y).mean() < error < 0.05
    assert og.perceptron("y ~ .", data.assign(g=np.arange(n) // 9), group="g").error_bound() == 1


def sectors(n, classes, seed):
    """Wedges of a disc, of which none can be cut from all the rest by one line."""
    generator = np.random.default_rng(seed)
    y, length = generator.integers(classes, size=n), generator.uniform(0.3, 3, n)
    angle = (y + generator.uniform(0.1, 0.9, n)) * 2 * np.pi / classes
    return pd.DataFrame({"a": length * np.cos(angle), "b": length * np.sin(angle), "y": y.astype(str)})


@pytest.mark.parametrize("classes", [3, 5])
def test_many_classes_follow_keslers_construction(classes):
    data = sectors(150, classes, seed=classes)
    x, y = np.column_stack([np.ones(150), data[["a", "b"]]]), data["y"].astype(int).to_numpy()
    model, weights, mistakes = og.perceptron("y ~ a + b", data, **BY_HAND), np.zeros((classes, 3)), 0
    for row, own in list(zip(x, y, strict=True)) * model.passes:
        rival = max((k for k in range(classes) if k != own), key=lambda k, row=row: weights[k] @ row)
        if weights[own] @ row <= weights[rival] @ row:
            weights[own], weights[rival], mistakes = weights[own] + row, weights[rival] - row, mistakes + 1
    gaps = [(row, weights[own] - weights[k]) for row, own in zip(x, y, strict=True) for k in range(classes) if k != own]

    np.testing.assert_allclose(model.coef.T, weights, atol=1e-9)
    np.testing.assert_allclose(model.decision_function(), x @ weights.T, atol=1e-9)
    assert (model.predict() == data["y"]).all()
    assert mistakes == model.mistakes <= model.mistake_bound < math.inf
    assert model.margin == pytest.approx(min(row @ gap / np.linalg.norm(gap[1:]) for row, gap in gaps))
    assert model.error_bound() == 1


def test_many_classes_get_the_likeliest_steepness_and_save(tmp_path):
    iris = dataset("iris")
    model = og.perceptron("Species ~ Sepal.Length + Sepal.Width", iris, passes=50)
    scores, targets = model.decision_function().to_numpy(), (pd.get_dummies(iris["Species"]).to_numpy() * 150 + 1) / 153
    best = optimize.minimize_scalar(lambda by: -(targets * special.log_softmax(by * scores, axis=1)).sum()).x
    model.save(tmp_path / "model")

    np.testing.assert_allclose(model.predict_proba(), special.softmax(best * scores, axis=1), atol=1e-6)
    pd.testing.assert_frame_equal(og.load(tmp_path / "model").predict_proba(iris), model.predict_proba())
    assert "so the prediction is 'setosa'" in model.working(row=0).replace('"', "'")


def test_a_measurement_and_bad_options_are_refused():
    with pytest.raises(og.DataError, match="predicts classes"):
        og.perceptron("Sepal.Length ~ .", dataset("iris"))
    for option in ({"passes": 0}, {"shuffle": "no"}):
        with pytest.raises(og.ModelError, match=next(iter(option))):
            og.perceptron("type ~ .", dataset("Pima.tr"), **option)
