"""Numbers as people write them: either decimal mark, grouped digits, currency, percents and brackets."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import Floats, Integers, Mask, mask, matches, stacked

EXACT_INTEGERS = 2.0**53
_CURRENCY = r"(?:(?:US|R|A|C|NZ|HK)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł)"
_UNIT = r"(?P<unit> ?(?:[mck]m|[mkµ]g|m[lL]|lbs?|oz|ft|ms|min|°[CF]|kWh?|mmHg)| (?:[gmlLsh]|in|years|days))"
_POWER = r"(?:[eE][-+]?\d+)?"
_PLAIN = rf"[-+]?(?:\d+\.?\d*|\.\d+){_POWER}"
PROVES_POINT = rf"[-+]?(?:\d*\.(?:\d{{1,2}}|\d{{4,}})|(?:0|\d{{4,}})?\.\d+){_POWER}"
_COMMON_GAPS = ("NA", "NaN", "N/A", "NULL", "null")
_SCREENED_ROWS = 16
_BATCH_CELLS = 2**18


def _pattern(mark: str, group: str) -> str:
    thousands = rf"[1-9]\d{{0,2}}(?:(?:[{group}]\d{{3}})+|(?:[ '’]\d{{3}})+)"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if group == "," else ""
    whole = rf"\d+|{thousands}{lakhs}"
    return rf"[-+]?(?:(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+){_POWER}|(?i:inf|infinity))"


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
    if _zero_padded(text).any():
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


def plain_numbers(columns: Sequence[pa.ChunkedArray], *, trust_point: bool) -> tuple[dict[int, Floats], bool]:
    """The columns that hold nothing but bare numbers, by position, and whether any proves a decimal point.

    This is the fast way for clean files. Whatever needs judgement is left out, for the full rules.
    """
    if not columns or not len(columns[0]):
        return {}, False
    head = stacked([column.slice(0, _SCREENED_ROWS) for column in columns])
    plausible = matches(head, "|".join((_PLAIN, *_COMMON_GAPS))) | mask(pc.is_null(head))
    candidates = np.flatnonzero(plausible.reshape(len(columns), -1).all(axis=1)).tolist()
    proved = np.asarray(matches(head, PROVES_POINT).reshape(len(columns), -1).any(axis=1))
    settled = proved | trust_point
    size = max(1, _BATCH_CELLS // len(columns[0]))
    batches = [candidates[start : start + size] for start in range(0, len(candidates), size)]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        each = pool.map if len(batches) > 1 else map
        parts = each(lambda batch: _plain_batch(columns, batch, settled), batches)
        found = {i: values for part in parts for i, values in part.items()}
    return found, bool(proved[list(found)].any())


def _plain_batch(columns: Sequence[pa.ChunkedArray], batch: list[int], settled: Mask) -> dict[int, Floats]:
    """Several columns in one cast, halved if that fails. `settled` says where a point is surely a decimal point."""
    text = stacked([columns[i] for i in batch])
    if (values := _cast_with_gaps(text)) is None:
        if not (half := len(batch) // 2):
            return {}
        return _plain_batch(columns, batch[:half], settled) | _plain_batch(columns, batch[half:], settled)
    doubtful = _zero_padded(text)
    if not are_exact(values):
        doubtful |= np.abs(values) >= EXACT_INTEGERS
    if not settled[batch].all():
        doubtful |= mask(pc.match_substring(text, ".")) & np.repeat(~settled[batch], len(columns[0]))
    rows, doubts = values.reshape(len(batch), -1), doubtful.reshape(len(batch), -1)
    return {i: row for i, row, doubt in zip(batch, rows, doubts, strict=True) if not doubt.any()}


def _cast_with_gaps(text: pa.ChunkedArray) -> Floats | None:
    try:
        return as_floats(text)
    except pa.ArrowInvalid:
        gaps = pc.is_in(text, value_set=pa.array(_COMMON_GAPS, text.type))
    try:
        return as_floats(pc.if_else(gaps, None, text))
    except pa.ArrowInvalid:
        return None


def as_floats(cells: pa.Array | pa.ChunkedArray) -> Floats:
    """Numbers or bare numerals as an array of its own, with NaN for null."""
    return np.require(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), np.float64, "W")


def integers_if_whole(values: Floats) -> Floats | Integers:
    if not len(values) or not all(map(float.is_integer, values[:_SCREENED_ROWS].tolist())) or not are_exact(values):
        return values
    with np.errstate(invalid="ignore"):  # NaN becomes some integer, which then differs from it.
        whole = values.astype(np.int64)
    return whole if (whole == values).all() else values


def are_exact(values: Floats) -> bool:
    """Whether every integer up to their size is a float too."""
    low, high = np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)
    return bool(max(-low, high) < EXACT_INTEGERS)


def _zero_padded(text: pa.Array | pa.ChunkedArray) -> Mask:
    """Which texts start with a zero and a digit. Looking at those two bytes is far cheaper than a regex."""
    found = [np.zeros(0, bool)]
    for chunk in filter(len, text.chunks if isinstance(text, pa.ChunkedArray) else [text]):
        _, offsets, data = chunk.buffers()
        edges: Any = np.frombuffer(offsets, np.int64 if chunk.type == pa.large_string() else np.int32)
        edges = edges[chunk.offset : chunk.offset + len(chunk) + 1]
        padded = np.zeros(len(chunk), bool)
        if edges[-1] > edges[0]:
            letters = np.frombuffer(data, np.uint8)
            at = np.flatnonzero(letters.take(edges[:-1], mode="clip") == ord("0"))
            at = at[edges[at + 1] - edges[at] > 1]
            padded[at] = letters[edges[at] + 1] - ord("0") < 10
        found.append(padded & ~mask(chunk.is_null()) if chunk.null_count else padded)
    return np.concatenate(found)
