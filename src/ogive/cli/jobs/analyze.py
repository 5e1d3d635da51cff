"""`analyze`."""

import sys
from pathlib import Path
from typing import Any

from ogive.analysis.analyze import run_analysis
from ogive.analysis.request import Request
from ogive.cli.invocation import Invocation, located
from ogive.cli.outputs import json_text, next_step
from ogive.cli.phrasing import checks_for_command_line, for_command_line
from ogive.cli.values import UsageError
from ogive.core.files import PathLike, Writer, write_whole
from ogive.core.text_view import as_text
from ogive.core.wording import printable


def analyze(call: Invocation, given: dict[str, Any]) -> None:
    out = Path(given.pop("out", "out"))
    if str(out) == "-" or (out.suffix.lower() in (".html", ".json", ".ogive", ".csv") and not out.exists()):
        raise UsageError(f"analyze writes several files, so --out {str(out)!r} must name a folder, such as out.")
    if "models" in given:
        given["models"] = [name for names in given["models"] for name in names]
    given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
    request = Request(target=given.pop("target", None), **given)
    report, figures = out / "report.html", out / "analysis.json"
    saved = ["pca.ogive", "clusters.ogive"] if request.target is None else ["model.ogive"]
    call.require_outputs([report, figures, *(out / name for name in saved)])

    analysis = run_analysis(located(call.file), request, call.options, None)
    text, models = json_text(analysis.to_dict()), {out / name: write for name, write in analysis.saved().items()}
    page = analysis.page(lambda blocks: checks_for_command_line(blocks, "analyze", call.same_rows))
    files: dict[PathLike, Writer | bytes] = {report: page.encode()}
    files.update([*models.items(), (figures, text.encode())])
    write_whole(files)
    if call.as_json:
        sys.stdout.write(text)
        return
    blocks = for_command_line(analysis.blocks(for_command_line=True), "analyze", call.same_rows)
    print(as_text(blocks), end="\n\n")
    print(printable(f"Wrote {', '.join(map(str, files))}"))
    if models:
        print(printable(next_step(call, [*models][-1])))
