import pytest


@pytest.fixture(autouse=True)
def one_terminal_width(monkeypatch):
    """Print-outs wrap at the terminal's width, which must not decide whether a test passes."""
    monkeypatch.setenv("COLUMNS", "88")
