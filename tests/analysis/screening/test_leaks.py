import numpy as np
import pandas as pd
import pytest

from support import dataset


@pytest.fixture
def amounts(random):
    return pd.DataFrame(random.lognormal(3, 0.5, (200, 8)).round(2), columns=list("abcdefgh"))


@pytest.mark.parametrize(
    ("formula", "aside", "statement"),
    [
        ("a + b", "ab", "y = a + b,"),
        ("a - b", "a", "y = a - b,"),
        ("(a + b + c + d + e) / 5", "abcde", "y is the mean of a, b, c, d and e,"),
        ("a * b", "ab", "y = a × b,"),
        ("1000 * a / b**2", "a", "y = 1000 × a / b^2,"),
        ("0.3 * a + 0.7 * c + 5", "ac", "y = 5 + 0.3 × a + 0.7 × c,"),
        ("log(a / b)", "a", "y = log(a) - log(b),"),
    ],
)
def test_an_identity_is_stated_and_broken(screened, amounts, formula, aside, statement):
    data = amounts.assign(y=amounts.eval(formula).round(2))
    found = screened(data)

    assert found.leaks == set(aside)
    assert statement in found.said
    assert not screened(data, keep=tuple(aside)).leaks


def test_an_identity_survives_gaps_slips_units_and_many_columns(screened, amounts, random):
    data = amounts.assign(y=amounts["a"] + amounts["b"] - amounts["c"])
    gappy = data.assign(a=data["a"].where(data.index % 7 > 0), y=data["y"].where(data.index != 5, 500))
    wide = data.join(pd.DataFrame(random.normal(size=(200, 400))).add_prefix("n"))

    for table in (gappy, wide, data.assign(a=data["a"] * 1e-9, b=data["b"] * 1e9), data.assign(a=data["a"] + 1.7e9)):
        assert screened(table).leaks == {"a", "b"}


def test_a_difference_that_resembles_neither_term(screened, amounts, random):
    start = random.integers(0, 10**6, 200)
    data = amounts.assign(start=start, end=start + random.integers(1, 30, 200))

    assert screened(data.assign(y=data["end"] - start)).leaks == {"end"}


def test_identities_among_dates_and_among_ticks(screened, amounts, random):
    start, stay = pd.date_range("2020-01-01", periods=200), random.integers(1, 30, 200)
    stays = amounts.assign(start=start, end=start + pd.to_timedelta(stay, unit="D"), y=stay)
    ticks = pd.DataFrame(random.random((200, 15)) < 0.5).add_prefix("q")

    assert screened(stays).leaks == {"end"}
    assert screened(amounts.join(ticks).assign(y=ticks.sum(axis=1))).leaks == set(ticks)


def test_two_steady_trends_are_only_suspect(screened, random):
    a, y = random.exponential(size=(2, 40)).cumsum(axis=1)
    found = screened(pd.DataFrame({"w": range(1970, 2010), "a": a, "y": y}))

    assert (found.terms, set(found.suspects), found.sample.spec.time) == (["w", "a"], {"a"}, "w")


def test_a_leak_is_confirmed_on_all_rows(screened, random):
    data = pd.DataFrame(random.normal(size=(30_000, 3)), columns=["a", "b", "c"]).assign(y=lambda d: d["a"] + d["b"])

    assert screened(data.assign(copy=data["y"] ** 3)).leaks == {"a", "b", "copy"}


def test_single_columns_that_give_a_number_away(screened, plain):
    y = plain["y"]
    data = plain.assign(
        rest=(24 - y).round(1), grade=pd.cut(y, 4, labels=list("abcd")), high=(y > 1) * 1, blurred=y + plain["z"] / 50
    )
    found = screened(data)

    assert {"rest", "grade", "high"} <= found.leaks
    assert set(screened(data.drop(columns="z")).suspects) == {"blurred"}


def test_single_columns_that_give_a_class_away(screened, plain, random):
    yes, amount = plain["y"] > 1, random.lognormal(3, 1, 300)
    data = plain.assign(
        level=plain["y"],
        y=yes,
        closed=np.where(yes, amount, np.nan),
        refund=np.where(yes, amount * np.sign(plain["z"]), 0),
        word=np.where(yes, "gone", "here"),
        spent=np.where(yes & (random.random(300) < 0.9), amount, 0),
        nearly=yes ^ (plain.index == 3),
    )
    found = screened(data)

    assert found.leaks == {"level", "closed", "refund", "word"}
    assert set(found.suspects) == {"spent", "nearly"}
    assert found.found.roles["closed"].reason == "is missing exactly when y is False"


def test_a_numbered_place_that_fixes_the_class_is_a_suspect(screened, plain):
    place = np.repeat(np.arange(1, 7), 50)
    found = screened(plain.assign(v=place, y=place > 2))

    assert (found.leaks, set(found.suspects)) == (set(), {"v"})


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("mtcars", "mpg"),
        ("mtcars", "am"),
        ("iris", "Species"),
        ("iris", "Petal.Length"),
        ("penguins", "species"),
        ("penguins", "body_mass_g"),
        ("Hitters", "Salary"),
        ("credit_data", "Status"),
        ("Carseats", "Sales"),
        ("swiss", "Fertility"),
        ("faithful", "eruptions"),
    ],
)
def test_honest_tables_raise_no_alarm(screened, name, target):
    found = screened(dataset(name), target)

    assert (found.leaks, found.suspects) == (set(), {})
    assert found.sample.rows_are_independent


def test_classes_far_apart_by_nature_keep_their_measurements(screened):
    data = dataset("iris").assign(Species=lambda d: d["Species"] == "setosa")
    found = screened(data, "Species")

    assert (found.leaks, set(found.suspects)) == (set(), {"Petal.Length", "Petal.Width"})


@pytest.mark.parametrize("n", [12, 40, 400])
@pytest.mark.parametrize("strength", [0, 5])
def test_noise_and_strong_predictors_raise_no_alarm(screened, n, strength):
    for seed in range(8):
        random = np.random.default_rng(seed)
        data = pd.DataFrame(random.normal(size=(n, 4)).round(2), columns=list("abcd")).assign(
            e=random.poisson(4, n),
            f=random.choice(list("pqrs"), n),
            g=random.integers(18, 80, n),
            h=random.lognormal(size=n),
        )
        y = strength * (data["a"] + data["b"] + data["e"] / 2) + random.normal(size=n)
        for target in (y.round(1), y > y.median()):
            found = screened(data.assign(y=target))

            assert found.terms == list("abcdefgh")
            assert (found.suspects, found.sample.rows_are_independent) == ({}, True)
