"""Every case of the reference's tests, and the values that other libraries get wrong."""

import itertools

import numpy as np
import pytest
from scipy import stats

import ogive as og
from ogive.inference.description.shape import shapiro_wilk
from ogive.inference.hypothesis.one_way import one_way

from support import dataset, matrix, reference

CARS, TEETH, BIRTHS, SWISS = map(dataset, ("mtcars", "ToothGrowth", "birthwt", "swiss"))
SLEEP, FARMS = dataset("sleep").extra, SWISS.Agriculture
SIDED = {
    "t_one": (og.t_test, [CARS.mpg], {"mu": 22}),
    "t_one_99_missing": (og.t_test, [dataset("airquality").Ozone], {"mu": 35, "level": 0.99}),
    "t_welch": (og.t_test, ["len ~ supp", TEETH], {}),
    "t_welch_shift": (og.t_test, ["mpg ~ am", CARS], {"mu": -3}),
    "t_pooled": (og.t_test, ["mpg ~ am"], {"data": CARS, "equal_variance": True}),
    "t_paired": (og.t_test, [SLEEP[:10], SLEEP[10:]], {"paired": True}),
    "z_one_sigma_6": (og.z_test, [CARS.mpg], {"mu": 22, "sigma": 6}),
    "z_two_plug_in": (og.z_test, ["len ~ supp", TEETH], {}),
    "prop_one_corrected": (og.proportion_test, [59, 189], {"p": 0.25}),
    "prop_two_corrected": (og.proportion_test, [(29, 30), (115, 74)], {}),
    "prop_one_uncorrected": (og.proportion_test, [BIRTHS.low], {"p": 0.25, "correct": False}),
    "prop_two_uncorrected": (og.proportion_test, ["low ~ smoke", BIRTHS], {"correct": False}),
    "binom": (og.proportion_test, [59, 189], {"p": 0.25, "method": "exact"}),
    "binom_zero": (og.proportion_test, [0, 12], {"p": 0.3, "method": "exact"}),
    "fisher": (og.fisher_test, [BIRTHS.smoke, BIRTHS.low], {}),
    "cor_pearson": (og.cor_test, [CARS.mpg, CARS.qsec], {}),
    "cor_spearman": (og.cor_test, ["mpg ~ qsec", CARS], {"method": "spearman"}),
    "cor_kendall": (og.cor_test, ["mpg ~ qsec", CARS], {"method": "kendall"}),
    "wilcox_ties": (og.wilcoxon_test, ["len ~ supp", TEETH], {"exact": False}),
    "wilcox_exact": (og.wilcoxon_test, [FARMS[:10], FARMS[10:22]], {}),
    "wilcox_paired_ties": (og.wilcoxon_test, [SLEEP[:10], SLEEP[10:]], {"paired": True, "exact": False}),
    "wilcox_one_exact": (og.wilcoxon_test, [FARMS[:15]], {"mu": 50}),
}
TABLES = {
    "chisq_2x2_corrected": (og.chi2_test, ["low ~ smoke", BIRTHS], {}),
    "chisq_2x2_uncorrected": (og.chi2_test, [[[86, 29], [44, 30]]], {"correct": False}),
    "chisq_3x3": (og.chi2_test, ["island ~ species", dataset("penguins")], {}),
    "chisq_goodness_of_fit": (og.chi2_test, ["race", BIRTHS], {"p": [0.5, 0.2, 0.3]}),
    "fisher_3x3": (og.fisher_test, [CARS.cyl, CARS.gear], {}),
}
OURS = {"parameter": "df", "conf_int": "interval", "stderr": "std_error", "se": "std_error"}


def assert_matches(result, case):
    for key, expected in reference("tests", case).items():
        if key == "method" or (key == "parameter" and case.startswith("binom")):
            continue
        if key == "estimate" and isinstance(expected, list):
            expected = expected[0] - expected[1]
        expected = matrix(expected) if isinstance(expected, dict) else np.array(expected, float)
        # R finds Fisher's odds ratio and its interval with a loose root search.
        rtol = 1e-3 if case.startswith("fisher") and key != "p_value" else 1e-10
        found = np.ravel(getattr(result, OURS.get(key, key)))
        np.testing.assert_allclose(found, np.ravel(expected), rtol=rtol, err_msg=key)


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("case", SIDED)
def test_sided_cases(case, alternative):
    test, arguments, options = SIDED[case]
    assert_matches(test(*arguments, alternative=alternative, **options), f"{case}_{alternative.replace('-', '.')}")


@pytest.mark.parametrize("case", TABLES)
def test_table_cases(case):
    test, arguments, options = TABLES[case]
    assert_matches(test(*arguments, **options), case)


@pytest.mark.parametrize("case", ["59_189", "1_10", "0_12"])
def test_proportion_intervals(case):
    expected = reference("tests", f"proportion_interval_{case}")
    for method, key in (("wald", "wald"), ("score", "wilson"), ("exact", "exact")):
        result = og.proportion_test(expected["x"], expected["n"], method=method, correct=False)
        np.testing.assert_allclose(result.interval, expected[key], rtol=1e-10)


