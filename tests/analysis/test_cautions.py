"""What an analysis says, and leaves unsaid, about series, repeats, ties and effects."""

import re

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.analysis import words

from support import dataset


def said(analysis):
    return " ".join(str(analysis).split())


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_a_short_series_is_tested_on_its_later_half(random):
    data = pd.DataFrame(random.normal(size=(20, 4))).add_prefix("x").assign(year=range(2000, 2020))
    analysis = og.analyze(data.assign(y=data["x0"] + random.normal(size=20) / 5), "y", models="lm")

    assert [(len(split.train), len(split.test)) for split in analysis.contest.folds.splits][::4] == [(10, 2), (18, 2)]
    assert analysis.chosen == "lm"


@pytest.mark.parametrize("times", [2, 4])
def test_a_few_times_rule_no_model_out(random, times):
    data = pd.DataFrame({"x": random.normal(size=120), "wave": np.arange(120) % times})
    data["y"] = data["x"] + random.normal(size=120) / 2
    analysis = og.analyze(data, "y", time="wave", models=["lasso", "lm"])

    assert (analysis.contest.skipped, analysis.validation) == ({}, "forward")
    assert "later stretch" in said(analysis)


def test_a_wandering_series_is_held_to_its_last_value_and_gets_a_wide_interval(random):
    data = pd.DataFrame({"day": pd.date_range("2020", periods=600), "y": random.normal(size=600).cumsum()})
    analysis, y = og.analyze(data, "y", models="lm"), data["y"].to_numpy()
    naive = np.sqrt(np.mean((y[100:] - np.repeat(y[99:-1:100], 100)) ** 2))
    score = analysis.best.performance.score

    assert f"its RMSE is {naive:.2f}, against" in said(analysis)
    assert score.upper > 1.3 * score.value


def test_a_plain_gain_is_not_called_nothing_for_uneven_folds(random):
    x = random.normal(size=240) * np.repeat([1, 0.3, 0.3, 0.3, 0.3, 4], 40)
    data = pd.DataFrame({"x": x, "t": range(240), "y": x + random.normal(size=240) / 3})
    analysis = og.analyze(data, "y", time="t", models="lm")

    assert analysis.leaderboard.loc["baseline", "tied"]
    assert analysis.conclusion.startswith("The lm model is chosen. It beats the baseline")


def test_counted_rows_score_as_if_they_were_written_out(random):
    data = pd.DataFrame(random.normal(size=(80, 3)), columns=["x", "z", "y"]).assign(f=random.integers(1, 9, 80))
    counted = og.analyze(data, "y", frequency="f", models="tree")
    written = og.analyze(data.loc[data.index.repeat(data["f"])], "y", ignore="f", models="tree")

    pd.testing.assert_frame_equal(counted.leaderboard, written.leaderboard)
    assert counted.conclusion.startswith("Nothing was found")


def test_a_follow_up_time_gets_one_notice_with_its_scores(random):
    data = pd.DataFrame({"x": random.normal(size=100), "time": random.exponential(size=100)})
    (notice,) = og.analyze(data.assign(status=random.random(100) < 0.4), "status", models="logistic").notices

    assert re.search(r"censored outcome.* with time, and .* without", notice.text)


def test_metrics_disagree_only_by_a_margin_that_matters(random):
    data = pd.DataFrame(random.normal(size=(300, 3)), columns=["x", "z", "w"])
    data["y"] = data["x"] + random.logistic(size=300) > 0
    contest = og.analyze(data, "y", models=["lasso", "ridge", "logistic", "lda"]).contest
    assert len({contest.winner(metric) for metric in ("log_loss", "auc", "accuracy")}) > 1
    assert not words.disagreement(contest)

    data["y"] = 3 * data["x"] + 12 * (random.random(300) < 0.2)
    assert "svm by MAE" in words.disagreement(og.analyze(data, "y", models=["lm", "svm"]).contest)


def test_many_reasons_for_skipping_are_left_to_the_report():
    skipped = {"a": "it is wide", "b": "it is wide", "c": "two", "d": "three", "e": "four"}

    assert words.skips(skipped, in_full=False) == [
        "Skipped a and b: each is wide.",
        "Skipped c: two.",
        "The report says why d and e were skipped too.",
    ]
    assert len(words.skips(skipped, in_full=True)) == 4


def test_months_written_as_text_are_told_as_a_trend(random):
    months = pd.period_range("2010-01", periods=60, freq="M").astype(str)
    analysis = og.analyze(pd.DataFrame({"m": months, "y": np.arange(60) + random.normal(size=60)}), "y", models="lm")

    assert re.match(r"m: as it goes from 2010-07 to 2014-06, predicted y rises", analysis.drivers[0].sentence)
    assert analysis.page()


def test_an_effect_that_lies_in_a_tail_is_followed_there(random):
    data = pd.DataFrame({"x": random.normal(size=1500)})
    data["y"] = 4 * data["x"] - 8 + random.logistic(size=1500) > 0
    (driver,) = og.analyze(data, "y", models="logistic").drivers

    assert driver.lines[""][-1] > 0.4


def test_units_are_refused_for_classes():
    with pytest.raises(og.ModelError, match="units= is for a target that is a number"):
        og.analyze(dataset("credit_data"), "Status", units="kg")


