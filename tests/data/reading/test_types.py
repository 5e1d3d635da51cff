import datetime
import random

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import ogive as og
from ogive.data.reading.read import type_frame


def table(cells, delimiter=","):
    return f"id{delimiter}x\n" + "".join(f'{i}{delimiter}"{cell}"\n' for i, cell in enumerate(cells))


def values(column):
    return [None if pd.isna(value) else value for value in column]


APRIL_3, APRIL_13 = pd.Timestamp("2020-04-03"), pd.Timestamp("2020-04-13")
COLUMNS = [
    (["1", "+2", " 3 ", "4.0"], "int64", [1, 2, 3, 4]),
    (["1", "", "NA", "n/a", "-", "2"], "float64", [1, None, None, None, None, 2]),
    (["1e20", "0.5", "-Inf"], "float64", [1e20, 0.5, -np.inf]),
    (["1,234.50", "12,34,567", "5"], "float64", [1234.5, 1234567, 5]),
    (["1.234,5", "2 000,25", "1\u202f000"], "float64", [1234.5, 2000.25, 1000]),
    (["1,234", "5,678"], "int64", [1234, 5678]),
    (["1.234", "5.678"], "float64", [1.234, 5.678]),
    (["$1,200", "($3.50)", "-$4", "$-5", "−6", "7-", "１２"], "float64", [1200, -3.5, -4, -5, -6, -7, 12]),
    (["12.3%", "0.7 %", "(5%)"], "float64", [0.123, 0.007, -0.05]),
    (["$ -", "$ 12.50"], "float64", [0, 12.5]),
    (["01234", "90210"], "str", ["01234", "90210"]),
    (["9007199254740993", "1"], "str", ["9007199254740993", "1"]),
    (["0x1F", "0x20"], "str", ["0x1F", "0x20"]),
    (["0", "1", "2", "3+"] * 3, "str", ["0", "1", "2", "3+"] * 3),
    (["None", "Low", "High"], "str", ["None", "Low", "High"]),
    (["US", "NA", "DE"], "str", ["US", "NA", "DE"]),
    (["male", "NA", "female", "?"], "str", ["male", None, "female", None]),
    (["M", "NA", "F"], "str", ["M", None, "F"]),
    (["Na", "K", "+", "-"], "str", ["Na", "K", "+", "-"]),
    (["AA", "Aa", "aa"], "str", ["AA", "Aa", "aa"]),
    (["Yes", "No"], "str", ["Yes", "No"]),
    (["TRUE", "false"], "bool", [True, False]),
    (["True", "NA", "False"], "boolean", [True, None, False]),
    (["true", "false", "unknown"], "str", ["true", "false", "unknown"]),
    (["", "NA"], "float64", [None, None]),
    (["2020-04-03", "NA"], "datetime64[us]", [APRIL_3, None]),
    (["03/04/2020", "13/04/2020"], "datetime64[us]", [APRIL_3, APRIL_13]),
    (["4/3/20", "4/13/20"], "datetime64[us]", [APRIL_3, APRIL_13]),
    (["03.04.2020", "3 Apr 2020", "April 3rd, 2020", "03-APR-20", "2020/4/3"], "datetime64[us]", [APRIL_3] * 5),
    (["4/13/2020 12:05 AM"], "datetime64[us]", [pd.Timestamp("2020-04-13 00:05")]),
    (["2020-04-03T05:30:00+05:30", "2020-04-02 20:30-03:30", "2020-04-03"], "datetime64[us]", [APRIL_3] * 3),
]


@pytest.mark.parametrize(("cells", "dtype", "expected"), COLUMNS)
def test_a_column_gets_one_type_from_a_file_or_a_frame(reading, cells, dtype, expected):
    for result in (reading(table(cells)), type_frame(pd.DataFrame({"x": cells}))):
        assert (str(result.frame["x"].dtype), values(result.frame["x"])) == (dtype, expected)
        assert result.notes == ()


@pytest.mark.parametrize("mark", ".,")
def test_floats_round_trip_exactly(reading, mark):
    rng = np.random.default_rng(0)
    numbers = (rng.normal(size=2000) * 10.0 ** rng.integers(-300, 10, 2000)).tolist()
    assert reading(table([repr(x).replace(".", mark) for x in numbers], ";")).frame["x"].tolist() == numbers


def test_written_dates_match_the_calendar(reading):
    rng = random.Random(0)
    moments = [datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=rng.randrange(2**31)) for _ in range(300)]
    for form in ("%d/%m/%Y %H:%M:%S", "%m-%d-%y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S GMT"):
        assert reading(table([moment.strftime(form) for moment in moments])).frame["x"].tolist() == moments


