"""Formulas, typed mathematics and tree print-outs give a right answer or an OgiveError, whatever they say."""

import json
import math

import numpy as np
import pytest

import ogive as og
from ogive.data.formula import evaluate, syntax
from ogive.probability import expressions

from fuzzing import forge, fuzz, garbled, members
from saved.make import FOLDER, NEW, table

DATA = table()
NUMBERS = ["0", "1", "2", "3", "0.5", "-1", "1000", "1e-320", "1e308", "1e999", "1e18"]
ATOMS = [*["x", "z", "y"] * 5, *DATA, *NUMBERS, ".", "TRUE", "F", "pi", "Inf", '"ash"', "''", "`x`", "c()", "c(0, 1)"]
ATOMS += ["poly(x, 2)", "c('a', 'b')", "1:3", "'2020-01-09'"]
OPERATORS = [*"+-*/:^" * 3, "<", ">=", "==", "!=", "&", "|", "%in%", "%%", "%/%", "~"]
FUNCTIONS = [*evaluate._FUNCTIONS, *evaluate.TRANSFORMS, *["I"] * 8, "offset", "cbind", "eval", "__import__"]
KEYWORDS = [""] * 20 + [
    f"{key} = " for key in ["x", "df", "knots", "Boundary.knots", "raw", "labels", "levels", "ref", "center", "na.rm"]
]
PIECES = [*"()`'\"\\,=~.-!\n\0é٣²", "(" * 120, "-" * 120, "^2" * 120, "__class__", "9" * 400, "1e", *ATOMS, *OPERATORS]


def expression(generator, depth, atoms=ATOMS, operators=OPERATORS, functions=FUNCTIONS, keywords=KEYWORDS):
    def inner():
        return expression(generator, depth - generator.choice([1, 1, 2]), atoms, operators, functions, keywords)

    shape = generator.random()
    if depth <= 0 or shape < 0.15:
        return generator.choice(atoms)
    if shape < 0.5:
        return f"{inner()} {generator.choice(operators)} {inner()}"
    if shape < 0.6:
        return f"{generator.choice(['', '', '-', '+', '!'])}({inner()})"
    others = [generator.choice(keywords) + inner() for _ in range(generator.choice([0, 0, 0, 1, 1, 2]))]
    return f"{generator.choice(functions)}({', '.join([inner(), *others])})"


def perhaps_garbled(generator, text):
    return garbled(generator, text, PIECES) if generator.random() < 0.2 else text


def test_fuzz_formulas(tmp_path):
    def trial(generator, note):
        left = "y" if generator.random() < 0.85 else expression(generator, 2)
        note(formula := perhaps_garbled(generator, f"{left} ~ {expression(generator, generator.choice([1, 2, 3]))}"))
        tree = syntax.parse(formula)
        assert syntax.deparse(syntax.parse(syntax.deparse(tree))) == syntax.deparse(tree) or "Inf" in syntax.deparse(
            tree
        )
        note(fit := generator.choice(["lm"] * 6 + ["glm", "ridge", "tree"]))
        model = getattr(og, fit)(formula, DATA, **{"ridge": {"penalty": 1}, "tree": {"leaves": 3}}.get(fit, {}))
        own = model.predict()
        if generator.random() < 0.2:
            str(model)
            model.save(tmp_path / "model")
            model = og.load(tmp_path / "model")
        again = model.predict(DATA.loc[own.index])
        assert again.equals(own) or np.allclose(again, own, rtol=1e-6, atol=1e-6 * own.abs().max())

    fuzz(trial, quick=250)


def test_fuzz_arithmetic_against_numpy():
    def trial(generator, note):
        text = expression(generator, 3, ["x", "z", "y", "2.0", "0.5"], "+-*/^", ["sin", "abs", "exp"], [""])
        note(text)
        found = og.equation({f"I({text})": 1}).predict(NEW)
        names = {name: NEW[name].to_numpy() for name in "xyz"} | {"sin": np.sin, "abs": np.abs, "exp": np.exp}
        if "!" not in text:
            with np.errstate(all="ignore"):
                python = text.replace("^", "**").replace("2.0", "two").replace("0.5", "half")
                wanted = eval(python, names | {"two": np.float64(2), "half": np.float64(0.5)})
            # NumPy takes 1 ** NaN for 1, where a formula keeps what is missing.
            np.testing.assert_allclose(found, np.where(found.isna() & ("^" in text), np.nan, wanted), rtol=1e-9)

    fuzz(trial, quick=100)


def test_fuzz_saved_formulas(tmp_path):
    contents = members(FOLDER / "format-1" / "lm.ogive")

    def trial(generator, note):
        manifest = json.loads(contents["manifest.json"])
        design, text = manifest["schema"]["design"], perhaps_garbled(generator, expression(generator, 2))
        note((text, place := generator.choice(["label", "label", "offset", "formula"])))
        if place == "label":
            generator.choice(design["variables"])["label"] = text
        elif place == "offset":
            design["offsets"] = [text]
        else:
            manifest["schema"]["spec"]["formula"] = f"y ~ {text}"
        forge(tmp_path / "model", {**contents, "manifest.json": json.dumps(manifest)})
        model = og.load(tmp_path / "model")
        assert len(model.predict(NEW)) == len(NEW)
        str(model)

    fuzz(trial, quick=60)


