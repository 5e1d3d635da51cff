"""Trees against those of R's `tree` package."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive as og

from support import cases, dataset, reference

FITS = {
    "hitters": ("log(Salary) ~ Years + Hits", "Hitters"),
    "diabetes": ("y ~ .", "diabetes"),
    "diabetes_deep": ("y ~ .", "diabetes"),
    "carseats_regression": ("Sales ~ .", "Carseats"),
    "carseats_classification": ('factor(Sales > 8, labels = c("No", "Yes")) ~ .', "Carseats"),
    "pima": ("type ~ .", "Pima.tr"),
    "iris": ("Species ~ .", "iris"),
    "penguins": ("species ~ .", "penguins"),
    "credit": ("Status ~ .", "credit_data"),
}


def rows_of(name):
    return dataset(FITS[name][1]).dropna()


def fit(name, leaves=math.inf, **options):
    control = reference("tree", name)["control"]
    limits = {"min_leaf": control["mincut"], "min_gain": control["mindev"]}
    return og.tree(FITS[name][0], rows_of(name), leaves=leaves, **limits, **options)


def test_every_case_is_covered():
    assert set(cases("tree")) == {*FITS, "pima_predict"}


@pytest.mark.parametrize("name", FITS)
def test_nodes_match_r(name):
    model, r = fit(name), reference("tree", name)
    nodes = [place.node for place in model.places]

    assert [place.number for place in model.places] == r["frame"]["node"]
    assert list(model.state.rows[nodes]) == r["frame"]["n"]
    assert_allclose(model.state.deviances[nodes], r["frame"]["dev"], rtol=1e-10, atol=1e-10)
    expected = r["yprob"]["values"] if model.classes else np.array(r["frame"]["yval"])[:, None]
    assert_allclose(model.state.values[nodes], expected, rtol=1e-12)


@pytest.mark.parametrize("name", FITS)
def test_printout_matches_r(name):
    r = reference("tree", name)
    assert fit(name).printout().splitlines() == r["print"]
    assert fit(name, leaves=4).printout().splitlines() == r["print_best_4"]


@pytest.mark.parametrize("name", FITS)
def test_pruning_sequence_matches_r(name):
    r = reference("tree", name)
    for key, metric in (("prune", "deviance"), ("prune_misclass", "class")):
        if key in r:
            ours = fit(name, metric=metric).cv[::-1]
            assert list(ours["leaves"]) == r[key]["size"]
            assert_allclose(ours[["training", "price"]].T, np.array([r[key]["dev"], r[key]["k"]], float), rtol=1e-9)


@pytest.mark.parametrize("name", FITS)
def test_rs_printout_reads_back_and_sends_rows_to_rs_leaves(name):
    r, data = reference("tree", name), rows_of(name)[:500]
    model = og.read_tree("\n".join(r["print"]))
    at = [r["frame"]["node"].index(number) for number in r["leaf_of_row"]]

    if model.classes:
        assert_allclose(model.predict_proba(data), np.array(r["yprob"]["values"])[at], atol=1e-4)
    else:
        assert_allclose(model.predict(data), np.array(r["frame"]["yval"])[at], rtol=5e-4)


def test_predictions_match_r():
    assert_allclose(fit("pima").predict_proba(dataset("Pima.te"))["Yes"], reference("tree", "pima_predict"))
