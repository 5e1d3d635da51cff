import numpy as np
import pytest

import ogive as og
from ogive.data.folds import make_folds


def test_each_row_is_tested_once_and_classes_are_spread_evenly():
    classes = np.repeat([0, 1, 2], [70, 23, 7])
    folds = make_folds(100, 5, strata=classes, repeats=2)

    for labels in folds.repeats:
        counts = np.array([np.bincount(classes[labels == k], minlength=3) for k in range(5)])
        assert (np.ptp(counts, axis=0) <= 1).all()
        assert counts.sum(axis=1).tolist() == [20] * 5
    assert not np.array_equal(*folds.repeats)


def test_a_group_is_never_on_both_sides():
    groups = np.random.default_rng(0).integers(12, size=200)
    folds = make_folds(200, 5, groups=groups, strata=groups % 2, repeats=3)

    assert folds.scheme == "grouped"
    assert all(not set(groups[split.train]) & set(groups[split.test]) and len(split.test) for split in folds.splits)


def test_forward_folds_never_train_on_the_future():
    times = np.array([3, 1, 2, 1, 3, 2])
    splits = make_folds(6, 5, times=times).splits
    assert [(set(times[s.train]), set(times[s.test])) for s in splits] == [({1}, {2}), ({1, 2}, {3})]


def test_folds_depend_on_the_seed_alone():
    first, again, other = (make_folds(50, 5, seed=seed).repeats[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("options", [{"groups": np.zeros(9)}, {"times": np.zeros(9)}])
def test_one_group_or_one_time_cannot_be_split(options):
    with pytest.raises(og.DataError):
        make_folds(9, 3, **options)
