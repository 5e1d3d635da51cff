import json
import math

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

import ogive as og

from support import dataset, reference

EXPONENTIAL = "beta*exp(-beta*y)"
NORMAL = "exp(-(y-mu)^2/(2*sigma^2))/sqrt(2*pi*sigma^2)"
POISSON = "lambda^y*exp(-lambda)/factorial(y)"
WEIBULL = "(k/s)*(y/s)^(k-1)*exp(-(y/s)^k)"
GAMMA = "beta^alpha*y^(alpha-1)*exp(-beta*y)/gamma(alpha)"
NEGATIVE_BINOMIAL = "gamma(y+r)/(gamma(r)*factorial(y))*(r/(r+mu))^r*(mu/(r+mu))^y"
LIVES = np.array([120, 340, 560, 910, 1300, 1750, 2400, 3900.0])


def test_the_working_runs_from_the_assumption_to_the_numbers():
    working = og.mle(EXPONENTIAL, [1, 2, 5, None], parameters=["beta"]).working()
    lines = [
        "independent and identically distributed",
        "prod(beta * exp(-beta * y_i))",
        "beta * sum(y_i) - n * log(beta)",
        "sum(y_i) - n / beta",
        "n / sum(y_i) = 3 / 8 = 0.375",
    ]
    places = [working.index(line) for line in lines]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("density", "support", "solution"),
    [
        (EXPONENTIAL, "positive", {"beta": "n / sum(y_i)"}),
        (POISSON, "counts 0", {"lambda": "sum(y_i) / n"}),
        ("pi^x * (1-pi)^(1-x)", "0 and 1", {"pi": "sum(x_i) / n"}),
        ("E * (1-E)^(y-1)", "counts 1", {"E": "n / sum(y_i)"}),
        ("I * y**(I-1)", "unit", {"I": "-n / sum(log(y_i))"}),
        (NORMAL, "real", {"mu": "sum(y_i) / n", "sigma": "sqrt(sum((y_i - mu_hat)^2) / n)"}),
        ("exp(-abs(y-m)/b)/(2*b)", "real", {"m": "median(y_i)", "b": "sum(abs(y_i - m_hat)) / n"}),
    ],
)
def test_derivations_without_data(density, support, solution):
    found = og.mle(density, parameters=list(solution))
    assert support in found.support
    assert found.solution == solution
    assert found.support in str(found)
    json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("case", "density", "names", "table", "column"),
    [
        ("normal", NORMAL, ["mu", "sigma"], "mtcars", "mpg"),
        ("exponential", EXPONENTIAL, ["beta"], "airquality", "Ozone"),
        ("poisson", POISSON, ["lambda"], "warpbreaks", "breaks"),
        ("geometric", "p*(1-p)^y", ["p"], "Pima.tr", "npreg"),
        ("gamma", GAMMA, ["alpha", "beta"], "airquality", "Wind"),
        ("weibull", WEIBULL, ["k", "s"], "airquality", "Wind"),
        ("logistic", "exp(-(y-m)/s)/(s*(1+exp(-(y-m)/s))^2)", ["m", "s"], "airquality", "Wind"),
        ("negative_binomial", NEGATIVE_BINOMIAL, ["r", "mu"], "warpbreaks", "breaks"),
    ],
)
def test_fits_match_r(case, density, names, table, column):
    r, fit = reference("fitting", case), og.mle(density, dataset(table)[column], parameters=names)
    # The tolerances are those of R's numerical optimiser.
    np.testing.assert_allclose(fit.table()["estimate"], list(r["estimate"].values()), rtol=1e-4)
    np.testing.assert_allclose(fit.table()["std_error"], list(r["se"].values()), rtol=1e-3)
    assert (fit.log_likelihood, fit.aic, fit.n) == pytest.approx((r["loglik"], r["aic"], r["n"]))
    assert column in fit.conclusion
    json.dumps(fit.to_dict(), allow_nan=False)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_numerical_fit_in_any_units(unit):
    fit = og.mle(WEIBULL, LIVES * unit)
    assert fit.parameters == pytest.approx({"k": 1.163378, "s": 1486.7385 * unit}, rel=1e-6, abs=0)
    assert fit.support == "the positive numbers"