@pytest.mark.parametrize(("case", "values"), [(10, SLEEP[:10]), (32, CARS.mpg), (272, dataset("faithful").eruptions)])
def test_shapiro_wilk(case, values):
    expected = reference("tests", f"shapiro_n{case}")
    np.testing.assert_allclose(shapiro_wilk(values.to_numpy()), [expected["statistic"], expected["p_value"]], rtol=1e-9)


def test_one_way_from_a_formula_samples_or_summaries():
    iris, expected = dataset("iris"), matrix(reference("tests", "aov_one_way"))
    samples = [values for _, values in iris.groupby("Species")["Sepal.Width"]]
    summaries = [og.Summary(mean=values.mean(), sd=values.std(), n=50) for values in samples]
    for arguments in (["Sepal.Width ~ Species", iris], samples, summaries):
        np.testing.assert_allclose(one_way(*arguments).table(), expected, rtol=1e-10)


@pytest.mark.parametrize("equal_variance", [True, False])
def test_one_way_and_its_pairs_match_scipy(equal_variance):
    samples = [values.to_numpy() for _, values in CARS.groupby("cyl").mpg]
    result = one_way(*samples, equal_variance=equal_variance)
    np.testing.assert_allclose([result.statistic, result.p_value], stats.f_oneway(*samples, equal_var=equal_variance))
    peer, upper = stats.tukey_hsd(*samples, equal_var=equal_variance), np.triu_indices(3, 1)
    np.testing.assert_allclose(result.pairs().lower, peer.confidence_interval().low[upper], rtol=1e-7)
    np.testing.assert_allclose(result.pairs().p_value, peer.pvalue[upper], atol=1e-9)


@pytest.mark.parametrize("method", ["bonferroni", "holm", "hochberg", "hommel", "BH", "BY"])
def test_adjusted_p_values(method):
    expected = reference("tests", "p_adjust")
    np.testing.assert_allclose(og.adjust_p(expected["none"], method), expected[method], rtol=1e-12)


def test_hommel_is_the_largest_simes_p_of_the_sets_that_hold_a_test():
    rng = np.random.default_rng(0)
    for trial in range(150):
        p = (rng.random(rng.integers(8)) ** rng.integers(1, 5)).round(1 + trial % 3)
        sets = [list(s) for size in range(len(p)) for s in itertools.combinations(range(len(p)), size + 1)]
        simes = [(len(s) * np.sort(p[s]) / np.arange(1, len(s) + 1)).min() for s in sets]
        closed = [max(q for q, s in zip(simes, sets, strict=True) if k in s) for k in range(len(p))]
        np.testing.assert_allclose(og.adjust_p(p, "hommel"), closed, rtol=1e-12)


def test_adjustment_keeps_names_and_gaps_and_reads_results():
    result = og.t_test("mpg ~ am", CARS)
    adjusted = og.adjust_p({"a": 0.02, "b": None, "c": result})
    assert list(adjusted.index) == ["a", "b", "c"]
    np.testing.assert_allclose(adjusted, [0.04, np.nan, 2 * result.p_value])
    with pytest.raises(og.DataError, match="between 0 and 1"):
        og.adjust_p([0.1, 5])


@pytest.mark.parametrize("equal_variance", [True, False])
def test_rounding_noise_is_no_signal(equal_variance):
    with pytest.raises(og.DataError, match="Both samples are constant"):
        og.t_test([0.1] * 7, [0.1] * 30, equal_variance=equal_variance)
    with pytest.raises(og.DataError, match="constant"):
        og.t_test([1.1, 2.2, 3.3, 104.4], [1.0, 2.1, 3.2, 104.3], paired=True)
    with pytest.raises(og.DataError, match="constant"):
        one_way([0.1] * 7, [0.1] * 30, [0.3, 0.1 + 0.2], equal_variance=equal_variance)


def test_a_far_tail_does_not_collapse():
    assert og.chi2_test([[60, 4], [5, 55]], correct=False).p_value == pytest.approx(1.768909e-21, rel=1e-6, abs=0)


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-9, 0), (1e9, 0), (2.54, 0), (1, 1.7e9)])
def test_ties_survive_rounding_in_any_unit(unit, origin):
    x, y = np.array([[1.1, 2.2, 3.3, 4.4, 5.5, 6.6, 0.8], [1.0, 2.3, 3.2, 4.2, 5.7, 6.3, 0.7]]) * unit + origin
    assert og.wilcoxon_test(x, y, paired=True).p_value == 0.40625


def test_kruskal_wallis_has_rs_value_with_ties():
    found = og.kruskal_test("Ozone ~ Month", dataset("airquality"))
    assert (found.statistic, found.df, found.p_value) == pytest.approx((29.2665763061, 4, 6.90071411855e-06))
    assert "29.27" in found.working()
    assert found.plot().axes
