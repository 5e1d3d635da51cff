"""Mixtures and imputation."""

import numpy as np
import pandas as pd

import ogive as og
from benchmarks.harness import Entries, benchmark, peer, timed


def clustered(rows: int, columns: int, groups: int = 5) -> pd.DataFrame:
    """Overlapping Normal groups of unequal sizes, each with its own covariance."""
    random = np.random.default_rng(0)
    homes = random.choice(groups, rows, p=random.dirichlet(np.full(groups, 5.0)))
    centres, shapes = 2 * random.normal(size=(groups, columns)), random.normal(size=(groups, columns, columns))
    noise = np.einsum("ij,ijk->ik", random.normal(size=(rows, columns)), shapes[homes]) / columns**0.5
    return pd.DataFrame(centres[homes] + noise).add_prefix("x")


@benchmark("mixture", "K from 1 to 8, full covariance, 50,000 x 5", "least BIC", 5)
def mixture(rows: int = 50_000) -> Entries:
    data, ks = clustered(rows, 5), range(1, 9)

    def by_hand():
        fit = peer("sklearn.mixture").GaussianMixture
        return min(fit(k, random_state=0).fit(data).bic(data) for k in ks)

    yield "ogive", timed(lambda: og.mixture(data, k=ks, covariance="full"), lambda fit: fit.bic)
    yield "scikit-learn", timed(by_hand, float)


@benchmark("impute", "5 nearest neighbours, 10% missing, 10,000 x 12", "RMSE", 5)
def impute(rows: int = 10_000) -> Entries:
    whole = clustered(rows, 12)
    whole = (whole - whole.mean()) / whole.std()
    holes = np.random.default_rng(1).random(whole.shape) < 0.1
    data = whole.mask(holes)

    def error(filled):
        return np.sqrt(np.mean((np.asarray(filled) - whole.to_numpy())[holes] ** 2))

    yield "ogive", timed(lambda: og.impute(data, method="knn", k=5).data, error)
    yield "scikit-learn", timed(lambda: peer("sklearn.impute").KNNImputer(n_neighbors=5).fit_transform(data), error)
