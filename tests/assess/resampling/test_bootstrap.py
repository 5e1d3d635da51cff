import itertools
import json
import statistics
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import ogive as og
from ogive.assess.resampling.scheme import Scheme, resample_keys

from support import dataset, path_of, status

CARS = dataset("mtcars")
SKEWED = np.random.default_rng(3).gamma(2.0, size=40)
BY_HAND = {
    "mean": lambda x: x.mean(),
    "median": lambda x: np.median(x),
    "sd": lambda x: x.std(ddof=1),
    "variance": lambda x: x.var(ddof=1),
    "ml_variance": lambda x: x.var(),
    "q1": lambda x: np.quantile(x, 0.25),
    "iqr": lambda x: np.diff(np.quantile(x, [0.25, 0.75]))[0],
}


@pytest.mark.parametrize("n", [2, 7, 8])
def test_counts_are_multinomial(n):
    counts = Scheme.of(n, None, None).draw(resample_keys(0, "test", 40_000))
    assert (counts.sum(axis=1) == n).all()
    np.testing.assert_allclose(counts.mean(axis=0), 1, atol=0.02)  # Four standard errors.
    np.testing.assert_allclose(np.cov(counts.T), np.eye(n) - 1 / n, atol=0.03)


@pytest.mark.parametrize("name", BY_HAND)
def test_a_named_statistic_equals_its_function_on_the_same_resamples(name):
    options = {"strata": np.arange(40) % 3, "resamples": 199}
    named, own = og.bootstrap(SKEWED, name, **options), og.bootstrap(SKEWED, BY_HAND[name], **options)
    np.testing.assert_allclose(named.replicates, own.replicates, rtol=1e-12)
    np.testing.assert_allclose(named.table(), own.table(), rtol=1e-9)


@pytest.mark.parametrize("name", ["median", "q1", "iqr"])
@pytest.mark.parametrize("n", [2, 5, 6])
def test_quantiles_drawn_without_rows_have_the_exact_distribution(name, n):
    exact, drawn = (og.bootstrap(SKEWED[:n], name, exact=True), og.bootstrap(SKEWED[:n], name, resamples=40_000))
    points = np.unique(exact.replicates) + 1e-9
    expected = (exact.replicates <= points[:, None]) @ exact.chances
    found = np.searchsorted(np.sort(drawn.replicates), points) / 40_000
    assert np.abs(found - expected).max() < 0.01  # Kolmogorov's 0.1% point.


@pytest.mark.parametrize("method", ["percentile", "basic", "bca"])
@pytest.mark.parametrize("name", ["mean", "sd"])
def test_intervals_are_scipys_from_the_same_replicates(method, name):
    ours = og.bootstrap(SKEWED, name, method=method)
    earlier = type("Earlier", (), {"bootstrap_distribution": ours.replicates})()
    theirs = stats.bootstrap((SKEWED,), BY_HAND[name], method=method, n_resamples=0, bootstrap_result=earlier)
    assert ours.std_error == pytest.approx(theirs.standard_error, rel=1e-12)
    # SciPy reads rank (m - 1) p + 1 where we read (m + 1) p: up to one replicate apart.
    assert ours.interval == pytest.approx(tuple(theirs.confidence_interval), abs=0.02 * ours.std_error)


def test_exact_bootstrap_equals_brute_force():
    x = np.array([1.0, 2, 4, 9, 9.5])
    every = np.array(list(itertools.product(x, repeat=5))).std(axis=1, ddof=1)
    result = og.bootstrap(x, "sd", exact=True, method="percentile")
    assert result.resamples == 126
    assert result.std_error == pytest.approx(every.std())
    assert result.bias == pytest.approx(every.mean() - statistics.stdev(x))
    assert result.interval == pytest.approx(np.quantile(every, [0.025, 0.975], method="inverted_cdf"))


def test_exact_bootstrap_of_two_samples_adds_their_variances():
    x, y = np.array([1.0, 2, 6]), np.array([0.0, 5, 7, 8])
    result = og.bootstrap((x, y), "mean", exact=True)
    assert (result.estimate, result.std_error**2) == pytest.approx((-2, x.var() / 3 + y.var() / 4))


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"seed": 5}])
def test_a_tied_median_gets_the_percentile_interval_and_the_reason(options):
    result = og.bootstrap([1, 2, 3, 3, 3, 3, 4, 5, 7], "median", **options)
    assert (result.interval, result.interval_method) == ((2, 5), "percentile")
    assert "whichever row is left out" in " ".join(str(result).split())