def test_intervals_widen_where_later_stretches_err_in_their_own_ways(random):
    x, shifts = random.normal(size=600), np.repeat([0, 0, 0.5, -0.5, 0, 5], 100)
    data = pd.DataFrame({"x": x, "t": range(600), "y": 2 * x + shifts + random.normal(size=600) / 2})
    drifting = og.analyze(data, "y", time="t", models="lm")
    steady = og.analyze(data.assign(y=data["y"] - shifts), "y", time="t", models="lm")
    bounds = steady.predict(data, interval="prediction")

    assert "times as wide" in drifting.page()
    assert (bounds["upper"] - bounds["lower"]).mean() == pytest.approx(1.96, rel=0.15)


def test_without_a_target_sentinels_are_missing_and_gappy_columns_cost_no_rows(random):
    data = pd.DataFrame(random.normal(size=(100, 4)), columns=list("abcd"))
    data.loc[:2, "a"], data.loc[10:, "d"] = -999, np.nan
    overview = og.analyze(data)

    assert overview.table().loc["a", "mean"] == pytest.approx(data["a"][3:].mean())
    assert overview.pca.n == 97
    assert "leave out d" in said(overview)


def test_an_unforeseen_failure_of_one_model_leaves_the_rest(monkeypatch, random):
    monkeypatch.setattr("ogive.models.trees.tree.Tree.train", lambda *_: np.hstack([]))
    data = pd.DataFrame(random.normal(size=(40, 2)), columns=["x", "y"])

    assert list(og.analyze(data, "y", models=["lm", "tree"]).contest.skipped) == ["tree"]


def test_two_groups_rule_no_model_out(random):
    data = pd.DataFrame({"x": random.normal(size=80), "site": ["a", "b"] * 40})
    analysis = og.analyze(data.assign(y=data["x"] + random.normal(size=80) / 2), "y", group="site")

    assert (analysis.contest.skipped, analysis.validation) == ({}, "grouped")
    assert analysis.predict(data).notna().all()


def test_a_leak_in_a_difference_of_two_columns_is_named(random):
    works = random.random(500) < 0.5
    others, age = random.gamma(4, 5, 500), random.normal(40, 8, 500)
    data = pd.DataFrame({"family": others + works * random.gamma(3, 2, 500), "others": others, "age": age, "y": works})
    notice = og.analyze(data, "y", models=["lasso", "forest"]).notices[0]

    assert "together predict y almost perfectly" in notice.text
    assert (notice.option, sorted(notice.values)) == ("ignore", ["family", "others"])
    assert "perfectly" not in said(og.analyze(data, "y", models="lasso", keep="family"))


def test_classes_that_differ_by_nature_raise_no_alarm():
    assert "perfectly" not in said(og.analyze(og.example("penguins"), "species", models=["lasso", "forest"]))


def test_nested_categories_are_moved_together(random):
    town = random.integers(12, size=900)
    data = pd.DataFrame({"town": [f"t{k:02}" for k in town], "county": np.array(list("abc"))[town // 4]})
    data["y"] = 10.0 * town + random.normal(size=900) * 15
    (driver,) = og.analyze(data, "y", models="ridge", keep="town").drivers
    means = data.groupby(driver.curve.column)["y"].mean()[list(driver.curve.names)]

    assert {driver.curve.column, *driver.companions} == {"town", "county"}
    np.testing.assert_allclose(driver.lines[""], means, atol=2)  # Ridge shrinks a little.


def test_a_long_number_in_a_sentence_has_separators(random):
    data = pd.DataFrame({"income": random.integers(1, 10, 200) * 1_000_000, "z": random.normal(size=200)})
    data["y"] = data["income"] / 1e6 + random.normal(size=200)

    assert re.search(r"from \d,000,000 to \d,000,000", said(og.analyze(data, "y", models="lm")))


def test_a_refit_keeps_copies_in_one_fold(tmp_path):
    once = dataset("credit_data")[:300]
    twice = pd.concat([once, once], ignore_index=True).assign(row=range(600))
    og.analyze(twice, "Status", models="lasso").save(tmp_path / "model.ogive")
    model = og.load(tmp_path / "model.ogive")
    labels = model.refit(twice).sample.folds(5).repeats[0]

    assert (labels[:300] == labels[300:]).all()
    assert model.refit(once).sample.rows_are_independent


def test_a_column_named_like_a_term_is_not_linked_to_it(random):
    data = pd.DataFrame({"x": (x := random.normal(size=80)), "median": x + random.normal(size=80)})
    page = og.analyze(data, "median", models="lm").page()

    assert "#term-rmse" in page
    assert "#term-median" not in page


def test_a_dates_trend_is_told_apart_from_its_weekday(random):
    days = pd.date_range("2015-01-01", periods=1500)
    data = pd.DataFrame(
        {"day": days, "y": np.arange(1500) / 300 - 20 * (days.day_of_week == 6) + random.normal(size=1500)}
    )
    weekday, trend = og.analyze(data, "y", models="lm").drivers

    assert re.fullmatch(r"day \(day of week\): predicted y is .*, against -1[78]\S* for Sunday.", weekday.sentence)
    assert (np.diff(trend.lines[""]) >= 0).all()
    assert trend.reach == pytest.approx(1200 / 300, rel=0.2)  # The ends are blurred, as rows keep their month.


def test_an_effect_does_not_start_from_a_sentinel(random):
    x = random.uniform(10, 20, 400)
    data = pd.DataFrame({"x": np.where(random.random(400) < 0.2, -999, x), "y": x + random.normal(size=400)})

    assert re.search(r"x: as it goes from 1[01]", said(og.analyze(data, "y", models="lm")))