def test_a_late_cell_counts_as_much_as_an_early_one(reading):
    numbers = [str(i) for i in range(1, 500)]
    assert reading(table([*numbers, "007"])).frame["x"].iloc[-1] == "007"
    assert reading(table([*numbers, "2.5"])).frame["x"].tolist() == [*range(1, 500), 2.5]
    assert values(reading(table([*numbers, "0x1F"])).frame["x"]) == [*range(1, 500), None]
    assert reading(table([*numbers, "-9007199254740993"])).frame["x"].iloc[-1] == "-9007199254740993"
    result = reading(table([*numbers, "see notes"]))
    assert values(result.frame["x"]) == [*range(1, 500), None]
    assert "'see notes' in row 501" in result.notes[0]


def test_a_late_cell_among_decimal_commas(reading):
    cells, numbers = [f" {i},5" for i in range(50)], [i + 0.5 for i in range(50)]
    frame = reading(table([*cells, "?", "1.234,5"], ";")).frame
    assert values(frame["x"]) == [*numbers, None, 1234.5]
    assert values(reading(table([*cells, "?", "1,234"], ";")).frame["x"]) == [*numbers, None, 1.234]
    with pytest.raises(og.DataError, match="mixes decimal points and commas"):
        reading(table([*cells, "2.5"], ";"))
    assert reading(table(["1,234"] * 50 + ["0,5"], ";")).frame["x"][0] == 1.234


def test_spellings_merge_and_the_cells_keep_theirs(reading):
    cells = ["Male", "male", "male ", "female"]
    result = reading(table(cells))
    assert result.frame["x"].tolist() == ["male", "male", "male", "female"]
    assert "'Male' as 'male'" in result.notes[0]
    assert result.cells["x"].to_pylist() == cells


def test_one_unit_is_dropped_but_several_are_not(reading):
    result = reading(table(["39.1 mm", "40mm", "7"]))
    assert result.frame["x"].tolist() == [39.1, 40, 7]
    assert "unit 'mm'" in result.notes[0]
    assert reading(table(["5 kg", "700 g"])).frame["x"].tolist() == ["5 kg", "700 g"]


def test_mixed_currencies_are_reported(reading):
    assert "mixes $ and €" in reading(table(["$5", "6 €"])).notes[0]


@pytest.mark.parametrize(
    ("cells", "message", "option", "expected"),
    [
        (["03/04/2020"] * 2, "dayfirst=True .--dayfirst", {"dayfirst": True}, [APRIL_3] * 2),
        (["13/04/2020", "04/13/2020"], "mixes day-first", {"dayfirst": True}, [APRIL_13, None]),
        (["1,234", "5,678"], "--decimal", {"decimal": ","}, [1.234, 5.678]),
        (["1.234", "5.670"], "--decimal", {"decimal": ","}, [1234, 5670]),
        (["1.5", "2.5", "3,5"], "'3,5' in row 4", {"decimal": "."}, [1.5, 2.5, None]),
    ],
)
def test_what_is_ambiguous_needs_its_option(reading, cells, message, option, expected):
    with pytest.raises(og.DataError, match=f"Column 'x'.*{message}"):
        reading(table(cells, ";"))
    assert values(reading(table(cells, ";"), **option).frame["x"]) == expected


def test_other_columns_settle_an_ambiguous_one(reading):
    frame = reading("a;b;c;d\n1.234;0,5;03/04/2020;13/04/2020\n").frame
    assert frame.iloc[0].tolist() == [1234, 0.5, APRIL_3, APRIL_13]
    assert frame.attrs["decisions"].splitlines()[1:3] == ["b: numbers (decimal comma)", "c: dates (day first)"]
    assert reading("a;b\n1,234;0.5\n").frame.iloc[0].tolist() == [1234, 0.5]


def test_the_na_option(reading):
    frame = reading("x,g\n-99.0,refused\n1,NA\n2,a\n", na=[-99, "refused"]).frame
    assert (values(frame["x"]), values(frame["g"])) == ([None, 1, 2], [None, None, "a"])
    assert reading(table(["NA", "male"]), na=[]).frame["x"].tolist() == ["NA", "male"]


def test_a_wide_table(reading):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2000)).round(3)).add_prefix("g")
    wide["g7"], wide["g1999"] = [*range(19), "007"], "x"
    assert_frame_equal(reading(wide.to_csv(index=False)).frame, wide.astype({"g7": "str"}), check_exact=True)


