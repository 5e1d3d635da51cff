"""A column that stays text: which cells are missing, and which spellings are one level."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ogive.core.arrays import Mask
from ogive.core.wording import listing
from ogive.data.spelling import merge_spellings

from .levels import MANY_LEVELS, Levels
from .options import quote

_STR: Any = pd.StringDtype("pyarrow", na_value=np.nan)


def strings(text: pa.Array | pa.ChunkedArray) -> Any:
    return pd.arrays.ArrowStringArray(text.cast(pa.large_string()), dtype=_STR)  # type: ignore[call-arg]


def spelt(levels: Levels, missing: Mask, notes: list[str], *, merge: bool) -> Any:
    """Each row's text, but for the `missing` levels. With `merge`, variants take their commonest spelling."""
    text = pc.if_else(pa.array(missing), None, levels.text) if missing.any() else levels.text
    if merge and len(text) <= MANY_LEVELS:
        text = _merged(levels, text, ~missing, notes)
    return strings(levels.spelt_as(text))


def _merged(levels: Levels, text: pa.Array, kept: Mask, notes: list[str]) -> pa.Array:
    spellings = text.drop_null().to_pylist()
    chosen = merge_spellings(spellings, levels.counts[kept].tolist())
    if chosen == spellings:
        return text
    pairs = sorted({(old, new) for old, new in zip(spellings, chosen, strict=True) if old != new})
    changes = listing([f"{quote(old)} as {quote(new)}" for old, new in pairs])
    notes.append(f"Column {levels.name!r} spells some levels in several ways, and was read with {changes}.")
    return pc.replace_with_mask(text, pa.array(kept), pa.array(chosen, text.type))
