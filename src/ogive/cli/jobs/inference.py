"""`describe` and `test`."""

from typing import Any

import ogive as og
from ogive.cli.commands.inference import TESTS
from ogive.cli.invocation import Invocation, chosen_columns, take
from ogive.cli.outputs import Outputs
from ogive.core.errors import require_choice
from ogive.data.table import Table


def describe(call: Invocation, given: dict[str, Any]) -> None:
    outputs, frame = Outputs.of(call, given), call.read().frame
    wanted, ignored = chosen_columns(frame, given)
    if "by" in given:
        Table(frame).require(given["by"], " for --by")
    names = [name for name in wanted or frame if name not in ignored]
    frame = frame[list(dict.fromkeys([*names, *take(dict(given), "by").values()]))]
    if given.pop("pairs", False):
        call.refuse(given, "--pairs")
        outputs.give(og.associate(frame, *(names if len(names) == 2 else ())))
    else:
        outputs.give(og.describe(frame, **given))


def test(call: Invocation, given: dict[str, Any]) -> None:
    require_choice("test", given.get("test", "t"), TESTS.split())
    outputs, columns = Outputs.of(call, given), (given.pop("column"), given.pop("other", None))
    if given.get("test") != "permutation":
        call.require_taken(og.auto_test, given, "any test but --test permutation")
        outputs.give(og.auto_test(call.read().frame, *columns, **given))
        return
    from ogive.inference.hypothesis.auto import columns_to_test, samples_of

    del given["test"]
    call.require_taken(og.permutation_test, given, "--test permutation")
    table, paired = Table(call.read().frame), given.get("paired", False)
    found = columns_to_test(table, *columns, paired)
    outputs.give(
        og.permutation_test(*(samples_of(found, table, paired) if paired else (found.formula, table)), **given)
    )
