import bz2
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import ogive as og
from ogive.data.reading import source

from support import dataset, path_of

HEADER, BODY = "name,size,n\n", "José,1.5,10\nZoë,2.25,20\nAnn,4.75,35\n"
CLEAN = HEADER + BODY
EXPECTED = pd.DataFrame({"name": ["José", "Zoë", "Ann"], "size": [1.5, 2.25, 4.75], "n": [10, 20, 35]})


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(f"{name}.csv", text)
    return packed.getvalue()


PACKED = {
    "t.csv.gz": gzip.compress(CLEAN.encode(), mtime=0),
    "t.csv.bz2": bz2.compress(CLEAN.encode()),
    "t.csv.xz": lzma.compress(CLEAN.encode()),
    "t.csv.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "t.zip": zipped(t=CLEAN),
}


@pytest.mark.parametrize("name", ["penguins", "credit_data", "Hitters", "diamonds", "airquality"])
def test_clean_tables_match_pandas_and_give_no_warning(name):
    assert_frame_equal(og.read(path_of(name)), dataset(name), check_exact=True)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        "\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",,\n") + ",,,,\n",
        HEADER + BODY.replace("\n", ",\n"),
        HEADER.replace("\n", ",\n") + BODY,
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
    ],
)
def test_other_ways_of_saving_give_the_clean_table(reading, content):
    result = reading(content)
    assert_frame_equal(result.frame, EXPECTED)
    assert result.notes == ()


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (CLEAN.encode("cp1252"), "cp1252"),
        ("Survey results\n" + CLEAN, "starts in row 2"),
        ("Survey results,,\n,,\n" + CLEAN, "starts in row 3"),
        ("Survey, spring\nExported,2020-01-01\n\n" + CLEAN, "starts in row 4"),
        (CLEAN + "Source: our survey\n", "from row 5"),
        (CLEAN + "\nSource: Smith, Jones\nAll rights reserved\n", "from row 6"),
        (CLEAN + "Collected by the field team,,\n", "from row 5"),
        (CLEAN + "Total,8.5,65\n", "Row 5 ('Total')"),
        (HEADER + "Your name,How tall are you?,How many?\n" + BODY, "Row 2 describes"),
        (CLEAN + ",8.5,65\n", "Row 5 has no label"),
        (HEADER + ",cm,kg\n" + BODY, "Row 2 holds units"),
        (CLEAN.replace("Ann", HEADER + "Ann"), "repeated in row 4"),
        (EXPECTED.to_csv(), "only numbers the rows"),
    ],
)
def test_what_surrounds_the_table_is_left_out_and_reported(reading, content, note):
    result = reading(content)
    assert_frame_equal(result.frame, EXPECTED)
    assert len(result.notes) == 1
    assert note in result.notes[0]


def test_notes_come_as_one_warning_and_follow_the_types(tmp_path):
    (tmp_path / "t.csv").write_text("Survey results\n" + CLEAN + "Total,8.5,65\n", encoding="utf-8")
    with pytest.warns(og.OgiveWarning, match="(?s)Survey results.*Total") as caught:
        lines = og.read(tmp_path / "t.csv").attrs["decisions"].splitlines()
    assert len(caught) == 1
    assert lines[:3] == ["name: text", "size: numbers", "n: whole numbers"]
    assert len(lines) == 5


@pytest.mark.parametrize("text", [HEADER + "Al,not tested,off sick\n" + BODY * 2, HEADER + BODY * 2 + ",17,131\n"])
def test_an_odd_row_of_data_is_kept(reading, text):
    assert len(reading(text).frame) == 7


def test_a_firm_called_total_is_kept(reading):
    result = reading("firm,sales\nShell,30\nBP,20\nTotal,19\n")
    assert result.frame["sales"].tolist() == [30, 20, 19]
    assert "kept" in result.notes[0]


