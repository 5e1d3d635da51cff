"""k-means against R and brute force, and the choice of k on data whose truth is known."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_wine

import ogive as og
from ogive.unsupervised.clusters import Profiles
from ogive.unsupervised.kmeans import kernel
from ogive.unsupervised.kmeans.search import Tally, search

from support import cases, dataset, matrix, reference


def blobs(n, p, k, seed=0, apart=7):
    """Unit Normal clusters on a grid, turned at random."""
    generator = np.random.default_rng(seed)
    centres = np.zeros((k, p))
    centres[:, :2] = apart * np.column_stack(divmod(np.arange(k), int(np.ceil(k**0.5))))
    turn = np.linalg.qr(generator.normal(size=(p, p)))[0]
    return centres[np.arange(n) % k] @ turn + generator.normal(size=(n, p))


def status(fit, name):
    return next(check.status for check in fit.checks if check.name == name)


@pytest.mark.parametrize("case", cases("kmeans"))
def test_ten_starts_match_the_best_of_a_hundred_in_r(case):
    name, k = case.split("_")
    expected, fit = reference("kmeans", case), og.kmeans(dataset(name), int(k), standardize=name == "USArrests")
    assert fit.within_ss == pytest.approx(expected["tot.withinss"], rel=1e-10)
    assert fit.total_ss == pytest.approx(expected["totss"], rel=1e-10)
    pairs = sorted(set(zip(fit.labels, expected["cluster"], strict=True)))
    assert len(pairs) == fit.k
    if name != "USArrests":
        np.testing.assert_allclose(fit.centers, matrix(expected["centers"]).iloc[[theirs - 1 for _, theirs in pairs]])


@pytest.mark.parametrize("seed", range(10))
def test_one_poor_start_does_not_decide(seed):
    fit = og.kmeans({"x": [0, 1, 2, 6, 7, 8, 13, 14, 15, 24]}, 3, standardize=False, seed=seed)
    assert fit.within_ss == pytest.approx(60)


def test_finds_the_optimum_that_brute_force_does():
    members = np.eye(3)[np.array(list(itertools.product(range(3), repeat=8)))]
    for seed in range(10):
        x = np.random.default_rng(seed).normal(size=(8, 2))
        between = (np.einsum("aic,ij->acj", members, x) ** 2).sum(axis=2) / np.maximum(members.sum(axis=1), 1)
        assert search(x, 3).within_ss == pytest.approx((x**2).sum() - between.sum(axis=1).max())


@pytest.mark.parametrize(("n", "p", "k"), [(500, 3, 12), (40, 200, 3), (25_000, 2, 4)])
def test_no_single_move_gains(n, p, k):
    x = np.random.default_rng(1).normal(size=(n, p))
    found = search(x, k, 2)
    sizes, squares = np.bincount(found.labels), ((x[:, None] - found.centres) ** 2).sum(axis=2)
    own = found.labels[:, None] == np.arange(k)
    joining = np.where(own, np.inf, squares * sizes / (sizes + 1)).min(axis=1)
    assert (joining >= (squares * sizes / (sizes - 1))[own] * (1 - 1e-9)).all()
    assert found.within_ss == pytest.approx(squares[own].sum())


def test_a_long_tables_sample_does_not_miss_a_tiny_far_cluster():
    x = blobs(60_000, 2, 2)
    x[:2] += 2000
    one, two = (og.kmeans(x, 3, standardize=False, threads=threads) for threads in (1, 2))
    assert one.sizes[3] == 2
    assert one.labels.equals(two.labels)
    assert "only rows 1 and 2" in next(check.detail for check in one.checks if check.name == "No outliers")


def test_tallies_of_blocks_add_up():
    x, labels, about = blobs(90, 2, 3), np.arange(90, dtype=np.int32) % 3, np.ones((3, 2))
    merged = Tally.of(x[:2], np.ones(2), labels[:2], about) + Tally.of(x[2:], np.ones(88), labels[2:], about)
    np.testing.assert_allclose(merged.centres, [x[c::3].mean(axis=0) for c in range(3)])
    np.testing.assert_allclose(merged.within, [30 * x[c::3].var(axis=0).sum() for c in range(3)])


CLOUDS = {
    "uniform": lambda draw, size: draw.random(size),
    "normal": lambda draw, size: draw.normal(size=size),
    "correlated": lambda draw, size: draw.normal(size=size) + 2 * draw.normal(size=(size[0], 1)),
    "skewed": lambda draw, size: draw.lognormal(size=size) * draw.lognormal(size=(size[0], 1)),
    "ratings": lambda draw, size: draw.integers(1, 6, size),
}


@pytest.mark.parametrize("cloud", CLOUDS)
def test_one_population_shows_no_clusters(cloud):
    sizes = [(40, 2), (150, 1), (300, 4), (60, 100), (400, 20)]
    fits = [og.kmeans(CLOUDS[cloud](np.random.default_rng(seed), size)) for seed, size in enumerate(sizes)]
    assert [fit.k for fit in fits] == [1] * 5
    assert fits[2].conclusion.startswith("The data show no clusters")


def test_noise_in_many_columns_seldom_shows_clusters():
    found = [og.kmeans(np.random.default_rng(seed).normal(size=(600, 37))).k > 1 for seed in range(100, 112)]
    assert sum(found) <= 1


@pytest.mark.parametrize(("n", "p", "k"), [(30, 2, 2), (150, 4, 3), (300, 10, 5), (900, 3, 14)])
def test_separated_clusters_are_counted(n, p, k):
    assert [og.kmeans(blobs(n, p, k, seed), standardize=False).k for seed in range(3)] == [k] * 3


def test_small_clusters_in_many_columns_are_not_split_further():
    for seed in range(4):
        generator = np.random.default_rng(seed)
        x = 3 * generator.normal(size=(6, 10))[np.arange(300) % 6] + generator.normal(size=(300, 10))
        assert og.kmeans(x, standardize=False).k == 6


def test_a_stray_row_does_not_hide_the_clusters():
    x = blobs(300, 2, 3, apart=10)
    x[0] = 500
    assert og.kmeans(x, standardize=False).sizes.tolist() == [100, 100, 99, 1]


def test_columns_that_are_nearly_always_zero_do_not_hide_the_clusters():
    x = np.column_stack([blobs(400, 2, 2, apart=10), np.eye(400, 6)])
    fit = og.kmeans(x)
    assert fit.k == 2
    assert pd.crosstab(fit.labels, np.arange(400) % 2).max().sum() >= 394


def test_a_sure_valley_rules_out_one_cloud_though_every_k_also_cuts_a_group():
    generator = np.random.default_rng(0)
    bars = np.column_stack([generator.uniform(0, 30, 1000), 10 * (np.arange(1000) % 2) + generator.normal(size=1000)])
    fit = og.kmeans(bars, standardize=False)
    assert (pd.crosstab(fit.labels, np.arange(1000) % 2).min(axis=1) == 0).all()
    assert status(fit, "Separation") == "caution"


def test_handwritten_digits_show_clusters():
    digits = load_digits()
    fit = og.kmeans(digits.data, standardize=False)
    assert fit.k > 5
    assert pd.crosstab(np.asarray(fit.labels), digits.target).max(axis=1).sum() > 0.6 * fit.n


def test_a_few_repeated_rows_are_clusters():
    assert og.kmeans(np.repeat([[0, 0], [10, 0], [0, 10]], 40, axis=0)).k == 3


def test_several_k_are_chosen_among():
    assert og.kmeans(blobs(200, 2, 4), range(2, 7)).k == 4
    sliced = og.kmeans(np.random.default_rng(0).random((200, 2)), [3, 4])
    assert list(sliced.cv.index) == [3, 4]
    assert "convenient slices" in sliced.conclusion


def test_checks_fail_when_they_should():
    x = blobs(400, 2, 2, apart=12)
    assert {check.status for check in og.kmeans(x, 2).checks} == {"ok", "assumed"}
    assert status(og.kmeans(x, 3), "Separation") == "caution"
    cloud = og.kmeans(np.random.default_rng(0).normal(size=(200, 30)), 4)
    assert (status(cloud, "Separation"), status(cloud, "Stability")) == ("failed", "failed")
    x[::2] /= 5
    assert status(og.kmeans(x, 2), "Similar spread") == "caution"


def test_silhouette_matches_scikit_learn():
    metrics, data = pytest.importorskip("sklearn.metrics"), dataset("iris").iloc[:, :4]
    fit = og.kmeans(data, 3, standardize=False)
    assert fit.silhouette == pytest.approx(metrics.silhouette_score(data, fit.labels))


def test_clusters_are_described_in_the_datas_words():
    fit = og.kmeans(dataset("faithful"), 2, standardize=False)
    assert fit.descriptions[2] == "low eruptions (2.09 against 3.49 overall) and low waiting (54.8 against 70.9)"
    levels = {"sex": (["f", "m"], np.array([[0.9, 0.1], [0.1, 0.9]]))}
    profiles = Profiles(names=[], weights=np.full(2, 0.5), means=np.empty((2, 0)), sds=np.empty(0), levels=levels)
    assert profiles.describe(1) == "sex mostly m (90% against 50% overall)"


@pytest.mark.parametrize("repeats", [1, 10_000])
def test_k_is_at_most_the_distinct_rows(repeats):
    data = {"x": [0.1, 0.1, 0.7, 0.3] * repeats}
    assert og.kmeans(data, 3).within_ss == pytest.approx(0)
    with pytest.raises(og.ModelError, match="only 3 distinct rows"):
        og.kmeans(data, 4)


@pytest.mark.parametrize("option", [{"k": 0}, {"k": 2.5}, {"k": "3"}, {"k": []}, {"starts": 0}, {"missing": "no"}])
def test_bad_options_are_refused(option):
    with pytest.raises(og.ModelError, match=f"{next(iter(option))}="):
        og.kmeans(dataset("faithful"), **option)


def test_the_three_cultivars_of_wine_are_found_though_their_valleys_are_faint():
    wine = load_wine()
    fit = og.kmeans(wine.data)
    assert fit.k == 3
    assert pd.crosstab(np.asarray(fit.labels), wine.target).max().sum() >= 170


@pytest.mark.parametrize("columns", [1, 23, 24, 61])
@pytest.mark.parametrize(("rows", "k"), [(1, 2), (123, 3), (240, 4)])
def test_the_two_nearest_centres_are_those_of_brute_force(rows, k, columns):
    points, centres = np.split(np.random.default_rng(rows).normal(size=(rows + k, columns)), [rows])
    squares = np.square(points[:, None] - centres).sum(axis=2)
    labels, *nearest = kernel.nearest(points, centres)
    assert labels.tolist() == squares.argmin(axis=1).tolist()
    np.testing.assert_allclose(nearest, np.sort(squares).T[:2], rtol=1e-12)
