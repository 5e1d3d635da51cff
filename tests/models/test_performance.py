import numpy as np
import pytest

import ogive as og
from ogive.models.performance import Figure95, auc_phrase, percents_alike, rmse_phrase


@pytest.mark.parametrize(
    ("rmse", "baseline", "said"),
    [
        ((15.6, 15.1, 16.1), 18.2, "15.60 (RMSE, 95% interval 15.10 to 16.10); {} 18.20"),
        ((0.0012, 0.001, 0.0014), 801.2, "0.00120 (RMSE, 95% interval 0.00100 to 0.00140); {} 801"),
    ],
)
def test_a_baseline_is_rounded_as_the_rmse_is_unless_it_is_far_larger(rmse, baseline, said):
    assert rmse_phrase(Figure95(*rmse), baseline, None) == "about " + said.format("always answering the mean misses by")


@pytest.mark.parametrize(
    ("auc", "said"),
    [
        ((0.838, 0.814, 0.86), "(AUC 0.838, 95% interval 0.814 to 0.860)"),
        ((0.99991, 0.9997, 0.99997), "(AUC 0.9999, 95% interval 0.9997 to 1.0000)"),
        ((1.0, 0.9998, 1.0), "(AUC 1.0000, 95% interval 0.9998 to 1.0000)"),
    ],
)
def test_only_a_perfect_auc_reads_as_one(auc, said):
    assert auc_phrase(Figure95(*auc)).endswith(said)


def test_an_evaluation_words_its_auc_in_the_same_way():
    scores = np.arange(200.0)
    scores[[99, 100]] = 100, 99  # One pair of the 10,000 is the wrong way round.
    printed = str(og.evaluate(np.arange(200) >= 100, scores))

    assert printed.count("0.9999 ") >= 1
    assert "AUC 0.9999," in " ".join(printed.split())


@pytest.mark.parametrize(
    ("shares", "words"),
    [
        ((0.66, 0.594, 0.72), "66% 59% 72%"),
        ((0.942, 0.912, 0.962), "94.2% 91.2% 96.2%"),
        ((0.771, 0.769, 0.773), "77.1% 76.9% 77.3%"),
        ((1.0, 0.975, 1.0), "100% 97.5% 100%"),
    ],
)
def test_an_accuracy_and_its_interval_are_rounded_alike(shares, words):
    assert " ".join(percents_alike(*shares)) == words
