"""What must hold of every model, whatever its family."""

import functools
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og

pytestmark = pytest.mark.filterwarnings("ignore:Extrapolating")

FOREST = functools.partial(og.forest, trees=30)
LASSO, RIDGE = (functools.partial(call, points=12, folds=4) for call in (og.lasso, og.ridge))
CALLS = {"lasso": LASSO, "ridge": RIDGE, "tree": og.tree, "forest": FOREST, "stepwise": og.stepwise, "glm": og.glm}
CALLS |= {
    "additive": og.additive,
    "knn": functools.partial(og.knn, k=7),
    "svm": functools.partial(og.svm, cost=1, gamma=0.2),
}
FITS = {f"{name} {target}": (call, target) for name, call in CALLS.items() for target in ("amount", "answer", "grade")}
FITS |= {f"{call.__name__} grade": (call, "grade") for call in (og.naive_bayes, og.lda, og.qda)}
FITS["poisson"] = (functools.partial(og.glm, family="poisson"), "visits")
every_model = pytest.mark.parametrize("name", FITS)


@functools.cache
def table():
    generator, n = np.random.default_rng(3), 150
    x, z = generator.normal(size=(2, n)).round(3)
    wood = generator.choice(["ash", "elm", "yew"], n)
    signal = x - 0.5 * z + (wood == "elm")
    columns = {
        "x": x,
        "z": np.where(generator.random(n) < 0.08, np.nan, z),
        "wood": wood,
        "amount": signal + generator.normal(size=n),
        "answer": np.where(signal + generator.logistic(size=n) > 0, "yes", "no"),
        "grade": np.array(list("abc"))[np.digitize(signal + generator.normal(size=n), [-0.4, 1])],
        "visits": generator.poisson(np.exp(signal / 3)),
    }
    return pd.DataFrame(columns, index=np.arange(n)[::-1] // 2)


def fit(name, data=None, **options):
    call, target = FITS[name]
    return call(f"{target} ~ x + z + wood", table() if data is None else data, **options)


fitted = functools.cache(fit)


def estimates(model, data=None):
    data = table() if data is None else data
    return np.asarray(model.predict_proba(data) if model.classes else model.predict(data))


@every_model
def test_every_member_of_the_protocol_answers(name):
    model = fitted(name)

    assert model.method in str(model)
    assert model.method in model._repr_html_()
    assert model.n + model.dropped == 150
    assert {check.status for check in model.checks} <= {"ok", "caution", "failed", "assumed"}
    assert json.loads(json.dumps(model.to_dict(), allow_nan=False))["conclusion"] == model.conclusion
    assert len(model.table())
    assert model.plot().axes
    assert "=" in model.working(row=0)
    assert model.working(latex=True).startswith(r"\begin{aligned}")
    assert model.predict(table()).index.equals(table().index)


@every_model
def test_a_saved_model_says_and_predicts_the_same(name, tmp_path):
    model = fitted(name)
    model.save(tmp_path / "model.ogive")
    loaded = og.load(tmp_path / "model.ogive")

    assert str(loaded) == str(model)
    pd.testing.assert_frame_equal(loaded.predict_with_notes(table()), model.predict_with_notes(table()))
    np.testing.assert_array_equal(estimates(loaded.refit(table())), estimates(model))


@every_model
def test_frequency_equals_repeating_the_rows(name):
    counts = np.arange(150) % 3
    repeated = table().iloc[np.repeat(np.arange(150), counts)]
    model = fit(name, table().assign(count=counts), frequency="count")

    assert model.n + model.dropped == 150
    np.testing.assert_array_equal(estimates(model), estimates(fit(name, repeated)))


@every_model
def test_new_rows_are_matched_by_name_and_level(name):
    model, rows = fitted(name), table().dropna().head(8)
    oak = rows.assign(wood="oak")

    untidy = rows.assign(wood=rows["wood"].str.title() + " ", x=rows["x"].astype(str), extra=1).iloc[:, ::-1]
    assert_allclose(estimates(model, untidy), estimates(model, rows), rtol=1e-12)
    with pytest.raises(og.DataError, match=r"wood holds 'oak'"):
        model.predict(oak)
    with pytest.raises(og.DataError, match="needs 'x'"):
        model.predict(rows.drop(columns="x"))
    pd.testing.assert_series_equal(model.predict(oak, unseen="missing"), model.predict(rows.assign(wood=None)))
    assert model.predict(rows[:0]).empty


@every_model
def test_later_edits_to_the_frame_do_not_reach_the_model(name):
    data = table().copy()
    model = fit(name, data)
    pd.testing.assert_frame_equal(data, table())
    data.iloc[:, 0] = 0.0
    assert model.checks == fitted(name).checks


@pytest.mark.parametrize("name", ["lasso amount", "tree amount", "forest amount", "knn amount"])
def test_groups_keep_a_model_from_scoring_by_recognising_them(name):
    generator = np.random.default_rng(0)
    unit = np.repeat(np.arange(25), 6)
    x, y = generator.normal(size=(2, 25))[:, unit] + generator.normal(size=(2, 150)) / 100
    data = pd.DataFrame({"x": x, "z": x**2, "wood": unit.astype(str), "amount": y, "unit": unit})

    assert fit(name, data).performance.gain.value > 0.4
    assert fit(name, data, group="unit").performance.gain.value < 0.15


@pytest.mark.parametrize("call", [FOREST, og.tree, LASSO])
def test_prediction_intervals_cover_where_errors_are_small_and_where_they_are_large(call):
    generator = np.random.default_rng(1)
    x = generator.uniform(1, 5, 8000)
    data = pd.DataFrame({"x": x, "z": generator.normal(size=8000), "y": 10 * x + x * generator.normal(size=8000)})
    new = data[2000:]
    bounds = call("y ~ x + z", data[:2000]).predict(new, interval="prediction", level=0.9)
    covered = new["y"].between(bounds["lower"], bounds["upper"])

    # With 2,000 rows to set it and 6,000 to judge it, coverage has a standard error of 0.008.
    assert covered.mean() == pytest.approx(0.9, abs=0.025)
    assert covered.groupby(new["x"] > 3).mean().tolist() == pytest.approx([0.9, 0.9], abs=0.04)


def test_users_text_stays_text():
    name, level = "<b>$x$\x1b[2J", "<script>$\\frac$"
    data = table().rename(columns={"x": name}).replace({"wood": {"elm": level}})
    for call in (og.lm, og.tree):
        model = call(f"amount ~ `{name}` + wood", data)
        assert "\x1b" not in str(model) + model.working()
        assert "<b>$" not in model._repr_html_()
        assert "<script>" not in model._repr_html_()
        assert model.plot()._repr_png_()


def test_a_fold_column_stays_out_of_the_dot_in_every_subset():
    x = np.random.default_rng(0).normal(size=(2, 60))
    data = pd.DataFrame({"x": x[0], "y": x[0] + x[1], "fold": np.arange(60) % 3})
    sample = og.lasso("y ~ .", data, folds="fold").sample

    assert list(sample.subset(np.arange(50)).subset(np.arange(40)).design.inputs) == ["x"]


def test_the_manual_names_the_hooks_that_there_are():
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    tables = page.partition("A family must provide:")[2].partition("\n## ")[0].split("It may provide:")
    required, optional = (set(re.findall(r"\w+", " ".join(re.findall(r"^\| (`.*?) \|", own, re.M)))) for own in tables)

    assert required == og.Model.__abstractmethods__
    assert optional
    assert optional <= set(dir(og.Model)) - required
