import dataclasses
import itertools
import json
import math
import re
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import ogive as og
from ogive.unsupervised.rules import mining

from support import dataset, reference

LONG = {"basket": "basket", "item": "item"}


@pytest.fixture(scope="module")
def groceries():
    return dataset("Groceries")


def random_baskets(seed, baskets=150, items=9):
    generator = np.random.default_rng(seed)
    held = generator.random((baskets, items)) < generator.uniform(0.1, 0.8, items)
    return [np.flatnonzero(row).tolist() for row in held]


def brute_force(baskets, support, confidence, longest):
    """Every subset of every basket, counted, and every rule in exact arithmetic."""
    counts = Counter(
        part for basket in baskets for size in range(1, longest + 1) for part in itertools.combinations(basket, size)
    )
    share = {items: Fraction(held, len(baskets)) for items, held in counts.items()}
    frequent = {items: counts[items] for items in share if share[items] >= support}

    def sure(left, right):
        return share[tuple(sorted((*left, right)))] / share[left]

    rules = {}
    for items, right in ((own, one) for own in frequent if len(own) > 1 for one in own):
        left = tuple(item for item in items if item != right)
        if (own := sure(left, right)) >= confidence:
            simpler = (part for size in range(1, len(left)) for part in itertools.combinations(left, size))
            conviction = (1 - share[right,]) / (1 - own) if own < 1 else math.inf
            measures = share[items], own, own / share[right,], share[items] - share[left] * share[right,], conviction
            rules[left, right] = (*map(float, measures), counts[items], any(sure(p, right) >= own for p in simpler))
    return frequent, rules


@pytest.mark.parametrize("support", [0.01, 0.001])
@pytest.mark.parametrize("confidence", [0.25, 0.5])
def test_groceries_give_the_itemsets_and_rules_of_arules(groceries, support, confidence):
    found = og.rules(groceries, **LONG, support=support, confidence=confidence)
    table, expected = found.table(), reference("arules", f"rules_{support}_{confidence}")

    assert Counter(map(str, found.itemsets["length"])) == reference("arules", f"itemsets_{support}")["by_size"]
    assert Counter(str(len(left) + 1) for left in table["antecedent"]) == expected["by_size"]
    top, theirs = table.head(20), expected["top_by_lift"]
    assert (list(map("|".join, top["antecedent"])), top["consequent"].tolist()) == (theirs["lhs"], theirs["rhs"])
    for name in ("support", "confidence", "lift", "count"):
        np.testing.assert_allclose(top[name], theirs[name], rtol=1e-14)
    if confidence == 0.25:  # sum(is.redundant(rules)) in arules.
        assert table["redundant"].sum() == {0.01: 2, 0.001: 2273}[support]


@pytest.mark.parametrize("bitsets", [True, False])
@pytest.mark.parametrize(("seed", "longest"), [(0, None), (1, None), (2, 3), (3, 2), (4, 1)])
def test_everything_matches_brute_force_by_either_way_of_counting(seed, longest, bitsets, monkeypatch):
    monkeypatch.setattr(mining._Baskets, "suit_bitsets", bitsets)
    baskets = random_baskets(seed)
    itemsets, rules = brute_force(baskets, Fraction(2, 100), Fraction(2, 5), longest or 9)

    found = og.rules(baskets, support=0.02, confidence=0.4, max_length=longest)

    assert dict(zip(found.itemsets["items"], found.itemsets["count"], strict=True)) == itemsets
    ours = {row[:2]: row[2:] for row in found.table().itertuples(index=False)}
    assert ours.keys() == rules.keys()
    np.testing.assert_allclose([ours[key] for key in rules], list(rules.values()), rtol=1e-13)


@pytest.mark.parametrize(("both", "baskets"), [(7, 100), (3, 10), (14, 50), (29, 100), (1, 3)])
def test_a_rule_exactly_at_a_threshold_is_kept(both, baskets):
    data, share = [["a", "b"]] * both + [["a"]] * (baskets - both), both / baskets

    def kept(**thresholds):
        return "b" in og.rules(data, **thresholds).table()["consequent"].tolist()

    assert kept(support=share, confidence=share)
    assert not kept(support=share + 1e-9, confidence=share)
    assert not kept(support=share, confidence=share + 1e-9)


def test_every_form_of_the_same_baskets_gives_the_same_rules(tmp_path):
    baskets = [[f"i{item}" for item in basket] for basket in random_baskets(5)] + [[]]
    long = pd.Series(baskets).explode().rename("item").rename_axis("basket").reset_index()
    wide = pd.DataFrame([dict.fromkeys(basket, 1) for basket in baskets])
    options = {"support": 0.05, "confidence": 0.3}
    first = og.rules(baskets, **options)
    first.save(tmp_path / "rules.ogive")
    loaded = og.load(tmp_path / "rules.ogive")
    others = [
        loaded,
        og.rules(map(iter, baskets), threads=1, **options),
        og.rules(pl.Series(baskets), threads=3, **options),
        og.rules(pd.concat([long, long]).sample(frac=1, random_state=0), **options),
        og.rules(long.assign(basket=long["basket"] + 2**62), **LONG, **options),
        og.rules(pl.from_pandas(long.astype({"basket": str})), **LONG, **options),
        og.rules(wide, **options),
        og.rules(wide.notna().astype("boolean").reset_index(), basket="index", **options),
    ]

    for other in others:
        pd.testing.assert_frame_equal(other.table(), first.table())
        assert other.predict(baskets).equals(first.predict(baskets))
    assert str(loaded) == str(first)
    assert others[-2].predict(wide).equals(first.predict(baskets))
    assert (others[3].dropped, others[3].state.repeats) == (2 * long["item"].isna().sum(), long["item"].count())


