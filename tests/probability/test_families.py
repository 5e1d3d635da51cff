import json
import math

import mpmath
import numpy as np
import pytest
from scipy import stats

import ogive as og
from ogive import Beta, ChiSquared, F, Geometric, Logistic

from support import cases

FAMILIES = {
    "norm": og.Normal,
    "t": og.StudentT,
    "chisq": ChiSquared,
    "f": F,
    "exp": og.Exponential,
    "gamma": og.Gamma,
    "lnorm": og.LogNormal,
    "weibull": og.Weibull,
    "beta": Beta,
    "unif": og.Uniform,
    "binom": og.Binomial,
    "pois": og.Poisson,
    "geom": Geometric,
    "nbinom": og.NegativeBinomial,
}
EVERY = [
    og.Normal(3, variance=4),
    og.LogNormal(1, 0.5),
    Logistic(2, 3),
    og.Uniform(-2, 5),
    og.Weibull(1.5, 3),
    og.Weibull(200, 3),
    og.Gamma(0.5, 2),
    og.Exponential(0.2),
    ChiSquared(4),
    og.StudentT(9),
    Beta(2, 5),
    F(5, 26),
    og.Bernoulli(0.3),
    og.Binomial(10, 0.5),
    og.Poisson(4),
    og.NegativeBinomial(3, mean=4.5),
    Geometric(0.2),
    og.DiscreteUniform(6),
    og.Discrete({0.1: 0.1, 0.3: 0.2, 7: 0.7}),
    og.contaminated(og.Normal(0, 1), og.Normal(5, 10), 0.1),
    og.contaminated(og.Poisson(2), 99, 0.05),
]


def from_r(case):
    values = cases("distributions")[case]["values"]
    return FAMILIES[values["family"]](*values["parameters"].values()), values


@pytest.mark.parametrize("case", cases("distributions"))
def test_densities_and_tails_match_r(case):
    variable, r = from_r(case)
    names = {"d": "pdf", "log_d": "logpdf", "cdf": "cdf", "sf": "sf", "log_cdf": "logcdf", "log_sf": "logsf"}
    for theirs, ours in names.items():
        # exp(-700) carries 700 roundings of its argument, and subnormal numbers have few digits.
        expected = np.array(r[theirs], float)
        np.testing.assert_allclose(getattr(variable, ours)(r["x"]), expected, rtol=1e-11, atol=1e-305, err_msg=ours)


@pytest.mark.parametrize("case", cases("distributions"))
def test_quantiles_match_r(case):
    variable, r = from_r(case)
    for name, at, options in (("q", "p", {}), ("q_upper", "p", {"upper": True}), ("q_log", "log_p", {"log": True})):
        sound = ~np.isin(r[at], r.get("inexact", {}).get(name, []))
        found, expected = variable.quantile(r[at], **options), np.array(r[name], float)
        # R's own quantiles are vouched for to 1e-9.
        np.testing.assert_allclose(found[sound], expected[sound], rtol=2e-9, atol=1e-305, err_msg=name)


def test_tails_stay_finite_where_they_underflow():
    assert og.Poisson(3).logsf(400) == pytest.approx(-1568.944, abs=5e-4)
    with mpmath.workdps(50):
        lower_gamma = mpmath.log(mpmath.gammainc(5000, 0, 2000, regularized=True))
        binomial = mpmath.log(sum(mpmath.binomial(5000, k) for k in range(11)) / mpmath.mpf(2) ** 5000)
        cauchy = mpmath.log(mpmath.atan(mpmath.mpf("1e-300")) / mpmath.pi)
        poisson = 10**12 * mpmath.log(10**12) - 10**12 - mpmath.loggamma(10**12 + 1)
    assert og.Gamma(5000, 1).logcdf(2000) == pytest.approx(float(lower_gamma), rel=1e-13)
    assert og.Binomial(5000, 0.5).logcdf(10) == pytest.approx(float(binomial), rel=1e-13)
    assert og.StudentT(1).logsf(1e300) == pytest.approx(float(cauchy), rel=1e-13)
    assert og.Poisson(1e12).logpdf(1e12) == pytest.approx(float(poisson), rel=1e-13)


@pytest.mark.parametrize("variable", EVERY, ids=lambda variable: variable.label)
def test_moments_draws_and_quantiles_agree(variable):
    assert variable.expect(lambda x: x) == pytest.approx(variable.mean, rel=1e-10, abs=1e-12)
    assert variable.expect(lambda x: (x - variable.mean) ** 2) == pytest.approx(variable.variance, rel=1e-10)
    draws = np.sort(variable.sample(4000, seed=1))
    points = np.unique(draws[::200])
    # The Dvoretzky-Kiefer-Wolfowitz bound, at a chance of 1 in 9,000.
    assert np.abs(np.searchsorted(draws, points, "right") / 4000 - variable.cdf(points)).max() < 0.035
    points = points[variable.cdf(points) < 1]
    np.testing.assert_allclose(variable.quantile(variable.cdf(points)), points, rtol=1e-9)
    assert (variable.pdf(math.inf), variable.cdf(-math.inf), variable.cdf(math.inf)) == (0, 0, 1)
    assert "Support" in str(variable)
    assert "Variance" in variable.working(latex=True)
    json.dumps(variable.to_dict(), allow_nan=False)


def test_degenerate_and_heavy_tailed_members():
    assert (og.Binomial(5, 1).median, og.Binomial(5, 0).pdf(0), og.Poisson(0).sf(0)) == (5, 1, 0)
    assert og.StudentT(2).variance == math.inf
    assert "mean is undefined" in str(og.StudentT(1))
    assert og.Poisson(3).pdf(1.5) == og.Gamma(2, 1e10).pdf(1e300) == og.Weibull(2, 1e-10).pdf(1e300) == 0
    assert og.Discrete({0.3: 0.5, 1: 0.5}).pdf(0.1 + 0.2) == 0.5


@pytest.mark.parametrize(
    "make",
    [
        lambda: og.Normal(0, sd=-1),
        lambda: og.Normal(0, sd=1, variance=1),
        lambda: og.Normal(5),
        lambda: og.Normal(math.nan, 1),
        lambda: og.Binomial(2.5, 0.5),
        lambda: og.Bernoulli(1.2),
        lambda: og.Uniform(2, 2),
        lambda: og.NegativeBinomial(3),
        lambda: og.Discrete({1: 0.5, 2: 0.6}),
        lambda: og.Discrete({"heads": 1}),
        lambda: og.Discrete({}),
        lambda: og.Normal().quantile(1.5),
        lambda: og.Normal().cdf("a"),
        lambda: og.Normal().sample(-1),
        lambda: og.contaminated(og.Normal(), 99, 2),
        lambda: og.contaminated(og.Normal(), 99, 0.1).pdf(0),
    ],
)
def test_impossible_input_is_refused(make):
    with pytest.raises(og.OgiveError):
        make()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (og.Binomial(40, 0.3), stats.binom(40, 0.3)),
        (og.Poisson(1e7), stats.poisson(1e7)),
        (og.NegativeBinomial(0.5, 0.01), stats.nbinom(0.5, 0.01)),
    ],
)
def test_many_counts_at_once_match_scipy(ours, theirs):
    p = np.random.default_rng(2).random(300)
    counts = ours.quantile(p)
    np.testing.assert_array_equal(counts, theirs.ppf(p))
    np.testing.assert_allclose(ours.cdf(np.tile(counts, 250)), np.tile(theirs.cdf(counts), 250), rtol=1e-11)
