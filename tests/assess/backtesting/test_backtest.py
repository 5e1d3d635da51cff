import json

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import ogive as og

from support import dataset

AIR = dataset("AirPassengers").assign(t=np.arange(144))


def test_it_never_trains_on_the_future():
    data = pd.DataFrame({"day": [3, 1, 2, 1, 3, 2], "x": [1, 2, 3, 4, 5, 6], "y": [2.0, 3, 7, 8, 9, 14]})
    result = og.backtest(og.lm("y ~ x", data), time="day")
    splits = result.splits
    assert {check.name: check.status for check in result.checks}["Fitted throughout"] == "failed"
    assert splits[["train_end", "test_start", "test_end"]].to_numpy().tolist() == [[1, 2, 2], [2, 3, 3]]


@pytest.mark.parametrize(("window", "gap"), [(None, 0), (30, 2)])
def test_forecasts_match_a_loop_on_shuffled_rows(window, gap):
    model = og.lm("passengers ~ t", AIR.sample(frac=1, random_state=1))
    result = og.backtest(model, time="month", horizon=14, window=window, gap=gap)
    y, expected = AIR.passengers.to_numpy(), []
    for origin in range(71, 143 - gap, 14):
        past = np.arange(0 if window is None else origin - window + 1, origin + 1)
        line = np.polyfit(past, y[past], 1)
        for t in range(origin + gap + 1, min(origin + gap + 15, 144)):
            expected.append([y[t], np.polyval(line, t), y[origin], y[t - 12 if t - 12 <= origin else t - 24]])
    found = result.forecasts.sort_index()[["actual", "model", "last_value", "seasonal"]]
    np.testing.assert_allclose(found, expected)
    assert result.score == pytest.approx(np.sqrt(((found.model - found.actual) ** 2).mean()))
    assert result.table().index.tolist() == list(range(1, 15))
    assert "last-value" in str(result)
    assert "sqrt" in result.working()
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert len(result.plot().axes) == 2


def test_each_series_has_its_own_past():
    data = pd.DataFrame({"shop": list("ab") * 20, "t": np.arange(40) // 2, "y": np.arange(40.0) ** 2})
    shuffled = data.sample(frac=1, random_state=0)
    lags = og.lagged(shuffled, ["y", "shop"], 2, time="t", group="shop", horizon=2, gap=1)
    assert lags.index.equals(shuffled.index)
    for lag in (3, 4):
        np.testing.assert_array_equal(lags.sort_index()[f"y_lag{lag}"], data.groupby("shop").y.shift(lag))
    found = og.backtest(og.lm("y ~ t", shuffled), time="t", group="shop").forecasts
    np.testing.assert_array_equal(found.last_value, data.y[found.index - 2])
    with pytest.raises(og.DataError, match="group="):
        og.lagged(data, "y", time="t")


def test_lags_match_a_merge_where_series_have_holes():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"shop": np.arange(90) % 3, "t": np.arange(90) // 3, "y": random.normal(size=90)})
    data = data[(data.shop == 0) | (random.random(90) < 0.7)].sample(frac=1, random_state=0)
    lags = og.lagged(data, "y", [1, 4, 200], time="t", group="shop")
    for lag in (1, 4, 200):
        earlier = data[["shop", "t"]].merge(data.assign(t=data.t + lag), "left").y
        np.testing.assert_array_equal(lags[f"y_lag{lag}"], earlier)


def test_lags_that_see_the_future_are_refused():
    with pytest.raises(og.ModelError, match="at least 3"):
        og.lagged(AIR, "passengers", [2], time="month", horizon=2, gap=1)
    model = og.lm("log(passengers) ~ log(before)", AIR.assign(before=AIR.passengers.shift(2)))
    assert og.backtest(model, time="month", horizon=2).score > 0
    with pytest.raises(og.DataError, match="before is the response of 2 steps"):
        og.backtest(model, time="month", horizon=2, gap=1)


def test_a_short_lag_of_another_column_fails_a_check():
    model = og.lm("passengers ~ t_lag1", og.lagged(AIR, "t", time="t"))
    for horizon, status in ((1, "assumed"), (2, "failed")):
        assert og.backtest(model, time="t", horizon=horizon, step=20).checks[-1].status == status


def test_a_loaded_model_needs_data(tmp_path):
    model = og.lm("passengers ~ .", AIR[["passengers", "t"]])
    model.save(tmp_path / "model.ogive")
    loaded = og.load(tmp_path / "model.ogive")
    with pytest.raises(og.ModelError, match="data="):
        og.backtest(loaded, time="t")
    expected = og.backtest(og.lm("passengers ~ t", AIR), time="t", horizon=24).score
    assert og.backtest(loaded, time="t", horizon=24, data=AIR[["passengers", "t"]]).score == expected


def test_classes_are_scored_against_the_last_class():
    data = AIR.assign(up=AIR.passengers.diff() > 0)
    result = og.backtest(og.logistic("up ~ t", data), time="t", step=4)
    tested = np.arange(72, 144, 4)
    assert result.scores["last_value"] == np.mean(data.up.to_numpy()[tested] == data.up.to_numpy()[tested - 1])
    assert result.forecasts.actual.tolist() == data.up[tested].tolist()
    assert result.plot().axes


@pytest.mark.parametrize("given", [{"horizon": 0}, {"horizon": 200}, {"window": 144}, {"time": "x"}, {"time": AIR.t}])
def test_refusals(given):
    with pytest.raises(og.OgiveError):
        og.backtest(og.lm("passengers ~ t", AIR), **{"time": "t", **given})


@pytest.mark.parametrize("persistence", [0.0, 0.9, 0.97])
def test_the_interval_covers_the_true_gap(persistence):
    """A forecast of zero misses by a mean square of 1, and the last value by 2 - 2 * persistence."""
    random, model, covered = np.random.default_rng(0), og.equation({"x": 1.0}), []
    for _ in range(100):
        y = signal.lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], random.normal(size=300))[100:]
        result = og.backtest(model, pd.DataFrame({"y": y, "x": 0.0, "t": range(200)}), time="t", threads=1)
        covered.append(result.difference().lower < 1 - np.sqrt(2 - 2 * persistence) < result.difference().upper)
    assert sum(covered) >= stats.binom.ppf(0.01, 100, 0.95)
    assert ("Errors persist" in str(result)) == bool(persistence)
