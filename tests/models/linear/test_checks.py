"""How often the checks raise a false alarm and how often they catch a fault, by seeded simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, special

import ogive as og

from support import dataset


def sound(family, n, generator):
    x, z = generator.normal(size=n), generator.uniform(0, 3, n)
    g = generator.choice(["a", "b"], n)
    link = 0.7 * x - 0.3 * z + 0.4 * (g == "b") + 0.3
    draws = {
        "gaussian": lambda: link + generator.normal(size=n),
        "binomial": lambda: generator.random(n) < special.expit(link),
        "poisson": lambda: generator.poisson(np.exp(link)),
        "multinomial": lambda: (np.outer(link, [0, 1, -0.5]) + generator.gumbel(size=(n, 3))).argmax(axis=1),
    }
    return pd.DataFrame({"x": x, "z": z, "g": g, "y": draws[family]()})


def failures(model):
    return {check.name for check in model.checks if check.status == "failed"}


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "multinomial"])
@pytest.mark.parametrize(("n", "fits"), [(30, 300), (300, 150), (3000, 40), (100_000, 2)])
def test_under_five_percent_of_sound_fits_fail_a_check(family, n, fits):
    generator = np.random.default_rng(n)
    # Thirty rows cannot carry three classes and a factor: an empty cell is then real separation.
    formula = "y ~ x + z" if (family, n) == ("multinomial", 30) else "y ~ x + z + g"
    alarms = [failures(og.glm(formula, sound(family, n, generator), family=family)) for _ in range(fits)]
    assert np.mean([bool(names) for names in alarms]) < 0.05


def outlier(data, generator):
    data.loc[7, ["x", "y"]] = 12, -15
    return data


FAULTS = {
    "a curve": ("gaussian", 100, "Linearity", lambda d, r: d.assign(y=d["y"] + 0.6 * d["x"] ** 2)),
    "a bend with no trend": ("gaussian", 100, "Linearity", lambda d, r: d.assign(y=d["y"] + (d["z"] - 1.35) ** 2)),
    "a bend in the log-odds": (
        "binomial",
        500,
        "Linearity",
        lambda d, r: d.assign(y=d["x"] ** 2 + r.logistic(size=500) > 1),
    ),
    "a fan": ("gaussian", 200, "Equal spread", lambda d, r: d.assign(y=d["x"] + (0.3 + d["z"]) * r.normal(size=200))),
    "skew": ("gaussian", 40, "Normal errors", lambda d, r: d.assign(y=d["x"] + r.lognormal(size=40))),
    "an outlier": ("gaussian", 50, "Influence", outlier),
    "drift": (
        "gaussian",
        100,
        "No serial dependence",
        lambda d, r: d.assign(y=d["x"] + signal.lfilter([1], [1, -0.6], r.normal(size=100))),
    ),
    "clumped counts": (
        "poisson",
        150,
        "No overdispersion",
        lambda d, r: d.assign(y=r.poisson(r.gamma(1, np.exp(1 + d["x"] / 3)))),
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_caught_and_its_remedy_runs(fault):
    family, n, name, spoil = FAULTS[fault]
    generator = np.random.default_rng(1)
    tables = [spoil(sound(family, n, generator), generator) for _ in range(20)]
    caught = [
        (data, model) for data in tables if name in failures(model := og.glm("y ~ x + z + g", data, family=family))
    ]

    assert len(caught) >= 17
    data, model = caught[0]
    mended = eval(next(check.remedy for check in model.checks if check.name == name), {"og": og, "data": data})
    assert name not in failures(mended)


def test_many_rows_do_not_fail_for_a_trace_and_few_do_not_pass_for_want_of_power():
    generator = np.random.default_rng(0)
    x = generator.normal(size=200_000)
    large = {"x": x, "y": x + 0.02 * x**2 + np.exp(0.02 * x) * generator.gamma(20, size=200_000) / 20**0.5}
    few = {check.name: check.status for check in og.lm("mpg ~ wt", dataset("mtcars")[:8]).checks}

    assert not failures(og.lm("y ~ x", large))
    assert (few["Linearity"], few["Equal spread"], few["Normal errors"]) == ("assumed",) * 3


@pytest.mark.parametrize(
    ("fit", "table", "name"),
    [
        (lambda d: og.lm("mpg ~ wt + hp", d), "mtcars", "Linearity"),
        (lambda d: og.lm("mpg ~ .", d[:14]), "mtcars", "Enough rows"),
        (lambda d: og.lm("mpg ~ wt + hp + I(wt + hp)", d), "mtcars", "Aliasing"),
        (lambda d: og.stepwise("Salary ~ .", d), "Hitters", "Collinearity"),
        (lambda d: og.logistic("type ~ .", d[:40]), "Pima.tr", "Events per coefficient"),
        (lambda d: og.logistic("Species ~ .", d), "iris", "Separation"),
        (lambda d: og.ridge("price ~ carat + x + y + z", d[::20]), "diamonds", "Penalty grid"),
    ],
)
def test_real_tables_trip_the_check_and_every_remedy_runs(fit, table, name):
    data = dataset(table)
    model = fit(data)
    raised = {check.name: check.remedy for check in model.checks if check.status in ("failed", "caution")}

    assert raised[name]
    for remedy in filter(None, raised.values()):
        assert eval(remedy, {"og": og, "data": data}).n


def test_one_large_error_in_a_far_out_row_is_not_unequal_spread():
    generator = np.random.default_rng(0)
    tables = [
        {"y": generator.normal(size=60), **dict(zip("abc", generator.lognormal(0, 1.5, (3, 60)), strict=True))}
        for _ in range(300)
    ]

    assert sum("Equal spread" in failures(og.lm("y ~ a + b + c", table)) for table in tables) <= 3


def test_serial_dependence_tells_a_trend_from_a_sorted_table():
    t = np.arange(100.0)
    trend = og.lm("y ~ t", {"t": t, "y": 5 * t + 4 * np.sin(t / 3)})

    assert "No serial dependence" in failures(trend)
    # These rows are sorted by weight within two groups.
    assert "No serial dependence" not in failures(og.lm("bwt ~ age + smoke", dataset("birthwt")))


def test_an_amount_is_not_taken_for_many_classes():
    with pytest.raises(og.DataError, match="too many to be classes"):
        og.logistic("bwt ~ age", dataset("birthwt"))


def test_a_zero_penalty_on_separated_classes_fails_a_check():
    data = {"x": np.arange(10.0), "y": np.arange(10) > 4}

    assert "Identified" in failures(og.lasso("y ~ x", data, penalty=0))
    assert "Identified" not in failures(og.lasso("y ~ x", data, penalty=0.01))
