"""What a reader sees: sentences, working, remedies, and refusals."""

import json
import math
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.inference.hypothesis.one_way import one_way

from support import dataset

TEETH, CARS = dataset("ToothGrowth"), dataset("mtcars")
SIDED = {
    "one t": lambda data, **o: og.t_test("len", data, mu=data.len.median(), **o),
    "Welch": lambda data, **o: og.t_test("len ~ supp", data, **o),
    "pooled": lambda data, **o: og.t_test("len ~ supp", data, equal_variance=True, **o),
    "paired": lambda data, **o: og.t_test("len ~ supp", data, paired=True, **o),
    "z": lambda data, **o: og.z_test("len ~ supp", data, **o),
    "rank sum": lambda data, **o: og.wilcoxon_test("len ~ supp", data, exact=False, **o),
    "signed ranks": lambda data, **o: og.wilcoxon_test("len ~ supp", data, paired=True, **o),
    "Pearson": lambda data, **o: og.cor_test("len ~ dose", data, **o),
    "Spearman": lambda data, **o: og.cor_test("len ~ dose", data, method="spearman", **o),
    "Kendall": lambda data, **o: og.cor_test("len ~ dose", data, method="kendall", **o),
    "score": lambda data, **o: og.proportion_test(data.len > data.len.mean(), p=0.4, **o),
    "scores": lambda data, **o: og.proportion_test((9, 20), (30, 41), **o),
    "Wald": lambda data, **o: og.proportion_test((9, 20), (30, 41), method="wald", **o),
    "binomial": lambda data, **o: og.proportion_test(3, 20, method="exact", **o),
    "Fisher": lambda data, **o: og.fisher_test(data.len > data.len.mean(), data.supp, **o),
}
EVERY = SIDED | {
    "F": lambda data, **o: one_way("len ~ dose", data, **o),
    "Welch's F": lambda data, **o: one_way("len ~ dose", data, equal_variance=False, **o),
    "Yates": lambda data, **o: og.chi2_test(data.len > data.len.mean(), data.supp, **o),
    "shares": lambda data, **o: og.chi2_test([10, 20, 25], **o),
    "larger Fisher": lambda data, **o: og.fisher_test([[3, 1, 4], [1, 5, 2]], **o),
}


def test_the_first_sketch():
    result = og.t_test("len ~ supp", TEETH, units="microns")
    assert result.conclusion == (
        "Mean len in the population is estimated to be 3.70 microns higher for OJ than for VC (95% interval "
        "-0.17 to 7.57). The evidence of a difference is weak: with equal means, a gap this large would "
        "arise about 1 time in 16 (p = 0.061)."
    )
    assert "t = (20.66 - 16.96) / sqrt(6.606^2 / 30 + 8.266^2 / 30) = 3.7 / 1.932 = 1.915" in result.working()


@pytest.mark.parametrize(
    ("result", "phrase"),
    [
        (og.t_test("mpg ~ am", CARS), "7.24 lower for am = 0 than for am = 1 (95% interval 3.21 to 11.28)"),
        (og.t_test("mpg ~ am", CARS, alternative="less"), "am = 1 (one-sided 95% interval: at least 3.91)"),
        (og.t_test("mpg ~ am", CARS, alternative="greater"), "weak: the sample points the other way"),
        (og.t_test("mpg ~ am", CARS, alpha=0.01), "At alpha = 0.01, reject H0."),
        (og.t_test("len ~ supp", TEETH, alpha=0.05), "do not reject H0; that does not show that the two"),
        (og.t_test([4, 6, 9], [2, 3, 6]), "more data"),
        (og.t_test(og.Summary(mean=0.01, sd=1, n=10**6)), "the effect is slight"),
        (og.t_test([1, 2, 3], [0, 2, 4], level=0.9), "about as high for x as for y (difference 0, 90% interval"),
        (og.wilcoxon_test([1, 2, 4]), "2.25 (too few values for a 95% interval)"),
        (og.fisher_test([[7, 0], [3, 6]]), "an empty cell"),
        (og.proportion_test(0, 12, method="wald"), "a check failed"),
    ],
)
def test_sentences_suit_the_side_sign_and_size(result, phrase):
    assert phrase.casefold() in result.conclusion.casefold()


def test_an_interval_that_disagrees_with_p_says_why():
    assert "The interval excludes 0 although p is not below 0.05, because only the p-value has Yates" in " ".join(
        str(og.chi2_test([[14, 6], [7, 13]])).split()
    )


