"""What must hold of the generative classifiers, and alike of neighbours and the perceptron."""

import dataclasses
import functools
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ogive as og
from ogive.core import archive

from support import dataset

FITS = {
    "lda": og.lda,
    "qda": og.qda,
    "naive_bayes": og.naive_bayes,
    "knn": functools.partial(og.knn, k=[1, 5], kernel="triangular"),
    "perceptron": functools.partial(og.perceptron, passes=20),
}
pytestmark = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)


def gappy():
    data = dataset("penguins").drop(columns="year")
    data.loc[::9, "bill_depth_mm"] = np.nan
    data.loc[::11, "island"] = None
    return data


def test_saved_threaded_and_polars_models_agree(fit, tmp_path):
    data = gappy()
    model = fit("sex ~ .", data, threads=1)
    model.save(tmp_path / "m.ogive")
    loaded, expected = og.load(tmp_path / "m.ogive"), model.predict_proba(data)
    for other in (loaded, fit("sex ~ .", pl.from_pandas(data), threads=2), loaded.refit(data)):
        np.testing.assert_allclose(other.predict_proba(data), expected, atol=1e-12)
    assert str(loaded) == str(model)
    assert json.dumps(loaded.to_dict(), allow_nan=False) == json.dumps(model.to_dict())
    assert loaded.working(row=data.iloc[0]) == model.working(row=0)
    assert loaded.working()
    pd.testing.assert_frame_equal(data, gappy())


def cut_arrays(part):
    """Copies of a state, each with one array a row short."""
    if isinstance(part, np.ndarray) and len(part):
        yield part[:-1]
    elif isinstance(part, tuple) and part:
        yield from ((cut, *part[1:]) for cut in cut_arrays(part[0]))
    elif dataclasses.is_dataclass(part):
        for field in dataclasses.fields(part):
            if field.name != "history":
                yield from (
                    dataclasses.replace(part, **{field.name: cut}) for cut in cut_arrays(getattr(part, field.name))
                )


def test_a_file_with_a_short_array_is_refused(fit, tmp_path):
    fit("sex ~ island + body_mass_g", gappy()).save(tmp_path / "m")
    model = og.load(tmp_path / "m")
    states = list(cut_arrays(model.state))
    assert len(states) >= 3
    for state in states:
        with (tmp_path / "bad").open("wb") as file:
            parts = {"schema": model.schema, "options": model.options, "state": state, "findings": model.findings}
            archive.write(file, model.kind, parts)
        with pytest.raises(og.ModelError, match="damaged"):
            og.load(tmp_path / "bad")


def test_frequency_is_repeating_the_rows(fit):
    data = dataset("Pima.tr")[:60].assign(times=np.arange(60) % 3)
    repeated = data.loc[data.index.repeat(data.times)].drop(columns="times")
    counted = fit("type ~ .", data, frequency="times")
    np.testing.assert_allclose(counted.predict_proba(data), fit("type ~ .", repeated).predict_proba(data))


@pytest.mark.parametrize("role", ["group", "time"])
def test_group_and_time_are_obeyed(fit, role):
    model = fit("type ~ .", dataset("Pima.tr").assign(unit=np.arange(200) // 10), **{role: "unit"})
    assert "unit" not in model.design.inputs
    assert "unit" in model.checks[-1].detail
    assert (len(model.held_out.rows) < 200) == (role == "time")


def test_new_rows_that_are_odd(fit):
    data = gappy()
    model, dropping = fit("sex ~ .", data), fit("sex ~ .", data, missing="drop")
    new = data[1:3].assign(island="Atlantis", body_mass_g=[1e139, np.nan])
    with pytest.raises(og.DataError, match="Atlantis"):
        model.predict(new)
    np.testing.assert_allclose(model.predict_proba(new, unseen="missing").sum(axis=1), 1)
    assert dropping.predict(data[:2]).isna().tolist() == [True, False]
    assert model.predict(data[:0]).empty


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [0.0, 2], "y": ["a", "b"]},
        {"x": [0.1] * 6, "y": [True, False] * 3},
        {"x": [np.nan] * 5, "z": [1, 2, 3, 4, 5], "y": list("aabab")},
        {"x": ["p"] * 5, "z": [None] * 5, "y": list("aaaab")},
        {"x": [1e-130, 2e-130, 4e-130, 7e-130], "z": [1e130, 0, 3e130, 0], "y": [0, 1, 0, 1]},
        {"x": list("pqrstu"), "z": [1, np.nan, 3, np.nan, 4, np.nan], "y": ["$a$", "_b"] * 3},
    ],
)
def test_awkward_tables_get_a_whole_answer(fit, columns):
    data = pd.DataFrame(columns)
    model = fit("y ~ .", data)
    np.testing.assert_allclose(model.predict_proba(data).sum(axis=1, skipna=False), 1)
    assert "nan" not in f"{model} {model.working()} {model.working(latex=True, row=0)}".replace("inan", "")
    assert model.plot().axes
    model.write(io.BytesIO())


def test_one_class_or_no_predictor_is_refused(fit):
    with pytest.raises(og.DataError, match="nothing to predict"):
        fit("y ~ x", {"x": [1, 2, 3], "y": ["a"] * 3})
    with pytest.raises(og.ModelError, match="predictor"):
        fit("y ~ 1", {"y": list("aba")})


def test_transforms_working_and_pictures(fit):
    data = dataset("Pima.tr")
    model = fit("type ~ poly(glu, 2) + log(bmi) + factor(age > 30)", data, event="No")
    chance = model.predict_proba(data).No[1]
    assert f"= {chance:.4g}" in model.working(row=1)
    assert set(model.leading_columns()) == {"glu", "bmi", "age"}
    model.plot().savefig(io.BytesIO(), dpi=30)
    assert fit("type ~ glu + bmi", data).plot_boundary("glu", "bmi").axes
