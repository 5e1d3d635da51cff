"""`og.svm` as a model: tuning, probabilities, what it says, and what it refuses."""

import dataclasses
import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, SVR

import ogive as og
from ogive.models.svm import calibration

from support import dataset

PIMA, IRIS, CARS = dataset("Pima.tr"), dataset("iris"), dataset("mtcars")
FITS = {
    "two classes": ("type ~ .", PIMA, {"cost": [0.3, 3], "gamma": [0.02, 0.1]}),
    "boundary": ("type ~ glu + bmi", PIMA, {"kernel": "linear", "cost": 1, "event": "No"}),
    "many classes": ("Species ~ .", IRIS, {"kernel": "poly", "cost": 1, "gamma": 0.2, "degree": 3, "coef0": 1}),
    "votes": ("Species ~ .", IRIS, {"kernel": "linear", "cost": 1, "probability": False}),
    "curve": ("mpg ~ wt", CARS, {"cost": [1, 10], "gamma": 0.5}),
    "number": ("mpg ~ wt + factor(cyl)", CARS, {"kernel": "sigmoid", "cost": 1, "gamma": 0.1}),
}


def fitted(name, data=None, **changes):
    formula, own, options = FITS[name]
    return og.svm(formula, own if data is None else data, **{**options, **changes})


def answers(model, data):
    return (model.predict_proba if model.calibrated else model.decision_function if model.classes else model.predict)(
        data
    )


def check(model, name):
    return next(check for check in model.checks if check.name == name)


@pytest.mark.parametrize("target", ["type", "bmi"])
def test_cv_scales_inside_each_fold(target):
    x, y, folds = PIMA.drop(columns=["type", "bmi"]), PIMA[target], np.arange(200) % 4
    model = og.svm(f"{target} ~ .", x.assign(**{target: y}), cost=[10, 0.5], gamma=[0.05, 0.5], folds=folds)
    for cost, gamma, error, _ in model.cv.itertuples(index=False):
        losses = []
        for fold in range(4):
            train = folds != fold
            rows = (x - x[train].mean()) / x[train].std()
            if target == "type":
                losses += list(SVC(C=cost, gamma=gamma).fit(rows[train], y[train]).predict(rows[~train]) != y[~train])
            else:
                z = (y - y[train].mean()) / y[train].std()
                guess = SVR(C=cost, gamma=gamma).fit(rows[train], z[train]).predict(rows[~train])
                losses += list(((guess - z[~train]) * y[train].std()) ** 2)
        assert error == pytest.approx(np.mean(losses), rel=1e-3)  # Both solvers stop at 1e-3.
    assert [model.cost, model.gamma] == list(model.cv.loc[model.cv.error.idxmin(), ["cost", "gamma"]])


def test_groups_stay_out_of_their_own_folds():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"a": rng.normal(size=40), "b": rng.normal(size=40), "y": np.arange(40) % 2})
    data = people.loc[people.index.repeat(5)].reset_index(names="id")
    options = {"cost": 100, "gamma": 50}
    assert og.svm("y ~ a + b", data, **options).cv.error[0] < 0.05
    assert og.svm("y ~ a + b", data, group="id", **options).cv.error[0] > 0.3
    assert og.svm("y ~ a + b", data, time="id", **options).cv.error[0] > 0.3
    assert "Support vector" in str(og.svm("y ~ a + b", data.assign(site=data.id < 20), group="site", **options))


def test_frequency_equals_repeating_the_rows():
    counts = np.arange(200) % 3
    counted = fitted("two classes", PIMA.assign(k=counts), frequency="k")
    repeated = fitted("two classes", PIMA.loc[PIMA.index.repeat(counts)])
    pd.testing.assert_frame_equal(counted.predict_proba(PIMA), repeated.predict_proba(PIMA))
    assert counts[counted.support].all()


