import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import ogive as og
from ogive.inference.description.shape import box_of, quantile

from support import cases, dataset, nist, path_of, reference

PENGUINS = dataset("penguins")


@pytest.mark.parametrize("case", [name for name, case in cases("describe").items() if "fivenum" in case["values"]])
def test_columns_match_r(case):
    (name, column), expected = case.split("_", 1), reference("describe", case)
    values = dataset(name)[column]
    row, ordered = og.describe(values).table().loc[column], np.sort(values.dropna().to_numpy(float))
    for ours, theirs in {
        "n": "n",
        "mean": "mean",
        "median": "median",
        "variance": "var",
        "sd": "sd",
        "iqr": "iqr",
    }.items():
        assert row[ours] == pytest.approx(expected[theirs], rel=1e-13)
    assert og.describe(values, ddof=0).table().variance.item() == pytest.approx(expected["var_ml"], rel=1e-13)
    assert (row["missing"], row["outliers"]) == (values.isna().sum(), len(expected["boxplot_outliers"]))
    assert row["skew"] == pytest.approx(stats.skew(ordered))
    np.testing.assert_allclose([quantile(ordered, p) for p in expected["probs"]], expected["quantile"], rtol=1e-13)
    box = box_of(ordered)
    five = [box.whiskers[0], box.hinges[0], box.median, box.hinges[1], box.whiskers[1]]
    np.testing.assert_allclose(five, expected["boxplot_stats"], rtol=1e-13)


@pytest.mark.parametrize("name", ["NumAcc1", "NumAcc2", "NumAcc3", "NumAcc4", "Mavro", "Michelso"])
def test_nist_gets_as_many_digits_as_r(name):
    row, expected = og.describe(nist(name)).table().loc["y"], reference("nist", name)
    for figure in ("mean", "sd"):
        # R's digits are limited by the data's own rounding to doubles.
        rtol = 1.1 * 10 ** -expected["digits"][figure]
        assert row[figure] == pytest.approx(expected["certified"][figure], rel=rtol, abs=0)


def test_groups_and_counts_match_pandas():
    result = og.describe(PENGUINS, by="sex")
    expected = PENGUINS.groupby("sex").body_mass_g.describe()
    np.testing.assert_allclose(
        result.table().loc["body_mass_g"][["n", "mean", "sd", "min", "q1", "median", "q3", "max"]], expected
    )
    np.testing.assert_array_equal(result.counts("species"), pd.crosstab(PENGUINS.species, PENGUINS.sex))
    assert (result.n, result.dropped) == (333, 11)


def test_every_kind_of_table_is_described_alike():
    for data in (pl.from_pandas(PENGUINS), path_of("penguins")):
        pd.testing.assert_frame_equal(og.describe(data).table(), og.describe(PENGUINS).table())


def test_the_conclusion_gives_the_direction_of_skew_and_the_t_interval():
    values = dataset("mtcars").hp
    conclusion = og.describe({"up": values, "down": -values}, units="hp").conclusion
    assert "up is skewed to the right; down is skewed to the left" in conclusion
    assert "147 hp (95% interval 122 to 171)" in conclusion


@pytest.mark.parametrize("unit", [1, 0.1, 1e-9, 1e9])
def test_a_value_on_the_fence_is_no_outlier(unit):
    assert og.describe(np.array([1, 2, 3, 4, 7]) * unit).table().outliers.item() == 0


@pytest.mark.parametrize("rows", [1, 2, 6])
@pytest.mark.parametrize("by", [None, "text"])
def test_awkward_columns_are_described_and_flagged(rows, by):
    data = pd.DataFrame(
        {
            "flat": 0.1,
            "empty": np.nan,
            "endless": [np.inf, 1, 2, 3, -np.inf, 9],
            "huge": np.arange(6) * 1e200,
            "day": pd.date_range("2024-02-27", periods=6),
            "$flag$": [True, False] * 3,
            "text": ["a", "b", "a", None, "b", "a"],
        }
    ).head(rows)
    result = og.describe(data, by=by)
    assert "2024-02-27" in str(result)
    assert result.working()
    assert {check.name for check in result.checks if check.status == "caution"} >= {"Finite values", "Variation"}
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert result.plot().axes


def test_later_edits_do_not_reach_a_description():
    data = pd.DataFrame({"x": [1.0, 2.0, 4.0]})
    result = og.describe(data)
    before = result.working()
    data.loc[0, "x"] = 99
    assert result.working() == before


@pytest.mark.parametrize(
    ("arguments", "cause"), [([PENGUINS[:0]], "no rows"), ([[]], "no rows"), ([PENGUINS, "Sex"], "'sex'"), ([5], "int")]
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(og.DataError, match=cause):
        og.describe(*arguments)
