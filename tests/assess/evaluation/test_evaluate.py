import json
import math
import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer

import ogive as og
from ogive.assess.evaluation.auc_difference import AucDifference

from support import dataset, matrix, reference


@pytest.mark.parametrize(
    ("case", "name", "truth", "score"),
    [
        ("glu_ties", "Pima.te", "type", "glu"),
        ("npreg_ties", "Pima.te", "type", "npreg"),
        ("below_half", "birthwt", "low", "lwt"),
    ],
)
def test_roc_matches_r(case, name, truth, score):
    data, expected = dataset(name), reference("roc", case)
    result = og.evaluate(data[truth], data[score])
    low, high = result.auc_interval
    assert [low, result.auc, high] == pytest.approx(expected["delong_interval"], rel=1e-12)
    assert result.best_threshold == expected["youden"]["threshold"][0]
    assert result.sensitivity == pytest.approx(expected["youden"]["sensitivity"][0])
    assert result.average_precision == pytest.approx(
        peer.average_precision_score(data[truth] == result.event, data[score])
    )
    for column, values in expected["curve"].items():
        np.testing.assert_allclose(result.curve[column], np.array(values, float), atol=1e-14)


def test_a_model_matches_r_and_knows_its_own_rows():
    data, expected = dataset("Pima.tr"), reference("roc", "logistic_metrics")
    model = og.logistic("type ~ .", data)
    result = og.evaluate(model, dataset("Pima.te"))
    np.testing.assert_array_equal(result.confusion.T, matrix(expected["confusion"]))
    assert result.log_loss * result.n == pytest.approx(abs(expected["log_loss_sum"]))
    assert result.specificity == pytest.approx(expected["specificity"])
    assert result.best_threshold == pytest.approx(reference("roc", "logistic")["youden"]["threshold"][0])
    assert "trained on" not in result.conclusion
    own = og.evaluate(model, data.iloc[::-2])
    assert "trained on" in own.conclusion
    (remedy,) = [check.remedy for check in own.checks if check.remedy]
    assert eval(remedy, {"og": og, "data": data}).n == 200


def test_a_flipped_score_stays_flipped():
    result = og.evaluate([0, 0, 0, 1, 1, 1], [0.9, 0.8, 0.7, 0.3, 0.2, 0.1])
    assert result.auc == 0
    assert {check.name: check.status for check in result.checks}["Direction"] == "failed"


def test_the_cheapest_threshold_matches_brute_force():
    random = np.random.default_rng(1)
    scores = random.random(300).round(2)
    truth, costs = random.random(300) < scores, {"fp": 1, "fn": 5, "tp": -1, "tn": 0.5}
    every = [np.where(truth, np.where(scores >= t, -1, 5), np.where(scores >= t, 1, 0.5)).mean() for t in [*scores, 2]]
    assert og.evaluate(truth, scores, costs=costs, threshold="best").cost == pytest.approx(min(every))
    assert og.evaluate(truth, scores, threshold=scores.max()).cells["tp"] > 0


def test_the_accuracy_paradox_is_called_out():
    assert "accuracy paradox" in str(og.evaluate([0] * 95 + [1] * 5, np.linspace(0.01, 0.2, 100)))


def test_many_classes_and_numbers_match_scikit_learn():
    iris, cars = dataset("iris"), dataset("mtcars")
    model, line = og.lda("Species ~ Sepal.Width", iris), og.lm("mpg ~ wt", cars)
    chances, labels = model.predict_proba(), model.predict()
    for result in (og.evaluate(model, iris), og.evaluate(iris.Species, chances.iloc[:, ::-1])):
        assert result.auc == pytest.approx(peer.roc_auc_score(iris.Species, chances, multi_class="ovr"))
        assert result.log_loss == pytest.approx(peer.log_loss(iris.Species, chances))
    assert og.evaluate(iris.Species, labels).f1 == pytest.approx(peer.f1_score(iris.Species, labels, average="macro"))
    assert og.evaluate(line, cars).r_squared == pytest.approx(peer.r2_score(cars.mpg, line.predict()))
    assert og.evaluate(cars.mpg * 1e-9, line.predict() * 1e-9).mae == pytest.approx(
        1e-9 * peer.mean_absolute_error(cars.mpg, line.predict()), rel=1e-12, abs=0
    )


@pytest.mark.parametrize(
    ("truth", "scores"),
    [
        ([0, 1], [0.2, 0.7]),
        ([0, 1, 1, None], [0.0, 0.0, 0.5, 1]),
        ([0, 1, 0], [7, 7, 7]),
        (["a", "b", "a"], ["a", "a", "a"]),
        ([1.0, 2, 4], [1.0, 2, 4]),
        (["a", "b"], pd.DataFrame({"a": [0.5, 0], "b": 0.0, "c": [0.5, 1]})),
    ],
)
def test_awkward_input_gives_a_whole_result(truth, scores):
    result = og.evaluate(truth, scores)
    assert not re.search(r"\bnan\b", str(result))
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["n"] == result.n
    assert result.working(latex=True).startswith(r"\begin")
    assert result.plot().axes
    assert math.isfinite(getattr(result, "log_loss", 0) or 0)


@pytest.mark.parametrize(
    ("truth", "scores", "options", "cause"),
    [
        ([1, 1], [0.2, 0.3], {}, "every row"),
        ([0, 1], [0.2], {}, "one prediction for each"),
        ([], [], {}, "at least two"),
        (["a", "b"], ["a", "z"], {}, "'z'"),
        (["a", "b"], [0.1, 0.9], {"event": "z"}, "'z'"),
        (["a", "b"], [0.1, 0.9], {"costs": {"fp": 1}}, "event="),
        ([0, 1], [0.1, 0.9], {"costs": {"miss": 1}}, "costs="),
        ([1, 2, 3], [1, 2, 4], {"threshold": 1}, "two classes"),
    ],
)
def test_bad_input_names_its_cause(truth, scores, options, cause):
    with pytest.raises(og.OgiveError, match=cause):
        og.evaluate(truth, scores, **options)


def test_two_aucs_on_the_same_rows_match_r():
    data, expected = dataset("Pima.te"), reference("roc", "delong_paired")
    first, second = og.evaluate(data.type, data.glu), og.evaluate(truth=data.type, scores=data.bmi)
    gap = first.compare_auc(second)
    assert [first.auc, second.auc] == pytest.approx(expected["estimate"], rel=1e-12)
    assert [gap.statistic, gap.p_value] == pytest.approx([expected["statistic"], expected["p_value"]], rel=1e-10)
    assert gap.interval == pytest.approx(expected["conf_int"], rel=1e-10)
    assert "0.113" in str(gap)
    assert first.compare_auc(og.evaluate(data.type, np.log(data.glu))).p_value == 1
    for other in (og.evaluate(data.type[1:], data.bmi[1:]), og.evaluate(data.type, data.bmi, event="No")):
        with pytest.raises(og.DataError, match="same rows"):
            first.compare_auc(other)


def test_the_error_of_a_gap_in_auc_allows_for_groups_that_hold_both_classes():
    generator, shop = np.random.default_rng(0), np.repeat(np.arange(40), 10)
    gaps = []
    for _ in range(400):
        is_event = generator.random(400) < 0.4
        first = 2 * generator.normal(size=40)[shop] + 2 * is_event + generator.normal(size=400)
        gaps.append(AucDifference.of(is_event, first, 4 * is_event + generator.normal(size=400), shop))
    spread = np.std([gap.estimate for gap in gaps])
    assert np.mean([gap.std_error for gap in gaps]) == pytest.approx(spread, rel=0.1)
