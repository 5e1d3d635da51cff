import functools
import json
import re

import numpy as np
import pandas as pd
import pytest

import ogive as og

from support import dataset, path_of

QUICK = ["lasso", "tree"]


@functools.cache
def credit():
    return og.analyze(path_of("credit_data"), "Status")


def made(n=200, seed=0):
    generator = np.random.default_rng(seed)
    x, z = generator.normal(size=(2, n))
    return pd.DataFrame({"x": x, "z": z, "y": 2 * x + generator.normal(size=n)})


def test_on_credit_the_straight_models_tie_and_curves_beat_them():
    analysis, board = credit(), credit().leaderboard
    straight = ["lasso", "ridge", "logistic", "stepwise", "lda"]

    assert (analysis.event, analysis.validation, analysis.chosen) == ("bad", "random", "additive")
    assert set(board.index) == {"baseline", *straight, "additive", "tree", "naive_bayes", "knn", "forest", "svm"}
    assert board.loc[straight, "auc"].tolist() == pytest.approx([0.84] * 5, abs=0.005)
    assert set(straight[:4]) <= set(analysis.contest.runners_up)
    assert "tie for next" in analysis.conclusion
    assert analysis.readable.coef["is.na(Income)TRUE"] > 0
    # The entropy of 1,254 bad rows in 4,454.
    assert board.loc["baseline", "score"] == pytest.approx(0.5944, abs=1e-3)
    assert "Income is missing in 381 rows, and 57% of those" in str(analysis)


def test_a_missing_target_is_left_out_but_still_predicted():
    data = dataset("Hitters")
    analysis = og.analyze(data, "Salary", models=QUICK)
    bounds = analysis.predict(data, interval="prediction")

    assert (analysis.n, analysis.dropped, analysis.task) == (263, 59, "regression")
    assert ((bounds["lower"] <= bounds["prediction"]) & (bounds["prediction"] < bounds["upper"])).all()


def test_on_noise_nothing_is_found_even_among_many_columns():
    generator = np.random.default_rng(0)
    data = pd.DataFrame(generator.normal(size=(60, 300))).add_prefix("x").assign(y=generator.choice(["a", "b"], 60))
    analysis = og.analyze(data, "y")

    assert analysis.conclusion.startswith("Nothing was found to predict y")
    assert analysis.leaderboard.loc["baseline", "tied"]
    assert "too many" in analysis.to_dict()["skipped"]["logistic"]


def test_the_choice_follows_the_one_standard_error_rule():
    tiers = [["baseline"], ["lasso"], ["ridge"], ["lm", "stepwise"], ["additive"], ["tree"], ["knn", "forest", "svm"]]
    tops = []
    for data in (made(40), made(100, seed=1), made(100).assign(y=lambda d: d["x"] ** 2 + d["y"])):
        analysis = og.analyze(data, "y")
        board = analysis.leaderboard
        near = board[board["difference"] <= board["std_error"].clip(upper=analysis.contest.top_error)].index
        assert analysis.chosen == next(name for tier in tiers for name in near if name in tier)
        tops.append(analysis.chosen == board.index[0])
    assert not all(tops)


def test_a_simple_model_gains_nothing_by_being_erratic():
    data = made(2500)
    data.loc[0, "x"] = 18.0  # A line, held out, misses this row by about 36.
    analysis = og.analyze(data, "y", models=["lm", "tree"])
    erratic = analysis.leaderboard.loc["lm"]

    assert erratic["difference"] < erratic["std_error"]
    assert erratic["score"] > 1.15 * analysis.leaderboard.loc["tree", "score"]
    assert analysis.chosen == "tree"


def test_groups_and_time_decide_the_folds():
    data = made(30).loc[np.repeat(np.arange(30), 8)].rename_axis("unit").reset_index().drop(columns="x")
    data[["z", "y"]] += np.random.default_rng(1).normal(size=(240, 2)) / 1000
    scores = {
        option: og.analyze(data, "y", models="forest", **{option: "unit"}) for option in ("ignore", "group", "time")
    }

    assert [analysis.validation for analysis in scores.values()] == ["random", "grouped", "forward"]
    assert [analysis.chosen for analysis in scores.values()] == ["forest", "baseline", "baseline"]


def test_a_spent_budget_leaves_the_baseline_and_says_so():
    analysis = og.analyze(made(), "y", budget=1e-9)
    assert list(analysis.leaderboard.index) == ["baseline"]
    assert "budget ran out" in " ".join(str(analysis).split())


def test_threads_change_nothing_and_the_reports_python_repeats_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made().to_csv("made.csv", index=False)
    analysis = og.analyze("made.csv", "y", metric="mae", seed=4, threads=1, models=QUICK)
    exec("\n".join(analysis.request.python(analysis.source)), scope := {})

    assert scope["analysis"].to_dict() == analysis.to_dict()
    assert og.load("model.ogive").predict(made()).equals(analysis.predict(made()))


def test_the_report_is_one_offline_page_whose_terms_are_defined(tmp_path):
    credit().report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    links = set(re.findall(r'(?:href|src)="([^"]*)"', page))

    assert len(re.findall(r'<img src="data:image/svg[^"]+" alt="[^"]{20}', page)) == 5
    assert all(link.startswith("data:") or f'id="{link[1:]}"' in page for link in links)
    assert "#term-auc" in links
    assert json.dumps(credit().to_dict(), allow_nan=False)
    assert credit().chosen in credit().working()


