"""`analyze` and `predict`."""

from ogive.cli import values
from ogive.cli.declaring import FILE, IGNORE, SEED, THREADS, UNITS, Command, Option, argument, choice, column, number

ANALYZE = Command(
    "analyze",
    "Compare models of a column, or survey a whole table.",
    "With --target it screens the columns, compares models on held-out rows and saves the simplest good one. "
    "Without, it describes the columns and their associations, then looks for components and clusters.",
    ["ogive analyze example:penguins --target species --out out", "ogive analyze example:penguins --out overview"],
    [
        FILE,
        column("target", "The column to predict."),
        Option("event", "The class of interest. By default, the rarer of two.", "LEVEL"),
        choice("task", "regression classification", "{}. By default, as the target suggests."),
        choice("metric", "log_loss auc accuracy brier rmse mae r_squared"),
        Option("costs", "With two classes, what mistakes cost. Chooses the cheapest model.", "fp=1,fn=5", values.costs),
        IGNORE,
        column("keep", "A column to use though it would be set aside. May be repeated.", repeated=True),
        column("group", "Test on unseen values of this column."),
        column("time", "Test on later rows, in this column's order."),
        column("frequency", "How often each row occurs."),
        Option("models", "The models to compare, such as lasso,forest.", "NAMES", values.listed, repeated=True),
        number("budget", "Start no further fold after this long.", "SECONDS"),
        UNITS,
        SEED,
        THREADS,
        Option("out", "The folder for the report, the model and the JSON. By default, out.", "DIR", section="Output"),
    ],
)

PREDICT = Command(
    "predict",
    "Apply a saved model, or any .ogive file, to new rows.",
    "It writes the file's own columns, in order, and then the predictions, component scores, clusters or suggested "
    "items. An imputer fills the gaps in place. A large file is read in batches, and need not fit in memory.",
    [
        "ogive fit example:penguins --target species --model tree --out model.ogive",
        "ogive predict model.ogive example:penguins --out scored.csv",
    ],
    [
        argument("model", "A saved file, such as out/model.ogive."),
        FILE,
        number("level", "The coverage of the intervals around numeric predictions. By default, 0.95.", "SHARE"),
        choice("unseen", "error missing", "What a level that the model never met counts as: {}."),
        THREADS,
        Option("out", "The CSV file to write. By default, standard output.", "FILE.csv", section="Output"),
    ],
)
