import json
import subprocess
import sys

import pandas as pd
import pytest

import ogive as og

from support import dataset, path_of


@pytest.mark.parametrize(
    ("table", "step", "options", "target", "added"),
    [
        ("credit_data", 1, [], "Status", ["p_bad", "p_good"]),
        ("Hitters", 1, [], "Salary", ["lower", "upper"]),
        ("penguins", 1, [], "species", ["p_Adelie", "p_Chinstrap", "p_Gentoo"]),
        # Every family, on enough rows that each takes its route for large tables; then the whole file.
        ("diamonds", 5, [], "price", ["lower", "upper"]),
        ("diamonds", 1, ["--models", "lasso,tree"], "price", ["lower", "upper"]),
    ],
)
def test_the_main_job(run, tmp_path, table, step, options, target, added):
    file, data = path_of(table), dataset(table)[::step].reset_index(drop=True)
    if step > 1:
        data.to_csv(file := "some.csv", index=False)
    status, out, _ = run("analyze", file, "--target", target, "--out", "out", *options)
    assert (status, out.split()[:2]) == (0, ["Predicting", target])
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"report.html", "model.ogive", "analysis.json"}
    assert json.loads((tmp_path / "out/analysis.json").read_text())["chosen"] != "baseline"

    assert run("predict", "out/model.ogive", file, "--out", "scored.csv")[0] == 0
    scored = pd.read_csv("scored.csv")
    assert list(scored.columns) == [*data.columns, "prediction", *added, "notes"]
    pd.testing.assert_frame_equal(scored[data.columns], data)
    pd.testing.assert_series_equal(scored["prediction"], og.load("out/model.ogive").predict(data))


def test_predict_echoes_cells_notes_what_is_new_and_defuses_formulas(run, tmp_path):
    assert (
        json.loads(run("analyze", "example:penguins", "--target", "body_mass_g", "--models", "lasso", "--json")[1])["n"]
        == 342
    )
    new = dataset("penguins")[:3].assign(island=["Dream ", "Atlantis", "Dream"], bill_length_mm=[40, 40, 400])
    new.assign(zip=["01234", "-1.50", '=cmd|"x"'], prediction=1).to_csv("new.csv", index=False)

    status, out, err = run("predict", "out/model.ogive", "new.csv")
    (tmp_path / "scored.csv").write_text(out)
    scored = pd.read_csv("scored.csv", dtype=str, keep_default_na=False)

    assert status == 0
    assert scored["zip"].tolist() == ["01234", "-1.50", '\'=cmd|"x"']
    assert scored["notes"].tolist() == [
        "",
        "island has the unseen level 'Atlantis', treated as missing",
        "bill_length_mm is outside the training range (32.1 to 59.6)",
    ]
    assert "'prediction_2'" in err
    assert len(json.loads(run("predict", "out/model.ogive", "new.csv", "--json")[1])) == 3


