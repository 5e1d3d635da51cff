"""An analysis in sentences and tables, for the first screen and the report alike."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ogive.analysis.contenders import BASELINE
from ogive.analysis.contest import Contest
from ogive.assess.paired import Difference
from ogive.core.blocks import Grid
from ogive.core.wording import alike, compact, count, listing, number, percent, shorten
from ogive.data.roles import PREDICTING, Assignment
from ogive.models.performance import shares_alike

if TYPE_CHECKING:
    from ogive.analysis.result import Analysis

MOST_COLUMNS_LISTED = 100
# The chosen model is the pick of a dozen, so the lower end of its gain must clear zero by this much.
PLAIN_GAIN = 0.07
MOST_REASONS_PRINTED = 2
_BESIDE = {True: ("log_loss", "auc", "accuracy"), False: ("rmse", "mae", "r_squared")}


def title(analysis: Analysis) -> str:
    sample = analysis.screening.sample
    response, rows = sample.response, count(sample.n, "row")
    if response.is_binary:
        share = percent(float(np.mean(sample.y == response.event)))
        verb = "is" if isinstance(response.classes[0], str) else "in"
        about = f"{response.quoted(response.event)} {verb} {share} of {rows}"
    else:
        about = f"{len(response.classes)} classes in {rows}" if response.classes else rows
    return f"Predicting {response.label} ({about}) from {count(len(analysis.screening.predictors), 'column')}"


def choice(contest: Contest, target: str) -> str:
    chosen, tied, tried = contest.chosen, contest.tied, len(contest.standings) - 1
    if not tried:
        return "No model but the baseline could be compared, so it is kept."
    if chosen == BASELINE:
        return (
            f"Nothing was found to predict {target}: no model clearly beats the baseline, which ignores every column."
        )
    if BASELINE in tied and contest.gain.lower > PLAIN_GAIN:
        return (
            f"The {chosen} model is chosen. It beats the baseline over the held-out rows as a whole, though the folds "
            "differ so much that the table shows a tie."
        )
    if BASELINE in tied:
        return (
            f"Nothing was found to predict {target} for sure: the baseline, which ignores every column, ties with "
            f"the best. The {chosen} model is chosen as the best guess."
        )
    if len(tied) == 1 and chosen in tied:
        others = f"the other {tried}" if tried > 1 else "the baseline"
        next_best = f", of which {listing(contest.runners_up, most=4)} tie for next" * (len(contest.runners_up) > 1)
        return f"The {chosen} model is chosen: it clearly beats {others}{next_best}."
    return f"The {chosen} model is chosen: {len(tied)} models tie, and no simpler one comes as close to the best."


def disagreement(contest: Contest) -> str:
    """Which model each metric on the leaderboard favours, where they clearly differ."""
    others = [key for key in metrics_shown(contest)[1:] if key != "r_squared" and contest.clear_lead(key)]
    if not others or contest.chosen == BASELINE:
        return ""
    winners = {contest.metrics[key].label: contest.winner(key) for key in (contest.metric, *others)}
    parts = [
        f"{name} by {listing(label for label in winners if winners[label] == name)}"
        for name in dict.fromkeys(winners.values())
    ]
    return f"The metrics disagree on the best: {'; '.join(parts)}."


def subsamples(analysis: Analysis) -> list[str]:
    contest, rows = analysis.contest, analysis.n
    said = [f"The models were compared on {contest.sample.n:,} rows drawn at random."] * (contest.sample.n < rows)
    training = max(int(split.trains.sum()) for split in contest.folds.splits)
    entries = [own.contender.entry for own in contest.standings.values()]
    if few := [f"{e.name} from {e.most_rows:,}" for e in entries if e.most_rows is not None and e.most_rows < training]:
        said.append(f"To save time, some learnt from only part of each fold's rows: {listing(few)}.")
    return said + [f"The chosen model was refitted on {analysis.best.n:,} of the rows."] * (analysis.best.n < rows)


def metrics_shown(contest: Contest) -> list[str]:
    return list(dict.fromkeys((contest.metric, *_BESIDE[bool(contest.sample.response.classes)])))[:3]


def validation(analysis: Analysis) -> str:
    folds, spec = analysis.contest.folds, analysis.contest.sample.spec
    if folds.scheme == "forward":
        stretches = count(len(folds.splits), "later stretch", "later stretches")
        return f"{stretches} of {spec.time}, each predicted from the rows before it"
    unit = "a row's copies" if spec.group is None else f"each {spec.group}"
    kind = f"folds that keep {unit} together" if folds.scheme == "grouped" else "random folds"
    drawn = {1: "", 2: ", drawn twice"}.get(len(folds.repeats), f", drawn {len(folds.repeats)} times")
    return f"{folds.count} {kind}{drawn}"


def score(metric: str, value: float) -> str:
    if metric == "accuracy":
        return f"{100 * value:.1f}%"
    if metric == "auc" and not np.isnan(value):
        return shares_alike(value)[0]
    if np.isnan(value):
        return ""
    # A rare event's losses are small, and would all look alike at three decimals.
    is_small_loss = metric in ("log_loss", "brier") and value < 0.1
    return number(value) if metric in ("rmse", "mae", "cost") else f"{value:z.{3 + is_small_loss}f}"


def _gap(behind: Difference) -> str:
    """An end that would round to zero keeps a digit, since its sign is the verdict."""
    if behind.lower == behind.upper == 0:
        return "tied (the same)"
    _, low, high = alike(0.0, behind.lower, behind.upper, digits=2)
    low = compact(behind.lower, 1) if behind.lower and not low.strip("-0.") else low
    return f"{'tied' if behind.tied else 'worse'} ({low} to {high})"


def skips(skipped: dict[str, str], in_full: bool) -> list[str]:
    reasons = {why: [name for name in skipped if skipped[name] == why] for why in skipped.values()}
    shown = list(reasons)[: None if in_full or len(reasons) <= MOST_REASONS_PRINTED + 1 else MOST_REASONS_PRINTED]
    said = [
        f"Skipped {listing(reasons[why], most=20)}: {re.sub('^it ', 'each ', why) if reasons[why][1:] else why}."
        for why in shown
    ]
    rest = [name for name, why in skipped.items() if why not in shown]
    return said + [f"The report says why {listing(rest, most=20)} were skipped too."] * bool(rest)


def leaderboard(analysis: Analysis, in_full: bool = False) -> Grid:
    contest = analysis.contest
    metrics = metrics_shown(contest)
    rows = []
    for name in contest.ranking:
        scores, behind = contest.standings[name].scores, contest.standings[name].behind
        verdict = "best" if name == contest.top else _gap(behind)
        rows.append([name + " *" * (name == contest.chosen), *(score(key, scores[key]) for key in metrics), verdict])
    notes = [
        f"* Chosen. Scores are on held-out rows: {validation(analysis)}.",
        *subsamples(analysis),
        disagreement(contest),
        *skips(contest.skipped, in_full),
    ]
    header = ["model", *(contest.metrics[key].label for key in metrics), "against the best"]
    return Grid(header, rows, "lrrrl", " ".join(filter(None, notes)))


def first_and_rest(text: str) -> tuple[str, str]:
    """The first sentence, and the others."""
    first, *rest = re.split(r"(?<=\.) (?=[A-Z])", text, maxsplit=1)
    return first, "".join(rest)


def roles_table(roles: dict[str, Assignment]) -> pd.DataFrame:
    rows = [(given.role, given.reason) for given in roles.values()]
    return pd.DataFrame(rows, pd.Index(list(roles), name="column"), ["role", "reason"])


def roles_grid(roles: dict[str, Assignment]) -> Grid:
    """The target first, then whatever was set aside, since a wide table's list is cut short."""
    order = sorted(roles, key=lambda name: (roles[name].role != "target", roles[name].role in PREDICTING))
    rows = [[shorten(name), roles[name].role, roles[name].reason] for name in order[:MOST_COLUMNS_LISTED]]
    more = f"{len(roles) - len(rows):,} more columns are listed in analysis.json, and in .roles."
    return Grid(["column", "role", "reason"], rows, "lll", more * (len(roles) > len(rows)))
