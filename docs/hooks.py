"""Fills in the two pages that are made from the package itself, when MkDocs builds the manual."""

import itertools

import ogive as og
from ogive.core import glossary

SECTIONS = {
    "analysis": "The main job",
    "data": "Data",
    "inference": "Description, estimation and tests",
    "probability": "Probability",
    "models": "Models",
    "assess": "Judging and resampling",
    "explain": "Explaining",
    "unsupervised": "Without a target",
}


def reference() -> str:
    def section(name: str) -> str:
        return SECTIONS.get(getattr(og, name).__module__.split(".")[1], "Everything else")

    order, lines = [*SECTIONS.values(), "Everything else"], []
    for heading, names in itertools.groupby(sorted(og.__all__, key=lambda name: order.index(section(name))), section):
        lines.append(f"## {heading}")
        for name in names:
            members = "\n    options: {members: null, filters: ['!^_']}" * isinstance(getattr(og, name), type)
            lines.append(f"::: {getattr(og, name).__module__}.{name}{members}")
    return "\n\n".join(lines)


def definitions() -> str:
    return "\n\n".join(f"**{term}**\n: {og.define(term)}" for term in sorted(glossary.terms(), key=str.casefold))


def on_page_markdown(markdown: str, page, **_) -> str:
    made = {"reference.md": reference, "glossary.md": definitions}.get(page.file.src_uri)
    return markdown if made is None else f"{markdown}\n{made()}\n"