def test_a_rare_class_is_still_ranked():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    data["y"] = rng.random(400) < 0.25 * (data.a.abs() > 1)
    model = og.svm("y ~ .", data, cost=[0.01, 0.1], gamma=[0.001, 1])
    assert model.cv.error.nunique() == 1
    assert model.gamma == 1
    assert check(model, "Classes found").status == "caution"


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_probabilities_agree_with_labels_on_four_rows(kernel):
    data = pd.DataFrame({"x": [0, 1, 2, 10], "y": ["no", "no", "no", "yes"]})
    model, new = og.svm("y ~ x", data, kernel=kernel, cost=1), {"x": np.linspace(-5, 15, 81)}
    says_yes = model.predict(new) == "yes"
    assert says_yes.equals(model.predict_proba(new)["yes"] > 0.5)
    assert says_yes.equals(model.decision_function(new) > 0)
    assert check(model, "Calibration").status == "caution"


def test_probabilities_are_near_the_truth_and_follow_the_decision_value():
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"x": rng.normal(size=3000)})
    truth = special.expit(2 * data.x - 1)
    model = og.svm("y ~ x", data.assign(y=rng.random(3000) < truth), kernel="linear", cost=1, event=False)
    chance, decisions = model.predict_proba(data)[False], model.decision_function(data)
    assert np.abs(1 - chance - truth).mean() < 0.02
    assert (chance > 0.5).equals(decisions > 0)
    assert chance[decisions.argsort()].is_monotonic_increasing
    assert check(model, "Calibration").status == "ok"


def one_curve(decisions, is_second):
    return calibration.platt(decisions, is_second, np.zeros(len(decisions), int), 1)[0]


def test_platt_is_a_logistic_fit_to_smoothed_targets():
    rng = np.random.default_rng(0)
    f = rng.normal(size=60)
    y = f + rng.normal(size=60) > 0.5
    targets = np.where(y, (y.sum() + 1) / (y.sum() + 2), 1 / ((~y).sum() + 2))
    peer = LogisticRegression(C=1e12, tol=1e-10)
    peer.fit(np.tile(f, 2)[:, None], np.repeat([1, 0], 60), np.append(targets, 1 - targets))
    assert one_curve(f, y) == pytest.approx((peer.coef_[0, 0], peer.intercept_[0]), abs=1e-5)


def test_coupling_recovers_probabilities_whose_pairs_agree():
    shares = np.array([0.1, 0.5, 0.15, 0.25])
    odds = [[math.log(shares[b] / shares[a])] for a in range(4) for b in range(a + 1, 4)]
    np.testing.assert_allclose(calibration.chances(np.array(odds), np.tile([1.0, 0], (6, 1)), 4)[0], shares)


def test_slack_has_three_meanings():
    data = PIMA.assign(type=PIMA.type.mask(PIMA.index == 0)).set_index(PIMA.index + 500)
    model = fitted("boundary", data)
    used = data.iloc[1:]
    signed = model.decision_function(used) * np.where(used.type == "No", 1, -1)
    pd.testing.assert_series_equal(model.slack, (1 - signed).clip(lower=0), check_names=False, atol=1e-7)
    inside, wrong = signed.between(0, 1 - 1e-7).sum(), (model.predict(used) != used.type).sum()
    assert list(model.table().rows) == [199 - inside - wrong, inside, wrong]
    assert list(data.index[model.support]) == list(signed.index[signed < 1 + 1e-7])


@pytest.mark.parametrize("name", FITS)
def test_units_origin_order_and_constants_change_nothing(name):
    data = FITS[name][1]
    column = next(c for c in ("glu", "Sepal.Width", "wt") if c in data)
    expected = answers(fitted(name), data)
    for changed in (data[column] * 1e-9, data[column] * 1e9, data[column] + 1.7e9):
        other = data.assign(**{column: changed, "same": 0.1}).iloc[:, ::-1]
        # Folds are solved to 1e-3, and the calibration comes from them.
        np.testing.assert_allclose(answers(fitted(name, other), other), expected, atol=1e-3)


