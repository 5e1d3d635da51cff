"""Principal components against R, against a plain SVD, and on data whose truth is known."""

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.core import pool
from ogive.unsupervised.components import decompose, symmetric

from support import cases, dataset, matrix, reference


def factors(n, p, k, seed=0):
    generator = np.random.default_rng(seed)
    loadings = np.eye(k)[:, np.arange(p) % k] * np.linspace(2, 1.2, k)[:, None]
    return generator.normal(size=(n, k)) @ loadings + generator.normal(size=(n, p))


def status(fit, name):
    return next(check.status for check in fit.checks if check.name == name)


@pytest.mark.parametrize("case", cases("pca"))
def test_matches_prcomp(case):
    name, scaling = case.split("_")
    expected, fit = reference("pca", case), og.pca(dataset(name), standardize=scaling == "scaled")
    rotation = matrix(expected["rotation"])
    turns = np.sign((rotation.to_numpy() * fit.loadings.to_numpy()).sum(axis=0))
    assert list(fit.loadings.index) == list(rotation.index)
    np.testing.assert_allclose(fit.table()["sd"], expected["sdev"], rtol=1e-9)
    np.testing.assert_allclose(fit.proportions, expected["proportion"], rtol=1e-9)
    np.testing.assert_allclose(fit.loadings * turns, rotation, atol=1e-8)
    np.testing.assert_allclose(fit.scores.head(50) * turns, matrix(expected["scores"]), atol=1e-7)
    assert (fit.loadings.max() >= -fit.loadings.min()).all()


@pytest.mark.parametrize(
    ("n", "p", "kept"), [(9000, 7, None), (30, 200, None), (30, 200, 3), (600, 300, 4), (810, 900, 3), (900, 810, 8)]
)
def test_every_route_matches_a_plain_svd(n, p, kept):
    x = factors(n, p, 3)
    with pool.using(1):
        _, d, vt = np.linalg.svd((x - x.mean(axis=0)) / x.std(axis=0, ddof=1), full_matrices=False)
    fit = og.pca(x, kept)
    k = fit.components
    assert k == (kept or min(n - 1, p))
    np.testing.assert_allclose(fit.variances, d[:k] ** 2 / (n - 1), rtol=1e-9)
    np.testing.assert_allclose(np.abs(vt[:k] @ fit.loadings.to_numpy()), np.eye(k), atol=1e-7)
    assert fit.reconstruction_error == pytest.approx((d[k:] ** 2).sum() / (n - 1), abs=1e-8)
    assert fit.row_errors().sum() / (n - 1) == pytest.approx(fit.reconstruction_error, abs=1e-8)


@pytest.mark.parametrize("unit", [1e-18, 1e18])
@pytest.mark.parametrize("top", [[9, 8, 7, 6], [9, 8, 8, 6], [9, 8, 7, 7, 7], [9, 8]])
def test_iteration_finds_the_largest_eigenvalues_even_if_they_repeat(monkeypatch, top, unit):
    monkeypatch.setattr(symmetric, "_ITERATE_FROM", 100)
    values = unit * np.append(top, np.linspace(5, 0, 150 - len(top)) * (len(top) > 2))
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(150, 150)))[0]
    products = basis * values @ basis.T
    found, vectors = symmetric.eigenpairs(products, 4)
    np.testing.assert_allclose(found[:4], values[:4], atol=1e-12 * unit)
    np.testing.assert_allclose(products @ vectors, vectors * found, atol=1e-9 * unit)
    assert (symmetric._by_lanczos(products, 4) is not None) == (top == [9, 8, 7, 6])


def test_a_missed_eigenvalue_is_noticed():
    products, axes = np.diag([4.0, 3, 2, 1]), np.eye(4)
    assert symmetric._none_missed(products, np.array([3.0, 4]), axes[:, [1, 0]])
    assert not symmetric._none_missed(products, np.array([2.0, 4]), axes[:, [2, 0]])


def test_a_tiny_variance_keeps_its_digits():
    x = np.random.default_rng(0).normal(size=(500, 3))
    x[:, 2] = x[:, 0] + x[:, 1] + 1e-7 * x[:, 2]
    expected = np.linalg.svd(x - x.mean(axis=0), compute_uv=False) ** 2 / 499
    np.testing.assert_allclose(og.pca(x, standardize=False).variances, expected, rtol=1e-7)


def test_blocks_of_rows_merge_to_the_whole():
    x = factors(1000, 4, 2) + 1.7e9
    merged = decompose.Moments.of(x[:1]) + decompose.Moments.of(x[1:300]) + decompose.Moments.of(x[300:])
    np.testing.assert_allclose(merged.products / 999, np.cov((x - 1.7e9).T), atol=1e-12)
    np.testing.assert_allclose(decompose.finish(merged, 4, True).variances, og.pca(x).variances, rtol=1e-12)


def test_reconstruction_is_in_the_datas_units():
    data = dataset("USArrests").select_dtypes("number")
    pd.testing.assert_frame_equal(og.pca(data).reconstruct(), data.astype(float))
    np.testing.assert_allclose(og.pca(data).reconstruct(data[:5], components=2), og.pca(data, 2).reconstruct()[:5])
    assert [og.pca(data, share).components for share in (0.6, 0.85, 0.9, 0.99)] == [1, 2, 3, 4]


@pytest.mark.parametrize(("n", "p", "k"), [(200, 12, 3), (60, 400, 2), (3000, 6, 1)])
def test_parallel_analysis_counts_the_factors(n, p, k):
    assert [og.pca(factors(n, p, k, seed)).suggested for seed in range(4)] == [k] * 4


def test_parallel_analysis_seldom_finds_a_factor_in_noise():
    fits = [og.pca(np.random.default_rng(seed).exponential(size=(80, 6)), seed=seed, threads=1) for seed in range(60)]
    assert sum(fit.suggested > 0 for fit in fits) <= 7  # The 99th percentile of Binomial(60, 0.05).
    assert "no shared pattern" in next(fit for fit in fits if not fit.suggested).conclusion


@pytest.mark.parametrize("standardize", [True, False])
def test_the_interval_covers_the_populations_share(standardize):
    # One factor with loading 2 in four columns: eigenvalues 17, 1, 1 and 1.
    fits = (og.pca(factors(150, 4, 1, seed), 1, standardize=standardize, threads=1) for seed in range(100))
    assert 89 <= sum(low < 0.85 < high for low, high in (fit.findings.interval for fit in fits)) <= 99


def test_checks_fail_when_they_should():
    x = factors(300, 4, 1)
    assert {check.status for check in og.pca(x).checks} == {"ok", "assumed"}
    assert status(og.pca(x * [1, 1, 1, 100], standardize=False), "Units") == "failed"
    assert status(og.pca(np.column_stack([x, x[:, 0] ** 2])), "Linearity") == "failed"
    assert status(og.pca(x[:10]), "Enough rows") == "caution"
    assert status(og.pca(np.block([[x, x], [x, -x]])), "Distinct components") == "caution"
    x[16] = 90
    assert status(og.pca(x), "No outliers") == "failed"
    assert "Row 17 supplies" in str(og.pca(x))


@pytest.mark.parametrize("components", [0, 5, 1.5, "2", True, -1])
def test_impossible_components_are_refused(components):
    with pytest.raises(og.ModelError, match="components="):
        og.pca(dataset("iris"), components)
