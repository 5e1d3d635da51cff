import itertools

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.models.neighbors.weights import KERNELS

from support import dataset, matrix, reference

FORMULAS = {"sonar": ("Class ~ .", "Sonar"), "pima": ("type ~ .", "Pima.tr"), "diabetes": ("y ~ .", "diabetes")}
PLAIN = {"kernel": "rectangular", "distance": "euclidean"}


def status(model, name):
    return next(check for check in model.checks if check.name == name)


@pytest.mark.parametrize(("power", "distance"), [(1, "manhattan"), (2, "euclidean")])
@pytest.mark.parametrize("name", FORMULAS)
def test_leave_one_out_matches_kknn(name, power, distance):
    formula, data = FORMULAS[name]
    known = reference("kknn", f"loo_{name}_distance_{power}")
    expected = matrix(known.get("mse") or known["misclassification"])
    if name == "diabetes":
        # kknn divides by at least 1e-6, which drags its means to zero where these kernels' weights are tiny.
        # One neighbour's mean cannot depend on the kernel, and the rest is tested against brute force below.
        expected.loc["1"] = expected.loc["1", "rectangular"]
        expected.loc[["2", "3", "4"], ["biweight", "triweight"]] = np.nan

    model = og.knn(formula, dataset(data), k=range(1, 26), kernel=expected.columns, distance=distance)

    found = model.cv.pivot(index="k", columns="kernel", values="error")[expected.columns].to_numpy()
    np.testing.assert_allclose(found[expected.notna()], expected.to_numpy()[expected.notna()], rtol=1e-9)
    assert {"kernel": model.kernel, "k": model.k} == known["best"]
    assert list(model.cv) == ["k", "kernel", "distance", "error"]


@pytest.mark.parametrize(("kernel", "power"), [("biweight", 2), ("triweight", 3)])
def test_tiny_weights_still_give_a_weighted_mean(kernel, power):
    data = dataset("diabetes")
    x, y = data.drop(columns="y"), data.y.to_numpy()
    z = ((x - x.mean()) / x.std()).to_numpy()
    distances = np.linalg.norm(z[:, None] - z, axis=2)
    order, near = np.argsort(distances)[:, 1:], np.sort(distances)[:, 1:]
    expected = []
    for k in (2, 3, 4):
        weights = (1 - (near[:, :k] / near[:, [k]]) ** 2) ** power
        expected.append(np.mean((np.average(y[order[:, :k]], 1, weights) - y) ** 2))
    model = og.knn("y ~ .", data, k=[2, 3, 4], kernel=kernel, distance="euclidean")
    np.testing.assert_allclose(model.cv.error, expected, rtol=1e-9)


@pytest.mark.parametrize("kernel", KERNELS)
def test_predictions_and_neighbours_match_kknn(kernel):
    diabetes, known = dataset("diabetes"), reference("kknn", f"predict_diabetes_{kernel}")
    model = og.knn("y ~ .", diabetes[:350], k=10, kernel=kernel, distance="euclidean")
    np.testing.assert_allclose(model.predict(diabetes[350:]), known["fitted"], rtol=1e-10)
    near, weights = model.neighbors(diabetes[350:355]), matrix(known["weights"]).to_numpy()
    assert near.index.tolist() == np.repeat(range(350, 355), 10).tolist()
    assert (near.row + 1).tolist() == matrix(known["neighbours"]).to_numpy().ravel().tolist()
    np.testing.assert_allclose(near.distance, matrix(known["distances"]).to_numpy().ravel(), rtol=1e-12)
    np.testing.assert_allclose(near.weight, (weights / weights.sum(1, keepdims=True)).ravel(), rtol=1e-8)

    known, new = reference("kknn", f"predict_pima_{kernel}"), dataset("Pima.te")[:100]
    model = og.knn("type ~ .", dataset("Pima.tr"), k=7, kernel=kernel, distance="euclidean")
    np.testing.assert_allclose(model.predict_proba(new), matrix(known["prob"]), atol=1e-11)
    assert model.predict(new).tolist() == known["fitted"]


