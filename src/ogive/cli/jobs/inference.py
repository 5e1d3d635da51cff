"""`describe` and `test`."""

from typing import Any

import ogive as og
from ogive.cli.commands.inference import TESTS
from ogive.cli.outputs import Outputs
from ogive.cli.session import Session, chosen_columns, take
from ogive.core.errors import require_choice
from ogive.data.table import Table


def describe(session: Session, given: dict[str, Any]) -> None:
    outputs, frame = Outputs.of(session, given), session.read().frame
    wanted, ignored = chosen_columns(frame, given)
    if "by" in given:
        Table(frame).require(given["by"], " for --by")
    names = [name for name in wanted or frame if name not in ignored]
    frame = frame[list(dict.fromkeys([*names, *take(dict(given), "by").values()]))]
    if given.pop("pairs", False):
        session.refuse(given, "--pairs")
        outputs.give(og.associate(frame, *(names if len(names) == 2 else ())))
    else:
        outputs.give(og.describe(frame, **given))


def test(session: Session, given: dict[str, Any]) -> None:
    require_choice("test", given.get("test", "t"), TESTS.split())
    outputs, columns = Outputs.of(session, given), (given.pop("column"), given.pop("other", None))
    if given.get("test") != "permutation":
        session.require_taken(og.auto_test, given, "any test but --test permutation")
        outputs.give(og.auto_test(session.read().frame, *columns, **given))
        return
    from ogive.inference.hypothesis.auto import columns_to_test, samples_of

    del given["test"]
    session.require_taken(og.permutation_test, given, "--test permutation")
    table, paired = Table(session.read().frame), given.get("paired", False)
    found = columns_to_test(table, *columns, paired)
    outputs.give(
        og.permutation_test(*(samples_of(found, table, paired) if paired else (found.formula, table)), **given)
    )
