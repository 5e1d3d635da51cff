import pytest

import ogive.cli.main  # noqa: F401  (It declares the commands.)
from ogive.cli.phrasing import as_command, reworded


@pytest.mark.parametrize(
    ("command", "text", "expected"),
    [
        ("fit", "If not, use group= or time=.", "If not, use --group or --time."),
        ("fit", 'Fit with missing="impute" or min_leaf=[1, 5].', "Fit with --missing impute or --min-leaf 1,5."),
        ("fit", "Use standardize=False, or og.lasso.", "Use --no-standardize, or --model lasso."),
        ("test", "Use paired=True or og.wilcoxon_test.", "Use --paired or --test wilcoxon."),
        ("pca", "Name it, as in delimiter=';' (--delimiter ';').", "Name it, as in --delimiter ';'."),
        ("pca", "Fill the gaps with og.impute(data).", "Fill the gaps with ogive impute."),
        ("pca", "Use trees=5 or og.bootstrap.", None),
        ("fit", "There is no column 'k=3' or 'og.lm'.", None),
        ("rules", "Baskets with item=milk and Job=partime.", None),
    ],
)
def test_advice_speaks_of_options_where_the_command_has_them(command, text, expected):
    assert reworded(text, command) == (expected or text)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ('og.lm("y ~ x", data, robust="HC3")', "ogive fit 'a b.csv' 'y ~ x' --model lm --robust HC3 --na x"),
        ('og.cor_test("y ~ x", data, method="spearman")', "ogive test 'a b.csv' 'y ~ x' --test spearman --na x"),
        ('og.associate(data, "y", "x")', "ogive describe 'a b.csv' --pairs --columns y --columns x --na x"),
        ('og.lm("y ~ x", data.drop(index=3))', None),
        ('og.bootstrap(og.lm("y ~ x", data))', None),
        ("og.proportion_test(3, 10)", None),
    ],
)
def test_a_remedy_becomes_a_command_only_if_one_does_the_same(call, expected):
    assert as_command(call, ["a b.csv", "--na", "x"]) == (expected or f"In Python: {call}")
