"""The report: the first screen's order, with pictures and the details."""

from collections.abc import Iterator

from ogive.analysis import plots, words
from ogive.analysis.contest import BASELINE
from ogive.analysis.result import Analysis
from ogive.core.blocks import Block, Checks, Grid, Heading, Picture, Points, Prose, Title, Verbatim, titled
from ogive.core.html_view import as_page
from ogive.core.wording import count, percent, shorten
from ogive.data.roles import PREDICTING
from ogive.models.plots import distribution, estimates_against_truth

MOST_COLUMNS_LISTED = 100


def page(analysis: Analysis, *, for_command_line: bool) -> str:
    looks = analysis.first_looks(for_command_line)
    blocks: list[Block] = [Title(words.title(analysis)), Prose(analysis.conclusion)]
    blocks += titled("Look at first", looks)
    for section in (_comparison, _quality, _drivers, _model, _data):
        blocks += section(analysis)
    blocks += [Heading("To repeat it"), Verbatim(analysis.request.python(analysis.source))]
    return as_page(f"Predicting {analysis.target}", blocks)


def _comparison(analysis: Analysis) -> Iterator[Block]:
    yield Heading("The comparison")
    yield Prose(
        f"Every model was scored by cross-validation on the same folds, by {analysis.contest.label}. All that a "
        "model learns, its tuning included, came from the training rows of each fold. The baseline ignores every "
        "column. The one-standard-error rule then chose the simplest model that is about as good as the best."
    )
    yield words.leaderboard(analysis)
    caption = "Each model's gap from the best, with its 95% interval. Orange is chosen, blue ties, and grey is worse."
    yield Picture(analysis.plot, caption)


def _quality(analysis: Analysis) -> Iterator[Block]:
    best, held_out = analysis.best, analysis.contest.standings[analysis.chosen].held_out.once()
    response, truth = best.response, best.sample.y[held_out.rows]
    yield Heading("How good it is")
    gain = best.performance.gain
    loss = "Brier score" if best.classes else "squared error"
    said = f"On held-out rows, the chosen model removes {percent(gain.value)} of the baseline's {loss}."
    if analysis.chosen == BASELINE:
        said = "The chosen model is the baseline, which gives every row the same answer."
    elif gain.value <= 0:
        said = f"On held-out rows, the chosen model does not lower the baseline's {loss}."
    yield Prose(
        said
        if best.classes
        else f"{said} Each prediction comes with a 95% prediction interval, sized from these errors."
    )
    if response.is_binary:
        caption = (
            "Held-out rows. The ROC curve bows upward as ranking improves. "
            "With good calibration, points lie on the diagonal."
        )
    elif best.classes:
        caption = "The confusion matrix of held-out rows: those on the diagonal were classified rightly."
    else:
        caption = "Held-out predictions against the truth. A perfect model would put every point on the line."
    yield Picture(lambda: estimates_against_truth(truth, held_out.estimates, response), caption)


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
            lambda: plots.effects(analysis.drivers, analysis.best.response),
            "Partial dependence: the average prediction with one column changed and the rest left as they are. "
            "These are patterns in the data, not the effects of an action.",
        )
    loss = "Brier score" if analysis.best.classes else "squared error"
    yield Picture(
        lambda: analysis.shuffling.plot(f"rise in {loss} when shuffled"),
        "Permutation importance on held-out rows, with 95% intervals. Columns that move together share their credit.",
    )


def _model(analysis: Analysis) -> Iterator[Block]:
    yield Heading(f"The chosen model: {analysis.best.method[0].lower()}{analysis.best.method[1:]}")
    yield from analysis.best.details()
    yield Heading("Its checks")
    yield Checks(analysis.checks)


def _data(analysis: Analysis) -> Iterator[Block]:
    roles, sample = analysis.screening.roles, analysis.best.sample
    yield Heading("The data")
    yield Prose(
        f"{count(sample.n, 'row')} and {count(len(roles), 'column')} were used or screened. {sample.schema.why_dropped}"
    )
    yield Picture(lambda: distribution(sample.y, sample.response), f"The distribution of {analysis.target}.")
    shown = sorted(roles, key=lambda name: (roles[name].role != "target", roles[name].role in PREDICTING))[
        :MOST_COLUMNS_LISTED
    ]
    rows = [[shorten(name), roles[name].role, roles[name].reason] for name in shown]
    more = (
        f"{len(roles) - len(shown):,} more columns are listed in analysis.json, and in .roles."
        if len(roles) > len(shown)
        else ""
    )
    yield Grid(["column", "role", "reason"], rows, "lll", more)
