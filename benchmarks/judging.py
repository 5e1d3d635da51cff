"""Judging and explaining models."""

import numpy as np

import ogive as og
from benchmarks import tables
from benchmarks.harness import Entries, benchmark, peer, timed


@benchmark("shap", "100 deep trees, 300 rows x 12", "mean size of the values", 8)
def shap() -> Entries:
    data, new = tables.bent(3000, 12), tables.bent(300, 12, seed=1).drop(columns="y")

    def theirs():
        forest = peer("sklearn.ensemble").RandomForestRegressor(
            100, max_features=4, min_samples_split=6, random_state=0
        )
        forest.fit(*tables.split(data))
        return timed(
            lambda: peer("shap").TreeExplainer(forest).shap_values(new), lambda values: np.abs(values).mean()
        )()

    model = og.forest("y ~ .", data, trees=100)
    yield "ogive", timed(lambda: og.shap(model, new).values, lambda values: values.abs().to_numpy().mean())
    yield "shap", theirs


@benchmark("evaluate", "1,000,000 scores", "AUC", 2)
def evaluate() -> Entries:
    generator = np.random.default_rng(0)
    scores = generator.beta(2, 3, 1_000_000)
    truth = (generator.random(len(scores)) < scores) * 1

    def ours():
        found = og.evaluate(truth, scores, event=1)
        return (
            found.auc,
            found.accuracy,
            found.sensitivity,
            found.precision,
            found.f1,
            found.log_loss,
            found.confusion,
        )

    def theirs():
        metrics, labels = peer("sklearn.metrics"), (scores > 0.5) * 1
        counted = (
            metrics.confusion_matrix(truth, labels),
            metrics.precision_recall_fscore_support(truth, labels, average="binary"),
        )
        return metrics.roc_auc_score(truth, scores), metrics.log_loss(truth, scores), counted

    yield "ogive", timed(ours, lambda got: got[0])
    yield "scikit-learn", timed(theirs, lambda got: got[0])


@benchmark("cross-validate", "logistic, 10 folds, 200,000 x 20 with text and gaps", "log loss", 2)
def cross_validate() -> Entries:
    data = tables.mixed(200_000, 20)
    (x, y), model = tables.split(data), og.logistic("y ~ .", data, missing="impute")

    def theirs():
        steps = tables.pipeline(x, peer("sklearn.linear_model").LogisticRegression(C=np.inf, solver="newton-cholesky"))
        return (
            -peer("sklearn.model_selection")
            .cross_val_score(steps, x, y, cv=10, scoring="neg_log_loss", n_jobs=-1)
            .mean()
        )

    yield "ogive", timed(lambda: og.cross_validate(model, folds=10, repeats=1), lambda found: found.score)
    yield "scikit-learn", timed(theirs, float)