def test_an_item_is_the_same_as_text_or_as_a_number():
    numbers = [[2**60 + item for item in basket] for basket in random_baskets(6, items=12)]
    texts = [list(map(str, basket)) for basket in numbers]
    one, other = og.rules(numbers), og.rules(texts)

    assert one.table()["consequent"].astype(str).tolist() == other.table()["consequent"].tolist()
    assert one.predict(texts).equals(one.predict(numbers))
    assert one.predict(numbers).nunique() > 2


def test_advice_comes_from_the_most_confident_useful_rule_that_fires():
    found = og.rules(random_baskets(7), support=0.03, confidence=0.3)
    useful = found.table().query("lift > 1 and not redundant").sort_values("confidence", ascending=False, kind="stable")
    new = [*random_baskets(8, baskets=30), [], ["never seen"]]

    for basket, predicted in zip(new, found.predict(new), strict=True):
        fires = [set(row.antecedent) <= set(basket) and row.consequent not in basket for row in useful.itertuples()]
        expected = useful[fires].drop_duplicates("consequent").head(3)
        assert found.recommend(basket, 3)[["item", "confidence"]].values.tolist() == (
            expected[["consequent", "confidence"]].values.tolist()
        )
        assert predicted == next(iter(expected["consequent"]), None)


def test_a_basket_is_not_offered_another_level_of_its_category(tmp_path):
    people = pd.DataFrame({"Home": ["own"] * 30 + ["rent"] * 20, "a=b": ["<=1"] * 29 + [">1"] * 21})
    og.rules(people, support=0.1).save(tmp_path / "rules.ogive")
    found = og.load(tmp_path / "rules.ogive")

    assert found.recommend(["Home=own"])["item"].tolist() == ["a=b=<=1"]
    for level in (">1", "never seen"):
        assert found.recommend(["Home=own", f"a=b={level}"]).empty
    assert found.predict(pd.DataFrame({"Home": ["own", "own"], "a=b": [">1", None]})).tolist() == [None, "a=b=<=1"]
    # Where a basket has several rows, it may hold several levels.
    visits = pd.DataFrame({"who": [1, 1, 2, 2, 3], "shop": ["a", "b", "a", "b", "c"]})
    assert og.rules(visits, basket="who", support=0.5).recommend(["shop=a"])["item"].tolist() == ["shop=b"]


def test_the_chance_check_fails_on_noise_and_passes_on_groceries(groceries):
    for seed in range(5):
        data = pd.DataFrame(np.random.default_rng(seed).random((1000, 20)) < 0.2)
        noise = og.rules(data)
        assert (noise.checks[0].name, noise.checks[0].status) == ("Beyond chance", "failed")
        assert "could be chance" in noise.conclusion
    assert eval(noise.checks[0].remedy).support > noise.support
    rule = noise.rule(0)
    exact = stats.hypergeom.logsf(rule.both - 1, rule.baskets, rule.holders, rule.given)
    assert rule.log_p == pytest.approx(exact, rel=1e-9)

    real = og.rules(groceries)
    assert (real.support, real.confidence) == (0.01, 0.25)
    assert {check.status for check in real.checks} == {"ok", "assumed"}
    assert "36% also hold root vegetables (95% interval 31% to 42%), against 11%" in real.conclusion
    assert "102 / 284 = 0.3592" in real.working()
    assert "171 / 516" in real.working(row=2)


@pytest.mark.parametrize("identical", [False, True])
def test_a_flood_is_refused_with_options_that_work(groceries, identical):
    data = [list(range(60))] * 20 if identical else groceries
    with pytest.raises(og.ModelError, match="swamp memory") as refusal:
        og.rules(data, support=1e-6)
    options, promised = re.search(r"Use (.*), which gives about ([\d,]+)", str(refusal.value)).groups()

    found = len(eval(f"og.rules(data, {options})").itemsets)
    assert int(promised.replace(",", "")) == float(f"{found:.2g}")


def test_advice_from_a_sample_does_not_miss_a_flood_at_the_threshold(monkeypatch):
    monkeypatch.setattr(mining, "MOST_CELLS", 20_000)
    for seed in range(6):  # In about half of all samples, the 20 items fall just short of 10%.
        order = np.random.default_rng(seed).permutation(10_000)
        data = pd.DataFrame({f"i{j}": order < (1000 if j < 20 else 6000) for j in range(22)})
        with pytest.raises(og.ModelError, match=r"Use support=0\.15, which gives about 3 itemsets"):
            og.rules(data, support=0.01)


