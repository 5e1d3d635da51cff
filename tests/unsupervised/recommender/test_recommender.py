import dataclasses
import functools
import json
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ogive as og
from ogive.unsupervised.recommender import factors, feedback, holding, neighbours

from support import NIST

MOVIELENS = NIST.parent / "movielens.csv.gz"
KINDS = [(method, rating) for method in ("factors", "knn") for rating in ("rating", None)]


def simulated(seed=0, users=90, items=60, taste=1.0):
    """Every pair, in two camps of users and of items. A pair is `seen` more often within a camp."""
    generator = np.random.default_rng(seed)
    user, item = np.divmod(np.arange(users * items), items)
    agree = np.where(user % 2 == item % 2, taste, -taste)
    truth = 3 + generator.normal(0, 0.4, users)[user] + generator.normal(0, 0.4, items)[item] + 0.7 * agree
    rating, seen = truth + generator.normal(0, 0.4, len(user)), generator.random(len(user)) < 0.25 + 0.15 * agree
    return pd.DataFrame({"user": user, "item": item, "rating": rating, "seen": seen})


ALL = simulated()
DATA = ALL[ALL["seen"]]


def fit(data, method, rating, **options):
    size = {"factors": 3} if method == "factors" else {"k": 20}
    data = data if rating or not isinstance(data, pd.DataFrame) else data.drop(columns="rating", errors="ignore")
    return og.recommender(data, rating=rating, method=method, **size | options)


@functools.cache
def fitted(method, rating):
    return fit(DATA, method, rating)


def rmse(model, rows):
    return np.sqrt(np.mean((model.predict(rows) - rows["rating"]) ** 2))


@pytest.mark.parametrize("rating", ["rating", None])
@pytest.mark.parametrize("size", [1, 7, 20])
def test_each_users_traits_are_the_dense_weighted_ridge_solution(rating, size):
    data = simulated(users=6, items=400).query("seen")  # More items to a user than the kernel gathers at once.
    data = pd.concat([data, pd.DataFrame({"user": 0, "item": range(400, 600), "rating": 3.0})])
    few = pd.DataFrame({"user": np.repeat([7, 8, 9], [1, 4, 12]), "item": range(17), "rating": np.arange(17) % 5})
    data = pd.concat([data, few])  # And users with fewer items than factors.
    state = og.recommender(data, rating=rating, factors=size, penalty=2).state
    values, rated = state.known.rows.toarray(), state.known.filled(np.ones(len(state.known))).toarray()
    x = np.column_stack([np.ones(len(state.items)), state.fit.items[:, 1:]])
    weights = rated if rating else 1 + factors.EXTRA_WEIGHT * rated

    for user, own in enumerate(state.fit.users):
        left = x.T * weights[user] @ x + np.diag([state.fit.pulls[0] * 2 / factors.FULL_PULL, *[2] * size])
        right = x.T * weights[user] @ (values[user] - state.fit.mean - state.fit.items[:, 0])
        np.testing.assert_allclose(own, np.linalg.solve(left, right), atol=1e-10)


@pytest.mark.parametrize("rating", ["rating", None])
def test_neighbours_match_dense_arithmetic(rating):
    model = fitted("knn", rating)
    own, scale = model.state.fit, model.state.scale
    table = (DATA.pivot(index="user", columns="item", values="rating").to_numpy() - scale.centre) / scale.spread
    rated, base = ~np.isnan(table), own.mean + own.users + own.items.T
    left = np.nan_to_num(table - base) if rating else rated * 1.0
    norms = np.linalg.norm(left, axis=0)
    cosines = left.T @ left / (np.outer(norms, norms) + (neighbours.SHRINK if rating else model.penalty))
    np.fill_diagonal(cosines, 0)
    links = own.links.toarray()

    # Similarities are rounded to 2^-30.
    np.testing.assert_allclose(own.similarities, np.maximum(-np.sort(-cosines)[:, :20], 0), atol=1e-9)
    np.testing.assert_allclose(links[links > 0], cosines[links > 0], atol=1e-9)
    scores = base + left @ links.T / (rated @ links.T + model.penalty if rating else 1)
    expected = np.clip(scale.centre + scale.spread * scores, scale.low, scale.high) if rating else scores
    np.testing.assert_allclose(model.predict(ALL), expected.ravel())