def test_bca_covers_a_skewed_mean_about_as_claimed():
    def interval(x):
        return og.bootstrap(x, "mean", resamples=499)

    assert 0.91 < og.coverage(interval, og.Gamma(2, 1), n=60, repeats=400).coverage < 0.98


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1e200, 0), (1e-200, 0), (1, 1.7e9)])
@pytest.mark.parametrize("name", ["mean", "median", "sd"])
def test_units_and_origin_change_only_what_they_should(name, scale, shift):
    plain, moved = (og.bootstrap(x, name, resamples=999) for x in (SKEWED, SKEWED * scale + shift))
    ends = (np.array(moved.interval) - shift * (name != "sd")) / scale
    np.testing.assert_allclose(ends, plain.interval, atol=1e-5)
    assert [c.status for c in moved.checks] == [c.status for c in plain.checks]


def test_every_form_of_pairs_gives_one_answer():
    pair = CARS[["mpg", "wt"]]
    results = [
        og.bootstrap(given, "correlation", resamples=199)
        for given in (pair, pl.from_pandas(pair), pair.to_numpy(), (CARS.mpg, CARS.wt), pair.to_dict("list"))
    ]
    results += [
        og.bootstrap("mpg ~ wt", "correlation", data=path_of("mtcars"), resamples=199),
        og.bootstrap(CARS, lambda d: d.mpg.corr(d.wt), resamples=199),
        og.bootstrap(pair.to_numpy(), lambda m: np.corrcoef(m.T)[0, 1], resamples=199),
        og.bootstrap((CARS.mpg, CARS.wt), lambda x, y: np.corrcoef(x, y)[0, 1], resamples=199),
    ]
    assert results[0].estimate == pytest.approx(-0.8676594)
    for result in results:
        assert result.interval == pytest.approx(results[0].interval)


def test_groups_are_drawn_whole_and_strata_keep_their_sizes():
    copies = pd.DataFrame({"y": np.repeat(SKEWED, 5), "who": np.repeat(np.arange(100, 140), 5)})
    grouped = og.bootstrap(copies, "mean", group="who")
    assert grouped.interval == pytest.approx(og.bootstrap(SKEWED, "mean").interval)
    manual = og.bootstrap(CARS, lambda d: {"manual": d.am.sum(), "mpg": d.mpg.mean()}, strata="am", resamples=50)
    assert set(manual.replicates["manual"]) == {13}


def test_missing_rows_take_their_labels_with_them():
    air = dataset("airquality")
    whole, kept = (og.bootstrap("Ozone", "mean", data=d, strata="Month") for d in (air, air.dropna(subset="Ozone")))
    assert (whole.n, whole.dropped, whole.interval) == (116, 37, kept.interval)


def test_paired_samples_are_their_differences():
    paired = og.bootstrap((CARS.mpg, CARS.qsec), "median", paired=True)
    assert paired.interval == og.bootstrap(CARS.mpg - CARS.qsec, "median").interval


