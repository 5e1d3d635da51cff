"""What each command does: call the library, write the files, and say where they are."""

from __future__ import annotations

import json
import os
import shlex
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ogive.cli import scored
from ogive.core import pool
from ogive.core.errors import DataError, warn
from ogive.core.files import require_writable, write_whole
from ogive.core.text_view import as_text
from ogive.core.wording import count, printable
from ogive.data.reading.read import ReadOptions, read_file
from ogive.examples import example
from ogive.loading import load

if TYPE_CHECKING:
    from ogive.analysis.request import Request


def _located(file: str) -> str:
    is_example = file.startswith("example:") and not os.path.exists(file)
    return os.fspath(example(file.removeprefix("example:"))) if is_example else file


def _require_outputs(outputs: Iterable[Path], inputs: Iterable[str]) -> None:
    """Refuse before the work, not after it."""
    existing = [path for name in inputs if (path := Path(name).expanduser()).exists()]
    for output in outputs:
        path = require_writable(output)
        if path.exists() and any(path.samefile(given) for given in existing):
            raise DataError(f"Writing {os.fspath(output)!r} would overwrite an input. Give --out another name.")


def _conventions(reading: ReadOptions) -> str:
    """The options that change what a cell means, which new rows from the same source will need too."""
    given = [f"--na={spelling}" for spelling in reading.na] if isinstance(reading.na, list) else []
    given += [f"--decimal={reading.decimal}"] * (reading.decimal is not None)
    given += ["--dayfirst" if reading.dayfirst else "--no-dayfirst"] * (reading.dayfirst is not None)
    return "".join(f" {shlex.quote(option)}" for option in given)


def analyze(
    file: str, request: Request, reading: ReadOptions, out: Path, *, threads: int | None, as_json: bool
) -> None:
    from ogive.analysis.analyze import run_analysis

    report, model, figures = out / "report.html", out / "model.ogive", out / "analysis.json"
    _require_outputs((report, model, figures), [_located(file)])
    with pool.using(threads):
        analysis = run_analysis(_located(file), request, reading, threads)
        from ogive.analysis.report import page

        text = json.dumps(analysis.to_dict(), indent=2, allow_nan=False)
        html = page(analysis, for_command_line=True)
        write_whole({report: html.encode(), model: analysis.best.write, figures: f"{text}\n".encode()})
    if as_json:
        print(text)
        return
    print(as_text(analysis.blocks(for_command_line=True)), end="\n\n")
    print(printable(f"Wrote {report}, {model}, {figures}"))
    print(printable(f"Next: ogive predict {shlex.quote(os.fspath(model))} NEW.csv{_conventions(reading)}"))


def predict(
    saved: str, file: str, options: ReadOptions, out: Path | None, *, level: float, threads: int | None, as_json: bool
) -> None:
    if out is not None:
        _require_outputs([out], [saved, _located(file)])
        if out.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".json", ".tsv", ".gz", ".zip", ".ogive"):
            raise DataError(f"Predictions are written as CSV, not {out.suffix}. Give --out a name that ends in .csv.")
    model = load(saved)
    reading = read_file(_located(file), options, model.design.inputs)
    with pool.using(threads):
        predictions = model.predict_with_notes(reading.frame, level=level)
    for note in reading.notes:
        warn(note)
    table, noted = scored.joined(reading.cells, predictions), int((predictions["notes"] != "").sum())
    if out is None:
        if as_json:
            print(scored.as_json(table))
        else:
            scored.write_csv(table, sys.stdout.buffer, for_terminal=sys.stdout.isatty())
        return
    write_whole({out: lambda stream: scored.write_csv(table, stream)})
    if as_json:
        print(json.dumps({"out": os.fspath(out), "rows": len(table), "rows_with_notes": noted}))
        return
    print(printable(f"Wrote {count(len(table), 'prediction')} of {model.response.label} to {out}"))
    remarks = Counter(remark for notes in predictions["notes"] if notes for remark in notes.split("; "))
    for remark, rows in remarks.most_common(5):
        print(printable(f"  {count(rows, 'row')}: {remark}"))
