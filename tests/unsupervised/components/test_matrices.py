"""svd and eigen on matrices that can be worked by hand."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.core import archive

WIDE = [[3, 1, 1], [-1, 3, 1]]


def test_svd_by_hand():
    found = og.svd(WIDE)
    np.testing.assert_allclose(found.d**2, [12, 10])
    np.testing.assert_allclose(found.v[:, 0], np.array([1, 2, 1]) / 6**0.5)
    np.testing.assert_allclose(found.reconstruct(), WIDE)
    np.testing.assert_allclose(found.transform(WIDE), found.u * found.d)
    assert "d1 = sqrt(12) = 3.464" in found.working()


def test_a_lower_rank_leaves_the_later_terms_as_error():
    found = og.svd(WIDE, rank=1)
    np.testing.assert_allclose(found.reconstruct(), [[1, 2, 1], [1, 2, 1]])
    assert found.error == pytest.approx(10**0.5)
    assert og.svd([[1, 2], [2, 4], [3, 6]]).rank == 1


def test_svd_matches_a_tables_columns_by_name():
    frame = pd.DataFrame(WIDE, columns=["a", "b", "c"])
    np.testing.assert_allclose(og.svd(frame).transform(frame[["c", "a", "b"]]), og.svd(WIDE).transform(WIDE))


@pytest.mark.parametrize(
    ("matrix", "values", "phrase"),
    [
        ([[2, 1], [1, 2]], [3, 1], "positive definite"),
        ([[1, 2], [2, 4]], [5, 0], "positive semidefinite"),
        ([[1, 0], [0, -3]], [1, -3], "indefinite"),
        ([[1, 5], [0, -3]], [-3, 1], "not symmetric"),
        ([[0, -1], [1, 0]], [1j, -1j], "rotates"),
        ([[1, 1], [0, 1]], [1, 1], "too few independent"),
        ([[1, 1e9], [0, 2]], [2, 1], "not symmetric"),
    ],
)
def test_eigen_by_hand(matrix, values, phrase):
    found = og.eigen(matrix)
    np.testing.assert_allclose(found.values, values, atol=1e-14)
    np.testing.assert_allclose(np.array(matrix) @ found.vectors, found.vectors * found.values, atol=1e-14)
    assert phrase in found.conclusion


def test_the_characteristic_equation_is_shown():
    assert "lambda^2 - 4 * lambda + 3 = 0" in og.eigen([[2, 1], [1, 2]]).working()


@pytest.mark.parametrize("function", [og.svd, og.eigen])
def test_a_wrong_decomposition_fails_its_check(function):
    found = function([[2, 1], [1, 3]])
    wrong = dataclasses.replace(found, state=dataclasses.replace(found.state, values=found.state.values * 1.001))
    assert (found.checks[0].status, wrong.checks[0].status) == ("ok", "failed")


@pytest.mark.parametrize("function", [og.svd, og.eigen])
@pytest.mark.parametrize("matrix", [[[0]], [[-2]], np.zeros((3, 3)), np.random.default_rng(0).normal(size=(40, 40))])
def test_any_matrix_prints_briefly_and_is_saved_whole(function, matrix, tmp_path):
    found = function(matrix)
    found.save(tmp_path / "saved")
    with archive.opened(tmp_path / "saved") as saved:
        assert json.dumps(type(found).restore(saved).to_dict(), allow_nan=False) == json.dumps(found.to_dict())
    assert len(str(found).splitlines()) < 35
    assert len(found.working(latex=True)) < 10_000
    assert found.plot().axes


@pytest.mark.parametrize("function", [og.svd, og.eigen])
@pytest.mark.parametrize(
    "matrix", [[], [1, 2], [[1, 2], [3]], [["a"]], [[1j]], [[1, None], [2, 3]], [[np.inf]], None, {"a": ["x"]}]
)
def test_what_is_no_matrix_is_refused(function, matrix):
    with pytest.raises(og.DataError):
        function(matrix)


def test_eigen_needs_a_square():
    with pytest.raises(og.DataError, match=r"2 x 3.*og\.svd"):
        og.eigen(WIDE)
