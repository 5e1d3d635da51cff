import dataclasses
import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ogive as og
from ogive.core.figures import as_svg
from ogive.unsupervised.impute.limits import step_of

from support import dataset, matrix, reference

METHODS = ("mean", "median", "normal", "knn")
AIR, PENGUINS = dataset("airquality").iloc[:, :4], dataset("penguins")


def holed(data, share=0.15, seed=0):
    return data.mask(np.random.default_rng(seed).random(data.shape) < share)


def related(n=400, curved=False):
    random = np.random.default_rng(1)
    x = random.normal(size=n)
    return pd.DataFrame({"x": x, "y": (np.cos(2 * x) if curved else x) + 0.1 * random.normal(size=n)})


def checks_of(imputer):
    return {check.name: check for check in imputer.checks}


def test_the_normal_matches_r():
    imputer, expected = og.impute(AIR, method="normal"), reference("mvn_em", "airquality")
    # Parameters are known to about the square root of the likelihood's tolerance.
    np.testing.assert_allclose(imputer.mean, list(expected["mean"].values()), rtol=1e-7)
    np.testing.assert_allclose(imputer.covariance, matrix(expected["covariance"]), rtol=1e-6)
    np.testing.assert_allclose(imputer.data, matrix(expected["imputed"]), rtol=1e-6, atol=1e-6)
    assert imputer.log_likelihood == pytest.approx(expected["loglik"], abs=1e-8)


@pytest.mark.parametrize("method", ["mean", "median"])
def test_centres_match_pandas(method):
    centres = {**PENGUINS.select_dtypes("number").agg(method), "sex": "male"}
    pd.testing.assert_frame_equal(og.impute(PENGUINS, method=method).data, PENGUINS.fillna(centres), rtol=1e-14)


def by_brute_force(data, k):
    numbers, labels, filled = data.select_dtypes("number"), data.select_dtypes(exclude="number"), data.copy()
    z, codes = (
        ((numbers - numbers.mean()) / numbers.std()).to_numpy(),
        labels.apply(lambda c: c.map({v: i for i, v in enumerate(c.dropna().unique())})).to_numpy(float),
    )
    for row, column in zip(*np.nonzero(data.isna().to_numpy()), strict=True):
        squares = np.hstack([(z - z[row]) ** 2, 2 * np.abs(np.sign(codes - codes[row]))])
        own = data.iloc[:, column]
        able = own.notna().to_numpy() & ~np.isnan(squares).all(axis=1)
        distances = np.nanmean(squares[able], axis=1).round(10)
        near = own[able][distances <= np.sort(distances)[k - 1]] if able.any() else own.dropna()
        if own.name in numbers:
            filled.iloc[row, column] = near.mean()
        else:
            filled.iloc[row, column] = min(near.mode(), key=lambda level, own=own: (-(own == level).sum(), level))
    return filled


@pytest.mark.parametrize("k", [1, 4])
def test_neighbours_match_brute_force_with_ties_and_categories(k):
    random = np.random.default_rng(2)
    data = pd.DataFrame(
        {"a": random.normal(size=600), "b": random.integers(5, size=600) / 10, "c": random.integers(9, size=600)}
    )
    data = holed(data.assign(g=random.choice(list("pqr"), 600)), 0.08)
    pd.testing.assert_frame_equal(og.impute(data, method="knn", k=k).data, by_brute_force(data, k), rtol=1e-12)


def test_an_empty_column_stays_and_is_reported():
    imputer = og.impute(pd.DataFrame({"a": [1, 2, 4], "b": np.nan, "c": [10, None, 40]}), method="knn", k=1)
    pd.testing.assert_frame_equal(imputer.data, pd.DataFrame({"a": [1, 2, 4], "b": np.nan, "c": [10.0, 10, 40]}))
    assert "b (empty)" in str(imputer)


def test_ties_and_the_choice_do_not_depend_on_the_order_of_rows_or_columns():
    tied = pd.DataFrame({"x": [0.1, 0.3, 0.2], "y": [5, 9, None]})
    assert [og.impute(rows, method="knn", k=1).data["y"][2] for rows in (tied, tied[::-1])] == [7, 7]
    data = holed(PENGUINS, 0.05)
    first, second = (
        og.impute(data, method="knn"),
        og.impute(data.sample(frac=1, random_state=0).iloc[:, ::-1], method="knn"),
    )
    pd.testing.assert_frame_equal(second.data, first.data, check_like=True, rtol=1e-12)
    np.testing.assert_allclose(second.errors["error"], first.errors["error"], rtol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e9, 0), (1, 1.7e9)])
def test_units_and_origin_change_only_what_they_should(method, unit, origin):
    options = {"method": method, "k": 3 if method == "knn" else None}
    moved = (og.impute(AIR * unit + origin, **options).data - origin) / unit
    np.testing.assert_allclose(moved, og.impute(AIR, **options).data, atol=1e-4)  # The origin costs seven digits.


