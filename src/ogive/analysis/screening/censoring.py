"""Outcomes that had not yet happened when the watching stopped, beside the time for which each row was watched."""

import numpy as np

from ogive.analysis.screening.ledger import Ledger, Rank, words_of
from ogive.core.arrays import Floats
from ogive.data.columns import Factor

_FOLLOW_UP = {"futime", "survtime", "stime", "follow", "followup"}
_SURVIVAL = {"fu", "survival", "surv", "tenure", "lifetime", *_FOLLOW_UP}
_DURATION = {"time", "times", "days", "weeks", "months", "duration", "durat", "dur", *_SURVIVAL}
_CENSORED = {"censor", "censored", "cens", "censoring", "fustat", "delta"}
_ENDED = {"status", "event", "dead", "death", "died", "alive", "relapse", "failed", "failure", "churn", "churned"}
FEWEST_TIMES = 15


def find_censoring(ledger: Ledger) -> None:
    target = ledger.response.label
    if _outcome(ledger, target) is not None:
        pairs = [(target, name) for name in ledger.having("numeric")[:500]]
    else:
        is_number = not ledger.response.classes and ledger.table.kind(target) == "number"
        pairs = [(name, target) for name in ledger.having("numeric", "category")[:500] if is_number]
    for status, time in pairs:
        other = time if status == target else status
        if other in ledger.keep or not _is_censored(ledger, status, time):
            continue
        if status == target:
            harm = f"a row without the event may yet have it, and {time} is known only afterwards"
            ledger.suspects[time] = f"looks like the time for which each row was followed, known only once {status} is"
        else:
            harm = f"where the event had not happened, {time} is only a lower bound, so predictions run short"
            ledger.suspects[status] = f"looks like the mark of a censored row, known only once {time} is"
        text = f"{status} looks like a censored outcome, with {time} its follow-up time: {harm}."
        advice = "That calls for survival analysis, which these models are not."
        ledger.say(Rank.QUESTION, f"{text} {advice}", f"leave {other} out", "ignore", other)
        return


def _outcome(ledger: Ledger, name: str) -> Factor | None:
    labels = ledger.labels(name)
    return labels if labels is not None and 2 <= len(labels.levels) <= 4 else None


def _is_censored(ledger: Ledger, status: str, time: str) -> bool:
    times: Floats = ledger.numbers(time)[ledger.few]
    if np.fmin.reduce(times) < 0 or (outcome := _outcome(ledger, status)) is None:
        return False
    if len(np.unique(times)) < min(FEWEST_TIMES, ledger.n / 2):
        return False
    of_status, of_time = words_of(status), words_of(time)
    if (of_status & (_ENDED | _CENSORED) and of_time & _DURATION) or (
        of_time & _FOLLOW_UP and status == ledger.response.label
    ):
        return True
    # Whatever the names, a study that ends on one day leaves its survivors heaped on the longest time.
    codes, at_end = outcome.codes[ledger.few], times == np.fmax.reduce(times)
    survives = codes == np.bincount(codes[at_end] + 1).argmax() - 1
    return bool(at_end.sum() >= max(15, 0.7 * survives.sum()) and survives[at_end].mean() >= 0.97)
