"""The regressions' other calls and inputs: many levels or classes, robust errors, searches and intervals."""

import numpy as np
import pandas as pd

import ogive as og
from benchmarks import tables
from benchmarks.everyday import NUMBERS, ON_NUMBERS, everyday
from benchmarks.harness import Entries, benchmark, in_r, peer, timed


def with_shops(d):
    return d.assign(shop=[f"s{k}" for k in np.random.default_rng(0).integers(0, 500, len(d))])


@everyday("a slope", 50_000)
def logistic_levels(d):
    """A factor of 500 levels. The peer has sparse indicators, and gives no standard errors."""
    d, model = with_shops(d), peer("sklearn.linear_model").LogisticRegression(C=np.inf, solver="newton-cholesky")
    levels = peer("sklearn.preprocessing").OneHotEncoder(drop="first")
    columns = peer("sklearn.compose").make_column_transformer(("passthrough", NUMBERS), (levels, ["shop"]))
    return (
        lambda: og.logistic("bought" + ON_NUMBERS + " + shop", d).table()["estimate"]["u"],
        "scikit-learn",
        lambda: model.fit(columns.fit_transform(d), d["bought"]).coef_[0, NUMBERS.index("u")],
    )


@everyday("a standard error", 100, 200_000)
def lm_robust(d):
    formula, api = "y ~ u * arm + v * w + region", peer("statsmodels.formula.api")
    return (
        lambda: og.lm(formula, d, weights="size", robust="HC1").table()["std_error"]["u"],
        "statsmodels",
        lambda: api.wls(formula, d, weights=d["size"]).fit(cov_type="HC1").bse["u"],
    )


@everyday("the largest Cook's distance", 200_000)
def lm_influence(d):
    formula, api = "y" + ON_NUMBERS, peer("statsmodels.formula.api")
    return (
        lambda: og.lm(formula, d).influence()["cooks_distance"].max(),
        "statsmodels",
        lambda: api.ols(formula, d).fit().get_influence().cooks_distance[0].max(),
    )


@everyday("the mean upper end", 1_000_000)
def lm_intervals(d):
    formula, few = "y" + ON_NUMBERS, d[:100_000]
    ours, theirs = og.lm(formula, few), peer("statsmodels.formula.api").ols(formula, few).fit()
    new = d[NUMBERS].clip(few[NUMBERS].min(), few[NUMBERS].max(), axis=1)
    return (
        lambda: ours.predict(new, interval="prediction")["upper"].mean(),
        "statsmodels",
        lambda: theirs.get_prediction(new).conf_int(obs=True)[:, 1].mean(),
    )


@benchmark("best-subset", "5,000 x 30, by BIC", "RSS", None)
def best_subset() -> Entries:
    data = tables.linear(5000, 30)
    yield "ogive", timed(lambda: og.best_subset("y ~ .", data, criterion="bic"), lambda fit: fit.deviance)
    run = "summary(regsubsets(x, d$y, nvmax = 30))"
    yield "leaps", in_r("leaps", {"d": data}, "x <- as.matrix(d[-31])", run, "fit$rss[which.min(fit$bic)]")


@benchmark("stepwise-logistic", "4,000 x 20, both ways", "deviance", None)
def stepwise_logistic() -> Entries:
    data = tables.linear(4000, 20, classes=True)
    yield "ogive", timed(lambda: og.stepwise("y ~ .", data), lambda fit: fit.deviance)
    yield "R step", in_r("stats", {"d": data}, "0", "step(glm(y ~ ., binomial, d), trace = 0)", "deviance(fit)")


@benchmark("profile", "logistic, 3,000 x 10, with profile intervals", "an upper end", None)
def profile() -> Entries:
    data = tables.linear(3000, 10, classes=True)
    yield "ogive", timed(lambda: og.logistic("y ~ .", data).confint("profile"), lambda ends: ends.iloc[1, 1])
    run = "suppressMessages(confint(glm(y ~ ., binomial, d)))"
    yield "R confint", in_r("MASS", {"d": data}, "0", run, "fit[2, 2]")


@benchmark("lasso-poisson", "20,000 x 50, 5 folds", "least CV deviance", None, n=20_000, p=50, classes=0)
@benchmark("lasso-classes", "3,000 x 30, 6 classes, 5 folds", "least CV deviance", None, n=3000, p=30, classes=6)
@benchmark("lasso-classes-wide", "100 x 2,000, 8 classes, 5 folds", "least CV deviance", None, n=100, p=2000, classes=8)
def other_families(n: int, p: int, classes: int) -> Entries:
    generator, family = np.random.default_rng(0), "multinomial" if classes else "poisson"
    x = generator.normal(size=(n, p)) + generator.normal(size=(n, 1)) / 2
    link = x[:, :5].sum(axis=1) / 4
    y = pd.qcut(link + generator.normal(size=n) / 4, classes, False) if classes else generator.poisson(np.exp(link))
    data, folds = tables.frame(x, y), np.arange(n) % 5
    yield "ogive", timed(lambda: og.lasso("y ~ .", data, family=family, folds=folds), lambda fit: fit.cv["error"].min())
    run = f"suppressWarnings(cv.glmnet(x, d$y, family = '{family}', foldid = rep_len(1:5, {n})))"
    yield "glmnet", in_r("glmnet", {"d": data}, f"x <- as.matrix(d[1:{p}])", run, "min(fit$cvm)")
