"""describe, pca and kmeans of a Dask frame against the same in memory."""

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.data.partitions import frames, ranks
from ogive.inference.description import partitioned
from ogive.unsupervised.kmeans import passes, search


@pytest.mark.parametrize("by", [None, "shop", "k"])
def test_a_description_is_exact(table, cut_up, monkeypatch, by):
    monkeypatch.setattr(ranks, "MOST_FROM_A_BRACKET", 16)
    dates = pd.date_range("2020", periods=len(table), freq="h")
    data = table.assign(when=dates, flag=table.w > 1, none=np.nan, one=0.1, wild=table.w.where(table.w < 1.9, np.inf))
    expected, found = og.describe(data, by), og.describe(cut_up(data), by)
    # A mean near 1e6 is rounded by 1e-10 sds, which moves the skew three times as far.
    pd.testing.assert_frame_equal(found.table(), expected.table(), rtol=1e-9, atol=1e-9)
    quartiles = ["min", "q1", "median", "q3", "max"]
    pd.testing.assert_frame_equal(found.table()[quartiles], expected.table()[quartiles], check_exact=True)
    assert (found.n, found.dropped, found.checks) == (expected.n, expected.dropped, expected.checks)
    assert (found.working(), found.conclusion) == (expected.working(), expected.conclusion)
    for column in ("grade", "visits"):
        pd.testing.assert_frame_equal(found.counts(column), expected.counts(column))


def test_too_many_different_values_are_estimated_and_said_to_be(table, cut_up, monkeypatch):
    monkeypatch.setattr(partitioned, "MOST_CELLS_HASHED", 1000)
    monkeypatch.setattr(partitioned, "_MOST_HASHES", 1000)
    monkeypatch.setattr(frames, "MOST_LEVELS", 1000)
    data = cut_up(table[["w", "shop"]].assign(name=(table.index // 2).astype("str")))
    found = og.describe(data)
    assert found.table()["distinct"].tolist() == [3000, 4, pytest.approx(1500, rel=0.1)]  # Three standard errors.
    assert "is an estimate for w and name" in " ".join(str(found).split())
    found.plot(), found.to_dict(), found.working()
    assert og.describe(data.w).table()["median"].item() == table.w.median()
    with pytest.raises(og.DataError, match="too many to be categories"):
        og.lm("w ~ name", data)


@pytest.mark.parametrize("options", [{}, {"missing": "impute", "standardize": False}, {"columns": ["x", "y", "sum"]}])
def test_components_are_those_in_memory(table, cut_up, tmp_path, options):
    rare = (table.index == 2777) * 1.0
    data = table.assign(sum=table.x + table.y, rare=rare, row=table.index + 5, thin=table.w.where(table.w < 0.5))
    expected, found = og.pca(data, **options), og.pca(cut_up(data), **options)
    assert str(found).replace(".compute()", "").split() == str(expected).split()
    pd.testing.assert_frame_equal(found.table(), expected.table(), atol=1e-9)
    pd.testing.assert_frame_equal(found.scores.compute(), expected.scores, atol=1e-6)
    pd.testing.assert_series_equal(found.row_errors(components=1).compute(), expected.row_errors(components=1))
    found.plot(), found.save(tmp_path / "p")


@pytest.mark.parametrize(("k", "gap"), [(None, 8.0), (1, 8.0), (4, 2.5), (3, 0.0)])
def test_clusters_are_those_in_memory(cut_up, monkeypatch, tmp_path, k, gap):
    monkeypatch.setattr(search, "_SAMPLE", 300)
    monkeypatch.setattr(search, "_SAMPLE_A_CLUSTER", 50)
    monkeypatch.setattr(passes, "MOST_BORDER_CELLS", 3000)
    random = np.random.default_rng(5)
    corners = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]])[np.sort(random.integers(4, size=3000))]
    data = pd.DataFrame(gap * corners + random.normal(size=(3000, 3)), columns=list("abc"))
    data.loc[900:904, "a"] = np.nan
    expected, found = og.kmeans(data, k), og.kmeans(cut_up(data), k)
    pd.testing.assert_series_equal(found.labels.compute(), expected.labels)
    pd.testing.assert_frame_equal(found.centers, expected.centers)
    assert found.within_ss == pytest.approx(expected.within_ss, rel=1e-10)
    assert str(found) == str(expected)
    if k is None:
        found.plot(), found.save(tmp_path / "k")


@pytest.mark.parametrize("call", [og.describe, og.pca, og.kmeans, lambda data: og.lm("y ~ x", data)])
def test_a_frame_of_empty_partitions_is_refused(table, cut_up, call):
    with pytest.raises(og.DataError, match="no rows"):
        call(cut_up(table.iloc[:0], (0, 0)))
