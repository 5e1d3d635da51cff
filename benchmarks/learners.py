"""Trees, neighbours, support vectors and generative classifiers on awkward shapes: wide, or with many classes."""

import numpy as np
import pandas as pd

import ogive as og
from benchmarks.everyday import NUMBERS, ON_NUMBERS, everyday, survey
from benchmarks.harness import peer


def widened(d: pd.DataFrame, columns: int) -> pd.DataFrame:
    noise = np.random.default_rng(5).normal(size=(len(d), columns - len(NUMBERS)))
    return pd.concat([d[[*NUMBERS, "bought"]], pd.DataFrame(noise).add_prefix("x")], axis=1)


def fifty_classes(d: pd.DataFrame) -> pd.DataFrame:
    return d[NUMBERS].assign(band=pd.qcut(d["y"], 50, labels=False).astype(str))


def scaled(estimator):
    return peer("sklearn.pipeline").make_pipeline(peer("sklearn.preprocessing").StandardScaler(), estimator)


def accuracies(d: pd.DataFrame, target: str, fit, estimator, **options):
    """Fit to half of the rows and predict the rest, on both sides."""
    train, test = d[::2], d[1::2]
    x, new, truth = train.drop(columns=target), test.drop(columns=target), test[target].to_numpy()
    return (
        lambda: np.mean(fit(f"{target} ~ .", train, **options).predict(new).to_numpy() == truth),
        "scikit-learn",
        lambda: np.mean(estimator.fit(x, train[target]).predict(new) == truth),
    )


def plain_forest(trees: int):
    return peer("sklearn.ensemble").RandomForestClassifier(trees, n_jobs=-1, random_state=0)


@everyday("accuracy", 20_000)
def forest_50_classes(d):
    return accuracies(fifty_classes(d), "band", og.forest, plain_forest(50), trees=50)


@everyday("accuracy", 1000)
def forest_5000_columns(d):
    return accuracies(widened(d, 5000), "bought", og.forest, plain_forest(200), trees=200)


@everyday("accuracy", 20_000)
def knn_200_columns(d):
    theirs = scaled(peer("sklearn.neighbors").KNeighborsClassifier(15))
    return accuracies(widened(d, 200), "bought", og.knn, theirs, k=15, kernel="rectangular", distance="euclidean")


@everyday("accuracy", 40_000)
def knn_manhattan(d):
    theirs = scaled(peer("sklearn.neighbors").KNeighborsClassifier(15, p=1, n_jobs=-1))
    few = d[[*NUMBERS, "bought"]]
    return accuracies(few, "bought", og.knn, theirs, k=15, kernel="rectangular", distance="manhattan")


@everyday("accuracy", 1000)
def naive_bayes_5000_columns(d):
    return accuracies(widened(d, 5000), "bought", og.naive_bayes, peer("sklearn.naive_bayes").GaussianNB())


@everyday("accuracy", 6000)
def svm_50_classes(d):
    theirs = scaled(peer("sklearn.svm").SVC(gamma=0.2))
    return accuracies(fifty_classes(d), "band", og.svm, theirs, cost=1, gamma=0.2, probability=False)


@everyday("a prediction", 6000)
def svm_numbers(d):
    theirs = scaled(peer("sklearn.svm").SVR(gamma=0.2, C=d["y"].std(), epsilon=0.1 * d["y"].std()))
    return (
        lambda: og.svm("y" + ON_NUMBERS, d, cost=1, gamma=0.2).predict(d).iloc[0],
        "scikit-learn",
        lambda: theirs.fit(d[NUMBERS], d["y"]).predict(d[NUMBERS])[0],
    )


def predictions(d: pd.DataFrame, known: pd.DataFrame, fit, estimator):
    """Predicting alone, with both sides fitted to `known`."""
    new, ours = d.drop(columns="bought"), fit("bought ~ .", known)
    estimator.fit(known.drop(columns="bought"), known["bought"])
    return lambda: ours.predict(new).mean(), "scikit-learn", lambda: estimator.predict(new).mean()


@everyday("share predicted", 1_000_000)
def lda_predict(d):
    columns, theirs = [*NUMBERS, "bought"], peer("sklearn.discriminant_analysis").LinearDiscriminantAnalysis()
    return predictions(d[columns], d[columns][:5000], og.lda, theirs)


@everyday("share predicted", 100)
def tree_predict_100_columns(d):
    theirs = peer("sklearn.tree").DecisionTreeClassifier(max_leaf_nodes=10, random_state=0)
    return predictions(widened(d, 100), widened(survey(2000), 100), og.tree, theirs)