@pytest.mark.parametrize("density", [NORMAL, "1/(pi*sigma*(1+((y-mu)/sigma)^2))"])
def test_the_origin_does_not_matter(density):
    near, far = (og.mle(density, LIVES / 1024 + origin).parameters for origin in (0, 1.7e9))
    assert (far["mu"] - 1.7e9, far["sigma"]) == pytest.approx((near["mu"], near["sigma"]), abs=1e-6)


def test_a_mixture_reaches_the_peak_that_em_finds():
    y = dataset("faithful")["waiting"]
    fit = og.mle("(w*exp(-(y-a)^2/(2*s^2))/s + (1-w)*exp(-(y-b)^2/(2*t^2))/t) / sqrt(2*pi)", y)
    rows = y.to_numpy(float)[:, None]
    peer = GaussianMixture(2, tol=1e-10, means_init=[[55], [80]], init_params="random_from_data", random_state=0)
    assert fit.log_likelihood == pytest.approx(peer.fit(rows).score(rows) * len(y))


def test_estimates_on_an_edge():
    uniform = og.mle("1/theta", LIVES, support=(0, "theta"))
    assert uniform.intervals["theta"] == pytest.approx((3900, 3900 / 0.05 ** (1 / 8)))
    assert "edge" in str(uniform)
    assert og.mle(POISSON, [0, 0, 0]).intervals["lambda"] == pytest.approx((0, -math.log(0.05) / 3))
    assert og.mle(EXPONENTIAL, [1, 2, 3], bounds={"beta": (1, None)}).parameters == pytest.approx({"beta": 1})
    assert og.mle("(1+t*y)/2", [0.5, 0.6, 0.9], support=(-1, 1)).parameters == pytest.approx({"t": 1})
    assert og.mle(EXPONENTIAL, [1, 2]).intervals["beta"][0] == 0


def test_the_fit_check_tells_a_wrong_density_from_a_right_one():
    y = np.random.default_rng(0).exponential(size=20_000)
    right, wrong = og.mle(WEIBULL, y), og.mle(NORMAL, y)
    assert {check.status for check in right.checks} == {"ok", "assumed"}
    assert "poorly" in wrong.conclusion
    assert len(right.plot().axes) == 3


def test_out_of_time_it_goes_numerical():
    fit = og.mle(NORMAL, LIVES, budget=1e-4)
    assert fit.parameters == pytest.approx({"mu": LIVES.mean(), "sigma": LIVES.std()})
    assert "time limit" in fit.working()


@pytest.mark.parametrize(
    ("density", "y", "options", "cause"),
    [
        ("exp(-beta*y)", [1, 2], {}, "not a density"),
        (EXPONENTIAL, [1, 2], {"support": "unit"}, "not a density"),
        (EXPONENTIAL, [1, -2], {}, "outside"),
        (POISSON, [1, 2.5], {}, "outside"),
        (EXPONENTIAL, [], {}, None),
        (NORMAL, [0.1] * 7, {}, "constant"),
        (WEIBULL, [0, 1, 2], {}, "zero or infinite"),
        (NORMAL, [1, 2], {"parameters": ["mu"]}, "sigma"),
        (EXPONENTIAL, [1, 2], {"parameters": ["bta"]}, "Did you mean"),
        (EXPONENTIAL, [1, 2], {"bounds": {"beta": (2, 1)}}, "bounds"),
        (WEIBULL, [1, 2], {"start": {"k": -1}}, "start"),
        ("a*b*exp(-a*b*y)", [1, 2, 3], {}, "no single peak"),
        (NEGATIVE_BINOMIAL, [2, 3, 2, 3, 2, 3, 4], {}, "no single peak"),
        ("len(y) * beta", [1, 2], {}, "not a known function"),
    ],
)
def test_refusals_name_the_cause(density, y, options, cause):
    with pytest.raises(og.OgiveError, match=cause):
        og.mle(density, y, **options)