def mathematics(generator, names):
    atoms = [*names * 8, *NUMBERS, "pi", "e", "lambda", "I"]
    return perhaps_garbled(generator, expression(generator, 3, atoms, "+-*/^", list(expressions.FUNCTIONS), [""]))


def test_fuzz_taylor():
    def trial(generator, note):
        note((text := mathematics(generator, ["x"]), mean := generator.choice([0.7, 0.7, 0, -2, 1e200, "mu"])))
        found = og.taylor(text, mean=mean, variance=0.01)
        str(found), found.working(), found.to_dict()
        # The slope by differences is the reference, except where floating point underflows or rounds pi.
        node, steps = expressions.read(text, "it"), np.array([1e-5, 1e-6])
        if mean == 0.7 and expressions.free_names(node) == ["x"] and "1e-320" not in text and "pi" not in text:
            with np.errstate(all="ignore"):
                above, below = (expressions.evaluate(node, {"x": mean + side * steps}) for side in (1, -1))
                slopes = (above - below) / (2 * steps)
            if 1e-3 < abs(slopes[0]) < 1e6 and math.isclose(*slopes, rel_tol=1e-6):
                assert math.sqrt(found.variance) == pytest.approx(0.1 * abs(slopes[0]), rel=1e-4)

    fuzz(trial, quick=60)


def test_fuzz_mle():
    densities = [
        "a*exp(-a*y)",
        "exp(-(y-a)^2/2)/sqrt(2*pi)",
        "a^y*exp(-a)/factorial(y)",
        "a*y^(-a-1)",
        "y*exp(-y/a)/a^2",
    ]

    def trial(generator, note):
        text, shape = generator.choice(densities), generator.random()
        if shape < 0.5:
            text = text.replace("a*", "(a)*").replace("(a)", f"({mathematics(generator, ['a'])})")
        else:
            text = garbled(generator, text, PIECES) if shape < 0.8 else mathematics(generator, ["a", "y"])
        note(text)
        found = og.mle(text, [1, 2, 2, 3, 5, 8], budget=1)
        assert np.isfinite(list(found.parameters.values())).all()
        str(found), found.working(), found.to_dict()

    fuzz(trial, quick=15)


def test_fuzz_tree_printouts(tmp_path):
    formulas = ["y ~ x + holes + site", "site ~ y + sick", "sick ~ log(y) + day"]
    printouts = [og.tree(formula, DATA, leaves=5).printout() for formula in formulas]
    pieces = [*'*()<>:,`"\n -.#٣', " or NA", "root", "Inf", "NaN", "2020-13-01", "\n 2) x < 1 5 1 1 *\n", *PIECES]

    def trial(generator, note):
        words = (original := generator.choice(printouts)).split(" ")
        words[generator.choice([k for k, word in enumerate(words) if word])] = generator.choice([*NUMBERS, *pieces])
        renamed = original.replace(generator.choice([" x ", " y ", " site"]), f" {expression(generator, 2)} ")
        text = generator.choice([" ".join(words), renamed, garbled(generator, original, pieces)])
        note([line for line in text.splitlines() if line not in original][:2])
        model = og.read_tree(text)
        str(model), model.printout(), model.rules(), model.to_dict(), model.working()
        model.predict(NEW)
        assert og.read_tree(model.printout()).leaves == model.leaves

    fuzz(trial, quick=200)


@pytest.mark.parametrize("formula", ["y ~ qcut(poly(x, 2))", "y ~ scale(ns(x, 2))", "y ~ z + offset(poly(x, 2))"])
def test_a_basis_stands_alone(formula):
    with pytest.raises(og.FormulaError, match="several columns"):
        og.lm(formula, DATA)


@pytest.mark.parametrize("name", ["weight(kg)", "scale(x)", "poly(x, 2, raw = TRUE)"])
def test_a_split_that_cannot_be_worked_out_names_a_column(name):
    model = og.read_tree(f"1) root 10 5 2\n2) {name} < 3 5 1 1 *\n3) {name} > 3 5 1 3 *")
    assert model.predict({name: [1, 5]}).tolist() == [1, 3]


@pytest.mark.parametrize("function", expressions.FUNCTIONS)
def test_no_function_is_slow_at_any_size(function):
    sizes = np.outer([-1, 1], 0.5 + 10.0 ** np.array([0, 3, 9, 12, 15, 100, 308])).ravel()
    node = expressions.read(f"{function}({'a, b' if function in expressions._OF_TWO else 'a + 0 * b'})", "it")
    assert expressions.evaluate(node, {"a": sizes[:, None], "b": sizes}).shape == (14, 14)


def test_a_constant_cut_and_a_power_of_endless_digits_are_refused():
    with pytest.raises(og.FormulaError, match="same for every row"):
        og.ridge("y ~ cut(0, c(0, 1))", DATA)
    with pytest.raises(og.FormulaError, match="number of digits"):
        og.taylor("a * x - 1e-320 ^ 1000", mean=0.7, variance=1)
