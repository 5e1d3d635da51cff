"""The choice of a test."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og

from support import dataset


def made():
    rng = np.random.default_rng(1)
    even = stats.norm.ppf(np.linspace(0.02, 0.98, 30))
    columns = {"a": even, "b": rng.permutation(even), "wild": np.r_[even[:-1], 40], "skewed": np.exp(2 * even)}
    return pd.DataFrame(columns | {"two": ["u", "v"] * 15, "three": ["x", "y", "z"] * 10, "rare": [0] * 27 + [1] * 3})


@pytest.mark.parametrize(
    ("columns", "options", "name"),
    [
        ("a", {}, "t"),
        ("wild", {}, "wilcoxon"),
        ("skewed", {}, "t"),
        ("two", {}, "binomial"),
        ("rare", {}, "binomial"),
        ("three", {}, "chi2"),
        ("three", {"event": "x", "p": 0.3}, "binomial"),
        ("a two", {}, "t"),
        ("wild two", {}, "wilcoxon"),
        ("a three", {}, "welch-anova"),
        ("wild three", {}, "kruskal"),
        ("a b", {}, "pearson"),
        ("a wild", {}, "spearman"),
        ("a b", {"paired": True}, "t"),
        ("b wild", {"paired": True}, "wilcoxon"),
        ("two three", {}, "chi2"),
        ("two rare", {}, "fisher"),
        ("three two", {"event": "x"}, "proportion"),
    ],
)
def test_the_choice_follows_types_sizes_and_shapes(columns, options, name):
    found = og.auto_test(made(), *columns.split(), **options)
    assert (found.name, "Why this test" in str(found)) == (name, True)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["why"] == found.why
    assert og.auto_test(made(), *columns.split(), **options, test=name).p_value == found.p_value
    if "event" not in options:
        moved = made().assign(**{key: made()[key] * 1e9 for key in ("a", "b", "wild", "skewed")})
        turned = og.auto_test(moved, *columns.split()[::-1], **options)
        assert (turned.name, turned.p_value) == (name, pytest.approx(found.p_value))


def test_two_columns_named_for_a_t_test_are_two_samples_or_pairs():
    data = made().assign(b=lambda d: d["b"] + 0.4)
    assert og.auto_test(data, "a", "b", test="t").p_value == pytest.approx(
        stats.ttest_ind(data["a"], data["b"], equal_var=False).pvalue
    )
    assert og.auto_test(data, "a", "b", paired=True).p_value == pytest.approx(
        stats.ttest_rel(data["a"], data["b"]).pvalue
    )


@pytest.mark.parametrize(("draw", "sizes"), [("normal", (8, 20)), ("lognormal", (8, 20)), ("lognormal", (10, 10, 10))])
def test_choosing_by_the_data_keeps_the_error_rate(draw, sizes):
    rng, groups = np.random.default_rng(0), np.repeat(list("abc")[: len(sizes)], sizes)
    tables = (pd.DataFrame({"y": getattr(rng, draw)(size=len(groups)), "g": groups}) for _ in range(400))
    # 5% plus three standard errors of 400 trials.
    assert np.mean([og.auto_test(table, "y", "g").p_value < 0.05 for table in tables]) < 0.083


def test_the_formula_may_come_first_as_in_the_other_tests():
    teeth = dataset("ToothGrowth")
    assert og.auto_test("len ~ supp", teeth).to_dict() == og.auto_test(teeth, "len ~ supp").to_dict()
