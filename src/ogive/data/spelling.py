"""When two spellings are one level, and which of them names it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

_GENOTYPE = re.compile(r"(?:([a-z])\1[ /]?)+")
_INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"})
_MANY_LEVELS = 20
# Full-width letters and digits, as East Asian keyboards type them. NFKC would also make m² and m2 one.
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_UNSEEN = dict.fromkeys(map(ord, "\u200b\ufeff\xad"))


def fold(text: str) -> str:
    """The key under which two spellings are the same level."""
    return _tidy(text).casefold()


def merge_spellings(levels: Sequence[str], counts: Sequence[int]) -> list[str]:
    """For each distinct text, the commonest of its variants, trimmed. Ties go by code point.

    Spacing and Unicode form never tell levels apart. Case does only where the column uses it on purpose.
    """
    trimmed = [level.strip() for level in levels]
    keys = list(map(fold, trimmed))
    if len(set(keys)) == len(keys):
        return trimmed
    if _case_matters(trimmed, keys, counts):
        keys = [_tidy(level) for level in trimmed]
    totals: Counter[str] = Counter()
    for level, count in zip(trimmed, counts, strict=True):
        totals[level] += count
    chosen: dict[str, str] = {}
    for key, level in zip(keys, trimmed, strict=True):
        rival = chosen.setdefault(key, level)
        if (-totals[level], level) < (-totals[rival], rival):
            chosen[key] = level
    return [chosen[key] for key in keys]


def _tidy(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_NARROW).translate(_UNSEEN))
    return " ".join(text.split())


def _case_matters(levels: Sequence[str], keys: Sequence[str], counts: Sequence[int]) -> bool:
    shared = {key for key, size in Counter(keys).items() if size > 1}
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for level, key, count in zip(levels, keys, counts, strict=True):
        if key in shared:
            groups[key][_tidy(level)] += count
    clashes = {key: group for key, group in groups.items() if len(group) > 1}
    return bool(clashes) and (
        _are_genotypes(clashes, keys) or _are_design_letters(clashes, keys) or _are_identifiers(clashes, levels, counts)
    )


def _are_genotypes(clashes: dict[str, Counter[str]], keys: Sequence[str]) -> bool:
    """Doubled letters throughout, or nearly so beside a heterozygote such as `Aa`."""
    if not all(_GENOTYPE.fullmatch(key) for key in clashes):
        return False
    mixed = any(not (text.islower() or text.isupper()) for group in clashes.values() for text in group)
    return mixed or set(keys) == set(clashes)


def _are_design_letters(clashes: dict[str, Counter[str]], keys: Sequence[str]) -> bool:
    """Single letters whose other case is too common to be a slip of the shift key."""
    if any(len(key) > 1 for key in clashes) or any(set(keys) <= initials for initials in _INITIALS):
        return False
    rarer = sum(min(group.values()) for group in clashes.values())
    return 4 * rarer >= sum(group.total() for group in clashes.values())


def _are_identifiers(clashes: dict[str, Counter[str]], levels: Sequence[str], counts: Sequence[int]) -> bool:
    """Generated keys such as `aB3x`, or codes with digits that each name one row."""
    if len(levels) >= _MANY_LEVELS and 2 * sum(map(_is_scrambled, levels)) > len(levels):
        return True
    if 2 * sum(all(map(_is_scrambled, group)) for group in clashes.values()) > len(clashes):
        return True
    return max(counts) == 1 and all(re.fullmatch(r"\S*\d\S*", key) for key in clashes)


def _is_scrambled(text: str) -> bool:
    usual = (text.lower(), text.upper(), text.capitalize(), text.title() if "-" in text or "'" in text else "")
    return " " not in text and text not in usual
