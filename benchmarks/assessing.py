"""Judging, explaining and resampling beside their peers, on the kinds of call that `everyday` leaves out."""

import numpy as np

import ogive as og
from benchmarks.everyday import NUMBERS, ON_NUMBERS, arms, everyday, stats
from benchmarks.harness import peer


def linear():
    return peer("sklearn.linear_model")


def scored(model, d, target, **options):
    return peer("sklearn.model_selection").cross_validate(model, d[NUMBERS], d[target], **options)


@everyday("AUC", 100, 300_000)
def evaluate_classes(d):
    chances, metrics = og.lda("grade" + ON_NUMBERS, d).predict_proba(d), peer("sklearn.metrics")
    truth, given = d["grade"].astype(int).to_numpy(), chances.to_numpy()

    def theirs():
        metrics.precision_recall_fscore_support(truth, given.argmax(axis=1), average="macro", zero_division=0)
        metrics.log_loss(truth, given)
        return metrics.roc_auc_score(truth, given, multi_class="ovr")

    return lambda: og.evaluate(d["grade"], chances).table()["estimate"]["auc"], "scikit-learn", theirs


@everyday("the best log loss", 50_000)
def compare(d):
    ours = [fit("bought" + ON_NUMBERS, d) for fit in (og.logistic, og.naive_bayes)]
    theirs = linear().LogisticRegression(C=np.inf), peer("sklearn.naive_bayes").GaussianNB()
    options = {"cv": 10, "scoring": ["neg_log_loss", "roc_auc", "accuracy", "neg_brier_score"]}
    return (
        lambda: og.compare(ours).table()["score"].min(),
        "scikit-learn",
        lambda: min(-scored(model, d, "bought", **options)["test_neg_log_loss"].mean() for model in theirs),
    )


@everyday("RMSE", 100, 100_000)
def backtest(d):
    model, horizon = og.lm("y" + ON_NUMBERS, d.assign(day=np.arange(len(d)))), len(d) // 100
    origins = peer("sklearn.model_selection").TimeSeriesSplit(50, test_size=horizon)
    options = {"cv": origins, "scoring": "neg_mean_squared_error"}
    return (
        lambda: og.backtest(model, time="day", horizon=horizon).score,
        "scikit-learn",
        lambda: np.sqrt(-scored(linear().LinearRegression(), d, "y", **options)["test_score"].mean()),
    )


@everyday("the best RMSE", 600)
def tune_bayes(d):
    optuna, svr = peer("optuna"), peer("sklearn.svm").SVR
    scaled, pipeline = peer("sklearn.preprocessing").StandardScaler, peer("sklearn.pipeline").make_pipeline
    space = {"cost": og.log_range(0.01, 10), "gamma": og.log_range(0.001, 1)}

    def loss(trial):
        cost, gamma = (trial.suggest_float(name, axis.low, axis.high, log=True) for name, axis in space.items())
        model = pipeline(scaled(), svr(C=cost, gamma=gamma))
        return -scored(model, d, "y", scoring="neg_root_mean_squared_error")["test_score"].mean()

    def theirs():
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
        study.optimize(loss, 30)
        return study.best_value

    return lambda: og.tune(og.svm, "y" + ON_NUMBERS, d, space=space).search_score, "Optuna and scikit-learn", theirs


@everyday("a value", 1_000_000)
def shap_linear(d):
    shap, x = peer("shap"), d[NUMBERS]
    ours, theirs = og.lm("y" + ON_NUMBERS, d), linear().LinearRegression().fit(x, d["y"])
    return (
        lambda: og.shap(ours, x).values["u"].iloc[0],
        "shap",
        lambda: shap.LinearExplainer(theirs, shap.maskers.Independent(x, len(x))).shap_values(x)[0, 3],
    )


@everyday("mean size of the values", 2000)
def shap_sampled(d):
    """Both walk 400 orders of the columns for each of 200 rows."""
    x, ours = d[NUMBERS], og.qda("bought" + ON_NUMBERS, d)
    theirs = peer("sklearn.discriminant_analysis").QuadraticDiscriminantAnalysis().fit(x.to_numpy(), d["bought"])

    def permuted():
        explainer = peer("shap").PermutationExplainer(theirs.predict_proba, x[-100:].to_numpy(), seed=0)
        return np.abs(explainer(x[:200].to_numpy(), max_evals=26, silent=True).values).mean()

    return lambda: og.shap(ours, x[:200], x[-100:]).values.abs().to_numpy().mean(), "shap", permuted


@everyday("lower end", 1000)
def bootstrap_function(d):
    x, skew = d["amount"].to_numpy(), stats().skew
    return (
        lambda: og.bootstrap(x, skew).interval[0],
        "SciPy",
        lambda: stats().bootstrap((x,), skew, batch=500, rng=0).confidence_interval.low,
    )


@everyday("standard error", 1_000_000)
def bootstrap_groups(d):
    d = d.assign(household=np.arange(len(d)) * 7919 % (len(d) // 100))

    def ratio(totals, rows, axis):
        return totals.sum(axis) / rows.sum(axis)

    def theirs():
        sums = d.groupby("household")["y"].agg(["sum", "size"]).to_numpy().T
        options = {"paired": True, "n_resamples": 1000, "method": "percentile", "batch": 200, "rng": 0}
        return stats().bootstrap(tuple(sums), ratio, **options).standard_error

    options = {"data": d, "group": "household", "resamples": 1000, "method": "percentile"}
    return lambda: og.bootstrap("y", **options).std_error, "pandas and SciPy", theirs


@everyday("a slope's standard error", 5000)
def bootstrap_logistic(d):
    model, x, y = og.logistic("bought" + ON_NUMBERS, d), d[NUMBERS].to_numpy(), d["bought"].to_numpy()

    def theirs():
        fit = linear().LogisticRegression(C=np.inf, solver="newton-cholesky").fit
        resamples = np.random.default_rng(0).integers(len(d), size=(200, len(d)))
        return np.std([fit(x[rows], y[rows]).coef_[0, 3] for rows in resamples], ddof=1)

    return lambda: og.bootstrap(model, resamples=200, method="percentile").std_error["u"], "scikit-learn", theirs


@everyday("p", 100)
def permutation_function(d):
    samples = [column.to_numpy() for column in arms(d, "y")]

    def gap(first, second):
        return first.max() - second.max()

    return (
        lambda: og.permutation_test(*samples, gap, alternative="greater").p_value,
        "SciPy",
        lambda: stats().permutation_test(samples, gap, alternative="greater", rng=0).pvalue,
    )
