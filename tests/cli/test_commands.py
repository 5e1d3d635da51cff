"""Each command gives what the library gives, and its help is true."""

import inspect
import io
import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.cli.applying import STRUCTURES
from ogive.cli.commands.inference import TESTS
from ogive.cli.declaring import DECLARED
from ogive.cli.main import COMMANDS
from ogive.inference.hypothesis import auto
from ogive.models.lineup import LINEUP as MODELS
from ogive.unsupervised.lineup import LINEUP

from support import TESTS as TESTS_FOLDER
from support import dataset, path_of


def keywords(function):
    return {name for name, p in inspect.signature(function).parameters.items() if p.kind is p.KEYWORD_ONLY}


def typed(run, line):
    if line.startswith("printf"):
        _, text, _, name = shlex.split(line)
        Path(name).write_text(text.replace(r"\n", "\n"))
    else:
        status, out, _ = run(line.removeprefix("ogive "))
        assert (line, status, bool(out)) == (line, 0, True)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_the_examples_in_the_help_run_as_printed(run, command):
    status, text, _ = run(command.name, "--help")
    examples = [line.strip() for line in text.partition("Examples:\n")[2].partition("\n\n")[0].splitlines()]
    assert (status, bool(examples), "--json" in text) == (0, True, True)
    assert command.name == "define" or all(f"--{name}" in text for name in keywords(og.read))
    for example in examples:
        typed(run, example)


def test_the_examples_in_the_manual_run(run):
    page = (TESTS_FOLDER.parent / "docs/command-line.md").read_text(encoding="utf-8")
    for name in ("sleep", "AirPassengers"):
        Path(f"{name}.csv").write_bytes(path_of(name).read_bytes())
    lines = "".join(re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL)).splitlines()
    assert len(lines) > 5
    for line in lines:
        typed(run, line.partition(" #")[0])


def test_every_option_of_the_library_has_a_flag():
    calls = {
        "fit": MODELS,
        "cluster": ["kmeans", "mixture"],
        "test": ["auto_test"],
        "recommend": ["recommender"],
    }
    calls |= {name: [name] for name in ("describe", "pca", "impute", "rules", "backtest")}
    for command, names in calls.items():
        assert set().union(*(keywords(getattr(og, name)) for name in names)) <= DECLARED[command].keys()
    assert TESTS.split() == [*auto.TESTS, "permutation"]
    assert STRUCTURES.keys() == LINEUP.keys() - {"svd", "eigen"}


def airline(data):
    lagged = og.lagged(data, "passengers", [1, 12], time="month", horizon=1)
    return og.backtest(og.lm("passengers ~ .", lagged, time="month"), step=12)


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("describe @iris --by Species --ddof 0", lambda d: og.describe(d, "Species", ddof=0)),
        ("describe @mtcars --pairs --columns mpg,wt", lambda d: og.associate(d, "mpg", "wt")),
        ("test @ToothGrowth supp len --alpha 0.1", lambda d: og.auto_test(d, "len", "supp", alpha=0.1)),
        (
            "test @ToothGrowth supp len --test permutation --resamples 99 --seed 3",
            lambda d: og.permutation_test("len ~ supp", d, resamples=99, seed=3),
        ),
        ("fit @mtcars 'mpg ~ log(wt)' --robust HC3", lambda d: og.lm("mpg ~ log(wt)", d, robust="HC3")),
        ("fit @mtcars --target am --columns wt --firth", lambda d: og.logistic("am ~ wt", d, firth=True)),
        ("fit @warpbreaks --target breaks --family poisson", lambda d: og.glm("breaks ~ .", d, family="poisson")),
        (
            "fit @iris --target Species --model lda --priors equal --ignore Sepal.Width",
            lambda d: og.lda("Species ~ . - Sepal.Width", d, priors="equal"),
        ),
        (
            "fit @mtcars 'mpg ~ wt + hp' --model elastic-net --mix 0.2 --penalty 0.1,1 --folds 4 --no-standardize",
            lambda d: og.elastic_net("mpg ~ wt + hp", d, mix=0.2, penalty=[0.1, 1], folds=4, standardize=False),
        ),
        ("backtest @AirPassengers --target passengers --time month --lags 1,12 --step 12", airline),
        ("pca @iris --components 0.9 --no-standardize", lambda d: og.pca(d, 0.9, standardize=False)),
        ("cluster @faithful --k 2..3 --seed 2", lambda d: og.kmeans(d, [2, 3], seed=2)),
        (
            "impute @airquality --method median --ignore Day",
            lambda d: og.impute(d.drop(columns="Day"), method="median"),
        ),
        ("rules @warpbreaks --ignore breaks --support 0.1", lambda d: og.rules(d[["wool", "tension"]], support=0.1)),
    ],
)
def test_json_is_the_librarys_answer_and_nothing_else(run, line, call):
    status, out, _ = run(f"{line} --json")
    assert (status, json.loads(out)) == (0, call(og.read(path_of(line.split()[1][1:]))).to_dict())