def arithmetic(side):
    """The value of one side of a line of working, if it holds only numbers."""
    known = {"sqrt": math.sqrt, "abs": abs, "f": math.factorial}
    if re.search(r"[a-zA-Z]|\.\.\.|\+/-", re.sub(r"sqrt|abs|\de-?\d", "", side)):
        return None
    return eval(re.sub(r"(\d+)!", r"f(\1)", side.replace("^", "**")), known)


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, {}) for name in EVERY] + [(name, {"alternative": s}) for name in SIDED for s in ("less", "greater")],
)
def test_every_answer_is_whole_and_its_working_adds_up(name, options):
    result = EVERY[name](TEETH, units="$mm_", **options)
    assert "$mm_" in result.conclusion
    assert len(re.findall(r"\.(?: [A-Z]|$)", result.conclusion)) <= 3
    assert not re.search(r"reject|\bnan\b|\bNA\b|None|no difference|\.\.(?!\.)", str(result))
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["p_value"] == result.p_value
    latex = result.working(latex=True)
    assert latex.count("{") == latex.count("}")
    for line in result.working().splitlines():
        sides = [arithmetic(side) for side in line.split(" = ")] if line.startswith("    ") else []
        # Each number shown has four digits, and a difference of two of them fewer.
        if len(worked := [side for side in sides if side is not None]) > 1:
            np.testing.assert_allclose(worked, worked[-1], rtol=5e-3, atol=1e-4 * (" + " in line), err_msg=line)


@pytest.mark.parametrize("name", ["paired", "rank sum", "Pearson", "scores", "score", "F", "Yates", "shares"])
def test_plots_draw(name):
    assert EVERY[name](TEETH, units="$^$").plot()._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e9, 0), (1e-160, 0), (1e160, 0), (1, 1.7e9)])
def test_units_and_origin_change_no_verdict(unit, origin):
    moved = TEETH.assign(len=TEETH.len * unit + origin)
    for name, run in EVERY.items():
        before, after = run(TEETH), run(moved)
        assert after.statistic == pytest.approx(before.statistic, rel=1e-6), name
        assert [check.status for check in after.checks] == [check.status for check in before.checks], name
        assert str(after)
        assert after.working()


