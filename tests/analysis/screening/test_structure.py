import itertools

import numpy as np
import pandas as pd
import pytest

import ogive as og

from support import dataset


@pytest.fixture
def visits(random):
    """Sixty units with two traits, seen two to eight times, in no order."""
    unit = random.permutation(np.repeat(np.arange(60), random.integers(2, 9, 60)))
    a, b, effect = random.normal(size=(3, 60))[:, unit]
    x, noise = random.normal(size=(2, len(unit)))
    return pd.DataFrame({"u": unit + 1, "a": a, "b": b, "x": x, "y": effect + x + noise / 2})


def test_units_are_found_by_their_traits_or_their_likeness(screened, visits):
    bare = visits[["u", "x", "y"]]
    for data in (visits, bare, bare.assign(u="P" + bare["u"].astype(str))):
        found = screened(data)

        assert (found.roles["u"], found.sample.spec.group) == ("group", "u")
        assert "u" not in found.found.predictors
        assert "predicted for a new u?" in found.said


def test_the_users_options_overrule_found_units(screened, visits):
    kept, timed = screened(visits, keep=("u",)), screened(visits.assign(w=range(len(visits))), time="w")

    assert kept.sample.rows_are_independent
    assert "factor(u)" in kept.terms
    assert (timed.sample.spec.group, timed.sample.spec.time) == (None, "w")
    assert screened(visits.assign(w=visits.index % 9), group="w").sample.spec.group == "w"


def test_a_trait_is_no_leak_of_another_trait(screened, visits):
    found = screened(
        visits.assign(a=visits["a"].round(3), y=visits["b"] > 0)
        .drop(columns="b")[visits["u"] <= 40]
        .rename(columns={"u": "id"})
    )

    assert (found.sample.spec.group, found.leaks, found.suspects) == ("id", set(), {})


def test_year_month_and_day_together_make_a_series(screened, plain):
    when = pd.date_range("2020-01-01", periods=300, freq="5D")

    assert screened(plain.assign(day=when.day, month=when.month, year=when.year)).sample.spec.time == "year"


def test_a_row_with_no_unit_is_kept(screened, visits):
    found = screened(visits.assign(u=visits["u"].where(visits.index > 4)))

    assert (found.sample.n, found.sample.spec.group) == (len(visits), "u")
    assert len(set(found.sample.groups[:5])) == 5


def test_a_panel_is_grouped_by_unit_and_offers_its_time(screened, random):
    names = ["".join(pair) for pair in itertools.combinations("abcdefg", 2)]
    data = pd.DataFrame(itertools.product(names, range(1960, 2020, 5)), columns=["c", "w"])
    data["y"] = np.repeat(random.normal(size=21), 12) + data["w"] / 50 + random.normal(size=252) / 3
    found = screened(data)

    assert (found.sample.spec.group, found.terms) == ("c", ["w"])
    assert 'time="w"' in found.said
    assert screened(data, time="w").terms == ["c", "w"]


def test_an_ordinary_category_is_no_unit(screened, random):
    names = np.array(["".join(pair) for pair in itertools.combinations("abcdefgh", 2)])
    area = random.integers(0, 28, 1500)
    data = pd.DataFrame({"area": names[area], "x": random.normal(size=1500)})

    assert screened(data.assign(y=random.normal(size=28)[area] + data["x"] + random.normal(size=1500))).terms == [
        "area",
        "x",
    ]


def test_a_series_is_validated_forward_with_its_trend_and_season(screened):
    data = dataset("AirPassengers")
    found = screened(data, "passengers")

    assert (found.roles["month"], found.sample.folds(5).scheme) == ("time", "forward")
    assert len(found.terms) == 2
    assert screened(data, "passengers", time="month").terms == found.terms
    kept = screened(data, "passengers", keep=("month",))
    assert (kept.sample.rows_are_independent, kept.terms) == (True, found.terms)
    assert screened(dataset("airquality"), "Ozone").sample.spec.time == "Month"


def test_scattered_dates_give_parts_that_replay_from_a_saved_model(screened, random, tmp_path):
    when = pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 700 * 24, 600), unit="h")
    data = pd.DataFrame({"d": when, "y": 5 * (when.day_of_week == 6) + random.normal(size=600)})
    found = screened(data)
    og.lm(found.sample.spec.formula, data).save(tmp_path / "m.ogive")
    saturday, sunday = og.load(tmp_path / "m.ogive").predict({"d": ["2023-01-07", "2023-01-08"]})

    assert found.terms == ["d", "factor(month(d))", "factor(weekday(d))", "factor(hour(d))"]
    assert found.sample.rows_are_independent
    assert sunday - saturday == pytest.approx(5, abs=0.5)
    assert "factor(hour(d))" not in screened(data.assign(d=when.normalize())).terms


