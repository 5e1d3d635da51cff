import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

import ogive as og
from ogive.models.additive import smoothing

from support import dataset


def world(n, seed):
    """A curve, a line, a product that has no main effects, levels, and two columns of noise."""
    generator = np.random.default_rng(seed)
    data = pd.DataFrame(generator.uniform(-2, 2, (n, 6)), columns=list("abcdef"))
    data["g"] = generator.choice(list("pqr"), n)
    return data, np.sin(2 * data["a"]) + data["b"] / 2 + data["c"] * data["d"] / 2 + (data["g"] == "q"), generator


def test_it_recovers_a_known_mean_and_names_its_shape():
    (data, truth, generator), (new, wanted, _) = world(1500, 0), world(2000, 1)
    model = og.additive("y ~ .", data.assign(y=truth + generator.normal(size=1500) / 2))

    assert model.interactions == ["c:d"]
    assert model.table().loc[["a", "b", "g"], "shape"].tolist() == ["curved", "straight", "levels"]
    # mgcv 1.9's REML fit of s() for each number, g, and ti(c, d), which it has to be told, misses by 0.0652.
    assert np.sqrt(np.mean((model.predict(new) - wanted) ** 2)) < 0.0652 * 1.1


@pytest.mark.parametrize("family", ["binomial", "multinomial", "poisson"])
def test_it_recovers_known_probabilities_and_rates(family):
    (data, truth, generator), (new, wanted, _) = world(4000, 2), world(2000, 3)
    if family == "poisson":
        model = og.additive("y ~ .", data.assign(y=generator.poisson(np.exp(truth))), family=family)
        assert np.abs(np.log(model.predict(new)) - wanted).mean() < 0.08
        return
    slopes = np.array([0.0, 1.0, -1.0])[: 2 + (family == "multinomial")]
    y = (np.outer(truth, slopes) + generator.gumbel(size=(4000, len(slopes)))).argmax(axis=1)
    chances = og.additive("y ~ .", data.assign(y=y), family=family).predict_proba(new)
    assert np.abs(chances.to_numpy() - special.softmax(np.outer(wanted, slopes), axis=1)).mean() < 0.035


def test_the_penalties_maximise_the_marginal_likelihood(monkeypatch):
    monkeypatch.setattr(smoothing, "POOLING", 0.0)
    monkeypatch.setattr(smoothing, "SETTLED", 1e-9)
    data = dataset("airquality").dropna()
    model = og.additive("Ozone ~ Wind + Temp", data, interactions=0)
    fit, y = model.state.fit, (data["Ozone"].to_numpy() - model.state.centre) / model.state.spread
    x = fit.terms.matrix(model.sample.features, slice(0, len(y)))[1:].T
    contrasts = np.linalg.svd(np.ones((1, len(y))))[2][1:]

    def restricted_deviance(logs):
        variances = np.repeat(np.exp(logs[1:]), [size for size, _ in fit.terms.blocks])
        covariance = contrasts @ ((x * variances) @ x.T + np.exp(logs[0]) * np.eye(len(y))) @ contrasts.T
        return np.linalg.slogdet(covariance)[1] + contrasts @ y @ np.linalg.solve(covariance, contrasts @ y)

    best = optimize.minimize(restricted_deviance, np.full(5, -2.0))
    assert_allclose([fit.dispersion, *fit.variances], np.exp(best.x), rtol=1e-3)


def test_noise_rarely_earns_an_interaction():
    found = 0
    for seed in range(40):
        data, _, generator = world(200, seed)
        found += bool(og.additive("y ~ .", data.assign(y=data["a"] + generator.normal(size=200))).interactions)
    assert found <= 5  # The level is 5%, which gives six or more in 40 one time in 70.


def test_the_order_of_the_classes_changes_nothing():
    data = dataset("iris")
    renamed = data.assign(Species=data["Species"].replace({"setosa": "z"}))
    first, second = (og.additive("Species ~ .", own, interactions=0).predict_proba() for own in (data, renamed))
    assert_allclose(first["versicolor"], second["versicolor"], atol=1e-6)


def test_a_trend_carries_on_for_one_span_or_over_time_for_longer():
    data = pd.DataFrame({"t": np.arange(100.0), "y": np.arange(100.0) + np.random.default_rng(0).normal(size=100)})
    later = pd.DataFrame({"t": [300.0]})
    assert og.additive("y ~ t", data, time="t").predict(later).item() == pytest.approx(300, abs=5)
    assert og.additive("y ~ t", data).predict(later).item() == pytest.approx(198, abs=4)


def test_with_no_room_for_an_interaction_a_check_names_it():
    data, truth, generator = world(600, 4)
    data["y"] = truth + generator.normal(size=600) / 2
    check = next(c for c in og.additive("y ~ .", data, interactions=0).checks if c.name == "Few interactions")

    assert (check.status, "c:d" in check.detail) == ("caution", True)
    assert eval(check.remedy.replace("data", "data, trees=5")).method == "Random forest"


@pytest.mark.parametrize("formula", ["y ~ poly(a, 2)", "y ~ a:b:c", "y ~ 0 + a", "y ~ 1"])
def test_a_formula_that_it_cannot_follow_is_refused(formula):
    data, truth, _ = world(50, 0)
    with pytest.raises(og.FormulaError, match="finds its own curves"):
        og.additive(formula, data.assign(y=truth))


def test_an_id_among_the_predictors_is_refused_by_name():
    data, truth, _ = world(1200, 0)
    with pytest.raises(og.DataError, match="name has 1,200 levels in 1,200 rows"):
        og.additive("y ~ a + name", data.assign(y=truth, name=[f"n{k}" for k in range(1200)]))


def test_a_slight_bend_and_missing_values_are_named_for_what_they_are():
    generator = np.random.default_rng(5)
    x, z = generator.uniform(-2, 2, (2, 2000))
    data = pd.DataFrame({"y": x + x**2 / 12 + z + generator.normal(size=2000) / 10, "x": x, "z": z})
    data.loc[:99, "z"] = data.loc[100:101, "x"] = np.nan
    model = og.additive("y ~ x + z", data, interactions=0)
    printed = " ".join(str(model).split())

    assert model.table().loc[["x", "z"], "shape"].tolist() == ["nearly straight", "straight"]
    assert "Missing values of z are given an effect of their own" in printed
    assert "Missing values of x are given the average effect" in printed
