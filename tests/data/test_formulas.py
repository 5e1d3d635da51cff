"""The formula language, against R's design matrices and against text that must never run."""

import random

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og
from ogive.data.formula.dates import from_text
from ogive.data.formula.syntax import Name, deparse, parse, quote
from ogive.data.table import Table
from ogive.models.sample import prepare
from ogive.models.spec import Spec

from support import cases, dataset, matrix, reference


@pytest.fixture(scope="module")
def cars():
    data = dataset("mtcars")
    data = data.assign(kind=data["gear"].map({3: "b", 4: "a", 5: "c"}), box=data["am"].map({0: "auto", 1: "manual"}))
    data = data.assign(vee=data["vs"] == 0, **{"kerb weight": data["wt"] * 1000})
    data.loc[[1, 8], "disp"] = np.nan
    return data


@pytest.mark.parametrize("terms", ["kind * box * poly(wt, 2)", "0 + kind:box + ns(wt, 3):vee", "kind + kind:disp", "1"])
def test_a_design_counts_its_columns_without_listing_them(cars, terms):
    gappy = cars.assign(disp=cars["disp"].mask(cars["cyl"] == 6))
    sample = prepare(Table.of(gappy), Spec(f"mpg ~ {terms}", missing="impute"))
    assert sample.design.width == len(sample.columns) == len(sample.design.column_names)


def sample_of(formula, data):
    return prepare(Table.of(data), Spec(formula, missing="drop"))


@pytest.mark.parametrize("formula", cases("formulas"))
def test_design_matches_r_and_replays_on_new_rows(formula, cars):
    r, sample = reference("formulas", formula), sample_of(formula, cars)
    design, first = sample.design, int(sample.design.intercept)
    new = Table.of(cars.iloc[[0, 2, 15, 27]].assign(hp=[40, 120, 250, 400]).iloc[:, ::-1], design.inputs)

    assert ["(Intercept)"] * first + design.column_names == r["first"]["columns"]
    assert sample.n == r["n"]
    assert_allclose(design.matrix(sample.features)[:8], matrix(r["first"]).iloc[:, first:], rtol=1e-10, atol=1e-12)
    assert_allclose(design.matrix(design.features(new)), matrix(r["new"]).iloc[:, first:], rtol=1e-10, atol=1e-12)


def test_transforms_that_r_lacks():
    data = pd.DataFrame({"y": [1.0, 3, 2, 5, 4, 7, 6, 9], "x": [1.0, 2, 3, 4, 5, 6, 7, 11]})
    sample = sample_of("y ~ minmax(x) + clip(x, 2, 6) + qcut(x, 2)", data)
    new = sample.design.features(Table.of({"x": [21.0, -5.0]}))

    assert sample.design.column_names == ["minmax(x)", "clip(x, 2, 6)", "qcut(x, 2)(4.5,11]"]
    assert sample.design.matrix(new).tolist() == [[2.0, 6.0, 1.0], [-0.6, 2.0, 0.0]]


def test_a_square_of_large_integers_does_not_overflow():
    data = pd.DataFrame({"y": [1.0, 2, 4], "x": np.array([4, 5, 7], np.int64) * 10**9})
    assert sample_of("y ~ I(x^2)", data).columns[0].tolist() == [16e18, 25e18, 49e18]


def test_a_categorical_keeps_its_own_order_and_loses_unused_levels():
    size = pd.Categorical(["small", "large", "small", "medium"], ["tiny", "small", "medium", "large"])
    assert sample_of("y ~ size", {"y": [1.0, 2, 3, 5], "size": size}).design.column_names == ["sizemedium", "sizelarge"]