@pytest.mark.parametrize("part", ["year", "month", "day", "weekday", "hour"])
def test_date_parts_match_pandas(random, part):
    when = pd.Timestamp("1890-01-01") + pd.to_timedelta(random.integers(0, 200 * 8760, 500), unit="h")
    data = pd.DataFrame(
        {"d": when, "y": getattr(when, part.replace("weekday", "day_of_week")) + (part == "weekday") + 0.0}
    )
    model = og.lm(f"y ~ 0 + {part}(d)", data.assign(y=data["y"] + random.normal(size=500)))

    np.testing.assert_array_equal(model.sample.features.values[0], data["y"])


def test_copies_stay_in_one_fold_even_with_their_own_ids(screened):
    once = dataset("credit_data")[:600]
    data = pd.concat([once, once[:60]], ignore_index=True).assign(row=range(660))
    found = screened(data, "Status")
    labels = found.sample.folds(5).repeats[0]

    assert (labels[:60] == labels[600:]).all()
    assert (found.sample.n, found.sample.spec.group, found.roles["row"]) == (660, None, "id")
    assert "60 rows repeat an earlier one, IDs apart (row 601 equals row 1)" in found.said


def test_rows_that_match_by_chance_are_no_copies(screened, random):
    answers = np.clip((random.normal(size=(1500, 1)) + random.normal(size=(1500, 7)) / 1.5).round(), -2, 2)

    assert screened(pd.DataFrame(answers, columns=list("abcdefy"))).sample.rows_are_independent


def test_a_frequency_table_is_noticed_and_then_used(screened, random):
    data = pd.DataFrame(itertools.product("pqrs", "mf", "ac", "ny"), columns=list("abcy"))
    data = data.assign(k=random.integers(0, 200, 32), row=range(1, 33))
    found, used = screened(data), screened(data, frequency="k")

    assert 'frequency="k"' in found.found.notices[0].worded(False)
    assert found.terms == used.terms == list("abc")
    assert (used.sample.n, used.sample.rows_are_independent) == (data["k"].sum(), True)
    assert "frequency" not in screened(dataset("warpbreaks"), "wool").said


def test_a_censored_outcome_is_named_from_either_side(screened, plain, random):
    life, watched = random.exponential(300, (2, 300)).round()
    data = plain[["x"]].assign(days=np.minimum(life, watched), dead=life < watched)
    ended = plain[["x"]].assign(a=np.minimum(life, 365), y=life < 365)

    assert set(screened(data, "dead").suspects) == {"days"}
    assert "days is only a lower bound" in screened(data, "days").said
    assert "y looks like a censored outcome, with a its follow-up time" in screened(ended).said
    assert "censored" not in screened(dataset("credit_data"), "Status").said


def test_matches_among_commonplace_rows_alone_are_not_copies(screened, random):
    is_ill = random.random(700) < 0.35
    grades = np.where(is_ill[:, None] | (random.random((700, 9)) < 0.08), random.integers(1, 11, (700, 9)), 1)
    data = pd.DataFrame(grades).add_prefix("v").assign(y=is_ill)

    assert screened(data).sample.originals is None
    assert screened(pd.concat([data[is_ill], data[is_ill][::3]]).assign(y=lambda d: d["v0"] % 2)).sample.originals.any()


def test_a_few_large_kinds_with_traits_are_not_units(screened, random):
    kind = np.r_[random.integers(3, size=500), np.repeat(np.arange(3, 25), 5)]
    data = pd.DataFrame({"kind": [chr(65 + k) for k in kind], "a": kind % 3, "b": kind % 2})

    assert screened(data.assign(y=random.normal(size=610))).roles["kind"] == "category"


def test_units_without_an_id_are_pointed_out(screened, plain, random):
    unit = random.permutation(300) % 50
    a, b, level = random.normal(size=(3, 50))[:, unit]
    data = plain.assign(a=a, y=plain["y"] + 3 * level)

    assert 'repeats of 50 units. The scores are for more rows of those units. To test on new ones: group="a"' in (
        screened(data.assign(b=b)).said
    )
    assert "repeats of" not in screened(data.assign(b=a**2)).said


def test_columns_that_only_grow_together_are_a_series_but_a_sorted_copy_is_a_leak(screened, random):
    data = pd.DataFrame(random.exponential(size=(40, 3)).cumsum(axis=0), columns=["a", "b", "y"]).assign(row=range(40))
    found = screened(data)

    assert not found.leaks
    assert 'To test on later rows: time="row"' in found.said
    assert screened(data.assign(b=np.sqrt(data["y"]))).leaks == {"b"}


def test_a_sentinel_notice_names_the_number(screened, plain):
    plain.loc[:4, "z"] = -999

    assert 'so -999 is taken to mean missing. To use -999 as written: keep=["z"]' in screened(plain).said


def test_a_few_series_side_by_side_are_validated_forward():
    quarters = [f"{2000 + k // 4} Q{k % 4 + 1}" for k in range(40)]
    data = pd.DataFrame({"when": quarters * 3, "place": np.repeat(["north", "south", "west"], 40)})
    data["y"] = np.repeat([0, 30, 90], 40) + np.random.default_rng(0).normal(size=(3, 40)).cumsum(axis=1).ravel()

    assert og.analyze(data, "y", models="lm").validation == "forward"
    assert og.analyze(data, "y", models="lm", keep="when").validation == "random"
