"""Nearest neighbours and support vector machines."""

import numpy as np

import ogive as og
from benchmarks import tables
from benchmarks.harness import Entries, benchmark, peer, timed

KERNELS = {
    "rectangular": lambda u: np.ones_like(u),
    "triangular": lambda u: 1 - u,
    "epanechnikov": lambda u: 1 - u**2,
    "biweight": lambda u: (1 - u**2) ** 2,
}
PEERS = {"scikit-learn-intelex": "sklearnex", "scikit-learn": "sklearn"}


def _standardised(x, like):
    return ((x - like.mean()) / like.std()).to_numpy()


@benchmark("knn", "leave-one-out, k to 30, four kernels, 20,000 x 10", "least MSE", 2)
def knn() -> Entries:
    data = tables.bent(20_000, 10)
    x, y = tables.split(data)

    def by_hand(module):
        z = _standardised(x, x)
        distances, rows = (
            part[:, 1:]
            for part in peer(f"{module}.neighbors").NearestNeighbors(n_neighbors=32, n_jobs=-1).fit(z).kneighbors(z)
        )
        near, errors = y.to_numpy()[rows], []
        for k in range(1, 31):
            scaled = np.clip(distances[:, :k] / distances[:, k, None], 1e-6, 1 - 1e-6)
            for kernel in KERNELS.values():
                weights = kernel(scaled)
                errors.append(
                    np.mean((y.to_numpy() - np.einsum("ij,ij->i", weights, near[:, :k]) / weights.sum(axis=1)) ** 2)
                )
        return min(errors)

    yield (
        "ogive",
        timed(
            lambda: og.knn("y ~ .", data, k=range(1, 31), kernel=list(KERNELS), distance="euclidean"),
            lambda fit: fit.cv["error"].min(),
        ),
    )
    for name, module in PEERS.items():
        yield name, timed(lambda module=module: by_hand(module), float)


@benchmark(
    "svm-predict", "RBF, fitted to 20,000 x 20, predicting 50,000 rows", "error rate", 2, kind="svm", predicting=True
)
@benchmark(
    "knn-predict", "k = 15, fitted to 20,000 x 10, predicting 50,000 rows", "error rate", 2, kind="knn", predicting=True
)
@benchmark("svm", "RBF, no probabilities, 20,000 x 20", "held-out error rate", 2.5, kind="svm", predicting=False)
def one_model(kind: str, predicting: bool) -> Entries:
    width = 20 if kind == "svm" else 10
    data, new = (
        tables.bent(n, width, classes=2, seed=seed) for seed, n in enumerate((20_000, 50_000 if predicting else 5000))
    )
    x, y = tables.split(data)

    def ours():
        if kind == "knn":
            return og.knn("y ~ .", data, k=15, kernel="rectangular", distance="euclidean").predict
        return og.svm("y ~ .", data, cost=1, gamma=0.05, probability=False).predict

    def theirs(module):
        model = (
            peer(f"{module}.svm").SVC(C=1, gamma=0.05, cache_size=1000)
            if kind == "svm"
            else peer(f"{module}.neighbors").KNeighborsClassifier(15, n_jobs=-1)
        )
        model.fit(_standardised(x, x), y)
        return lambda rows: model.predict(_standardised(rows[x.columns], x))

    def measure(fit):
        if not predicting:
            return timed(fit, lambda predict: np.mean(predict(new) != new["y"]))()
        predict = fit()
        return timed(lambda: predict(new), lambda labels: np.mean(labels != new["y"]))()

    yield "ogive", lambda: measure(ours)
    for name, module in PEERS.items():
        yield name, lambda module=module: measure(lambda: theirs(module))


@benchmark("svm-grid", "5 costs x 3 gammas x 5 folds, 4,000 x 20", "held-out error rate", 8)
def svm_grid() -> Entries:
    data, new = (tables.bent(4000, 20, classes=2, seed=seed) for seed in range(2))
    (x, y), costs, gammas = tables.split(data), [0.1, 0.5, 2.5, 10, 50], [0.01, 0.05, 0.2]

    def search():
        steps = peer("sklearn.pipeline").make_pipeline(
            peer("sklearn.preprocessing").StandardScaler(), peer("sklearn.svm").SVC()
        )
        return (
            peer("sklearn.model_selection")
            .GridSearchCV(steps, {"svc__C": costs, "svc__gamma": gammas}, cv=5, n_jobs=-1)
            .fit(x, y)
        )

    def error(fit):
        return np.mean(fit.predict(new[x.columns]) != new["y"])

    yield ("ogive", timed(lambda: og.svm("y ~ .", data, cost=costs, gamma=gammas, folds=5, probability=False), error))
    yield "scikit-learn", timed(search, error)
