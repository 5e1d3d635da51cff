import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ogive as og

CELLS = {"x": [0, 0, 10, 10], "y": [0, 1, 0, 1]}


def test_rows_counts_probabilities_and_crosstabs_agree():
    rows = pd.DataFrame(CELLS).loc[np.repeat(range(4), [1, 2, 3, 4])].reset_index(drop=True)
    for joint in (
        og.JointTable(rows),
        og.JointTable(pl.from_pandas(rows)),
        og.JointTable(CELLS | {"n": [10, 20, 30, 40]}, weights="n"),
        og.JointTable(CELLS, weights=[0.1, 0.2, 0.3, 0.4]),
        og.JointTable(pd.crosstab(rows.x, rows.y, margins=True)),
    ):
        assert joint.probability(y=1, given={"x": 0}) == pytest.approx(2 / 3)
        assert joint.probability({"x": lambda x: x > 5, "y": [0, 1]}) == pytest.approx(0.7)
        assert joint.odds(y=1, given={"x": 0}) == pytest.approx(2)
        assert joint.marginal("x").to_dict() == pytest.approx({0: 0.3, 10: 0.7})
        assert joint.conditional("y", given="x").loc[10, 1] == pytest.approx(4 / 7)
        assert joint.expectation("x * y") == joint.expectation(lambda x, y: x * y) == pytest.approx(4)
        assert joint.covariance("x", "y") == pytest.approx(np.cov(rows.T, ddof=0)[0, 1])
        assert joint.correlation() == pytest.approx(rows.x.corr(rows.y))
        assert joint.classify("x", given={"y": 0}) == 10
        assert joint.classify("y")["error"].sum() == pytest.approx(0.4)
        assert "not independent" in joint.conclusion
        assert "Bayes" in joint.probability(y=1, given={"x": 0}).working()
        json.dumps(joint.to_dict(), allow_nan=False)


def test_independence_is_more_than_zero_covariance():
    assert og.JointTable(CELLS, weights=[0.06, 0.14, 0.24, 0.56]).independent()
    parabola = og.JointTable({"x": [-1, 0, 1], "y": [1, 0, 1]})
    assert parabola.covariance() == pytest.approx(0)
    assert not parabola.independent()
    parity = og.JointTable(CELLS | {"z": [0, 1, 1, 0]})
    assert parity.independent("x", "y")
    assert not parity.independent("x", "y", given="z")


@pytest.mark.parametrize(
    "ask",
    [
        lambda: og.JointTable(CELLS, weights=[0.1, 0.2, 0.3, 0.2]),
        lambda: og.JointTable(CELLS, weights=[1, -1, 1, 1]),
        lambda: og.JointTable({"x": []}),
        lambda: og.JointTable({(0, 0): 0.5, (0, 1): 0.5}),
        lambda: og.JointTable(CELLS).probability(y=1, given={"x": 3}),
        lambda: og.JointTable({"g": ["ash", "elm"]}).probability(g="oak"),
        lambda: og.JointTable({"g": ["ash", "elm"]}).expectation("g"),
    ],
)
def test_bad_input_is_refused(ask):
    with pytest.raises(og.OgiveError):
        ask()
