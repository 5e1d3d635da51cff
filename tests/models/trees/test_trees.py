"""The split finder against brute force, and what trees and forests promise beyond R's."""

import itertools
import math
import random

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import ogive as og
from ogive.core.seeds import stream
from ogive.models.trees import bagging, nodes

from support import dataset, reference


def deviance(y):
    if y.dtype.kind == "f":
        return ((y - y.mean()) ** 2).sum()
    counts = np.unique_counts(y)[1]
    return -2 * special.xlogy(counts, counts / len(y)).sum()


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("seed", range(8))
def test_the_first_split_is_the_best_of_all(classes, seed):
    generator = np.random.default_rng(seed)
    x = np.where(generator.random(80) < 0.2, np.nan, generator.integers(12, size=80))
    level = generator.choice(np.array(["a", "b", "c", "d", "e", None]), 80)
    y = generator.choice(list("pqrs"[:classes]), 80) if classes else generator.normal(size=80)
    sides = [(x < cut) | (np.isnan(x) & missing) for cut in range(13) for missing in (False, True)]
    sides += [
        pd.Series(level).fillna("f").isin(s).to_numpy() for k in (1, 2, 3) for s in itertools.combinations("abcdef", k)
    ]

    model = og.tree("y ~ x + level", {"x": x, "level": level, "y": y}, leaves=math.inf, min_leaf=1)

    best = min(deviance(y[left]) + deviance(y[~left]) for left in sides if 0 < left.sum() < 80)
    assert model.state.deviances[1:3].sum() == pytest.approx(best)


def test_training_rows_reach_the_leaves_that_they_were_grown_into():
    data = dataset("credit_data")
    model = og.tree("Amount ~ .", data, leaves=math.inf)
    assert ((data["Amount"] - model.predict(data)) ** 2).sum() == pytest.approx(model.deviance)
    assert model.cv["training"].iloc[-1] == pytest.approx(model.deviance)


def test_a_value_at_the_cut_goes_right_and_a_missing_one_with_the_larger_child():
    model = og.tree("y ~ x", {"x": [1.0] * 6 + [2.0] * 5, "y": [0.0] * 6 + [1.0] * 5}, leaves=2, task="regression")
    assert model.predict({"x": [1.4999, 1.5, np.nan]}).tolist() == [0, 1, 0]
    assert model.path({"x": 1.5}) == ["x >= 1.5"]


@pytest.mark.parametrize("n", [600, 30_000])
def test_cross_validation_finds_the_true_leaves(n):
    generator = np.random.default_rng(0)
    a, b, c = generator.uniform(size=(3, n))
    truth = 3.0 * (a > 0.3) * (b > 0.6) + (a > 0.3)
    model = og.tree("y ~ .", {"a": a, "b": b, "c": c, "y": truth + generator.normal(size=n) / 2}, rule="1se")

    # Greedy growth splits on b first, and so needs four leaves. A cut a hair off the true one may add a fifth.
    assert model.leaves in (4, 5)
    assert np.mean((model.predict() - truth) ** 2) < 0.02


def test_cross_validated_errors_of_the_root_and_the_whole_tree_match_refitting():
    data, folds = dataset("diabetes"), np.arange(442) % 4
    cv = og.tree("y ~ bmi + s5", data, folds=folds, min_leaf=30).cv
    for leaves, error in ((1, cv["error"].iloc[0]), (math.inf, cv["error"].iloc[-1])):
        fits = [og.tree("y ~ bmi + s5", data[folds != k], leaves=leaves, min_leaf=30) for k in range(4)]
        predicted = pd.concat([fit.predict(data[folds == k]) for k, fit in enumerate(fits)])
        assert error == pytest.approx(((data["y"] - predicted) ** 2).mean())


def test_rules_merge_a_columns_conditions_and_lead_with_the_highest_leaf():
    rules = og.tree("log(Salary) ~ Years + Hits", dataset("Hitters"), leaves=4).rules()
    assert rules["rule"].tolist() == [
        "Years >= 4.5 and Hits >= 117.5",
        "Years >= 4.5 and Hits < 117.5",
        "3.5 <= Years < 4.5",
        "Years < 3.5",
    ]


