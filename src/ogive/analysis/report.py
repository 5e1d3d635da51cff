"""The report: the first screen's order, with pictures and the details."""

from collections.abc import Iterator

from ogive.analysis import plots, quality, words
from ogive.analysis.contenders import BASELINE
from ogive.analysis.result import Analysis
from ogive.core.blocks import Block, Checks, Heading, Picture, Points, Prose
from ogive.core.wording import count, listing
from ogive.models.plots import distribution


def sections(analysis: Analysis) -> list[Block]:
    makers = (_comparison, quality.how_good, quality.where_it_errs, _drivers, _model, _readable, _data)
    return [block for section in makers for block in section(analysis)]


def _comparison(analysis: Analysis) -> Iterator[Block]:
    yield Heading("The comparison")
    yield Prose(
        f"Every model was scored by cross-validation on the same folds, by {analysis.contest.label}. All that a "
        "model learns, its tuning included, came from the training rows of each fold. The baseline ignores every "
        "column. The one-standard-error rule then chose the simplest model that is about as good as the best."
    )
    yield words.leaderboard(analysis, in_full=True)
    caption = "Each model's gap from the best, with its 95% interval. Orange is chosen, blue ties, and grey is worse."
    if far := [name for name in analysis.contest.ranking if name not in plots.within_reach(analysis.contest)]:
        caption += f" Too far behind to show: {listing(far, most=20)}."
    yield Picture(analysis.plot, caption)


def _drivers(analysis: Analysis) -> Iterator[Block]:
    if not analysis.shuffling.columns:
        return
    yield Heading("What drives it")
    if not analysis.drivers:
        yield Prose(
            "No single column clearly matters on its own: others can stand in for each, or the signal is faint."
        )
    else:
        yield Points([driver.sentence for driver in analysis.drivers])
        yield Picture(
            lambda: plots.effects(analysis.drivers, analysis.best.response, analysis.shuffling.columns),
            "Partial dependence: the average prediction with one column changed and the rest left as they are, "
            "but for any that move in step with it. "
            "These are patterns in the data, not the effects of an action.",
        )
    loss = "Brier score" if analysis.best.classes else "mean squared error"
    yield Picture(
        lambda: analysis.shuffling.plot(loss),
        "Permutation importance on held-out rows, with 95% intervals. Columns that move together share their credit.",
    )


def _model(analysis: Analysis) -> Iterator[Block]:
    yield Heading(f"The chosen model: {analysis.best.method[0].lower()}{analysis.best.method[1:]}")
    yield from analysis.best.details()
    yield Heading("Its checks")
    yield Checks(analysis.checks)


def _readable(analysis: Analysis) -> Iterator[Block]:
    if (name := analysis.readable_name) in (analysis.chosen, BASELINE):
        return
    contest, model = analysis.contest, analysis.readable
    own, chosen = (words.score(contest.metric, contest.score(each)) for each in (name, analysis.chosen))
    yield Heading(f"One that can be read: {model.method[0].lower()}{model.method[1:]}")
    yield Prose(
        f"The {name} model is the best of the regressions. Its {contest.label} is "
        f"{own}, against {chosen} for the chosen model."
    )
    yield from model.details()


def _data(analysis: Analysis) -> Iterator[Block]:
    roles, sample = analysis.screening.roles, analysis.screening.sample
    yield Heading("The data")
    yield Prose(
        f"{count(sample.n, 'row')} and {count(len(roles), 'column')} were used or screened. {sample.schema.why_dropped}"
    )
    yield Picture(lambda: distribution(sample.y, sample.response), f"The distribution of {analysis.target}.")
    yield words.roles_grid(roles)