def test_ranking_quality_matches_a_plain_loop():
    model = fitted("factors", None)
    part = holding.hold_out(model.state.known, None, 0)[0]
    scores = model.predict(ALL).to_numpy().reshape(90, 60)

    for user, (recall, ndcg) in zip(part.users, part.ranking(model.state.fit), strict=True):
        seen, wanted = (set(rows.rows[[user]].indices) for rows in (part.train, part.test))
        top = [item for item in np.argsort(-scores[user]) if item not in seen][:10]
        ideal = sum(1 / np.log2(2 + place) for place in range(min(len(wanted), 10)))
        assert recall == len(wanted & set(top)) / len(wanted)
        assert ndcg == pytest.approx(sum(1 / np.log2(2 + k) for k, item in enumerate(top) if item in wanted) / ideal)


@pytest.mark.parametrize(("method", "rating"), KINDS)
def test_it_finds_the_camps_for_known_and_new_users(method, rating):
    model, own = fitted(method, rating), DATA[DATA["user"] == 4]
    listed = model.recommend(4, n=5)

    assert {check.status for check in model.checks} == {"ok", "assumed"}
    assert "That is better than" in model.conclusion
    assert (listed["item"] % 2 == 0).sum() >= 4
    assert (model.recommend([1, 3, 5, 7, 9, 11], n=5)["item"] % 2 == 1).sum() >= 4
    assert (model.similar(2, n=5)["item"] % 2 == 0).all()
    assert listed["score"].is_monotonic_decreasing
    assert set(model.recommend(4, n=1000)["item"]) == set(range(60)) - set(own["item"])
    np.testing.assert_allclose(listed["score"], model.predict(listed.assign(user=4)))
    again = model.recommend(own.set_index("item")["rating"].to_dict() if rating else own["item"], n=5)
    pd.testing.assert_frame_equal(again, listed)
    worked = float(model.working(user=4, item=listed["item"][0]).split("= ")[-1])
    assert worked == pytest.approx(listed["score"][0], rel=1e-3)


def test_the_reported_error_covers_the_true_one_and_defaults_near_the_noise():
    known = ALL.sample(frac=0.3, random_state=0)
    model = og.recommender(known, rating="rating")
    table, fresh = model.table(), ALL.drop(known.index)

    # The model itself has a quarter more ratings than those that were tested, so it may do a little better.
    assert table.loc["factors", "lower"] * 0.95 < rmse(model, fresh) < table.loc["factors", "upper"]
    assert rmse(model, fresh) < 0.5  # The noise alone gives 0.4.
    assert table["rmse"].idxmin() == "factors"
    assert model.cv["factors"].nunique() > 1


def test_a_single_setting_is_fitted_until_clean_ratings_are_recovered():
    random = np.random.default_rng(0)
    truth = random.normal(size=(300, 3)) @ random.normal(size=(3, 200))
    data = pd.DataFrame(truth).stack().rename_axis(["user", "item"]).reset_index(name="rating")
    model = og.recommender(data.sample(frac=0.12, random_state=0), rating="rating", factors=3, penalty=0.3)
    assert rmse(model, data) < 0.1 * truth.std()


@pytest.mark.parametrize("rating", ["rating", None])
def test_it_does_not_claim_tastes_where_there_are_none(rating):
    data = simulated(taste=0).query("seen")
    (check,) = [one for one in fit(data, "factors", rating).checks if one.status in ("caution", "failed")]

    assert check.name == ("Beats biases" if rating else "Beats popularity")


def test_remedies_run_as_printed():
    data = DATA.assign(rating=np.where(np.arange(len(DATA)) == 0, 99, DATA["rating"]))[:300]
    checks = {check.name: check for check in fit(data, "knn", "rating", penalty=[100, 200]).checks}

    assert eval(checks["Grid wide enough"].remedy).options.penalties is None
    assert eval(checks["No extreme ratings"].remedy).implicit


