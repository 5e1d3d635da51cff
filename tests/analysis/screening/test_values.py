import numpy as np
import pandas as pd
import pytest

import ogive as og

from support import dataset


@pytest.mark.parametrize("code", [-999, 9999, -1, 999])
def test_a_sentinel_counts_as_missing_in_new_rows_too(screened, plain, random, code):
    data = plain.assign(a=np.where(plain.index < 12, code, random.integers(40, 90, 300)))
    found = screened(data)
    model = og.ridge(found.sample.spec.formula, data)

    assert f"na_if(a, {code})" in found.terms
    assert model.predict(data[:3]).equals(model.predict(data[:3].assign(a=np.nan)))
    assert "a" in screened(data, keep=("a",)).terms


def test_numbers_that_belong_are_no_sentinels(screened, plain, random):
    data = plain.assign(
        a=random.integers(-1, 2, 300), b=random.integers(0, 100, 300), c=random.choice([199, 499, 799, 999], 300)
    )

    assert screened(data.assign(d=random.integers(-9, 30, 300))).terms == list("xzabcd")


def test_a_sentinel_in_the_target_is_a_missing_target(screened, plain):
    data = plain.assign(y=plain["y"].where(plain.index > 6, -999))

    assert (screened(data).sample.n, screened(data, keep=("y",)).sample.n) == (293, 300)


def test_a_column_too_large_to_square_is_refused(screened, plain):
    with pytest.raises(og.DataError, match="too extreme"):
        screened(plain.assign(x=plain["x"] * 1e300))


def test_impossible_values_are_named_by_row(screened, plain, random):
    data = plain.assign(a=random.integers(1920, 2011, 300), b=random.integers(18, 80, 300))
    data.loc[9, "a"], data.loc[20, "b"] = 2207, -34
    said = screened(data).said

    assert "a is 2207 in row 10," in said
    assert "b is -34 in row 21," in said


def test_far_targets_are_named_but_a_long_tail_is_not(screened, plain):
    data = plain.assign(y=(50 + 4 * plain["y"]).round(1))
    data.loc[[19, 64], "y"] = 326.5, 135

    assert "y is 326.5 and 135 in rows 20 and 65, far above" in screened(data).said
    assert "far above" not in screened(plain.assign(y=np.exp(plain["y"] / 2))).said
    assert "far above" not in screened(dataset("Hitters"), "Salary").said


def test_codes_are_told_from_amounts(screened, plain, random):
    kind, hour = random.integers(0, 10, 300), random.integers(0, 12, 300)
    effect = np.array([0, 5, -4, 3, -5, 4, 0, -3, 5, -2])[kind] + 4 * np.sin(hour / 2)
    data = plain.assign(k=kind * 10, h=hour, zip=random.choice([98101, 98107, 98115], 300), y=plain["y"] + effect)

    assert screened(data).terms == ["x", "z", "factor(k)", "h", "factor(zip)"]
    assert "k" in screened(data, keep=("k",)).terms


def test_rare_levels_and_nearly_empty_columns(screened, plain):
    rows = plain.index
    data = plain.assign(
        c=np.where(rows < 6, list("pqr") * 100, "usual"), a=plain["z"].where(rows < 3), b=plain["z"].where(rows < 10)
    )
    found = screened(data)

    assert (found.terms, found.sample.n) == (["x", "z", "c", "is.na(b)"], 300)
    assert "3 levels of c have under 5 rows" in found.said
    assert "Nearly empty: a (3 values) and b (10 values)" in found.said


def test_row_numbers_are_found_in_any_order_and_amounts_are_not(screened, plain, random):
    batches = 500_000_000 + random.integers(0, 6, 300) * 70_000_000 + random.permutation(3000)[:300]
    data = plain.assign(a=random.permutation(np.arange(4, 340))[:300], b=batches, c=random.integers(10**8, 10**9, 300))

    assert screened(data).terms == ["x", "z", "c"]


@pytest.mark.filterwarnings("ignore:Extrapolating")
def test_a_sentinel_in_the_target_stays_missing_when_the_model_meets_other_rows(random, tmp_path):
    data = pd.DataFrame({"x": random.normal(50, 5, 300)})
    data["y"] = (data["x"] + random.normal(size=300)).mask(data.index % 40 == 0, -999)
    og.analyze(data[:200], "y", models=["lm"]).save(tmp_path / "model.ogive")
    model, clean = og.load(tmp_path / "model.ogive"), data[data["y"] != -999]

    assert model.refit(data).coef.tolist() == pytest.approx(np.polyfit(clean["x"], clean["y"], 1)[::-1].tolist())
    misses = (clean["y"] - model.predict(clean)).loc[200:]
    assert og.evaluate(model, data[200:]).rmse == pytest.approx(np.sqrt(np.mean(misses**2)))
