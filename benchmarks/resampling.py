"""Tests, the bootstrap and permutations."""

import numpy as np
from scipy import stats

import ogive as og
from benchmarks import tables
from benchmarks.harness import Entries, benchmark, peer, timed

RESAMPLES = 10_000
STATISTICS = {"median": np.median, "mean": np.mean, "sd": lambda x, axis: np.std(x, axis=axis, ddof=1)}


@benchmark("bootstrap-sd", "10,000 resamples of 10,000 values", "lower end", 2, name="sd", method="percentile")
@benchmark("bootstrap-mean", "10,000 resamples of 10,000 values", "lower end", 2, name="mean", method="percentile")
@benchmark("bootstrap-bca", "a median, 10,000 resamples of 10,000", "lower end", 10, name="median", method="bca")
@benchmark("bootstrap", "a median, 10,000 resamples of 10,000", "lower end", 10, name="median", method="percentile")
def bootstrap(name: str, method: str) -> Entries:
    x = np.random.default_rng(0).lognormal(size=10_000)
    yield (
        "ogive",
        timed(lambda: og.bootstrap(x, name, resamples=RESAMPLES, method=method).interval, lambda ends: ends[0]),
    )
    yield (
        "SciPy",
        timed(
            lambda: stats.bootstrap((x,), STATISTICS[name], n_resamples=RESAMPLES, method=method, batch=200, rng=0),
            lambda got: got.confidence_interval.low,
        ),
    )


@benchmark("bootstrap-lm", "2,000 resamples of 10,000 x 10", "standard error of a slope", 3)
def bootstrap_lm() -> Entries:
    data = tables.linear(10_000, 10)
    x, y = np.column_stack([np.ones(len(data)), data.drop(columns="y")]), data["y"].to_numpy()

    def loop():
        generator, fits = np.random.default_rng(0), []
        for _ in range(2000):
            rows = generator.integers(len(y), size=len(y))
            own = x.take(rows, axis=0)
            fits.append(np.linalg.solve(own.T @ own, y.take(rows) @ own))
        return np.std(fits, axis=0, ddof=1)[1]

    yield (
        "ogive",
        timed(
            lambda: og.bootstrap(og.lm("y ~ .", data), resamples=2000).table(), lambda table: table["std_error"].iloc[1]
        ),
    )
    yield "a NumPy loop", timed(loop, float)


@benchmark("permutation", "10,000 permutations of 10,000 values", "p", 5)
def permutation() -> Entries:
    a, b = np.random.default_rng(0).normal(size=(2, 5000)) + np.array([[0], [0.04]])

    def gap(first, second, axis):
        return first.mean(axis=axis) - second.mean(axis=axis)

    yield "ogive", timed(lambda: og.permutation_test(a, b, resamples=RESAMPLES).p_value, float)
    yield (
        "SciPy",
        timed(lambda: stats.permutation_test((a, b), gap, n_resamples=RESAMPLES, batch=200, rng=0).pvalue, float),
    )


@benchmark("t-test", "100 rows, from a formula, with its table", "p", 2)
def t_test() -> Entries:
    data = tables.linear(100, 1, active=1).assign(g=["a", "b"] * 50)

    def statsmodels():
        fit = peer("statsmodels.formula.api").ols("y ~ g", data).fit()
        return fit.pvalues.iloc[1], fit.conf_int()

    yield (
        "ogive",
        timed(
            lambda: ((test := og.t_test("y ~ g", data, equal_variance=True)).p_value, test.table()),
            lambda got: got[0],
            50,
        ),
    )
    yield "statsmodels", timed(statsmodels, lambda got: got[0], 50)