@pytest.mark.parametrize("ids", [(0, 3, 7), (-1, 0, 5), (2, 9, 2**62)])
def test_whole_ids_of_any_range_give_the_same_counts(ids):
    baskets = [[ids[2], ids[0]], [ids[0]], [ids[1], ids[2], ids[0]]]
    long = pd.DataFrame([(ids[b], item) for b, own in enumerate(baskets) for item in own], columns=list(LONG))
    for data in (baskets, long):
        found = og.rules(data, support=0.5).itemsets
        assert dict(zip(found["items"], found["count"], strict=True)) == {ids[:1]: 3, ids[2:]: 2, ids[::2]: 2}


def test_defaults_cut_itemsets_short_where_many_items_are_everywhere():
    found = og.rules([[*range(40), *(["tea", "milk"] if k % 4 == 0 else [])] for k in range(80)])

    assert "Itemsets stop at 4 items" in " ".join(str(found).split())
    assert (found.rule(found.best[0]).lift, found.checks[2].status) == (4, "caution")


def test_columns_that_differ_only_in_case_are_different_items():
    itemsets = og.rules({"Tea": [1, 1, 0], "tea": [1, 0, 0]}, support=0.1).itemsets

    assert itemsets[["items", "count"]].values.tolist() == [[("Tea",), 2], [("tea",), 1], [("Tea", "tea"), 1]]


def test_categories_become_items():
    table = og.rules(dataset("warpbreaks")[["wool", "tension"]], support=0.1, confidence=0.5).table()

    assert table.iloc[0, :5].tolist() == [("tension=H",), "wool=A", 9 / 54, 0.5, 1.0]


@pytest.mark.parametrize(
    ("data", "options", "says"),
    [
        ([["a"]], {}, "any basket"),
        ([["a", "b"]], {}, "lift above 1"),
        ([["a", "b"], ["c"]], {"support": 1}, "2 baskets or more"),
        ([["a", "b"], ["a"], ["b"]], {"support": 0.1, "confidence": 0.9}, "highest confidence is 50%"),
        ([["$a$", "<xmp>"], ["$a$", "<xmp>"], []], {}, "a lift of 1.50"),
    ],
)
def test_a_small_answer_is_a_whole_result(data, options, says):
    found = og.rules(data, **options)

    assert says in found.conclusion
    assert json.dumps(found.to_dict(), allow_nan=False)
    assert found.working(latex=True)
    assert found.plot().axes
    assert "<xmp>" not in found._repr_html_()


@pytest.mark.parametrize(
    ("data", "options", "says"),
    [
        ([], {}, "No basket holds"),
        (["milk bread"], {}, "must be a list"),
        ([[["a"]]], {}, "holds lists"),
        ({"items": pd.Series([["a"], ["b"]])}, {}, "holds lists"),
        ([["a"]], LONG, "Leave them out"),
        ([["a"]], {"support": 0}, "above 0"),
        ([["a"]], {"confidence": 80}, "between 0 and 1"),
        ({"order": [1, 2], "thing": ["a", "b"]}, {}, "basket= and item="),
        ({"order": [1, 2], "thing": ["a", "b"]}, {"item": "thing"}, "needs basket="),
        ({"basket": [1e18, 2e18], "item": ["a", "b"]}, {}, "too long"),
    ],
)
def test_bad_input_names_its_cause(data, options, says):
    with pytest.raises(og.OgiveError, match=says):
        og.rules(data, **options)


@pytest.mark.parametrize("column", [0, 1, 2])
def test_a_file_with_impossible_itemsets_is_refused(column, tmp_path):
    found = og.rules(random_baskets(9))
    broken = found.state.found.copy()
    broken[-1, column] = 10_000
    state = dataclasses.replace(found.state, found=broken)
    dataclasses.replace(found, state=state, saved_checks=()).save(tmp_path / "broken.ogive")

    with pytest.raises(og.ModelError, match="damaged"):
        og.load(tmp_path / "broken.ogive")


@pytest.mark.parametrize("shift", [0, -3, 2**40])
def test_one_hot_columns_of_any_type_give_what_lists_of_whole_numbers_do(shift):
    held = np.random.default_rng(0).random((200, 6)) < 0.5
    types = (bool, float, np.uint8, "boolean", bool, "Int64")
    table = pd.DataFrame({shift + k: pd.Series(held[:, k]).astype(own) for k, own in enumerate(types)})
    lists = [(shift + np.flatnonzero(row)).tolist() for row in held]
    for data in (table, lists, [tuple(basket) for basket in lists]):
        found = og.rules(data, support=0.005).itemsets
        assert len(found) == 63
        assert found["count"].tolist() == [
            held[:, [int(item) - shift for item in items]].all(axis=1).sum() for items in found["items"]
        ]
