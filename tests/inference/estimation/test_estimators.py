import json
import math

import numpy as np
import pytest

import ogive as og

STANDARD = og.Normal(0, 1)


def assert_near(row, **expected):
    for key, truth in expected.items():
        assert abs(row[key] - truth) < 4 * row[f"{key}_error"], key


def test_both_variance_estimators_match_theory():
    result = og.compare_estimators(
        {"n - 1": "variance", "n": np.var}, og.Normal(5, 2), n=10, truth="variance", repeats=40_000
    )
    table = result.table()
    assert_near(table.loc["n - 1"], bias=0, variance=32 / 9, mse=32 / 9)
    assert_near(table.loc["n"], bias=-0.4, variance=2.88, mse=3.04, relative_mse=3.04 * 9 / 32)
    np.testing.assert_allclose(table.mse, table.bias**2 + table.variance)
    assert table.loc["n - 1", "bias_error"] == pytest.approx(math.sqrt(32 / 9 / 40_000), rel=0.03)
    assert result.best == "n"
    assert "n runs low by 0.4" in result.conclusion


def test_contamination_turns_the_tables_on_the_mean():
    dirty = og.contaminated(STANDARD, og.Normal(0, 10), 0.1)
    clean, spoilt = (
        og.compare_estimators(["mean", "median"], p, n=101, truth=0, repeats=4000) for p in (STANDARD, dirty)
    )
    assert_near(clean.table().loc["median"], relative_mse=math.pi / 2)
    assert_near(spoilt.table().loc["mean"], mse=10.9 / 101)
    assert (clean.best, spoilt.best) == ("mean", "median")


def test_several_sizes_show_consistency():
    estimators = {
        "mean": "mean",
        "shrunk": lambda y: y.sum() / (len(y) + 5),
        "first": lambda y: y[0],
        "median": "median",
    }
    result = og.compare_estimators(estimators, og.Exponential(1), n=[10, 50, 250], truth=1, repeats=1000)
    assert result.consistent == {"mean": True, "shrunk": True, "first": False, "median": False}
    assert result.table().index.names == ["estimator", "n"]
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["consistent"]["first"] is False
    assert result.plot().axes[1].get_xscale() == "log"


def test_an_infinite_mse_fails_its_check():
    assert og.compare_estimators(["mean"], og.StudentT(1), n=10, truth=0).checks[0].status == "failed"


def test_threads_and_other_functions_do_not_change_the_samples():
    alone = og.compare_estimators({"first": lambda y: y[0]}, STANDARD, n=200, truth=0, repeats=2000)
    both = {"sorts": lambda y: y.sort() or 0.0, "first": lambda y: y[0]}
    beside = og.compare_estimators(both, STANDARD, n=200, truth=0, repeats=2000, threads=3)
    np.testing.assert_array_equal(alone.drawn[..., 0], beside.drawn[..., 1])


@pytest.mark.parametrize(
    ("estimators", "options", "message"),
    [
        ({}, {}, "at least one"),
        (["mean"], {"truth": None}, "truth="),
        (["sd"], {"n": 1}, "n=1"),
        (["mean"], {"n": []}, "n="),
        ({"log": lambda y: np.log(y[0])}, {}, "undefined"),
    ],
)
def test_bad_studies_are_refused(estimators, options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.compare_estimators(estimators, STANDARD, **{"n": 5, "truth": 0, "repeats": 20, **options})


def test_shrinkage_formulas_match_a_simulation():
    result = og.shrinkage_mean([1, 2, 3, 6], 2, mean=1, variance=9)
    assert result.estimate == pytest.approx(2)
    found = og.compare_estimators({"s": lambda y: y.sum() / 6}, og.Normal(1, 3), n=4, truth=1).table().loc["s"]
    assert_near(found, bias=result.bias, variance=result.variance, mse=result.mse)
    assert "4 / (4 + 2) * 3 = 2" in result.working()
    assert result.plot().axes[0].get_ylabel() == "mean squared error"


def test_shrinkage_wins_just_inside_its_threshold_and_most_at_its_best_c():
    def at(c, mean):
        return og.shrinkage_mean([1, 2, 3, 6], c, mean=mean, variance=9)

    edge, best = at(2, 1).threshold, at(2, 1).best_c
    assert at(2, -0.999 * edge).beats_mean
    assert not at(2, 1.001 * edge).beats_mean
    assert at(best, 1).mse < min(at(0.99 * best, 1).mse, at(1.01 * best, 1).mse)


def test_shrinkage_plugs_in_what_is_not_given():
    result = og.shrinkage_mean([1, 2, 3, 6, None], 2)
    assert (result.bias, result.variance, result.dropped) == pytest.approx((-1, 4 * 14 / 3 / 36, 1))
    assert og.shrinkage_mean([1, 2], 0).mse == pytest.approx(0.25)
    for y, c in (([1, 2], -1), ([3, 3], 1)):
        with pytest.raises(og.OgiveError):
            og.shrinkage_mean(y, c)
