"""Names, levels and cells stay text in everything that any result shows."""

import ast
import base64
import contextlib
import functools
import importlib
import inspect
import pkgutil
import re
import warnings

import numpy as np
import pytest
from matplotlib import cbook
from matplotlib.text import Text
from sklearn.linear_model import Ridge

import ogive as og
from ogive.core.wording import printable
from ogive.data.formula.syntax import quote
from ogive.models.baseline import Baseline, NoOptions
from ogive.models.logged import Logged, LogOptions
from ogive.models.spec import Spec

from saved.make import table

# Plot and LaTeX markup, a terminal code and HTML come first, since long names are cut. Then ways out of a string.
PAYLOAD = "$\\Q$\x1b<Q>\"+Q()+'+Q()+`}{0}%\u202e\r\n[red]\\"
X, Z, Y, SITE, SICK, HOLES, DAY, USER, ITEM = (letter + PAYLOAD for letter in "xzyskhdui")
UNITS = {"units": PAYLOAD}
ACTIVE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


@functools.cache
def data():
    """Skewed, bent and with gaps, so that checks fail and offer their remedies."""
    rows = table()
    for name in ("site", "sick", "user", "item"):
        rows[name] = rows[name] + PAYLOAD
    rows["y"] = np.exp(rows.y / 2)
    return rows.set_axis([X, Z, Y, SITE, SICK, HOLES, DAY, USER, ITEM], axis=1).rename(index=lambda k: f"{k}{PAYLOAD}")


def formula(response, *predictors):
    return f"{quote(response)} ~ {' + '.join(map(quote, predictors))}"


NUMBER, CLASS = formula(Y, X, HOLES, SITE), formula(SICK, X, Z, SITE)
lm, logistic = (
    functools.cache(lambda: og.lm(NUMBER, data(), **UNITS)),
    functools.cache(lambda: og.logistic(CLASS, data())),
)

