import pytest

import ogive as og
from ogive.core import glossary, wording
from ogive.core.working import call, show, step, value, words


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (wording.number(1234.56), "1,235"),
        (wording.number(0.99996), "1.00"),
        (wording.number(-2.5e-9), "-2.50e-09"),
        (wording.compact(8.7e-10), "8.7e-10"),
        (wording.compact(1500.0), "1500"),
        (wording.alike(3.7, -0.171, 7.571), ("3.70", "-0.17", "7.57")),
        (wording.alike(1.7e9 + 5.84, 1.7e9 + 5.71, 1.7e9 + 5.98)[1], "1,700,000,005.71"),
        (wording.percent(0.9999), "over 99.9%"),
        (wording.percent(0.0123), "1.2%"),
        (wording.p_phrase(1e-9), "p < 0.001"),
        (wording.listing("abcdefgh", most=3), "a, b and 6 more"),
        (wording.date(19000.5), "2022-01-08 12:00:00"),
        (wording.printable("a\x1b[31m\nb"), r"a\x1b[31m\nb"),
    ],
)
def test_wording(found, expected):
    assert found == expected


def test_working_is_bracketed_as_needed_in_both_notations():
    line = [step("", words("a_b"), (value(2) + -3) / call("sqrt", value(-4) ** 2 - (value(1) + 1)))]
    assert show(line, latex=False).strip() == "a_b = (2 - 3) / sqrt((-4)^2 - (1 + 1))"
    assert r"\text{a\_b} = \frac{2 - 3}{\sqrt{\left(-4\right)^{2} - \left(1 + 1\right)}}" in show(line, latex=True)


def test_define_overlooks_case_and_suggests_the_nearest_term():
    assert og.define("Log-Loss") == og.define("log loss")
    with pytest.raises(og.OgiveError, match="Did you mean 'lasso'"):
        og.define("laso")


def test_no_term_is_defined_twice():
    import tomllib
    from importlib import resources

    topics = resources.files("ogive.core").joinpath("definitions").iterdir()
    entries = [item for topic in topics for item in tomllib.loads(topic.read_text("utf-8")).items()]
    spellings = [key for term, entry in entries for key in {glossary._key(s) for s in (term, *entry.get("also", ()))}]
    assert sorted({key for key in spellings if spellings.count(key) > 1}) == []
