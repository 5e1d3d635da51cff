"""Blocks drawn as HTML, for a notebook or as a page that works offline."""

import base64
import functools
from collections.abc import Callable, Container, Iterable

import jinja2
from markupsafe import Markup, escape

from ogive.core import glossary
from ogive.core.blocks import Block, Picture


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ogive.core"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "image": _image, "anchor": _anchor}
    return environment


def as_fragment(blocks: Iterable[Block]) -> str:
    """HTML for a notebook cell. Pictures are left to `.plot()`, so that showing a result is quick."""
    shown = [block for block in blocks if not isinstance(block, Picture)]
    return _environment().get_template("fragment.html").render(blocks=shown, link=escape)


def as_page(title: str, blocks: Iterable[Block], names: Container[str] = ()) -> str:
    """A whole page, whose technical terms link to their definitions at its foot. The user's own `names` do not."""
    used: dict[str, str] = {}
    page = _environment().get_template("page.html")
    return page.render(title=title, blocks=blocks, link=_linker(used, names), definitions=used)


def _anchor(term: str) -> str:
    return "term-" + term.lower().replace(" ", "-")


def _linker(used: dict[str, str], names: Container[str]) -> Callable[[str], Markup]:
    """A function that escapes a text and links the terms in it, adding their definitions to `used`."""

    def link(text: str) -> Markup:
        pieces, linked = [], set()
        for piece, term in glossary.split_on_terms(text):
            if term is None or term in linked or piece in names:
                pieces.append(escape(piece))
            else:
                linked.add(term)
                used[term] = glossary.define(term)
                pieces.append(Markup('<a class="term" href="#{}">{}</a>').format(_anchor(term), piece))
        return Markup().join(pieces)

    return link


def _image(picture: Picture) -> str:
    from ogive.core.figures import as_svg

    return "data:image/svg+xml;base64," + base64.b64encode(as_svg(picture.draw())).decode("ascii")
