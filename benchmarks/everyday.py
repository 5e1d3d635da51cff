"""Every other call beside its peer, on small and large tables with skew, ties, gaps and many categories.

None should be slower than its peer, and any that takes the peer over a second should be twice as fast.
"""

import functools
import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ogive as og
from benchmarks import tables
from benchmarks.harness import Entries, benchmark, peer, timed

NUMBERS = ["amount", "score", "size", "u", "v", "w"]
ON_NUMBERS = " ~ " + " + ".join(NUMBERS)
Pair = tuple[Callable[[], Any], str, Callable[[], Any]]


@functools.cache
def survey(n: int) -> pd.DataFrame:
    generator = np.random.default_rng(11)
    u, v, w = generator.normal(size=(3, n))
    data = pd.DataFrame(
        {"amount": np.exp(u / 2 + v / 2).round(2), "score": (2 * w + u).round(), "u": u, "v": v, "w": w}
    )
    data["size"] = generator.gamma(2, size=n)
    data["gappy"] = data["size"].mask(generator.random(n) < 0.1)
    data["arm"] = generator.choice(["control", "treated"], n)
    data["region"] = [f"r{k}" for k in generator.zipf(1.5, n) % min(n // 20, 40)]
    data["y"] = u + v * w + generator.normal(size=n)
    data["visits"] = generator.poisson(np.exp(u / 3))
    data["bought"] = (data["y"] > 0.5) * 1
    data["grade"] = pd.qcut(data["y"], 3 if n < 1000 else 8, labels=False).astype(str)
    return data


def everyday(about: str, *sizes: int) -> Callable[[Callable[[pd.DataFrame], Pair]], None]:
    """Register a function from a table to our call, the peer's name, and the peer's call. Each gives one figure."""

    def register(make: Callable[[pd.DataFrame], Pair]) -> None:
        def entries(n: int) -> Entries:
            ours, name, theirs = make(survey(n))
            repeat = 10 if n <= 100 else 1
            yield "ogive", timed(ours, float, repeat)
            yield name, timed(theirs, float, repeat)

        for n in sizes or (100, 1_000_000):
            benchmark(f"{make.__name__.replace('_', '-')}-{n}", f"{n:,} rows", about, None, n=n)(entries)

    return register


def stats() -> Any:
    return peer("scipy.stats")


def arms(data: pd.DataFrame, column: str) -> list[pd.Series]:
    return [data[column][data["arm"] == arm] for arm in ("control", "treated")]


# ---- Description and tests


@everyday("a mean")
def describe(d):
    return (
        lambda: og.describe(d).table()["mean"]["amount"],
        "pandas",
        lambda: d.describe(include="all")["amount"]["mean"],
    )


@everyday("a mean")
def describe_by(d):
    few = d[["region", *NUMBERS]]
    return (
        lambda: og.describe(few, by="region").table()["mean"].iloc[0],
        "pandas",
        lambda: few.groupby("region").describe()["amount"]["mean"].iloc[0],
    )


@everyday("the largest r")
def associate(d):
    few = d[[*NUMBERS, "gappy"]]
    return (
        lambda: og.associate(few).table()["strength"].max(),
        "pandas",
        lambda: (few.corr("spearman"), few.corr().where(~np.eye(7, dtype=bool)).max().max())[1],
    )


@everyday("a scaled value")
def scaler(d):
    few, scale = d[NUMBERS], peer("sklearn.preprocessing").MinMaxScaler
    return (
        lambda: og.scaler(few, "minmax").transform(few).iloc[0, 0],
        "scikit-learn",
        lambda: scale().fit_transform(few)[0, 0],
    )


@everyday("p")
def welch(d):
    a, b = arms(d, "amount")
    return lambda: og.t_test(a, b).p_value, "SciPy", lambda: stats().ttest_ind(a, b, equal_var=False).pvalue


@everyday("p")
def wilcoxon(d):
    a, b = arms(d, "amount")
    return lambda: og.wilcoxon_test(a, b, exact=False).p_value, "SciPy", lambda: stats().mannwhitneyu(a, b).pvalue


@everyday("rho")
def spearman(d):
    a, b = d["amount"], d["score"]
    return lambda: og.cor_test(a, b, method="spearman").estimate, "SciPy", lambda: stats().spearmanr(a, b).statistic


@everyday("tau")
def kendall(d):
    a, b = d["amount"], d["score"]
    return lambda: og.cor_test(a, b, method="kendall").estimate, "SciPy", lambda: stats().kendalltau(a, b).statistic


@everyday("r")
def pearson(d):
    a, b = d["amount"], d["score"]
    return lambda: og.cor_test(a, b).estimate, "SciPy", lambda: stats().pearsonr(a, b).statistic


@everyday("p")
def chi2(d):
    a, b = d["region"], d["arm"]
    return (
        lambda: og.chi2_test(a, b).p_value,
        "pandas and SciPy",
        lambda: stats().chi2_contingency(pd.crosstab(a, b)).pvalue,
    )


@everyday("p")
def fisher(d):
    counts = pd.crosstab(d["bought"], d["arm"]).to_numpy()
    return lambda: og.fisher_test(counts).p_value, "SciPy", lambda: stats().fisher_exact(counts).pvalue


@everyday("F")
def anova(d):
    return (
        lambda: og.anova("amount ~ region", d).statistic,
        "pandas and SciPy",
        lambda: stats().f_oneway(*(part for _, part in d["amount"].groupby(d["region"]))).statistic,
    )


@everyday("the least p")
def adjust_p(d):
    p, adjust = stats().norm.sf(d["y"].to_numpy()), peer("statsmodels.stats.multitest").multipletests
    return lambda: og.adjust_p(p, "bh").min(), "statsmodels", lambda: adjust(p, method="fdr_bh")[1].min()


@everyday("shape")
def fit_weibull(d):
    y = d["size"]
    return (
        lambda: og.fit_distribution(y, "weibull").parameters["shape"],
        "SciPy",
        lambda: stats().weibull_min.fit(y, floc=0)[0],
    )


@everyday("a tail")
def gamma_tail(d):
    y = d["size"].to_numpy()
    return lambda: og.Gamma(2, 1).sf(y)[0], "SciPy", lambda: stats().gamma(2).sf(y)[0]


# ---- Models


def prepared(data: pd.DataFrame, columns: list[str], model: Any) -> Any:
    return tables.pipeline(data[columns], model)


@everyday("deviance", 100, 200_000)
def poisson(d):
    formula, api = "visits ~ u + size + region", peer("statsmodels.formula.api")
    family = peer("statsmodels.api").families.Poisson()
    return (
        lambda: og.glm(formula, d, family="poisson").deviance,
        "statsmodels",
        lambda: api.glm(formula, d, family=family).fit().deviance,
    )


@everyday("R²", 100, 200_000)
def lm_printed(d):
    """With its checks, against a summary with statsmodels' own diagnostics."""
    formula, api = "y ~ u * arm + gappy + region", peer("statsmodels.formula.api")

    def shown(fit, text):
        return fit.r_squared if text(fit) and hasattr(fit, "r_squared") else fit.rsquared

    return (
        lambda: shown(og.lm(formula, d), str),
        "statsmodels",
        lambda: shown(api.ols(formula, d).fit(), lambda fit: str(fit.summary())),
    )


@everyday("a probability", 100, 200_000)
def multinomial(d):
    model = peer("sklearn.linear_model").LogisticRegression(C=np.inf, solver="newton-cholesky")
    return (
        lambda: og.logistic("grade" + ON_NUMBERS, d).predict_proba(d[:1]).iloc[0, 0],
        "scikit-learn",
        lambda: model.fit(d[NUMBERS], d["grade"]).predict_proba(d[NUMBERS][:1])[0, 0],
    )


def fitted_and_asked(d: pd.DataFrame, call: Callable[..., Any], model: Any) -> Pair:
    return (
        lambda: call("grade" + ON_NUMBERS, d).predict_proba(d).iloc[0, 0],
        "scikit-learn",
        lambda: model.fit(d[NUMBERS], d["grade"]).predict_proba(d[NUMBERS])[0, 0],
    )


@everyday("a probability")
def lda(d):
    return fitted_and_asked(d, og.lda, peer("sklearn.discriminant_analysis").LinearDiscriminantAnalysis("lsqr"))


@everyday("a probability")
def qda(d):
    return fitted_and_asked(d, og.qda, peer("sklearn.discriminant_analysis").QuadraticDiscriminantAnalysis())


@everyday("a probability")
def naive_bayes(d):
    return fitted_and_asked(d, og.naive_bayes, peer("sklearn.naive_bayes").GaussianNB())


@everyday("a prediction", 100, 100_000)
def ridge(d):
    columns, cv = [*NUMBERS, "gappy", "region"], peer("sklearn.linear_model").RidgeCV(np.logspace(-3, 4, 100))
    return (
        lambda: og.ridge("y" + ON_NUMBERS + " + gappy + region", d).predict(d[:1]).iloc[0],
        "scikit-learn",
        lambda: prepared(d, columns, cv).fit(d[columns], d["y"]).predict(d[columns][:1])[0],
    )


@everyday("a prediction", 100, 40_000)
def forest_mixed(d):
    columns = [*NUMBERS, "gappy", "region"]
    model = peer("sklearn.ensemble").RandomForestRegressor(50, max_features=0.33, min_samples_split=6, n_jobs=-1)
    return (
        lambda: og.forest("y" + ON_NUMBERS + " + gappy + region", d, trees=50).predict(d).mean(),
        "scikit-learn",
        lambda: prepared(d, columns, model).fit(d[columns], d["y"]).predict(d[columns]).mean(),
    )


@everyday("accuracy", 100, 200_000)
def linear_svm(d):
    steps = peer("sklearn.preprocessing").StandardScaler(), peer("sklearn.svm").LinearSVC(loss="hinge")
    model = peer("sklearn.pipeline").make_pipeline(*steps)
    return (
        lambda: (
            og.svm("bought" + ON_NUMBERS, d, kernel="linear", cost=1, probability=False).predict(d) == d["bought"]
        ).mean(),
        "scikit-learn",
        lambda: model.fit(d[NUMBERS], d["bought"]).score(d[NUMBERS], d["bought"]),
    )


@everyday("accuracy", 100, 200_000)
def perceptron(d):
    model = peer("sklearn.linear_model").Perceptron(max_iter=20, tol=None)
    return (
        lambda: (og.perceptron("bought" + ON_NUMBERS, d, passes=20).predict(d) == d["bought"]).mean(),
        "scikit-learn",
        lambda: model.fit(d[NUMBERS], d["bought"]).score(d[NUMBERS], d["bought"]),
    )


@everyday("RMSE", 100, 200_000)
def additive(d):
    """The peer is told which interaction there is."""
    splines = peer("sklearn.preprocessing").SplineTransformer(n_knots=8, knots="quantile")
    model = peer("sklearn.pipeline").make_pipeline(
        splines, peer("sklearn.linear_model").RidgeCV(np.logspace(-2, 3, 10))
    )
    x = d[NUMBERS].assign(product=d["v"] * d["w"])
    return (
        lambda: (og.additive("y" + ON_NUMBERS, d).predict(d) - d["y"]).std(),
        "scikit-learn",
        lambda: (model.fit(x, d["y"]).predict(x) - d["y"]).std(),
    )


# ---- Using a model


def forests(d: pd.DataFrame) -> tuple[Any, Any]:
    theirs = peer("sklearn.ensemble").RandomForestRegressor(100, max_features=0.33, min_samples_split=6, n_jobs=-1)
    return og.forest("y" + ON_NUMBERS, d, trees=100), theirs.fit(d[NUMBERS], d["y"])


@everyday("a prediction", 20_000)
def forest_one_row(d):
    (ours, theirs), row = forests(d), d[NUMBERS][:1]
    theirs.n_jobs = None  # Its threads only slow one row.
    return lambda: ours.predict(row).iloc[0], "scikit-learn", lambda: theirs.predict(row)[0]


@everyday("a prediction", 20_000)
def save_and_load(d):
    (ours, theirs), row, folder = forests(d), d[NUMBERS][:1], tempfile.TemporaryDirectory()
    path, joblib = Path(folder.name, "model"), peer("joblib")
    return (
        lambda: (folder, ours.save(path), og.load(path).predict(row).iloc[0])[-1],
        "joblib, compressed",
        lambda: (joblib.dump(theirs, path, compress=1), joblib.load(path).predict(row)[0])[-1],
    )


@everyday("the largest", 100, 20_000)
def importance(d):
    (ours, theirs), new = forests(d), survey(len(d) // 4 + 25)
    shuffle = peer("sklearn.inspection").permutation_importance
    return (
        lambda: og.importance(ours, new=new).table()["importance"].max(),
        "scikit-learn",
        lambda: shuffle(theirs, new[NUMBERS], new["y"], scoring="neg_mean_squared_error").importances_mean.max(),
    )


@everyday("the mean", 100, 20_000)
def partial_dependence(d):
    ours, theirs = forests(d)
    dependence, rows = peer("sklearn.inspection").partial_dependence, d[NUMBERS][:1000]
    return (
        lambda: og.partial_dependence(ours, "u", points=20, rows=1000).table().iloc[:, 0].mean(),
        "scikit-learn",
        lambda: dependence(theirs, rows, ["u"], grid_resolution=20, method="brute")["average"].mean(),
    )


@everyday("local R²", 20_000)
def lime(d):
    (ours, theirs), explainer = forests(d), peer("lime.lime_tabular").LimeTabularExplainer
    x = d[NUMBERS].to_numpy()
    return (
        lambda: og.lime(ours, 0, draws=5000).r_squared,
        "lime",
        lambda: (
            explainer(x, mode="regression", discretize_continuous=False).explain_instance(x[0], theirs.predict).score
        ),
    )


@everyday("the last RMSE", 100, 200_000)
def learning_curve(d):
    curve, model = peer("sklearn.model_selection").learning_curve, peer("sklearn.linear_model").LinearRegression()
    return (
        lambda: (
            og.learning_curve(og.lm("y" + ON_NUMBERS, d), sizes=[0.1, 0.325, 0.55, 0.775, 1.0], folds=5, repeats=1)
            .table()["held_out"]
            .iloc[-1]
        ),
        "scikit-learn",
        lambda: -curve(model, d[NUMBERS], d["y"], cv=5, scoring="neg_root_mean_squared_error")[2][-1].mean(),
    )


@everyday("the best RMSE", 100, 20_000)
def tune(d):
    leaves = [5, 10, 20, 40]
    model = peer("sklearn.ensemble").RandomForestRegressor(20, max_features=0.33)
    search = peer("sklearn.model_selection").GridSearchCV(
        model, {"min_samples_leaf": leaves}, scoring="neg_root_mean_squared_error", n_jobs=-1
    )
    return (
        lambda: (
            og.tune(
                og.forest,
                "y" + ON_NUMBERS,
                d,
                space={"min_leaf": leaves},
                method="grid",
                folds=5,
                options={"trees": 20},
            )
            .trials["score"]
            .min()
        ),
        "scikit-learn",
        lambda: -search.fit(d[NUMBERS], d["y"]).best_score_,
    )


@everyday("a filled value")
def impute_median(d):
    few, imputer = d[[*NUMBERS, "gappy"]], peer("sklearn.impute").SimpleImputer(strategy="median")
    return (
        lambda: og.impute(few, method="median").data["gappy"].mean(),
        "scikit-learn",
        lambda: imputer.fit_transform(few)[:, -1].mean(),
    )


@everyday("rows")
def read_parquet(d):
    d.to_parquet(stored := io.BytesIO())
    return (
        lambda: len(og.read(io.BytesIO(stored.getvalue()))),
        "pandas",
        lambda: len(pd.read_parquet(io.BytesIO(stored.getvalue()))),
    )
