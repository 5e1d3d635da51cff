"""A damaged or altered model is refused, and can never crash a kernel."""

import io
import json

import numpy as np
import pytest

import ogive as og

from fuzzing import as_npy, forge, members
from support import dataset

PENGUINS = dataset("penguins")
FITS = {
    "lm": lambda: og.lm("body_mass_g ~ poly(bill_length_mm, 2) + sex", PENGUINS),
    "lasso": lambda: og.lasso("species ~ bill_length_mm + sex", PENGUINS, points=5),
    "tree": lambda: og.tree("body_mass_g ~ species + bill_depth_mm", PENGUINS),
    "forest": lambda: og.forest("species ~ island + bill_depth_mm", PENGUINS, trees=3),
}


@pytest.fixture
def path(tmp_path):
    FITS["lm"]().save(tmp_path / "model.ogive")
    return tmp_path / "model.ogive"


def test_the_file_is_strict_json_and_arrays_without_training_rows(path):
    contents = members(path)
    manifest = json.loads(contents.pop("manifest.json"), parse_constant=pytest.fail)
    del contents["checksums.json"]

    assert (manifest["format"], manifest["kind"]) == (1, "lm")
    assert max(np.load(io.BytesIO(content)).size for content in contents.values()) < 50


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b"a,b\n1,2\n", lambda b: b[:99] + b"??" + b[101:]]
)
def test_a_damaged_file_is_refused(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(og.ModelError, match="damaged"):
        og.load(path)


@pytest.mark.parametrize(("change", "message"), [({"format": 2}, "newer ogive"), ({"kind": "os.system"}, "damaged")])
def test_another_format_or_kind_is_refused(path, change, message):
    contents = members(path)
    forge(path, {**contents, "manifest.json": json.dumps(json.loads(contents["manifest.json"]) | change)})
    with pytest.raises(og.ModelError, match=message):
        og.load(path)


def test_a_pickle_is_never_loaded(path):
    forge(path, {**members(path), "0.npy": as_npy(np.array([print], object), allow_pickle=True)})
    with pytest.raises(og.ModelError, match="damaged"):
        og.load(path)


@pytest.mark.parametrize("name", FITS)
def test_altered_shapes_and_indices_are_refused_or_harmless(name, path):
    FITS[name]().save(path)
    contents, generator, refused = members(path), np.random.default_rng(0), 0
    for member in [member for member in contents if member.endswith(".npy")]:
        array = np.load(io.BytesIO(contents[member]))
        altered = [array[:-1], array[None], array.astype(np.float32)]
        for wild in (-1, 1, 7, 2**31 - 1) if array.dtype.kind == "i" and array.size else ():
            for position in generator.integers(array.size, size=6):
                altered.append(
                    np.where(np.arange(array.size).reshape(array.shape) == position, wild, array).astype(array.dtype)
                )
        for version in altered:
            forge(path, {**contents, member: as_npy(version)})
            try:
                assert len(og.load(path).predict_with_notes(PENGUINS)) == len(PENGUINS)
            except og.ModelError:
                refused += 1
    assert refused >= 2 * (len(contents) - 2)