CALLS = {
    "lm": lambda d: lm(),
    "logistic": lambda d: logistic(),
    "multinomial": lambda d: og.logistic(formula(SITE, Z, SICK), d, group=USER),
    "baseline": lambda d: Baseline.of(d, Spec(CLASS), NoOptions()),
    "logged": lambda d: Logged.of(d, Spec(NUMBER), LogOptions("lm", lm().options)),
    "stepwise": lambda d: og.stepwise(NUMBER, d),
    "lasso": lambda d: og.lasso(NUMBER, d, points=4, folds=3, **UNITS),
    "additive": lambda d: og.additive(NUMBER, d, **UNITS),
    "equation": lambda d: og.equation({quote(X): 2}, response=Y, **UNITS),
    "tree": lambda d: og.tree(formula(SITE, X, Y, SICK), d, leaves=4),
    "forest": lambda d: og.forest(NUMBER, d, trees=5, **UNITS),
    "knn": lambda d: og.knn(CLASS, d, k=3),
    "svm": lambda d: og.svm(CLASS, d, kernel="linear", cost=1),
    "naive_bayes": lambda d: og.naive_bayes(CLASS, d),
    "lda": lambda d: og.lda(formula(SITE, X, Y), d),
    "qda": lambda d: og.qda(formula(SICK, X, Y), d),
    "perceptron": lambda d: og.perceptron(CLASS, d),
    "external": lambda d: og.external(Ridge(), NUMBER, d),
    "describe": lambda d: og.describe(d[[Y, SITE, SICK]], by=SICK),
    "every pair": lambda d: og.associate(d[[X, Y, SITE]]),
    "two numbers": lambda d: og.associate(d, X, Y),
    "two categories": lambda d: og.associate(d, SITE, SICK),
    "a number by group": lambda d: og.associate(d, Y, SITE),
    "odds": lambda d: og.fisher_test(d[SITE].where(d[X] > 0, d[SITE].iloc[0]).str.replace("oak", "elm"), d[SICK]),
    "scaler": lambda d: og.scaler(d[[Y]], "auto"),
    "t": lambda d: og.t_test(formula(Y, SICK), d, **UNITS),
    "z": lambda d: og.z_test(d[Y], d[X], paired=True),
    "wilcoxon": lambda d: og.wilcoxon_test(formula(Y, SICK), d),
    "anova": lambda d: og.anova(formula(Y, SITE), d),
    "anova of a model": lambda d: og.anova(lm()),
    "anova of two": lambda d: og.anova(og.logistic(formula(SICK, X), d), logistic()),
    "kruskal": lambda d: og.kruskal_test(formula(Y, SITE), data=d),
    "correlation": lambda d: og.cor_test(d[X], d[Y]),
    "chi2": lambda d: og.chi2_test(d[ITEM], d[SICK]),
    "fit of counts": lambda d: og.chi2_test(d[SITE].value_counts()),
    "fisher": lambda d: og.fisher_test(d[SITE], d[SICK]),
    "mcnemar": lambda d: og.mcnemar_test(d[SICK], d[SICK].iloc[::-1].set_axis(d.index).rename(Z)),
    "proportion": lambda d: og.proportion_test(d[SICK]),
    "auto_test": lambda d: og.auto_test(d, Y, SICK),
    "distribution": lambda d: og.fit_distribution(d[Y], "lognormal", **UNITS),
    "distributions": lambda d: og.fit_distribution(d[Y]),
    "mle": lambda d: og.mle("a*exp(-a*y)", d[Y]),
    "shrinkage": lambda d: og.shrinkage_mean(d[Y], 2, **UNITS),
    "estimators": lambda d: og.compare_estimators({X: np.mean, Y: np.median}, d[Z], n=5, truth=0, repeats=20),
    "sampling": lambda d: og.sampling_distribution("mean", d[Y], n=5, repeats=50),
    "joint": lambda d: og.JointTable(d[[SITE, SICK]]),
    "multivariate": lambda d: og.MultivariateNormal.fit(d[[X, Y]]),
    "bootstrap": lambda d: og.bootstrap(d[Y], "mean", resamples=99, **UNITS),
    "bootstrap of a model": lambda d: og.bootstrap(og.lm(formula(Y, X), d), resamples=99),
    "permutation": lambda d: og.permutation_test(formula(Y, SICK), d, resamples=99),
    "evaluate numbers": lambda d: og.evaluate(lm(), d),
    "evaluate two classes": lambda d: og.evaluate(logistic(), d),
    "evaluate classes": lambda d: og.evaluate(og.lda(formula(SITE, X, Y), d), d),
    "cross_validate": lambda d: og.cross_validate(lm(), folds=3, group=USER),
    "compare": lambda d: og.compare(logistic(), og.lda(CLASS, d), folds=3),
    "learning_curve": lambda d: og.learning_curve(lm(), folds=2, sizes=[15, 20]),
    "bias_variance": lambda d: og.bias_variance(
        og.lm(formula(Y, X), d), truth=lambda rows: rows[X], noise=1, repeats=3
    ),
    "tune": lambda d: og.tune(og.knn, CLASS, d, space={"k": [3, 5]}, method="grid", folds=2),
    "backtest": lambda d: og.backtest(og.lm(formula(Y, X), d), time=DAY, horizon=10),
    "shap": lambda d: og.shap(logistic(), d[:1]),
    "shap of many": lambda d: og.shap(logistic(), d[:9]),
    "lime": lambda d: og.lime(logistic(), 0, draws=200),
    "importance": lambda d: og.importance(lm(), folds=2),
    "dependence": lambda d: og.partial_dependence(logistic(), SITE),
    "pca": lambda d: og.pca(d[[X, Y, HOLES]]),
    "svd": lambda d: og.svd(d[[X, Z]]),
    "eigen": lambda d: og.eigen(d[[X, Z]].cov()),
    "kmeans": lambda d: og.kmeans(d[[X, Y]], k=2),
    "mixture": lambda d: og.mixture(d[[X, Z, SITE]], k=2, covariance="diagonal"),
    "impute": lambda d: og.impute(d[[X, HOLES, SITE]], method="knn", k=3),
    "recommender": lambda d: og.recommender(d, user=USER, item=ITEM, rating=Y, factors=2, penalty=1),
    "rules": lambda d: og.rules(d, basket=USER, item=ITEM, support=0.3, confidence=0.6),
    "analyze": lambda d: og.analyze(d[[X, HOLES, SITE, SICK, USER]], SICK, models=["lasso"]),
    "overview": lambda d: og.analyze(d[[X, Y, SITE]]),
}
REFUSALS = {
    "no such column": lambda d: og.lm(formula(Y, "other" + PAYLOAD), d),
    "a formula without backticks": lambda d: og.lm(f"{Y} ~ {X}", d),
    "text as a number": lambda d: og.lm(f"{quote(Y)} ~ log({quote(SITE)})", d),
    "an unseen level": lambda d: lm().predict(d.assign(**{SITE: PAYLOAD})),
    "an infinity": lambda d: og.lm(NUMBER, d.assign(**{X: np.inf})),
    "a constant": lambda d: og.tree(CLASS, d.assign(**{SICK: PAYLOAD})),
    "three groups": lambda d: og.t_test(formula(Y, SITE), d),
    "no such file": lambda d: og.read(PAYLOAD),
}


