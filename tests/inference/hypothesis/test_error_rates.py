"""Seeded simulations: false alarms and coverage are as stated, and checks fire on real faults alone."""

import numpy as np
import pytest
from scipy import stats

import ogive as og
from ogive.inference.hypothesis.one_way import one_way

from support import status

RUNS = 600
SLACK = 3 * np.sqrt(0.05 * 0.95 / RUNS)


def covers(result, truth):
    return result.interval[0] <= truth <= result.interval[1]


def related(generator, rho, n):
    x, noise = generator.normal(size=(2, n))
    return x, rho * x + np.sqrt(1 - rho**2) * noise


NULLS = {
    "t": lambda g: og.t_test(g.normal(size=5)),
    "t, one-sided": lambda g: og.t_test(g.normal(size=5), alternative="less"),
    "Welch": lambda g: og.t_test(g.normal(0, 4, 8), g.normal(size=25)),
    "z": lambda g: og.z_test(g.normal(0, 2, 3), g.normal(size=4), sigma=(2, 1)),
    "signed ranks": lambda g: og.wilcoxon_test(g.standard_t(2, 15), alternative="greater"),
    "rank sum": lambda g: og.wilcoxon_test(g.lognormal(size=55), g.lognormal(size=20)),
    "Wilson": lambda g: og.proportion_test(g.binomial(200, 0.3), 200, p=0.3, correct=False),
    "chi-squared": lambda g: og.chi2_test(g.multinomial(150, [1 / 6] * 6).reshape(2, 3)),
    "F": lambda g: one_way(*g.normal(size=(4, 6))),
    "Welch's F": lambda g: one_way(g.normal(0, 5, 8), *g.normal(size=(2, 20)), equal_variance=False),
}


@pytest.mark.parametrize("name", NULLS)
def test_false_alarms_come_one_time_in_twenty_and_intervals_agree(name):
    generator = np.random.default_rng(11)
    results = [NULLS[name](generator) for _ in range(RUNS)]
    assert np.mean([result.p_value < 0.05 for result in results]) == pytest.approx(0.05, abs=SLACK)
    assert all(covers(result, result.null) == (result.p_value >= 0.05) for result in results)


SHARES = np.array([0.25, 0.15, 0.1, 0.15, 0.15, 0.2])
EFFECTS = {
    "Pearson": (lambda g: og.cor_test(*related(g, 0.6, 20)), 0.6),
    "Spearman": (lambda g: og.cor_test(*related(g, 0.6, 30), method="spearman"), 6 / np.pi * np.arcsin(0.3)),
    "Kendall": (lambda g: og.cor_test(*related(g, 0.6, 60), method="kendall"), 2 / np.pi * np.arcsin(0.6)),
    "eta squared": (lambda g: one_way(*g.normal([[-1], [0], [1]], size=(3, 10))), 0.4),
    "Cramér's V": (
        lambda g: og.chi2_test(g.multinomial(300, SHARES).reshape(2, 3)),
        stats.contingency.association((100 * SHARES).round().astype(int).reshape(2, 3)),
    ),
}


@pytest.mark.parametrize("name", EFFECTS)
def test_intervals_cover_a_real_effect(name):
    generator, (run, truth) = np.random.default_rng(12), EFFECTS[name]
    assert np.mean([covers(run(generator), truth) for _ in range(RUNS)]) == pytest.approx(0.95, abs=SLACK)


def test_plug_in_z_undercovers_by_as_much_as_its_check_says():
    results = [og.z_test(sample) for sample in np.random.default_rng(13).normal(size=(4 * RUNS, 5))]
    check = next(check for check in results[0].checks if check.name == "Large sample")
    assert (check.status, "88%" in check.detail) == ("failed", True)
    assert np.mean([covers(result, 0) for result in results]) == pytest.approx(0.88, abs=0.02)


@pytest.mark.parametrize(
    ("name", "run", "least", "most"),
    [
        ("Normal enough", lambda g: og.t_test(g.normal(size=25)), 0, 0.08),
        ("Normal enough", lambda g: og.t_test(g.normal(size=8)), 1, 1),
        ("Normal enough", lambda g: og.t_test(g.lognormal(size=30)), 0.8, 1),
        ("Normal enough", lambda g: og.t_test(g.exponential(size=5000)), 0, 0),
        ("Normal enough", lambda g: og.t_test(np.append(g.normal(size=999), 500)), 1, 1),
        ("Equal spread", lambda g: one_way(*g.normal(size=(3, 20))), 0, 0.1),
        ("Equal spread", lambda g: one_way(g.normal(0, 3, 12), *g.normal(size=(2, 40))), 0.95, 1),
        ("Equal spread", lambda g: one_way(g.normal(0, 1.1, 5000), g.normal(size=9000)), 0, 0),
        ("Known sigma", lambda g: og.z_test(g.normal(0, 2, 40), sigma=1), 1, 1),
        ("Linearity", lambda g: og.cor_test(*related(g, 0.5, 40)), 0, 0.05),
        ("Linearity", lambda g: og.cor_test(x := g.normal(size=40), x * x + g.normal(0, 0.5, 40)), 0.95, 1),
        ("Outliers", lambda g: og.cor_test(*related(g, 0.3, 25)), 0, 0.08),
        ("Outliers", lambda g: og.cor_test(*np.column_stack([g.normal(size=(2, 25)), [9, 9]])), 0.95, 1),
        ("Symmetry", lambda g: og.wilcoxon_test(g.standard_t(3, 60)), 0, 0.08),
        ("Symmetry", lambda g: og.wilcoxon_test(g.exponential(size=200)), 0.9, 1),
        ("Same shape", lambda g: og.wilcoxon_test(*g.normal(size=(2, 50))), 0, 0.08),
        ("Same shape", lambda g: og.wilcoxon_test(*g.normal(0, [[1], [3]], (2, 50))), 0.95, 1),
    ],
)
def test_checks_flag_what_matters_and_little_else(name, run, least, most):
    generator = np.random.default_rng(14)
    assert least <= np.mean([status(run(generator), name) in ("caution", "failed") for _ in range(60)]) <= most
