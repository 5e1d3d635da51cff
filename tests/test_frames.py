"""pandas, Polars and Arrow give the same answers in every call that takes a table, and so do NumPy's arrays."""

import datetime
import inspect

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression

import ogive as og
from ogive.core.result import plain

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
ROWS = 72


def columns():
    """Python's own values, so that each library chooses its own types for them."""
    rng = np.random.default_rng(5)
    x, z, noise = rng.normal(size=(3, ROWS))
    kind, flag = rng.integers(3, size=ROWS), rng.random(ROWS) < 0.5
    y = 2 * x + kind + flag + noise

    def holed(values, step):
        return [None if k % step == step - 1 else value for k, value in enumerate(np.asarray(values).tolist())]

    return {
        "y": y.tolist(),
        "x": holed(x, 17),
        "z": z.tolist(),
        "visits": holed(rng.poisson(3, ROWS), 19),
        "kind": holed(np.array(["pear", "apple", "fig"])[kind], 23),
        "shop": rng.choice(list("fedcba"), ROWS).tolist(),
        "flag": holed(flag, 29),
        "big": (y + 2 * rng.normal(size=ROWS) > 1.5).tolist(),
        "sold": np.where(y + 2 * rng.normal(size=ROWS) > 1.5, "yes", "no").tolist(),
        "day": [datetime.date(2024, 1, 1) + datetime.timedelta(k) for k in range(ROWS)],
        "seen": holed(np.datetime64("2023-05-01T08:00:00") + rng.integers(10**7, size=ROWS), 31),
    }


COLUMNS = columns()
PANDAS = pd.DataFrame(COLUMNS).astype({"kind": "category", "day": "datetime64[s]"})
POLARS = pl.DataFrame(COLUMNS).cast({"kind": pl.Categorical})
ARROW = pa.table(COLUMNS | {"kind": pa.array(COLUMNS["kind"]).dictionary_encode()})
OTHERS = {
    "polars": POLARS,
    "lazy": POLARS.lazy(),
    "arrow": pa.concat_tables([ARROW[:30], ARROW[30:]]),
    "pandas over arrow": pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
}

TERMS = "x + z + visits + kind + flag + seen"
NUMBER, CLASS = f"y ~ {TERMS}", f"sold ~ {TERMS}"
LINE = og.lm(NUMBER, PANDAS, missing="impute")


def apart(data, *names):
    """Columns by themselves. Arrow's have no names, so only figures can be compared."""
    return [(data.collect() if isinstance(data, pl.LazyFrame) else data)[name] for name in names]


def only(data, *names):
    return data[list(names)] if isinstance(data, pd.DataFrame) else data.select(list(names))


def model(function, formula, **options):
    def call(data):
        fitted = getattr(og, function)(formula, data, **options)
        return [fitted.table(), fitted.predict(data), fitted.predict_proba(data) if fitted.classes else None]

    return call


def applied(result, method, data):
    return [result.table(), getattr(result, method)(data)]


