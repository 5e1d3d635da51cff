"""Choosing a support and a confidence where none is given, and a way out where the support is too low."""

import math
import traceback
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.core.arrays import Codes, Indices
from ogive.core.errors import ModelError
from ogive.core.seeds import stream
from ogive.unsupervised.rules import mining
from ogive.unsupervised.rules.lattice import INCLUSIVE, Lattice

_HIGH = (0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_LOW = tuple(float(f"{digit}e-{power}") for power in range(1, 10) for digit in (5, 2, 1))[2:]
_CONFIDENCES = (0.8, 0.5, 0.25, 0.1)
# A sample has this many baskets at the threshold, and four standard errors bring that down to the share beside it.
_AT_THRESHOLD, _MARGIN = 400, 0.8
ENOUGH_RULES, FEW_BASKETS = 100, 10


@dataclass(frozen=True, slots=True)
class Mined:
    support: float
    longest: int | None
    items: Indices
    found: Codes


def least_count(support: float, baskets: int) -> int:
    return max(math.ceil(support * baskets * INCLUSIVE), 1)


def at_support(held: Any, support: float, longest: int | None) -> Mined:
    mined = _attempt(held, support, longest, mining.MOST_CELLS)
    if mined is None:
        raise ModelError(
            f"At support={support:g} the frequent itemsets would hold over {mining.MOST_CELLS:,} items between them, "
            f"which would swamp memory. {_way_out(held, support, longest)}"
        )
    return mined


def at_useful_support(held: Any, confidence: float | None, longest: int | None) -> Mined:
    """The highest round support, from 10% down, that gives enough rules.

    If 10% already gives a flood, the itemsets are cut short, and only then is the support raised: a high one would
    leave nothing but the items that nearly every basket holds.
    """
    baskets, modest = held.shape[0], mining.MOST_CELLS // 20
    floor = min(max(2, min(FEW_BASKETS, baskets // 20)), baskets)
    first, *lower = [step for step in _LOW if step * baskets > max(floor - 1, 1)] or [floor / baskets]
    lengths = _and_shorter(longest)
    settings = [*((first, length) for length in lengths), *((step, lengths[-1]) for step in _HIGH if step > first)]
    attempts = (_attempt(held, support, length, modest) for support, length in settings)
    mined = next((one for one in attempts if one and (len(one.items) or one.support == first)), None)
    mined = mined or at_support(held, first, lengths[-1])
    for support in lower if mined.support == first else ():
        rules = Lattice(mined.found, baskets).rules(0.25 if confidence is None else confidence)
        enough = np.count_nonzero((rules.lift > 1) & ~rules.redundant) >= ENOUGH_RULES
        if enough or (more := _attempt(held, support, mined.longest, modest)) is None:
            break
        mined = more
    return mined


def _and_shorter(longest: int | None) -> list[int | None]:
    return [longest, *(short for short in (4, 3, 2) if longest is None or short < longest)]


def useful_confidence(lattice: Lattice) -> float:
    """The highest round confidence that keeps enough of the rules with a lift above 1, or half of them."""
    rules = lattice.rules(0.0)
    useful = rules.confidence[(rules.lift > 1) & ~rules.redundant]
    wanted = min(ENOUGH_RULES, len(useful) / 2)
    return next((least for least in _CONFIDENCES if np.count_nonzero(useful >= least * INCLUSIVE) >= wanted), 0.0)


def _attempt(held: Any, support: float, longest: int | None, most: int) -> Mined | None:
    try:
        return Mined(support, longest, *mining.mine(held, least_count(support, held.shape[0]), longest, most))
    except mining.TooMany as refusal:
        # The pool's frames and the error refer to each other, and would keep every attempt's itemsets alive.
        traceback.clear_frames(refusal.__traceback__)
        return None


def _way_out(held: Any, support: float, longest: int | None) -> str:
    """Options that fit four times over. Coming down from the top, only the last try is costly."""
    shuffled = held.tocsr()[stream(0, "baskets").permutation(held.shape[0])]
    for length in _and_shorter(longest):
        advice = ""
        for step in (step for step in (*reversed(_HIGH), *_LOW) if step >= support):
            if (lengths := _glimpse(shuffled, step, length)) is None:
                break
            options = f"support={step:g}" + ("" if length == longest else f", max_length={length}")
            if (lengths > 1).any():
                advice = f"Use {options}, which gives about {float(f'{len(lengths):.2g}'):,.0f} itemsets."
        if advice:
            return advice
    return "Even the pairs are too many. Leave out the items that nearly always come together."


def _glimpse(shuffled: Any, support: float, longest: int | None) -> Codes | None:
    """The lengths of the itemsets in the first of many baskets, or None if they might not fit.

    A sample is mined at a lower support, so that a flood just above the threshold does not hide by chance.
    """
    size, margin = math.ceil(_AT_THRESHOLD / support), _MARGIN
    if 2 * size > shuffled.shape[0]:
        size, margin = shuffled.shape[0], 1.0
    mined = _attempt(shuffled[:size].tocsc(), margin * support, longest, mining.MOST_CELLS // 4)
    return None if mined is None else mined.found[mined.found[:, 2] >= least_count(support, size), 0]