def test_a_file_with_a_stray_word_is_scored_as_it_was_analysed(run):
    data = dataset("penguins").astype({"bill_length_mm": object})
    data.loc[5, "bill_length_mm"] = "broken"
    data.to_csv("stray.csv", index=False, sep=";")

    assert "broken" in run("analyze", "stray.csv", "--target", "sex", "--models", "lasso")[1]
    status, out, err = run("predict", "out/model.ogive", "stray.csv")
    assert (status, len(out.splitlines()), "broken" in err) == (0, 345, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("analyze absent.csv --target y", "absent.csv"),
        ("analyze empty.csv --target y", "empty"),
        ("analyze good.csv --target hieght", "Did you mean 'height'?"),
        ("analyze good.csv --target same", "nothing to predict"),
        ("analyze good.csv --target height --ignore x", "No column is left"),
        ("analyze good.csv --target height --metric auc", "'rmse'"),
        ("analyze good.csv --target height --models lasoo", "Did you mean 'lasso'?"),
        ("analyze good.csv --target height --threads 0", "threads"),
        ("analyze good.csv --target height --out good.csv", "not a folder"),
        ("analyze few.csv --target height", "Too few rows"),
        ("predict out/model.ogive good.csv --out scored.csv", "damaged"),
        ("predict absent.ogive good.csv --out scored.csv", "absent.ogive"),
        ("predict good.ogive few.csv --out few.csv", "overwrite an input"),
        ("predict good.ogive other.csv --out scored.csv", "needs 'x'"),
        ("predict good.csv good.ogive", "must be a table"),
        ("explain good.ogive good.csv --row 21", "--row 21 cannot be used"),
        ("explain good.ogive good.csv --row 1 --new few.csv --out few.csv", "overwrite an input"),
        ("explain good.ogive good.csv --width 2", "--width does not apply"),
        ("impute good.csv --out ./good.csv", "overwrite an input"),
        ("fit good.csv", "--target"),
        ("fit good.csv --targt height", "--target"),
        ("fit good.csv --target height --trees 5", "give --model forest"),
        ("fit good.csv --target height --model knn --k many", "--k 'many' cannot be read"),
        ("fit good.csv --target height --model knn --k 0 --out out", "--k 0 cannot be used"),
        ("fit good.csv 'height ~ x' --ignore same", "--ignore does not apply"),
        ("describe good.csv --out scored.csv --out notes.docx", "cannot write a .docx"),
        ("describe good.csv --json --out -", "both need standard output"),
        ("describe good.csv --columns hieght", "Did you mean 'height'?"),
        ("test good.csv x height --mu 2", "no use for --mu"),
        ("cluster good.csv --covariance full", "--covariance does not apply"),
        ("rules good.ogive", "holds a saved lm"),
        ("define pvalu", "Did you mean 'p-value'?"),
        ("nonsense", "No such command"),
    ],
)
def test_bad_input_gives_one_message_and_leaves_earlier_outputs_whole(run, tmp_path, arguments, message):
    good = pd.DataFrame({"x": [k * k % 7 for k in range(20)], "height": [k % 9 + 0.5 for k in range(20)], "same": 1})
    for name, frame in {"good": good, "few": good[:4], "other": good[["height", "same"]]}.items():
        frame.to_csv(f"{name}.csv", index=False)
    og.lm("height ~ x", good).save("good.ogive")
    (tmp_path / "empty.csv").touch()
    (tmp_path / "out").mkdir()
    for name in ("out/model.ogive", "out/report.html", "scored.csv"):
        (tmp_path / name).write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    status, out, err = run(arguments)

    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        (
            "from ogive.cli.main import run; run(['--help']); run(['fit', '-h']); run(['define', 'AUC'])",
            {"numpy", "pandas", "rich"},
        ),
        (
            "import ogive as og; str(og.lm('body_mass_g ~ sex', og.example('penguins')))",
            {"numba", "matplotlib", "scipy.stats"},
        ),
    ],
)
def test_start_up_imports_nothing_that_it_does_not_need(code, unwanted):
    loaded = subprocess.run(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], capture_output=True, text=True, check=True
    )
    assert not unwanted & set(loaded.stdout.splitlines()[-1].split())


def test_costs_set_the_threshold_of_the_saved_model(run):
    asked = ("analyze", "example:penguins", "--target", "sex", "--event", "male", "--models", "lasso", "--na", "-9")
    status, out, _ = run(*asked, "--costs", "fp=1, fn=4")
    assert (status, out.split()[-3:]) == (0, ["NEW.csv", "--na", "-9"])

    run("predict", "out/model.ogive", "example:penguins", "--out", "scored.csv")
    scored = pd.read_csv("scored.csv")
    assert scored["p_male"].between(0.2, 0.5).any()
    assert ((scored["prediction"] == "male") == (scored["p_male"] >= 0.2)).all()
    for costs in ("5", "fp=1,fp=2", "fp=1,miss=2", "fp=1,fn=nan"):
        status, _, error = run(*asked, "--costs", costs)
        assert (status, error.count("\n")) == (2, 1)
