import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og

from support import dataset

X, Y = np.array([1.1, 2.2, 3.3, 4.4, 7.9]), np.array([0.3, 0.8, 1.1, 2.5, 3.0, 3.3, 1.9])
TEETH = dataset("ToothGrowth")
SIDES = ["two-sided", "less", "greater"]


def share(arranged, observed, alternative):
    arranged, observed = np.round(arranged, 9), round(observed, 9)
    extreme = {
        "two-sided": abs(arranged) >= abs(observed),
        "less": arranged <= observed,
        "greater": arranged >= observed,
    }
    return extreme[alternative].mean()


@pytest.mark.parametrize("alternative", SIDES)
@pytest.mark.parametrize(("x", "y"), [(X, Y), (Y, X)])
@pytest.mark.parametrize(("name", "of"), [("mean", np.mean), ("median", np.median), ("ml_sd", np.std)])
def test_two_samples_against_brute_force(x, y, name, of, alternative):
    both = np.append(x, y)
    every = [of(both[list(c)]) - of(np.delete(both, c)) for c in itertools.combinations(range(12), len(x))]
    result = og.permutation_test(x, y, statistic=name, alternative=alternative)
    assert (result.exact, result.resamples) == (True, 792)
    assert result.estimate == pytest.approx(of(x) - of(y))
    assert result.p_value == pytest.approx(share(every, of(x) - of(y), alternative))


@pytest.mark.parametrize("alternative", SIDES)
def test_correlation_and_pairs_against_brute_force(alternative):
    y = Y[:5][::-1]
    every = [np.corrcoef(order, y)[0, 1] for order in itertools.permutations(X)]
    found = og.permutation_test("a ~ b", {"a": X, "b": y}, alternative=alternative)
    assert found.p_value == pytest.approx(share(every, every[0], alternative))
    flipped = np.array(list(itertools.product([1, -1], repeat=5))) @ (X - y)
    for statistic in (None, lambda a, b: (a - b).mean()):
        found = og.permutation_test(X, y, statistic, paired=True, alternative=alternative)
        assert found.p_value == pytest.approx(share(flipped, flipped[0], alternative))


def test_three_groups_against_scipy():
    groups = (X[2:], Y[:2], Y[3:6])
    data = pd.DataFrame({"y": np.concatenate(groups), "g": list("aaabbccc")})
    theirs = stats.permutation_test(
        groups, lambda *g, axis: stats.f_oneway(*g, axis=axis).statistic, alternative="greater"
    )
    ours = og.permutation_test("y ~ g", data)
    assert (ours.statistic, ours.p_value) == pytest.approx((theirs.statistic, theirs.pvalue))


def test_a_function_gets_the_samples_in_order_and_a_ratio_is_two_sided():
    theirs = stats.permutation_test((Y, X), lambda a, b: a.mean() / b.mean())
    ours = og.permutation_test(Y, X, lambda a, b: a.mean() / b.mean())
    assert (ours.estimate, ours.p_value) == pytest.approx((theirs.statistic, theirs.pvalue))


@pytest.mark.parametrize("options", [{}, {"statistic": "median"}, {"statistic": "spearman"}, {"paired": True}])
def test_random_arrangements_approach_the_exact_p(options):
    n = {"spearman": 8, None: 9, "median": 9}[options.get("statistic")] + 7 * ("paired" in options)
    x, y = np.random.default_rng(2).normal([[0.3], [0]], size=(2, n))
    exact, drawn = (og.permutation_test(x, y, resamples=70_000, **options), og.permutation_test(x, y, **options))
    assert (exact.exact, drawn.exact) == (True, False)
    assert drawn.p_value == (1 + drawn.tally.count) / 10_000
    assert abs(drawn.p_value - exact.p_value) < 4 * drawn.p_value_error


@pytest.mark.parametrize("alternative", SIDES)
@pytest.mark.parametrize(("n", "paired"), [(5, False), (20, False), (9, True), (20, True)])
def test_the_interval_is_the_shifts_that_the_test_accepts(n, paired, alternative):
    rng = np.random.default_rng(n)
    x, y = rng.normal(size=n + 3 * (not paired)), rng.normal(size=n)
    options = {"paired": paired, "alternative": alternative, "resamples": 1999}
    for end, inward in zip(og.permutation_test(x, y, **options).interval, (1e-7, -1e-7), strict=True):
        if np.isfinite(end):
            inside, outside = (og.permutation_test(x - end - step, y, **options).p_value for step in (inward, -inward))
            assert outside <= 0.05 < inside


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1e200, 0), (1e-200, 0), (1, 1.7e9)])
def test_ties_survive_a_change_of_units(scale, shift):
    cases = [({"statistic": name}, Y) for name in ("mean", "median", "sd")]
    for options, y in (*cases, ({"paired": True}, Y[:5]), ({"statistic": "correlation"}, Y[:5])):
        moved = og.permutation_test(X * scale + shift, y * scale + shift, **options)
        assert moved.p_value == og.permutation_test(X, y, **options).p_value


