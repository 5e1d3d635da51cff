"""What the comparison itself shows that a reader should look at first."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace

from ogive.analysis import words
from ogive.analysis.arena import FOLDS, Arena
from ogive.analysis.contenders import BASELINE, Contender
from ogive.analysis.contest import Contest
from ogive.analysis.errors import Errors
from ogive.analysis.notices import Notice
from ogive.assess.paired import Judge
from ogive.core.wording import listing, percent
from ogive.data.folds import Folds
from ogive.models.entry import Tier
from ogive.models.sample import Sample

FEW_ROWS, FEWEST_ROWS_TO_JUDGE = 3, 50


def _score_on(contest: Contest, contender: Contender, sample: Sample, folds: Folds, executor: Executor | None) -> str:
    """The contender's score on other columns or folds, in words, or nothing if it cannot be had in time."""
    arena = Arena(sample, folds, contest.deadline)
    (outcome,) = arena.run([contender], executor, "Testing what the scores rest on")
    if isinstance(outcome, str):
        return ""
    return words.score(contest.metric, Judge(sample.y, arena.splits).score(contest.metrics[contest.metric], outcome))


def suspected(contest: Contest, suspects: dict[str, str], executor: Executor | None) -> Iterator[Notice]:
    """Columns that may leak, with the chosen model's score with and without them."""
    if not suspects:
        return
    sample, standing, names = contest.sample, contest.standings[contest.chosen], tuple(suspects)
    design = sample.design
    others = [t for t, term in enumerate(design.terms) if not set(design.inputs_of(term)) & set(names)]
    contender = standing.contender if others else contest.standings[BASELINE].contender
    without = _score_on(contest, contender, sample.restricted_to(others), contest.folds, executor)
    them, label = "it" if len(names) == 1 else "them", sample.response.label
    said = [f"{'it' if len(names) == 1 else name} {suspects[name]}" for name in names[:FEW_ROWS]]
    text = f"{listing(names)} may give {label} away: {'; '.join(said)}."
    if without:
        own = words.score(contest.metric, standing.scores[contest.metric])
        text += f" The {contest.label} is {own} with {them}, and {without} without."
    yield Notice(text, f"leave {them} out, if unknown when you predict", "ignore", names)


def flattery_of_random_folds(contest: Contest, executor: Executor | None) -> Iterator[Notice]:
    """What the best flexible model would have scored, had a unit's rows been let straddle the folds."""
    flexible = [name for name in contest.ranking if contest.standings[name].contender.entry.tier == Tier.OTHER]
    if not flexible or contest.folds.scheme != "grouped" or (unit := contest.sample.spec.group) is None:
        return
    standing, sample = contest.standings[flexible[0]], contest.sample
    loose = replace(sample, schema=replace(sample.schema, spec=replace(sample.spec, group=None)))
    if score := _score_on(contest, standing.contender, loose, loose.folds(FOLDS), executor):
        own = words.score(contest.metric, standing.scores[contest.metric])
        yield Notice(
            f"For more rows of a known {unit}, the {flexible[0]} model's {contest.label} is {score}; "
            f"for a new {unit}, which is what is scored here, it is {own}."
        )


def dominant_rows(contest: Contest) -> Iterator[Notice]:
    """A few rows that make much of the squared error of the chosen model or, failing that, of a linear one."""
    sample = contest.sample
    if sample.response.classes or sample.n < FEWEST_ROWS_TO_JUDGE:
        return
    linear = [name for name, own in contest.standings.items() if own.contender.entry.tier == Tier.LINEAR]
    # Normal errors would give the three largest about 25 / n of the total.
    bar = min(max(100 / sample.n, 0.2), 0.5)
    for name in dict.fromkeys([contest.chosen, *linear]):
        worst = Errors.of(sample, contest.standings[name].held_out).worst_rows(FEW_ROWS)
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