@pytest.mark.parametrize(("method", "rating"), KINDS)
def test_the_numbers_survive_saving_threads_polars_row_order_and_ids_as_text(method, rating, tmp_path):
    model = fitted(method, rating)
    model.save(tmp_path / "model.ogive")
    loaded, texts = og.load(tmp_path / "model.ogive"), {"user": str, "item": str}
    others = [
        loaded,
        fit(pl.from_pandas(DATA), method, rating, threads=1),
        fit(DATA.astype(texts), method, rating, threads=3),
        fit(DATA.sample(frac=1, random_state=0).astype({"item": "category"}), method, rating),
    ]

    for other in others:
        np.testing.assert_allclose(other.predict(ALL), model.predict(ALL.astype(texts)), atol=1e-9)
    assert str(loaded) == str(model)
    assert loaded.recommend("4").equals(model.recommend(4.0))
    assert json.dumps(loaded.to_dict(), allow_nan=False)


def test_threads_do_not_matter_when_the_rows_are_cut_into_pieces(monkeypatch):
    whole = fit(DATA, "factors", "rating", penalty=2, threads=1).predict(ALL)
    monkeypatch.setattr(feedback, "_PIECE", 500)

    assert fit(DATA, "factors", "rating", penalty=2, threads=3).predict(ALL).equals(whole)


@pytest.mark.parametrize("method", ["factors", "knn"])
@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e9, 0), (1, 1.7e9)])
def test_units_and_origin_carry_through(method, unit, origin):
    moved = fit(DATA.assign(rating=DATA["rating"] * unit + origin), method, "rating")

    # An origin of 1.7e9 leaves the ratings about seven decimals.
    np.testing.assert_allclose((moved.predict(ALL) - origin) / unit, fitted(method, "rating").predict(ALL), atol=1e-4)


def test_long_ids_stay_apart():
    model = fit(DATA.assign(user=DATA["user"] + 2**62, item=DATA["item"] + 2**62), "factors", "rating")

    assert (model.recommend(2**62 + 4)["item"] - 2**62).equals(fitted("factors", "rating").recommend(4)["item"])
    assert model.recommend(str(2**62 + 4)).equals(model.recommend(2**62 + 4))


def test_repeats_are_averaged_and_incomplete_rows_left_out():
    twice = pd.concat([DATA.assign(rating=DATA["rating"] + gap) for gap in (-1, 1)] + [DATA[:3].assign(user=None)])
    model = fit(twice, "factors", "rating")
    scale = model.state.scale

    np.testing.assert_allclose(scale.centre + scale.spread * model.state.known.values, DATA["rating"])
    assert (model.n, model.dropped) == (2 * len(DATA), 3)
    assert f"{len(DATA):,} rows repeat a pair, which counts once, at its mean" in " ".join(str(model).split())
    assert fit(twice, "knn", None).predict(ALL).equals(fitted("knn", None).predict(ALL))


def test_strangers_get_the_stated_fallback():
    rated, chosen, pairs = fitted("factors", "rating"), fitted("knn", None), [("?", 3), (3, "?"), ("?", "?"), (None, 3)]
    own, spread = rated.state.fit, rated.state.scale.spread
    biases = np.array([own.items[3, 0], own.users[3, 0], 0, np.nan])

    np.testing.assert_allclose(rated.predict(pairs), DATA["rating"].mean() + spread * biases)
    np.testing.assert_allclose(chosen.predict(pairs), [(DATA["item"] == 3).sum() / 90, 0, 0, np.nan])
    with pytest.warns(og.OgiveWarning, match="not personal"):
        assert chosen.recommend("?", 4)["users"].tolist() == DATA["item"].value_counts().head(4).tolist()
    with pytest.warns(og.OgiveWarning, match="Left out 1 item"):
        assert rated.recommend({1: 4, "?": 4}).equals(rated.recommend({1: 4}))
    with pytest.raises(og.DataError, match="not in the data"):
        rated.similar("?")


def test_items_with_two_perfect_ratings_do_not_take_the_list():
    rare = pd.DataFrame({"user": [0, 1] * 20, "item": np.repeat(range(100, 120), 2), "rating": 6.0})
    model = fit(pd.concat([DATA, rare]), "factors", "rating")

    assert model.recommend(4)["item"].max() < 100 <= model.recommend(4, min_users=1)["item"].max()


