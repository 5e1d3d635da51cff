"""Models of a Dask frame against the same in memory, which other tests hold to R's values."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import ogive as og

FITS = [
    (og.lm, "y ~ x + z * shop + relevel(factor(k), 3)", {"weights": "1 / w^2"}),
    (og.lm, "y ~ . - bought - grade + offset(w)", {"robust": "HC3", "missing": "impute"}),
    (og.lm, "y ~ 0 + shop + z + I(2 * z)", {"group": "unit"}),
    (og.lm, "y ~ x + shop", {"time": "unit", "frequency": "k"}),
    (og.lm, "scale(y) ~ poly(x, 3) + ns(z, 4) + cut(w, 3) + qcut(unit, 5) + minmax(visits)", {}),
    (og.lm, "y ~ I(z - median(z, na.rm = TRUE)) + scale(minmax(w)) + I(x > mean(x) + sd(x)) + I(k / max(k))", {}),
    (og.glm, "visits ~ z + shop + offset(log(w))", {"family": "quasipoisson"}),
    (og.glm, "visits ~ x + z", {"family": "poisson", "weights": "w", "robust": "HC1"}),
    (og.logistic, "bought ~ x + z + shop", {"firth": True, "event": "no"}),
    (og.logistic, "grade ~ x + z + shop", {"robust": "HC2"}),
    (og.logistic, "cbind(visits, k) ~ z", {}),
    (og.glm, "I(1 * (y > 2)) ~ w + z", {}),
    (og.stepwise, "y ~ x + z * shop + w + k", {"criterion": "bic"}),
    (og.stepwise, "bought ~ z + k", {}),
]


@pytest.mark.parametrize(("fit", "formula", "options"), FITS)
def test_a_regression_has_its_in_memory_numbers(table, cut_up, fit, formula, options):
    expected, found = fit(formula, table, **options), fit(formula, cut_up(table), **options)
    assert (found.n, found.schema.why_dropped, found.terms) == (expected.n, expected.schema.why_dropped, expected.terms)
    # Newton's method stops within about 1e-7 standard errors, from wherever it began.
    pd.testing.assert_frame_equal(found.table(), expected.table(), rtol=1e-6, atol=1e-9)
    for name in ("deviance", "null_deviance", "aic"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name), rel=1e-9, nan_ok=True)
    assert "random sample of 400 rows (seed 0)" in " ".join(str(found).split())
    exact = ("Influence", "No serial dependence", "Events per coefficient", "Aliasing")
    for ours, theirs in zip(*([c for c in m.checks if c.name in exact] for m in (found, expected)), strict=True):
        assert (ours.status, ours.detail[:60]) == (theirs.status, theirs.detail[:60])


PENALISED = [
    (og.lasso, "y ~ x + z + shop + w + offset(k)", {"weights": "w"}),
    (og.ridge, "y ~ x + z + shop", {"group": "unit", "repeats": 2, "rule": "1se"}),
    (og.elastic_net, "y ~ x + z", {"folds": "k", "standardize": False}),
    (og.lasso, "bought ~ x + z + shop", {"folds": 3, "points": 20, "weights": "w"}),
    (og.elastic_net, "grade ~ x + z + w", {"folds": 2, "penalty": [0.1, 0.01, 0.001], "metric": "class"}),
    (og.ridge, "visits ~ z + offset(log(w))", {"family": "poisson", "time": "unit", "folds": 2, "penalty": [1, 0.1]}),
]


@pytest.mark.parametrize(("fit", "formula", "options"), PENALISED)
def test_a_penalised_fit_has_its_in_memory_path_and_curve(table, cut_up, fit, formula, options):
    expected, found = fit(formula, table, **options), fit(formula, cut_up(table), **options)
    assert found.design == expected.design
    assert found.penalty == pytest.approx(expected.penalty, rel=1e-7)
    pd.testing.assert_frame_equal(found.path, expected.path, rtol=1e-5, atol=1e-7)
    # In memory, the default grid's folds are solved only to 3e-4.
    rough = found.family != "gaussian" and "penalty" not in options
    pd.testing.assert_frame_equal(found.cv, expected.cv, rtol=1e-7, atol=3e-4 if rough else 1e-8)


@pytest.mark.parametrize("formula", ["y ~ x + w + offset(k)", "bought ~ x + w"])
def test_the_sample_is_judged_by_folds_fitted_to_all_the_rows(table, cut_up, formula):
    expected, found = (og.lasso(formula, data, penalty=0.01) for data in (table, cut_up(table)))
    rows = found.sample.picked[found.held_out.rows]
    assert len(set(rows)) == 400
    np.testing.assert_allclose(found.held_out.estimates, expected.held_out.once().estimates[rows], atol=1e-5)


def test_weights_and_folds_may_be_values_or_dask_series(table, cut_up):
    data, labels = cut_up(table), np.array(["p", "q", "r"])[np.arange(len(table)) % 3]
    expected = og.ridge("y ~ x + z", table, weights=table.w, folds=labels).cv
    for weights in (table.w.to_numpy(), data.w):
        pd.testing.assert_frame_equal(og.ridge("y ~ x + z", data, weights=weights, folds=labels).cv, expected)


def test_categories_keep_their_order_and_objects_their_kind(table, cut_up):
    flag = (table.w > 1).astype(object).where(table.index > 120, None)
    data = table.assign(grade=pd.Categorical(table.grade, ["c", "unused", "a", "b"]), flag=flag)
    for formula, held in (
        ("y ~ grade + flag", cut_up(data)),
        ("y ~ bought", cut_up(data).astype({"bought": "category"})),
    ):
        pd.testing.assert_series_equal(og.lm(formula, held).coef, og.lm(formula, held.compute()).coef)


def test_inference_beyond_the_table_uses_every_row(table, cut_up):
    expected, found = (og.lm("y ~ x + z + w", data) for data in (table, cut_up(table)))
    pd.testing.assert_frame_equal(found.vif(), expected.vif())
    pd.testing.assert_frame_equal(og.anova(found).table(), og.anova(expected).table())
    assert found.breusch_pagan().statistic == pytest.approx(expected.breusch_pagan().statistic)


def test_remedies_run_as_printed(table, cut_up):
    curved = table.assign(y=np.sin(3 * table.w) * table.k + table.z / 10)[["y", "w", "k", "z"]].head(600)
    data = cut_up(curved, (0, 300))
    remedies = [
        check.remedy
        for fit in (og.lm("y ~ w", data), og.kmeans(data, 1), og.pca(data.assign(z=data.z**6)))
        for check in fit.checks
    ]
    assert {"ns(" in remedy for remedy in remedies} == {".compute()" in remedy for remedy in remedies} == {True, False}
    for remedy in filter(None, remedies):
        assert eval(remedy, {"og": og, "data": data}).n


def test_one_bad_row_outside_the_sample_is_still_found(table, cut_up):
    data = table.copy()
    data.loc[2500, ["w", "y"]] = 60, -900
    model = og.lm("y ~ w", cut_up(data))
    assert 2500 not in model.sample.examined.table.positions
    assert next(c for c in model.checks if c.name == "Influence").detail.startswith("Row 2,501 ")


@pytest.mark.parametrize("fit", [og.lm, og.lasso])
def test_a_result_plots_saves_and_predicts_lazily(table, cut_up, tmp_path, fit):
    data = cut_up(table)
    model = fit("y ~ x + z + shop", data)
    model.plot(), model.working(), model.to_dict(), model.save(tmp_path / "m")
    assert str(og.load(tmp_path / "m").checks) == str(model.checks)
    for options in ({}, {"interval": "prediction"}):
        lazy = model.predict(data, **options)
        assert isinstance(lazy, dd.Series | dd.DataFrame)
        pd.testing.assert_frame_equal(pd.DataFrame(lazy.compute()), pd.DataFrame(model.predict(table, **options)))


@pytest.mark.parametrize("fit", [og.logistic, og.naive_bayes])
def test_any_model_predicts_classes_without_reading_a_row_until_asked(table, cut_up, fit):
    model, read = fit("grade ~ z + shop", table), []
    data = cut_up(table).map_partitions(lambda rows: read.append(len(rows)) or rows, meta=table.iloc[:0])
    labels, chances = model.predict(data), model.predict_proba(data)
    assert not any(read)
    pd.testing.assert_series_equal(labels.compute().astype("str"), model.predict(table))
    pd.testing.assert_frame_equal(chances.compute(), model.predict_proba(table))
    with pytest.raises(og.DataError, match="needs 'z'"):
        model.predict(data[["shop"]])


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("nope ~ x", {}),
        ("y ~ log(ww)", {}),
        ("y ~ x", {"weights": "-w"}),
        ("y ~ x", {"weights": [1, 2]}),
        ("y ~ x", {"group": "units"}),
        ("y ~ I(1 / visits)", {}),
        ("y ~ relevel(factor(k), 7)", {}),
        ("y ~ poly(k, 5)", {}),
        ("y ~ I(x - mean(z))", {}),
        ("I(0 * y) ~ x", {}),
        ("y ~ na_if(k, c(1, 2, 3, 9))", {}),
        ("I(visits - (unit == 80)) ~ x", {"family": "poisson"}),
        ("shop ~ x", {"family": "gaussian"}),
    ],
)
def test_bad_input_gets_its_in_memory_error(table, cut_up, formula, options):
    with pytest.raises(og.OgiveError) as expected:
        og.glm(formula, table, **options)
    with pytest.raises(type(expected.value)) as found:
        og.glm(formula, cut_up(table), **options)
    assert str(found.value) == str(expected.value)


def test_undefined_logs_are_counted_over_the_whole_table(table, cut_up):
    with pytest.warns(og.OgiveWarning, match=f"undefined in {(table.y < 0).sum()} rows") as said:
        og.lm("x ~ log(y)", cut_up(table))
    assert len(said) == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda data: og.tree("y ~ x", data),
        lambda data: og.analyze(data, "y"),
        lambda data: og.t_test("y ~ bought", data),
        lambda data: og.scaler(data),
        lambda data: og.mixture(data),
        lambda data: og.lm("y ~ x", data, robust="HAC"),
        lambda data: og.lm("y ~ x", data).residuals,
        lambda data: og.lm("y ~ x", data).influence(),
        lambda data: og.lm("y ~ x", data).durbin_watson(),
        lambda data: og.lm("y ~ x", data).predict(),
        lambda data: og.logistic("bought ~ x", data).fitted,
        lambda data: og.bootstrap(og.lm("y ~ x", data)),
        lambda data: og.cross_validate(og.lm("y ~ x", data)),
        lambda data: og.evaluate(og.lm("y ~ x", data)),
        lambda data: og.shap(og.lm("y ~ x", data)),
    ],
)
def test_what_needs_the_rows_in_memory_says_so(table, cut_up, call):
    with pytest.raises(og.OgiveError, match=r"\.compute\(\)"):
        call(cut_up(table))
