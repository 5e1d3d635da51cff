"""The methods without a target: on small tables, wide ones and ones with gaps, and in use once fitted.

Each peer is given the same size and number of starts, so that neither side searches more than the other.
"""

import numpy as np
import pandas as pd

import ogive as og
from benchmarks.baskets import purchases, ratings
from benchmarks.components import factors
from benchmarks.everyday import NUMBERS, everyday, survey
from benchmarks.harness import peer
from benchmarks.mixtures import clustered


def scaled(step):
    return peer("sklearn.pipeline").make_pipeline(peer("sklearn.preprocessing").StandardScaler(), step)


def with_gaps(data: pd.DataFrame) -> pd.DataFrame:
    return data.mask(np.random.default_rng(1).random(data.shape) < 0.1)


@everyday("the size of a score", 100)
def pca(d):
    few, theirs = d[NUMBERS], scaled(peer("sklearn.decomposition").PCA())
    return lambda: abs(og.pca(few).scores.iat[0, 0]), "scikit-learn", lambda: abs(theirs.fit_transform(few)[0, 0])


@everyday("the size of a score", 100, 1_000_000)
def pca_transform(d):
    few, known = d[NUMBERS], survey(5000)[NUMBERS]
    ours, theirs = og.pca(known, 3), scaled(peer("sklearn.decomposition").PCA(3)).fit(known)
    return lambda: abs(ours.transform(few).iat[0, 0]), "scikit-learn", lambda: abs(theirs.transform(few)[0, 0])


def clusterings(data, k):
    theirs = peer("sklearn.cluster").KMeans(k, n_init=10, random_state=0)
    return lambda: og.kmeans(data, k, standardize=False).within_ss, "scikit-learn", lambda: theirs.fit(data).inertia_


@everyday("within-SS", 100)
def kmeans(d):
    return clusterings(d[NUMBERS], 3)


@everyday("within-SS", 100_000)
def kmeans_tied(d):
    return clusterings(d[["u", "v", "w", "score"]].round().clip(-1, 1), 8)


@everyday("within-SS", 3000)
def kmeans_200_columns(d):
    return clusterings(factors(len(d), 200), 10)


def mixtures(data, k):
    theirs = peer("sklearn.mixture").GaussianMixture(k, n_init=5, random_state=0)
    return (
        lambda: og.mixture(data, k=k, covariance="full", starts=5).bic,
        "scikit-learn",
        lambda: theirs.fit(data).bic(data),
    )


@everyday("BIC", 100)
def mixture(d):
    return mixtures(d[NUMBERS], 2)


@everyday("BIC", 5000)
def mixture_50_columns(d):
    return mixtures(clustered(len(d), 50), 5)


def fillings(data, theirs, **options):
    return (
        lambda: og.impute(data, **options).data.to_numpy().std(),
        "scikit-learn",
        lambda: theirs.fit_transform(data).std(),
    )


@everyday("sd of the cells", 100)
def impute_mean(d):
    return fillings(d[[*NUMBERS, "gappy"]], peer("sklearn.impute").SimpleImputer(), method="mean")


@everyday("sd of the cells", 500)
def impute_mean_2000_columns(d):
    return fillings(with_gaps(factors(len(d), 2000)), peer("sklearn.impute").SimpleImputer(), method="mean")


@everyday("sd of the cells", 500)
def impute_knn_2000_columns(d):
    return fillings(with_gaps(factors(len(d), 2000)), peer("sklearn.impute").KNNImputer(), method="knn", k=5)


@everyday("sd of the cells", 2000)
def impute_normal_40_columns(d):
    peer("sklearn.experimental.enable_iterative_imputer")
    return fillings(with_gaps(factors(len(d), 40)), peer("sklearn.impute").IterativeImputer(), method="normal")


def minings(data, as_lists, support, confidence):
    """pyfim takes only lists, and its mode "o" makes support count both sides of a rule."""
    options = {"target": "r", "supp": 100 * support, "conf": 100 * confidence, "zmin": 2, "report": "scla", "mode": "o"}
    return (
        lambda: len(og.rules(data, support=support, confidence=confidence).table()),
        "pyfim",
        lambda: len(pd.DataFrame(peer("fim").eclat(as_lists(data), **options))),
    )


def listed(marks: pd.DataFrame) -> list[list[int]]:
    return [np.flatnonzero(row).tolist() for row in marks.to_numpy()]


@everyday("rules", 100)
def rules_lists(d):
    return minings(purchases(len(d), 30).groupby("basket")["item"].agg(list).tolist(), list, 0.05, 0.5)


@everyday("rules", 50_000)
def rules_dense(d):
    return minings(factors(len(d), 40).apply(lambda column: column > column.quantile(0.67)), listed, 0.03, 0.8)


@everyday("rules", 5000)
def rules_2000_columns(d):
    return minings(factors(len(d), 2000).apply(lambda column: column > column.quantile(0.998)), listed, 0.001, 0.1)


@everyday("a predicted rating", 100, 100_000)
def recommender_sparse(d):
    """The larger is shaped like MovieLens: a few hundred users, and most items with only a few ratings."""
    data, surprise = ratings(len(d), max(len(d) // 150, 20), max(len(d) // 10, 15)), peer("surprise")
    pair = int(data["user"][0]), int(data["item"][0])

    def theirs():
        rows = surprise.Dataset.load_from_df(data, surprise.Reader(rating_scale=(1, 5))).build_full_trainset()
        return surprise.SVD(n_factors=20, random_state=0).fit(rows).predict(*pair).est

    return lambda: og.recommender(data, rating="rating", factors=20, penalty=15).predict([pair])[0], "surprise", theirs
