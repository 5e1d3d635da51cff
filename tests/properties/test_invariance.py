"""How a table is held, measured, ordered, saved or shared among threads changes only what it should."""

import inspect
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive as og

from properties.calls import ANALYSES, CALLS, FITTED, MODELS, usual
from properties.outcomes import applied, drawn, is_drawn, read_through
from properties.tables import EQUIVALENT, scaled, tidy

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")


def figures(result):
    """The fractional columns of the main table."""
    table = pd.DataFrame(result.table() if isinstance(result, og.Result) else result)
    return table.drop(columns="seconds", errors="ignore").select_dtypes("floating").astype(float)


@pytest.mark.parametrize("name", [name for name in CALLS if name not in ("analyze amount", "analyze answer")])
def test_a_tidy_table_gets_a_whole_answer(name):
    read_through(usual(name), plot=is_drawn(0.05, name))


@pytest.mark.parametrize(("name", "case"), drawn(0.06, [name for name in CALLS if name != "lagged"], EQUIVALENT))
def test_the_types_and_the_index_change_nothing(name, case):
    data = EQUIVALENT[case](tidy())
    before = data.copy()
    result = CALLS[name](data)()

    read_through(result)
    assert_allclose(figures(result), figures(usual(name)), rtol=1e-9, atol=1e-12)
    if name in MODELS:
        assert_allclose(applied(result, data), applied(usual(name), tidy()), rtol=1e-9)
    pd.testing.assert_frame_equal(data, before)


def in_polars(argument):
    return pl.from_pandas(argument) if isinstance(argument, pd.DataFrame | pd.Series) else argument


@pytest.mark.parametrize(("name", "threads"), drawn(0.2, CALLS, [1, 3]))
def test_polars_and_threads_change_nothing(name, threads):
    call = CALLS[name](tidy())
    options = {"threads": threads} if "threads" in inspect.signature(call.func).parameters else {}
    result = call.func(*map(in_polars, call.args), **call.keywords | options)
    assert_array_equal(figures(result), figures(usual(name)))


# Their figures hold logarithms of the units, or they are given a fixed amount in those units, or, in the case of
# scikit-learn's tree, take values within 1e-7 as equal.
UNIT_BOUND = ("fit_distribution", "mle", "bias_variance", "external")


@pytest.mark.parametrize(("name", "times"), drawn(0.2, [n for n in CALLS if not n.startswith(UNIT_BOUND)], [1e-9, 1e9]))
def test_units_multiply_each_figure_by_a_power_of_themselves(name, times):
    data = scaled(tidy(), times)
    result = CALLS[name](data)()

    found, expected = figures(result).to_numpy(), figures(usual(name)).to_numpy()
    alike = [np.isclose(found / times**power, expected, rtol=1e-4, equal_nan=True) for power in range(-2, 3)]
    assert np.any(alike, axis=0).all(), figures(result).columns[~np.any(alike, axis=0).all(axis=0)]
    if name in MODELS:
        unit = times if result.formula.startswith("amount") else 1
        assert_allclose(applied(result, data) / unit, applied(usual(name), tidy()), atol=1e-4)
    if isinstance(result, og.Result):
        assert [check.status for check in result.checks] == [check.status for check in usual(name).checks]


@pytest.mark.parametrize(("name", "column"), drawn(0.2, MODELS, ["x", "amount"]))
def test_a_columns_origin_changes_no_prediction(name, column):
    # A spread of 10,000 keeps ten digits of each value at this origin.
    near, far = (scaled(tidy(), 1e4, plus, [column]) for plus in (0, 1.7e9))
    first, second = CALLS[name](near)(), CALLS[name](far)()
    shift, unit = (1.7e9, 1e4) if first.formula.startswith(column) else (0, 1)
    assert_allclose(applied(second, far) - shift, applied(first, near), atol=1e-4 * unit)


@pytest.mark.parametrize("name", FITTED)
def test_new_rows_are_matched_by_name_and_a_saved_result_says_the_same(name):
    result, data = usual(name), tidy()
    if (expected := applied(result, data)) is not None:
        untidy = data.assign(extra=1, shop=data["shop"].astype(str)).iloc[:, ::-1]
        found = pd.DataFrame(applied(result, untidy))
        shared = pd.DataFrame(expected).columns.drop("shop", errors="ignore")
        assert found[shared].set_axis(expected.index).equals(pd.DataFrame(expected)[shared])
    if hasattr(result, "save") and name != "external":
        with tempfile.TemporaryDirectory() as folder:
            result.save(path := Path(folder) / "saved.ogive")
            loaded = og.load(path)
        if name not in ANALYSES:
            assert str(loaded) == str(result)
        if expected is not None:
            pd.testing.assert_frame_equal(pd.DataFrame(applied(loaded, data)), pd.DataFrame(expected))


@pytest.mark.parametrize("name", ["lm grouped", "knn grouped", "recommender", "recommender implicit", "rules"])
def test_an_id_is_the_same_as_text_or_as_a_number(name):
    for written in (str, float):
        result = CALLS[name](tidy().astype({"shop": written}))()
        assert_array_equal(figures(result), figures(usual(name)))


def test_numbers_that_differ_by_rounding_are_one_level():
    data = pd.DataFrame({"dose": [0.3, 0.1 + 0.2, 0.3, 1, 1 + 2e-16, 1], "y": [1, 2, 3, 5, 6, 7]})
    assert og.lm("y ~ factor(dose)", data).coef.tolist() == pytest.approx([2, 4])
    assert og.t_test("y ~ dose", data).estimate == pytest.approx(-4)


def test_columns_named_beside_their_table_are_those_samples():
    data = tidy()
    assert og.t_test("amount", "z", data=data).p_value == og.t_test(data["amount"], data["z"]).p_value
    assert og.cor_test("amount", "z", data=data).estimate == pytest.approx(data["amount"].corr(data["z"]))
    with pytest.raises(og.DataError, match="data= goes with"):
        og.t_test(data["amount"], data=data[["x"]])
