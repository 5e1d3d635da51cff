"""`predict`: a saved file applied to new rows, a batch at a time."""

import contextlib
import json
import time
from collections import Counter
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ogive.cli import scored
from ogive.cli.applying import STRUCTURES, Use, adding
from ogive.cli.invocation import Invocation, located, take, tell_notes
from ogive.cli.values import UsageError
from ogive.core.files import write_whole
from ogive.core.progress import Bar
from ogive.core.wording import count, printable
from ogive.data.reading.batches import read_batches
from ogive.loading import load
from ogive.models.model import Model

BATCH_BYTES = 2**23
MOST_REMARKS_COUNTED = 1000
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".tsv", ".gz", ".zip", ".ogive", ".html")


class _Tally:
    """How many rows were written, and the notes that they were given."""

    def __init__(self) -> None:
        self.rows = self.noted = 0
        self.remarks = Counter[str]()

    def note(self, predictions: pd.DataFrame) -> pd.DataFrame:
        for notes, rows in Counter(filter(None, predictions["notes"].tolist())).items():
            self.noted += rows
            self.remarks.update(dict.fromkeys(notes.split("; "), rows))
        self.remarks = Counter(dict(self.remarks.most_common(MOST_REMARKS_COUNTED)))
        return predictions


def _use(call: Invocation, saved: Any, given: dict[str, Any], tally: _Tally) -> Use:
    if saved.kind in STRUCTURES:
        call.refuse(given, f"a saved {saved.kind}")
        return STRUCTURES[saved.kind](saved)
    if not isinstance(saved, Model):
        raise UsageError(f"A saved {saved.kind} is about one matrix, not new rows. Give a file from ogive fit or pca.")
    if saved.classes:
        call.refuse(take(given, "level"), "a model of classes, which has no intervals")
    if unseen := take(given, "unseen"):
        saved = replace(saved, schema=replace(saved.schema, spec=replace(saved.spec, **unseen)))
    made = f"predictions of {saved.response.label}"
    return adding(saved.design.wanted, lambda frame: tally.note(saved.predict_with_notes(frame, **given)), made)


def _batches(call: Invocation, use: Use, tally: _Tally, bar: Bar) -> Generator[pa.Table]:
    if use.kinds is None:
        table = use.rows(call.read(keep_cells=True))
        tally.rows = len(table)
        yield table
        return
    for reading in read_batches(located(call.file), call.options, use.kinds, batch_bytes=BATCH_BYTES):
        tell_notes(reading.notes)
        yield use.rows(reading)
        tally.rows += len(reading.frame)
        bar.update(tally.rows)


def predict(call: Invocation, given: dict[str, Any]) -> None:
    model, name, tally = given.pop("model"), given.pop("out", "-"), _Tally()
    out = None if name == "-" else Path(name)
    if out is not None:
        call.inputs.append(model)
        call.require_outputs([out])
        if out.suffix.lower() in _OTHER_FORMATS:
            raise UsageError(f"Predictions are written as CSV, not {out.suffix}. Give --out a name that ends in .csv.")
    use = _use(call, load(model), given, tally)
    bar = Bar(None if out is None else "Rows written", None, time.monotonic())
    with contextlib.closing(bar), contextlib.closing(_batches(call, use, tally, bar)) as batches:
        if out is None:
            (scored.print_json if call.as_json else scored.print_csv)(batches)
            return
        write_whole({out: lambda stream: scored.write_csv(batches, stream)})
    if call.as_json:
        print(json.dumps({"out": str(out), "rows": tally.rows, "rows_with_notes": tally.noted}))
        return
    print(printable(f"Wrote {count(tally.rows, 'row')} to {out}, with {use.made}"))
    for remark, rows in tally.remarks.most_common(5):
        print(printable(f"  {count(rows, 'row')}: {remark}"))