def test_remedies_run_as_printed():
    generator = np.random.default_rng(2)
    data = pd.DataFrame(
        {'my "y"': generator.lognormal(0, 2, 24) * np.repeat([30, 1], [6, 18]), "g": [0] * 6 + [1] * 18}
    )
    data["x"], formula = np.log(data['my "y"']) + 50, '`my "y"` ~ g'
    results = [
        og.t_test(formula, data, equal_variance=True, mu=1, level=0.9),
        og.z_test(formula, data),
        og.cor_test('`my "y"` ~ x', data),
        og.chi2_test("x > 50 ~ g", data),
        og.chi2_test([[1, 2], [3, 4]]),
        og.proportion_test("x > 50 ~ g", data),
        og.proportion_test(1, 8, p=0.1),
        one_way(formula, data),
    ]
    for result in results:
        remedies = [check.remedy for check in result.checks if check.remedy]
        assert remedies, result.method
        assert all(eval(remedy, {"og": og, "data": data}).method != result.method for remedy in remedies)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: og.t_test([1]), "only one value"),
        (lambda: og.t_test("len ~ dose", TEETH), "3 levels.*og.anova"),
        (lambda: og.t_test("len ~ supp"), "data"),
        (lambda: og.t_test("len ~ supp + dose", TEETH), "one column on each side"),
        (lambda: og.t_test("supp ~ len", TEETH), "must be numbers"),
        (lambda: og.t_test("len ~ supp", TEETH[TEETH.supp == "OJ"]), "1 level"),
        (lambda: og.t_test([1, 2], [1, 2, 3], paired=True), "pairs"),
        (lambda: og.t_test([1, 2], alternative="bigger"), "alternative"),
        (lambda: og.t_test([1, 2], level=95), "level"),
        (lambda: og.t_test(og.Summary(mean=1, n=4)), "no sd"),
        (lambda: og.z_test([1, 2], sigma=0), "sigma"),
        (lambda: og.z_test([1, 2], sigma=(1, 2)), "sigma"),
        (lambda: og.proportion_test(5, 3), "cannot be"),
        (lambda: og.proportion_test(0.4, 30), "whole numbers"),
        (lambda: og.proportion_test((0, 0), (5, 5)), "same outcome"),
        (lambda: og.proportion_test("supp", TEETH, event="oy"), "never 'oy'"),
        (lambda: og.chi2_test([[1, -2], [3, 4]]), "whole numbers"),
        (lambda: og.chi2_test([[1, 2], [0, 0]]), "two levels"),
        (lambda: og.chi2_test([5, 6], p=[0.5, 0.6]), "add up to 1"),
        (lambda: og.chi2_test([5, 6], alternative="less"), "no direction"),
        (lambda: og.chi2_test(TEETH), "counts"),
        (lambda: og.cor_test([1, 2, 3], [2, 2, 2]), "y is constant"),
        (lambda: og.wilcoxon_test([1, 1], mu=1), "nothing to rank"),
        (lambda: one_way([1], [2], [3]), "too many to compare"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(og.OgiveError, match=cause):
        call()


AWKWARD = [[], [1], [1, 2], [3, 3, 3], [1, 2, 3], [0, 0, 1], [1, None, 5], [1e-300, 3e-300, 9e-300], [1e300, -1e300, 0]]
AWKWARD += [[0] * 19 + [1], list(range(20)), [True, False, True], ["a", "b", "a"]]


@pytest.mark.parametrize("x", AWKWARD, ids=repr)
def test_awkward_samples_get_an_answer_or_a_refusal(x):
    tests = [
        og.t_test,
        og.z_test,
        og.wilcoxon_test,
        og.cor_test,
        og.chi2_test,
        og.fisher_test,
        og.proportion_test,
        one_way,
    ]
    tests += [lambda *xy: og.t_test(*xy, equal_variance=True), lambda *xy: og.cor_test(*xy, method="kendall")]
    tests += [lambda *xy: og.cor_test(*xy, method="spearman"), lambda *xy: one_way(*xy, equal_variance=False)]
    for test in tests:
        for y in [None, *AWKWARD]:
            try:
                result = test(x, y)
            except og.OgiveError:
                continue
            assert 0 <= result.p_value <= 1
            assert result.interval[0] <= result.interval[1]
            assert not re.search(r"\bnan\b|\bNA\b", str(result) + result.working()), (result.method, y)


def test_tests_import_nothing_heavy():
    script = (
        "import sys, ogive as og; x = [k * k % 17 for k in range(100)]; y = x[::-1]\n"
        "for test in (og.t_test, og.wilcoxon_test, og.cor_test, og.chi2_test): str(test(x, y))\n"
        "str(og.describe(x)); str(og.fisher_test([[1, 2], [3, 4]])); str(og.proportion_test(3, 9))\n"
        "print(*(name for name in ('scipy.stats', 'numba', 'matplotlib', 'sympy') if name in sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()


def test_rows_of_numeric_codes_are_not_taken_for_counts():
    for given in (CARS.cyl, CARS[["am", "vs"]], CARS[["am", "vs"]].convert_dtypes()):
        for test in (og.chi2_test, og.fisher_test):
            with pytest.raises(og.DataError, match="individuals and not counts"):
                test(given)
    assert og.chi2_test(CARS.cyl.tolist()).n == CARS.cyl.sum()
    assert og.chi2_test(CARS.mpg.value_counts()).n == og.chi2_test(pd.crosstab(CARS.mpg, CARS.am)).n == 32
    assert og.chi2_test(TEETH.supp).n == og.chi2_test(TEETH.dose.astype("category")).n == 60


def test_a_size_that_chance_alone_gives_is_not_called_large():
    noise = np.random.default_rng(0).normal(size=(30, 2))
    for result in (og.fisher_test([[1, 0, 1, 1], [0, 1, 1, 0], [1, 1, 0, 1]]), one_way(*noise)):
        assert result.effect_size > 0.35
        assert "worth collecting" not in result.conclusion
    assert "worth collecting" in one_way([1, 2, 4], [3, 5, 6], [2, 4, 5]).conclusion


def test_a_group_is_named_without_its_factor_call():
    assert "for am = 0 than for am = 1" in og.t_test("mpg ~ factor(am)", CARS).conclusion


def test_counts_grouped_by_two_columns_are_a_two_way_table():
    expected = og.chi2_test(pd.crosstab(CARS.cyl, CARS.gear))
    for counts in (CARS.groupby(["cyl", "gear"]).size(), CARS.value_counts(["cyl", "gear"])):
        assert (og.chi2_test(counts).statistic, og.chi2_test(counts).df) == pytest.approx((expected.statistic, 4))
