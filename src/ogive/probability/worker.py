"""Symbolic work in a process of its own, since only a process can be stopped in the middle of anything.

The process serves one call after another, and ends itself when a call outlasts its limit.
"""

import atexit
import contextlib
import faulthandler
import importlib
import os
import pickle
import subprocess
import sys
from collections import defaultdict
from typing import Any

from ogive.core.errors import ModelError, OgiveError

# For work that takes milliseconds on any sensible input, such as differentiating.
ROUTINE_SECONDS = 20.0
# By the id of the process that started them, since a fork must not share its parent's pipes.
_idle: defaultdict[int, list["subprocess.Popen[bytes]"]] = defaultdict(list)


class OutOfTime(ModelError):
    """The symbolic work was stopped."""


def within(seconds: float, module: str, function: str, *arguments: Any) -> Any:
    """What one of ogive's functions returns, or `OutOfTime`. The clock starts once its module is loaded."""
    process = _take()
    assert process.stdin
    assert process.stdout
    started = False
    try:
        pickle.dump((seconds, module, function, arguments), process.stdin)
        process.stdin.flush()
        started = pickle.load(process.stdout)
        answer = pickle.load(process.stdout)
    except BaseException as error:
        _end(process)
        if not isinstance(error, EOFError | OSError | pickle.UnpicklingError):
            raise
        if started:
            raise OutOfTime(f"The algebra took over {seconds:g} seconds. Simplify the expression.") from None
        raise ModelError(f"The algebra could not start. Check that {sys.executable} can import SymPy.") from error
    _idle[os.getpid()].append(process)
    if isinstance(answer, OgiveError):
        raise answer
    return answer


def _take() -> "subprocess.Popen[bytes]":
    with contextlib.suppress(IndexError):
        while (process := _idle[os.getpid()].pop()).poll() is not None:
            _end(process)
        return process
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path))), "OMP_NUM_THREADS": "1"},
    )


def _end(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(OSError), process:
        process.kill()


@atexit.register
def _end_idle() -> None:
    for process in _idle.pop(os.getpid(), []):
        _end(process)


def _serve() -> None:
    def send(message: Any) -> None:
        sys.stdout.buffer.write(pickle.dumps(message))
        sys.stdout.buffer.flush()

    while True:
        seconds, module, function, arguments = pickle.load(sys.stdin.buffer)
        work = getattr(importlib.import_module(module), function)
        send(True)
        # This watchdog needs no interpreter lock, so even one giant multiplication cannot hold it up.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            answer = work(*arguments)
        except OgiveError as error:
            answer = error
        except Exception as error:
            answer = ModelError(f"The algebra failed ({type(error).__name__}). Write the expression another way.")
        faulthandler.cancel_dump_traceback_later()
        send(answer)


if __name__ == "__main__":
    _serve()
