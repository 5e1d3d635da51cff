"""`pca`, `cluster`, `impute`, `rules` and `recommend`."""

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
    choice,
    column,
    grid,
    number,
    out,
    section,
)

_STANDARDIZE = Option("standardize", "Leave the columns in their own units.", switch="off")
_MISSING = choice("missing", "drop impute", "Incomplete rows: {}. By default, dropped unless that is most.")
_FILE_OR_SAVED = replace(FILE, help="A table, - for standard input, example:NAME, or a saved .ogive file to ask.")
_TOP = number("top", "How many items to list. By default, 10.")

PCA = Command(
    "pca",
    "Find the directions in which the numbers vary most.",
    "Principal component analysis, with advice on how many components stand above noise.",
    ["ogive pca example:penguins --ignore year --components 2 --out scores.csv --out biplot.png"],
    [
        FILE,
        number("components", "How many to keep, or a share of the variance to reach, such as 0.9."),
        COLUMNS,
        IGNORE,
        _STANDARDIZE,
        _MISSING,
        SEED,
        THREADS,
        out("the rows with their scores", "the components"),
        WORKING,
    ],
)

CLUSTER = Command(
    "cluster",
    "Find groups of similar rows, and describe each.",
    "k-means uses the numeric columns. A mixture also takes categories and missing cells, and gives chances.",
    [
        "ogive cluster example:penguins --ignore year --k 3 --out clusters.csv",
        "ogive cluster example:penguins --columns bill_length_mm,bill_depth_mm --method mixture",
    ],
    [
        FILE,
        grid("k", "How many clusters, or some to choose from, such as 2..8. By default, it is chosen."),
        choice("method", "kmeans mixture"),
        COLUMNS,
        IGNORE,
        number("starts", "How many runs to take the best of."),
        *section("For kmeans", _STANDARDIZE, _MISSING),
        *section(
            "For mixture",
            Option("covariance", "spherical, diagonal or full. By default, it is chosen.", parse=values.words),
            choice("criterion", "bic aic kic"),
        ),
        SEED,
        THREADS,
        out("the rows with their clusters", "the clusters"),
        WORKING,
    ],
)

IMPUTE = Command(
    "impute",
    "Fill in missing cells, and say how good the guesses are.",
    "It hides known cells, and uses the method that restores them best. The input is never changed.",
    ["ogive impute example:penguins --out filled.csv"],
    [
        FILE,
        choice("method", "auto mean median normal knn"),
        grid("k", "For knn: how many neighbours."),
        Option("clip", "Whether filled numbers stay within the range observed.", switch="either"),
        Option("rounded", "Whether filled numbers keep to the steps recorded, such as whole numbers.", switch="either"),
        COLUMNS,
        IGNORE,
        SEED,
        THREADS,
        out("the filled table", "the imputer"),
        WORKING,
    ],
)

RULES = Command(
    "rules",
    "Find which items go together in baskets.",
    "With a row for each item bought, give --basket and --item. Otherwise each row is a basket, and its items are "
    "its categories and the columns that are 1 or true.",
    [
        "ogive rules example:credit_data --columns Status,Home,Job,Records --out rules.ogive",
        "ogive rules rules.ogive --with Job=partime --with Records=yes",
    ],
    [
        _FILE_OR_SAVED,
        column("basket", "Says which basket each row belongs to."),
        column("item", "Names each row's item."),
        COLUMNS,
        IGNORE,
        number("support", "The least share of baskets for a rule. By default, it is chosen.", "SHARE"),
        number("confidence", "The least confidence. By default, it is chosen.", "SHARE"),
        number("max_length", "The most items in a rule."),
        THREADS,
        *section(
            "Asking for a list",
            Option("with", "Suggest items for a basket that has this one. May be repeated.", "ITEM", repeated=True),
            _TOP,
        ),
        out("every rule, or the list", "the rules"),
        WORKING,
    ],
)

RECOMMEND = Command(
    "recommend",
    "Learn from ratings or purchases, and suggest items.",
    "The table has a row for each user and item. Without --rating, a row only says that the user chose the item.",
    [
        r"printf 'who,what\nAl,tea\nAl,jam\nBo,tea\nCy,ale\nCy,pie\n' > bought.csv",
        "ogive recommend bought.csv --user who --item what --out shop.ogive",
        "ogive recommend shop.ogive --for Bo",
    ],
    [
        _FILE_OR_SAVED,
        column("user", "Names each row's user. By default, user."),
        column("item", "Names each row's item. By default, item."),
        column("rating", "Holds the ratings."),
        choice("method", "factors knn"),
        grid("factors", "How many hidden traits. By default, it is chosen."),
        grid("k", "For knn: how many similar items."),
        grid("penalty", "How hard estimates are shrunk."),
        number("folds", "Cross-validate in full, with this many folds."),
        UNITS,
        SEED,
        THREADS,
        *section(
            "Asking for a list",
            Option("for", "Suggest items that this user has not had.", "USER"),
            Option("with", "Suggest items for a newcomer who liked this one. May be repeated.", "ITEM", repeated=True),
            Option("rated", "Suggest items for a newcomer with these ratings.", "a=5,b=2", values.named_numbers),
            Option("like", "List the items most like this one.", "ITEM"),
            _TOP,
        ),
        out("the held-out scores, or the list", "the recommender"),
        WORKING,
    ],
)
