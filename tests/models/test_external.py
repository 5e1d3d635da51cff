import json

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn import linear_model as linear

import ogive as og

from support import dataset


def test_least_squares_matches_lm_and_leaves_the_estimator_unfitted():
    data, estimator = dataset("warpbreaks"), linear.LinearRegression()
    model = og.external(estimator, "breaks ~ wool * tension", data)
    np.testing.assert_allclose(model.predict(data), og.lm("breaks ~ wool * tension", data).predict(data))
    assert not hasattr(estimator, "coef_")
    assert "RMSE" in str(model)
    assert "woolB" in model.working(row=0)
    assert json.dumps(model.to_dict(), allow_nan=False)
    assert model.plot().axes
    assert model.call().startswith('og.external(LinearRegression(), "breaks')


def test_probabilities_are_the_estimators_own_and_seeded():
    data, forest = dataset("iris"), ensemble.RandomForestClassifier
    x = data.drop(columns="Species").to_numpy()
    expected = forest(5, random_state=3).fit(x, data.Species).predict_proba(x)
    np.testing.assert_allclose(og.external(forest(5), "Species ~ .", data, seed=3).predict_proba(), expected)


def test_a_classifier_without_probabilities_keeps_its_labels():
    data = dataset("Pima.tr")
    x, model = (data[["glu", "bmi"]].to_numpy(), og.external(linear.RidgeClassifier(), "type ~ glu + bmi", data))
    assert list(model.predict()) == list(linear.RidgeClassifier().fit(x, data.type).predict(x))
    assert model.predict_proba()["Yes"].mean() == pytest.approx((data.type == "Yes").mean(), abs=0.05)


def test_missing_values_are_imputed_or_predict_nothing():
    data, new = dataset("airquality"), pd.DataFrame({"Ozone": [np.nan, 30]})
    assert og.external(linear.Ridge(), "Temp ~ Ozone", data).predict(new).notna().all()
    dropping = og.external(linear.Ridge(), "Temp ~ Ozone", data, missing="drop")
    assert dropping.predict(new).isna().tolist() == [True, False]


def test_refusals(tmp_path):
    data = dataset("mtcars")
    with pytest.raises(og.ModelError, match="cannot be saved"):
        og.external(linear.Ridge(), "mpg ~ wt", data).save(tmp_path / "model.ogive")
    assert not list(tmp_path.iterdir())
    with pytest.raises(og.ModelError, match="not an estimator"):
        og.external(linear.Ridge, "mpg ~ wt", data)
    with pytest.raises(og.ModelError, match="Ridge could not be fitted"):
        og.external(linear.Ridge(alpha=-1), "mpg ~ wt", data)