def test_threads_do_not_change_the_answer_and_memory_stays_flat():
    x = np.random.default_rng(0).normal(size=10_000)
    alone = og.bootstrap(x, "mean", threads=1, resamples=2000)
    tracemalloc.start()
    shared = og.bootstrap(x, "mean", threads=3, resamples=2000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(alone.replicates, shared.replicates)
    assert peak < 30e6  # Resamples x rows would be 160 MB.
    assert shared.std_error == pytest.approx(x.std() / 100, rel=0.05)


def test_a_function_cannot_change_the_input():
    x = SKEWED.copy()
    result = og.bootstrap(x, lambda v: v.sort() or v[20], resamples=20)
    np.testing.assert_array_equal(x, SKEWED)
    assert result.estimate == np.sort(SKEWED)[20]


def test_checks_catch_what_breaks_a_bootstrap():
    assert status(og.bootstrap(SKEWED, max, resamples=199), "Smooth statistic") == "failed"
    assert status(og.bootstrap(SKEWED[:4], "mean"), "Enough rows") == "failed"
    assert status(og.bootstrap(SKEWED, "mean", resamples=99), "Enough resamples") != "ok"
    assert status(og.bootstrap(np.append(SKEWED, 500), "mean"), "Influence") == "caution"
    rare = ([0, 0, 0, 0, 0, 1], [1, 2, 3, 4, 5, 6])
    assert status(og.bootstrap(rare, "correlation"), "Always defined") == "failed"
    assert {check.status for check in og.bootstrap(SKEWED, "mean").checks} == {"ok", "assumed"}


@pytest.mark.parametrize(
    ("sample", "statistic", "options", "message"),
    [
        ([], "mean", {}, "No row"),
        ([1.0], "mean", {}, "at least two"),
        ([0.1] * 9, "mean", {}, "constant"),
        ([1, np.inf], "mean", {}, "infinite"),
        (["a", "b"], "mean", {}, "text"),
        (SKEWED, "medain", {}, "Did you mean 'median'"),
        (SKEWED, "correlation", {}, "two columns"),
        (SKEWED, lambda x: x.nothing, {}, "AttributeError"),
        (SKEWED, lambda x: None, {}, "return a number"),
        (SKEWED, lambda x: np.log(-x[0]), {}, "undefined"),
        (SKEWED * 1e200, "variance", {}, "infinite"),
        (SKEWED, "mean", {"exact": True}, "limit"),
        (SKEWED, "mean", {"strata": [1, 2]}, "2 labels for 40 rows"),
        (SKEWED, "mean", {"strata": range(40)}, "only one row"),
        (SKEWED, "mean", {"group": "who"}, "no table"),
        (SKEWED, "mean", {"method": "normal"}, "not known"),
        (SKEWED, "mean", {"paired": True}, "two samples"),
        (CARS, "mean", {}, "takes 1 column"),
        ("mpg", "mean", {"data": CARS, "strata": "am", "group": "cyl"}, "more than one stratum"),
    ],
)
def test_bad_input_is_refused_clearly(sample, statistic, options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.bootstrap(sample, statistic, **options)


@pytest.mark.parametrize("method", ["bca", "basic"])
def test_the_result_shows_itself(method):
    result = og.bootstrap(CARS.mpg, "mean", method=method, level=0.9, units="mpg")
    assert "20.1 mpg (90% interval" in result.conclusion
    assert f"{result.interval[0]:.4g}" in result.working()
    assert result.working(latex=True).startswith(r"\begin")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["interval"] == list(result.interval)
    assert result.plot().axes[0].get_xlabel() == "mean"


@pytest.mark.parametrize("roles", [{}, {"strata": np.arange(40) % 2}, {"group": np.arange(40) % 7}])
@pytest.mark.parametrize("name", ["mean", "sd"])
def test_sums_by_unit_and_calls_along_an_axis_give_what_single_calls_do(name, roles):
    one, calls = BY_HAND[name], []

    def along(x, axis):
        calls.append(x.ndim)
        return x.mean(axis) if name == "mean" else x.std(axis, ddof=1)

    def gap(x, y, axis=None):
        return along(x, axis) - along(y, axis)

    expected = og.bootstrap(SKEWED, one, resamples=99, **roles).table().to_numpy()
    for statistic in (name, along):
        np.testing.assert_allclose(og.bootstrap(SKEWED, statistic, resamples=99, **roles).table(), expected)
    assert len(calls) < 50 or "group" in roles  # Groups of unequal sizes make no matrix.
    pair = SKEWED[:15], SKEWED[15:]
    expected = og.bootstrap(pair, lambda x, y: one(x) - one(y), resamples=99, **roles).table().to_numpy()
    for statistic in (name, gap):
        np.testing.assert_allclose(og.bootstrap(pair, statistic, resamples=99, **roles).table(), expected)


def test_a_function_that_misuses_its_axis_is_called_on_each_resample():
    expected = og.bootstrap(SKEWED, lambda x: x.mean() / x.std(), resamples=50).replicates
    for careless in (lambda x, axis=None: x.mean(axis) / x.std(), lambda x, axis=None: x.mean() / x.std()):
        np.testing.assert_array_equal(og.bootstrap(SKEWED, careless, resamples=50).replicates, expected)


@pytest.mark.parametrize("seed", range(8))
def test_a_misused_axis_is_noticed_even_when_the_answers_often_tie(seed):
    def careless(x, axis=None):
        return np.max(x, axis) + np.median(x, axis) - np.median(x)

    found, expected = (og.bootstrap([1, 2, 2, 3, 3, 3, 4, 4, 5], one, seed=seed) for one in (careless, max))
    np.testing.assert_array_equal(found.replicates, expected.replicates)


def test_a_function_of_a_model_sees_each_refits_robust_errors():
    def slope_error(fit):
        return fit.table()["std_error"]["wt"]

    def own_hc0(fit):
        x = np.column_stack([np.ones(fit.n), fit.sample.columns[0]])
        return np.linalg.norm(np.linalg.pinv(x)[1] * fit.residuals.to_numpy())

    model = og.lm("mpg ~ wt", dataset("mtcars"), robust="HC0")
    found, expected = (og.bootstrap(model, one, resamples=20).replicates for one in (slope_error, own_hc0))
    np.testing.assert_allclose(found, expected)