@pytest.mark.parametrize("target", ["Status", "Home", "Amount"])
def test_our_printout_reads_back_with_its_missing_values(target):
    data = dataset("credit_data").rename(columns={"Income": "net income"})
    model = og.tree(f"{target} ~ .", data, leaves=12)
    again = og.read_tree(model.printout(), classes=model.classes or None)
    estimates = type(model).predict_proba if model.classes else type(model).predict

    assert_allclose(estimates(again, data), estimates(model, data), rtol=1e-3, atol=1e-4)
    assert f"{again.leaves} leaves" in str(again)


@pytest.mark.parametrize(
    "values",
    [
        ["(0,10]", "(10,20]", "[20,30)", "none"],
        ["Paris, TX", "a: b", "<5", "x"],
        ["1,000", "2,000", "(", "3,000)"],
        pd.date_range("2020-01-01", periods=4, freq="12min"),
        [42.000011, 42.000013, 42.000015, 42.000017],
        [1.7e9, 1.7e9 + 1, 1.7e9 + 2, 1.7e9 + 3],
    ],
)
def test_awkward_splits_read_back(values):
    data = pd.DataFrame({"at: x": np.repeat(values, 5), "y": np.repeat([1.0, 2, 8, 9], 5)})
    printed = og.tree("y ~ .", data, leaves=4).printout()
    again = og.read_tree(printed)
    assert_allclose(again.predict(data), data["y"])
    assert again.printout() == printed


def test_a_large_cut_is_printed_as_r_does_where_that_is_close_enough():
    model = og.tree("y ~ x", {"x": [1e7] * 5 + [3.52e7] * 5, "y": range(10)}, leaves=2)
    assert "x < 2.26e+07 " in model.printout()


def test_a_level_that_a_printout_lacks_is_refused_only_where_it_is_needed():
    model = og.read_tree(
        "1) root 30 9 2\n2) x < 1 10 1 1 *\n3) x > 1 20 4 2.5\n6) factor(g): a 10 1 2 *\n7) factor(g): b 10 1 3 *"
    )
    assert model.predict({"x": [0, 2], "g": ["c", "b"]}).tolist() == [1, 3]
    with pytest.raises(og.DataError, match="'c'"):
        model.predict({"x": [2], "g": ["c"]})


def test_a_small_table_has_every_subset_of_levels_tried_for_many_classes():
    for seed in range(10):
        level, y = np.random.default_rng(seed).integers([[10], [6]], size=(2, 60))
        model = og.tree("factor(y) ~ factor(level)", {"level": level, "y": y}, leaves=math.inf, min_leaf=1)
        sides = ((pattern >> level) & 1 > 0 for pattern in range(1, 512))
        best = min(deviance(y[left]) + deviance(y[~left]) for left in sides if 0 < left.sum() < 60)
        assert model.state.deviances[1:3].sum() == pytest.approx(best)


def test_rounding_does_not_move_a_value_across_a_cut():
    model = og.tree("y ~ x", {"x": [0.1] * 5 + [0.2] * 5, "y": range(10)}, leaves=2)
    assert model.path({"x": 0.15}) == ["x >= 0.15"]

    data = dataset("mtcars")
    usual = og.forest("mpg ~ wt + qsec + drat", data, trees=50).predict()
    for changed in (data.assign(drat=data["drat"] * 1e-9, wt=data["wt"] * 1e9), data.assign(drat=data["drat"] + 1.7e9)):
        assert_allclose(og.forest("mpg ~ wt + qsec + drat", changed, trees=50).predict(), usual)


def test_a_spoilt_printout_is_refused_or_still_a_tree():
    lines, generator, refused = reference("tree", "penguins")["print"], random.Random(0), 0
    for _ in range(400):
        spoilt = list(lines)
        at = generator.randrange(3, len(lines))
        cut = generator.randrange(len(lines[at]))
        spoilt[at] = (
            lines[at][:cut]
            + generator.choice(["", "(", "-", "9e999", ":", "<", "*"])
            + lines[at][cut + generator.randrange(5) :]
        )
        try:
            assert og.read_tree("\n".join(spoilt)).printout()
        except og.OgiveError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("as_text", [False, True])
def test_importance_does_not_favour_an_id(as_text):
    i = np.arange(60)
    data = pd.DataFrame({"g": i % 2, "id": 37 * i % 61, "y": (i % 2) ^ (i % 5 == 0)})
    importance = og.forest("y ~ g + id", data.astype({"id": str}) if as_text else data).importance
    assert importance["g"] > 4 * abs(importance["id"])


