"""How `lm` and `glm` enter `analyze`."""

from ogive.models.entry import Entry, Tier
from ogive.models.linear.estimates import RegressionOptions
from ogive.models.linear.selection.search import Search
from ogive.models.sample import Sample

# `analyze` leaves an unpenalised fit out past this many coefficients: the lasso then does its job faster.
MOST_COEFFICIENTS_COMPARED, MOST_TERMS_SEARCHED = 600, 60


def regression_entries(name: str, sample: Sample) -> list[Entry]:
    """The plain fit, then the one that drops terms."""
    size, skipped = (sample.design.width + 1) * max(sample.response.outputs - 1, 1), ""
    if size > min(sample.n / 2, MOST_COEFFICIENTS_COMPARED):
        skipped = f"{size:,} coefficients are too many to fit to {sample.n:,} rows unpenalised"
    search = Search("backward", "aic", exact=not sample.response.classes)
    many = len(sample.design.terms) > MOST_TERMS_SEARCHED
    stepwise = skipped or f"the lasso searches {len(sample.design.terms):,} columns better" * many
    return [
        Entry(name, RegressionOptions(), skipped, Tier.LINEAR, on_log_scale=True),
        Entry("stepwise", RegressionOptions(search=search), stepwise, Tier.LINEAR),
    ]