@pytest.mark.parametrize(
    ("content", "options", "columns"),
    [
        ("a,a,,a_2\n1,2,3,4\n", {}, {"a": [1], "a_3": [2], "column_3": [3], "a_2": [4]}),
        (",x\nFiat,1\nVolvo,2\n", {}, {"rownames": ["Fiat", "Volvo"], "x": [1, 2]}),
        ("x,y\nFiat,1,3\nVolvo,2,4\n", {}, {"rownames": ["Fiat", "Volvo"], "x": [1, 2], "y": [3, 4]}),
        ("5.1,3,a\n4.9,2,b\n", {}, {"column_1": [5.1, 4.9], "column_2": [3, 2], "column_3": ["a", "b"]}),
        ("land,2019,2020\nx,1,2\n", {}, {"land": ["x"], "2019": [1], "2020": [2]}),
        ("a,b\nc,d\n", {"header": False}, {"column_1": ["a", "c"], "column_2": ["b", "d"]}),
        ("a,b\nc,d\n1,2\n", {"header": 2}, {"c": [1], "d": [2]}),
        ("a b\n1 2\n", {"delimiter": " "}, {"a": [1], "b": [2]}),
        ('a,b\n1,"x\n""y"", z"\n', {}, {"a": [1], "b": ['x\n"y", z']}),
        ("city\nNew York\nOslo\n", {}, {"city": ["New York", "Oslo"]}),
        ('x\n"1,5"\n"2,5"\n', {}, {"x": [1.5, 2.5]}),
        ("a,b\n", {}, {"a": [], "b": []}),
        ("a,b\nŁódź,1\n".encode("cp1250"), {"encoding": "cp1250"}, {"a": ["Łódź"], "b": [1]}),
    ],
)
def test_names_and_cells(reading, content, options, columns):
    assert reading(content, **options).frame.to_dict("list") == columns


@pytest.mark.parametrize(
    "header",
    [
        ",Before,,After,\nid,mean,sd,mean,sd\n",
        "id,Before,,After,\n,mean,sd,mean,sd\n",
        "A title\n\nid,Before,Before,After,After\n,mean,sd,mean,sd\n",
    ],
)
@pytest.mark.parametrize("kinds", [None, {"After sd": "number", "id": "category"}])
def test_a_header_of_two_rows_is_joined(reading, header, kinds):
    result = reading(header + "a,1,2,3,4\nb,5,6,7,8\n", kinds=kinds)
    assert list(result.frame) == ["id", "Before mean", "Before sd", "After mean", "After sd"]
    assert result.frame["After sd"].tolist() == [4, 8]
    assert len(result.notes) == 1 + header.count("title")


def test_an_empty_line_in_a_single_column_is_a_missing_value(reading):
    assert reading("x\n1\n\n3\n\n").frame["x"].fillna(-1).tolist() == [1, -1, 3]


@pytest.mark.parametrize("name", PACKED)
def test_compressed_files(reading, monkeypatch, name):
    assert_frame_equal(reading(PACKED[name], name).frame, EXPECTED)
    with pytest.raises(og.DataError, match="cannot be unpacked"):
        reading(PACKED[name][:-12], name)
    monkeypatch.setattr(source, "_TRUSTED_BYTES", 20)
    assert_frame_equal(reading(PACKED[name], "no suffix").frame, EXPECTED)
    monkeypatch.setattr(source, "MAX_UNPACKED_BYTES", 20)
    with pytest.raises(og.DataError, match="more than the limit"):
        reading(PACKED[name], name)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (",,\n,,\n", {}, "Every cell is empty"),
        (bytes(range(256)), {}, "binary"),
        (HEADER + "Bo,1\n" + BODY, {}, "Row 2 has 2 cells where other rows have 3"),
        (CLEAN + "Bo,1,2,3\n", {}, "Row 5 has 4 cells"),
        (CLEAN + "Bo", {}, "Row 5 has 1 cell "),
        ("a,b\n1,2\n\nc,d,e\n1,2,3\n", {}, "has 2 cells"),
        ("a,b\n1,2,3,4\n", {}, "Row 1 has 2 cells"),
        ("x\n1,5\n2,5\n7,25\n", {}, "--delimiter"),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', {"delimiter": ","}, "row 3 is never closed"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not valid utf-8"),
        (CLEAN, {"encoding": "klingon"}, "encoding='klingon' cannot be used"),
        (CLEAN, {"delimiter": ";;"}, "one character"),
        (CLEAN, {"header": 0}, "counted from 1"),
        (CLEAN, {"header": 9}, "header option"),
        (CLEAN, {"sheet": "a"}, "does not apply"),
        (CLEAN, {"name": "t.xlsx"}, "as a workbook"),
        (CLEAN, {"name": "t.parquet"}, "not a whole Parquet file"),
        ('[{"a": 1}, {', {"name": "t.json"}, "not valid JSON"),
        ("[1, 2]", {"name": "t.json"}, "not a table"),
        ("[]", {"name": "t.json"}, "no columns"),
        (zipped(a=CLEAN, b=CLEAN), {"name": "t.zip"}, "holds 2 files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(reading, content, options, message):
    with pytest.raises(og.DataError, match=message):
        reading(content, **options)


def test_paths_that_are_no_file(tmp_path):
    (tmp_path / "sales.csv").touch()
    for path, message in [
        (tmp_path / "sale.csv", "Did you mean 'sales.csv'"),
        (tmp_path, "directory"),
        (f"file://{tmp_path}/sales.csv", "Only local files"),
        (3, "Give a path"),
    ]:
        with pytest.raises(og.DataError, match=message):
            og.read(path)
