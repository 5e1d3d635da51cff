"""Every Python example in the manual runs, and every page that it links to exists."""

import re

import pytest

import ogive as og

from support import FOLDERS, TESTS

PAGES = [TESTS.parent / "README.md", *sorted((TESTS.parent / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    text, names = page.read_text(encoding="utf-8"), {"og": og}
    monkeypatch.chdir(tmp_path)
    for table in (path for folder in FOLDERS for path in folder.glob("*.csv*")):
        (tmp_path / table.name).write_bytes(table.read_bytes())

    for example in re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        exec(example, names)
    assert [link for link in re.findall(r"\]\(([\w/.-]+\.(?:md|png))", text) if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("name", og.__all__)
def test_every_public_name_loads_and_is_documented(name):
    assert getattr(og, name).__doc__
