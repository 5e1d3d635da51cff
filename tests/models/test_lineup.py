import inspect
import subprocess
import sys

import pytest

import ogive as og
from ogive.core.archive import Damaged
from ogive.models.lineup import LINEUP, families, family


def test_the_lineup_is_every_public_function_that_fits_a_formula():
    functions = {name: found for name in og.__all__ if inspect.isfunction(found := getattr(og, name))}
    fitting = {
        name
        for name, function in functions.items()
        if function.__module__.startswith("ogive.models.")
        and list(inspect.signature(function).parameters)[:2] == ["formula", "data"]
    }
    assert set(LINEUP) == fitting > {"lm", "forest"}


def test_a_family_is_found_by_its_kind_and_by_nothing_else():
    assert [family(each.kind) for each in families()] == families()
    assert families()[0].kind == "baseline"
    for name in ("lasso", "external", "os", ""):
        with pytest.raises(Damaged, match="the kind of model"):
            family(name)


def test_reading_it_imports_no_model():
    script = "import sys, ogive.models.lineup; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
