import itertools

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from ogive.data.partitions import frames

ROWS = 3000


@pytest.fixture(scope="session")
def table():
    """Rows with gaps, a large origin, stray spellings, and levels that only the first or the last few have."""
    random = np.random.default_rng(3)
    data = pd.DataFrame(
        {
            "x": random.normal(size=ROWS) + 1e6,
            "z": random.gamma(2, size=ROWS),
            "w": random.uniform(0.1, 2, ROWS),
            "k": random.integers(1, 4, ROWS),
            "shop": random.choice(["north", "south", "west"], ROWS),
            "unit": np.arange(ROWS) // 35,
        }
    )
    data.loc[:39, "k"], data.loc[40:70, "shop"], data.loc[ROWS - 60 :, "shop"] = 9, "North ", "east"
    data["y"] = data.x - 1e6 + data.z + (data.shop == "west") + random.normal(size=ROWS) * data.w
    data["visits"] = random.poisson(data.w * np.exp(0.2 * data.z))
    data["bought"] = np.where(random.logistic(size=ROWS) + data.y / 3 > 0.7, "yes", "no")
    data["grade"] = np.array(["a", "b", "c"])[np.digitize(data.y / 4 + random.logistic(size=ROWS), [0, 1.2])]
    data.loc[random.random(ROWS) < 0.05, "z"] = np.nan
    data.loc[random.random(ROWS) < 0.02, "shop"] = None
    data.loc[900:904, "y"] = np.nan
    return data


@pytest.fixture(scope="session")
def cut_up():
    """Uneven partitions. By default two are empty, one has a single row, and one has no usable row."""

    def cut(data, ends=(0, 0, 100, 101, 900, 905, 905, 2200)):
        pieces = [data.iloc[start:end] for start, end in itertools.pairwise([*ends, len(data)])]
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_delayed([dask.delayed(piece) for piece in pieces], meta=data.iloc[:0], verify_meta=False)

    return cut


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    """So that no answer can be right merely because the sample for checks is the whole table."""
    monkeypatch.setattr(frames, "MOST_ROWS_EXAMINED", 400)
