"""Past a limit comes a quick refusal, before the memory is taken."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

MESSAGES = {
    "formula length": "over 2,000,000 characters",
    "formula depth": "100 deep",
    "formula depth in signs": "100 deep",
    "formula depth in powers": "100 deep",
    "terms from a power": "200,000 terms",
    "terms from products": "200,000 terms",
    "degree": "1 to 1,000",
    "design columns": "200,000 columns",
    "design cells": "4,000,000,000 cells",
    "coefficients": "limit of 5,000",
    "coefficients of a glm": "limit of 5,000",
    "crossed factors": "200,000 columns",
    "dense indicators": "100,000,000 cells",
    "classes": "250 classes",
    "frequencies": "200,000,000 cells",
    "model": "16 GiB",
    "zip": "4 GiB",
    "gzip": "unpacks to more than",
    "exact bootstrap": "400,000",
    "exact ranks": "200 values",
    "exact table": "billion cases",
    "every subset": "limit of 40",
    "resamples": "10,000,000",
    "table of counts": "1,000,000 cells",
    "itemsets": "itemsets",
    "draws": "500,000,000",
    "expression": "too large",
}


@pytest.mark.skipif(sys.platform != "linux", reason="It needs Linux's cap on a process's memory")
def test_each_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    command = [sys.executable, Path(__file__).with_name("past_limits.py")]
    settings = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=settings, stdout=subprocess.PIPE, check=True, timeout=600)
    outcomes = json.loads(done.stdout)

    assert list(outcomes) == list(MESSAGES)
    for name, (refused, said) in outcomes.items():
        assert (name, refused, MESSAGES[name] in said) == (name, True, True), said
