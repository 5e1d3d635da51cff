"""Every public call that takes data, a sample or a model. Each entry turns a table into the call, ready to make."""

import contextlib
from functools import cache, partial

import numpy as np
from sklearn.tree import DecisionTreeRegressor

import ogive as og

from properties.tables import tidy

ASIDE = ["side", "amount", "answer", "grade", "visits", "shop", "day"]


def inputs(data, *also):
    """The predictors, however many the table has, and the columns named."""
    return data.drop(columns=[name for name in ASIDE if name not in also])


def numbers(data):
    return inputs(data, "amount").drop(columns=["wood", "z"])


def halves(data):
    return data["amount"].iloc[::2], data["amount"].iloc[1::2]


def fitting(function, target, **options):
    return lambda d: partial(function, f"{target} ~ .", inputs(d, target), **options)


def of_model(function, fit, *arguments, **options):
    return lambda d: partial(function, MODELS[fit](d)(), *arguments, **options)


def as_shares(values):
    with contextlib.suppress(TypeError, ValueError):
        return values.astype(float).rank(pct=True)
    return values


def is_positive(values):
    return values > 0


def threshold_learner(x, y):
    return lambda new: new >= np.min(x[y], initial=np.inf)


QUICK_PATH = {"points": 8, "folds": 3}
FAMILIES = {
    og.glm: {},
    og.stepwise: {},
    og.lasso: QUICK_PATH,
    og.ridge: QUICK_PATH,
    og.tree: {"folds": 3},
    og.forest: {"trees": 20},
    og.additive: {},
    og.knn: {},
    og.svm: {"cost": 1, "gamma": 0.2},
}
MODELS = {
    f"{function.__name__} {target}": fitting(function, target, **options)
    for function, options in FAMILIES.items()
    for target in ("amount", "answer", "grade")
} | {
    "lm": fitting(og.lm, "amount"),
    "lm robust": fitting(og.lm, "amount", robust="HC3"),
    "glm visits": fitting(og.glm, "visits", family="poisson"),
    "logistic": fitting(og.logistic, "answer", firth=True),
    "elastic_net": fitting(og.elastic_net, "visits", family="poisson", **QUICK_PATH),
    "best_subset": fitting(og.best_subset, "amount"),
    "naive_bayes": fitting(og.naive_bayes, "grade"),
    "lda": fitting(og.lda, "grade"),
    "qda": fitting(og.qda, "answer"),
    "perceptron": fitting(og.perceptron, "answer", passes=5),
    "external": lambda d: partial(
        og.external, DecisionTreeRegressor(max_depth=2, random_state=0), "amount ~ .", inputs(d, "amount")
    ),
    "svm linear": fitting(og.svm, "answer", kernel="linear", cost=[0.1, 1], folds=3),
    "svm hard": fitting(og.svm, "answer", gamma=1, cost=np.inf),
    "knn gower": fitting(og.knn, "amount", distance="gower", k=[1, 3], folds=3),
    "lda counted": lambda d: partial(og.lda, "answer ~ .", inputs(d, "answer", "visits"), frequency="visits"),
    "additive in time": lambda d: partial(og.additive, "amount ~ .", inputs(d, "amount", "day"), time="day"),
    "lm grouped": lambda d: partial(og.lm, "amount ~ .", inputs(d, "amount", "shop"), group="shop"),
    "knn grouped": lambda d: partial(og.knn, "answer ~ .", inputs(d, "answer", "shop"), group="shop", k=[3, 7]),
}

TESTS = {
    "t_test": lambda d: partial(og.t_test, "amount ~ side", d),
    "t_test one": lambda d: partial(og.t_test, d["amount"]),
    "t_test paired": lambda d: partial(og.t_test, d["amount"], d["z"], paired=True),
    "z_test": lambda d: partial(og.z_test, *halves(d)),
    "wilcoxon_test": lambda d: partial(og.wilcoxon_test, "amount ~ side", d),
    "wilcoxon_test paired": lambda d: partial(og.wilcoxon_test, d["amount"], d["x"], paired=True),
    "cor_test": lambda d: partial(og.cor_test, "amount ~ x", d),
    "cor_test spearman": lambda d: partial(og.cor_test, d["amount"], d["z"], method="spearman"),
    "cor_test kendall": lambda d: partial(og.cor_test, d["amount"], d["x"], method="kendall"),
    "proportion_test": lambda d: partial(og.proportion_test, "answer ~ side", d),
    "chi2_test": lambda d: partial(og.chi2_test, "grade ~ wood", d),
    "chi2_test one": lambda d: partial(og.chi2_test, d["wood"]),
    "fisher_test": lambda d: partial(og.fisher_test, d["answer"], d["side"]),
    "fisher_test larger": lambda d: partial(og.fisher_test, "grade ~ wood", d, resamples=99),
    "mcnemar_test": lambda d: partial(og.mcnemar_test, d["answer"], d["answer"].iloc[::-1].set_axis(d.index)),
    "kruskal_test": lambda d: partial(og.kruskal_test, "amount ~ wood", d),
    "anova": lambda d: partial(og.anova, "amount ~ wood", d),
    "anova welch": lambda d: partial(og.anova, "amount ~ wood", d, equal_variance=False),
    "anova of a model": of_model(og.anova, "lm"),
    "auto_test": lambda d: partial(og.auto_test, d, "amount", "wood"),
    "auto_test numbers": lambda d: partial(og.auto_test, d, "amount", "x"),
    "auto_test categories": lambda d: partial(og.auto_test, d, "answer", "wood"),
    "permutation_test": lambda d: partial(og.permutation_test, "amount ~ side", d, resamples=99),
    "permutation_test slope": lambda d: partial(og.permutation_test, "amount ~ x", d, resamples=99),
    "permutation_test groups": lambda d: partial(og.permutation_test, "amount ~ wood", d, resamples=99),
}