@pytest.mark.parametrize("model", MODELS)
def test_fit_reaches_every_family(run, model):
    quick = {"forest": "--trees 20", "svm": "--cost 1 --gamma 0.5", "knn": "--k 3"}.get(model, "")
    target = "mpg" if model == "lm" else "vs"
    status, out, _ = run(f"fit @mtcars --target {target} --columns wt,drat --model {model} {quick} --out m.ogive")
    assert (status, og.load("m.ogive").formula) == (0, f"{target} ~ wt + drat")
    for remedy in re.findall(r"> ogive (.*)", out):
        assert run(remedy)[0] == 0
    assert run("predict m.ogive @mtcars --out scored.csv")[0] == 0
    expected = og.load("m.ogive").predict(dataset("mtcars"))
    np.testing.assert_allclose(pd.read_csv("scored.csv")["prediction"], expected.astype(float), rtol=1e-12)


def test_a_remedy_is_a_command_that_reads_the_file_the_same_way(run):
    dataset("mtcars").to_csv("my cars.csv", sep=";", decimal=",", index=False)
    out = run("fit 'my cars.csv' 'mpg ~ wt + hp' --decimal ,")[1]
    remedy = re.search(r"> ogive (fit 'my cars.csv' .* --decimal ,)", out)[1]
    assert "failed" in out
    assert "failed" not in run(remedy)[1]


def test_a_note_on_na_names_the_flag_that_keeps_it(run):
    Path("sales.csv").write_text("region,y\n" + "NA,1\nEU,2\nAsia,4\nAfrica,3\n" * 5)
    assert "give --keep-na." in run("describe sales.csv")[2]
    status, out, err = run("fit sales.csv --target y --task regression --keep-na --out m.ogive")
    assert (status, err, out.split()[-1], og.load("m.ogive").n) == (0, "", "--keep-na", 20)
    assert run("describe sales.csv --keep-na --na x")[0] == 2


def test_explain_counts_rows_from_one_and_chooses_its_method(run):
    cars = dataset("mtcars")
    model = og.lm("mpg ~ wt + hp", cars)
    model.save("m.ogive")
    assert run("explain m.ogive @mtcars --method shap --out all.csv")[0] == 0
    third = model.coef["wt"] * (cars["wt"][2] - cars["wt"].mean())
    assert pd.read_csv("all.csv", index_col="row").loc[3, "wt"] == pytest.approx(third)
    assert f"{third:.2f}" in run("explain m.ogive @mtcars --row 3")[1]
    asked = {"": "Permutation", "--row 3 --method lime": "LIME", "--column wt": "Partial"}
    for options, method in asked.items():
        assert json.loads(run(f"explain m.ogive @mtcars {options} --json")[1])["method"].startswith(method)


