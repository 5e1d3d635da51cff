"""Every call that judges or explains, on every kind of model."""

import functools
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import ogive as og

NUMBER, CLASS = "y ~ `dose mg` + z + site", "sick ~ `dose mg` + z + site"


@functools.cache
def table():
    random, n = np.random.default_rng(0), 90
    dose, z, site = random.normal(size=n), random.normal(size=n), random.choice(["ash", "elm", "oak"], n)
    y = 3 * dose + (site == "elm") + random.normal(size=n)
    sick = np.where(y + random.normal(size=n) > 0.5, "yes", "no")
    columns = {"dose mg": dose, "z": np.where(np.arange(n) % 17, z, np.nan), "site": site, "y": y, "sick": sick}
    return pd.DataFrame(columns | {"day": random.permutation(n)}, [f"r{k % 80}" for k in range(n)])


FITS = {
    "lm": lambda d: og.lm(NUMBER, d),
    "weighted lm": lambda d: og.lm(NUMBER, d, weights="day + 1"),
    "logistic": lambda d: og.logistic(CLASS, d),
    "stepwise": lambda d: og.stepwise(NUMBER, d),
    "equation": lambda d: og.equation({"`dose mg`": 3, "z": 0.1, "siteelm": 1, "siteoak": 0}, response="y"),
    "lasso": lambda d: og.lasso(CLASS, d, penalty=0.02),
    "ridge": lambda d: og.ridge(NUMBER, d, penalty=[0.1, 1], folds=np.arange(len(d)) % 3),
    "tree": lambda d: og.tree(CLASS, d, leaves=4),
    "forest": lambda d: og.forest(NUMBER, d, trees=20),
    "knn": lambda d: og.knn(CLASS, d, k=7),
    "svm": lambda d: og.svm(NUMBER, d, cost=3, gamma=0.1),
    "naive_bayes": lambda d: og.naive_bayes(CLASS, d),
    "lda": lambda d: og.lda(CLASS, d),
    "qda": lambda d: og.qda("sick ~ `dose mg` + z", d),
    "perceptron": lambda d: og.perceptron(CLASS, d),
    "external number": lambda d: og.external(Ridge(), NUMBER, d),
    "external class": lambda d: og.external(LogisticRegression(), CLASS, d),
    "best": lambda d: analysis().best,
}
LOADED = ["lm", "ridge", "forest", "knn", "best"]


@functools.cache
def fitted(kind):
    return FITS[kind](table())


def adds_up(found, model):
    total = found.values.sum(axis=1) + found.base
    predicted = model.predict_proba(table()[1:4])[model.event] if model.classes else model.predict(table()[1:4])
    return any(np.allclose(own, predicted) for own in (total, 1 / (1 + np.exp(-total))))


def truth(model):
    return "1 / (1 + exp(-3 * `dose mg`))" if model.classes else "3 * `dose mg`"


# Each call, and what must hold of its result: the dose alone matters much, and every model can see that.
CALLS = {
    "evaluate": (lambda m, d: og.evaluate(m, d), lambda r, m: r.auc > 0.85 if m.classes else r.r_squared > 0.7),
    "cross_validate": (lambda m, d: og.cross_validate(m, data=d, folds=4), lambda r, m: r.score < r.baseline),
    "compare": (lambda m, d: og.compare(m, m, data=d, folds=3), lambda r, m: r.table()["difference"].iloc[1] == 0),
    "learning_curve": (
        lambda m, d: og.learning_curve(m, data=d, sizes=[0.5, 1], folds=3),
        lambda r, m: len(r.table()) == 2,
    ),
    "bias_variance": (
        lambda m, d: og.bias_variance(m, data=d, truth=truth(m), repeats=4),
        lambda r, m: r.error >= r.noise > 0,
    ),
    "backtest": (lambda m, d: og.backtest(m, d, time="day", horizon=10), lambda r, m: r.difference().value < 0),
    "shap": (lambda m, d: og.shap(m, table()[1:4], data=d, draws=20), adds_up),
    "lime": (
        lambda m, d: og.lime(m, table()[1:2], data=d, draws=300),
        lambda r, m: r.table().index[0] == "dose mg",
    ),
    "importance": (lambda m, d: og.importance(m, data=d), lambda r, m: r.importance.index[0] == "dose mg"),
    "partial_dependence": (
        lambda m, d: og.partial_dependence(m, "dose mg", data=d),
        lambda r, m: r.table()["prediction"].iloc[-1] > r.table()["prediction"].iloc[0],
    ),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(("kind", "loaded"), [(kind, False) for kind in FITS] + [(kind, True) for kind in LOADED])
def test_every_call_on_every_kind_of_model(kind, loaded, call, tmp_path):
    model, (run, holds) = fitted(kind), CALLS[call]
    data = table() if kind == "equation" else None
    if (kind, call) == ("equation", "learning_curve"):
        with pytest.raises(og.ModelError, match="not learnt from rows"):
            run(model, data)
        return
    if loaded:
        model.save(tmp_path / "model.ogive")
        table().to_csv(tmp_path / "rows.csv", index=False)
        model, data = og.load(tmp_path / "model.ogive"), tmp_path / "rows.csv"
    result = run(model, data)
    assert holds(result, model)
    assert "nan" not in f"{result} {result.working()}".split()
    json.dumps(result.to_dict(), allow_nan=False)
    if loaded and kind != "ridge":  # Its fold labels were an array, which is not saved.
        pd.testing.assert_frame_equal(result.table(), run(fitted(kind), None).table())


@functools.cache
def analysis():
    return og.analyze(table(), "sick", ignore=["y", "day"], models=["lasso", "tree"])


@pytest.mark.parametrize("call", sorted(CALLS.keys() - {"bias_variance"}))
def test_an_analysis_stands_for_its_chosen_model(call):
    run, _ = CALLS[call]
    pd.testing.assert_frame_equal(run(analysis(), None).table(), run(analysis().best, None).table())


def test_a_search_stands_for_its_winner_and_folds_say_that_it_was_chosen():
    search = og.tune(og.ridge, NUMBER, table(), space={"penalty": [0.1, 1]}, method="grid")
    for run in (lambda m: og.bootstrap(m, resamples=9), lambda m: og.bias_variance(m, truth=m, repeats=3)):
        pd.testing.assert_frame_equal(run(search).table(), run(search.best).table())
    assert "Chosen beforehand" in str(og.cross_validate(search))
    assert "Chosen beforehand" not in str(og.cross_validate(search.best))
    for other in (og.t_test(table().y), pd.DataFrame({"best": [1]})):
        with pytest.raises(og.ModelError, match="takes a fitted model"):
            og.shap(other)
