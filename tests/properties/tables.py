"""One tidy table, and the ways in which users' tables differ from it."""

import decimal

import numpy as np
import pandas as pd
import pyarrow as pa

NUMBERS, LABELS = ["x", "z", "amount"], ["wood", "side", "answer", "grade"]


def tidy(n=72):
    generator = np.random.default_rng(3)
    x, z = generator.normal(size=(2, n))
    wood = generator.choice(["ash", "elm", "yew"], n)
    signal = x - 0.5 * z + (wood == "elm")
    columns = {
        "x": x,
        "z": np.where(np.arange(n) % 13 == 7, np.nan, z),
        "wood": wood,
        "side": np.where(np.arange(n) % 2, "left", "right"),
        "amount": signal + generator.normal(size=n),
        "answer": np.where(signal + generator.logistic(size=n) > 0, "yes", "no"),
        "grade": np.array(list("abc"))[np.digitize(signal + generator.normal(size=n), [-0.4, 1])],
        "visits": generator.poisson(np.exp(1 + signal / 3)),
        "shop": 11 + generator.permutation(n) % 12,
        "day": np.arange(n),
    }
    return pd.DataFrame(columns)


def scaled(data, times, plus=0.0, columns=NUMBERS):
    return data.assign(**{name: data[name] * times + plus for name in columns})


def with_cell(data, value, columns):
    return data.assign(**{name: data[name].mask(data.index == 4, value) for name in columns})


def widened(data, names):
    return data.join(pd.DataFrame(np.random.default_rng(4).normal(size=(len(data), len(names))), columns=names))


def many_levels(column):
    def make(_):
        return tidy(10_400).assign(**{column: [f"w{k % 10_000}" for k in range(10_400)]})

    return make


# No call can answer on these.
HOPELESS = {
    "no rows": lambda d: d[:0],
    "all missing": lambda d: d.mask(np.ones(d.shape, bool)),
    "all None": lambda d: pd.DataFrame(None, index=d.index, columns=d.columns, dtype=object),
}

AWKWARD = HOPELESS | {
    "one row": lambda d: d[:1],
    "two rows": lambda d: d[:2].assign(answer=["no", "yes"], grade=["a", "b"]),
    "three rows": lambda d: d[:3].assign(answer=["no", "yes", "no"], grade=["a", "b", "c"]),
    "five rows": lambda d: d[:5],
    "nine rows": lambda d: d[:9],
    "one class": lambda d: d.assign(amount=0.1, answer="no", grade="a", visits=0),
    "a class of one row": lambda d: with_cell(d.assign(answer="no", grade=d["side"], side="left"), "odd", LABELS),
    "constant predictors": lambda d: d.assign(x=0.1, z=3, wood="ash"),
    "one row repeated": lambda d: d.iloc[[0] * 30],
    "two rows repeated": lambda d: AWKWARD["two rows"](d).iloc[[0, 1] * 15].assign(day=range(30)),
    "zeros": lambda d: scaled(d, 0.0),
    "zeros but one": lambda d: with_cell(scaled(d, 0, columns=[*NUMBERS, "visits"]), 1, [*NUMBERS, "visits"]),
    "rounding noise": lambda d: d.assign(**dict.fromkeys(NUMBERS, np.where(d["x"] > 0, 0.1 + 0.2, 0.3))),
    "an infinite predictor": lambda d: with_cell(d, np.inf, ["x"]),
    "an infinite response": lambda d: with_cell(d, -np.inf, ["amount"]),
    "an outlier": lambda d: with_cell(d, 1e12, ["x", "amount"]),
    "an empty column": lambda d: d.assign(z=np.nan),
    "an empty category": lambda d: d.assign(wood=pd.Series(None, dtype="str")),
    "no complete row": lambda d: d.assign(x=d["x"].mask(d["day"] % 2 == 0), z=d["z"].mask(d["day"] % 2 == 1)),
    "holes everywhere": lambda d: d.mask(np.random.default_rng(6).random(d.shape) < 0.3).assign(day=d["day"]),
    "more columns than rows": lambda d: widened(d[:14], [f"w{k}" for k in range(30)]),
    "odd names": lambda d: widened(d, [0, "", "a`b c", "(Intercept)", "woodelm"]),
    "names of ours": lambda d: widened(d, ["prediction", "n", "value", "row"]),
    "twin names": lambda d: pd.concat([d, d[["x", "amount"]]], axis=1),
    "mixed units": lambda d: scaled(scaled(d, 1e130, columns=["x"]), 1e-130, columns=["amount"]),
    "twin columns": lambda d: d.assign(z=d["x"]),
    "an exact fit": lambda d: d.assign(amount=2 * d["x"], answer=np.where(d["x"] > 0, "yes", "no"), grade=d["wood"]),
    "a level for each row": lambda d: d.assign(wood=[f"w{k}" for k in d.index], grade=[f"g{k}" for k in d.index]),
    "text for numbers": lambda d: d.assign(x=d["wood"], amount=d["grade"], visits=d["side"]),
    "numbers for text": lambda d: d.assign(wood=d["x"], side=d["z"], answer=d["amount"], grade=d["visits"]),
    "booleans": lambda d: d.assign(**{name: d[name] > 0 for name in NUMBERS}, answer=d["answer"] == "yes"),
    "dates": lambda d: d.assign(x=pd.to_datetime(d["x"] * 1e7, unit="s", utc=True), z=pd.to_timedelta(d["z"], "D")),
    "lists in cells": lambda d: d.assign(wood=[[wood] for wood in d["wood"]], x=[{"x": x} for x in d["x"]]),
    "the largest integers": lambda d: d.assign(x=2**63 - 1 - d["day"] * 10**16, visits=d["visits"] * 10**17),
    **{f"units of {size:g}": lambda d, size=size: scaled(d, size) for size in (1e-300, 1e-100, 1e100, 1e200, 1e307)},
}

# Too slow for every run.
LARGE = {"10,000 levels": many_levels("wood"), "10,000 classes": many_levels("grade")}

# The same table, held differently.
EQUIVALENT = {
    "nullable types": lambda d: d.convert_dtypes(),
    "Arrow types": lambda d: pa.Table.from_pandas(d).to_pandas(types_mapper=pd.ArrowDtype),
    "objects": lambda d: d.astype(object),
    "decimals": lambda d: d.assign(x=d["x"].map(decimal.Decimal), amount=d["amount"].map(decimal.Decimal)),
    "small integers": lambda d: d.astype({"visits": "uint8", "shop": "int8", "day": "uint8"}),
    "sparse columns": lambda d: d.astype(dict.fromkeys(NUMBERS, "Sparse[float]")),
    "categoricals": lambda d: d.astype(dict.fromkeys(LABELS, "category")),
    "a repeated index": lambda d: d.set_axis(d.index[::-1] // 3),
    "an index of two levels": lambda d: d.set_index(["wood", "shop"], drop=False),
}