@pytest.mark.parametrize(("table", "target"), [("diabetes", "y"), ("Sonar", "Class"), ("iris", "Species")])
def test_out_of_bag_loss_is_as_good_as_scikit_learns(table, target):
    data = dataset(table)
    model = og.forest(f"{target} ~ .", data, trees=300)
    kind = RandomForestClassifier if model.classes else RandomForestRegressor
    peer = kind(300, max_features=model.candidates, oob_score=True, random_state=0).fit(
        data.drop(columns=target), data[target]
    )
    truth = pd.get_dummies(data[target]).to_numpy() if model.classes else data[target]
    theirs = peer.oob_decision_function_ if model.classes else peer.oob_prediction_

    # Two forests differ by chance alone by a few percent on tables this small.
    assert np.sum((truth - model.held_out.estimates) ** 2) == pytest.approx(np.sum((truth - theirs) ** 2), rel=0.08)


def test_a_grid_is_compared_out_of_bag():
    model = og.forest("y ~ .", dataset("diabetes"), trees=60, candidates=[1, 4], min_leaf=[3, 150])
    assert (model.min_leaf, len(model.cv)) == (3, 4)
    assert model.oob_error == pytest.approx(model.cv["error"].min())


@pytest.mark.parametrize(
    "options", [{"trees": 0}, {"candidates": 99}, {"min_leaf": 0.5}, {"missing": "zero"}, {"seed": -1}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(og.ModelError, match=next(iter(options))):
        og.forest("y ~ .", dataset("diabetes"), **options)


@pytest.mark.parametrize("formula", ["amount ~ x + z + w + g", "grade ~ x + z + w + g", "amount ~ x + z + w"])
def test_many_rows_at_once_reach_the_leaves_that_a_few_at_a_time_do(formula):
    generator, n = np.random.default_rng(0), 4000
    x, z = generator.integers(-3, 4, (2, n)) * np.array([[1.0], [-1e-200]])
    data = pd.DataFrame({"x": x, "z": z * 1e100, "w": generator.normal(size=n), "g": generator.integers(63, size=n)})
    data = data.assign(amount=x + data["g"] % 5 + data["w"], g=data["g"].astype(str))
    data["grade"] = pd.cut(data["amount"], 3).astype(str)
    data[["x", "g"]] = data[["x", "g"]].mask(generator.random((n, 2)) < 0.1)
    model = og.forest(formula, data[:600], trees=10)
    # Values exactly at the cuts, and gaps in a column that had none.
    new = data.assign(
        x=data["x"] + 0.5, z=data["z"].mask(data["w"] > 1), w=np.resize(model.state.grove.cuts, n).clip(-9, 9)
    )
    predict = model.predict_proba if model.classes else model.predict

    np.testing.assert_array_equal(predict(new), pd.concat([predict(new[k : k + 400]) for k in range(0, n, 400)]))
    assert vars(model)["_packed"] is not None


@pytest.mark.parametrize("formula", ["mpg ~ poly(wt, 2) + hp + factor(cyl)", "factor(gear) ~ wt + hp + factor(cyl)"])
def test_importance_is_the_rise_from_routing_shuffled_rows_afresh(formula):
    model = og.forest(formula, dataset("mtcars"), trees=20)
    sample, grove = model.sample, model.state.grove
    x = nodes.block_of(nodes.plain_columns(model.design, sample.features), slice(None))
    owners, rises = np.array([v for v, _ in nodes.split_columns(model.design)]), np.zeros((20, 3))
    truth = np.eye(3)[sample.y] if model.classes else sample.y[:, None]
    for t, v in np.ndindex(rises.shape):
        rows = stream(0, "importance", t).permutation(bagging.Bags(sample, 20).left_out(t))
        own = x[:, rows]
        shuffled = np.where((owners == v)[:, None], np.roll(own, 1, axis=1), own)
        before, after = (np.sum((grove.of_tree(t, each.copy()) - truth[rows]) ** 2) for each in (own, shuffled))
        rises[t, v] = (after - before) / len(rows) / (2 if model.classes else 1)

    np.testing.assert_allclose(model.importance, np.sort(rises.mean(axis=0))[::-1], rtol=1e-10)
