"""Timing ogive beside its peers: warm, best of three, with the answers' quality checked in the same run."""

import importlib
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

RUNS = 3
# Anything this slow is not repeated once it is warm: luck no longer changes the ratio.
SLOW_SECONDS = 3


class Missing(Exception):
    """A peer is not installed."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    quality: float


# A name, and a function that times that contender. The first is ogive.
Entries = Iterator[tuple[str, Callable[[], Timing]]]


@dataclass(frozen=True)
class Benchmark:
    """`goal` is how many times faster than the fastest peer ogive should be or, with no peer, its most seconds.

    Without a goal, it should be no slower than the peer, and twice as fast if that takes over a second.
    """

    input: str
    quality: str
    goal: float | None
    entries: Callable[[], Entries]


BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(name: str, input: str, quality: str, goal: float | None, /, **given: Any) -> Callable[[Any], Any]:
    def register(entries: Callable[..., Entries]) -> Callable[..., Entries]:
        BENCHMARKS[name] = Benchmark(input, quality, goal, lambda: entries(**given))
        return entries

    return register


def peer(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Missing from error


def timed(run: Callable[[], Any], judge: Callable[[Any], float], repeat: int = 1) -> Callable[[], Timing]:
    """`repeat` calls make one run, for work too quick to time alone."""

    def measure() -> Timing:
        seconds = []
        for _ in range(RUNS + 1):
            start = time.perf_counter()
            for _ in range(repeat):
                answer = run()
            seconds.append((time.perf_counter() - start) / repeat)
            if len(seconds) > 1 and seconds[-1] > SLOW_SECONDS:
                break
        return Timing(min(seconds), float(judge(answer)))

    return measure


def in_r(package: str, frames: Mapping[str, pd.DataFrame], setup: str, run: str, judge: str) -> Callable[[], Timing]:
    """Time the R expression `run` inside R, on frames of numbers. `judge` sees its value as `fit`."""

    def measure() -> Timing:
        if shutil.which("Rscript") is None:
            raise Missing
        with tempfile.TemporaryDirectory() as folder:
            lines = [f"if (!suppressMessages(require({package}))) quit(status = 9)"]
            for name, frame in frames.items():
                frame.to_numpy(float).T.tofile(Path(folder, name))
                lines.append(
                    f"{name} <- as.data.frame(matrix(readBin('{name}', 'double', {frame.size}), {len(frame)}))"
                )
                lines.append(f"names({name}) <- strsplit('{' '.join(frame.columns)}', ' ')[[1]]")
            lines += [
                f"set.seed(0); {setup}; best <- Inf",
                f"for (i in 1:{RUNS}) if (best == Inf || best < {SLOW_SECONDS})",
                f"  best <- min(best, system.time(fit <- {run})[['elapsed']])",
                f"cat(best, format({judge}, digits = 15))",
            ]
            Path(folder, "peer.R").write_text("\n".join(lines))
            done = subprocess.run(["Rscript", "peer.R"], cwd=folder, capture_output=True, text=True)
        if done.returncode == 9:
            raise Missing
        if done.returncode:
            raise RuntimeError(done.stderr)
        return Timing(*map(float, done.stdout.split()[-2:]))

    return measure
