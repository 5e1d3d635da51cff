"""Awkward data get a whole answer or an OgiveError from every call.

OGIVE_EVERY_CASE=1 runs every pairing in this folder, and OGIVE_EVERY_CASE=large adds 10,000 levels for every call.
"""

import os

import numpy as np
import pandas as pd
import pytest

import ogive as og

from properties.calls import CALLS, FITTED, MODELS, PARAMETRIC, usual
from properties.outcomes import applied, drawn, is_drawn, read_through
from properties.tables import AWKWARD, HOPELESS, LARGE, tidy

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
TABLES = AWKWARD | LARGE
# These take well under a second on 10,000 levels. A dense design of that width takes minutes.
QUICK_WHEN_LARGE = ("tree amount", "additive amount", "naive_bayes", "lda", "chi2_test", "JointTable")
# These pass rows along, or report on whatever they are given.
UNDEMANDING = ("adjust_p", "lagged", "describe", "scaler", "impute", "analyze", "associate")


def test_no_public_name_is_left_out():
    classes = {"Analysis", "Check", "Model", "Overview", "Result"}
    errors = {name for name in og.__all__ if name.endswith(("Error", "Warning"))}
    assert {name.split()[0] for name in CALLS | PARAMETRIC} == set(og.__all__) - classes - errors - {"load"}


def pairings(names, share):
    large = [name for name in names if name in QUICK_WHEN_LARGE or os.environ.get("OGIVE_EVERY_CASE") == "large"]
    return drawn(share, names, AWKWARD) + [(name, case) for name in large for case in LARGE]


@pytest.mark.parametrize(("name", "case"), pairings(CALLS, 0.06))
def test_awkward_data_get_an_answer_or_our_error(name, case):
    data = TABLES[case](tidy())
    before = data.copy()
    try:
        result = CALLS[name](data)()
    except og.OgiveError:
        return
    finally:
        pd.testing.assert_frame_equal(data, before)
    assert case not in HOPELESS or name in UNDEMANDING
    assert name not in MODELS or case not in ("one row", "one class", "an infinite predictor")
    read_through(result, plot=is_drawn(0.02, case, name, wide=0.2))
    if isinstance(result, og.Model):
        assert np.isfinite(applied(result, result.sample.table.frame())).all(axis=None)


@pytest.mark.parametrize(("name", "case"), pairings(FITTED, 0.06))
def test_awkward_new_rows_get_an_answer_or_our_error(name, case):
    result, new = usual(name), TABLES[case](tidy())
    try:
        answer = applied(result, new)
    except og.OgiveError:
        return
    if answer is not None and name != "rules":  # Rules answer for each basket, not each row.
        assert answer.index.equals(new.index)
        complete = pd.DataFrame(answer)[new.notna().all(axis=1).to_numpy()]
        assert np.isfinite(complete.select_dtypes("number")).all(axis=None)