def test_a_model_reads_one_row_by_its_own_types(reading):
    kinds = {"n": "number", "g": "category", "c": "category", "e": "category", "b": "boolean", "d": "date"}
    result = reading('n,g,c,e,b,d,other\n"$1,234.50",7,NA,,1,,03/04/2020\n', kinds=kinds)
    assert values(result.frame.iloc[0]) == [1234.5, "7", "NA", None, True, None, "03/04/2020"]
    dtypes = ["float64", "str", "str", "str", "bool", "datetime64[us]", "str"]
    assert result.frame.dtypes.astype(str).tolist() == dtypes
    assert result.cells["n"].to_pylist() == ["$1,234.50"]


def test_a_model_gets_sparse_rows_but_not_blank_ones_or_totals(reading):
    kinds = {"x": "number", "g": "category"}
    result = reading("Title\ng,x\na,01\n,\n\nb,2\nNew York City Hall,\n\nSource: us\n", kinds=kinds)
    assert (values(result.frame["g"]), values(result.frame["x"])) == (["a", "b", "New York City Hall"], [1, 2, None])
    assert "blank row: rows 4 and 5." in result.notes[-1]
    result = reading("g,x\na,1\nb,2\n,\nTotal,3\n,\n", kinds=kinds)
    assert result.frame["x"].tolist() == [1, 2]
    assert "Row 5 ('Total')" in result.notes[-1]


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("order_date\n43924\n43934.5\n", None),
        ("when\n43924\n2020-04-13 12:00\n", None),
        ("when\n43924\n43934.5\n", {"when": "date"}),
    ],
)
def test_day_counts_are_dates_where_something_says_so(reading, text, kinds):
    result = reading(text, kinds=kinds)
    assert result.frame.iloc[:, 0].tolist() == [APRIL_3, pd.Timestamp("2020-04-13 12:00")]
    assert "day counts" in result.notes[0]


def test_other_numbers_of_five_digits_are_numbers(reading):
    result = reading("salary,sales_to_date,updates,date\n43924,43924,43924,18000\n43934,43934,43934,18001\n")
    assert (set(result.frame.dtypes.astype(str)), result.notes) == ({"int64"}, ())


def test_a_slip_among_codes_does_not_cost_namibia(reading):
    assert reading(table(["NA", "US", "us", "DE", "US"])).frame["x"][0] == "NA"
    assert "'NA' in row 2, read as missing" in reading(table(["NA", "FI", "FI", "FI", "Lean", "Fat"])).notes[0]


def test_codes_shielded_from_excel_are_codes(reading):
    assert reading('g,x\na,="01234"\nb,="90210"\n').frame["x"].tolist() == ["01234", "90210"]


def test_full_width_letters_are_the_same_level(reading):
    cells = ["Male", "Male", "Ｍａｌｅ\u200b", "m²", "m2"]
    assert reading(table(cells)).frame["x"].tolist() == ["Male"] * 3 + [
        "m²",
        "m2",
    ]


def test_columns_of_nearly_all_distinct_cells_follow_the_same_rules():
    size = 110_000
    amounts = [f"${i}" if i % 15 else "refused" for i in range(size)]
    frame = type_frame(pd.DataFrame({"id": [f" u{i}" for i in range(size - 1)] + ["N/A"], "x": amounts})).frame
    assert values(frame["id"][-2:]) == [f"u{size - 2}", None]
    assert values(frame["x"][:3]) == [None, 1, 2]


@pytest.mark.parametrize(("kind", "good"), [("number", "1"), ("boolean", "true"), ("date", "2020-01-01")])
def test_a_cell_that_does_not_fit_the_model_is_named(reading, kind, good):
    with pytest.raises(og.DataError, match="Column 'x'.*'soon' in row 3"):
        reading(table([good, "soon"]), kinds={"x": kind})


def test_type_frame_changes_only_text_and_only_in_its_copy():
    frame = pd.DataFrame(
        {
            "mixed": [1, "2.5", None],
            "days": [datetime.date(2020, 4, 3), pd.NaT, APRIL_13],
            "float": [1.0, 2.0, 3.0],
            7: pd.Categorical(["1", "2", "1"]),
        }
    ).set_axis(["r", "r", "s"])
    before = frame.copy()
    typed = type_frame(frame).frame
    assert_frame_equal(frame, before)
    assert_frame_equal(typed.iloc[:, 2:], before.iloc[:, 2:])
    assert (values(typed["mixed"]), values(typed["days"])) == ([1, 2.5, None], [APRIL_3, None, APRIL_13])
    assert values(type_frame(frame, {"mixed": "category"}).frame["mixed"]) == ["1", "2.5", None]