def test_threads_and_polars_give_the_same_numbers():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(2200, 3)), columns=list("abc"))
    data["y"] = data.a * data.b + rng.normal(size=2200) > 0
    one = og.svm("y ~ .", data, cost=1, gamma=0.3, folds=2, threads=1)
    three = og.svm("y ~ .", pl.from_pandas(data), cost=1, gamma=0.3, folds=2, threads=3)
    assert one.predict_proba(data).equals(three.predict_proba(data))


@pytest.mark.parametrize("name", FITS)
def test_describes_saves_and_loads(name, tmp_path):
    model, data = fitted(name), FITS[name][1]
    json.dumps(model.to_dict(), allow_nan=False)
    assert model.plot().axes[0].get_xlabel()
    assert "b = " in model.working()
    assert model.working(latex=True, row=3).startswith("\\begin")
    model.save(tmp_path / "svm.ogive")
    loaded = og.load(tmp_path / "svm.ogive")
    assert answers(loaded, data).equals(answers(model, data))
    assert str(loaded) == str(model)
    assert loaded.working(row=data.iloc[3]) == model.working(row=3)
    assert len(model.predict(data.head(0))) == 0
    assert answers(eval(model.call(), {"og": og, "data": data}), data).equals(answers(model, data))


@pytest.mark.parametrize("name", ["two classes", "boundary", "curve"])
def test_the_working_adds_up(name):
    lines = [line.split(" = ") for line in fitted(name).working(row=5).splitlines() if line.count(" = ") == 2]
    assert len(lines) >= 4
    for _, sum_, result in lines:
        assert eval(sum_, {"exp": math.exp, "logistic": special.expit}) == pytest.approx(float(result), abs=0.02)


@pytest.mark.parametrize("part", ["support", "owners", "weights", "vectors", "intercepts"])
def test_a_damaged_file_is_refused(part, tmp_path):
    model = fitted("many classes")
    model.save(tmp_path / "svm.ogive")
    model = og.load(tmp_path / "svm.ogive")
    machines = model.state.machines
    good = getattr(machines, part)
    for bad in (good[1:], good + 1000 if good.dtype.kind == "i" else good * np.nan):
        state = dataclasses.replace(model.state, machines=dataclasses.replace(machines, **{part: bad}))
        dataclasses.replace(model, state=state).save(tmp_path / "bad.ogive")
        with pytest.raises(og.ModelError, match="damaged"):
            og.load(tmp_path / "bad.ogive")


def test_missing_values_and_categories():
    data = PIMA.assign(glu=PIMA.glu.mask(PIMA.index % 50 == 0), band=np.where(PIMA.age > 30, "old", "young"))
    filled = data.fillna({"glu": data.glu.median()}).assign(band=(data.band == "young") * 1.0)
    expected = fitted("two classes", filled).decision_function()
    np.testing.assert_allclose(fitted("two classes", data).decision_function(), expected, atol=1e-6)
    dropping = fitted("two classes", data, missing="drop")
    assert dropping.decision_function(data).isna().equals(data.glu.isna())


