"""Results, working and figures as a notebook shows them, and the example notebook run in a real kernel."""

import copy
import io
import pickle
import re

import matplotlib.image
import matplotlib.style
import nbformat
import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from nbclient import NotebookClient

import ogive as og
from ogive.core.working import call, show, step, symbol, total, value, words

from support import TESTS, dataset

TOUR = TESTS.parent / "docs" / "tour.ipynb"
UNRULY = r"a_b $x$ \href{u}{v} ^~ <b>50%</b> & #}{ \\ \end{aligned}"


def shown(thing):
    return DisplayFormatter().format(thing)[0]


def test_the_tour_runs_cleanly_and_is_stored_without_outputs(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(TOUR, 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)

    hurried = "from ogive.core import pool, progress; progress.PATIENCE = 0; _ = pool.run(abs, [1, 2], 'Counting')"
    notebook.cells.append(nbformat.v4.new_code_cell(hurried))

    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()

    assert [output.data for output in notebook.cells[-1].outputs] == [{}]  # A bar was shown, and is gone.
    for cell in cells:
        last = cell.source.splitlines()[-1]
        said = [each for each in cell.outputs if each.get("data") or each.get("text")]
        (output,) = [each for each in said if "is compiling" not in each.get("text", "")]  # No warning, and no bar.
        if last.startswith("print"):
            assert output.name == "stdout"
        else:
            kind = "image/png" if ".plot(" in last else "text/latex" if ".working(" in last else "text/html"
            assert set(output.data) == {"text/plain", kind}, last
    links = [link for cell in notebook.cells for link in re.findall(r"\]\((\S+\.md)\)", cell.source)]
    assert [link for link in links if not (TOUR.parent / link).exists()] == []


def test_working_is_text_that_shows_as_lines_or_typeset():
    test = og.t_test([1, 2, 4, 8])
    working, source = test.working(), test.working(latex=True)

    assert isinstance(working, str)
    assert shown(working)["text/plain"] == repr(working) == str(working)
    assert r"\frac" in shown(working)["text/latex"]
    assert shown(source) == {"text/plain": source}
    for twin in (copy.deepcopy(working), pickle.loads(pickle.dumps(working))):
        assert shown(twin) == shown(working)


def test_users_text_is_inert_in_typeset_working():
    typeset = shown(show([step(UNRULY, words(UNRULY) ** 2)], latex=False))["text/latex"]

    # MathJax acts on no escape within text, so no special character may stand there.
    assert not re.search(r"[\\^~#$%&_{<>]", "".join(re.findall(r"\\text\{([^}]*)\}", typeset)))
    bare = re.sub(r"\\[#$%&_{}]", "", typeset)
    commands = {"displaystyle", "begin", "end", "text", "quad", "backslash", "wedge", "sim"}
    assert set(re.findall(r"\\([a-z]+)", bare)) == commands
    assert [bare.count(mark) for mark in ("$", "&", "%", "#", "_", r"\end", "<b")] == [2, 2, 0, 0, 0, 1, 0]
    assert bare.count("{") == bare.count("}")


def test_a_long_sum_is_cut_only_outside_its_brackets():
    terms = [call("exp", words(f"column {k} + more") + 1) * (value(k) / (symbol("n") - 1)) for k in range(12)]
    chain = total(terms)

    rows = show([step("", chain)], latex=False).typeset.split(r" \\ ")

    assert len(rows) > 3
    assert all(row.count(r"\left") == row.count(r"\right") and row.count("{") == row.count("}") for row in rows)
    assert sum(row.count("exp") for row in rows) == 12


def test_html_is_inert_and_takes_its_colours_from_the_theme():
    birds = dataset("penguins").rename(columns={"sex": "<script>$x$"})
    html = shown(og.describe(birds))["text/html"]

    assert "<script>" not in html
    assert "&lt;script&gt;" in html
    assert "mathjax_ignore" in html
    assert not re.search(r"[{; ]color:", html)
    assert {len(digits) for digits in re.findall(r"background: #(\w+)", html)} <= {4, 8}  # Each has an alpha.


@pytest.mark.parametrize("style", ["dark_background", {"figure.facecolor": "none", "savefig.transparent": True}])
def test_a_figure_looks_the_same_under_a_dark_or_transparent_style(style):
    def picture():
        figure = og.shap(model, birds.head(1)).plot()
        return matplotlib.image.imread(io.BytesIO(shown(figure)["image/png"]))

    birds = dataset("penguins")
    model = og.lm("body_mass_g ~ sex + bill_depth_mm", birds)
    usual = picture()
    with matplotlib.style.context(style):
        styled = picture()

    assert (styled[..., 3] == 1).all()
    np.testing.assert_allclose(styled, usual, atol=0.2)  # Ink stands in for black.
