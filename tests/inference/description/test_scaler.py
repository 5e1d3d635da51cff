import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.preprocessing import MinMaxScaler

import ogive as og

from support import dataset, matrix, reference

ARRESTS = dataset("USArrests")


def test_zscores_match_r():
    np.testing.assert_allclose(og.scaler(ARRESTS, "zscore").data, matrix(reference("describe", "scale_USArrests")))


def test_new_rows_get_the_training_numbers_and_are_matched_by_name():
    train, new = ARRESTS[:20], ARRESTS[20:]
    fitted = og.scaler(train, "minmax", range=(-1, 3))
    expected = MinMaxScaler((-1, 3)).fit(train).transform(new)
    scaled = fitted.transform(new.iloc[:, ::-1])
    assert scaled.index.equals(new.index)
    np.testing.assert_allclose(scaled[train.columns], expected)
    np.testing.assert_allclose(fitted.transform(pl.from_pandas(new)), expected)


@pytest.mark.parametrize("method", ["zscore", "minmax", "log", "log1p", "auto"])
def test_inverse_restores_the_table_and_inputs_are_unchanged(method):
    data = dataset("penguins")
    fitted = og.scaler(data, method)
    pd.testing.assert_frame_equal(fitted.inverse_transform(fitted.transform(data)), data, check_dtype=False, rtol=1e-13)
    pd.testing.assert_frame_equal(data, dataset("penguins"))


def test_buckets_match_pandas():
    values = ARRESTS.Rape
    np.testing.assert_array_equal(
        og.scaler(values, "bucket", bins=5).transform(values), pd.cut(values, 5, labels=False)
    )
    np.testing.assert_array_equal(
        og.scaler(values, "quantile_bucket").transform(values), pd.qcut(values, 4, labels=False)
    )


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (0.1, 0), (1e-9, 0), (0.7, 1.7e9), (0.1, -0.3)])
def test_a_value_on_an_edge_is_in_the_lower_bucket(unit, origin):
    values = np.arange(11) * unit + origin
    np.testing.assert_array_equal(og.scaler(values, "bucket", bins=10).transform(values), [0, *range(10)])


def test_clipping_and_buckets_handle_new_and_missing_values():
    new = [-50, 3, None, 50]
    np.testing.assert_array_equal(og.scaler(range(9), "clip", bounds=(0, None)).transform(new), [0, 3, np.nan, 50])
    buckets = og.scaler(range(9), "bucket")
    np.testing.assert_array_equal(buckets.inverse_transform(buckets.transform(new)), [1, 3, np.nan, 7])


def test_auto_picks_by_shape_and_gives_a_reason():
    generator = np.random.default_rng(4)
    data = pd.DataFrame(
        {
            "zscore": generator.normal(size=500),
            "minmax": generator.uniform(size=500),
            "log": generator.lognormal(size=500),
            "clip": np.append(generator.normal(size=499), 40),
            "quantile_bucket": -generator.lognormal(0, 2, 500),
            "none": 3.0,
        }
    )
    fitted = og.scaler(data)
    assert list(fitted.table().method) == list(data.columns)
    assert all(reason in str(fitted) for reason in fitted.table().reason)
    assert fitted.working(latex=True)
    assert json.dumps(fitted.to_dict(), allow_nan=False)
    assert fitted.plot().axes


def test_a_scale_set_by_an_outlier_is_flagged_with_a_remedy_that_runs():
    data = pd.DataFrame({"x": [*range(20), 1000]})
    (check,) = (check for check in og.scaler(data, "minmax").checks if check.status == "caution")
    assert eval(check.remedy, {"og": og, "data": data}).data.x.nunique() == 4


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: og.scaler([0, 1], "log"), "log1p"),
        (lambda: og.scaler([1, 2], "log").transform([-1]), "undefined"),
        (lambda: og.scaler([1, np.inf], "zscore"), "infinite"),
        (lambda: og.scaler([1, 2], "zscore", bins=3), "bins="),
        (lambda: og.scaler([1, 2], "minmax", range=(1, 1)), "range="),
        (lambda: og.scaler([1, 2], "standard"), "method="),
        (lambda: og.scaler({"a": ["x", "y"]}), "no numeric column"),
        (lambda: og.scaler(ARRESTS).transform(ARRESTS[["Rape"]]), "Murder"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(og.OgiveError, match=cause):
        call()


def test_the_tail_of_a_million_normal_values_is_no_outlier():
    values = np.random.default_rng(0).normal(size=10**6)
    assert og.scaler(values).table().method.item() == "zscore"
    assert all(check.status != "caution" for check in og.describe(values).checks)
