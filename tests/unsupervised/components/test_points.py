"""What components and k-means promise alike about the tables that they take."""

import json

import numpy as np
import pandas as pd
import pytest

import ogive as og

from support import dataset

pytestmark = pytest.mark.parametrize("method", [og.pca, og.kmeans])


def own(fit):
    return (fit.scores if fit.kind == "pca" else fit.labels.to_frame()).astype(float)


def applied(fit, new):
    return (fit.transform(new) if fit.kind == "pca" else fit.predict(new).to_frame()).astype(float)


@pytest.mark.parametrize(("times", "plus"), [(1e-9, 0), (1e9, 0), (1, 1.7e9)])
def test_units_and_origin_change_nothing(method, times, plus):
    data = dataset("iris")
    moved = data.assign(**{"Petal.Width": data["Petal.Width"] * times + plus})
    # At an origin of 1.7e9, the values themselves are rounded to 2e-7.
    np.testing.assert_allclose(own(method(moved)), own(method(data)), atol=1e-5)
    assert method(moved).checks == method(data).checks


def test_every_door_gives_the_same_numbers(method, tmp_path):
    data = dataset("iris")
    fit = method(data)
    fit.save(tmp_path / "saved.ogive")
    loaded = og.load(tmp_path / "saved.ogive")
    assert (str(loaded), loaded.working()) == (str(fit), fit.working())
    assert json.dumps(loaded.to_dict(), allow_nan=False) == json.dumps(fit.to_dict())
    assert len(loaded.plot().axes) == len(fit.plot().axes) == 2
    np.testing.assert_allclose(applied(loaded, data[data.columns[::-1]]), own(fit), atol=1e-12)
    polars = pytest.importorskip("polars").from_pandas(data)
    for other in (polars, data.iloc[:, :4].to_numpy(), data.convert_dtypes(dtype_backend="pyarrow")):
        np.testing.assert_allclose(own(method(other, threads=1)), own(fit), atol=1e-12)
    with pytest.raises(og.ModelError, match="saved file"):
        own(loaded)


def test_later_edits_do_not_reach_the_result(method):
    cells = dataset("faithful").to_numpy(copy=True)
    frame, expected = pd.DataFrame(cells), own(method(cells))
    fits = method(cells), method(frame)
    cells[:], frame.iloc[0, 0] = 0, 99
    for fit in fits:
        np.testing.assert_allclose(own(fit), expected)


def test_incomplete_rows_keep_their_places(method):
    data = dataset("airquality").set_axis([7] * 153)
    fit, complete = method(data, 2), data.notna().all(axis=1).to_numpy()
    assert (fit.n, fit.dropped) == (111, 42)
    assert own(fit).index.equals(data.index)
    assert own(fit)[~complete].isna().all(axis=None)
    np.testing.assert_allclose(own(fit)[complete], own(method(data.dropna(), 2)))
    np.testing.assert_allclose(applied(fit, data), own(fit))
    assert applied(fit, data[:0]).empty


def test_gaps_are_filled_where_dropping_would_lose_most_rows(method):
    data = dataset("iris").iloc[:, :4].mask(np.eye(4, dtype=bool)[np.arange(150) % 4])
    fit = method(data.assign(rare=[1.5, 2.5] + [np.nan] * 148), 2)
    assert fit.n == 150
    assert "rare (mostly missing)" in " ".join(str(fit).split())
    np.testing.assert_allclose(own(fit), own(method(data.fillna(data.mean()), 2)), atol=1e-12)
    with pytest.raises(og.DataError, match=r"og\.impute"):
        method(data, missing="drop")


def test_ids_constants_and_text_are_left_out_unless_named(method):
    data = dataset("faithful").assign(id=range(272), same=0.1, empty=np.nan, kind=["a", "b"] * 136)
    assert set(method(data, 2).to_dict()["left_out"]) == {"id", "same", "empty", "kind"}
    assert method(data, 2, columns=["id", "waiting"]).state.intake.names == ["id", "waiting"]
    with pytest.raises(og.DataError, match="kind"):
        method(data, columns=["kind", "waiting"])
    with pytest.raises(og.DataError, match="Did you mean 'waiting'"):
        method(data, columns="wating")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"x": []}, "no rows"),
        ({"x": [1.0]}, "one row"),
        ({"x": [2, 2, 2]}, "constant"),
        ({"x": [1, np.inf, 3]}, "infinite"),
        ({"x": [1e200, 2e200, 4e200]}, "extreme"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        ([[1, 2], [3]], "one length"),
    ],
)
def test_bad_data_are_refused(method, data, cause):
    with pytest.raises(og.DataError, match=cause):
        method(data)


@pytest.mark.parametrize("shape", [(2, 1), (2, 3), (3, 2), (40, 1), (30, 6000)])
def test_any_shape_prints_on_a_screen(method, shape):
    fit = method(np.random.default_rng(0).normal(size=shape), 2 if shape[1] > 1 and shape[0] > 2 else None)
    assert len(str(fit).splitlines()) < 45
    assert len(fit.working().splitlines()) < 30
    assert fit.plot().axes


def test_remedies_run_as_printed(method):
    data = dataset("airquality").assign(Ozone=lambda frame: frame["Ozone"] ** 3)
    remedies = {check.remedy for check in method(data, 4, standardize=False).checks} - {""}
    assert len(remedies) >= 3
    for remedy in remedies:
        assert isinstance(eval(remedy, {"og": og, "data": data}), og.Result)