def of_every_type():
    random = np.random.default_rng(3)
    x = random.normal(size=60)
    whole, label = (3 * x + 20).astype(int), np.where(x > 0, "high", "low")
    types = {
        "Int8": whole,
        "UInt64": whole,
        "int64[pyarrow]": whole,
        "float32": x + random.normal(size=60),
        "Float64": x**3,
    }
    types |= {
        "boolean": x > 0.3,
        "bool[pyarrow]": x > 1,
        "str": label,
        "string": label,
        "category": label,
        "object": label,
    }
    data = pd.DataFrame({name: pd.Series(values, dtype=name) for name, values in types.items()})
    data = data.assign(
        grade=pd.Categorical(whole % 3, [2, 1, 0, 7], ordered=True),
        arrow=pd.Series(label, dtype=pd.ArrowDtype(pa.string())),
        truth=pd.Series(x > 0, dtype=object),
        flag=(x > 0) * 1.0,
        wait=pd.to_timedelta(whole, unit="h"),
        fixed=2.5,
        id=[f"r{i}" for i in range(60)],
        day=pd.date_range("2020", periods=60),
        tick="yes",
        empty=np.nan,
    )
    for place, name in enumerate(data):
        data[name] = data[name].mask((np.arange(60) + place) % 10 == 0)
    return data.set_axis([7] * 30 + list(range(30)))


@pytest.mark.parametrize("method", METHODS)
def test_types_index_and_observed_cells_are_kept(method):
    data = of_every_type()
    imputer = og.impute(data, method=method, k=3 if method == "knn" else None)
    filled, unused = imputer.data, ["id", "day", "tick", "empty"]
    pd.testing.assert_frame_equal(data, of_every_type())
    assert filled.dtypes.equals(data.dtypes)
    assert filled.index.equals(data.index)
    for name in data:
        known = data[name].notna().to_numpy()
        pd.testing.assert_series_equal(filled[name][known], data[name][known], check_exact=True)
    assert filled.columns[filled.isna().any()].tolist() == unused
    assert imputer.filled.equals(data.isna() & filled.notna())
    assert (set(filled["flag"]), set(filled["fixed"]), set(map(type, filled["truth"]))) == ({0, 1}, {2.5}, {bool})
    for row in range(10):
        pd.testing.assert_frame_equal(imputer.transform(data.iloc[[row]]), filled.iloc[[row]])


def test_new_rows_keep_unseen_levels_and_other_columns():
    imputer = og.impute(PENGUINS, method="knn", k=5)
    new = PENGUINS.head(3).assign(island="Elsewhere", sex=np.nan, body_mass_g=None, note=[None, "a", "b"])
    filled = imputer.transform(new)
    assert filled[["island", "note"]].equals(new[["island", "note"]])
    assert set(filled["sex"]) <= {"male", "female"}
    assert filled["body_mass_g"].between(2700, 6300).all()
    assert imputer.transform(new.head(0)).empty
    assert og.impute(AIR.to_numpy(), method="mean").transform(AIR.to_numpy()).notna().all(axis=None)


def test_names_that_are_not_text_are_kept():
    data = pd.DataFrame(AIR.to_numpy())
    imputer = og.impute(data, method="mean", columns=[0, 1])
    for filled in (imputer.data, imputer.transform(data)):
        pd.testing.assert_frame_equal(filled, data.fillna(data.mean()))


def test_auto_picks_what_suits_and_reports_an_honest_error():
    for curved, best in ((False, "normal"), (True, "knn")):
        whole = related(curved=curved)
        data = whole.assign(y=holed(whole["y"], 0.25))
        imputer = og.impute(data)
        assert imputer.chosen == best
        assert set(imputer.errors["method"]) == set(METHODS)
        actual = ((imputer.data["y"] - whole["y"])[data["y"].isna()] ** 2).mean() ** 0.5
        assert imputer.table().loc["y", "error"] == pytest.approx(actual, rel=0.25)
    assert og.impute(AIR, k=153).data["Ozone"].min() == 1


def test_the_normal_copes_with_collinear_and_wide_tables():
    whole = related().assign(total=lambda d: d["x"] + d["y"])
    filled = og.impute(whole.assign(y=holed(whole["y"])), method="normal").data
    np.testing.assert_allclose(filled, whole, atol=1e-3)
    random = np.random.default_rng(4)
    wide = pd.DataFrame(random.normal(size=(15, 1)) + 0.2 * random.normal(size=(15, 40)))
    assert np.abs(og.impute(holed(wide), method="normal").data.to_numpy() - wide.to_numpy()).max() < 1


