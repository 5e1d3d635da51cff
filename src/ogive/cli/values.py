"""From an option's text to its value. Whether the value is usable is for the library to say."""

import contextlib
import re
from typing import Any

from ogive.core.errors import OgiveError

MOST_IN_RANGE = 10_000


class UsageError(OgiveError):
    """The command cannot be carried out as it was typed. The message is in the command line's own terms."""


def number(text: str) -> float:
    """A number"""
    with contextlib.suppress(ValueError):
        return int(text)
    return float(text)


def numbers(text: str) -> float | list[float]:
    """A number, a list such as 1,2,5, or a range such as 2..8"""
    if span := re.fullmatch(r"([0-9]+)\.\.([0-9]+)", text):
        if not 0 <= int(span[2]) - int(span[1]) <= MOST_IN_RANGE:
            raise ValueError(text)
        return list(range(int(span[1]), int(span[2]) + 1))
    return [number(part) for part in text.split(",") if part] if "," in text else number(text)


def words(text: str) -> str | list[str]:
    return listed(text) if "," in text else text


def listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def count_or_column(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def named_numbers(text: str) -> dict[str, float]:
    """Each name once, with a number, as in a=1,b=5"""
    # A name may have commas in it, as titles do.
    *pieces, rest = re.split(r"=([^=,]*)(?:,|$)", text)
    found = {name.strip(): float(figure) for name, figure in zip(pieces[::2], pieces[1::2], strict=True)}
    if rest or not found or 2 * len(found) < len(pieces) or "" in found:
        raise ValueError(text)
    return found


def costs(text: str) -> dict[str, float]:
    """Some of tp, fp, fn and tn once each, as in fp=1,fn=5"""
    found = named_numbers(text.lower())
    if not set(found) <= {"tp", "fp", "fn", "tn"}:
        raise ValueError(text)
    return found


def shares(text: str) -> Any:
    """A share, a list such as 0.2,0.8, or a share for each level, as in yes=0.2,no=0.8"""
    return text if text == "equal" else named_numbers(text) if "=" in text else numbers(text)
