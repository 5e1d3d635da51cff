"""Files of other sorts than a large, clean CSV, each beside the pandas call that is told what the file is."""

import functools
import tempfile
from pathlib import Path

import pandas as pd

import ogive as og
from benchmarks.everyday import survey
from benchmarks.harness import Entries, benchmark, timed

EUROPEAN = {"sep": ";", "decimal": ","}
LINES = {"orient": "records", "lines": True}
# Each file's name, what writes it, and what reads it.
FORMS = {
    "csv": ("t.csv", functools.partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "comma": (
        "t.csv",
        functools.partial(pd.DataFrame.to_csv, index=False, **EUROPEAN),
        functools.partial(pd.read_csv, **EUROPEAN),
    ),
    "json": ("t.jsonl", functools.partial(pd.DataFrame.to_json, **LINES), functools.partial(pd.read_json, **LINES)),
    "xlsx": (
        "t.xlsx",
        functools.partial(pd.DataFrame.to_excel, index=False),
        functools.partial(pd.read_excel, engine="calamine"),
    ),
}


@benchmark("read-xlsx", "a workbook of 10,000 rows", "rows", None, n=10_000, form="xlsx")
@benchmark("read-json", "JSON Lines of 100,000 rows", "rows", None, n=100_000, form="json")
@benchmark("read-comma", "200,000 rows with decimal commas", "rows", None, n=200_000, form="comma")
@benchmark("read-100", "a CSV of 100 rows", "rows", None, n=100, form="csv")
def read(n: int, form: str) -> Entries:
    name, write, theirs = FORMS[form]
    with tempfile.TemporaryDirectory() as folder:
        write(survey(n), file := Path(folder, name))
        repeat = 10 if n <= 100 else 1
        yield "ogive", timed(lambda: og.read(file), len, repeat)
        yield "pandas", timed(lambda: theirs(file), len, repeat)
