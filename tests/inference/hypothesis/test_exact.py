"""Exact distributions and rank estimates, against brute force and SciPy."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from ogive.inference.hypothesis import exact, rank_laws
from ogive.inference.hypothesis.curves import range_above

from support import dataset

SIDES = ("two-sided", "less", "greater")


@pytest.mark.parametrize("seed", range(6))
def test_rank_sum_with_ties_matches_every_split(seed):
    generator = np.random.default_rng(seed)
    x, y = generator.integers(0, 5, 3 + seed), generator.integers(0, 5, 5)
    ranks = stats.rankdata(np.append(x, y))
    sums = np.array([sum(chosen) for chosen in itertools.combinations(ranks, len(x))])
    assert og.wilcoxon_test(x, y, alternative="less").p_value == pytest.approx(np.mean(sums <= ranks[: len(x)].sum()))


def test_hodges_lehmann_matches_r():
    farms = dataset("swiss").Agriculture
    # wilcox.test(..., conf.int = TRUE) in R 4.4.
    two, one = og.wilcoxon_test(farms[:10], farms[10:22]), og.wilcoxon_test(farms[:15], mu=50)
    np.testing.assert_allclose([two.estimate, *two.interval], [-15.55, -26.7, 8])
    np.testing.assert_allclose([one.estimate, *one.interval], [52.9, 42.4, 62])


@pytest.mark.parametrize("decimals", [0, 1, 8])
def test_pairwise_sums_are_selected_without_listing_them(decimals):
    values = np.sort(np.random.default_rng(3).lognormal(size=1200).round(decimals))
    listed = np.sort(np.add.outer(values, values)[np.triu_indices(1200)])
    for k in (0, 17, 300_000, 360_300, len(listed) - 1):
        assert rank_laws.kth_sum(values, values, np.arange(1200), k) == pytest.approx(listed[k], rel=1e-14)


@pytest.mark.parametrize(("n", "tied"), [(8, False), (40, False), (500, True)])
@pytest.mark.parametrize("alternative", SIDES)
def test_kendall_matches_scipy(n, tied, alternative):
    x, noise = np.random.default_rng(n).normal(size=(2, n))
    x, y = (x.round(), (noise + x / 9).round(1)) if tied else (x, noise + x / 3)
    peer = stats.kendalltau(x, y, alternative=alternative, method="asymptotic" if tied else "exact")
    result = og.cor_test(x, y, method="kendall", alternative=alternative)
    np.testing.assert_allclose([result.estimate, result.p_value], peer, rtol=1e-10)


@pytest.mark.parametrize(
    ("n", "expected"),
    [
        (8, [0.88199404762, 0.57993551587, 0.44099702381]),
        (15, [0.29488936476, 0.85562964589, 0.14744468238]),
        (60, [2.6945574134e-05, 0.99998655752, 1.3472787067e-05]),
    ],
)
def test_spearman_without_ties_matches_r(n, expected):
    # cor.test(i, sin(i * i) + i / n, method = "spearman") in R 4.4, for each alternative.
    i = np.arange(1, n + 1)
    found = [og.cor_test(i, np.sin(i * i) + i / n, method="spearman", alternative=side).p_value for side in SIDES]
    np.testing.assert_allclose(found, expected, rtol=1e-8)


@pytest.mark.parametrize("alternative", SIDES)
def test_small_tables_and_binomials_match_scipy(alternative):
    for a, b, c, d in np.random.default_rng(5).integers(0, 9, (25, 4)) + np.array([0, 1, 1, 0]):
        table = [[a, b], [c, d]]
        peer = stats.fisher_exact(table, alternative).pvalue
        assert og.fisher_test(table, alternative=alternative).p_value == pytest.approx(peer)
        compared = og.proportion_test([a, c], [a + b, c + d], method="exact", alternative=alternative)
        assert compared.p_value == pytest.approx(peer)
        for p in (0.5, 0.2):
            result = og.proportion_test(a, a + b, p=p, method="exact", alternative=alternative)
            assert result.p_value == pytest.approx(stats.binomtest(a, a + b, p, alternative).pvalue)


@pytest.mark.parametrize(
    "table", [[[0, 5], [4, 2]], [[7, 0], [3, 6]], [[60, 4], [5, 55]], [[5200, 4800], [5000, 5100]]]
)
def test_odds_ratio_matches_scipy(table):
    result, peer = og.fisher_test(table), stats.contingency.odds_ratio(table)
    np.testing.assert_allclose(
        [result.estimate, *result.interval], [peer.statistic, *peer.confidence_interval()], rtol=1e-7
    )
    assert result.p_value == pytest.approx(stats.fisher_exact(table).pvalue, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ([[1, 2, 1, 0], [3, 3, 6, 1], [10, 10, 14, 9], [6, 7, 12, 11]], 0.782684938967),
        ([[12, 5, 9, 3, 7, 2], [4, 9, 8, 8, 3, 6]], 0.0526917425208),
        ([[30, 22, 18], [20, 31, 25], [15, 19, 28]], 0.0560656795687),
    ],
)
def test_larger_tables_match_r_listed_or_simulated(table, expected):
    assert og.fisher_test(table).p_value == pytest.approx(expected, rel=1e-8)
    error = np.sqrt(expected * (1 - expected) / 9999)
    assert exact.simulated_table_p(np.array(table), 9999, 0) == pytest.approx(expected, abs=4 * error)


def test_a_table_too_large_to_list_is_simulated_and_says_so():
    table = np.random.default_rng(0).poisson(60, (6, 6))
    result = og.fisher_test(table)
    assert "9,999 random" in str(result)
    assert result.p_value == og.fisher_test(table).p_value != og.fisher_test(table, seed=1).p_value
    peer = stats.fisher_exact(table, method=stats.MonteCarloMethod(rng=np.random.default_rng(0)))
    assert result.p_value == pytest.approx(peer.pvalue, abs=0.02)  # Three standard errors of the gap.


@pytest.mark.parametrize(("q", "groups", "df"), [(3.5, 3, 10), (20, 4, 1), (5, 30, 3.5), (6, 100, 5000), (0.5, 2, 40)])
def test_studentized_range_matches_scipy(q, groups, df):
    assert range_above(q, groups, df) == pytest.approx(stats.studentized_range.sf(q, groups, df), rel=1e-6)


def test_a_table_reads_the_same_however_it_is_held():
    cars = dataset("mtcars")
    crossed = pd.crosstab(cars.cyl, cars.gear)
    labelled = crossed.rename(index=str).reset_index()
    padded = np.vstack([crossed, [0, 0, 0]])
    for table in (crossed, labelled, padded, pd.crosstab(cars.cyl, cars.gear, margins=True)):
        assert og.chi2_test(table).statistic == pytest.approx(stats.chi2_contingency(crossed).statistic)


def test_shares_are_matched_by_name_and_an_absent_level_counts_zero():
    result = og.chi2_test(list("aabbbb"), p={"b": 0.5, "c": 0.25, "a": 0.25})
    assert result.statistic == pytest.approx(stats.chisquare([4, 0, 2], [3, 1.5, 1.5]).statistic)


@pytest.mark.parametrize("distinct", [1, 2, 7, 256, 257, 70_000])
def test_inversions_match_a_count_of_every_pair(distinct):
    places = np.random.default_rng(distinct).integers(distinct, size=400)
    assert rank_laws.inversions(places) == np.triu(places[:, None] > places).sum()


@pytest.mark.parametrize("test", [og.wilcoxon_test, og.fisher_test])
def test_figures_that_wait_for_first_use_survive_edits_to_the_data_and_pickling(test):
    first, second = np.array([0.0, 1, 1, 1, 0, 1, 1]), np.array([0.0, 0, 1, 0, 1, 0, 0])
    expected, waiting = test(first, second).to_dict(), test(first, second)
    first[:] = 9
    assert pickle.loads(pickle.dumps(waiting)).to_dict() == waiting.to_dict() == expected


@pytest.mark.parametrize("decimals", [0, 1, 12])
def test_a_large_shift_estimate_is_the_median_of_every_gap(decimals):
    x, y = np.random.default_rng(8).normal(size=(2, 901)).round(decimals)
    assert og.wilcoxon_test(x + 0.25, y).estimate == pytest.approx(np.median(x[:, None] + 0.25 - y), abs=1e-14)


def test_a_shift_that_is_only_rounding_is_zero():
    assert og.wilcoxon_test([0.1 + 0.2] * 3 + [0, 1], [0.3] * 3 + [0, 1]).estimate == 0
