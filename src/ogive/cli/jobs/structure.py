"""`pca`, `cluster`, `impute`, `rules` and `recommend`."""

from collections.abc import Callable
from typing import Any

import pandas as pd

import ogive as og
from ogive.cli.applying import STRUCTURES
from ogive.cli.invocation import Invocation, chosen_columns, is_saved, take
from ogive.cli.outputs import Answer, Outputs
from ogive.cli.values import UsageError
from ogive.core.blocks import Block, Grid, Prose, Title
from ogive.core.errors import require_choice, require_count
from ogive.core.wording import listing, number, shorten


def _on_columns(call: Invocation, given: dict[str, Any], function: Callable[..., Any], outputs: Outputs) -> None:
    """Fit to the columns chosen. The CSV has every column, as `predict` would write them."""
    reading = call.read(keep_cells=outputs.wants(".csv"))
    wanted, ignored = chosen_columns(reading.frame, given)
    call.narrowed_by(ignored)
    result = function(reading.frame.drop(columns=ignored), columns=wanted, **given)
    outputs.give(result, lambda: STRUCTURES[result.kind](result).rows(reading))


def pca(call: Invocation, given: dict[str, Any]) -> None:
    _on_columns(call, given, og.pca, Outputs.of(call, given, csv="scores", saved="pca"))


def cluster(call: Invocation, given: dict[str, Any]) -> None:
    method, outputs = given.pop("method", "kmeans"), Outputs.of(call, given, csv="clusters", saved="clusters")
    require_choice("method", method, ("kmeans", "mixture"))
    function = getattr(og, method)
    call.require_taken(function, {name: None for name in given if name != "ignore"}, f"--method {method}")
    _on_columns(call, given, function, outputs)


def impute(call: Invocation, given: dict[str, Any]) -> None:
    outputs = Outputs.of(call, given, csv="filled", saved="imputer")
    _on_columns(call, given, og.impute, outputs)
    if not (outputs.paths or outputs.prints_csv or call.as_json):
        print("\nNothing was written. For the filled table, add --out filled.csv")


def _saved(call: Invocation, given: dict[str, Any], kind: str) -> Any:
    """What the file holds, if it is a saved one and not a table."""
    if not is_saved(call.file):
        return None
    call.refuse([*given, *call.reading], "a saved file")
    if (found := og.load(call.file)).kind != kind:
        raise UsageError(f"{call.file!r} holds a saved {found.kind}. Give one that ogive {call.command} wrote.")
    return found


def _top(call: Invocation, given: dict[str, Any], asked: dict[str, Any]) -> int:
    if len(asked) > 1:
        raise UsageError(f"{listing(f'--{name}' for name in asked)} each ask for a list. Give one of them.")
    if not asked:
        call.refuse(take(given, "top"), "a run that asks for no list of items")
    return require_count("top", given.pop("top", 10))


def _answer(title: str, items: pd.DataFrame) -> Answer:
    def cell(value: object) -> str:
        several = value if isinstance(value, tuple) else (value,)
        return number(value) if isinstance(value, float) else shorten(", ".join(map(str, several)))

    sides = "".join("r" if items[name].dtype.kind in "if" and name != "item" else "l" for name in items)
    rows = [[cell(value) for value in row] for row in items.itertuples(index=False)]
    body: Block = Grid(list(items.columns), rows, sides) if rows else Prose("There is no item to suggest.")
    return Answer([Title(title), body], items)


def rules(call: Invocation, given: dict[str, Any]) -> None:
    outputs, asked = Outputs.of(call, given, csv="rules", saved="rules"), take(given, "with")
    top, answer = _top(call, given, asked), None
    if (result := _saved(call, given, "rules")) is None:
        frame = call.read().frame
        if "item" in given:
            call.refuse(take(given, "columns", "ignore"), "a table with a row for each --item")
        wanted, ignored = chosen_columns(frame, given)
        kept = [name for name in frame if name == given.get("basket") or name in (wanted or frame)]
        call.narrowed_by(ignored, wanted)
        result = og.rules(frame[kept].drop(columns=ignored, errors="ignore"), **given)
    if asked:
        answer = _answer(f"Items for a basket with {listing(asked['with'])}", result.recommend(asked["with"], top))
    outputs.give(result, answer=answer)


def recommend(call: Invocation, given: dict[str, Any]) -> None:
    outputs, asked = Outputs.of(call, given, saved="recommender"), take(given, "for", "with", "rated", "like")
    top, answer = _top(call, given, asked), None
    result = _saved(call, given, "recommender") or og.recommender(call.read().frame, **given)
    for how, who in asked.items():
        if how == "like":
            answer = _answer(f"Items like {who}", result.similar(who, top))
        else:
            whom = who if how == "for" else f"someone who {'rated' if how == 'rated' else 'liked'} {listing(who)}"
            answer = _answer(f"Items for {whom}", result.recommend(who, top))
    outputs.give(result, answer=answer)
