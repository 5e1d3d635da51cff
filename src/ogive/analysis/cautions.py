"""What the comparison itself shows that a reader should look at first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from ogive.analysis import words
from ogive.analysis.arena import FOLDS, Arena
from ogive.analysis.contenders import BASELINE, Contender
from ogive.analysis.contest import NOTABLE, Contest
from ogive.analysis.errors import Errors
from ogive.analysis.notices import Notice
from ogive.analysis.request import Request
from ogive.analysis.screening.screen import Screening
from ogive.assess.paired import Judge
from ogive.core.wording import listing, number, percent
from ogive.data.folds import Folds
from ogive.models.entry import Tier
from ogive.models.sample import Sample

FEW_ROWS, FEWEST_ROWS_TO_JUDGE = 3, 50
# Random folds are said to flatter once they are this much kinder than grouped ones.
FLATTERING = 0.1
# The share of the baseline's loss whose removal is too good to pass without remark, for any model and for a
# regression that leaves a forest far behind.
PERFECT, PERFECT_SUM = 0.99, 0.9


def cautions(
    contest: Contest, screening: Screening, mainstays: tuple[str, ...], request: Request, executor: Executor | None
) -> Iterator[Notice]:
    """The screen's notices among the comparison's own, the weightiest first."""
    yield from _beaten_by_the_last_value(contest)
    yield from _nearly_perfect(contest, mainstays, {*screening.suspects, *request.keep}, executor)
    yield from _with_suspects(contest, screening, executor)
    if request.group is None:
        yield from _flattery_of_random_folds(contest, executor)
    yield from _dominant_rows(contest)


def _score_on(
    contest: Contest, contender: Contender, sample: Sample, folds: Folds, executor: Executor | None
) -> float | None:
    """The contender's score on other columns or folds, if it can be had in time."""
    arena = Arena(sample, folds, contest.deadline)
    (outcome,) = arena.run([contender], executor, "Testing what the scores rest on")
    if isinstance(outcome, str):
        return None
    return Judge(sample.y, arena.splits).score(contest.metrics[contest.metric], outcome)


def _with_and_without(contest: Contest, names: Sequence[str], executor: Executor | None) -> str:
    sample, standing = contest.sample, contest.standing
    design = sample.design
    others = [t for t, term in enumerate(design.terms) if not set(design.inputs_of(term)) & set(names)]
    contender = standing.contender if others else contest.standings[BASELINE].contender
    if (without := _score_on(contest, contender, sample.restricted_to(others), contest.folds, executor)) is None:
        return ""
    own, other = (words.score(contest.metric, value) for value in (contest.score(contest.chosen), without))
    return f" The {contest.label} is {own} with {'them' if names[1:] else names[0]}, and {other} without."


def _with_suspects(contest: Contest, screening: Screening, executor: Executor | None) -> list[Notice]:
    """The screen's notices, led by the columns that may leak, with the chosen model's score with and without them."""
    suspects, notices = dict(screening.suspects), list(screening.notices)
    for position, notice in enumerate(notices):
        # A suspect that the screen has already explained is scored there, rather than named twice.
        if notice.option == "ignore" and suspects.pop(notice.values[0], ""):
            notices[position] = replace(notice, text=notice.text + _with_and_without(contest, notice.values, executor))
    if not (names := tuple(suspects)):
        return notices
    said = [f"{name if names[1:] else 'it'} {suspects[name]}" for name in names[:FEW_ROWS]]
    text = f"{listing(names)} may give {contest.sample.response.label} away: {'; '.join(said)}."
    effect = f"leave {'them' if names[1:] else 'it'} out, if unknown when you predict"
    return [Notice(text + _with_and_without(contest, names, executor), effect, "ignore", names), *notices]


