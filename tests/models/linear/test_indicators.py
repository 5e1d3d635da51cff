"""Factors of many levels are multiplied as level positions. The same columns as floats take the plain route."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import ogive as og
from ogive.models.linear.indicators import IndicatorBlock
from ogive.models.linear.stacking import block_of


@pytest.fixture(scope="module")
def tables():
    random, n = np.random.default_rng(0), 3000
    factors = pd.DataFrame({name: pd.Categorical(random.integers(0, k, n)) for name, k in (("a", 36), ("b", 12))})
    x = random.normal(size=n) + 50
    link = x - 50 + factors.a.cat.codes / 30 + random.logistic(size=n) * 2
    rest = pd.DataFrame({"x": x, "y": link, "two": link > 0, "three": pd.qcut(link, 3, list("pqr"))})
    rest["w"] = random.uniform(0.5, 2, n)
    dummies = pd.get_dummies(factors, drop_first=True, dtype=float)
    return rest.join(factors), rest.join(dummies), " + ".join(dummies)


@pytest.mark.parametrize(
    ("fit", "response", "options"),
    [
        (og.lm, "y", {}),
        (og.lm, "y", {"weights": "w", "robust": "HC3"}),
        (og.logistic, "two", {"firth": True}),
        (og.logistic, "three", {"weights": "w", "robust": "HC0"}),
        (og.lasso, "y", {"weights": "w", "folds": 3}),
    ],
)
def test_level_positions_give_the_answers_of_plain_columns(tables, fit, response, options):
    coded, plain, names = tables
    found, expected = (
        fit(f"{response} ~ a + x + b", coded, **options),
        fit(f"{response} ~ x + {names}", plain, **options),
    )
    columns = found.sample.columns
    assert isinstance(block_of(columns, slice(0, found.n), np.zeros(len(columns))), IndicatorBlock)

    ours = found.table().set_axis(found.parameters().index)
    theirs = expected.table().set_axis(expected.parameters().index.str.replace("_", "")).loc[ours.index]
    assert_allclose(ours, theirs, rtol=1e-6, atol=1e-7)
    if fit is og.lm:
        assert_allclose(found.influence(), expected.influence(), rtol=1e-7)
        assert_allclose(found.predict(coded, interval="confidence"), expected.predict(plain, interval="confidence"))


@pytest.mark.parametrize(
    ("family", "n", "levels"),
    [("binomial", 2500, 300), ("poisson", 1000, 40), ("multinomial", 1500, 100), ("gaussian", 150, 1000)],
)
def test_a_lasso_on_rare_indicators_meets_the_conditions_for_its_optimum(family, n, levels):
    random = np.random.default_rng(1)
    data = pd.DataFrame({name: random.integers(0, levels, n).astype(str) for name in ("a", "b")[: 1 + (n < levels)]})
    data["x"] = random.normal(size=n)
    link = data.x + data.a.astype(int) % 3 - 1 + random.normal(size=n)
    y = {"binomial": link > 0, "poisson": np.exp(link / 2).round(), "multinomial": pd.qcut(link, 3, list("pqr"))}
    data["y"] = y.get(family, link)
    model = og.lasso("y ~ .", data, family=family, penalty=np.geomspace(0.1, 0.004, 8), folds=2)

    x, weights = model.design.matrix(model.sample.features), model.state.path.coefficients[-1]
    eta = weights[:, :1] + weights[:, 1:] @ x.T
    means = {"binomial": special.expit, "poisson": np.exp, "gaussian": np.asarray}.get(family)
    gaps = data.y.to_numpy(float) - means(eta) if means else pd.get_dummies(data.y).T - special.softmax(eta, axis=0)
    pulls, active = np.asarray(gaps) @ x / n / x.std(axis=0) / 0.004, weights[:, 1:] != 0
    assert active.sum() > 20
    assert_allclose(pulls[active], np.sign(weights[:, 1:][active]), atol=1e-5)
    assert np.abs(pulls).max() < 1 + 1e-5
