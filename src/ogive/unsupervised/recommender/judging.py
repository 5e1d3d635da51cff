"""How the whole procedure, tuning included, does on ratings that it has not seen, beside simpler answers."""

import math
from dataclasses import replace

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Array, Floats
from ogive.core.metrics import mean_and_error, t_multiplier, wilson_interval
from ogive.core.seeds import stream
from ogive.unsupervised.recommender.feedback import Feedback
from ogive.unsupervised.recommender.fit import biases
from ogive.unsupervised.recommender.holding import FEWEST_RATINGS, Trialled, hold_out
from ogive.unsupervised.recommender.learning import learn
from ogive.unsupervised.recommender.state import Estimate, RecommenderOptions, Standing, Verdict


def judge(known: Feedback, options: RecommenderOptions, spread: float) -> Verdict:
    """The model comes first among the standings. Each user counts as one draw in the intervals."""
    if len(known) < FEWEST_RATINGS:
        return Verdict(standings={}, tested=0, cold=math.nan)
    parts = hold_out(known, options.folds, int(stream(options.seed, "judging").integers(2**31)))
    outcomes = pool.run(lambda part: _contest(part, options), parts, "Testing on held-out ratings")
    pooled = {name: np.concatenate([outcome[name] for outcome in outcomes]) for name in outcomes[0]}
    users = np.concatenate([part.users if known.implicit else part.test.owners for part in parts])
    own = pooled[options.method]
    standings = {
        name: _by_ranking(theirs, own, users) if known.implicit else _by_error(spread * theirs, spread * own, users)
        for name, theirs in pooled.items()
    }
    cold = np.concatenate(
        [(p.train.counts[p.test.owners] == 0) | (p.train.flipped.counts[p.test.members] == 0) for p in parts]
    )
    tested = sum(int(part.test.counts[part.users].sum()) for part in parts) if known.implicit else len(cold)
    return Verdict(standings=standings, tested=tested, cold=float(cold.mean()))


def _contest(part: Trialled, options: RecommenderOptions) -> dict[str, Floats]:
    train = part.train
    fit, _ = learn(train, replace(options, folds=None))
    if train.implicit:
        return {options.method: part.ranking(fit), "popularity": part.ranking(None)}
    plain = biases(train)
    sums = np.bincount(train.members, train.values - plain.mean, train.width)
    averages = sums / (train.flipped.counts + plain.pulls[1])
    return {
        options.method: part.misses(fit),
        "biases": part.misses(plain),
        "popularity": part.test.values - plain.mean - averages[part.test.members],
        "mean": part.test.values - plain.mean,
    }


def _estimate(
    value: float, influences: Floats, users: Array, low: float = -math.inf, high: float = math.inf
) -> Estimate:
    margin = mean_and_error(influences, users)[1] * t_multiplier(max(len(np.unique(users)) - 1, 1))
    return Estimate(value, max(value - margin, low), min(value + margin, high))


def _by_error(misses: Floats, own: Floats, users: Array) -> Standing:
    rmse, ours = (math.sqrt(np.mean(errors**2)) for errors in (misses, own))
    return Standing(
        _estimate(rmse, misses**2 / (2 * rmse or 1), users, 0.0),
        float(np.abs(misses).mean()),
        _estimate(rmse - ours, (misses**2 - own**2) / (rmse + ours or 1), users),
    )


def _by_ranking(quality: Floats, own: Floats, users: Array) -> Standing:
    recall, gaps = quality[:, 0], own[:, 0] - quality[:, 0]
    score = _estimate(float(recall.mean()), recall, users, 0.0, 1.0)
    if score.lower == score.upper:  # All users fared alike, which does not show that all others would.
        score = Estimate(score.value, *wilson_interval(score.value, len(np.unique(users))))
    return Standing(
        score,
        float(quality[:, 1].mean()),
        _estimate(float(gaps.mean()), gaps, users, -1.0, 1.0),
    )
