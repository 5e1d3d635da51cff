import json
import math

import numpy as np
import pytest
from scipy import special, stats

import ogive as og

from support import dataset, reference

COLUMNS = {
    "normal": ("mtcars", "mpg"),
    "lognormal": ("diamonds", "price"),
    "exponential": ("airquality", "Ozone"),
    "poisson": ("warpbreaks", "breaks"),
    "geometric": ("Pima.tr", "npreg"),
    "gamma": ("airquality", "Wind"),
    "weibull": ("airquality", "Wind"),
    "logistic": ("airquality", "Wind"),
    "negative_binomial": ("warpbreaks", "breaks"),
}
WIND = dataset("airquality").Wind.to_numpy()
POPULATIONS = {
    "normal": og.Normal(3, 2),
    "logistic": og.fit_distribution(WIND, "logistic").distribution,
    "gamma": og.Gamma(3, 2),
    "lognormal": og.LogNormal(0, 0.7),
    "weibull": og.Weibull(2, 5),
    "negative_binomial": og.NegativeBinomial(3, mean=6),
}


@pytest.mark.parametrize("family", COLUMNS)
def test_fits_match_r(family):
    table, column = COLUMNS[family]
    fit, r = og.fit_distribution(dataset(table)[column], family), reference("fitting", family)
    by_optim = family in ("gamma", "weibull", "logistic", "negative_binomial")  # As the reference's notes say.
    assert list(fit.parameters.values()) == pytest.approx(list(r["estimate"].values()), rel=1e-4 if by_optim else 1e-12)
    assert list(fit.std_errors.values()) == pytest.approx(list(r["se"].values()), rel=1e-3 if by_optim else 1e-12)
    assert (fit.log_likelihood, fit.aic, fit.bic, fit.n) == pytest.approx(
        (r["loglik"], r["aic"], r["bic"], r["n"]), rel=1e-10
    )
    assert f"{fit.log_likelihood:.6g}" in fit.working()
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["family"] == family


def test_a_weibull_does_not_run_to_the_edge():
    fit = og.fit_distribution([120, 340, 560, 910, 1300, 1750, 2400, 3900], og.Weibull)
    assert fit.parameters == pytest.approx({"shape": 1.163378, "scale": 1486.7385}, rel=1e-6)


@pytest.mark.parametrize("scale", [1e-9, 1e9, 1e-200, 1e200])
@pytest.mark.parametrize("family", ["normal", "logistic", "exponential", "gamma", "lognormal", "weibull", "uniform"])
def test_units_change_only_the_scale(family, scale):
    plain, scaled = og.fit_distribution(WIND, family), og.fit_distribution(WIND * scale, family)
    assert scaled.log_likelihood + len(WIND) * math.log(scale) == pytest.approx(plain.log_likelihood)
    assert scaled.distribution.median / scale == pytest.approx(plain.distribution.median)


def test_a_far_origin_costs_no_accuracy():
    for family in ("normal", "logistic"):
        near, far = og.fit_distribution(WIND, family), og.fit_distribution(WIND + 1.7e9, family)
        assert far.log_likelihood == pytest.approx(near.log_likelihood)
    # So far from zero, a Gamma is a Normal.
    normal = og.fit_distribution(WIND, "normal").log_likelihood
    assert og.fit_distribution(WIND + 1.7e9, "gamma").log_likelihood == pytest.approx(normal)


@pytest.mark.parametrize("family", POPULATIONS)
def test_the_true_family_wins_and_passes_its_checks(family):
    fit = og.fit_distribution(POPULATIONS[family].sample(3000))
    assert fit.family == fit.table().index[0] == family
    assert {check.status for check in fit.checks} == {"ok", "assumed"}


