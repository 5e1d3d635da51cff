"""A damaged file is refused or is unchanged. One forged with matching checksums may load, but can do no harm."""

import functools
import io
import json
import warnings

import numpy as np
import pytest

import ogive as og

from fuzzing import as_npy, forge, fuzz, members, rewrite
from saved.make import FOLDER, NEW, answers, applied

FILES = sorted(FOLDER.glob("format-*/*.ogive"))
VALUES = [None, True, 0, 1, -1, 2, 7, 2**31, 10**30, 0.5, -0.5, 1e308, "nan", "inf", "", "x", "0.npy", "1.npy", [], {}]
contents_of = functools.cache(members)


def places(value, path=()):
    inside = value.items() if isinstance(value, dict) else enumerate(value[:3]) if isinstance(value, list) else ()
    for key, item in inside:
        yield value, key, (*path, key)
        yield from places(item, (*path, key))


def with_a_field_changed(generator, note, contents):
    manifest = json.loads(contents["manifest.json"])
    holder, key, path = generator.choice(list(places(manifest)))
    old, shape = holder[key], generator.random()
    if shape < 0.15:
        del holder[key]
    elif isinstance(old, list) and shape < 0.8:
        holder[key] = generator.choice([old[:-1], old * 2, old[::-1], []])
    elif isinstance(old, int | float) and shape < 0.8:
        holder[key] = generator.choice([old + 1, old - 1, -old, 0, 2**31, 10**30, "nan", "inf"])
    else:
        holder[key] = generator.choice(VALUES)
    note((".".join(map(str, path)), "deleted" if shape < 0.15 else holder[key]))
    return {**contents, "manifest.json": json.dumps(manifest)}


def with_an_array_changed(generator, note, contents):
    name = generator.choice([name for name in contents if name.endswith(".npy")])
    array = np.load(io.BytesIO(contents[name]))
    wild = [-1, 0, 1, 2, 7, 60, -(2**31), 2**31 - 1] + [np.nan, np.inf, 1e308, 0.5] * (array.dtype.kind == "f")
    if array.size and generator.random() < 0.65:
        where, value = (
            generator.choice([slice(None), *generator.choices(range(array.size), k=3)]),
            generator.choice(wild),
        )
        array.flat[where] = np.array(value).astype(array.dtype)
        how = (where, value)
    else:
        shapes = [array[:-1], array[:0], array[..., :-1], array[None], array[..., None], array.T, array.ravel()]
        array = generator.choice([*shapes, array[::-1], np.concatenate([array, array]), np.zeros((), array.dtype)])
        how = array.shape
    fields = places(json.loads(contents["manifest.json"]))
    note(([".".join(map(str, path)) for holder, key, path in fields if holder[key] == name], how))
    return {**contents, name: as_npy(array)}


def altered(generator, note, file):
    return generator.choice([with_a_field_changed, with_an_array_changed])(generator, note, contents_of(file))


def test_fuzz_damaged_files(tmp_path):
    path, whole = tmp_path / "model", functools.cache(lambda file: answers(og.load(file)))

    def trial(generator, note):
        note((file := generator.choice(FILES)).stem)
        content, shape = bytearray(file.read_bytes()), generator.random()
        if shape < 0.3:
            rewrite(path, altered(generator, note, file))
        elif shape < 0.4:
            path.write_bytes(content[: generator.randrange(len(content))])
        else:
            content[generator.randrange(len(content))] ^= 1 << generator.randrange(8)
            path.write_bytes(content)
        assert answers(og.load(path)) == whole(file)

    fuzz(trial, quick=200)


def test_a_choice_of_k_that_was_never_tried_is_refused(tmp_path):
    contents = contents_of(next(file for file in FILES if file.stem == "kmeans"))
    manifest = json.loads(contents["manifest.json"])
    manifest["state"]["choice"]["k"] = 99
    forge(tmp_path / "model", {**contents, "manifest.json": json.dumps(manifest).encode()})
    with pytest.raises(og.OgiveError, match="the choice of k"):
        og.load(tmp_path / "model")


def test_fuzz_forged_files(tmp_path):
    def trial(generator, note):
        note((file := generator.choice(FILES)).stem)
        forge(tmp_path / "model", altered(generator, note, file))
        found = og.load(tmp_path / "model")
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Forged numbers may overflow.
            applied(found)
            if isinstance(found, og.Model):
                found.predict_with_notes(NEW)
            str(found)

    fuzz(trial, quick=300)
