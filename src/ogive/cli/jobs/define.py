"""`define`, which needs neither NumPy nor pandas."""

import json
from typing import Any

from ogive.core import glossary
from ogive.core.blocks import Prose
from ogive.core.text_view import as_text


def define(given: dict[str, Any]) -> None:
    term = " ".join(given["term"])
    text = glossary.define(term)
    print(json.dumps({"term": term, "definition": text}) if given.get("json") else as_text([Prose(text)]))