def test_recommend_lists_what_the_library_lists(run):
    rng, films = np.random.default_rng(0), ["Matrix, The", "Fargo", "Up", "Heat", "Big", "Jaws"]
    table = pd.DataFrame([(u, f, rng.integers(1, 6)) for u in range(30) for f in rng.choice(films, 3, False)])
    table.set_axis(["user", "item", "stars"], axis=1).to_csv("seen.csv", index=False)
    assert run("recommend seen.csv --rating stars --factors 2 --penalty 1 --out r.ogive")[0] == 0
    found = og.recommender("seen.csv", rating="stars", factors=2, penalty=1)
    asked = {
        "--for 7": found.recommend(7, 2),
        "--rated 'Matrix, The=5,Up=1'": found.recommend({"Matrix, The": 5, "Up": 1}, 2),
        "--with Up --with Big": found.recommend(["Up", "Big"], 2),
        "--like Heat": found.similar("Heat", 2),
    }
    for options, expected in asked.items():
        assert json.loads(run(f"recommend r.ogive {options} --top 2 --json")[1])["items"] == expected.to_dict("records")


def test_a_model_of_a_target_neither_uses_nor_needs_an_id(run):
    cars = dataset("mtcars")[["mpg", "wt"]]
    cars.assign(name=[f"car{k}" for k in range(32)]).to_csv("cars.csv", index=False)
    assert "Left out 'name'" in run("fit cars.csv --target mpg --out m.ogive")[2]
    np.testing.assert_allclose(og.load("m.ogive").predict(cars), og.lm("mpg ~ wt", cars).fitted)


def test_a_folder_gets_one_file_of_each_kind(run):
    status, out, _ = run("pca @iris --components 2 --working --out found --out plot.svg")
    names = {"report.html", "plot.png", "result.json", "scores.csv", "pca.ogive"}
    assert (status, {path.name for path in Path("found").iterdir()}) == (0, names)
    assert "Working" in out
    assert "data:image/svg+xml" in Path("found/report.html").read_text(encoding="utf-8")
    assert Path("found/plot.png").read_bytes().startswith(b"\x89PNG")
    np.testing.assert_allclose(pd.read_csv("found/scores.csv")[["PC1", "PC2"]], og.pca(dataset("iris"), 2).scores)


def test_users_text_stays_text_in_the_terminal_the_page_and_the_csv(run):
    levels = ["=1+1", "<script>x</script>", "\x1b[31mred"]
    pd.DataFrame({"y": np.arange(300) % 7, "@g": np.repeat(levels, [149, 149, 2])}).to_csv("odd.csv", index=False)
    status, out, _ = run("describe odd.csv --by=@g --out page.html --out table.csv")
    assert (status, "\x1b" in out) == (0, False)
    assert "<script>" not in Path("page.html").read_text(encoding="utf-8")
    cells = pd.read_csv("table.csv", header=None, dtype=str).stack().dropna()
    assert "'=1+1" in set(cells)
    assert not cells.str.match("[=@]").any()


def test_impute_pipes_a_table_that_reads_back_whatever_its_decimal_mark(run, monkeypatch):
    text = "x;y;code\n1,5;2,5;007\n2,5;;010\n3,5;4,25;007\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    status, out, err = run("impute - --method mean --out -")
    assert (status, out) == (0, "x,y,code\n1.5,2.5,007\n2.5,3.375,010\n3.5,4.25,007\n")
    assert "Imputation" in err


def test_a_file_redirected_to_standard_input_is_not_overwritten(run, monkeypatch):
    Path("in.csv").write_text("x,y\n1,2\n2,\n")
    with open("in.csv") as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert "overwrite an input" in run("impute - --out in.csv")[2]


@pytest.mark.parametrize("line", ["describe @iris", "fit @iris --target Sepal.Width", "test @iris Petal.Width Species"])
def test_a_narrow_terminal_loses_nothing(run, monkeypatch, line):
    wide = run(line)[1]
    monkeypatch.setenv("COLUMNS", "40")
    narrow = run(line)[1]
    assert max(len(row) for row in narrow.splitlines() if not row.lstrip().startswith(">")) <= 40
    assert set(re.findall(r"\d+\.\d+", narrow)) == set(re.findall(r"\d+\.\d+", wide))


def test_the_shell_can_complete_a_models_name(run, monkeypatch, capsys):
    for name, value in {
        "_OGIVE_COMPLETE": "complete_bash",
        "COMP_WORDS": "ogive fit x --model l",
        "COMP_CWORD": "4",
    }.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit):
        run("fit")
    assert capsys.readouterr().out.split() == ["lm", "logistic", "lasso", "lda"]
