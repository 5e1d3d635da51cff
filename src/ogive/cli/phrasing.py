"""The library's advice, which speaks of Python, put as options and commands."""

import ast
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ogive.cli.declaring import DECLARED
from ogive.core.blocks import Block, Check, Checks, Grid, Points, Prose
from ogive.models.lineup import LINEUP

_TESTS = {"t_test": "t", "z_test": "z", "cor_test": "pearson", "anova": "anova"}
_TESTS |= {f"{name}_test": name for name in ("wilcoxon", "chi2", "fisher", "proportion", "permutation", "kruskal")}
# The command, and the options, that call each function.
_CALLS: dict[str, tuple[str, dict[str, Any]]] = {
    **{name: (name, {}) for name in ("analyze", "describe", "backtest", "pca", "impute", "rules")},
    **{name: ("fit", {"model": name}) for name in LINEUP},
    **{function: ("test", {"test": name}) for function, name in _TESTS.items()},
    **{name: ("cluster", {"method": name}) for name in ("kmeans", "mixture")},
    **{name: ("explain", {"method": name}) for name in ("importance", "shap", "lime")},
    "recommender": ("recommend", {}),
    "associate": ("describe", {"pairs": True}),
}
# An argument of a test that makes it a test of another name.
_VARIANTS: dict[tuple[str, object], str] = {
    ("method", "spearman"): "spearman",
    ("method", "exact"): "binomial",
    ("equal_variance", False): "welch-anova",
}

_SCALAR = r"""(?:"[^"]*"|'[^']*'|True|False|-?[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?)"""
_ADVICE = re.compile(
    rf"""\b\w+=(?:{_SCALAR}) \((?P<both>--[^)]*)\)"""
    r"""|(?P<keep_na>\bna=\[\])"""
    rf"""|(?<![\w.`=-])(?P<name>[a-z_][a-z_0-9]*)="""
    rf"""(?:(?P<value>{_SCALAR}|\[{_SCALAR}(?:, {_SCALAR})*\])(?!\w)|(?=[\s,;:)]|\.(?!\w)|$))"""
    r"""|\bog\.(?P<function>\w+)\b(?:\(data\)|(?!\())"""
    r"""|(?P<table>(?<!\S)\.(?:table\(\)(?: and \.\w+)?|(?:candidates|patterns)\b))|(?P<pairs>Call \.pairs\(\))"""
    r"""|(?<!\w)'[^']*'"""  # Quoted text is the user's.
)


def as_flags(given: Mapping[str, Any], command: str) -> list[str] | None:
    """The words that give these arguments to a command, or None if it has no way to take one of them."""
    words: list[str] = []
    for name, value in given.items():
        if command == "test" and isinstance(value, str | bool) and (name, value) in _VARIANTS:
            name, value = "test", _VARIANTS[name, value]
        if (option := DECLARED[command].get(name)) is None or option.argument:
            return None
        several = list(value) if isinstance(value, list | tuple) else [value]
        if option.switch:
            if not isinstance(value, bool) or option.switch == ("off" if value else "on"):
                return None
            words.append(option.flag if value or option.switch == "off" else f"--no-{option.flag[2:]}")
        elif isinstance(value, dict):
            words += [option.flag, ",".join(f"{key}={item}" for key, item in value.items())]
        elif option.repeated:
            words += [word for item in several for word in (option.flag, str(item))]
        else:
            words += [option.flag, ",".join(map(str, several))]
    return words


def reworded(text: str, command: str) -> str:
    """`text` with `option=` as `--option`, and `og.call` as a command, wherever the command line has one."""

    def swap(found: re.Match[str]) -> str:
        if found["both"]:
            return found["both"]
        if found["keep_na"]:
            return "--keep-na"
        if found["pairs"]:
            return "With up to 20 groups, add --json"
        if found["table"]:
            return "the output of --json"
        if found["function"] in _CALLS:
            other, given = _CALLS[found["function"]]
            flags = as_flags(given, other) or []
            here = flags and given.keys() <= DECLARED[command].keys() and other in (command, "fit")
            return " ".join(flags if here and command not in ("explain", "predict") else ["ogive", other, *flags])
        if found["value"]:
            try:
                words = as_flags({found["name"]: ast.literal_eval(found["value"])}, command)
            except (ValueError, SyntaxError):
                words = None
            return shlex.join(words) if words else found[0]
        option = DECLARED[command].get(found["name"] or "")
        return found[0] if option is None or option.argument else option.flag

    return _ADVICE.sub(swap, text)


def as_command(call: str, start: Sequence[str]) -> str:
    """A remedy's Python as a command on the same file. `start` has the file, then its reading options."""
    try:
        node = ast.parse(call, mode="eval").body
        if not isinstance(node, ast.Call):
            raise ValueError(call)
        command, given = _CALLS[ast.unparse(node.func).removeprefix("og.")]
        others = [argument for argument in node.args if ast.unparse(argument) != "data"]
        formula = [ast.literal_eval(argument) for argument in others]
        given = given | {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in node.keywords}
    except (SyntaxError, ValueError, KeyError):
        return f"In Python: {call}"
    if "pairs" in given:
        given, formula = given | {"columns": formula}, []
    if command == "test" and any(pair in _VARIANTS for pair in given.items() if isinstance(pair[1], str | bool)):
        del given["test"]
    flags, takes_formula = as_flags(given, command), command in ("fit", "test")
    if flags is None or len(others) == len(node.args) or [*map(type, formula)] != [str] * takes_formula:
        return f"In Python: {call}"
    return shlex.join(["ogive", command, start[0], *formula, *flags, *start[1:]])


def for_command_line(blocks: Iterable[Block], command: str, start: Sequence[str]) -> list[Block]:
    """The blocks with their advice reworded. Tables and titles hold the user's own text, and are left alone."""

    def changed(block: Block) -> Block:
        match block:
            case Prose(text):
                return Prose(reworded(text, command))
            case Points(items):
                return Points([reworded(item, command) for item in items])
            case Grid():
                return replace(block, note=reworded(block.note, command))
            case _:
                return block

    return checks_for_command_line(map(changed, blocks), command, start)


def checks_for_command_line(blocks: Iterable[Block], command: str, start: Sequence[str]) -> list[Block]:
    """The blocks with only their checks reworded, and each remedy as a command."""

    def changed(check: Check) -> Check:
        remedy = check.remedy and as_command(check.remedy, start)
        return replace(check, detail=reworded(check.detail, command), remedy=remedy)

    return [Checks(list(map(changed, block.items))) if isinstance(block, Checks) else block for block in blocks]