def test_false_alarms_come_at_the_stated_rate():
    samples = np.random.default_rng(0).exponential(size=(600, 25))
    p = np.array([og.permutation_test(s[:8], s[8:], resamples=99, seed=k).p_value for k, s in enumerate(samples)])
    assert abs((p <= 0.1).mean() - 0.1) < 0.04


def test_threads_do_not_change_the_answer():
    x, y = np.random.default_rng(0).normal(size=(2, 3000))
    one, three = (og.permutation_test(x, y, resamples=999, threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(one.null_distribution, three.null_distribution)
    assert one.p_value == pytest.approx(stats.ttest_ind(x, y).pvalue, abs=0.05)


def test_remedies_run():
    rng = np.random.default_rng(0)
    uneven = pd.DataFrame({"y": np.append(rng.normal(0, 9, 15), rng.normal(size=90)), "g": [0] * 15 + [1] * 90})
    for formula, data, resamples in (("y ~ g", uneven, 999), ("len ~ supp", TEETH, 99)):
        (remedy,) = (c.remedy for c in og.permutation_test(formula, data, resamples=resamples).checks if c.remedy)
        assert 0 < eval(remedy, {"og": og, "data": data}).p_value <= 1


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([], Y), {}, "empty"),
        (([0.1] * 7, [0.1] * 9), {}, "constant"),
        ((X, X), {"paired": True}, "zero"),
        ((X, Y, "correlation"), {}, "pairs"),
        ((X, Y, lambda a, b: [1, 2]), {}, "2 numbers"),
        (([1], Y, "sd"), {}, "at least two"),
        (("len ~ supp", TEETH[:30]), {}, "1 level"),
        (("len ~ factor(dose)", TEETH), {"alternative": "less"}, "any direction"),
        ((X, Y), {"resamples": 0}, "resamples"),
    ],
)
def test_bad_input_is_refused_clearly(arguments, options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.permutation_test(*arguments, **options)


def test_the_result_shows_itself():
    result = og.permutation_test("len ~ supp", TEETH, units="microns")
    assert "3.70 microns higher for OJ than for VC" in result.conclusion
    assert result.evidence == "weak"
    assert "20.66 - 16.96 = 3.7" in result.working()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["p_value"] == result.p_value
    assert result.plot().axes[0].get_xlabel() == "difference in mean"


def test_a_text_response_of_two_levels_is_a_share():
    data = pd.DataFrame({"cured": ["yes"] * 5 + ["no"] * 6 + ["yes"], "arm": ["a"] * 6 + ["b"] * 6})
    result = og.permutation_test("cured ~ arm", data)
    assert result.estimate == pytest.approx(5 / 6 - 1 / 6)
    assert result.p_value == pytest.approx(stats.fisher_exact([[5, 1], [1, 5]]).pvalue)
    assert "(cured = yes)" in result.conclusion
    assert og.permutation_test("supp ~ len", TEETH).estimate == pytest.approx(TEETH.len.corr(TEETH.supp == "VC"))
    with pytest.raises(og.DataError, match="fisher_test"):
        og.permutation_test("species ~ island", dataset("penguins"))


def test_a_function_written_for_scipy_gives_its_p_value():
    def gap(x, y, axis):
        return x.max(axis) - y.mean(axis)

    expected = stats.permutation_test((X, Y), gap, alternative="greater").pvalue
    assert og.permutation_test(X, Y, gap, alternative="greater").p_value == pytest.approx(expected)


def test_a_one_sided_interval_at_one_half_ends_near_the_estimate():
    x, y = np.random.default_rng(0).normal(size=(2, 60))
    found = og.permutation_test(x, y, "sd", alternative="less", level=0.5, resamples=99)
    assert found.interval[0] == -np.inf
    assert found.interval[1] == pytest.approx(found.estimate, abs=found.std_error / 4)
