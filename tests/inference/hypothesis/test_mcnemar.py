import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og


def test_mcnemar_is_the_binomial_test_of_the_pairs_that_disagree():
    cells = [794, 150, 86, 570]
    before, after = np.repeat(["yes", "yes", "no", "no"], cells), np.repeat(["yes", "no", "yes", "no"], cells)
    found = og.mcnemar_test(before, after, alternative="greater")
    assert (found.estimate, found.p_value) == pytest.approx((0.04, stats.binomtest(150, 236, 0.5, "greater").pvalue))
    # With so many pairs, the adjusted interval is Wald's to three places.
    assert og.mcnemar_test(before, after).interval == pytest.approx((0.0213, 0.0587), abs=2e-4)
    assert og.mcnemar_test(before, after, event="no").estimate == pytest.approx(-0.04)
    assert og.mcnemar_test(before, before).p_value == 1
    assert found.plot().axes
    with pytest.raises(og.DataError, match="not the same two"):
        og.auto_test({"a": list("uvuv"), "b": list("xyzx")}, "a", "b", paired=True)


@pytest.mark.parametrize("levels", [[2, 10], pd.Categorical(["low", "high"], ["low", "high"], ordered=True)])
def test_mcnemar_counts_the_second_level_as_the_other_tests_do(levels):
    before, after = pd.Series(levels)[[0, 0, 0, 0, 1]].array, pd.Series(levels)[[0, 1, 1, 1, 1]].array
    assert og.mcnemar_test(before, after).estimate == pytest.approx(1 / 5 - 4 / 5)
    assert og.mcnemar_test(before[:4], after[:4]).estimate == pytest.approx(0 - 3 / 4)
