"""An unusual formula gets a whole answer or an OgiveError from every model, and from the calls that explain it."""

import contextlib

import numpy as np
import pytest

import ogive as og

from properties.calls import MODELS
from properties.outcomes import applied, drawn, read_through
from properties.tables import tidy

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
FORMULAS = [
    "{y} ~ 1",
    "{y} ~ 0",
    "{y} ~ {y}",
    "{y} ~ I(1)",
    "{y} ~ 0 + wood",
    "{y} ~ x:wood",
    "{y} ~ offset(x)",
    "{y} ~ offset(x) + z",
    "{y} ~ poly(x, 3) * side + ns(z, 2)",
    "{y} ~ log(x) + I(1 / visits)",
    "{y} ~ cut(x, 3) + factor(visits) + I(z > 0)",
    "{y} ~ x + I(2 * x) - wood",
    "log(amount) ~ x",
    "I(amount > 0) ~ wood",
]
FAMILIES = [name for name in MODELS if not name.endswith(("grouped", "counted", "time"))]
EXPLAINERS = [
    lambda model: og.shap(model, tidy()[:2], draws=20),
    lambda model: og.lime(model, 0, draws=200),
    lambda model: og.importance(model, folds=2),
    lambda model: og.partial_dependence(model, "x", points=3),
    lambda model: og.evaluate(model, tidy()),
]


@pytest.mark.parametrize(("name", "formula"), drawn(0.03, FAMILIES, FORMULAS))
def test_an_unusual_formula_gets_an_answer_or_our_error(name, formula):
    call = MODELS[name](tidy())
    *before, usual, _ = call.args
    try:
        model = call.func(*before, formula.format(y=usual.split()[0]), tidy(), **call.keywords)
    except og.OgiveError:
        return
    read_through(model)
    assert np.isfinite(applied(model, model.sample.table.frame())).all(axis=None)
    for explain in EXPLAINERS:
        with contextlib.suppress(og.OgiveError):
            read_through(explain(model))
