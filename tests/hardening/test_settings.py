"""It works from a read-only install, from several threads at once, and after a fork."""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import numpy as np
import pytest

import ogive as og
from ogive.core.figures import as_svg

from saved.make import FITS, FOLDER, NEW, answers, table

NOBODY = 65534
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="It needs fork and user ids")
READ_ONLY_SCRIPT = """
import json, os, sys
import ogive as og

assert og.__file__.startswith(os.getcwd())
assert not any(os.access(folder, os.W_OK) for folder in (os.path.dirname(og.__file__), os.environ["HOME"]))
model = og.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 8, 9]})
assert "<table" in model._repr_html_() and model.plot().axes
slope = og.taylor("3 * x", mean=1, variance=4).variance
print(json.dumps([model.coef["x"], slope, og.load("tree.ogive").predict("new.csv").tolist()]))
"""


def interpreter_for(user):
    """This Python or, if that user cannot reach it, the system's copy of the same version."""
    for python in (sys.executable, shutil.which("python{}.{}".format(*sys.version_info), path=os.defpath)):
        try:
            if python and not subprocess.run([python, "-c", ""], cwd="/", capture_output=True, **user).returncode:
                return python
        except PermissionError:
            continue
    return pytest.skip("No Python of this version can be run by another user")


@on_posix
def test_a_read_only_install_with_no_writable_home():
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        shutil.copytree(Path(og.__file__).parent, folder / "ogive", ignore=shutil.ignore_patterns("*.nb?"))
        shutil.copy(FOLDER / "format-1" / "tree.ogive", folder)
        NEW.to_csv(folder / "new.csv", index=False)
        for path in [*folder.rglob("*"), folder]:
            path.chmod(0o555)
        libraries = [entry for entry in sys.path if entry.endswith("-packages")]
        settings = {"HOME": str(folder), "PYTHONPATH": os.pathsep.join([str(folder), *libraries]), "PATH": os.defpath}
        command = [interpreter_for(user), "-c", READ_ONLY_SCRIPT]
        done = subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True, timeout=600, **user)

    assert done.returncode == 0, done.stderr
    slope, variance, predictions = json.loads(done.stdout)
    assert (slope, variance) == pytest.approx((2.1, 36))
    assert predictions == pytest.approx(og.load(FOLDER / "format-1" / "tree.ogive").predict(NEW).tolist())


def outcome(name):
    if name == "taylor":
        return og.taylor("log(x)", mean=2, variance=0.1).to_dict()
    return answers(FITS[name](table()))


NAMES = ["lm", "logistic", "lasso", "forest", "knn", "svm_regression", "kmeans", "imputer_knn", "rules", "taylor"]


@pytest.fixture(scope="module")
def alone():
    return [outcome(name) for name in NAMES]


def test_several_threads_fit_at_once(alone):
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(outcome, NAMES * 2)) == alone * 2


def test_several_threads_leave_the_global_settings_alone():
    def use(_):
        model = og.lm("y ~ x", table().assign(y=lambda rows: np.exp(rows.x) + rows.z / 9))
        return model.checks, as_svg(model.plot())

    wanted, before = use(0), (list(warnings.filters), matplotlib.rcParams["svg.fonttype"])
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(use, range(3))) == [wanted] * 3
    assert (list(warnings.filters), matplotlib.rcParams["svg.fonttype"]) == before


def test_several_threads_share_one_model_and_one_path(tmp_path):
    shared, wanted = FITS["forest_regression"](table()), answers(FITS["forest_regression"](table()))

    def use(_):
        shared.save(tmp_path / "model")
        return answers(shared), answers(og.load(tmp_path / "model"))

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(use, range(12))) == [(wanted, wanted)] * 12
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@on_posix
def test_a_fork_after_use_gives_the_same_answers_and_leaves_its_parent_working(alone):
    with multiprocessing.get_context("fork").Pool(1) as children:
        assert children.map_async(outcome, NAMES).get(timeout=300) == alone
    assert og.taylor("x^2", mean=3, variance=1).variance == 36
