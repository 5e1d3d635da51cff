import numpy as np
import pandas as pd

import ogive as og

from support import dataset

QUICK = ["lasso", "tree"]


def made(n=200, seed=0):
    generator = np.random.default_rng(seed)
    x, z = generator.normal(size=(2, n))
    return pd.DataFrame({"x": x, "z": z, "y": 2 * x + generator.normal(size=n)})


def test_every_column_gets_a_role_and_a_reason():
    data, generator = made(), np.random.default_rng(1)
    data = data.assign(
        row=np.arange(1, 201),
        customer_id=generator.permutation(5000)[:200],
        code=[f"A{k}" for k in generator.permutation(200)],
        remark=[f"the parcel number {k} came late again" for k in range(200)],
        same=3,
        empty=np.nan,
        ticked=np.where(data["z"] > 0, "x", None),
        price=[f"${k % 50},000.50" for k in range(1, 201)],
        day=generator.choice(pd.date_range("2020-01-01", periods=900).strftime("%Y-%m-%d"), 200),
        colour=generator.choice(["red", "Red ", "blue"], 200),
        copy=np.exp(data["y"]),
        wild=np.where(np.arange(200) == 3, np.inf, data["z"]),
    ).assign(price=lambda d: d["price"].str.replace("$0,", "$1,"))
    analysis = og.analyze(data, "y", models=QUICK, ignore="z")

    assert analysis.roles["role"].to_dict() == {
        "x": "numeric",
        "z": "ignored",
        "y": "target",
        "row": "id",
        "customer_id": "id",
        "code": "id",
        "remark": "text",
        "same": "constant",
        "empty": "constant",
        "ticked": "category",
        "price": "numeric",
        "day": "date",
        "colour": "category",
        "copy": "leak",
        "wild": "numeric",
    }
    assert analysis.roles["reason"].str.len().min() > 5
    assert 'keep=["copy"]' in str(analysis)
    assert analysis.importance.index[0] == "x"
    assert analysis.predict(data).notna().all()
    assert og.analyze(data, "y", models=QUICK, keep=["copy"]).roles.loc["copy", "role"] == "numeric"


def test_a_threshold_is_a_leak_but_a_strong_predictor_is_not():
    assert og.analyze(dataset("birthwt"), "low", models=QUICK).roles.loc["bwt", "role"] == "leak"
    assert og.analyze(dataset("birthwt")[["low", "bwt"]], "low", models=QUICK).roles.loc["bwt", "role"] == "numeric"
    assert set(og.analyze(dataset("mtcars"), "mpg", models=QUICK).roles["role"]) == {"target", "numeric"}


def test_a_short_run_of_measurements_is_no_id_and_a_spared_leak_is_named():
    height = np.arange(58, 73)
    analysis = og.analyze({"rownames": height - 57, "height": height, "y": height**2 / 30}, "y", models="lm")

    assert analysis.roles["role"].tolist() == ["id", "numeric", "target"]
    assert analysis.notices[0].text.startswith("height is kept: it always rises as y rises")
