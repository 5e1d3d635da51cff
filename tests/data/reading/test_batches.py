import gzip
import io
import os
import random
import threading
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import ogive as og
from ogive.data.reading import batches
from ogive.data.reading.batches import read_batches
from ogive.data.reading.read import ReadOptions, read_file

SIZE, ROWS = 1500, 600
# Usual cells, then rare ones that change what the usual ones mean, or are strays.
COLUMNS = {
    "number": [
        (lambda r: str(r.randrange(1000)), ["2.5", "NA", "oops", "", "1,5", "007", "unknown"]),
        (lambda r: f"{r.randrange(1, 10)}.{r.randrange(100, 1000)}", ["1,5", "2.25", "1.234.567", "-"]),
        (lambda r: f"{r.randrange(1, 10)},{r.randrange(100, 1000)}", ["1,5", "2.25", "$3"]),
        (lambda r: f"{r.randrange(100)} kg", ["5 g", "7", "n/a"]),
        (lambda r: str(r.randrange(3)), ["3+", "5%", "€1", "$1"]),
    ],
    "date": [(lambda r: f"{r.randint(1, 12)}/{r.randint(1, 12)}/2020", ["13/1/2020", "1/13/2020", "43831", "soon"])],
    "category": [
        (lambda r: "NA", ["US", "male", "-"]),
        (lambda r: r.choice(["-", "a", "NA"]), ["+", 'say "hi"\nJosé; ok', "#REF!"]),
    ],
    "boolean": [(lambda r: r.choice(["yes", "0"]), ["", "maybe"])],
}


def outcome(read):
    try:
        parts = list(read())
    except og.DataError as error:
        return str(error).partition(" row ")[0]
    frame = pd.concat(part.frame for part in parts)
    return frame, pa.concat_tables(part.cells for part in parts), sum((part.notes for part in parts), ())


def both(data, kinds, size=SIZE, **options):
    """What reading whole and in batches gives, having checked that they agree."""
    whole = outcome(lambda: [read_file(io.BytesIO(data), ReadOptions(**options), kinds)])
    parts = outcome(lambda: read_batches(io.BytesIO(data), ReadOptions(**options), kinds, batch_bytes=size))
    if isinstance(whole, str):
        assert parts == whole
        return whole
    assert not isinstance(parts, str), parts
    assert_frame_equal(parts[0], whole[0], check_exact=True)
    assert parts[1].equals(whole[1])
    assert [note.partition(" in row ")[0] for note in parts[2]] == [note.partition(" in row ")[0] for note in whole[2]]
    return parts


@pytest.mark.parametrize("mark", ".,")
def test_a_decimal_mark_that_is_shown_late_in_a_batch_holds_for_all(mark):
    cells = [f"1{mark}234"] * 2000
    cells[150] = f"2{mark}5"
    frame, _, _ = both("".join(f"{cell};a\n" for cell in ["x", *cells]).encode(), {"x": "number"})
    assert set(frame["x"]) == {1.234, 2.5}


@pytest.mark.parametrize("seed", range(60))
def test_batches_give_what_the_whole_file_gives(seed):
    rng, columns, kinds = random.Random(seed), {}, {}
    for name in "ab":
        kinds[name] = rng.choice(["number", *COLUMNS])
        usual, rare = rng.choice(COLUMNS[kinds[name]])
        columns[name] = [usual(rng) for _ in range(ROWS)]
        for cell in rng.sample(rare, rng.randrange(3)):
            columns[name][rng.randrange(ROWS)] = cell
    frame, delimiter = pd.DataFrame(columns).assign(other="x"), rng.choice(",;\t")
    form = rng.choice(["csv", "csv", "gzip", "json", "parquet"])
    if form in ("json", "parquet"):
        both(frame.to_parquet() if form == "parquet" else frame.to_json(orient="records", lines=True).encode(), kinds)
        return
    text = frame.to_csv(index=False, sep=delimiter, lineterminator=rng.choice(["\n", "\r\n", "\r"]))
    data = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    both(gzip.compress(data) if form == "gzip" else data, kinds, delimiter=delimiter)


