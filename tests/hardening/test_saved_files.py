"""Files saved in each format still open, and answer as they did."""

import json

import pytest

import ogive as og
from ogive.core import archive
from ogive.models import lineup as models
from ogive.unsupervised import lineup as structures

from fuzzing import members, rewrite
from saved.make import FITS, FOLDER, answers, table

FILES = sorted(FOLDER.glob("format-*/*.ogive"))
LM = FOLDER / "format-1" / "lm.ogive"


def expected(file):
    return json.loads(file.with_suffix(".json").read_text(encoding="utf-8"))


def assert_holds(found, wanted):
    """A later release may add to an answer. The tolerance is for another machine's rounding."""
    if isinstance(wanted, dict):
        for key, item in wanted.items():
            assert_holds(found[key], item)
    elif isinstance(wanted, list):
        for pair in zip(found, wanted, strict=True):
            assert_holds(*pair)
    else:
        assert found == (pytest.approx(wanted, rel=1e-8, abs=1e-12) if isinstance(wanted, float) else wanted)


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_saved_file_answers_as_it_did_and_saves_again(file, tmp_path):
    og.load(file).save(tmp_path / "again")
    for found in map(og.load, (file, tmp_path / "again")):
        assert_holds(answers(found), expected(file))
    assert str(found).startswith(found.method)


def test_every_kind_has_a_file_in_the_current_format():
    current = [file for file in FILES if file.parent.name == f"format-{archive.FORMAT}"]
    assert {file.stem for file in current} == set(FITS)
    kinds = {"logged", "equation", *(family.kind for family in models.families()), *structures.LINEUP}
    assert {expected(file)["kind"] for file in current} == kinds


def test_a_file_cut_short_anywhere_is_refused(tmp_path):
    content = LM.read_bytes()
    for size in [*range(0, len(content), 37), len(content) - 1]:
        (tmp_path / "model").write_bytes(content[:size])
        with pytest.raises(og.ModelError, match="damaged.*Restore it from a copy"):
            og.load(tmp_path / "model")


@pytest.mark.parametrize("member", ["manifest.json", "0.npy"])
def test_an_edit_that_leaves_a_plausible_model_is_refused(member, tmp_path):
    contents = members(LM)
    rewrite(tmp_path / "zipped again", contents)
    assert og.load(tmp_path / "zipped again").n == 60

    old = contents[member]
    new = old.replace(b'"elm"', b'"yew"') if member == "manifest.json" else old[:-8] + bytes([old[-8] ^ 1]) + old[-7:]
    rewrite(tmp_path / "edited", {**contents, member: new})
    with pytest.raises(og.ModelError, match="altered after it was saved"):
        og.load(tmp_path / "edited")


def test_a_newer_format_is_named_whatever_else_has_changed(tmp_path):
    rewrite(tmp_path / "model", {"manifest.json": json.dumps({"format": archive.FORMAT + 1})})
    with pytest.raises(og.ModelError, match="newer ogive.*Upgrade"):
        og.load(tmp_path / "model")


def test_a_model_too_large_to_open_is_not_saved(tmp_path, monkeypatch):
    model = og.load(LM)
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    with pytest.raises(og.ModelError, match="Cannot save.*limit"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "terms",
    [
        "1",
        "factor(x > 0) + relevel(site, 'elm') + is.na(holes) + ifelse(z > 0, 'a', 'b') + offset(z)",
        "I(site %in% c('ash')) + I(site != 'elm') + month(day) + I(day > as.Date('2020-01-20'))",
        "qcut(x) + scale(z) + I((x - mean(x))^2) + poly(x, 1) + poly(z, 2, raw = TRUE) + ns(day, 1)",
        "I(2 * flag) + as.numeric(flag) + as.Date(text) + factor(count)",
    ],
)
def test_the_checks_at_loading_pass_every_sort_of_term(terms, tmp_path):
    data = table().assign(flag=lambda d: d.x > 0, text=lambda d: d.day.astype(str), count=[1, 2, 3] * 20)
    (model := og.lm(f"y ~ {terms}", data)).save(tmp_path / "model")
    assert og.load(tmp_path / "model").predict(data).tolist() == pytest.approx(model.predict().tolist())
