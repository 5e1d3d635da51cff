import itertools
import math
import pickle
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import ogive as og


def test_linear_combinations_and_products():
    x, y = og.Normal(1, sd=2), og.Poisson(3)
    w = 2 * x - 3 * y + 1
    assert (w.mean, w.variance) == (-6, 43)
    assert "independent" in str(w)
    assert "2^2 * 4 + (-3)^2 * 3 = 43" in w.working()
    assert ((x * y).mean, (x * y).variance) == (3, 51)
    assert (np.float64(2) * x).variance == 16
    draws = w.sample(20_000)
    assert (draws.mean(), draws.var()) == pytest.approx((-6, 43), rel=0.04)


def test_one_object_is_one_variable():
    x, y = og.Normal(0, 1), og.Normal(0, 1)
    assert ((x + x).variance, (x - x).variance, (x + y + x).variance) == pytest.approx((4, 0, 5))
    assert x + y - x is y
    assert ((x * x).mean, (x * x).variance) == (1, 2)
    assert (x.sum_of(4) + x).variance == pytest.approx(5)
    assert pickle.loads(pickle.dumps(x + y)).variance == pytest.approx(2)


def test_a_large_offset_cancels_exactly():
    x = og.Normal(1.7e9, 1)
    square = (x - 1.7e9) ** 2
    assert (square.mean, square.variance) == (1, 2)
    assert square.sample(5000).mean() == pytest.approx(1, abs=0.1)


def test_sums_stay_in_their_families():
    assert (og.Poisson(2) + og.Poisson(3)).label == "Poisson(rate=5)"
    assert (og.Normal(1, 3) - og.Normal(2, 4)).label == "Normal(mean=-1, sd=5)"
    assert og.Bernoulli(0.3).sum_of(10).label == "Binomial(n=10, p=0.3)"
    assert og.Exponential(2).mean_of(5).label == "Gamma(shape=5, rate=10)"
    count = og.Poisson(2)
    assert (count + count).pdf([1, 2]) == pytest.approx([0, 2 * math.exp(-2)])
    assert og.Bernoulli(0.3).mean_of(10).cdf(0.3) == pytest.approx(stats.binom.cdf(3, 10, 0.3))
    assert og.Poisson(2).mean_of(49).pdf(1) == pytest.approx(stats.poisson.pmf(49, 98))


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b, c: a + b + c,
        lambda a, b, c: a * b - a * c + b**2,
        lambda a, b, c: 1 - 0.1 * a,
        lambda a, b, c: -b,
        lambda a, b, c: 0.1 * a - 0.3 * c + b,
    ],
)
def test_finite_variables_match_brute_force(formula):
    made = formula(og.DiscreteUniform(6), og.Discrete({-1: 0.5, 2: 0.5}), og.Binomial(2, 0.5))
    outcomes = np.round([formula(*row) for row in itertools.product(range(1, 7), (-1, 2), (0, 1, 1, 2))], 9)
    assert (made.mean, made.variance) == pytest.approx((outcomes.mean(), outcomes.var()))
    for value, times in Counter(outcomes).items():
        assert made.pdf(value) == pytest.approx(times / 48)
        assert made.cdf(value) == pytest.approx((outcomes <= value).mean())
        assert made.quantile((outcomes <= value).mean()) == pytest.approx(value)


def test_a_reversed_continuous_variable():
    w = 3 - 2 * og.Exponential(1)
    assert (w.cdf(1), w.pdf(1), w.sf(3)) == pytest.approx((math.exp(-1), math.exp(-1) / 2, 0))
    assert w.quantile(0.1) == pytest.approx(3 + 2 * math.log(0.1))


def test_the_central_limit_theorem_is_named_and_checked():
    mean = og.Uniform(0, 1).mean_of(12)
    assert (mean.mean, mean.variance) == pytest.approx((0.5, 1 / 144))
    assert "central limit theorem" in mean.conclusion
    assert [check.status for check in mean.checks] == ["assumed", "ok"]
    assert og.LogNormal(0, 1).sum_of(10).checks[1].status == "failed"
    assert og.StudentT(3).sum_of(10).checks[1].status == "caution"
    assert og.DiscreteUniform(6).sum_of(3).pdf(10) == pytest.approx(27 / 216)
    assert isinstance(og.Bernoulli(0.5).sum_of(100, clt=True), og.Normal)


@pytest.mark.parametrize(
    ("variable", "f", "expected"),
    [
        (og.Normal(1, 2), math.exp, math.exp(3)),
        (og.Normal(0, 1), lambda x: 1 if x > 1.2 else 0, stats.norm.sf(1.2)),
        (og.Normal(0, 1), lambda x: x > 7, stats.norm.sf(7)),
        (og.Normal(0, 1e-9), "abs(x)", 1e-9 * math.sqrt(2 / math.pi)),
        (og.Uniform(0, 1), "log(1 - x)", -1),
        (og.Gamma(3, 2), "1/x", 1),
        (og.StudentT(2.5), "x^2", 5),
        (og.Poisson(3), lambda k: 2**k, math.exp(3)),
        (og.Binomial(3, 0.5), math.factorial, 16 / 8),
        (og.Poisson(3), lambda k: 7, 7),
    ],
)
def test_expectations_match_closed_forms(variable, f, expected):
    found = variable.expect(f)
    assert found == pytest.approx(expected, rel=1e-9, abs=0)
    assert "E[" in found.working()


@pytest.mark.parametrize(
    "ask",
    [
        lambda: og.StudentT(1).expect(lambda x: x),
        lambda: og.Normal(1, 1).expect("1/x"),
        lambda: og.Exponential(1).expect("exp(x)"),
        lambda: og.Uniform(0, 1).expect("1/(1 - x)"),
        lambda: og.Normal(1, 1).expect(math.log),
        lambda: og.Poisson(3).expect("1/x"),
        lambda: og.NegativeBinomial(1, 0.5).expect("2^x"),
        lambda: og.StudentT(2).mean_of(30),
        lambda: og.Normal() / og.Normal(),
        lambda: og.Normal() ** 0.5,
        lambda: og.Normal() + "a",
        lambda: og.Normal() > 1,
        lambda: (og.Normal() * og.Poisson(1)).cdf(0),
    ],
)
def test_what_has_no_answer_is_refused(ask):
    with pytest.raises(og.OgiveError):
        ask()


def test_plots_show_probabilities_or_say_that_they_are_draws():
    assert og.Poisson(3).plot().axes[0].get_ylabel() == "P(X = x)"
    assert "draws" in (og.Normal() * og.Uniform(0, 1)).plot().axes[0].get_ylabel()
