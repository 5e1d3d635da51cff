import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.models.trees import bagging, nodes

from support import dataset

NAMES = ["a", "b", "g", "c"]


def made(n=150, seed=0, holes=False):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"a": rng.normal(size=n), "b": rng.uniform(1, 3, n), "g": rng.choice(list("pqrst"), n)}).assign(
        c=rng.normal(size=n)
    )
    y = data.a * data.b + 2 * data.g.isin(["q", "t"]) * (1 + (data.c > 0) * data.a) + rng.normal(size=n)
    data = data.mask(rng.random(data.shape) < 0.15 * holes)
    kinds = pd.qcut(y, 3, labels=["lo", "mid", "hi"]).astype(str)
    return data.assign(y=y, two=np.where(y > 1, "yes", "no"), three=kinds, k=rng.poisson(2, n))


def shapley(worth, names):
    """The definition: each name's gain, averaged over every order."""
    subsets = (s for k in range(len(names) + 1) for s in itertools.combinations(names, k))
    table, values = {frozenset(s): worth(s) for s in subsets}, dict.fromkeys(names, 0.0)
    for order in itertools.permutations(names):
        for j, name in enumerate(order):
            values[name] += table[frozenset(order[: j + 1])] - table[frozenset(order[:j])]
    return np.array(list(values.values())) / math.factorial(len(names)), table[frozenset()]


def against(predict, row, background, names):
    return shapley(lambda known: predict(background.assign(**{n: row[n] for n in known})).mean(), names)


def predictor(model, of):
    return model.predict if of is None else lambda new: model.predict_proba(new)[of]


@pytest.mark.parametrize(("target", "of"), [("y", None), ("two", "no"), ("two", "yes"), ("three", "mid")])
@pytest.mark.parametrize("family", ["tree", "forest"])
def test_trees_against_a_background_match_brute_force(family, target, of):
    data = made(holes=True)
    options = {"leaves": 20, "min_leaf": 2} if family == "tree" else {"trees": 5}
    model = getattr(og, family)(f"{target} ~ a + log(b) + I(a^2) + g + c", data, **options)
    found = og.shap(model, data.head(70), data.tail(70), of=of)
    for row in (0, 1, 69):
        values, base = against(predictor(model, of), data.iloc[row], data.tail(70), NAMES)
        np.testing.assert_allclose(found.values[NAMES].iloc[row], values, atol=1e-12)
        assert found.base == pytest.approx(base, abs=1e-12)


def expected_by_path(tree, leaf_values, x, counts, row, known):
    """Follow the row at known columns, and otherwise go both ways as the training rows did."""
    parents = {child + k: node for node, child in enumerate(tree.links[:, 1]) if child for k in (0, 1)}
    covers = np.bincount(tree.leaves_of(x), counts, len(tree.links)).astype(float)
    for node in sorted(parents, reverse=True):
        covers[parents[node]] += covers[node]

    def walk(node):
        code, first = tree.links[node]
        if not first:
            return leaf_values(node)
        if code >> 2 not in known:
            return sum(covers[k] * walk(k) for k in (first, first + 1)) / covers[node]
        links = np.array([[code, 1], [0, 0], [0, 0]], np.int32)
        stump = nodes.Nodes(links, np.full(3, tree.cuts[node]), tree.subsets)
        return walk(first - 1 + stump.leaves_of(x, np.array([row]))[0])

    return walk(0)


def test_paths_match_brute_force():
    data, formula = made(holes=True), "y ~ a + b + g + c"
    tree, forest = og.tree(formula, data, leaves=25, min_leaf=2), og.forest(formula, data, trees=3)
    x, bags = bagging._matrix(forest.sample), bagging.Bags(forest.sample, 3)

    def of_tree(row, known):
        return expected_by_path(tree.state.nodes, lambda n: tree.state.values[n, 0], x, None, row, known)

    def of_member(t, row, known):
        own, leaves = forest.state.grove.tree(t)
        return expected_by_path(own, lambda n: leaves[own.links[n, 0], 0], x, bags.counts(t), row, known)

    def of_forest(row, known):
        return np.mean([of_member(t, row, known) for t in range(3)])

    for model, worth in ((tree, of_tree), (forest, of_forest)):
        found = og.shap(model)
        for row in (0, 1, 2, 149):
            values, base = shapley(lambda known, row=row, worth=worth: worth(row, known), range(4))
            np.testing.assert_allclose(found.values.iloc[row], values, atol=1e-12)
            assert found.base == pytest.approx(base, abs=1e-12)


@pytest.mark.parametrize("background", [None, 30])
def test_deep_forests_add_up_at_any_thread_count(background):
    data = dataset("credit_data")
    model, new = og.forest("Status ~ .", data, trees=12, event="bad"), data.head(250)
    found, alone = (og.shap(model, new, background and data.tail(background), threads=t) for t in (2, 1))
    assert new.isna().any(axis=None)
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), model.predict_proba(new)["bad"], atol=1e-12)
    assert found.values.equals(alone.values)


def test_many_levels_and_columns_add_up():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(900, 40))).add_prefix("x").assign(g=rng.integers(150, size=900))
    data = data.assign(y=np.sin(data.g) * 3 + data.x0 + 1.7e9)
    model = og.forest("y ~ . - g + factor(g)", data, trees=4)
    for found in (og.shap(model, data.head(20)), og.shap(model, data.head(20), data.tail(5))):
        np.testing.assert_allclose(found.base + found.values.sum(axis=1), model.predict(data.head(20)), rtol=1e-14)
        assert found.table().index[0] == "g"


