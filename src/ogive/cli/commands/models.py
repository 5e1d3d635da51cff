"""`fit`, `explain` and `backtest`."""

from dataclasses import replace

from ogive.cli import values
from ogive.cli.declaring import (
    COLUMNS,
    FILE,
    IGNORE,
    SEED,
    THREADS,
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
    section,
)
from ogive.models.lineup import LINEUP

_WHICH = (
    FILE,
    Option("formula", "As in R, such as 'y ~ x + log(z)'. Or give --target.", "[FORMULA]", argument=True),
    column("target", "The column to predict, from all the others that suit."),
    COLUMNS,
    IGNORE,
    choice("model", " ".join(LINEUP), "{}. By default, lm for a number and logistic for classes."),
)
_TIME = column("time", "The rows follow one another, in this column's order.")
_GROUP = column("group", "Rows that share this column's value are related.")
_ANY_MODEL = (
    Option("event", "The class of interest. By default, the second of two.", "LEVEL"),
    choice("task", "regression classification", "{}. By default, as the response suggests."),
    choice("missing", "drop impute route", "Incomplete rows: {} (trees and forests)."),
    choice("unseen", "error missing", "What a new level counts as when predicting: {}."),
    _GROUP,
    column("frequency", "How often each row occurs."),
    UNITS,
    SEED,
    THREADS,
)
_TUNED_BY = choice("metric", "deviance class", "The error to count: {}.")
_BY_FAMILY = (
    *section(
        "Tuning",
        Option("folds", "How many folds, or a column of fold labels.", "N|COLUMN", values.count_or_column),
        number("repeats", "How often to repeat the cross-validation."),
        choice("rule", "min 1se", "{}: the least error, or the simplest within a standard error of it."),
        _TUNED_BY,
    ),
    *section(
        "lm, glm, logistic, stepwise, best_subset and additive",
        choice("family", "gaussian binomial multinomial poisson quasipoisson"),
        Option("weights", "Inverse variances: a column, or an expression such as '1 / size'.", "COLUMN"),
        choice("robust", "HC0 HC1 HC2 HC3 HAC", "Standard errors that allow unequal spread: {}."),
        Option("firth", "Penalise the likelihood, for finite estimates under separation.", switch="on"),
        choice("criterion", "aic kic bic ric", "For selecting terms: {}."),
        choice("direction", "both forward backward", "For stepwise: {}."),
        choice("start", "full empty", "For stepwise: {}."),
        Option("exact", "For stepwise: judge subsets from the full fit alone.", switch="off"),
        number("interactions", "For additive: the most pairs to add. By default, 8."),
    ),
    *section(
        "lasso, ridge and elastic_net (also --family and --weights)",
        grid("penalty", "On glmnet's scale."),
        number("mix", "The lasso's share of an elastic net's penalty. By default, 0.5.", "SHARE"),
        number("points", "How many penalties to try. By default, 100."),
        number("min_ratio", "The smallest penalty, as a share of the largest.", "SHARE"),
        Option("standardize", "Leave the columns in their own units (perceptron too).", switch="off"),
    ),
    *section(
        "tree and forest",
        grid("leaves", "A tree's size, or inf for no pruning."),
        grid("min_leaf", "The fewest rows in a leaf."),
        number("min_gain", "The least share of the deviance that a tree's split must gain.", "SHARE"),
        number("smoothing", "Rows added to a leaf's class shares, knn's vote or each of naive Bayes's counts.", "X"),
        number("trees", "A forest's size. By default, 500."),
        grid("candidates", "How many columns each of a forest's splits tries."),
    ),
    *section(
        "knn and svm",
        grid("k", "How many neighbours."),
        Option("distance", "For knn: euclidean, manhattan or gower.", parse=values.words),
        Option(
            "kernel",
            "For svm: rbf, linear, poly or sigmoid. For knn: rectangular, triangular, gaussian and so on.",
            parse=values.words,
        ),
        grid("cost", "The price of slack, or inf for a hard margin."),
        grid("gamma", "The kernel's scale."),
        grid("degree", "The poly kernel's degree."),
        grid("coef0", "The poly or sigmoid kernel's constant."),
        number("epsilon", "Errors within this many sds of the response cost nothing.", "X"),
        Option("probability", "Skip the calibration of an svm's probabilities.", switch="off"),
    ),
    *section(
        "naive_bayes, lda, qda and perceptron",
        Option("priors", "The classes' shares: equal, or as in bad=0.1,good=0.9.", "SHARES", values.shares),
        number("passes", "The most passes that a perceptron makes."),
        Option("shuffle", "Give a perceptron the rows in their own order.", switch="off"),
    ),
)

