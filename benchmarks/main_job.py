"""Start-up, reading, `analyze` and `predict`, with the peak memory of whole processes."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import ogive as og
from benchmarks import tables
from benchmarks.harness import Entries, Timing, benchmark, peer, timed

# Reads the peak of this process alone: a child's `ru_maxrss` starts from its parent's.
PEAK = "import atexit; atexit.register(lambda: print(next(l for l in open('/proc/self/status') if 'VmHWM' in l)))\n"
COMMAND = "from ogive.cli.main import main; main()"


def process(code: str, *arguments: object, runs: int = 3, environment: dict[str, str] | None = None) -> Timing:
    """The least seconds of a whole Python process, with its peak memory in MB (Linux only)."""
    compileall.compile_dir(Path(og.__file__).parent, quiet=1)  # As pip does on installing, and did for the peers.
    found = []
    for _ in range(runs):
        start, command = time.perf_counter(), [sys.executable, "-c", PEAK + code, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | (environment or {}))
        found.append((time.perf_counter() - start, int(done.stdout.split()[-2]) / 1024))
    return Timing(*min(found))


@benchmark("help", "ogive --help", "peak MB", 0.5, code=COMMAND)
@benchmark("import", "import ogive", "peak MB", 0.3, code="import ogive")
def start_up(code: str) -> Entries:
    yield "ogive", lambda: process(code, "--help")


@benchmark("analyze-1m", "the command on 1,000,000 x 20, mixed", "peak MB", 180, n=1_000_000, p=20)
@benchmark("analyze-100k", "the command on 100,000 x 50, mixed", "peak MB", 60, n=100_000, p=50)
@benchmark("analyze-first", "the command on 500 x 12, compiling", "peak MB", 45, n=500, p=12, cold=True)
@benchmark("analyze", "the command on 500 x 12, mixed", "peak MB", 8, n=500, p=12)
def analyze(n: int, p: int, cold: bool = False) -> Entries:
    with tempfile.TemporaryDirectory() as folder:
        tables.mixed(n, p).to_csv(file := Path(folder, "table.csv"), index=False, float_format="%.5g")
        caches = {"NUMBA_CACHE_DIR": f"{folder}/numba", "MPLCONFIGDIR": f"{folder}/fonts"} if cold else {}
        arguments = ("analyze", file, "--target", "y", "--out", folder)
        yield ("ogive", lambda: process(COMMAND, *arguments, runs=1 if cold or n > 500 else 3, environment=caches))


@benchmark(
    "memory-forest",
    "100 trees on 500,000 x 20 (80 MB)",
    "peak MB",
    60,
    n=500_000,
    p=20,
    call="forest",
    more="trees=100",
)
@benchmark("memory-lasso", "1,000,000 x 200 (1,600 MB)", "peak MB", 60, n=1_000_000, p=200, call="lasso", more="")
@benchmark("memory-lm", "10,000,000 x 20 (1,600 MB)", "peak MB", 60, n=10_000_000, p=20, call="lm", more="")
def memory(n: int, p: int, call: str, more: str) -> Entries:
    """Ten times the rows of the timed fits. The seconds include making the table."""
    table = f"x = np.random.default_rng(0).normal(size=({p + 1}, {n})); x[0] += x[1] * x[2] + x[3]"
    code = f"import numpy as np, pandas as pd, ogive as og; {table}; d = pd.DataFrame(x.T, copy=False).add_prefix('x')"
    yield "ogive", lambda: process(f"{code}; og.{call}('x0 ~ .', d, {more})", runs=1)


def orders(n: int, p: int) -> pd.DataFrame:
    """Dates, codes with leading zeros, quoted text, amounts with gaps, and `p` columns of counts."""
    generator = np.random.default_rng(0)
    return (
        pd.DataFrame(generator.poisson(30, (n, p)))
        .add_prefix("n")
        .assign(
            day=np.datetime64("2015-01-01") + generator.integers(3000, size=n),
            zip=generator.choice([f"{code:05}" for code in range(0, 99_999, 7)], n),
            town=generator.choice([f"Town {code}, County {code % 40}" for code in range(2000)], n),
            amount=np.where(generator.random(n) < 0.05, np.nan, generator.gamma(2, 30, n).round(2)),
        )
    )


@benchmark("read-orders", "a clean 100 MB CSV with dates and codes", "rows", 1, n=1_600_000, p=6, make=orders)
@benchmark("read-wide", "a clean CSV of 500 x 7,000", "rows", 1, n=500, p=7000, make=tables.bent)
@benchmark("read", "a clean 100 MB CSV, mixed", "rows", 1, n=330_000, p=20, make=tables.mixed)
def read(n: int, p: int, make) -> Entries:
    with tempfile.TemporaryDirectory() as folder:
        make(n, p).to_csv(file := Path(folder, "table.csv"), index=False)
        yield "ogive", timed(lambda: og.read(file), len)
        yield "pandas", timed(lambda: pd.read_csv(file), len)


@benchmark("predict-million", "logistic, 1,000,000 x 20, mixed", "mean probability", 2, n=1_000_000)
@benchmark("predict-one", "logistic, one row of 20, mixed", "probability", 2, n=1)
def predict(n: int) -> Entries:
    data, new = tables.mixed(5000, 20), tables.mixed(n, 20, seed=5).drop(columns="y")
    x, y = tables.split(data)

    def predicting(model):
        return timed(lambda: model.predict_proba(new), lambda got: np.asarray(got)[:, 1].mean(), 50 if n == 1 else 1)()

    yield "ogive", lambda: predicting(og.logistic("y ~ .", data, missing="impute"))
    yield (
        "scikit-learn",
        lambda: predicting(tables.pipeline(x, peer("sklearn.linear_model").LogisticRegression(C=np.inf)).fit(x, y)),
    )
