import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import ogive as og

from support import dataset


def test_given_folds_match_scikit_learn_for_a_loaded_model_on_an_executor(tmp_path):
    cars, labels = dataset("mtcars"), np.arange(32) % 4
    og.lm("mpg ~ .", cars).save(tmp_path / "m")
    expected = cross_val_predict(
        LinearRegression(), cars.drop(columns="mpg").pipe(pd.get_dummies), cars.mpg, cv=PredefinedSplit(labels)
    )
    with ThreadPoolExecutor(2) as executor:
        result = og.cross_validate(og.load(tmp_path / "m"), data=cars, folds=labels, executor=executor)
    np.testing.assert_allclose(result.predictions["prediction"], expected)
    assert result.score == pytest.approx(np.sqrt(np.mean((expected - cars.mpg) ** 2)))
    with pytest.raises(og.ModelError, match="data="):
        og.cross_validate(og.load(tmp_path / "m"))


@pytest.mark.parametrize("fit", [og.logistic, og.stepwise, og.tree, og.knn, og.lda, og.naive_bayes])
def test_families_give_one_answer_at_any_thread_count(fit):
    model = fit("type ~ glu + bmi", dataset("Pima.tr"))
    one, two = (og.cross_validate(model, folds=3, threads=threads) for threads in (1, 2))
    assert one.to_dict() == two.to_dict()
    assert 0.4 < one.score < 1


def test_groups_stay_together_and_memorising_is_overfitting():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"id": np.arange(40), "x": random.random(40), "y": random.normal(size=40)}).loc[
        np.arange(200) % 40
    ]
    model = og.knn("y ~ x", data, k=1)
    grouped = og.cross_validate(model, group="id")
    assert og.cross_validate(model).score < 0.3 < 0.8 < grouped.score
    assert grouped.verdict == "overfit"
    assert og.cross_validate(og.lm("y ~ factor(id)", data), group="id").table().loc["r_squared", "held_out"] < 0.1


def test_a_class_missing_from_a_fold_leaves_a_score():
    data = pd.DataFrame({"x": [*range(17), 30, 31, 32], "y": [0] * 17 + [1] * 3})
    result = og.cross_validate(og.lda("y ~ x", data), folds=5, metric="auc")
    assert result.score == 1
    assert result.interval[0] < 0.9
    assert not re.search(r"\bnan\b", str(result) + result.working())
    assert result.plot().axes


def test_compare_finds_the_curve_and_scores_an_equation_as_given():
    random = np.random.default_rng(2)
    data = pd.DataFrame({"x": random.uniform(0, 3, 200)}).assign(y=lambda t: t.x**2 + random.normal(0, 0.3, 200))
    given = og.equation({"I(x^2)": 1.0})
    result = og.compare({"line": og.lm("y ~ x", data), "curve": og.lm("y ~ poly(x, 2)", data), "given": given})
    table = result.table()
    assert set(result.tied) == {"curve", "given"}
    assert table.loc["line", "verdict"] == "underfit"
    assert table.loc["given", "score"] == pytest.approx(np.sqrt(np.mean((data.y - data.x**2) ** 2)))
    assert result.plot().axes


def test_compare_keeps_the_rows_the_same_or_refuses():
    air = dataset("airquality")
    wind = og.lm("Ozone ~ Wind", air)
    assert og.compare(og.lm("Ozone ~ .", air), wind).n == air.Ozone.count()
    with pytest.raises(og.DataError, match="different rows"):
        og.compare(wind, og.lm("Ozone ~ Wind", air.iloc[20:]))
    with pytest.raises(og.ModelError, match="same response"):
        og.compare(wind, og.lm("log(Ozone) ~ Wind", air))