@pytest.mark.parametrize(
    ("name", "formula", "data", "options"),
    [
        ("Overfitting", "type ~ .", PIMA, {"cost": 100, "gamma": 5}),
        ("Tuning grid", "Species ~ .", IRIS, {"cost": [0.001, 0.01], "kernel": "linear"}),
        ("Valid kernel", "type ~ .", PIMA, {"kernel": "sigmoid", "cost": 1, "gamma": 2, "coef0": 1}),
        ("Calibration", "Species ~ .", IRIS.head(105), {"cost": 1, "gamma": 0.2}),
        ("Outliers", "mpg ~ wt", CARS.assign(wt=CARS.wt.mask(CARS.index == 4, 3440)), {"cost": 1, "gamma": 1}),
    ],
)
def test_checks_notice_trouble_and_their_remedies_run(name, formula, data, options):
    found = check(og.svm(formula, data, **options), name)
    assert found.status == "caution"
    if found.remedy:
        assert eval(found.remedy, {"og": og, "data": data}).n == len(data)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1, 2], "y": ["a", "b"]},
        {"x": [1, 1, 1, 1], "y": list("aabb")},
        {"x": list("uuuu"), "y": [1.0, 2, 3, 5]},
        {"x": [1, 2, 3, 4, 5], "y": list("aabbc")},
        {"x": [1, 2, 3, 4], "y": [1e100, 3e100, 2e100, 5e100]},
    ],
)
def test_tiny_and_degenerate_tables(columns, kernel):
    model = og.svm("y ~ x", columns, kernel=kernel, cost=[1, 10])
    assert np.isfinite(answers(model, columns)).all(axis=None)
    assert "nan" not in f"{model}{model.working()}{model.working(row=0)}".lower()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("am ~ wt", {"kernel": "radial"}, "kernel='radial' is not known"),
        ("am ~ wt", {"cost": 0}, "cost=0 cannot"),
        ("am ~ wt", {"cost": [1, math.nan]}, "cost=nan cannot"),
        ("am ~ wt", {"gamma": "scale"}, "gamma='scale' cannot"),
        ("am ~ wt", {"gamma": []}, "is empty"),
        ("am ~ wt", {"kernel": "poly", "degree": 2.5}, "whole number"),
        ("am ~ wt", {"kernel": "poly", "degree": 20, "gamma": 1e6}, "too large"),
        ("am ~ wt", {"kernel": "sigmoid", "cost": math.inf}, "no hard margin"),
        ("am ~ wt", {"epsilon": 0.1}, "numeric response"),
        ("am ~ 1", {}, "needs a predictor"),
        ("mpg ~ wt", {"cost": math.inf}, "is a number"),
        ("I(wt > 0) ~ mpg", {}, "nothing to predict"),
    ],
)
def test_bad_input_names_its_cause(formula, options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.svm(formula, CARS, **options)


def test_what_a_model_does_not_have_is_refused():
    with pytest.warns(og.OgiveWarning, match="no use for gamma="):
        fitted("votes", gamma=1)
    with pytest.raises(og.ModelError, match="probability=False"):
        fitted("votes").predict_proba(IRIS)
    with pytest.raises(og.ModelError, match="no boundary"):
        fitted("curve").decision_function(CARS)
    with pytest.raises(og.ModelError, match="Only a linear kernel"):
        _ = fitted("curve").w
    with pytest.raises(og.DataError, match="row 1 is so extreme"):
        fitted("many classes").predict(IRIS.assign(**{"Petal.Width": 1e130}))


def test_rounding_in_the_decision_values_is_not_calibrated():
    y = np.arange(40) % 4 == 0
    slope, intercept = one_curve(1e-7 * y - 1, y)
    assert slope == 0
    assert special.expit(intercept) == pytest.approx(0.25, abs=0.01)


def test_many_classes_are_decided_alike_one_row_at_a_time():
    data = IRIS.assign(band=pd.qcut(IRIS["Petal.Length"], 8, labels=False).astype(str))
    model = og.svm("band ~ Sepal.Length + Petal.Width", data, cost=1, gamma=0.5, probability=False)
    np.testing.assert_allclose(model.decision_function(data[70:71]), model.decision_function(data)[70:71], atol=1e-12)


def test_each_machine_is_calibrated_on_its_own_two_classes():
    rng = np.random.default_rng(1)
    y = np.arange(90) % 3
    own = rng.normal(size=(90, 4)) + np.sign(y[:, None] - np.arange(4)) * [0.5, 1, 2, 0]
    own[np.arange(90), y] = np.nan
    for (first, second), curve in zip(calibration.pairs_of(4), calibration.fit_curves(own, y, 4), strict=True):
        decisions = np.append(own[y == first, second], own[y == second, first])
        alone = one_curve(decisions, np.arange(60) >= 30) if second < 3 else calibration.UNCALIBRATED
        np.testing.assert_allclose(curve, alone, atol=1e-9)
