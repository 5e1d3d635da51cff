import numpy as np
import pytest
from scipy import stats

from ogive.inference.description.ranking import Ranking, midranks, sort_order

NOISE = np.random.default_rng(3).normal(size=6000)
SAMPLES = {
    "plain": NOISE,
    "tied": NOISE.round(1),
    "far origin": 1.7e9 + NOISE.round(3),
    "one far value hides the rest's order": np.append(NOISE[1:], -1e30),
    "apart in the last bits": np.append(1 + np.random.default_rng(4).permutation(5999) * 2.0**-48, 0),
    "signed zeros": np.array([0.0, -0.0, 1, -0.0, 0.0, 5e-324]),
    "constant": np.ones(6),
}


@pytest.mark.parametrize("values", SAMPLES.values(), ids=SAMPLES)
def test_order_and_ranks_match_numpy_and_scipy(values):
    for shaped in (values, values.reshape(3, -1), values.reshape(-1, 3).T):
        order, ordered = sort_order(shaped)
        np.testing.assert_array_equal(ordered, np.sort(shaped))
        np.testing.assert_array_equal(shaped.take(order), ordered)
    ranking, expected = Ranking(values), stats.rankdata(values)
    np.testing.assert_array_equal(ranking.ranks(), expected)
    np.testing.assert_array_equal(midranks(ranking.places()[::2]), stats.rankdata(values[::2]))
    assert ranking.squares() == pytest.approx(expected.var() * len(values), rel=1e-13)


def test_rows_are_ranked_apart_even_where_one_ends_as_the_next_begins():
    assert Ranking(np.array([[2.0, 1], [2, 3]])).ranks().tolist() == [[2, 1], [3, 4]]


def test_only_rounding_ties_small_values_beside_a_large_one():
    assert Ranking(np.array([0.3, 0.1 + 0.2, 0.3001, 1e20])).ranks().tolist() == [1.5, 1.5, 3, 4]
