"""Saves a small file of every kind, with what it answers: `python tests/saved/make.py [NAME ...]`.

Once a format is released its files are never made again. They are the proof that later releases open it.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import ogive as og
from ogive.core.archive import FORMAT
from ogive.core.result import plain
from ogive.models.baseline import Baseline, NoOptions
from ogive.models.linear.lm import LinearModel
from ogive.models.logged import Logged, LogOptions
from ogive.models.spec import Spec

FOLDER = Path(__file__).parent
NUMBER, CLASS, THREE = "y ~ x + z + site", "sick ~ x + z + site", "site ~ x + z + y"
NUMBERS = ["x", "z", "y"]
NEW = pd.DataFrame(
    {
        "x": [-1.2, 0.1, 0.7, 1.5],
        "z": [0.3, -0.8, 1.1, 0.0],
        "y": [6.0, 9.5, 12.0, 15.0],
        "site": ["ash", "elm", "oak", "ash"],
        "sick": ["no", "no", "yes", "yes"],
        "holes": [np.nan, 1.0, np.nan, 2.0],
        "day": pd.to_datetime(["2020-01-05", "2020-01-20", "2020-02-11", "2020-02-28"]),
        "user": ["u0", "u1", "u2", "u3"],
        "item": ["i3", "i2", "i1", "i0"],
    }
)


def table(n=60):
    random = np.random.default_rng(0)
    x, z, site = random.normal(size=n), random.normal(size=n), np.resize(["ash", "elm", "oak"], n)
    y = 10 + 2.5 * x + 3 * (site == "elm") + random.normal(size=n)
    columns = {"x": x, "z": z, "y": y, "site": site, "sick": np.where(y + random.normal(0, 2, n) > 11, "yes", "no")}
    columns |= {"holes": np.where(np.arange(n) % 7, x + z, np.nan), "day": pd.date_range("2020-01-01", periods=n)}
    return pd.DataFrame(columns | {"user": [f"u{k % 12}" for k in range(n)], "item": [f"i{k % 7}" for k in range(n)]})


def logged(data):
    inner = og.lm(NUMBER, data)
    return Logged.of(data, Spec(NUMBER), LogOptions(LinearModel.kind, inner.options))


FITS = {
    "baseline": lambda d: Baseline.of(d, Spec(CLASS), NoOptions()),
    "lm": lambda d: og.lm("y ~ poly(x, 2) + ns(z, 2) * site + cut(x, 3) + day", d, robust="HC3"),
    "stepwise": lambda d: og.stepwise(NUMBER, d),
    "logistic": lambda d: og.logistic(CLASS, d),
    "multinomial": lambda d: og.logistic("site ~ z + y", d),
    "lasso": lambda d: og.lasso("y ~ x + holes + site", d, points=5, folds=3),
    "additive": lambda d: og.additive(NUMBER, d),
    "logged": logged,
    "equation": lambda d: og.equation({"(Intercept)": -2, "x": 0.5, "log(y)": 0.3}, family="binomial"),
    "tree": lambda d: og.tree("y ~ x + holes + site", d, folds=3),
    "forest": lambda d: og.forest(THREE, d, trees=4),
    "forest_regression": lambda d: og.forest("y ~ x + holes + site", d, trees=4),
    "naive_bayes": lambda d: og.naive_bayes(CLASS, d),
    "lda": lambda d: og.lda(THREE, d),
    "qda": lambda d: og.qda("sick ~ x + z", d),
    "knn": lambda d: og.knn(CLASS, d, k=[3, 5]),
    "svm": lambda d: og.svm(THREE, d, cost=[1, 4], gamma=0.3),
    "svm_regression": lambda d: og.svm(NUMBER, d, kernel="linear", cost=1),
    "perceptron": lambda d: og.perceptron(CLASS, d),
    "analysis": lambda d: og.analyze(d[["x", "z", "site", "sick"]], "sick", models=["lasso"]).best,
    "pca": lambda d: og.pca(d[NUMBERS], components=2),
    "svd": lambda d: og.svd(d[NUMBERS][:6], rank=2),
    "eigen": lambda d: og.eigen(d[NUMBERS].cov()),
    "kmeans": lambda d: og.kmeans(d[NUMBERS], k=[2, 3]),
    "mixture": lambda d: og.mixture(d[["x", "holes", "site"]], k=2),
    "imputer_normal": lambda d: og.impute(d[["x", "z", "holes", "site"]], method="normal"),
    "imputer_knn": lambda d: og.impute(d[["x", "z", "holes", "site"]], method="knn", k=3),
    "recommender": lambda d: og.recommender(d, rating="y", factors=2, penalty=1),
    "recommender_knn": lambda d: og.recommender(d, method="knn", k=3),
    "rules": lambda d: og.rules(d, basket="user", item="item", support=0.3, confidence=0.6),
}


def applied(found):
    """What it says of the new rows."""
    if isinstance(found, og.Model):
        intervals = found.kind != "equation" and not found.classes
        return (
            found.predict_proba(NEW)
            if found.classes
            else found.predict(NEW, interval="prediction" if intervals else None)
        )
    match found.kind:
        case "pca" | "kmeans":
            return found.transform(NEW)
        case "svd":
            return found.transform(NEW[NUMBERS])
        case "eigen":
            return found.vectors
        case "mixture":
            return found.predict_proba(NEW)
        case "imputer":
            return found.transform(NEW)["holes"]
        case "recommender":
            return {"scores": found.predict(NEW), "best": found.recommend("u1", n=2), "like": found.similar("i1", n=2)}
    return found.recommend(["i0", "i1"])


def answers(found):
    """Its numbers and verdicts. Its wording is free to improve."""
    checks = {check.name: check.status for check in found.checks}
    return plain(
        {"kind": found.kind, "n": found.n, "applied": applied(found), "table": found.table(), "checks": checks}
    )


def main(names):
    folder = FOLDER / f"format-{FORMAT}"
    for name in names or FITS:
        found = FITS[name](table())
        found.save(folder / f"{name}.ogive")
        (folder / f"{name}.json").write_text(json.dumps(answers(found)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
