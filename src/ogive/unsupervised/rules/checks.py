"""Whether the rules found deserve belief."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from ogive.core.blocks import Check
from ogive.core.wording import compact, count
from ogive.unsupervised.rules.thresholds import FEW_BASKETS

if TYPE_CHECKING:
    from ogive.unsupervised.rules.result import Rules

TOP = 10


def run(result: Rules) -> list[Check]:
    independence = Check(
        "Independence", "assumed", "Each basket is a separate draw. Many from one customer make intervals too narrow."
    )
    if not len(result.found):
        loose = result.options == dataclasses.replace(result.options, support=None, confidence=None, max_length=None)
        remedy = "" if loose else result.call(support=None, confidence=None, max_length=None)
        return [Check("Any rules", "failed", "No rule meets the thresholds.", remedy), independence]
    return [*_top_lifts(result), _above_the_base_rate(result), independence]


def _top_lifts(result: Rules) -> list[Check]:
    top = [result.rule(row) for row in result.useful[:TOP]]
    if not top:
        return []
    doubtful, fewest = sum(map(result.could_be_chance, top)), min(rule.both for rule in top)
    higher = float(compact(max(3 * result.support, FEW_BASKETS / result.baskets), 2))
    reachable = result.lattice.counts[result.found.whole[result.useful]].max() >= higher * result.baskets
    remedy = result.call(support=higher) if reachable else ""
    lifts = "the highest lift" if len(top) == 1 else f"the {len(top)} highest lifts"
    which = f"{doubtful} of {lifts}" if 0 < doubtful < len(top) else lifts
    chance = (
        f"With so many possible rules, chance {'could' if doubtful else 'would hardly'} give {which} "
        "(Fisher's exact test, with Bonferroni's correction)."
    )
    thin = fewest < FEW_BASKETS
    return [
        Check(
            "Beyond chance",
            "failed" if doubtful == len(top) else "caution" if doubtful else "ok",
            chance,
            remedy if doubtful else "",
        ),
        Check(
            "Enough baskets",
            "caution" if thin else "ok",
            f"A rule near the top rests on {'only ' if thin else ''}{count(fewest, 'basket')}.",
            remedy if thin and not doubtful else "",
        ),
    ]


def _above_the_base_rate(result: Rules) -> Check:
    idle, rules = int(np.count_nonzero(result.found.lift <= 1)), len(result.found)
    return Check(
        "Lifts above 1",
        "caution" if idle > rules / 10 else "ok",
        f"In {idle:,} of {count(rules, 'rule')}, the consequent is no commoner than among all baskets, "
        "however high the confidence. Judge rules by their lift.",
    )
