"""A real kill, Ctrl-C or full disk in mid-write leaves the earlier outputs whole."""

import json
import subprocess
import sys

import pytest

from saved.make import FOLDER

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It needs fork and resource limits")

# Each case runs in a fork. The disk fills 1,000 bytes into a file, and SIGXFSZ times a kill or Ctrl-C to that moment.
SCRIPT = """
import json, os, resource, signal, sys
from pathlib import Path
import ogive as og
from ogive.core.files import write_whole

model, outcomes = og.load(sys.argv[1]), {}
writes = {
    "model": lambda: model.save("a"),
    "several": lambda: write_whole({"a": b"new", "b": model.write}),
}
for write in writes:
    for fate, number in {"kill": signal.SIGKILL, "Ctrl-C": signal.SIGINT, "full disk": None}.items():
        (folder := Path(f"{write}, {fate}")).mkdir()
        for name in "ab":
            (folder / name).write_text("old")
        if not (child := os.fork()):
            os.chdir(folder)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.signal(signal.SIGXFSZ, (lambda *_: signal.raise_signal(number)) if number else signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
            try:
                writes[write]()
            except KeyboardInterrupt:
                os._exit(130)
            except og.DataError as error:
                os._exit(2 if "Cannot write" in str(error) else 1)
            finally:
                os._exit(0)
        outcomes[folder.name] = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
print(json.dumps(outcomes))
"""


@pytest.fixture(scope="module")
def aftermath(tmp_path_factory):
    folder = tmp_path_factory.mktemp("interrupted")
    command = [sys.executable, "-c", SCRIPT, FOLDER / "format-1" / "lm.ogive"]
    return folder, json.loads(
        subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True, timeout=300).stdout
    )


@pytest.mark.parametrize("write", ["model", "several"])
@pytest.mark.parametrize(("fate", "status"), [("kill", -9), ("Ctrl-C", 130), ("full disk", 2)])
def test_earlier_outputs_are_whole(aftermath, write, fate, status):
    folder, statuses = aftermath
    left = {path.name: path.read_bytes() for path in (folder / f"{write}, {fate}").iterdir()}

    assert statuses[f"{write}, {fate}"] == status
    assert (left.pop("a"), left.pop("b")) == (b"old", b"old")
    assert all(name.endswith(".part") for name in left)
    assert bool(left) == (fate == "kill")