@pytest.mark.parametrize(
    ("distance", "expected"),
    [
        ("euclidean", [0.0128001911277, 1.89423482023, 2.70456774118]),
        ("manhattan", [0.0128001911277, 2.01925866296, 3.63964310838]),
    ],
)
def test_categories_are_priced_as_in_kknn(distance, expected):
    # kknn(body_mass_g ~ bill_length_mm + island + sex, na.omit(penguins), new, k = 200)$D[c(1, 50, 200)]
    new = {"bill_length_mm": 44.03, "island": "Torgersen", "sex": "male"}
    formula, data = "body_mass_g ~ bill_length_mm + island + sex", dataset("penguins").dropna()
    near = og.knn(formula, data, k=200, kernel="rank", distance=distance).neighbors(new)
    np.testing.assert_allclose(near.distance.iloc[[0, 49, 199]], expected, rtol=1e-9)


def test_gower_is_the_mean_of_gaps_over_ranges_and_mismatches():
    data = pd.DataFrame({"x": [0, 10, 4.0], "z": [1, 2, 5.0], "g": list("abc"), "y": [1, 2, 4.0]})
    near = og.knn("y ~ .", data, k=3, distance="gower").neighbors({"x": 1, "z": 2, "g": "b"})
    assert near.row.tolist() == [1, 0, 2]
    np.testing.assert_allclose(near.distance, np.array([0.9, 0.1 + 0.25 + 1, 0.3 + 0.75 + 1]) / 3)


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
@pytest.mark.parametrize(("scale", "origin"), [(1, 0), (0.1, 0.1), (1e-9, 0), (1e9, 0), (0.3, 1.7e9)])
def test_a_tie_is_shared_in_any_order_and_unit(order, scale, origin):
    data = pd.DataFrame({"x": origin + scale * np.array([0, 2]), "y": ["a", "b"]}).iloc[order]
    model, new = og.knn("y ~ x", data, k=1), {"x": origin + scale}
    assert model.predict_proba(new).iloc[0].tolist() == [0.5, 0.5]
    assert model.neighbors(new).weight.tolist() == [0.5, 0.5]


@pytest.mark.parametrize("k", [1, 2, 4])
def test_tied_rows_get_their_mean_weight_over_all_orders(k):
    x, y = np.array([0, 1, 1, -1, 2, -2.0]), np.array([1, 10, 100, 1e3, 1e4, 1e5])
    orders = [np.array(p)[np.argsort(np.abs(x[list(p)]), kind="stable")] for p in itertools.permutations(range(6))]
    expected = np.mean([np.average(y[order[:k]], weights=np.arange(k, 0, -1)) for order in orders])
    model = og.knn("y ~ x", {"x": x, "y": y}, k=k, kernel="rank")
    near = model.neighbors({"x": 0})
    assert model.predict({"x": 0}).item() == pytest.approx(expected)
    assert near.weight @ near.response == pytest.approx(expected)


def test_leave_one_out_among_duplicates_is_leaving_each_row_out():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.integers(0, 6, 30), "y": rng.normal(size=30)})
    options = {"k": 6, "kernel": "triangular", "distance": "manhattan"}
    left_out = [og.knn("y ~ x", data.drop(i), **options).predict(data.loc[[i]]).item() for i in data.index]
    assert og.knn("y ~ x", data, **options).cv.error.item() == pytest.approx(np.mean((data.y - left_out) ** 2))


@pytest.mark.parametrize("formula", ["Species ~ .", "Sepal.Width ~ ."])
def test_tuning_ignores_row_order_units_and_threads(formula):
    iris = dataset("iris")
    moved = iris.sample(frac=1, random_state=0).assign(
        **{"Sepal.Length": iris["Sepal.Length"] + 1.7e9, "Petal.Width": iris["Petal.Width"] * 1e-9}
    )
    first, second = og.knn(formula, iris, threads=1), og.knn(formula, moved, threads=2)
    # The origin rounds each value by 1e-7, which moves the kernels' weights a little.
    np.testing.assert_allclose(first.cv.error, second.cv.error, rtol=1e-4)


def test_many_batches_give_one_answer_on_any_threads():
    from sklearn.neighbors import KNeighborsRegressor

    x = np.random.default_rng(0).normal(size=(4500, 4))
    data = pd.DataFrame(x, columns=list("abcy"))
    one, two = (og.knn("y ~ .", data, k=[3, 8], threads=threads, **PLAIN) for threads in (1, 2))
    peer = KNeighborsRegressor(8).fit(x[:, :3] / x[:, :3].std(axis=0), x[:, 3])
    assert one.cv.equals(two.cv)
    assert one.cv.error[1] == pytest.approx(np.mean((peer.predict(None) - x[:, 3]) ** 2))
    np.testing.assert_allclose(two.predict(data), peer.predict(x[:, :3] / x[:, :3].std(axis=0)), atol=1e-12)


