"""Whether a text column's distinct values are numerals, dates or neither."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.arrays import Mask

from .cells import as_text, is_text, matches
from .dates import DAY_COUNT, MAY_BE_DATE, Dates
from .levels import Levels
from .numbers import MAY_BE_NUMERAL, Numerals, are_codes

Scan = Numerals | Dates | None

_SAMPLED_LEVELS = 200
_HAS_A_VALUE = re.compile(r"\d|^-?[Ii]nf$")


def scan_as(levels: Levels, kind: str) -> Scan:
    """For a column whose kind a model has settled."""
    if kind == "number":
        return Numerals.scan(levels.present())
    return Dates.scan(levels.present()) if kind == "date" else None


def are_plainly_codes(levels: Levels) -> bool:
    """Whether a sample shows it. There may be millions, so the rest go unread."""
    if not len(text := levels.present()) or not text[0].as_py().isdecimal():
        return False
    return bool(matches(sample := _sample(text), r"\d+").all() and are_codes(sample))


def best_scan(levels: Levels) -> Scan:
    """The first reading that suits all but a few strays."""
    text = levels.present()
    sample = _sample(text)
    for reader in _readers(text, sample):
        if len(sample) == len(text) or is_valid(reader.scan(sample)).mean() > 0.5:
            scan = reader.scan(text)
            only_counts = isinstance(scan, Dates) and not (scan.valid & ~scan.counted).any()
            if not only_counts and mostly(is_valid(scan), levels):
                return scan
    return None


def orders_shown(column: pa.ChunkedArray) -> set[bool]:
    """The values of `dayfirst` that a column proves, if it holds dates."""
    if not is_text(column) or not matches(as_text(column), r"\s*\d\d?[-/.]\d\d?[-/.]\d\d.*").any():
        return set()
    scan = best_scan(Levels.of("", as_text(column), ()))
    return scan.proved_orders() if isinstance(scan, Dates) else set()


def is_valid(scan: Numerals | Dates) -> Mask:
    return scan.valid if isinstance(scan, Dates) else scan.valid["."] | scan.valid[","]


def mostly(valid: Mask, levels: Levels) -> bool:
    """Whether the other texts are strays among values, not levels beside them as in 0, 1, 2, 3+."""
    counts = levels.counts[~levels.absent]
    good, bad = int(counts[valid].sum()), int(counts[~valid].sum())
    if not bad:
        return good > 0
    distinct, words = (len(pc.unique(levels.present().filter(flags))) for flags in (valid, ~valid))
    few_words = words <= 5
    if distinct > 25:
        return few_words or 20 * bad <= good
    if 2 * distinct > good:
        return few_words and 2 * bad <= good
    return good >= 4 and bad <= max(1, good // 100)


def _sample(text: pa.Array) -> pa.Array:
    return text[:: len(text) // _SAMPLED_LEVELS + 1]


def _readers(text: pa.Array, sample: pa.Array) -> list[type[Numerals | Dates]]:
    """Those worth trying, in order."""
    if not any(map(_HAS_A_VALUE.search, words := sample.to_pylist())):
        return []
    readers: list[type[Numerals | Dates]] = [Numerals] if any(map(MAY_BE_NUMERAL.match, words)) else []
    if any(map(MAY_BE_DATE.match, words)):
        # Day counts are dates only beside dates that are written out.
        mixed = matches(sample, DAY_COUNT).mean() > 0.5 and Dates.scan(text).valid.all()
        readers.insert(0 if mixed else 1, Dates)
    return readers
