import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from ogive.assess.paired import Judge
from ogive.core.metrics import METRICS
from ogive.data.folds import make_folds


def test_the_interval_is_nadeau_and_bengios():
    truth, first, second = np.random.default_rng(0).normal(size=(3, 100))
    splits = make_folds(100, 5, repeats=2).splits
    gaps = [np.mean(abs(first - truth)[s.test] - abs(second - truth)[s.test]) for s in splits]
    error = np.sqrt(np.var(gaps, ddof=1) * (1 / 10 + 20 / 80))
    found = Judge(truth, splits).difference(METRICS["mae"], *([own[s.test] for s in splits] for own in (first, second)))
    assert (found.lower, found.upper) == pytest.approx(stats.t.interval(0.95, 9, np.mean(gaps), error))


@pytest.mark.parametrize(("fit", "metric"), [(og.lm, "rmse"), (og.lda, "log_loss"), (og.lda, "auc")])
def test_on_noise_no_model_beats_the_baseline_more_often_than_the_level_allows(fit, metric):
    wins, tables = 0, 120
    for seed in range(tables):
        data = pd.DataFrame(np.random.default_rng(seed).normal(size=(60, 3)), columns=["y", "a", "b"])
        model = fit("y ~ a + b", data if metric == "rmse" else data.assign(y=data.y > 0))
        wins += og.cross_validate(model, folds=5, metric=metric, threads=1).difference.upper < 0
    # One side of a 95% interval, with room for the simulation's own chance.
    assert wins <= stats.binom.ppf(0.99, tables, 0.025)


def test_a_gap_in_rmse_has_the_error_of_the_roots_themselves():
    """Against perfect predictions, the RMSE of n standard Normal misses has a standard error of 1 / √(2n)."""
    truth, splits = np.random.default_rng(0).normal(size=20_000), make_folds(20_000, 200).splits
    zeros, perfect = [np.zeros(100)] * 200, [truth[s.test] for s in splits]
    found = Judge(truth, splits).difference(METRICS["rmse"], zeros, perfect)
    assert found.std_error == pytest.approx(np.sqrt((1 + 200 / 199) / 40_000), rel=0.15)