def _nearly_perfect(
    contest: Contest, names: tuple[str, ...], accounted_for: set[str], executor: Executor | None
) -> Iterator[Notice]:
    """The net under the screen: a leak that only a fit can find, such as one column minus another being zero."""
    if not 0 < len(names) < len(contest.sample.design.inputs) or {*accounted_for, contest.sample.spec.time} & {*names}:
        return
    if contest.gain.value >= PERFECT or (contest.gain.value >= PERFECT_SUM and _is_a_knife_edge(contest)):
        it = "they are" if names[1:] else "it is"
        text = (
            f"{listing(names)} {'together predict' if names[1:] else 'predicts'} {contest.sample.response.label} "
            f"almost perfectly, so check that {it} not worked out from it."
        )
        effect = f"leave {'them' if names[1:] else 'it'} out, if unknown when you predict"
        yield Notice(text + _with_and_without(contest, names, executor), effect, "ignore", names)


def _is_a_knife_edge(contest: Contest) -> bool:
    """Classes that differ by nature are as plain to a forest as to a regression. Those cut by a sum are not."""
    if not contest.sample.response.classes or "forest" not in contest.standings:
        return False
    own, forest = contest.standing.scores["brier"], contest.standings["forest"].scores["brier"]
    return forest > max(4 * own, contest.standings[BASELINE].scores["brier"] / 5)


def _flattery_of_random_folds(contest: Contest, executor: Executor | None) -> Iterator[Notice]:
    """What the best flexible model would have scored, had a unit's rows been let straddle the folds."""
    flexible = contest.of_tiers(Tier.OTHER, Tier.OTHER)
    if not flexible or contest.folds.scheme != "grouped" or (unit := contest.sample.spec.group) is None:
        return
    standing, sample = contest.standings[flexible[0]], contest.sample
    loose = sample.asking(replace(sample.spec, group=None))
    score = _score_on(contest, standing.contender, loose, loose.folds(FOLDS), executor)
    own, sign = standing.scores[contest.metric], -1 if contest.metrics[contest.metric].higher_is_better else 1
    if score is not None and sign * (own - score) > FLATTERING * abs(own):
        yield Notice(
            f"Random folds would flatter the {flexible[0]} model: its {contest.label} would be "
            f"{words.score(contest.metric, score)}, against {words.score(contest.metric, own)} for a new {unit}."
        )


def _beaten_by_the_last_value(contest: Contest) -> Iterator[Notice]:
    """In a series that wanders, the mean is too easy a baseline: the last value known is the one to beat."""
    sample, times = contest.sample, contest.sample.times
    if times is None or sample.response.classes:
        return
    misses = []
    for split in contest.folds.splits:
        last = sample.y[times == times[split.trains].max()].mean()
        misses.append(sample.y[split.test] - last)
    naive, own = float(np.sqrt(np.mean(np.concatenate(misses) ** 2))), contest.standing.scores["rmse"]
    if naive < (1 - NOTABLE) * own:
        yield Notice(
            f"Repeating the last known {sample.response.label} through each later stretch does better than the "
            f"chosen model: its RMSE is {number(naive)}, against {number(own)}. These models do not use the "
            "target's own past: og.lagged adds it as columns."
        )


def _dominant_rows(contest: Contest) -> Iterator[Notice]:
    """A few rows that make much of the squared error of the chosen model or, failing that, of the plain regression."""
    sample = contest.sample
    if sample.response.classes or sample.n < FEWEST_ROWS_TO_JUDGE:
        return
    # Normal errors would give the three largest about 25 / n of the total.
    bar = min(max(100 / sample.n, 0.2), 0.5)
    for name in dict.fromkeys([contest.chosen, *{"lm"} & set(contest.standings)]):
        errors = contest.errors if name == contest.chosen else Errors.of(sample, contest.standings[name].held_out)
        worst = errors.worst_rows(FEW_ROWS)
        worst = worst[worst["share"] > worst["share"].iloc[0] / 10]
        if worst["share"].sum() > bar:
            numbers = listing(f"{row:,}" for row in sorted(worst.index))
            rows = f"Row {numbers} makes" if len(worst) == 1 else f"Rows {numbers} make"
            yield Notice(
                f"{rows} {percent(worst['share'].sum())} of the {name} model's squared error on held-out rows. "
                f"Check {'it' if len(worst) == 1 else 'them'} before trusting the RMSE.",
                *(("rank the models by their typical miss", "metric", ("mae",)) if contest.metric != "mae" else ()),
            )
            return