FIT = Command(
    "fit",
    "Fit one model, check it, and say what it shows.",
    "Give a formula, or --target. An option shown with N[,N...] is tuned unless you give one value, and a list such "
    "as 1,5,25 or 2..8 sets the values to try. To have the model chosen for you, use ogive analyze.",
    [
        "ogive fit example:penguins 'body_mass_g ~ flipper_length_mm + sex' --units g",
        "ogive fit example:credit_data --target Status --model lasso --event bad --out lasso",
    ],
    [*_WHICH, _TIME, *_ANY_MODEL, *_BY_FAMILY, out("the main table", "the model"), WORKING],
)

EXPLAIN = Command(
    "explain",
    "Show what drives a saved model, or one prediction.",
    "By default it ranks the columns by how much shuffling each hurts. --row shares out one prediction among the "
    "columns, and --column shows how the prediction depends on one of them.",
    [
        "ogive fit example:penguins --target body_mass_g --out model.ogive",
        "ogive explain model.ogive example:penguins",
        "ogive explain model.ogive example:penguins --row 1 --out row.html",
        "ogive explain model.ogive example:penguins --column flipper_length_mm",
    ],
    [
        argument("model", "A saved model, such as out/model.ogive."),
        replace(FILE, help="The rows that it was fitted to, or ones like them; - or example:NAME will do."),
        number("row", "The row to explain, counting the first row of data as 1."),
        column("column", "Show the average prediction as this column varies."),
        choice("method", "importance shap lime dependence", "{}. shap without --row covers every row."),
        Option("new", "Other rows: those to explain, or to measure importance on.", "FILE"),
        Option("of", "The class whose probability is explained.", "LEVEL"),
        choice("metric", "brier log_loss accuracy mse mae", "For importance: {}."),
        Option("folds", "For importance: how many folds, or a column of labels.", "N|COLUMN", values.count_or_column),
        number("draws", "For shap and lime: how many random draws."),
        number("width", "For lime: how far to look, in sds. By default, 0.75.", "X"),
        number("points", "For dependence: how many values to try. By default, 20."),
        choice("unseen", "error missing", "For shap and lime, what a new level counts as: {}."),
        SEED,
        THREADS,
        out("the table, or each row's SHAP values"),
        WORKING,
    ],
)

BACKTEST = Command(
    "backtest",
    "Test a model's forecasts on later and later rows.",
    "It refits at a run of origins, and compares the forecasts with repeating the last value. Lengths count "
    "distinct values of --time. It also takes the options of ogive fit, but --metric is its own.",
    ["ogive backtest example:penguins 'body_mass_g ~ species + sex' --time year"],
    [
        *_WHICH,
        replace(_TIME, help="The column that orders the rows.", required=True),
        grid("lags", "Add the latest N known values of --target as predictors, or those in a list such as 1,12."),
        number("horizon", "How many steps ahead to forecast. By default, 1."),
        number("window", "Fit to only this many of the latest steps."),
        number("gap", "Steps skipped between the fit and its forecasts."),
        replace(_GROUP, help="The column that tells several series apart."),
        number("season", "The length of a cycle, for a seasonal forecast to compare with."),
        number("initial", "Steps before the first origin. By default, half."),
        number("step", "Steps between origins. By default, the horizon."),
        choice("metric", "rmse mae brier accuracy"),
        *(replace(option, hidden=True) for option in (*_ANY_MODEL, *_BY_FAMILY) if option not in (_GROUP, _TUNED_BY)),
        out("every forecast"),
        WORKING,
    ],
)
