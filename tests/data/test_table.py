import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ogive as og
from ogive.data.columns import match_levels
from ogive.data.table import Table


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.array([1, None], "Int64"), [1, np.nan]),
        (pd.array([1.5, None], "float64[pyarrow]"), [1.5, np.nan]),
        ([decimal.Decimal("1.5"), None], [1.5, np.nan]),
        ([datetime.date(1970, 1, 3), None], [2, np.nan]),
        (pd.to_datetime(["1970-01-02 13:00+01:00", None]), [1.5, np.nan]),
        (pd.to_timedelta(["36h", None]), [1.5, np.nan]),
    ],
)
def test_numbers_and_dates_become_floats(values, expected):
    np.testing.assert_array_equal(Table.of({"x": values}).column("x"), expected)


def test_whole_numbers_are_levels_in_numeric_order_however_long():
    assert Table.of({"x": [2, 10, 1, 2**60, 2**60 + 1]}).factor("x").levels == (1, 2, 10, 2**60, 2**60 + 1)


def test_only_an_ordered_dictionary_has_an_order_of_its_own():
    words = ["b", "a", "b"]
    assert Table.of(pa.table({"x": pa.array(words).dictionary_encode()})).column("x").levels == ("a", "b")
    assert Table.of(pl.DataFrame({"x": words}, {"x": pl.Categorical})).column("x").levels == ("a", "b")
    assert Table.of(pl.DataFrame({"x": words}, {"x": pl.Enum(["b", "a"])})).column("x").levels == ("b", "a")


def test_levels_match_loosely_only_where_one_candidate_is_left():
    assert match_levels(["Ash ", "oak", 12, "12.0"], ["012", "ash"]).tolist() == [1, -1, 0, 0]
    assert match_levels(["Aa", "aa "], ["AA", "aa"]).tolist() == [-1, 1]


@pytest.mark.parametrize(
    "data", [None, 3, [[1, 2]], {"a": [1, 2], "b": [1]}, pd.DataFrame([[1, 2]], columns=["a", "a"])]
)
def test_what_is_not_a_table_is_refused(data):
    with pytest.raises(og.DataError):
        Table.of(data)
