import math

import numpy as np
import pandas as pd
import pytest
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


def test_three_classes_and_bad_options_are_refused():
    with pytest.raises(og.ModelError, match="two classes"):
        og.perceptron("Species ~ .", dataset("iris"))
    for option in ({"passes": 0}, {"shuffle": "no"}):
        with pytest.raises(og.ModelError, match=next(iter(option))):
            og.perceptron("type ~ .", dataset("Pima.tr"), **option)
