"""Run by test_limits.py: asks for too much in every way, under a cap on memory, and prints what came of each."""

import gzip
import json
import os
import resource
import signal
import struct
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

import ogive as og
from ogive.data.reading import source

MOST_MORE_BYTES, MOST_CPU_SECONDS = 3 * 2**28, 10

random = np.random.default_rng(0)
WIDE = pd.DataFrame(random.normal(size=(80, 60))).add_prefix("x").assign(y=random.normal(size=80))
ids = np.arange(100_000)
LONG = pd.DataFrame({"y": random.normal(size=len(ids)), "x": ids % 977, "id": pd.Categorical(ids), "count": 10**9})
LONG = LONG.assign(a=pd.Categorical(ids % 1000), b=pd.Categorical(ids // 100), c=pd.Categorical(ids % 12_000))


def claiming(name, members):
    """A zip each of whose members says that it unpacks to almost 4 GiB."""
    with zipfile.ZipFile(name, "w") as bundle:
        for member in members:
            bundle.writestr(member, "{}")
    content = bytearray(Path(name).read_bytes())
    for start in [k for k in range(len(content)) if content.startswith(b"PK\1\2", k)]:
        struct.pack_into("<I", content, start + 24, 2**32 - 2)
    Path(name).write_bytes(content)
    return name


def endless_gzip():
    """A stream does not state its size, so the limit is lowered to one that is quick to reach."""
    Path("big.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2**20, 1) * 300)
    source.MAX_UNPACKED_BYTES = 2**25
    return og.read("big.csv.gz")


def names(joiner, count):
    return joiner.join(f"x{k}" for k in range(count))


CASES = {
    "formula length": lambda: og.lm("y ~ x0" + " + x0" * 400_000, WIDE),
    "formula depth": lambda: og.lm("y ~ " + "(" * 10**5 + "x0" + ")" * 10**5, WIDE),
    "formula depth in signs": lambda: og.lm("y ~ I(" + "-" * 10**5 + "x0)", WIDE),
    "formula depth in powers": lambda: og.lm("y ~ I(x0" + "^2" * 10**5 + ")", WIDE),
    "terms from a power": lambda: og.lm("y ~ .^60", WIDE),
    "terms from products": lambda: og.lm(f"y ~ {names(' * ', 60)}", WIDE),
    "degree": lambda: og.lm("y ~ poly(x0, 1e9)", WIDE),
    "design columns": lambda: og.lasso("y ~ a * b", LONG),
    "design cells": lambda: og.lasso("y ~ x + id", LONG),
    "coefficients": lambda: og.lm("y ~ c", LONG),
    "coefficients of a glm": lambda: og.glm("x ~ c", LONG, family="poisson"),
    "crossed factors": lambda: og.lasso(f"y ~ {names(' * ', 14)}", WIDE.round().astype(str).assign(y=WIDE.y)),
    "dense indicators": lambda: og.svm("y ~ c", LONG, kernel="linear", cost=1),
    "classes": lambda: og.forest("id ~ x", LONG),
    "frequencies": lambda: og.tree("y ~ x", LONG, frequency="count"),
    "model": lambda: og.load(claiming("big.ogive", ["manifest.json", *(f"{k}.npy" for k in range(5))])),
    "zip": lambda: og.read(claiming("big.xlsx", ["[Content_Types].xml", "xl/workbook.xml", "xl/worksheets/a.xml"])),
    "gzip": endless_gzip,
    "exact bootstrap": lambda: og.bootstrap(WIDE.y, "mean", exact=True),
    "exact ranks": lambda: og.wilcoxon_test(LONG.y, exact=True),
    "exact table": lambda: og.fisher_test([[10**10, 10**10], [10**10, 10**11]]),
    "every subset": lambda: og.best_subset("y ~ .", WIDE),
    "resamples": lambda: og.permutation_test(WIDE.x0, WIDE.x1, resamples=10**12),
    "table of counts": lambda: og.chi2_test(LONG.id, LONG.c),
    "itemsets": lambda: og.rules([list(map(str, range(60)))] * 10, support=0.5),
    "draws": lambda: og.Normal(0, 1).sample(10**12),
    "expression": lambda: og.taylor("x^9^9^9", mean=1, variance=1),
}


def out_of_time(*_):
    raise TimeoutError


def outcome(case):
    signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)
    try:
        case()
    except Exception as error:
        return [isinstance(error, og.OgiveError), f"{type(error).__name__}: {error}"]
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return [False, "It was not refused."]


if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # Each thread has its own working memory.
    og.rules([["a", "b"]] * 9 + [["a", "b", "c"]] * 9, support=0.1)  # Compiling is not part of a refusal's time.
    signal.signal(signal.SIGPROF, out_of_time)
    # Libraries reserve much that they never touch, so the cap is on what comes after them.
    cap = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize() + MOST_MORE_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    print(json.dumps({name: outcome(case) for name, case in CASES.items()}))