def test_the_report_shows_users_text_as_text(tmp_path):
    name = '<img src=x onerror="alert(1)">$a^$'
    data = made().rename(columns={"x": name}).assign(y=lambda d: np.where(d["y"] > 0, "<script>", "$\\frac$"))
    og.analyze(data, "y", models=QUICK).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")

    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<img src=x" not in page


def yes_no(n=300):
    data = made(n)
    return data.assign(y=np.where(data["y"] > 1, "bad", "good"))


@pytest.mark.parametrize(
    ("costs", "event", "threshold"),
    [({"fp": 1, "fn": 5}, "bad", 1 / 6), ({"fp": 3, "fn": 1, "tp": -1, "tn": 1}, "good", 2 / 4)],
)
def test_costs_choose_the_model_and_move_its_threshold(tmp_path, costs, event, threshold):
    data = yes_no()
    analysis = og.analyze(data, "y", costs=costs, event=event, models="lasso")
    analysis.save(tmp_path / "m.ogive")
    loaded, held = og.load(tmp_path / "m.ogive"), analysis.contest.standings["lasso"].held_out

    assert (analysis.metric, analysis.threshold) == ("cost", pytest.approx(threshold))
    for model in (analysis, loaded, loaded.refit(data)):
        assert ((model.predict(data) == event) == (model.predict_proba(data)[event] >= threshold)).all()
    called = held.estimates[:, analysis.best.classes.index(event)] >= threshold
    right = called == (data["y"].to_numpy()[held.rows] == event)
    cells = [("t" if r else "f") + ("p" if c else "n") for r, c in zip(right, called, strict=True)]
    paid = np.mean([costs.get(cell, 0) for cell in cells])
    assert analysis.leaderboard.loc["lasso", ["score", "accuracy"]].tolist() == pytest.approx([paid, right.mean()])
    assert loaded.performance.spending.cost.value == pytest.approx(paid)
    assert loaded.performance.spending.baseline == pytest.approx(analysis.leaderboard.loc["baseline", "cost"])
    json.dumps(analysis.to_dict(), allow_nan=False)


def test_with_costs_one_is_the_event_even_where_it_is_common():
    data = yes_no().assign(y=lambda d: (d["y"] == "good").astype(int))

    assert og.analyze(data, "y", costs={"fp": 1, "fn": 5}, models="lasso").event == 1


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (yes_no(), {"costs": {"fp": 1, "fn": 5}}, "Name it with event="),
        (yes_no(), {"costs": {"fn": 5}, "event": "bad"}, "one answer is best for every row"),
        (yes_no(), {"costs": {"miss": 5}, "event": "bad"}, "takes a dict"),
        (yes_no(), {"metric": "cost"}, "not known"),
        (made(), {"costs": {"fp": 1, "fn": 5}}, "two classes"),
    ],
)
def test_costs_that_cannot_be_used_are_refused(data, options, message):
    with pytest.raises(og.ModelError, match=message):
        og.analyze(data, "y", **options)


def test_the_sentences_quote_the_leaderboard():
    classes, numbers = og.analyze(yes_no(60), "y", models="lasso"), og.analyze(made(30), "y", models="lasso")

    assert f"AUC {classes.leaderboard.loc['lasso', 'auc']:.3f}," in classes.conclusion
    assert numbers.conclusion.endswith(f"misses by {numbers.leaderboard.loc['baseline', 'rmse']:.2f}.")


def test_a_model_that_equals_the_baseline_but_for_rounding_is_not_chosen():
    data = made(80).assign(t=np.arange(80), y=np.arange(80) > 60)

    assert og.analyze(data, "y", time="t", models="lasso").chosen == "baseline"


def test_numbered_columns_and_a_large_origin():
    data = made().assign(y=lambda d: d["y"] / 10 + 1000).set_axis([0, 1, 2], axis=1)
    analysis = og.analyze(data, 2, ignore=[1], models="lm")

    assert re.search(r"rises from 999\.7\d to 1,000\.2\d", analysis.drivers[0].sentence)


@pytest.mark.parametrize("model", ["logistic", "tree", "forest"])
def test_a_rows_working_ends_in_the_answer_that_the_costs_give(model):
    best = og.analyze(yes_no(100), "y", costs={"fp": 1, "fn": 9}, event="bad", models=model).best
    row = int(best.predict_proba()["bad"].between(0.1, 0.49).argmax())

    assert best.predict_proba()["bad"].iloc[row] < 0.5
    assert re.findall(r'predicted class is "(\w+)"', best.working(row=row)) == ["bad"]


def test_a_model_that_fails_in_a_fold_is_tried_no_further(monkeypatch):
    tries = []

    def fail(*_):
        tries.append(1)
        raise og.ModelError("It is too large. Use another.")

    monkeypatch.setattr("ogive.models.trees.tree.Tree.train", fail)
    analysis = og.analyze(made(), "y", models=["lm", "tree"], threads=1)

    assert (len(tries), analysis.contest.skipped) == (1, {"tree": "it failed in a fold (It is too large)"})


def test_a_model_chosen_with_costs_is_evaluated_at_its_own_threshold():
    data = made().assign(y=lambda d: d["y"] > 0)
    best = og.analyze(data, "y", costs={"fp": 1, "fn": 4}, models="lasso").best
    found = og.evaluate(best, data)

    assert found.threshold == pytest.approx(0.2)
    assert found.accuracy == (best.predict(data) == data["y"]).mean()


def test_the_baselines_auc_is_a_half_when_most_forward_folds_lack_a_class():
    data = made(80).assign(t=range(80), y=np.arange(80) > 60)
    assert og.analyze(data, "y", time="t", models="tree").leaderboard.loc["baseline", "auc"] == 0.5
