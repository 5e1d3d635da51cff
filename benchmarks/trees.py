"""Trees and forests."""

from pathlib import Path

import pandas as pd

import ogive as og
from benchmarks import tables
from benchmarks.harness import Entries, benchmark, in_r, peer, timed


def estimates(fit, x, classes):
    return fit.predict_proba(x) if classes else fit.predict(x)


@benchmark("tree-classes", "100,000 x 20, two classes, 10 folds", "held-out Brier", 5, classes=2)
@benchmark("tree", "100,000 x 20, 10 folds", "held-out MSE", 5, classes=0)
def tree(classes: int) -> Entries:
    """rpart's default `cp` stops far too early to predict well, so it gets one that lets cross-validation decide."""
    data, new = (tables.bent(n, 20, classes=classes, seed=seed) for seed, n in enumerate((100_000, 50_000)))
    yield (
        "ogive",
        timed(lambda: og.tree("y ~ .", data), lambda fit: tables.loss(new["y"], estimates(fit, new, classes))),
    )
    setup = "d$y <- factor(d$y)" if classes else "0"
    pruned = "predict(prune(fit, fit$cptable[which.min(fit$cptable[, 'xerror']), 'CP']), new)" + "[, 2]" * bool(classes)
    yield (
        "rpart",
        in_r(
            "rpart",
            {"d": data, "new": new},
            setup,
            "rpart(y ~ ., d, cp = 1e-4, minbucket = 5, maxcompete = 0, maxsurrogate = 0)",
            f"mean((new$y - {pruned})^2)",
        ),
    )


def _peer_forest(module: str, classes: int):
    """With ogive's defaults: a third of the columns for a number, and no split of five rows or fewer."""
    if classes:
        return peer(module).RandomForestClassifier(100, n_jobs=-1, random_state=0)
    return peer(module).RandomForestRegressor(100, max_features=7, min_samples_split=6, n_jobs=-1, random_state=0)


FOREST_PEERS = {"scikit-learn-intelex": "sklearnex.ensemble", "scikit-learn": "sklearn.ensemble"}


@benchmark("forest-classes", "100 trees, 50,000 x 20, six classes", "held-out Brier", 3, classes=6)
@benchmark("forest-numbers", "100 trees, 50,000 x 20, regression", "held-out MSE", 3, classes=0)
@benchmark("forest", "100 trees, 50,000 x 20, two classes", "held-out Brier", 3, classes=2)
def forest(classes: int) -> Entries:
    data, new = (tables.bent(n, 20, classes=classes, seed=seed) for seed, n in enumerate((50_000, 20_000)))
    x, y = tables.split(data)

    def error(fit):
        return tables.loss(new["y"], estimates(fit, new[x.columns], classes))

    yield "ogive", timed(lambda: og.forest("y ~ .", data, trees=100, task="classification" if classes else None), error)
    for name, module in FOREST_PEERS.items():
        yield name, timed(lambda module=module: _peer_forest(module, classes).fit(x, y), error)


@benchmark("forest-predict", "100 trees predicting 200,000 x 20", "Brier", 2)
def forest_predict() -> Entries:
    data, new = (tables.bent(n, 20, classes=2, seed=seed) for seed, n in enumerate((50_000, 200_000)))
    (x, y), (new_x, new_y) = tables.split(data), tables.split(new)

    def predicting(fit):
        return timed(lambda: fit.predict_proba(new_x), lambda got: tables.loss(new_y, got))()

    yield "ogive", lambda: predicting(og.forest("y ~ .", data, trees=100))
    for name, module in FOREST_PEERS.items():
        yield name, lambda module=module: predicting(_peer_forest(module, 2).fit(x, y))


ROOT = Path(__file__).parent.parent
CREDIT, DIAMONDS = "src/ogive/examples/credit_data.csv", "tests/datasets/diamonds.csv.gz"


@benchmark("forest-diamonds", "500 trees, diamonds", "out-of-bag MSE", 2, file=DIAMONDS, target="price")
@benchmark("forest-credit", "500 trees, credit_data", "out-of-bag error rate", 2, file=CREDIT, target="Status")
def against_ranger(file: str, target: str) -> Entries:
    """Real tables with categories, at each library's defaults, with the out-of-bag error included."""
    data = pd.read_csv(ROOT / file).dropna()
    yield "ogive", timed(lambda: og.forest(f"{target} ~ .", data).oob_error, float)
    setup = f"d <- na.omit(read.csv({str(ROOT / file)!r}, na.strings = '', stringsAsFactors = TRUE))"
    yield "ranger", in_r("ranger", {}, setup, f"ranger({target} ~ ., d, verbose = FALSE)", "fit$prediction.error")
