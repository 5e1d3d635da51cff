"""Coefficients in words, and models made from published ones."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og

from support import dataset

SEXES = {"sex": ["f", "m"]}


@pytest.mark.parametrize(
    ("coefficients", "options", "sentence"),
    [
        ({"x": -2.5}, {"units": "kg"}, "Each extra unit of x goes with 2.50 kg lower mean y."),
        ({"z": 1, "log(x)": 1 / math.log(2)}, {}, "Holding z fixed, each doubling of x goes with 1.00 higher mean y."),
        (
            {"x": math.log(1.2)},
            {"response": "log(y)"},
            "Each extra unit of x goes with 1.20 times the geometric mean y.",
        ),
        ({"log10(x)": 2}, {"response": "log10(y)"}, "Each doubling of x goes with 4.00 times the geometric mean y."),
        ({"x": math.log(3)}, {"family": "binomial"}, "Each extra unit of x goes with 3.00 times the odds that y is 1."),
        ({"x": math.log(3)}, {"family": "poisson"}, "Each extra unit of x goes with 3.00 times the mean y."),
        ({"(Intercept)": 0, "sexm": 4}, {"levels": SEXES}, "sex being m rather than f goes with 4.00 higher mean y."),
        ({"x": 1, "I(x^2)": 1}, {}, "This is one part of how the model bends with x, and has no meaning alone."),
    ],
)
def test_a_coefficient_in_words(coefficients, options, sentence):
    assert og.equation(coefficients, **options).readings().iloc[-1] == sentence


def test_an_interaction_makes_each_main_effect_conditional():
    said = og.equation({"(Intercept)": 1, "x": 2, "sexm": 3, "x:sexm": 4}, levels=SEXES).readings()

    assert said["x"] == "Where sex is f, each extra unit of x goes with 2.00 higher mean y."
    assert said["sexm"].startswith("Where x is 0, sex being m rather than f")
    assert said["x:sexm"].endswith("each extra unit of x changes by 4.00 with sex being m rather than f.")


def test_the_conclusion_leads_with_the_first_term():
    assert og.lm("mpg ~ wt + hp", dataset("mtcars")).conclusion == (
        "Holding hp fixed, each extra unit of wt goes with 3.88 lower mean mpg (95% interval 2.58 to 5.17). "
        "wt and hp account for 83% of the variation in mpg. "
        "A check failed, so read these slopes as averages over a curve."
    )


def test_working_goes_from_the_linear_predictor_to_the_class():
    working = og.equation({"(Intercept)": -2, "age": 0.05}, family="binomial", classes=["well", "ill"]).working(
        row={"age": 60}
    )

    assert "-2 + 0.05 * 60 = 1" in working
    assert "2.718 / (1 + 2.718) = 0.7311" in working
    assert working.endswith('the predicted class is "ill".')


@pytest.mark.parametrize("levels", [None, {"ShelveLoc": ["Bad", "Good", "Medium"], "US": ["No", "Yes"]}])
def test_a_models_own_coefficients_make_an_equal_equation(levels, tmp_path):
    data = dataset("Carseats")
    model = og.lm("Sales ~ log(Price) * US + ShelveLoc + I(Age^2) + I(Income > 60)", data)
    og.equation(model.coef, levels=levels).save(tmp_path / "model.ogive")
    loaded = og.load(tmp_path / "model.ogive")

    assert_allclose(loaded.predict(data), model.fitted)
    assert_allclose(loaded.predict(data[:1]), model.fitted[:1])
    with pytest.raises(og.DataError, match="Goood"):
        loaded.predict(data.replace({"ShelveLoc": {"Good": "Goood"}}))


def test_an_equation_takes_any_column_name_and_comparisons_with_text():
    model = og.equation({"blood pressure": 2, 'sex == "m"': 10})
    assert model.predict(pd.DataFrame({"blood pressure": [1, 2, np.nan], "sex": list("mfm")})).tolist()[:2] == [12, 4]


def test_a_column_of_zeros_and_ones_reads_as_an_indicator():
    assert og.lm("mpg ~ am", dataset("mtcars")).conclusion.startswith("am being 1 rather than 0 goes with 7.24 higher")


@pytest.mark.parametrize("call", [og.lm, og.tree])
def test_figures_on_a_log_scale_are_not_given_the_columns_units(call):
    assert "miles" in str(call("mpg ~ wt", dataset("mtcars"), units="miles"))
    assert " miles" not in str(call("log(mpg) ~ wt", dataset("mtcars"), units="miles"))