CALLS = {
    "describe": lambda data: [og.describe(data), og.describe(data, by="flag")],
    "associate": lambda data: [og.associate(data), og.associate(data, "kind", "flag"), og.associate(data, "day", "y")],
    "scaler": lambda data: only(og.scaler(data).transform(data), "x", "visits"),
    "t_test": lambda data: [og.t_test("y ~ flag", data), og.t_test(*apart(data, "x", "visits")).interval],
    "z_test": lambda data: og.z_test("visits ~ big", data),
    "wilcoxon_test": lambda data: og.wilcoxon_test("x ~ sold", data),
    "cor_test": lambda data: [og.cor_test("y ~ seen", data), og.cor_test(*apart(data, "y", "day")).interval],
    "proportion_test": lambda data: og.proportion_test("flag ~ sold", data),
    "chi2_test": lambda data: [og.chi2_test("kind ~ flag", data), og.chi2_test(*apart(data, "kind")).table().values],
    "fisher_test": lambda data: og.fisher_test(*apart(data, "flag", "sold")).interval,
    "mcnemar_test": lambda data: og.mcnemar_test("flag ~ big", data),
    "anova": lambda data: og.anova("y ~ kind", data),
    "kruskal_test": lambda data: og.kruskal_test("y ~ kind", data),
    "auto_test": lambda data: og.auto_test(data, "y", "flag"),
    "permutation_test": lambda data: og.permutation_test("y ~ flag", data, resamples=99),
    "bootstrap": lambda data: og.bootstrap(only(data, "x", "y"), "correlation", resamples=199),
    "fit_distribution": lambda data: og.fit_distribution(*apart(data, "visits"), "poisson").parameters,
    "shrinkage_mean": lambda data: og.shrinkage_mean("x", 2, data=data),
    "JointTable": lambda data: og.JointTable(only(data, "kind", "flag")),
    "MultivariateNormal": lambda data: og.MultivariateNormal.fit(data),
    "lm": model("lm", NUMBER, group="shop"),
    "glm": model("glm", "visits ~ x + kind + flag + day", family="poisson"),
    "logistic": model("logistic", "flag ~ y + kind + seen"),
    "stepwise": model("stepwise", NUMBER),
    "best_subset": model("best_subset", NUMBER),
    "lasso": model("lasso", NUMBER, folds="shop"),
    "ridge": model("ridge", NUMBER, time="day", folds=3),
    "elastic_net": model("elastic_net", CLASS, penalty=0.02),
    "additive": model("additive", NUMBER),
    "tree": model("tree", f"big ~ {TERMS}"),
    "forest": model("forest", "kind ~ y + x + flag + seen", trees=20),
    "knn": model("knn", CLASS),
    "svm": model("svm", NUMBER, cost=1, gamma=0.1),
    "naive_bayes": model("naive_bayes", CLASS),
    "lda": model("lda", CLASS),
    "qda": model("qda", CLASS),
    "perceptron": model("perceptron", CLASS, passes=5),
    "external": lambda data: og.external(LinearRegression(), NUMBER, data).predict(data),
    "equation": lambda data: og.equation({"(Intercept)": 1, "x": 2, "kindfig": 3, "kindpear": 4}).predict(data),
    "evaluate": lambda data: [og.evaluate(LINE, data), og.evaluate(*apart(data, "big", "y")).auc],
    "cross_validate": lambda data: og.cross_validate(LINE, data, folds=3, repeats=1, group="shop").table(),
    "compare": lambda data: og.compare(LINE, og.lm("y ~ z", data), data=data, folds=3, repeats=1).table(),
    "learning_curve": lambda data: og.learning_curve(og.lm("y ~ z + flag", PANDAS), data).table(),
    "bias_variance": lambda data: og.bias_variance(LINE, data, truth=lambda rows: rows["z"], repeats=5).table(),
    "tune": lambda data: og.tune(og.knn, NUMBER, data, space={"k": [3, 9]}, method="grid", folds=2).best.predict(data),
    "backtest": lambda data: og.backtest(LINE, data, time="day", horizon=12).table(),
    "lagged": lambda data: og.lagged(data, "visits", 1, time="day").iloc[:, -1].astype(float),
    "shap": lambda data: og.shap(LINE, data, background=data).values,
    "lime": lambda data: og.lime(LINE, 3, data).table(),
    "importance": lambda data: og.importance(LINE, data).table(),
    "partial_dependence": lambda data: [og.partial_dependence(LINE, name, data).table() for name in ("kind", "seen")],
    "pca": lambda data: applied(og.pca(data), "transform", data),
    "svd": lambda data: og.svd(only(data, "y", "z")),
    "kmeans": lambda data: applied(og.kmeans(data, k=2), "predict", data),
    "mixture": lambda data: applied(og.mixture(data, k=2, covariance="diagonal", starts=2), "predict_proba", data),
    "impute": lambda data: only(og.impute(data, method="knn", k=3).transform(data), "x", "visits", "kind", "flag"),
    "recommender": lambda data: applied(og.recommender(data, user="day", item="shop", rating="y"), "predict", data),
    "rules": lambda data: [og.rules(only(data, "flag", "big")), og.rules(data, basket="visits", item="kind")],
    "analyze": lambda data: applied(og.analyze(data, "sold", models=["lasso"]), "predict", data),
}


