import json

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import ogive as og
from ogive.data.folds import make_folds

from support import dataset

CARS, FORMULA = dataset("mtcars"), "mpg ~ wt + hp"
SPACE = {"penalty": og.log_range(0.01, 100)}


@pytest.mark.filterwarnings("ignore:Extrapolating")
def test_grid_scores_match_folds_done_by_hand():
    result = og.tune(og.ridge, FORMULA, CARS, space={"penalty": [0.1, 3.0, 50.0]}, method="grid")
    outer = make_folds(32, 5).splits[-1]
    searched, kept = CARS.iloc[outer.train], CARS.iloc[outer.test]

    def misses(penalty, train, test):
        return og.ridge(FORMULA, train, penalty=penalty).predict(test) - test.mpg

    for penalty, score in zip(result.trials.penalty, result.trials.score, strict=True):
        splits = make_folds(len(searched), 5).splits
        errors = pd.concat([misses(penalty, searched.iloc[s.train], searched.iloc[s.test]) for s in splits])
        assert score == pytest.approx(np.sqrt((errors**2).mean()))
    assert result.search_score == result.trials.score.min()
    assert result.score == pytest.approx(np.sqrt((misses(result.best.penalty, searched, kept) ** 2).mean()))
    assert result.best.n == 32
    assert "kept" in str(result)
    assert "32 - 6" in result.working()
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert len(result.plot().axes) == 2


def test_an_interrupted_search_resumes_as_if_unbroken(tmp_path):
    calls, path = [], tmp_path / "a search?.db"

    def ridge(formula, data, penalty):
        calls.append(penalty)
        if len(calls) == 10:
            raise KeyboardInterrupt
        return og.ridge(formula, data, penalty=penalty)

    with pytest.raises(KeyboardInterrupt):
        og.tune(ridge, FORMULA, CARS, space=SPACE, trials=12, storage=path)
    resumed = og.tune(ridge, FORMULA, CARS, space=SPACE, trials=12, storage=path)
    assert len(calls) == 10 + 3 + 1
    unbroken = og.tune(og.ridge, FORMULA, CARS, space=SPACE, trials=12, threads=1)
    pd.testing.assert_frame_equal(resumed.trials, unbroken.trials)
    with pytest.raises(og.ModelError, match="differs in its data"):
        og.tune(ridge, FORMULA, CARS.assign(hp=CARS.hp + 1), space=SPACE, storage=path)
    with pytest.raises(og.ModelError, match="differs in its space"):
        og.tune(ridge, FORMULA, CARS, space={"penalty": og.log_range(1, 2)}, storage=path)


def test_storage_is_a_local_database_of_its_own(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("words " * 100)
    for storage in (notes, tmp_path / "absent" / "x.db", f"sqlite:///{tmp_path}/x.db"):
        with pytest.raises(og.ModelError, match="file"):
            og.tune(og.ridge, FORMULA, CARS, space=SPACE, storage=storage)
    assert notes.read_text() == "words " * 100


def test_a_failed_trial_does_not_end_the_search():
    result = og.tune(og.ridge, FORMULA, CARS, space={"penalty": [-1, 1, 2]}, method="random")
    assert sorted(result.trials.penalty) == [-1, 1, 2]
    assert result.trials.score.isna().tolist() == (result.trials.penalty < 0).tolist()
    assert {check.name: check.status for check in result.checks}["Trials ran"] == "caution"


def test_a_budget_ends_the_search():
    assert len(og.tune(og.ridge, FORMULA, CARS, space=SPACE, budget=1e-9).trials) == 1


def test_an_estimator_is_tuned_by_its_own_parameters():
    tree = DecisionTreeClassifier()
    space = {"max_depth": og.int_range(1, 2)}
    result = og.tune(tree, "Species ~ .", dataset("iris"), space=space, metric="accuracy")
    assert result.settings == {"max_depth": 2}
    assert tree.max_depth is None


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"space": {"penalti": [1]}}, "Did you mean 'penalty'"),
        ({"space": {"missing": ["drop"]}}, "same in every trial"),
        ({"space": {}}, "takes a dict"),
        ({"space": {"penalty": [-1]}}, "Every trial failed"),
        ({"space": {"penalty": [1]}, "metric": "auc"}, "rmse"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(og.ModelError, match=message):
        og.tune(og.ridge, FORMULA, CARS, **given)


def test_ranges():
    assert og.log_range(0.01, 100).grid() == pytest.approx([0.01, 0.1, 1, 10, 100])
    assert og.linear_range(-1, 1, points=3).grid() == [-1, 0, 1]
    assert og.int_range(2, 5).grid() == [2, 3, 4, 5]
    for make, ends in ((og.log_range, (0, 1)), (og.linear_range, (2, 1)), (og.int_range, (1.5, 3))):
        with pytest.raises(og.ModelError):
            make(*ends)


def test_votes_are_smoothed_as_in_cross_validation():
    data = dataset("Pima.tr")
    search = og.tune(og.knn, "type ~ glu + bmi + ped", data, space={"k": [1]}, options={"kernel": "rectangular"})
    # One neighbour gives the true class everything or nothing, and 160 rows lend equal chances 1 / (1 + √160).
    missed, floor = 1 - search.performance.score.value, 0.5 / (1 + 160**0.5)
    assert search.score == pytest.approx(-missed * np.log(floor) - (1 - missed) * np.log(1 - floor))
    assert search.search_score < 2
