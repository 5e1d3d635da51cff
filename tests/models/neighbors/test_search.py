import numpy as np
import pytest

from ogive.models.neighbors.search import WIDE, Index

KINDS = ["normal", "line", "lattice", "finer than single precision", "categories"]


def brute_force(rows, queries, caps, squared):
    gaps = np.abs(queries[:, None] - rows)
    if len(caps):
        gaps[..., -len(caps) :] = np.minimum(gaps[..., -len(caps) :], caps)
    return np.linalg.norm(gaps, 2 if squared else 1, axis=2)


def cloud(kind, rng, n):
    if kind == "normal":
        return rng.normal(size=(n, 7)), []
    if kind == "line":
        return rng.exponential(size=(n, 1)), []
    if kind == "lattice":
        return rng.integers(0, 5, (n, 4)).astype(float), []
    if kind == "finer than single precision":
        return 100 * rng.integers(0, 2, (n, 1)) + 1e-6 * rng.normal(size=(n, 3)), []
    return np.column_stack([rng.normal(size=(n, 2)), 3.0 * rng.integers(0, 40, (n, 2))]), [1.5, 0.7]


@pytest.mark.parametrize("squared", [True, False])
@pytest.mark.parametrize("n", [1, 64, 65, 700, 9000])
@pytest.mark.parametrize("kind", KINDS)
def test_the_search_finds_what_brute_force_does(kind, n, squared):
    points, caps = cloud(kind, np.random.default_rng(n), n + 60)
    assert_as_brute_force(points, n, caps, squared)


def assert_as_brute_force(points, n, caps, squared):
    rows, queries, k = points[:n], points[-70:], min(9, n)
    index = Index(rows, squared=squared, caps=np.array(caps))
    exact = brute_force(rows, queries, caps, squared)

    batches = index.search(queries, k, lambda found: found)

    assert sorted(np.concatenate([found.queries for found in batches])) == list(range(len(queries)))
    for found in batches:
        for query, near, distances in zip(found.queries, found.points, found.distances, strict=True):
            ordered = np.sort(exact[query])
            listed = np.repeat(distances, index.counts[near])
            np.testing.assert_allclose(listed[: k + 1], ordered[: k + 1], rtol=1e-11)
            assert np.isin(index.place[exact[query] <= ordered[k - 1]], near).all()


@pytest.mark.parametrize("n", [1, 11, 700])
@pytest.mark.parametrize("kind", KINDS)
def test_wide_rows_are_searched_as_exactly(kind, n):
    rng = np.random.default_rng(n)
    points, caps = cloud(kind, rng, n + 60)
    repeats = np.tile(points[:, : points.shape[1] - len(caps)], WIDE)[:, :WIDE]
    assert_as_brute_force(np.hstack([repeats, points]), n, caps, squared=True)


def test_equal_rows_are_searched_once():
    index = Index(np.tile([[0.0, 1.0], [2.0, 3.0]], (5000, 1)), squared=True)
    assert index.counts.tolist() == [5000, 5000]