@pytest.mark.parametrize(
    "name", ["a b", "if", "TRUE", ".", "x`y", "back\\slash", "1st", "größe", "a:b", "new\nline", ""]
)
def test_any_column_name_survives_quoting(name):
    assert parse(quote(name)) == Name(name)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("mpg ~ wtt", "no column 'wtt'. Did you mean 'wt'"),
        ("mgp ~ wt", "Did you mean 'mpg'"),
        ("mpg ~ log(wtt)", "Did you mean 'wt'"),
        ("mpg ~ lgo(wt)", "no function lgo"),
        ("mpg ~ wt +", "the formula ends"),
        ("mpg ~ (wt", "closing bracket"),
        ("mpg ~ kerb weight", "backticks"),
        ("mpg", "needs a response"),
        ("~ wt", "needs a response"),
        ("mpg ~ wt + 2", "cannot be a term"),
        ("mpg ~ wt > 2", "inside I"),
        ("mpg ~ log(kind)", "needs numbers"),
        ("mpg ~ poly(vs, 3)", "4 different values"),
        ("mpg ~ poly(wt, 1e9)", "whole number"),
        ("mpg ~ poly(wt, deg = 2)", "unexpected keyword"),
        ("mpg ~ log(vs)", "infinite"),
        ("mpg ~ __import__('os').system('true')", "Cannot read"),
        ("mpg ~ I(eval('1'))", "no function eval"),
        ("mpg ~ " + "(" * 500 + "wt" + ")" * 500, "nested"),
        ("mpg ~ (" + " + ".join(f"I(wt + {k})" for k in range(60)) + ")^9", "multiplies out"),
    ],
)
def test_a_bad_formula_gets_a_clear_error(formula, message, cars):
    with pytest.raises(og.OgiveError, match=message):
        og.lm(formula, cars)


def test_a_column_name_is_never_run(tmp_path):
    name = f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()"
    data = pd.DataFrame({"y": [1.0, 3, 2, 5, 4], name: [1.0, 2, 3, 4, 6]})
    og.lm("y ~ .", data).save(tmp_path / "model.ogive")

    assert len(og.load(tmp_path / "model.ogive").predict(data)) == 5
    assert not (tmp_path / "ran").exists()


def test_an_undefined_log_is_announced():
    with pytest.warns(og.OgiveWarning, match=r"log\(x\) is undefined in 1 row"):
        assert og.lm("y ~ log(x)", {"y": [1.0, 2, 4, 3, 5], "x": [-1.0, 1, 2, 3, 4]}).dropped == 1


@pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
def test_random_formulas_give_an_answer_or_our_error(cars):
    atoms = ["wt", "hp", "kind", "vee", "disp", "2", "0", "3", "'a'", "TRUE", ".", "c(1, 3)", "Inf"]
    functions = [
        "I",
        "log",
        "sqrt",
        "poly",
        "ns",
        "cut",
        "qcut",
        "scale",
        "factor",
        "clip",
        "minmax",
        "offset",
        "ifelse",
        "is.na",
        "relevel",
        "round",
        "c",
    ]
    generator, fitted = random.Random(0), 0

    def expression(depth):
        choice = generator.random() if depth else 0
        if choice < 0.35:
            return generator.choice(atoms)
        if choice < 0.65:
            operator = generator.choice(["+", "+", "-", "*", "/", ":", "^", ">", "==", "&", "%in%"])
            return f"{expression(depth - 1)} {operator} {expression(depth - 1)}"
        arguments = ", ".join(expression(depth - 1) for _ in range(generator.choice([1, 1, 2, 2, 3])))
        return f"{generator.choice(functions)}({arguments})"

    for _ in range(3000):
        text = expression(3)
        assert parse(deparse(parse(text))) == parse(text)
        try:
            fitted += np.isfinite(og.lm(f"mpg ~ {text}", cars).deviance)
        except og.OgiveError:
            continue
    assert fitted > 300


def test_summaries_are_those_of_the_training_rows():
    data = {"y": [1.0, 3, 2, 5], "x": [1.0, 2, 6, np.nan], "z": [2.0, 4, 20, 6]}
    design = sample_of(
        "y ~ I((x - mean(x, na.rm = TRUE))/sd(x, na.rm = TRUE)) + I(z/max(z) > median(z)/10)", data
    ).design
    new = design.features(Table.of({"x": [10.0, 3.0], "z": [11.0, 9.0]}))

    assert_allclose(design.matrix(new), [[7**0.5, 1], [0, 0]])
    with pytest.raises(og.DataError, match=r"Add na\.rm = TRUE"):
        sample_of("y ~ I(x - mean(x))", data)


@pytest.mark.parametrize("text", ["2024-04", "2024 Q2", "2024Q2", "Q2 2024", "2024 Apr", "April 2024", "apr-2024"])
def test_a_period_is_its_first_day(text):
    assert from_text(text) == from_text("2024-04-01") == 19814
