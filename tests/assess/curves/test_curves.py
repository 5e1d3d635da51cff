import numpy as np
import pandas as pd
import pytest

import ogive as og


@pytest.fixture
def data():
    random = np.random.default_rng(3)
    frame = pd.DataFrame(random.normal(size=(400, 4)), columns=list("abcd"))
    return frame.assign(y=frame.a + frame.a**2 + random.normal(size=400))


def test_the_learning_curve_of_least_squares_follows_theory(data):
    data = data.assign(y=data.y - data.a**2)
    result = og.learning_curve(og.lm("y ~ .", data), sizes=[15, 1.0], repeats=20)
    table, noise = result.table(), (data.y - data.a).var()
    assert table.index.tolist() == [15, 320]
    # With 4 Normal predictors and n rows; a mean of 100 fits is good to about a tenth.
    assert table.loc[15, "held_out"] ** 2 == pytest.approx(noise * (1 + 1 / 15) * 13 / 9, rel=0.15)
    assert table.loc[15, "training"] ** 2 == pytest.approx(noise * 10 / 15, rel=0.15)
    assert result.to_dict()["gain"]["value"] > 0
    assert result.plot().axes
    with pytest.raises(og.ModelError, match="sizes"):
        og.learning_curve(og.lm("y ~ a", data), sizes=[10, 5000])


def test_bias_and_variance_of_least_squares_are_exact_in_theory(data):
    result = og.bias_variance(og.lm("y ~ .", data), truth="a + a^2", noise=2, repeats=200)
    truth, errors = data.a + data.a**2, result.table()["std_error"]
    _, (left,), *_ = np.linalg.lstsq(data.assign(y=1.0), truth)
    assert result.variance == pytest.approx(4 * 5 / 400, abs=4 * errors["variance"])
    assert result.squared_bias == pytest.approx(left / 400, abs=4 * errors["squared_bias"])
    assert result.error == pytest.approx(result.squared_bias + result.variance + 4)
    assert result.plot().axes


def test_one_neighbour_has_the_variance_of_the_classes_themselves(data):
    model = og.knn("y ~ a", data.assign(y=data.y > 1), k=1)
    result = og.bias_variance(model, truth=0.3, repeats=30)
    assert result.noise == pytest.approx(0.21)
    assert result.variance == pytest.approx(0.21, abs=0.01)
    assert result.plot().axes
    with pytest.raises(og.DataError, match="true chance"):
        og.bias_variance(model, truth="a")
