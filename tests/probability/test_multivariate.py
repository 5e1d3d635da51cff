import json

import numpy as np
import pytest
from scipy import stats

import ogive as og

from support import dataset

MEAN, COVARIANCE = np.array([1.0, -2, 3]), np.array([[4, 1, -1.5], [1, 2, 0.3], [-1.5, 0.3, 3]])


def test_density_and_draws_of_a_multivariate_normal():
    model = og.MultivariateNormal(MEAN, COVARIANCE)
    draws = model.sample(20_000)
    np.testing.assert_allclose(model.logpdf(draws[:9]), stats.multivariate_normal(MEAN, COVARIANCE).logpdf(draws[:9]))
    np.testing.assert_allclose(np.cov(draws.T), COVARIANCE, atol=0.15)
    assert model.pdf({"x3": 0, "x1": 1, "x2": 2}) == model.pdf([1, 2, 0])
    np.testing.assert_allclose(model.marginal([0, 1]).mahalanobis(model.ellipse(0.9)) ** 2, stats.chi2.ppf(0.9, 2))


@pytest.mark.parametrize("units", [np.ones(3), np.array([1e-9, 1, 1e9])])
def test_a_conditional_density_is_the_joint_over_the_marginal(units):
    model = og.MultivariateNormal(MEAN * units, COVARIANCE * np.outer(units, units))
    a, b, c = point = np.array([0.5, 1, 2]) * units
    joint = model.logpdf(point)
    assert model.conditional({"x2": b}).logpdf([a, c]) == pytest.approx(joint - model.marginal(1).logpdf(b))
    assert model.conditional({2: c, 0: a}).logpdf(b) == pytest.approx(joint - model.marginal([0, 2]).logpdf([a, c]))


@pytest.mark.parametrize("structure", ["full", "diagonal", "spherical"])
def test_fit_in_each_structure(structure):
    data = dataset("iris")
    fit = og.MultivariateNormal.fit(data, covariance=structure)
    rows = data.iloc[:, :4].to_numpy()
    full = np.cov(rows.T, ddof=0)
    expected = {"full": full, "diagonal": np.diag(np.diag(full)), "spherical": np.eye(4) * np.trace(full) / 4}
    np.testing.assert_allclose(fit.covariance, expected[structure])
    peer = stats.multivariate_normal(rows.mean(axis=0), expected[structure])
    assert fit.log_likelihood == pytest.approx(peer.logpdf(rows).sum())
    remedies = [check.remedy for check in fit.checks if check.remedy]
    assert [eval(remedy, {"og": og, "data": data}).structure for remedy in remedies] == ["full"] * (structure != "full")
    assert "Species" in str(fit)
    json.dumps(fit.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    "ask",
    [
        lambda: og.MultivariateNormal([0, 0], [[1, 2], [2, 1]]),
        lambda: og.MultivariateNormal([0, 0], [[1, 0.5], [0.2, 1]]),
        lambda: og.MultivariateNormal([0, 0], np.eye(3)),
        lambda: og.MultivariateNormal([0, 0], 1).pdf([1, 2, 3]),
        lambda: og.MultivariateNormal([0, 0], 1).marginal("z"),
        lambda: og.MultivariateNormal.fit({"a": [1, 2, 3], "b": [0.1, 0.1, 0.1]}),
        lambda: og.MultivariateNormal.fit({"a": [1, 2, 4], "b": [2, 4, 8]}),
    ],
)
def test_bad_input_is_refused(ask):
    with pytest.raises(og.OgiveError):
        ask()
