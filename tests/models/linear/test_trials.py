"""A `cbind` response against R's `glm(cbind(dead, alive) ~ dose + sex, binomial)`, with `sandwich::vcovHC`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og

FORMULA = "cbind(dead, alive) ~ dose + sex"
TABLE = pd.DataFrame(
    {
        "dose": [1, 2, 3, 4, 5] * 2,
        "sex": ["f"] * 5 + ["m"] * 5,
        "dead": [0, 4, 6, 9, 12, 2, 3, 11, 10, 20],
        "alive": [10, 7, 6, 2, 0, 18, 9, 8, 5, 1],
        "w": [1, 2, 1, 1, 3, 1, 1, 2, 1, 1],
    },
    index=list("abcdefghij"),
)
# The totals; then deviance residuals, Pearson's and Cook's distances of rows a, e and i; then HC3, HC1 and anova.
IN_R = {
    None: (
        [5.925618642, 76.406547657, 7, 33.790869377, 34.698624656],
        [[-1.395391788, 1.189270875, -1.185364239], [-1.011200321, 0.853484533, -1.263321177]],
        [0.1240611176, 0.0720904349, 0.3198403085],
        {"HC3": [0.6740980609, 0.1814378735, 0.4007837387], "HC1": [0.5798813353, 0.1584866262, 0.3323086156]},
        [76.406547657, 6.049566547, 5.925618642],
    ),
    "w": (
        [8.767312607, 105.577506479, 7, 42.852950722, 43.760706001],
        [[-1.458337683, 1.734635677, -1.394490647], [-1.059231386, 1.239499888, -1.512355629]],
        [0.1018585361, 0.4598279020, 0.2733722252],
        {"HC3": [0.7365716348, 0.2379514008, 0.4855235911], "HC1": [0.5713931166, 0.1927447861, 0.3548505249]},
        [105.577506479, 9.439209168, 8.767312607],
    ),
}


def totals(model):
    return [model.deviance, model.null_deviance, model.df_residual, model.aic, model.bic]


@pytest.mark.parametrize("weights", IN_R)
def test_tallies_are_judged_as_in_r(weights):
    figures, residuals, distances, errors, left = IN_R[weights]
    model, rows = og.logistic(FORMULA, TABLE, weights=weights), ["a", "e", "i"]

    assert_allclose(totals(model), figures, rtol=1e-8)
    assert model.residuals.index.equals(TABLE.index)
    assert_allclose(model.fitted, model.predict_proba(TABLE)["success"])
    assert_allclose([model.residuals[rows], model.pearson_residuals[rows]], residuals, rtol=1e-7)
    assert_allclose(model.influence()["cooks_distance"][rows], distances, rtol=1e-6)
    assert_allclose(og.anova(model).table()["deviance"], [*-np.diff(left), left[-1]], rtol=1e-7)
    for robust, expected in errors.items():
        found = og.logistic(FORMULA, TABLE, weights=weights, robust=robust).table()["std_error"]
        assert_allclose(found, expected, rtol=1e-6)


def test_a_search_takes_the_steps_of_r():
    path = og.stepwise("cbind(dead, alive) ~ dose * sex", TABLE).path
    expected = [[6, 5.135298439, 35.000549175], [7, 5.925618642, 33.790869377], [8, 6.049566547, 31.914817283]]
    assert_allclose(path[["df_residual", "deviance", "criterion"]], expected, rtol=1e-8)


def test_the_event_empty_tallies_and_frequencies_change_only_what_they_should():
    padded = pd.concat([TABLE, TABLE.head(1).assign(alive=0)])
    assert_allclose(totals(og.logistic(FORMULA, padded, event="failure")), IN_R[None][0], rtol=1e-8)
    counted, repeated = og.logistic(FORMULA, TABLE, frequency="w"), TABLE.loc[TABLE.index.repeat(TABLE.w)]
    assert_allclose(totals(counted), totals(og.logistic(FORMULA, repeated)))
    assert_allclose(counted.residuals, og.logistic(FORMULA, repeated).residuals)


def test_a_saturated_model_prints_and_refuses_robust_errors():
    formula, table = "cbind(dead, alive) ~ factor(dose)", TABLE.iloc[1:4]
    model = og.logistic(formula, table)
    assert "Deviance 0 on 0 df" in str(model)
    with pytest.raises(og.ModelError, match="fitted exactly"):
        og.logistic(formula, table, robust="HC1")


def test_a_search_may_start_from_a_saturated_table():
    table = pd.DataFrame({"a": list("ppqq"), "b": list("uvuv"), "n": [10, 20, 31, 59]})
    assert og.stepwise("n ~ a * b", table, family="poisson").terms == ["a", "b"]


@pytest.mark.parametrize(("spread", "fewest", "most"), [(0.0, 0, 1), (0.8, 36, 40)])
def test_overdispersed_tallies_fail_a_check_and_sound_ones_do_not(spread, fewest, most):
    random, failures = np.random.default_rng(0), 0
    for _ in range(40):
        x, trials = random.normal(size=40), random.integers(1, 40, 40)
        s = random.binomial(trials, 1 / (1 + np.exp(1 - x + spread * random.normal(size=40))))
        model = og.logistic("cbind(s, f) ~ x", {"s": s, "f": trials - s, "x": x})
        failures += {c.name: c.status for c in model.checks}["No overdispersion"] == "failed"
    assert fewest <= failures <= most