def centred_log(model, new):
    logs = np.log(model.predict_proba(new))
    return logs["mid"] - logs.mean(axis=1)


def log_odds(model, new):
    return np.log(model.predict_proba(new).eval("no / yes"))


@pytest.mark.filterwarnings("ignore:Extrapolating")
@pytest.mark.parametrize(
    ("fit", "link", "of"),
    [
        (lambda d: og.lm("y ~ a * b * g + poly(c, 2)", d), None, None),
        (lambda d: og.lm("y ~ 0 + g:I(a / b) + a:c", d), None, None),
        (lambda d: og.ridge("y ~ a * g + b + c", made(holes=True), penalty=0.1), None, None),
        (
            lambda d: og.glm("k ~ a * g + c + offset(log(b))", d, family="poisson"),
            lambda m, n: np.log(m.predict(n)),
            None,
        ),
        (lambda d: og.logistic("two ~ a + b + c + g", d, event="no"), log_odds, None),
        (lambda d: og.logistic("three ~ a + b + c + g", d), centred_log, "mid"),
    ],
)
def test_linear_models_match_brute_force(fit, link, of):
    data = made()
    model = fit(data)
    new = data if model.design.missing == "drop" else made(holes=True)
    background = new[new.g != "p"].tail(25)
    found = og.shap(model, new.head(4), background, of=of)
    for row in range(4):
        predict = model.predict if link is None else lambda rows: link(model, rows)
        values, base = against(predict, new.iloc[row], background, NAMES)
        np.testing.assert_allclose(found.values[NAMES].iloc[row], values, atol=1e-9)
        assert found.base == pytest.approx(base)
    assert found.exact


@pytest.mark.parametrize("rows", [10, 150])
def test_sampled_values_add_up_and_have_honest_errors(rows):
    data = made()
    model, background = og.knn("y ~ a + b + g + c", data, k=7), data.tail(rows)
    truth = against(model.predict, data.iloc[0], background, NAMES)[0]
    runs = [og.shap(model, 0, background, draws=120, seed=seed) for seed in range(40)]
    scores = np.array([(run.values - truth).iloc[0] / run.std_errors.iloc[0] for run in runs])
    # Drawing most of a background without replacement makes the errors somewhat too large.
    assert 0.6 < np.sqrt(np.mean(scores**2)) < 1.25
    assert abs(scores.mean(axis=0)).max() < 0.6
    assert runs[0].base + runs[0].values.sum(axis=None) == pytest.approx(model.predict(data).iloc[0])
    assert runs[0].base == pytest.approx(model.predict(background).mean())
    among = og.shap(model, data.head(3), background, draws=120, threads=1)
    np.testing.assert_allclose(among.values.head(1), runs[0].values, atol=1e-12)


def test_a_split_on_a_blend_of_columns_is_sampled():
    data = made()
    model = og.forest("y ~ I(a * b) + g", data, trees=5)
    found = og.shap(model, data.head(3))
    assert not found.exact
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), model.predict(data.head(3)))


@pytest.mark.parametrize("fit", [og.lm, og.knn, lambda formula, data: og.forest(formula, data, trees=10)])
def test_a_loaded_model_needs_data_and_then_agrees(fit, tmp_path):
    data = made()
    model = fit("y ~ a + b + g", data)
    model.save(tmp_path / "m.ogive")
    loaded = og.load(tmp_path / "m.ogive")
    with pytest.raises(og.ModelError, match="data="):
        og.shap(loaded, data.head(2))
    for rows in (data, data[NAMES]):
        pd.testing.assert_frame_equal(
            og.shap(loaded, data.head(2), data=rows).values, og.shap(model, data.head(2)).values
        )
    few = og.shap(loaded, data.head(2), data=data.tail(3))
    np.testing.assert_allclose(few.base + few.values.sum(axis=1), model.predict(data.head(2)))


def test_rows_without_a_prediction_are_reported():
    data = made(holes=True)
    found = og.shap(og.lm("y ~ a + g", data), data)
    assert found.values.isna().all(axis=1).equals(data[["a", "g"]].isna().any(axis=1))
    assert f"{found.dropped} rows with no prediction" in " ".join(str(found).split())


def test_views_and_refusals():
    data = made(holes=True).rename(columns={"c": "$c^$"})
    model = og.tree("three ~ a + b + g + `$c^$`", data, leaves=8)
    found = og.shap(model, data, of="hi")
    pictures = [found.plot(), found.plot_waterfall(2), found.plot_dependence("g", by="$c^$")]
    for figure in (*pictures, found.plot_dependence("a", by="g")):
        assert figure._repr_png_()
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["of"] == "hi"
    assert "base" in found.working(row=2)
    assert not og.shap(og.tree("y ~ a", data, leaves=1), 0).values.any(axis=None)
    for call in (
        lambda: og.shap(model, data, of="top"),
        lambda: og.shap(model, data.head(0)),
        lambda: og.shap(model, data.assign(g="new")),
        lambda: og.shap(model, data.drop(columns="a")),
        lambda: og.shap(model, data, data, data=data),
        lambda: og.shap("model", data),
        lambda: found.plot_dependence("y"),
    ):
        with pytest.raises(og.OgiveError):
            call()


def test_editing_the_values_leaves_the_explanation_as_it_was():
    explained = og.shap(og.lm("mpg ~ wt + hp", dataset("mtcars")))
    before, edited = explained.values.copy(), explained.values
    edited.iloc[0, 0] = 1e6
    assert explained.values.equals(before)
    assert (explained.values.sum(axis=1) + explained.base).tolist() == pytest.approx(explained.predictions.tolist())
