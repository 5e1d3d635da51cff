import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from ogive.inference.description import links

from support import dataset, matrix, reference

PENGUINS = dataset("penguins")


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_matrices_match_r(method):
    air = dataset("airquality").iloc[:, :4]
    for data, case in (
        (dataset("mtcars"), f"cor_mtcars_{method}"),
        (air, f"cor_airquality_{method}_pairwise.complete.obs"),
        (air.dropna(), f"cor_airquality_{method}_complete.obs"),
    ):
        pd.testing.assert_frame_equal(
            og.associate(data).matrix(method), matrix(reference("describe", case)), rtol=1e-11
        )


def test_covariance_matches_r():
    expected = matrix(reference("describe", "cov_iris")).loc["Sepal.Width", "Petal.Length"]
    assert og.associate(dataset("iris"), "Sepal.Width", "Petal.Length").covariance == pytest.approx(expected)


@pytest.mark.parametrize(
    ("case", "a", "b"),
    [("mtcars", "cyl", "gear"), ("penguins_missing", "species", "sex"), ("diamonds", "cut", "color")],
)
def test_tables_match_r(case, a, b):
    result = og.associate(dataset(case.split("_")[0]).astype({a: "category", b: "category"}), a, b)
    expected = reference("describe", f"table_{case}")
    np.testing.assert_array_equal(result.table(), matrix(expected["counts"]))
    for of, key in (("all", "joint"), ("row", "by_row"), ("column", "by_column")):
        np.testing.assert_allclose(result.shares(of), matrix(expected[key]))


def test_every_pair_matches_scipy_for_mixed_types():
    table, known = og.associate(PENGUINS).table(), PENGUINS.dropna(subset="body_mass_g")
    peer = stats.f_oneway(*(values for _, values in known.groupby("island").body_mass_g))
    assert table.p_value["island", "body_mass_g"] == pytest.approx(peer.pvalue, rel=1e-9, abs=0)
    crossed = pd.crosstab(PENGUINS.species, PENGUINS.sex)
    assert table.strength["species", "sex"] == pytest.approx(stats.contingency.association(crossed))
    assert len(og.associate(PENGUINS, "sex").table()) == 7


def test_a_curve_that_r_misses_is_flagged_with_a_remedy_that_runs():
    x = np.arange(-20, 21) / 20
    data = pd.DataFrame({"x": x, "x squared": x * x})
    pair = eval(og.associate(data).checks[0].remedy, {"og": og, "data": data})
    assert (pair.pearson, pair.spearman) == pytest.approx((0, 0), abs=1e-12)
    assert (pair.checks[0].name, pair.checks[0].status) == ("Linearity", "failed")


def test_numbers_by_group_in_either_order():
    expected = PENGUINS.groupby("species").body_mass_g.median()
    for names in (("species", "body_mass_g"), ("body_mass_g", "species")):
        np.testing.assert_array_equal(og.associate(PENGUINS, *names).table()["median"], expected)


def test_useless_columns_are_set_aside_and_a_perfect_link_is_reported():
    data = {"id": list("abcdef"), "flat": [1] * 6, "g": list("aabbcc"), "y": [1, 1, 5, 5, 2, 2]}
    result = og.associate(data)
    assert result.skipped == {"id": "too many levels", "flat": "constant"}
    assert "estimated to be 1," in result.conclusion
    with pytest.raises(og.DataError, match="flat is constant"):
        og.associate(data, "flat", "y")


@pytest.mark.parametrize("names", [(), ("sex",), ("sex", "island"), ("year", "sex"), ("year", "body_mass_g")])
def test_every_answer_is_whole(names):
    result = og.associate(PENGUINS, *names)
    assert "population" in str(result)
    assert result.working()
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert result.plot().axes


def test_a_level_may_share_its_name_with_a_column():
    result = og.associate({"a": list("xxyy"), "b": list("abaa")}, "a", "b")
    assert result.to_dict()["table"][1] == {"a (rows)": "y", "a": 2, "b": 0}


@pytest.mark.parametrize("batch_cells", [links.BATCH_CELLS, 500])
def test_columns_with_shared_and_own_gaps_match_pandas(monkeypatch, batch_cells):
    monkeypatch.setattr(links, "BATCH_CELLS", batch_cells)
    generator = np.random.default_rng(5)
    data = pd.DataFrame(generator.gamma(2, size=(200, 9)).cumsum(axis=1).round(1)).add_prefix("c")
    data.loc[::7, ["c1", "c6"]] = data.loc[::3, "c4"] = data.loc[1::3, "c5"] = np.nan
    for method in ("pearson", "spearman"):
        pd.testing.assert_frame_equal(og.associate(data).matrix(method), data.corr(method), rtol=1e-12)
    row, known = og.associate(data, "c6").table().loc["c6", "c4"], data[["c6", "c4"]].dropna()
    assert row.n == len(known)
    assert row.p_value == pytest.approx(stats.pearsonr(known.c6, known.c4).pvalue, rel=1e-10, abs=0)


def test_too_many_columns_with_gaps_of_their_own_are_refused():
    data = np.random.default_rng(6).normal(size=(501, 501))
    np.fill_diagonal(data, np.nan)
    with pytest.raises(og.DataError, match="missing values of their own"):
        og.associate(data)
