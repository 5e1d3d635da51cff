"""k-means and principal components. Neither side standardises, so both solve the same problem."""

import numpy as np
import pandas as pd

import ogive as og
from benchmarks.harness import Entries, benchmark, peer, timed


def blobs(n: int, p: int, k: int, spread: float) -> pd.DataFrame:
    """Unit Normal noise about k centres, whose coordinates have sd `spread`."""
    generator = np.random.default_rng(0)
    centres = spread * generator.normal(size=(k, p))
    return pd.DataFrame(centres[generator.integers(k, size=n)] + generator.normal(size=(n, p))).add_prefix("x")


def factors(n: int, p: int) -> pd.DataFrame:
    """Fifteen factors of falling strength, plus noise."""
    generator = np.random.default_rng(0)
    loadings = generator.normal(size=(15, p)) / np.arange(1, 16)[:, None] ** 0.5
    return pd.DataFrame(generator.normal(size=(n, 15)) @ loadings + generator.normal(size=(n, p))).add_prefix("x")


@benchmark("kmeans", "k 20, 10 starts, 300,000 x 10, in 20 clusters", "within-SS", 2, spread=2.0)
@benchmark("kmeans-overlapping", "k 20, 10 starts, 300,000 x 10, in 20 that overlap", "within-SS", 2, spread=1.0)
@benchmark("kmeans-unclustered", "k 20, 10 starts, 300,000 x 10, in one cloud", "within-SS", 2, spread=0.0)
def kmeans(spread: float, n: int = 300_000) -> Entries:
    data = blobs(n, 10, 20, spread)

    def theirs(module):
        return peer(f"{module}.cluster").KMeans(20, n_init=10, random_state=0).fit(data)

    yield "ogive", timed(lambda: og.kmeans(data, 20, standardize=False), lambda fit: fit.within_ss)
    for name, module in (("scikit-learn-intelex", "sklearnex"), ("scikit-learn", "sklearn")):
        yield name, timed(lambda module=module: theirs(module), lambda fit: fit.inertia_)


@benchmark("kmeans-choose", "choosing k, 1,000,000 x 10, in 6 clusters", "k", 3)
def choosing_k(n: int = 1_000_000) -> Entries:
    data = blobs(n, 10, 6, 3.0)
    yield "ogive", timed(lambda: og.kmeans(data), lambda fit: fit.k)


@benchmark("pca-tall", "all components and scores, 1,000,000 x 50", "variance kept", 1, n=1_000_000, p=50, kept=None)
@benchmark("pca-tall-few", "5 components and scores, 100,000 x 500", "variance kept", 1, n=100_000, p=500, kept=5)
@benchmark("pca-medium-few", "5 components and scores, 20,000 x 500", "variance kept", 1, n=20_000, p=500, kept=5)
@benchmark("pca-wide", "all components and scores, 500 x 6,000", "variance kept", 1, n=500, p=6000, kept=None)
@benchmark("pca-wide-few", "5 components and scores, 500 x 6,000", "variance kept", 1, n=500, p=6000, kept=5)
@benchmark("pca-square-few", "10 components and scores, 3,000 x 6,000", "variance kept", 1, n=3000, p=6000, kept=10)
@benchmark("pca-square-many", "50 components and scores, 1,500 x 3,000", "variance kept", 1, n=1500, p=3000, kept=50)
def pca(n: int, p: int, kept: int | None) -> Entries:
    data = factors(n, p)

    def variance(scores):
        return np.asarray(scores).var(axis=0, ddof=1).sum()

    yield "ogive", timed(lambda: og.pca(data, kept, standardize=False).scores, variance)
    yield (
        "scikit-learn",
        timed(lambda: peer("sklearn.decomposition").PCA(kept, random_state=0).fit_transform(data), variance),
    )
