"""The shortcut that scores every dropped term at once, against least squares on each subset."""

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.models.linear.selection.scorers import SquaresScorer


@pytest.mark.parametrize("seed", range(12))
def test_dropping_a_term_from_an_aliased_model_scores_as_a_refit_does(seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(80, 5)), columns=["y", "a", "b", "c", "d"])
    town = random.integers(6, size=80)
    data = data.assign(
        total=data["a"] + 1e3 * data["b"], town=town.astype(str), region=(town // 2).astype(str), one=3.0
    ).assign(first=(town == 1) * 1.0, kind=random.choice(list("pqr"), 80))
    names = random.permutation(data.columns[1:])[: random.integers(6, 11)].tolist()
    scorer = SquaresScorer(og.lm(f"y ~ {' + '.join(names)}", data).sample)

    for gone, score in zip(names, scorer.dropping(range(len(names)), range(len(names))), strict=True):
        x = pd.get_dummies(data[names].drop(columns=gone)).assign(constant=1.0).to_numpy(float)
        slopes, _, rank, _ = np.linalg.lstsq(x, data["y"], rcond=1e-10)
        assert (score.rank, score.deviance) == (rank, pytest.approx(np.sum((data["y"] - x @ slopes) ** 2), rel=1e-9))
