"""Linear, generalised, selected and penalised regression."""

import numpy as np

import ogive as og
from benchmarks import tables
from benchmarks.harness import Entries, benchmark, in_r, peer, timed


@benchmark("lm", "1,000,000 x 20, with its table", "RSS", 4)
def lm() -> Entries:
    data = tables.linear(1_000_000, 20)
    x, y = tables.split(data)
    yield "ogive", timed(lambda: (fit := og.lm("y ~ .", data), fit.table())[0], lambda fit: fit.deviance)
    yield "R lm", in_r("stats", {"d": data}, "0", "summary(lm(y ~ ., d))", "sum(fit$residuals^2)")
    yield (
        "statsmodels",
        timed(
            lambda: (fit := peer("statsmodels.api").OLS(y, x.assign(one=1.0)).fit(), fit.pvalues)[0],
            lambda fit: fit.ssr,
        ),
    )


@benchmark("lm-small", "100 x 3, with its table", "RSS", 2)
def lm_small() -> Entries:
    data, formula = tables.linear(100, 3, active=3), "y ~ x0 + x1 + x2"

    def statsmodels():
        fit = peer("statsmodels.formula.api").ols(formula, data).fit()
        return fit, fit.pvalues, fit.conf_int()

    yield "ogive", timed(lambda: (fit := og.lm(formula, data), fit.table()), lambda got: got[0].deviance, 50)
    yield "statsmodels", timed(statsmodels, lambda got: got[0].ssr, 50)


@benchmark("logistic", "500,000 x 30, with its table", "deviance", 2)
def logistic() -> Entries:
    data = tables.linear(500_000, 30, classes=True)
    x, y = tables.split(data)

    def deviance(fit):
        return -2 * np.log(np.asarray(fit.predict_proba(x))[np.arange(len(y)), y]).sum()

    yield "ogive", timed(lambda: (fit := og.logistic("y ~ .", data), fit.table())[0], deviance)
    yield (
        "scikit-learn",
        timed(
            lambda: peer("sklearn.linear_model").LogisticRegression(C=np.inf, solver="newton-cholesky").fit(x, y),
            deviance,
        ),
    )


@benchmark("stepwise", "100,000 x 100, forward, by BIC", "RSS", 4)
def stepwise() -> Entries:
    data = tables.linear(100_000, 100, active=20)
    yield (
        "ogive",
        timed(lambda: og.stepwise("y ~ .", data, direction="forward", criterion="bic"), lambda fit: fit.deviance),
    )
    run = "summary(regsubsets(x, d$y, method = 'forward', nvmax = 100))"
    yield "leaps", in_r("leaps", {"d": data}, "x <- as.matrix(d[-101])", run, "fit$rss[which.min(fit$bic)]")


@benchmark("lasso", "100,000 x 200, 10 folds, 100 penalties", "held-out MSE", 10)
def lasso() -> Entries:
    both = tables.linear(120_000, 200, active=20)
    data, new = both[:100_000].copy(), both[100_000:]
    x, y = tables.split(data)

    def error(fit):
        return tables.loss(new["y"], fit.predict(new[x.columns]))

    yield "ogive", timed(lambda: og.lasso("y ~ .", data), error)
    yield ("scikit-learn", timed(lambda: peer("sklearn.linear_model").LassoCV(cv=10, n_jobs=-1).fit(x, y), error))


@benchmark("lasso-binomial", "20,000 x 100, 10 folds", "held-out Brier", 3, n=20_000, p=100, family="binomial")
@benchmark("lasso-wide", "500 x 5,000, 10 folds", "held-out MSE", 2, n=500, p=5000, family="gaussian")
def against_glmnet(n: int, p: int, family: str) -> Entries:
    both, folds = tables.linear(n + 2000, p, active=20, classes=family == "binomial"), np.arange(n) % 10
    data, new = both[:n].copy(), both[n:]

    def error(fit):
        return tables.loss(new["y"], fit.predict_proba(new) if fit.classes else fit.predict(new))

    yield "ogive", timed(lambda: og.lasso("y ~ .", data, folds=folds), error)
    run = f"cv.glmnet(x, d$y, family = '{family}', foldid = rep_len(1:10, {n}))"
    judge = f"mean((new$y - predict(fit, as.matrix(new[1:{p}]), s = 'lambda.min', type = 'response'))^2)"
    yield "glmnet", in_r("glmnet", {"d": data, "new": new}, f"x <- as.matrix(d[1:{p}])", run, judge)