SIMULATED = {"n": 5, "repeats": 100}
SAMPLES = {
    "describe": lambda d: partial(og.describe, inputs(d, "amount")),
    "describe by": lambda d: partial(og.describe, inputs(d, "amount"), "wood"),
    "associate": lambda d: partial(og.associate, inputs(d, "amount", "grade")),
    "associate numbers": lambda d: partial(og.associate, d, "x", "amount"),
    "associate groups": lambda d: partial(og.associate, d, "wood", "amount"),
    "adjust_p": lambda d: partial(og.adjust_p, as_shares(d["x"]), "holm"),
    "fit_distribution": lambda d: partial(og.fit_distribution, d["amount"]),
    "fit_distribution counts": lambda d: partial(og.fit_distribution, "visits", data=d),
    "fit_distribution positive": lambda d: partial(og.fit_distribution, "abs(amount) ~ 1", data=d),
    "shrinkage_mean": lambda d: partial(og.shrinkage_mean, d["amount"], 2),
    "mle": lambda d: partial(og.mle, "exp(-(y - m)^2 / 2) / sqrt(2 * pi)", d["amount"], parameters=["m"]),
    "bootstrap": lambda d: partial(og.bootstrap, d["amount"], "mean", resamples=199),
    "bootstrap median": lambda d: partial(og.bootstrap, d["amount"], "median", resamples=199, strata=d["side"]),
    "bootstrap pairs": lambda d: partial(og.bootstrap, d[["x", "amount"]], "correlation", resamples=199),
    "compare_estimators": lambda d: partial(
        og.compare_estimators, {"mean": np.mean, "median": np.median}, d["amount"], truth="mean", **SIMULATED
    ),
    "sampling_distribution": lambda d: partial(og.sampling_distribution, "mean", d["amount"], **SIMULATED),
    "coverage": lambda d: partial(og.coverage, "t", d["amount"], **SIMULATED),
    "pac_check": lambda d: partial(
        og.pac_check, threshold_learner, is_positive, d["x"], n=9, epsilon=0.2, delta=0.1, repeats=20
    ),
    "JointTable": lambda d: partial(og.JointTable, d[["wood", "answer"]]),
    "JointTable weighted": lambda d: partial(og.JointTable, d[["side", "answer", "visits"]], "visits"),
    "MultivariateNormal": lambda d: partial(og.MultivariateNormal.fit, numbers(d)),
}