def figures(answer):
    if isinstance(answer, list):
        return [figures(part) for part in answer]
    return answer.to_dict() if isinstance(answer, og.Result) else plain(answer)


@pytest.mark.parametrize("name", CALLS)
def test_every_kind_of_frame_gives_exactly_the_same_answer(name):
    expected = figures(CALLS[name](PANDAS))
    for library, data in OTHERS.items():
        assert figures(CALLS[name](data)) == expected, library


def test_no_function_with_a_data_argument_is_left_out():
    functions = {name: getattr(og, name) for name in og.__all__ if inspect.isfunction(getattr(og, name))}
    assert {name for name, call in functions.items() if "data" in inspect.signature(call).parameters} <= set(CALLS)


CELLS = np.random.default_rng(2).normal(size=(40, 3)) + 4 * (np.arange(40) % 2)[:, None]
NAMELESS = {
    "describe": og.describe,
    "associate": og.associate,
    "scaler": lambda rows: og.scaler(rows, "zscore").transform(rows[:3]),
    "pca": lambda rows: og.pca(rows).transform(rows[:3]),
    "kmeans": lambda rows: og.kmeans(rows, k=2).predict(rows[:3]),
    "MultivariateNormal": lambda rows: og.MultivariateNormal.fit(rows).pdf(rows[:3]),
    "svd": lambda rows: og.svd(rows).table(),
    "mixture": lambda rows: og.mixture(rows, k=2, covariance="full").predict_proba(rows[:3]),
    "impute": lambda rows: og.impute(rows, method="mean").transform(rows[:3]),
    "lm": lambda rows: og.lm("x1 ~ .", rows).predict(rows[:3]),
}


def assert_alike(found, expected):
    """Equal but for rounding, which depends on how the cells lie in memory."""
    tables = (each.table() if isinstance(each, og.Result) else each for each in (found, expected))
    pd.testing.assert_frame_equal(*map(pd.DataFrame, tables), rtol=1e-11)


@pytest.mark.parametrize("name", NAMELESS)
def test_an_array_is_a_frame_of_x1_x2_and_so_on(name):
    frame = pd.DataFrame(CELLS, columns=["x1", "x2", "x3"])
    assert_alike(NAMELESS[name](CELLS), NAMELESS[name](frame))
    assert_alike(NAMELESS[name](frame.to_records(index=False)), NAMELESS[name](frame))


def test_a_structured_array_is_a_frame():
    names = ["y", "x", "shop", "big", "day"]
    records = np.rec.fromarrays([PANDAS[name].to_numpy() for name in names], names=names)
    records = records.astype([("y", ">f8"), ("x", "f8"), ("shop", "S1"), ("big", "?"), ("day", "M8[D]")])
    call = model("lm", "y ~ x + shop + big + day")
    assert figures(call(records)) == figures(call(PANDAS))


def test_masked_cells_are_missing_and_later_edits_do_not_reach_the_fit():
    cells = np.ma.masked_greater(CELLS.copy(), 5)
    filled = og.impute(cells, method="mean").data
    np.testing.assert_allclose(filled, np.where(cells.mask, cells.mean(axis=0), cells.data))

    cells = CELLS.copy()
    fitted = og.lm("x1 ~ x2", cells)
    cells[:] = 0
    np.testing.assert_array_equal(fitted.sample.table.frame(), CELLS)


@pytest.mark.parametrize("names", [["y", "x1", "x2"], ["y", "a", "b"]])
def test_an_array_that_may_be_out_of_step_with_the_fit_is_refused(names):
    fitted = og.lm("y ~ .", pd.DataFrame(CELLS, columns=names))
    with pytest.raises(og.DataError, match="Cannot tell which of the array's 3 columns"):
        fitted.predict(CELLS)
