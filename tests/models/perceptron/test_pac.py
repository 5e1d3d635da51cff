import json
import math

import numpy as np
import pandas as pd
import pytest

import ogive as og

GOAL = {"epsilon": 0.1, "delta": 0.05}


def above(x):
    return x > 0.3


def tightest(x, y):
    cut = x[y].min(initial=1.0)
    return lambda new: new >= cut


@pytest.mark.parametrize(
    ("options", "rows", "theorem"),
    [
        ({"hypotheses": 3**10}, 140, "Occam"),  # Conjunctions of ten literals, the usual textbook example.
        ({"hypotheses": 3**1000}, 11_017, "Occam"),
        ({"hypotheses": 1000, "realizable": False}, 2120, "Hoeffding"),
        ({"vc_dimension": 3}, 1686, "Blumer"),
        ({"vc_dimension": 3, "realizable": False}, 211_885, "Anthony"),
    ],
)
def test_sample_sizes_name_their_theorem(options, rows, theorem):
    size = og.pac_sample_size(0.1, 0.05, **options)
    assert size.n == int(size) == rows
    assert theorem in size.theorem
    assert theorem in size.conclusion
    assert json.loads(json.dumps(size.to_dict()))["n"] == rows
    filled, result = size.working().splitlines()[1].split(" = ")[-2:]
    assert eval(filled.replace("^", "**"), {"ln": math.log, "log2": math.log2}) == pytest.approx(
        float(result), rel=1e-5
    )
    assert size.plot().axes


@pytest.mark.parametrize(
    "change",
    [
        {"epsilon": 0},
        {"delta": 1},
        {"hypotheses": None},
        {"vc_dimension": 2},
        {"hypotheses": math.inf},
        {"hypotheses": 0},
    ],
)
def test_a_bad_goal_is_refused(change):
    with pytest.raises(og.ModelError, match=next(iter(change))):
        og.pac_sample_size(**GOAL | {"hypotheses": 5} | change)


def test_the_simulated_share_is_the_exact_chance():
    # The rule errs by more than 0.1 just when no row falls between 0.3 and 0.4.
    result = og.pac_check(tightest, above, og.Uniform(0, 1), n=10, repeats=600, **GOAL)
    assert result.interval[0] < 1 - 0.9**10 < result.interval[1]
    assert not result.holds
    assert "falls short" in result.conclusion
    assert result.plot().axes
    assert json.dumps(result.to_dict(), allow_nan=False)


def test_the_bounds_rows_are_enough_on_any_threads():
    size, values = og.pac_sample_size(0.1, 0.05, hypotheses=101), np.arange(100) / 100
    one, two = (og.pac_check(tightest, above, values, n=size, threads=threads, **GOAL) for threads in (1, 2))
    assert one.holds
    assert "meets" in one.conclusion
    assert one.table().equals(two.table())
    np.testing.assert_allclose(one.errors * 100, np.round(one.errors * 100))


def test_a_model_function_is_a_learner():
    plane = [og.Normal(0, sd=1), og.Uniform(0, 1)]
    assert og.pac_check(og.perceptron, lambda x: x[:, 0] > x[:, 1], plane, n=150, repeats=10, **GOAL).holds
    table = pd.DataFrame({"v": np.arange(50) / 50})
    result = og.pac_check(og.lda, lambda x: np.where(x.v > 0.5, "hi", "lo"), table, n=3, repeats=10, **GOAL)
    assert 0 < result.errors.mean() < 0.52


def test_a_learner_that_ignores_its_rows_is_noticed():
    result = og.pac_check(
        lambda x, y: lambda new: new > 0.6, above, lambda rng, n: rng.random(n), n=50, repeats=20, **GOAL
    )
    assert result.errors.mean() == pytest.approx(0.3, abs=0.005)
    assert [check.name for check in result.checks if check.status == "caution"] == ["Consistent learner"]


@pytest.mark.parametrize(
    ("learner", "target", "population", "message"),
    [
        (lambda x, y: 3, above, [0.1, 0.5], "returned an int"),
        (lambda x: x, above, [0.1, 0.5], "learner raised TypeError"),
        (tightest, lambda x: True, [0.1, 0.5], "1 label for 5 rows"),
        (tightest, above, 7, "Cannot draw"),
        (tightest, above, [], "empty"),
        (tightest, 0.3, [0.1], "must be functions"),
    ],
)
def test_functions_that_do_not_fit_are_named(learner, target, population, message):
    with pytest.raises(og.OgiveError, match=message):
        og.pac_check(learner, target, population, n=5, **GOAL)
