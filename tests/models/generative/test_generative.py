import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og

from support import dataset, matrix, reference

FITS = [og.lda, og.qda, og.naive_bayes]


def check(model, name):
    return next(check for check in model.checks if check.name == name)


def normal_classes(n, *, spread=1.0, correlation=0.0, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    x = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], n)
    x = x * np.where(y, spread, 1)[:, None] + y[:, None]
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y})


@pytest.mark.parametrize("fit", FITS)
def test_posteriors_match_r(fit):
    iris, train, test = dataset("iris"), dataset("Pima.tr"), dataset("Pima.te")
    found = {"iris": fit("Species ~ .", iris).predict_proba(iris), "pima": fit("type ~ .", train).predict_proba(test)}
    if fit is not og.naive_bayes:
        found["pima_equal_priors"] = fit("type ~ .", train, priors=[0.5, 0.5]).predict_proba(test)
    for case, chances in found.items():
        expected = matrix(reference("discriminant", f"{fit.__name__}_{case}")["posterior"])
        np.testing.assert_allclose(chances, expected, rtol=1e-9)


@pytest.mark.parametrize("laplace", [0, 1])
def test_naive_bayes_with_categories_matches_r(laplace):
    data = dataset("penguins").dropna().iloc[:, :7]
    expected = matrix(reference("discriminant", f"naive_bayes_penguins_laplace_{laplace}")["posterior"])
    np.testing.assert_allclose(
        og.naive_bayes("species ~ .", data, smoothing=laplace).predict_proba(data), expected, rtol=1e-9
    )


def test_the_discriminants_match_r():
    iris, known = dataset("iris"), reference("discriminant", "lda_iris_fit")
    model, scaling = og.lda("Species ~ .", iris), matrix(known["scaling"])
    np.testing.assert_allclose(model.priors, list(known["prior"].values()))
    np.testing.assert_allclose(model.means, matrix(known["means"]))
    np.testing.assert_allclose(model.singular_values, known["svd"])
    np.testing.assert_allclose(model.scaling * np.sign(model.scaling.iloc[0] * scaling.iloc[0]), scaling)
    np.testing.assert_allclose(model.transform(iris), (iris.iloc[:, :4] - iris.iloc[:, :4].mean()) @ model.scaling)


@pytest.mark.parametrize("fit", FITS)
def test_priors_reweight_the_posterior(fit):
    data = dataset("Pima.tr")
    even = fit("type ~ .", data, priors="equal").predict_proba(data)
    for priors in ({"Yes": 0.1, "No": 0.9}, pd.Series({"Yes": 0.1, "No": 0.9}), np.array([0.9, 0.1])):
        odds = fit("type ~ .", data, priors=priors).predict_proba(data).eval("Yes / No")
        np.testing.assert_allclose(odds, even.Yes / even.No / 9)


@pytest.mark.parametrize(
    "priors", [[0.5], [0.5, 0.7], [0, 1], {"No": 0.5, "Maybe": 0.5}, "flat", 0.5, [np.nan, 0.5], ["a", "b"]]
)
def test_bad_priors_are_refused(priors):
    with pytest.raises(og.ModelError, match="priors="):
        og.lda("type ~ glu", dataset("Pima.tr"), priors=priors)


@pytest.mark.parametrize("fit", FITS)
def test_priors_survive_a_fold_that_lacks_a_class(fit):
    data = dataset("iris")[:101]
    assert 0.9 < fit("Species ~ .", data, priors=[0.4, 0.4, 0.2]).performance.score.value < 1


@pytest.mark.parametrize("fit", [og.lda, og.qda])
def test_an_aliased_column_changes_nothing(fit):
    data = dataset("Pima.tr").eval("both = glu + 2 * bmi")
    model = fit("type ~ glu + bmi + both", data)
    np.testing.assert_allclose(model.predict_proba(data), fit("type ~ glu + bmi", data).predict_proba(data))
    assert "1 column adds nothing" in " ".join(str(model).split())


@pytest.mark.parametrize("fit", FITS)
def test_a_column_that_is_constant_within_classes_decides(fit):
    data = normal_classes(60).eval("c = 0.1 + 0.7 * y")
    model = fit("y ~ .", data)
    assert model.predict(data).tolist() == data.y.tolist()
    assert {check.name for check in model.checks if check.status != "ok"} & {"Full covariance", "Variety in each class"}


@pytest.mark.parametrize("fit", FITS)
def test_more_columns_than_rows_still_classify(fit):
    rng, y = np.random.default_rng(0), np.arange(230) % 2
    data = pd.DataFrame(rng.normal(size=(230, 60)) + y[:, None]).add_prefix("x").assign(y=y)
    assert (fit("y ~ .", data[:30]).predict(data[30:]) == y[30:]).mean() > 0.95


def test_naive_bayes_passes_over_a_missing_value():
    data = dataset("penguins")
    full = og.naive_bayes("species ~ sex + bill_length_mm + body_mass_g", data)
    new = {"sex": None, "bill_length_mm": 45.0, "body_mass_g": np.nan}
    known = data.groupby("species").bill_length_mm
    joint = stats.norm.pdf(45, known.mean(), known.std()) * known.size()
    np.testing.assert_allclose(full.predict_proba(new).iloc[0], joint / joint.sum())


def test_a_far_row_goes_to_the_wider_class_where_densities_underflow():
    assert og.naive_bayes("y ~ a", normal_classes(200, spread=2)).predict({"a": -1e4}).item() == 1


@pytest.mark.parametrize(
    ("fit", "name", "faulty"),
    [
        (og.lda, "Equal covariances", normal_classes(300, spread=2.5)),
        (og.lda, "Normal within classes", normal_classes(300).eval("a = exp(a)")),
        (og.qda, "Enough rows", normal_classes(12)),
        (og.naive_bayes, "Independent within classes", normal_classes(300, correlation=0.7)),
        (og.naive_bayes, "Independent within classes", normal_classes(300).eval("b = a > y")),
        (og.naive_bayes, "Variety in each class", normal_classes(300).eval("b = (a > 1) & (y > 0)")),
    ],
)
def test_checks_see_a_real_fault_and_their_remedies_run(fit, name, faulty):
    found = check(fit("y ~ .", faulty), name)
    assert found.status in ("caution", "failed")
    assert eval(found.remedy, {"og": og, "data": faulty}).n == len(faulty)
    assert check(fit("y ~ .", normal_classes(20_000, spread=1.1, correlation=0.1)), name).status == "ok"


def test_a_measured_response_and_interactions_are_refused():
    with pytest.raises(og.DataError, match="predicts classes"):
        og.lda("mpg ~ wt", dataset("mtcars"))
    with pytest.raises(og.FormulaError, match="wt:hp"):
        og.naive_bayes("cyl ~ wt * hp", dataset("mtcars"))
    assert og.qda("cyl ~ wt", dataset("mtcars")).classes == (4, 6, 8)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_naive_bayes_on_a_wide_table_is_a_product_of_normals(gaps):
    rng = np.random.default_rng(0)
    x, y = pd.DataFrame(rng.normal(size=(400, 350))).add_prefix("x"), np.arange(400) % 2
    x = x.mask(rng.random(x.shape) < gaps)
    logs = [np.nansum(stats.norm.logpdf(x, x[y == k].mean(), x[y == k].std()), axis=1) for k in (0, 1)]
    found = og.naive_bayes("y ~ .", x.assign(y=y)).predict_proba(x)
    np.testing.assert_allclose(np.log(found[1] / found[0]), logs[1] - logs[0], atol=1e-9)
