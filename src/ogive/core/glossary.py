"""The definitions behind `og.define` and the links in a report. The text is in `definitions/`."""

import functools
import re
import tomllib
from collections.abc import Iterator
from importlib import resources
from typing import Any

from ogive.core.errors import OgiveError, suggest


@functools.cache
def _entries() -> dict[str, Any]:
    topics = sorted(resources.files("ogive.core").joinpath("definitions").iterdir(), key=str)
    return {term: entry for topic in topics for term, entry in tomllib.loads(topic.read_text("utf-8")).items()}


def _key(spelling: str) -> str:
    return " ".join(re.split(r"[\s_-]+", spelling.strip().casefold()))


@functools.cache
def _spellings() -> dict[str, str]:
    """Each way to write a term, with the term that it stands for."""
    return {name: term for term, entry in _entries().items() for name in (term, *entry.get("also", ()))}


@functools.cache
def _terms_by_key() -> dict[str, str]:
    return {_key(spelling): term for spelling, term in _spellings().items()}


@functools.cache
def _pattern() -> re.Pattern[str]:
    everyday = {word for entry in _entries().values() for word in entry.get("unlinked", ())}
    longest_first = sorted((name for name in _spellings() if name not in everyday), key=len, reverse=True)
    return re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, longest_first))})(?![\w-])", re.I | re.A)


def terms() -> list[str]:
    return list(_entries())


def define(term: str) -> str:
    """Two or three sentences on a statistical term: what it is, then its main properties."""
    found = _terms_by_key().get(_key(str(term)))
    if found is None:
        raise OgiveError(f"The glossary has no entry for {term!r}. {suggest(str(term), _spellings())}")
    return " ".join(_entries()[found]["text"].split())


def split_on_terms(text: str) -> Iterator[tuple[str, str | None]]:
    """The pieces of `text` in order, each with the glossary's term that it spells, if it spells one."""
    for position, piece in enumerate(_pattern().split(text)):
        yield piece, _terms_by_key()[_key(piece)] if position % 2 else None
