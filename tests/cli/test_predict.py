"""`predict` on every kind of saved file, in batches, and when it is stopped."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import ogive as og
from ogive.cli import scored
from ogive.cli.jobs import predict

from support import dataset, path_of


@pytest.fixture
def batches(monkeypatch):
    """Makes the batches small, and lists the size of each one written."""
    sizes, write = [], scored._write_batch
    monkeypatch.setattr(predict, "BATCH_BYTES", 2000)
    monkeypatch.setattr(scored, "_write_batch", lambda t, *a, **k: (sizes.append(len(t)), write(t, *a, **k)))
    return sizes


@pytest.mark.parametrize(
    ("fit", "apply"),
    [
        (lambda d: og.lm("body_mass_g ~ .", d), lambda m, d: m.predict(d, interval="prediction")),
        (lambda d: og.pca(d, 2), lambda m, d: m.transform(d)),
        (lambda d: og.kmeans(d, 3), lambda m, d: m.predict(d).to_frame()),
        (lambda d: og.mixture(d, k=2, covariance="diagonal"), lambda m, d: m.predict_proba(d).add_prefix("p_")),
        (lambda d: og.impute(d, method="median"), lambda m, d: m.transform(d).select_dtypes("number")),
        (
            lambda d: og.recommender(d, user="year", item="island", rating="body_mass_g", factors=1, penalty=1),
            lambda m, d: m.predict(d).to_frame(),
        ),
    ],
)
def test_batches_give_what_the_library_gives_for_the_whole_table(run, batches, fit, apply):
    data = dataset("penguins")
    (found := fit(data)).save("saved.ogive")
    assert run("predict saved.ogive example:penguins --out rows.csv")[0] == 0
    rows, expected = pd.read_csv("rows.csv"), apply(found, data).astype(float)
    assert len(batches) > 3
    np.testing.assert_allclose(rows[expected.columns], expected, rtol=1e-9, atol=1e-12)
    assert rows["species"].tolist() == data["species"].tolist()
    assert len(json.loads(run("predict saved.ogive example:penguins --json")[1])) == len(data)


def test_rules_suggest_an_item_for_each_basket_however_its_rows_are_spread(run):
    baskets = pd.DataFrame({"b": [1, 2, 3, 4, 1, 2, 4], "i": ["tea", "tea", "tea", "ale", "jam", "jam", "pie"]})
    baskets.to_csv("baskets.csv", index=False)
    assert run("rules baskets.csv --basket b --item i --support 0.5 --confidence 0.5 --out r.ogive")[0] == 0
    assert run("predict r.ogive baskets.csv")[1] == "b,prediction\n1,\n2,\n3,jam\n4,\n"
    assert json.loads(run("rules r.ogive --with tea --json")[1])["items"][0]["item"] == "jam"


def test_a_failure_in_a_late_batch_leaves_the_earlier_output(run, batches):
    data = dataset("penguins")
    og.lm("body_mass_g ~ island", data).save("m.ogive")
    data.assign(island=[*data["island"][:-1], "Atlantis"]).to_csv("new.csv", index=False)
    Path("rows.csv").write_text("earlier")

    status, _, err = run("predict m.ogive new.csv --out rows.csv")
    assert (status, bool(batches), "--unseen missing" in err) == (2, True, True)
    assert sorted(path.name for path in Path().iterdir()) == ["m.ogive", "new.csv", "rows.csv"]
    assert Path("rows.csv").read_text() == "earlier"
    assert "1 row: island has the unseen level" in run("predict m.ogive new.csv --out rows.csv --unseen missing")[1]


def test_ctrl_c_is_quiet_and_leaves_nothing(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    og.lm("mpg ~ wt", dataset("mtcars")).save("m.ogive")
    monkeypatch.setattr(scored, "_write_batch", interrupt)
    assert run("predict m.ogive @mtcars --out rows.csv") == (130, "", "")
    assert [path.name for path in Path().iterdir()] == ["m.ogive"]


def test_a_decomposition_of_a_matrix_is_refused(run):
    og.svd([[1, 2], [3, 5]]).save("s.ogive")
    status, _, err = run("predict s.ogive @mtcars")
    assert (status, "one matrix" in err) == (2, True)


def test_a_file_without_rows_gives_names_alone(run, monkeypatch):
    og.lm("mpg ~ wt", dataset("mtcars")).save("m.ogive")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"wt,hp\n")))
    assert run("predict m.ogive -")[:2] == (0, "wt,hp,prediction,lower,upper,notes\n")


def test_a_closed_pipe_is_quiet(tmp_path):
    og.lm("mpg ~ wt", dataset("mtcars")).save(tmp_path / "m.ogive")
    command = [sys.executable, "-c", "from ogive.cli.main import main; main()", "predict", tmp_path / "m.ogive", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        process.stdin.write(path_of("mtcars").read_bytes())
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize("cell", ["=1", "+A1", "@x", "-A1", "-1-1", " -x", "\t1", "-1+1"])
def test_a_formula_among_plain_numbers_is_made_text(cell):
    written = io.BytesIO()
    scored.write_csv([pa.table({"x": ["cut,off", "-1.5", None, cell, "2"]}).slice(1)], written)

    assert written.getvalue().decode().split("\n") == ["x", "-1.5", "", f"'{cell}", "2", ""]