@pytest.mark.parametrize(
    ("family", "population", "name", "truth", "n"),
    [
        ("normal", og.Normal(3, 2), "sd", 2, 5),
        ("exponential", og.Exponential(4), "rate", 4, 3),
        ("poisson", og.Poisson(9), "rate", 9, 20),
        ("geometric", og.NegativeBinomial(1, 0.1), "p", 0.1, 20),
        ("uniform", og.Uniform(1, 3), "b", 3, 6),
        ("gamma", og.Gamma(3, 2), "rate", 2, 100),
    ],
)
def test_intervals_cover(family, population, name, truth, n):
    found = og.coverage(
        lambda y: og.fit_distribution(y, family).intervals[name], population, n=n, truth=truth, repeats=2000
    )
    assert abs(found.coverage - 0.95) < 0.02  # Four standard errors.


def test_the_support_decides_what_is_tried():
    def tried(y, **options):
        return set(og.fit_distribution(y, **options).ranking.index)

    assert tried([True, False, True]) == {"bernoulli"}
    assert tried([-1.5, 0.2, 3]) == {"normal", "logistic"}
    assert tried([0, 0.2, 3]) == {"normal", "logistic", "exponential"}
    assert tried([0, 1, 9, 30]) == {"poisson", "geometric", "negative_binomial"}
    assert tried([3, 4, 4, 5], trials=6) == {"binomial", "poisson", "geometric"}


def test_a_proportion_has_clopper_and_pearsons_interval():
    fit = og.fit_distribution([3, 4, 4, 5], "binomial", trials=6)
    assert fit.intervals["p"] == pytest.approx(tuple(stats.binomtest(16, 24).proportion_ci()))


def test_overdispersion_fails_a_poisson_and_the_remedies_run():
    data = dataset("warpbreaks")
    fit = og.fit_distribution("breaks", "poisson", data=data)
    assert [check.status for check in fit.checks] == ["failed", "failed", "assumed"]
    for check in fit.checks[:2]:
        assert eval(check.remedy, {"og": og, "data": data}).family == "negative_binomial"
    assert fit.plot().axes[0].get_xlabel() == "breaks"


def test_held_out_values_are_scored_by_log_loss():
    fit = og.fit_distribution(WIND[:100], "normal")
    assert fit.score(WIND[100:]) == pytest.approx(
        -stats.norm(WIND[:100].mean(), WIND[:100].std()).logpdf(WIND[100:]).mean()
    )
    with pytest.warns(og.OgiveWarning, match="rules out 1"):
        assert og.fit_distribution(WIND, "gamma").score([-1, 4]) == math.inf


@pytest.mark.parametrize(
    ("y", "family", "message"),
    [
        ([], None, "empty"),
        ([2.5], None, "one value"),
        ([0.1] * 5, "normal", "constant"),
        ([0, 1.5], "gamma", "above zero"),
        ([0, 0], "exponential", "zero"),
        ([1, 2.5], "poisson", "counts"),
        ([3, 4, 4, 5], "negative binomial", "Poisson"),
        ([1, 2], "binomial", "trials="),
        ([1, 2], "gama", "Did you mean 'gamma'"),
        ([1, 2], ["poisson", "normal"], "ranked together"),
    ],
)
def test_bad_input_is_refused_clearly(y, family, message):
    with pytest.raises(og.OgiveError, match=message):
        og.fit_distribution(y, family)


@pytest.mark.parametrize(("a", "b"), [(0.2, 0.3), (0.05, 4), (8, 2), (3000, 5000)])
def test_shares_get_a_beta(a, b):
    y = og.Beta(a, b).sample(400)
    fit = og.fit_distribution(y, og.Beta)
    assert list(fit.parameters.values()) == pytest.approx(stats.beta.fit(y, floc=0, fscale=1)[:2], rel=1e-6)
    shapes = np.array(list(fit.parameters.values()))
    information = 400 * (np.diag(special.polygamma(1, shapes)) - special.polygamma(1, shapes.sum()))
    assert list(fit.std_errors.values()) == pytest.approx(np.sqrt(np.linalg.inv(information).diagonal()), rel=1e-5)
    assert "digamma(a + b)" in fit.working()
    assert og.fit_distribution(y).ranking.difference["beta"] < 2
    assert "beta" not in og.fit_distribution(y * 1e-9).ranking.index
