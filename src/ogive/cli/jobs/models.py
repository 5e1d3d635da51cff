"""`fit`, `backtest` and `explain`."""

import inspect
from typing import Any

import pandas as pd

import ogive as og
from ogive.cli import scored
from ogive.cli.declaring import DECLARED
from ogive.cli.invocation import Invocation, chosen_columns, located, take
from ogive.cli.outputs import Outputs
from ogive.cli.values import UsageError
from ogive.core.errors import require_choice, require_count, suggest, warn
from ogive.core.wording import listing
from ogive.data.formula.syntax import quote
from ogive.data.roles import unusable_role
from ogive.data.table import Table
from ogive.inference.hypothesis.choosing import is_grouping
from ogive.inference.samples import from_formula
from ogive.models.lineup import LINEUP
from ogive.models.model import Model

_ROLES = ("group", "time", "frequency", "weights", "folds")


def _require_model_named(given: dict[str, Any]) -> None:
    if ("formula" in given) == ("target" in given):
        raise UsageError("Give either a formula, such as 'y ~ x + z', or --target COLUMN.")
    if "model" in given:
        given["model"] = given["model"].replace("-", "_")
        if given["model"] not in LINEUP:
            raise UsageError(f"There is no --model {given['model']!r}. {suggest(given['model'], LINEUP)}")


def _formula(call: Invocation, frame: pd.DataFrame, given: dict[str, Any]) -> str:
    """The formula given, or one of `--target` on the columns named or else on all that are not IDs or free text."""
    if "formula" in given:
        call.refuse(take(given, "columns", "ignore"), "a formula, which names its own columns")
        return str(given.pop("formula"))
    table, target = Table(frame), given.pop("target")
    table.require(target, " for --target")
    wanted, ignored = chosen_columns(frame, given)
    if wanted is not None:
        return f"{quote(target)} ~ {' + '.join(quote(name) for name in wanted if name != target) or 1}"
    spoken_for = {target, *ignored, *(given.get(role) for role in _ROLES)}
    for name in table.names:
        if name not in spoken_for and (found := unusable_role(table, name)):
            warn(f"Left out {name!r}, which {found.reason}. To use it, name it in a formula or in --columns.")
            ignored.append(name)
    return " - ".join([f"{quote(target)} ~ .", *(quote(name) for name in ignored if name != target)])


def _fitted(call: Invocation, frame: pd.DataFrame, given: dict[str, Any]) -> Any:
    formula, name = _formula(call, frame, given), given.pop("model", None)
    if name is None:
        task = given.pop("task", None)
        require_choice("task", task, (None, "regression", "classification"))
        if "~" not in formula:
            raise UsageError(f"{formula!r} is not a formula. Give one such as 'y ~ x + z', or --target COLUMN.")
        response = from_formula(f"{formula.partition('~')[0]} ~ 1", frame).columns[0]
        classes = is_grouping(response) if task is None else task == "classification"
        name = "glm" if "family" in given else "logistic" if classes else "lm"
    function = getattr(og, name)
    for option in (option for option in given if option not in inspect.signature(function).parameters):
        takers = [other for other in LINEUP if option in inspect.signature(getattr(og, other)).parameters]
        raise UsageError(
            f"{DECLARED[call.command][option].flag} does not apply to {name}. "
            f"Leave it out, or give --model {listing(takers, most=8, joiner='or')}."
        )
    return function(formula, frame, **given)


def fit(call: Invocation, given: dict[str, Any]) -> None:
    _require_model_named(given)
    outputs = Outputs.of(call, given, saved="model")
    outputs.give(_fitted(call, call.read().frame, given))


def backtest(call: Invocation, given: dict[str, Any]) -> None:
    _require_model_named(given)
    outputs, frame = Outputs.of(call, given, csv="forecasts"), call.read().frame
    reach = take(given, "horizon", "gap")
    plan = take(given, "window", "season", "initial", "step", "metric")
    if "lags" in given:
        if "target" not in given:
            raise UsageError("--lags adds earlier values of --target. Give that in place of the formula.")
        before = set(frame)
        frame = og.lagged(
            frame, given["target"], given.pop("lags"), time=given["time"], group=given.get("group"), **reach
        )
        if "columns" in given:
            given["columns"] += [name for name in frame if name not in before]
    result = og.backtest(_fitted(call, frame, given), **reach, **plan)
    outputs.give(result, lambda: scored.table_of(result.forecasts))


def explain(call: Invocation, given: dict[str, Any]) -> None:
    usual = "dependence" if "column" in given else "shap" if "row" in given else "importance"
    method, saved = given.pop("method", usual), given.pop("model")
    require_choice("method", method, DECLARED["explain"]["method"].choices)
    function = getattr(og, "partial_dependence" if method == "dependence" else method)
    rows = take(given, "row", "new") if method in ("shap", "lime") else {}
    if (needed := {"lime": "row", "dependence": "column"}.get(method)) and needed not in given | rows:
        raise UsageError(f"--method {method} needs --{needed}. Give it, or choose another method.")
    call.inputs += [saved, *map(located, take(given | rows, "new").values())]
    outputs = Outputs.of(call, given)
    call.require_taken(function, given, f"--method {method}")
    model = og.load(saved)
    if not isinstance(model, Model):
        raise UsageError(f"{saved!r} holds a saved {model.kind}, not a model of a target. Give one from ogive fit.")
    frame = call.read().frame
    if "new" in given:  # Importance is then measured on those rows alone.
        new = call.read(given["new"]).frame
        if (target := model.response.label) in frame and target not in new:
            raise UsageError(
                f"Importance is measured against the true {target}, which {given['new']!r} lacks. "
                "To explain its predictions, use --method shap."
            )
        outputs.give(function(model, **given | {"new": new}))
    elif method in ("shap", "lime"):
        new = call.read(rows["new"]).frame if "new" in rows else frame
        new = new.set_axis(pd.RangeIndex(1, len(new) + 1, name="row"))
        if "row" in rows:
            new = new.iloc[[require_count("row", rows["row"], most=len(new)) - 1]]
        result = function(model, new, data=frame, **given)
        outputs.give(result, (lambda: scored.table_of(result.values)) if "row" not in rows else None)
    else:
        outputs.give(function(model, data=frame, **given))
