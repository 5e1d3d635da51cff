import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ogive as og

from support import dataset, status


def line(n=400):
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n), "g": rng.choice(["u", "v"], n)})
    return data.assign(y=3 * data.a + 2 * (data.g == "v") + rng.normal(size=n))


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1.7e9)])
def test_lime_recovers_a_linear_model(unit, origin):
    data = line().assign(a=lambda d: d.a * unit + origin)
    model = og.lm("y ~ a + b + g", data)
    found = og.lime(model, int(np.argmax(data.g == "v")))
    np.testing.assert_allclose(found.table().slope[["a", "b", "g"]], model.coef[["a", "b", "gv"]], rtol=1e-4)
    assert found.r_squared == pytest.approx(1)
    assert found.misfit == pytest.approx(0, abs=1e-5)


def test_lime_is_local_repeats_itself_and_owns_up_to_a_curve():
    data = line().assign(y=lambda d: d.a**2 + d.y / 1e6)
    model = og.lm("y ~ I(a^2)", data)
    runs = [og.lime(model, {"a": 1.0}, width=0.1, threads=threads) for threads in (1, 2, 1, 2)]
    assert all(run.to_dict() == runs[0].to_dict() for run in runs)
    assert runs[0].table().slope["a"] == pytest.approx(2, abs=0.1)
    bottom = og.lime(model, {"a": 0.0})
    assert (status(runs[0], "Local fit"), status(bottom, "Local fit")) == ("ok", "failed")
    assert bottom.misfit > 0.1


def test_lime_errors_match_the_spread_over_seeds():
    model = og.forest("y ~ .", line(), trees=5)
    tables = [og.lime(model, 0, draws=400, seed=seed).table().loc["a"] for seed in range(40)]
    assert np.std([t.effect for t in tables]) == pytest.approx(np.mean([t.std_error for t in tables]), rel=0.35)


def test_importance_matches_theory():
    """Shuffling x raises a linear model's squared error by twice the variance of its term."""
    data = line(4000)
    exact = og.equation({"(Intercept)": 0, "a": 3, "b": 0, "gv": 2}, levels={"g": ["u", "v"]})
    for found in (og.importance(og.lm("y ~ .", data)), og.importance(exact, new=data)):
        table = found.table()
        assert (abs(table.importance - pd.Series({"a": 18, "g": 2, "b": 0})) <= 3 * table.std_error + 0.01).all()
        assert list(table.index) == ["a", "g", "b"]


def test_importance_does_not_favour_ids():
    i = np.arange(60)
    data = pd.DataFrame({"g": i % 2, "id": 37 * i % 61, "y": (i % 2) ^ (i % 5 == 0)})
    table = og.importance(og.forest("y ~ g + id", data, trees=50)).table()
    assert table.lower["g"] > max(table.upper["id"], 0)


def test_importance_covers_every_column_and_notices_training_rows():
    data = line()
    model = og.tree("y ~ .", data.head(300), leaves=2)
    assert og.importance(model).importance[["b", "g"]].tolist() == [0, 0]
    assert status(og.importance(model, new=data.head(300)), "Held out") == "failed"
    assert status(og.importance(model, new=data.tail(100)), "Held out") == "ok"
    assert og.importance(model, threads=1).table().equals(og.importance(model, threads=2).table())
    assert not og.importance(model, seed=1).table().equals(og.importance(model).table())


def test_partial_dependence_matches_its_definition():
    data = dataset("iris")
    model = og.knn("Species ~ .", data, k=9)
    found = og.partial_dependence(model, "Petal.Width", values=[0.5, 1.5], of="versicolor")
    expected = [model.predict_proba(data.assign(**{"Petal.Width": v})).versicolor.mean() for v in (0.5, 1.5)]
    np.testing.assert_allclose(found.table().prediction, expected)
    np.testing.assert_allclose(found.individual.mean(), expected)
    assert status(found, "Separate columns") == "caution"


def test_partial_dependence_notices_an_effect_that_cancels():
    data = line().assign(y=lambda d: d.a * d.b + d.y / 100)
    assert status(og.partial_dependence(og.lm("y ~ a * b", data), "a"), "Rows alike") == "caution"
    assert status(og.partial_dependence(og.lm("y ~ a + b", data), "a"), "Rows alike") == "ok"


@pytest.mark.parametrize("family", ["lasso", "stepwise", "tree", "knn", "svm", "naive_bayes", "lda", "perceptron"])
def test_every_family_is_explained(family, tmp_path):
    data = line(80).assign(y=lambda d: d.y > 1, flag=lambda d: d.b > 0)
    data = data.assign(day=pd.date_range("2020-01-01", periods=80))
    options = {"svm": {"cost": 1, "gamma": 0.2}, "lasso": {"penalty": 0.05}}.get(family, {})
    model = getattr(og, family)("y ~ .", data, **options)
    model.save(tmp_path / "m.ogive")
    loaded, polars = og.load(tmp_path / "m.ogive"), pl.from_pandas(data)
    for call in (
        lambda m, **rows: og.shap(m, data.iloc[3], **rows),
        lambda m, **rows: og.lime(m, data.iloc[3], draws=300, **rows),
        lambda m, **rows: og.importance(m, folds=2, **rows),
        lambda m, **rows: og.partial_dependence(m, "a", **rows),
    ):
        found = call(model)
        pd.testing.assert_frame_equal(found.table(), call(loaded, data=polars).table())
        assert found.method in str(found)
        assert found.working(latex=True)
        assert json.dumps(found.to_dict(), allow_nan=False)
        assert family != "tree" or found.plot()._repr_png_()


def test_refusals():
    data = line(50)
    model = og.lm("y ~ a + g", data)
    for call in (
        lambda: og.lime(model, data),
        lambda: og.lime(model, 50),
        lambda: og.lime(model, {"a": np.nan, "g": "u"}),
        lambda: og.lime(model, 0, width=0),
        lambda: og.lime(model, 0, of="u"),
        lambda: og.importance(model, metric="brier"),
        lambda: og.importance(model, new=data, folds=3),
        lambda: og.importance(model, new=data.drop(columns="y")),
        lambda: og.importance(og.lm("y ~ 1", data)),
        lambda: og.partial_dependence(model, "b"),
        lambda: og.partial_dependence(model, "g", values=["w"]),
        lambda: og.partial_dependence(model, "a", values=["text"]),
        lambda: og.partial_dependence(model, "a", values=[]),
        lambda: og.partial_dependence(model, "a", data=data.head(1)),
    ):
        with pytest.raises(og.OgiveError):
            call()


def test_importance_reads_rows_and_folds_as_the_judging_calls_do():
    data = dataset("mtcars")
    model = og.logistic("am ~ factor(gear > 3) + vs", data, firth=True)
    own = og.importance(model, new=data.assign(am=data.am == 1))
    assert status(own, "Held out") == "failed"
    pd.testing.assert_frame_equal(own.table(), og.importance(model, new=data).table())
    labels = np.arange(32) % 4
    given = og.importance(model, folds=labels)
    assert given.refits == 4
    pd.testing.assert_frame_equal(given.table(), og.importance(model, data.assign(part=labels), folds="part").table())