def lines(cell=str):
    return [f"g{i},{cell(i)}\n" for i in range(ROWS)]


def test_the_last_row_settles_the_first():
    data = "".join(["g,x\n", *lines(lambda _: "03/04/2020"), "z,13/04/2020\n"]).encode()
    first, *later = read_batches(io.BytesIO(data), ReadOptions(), {"x": "date"}, batch_bytes=SIZE)
    assert len(later) > 2
    assert first.frame["x"][0] == pd.Timestamp("2020-04-03")


def test_titles_footers_and_row_numbers():
    body = lines()
    body[300:300] = [",\n", "g,x\n", '5" disk,oops\n', '"two\nlines",0\n']
    text = ["sep=,\nA title\n\ng,x\n", *body, f"Total,{sum(range(ROWS))}\n\nSource: our survey\n"]
    frame, _, notes = both("".join(text).encode(), {"x": "number", "g": "category"})
    assert frame["x"].dropna().tolist() == [*range(300), 0, *range(300, ROWS)]
    words = ["starts in row 3", "from row 610", "row: row 304", "in row 305", "Row 608 ('Total')", "'oops' in row 306"]
    assert all(part in note for part, note in zip(words, notes, strict=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (["g,x\n", *lines(), "a,1,2\n", *lines()], "Row 602 has 3 cells"),
        (["g,x\n", *lines(), 'a,"1\n', *lines()], "row 602 is never closed"),
        (["g,x\n", *lines(), *lines(lambda i: f"word{i}")], "'word0' in row 602.* 595 more"),
        (['{"x": 1}\n' * ROWS, '{"x": }\n'], "line 601"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_late_fault_is_named_before_the_first_batch(text, message):
    with pytest.raises(og.DataError, match=message):
        next(read_batches(io.BytesIO("".join(text).encode()), ReadOptions(), {"x": "number"}, batch_bytes=SIZE))


def test_a_column_that_starts_late_is_in_every_batch():
    assert list(both(b'{"x": 1}\n' * ROWS + b'{"y": "2", "x": 3}\n', {"y": "number"})[0]) == ["x", "y"]
    data = b"1,,2.5\n" * ROWS + b"1,7,oops\n" + b"1,,3.5\n" * ROWS
    assert both(data, {"column_2": "number", "column_3": "number"}, header=False)[0]["column_2"].sum() == 7


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
@pytest.mark.parametrize("size", range(1203, 1206))
def test_a_late_accent_is_read_wherever_the_blocks_end(encoding, size):
    data = ("g,x\n" + "abc,1\n" * 400 + "abcé,2\n" + "abc,1\n" * 199 + "é€é€é€é€,3\n" * 50).encode(encoding)
    assert both(data, {"g": "category"}, size)[0]["g"][400] == "abcé"


def test_a_row_without_end_is_refused(monkeypatch):
    monkeypatch.setattr(batches, "_MAX_ROW_BYTES", 2 * SIZE)
    data = "".join(["g,x\n", *lines(), 'a,"1\n', *lines(), *lines()]).encode()
    with pytest.raises(og.DataError, match="One row is longer"):
        next(read_batches(io.BytesIO(data), ReadOptions(), {"x": "number"}, batch_bytes=SIZE))


def test_a_workbook_on_standard_input_is_one_batch(monkeypatch):
    pd.DataFrame({"x": range(ROWS)}).to_excel(book := io.BytesIO(), index=False)
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=io.BytesIO(book.getvalue()), isatty=lambda: False))
    (only,) = read_batches("-", ReadOptions(), {"x": "number"}, batch_bytes=SIZE)
    assert only.frame["x"].tolist() == list(range(ROWS))
    with pytest.raises(og.DataError, match="Cannot read standard input. The file is empty"):
        og.read("-")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[gzip.compress(b"g,x\na,1\n")], daemon=True)
    writer.start()
    assert og.read(pipe).to_dict("list") == {"g": ["a"], "x": [1]}
    writer.join()
