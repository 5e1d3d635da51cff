"""Who is compared, on which rows, and what is then said of the chosen model."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og
from ogive.analysis import contenders

from support import dataset


def table(n, seed=0):
    generator = np.random.default_rng(seed)
    return pd.DataFrame(generator.normal(size=(n, 3)), columns=["x", "z", "w"]), generator


def said(analysis):
    return " ".join(str(analysis).split())


@pytest.mark.parametrize("zeros", [False, True])
def test_a_skewed_target_is_tried_on_the_log_scale_and_predicted_as_a_mean(zeros, tmp_path):
    data, generator = table(6000)
    data["y"] = np.exp(data["x"] / 2 + data["z"] / 2 + generator.normal(size=6000) * 0.3) * 100
    data.loc[data["y"].nsmallest(30 * zeros).index, "y"] = 0.0
    analysis, new = og.analyze(data[:1000], "y", models="lm"), data[1000:]
    analysis.save(tmp_path / "m.ogive")
    loaded = og.load(tmp_path / "m.ogive")
    bounds = loaded.predict(new, interval="prediction")

    assert analysis.chosen == "log lm"
    # Undoing the log alone would give the median, which is 4.4% lower.
    assert bounds["prediction"].mean() == pytest.approx(new["y"].mean(), rel=0.02)
    assert analysis.leaderboard.loc["log lm", "rmse"] == pytest.approx(og.evaluate(loaded, new).rmse, rel=0.15)
    assert new["y"].between(bounds["lower"], bounds["upper"]).mean() == pytest.approx(0.95, abs=0.02)
    assert str(loaded) == str(analysis.best)
    assert_allclose(loaded.refit(data[:1000]).predict(new), bounds["prediction"])
    assert float(loaded.working(row=new[:1]).split()[-1]) == pytest.approx(bounds["prediction"].iloc[0], rel=1e-3)
    json.dumps(loaded.to_dict(), allow_nan=False)


def test_counts_get_poisson_and_other_numbers_do_not():
    data, generator = table(400)
    counts = data.assign(y=generator.poisson(np.exp(data["x"] + data["z"] / 2)))

    assert og.analyze(counts, "y", models=["lm", "poisson"]).chosen == "poisson"
    with pytest.raises(og.ModelError, match="no model 'poisson'"):
        og.analyze(counts.assign(y=counts["y"] - 0.5), "y", models="poisson")


def test_on_noise_the_first_sentence_says_that_nothing_was_found():
    for seed in range(4):
        data, generator = table(80, seed)
        y = generator.normal(size=80) if seed % 2 else generator.choice(["a", "b"], 80)
        analysis = og.analyze(data.assign(y=y), "y")
        assert analysis.leaderboard.loc["baseline", "tied"]
        assert analysis.conclusion.startswith("Nothing was found to predict y")


def test_a_large_table_is_compared_on_a_stated_sample_with_every_class(monkeypatch):
    monkeypatch.setattr(contenders, "MOST_CELLS_COMPARED", 0)
    monkeypatch.setattr(contenders, "FEWEST_ROWS_SAMPLED", 300)
    monkeypatch.setattr("ogive.models.neighbors.knn.MOST_ROWS_COMPARED", 100)
    data, generator = table(3000)
    data["y"] = np.where(np.arange(3000) < 6, "rare", np.where(data["x"] > generator.normal(size=3000), "a", "b"))
    analysis = og.analyze(data, "y", models=["lasso", "knn"])

    assert (analysis.n, analysis.best.n, analysis.best.classes) == (3000, 3000, ("a", "b", "rare"))
    assert re.search(r"compared on 30\d rows drawn at random.* knn from 100", said(analysis))
    assert re.search(r"refitted on 80\d of the rows", said(og.analyze(data, "y", models="knn")))


def test_an_executor_changes_nothing():
    data, generator = table(100)
    data["y"] = data["x"] + generator.normal(size=100)
    with ThreadPoolExecutor(2) as executor:
        spread = og.analyze(data, "y", models=["lm", "tree"], executor=executor)
    assert spread.to_dict() == og.analyze(data, "y", models=["lm", "tree"]).to_dict()


def test_the_rows_that_hurt_most_and_the_kind_it_misses_are_named():
    data, generator = table(600)
    data["y"] = 3 * data["x"] + generator.normal(size=600) * np.where(data["w"] > 0.85, 3, 1)
    assert og.analyze(data, "y", models="lm").weak_spots[0].startswith("Where w is 0.")

    data.loc[[9, 99], "x"] = [4.0, -4.0]
    data.loc[[9, 99], "y"] = [-12.0, 12.0]
    analysis = og.analyze(data, "y", models="lm")
    assert sorted(analysis.worst_rows.index[:2]) == [10, 100]
    assert re.search(r"Rows 10 and 100 make \d\d% of the lm model's squared error", said(analysis))


def test_a_suspect_column_is_scored_with_and_without():
    data, generator = table(600)
    data["y"] = np.where(data["x"] + generator.logistic(size=600) > 0, "yes", "no")
    data["spent"] = (data["y"] == "yes") * (generator.random(600) < 0.95) * generator.exponential(50, 600)
    flagged, without = (og.analyze(data, "y", models="tree", ignore=names) for names in ([], ["spent"]))
    scores = (own.leaderboard.loc["tree", "score"] for own in (flagged, without))

    assert flagged.roles.loc["spent", "role"] == "numeric"
    assert "is {:.4f} with spent, and {:.3f} without".format(*scores) in said(flagged)


def test_an_effect_that_averages_out_is_told_for_each_half():
    data, generator = table(500)
    analysis = og.analyze(data.assign(y=data["x"] * data["z"] + generator.normal(size=500) / 2), "y", models="additive")
    assert re.search(r"falls from .* where [xz] is up to .*, but rises from .* where [xz] is higher", said(analysis))


def test_columns_that_move_together_are_moved_together():
    data, generator = table(400)
    data["z"] = data["x"] + data["z"] / 10
    data["y"] = 11 * data["x"] - 10 * data["z"] + generator.normal(size=400) / 2
    (driver,) = og.analyze(data, "y", models="lm").drivers

    assert "in step" in driver.sentence
    # From the 10th to the 90th percentile is 2.56 sds, and the slopes add up to 1.
    assert driver.lines[""][-1] - driver.lines[""][0] == pytest.approx(2.56, abs=1.0)


def test_predict_flags_values_that_are_each_usual_but_do_not_go_together(tmp_path):
    data, generator = table(3000)
    data["z"] = data["x"] + data["z"] / 4
    data["y"] = data["x"] + generator.normal(size=3000)
    og.analyze(data[:1000], "y", models="lm").save(tmp_path / "m.ogive")
    model = og.load(tmp_path / "m.ogive")

    assert "unusual for the row" in model.predict_with_notes({"x": 1.5, "z": -1.5, "w": 0.0})["notes"].item()
    assert (model.predict_with_notes(data[1000:])["notes"] != "").mean() < 0.01


def test_approximate_stepwise_keeps_the_terms_that_the_exact_search_does():
    for name, formula in (("Pima.tr", "type ~ ."), ("birthwt", "low ~ age + lwt + factor(race) + smoke + ht + ui")):
        exact, quick = (og.stepwise(formula, dataset(name), exact=choice) for choice in (True, False))
        assert quick.terms == exact.terms
        assert_allclose(quick.coef, exact.coef)
    assert not eval(quick.call(), {"og": og, "data": dataset(name)}).options.search.exact


def test_smoothed_votes_are_the_plain_ones_drawn_toward_the_overall_shares():
    data = dataset("iris")
    plain, smoothed = (og.knn("Species ~ .", data, k=4, kernel="rectangular", smoothing=extra) for extra in (0, 2))
    assert_allclose(smoothed.predict_proba(), (plain.predict_proba() * 4 + 2 / 3) / 6)
    assert "beside 2 more" in smoothed.working(row=70)


def test_without_a_target_it_describes_pairs_and_clusters():
    data = dataset("faithful").assign(id=lambda d: np.arange(len(d)) + 1)
    found = og.analyze(data)

    assert found.roles["role"].tolist() == ["numeric", "numeric", "id"]
    assert found.clusters.k == 2
    assert_allclose(found.pca.variances, 1 + np.array([1, -1]) * data["eruptions"].corr(data["waiting"]))
    assert set(found.saved()) == {"pca.ogive", "clusters.ogive"}
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["associations"]["n"] == 272


def test_without_a_target_categories_alone_still_get_an_answer():
    data = dataset("warpbreaks")[["wool", "tension"]]
    assert set(og.analyze(data).skipped) == {"pca", "clusters"}
    with pytest.raises(og.ModelError, match="metric= can only be used with a target"):
        og.analyze(data, metric="auc")


def test_the_chosen_model_refits_on_the_raw_table():
    data, generator = table(200)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(generator.integers(900, size=200), "D")
    raw = data.assign(day=days.strftime("%d %b %Y"), x=[f"${1000 * (x + 9):,.2f}" for x in data["x"]])
    raw["y"] = [f"${y:,.2f}" for y in 1000 * (data["x"] + 9 + generator.normal(size=200))]
    best = og.analyze(raw, "y", models="lm").best

    assert_allclose(best.refit(raw).predict(raw), best.predict(raw))