@pytest.mark.parametrize(("method", "rating"), KINDS)
def test_memory_follows_the_ratings_and_not_users_times_items(method, rating):
    fitted(method, rating)  # Compiling is not counted.
    generator = np.random.default_rng(0)
    data = pd.DataFrame(generator.integers(15_000, size=(20_000, 3)), columns=["user", "item", "rating"])
    tracemalloc.start()
    fit(data, method, rating, penalty=5).predict(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 50e6  # The dense table would take 1 GB.


@pytest.mark.parametrize(("method", "rating"), KINDS)
@pytest.mark.parametrize("rows", [5, 30])
def test_a_tiny_table_is_a_whole_result(method, rating, rows):
    model = fit(DATA.sample(rows, random_state=0), method, rating)

    assert "caution" in str(model)
    assert json.dumps(model.to_dict(), allow_nan=False)
    assert model.working(latex=True)
    assert model.plot().axes


@pytest.mark.parametrize(
    ("data", "options", "says"),
    [
        (DATA[:0], {}, "no rows"),
        (DATA[:3], {}, "two users"),
        (DATA.assign(rating=4), {}, "Leave rating= out"),
        (DATA.assign(rating=np.inf), {}, "infinite"),
        (DATA.assign(rating="good"), {}, "must be numbers"),
        (DATA, {"user": "users"}, "Did you mean 'user'"),
        (DATA, {"item": "user"}, "different columns"),
        (DATA, {"k": 5}, "no use"),
        (DATA, {"factors": 0}, "whole number"),
        (DATA, {"penalty": 0}, "above 0"),
    ],
)
def test_bad_input_names_its_cause(data, options, says):
    with pytest.raises(og.OgiveError, match=says):
        og.recommender(data, rating="rating", **options)


def test_a_file_with_an_item_out_of_range_is_refused(tmp_path):
    model = fitted("factors", "rating")
    known = dataclasses.replace(model.state.known, members=model.state.known.members + 1)
    state = dataclasses.replace(model.state, known=known, verdict=model.verdict)
    dataclasses.replace(model, state=state, saved_checks=()).save(tmp_path / "broken.ogive")

    with pytest.raises(og.ModelError, match="damaged"):
        og.load(tmp_path / "broken.ogive")


@pytest.mark.parametrize("options", [{"factors": 20}, {"method": "knn", "k": 100}])
def test_movielens_beats_the_biases(options):
    if not MOVIELENS.exists():
        pytest.skip("MovieLens is not distributed with the project (expected in ../shared/data)")
    data = pd.read_csv(MOVIELENS)
    test = data.sample(10_000, random_state=0)
    train = data.drop(test.index)
    model = og.recommender(train, rating="rating", **options)
    plain = og.recommender(train, rating="rating", factors=1, penalty=1e9)

    assert rmse(model, test) < 0.99 * rmse(plain, test)
    assert {1196, 1210} <= set(model.similar(260, 3)["item"])  # Star Wars, and its two sequels.


def test_fold_labels_are_the_folds_that_are_tested(tmp_path):
    data = pd.concat([DATA, DATA.head(5), DATA.head(1).assign(rating=np.nan)]).sample(frac=1, random_state=0)
    labels = np.where(data["item"] < 30, "early", "late")
    fit(data, "factors", "rating", penalty=5, folds=labels).save(tmp_path / "r.ogive")
    model = og.load(tmp_path / "r.ogive")
    means = DATA.groupby(DATA["item"] >= 30)["rating"].mean()
    misses = DATA["rating"] - (DATA["item"] < 30).map(means)
    assert model.table()["rmse"]["mean"] == pytest.approx(np.sqrt((misses**2).mean()))
    assert model.verdict.cold == 1
    with pytest.raises(og.ModelError, match="a label for each"):
        fit(DATA, "factors", "rating", folds=[1, 2])


def test_ratings_left_unused_are_pointed_out():
    (check,) = (check for check in og.recommender(DATA, factors=2, penalty=5).checks if check.name == "No ratings")
    assert check.status == "caution"
    assert not eval(check.remedy, {"og": og, "data": DATA}).implicit
    assert all(check.name != "No ratings" for check in fitted("knn", None).checks)


def test_pairs_as_an_array_or_a_zip_and_a_new_user_with_blanks():
    model, pairs = fitted("factors", "rating"), DATA[["user", "item"]].head(4)
    for given in (pairs.to_numpy(), zip(pairs["user"], pairs["item"], strict=True)):
        assert model.predict(given).tolist() == model.predict(pairs).tolist()
    assert model.recommend(pd.Series({1: 4.0, 2: np.nan, 4: 2.0})).equals(model.recommend({1: 4.0, 4: 2.0}))
    assert (model.factors, model.k, fitted("knn", None).k) == (3, None, 20)
