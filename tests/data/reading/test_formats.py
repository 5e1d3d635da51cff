import datetime
import random

import openpyxl
import pandas as pd
import pytest
import xlwt
from pandas.testing import assert_frame_equal

import ogive as og
from ogive.data.reading import source
from ogive.data.reading.read import ReadOptions, read_file

TABLE = pd.DataFrame(
    {
        "zip": ["01234", "90210", "10001"],
        "dose": ["None", "Low", None],
        "x": [0.1, None, 1.234],
        "n": [1, 2, 30],
        "ok": [True, False, True],
        "day": pd.to_datetime(["2020-04-03", "2020-04-05", "2021-01-02"]).as_unit("us"),
    }
)
WRITERS = {
    "t.xlsx": lambda path: TABLE.to_excel(path, index=False),
    "t.ods": lambda path: TABLE.to_excel(path, index=False),
    "t.parquet": lambda path: TABLE.astype({"dose": "category"}).set_axis([5, 3, 9]).to_parquet(path),
    "t.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.tsv": lambda path: TABLE.to_csv(path, sep="\t", index=False),
} | {
    f"{orient}.json": lambda path, orient=orient: TABLE.to_json(path, orient=orient, date_format="iso")
    for orient in ("records", "columns", "index", "split")
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_frame(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_frame_equal(og.read(tmp_path / name), TABLE, check_exact=True)
    frame = read_file(tmp_path / name, ReadOptions(), {"n": "category", "x": "number"}).frame
    assert (frame["n"].tolist(), frame["x"][2]) == (["1", "2", "30"], 1.234)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.tsv", "records.json"])
def test_a_damaged_file_is_read_or_refused_and_nothing_else(tmp_path, reading, name):
    WRITERS[name](tmp_path / name)
    whole, rng, refused = (tmp_path / name).read_bytes(), random.Random(0), 0
    for _ in range(25):
        at = rng.randrange(len(whole))
        try:
            reading(whole[:at] + rng.randbytes(2) + whole[at + rng.choice([2, 10_000]) :], name)
        except og.DataError:
            refused += 1
    assert refused


@pytest.mark.parametrize("name", ["t.parquet", "t.tsv"])
def test_the_frame_can_be_edited(tmp_path, name):
    WRITERS[name](tmp_path / name)
    frame = og.read(tmp_path / name)
    frame.iloc[0] = frame.iloc[1]
    assert_frame_equal(frame, TABLE.iloc[[1, 1, 2]].reset_index(drop=True))


def test_xls(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("a")
    for i, row in enumerate([("g", "x"), ("a", 1.5), ("b", 2)]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(tmp_path / "t.xls")
    assert og.read(tmp_path / "t.xls").to_dict("list") == {"g": ["a", "b"], "x": [1.5, 2]}


def test_a_workbook_with_a_cover_an_offset_table_and_an_error_cell(tmp_path):
    path, book = tmp_path / "t.xlsx", openpyxl.Workbook()
    book.active["A1"] = "About these data"
    sheet = book.create_sheet("Data")
    noon = datetime.datetime(2020, 4, 3, 12)
    for row in [["Results"], [], [None, "when", "x"], [None, noon, 1.5], [None, noon, "#DIV/0!"]]:
        sheet.append(row)
    book.save(path)

    result = read_file(path, ReadOptions())

    assert result.frame.fillna({"x": -1}).to_dict("list") == {"when": [noon, noon], "x": [1.5, -1]}
    for note, words in zip(result.notes, ["Sheet 'Data'", "row 3", "'#DIV/0!' in row 5"], strict=True):
        assert words in note
    for choice in ("Data", 2, "2"):
        assert read_file(path, ReadOptions(sheet=choice)).notes == result.notes[1:]
    with pytest.raises(og.DataError, match="Did you mean 'Data'"):
        og.read(path, sheet="data")


def test_a_label_merged_down_a_column_fills_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["g", "x"], ["a", 1], [None, 2], [None, 3]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "t.xlsx")
    with pytest.warns(og.OgiveWarning, match="merged down a column"):
        assert og.read(tmp_path / "t.xlsx")["g"].fillna("").tolist() == ["a", "a", ""]


@pytest.mark.parametrize("cells", [("A1", "XFD1048576"), ("XFC1048575", "XFD1048576")])
def test_a_sheet_too_large_to_hold_is_refused(tmp_path, cells):
    book = openpyxl.Workbook()
    for cell in cells:
        book.active[cell] = "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(og.DataError, match="too many cells"):
        og.read(tmp_path / "t.xlsx")


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_what_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    frame = pd.DataFrame({"x": [1.5] * 2000})
    (frame.to_excel if name == "t.xlsx" else frame.to_parquet)(tmp_path / name, index=False)
    monkeypatch.setattr(source, "MAX_UNPACKED_BYTES", 15_000)
    with pytest.raises(og.DataError, match="more than the limit"):
        og.read(tmp_path / name)


def test_nested_json_is_flattened(reading):
    text = '{"count": 2, "items": [{"a": {"b": 1}, "tags": ["x"]}, {"a": {"b": 2}, "tags": []}]}'
    assert reading(text, "t.json").frame.to_dict("list") == {"a.b": [1, 2], "tags": ['["x"]', "[]"]}