@pytest.mark.parametrize("method", ["auto", "median", "knn"])
def test_threads_polars_and_a_saved_file_give_the_same_numbers(method, tmp_path):
    imputer = og.impute(PENGUINS, method=method, threads=1)
    imputer.save(tmp_path / "i.ogive")
    loaded = og.load(tmp_path / "i.ogive")
    for other in (loaded, og.impute(pl.from_pandas(PENGUINS), method=method, threads=3)):
        assert other.transform(PENGUINS).equals(imputer.data)
        assert str(other) == str(imputer)
    assert (loaded.state.filler.donors is not None) == (method == "knn")
    assert json.loads(json.dumps(loaded.to_dict(), allow_nan=False))["chosen"] == imputer.chosen
    assert re.search(r"row \d+ gets", imputer.working())
    assert "understates" in imputer.conclusion


def test_a_damaged_file_is_refused(tmp_path):
    imputer = og.impute(PENGUINS, method="knn", k=3)
    imputer.state.filler.donors.values[0, -1] = 99
    dataclasses.replace(imputer, saved_checks=()).save(tmp_path / "i.ogive")
    with pytest.raises(og.ModelError, match="damaged"):
        og.load(tmp_path / "i.ogive")


def test_the_pattern_is_tabled_and_drawn():
    imputer = og.impute(AIR, method="mean")
    assert imputer.patterns.index.tolist() == AIR.isna().value_counts().tolist()
    assert imputer.patterns.loc[35].to_dict() == {"Ozone": True, "Solar.R": False}
    assert imputer.table()["missing"].tolist() == [37, 7, 0, 0]
    assert b"Ozone (24%)" in as_svg(imputer.plot())


def test_missingness_that_depends_on_a_column_is_noticed_and_chance_is_not():
    whole, name = related(), "Unrelated to other columns"
    data = whole.assign(y=whole["y"].mask((whole["x"] > 0) & (whole.index % 2 == 0)))
    found = checks_of(og.impute(data, method="mean"))
    assert (found[name].status, found["Method"].status) == ("failed", "caution")
    assert "where x is above" in found[name].detail
    for check in (found[name], found["Method"]):
        assert eval(check.remedy, {"og": og, "data": data}).chosen == "normal"
    for seed in range(5):
        assert checks_of(og.impute(holed(whole, seed=seed), method="mean"))[name].status == "ok"


def test_guesses_out_of_range_are_named_and_can_be_clipped():
    check = checks_of(og.impute(AIR, method="normal"))["Plausible values"]
    assert "row 25" in check.detail
    assert eval(check.remedy, {"og": og, "data": AIR}).data["Ozone"].min() == 1


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (AIR.head(0), {}, "no rows"),
        (AIR * np.nan, {}, "No column"),
        (AIR.replace(41, np.inf), {}, "infinite"),
        (AIR, {"method": "mode"}, "median"),
        (AIR, {"method": "mean", "k": 3}, "does not use"),
        (AIR, {"k": 0}, "whole number"),
    ],
)
def test_bad_input_names_the_cause(data, options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.impute(data, **options)


def test_auto_fills_a_file_in_the_steps_that_it_was_recorded_in(tmp_path):
    AIR.to_csv(path := tmp_path / "air.csv", index=False, float_format="%g")
    imputer, raw = og.impute(path), og.impute(path, rounded=False)
    assert (imputer.chosen, imputer.k) == (raw.chosen, raw.k)
    assert (raw.data["Ozone"] % 1 > 0).any()
    assert imputer.data["Ozone"].equals(np.floor(raw.data["Ozone"] + 0.5001))
    assert "rounded as the observed" in " ".join(str(imputer).split())
    assert og.impute(AIR, method="mean").data["Ozone"][4] == pytest.approx(AIR["Ozone"].mean())
    assert og.impute(AIR, method="mean", rounded=True).data["Ozone"][4] == 42


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1.7e9)])
def test_steps_do_not_depend_on_units_and_are_not_invented(unit, origin):
    grams = np.array([0, 50, 125, 200, 275, 400, 450, 525, 700, 925.0])  # No two are one step apart.
    assert step_of(origin + unit * grams) == pytest.approx(25 * unit)
    assert step_of(origin + unit * np.random.default_rng(0).normal(size=30)) == 0


def test_errors_are_those_of_the_rounded_guesses():
    data = holed(related().assign(flag=np.arange(400) % 4 == 0).astype(float))
    # Always guessing 0 misses a quarter of the flags by 1, where the mean itself would have an RMSE of 0.43.
    assert og.impute(data, method="mean").table()["error"]["flag"] == pytest.approx(data["flag"].mean() ** 0.5)


@pytest.mark.parametrize("method", ["mean", "median"])
def test_a_wide_table_of_several_types_is_filled_as_pandas_fills_it(method):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(30, 150))).mask(random.random((30, 150)) < 0.05).add_prefix("x")
    data = data.astype({"x3": "float32", "x70": "Float64"}).set_axis([7] * 30)
    before, imputer = data.copy(), og.impute(data, method=method)
    expected = data.fillna({name: column.agg(method) for name, column in data.items()})
    pd.testing.assert_frame_equal(imputer.data, expected)
    pd.testing.assert_frame_equal(imputer.transform(data.iloc[:, ::-1]), expected.iloc[:, ::-1])
    pd.testing.assert_frame_equal(data, before)
