import shlex
import warnings

import pytest

from ogive.cli import main

from support import path_of


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command, given as one line or as words, in an empty folder. `@name` is a shared data set."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)

    def run(*arguments):
        words = shlex.split(arguments[0]) if len(arguments) == 1 else map(str, arguments)
        with warnings.catch_warnings():
            warnings.filterwarnings("always", category=UserWarning)
            status = main.run([str(path_of(word[1:])) if word.startswith("@") else word for word in words])
        return status, *capsys.readouterr()

    return run
