"""Ordinary inputs that mislead other libraries, and independent checks of what R's references leave out."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special
from sklearn.linear_model import ElasticNet, LogisticRegression

import ogive as og

from support import dataset


def check(model, name):
    return next(check for check in model.checks if check.name == name)


def test_none_is_a_dose(tmp_path):
    (tmp_path / "doses.csv").write_text("dose,y\nNone,1\nNone,2\nLow,4\nLow,5\nHigh,8\nHigh,9\n")
    model = og.lm("y ~ dose", tmp_path / "doses.csv")
    assert (model.n, model.coef.to_dict()) == (6, pytest.approx({"(Intercept)": 8.5, "doseLow": -4, "doseNone": -7}))


def test_the_later_twin_is_named_as_aliased():
    model = og.lm(
        "y ~ a + b", {"a": [1, 1, 1, 0, 0, 0], "b": [0, 0, 0, 1, 1, 1], "y": [10.1, 9.8, 10.3, 10, 10.2, 9.7]}
    )

    assert model.aliased == ["b"]
    assert "b is aliased" in check(model, "Aliasing").detail
    assert_allclose(model.table().loc["a", ["estimate", "p_value"]], [0.1, 0.6519587], rtol=1e-6)


@pytest.mark.parametrize("n", [40, 30_000])
@pytest.mark.parametrize("formula", ["y ~ x + shifted", "y ~ shifted + x"])
def test_a_twin_is_aliased_despite_the_rounding_of_a_large_offset(n, formula):
    x, y = np.random.default_rng(0).normal(size=(2, n))
    assert og.lm(formula, {"x": x, "shifted": x + 1.7e9, "y": y}).aliased == [formula.split()[-1]]


def test_nested_factors():
    data = {"A": list("ppppqqqq"), "B": list("aabbccdd"), "y": [3, 4, 6, 7, 5, 7, 10, 11]}
    table = og.anova(og.lm("y ~ A + A:B", data)).table()
    assert_allclose(table.loc["A:B", ["df", "statistic", "p_value"]], [2, 16.714, 0.011421], rtol=1e-4)


def test_separation_is_named_and_firth_mends_it():
    data = {"g": [0] * 6 + [1] * 4, "y": [0, 1, 0, 0, 1, 0, 1, 1, 1, 1]}
    model = og.logistic("y ~ g", data)
    found = check(model, "Separation")

    assert model.coef.tolist() == [pytest.approx(np.log(0.5)), np.inf]
    assert (found.status, " g " in found.detail) == ("failed", True)
    assert_allclose(eval(found.remedy, {"og": og, "data": data}).coef, [-0.587787, 2.785011], rtol=1e-6)
    assert model.confint("profile").loc["g", "upper"] == np.inf


@pytest.mark.parametrize("n", [30, 100_000])
def test_complete_separation_is_found_at_any_size(n):
    x = np.random.default_rng(0).normal(size=n)
    assert og.logistic("y ~ x", {"x": x, "y": x > 0.2}).coef["x"] == np.inf


def test_a_level_with_no_counts_is_separation():
    model = og.glm("y ~ g", {"g": list("aaabbbccc"), "y": [1, 3, 2, 0, 0, 0, 4, 2, 6]}, family="poisson")
    assert model.coef.tolist() == [pytest.approx(np.log(2)), -np.inf, pytest.approx(np.log(2))]


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (0, 1)])
def test_the_event_is_the_second_level_and_is_named(labels):
    data = {"x": range(1, 9), "y": [labels[k] for k in (0, 0, 1, 0, 1, 0, 1, 1)]}
    model, flipped = og.logistic("y ~ x", data), og.logistic("y ~ x", data, event=labels[0])

    assert_allclose(model.coef, [-2.6733796, 0.5940844], rtol=1e-7)
    assert_allclose(flipped.coef, -model.coef)
    assert_allclose(flipped.predict_proba(data), model.predict_proba(data))
    assert str(labels[1]) in str(model).partition("The event is")[2][:25]


def test_a_caret_is_a_power():
    assert og.lm("mpg ~ hp + I(hp^2)", dataset("mtcars")).coef["I(hp^2)"] == pytest.approx(0.000421, abs=5e-7)


def test_scaling_does_not_leak_into_cross_validation():
    data = {"x": [*range(1, 9), 40], "y": range(1, 10)}
    model = og.lasso("y ~ x", data, penalty=[2, 1, 0.5, 0.1, 0.01], folds=[0, 0, 0, 1, 1, 1, 2, 2, 2])
    assert_allclose(model.cv["error"], [14.161723, 18.216116, 51.835096, 97.534267, 110.120069], rtol=1e-7)


def test_models_on_other_rows_or_not_nested_are_not_compared():
    air, cars = dataset("airquality"), dataset("mtcars")
    with pytest.raises(og.ModelError, match="different rows"):
        og.anova(og.lm("Ozone ~ Wind", air), og.lm("Ozone ~ Wind + Solar.R", air))
    with pytest.raises(og.ModelError, match="not nested"):
        og.anova(og.lm("mpg ~ wt", cars), og.lm("mpg ~ hp + qsec", cars))


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda d: og.lm("mpg ~ .", d[:8]), "Too few rows"),
        (lambda d: og.lm("mpg ~ car", d.assign(car=[f"c{k}" for k in range(32)])), "car is a category with 32 levels"),
        (lambda d: og.glm("mpg ~ wt", d, family="poisson"), "needs counts"),
        (lambda d: og.glm("cyl ~ wt", d, family="binomial"), "two classes"),
        (lambda d: og.glm("mpg ~ wt", d, family="gamma"), "not known"),
        (lambda d: og.lm("mpg ~ wt", d, weights=-d["hp"]), "negative"),
        (lambda d: og.lm("mpg ~ wt", d, weights=[1, 2]), "2 values"),
        (lambda d: og.logistic("am ~ wt", d, event=2), "not a class"),
        (lambda d: og.lasso("mpg ~ wt", d, penalty=-1), "penalty=-1"),
        (lambda d: og.stepwise("mpg ~ .", d[:8]), 'direction="forward"'),
    ],
)
def test_what_cannot_be_fitted_says_why(fit, message):
    with pytest.raises(og.OgiveError, match=message):
        fit(dataset("mtcars"))


def test_the_gram_route_and_the_pilot_fit_reach_the_exact_answer():
    generator, n = np.random.default_rng(0), 70_000
    x = generator.normal(size=(n, 3)) + generator.normal(size=(n, 1)) * 20
    data = pd.DataFrame(x, columns=list("abc")).assign(y=x[:, 0] - x[:, 1] + generator.logistic(size=n))
    full = np.column_stack([np.ones(n), x])

    assert_allclose(og.lm("y ~ .", data).coef, np.linalg.lstsq(full, data["y"])[0], rtol=1e-9)
    model = og.logistic("I(y > 0) ~ a + b + c", data)
    p = special.expit(full @ model.coef.to_numpy())
    assert np.abs(full.T @ ((data["y"] > 0) - p)).max() < 1e-5
    assert_allclose(model.covariance, np.linalg.inv(full.T * (p * (1 - p)) @ full), rtol=1e-5)


@pytest.mark.parametrize("firth", [False, True])
def test_multinomial_matches_a_general_optimiser(firth):
    data = dataset("iris")[::3]
    full, observed = (
        np.column_stack([np.ones(50), data["Sepal.Width"] - 3]),
        pd.get_dummies(data["Species"]).to_numpy(),
    )

    def fitted(beta):
        p = special.softmax(np.column_stack([np.zeros(50), full @ beta.reshape(2, 2).T]), axis=1)
        return p, sum(
            np.kron(np.diag(q[1:]) - np.outer(q[1:], q[1:]), np.outer(x, x)) for q, x in zip(p, full, strict=True)
        )

    def loss(beta):
        p, information = fitted(beta)
        return -np.log(p[observed]).sum() - firth * np.linalg.slogdet(information)[1] / 2

    best = optimize.minimize(loss, np.zeros(4), method="BFGS", jac="3-point", tol=1e-9).x
    table = og.logistic("Species ~ I(Sepal.Width - 3)", data, firth=firth).table()
    assert_allclose(table["estimate"], best, rtol=1e-5)
    assert_allclose(table["std_error"], np.sqrt(np.diag(np.linalg.inv(fitted(best)[1]))), rtol=1e-5)


def test_counts_of_successes_and_weights_equal_their_rows():
    table = pd.DataFrame({"dose": [1.0, 2, 3, 4], "dead": [1, 4, 6, 9], "alive": [9, 7, 4, 2]})
    long = table.melt("dose", var_name="state", value_name="rows")
    weighted = og.logistic("state ~ dose", long, weights="rows").table()

    assert_allclose(og.glm("cbind(dead, alive) ~ dose", table, family="binomial").table(), weighted, rtol=1e-7)
    assert_allclose(og.logistic("state ~ dose", long, frequency="rows").table(), weighted, rtol=1e-7)


def test_clustered_and_quasi_poisson_errors_match_r():
    # sandwich::vcovCL(lm(mpg ~ wt, mtcars), ~carb), and summary(glm(breaks ~ wool, quasipoisson, warpbreaks))
    assert_allclose(
        og.lm("mpg ~ wt", dataset("mtcars"), group="carb").table()["std_error"],
        [3.1359091139483, 0.8475278225937],
        rtol=1e-9,
    )
    quasi = og.glm("breaks ~ wool", dataset("warpbreaks"), family="quasipoisson").table()
    assert_allclose(quasi.loc["woolB", ["std_error", "p_value"]], [0.12377372, 0.1020811135], rtol=1e-6)


@pytest.mark.parametrize("option", ["group", "time"])
def test_intervals_that_allow_for_dependence_cover(option):
    generator, n, covered = np.random.default_rng(0), 300, []
    for _ in range(600):
        x, y = np.repeat(generator.normal(size=(2, n // 6)), 6, axis=1) + generator.normal(size=(2, n)) / 3
        data = {"x": x, "y": y, "group": np.arange(n) // 6, "time": np.arange(n)}
        covered.append(
            [og.lm("y ~ x", data, **given).table()["p_value"]["x"] > 0.05 for given in ({}, {option: option})]
        )
    plain, allowing = np.mean(covered, axis=0)
    assert plain < 0.75
    assert allowing > 0.89


def test_criteria_on_both_scales_and_bonferroni():
    model = og.logistic("type ~ .", dataset("Pima.tr"))
    loss, k = -model.log_likelihood, 8
    expected = [loss + k, loss + 1.5 * k, loss + k / 2 * np.log(200), loss + k * np.log(7)]

    assert model.criteria("nll").to_dict() == pytest.approx(
        dict(zip(["AIC", "KIC", "BIC", "RIC"], expected, strict=True))
    )
    assert_allclose(model.criteria(), 2 * np.array(expected))
    assert model.bonferroni().query("kept").index.tolist() == ["glu", "ped"]


@pytest.mark.parametrize("response", ["Sales", "I(Sales > 8)"])
def test_best_subset_matches_brute_force_with_factors_and_a_hierarchy(response):
    data, terms = dataset("Carseats")[:90], ["Price", "ShelveLoc", "Age", "US", "Income", "Price:US"]
    subsets = [
        s for k in range(7) for s in itertools.combinations(terms, k) if "Price:US" not in s or {"Price", "US"} < set(s)
    ]
    best = min(subsets, key=lambda s: og.glm(f"{response} ~ {' + '.join(('1', *s))}", data).aic)
    model = og.best_subset(f"{response} ~ {' + '.join(terms)}", data)

    assert model.terms == list(best)
    assert "flatter" in str(model)


@pytest.mark.parametrize("mix", [1.0, 0.5, 0.0])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_wide_penalised_fits_meet_their_optimality_conditions(family, mix):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(60, 400)) * generator.uniform(0.1, 10, 400) + 5
    link = (x[:, 0] - 5) / x[:, 0].std()
    y = {
        "gaussian": link + generator.normal(size=60),
        "binomial": (link + generator.normal(size=60) > 0) * 1,
        "poisson": generator.poisson(np.exp(link / 2)),
    }[family]
    model = og.elastic_net(
        "y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=y), mix=mix, family=family, folds=3, points=20
    )

    for penalty, (intercept, *slopes) in model.path.iloc[[5, -1]].iterrows():
        mean = {"gaussian": np.positive, "binomial": special.expit, "poisson": np.exp}[family](intercept + x @ slopes)
        size = np.array(slopes) * x.std(axis=0)
        pull = (y - mean) @ (x - x.mean(axis=0)) / x.std(axis=0) / 60 - penalty * (1 - mix) * size / (
            y.std() if family == "gaussian" else 1
        )
        assert abs(np.mean(y - mean)) < 1e-8
        assert_allclose(pull[size != 0], penalty * mix * np.sign(size[size != 0]), atol=1e-7)
        assert (np.abs(pull[size == 0]) <= penalty * mix + 1e-7).all()


def test_weights_in_penalised_fits_match_scikit_learn():
    data = dataset("Pima.tr")
    x, weights = data.drop(columns="type"), np.arange(200) % 4 + 1.0
    linear = og.lasso("age ~ . - type", data, penalty=0.5, weights=weights, standardize=False)
    logit = og.ridge("type ~ .", data, penalty=0.1, weights=weights, standardize=False)

    peer = ElasticNet(alpha=0.5, l1_ratio=1, tol=1e-12, max_iter=10**5).fit(x.drop(columns="age"), x["age"], weights)
    assert_allclose(linear.coef, [peer.intercept_, *peer.coef_], atol=1e-7)
    peer = LogisticRegression(C=1 / (0.1 * weights.sum()), solver="newton-cholesky", tol=1e-12).fit(
        x, data["type"], weights
    )
    assert_allclose(logit.coef, [*peer.intercept_, *peer.coef_[0]], atol=1e-7)


@pytest.mark.filterwarnings("ignore:Extrapolating")
def test_forward_folds_of_a_lasso_match_refitting_by_hand():
    data = dataset("diabetes").assign(day=np.arange(442) // 111)
    model = og.lasso("y ~ bmi + bp", data, penalty=[5, 1], time="day")
    errors = [
        pd.concat(
            [
                og.lasso("y ~ bmi + bp", data[data["day"] < day], penalty=penalty).predict(data[data["day"] == day])
                for day in (1, 2, 3)
            ]
        )
        for penalty in (5, 1)
    ]
    assert_allclose(model.cv["error"], [((data["y"] - predicted) ** 2).mean() for predicted in errors], rtol=1e-8)


def test_quick_refits_equal_weighted_fits():
    data = dataset("mtcars")
    counts = np.random.default_rng(0).poisson(2, (3, 32)).astype(float)
    expected = [og.lm("mpg ~ wt + hp", data, weights=row).coef for row in counts]
    assert_allclose(og.lm("mpg ~ wt + hp", data).quick_refit()(counts), expected, rtol=1e-9)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_inner_folds_fill_missing_values_from_their_own_training_rows(family):
    data, formula, penalties = dataset("airquality"), "Temp ~ Ozone + Solar.R + Wind", [1.0, 0.1]
    model = og.lasso(formula, data, family=family, penalty=penalties, folds=data["Month"])

    for penalty, error in zip(penalties, model.cv["error"], strict=True):
        losses = []
        for month, test in data.groupby("Month"):
            fit = og.lasso(formula, data[data["Month"] != month], family=family, penalty=penalty)
            with warnings.catch_warnings(action="ignore", category=og.OgiveWarning):
                y, mean = test["Temp"], fit.predict(test)
            losses += list((y - mean) ** 2 if family == "gaussian" else 2 * (y * np.log(y / mean) - y + mean))
        assert error == pytest.approx(np.mean(losses), rel=1e-7)


def test_hundreds_of_tied_columns_do_not_stop_the_lasso_short():
    generator = np.random.default_rng(0)
    x = generator.normal(size=40)
    data = (
        pd.DataFrame(np.tile(x[:, None], 600)).add_prefix("x").join(pd.Series(x + generator.normal(size=40), name="y"))
    )
    assert og.lasso("y ~ .", data, penalty=0.1).coef[1:].sum() == pytest.approx(
        og.lasso("y ~ x0", data, penalty=0.1).coef["x0"]
    )


def is_separable(x, y):
    """By linear programming: some direction puts no row on the wrong side, and some on the right one."""
    signed = x * np.where(y, 1, -1)[:, None]
    return -optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(len(y)), bounds=(-1, 1)).fun > 1e-7


def test_separation_is_reported_just_where_linear_programming_finds_it():
    random, found, expected = np.random.default_rng(0), [], []
    for _ in range(60):
        x, g = random.normal(size=30), np.repeat(list("abc"), [3, 21, 6])
        y = random.random(30) < 1 / (1 + np.exp(-1.5 * x))
        found.append(check(og.logistic("y ~ x + g", {"x": x, "g": g, "y": y}), "Separation").status == "failed")
        expected.append(is_separable(np.column_stack([np.ones(30), x, g == "b", g == "c"]), y))
    assert found == expected
    assert set(found) == {True, False}


def test_separation_names_the_level_even_if_it_is_the_reference():
    table = {"g": list("aaabbbbcccc"), "y": ["no"] * 3 + ["no", "yes"] * 4}
    assert 'y is never "yes" where g is a (3 rows).' in check(og.logistic("y ~ g", table), "Separation").detail
