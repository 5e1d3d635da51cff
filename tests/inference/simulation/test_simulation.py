import json
import math

import numpy as np
import pytest
from scipy import stats

import ogive as og

STANDARD = og.Normal(0, 1)


def test_the_mean_follows_the_central_limit_theorem():
    result = og.sampling_distribution("mean", og.Exponential(2), n=[1, 4, 100])
    table = result.table()
    np.testing.assert_allclose(table.std_error, [0.5, 0.25, 0.05], rtol=0.04)
    np.testing.assert_allclose(table["skew"], [2, 1, 0.2], rtol=0.1, atol=0.05)
    assert stats.kstest(result.values, stats.gamma(100, scale=1 / 200).cdf).pvalue > 0.001
    assert "close to Normal" in result.conclusion


def test_a_cauchy_mean_never_settles():
    result = og.sampling_distribution("mean", og.StudentT(1), n=100, repeats=2000)
    assert [check.status for check in result.checks[:2]] == ["failed", "failed"]


def test_values_serve_as_a_population():
    assert og.sampling_distribution(max, [0, 1], n=3, repeats=4000).mean == pytest.approx(7 / 8, abs=0.02)


def test_plug_in_z_undercovers_at_small_n_and_t_does_not():
    result = og.coverage(["z", "t", "known_sigma"], og.Normal(10, 3), n=5, repeats=40_000)
    expected = [1 - 2 * stats.t.sf(stats.norm.isf(0.025), 4), 0.95, 0.95]
    np.testing.assert_allclose(result.coverage, expected, atol=0.005)
    assert "for z (too seldom)" in result.conclusion
    assert "for t (as claimed)" in result.conclusion


def test_named_intervals_equal_their_functions():
    def wilson(y):
        return stats.binomtest(int(y.sum()), len(y)).proportion_ci(method="wilson")

    for name, function, population in (("t", og.t_test, STANDARD), ("wilson", wilson, og.Bernoulli(0.2))):
        ends = og.coverage({"named": name, "own": function}, population, n=12, repeats=40).ends
        np.testing.assert_allclose(ends[:, :, 0], ends[:, :, 1], atol=1e-12)


def test_wald_coverage_matches_the_exact_sum():
    share = np.arange(21) / 20
    covers = np.abs(share - 0.1) <= 1.959964 * np.sqrt(share * (1 - share) / 20)
    exact = stats.binom.pmf(np.arange(21), 20, 0.1) @ covers
    assert og.coverage("wald", og.Bernoulli(0.1), n=20).coverage == pytest.approx(exact, abs=0.013)


def test_monte_carlo_finds_a_probability_with_its_error():
    result = og.monte_carlo(lambda x, y: x**2 + y**2 < 1, og.Uniform(0, 1), og.Uniform(0, 1), draws=200_000)
    assert result.std_error == pytest.approx(math.sqrt(math.pi / 4 * (1 - math.pi / 4) / 200_000), rel=0.01)
    assert abs(result.estimate - math.pi / 4) < 4 * result.std_error
    assert result.resolution == 1 / 200_000


def test_monte_carlo_finds_a_mean_at_any_thread_count():
    one, three = (og.monte_carlo(np.square, STANDARD, draws=150_000, threads=t) for t in (1, 3))
    assert one.estimate == three.estimate == pytest.approx(1, abs=0.015)
    assert one.std_error == pytest.approx(math.sqrt(2 / 150_000), rel=0.03)


def test_a_function_of_single_draws_means_the_same():
    dice = og.DiscreteUniform(6), og.DiscreteUniform(6)
    events = (
        lambda a, b: (a > 3) & (b > 3),
        lambda a, b: a > 3 and b > 3,
        lambda a, b: np.min([a, b]) > 3,
        lambda a, b: (a > 3) & (np.min([a, b]) > 3),
    )
    assert len({og.monte_carlo(event, *dice, draws=1000).estimate for event in events}) == 1


def test_related_variables_share_their_draws():
    wait = og.Exponential(1)
    assert (
        og.monte_carlo(lambda x, again, more: (x == again) & (more > x), STANDARD, STANDARD, STANDARD + wait).estimate
        == 1
    )


def test_an_event_that_never_occurs_is_bounded_and_not_ruled_out():
    result = og.monte_carlo(lambda x: x > 9, STANDARD, draws=1000)
    assert result.interval == pytest.approx((0, 1 - 0.025 ** (1 / 1000)))
    assert result.checks[0].status == "caution"


def test_lcg_periods_match_brute_force():
    rng = np.random.default_rng(0)
    for m in rng.integers(2, 400, 300).tolist():
        generator, first_seen = og.LCG(*rng.integers([1, 0], m), m, x := int(rng.integers(m))), {}
        while x not in first_seen:
            first_seen[x], x = len(first_seen), (generator.a * x + generator.c) % m
        assert (generator.tail, generator.period) == (first_seen[x], len(first_seen) - first_seen[x])
        assert generator.full_period == (": no" not in generator.working())


def test_well_known_generators():
    minimal, randu = og.LCG(16807, 0, 2**31 - 1, 1), og.LCG(65539, 0, 2**31, 1)
    assert (minimal.period, minimal.integers(10_000)[-1]) == (2**31 - 2, 1043618065)
    assert (randu.period, randu.checks[2].status, minimal.checks[2].status) == (2**29, "failed", "ok")
    wide = og.LCG(6364136223846793005, 1442695040888963407, 2**64, 2**64 - 1)
    assert wide.period == 2**64
    assert int(wide.integers(1)[0]) == (1442695040888963407 - 6364136223846793005) % 2**64


@pytest.mark.parametrize(
    "make",
    [
        lambda: og.sampling_distribution("median", STANDARD, n=9, repeats=200),
        lambda: og.coverage("t", STANDARD, n=[3, 9], repeats=200),
        lambda: og.monte_carlo(abs, STANDARD, draws=200),
        lambda: og.LCG(5, 3, 16, 7),
    ],
)
def test_results_show_themselves(make):
    result = make()
    assert result.conclusion in " ".join(str(result).split())
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["method"] == result.method
    assert result.working(latex=True).endswith(r"\end{aligned}")
    assert result.plot().axes[0].has_data()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: og.coverage("student", STANDARD, n=5), "No interval"),
        (lambda: og.coverage("wald", STANDARD, n=5), "proportion"),
        (lambda: og.coverage(lambda y: (1, 0), STANDARD, n=5, repeats=5), "lower, upper"),
        (lambda: og.coverage(np.mean, STANDARD, n=5), "two ends"),
        (lambda: og.coverage("t", og.StudentT(1), n=5), "finite mean"),
        (lambda: og.sampling_distribution("mean", 3, n=5), "population"),
        (lambda: og.monte_carlo(np.log, STANDARD), "undefined"),
        (lambda: og.monte_carlo(lambda x, y: x, STANDARD), "TypeError"),
        (lambda: og.monte_carlo("x > 1", STANDARD), "function"),
        (lambda: og.LCG(5, 3, 16, 16), "seed"),
        (lambda: og.LCG(5, 3, 10**400), "m="),
    ],
)
def test_bad_input_is_refused_clearly(call, message):
    with pytest.raises(og.OgiveError, match=message):
        call()
