import itertools
import random
import string

import pytest

from ogive.data.spelling import fold, merge_spellings


def merged(counts):
    return merge_spellings(list(counts), list(counts.values()))


def test_fold_ignores_case_spacing_and_unicode_form():
    assert fold(" Cafe\u0301\u00a0 Noir\t") == "café noir"
    assert fold("STRASSE") == fold("Straße")


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"Male": 4, "male": 3, "male ": 2, "female": 9}, ["male", "male", "male", "female"]),
        ({"M": 5, "m": 4, "F": 4, "f": 5}, ["M", "M", "f", "f"]),
        ({"A": 50, "a": 1, "B": 50}, ["A", "A", "B"]),
        ({"NO": 2, "No": 5, "no": 2}, ["No", "No", "No"]),
        ({"McDonald": 3, "mcdonald": 1}, ["McDonald", "McDonald"]),
        ({"AA": 9, "aa": 1, "BBB": 9, "AB": 3}, ["AA", "AA", "BBB", "AB"]),
        ({"AA": 9, "Aa": 4, "Aa ": 1, "aa": 1}, ["AA", "Aa", "Aa", "aa"]),
        ({}, []),
    ],
)
def test_variants_go_under_the_commonest_spelling(counts, expected):
    assert merged(counts) == expected


@pytest.mark.parametrize(
    "counts",
    [
        {"AA": 80, "Aa": 19, "aa": 1},
        {"AaBb": 9, "aabb": 1, "AABB": 1},
        {"a": 5, "A": 5, "b": 5, "B": 5},
        {"aB3x": 2, "Ab3X": 3, "q7Zt": 1},
        {"k1": 1, "K1": 1, "k2": 1},
    ],
)
def test_case_used_on_purpose_is_kept(counts):
    assert merged(counts) == list(counts)


def test_generated_keys_that_collide_by_chance_stay_apart():
    rng = random.Random(0)
    keys = sorted({"".join(rng.choices(string.ascii_letters, k=3)) for _ in range(3000)})
    assert len(set(map(fold, keys))) < len(keys)
    assert merge_spellings(keys, [2] * len(keys)) == keys


def test_ties_do_not_depend_on_order():
    for levels in itertools.permutations(["Male", "male", "MALE "]):
        assert merge_spellings(levels, [2, 2, 2]) == ["MALE"] * 3
