"""Run `python -m benchmarks NAME ...`, or `all`. With no name, list the benchmarks.

Each contender's figures go to standard error, and the table of docs/benchmarks.md to standard output.
"""

import importlib
import pkgutil
import subprocess
import sys
import warnings

import benchmarks
from benchmarks.harness import BENCHMARKS, Benchmark, Missing, Timing

HEADER = """| Benchmark | Input | ogive, s | Fastest peer, s | Ratio | Goal | Quality: ogive, peer |
| --- | --- | ---: | --- | ---: | --- | --- |"""


def measure(name: str) -> dict[str, Timing | None]:
    case, timings = BENCHMARKS[name], {}
    for contender, run in case.entries():
        try:
            timing = timings[contender] = run()
            said = f"{timing.seconds:>10.4g} s   {case.quality} {timing.quality:.6g}"
        except Missing:
            timings[contender], said = None, "   missing"
        print(f"{name:<32}{contender:<26}{said}", file=sys.stderr, flush=True)
    return timings


def cells(case: Benchmark, timings: dict[str, Timing | None]) -> list[str]:
    (_, ours), *peers = timings.items()
    own, quality = (
        f"{ours.seconds:.2g}" if ours.seconds < 10 else f"{ours.seconds:.0f}",
        f"{case.quality} {ours.quality:.5g}",
    )
    present = {contender: timing for contender, timing in peers if timing}
    if not peers:
        return [own, "", "", f"{case.goal:g} s" + " **not met**" * (ours.seconds > case.goal), quality]
    if not present:
        return [own, "missing", "", "", quality]
    contender, best = min(present.items(), key=lambda item: item[1].seconds)
    ratio, goal = best.seconds / ours.seconds, case.goal or (2 if best.seconds > 1 else 1)
    verdict = f"{goal:g}x" + " **not met**" * (ratio < goal)
    return [
        own,
        f"{contender} {best.seconds:.3g}",
        f"{ratio:,.{ratio < 100:d}f}x",
        verdict,
        f"{quality}, {best.quality:.5g}",
    ]


def main(names: list[str]) -> None:
    warnings.simplefilter("ignore")
    for module in pkgutil.iter_modules(benchmarks.__path__):
        if module.name != "__main__":
            importlib.import_module(f"benchmarks.{module.name}")  # It registers its benchmarks.
    names = list(BENCHMARKS) if names == ["all"] else names
    if not names or set(names) - set(BENCHMARKS):
        sys.exit("\n".join([__doc__, *(f"  {name:<32}{case.input}" for name, case in BENCHMARKS.items())]))
    if len(names) == 1:
        case = BENCHMARKS[names[0]]
        print(f"| {' | '.join([names[0], case.input, *cells(case, measure(names[0]))])} |")
        return
    print(HEADER, flush=True)
    # A process for each, so that one peer's threads or patches cannot touch the next benchmark.
    for name in names:
        subprocess.run([sys.executable, "-m", "benchmarks", name], check=False)


main(sys.argv[1:])
