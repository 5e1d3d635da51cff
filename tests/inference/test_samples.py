import statistics

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ogive as og
from ogive.inference.moments import mean_and_sd
from ogive.inference.samples import numbers_of, read_columns, read_samples

from support import dataset, path_of

GAPPY = [1, None, 3, 4]


@pytest.mark.parametrize(
    "values",
    [
        GAPPY,
        tuple(GAPPY),
        [1, pd.NA, 3, 4],
        np.array(GAPPY, float),
        np.array(GAPPY, object),
        np.array(GAPPY, float)[:, None],
        np.ma.array([1, 2, 3, 4], mask=[0, 1, 0, 0]),
        pd.Series(GAPPY, dtype="Int64"),
        pd.DataFrame({"a": GAPPY}),
        pl.Series(GAPPY),
        pa.array(GAPPY),
        pa.chunked_array([GAPPY]),
    ],
)
def test_every_container_gives_the_same_numbers(values):
    found = numbers_of(values, "x")
    assert (found.values.tolist(), found.dropped) == ([1, 3, 4], 1)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([], "empty"),
        ([None, np.nan], "only missing"),
        ([1, np.inf], "infinite"),
        ([1, "two"], "'two'"),
        (5, "list, array or Series"),
        ({1, 2}, "list, array or Series"),
        ([[1, 2], [3, 4]], "one column"),
        (np.ones((3, 2)), "one column"),
        ([1j, 2], "complex"),
        ([10**400, 1], "too large"),
        (og.Summary(mean=1, sd=1, n=3), "Summary"),
    ],
)
def test_bad_samples_name_the_cause(values, cause):
    with pytest.raises(og.DataError, match=cause):
        numbers_of(values, "x")


@pytest.mark.parametrize("figures", [{"n": 0}, {"n": 2.5}, {"sd": -1}, {"mean": np.nan}, {"mean": "5"}])
def test_impossible_summaries_are_refused(figures):
    with pytest.raises(og.OgiveError, match=next(iter(figures))):
        og.Summary(**{"mean": 1, "sd": 1, "n": 5} | figures)


def test_a_formula_splits_every_kind_of_table_alike():
    frame = dataset("ToothGrowth")
    for data in (frame, pl.from_pandas(frame), pa.Table.from_pandas(frame), path_of("ToothGrowth")):
        groups = read_samples("log(len) ~ supp", data).groups
        assert [group.name for group in groups] == ["OJ", "VC"]
        np.testing.assert_allclose(groups[0].values, np.log(frame.len[frame.supp == "OJ"]))


def test_a_missing_value_drops_its_pair_and_shifts_no_other():
    data = {"y": [1, None, 3, 10, 20, 30], "g": list("aaabbb")}
    found = read_samples("y ~ g", data, paired=True)
    assert [group.values.tolist() for group in found.groups] == [[1, 3], [10, 30]]
    assert found.dropped == 2


def test_later_edits_do_not_reach_a_sample():
    values = np.arange(5.0)
    apart, together = read_samples(values).groups[0], read_columns(values, values)
    values[:] = 0
    assert apart.values.sum() == together.numbers(0).sum() == 10


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-200), (0, 1e200), (1.7e9, 1)])
def test_moments_match_exact_arithmetic(offset, unit):
    values = offset + unit * np.random.default_rng(1).normal(size=200)
    expected = statistics.mean(values.tolist()), statistics.stdev(values.tolist())
    np.testing.assert_allclose(mean_and_sd(values), expected, rtol=1e-14)


def test_later_edits_do_not_reach_a_series_or_a_frame():
    series, frame = pd.Series(np.arange(5.0)), pd.DataFrame({"y": np.arange(5.0), "g": list("aabbb")})
    held = [
        read_samples(series).groups[0].values,
        read_columns(series, frame["y"]).numbers(1),
        read_samples("y", frame).groups[0].values,
        read_samples("y ~ g", frame).groups[1].values,
    ]
    series.iloc[4] = frame.loc[4, "y"] = 0
    assert [values[-1] for values in held] == [4] * 4
