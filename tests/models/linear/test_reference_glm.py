"""Generalised models and selection against R's values."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og

from support import cases, dataset, matrix, reference

FITS = [name for name in cases("glm") if not name.startswith("predict")]


def fit(name):
    formula, family, data = re.search(r"glm\((.*?), (binomial|poisson), ([\w.]+)", cases("glm")[name]["call"]).groups()
    return og.glm(formula, dataset(data), family=family)


@pytest.mark.parametrize("name", FITS)
def test_fit_matches_r(name):
    model, r = fit(name), reference("glm", name)
    table = model.table()

    assert list(table.index) == r["table"]["rows"]
    assert (model.n, model.df_residual) == (r["n"], r["df_residual"])
    # R takes its standard errors from the weights of its last step but one.
    assert_allclose(table["estimate"], matrix(r["table"])["Estimate"], rtol=1e-9)
    assert_allclose(table.iloc[:, 1:3], matrix(r["table"]).iloc[:, 1:3], rtol=1e-6)
    assert_allclose(table["p_value"], matrix(r["table"]).iloc[:, 3], rtol=1e-4, atol=1e-200)
    assert_allclose(model.confint(), matrix(r["confint_wald"]), rtol=1e-5)
    ours = [model.deviance, model.null_deviance, model.log_likelihood, model.aic, model.bic]
    assert_allclose(ours, [r[key] for key in ("deviance", "null_deviance", "loglik", "aic", "bic")], rtol=1e-10)
    rows = [model.predict_link()["link"], model.fitted, model.residuals, model.pearson_residuals]
    expected = [r[key] for key in ("link", "fitted", "deviance_residuals", "pearson_residuals")]
    assert_allclose([values[:50] for values in rows], expected, rtol=1e-8)
    assert_allclose(model.influence()["leverage"][:50], r["hat"], rtol=1e-6)
    assert_allclose(og.anova(model).table().iloc[:-1, [0, 1, 3]], matrix(r["anova"]).iloc[1:, [0, 1, 4]], rtol=1e-7)


@pytest.mark.parametrize("name", FITS)
def test_profile_intervals_match_r(name):
    expected = matrix(reference("glm", name)["confint_profile_exact"])
    assert_allclose(fit(name).confint(method="profile"), expected, rtol=1e-6)


@pytest.mark.filterwarnings("ignore:Extrapolating")
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_predictions_match_r(family):
    model = fit(f"predict_{family}_link")
    new = dataset("Pima.te") if family == "binomial" else pd.DataFrame({"wool": ["A", "B"], "tension": ["L", "H"]})
    link, response = (reference("glm", f"predict_{family}_link"), reference("glm", f"predict_{family}_response"))

    assert_allclose(model.predict_link(new).T, [link["fit"], link["se"]], rtol=1e-6)
    means = model.predict_proba(new)["Yes"] if family == "binomial" else model.predict(new)
    assert_allclose(means, response["fit"], rtol=1e-9)
    # By the delta method, a narrow interval's half-width is the standard error times the normal quantile.
    narrow = model.predict(new, interval="confidence", level=0.001)
    assert_allclose((narrow["upper"] - narrow["lower"]) / 2 / 0.0012533144654, response["se"], rtol=1e-5)


def unordered(labels):
    """R may name an interaction b:a where the scope says a:b."""
    return [":".join(sorted(label.lstrip("+- ").split(":"))) for label in labels]


@pytest.mark.parametrize("name", cases("step"))
def test_stepwise_matches_r(name):
    case, r = cases("step")[name], reference("step", name)
    _, criterion, direction, *origin = name.split("_")
    response, scope = re.search(r"lm\((\w+) ~.*scope = ~(.*), direction", case["call"]).groups()
    data = dataset(case["data"][0].removesuffix(".csv"))
    start = "empty" if origin == ["from", "null"] else None

    model = og.stepwise(f"{response} ~ {scope}", data, direction=direction, criterion=criterion, start=start)

    assert unordered(model.terms) == unordered(r["terms"])
    assert unordered(model.path["step"]) == unordered(r["path"]["step"])
    for column in ("df_residual", "deviance", "criterion"):
        assert_allclose(model.path[column], r["path"][column], rtol=1e-9)
    assert_allclose(np.sort(model.coef), sorted(r["coef"].values()), rtol=1e-7)


@pytest.mark.parametrize(
    ("name", "formula"), [("swiss", "Fertility ~ ."), ("diabetes", "y ~ ."), ("Hitters", "Salary ~ .")]
)
def test_best_subset_matches_leaps(name, formula):
    model, r = og.best_subset(formula, dataset(name), criterion="bic"), reference("leaps", name.lower())

    assert_allclose(model.path["deviance"][1:], r["rss"], rtol=1e-9)
    assert list(model.coef.index[1:]) == r["columns"][np.argmin(r["bic"])]
