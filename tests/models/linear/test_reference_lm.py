"""Linear models against R's values and NIST's certified ones."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og

from support import cases, dataset, matrix, nist, reference

# R's own QR keeps about this many digits on these data.
RTOL = 1e-9
FITS = [name for name, case in cases("lm").items() if case["call"].startswith("lm(")]


def fit(name):
    case = cases("lm")[name]
    data_name = case["data"][0].partition(".csv")[0]
    formula = case["call"].removeprefix("lm(").rpartition(f", {data_name}")[0]
    return og.lm(formula, dataset(data_name), weights="1/disp" if "weights" in case["call"] else None)


@pytest.mark.parametrize("name", FITS)
def test_fit_matches_r(name):
    model, r = fit(name), reference("lm", name)

    assert list(model.coef.index) == list(r["coef"])
    assert_allclose(model.coef, np.array(list(r["coef"].values()), float), rtol=RTOL)
    assert (model.n, model.rank, model.df_residual) == (r["n"], r["rank"], r["df_residual"])
    table = model.table().dropna()
    assert_allclose(table.iloc[:, :3], matrix(r["table"]).iloc[:, :3], rtol=RTOL)
    assert_allclose(table["p_value"], matrix(r["table"]).iloc[:, 3], rtol=1e-7, atol=1e-300)
    assert_allclose(table[["lower", "upper"]], matrix(r["confint"]).dropna(), rtol=RTOL)
    ours = [model.sigma, model.deviance, model.r_squared, model.adjusted_r_squared]
    assert_allclose(ours, [r[key] for key in ("sigma", "rss", "r_squared", "adj_r_squared")], rtol=RTOL, atol=1e-15)
    assert_allclose([model.log_likelihood, model.aic, model.bic], [r["loglik"], r["aic"], r["bic"]], rtol=RTOL)
    if "f" in r:
        assert model.f_test.df == (r["f"]["numdf"], r["f"]["dendf"])
        assert_allclose([model.f_test.statistic, model.f_test.p_value], [r["f"]["value"], r["f_p_value"]], rtol=1e-7)


@pytest.mark.parametrize("name", FITS)
def test_rows_match_r(name):
    model, r = fit(name), reference("lm", name)

    assert_allclose(model.fitted[:50], r["fitted"], rtol=RTOL)
    assert_allclose(model.residuals[:50], r["residuals"], rtol=1e-7, atol=1e-9)
    expected = np.array([r[key] for key in ("hat", "rstandard", "rstudent", "cooks_distance")]).T
    assert_allclose(model.influence()[:50], expected, rtol=1e-7)
    robust = og.lm(model.formula, model.sample.whole.frame(), weights=model.spec.weights, robust="HC3")
    assert_allclose(robust.table()["std_error"].dropna(), list(r["hc3_se"].values()), rtol=1e-8)


@pytest.mark.parametrize("name", [name for name in FITS if name != "intercept_only"])
def test_sequential_anova_matches_r(name):
    table, r = og.anova(fit(name)).table(), matrix(reference("lm", name)["anova"])

    assert list(table.index) == list(r.index)
    assert_allclose(table, r, rtol=1e-7, atol=1e-300)


def test_nested_anova_matches_r():
    formulas = ["mpg ~ wt", "mpg ~ wt + hp", "mpg ~ wt * hp + factor(cyl)"]
    table = og.anova(*(og.lm(formula, dataset("mtcars")) for formula in formulas)).table()

    ours = table[["df_residual", "rss", "df", "sum_sq", "statistic", "p_value"]]
    assert_allclose(ours, matrix(reference("lm", "anova_nested")).fillna({"Df": 0}), rtol=RTOL)


@pytest.mark.parametrize("interval", ["confidence", "prediction"])
def test_intervals_match_r(interval):
    by_level = og.lm("mpg ~ wt + factor(cyl)", dataset("mtcars"))
    curved = og.lm("mpg ~ poly(hp, 3)", dataset("mtcars"))

    with pytest.warns(og.OgiveWarning, match="wt is outside the training range"):
        first = by_level.predict(pd.DataFrame({"cyl": [4, 6, 8], "wt": [2, 3.2, 6]}), interval=interval)
    with pytest.warns(og.OgiveWarning, match="outside the training range"):
        second = curved.predict(pd.DataFrame({"hp": [60, 150, 400]}), interval=interval, level=0.9)

    assert list(first.columns) == ["prediction", "lower", "upper"]
    assert_allclose(first, matrix(reference("lm", f"predict_{interval}")), rtol=RTOL)
    assert_allclose(second, matrix(reference("lm", f"predict_poly_90_{interval}")), rtol=RTOL)


def test_diagnostics_match_r():
    ozone = og.lm("Ozone ~ Solar.R + Wind + Temp", dataset("airquality"))
    trend = og.lm("log(passengers) ~ t", dataset("AirPassengers").assign(t=range(144)))

    assert_allclose(og.lm("Fertility ~ .", dataset("swiss")).vif()["gvif"], list(reference("lm", "vif").values()))
    assert_allclose(og.lm("Sales ~ .", dataset("Carseats")).vif(), matrix(reference("lm", "vif_factors")).iloc[:, :2])
    for name, studentize in (("studentized", True), ("original", False)):
        test, r = ozone.breusch_pagan(studentize=studentize), reference("lm", f"breusch_pagan_{name}")
        assert_allclose([test.statistic, test.df, test.p_value], [r["statistic"], r["parameter"], r["p_value"]])
    assert_allclose(trend.durbin_watson(), reference("lm", "durbin_watson")["DW"])
    assert_allclose(og.lm("mpg ~ wt + hp", dataset("mtcars"), robust="HC3").covariance, matrix(reference("lm", "hc3")))


def digits(found, certified):
    error = abs(found - certified) / (abs(certified) or 1)
    return min(-np.log10(error), 15) if error else 15


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="refinement needs extended precision")
@pytest.mark.parametrize("name", [n for n, case in cases("nist").items() if case["call"].endswith(f", {n})")])
def test_nist_gets_at_least_as_many_digits_as_r(name):
    r = reference("nist", name)
    table = og.lm(cases("nist")[name]["call"][3:].rpartition(",")[0], nist(name)).table()
    names = [key for key in r["certified"] if key.startswith("B")]

    for column, prefix, r_digits in (("estimate", "", "min_digits_coef"), ("std_error", "se_", "min_digits_se")):
        ours = min(digits(x, r["certified"][prefix + key]) for x, key in zip(table[column], names, strict=True))
        # The certified values have 15 digits: NoInt2's exact standard error scores 14.9, and R's 15 is luck.
        assert ours >= max(min(r[r_digits], 14.85), 7 if name == "Filip" else 0)


@pytest.mark.parametrize(
    ("name", "formula", "table"),
    [
        ("aov_two_way", "breaks ~ wool * tension", "warpbreaks"),
        ("aov_unbalanced", "body_mass_g ~ species * sex", "penguins"),
    ],
)
def test_multi_way_anova_matches_r_and_names_its_columns_as_one_way_does(name, formula, table):
    ours, r = og.anova(formula, dataset(table)).table(), matrix(reference("tests", name))

    assert list(ours.index) == list(r.index)
    assert list(ours) == list(og.anova("breaks ~ wool", dataset("warpbreaks")).table())
    assert_allclose(ours, r, rtol=1e-7, atol=1e-300)


def test_noint2_has_its_exact_standard_error_which_the_certificate_rounds():
    # x is 4 5 6 and y is 3 4 4, so the slope's variance is (41 - 56² / 77) / 2 / 77, or 3 / 1694.
    error = og.lm("y ~ 0 + x", nist("NoInt2")).table()["std_error"].item()
    assert error == pytest.approx(float((Decimal(3) / 1694).sqrt()), rel=2.3e-16, abs=0)
