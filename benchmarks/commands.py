"""Commands as whole processes, beside the short script that does the same."""

import shlex
import tempfile
from pathlib import Path

import ogive as og
from benchmarks import tables
from benchmarks.harness import Entries, benchmark, peer
from benchmarks.main_job import COMMAND, process

READ = "import sys, pandas as pd; d = pd.read_csv(sys.argv[1])\n"
DESCRIBE = "print(d.describe(include='all'))"
TEST = "from scipy import stats; print(stats.pearsonr(d.x0, d.y))"
FIT = "import statsmodels.formula.api as smf; print(smf.ols('y ~ ' + '+'.join(d.columns[:-1]), d).fit().summary())"
PREDICT = "import joblib; d.assign(prediction=joblib.load(sys.argv[2]).predict(d)).to_csv(sys.argv[3], index=False)"


def written(folder: str, n: int) -> Path:
    tables.mixed(n, 12, classes=0, seed=3).round(4).to_csv(file := Path(folder, "table.csv"), index=False)
    return file


@benchmark(
    "command-fit", "ogive fit on 100 x 12", "peak MB", None, words="fit --target y", script=FIT, by="statsmodels"
)
@benchmark("command-test", "ogive test on 100 x 12", "peak MB", None, words="test x0 y", script=TEST, by="scipy")
@benchmark(
    "command-describe", "ogive describe on 100 x 12", "peak MB", None, words="describe", script=DESCRIBE, by="pandas"
)
def command(words: str, script: str, by: str) -> Entries:
    name, *options = shlex.split(words)
    with tempfile.TemporaryDirectory() as folder:
        file = written(folder, 100)
        yield "ogive", lambda: process(COMMAND, name, file, *options)
        yield f"{by} script", lambda: peer(by) and process(READ + script, file)


@benchmark("command-predict-million", "ogive predict, lm, 1,000,000 x 12", "peak MB", 2, n=1_000_000)
@benchmark("command-predict-one", "ogive predict, lm, one row of 12", "peak MB", 2, n=1)
def predict(n: int) -> Entries:
    data, runs = tables.mixed(3000, 12, classes=0), 3 if n == 1 else 1
    with tempfile.TemporaryDirectory() as folder:
        file, ours, theirs, out = written(folder, n), *(Path(folder, name) for name in ("m.ogive", "m.pkl", "out.csv"))
        og.lm("y ~ .", data, missing="impute").save(ours)

        def script():
            x, y = tables.split(data)
            peer("joblib").dump(tables.pipeline(x, peer("sklearn.linear_model").LinearRegression()).fit(x, y), theirs)
            return process(READ + PREDICT, file, theirs, out, runs=runs)

        yield "ogive", lambda: process(COMMAND, "predict", ours, file, "--out", out, runs=runs)
        yield "scikit-learn script", script