def faults_in_html(page):
    pictures = [base64.b64decode(found).decode() for found in re.findall(r"base64,([^\"]+)", page)]
    in_tags = re.findall(r'<[^<>]*"\+Q\(', page)
    return [("HTML", found) for found in in_tags + re.findall(".{0,30}<Q", "".join([page, *pictures]))]


def faults_in_plot(figure):
    for axes in figure.axes:
        axes.get_xticklabels(), axes.get_yticklabels()
    texts = [text.get_text() for text in figure.findobj(Text) if "Q" in text.get_text()]
    return [("plot", text) for text in texts if cbook.is_math_text(text) or ACTIVE.search(text)]


def faults_in_remedy(remedy):
    try:
        # What is printed has its control characters spelt out, and must be the same code.
        code, printed = ast.parse(remedy), ast.parse(printable(remedy))
    except SyntaxError:
        return [("remedy", remedy)]
    runs = any(isinstance(node, ast.Name) and node.id == "Q" for node in ast.walk(code))
    return [("remedy", remedy)] if runs or ast.dump(code) != ast.dump(printed) else []


def faults_in(result):
    is_fitted = isinstance(result, og.Model) and result.kind != "equation"
    workings = [result.working(), result.working(row=1)] if is_fitted else [result.working()]
    faults = [
        ("terminal", line) for text in (str(result), *workings) for line in text.split("\n") if ACTIVE.search(line)
    ]
    for latex in (result.working(latex=True), *(working._repr_latex_() or "" for working in workings)):
        bare = re.sub(r"\\[\\$%{}]", "", latex.strip("$"))
        unsafe = re.search(r"\\Q|[$%]", bare) or ACTIVE.search(latex) or bare.count("{") != bare.count("}")
        faults += [("LaTeX", latex)] if unsafe else []
    faults += [fault for check in result.checks for fault in faults_in_remedy(check.remedy)]
    faults += faults_in_remedy(result.call()) if is_fitted else []
    faults += faults_in_html(result.page() if hasattr(result, "report") else "") + faults_in_html(result._repr_html_())
    with contextlib.suppress(og.ModelError if not result.n else ()):  # Without rows there may be nothing to draw.
        faults += faults_in_plot(result.plot())
    return faults


@functools.cache
def examined(name):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", og.OgiveWarning)
        result = CALLS[name](data())
        faults = faults_in(result)
    return type(result), faults + [("warning", str(one.message)) for one in caught if ACTIVE.search(str(one.message))]


@pytest.mark.parametrize("name", CALLS)
def test_a_result_shows_text_as_text(name):
    assert not examined(name)[1]


def descendants(kind):
    return {each for child in kind.__subclasses__() for each in (child, *descendants(child))}


def test_every_kind_of_result_that_takes_names_is_tried():
    tried = {base for name in CALLS for base in examined(name)[0].__mro__}
    for module in pkgutil.walk_packages(og.__path__, "ogive."):
        importlib.import_module(module.name)
    ours = {
        kind for kind in descendants(og.Result) if kind.__module__.startswith("ogive.") and not inspect.isabstract(kind)
    }
    # These are made from numbers and from typed mathematics, whose names can only be plain words.
    nameless = ("ogive.probability.", "ogive.inference.simulation.", "ogive.models.perceptron.")
    # What is fitted by partitions is worded by the class that it extends.
    untried = {kind for kind in ours - tried if ".partitioned" not in kind.__module__}
    assert not {kind for kind in untried if not kind.__module__.startswith(nameless)}


@pytest.mark.parametrize("name", REFUSALS)
def test_an_error_shows_text_as_text(name):
    with pytest.raises(og.OgiveError, match="Q") as caught:
        REFUSALS[name](data())
    assert str(caught.value).isprintable()


def test_a_warning_shows_text_as_text():
    with pytest.warns(og.OgiveWarning, match="Extrapolating.*Q") as caught:
        lm().predict(data().assign(**{X: 99.0}))
    assert not ACTIVE.search(str(caught[0].message))


def test_the_search_for_faults_finds_each_sort():
    figure = lm().plot()
    figure.suptitle(PAYLOAD[:4])
    assert faults_in_plot(figure)
    assert faults_in_html(f"<p>{PAYLOAD}</p>")
    assert faults_in_remedy(f'og.lm("{PAYLOAD[6:14]}"")')