def test_a_groups_rows_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"x": rng.normal(size=60), "y": rng.normal(size=60), "id": range(60)})
    data = people.loc[people.index.repeat(4)]
    assert og.knn("y ~ x", data, k=1, **PLAIN).cv.error.item() < 1e-20
    grouped = og.knn("y ~ x", data, k=1, group="id", **PLAIN)
    assert grouped.cv.error.item() > 1
    assert grouped.performance.score.value > 1


def test_time_is_validated_forward():
    data = pd.DataFrame({"t": range(6), "x": range(6), "y": [0, 1, 3, 6, 10, 15.0]})
    model = og.knn("y ~ x", data, k=1, time="t", **PLAIN)
    assert model.cv.error.item() == pytest.approx(np.mean(np.diff(data.y) ** 2))


def test_given_folds_scale_within_each_fold():
    data, labels = dataset("mtcars"), np.arange(32) % 3
    errors = [
        og.knn("mpg ~ wt + hp", data[labels != f], k=3, **PLAIN).predict(data[labels == f]) - data.mpg[labels == f]
        for f in range(3)
    ]
    model = og.knn("mpg ~ wt + hp", data, k=3, folds=labels, **PLAIN)
    assert model.cv.error.item() == pytest.approx((pd.concat(errors) ** 2).mean())


def test_the_dimension_check_fails_only_when_nearness_means_little():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(150, 80))).add_prefix("x").assign(y=rng.normal(size=150))
    crowded = status(og.knn("y ~ .", data, k=5, **PLAIN), "Few enough dimensions")
    assert (crowded.status, crowded.remedy) == ("failed", 'og.forest("y ~ .", data)')
    assert status(og.knn("y ~ x1 + x2", data, k=5, **PLAIN), "Few enough dimensions").status == "ok"


def test_a_best_k_at_the_edge_offers_a_wider_range():
    data = dataset("diabetes")
    check = status(og.knn("y ~ .", data, k=[1, 2, 3], **PLAIN), "Range of k")
    assert check.status == "caution"
    assert eval(check.remedy, {"og": og, "data": data}).k > 3


def test_an_id_column_costs_one_column_and_ties_everywhere():
    data = pd.DataFrame({"id": [f"r{i}" for i in range(500)], "y": np.arange(500.0)})
    model = og.knn("y ~ id", data, k=3, **PLAIN)
    assert model.state.points.shape == (500, 1)
    assert model.predict({"id": "new"}, unseen="missing").item() == pytest.approx(249.5)


def test_neighbours_are_rows_of_the_users_table_even_after_loading(tmp_path):
    data = pd.DataFrame({"x": [0, 1, 2, 3, 9.0], "y": [np.nan, 1, 2, 3, 4]})
    og.knn("y ~ x", data, k=2, **PLAIN).save(tmp_path / "m")
    assert og.load(tmp_path / "m").neighbors({"x": 8}).row.tolist() == [4, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 33}, "more than the 32 rows"),
        ({"k": 0}, "whole number"),
        ({"k": [1, 2.5]}, "whole number"),
        ({"k": []}, "empty"),
        ({"kernel": "rbf"}, "triangular"),
        ({"distance": 2}, "gower"),
        ({"folds": 1}, "at least 2"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(og.ModelError, match=message):
        og.knn("mpg ~ wt", dataset("mtcars"), **options)


def test_k_equal_to_n_is_the_mean():
    data = dataset("mtcars")
    model = og.knn("mpg ~ wt", data, k=32, **PLAIN)
    np.testing.assert_allclose(model.predict(data), data.mpg.mean())
    assert "32 most similar" in model.conclusion


def test_the_remedy_for_many_dimensions_runs_whatever_the_options():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 40))).add_prefix("x").assign(y=["a", "b"] * 30)
    check = og.knn("y ~ .", data, k=3, smoothing=0.5).checks[0]
    assert (check.name, check.remedy) == ("Few enough dimensions", 'og.forest("y ~ .", data)')