FOLDS = {"folds": 3}
JUDGES = {
    "evaluate": lambda d: partial(og.evaluate, MODELS["lm"](d)(), d),
    "evaluate classes": lambda d: partial(og.evaluate, MODELS["lda"](d)(), d),
    "evaluate scores": lambda d: partial(og.evaluate, d["answer"], d["x"]),
    "evaluate numbers": lambda d: partial(og.evaluate, d["amount"], d["x"]),
    "evaluate labels": lambda d: partial(og.evaluate, d["grade"], d["grade"].iloc[::-1].set_axis(d.index)),
    "cross_validate": of_model(og.cross_validate, "lm", **FOLDS),
    "cross_validate classes": of_model(og.cross_validate, "naive_bayes", **FOLDS),
    "compare": lambda d: partial(og.compare, MODELS["lm"](d)(), MODELS["tree amount"](d)(), **FOLDS),
    "learning_curve": of_model(og.learning_curve, "lm", sizes=[0.5, 0.75, 1.0], **FOLDS),
    "bias_variance": of_model(og.bias_variance, "lm", truth=lambda rows: np.arange(len(rows)) % 3, repeats=5),
    "bootstrap of a model": of_model(og.bootstrap, "lm", resamples=99),
    "tune": lambda d: partial(
        og.tune, og.knn, "amount ~ .", inputs(d, "amount"), space={"k": [1, 3]}, method="grid", folds=2
    ),
    "backtest": lambda d: partial(og.backtest, MODELS["lm"](d)(), d, time="day", horizon=max(len(d) // 6, 1)),
    "lagged": lambda d: partial(og.lagged, d[["amount", "day"]], "amount", time="day"),
    "shap": of_model(og.shap, "lm"),
    "shap of trees": of_model(og.shap, "forest answer"),
    "shap sampled": lambda d: partial(og.shap, MODELS["naive_bayes"](d)(), d.iloc[:2], draws=40),
    "lime": of_model(og.lime, "tree amount", 0, draws=200),
    "lime classes": of_model(og.lime, "lda", 0, draws=200),
    "importance": of_model(og.importance, "lm", **FOLDS),
    "importance classes": of_model(og.importance, "lda", **FOLDS),
    "partial_dependence": of_model(og.partial_dependence, "tree amount", "x", points=4),
    "partial_dependence levels": of_model(og.partial_dependence, "lda", "wood"),
}

STRUCTURES = {
    "scaler": lambda d: partial(og.scaler, inputs(d, "amount")),
    "pca": lambda d: partial(og.pca, inputs(d, "amount")),
    "kmeans": lambda d: partial(og.kmeans, inputs(d, "amount"), 2, starts=3),
    "kmeans choosing": lambda d: partial(og.kmeans, numbers(d), [1, 2, 3], starts=2),
    "mixture": lambda d: partial(og.mixture, inputs(d, "amount"), k=[1, 2], covariance="full", starts=2),
    "impute": lambda d: partial(og.impute, inputs(d, "amount")),
    "svd": lambda d: partial(og.svd, numbers(d)),
    "eigen": lambda d: partial(og.eigen, numbers(d).iloc[3:5, :2]),
    "recommender": lambda d: partial(og.recommender, d, user="shop", item="wood", rating="amount", factors=2),
    "recommender implicit": lambda d: partial(og.recommender, d, user="shop", item="visits", method="knn", k=3),
    "rules": lambda d: partial(og.rules, d, basket="shop", item="wood"),
}

ANALYSES = {
    "analyze": lambda d: partial(og.analyze, inputs(d, "amount")),
    "analyze amount": lambda d: partial(og.analyze, inputs(d, "amount"), "amount"),
    "analyze answer": lambda d: partial(og.analyze, inputs(d, "answer"), "answer"),
    "analyze grade": lambda d: partial(og.analyze, inputs(d, "grade"), "grade", models=["lda", "tree"]),
}

CALLS = MODELS | TESTS | SAMPLES | JUDGES | STRUCTURES | ANALYSES
FITTED = [name for name in (*MODELS, *STRUCTURES, "analyze grade") if name not in ("svd", "eigen")]


@cache
def usual(name):
    return CALLS[name](tidy())()


# Calls that take parameters and no data. Only their options are tried.
PARAMETRIC = {
    "Normal": partial(og.Normal, 1, 2),
    **{name: partial(getattr(og, name), 3) for name in ("ChiSquared", "Exponential", "StudentT", "Poisson")},
    **{name: partial(getattr(og, name), 2, 3) for name in ("Gamma", "Logistic", "LogNormal", "Uniform", "Weibull")},
    **{name: partial(getattr(og, name), 2, 3) for name in ("Beta", "F")},
    **{name: partial(getattr(og, name), 0.3) for name in ("Bernoulli", "Geometric")},
    **{name: partial(getattr(og, name), 4, 0.3) for name in ("Binomial", "NegativeBinomial")},
    **{name: partial(getattr(og, name), 2, 9) for name in ("int_range", "linear_range", "log_range")},
    "DiscreteUniform": partial(og.DiscreteUniform, 6),
    "Discrete": partial(og.Discrete, {1: 0.5, 2: 0.5}),
    "MultivariateNormal parameters": partial(og.MultivariateNormal, [0, 1], [[1, 0], [0, 1]]),
    "contaminated": partial(og.contaminated, og.Normal(), og.Normal(0, 9), 0.1),
    "monte_carlo": partial(og.monte_carlo, is_positive, og.Normal(), draws=100),
    "taylor": partial(og.taylor, "log(x)", mean=2, variance=0.1),
    "LCG": partial(og.LCG, 5, 3, 16),
    "Summary": partial(og.Summary, mean=1, sd=2, n=9),
    "pac_sample_size": partial(og.pac_sample_size, 0.1, 0.1, hypotheses=10),
    "equation": partial(og.equation, {"(Intercept)": 1, "x": 2}),
    "read_tree": partial(og.read_tree, "1) root 9 4.5 2.0 *"),
    "define": partial(og.define, "p-value"),
    "example": partial(og.example, "penguins"),
    "read": partial(og.read, og.example("penguins")),
}
