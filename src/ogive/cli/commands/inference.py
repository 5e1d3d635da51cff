"""`describe`, `test` and `define`."""

from ogive.cli import values
from ogive.cli.declaring import (
    COLUMNS,
    FILE,
    IGNORE,
    SEED,
    UNITS,
    WORKING,
    Command,
    Option,
    argument,
    choice,
    column,
    grid,
    number,
    out,
)

TESTS = (
    "t pooled-t z wilcoxon anova welch-anova kruskal pearson spearman kendall chi2 fisher proportion binomial "
    "mcnemar permutation"
)

DESCRIBE = Command(
    "describe",
    "Summarise each column, or how columns go together.",
    "Numbers get their centre, spread, shape and outliers, and categories their counts.",
    [
        "ogive describe example:penguins",
        "ogive describe example:penguins --columns body_mass_g --by species",
        "ogive describe example:credit_data --pairs --out pairs.html",
    ],
    [
        FILE,
        COLUMNS,
        IGNORE,
        column("by", "Describe each of this column's groups apart."),
        Option("pairs", "Show how every pair of columns goes together instead.", switch="on"),
        number("ddof", "Variances divide by n minus this. By default, 1."),
        UNITS,
        out("the table"),
        WORKING,
    ],
)

TEST = Command(
    "test",
    "Pick the test that suits one or two columns, and run it.",
    "It goes by the columns' types, sizes and shapes, and says why. A difference is the first column minus the "
    "second, or the first group in sorted order minus the second.",
    [
        "ogive test example:penguins body_mass_g sex --units g",
        "ogive test example:penguins species island",
        "ogive test example:penguins flipper_length_mm --mu 200 --test wilcoxon",
    ],
    [
        FILE,
        argument("column", "A column, or a formula such as 'log(y) ~ group'."),
        Option("other", "A second column: groups, or another measurement.", "[OTHER]", argument=True),
        Option("paired", "The values are matched: two columns by row, or two groups in order.", switch="on"),
        choice("test", TESTS, "Use this test instead: {}."),
        number("mu", "The mean, or difference, under H0. By default, 0.", "X"),
        Option("p", "The share under H0, or each level's, as in a=0.2,b=0.8.", "SHARES", values.shares),
        Option("event", "The outcome whose share is tested.", "LEVEL"),
        choice("alternative", "two-sided less greater"),
        number("level", "The interval's coverage. By default, 0.95.", "SHARE"),
        number("alpha", "Also decide whether to reject H0, at this level.", "SHARE"),
        grid("sigma", "For z: the known sd, or one for each sample."),
        Option("correct", "Leave out the continuity correction.", switch="off"),
        Option("statistic", "For permutation: mean, median, sd, correlation and so on."),
        number("resamples", "For permutation: how many. By default, 9999."),
        UNITS,
        SEED,
        out("them in a table"),
        WORKING,
    ],
)

DEFINE = Command(
    "define",
    "Say what a statistical term means.",
    "It knows the terms that the results and the manual use.",
    ["ogive define p-value", "ogive define standard error"],
    [Option("term", "A word or a phrase.", "TERM...", argument=True, required=True, repeated=True)],
    reads=False,
)
