"""The data sets and R's answers that the tests share."""

import functools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ogive as og

TESTS = Path(__file__).parent
FOLDERS = (TESTS / "datasets", Path(og.__file__).parent / "examples")
NIST = TESTS.parent.parent / "shared" / "data" / "nist"


def path_of(name):
    return next(path for folder in FOLDERS for path in folder.glob(f"{name}.csv*"))


def dataset(name):
    """A data set as R read it for the reference values, without going through ogive's reader."""
    return pd.read_csv(path_of(name), keep_default_na=False, na_values=[""])


def nist(name):
    if not NIST.is_dir():
        pytest.skip("NIST's data sets are not distributed with the project (expected in ../shared/data/nist)")
    return pd.read_csv(NIST / f"{name}.csv", engine="pyarrow")  # It rounds correctly.


@functools.cache
def cases(topic):
    return json.loads((TESTS / "reference" / f"{topic}.json").read_text(encoding="utf-8"))["cases"]


def reference(topic, case):
    return cases(topic)[case]["values"]


def matrix(value):
    """An R matrix from the reference files, as a frame."""
    return pd.DataFrame(np.array(value["values"], float), index=value.get("rows"), columns=value.get("columns"))


def status(result, name):
    return next(check.status for check in result.checks if check.name == name)
