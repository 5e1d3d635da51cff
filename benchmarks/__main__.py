"""Run `python -m benchmarks NAME ...`, or `all`. With no name, list the benchmarks."""

import subprocess
import sys
import warnings

from benchmarks import (  # noqa: F401  They register.
    baskets,
    careful_script,
    classifiers,
    components,
    judging,
    main_job,
    mixtures,
    regression,
    resampling,
    trees,
)
from benchmarks.harness import BENCHMARKS, Missing


def report(name: str) -> None:
    case, timings = BENCHMARKS[name], {}
    print(f"{name}: {case.input}")
    for contender, measure in case.entries():
        try:
            timing = timings[contender] = measure()
            print(f"  {contender:<26}{timing.seconds:>10.4g} s   {case.quality} {timing.quality:.6g}", flush=True)
        except Missing:
            timings[contender] = None
            print(f"  {contender:<26}   missing", flush=True)
    ours, *peers = timings.values()
    if not peers:
        print(f"  goal {case.goal:g} s: {'met' if ours.seconds <= case.goal else 'NOT MET'}\n")
    elif present := [timing.seconds for timing in peers if timing]:
        ratio = min(present) / ours.seconds
        print(f"  {ratio:.1f}x the fastest peer; goal {case.goal:g}x: {'met' if ratio >= case.goal else 'NOT MET'}\n")


def main(names: list[str]) -> None:
    warnings.simplefilter("ignore")
    names = list(BENCHMARKS) if names == ["all"] else names
    if not names or set(names) - set(BENCHMARKS):
        sys.exit("\n".join([__doc__, *(f"  {name:<20}{case.input}" for name, case in BENCHMARKS.items())]))
    if len(names) == 1:
        report(names[0])
    # A process for each, so that one peer's threads or patches cannot touch the next benchmark.
    for name in names if len(names) > 1 else ():
        subprocess.run([sys.executable, "-m", "benchmarks", name], check=False)


main(sys.argv[1:])
