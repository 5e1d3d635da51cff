"""Numbers as people write them: either decimal mark, grouped digits, currency, percents and brackets."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.arrays import Array, Floats, Mask

from .cells import mask, matches, writable

EXACT_INTEGERS = 2.0**53
_COUNTRY, _CURRENCY_CODE = "US|R|A|C|NZ|HK", r"USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł"
_CURRENCY = rf"(?:(?:{_COUNTRY})?\p{{Sc}}|{_CURRENCY_CODE})"
_UNIT = r"(?P<unit> ?(?:[mck]m|[mkµ]g|m[lL]|lbs?|oz|ft|ms|min|°[CF]|kWh?|mmHg)| (?:[gmlLsh]|in|years|days))"
POWER = r"(?:[eE][-+]?\d+)?"
# True of every numeral and of few other texts, and far quicker to ask than a scan.
MAY_BE_NUMERAL = re.compile(rf"(?!.*\d[-/:]\d)\W*(?:\d|(?i:inf)|(?:{_COUNTRY})\W|{_CURRENCY_CODE})")


def _pattern(mark: str, group: str) -> str:
    thousands = rf"[1-9]\d{{0,2}}(?:(?:[{group}]\d{{3}})+|(?:[ '’]\d{{3}})+)"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if group == "," else ""
    whole = rf"\d+|{thousands}{lakhs}"
    return rf"[-+]?(?:(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+){POWER}|(?i:inf|infinity))"


@dataclass(frozen=True, slots=True)
class Numerals:
    """Distinct texts stripped to sign, digits and marks, and which are numbers under each decimal mark."""

    bare: pa.Array
    percent: Mask
    valid: dict[str, Mask]
    unit: str | None

    @classmethod
    def scan(cls, text: pa.Array) -> "Numerals":
        bare, percent, unit = text, np.zeros(len(text), bool), None
        if not matches(text, r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?").all():
            if (full_width := matches(text, ".*[０-９].*")).any():
                bare = pc.if_else(pa.array(full_width), pc.utf8_normalize(text, "NFKC"), text)
            percent = matches(bare, r".*\d\pZ?%\)?")
            for pattern, replacement in (
                (r"\pZ", " "),
                (r"[−–]", "-"),
                (rf"^{_CURRENCY} *-$|^- *{_CURRENCY}$", "0"),  # As accountants write zero.
                (rf"^([-+(]?){_CURRENCY} *(.*\d.*)$", r"\1\2"),
                (rf"(\d) ?(?:{_CURRENCY}|%)(\)?)$", r"\1\2"),
                (r"^\((\d.*|\..*)\)$|^(\d[\d.,]*)-$", r"-\1\2"),
            ):
                bare = pc.replace_substring_regex(bare, pattern, replacement)
            bare, unit = _without_unit(bare)
        valid = {".": matches(bare, _pattern(".", ",")), ",": matches(bare, _pattern(",", "."))}
        return cls(bare, percent, valid, unit)

    def proved_marks(self) -> set[str]:
        """The decimal marks without which some text is no number."""
        point, comma = self.valid["."], self.valid[","]
        return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}

    def two_way(self) -> str | None:
        """A text such as `1,234`, whose value depends on the decimal mark."""
        both = self.valid["."] & self.valid[","] & mask(pc.match_substring_regex(self.bare, "[.,]"))
        return str(self.bare[int(both.argmax())]) if both.any() else None

    def values(self, mark: str) -> Floats:
        """Correctly rounded values, NaN where the text is no number."""
        digits = pc.if_else(pa.array(self.valid[mark]), self.bare, None)
        digits = pc.replace_substring_regex(digits, "[, '’]" if mark == "." else "[. '’]", "")
        digits = pc.replace_substring(digits, ",", ".")
        if not self.percent.any():
            return as_floats(digits)
        # Moving the point in the text makes 12.3% exactly 0.123, which dividing by 100 does not.
        simple = self.percent & matches(digits, r"[-+\d.]+")
        shifted = pc.if_else(pa.array(simple), pc.replace_substring_regex(digits, "^(.+)$", r"\1e-2"), digits)
        return as_floats(shifted) / np.where(self.percent & ~simple, 100, 1)


def _without_unit(text: pa.Array) -> tuple[pa.Array, str | None]:
    """Numbers in one unit are comparable without it. Those in several are not, and keep theirs."""
    units = {unit.strip() for unit in pc.unique(unit_of(text)).drop_null().to_pylist()}
    if len(units) != 1:
        return text, None
    return pc.replace_substring_regex(text, rf"(\d){_UNIT}$", r"\1"), units.pop()


def are_codes(text: pa.Array) -> bool:
    """Whether converting these numerals would lose a leading zero or the last digits of an integer."""
    if zero_padded(text).any():
        return True
    long = text.filter(pc.greater(pc.binary_length(text), 15))
    if not len(long) or not matches(text, r"[-+]?\d+").all():
        return False
    return not are_exact(as_floats(long))


def currencies(text: pa.Array) -> list[str]:
    return sorted(pc.unique(currency_of(text)).drop_null().to_pylist())


def currency_of(text: pa.Array) -> pa.Array:
    return pc.struct_field(pc.extract_regex(text, f"(?P<sign>{_CURRENCY})"), "sign")


def unit_of(text: pa.Array) -> pa.Array:
    return pc.struct_field(pc.extract_regex(text, rf"^[-+\d., ]*\d{_UNIT}$"), "unit")


def as_floats(cells: pa.Array | pa.ChunkedArray) -> Floats:
    """Numbers or bare numerals as an array of its own, with NaN for null."""
    return writable(cells.cast(pa.float64(), safe=False))


def integers_if_whole(values: Array) -> Array:
    if values.dtype.kind == "i":
        return values
    if not len(values) or not all(map(float.is_integer, values[:16].tolist())) or not are_exact(values):
        return values
    with np.errstate(invalid="ignore"):  # NaN becomes some integer, which then differs from it.
        whole = values.astype(np.int64)
    return whole if (whole == values).all() else values


def are_exact(values: Array) -> bool:
    """Whether every integer up to their size is a float too."""
    low, high = np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)
    return bool(low > -EXACT_INTEGERS and high < EXACT_INTEGERS)


def zero_padded(text: pa.Array | pa.ChunkedArray) -> Mask:
    """Which numerals start with a zero and a digit, or with 0x. Looking at two bytes is far cheaper than a regex."""
    found = [np.zeros(0, bool)]
    for chunk in filter(len, text.chunks if isinstance(text, pa.ChunkedArray) else [text]):
        _, offsets, data = chunk.buffers()
        edges: Any = np.frombuffer(offsets, np.int64 if chunk.type == pa.large_string() else np.int32)
        edges = edges[chunk.offset : chunk.offset + len(chunk) + 1].astype(np.intp)
        padded = np.zeros(len(chunk), bool)
        if edges[-1] > edges[0] + 1:
            letters = np.frombuffer(data, np.uint8)
            padded = letters.take(edges[:-1], mode="clip") == ord("0")
            if padded.any():
                second = letters[1:].take(edges[:-1], mode="clip")
                padded &= ((second - ord("0") < 10) | (second | 32 == ord("x"))) & (edges[1:] - edges[:-1] > 1)
        found.append(padded & ~mask(chunk.is_null()) if chunk.null_count else padded)
    return np.concatenate(found)
