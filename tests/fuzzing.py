"""What the fuzzers share. `OGIVE_FUZZ_SECONDS=180 pytest tests/hardening -k fuzz` runs each for that long.

`OGIVE_FUZZ_SEED` is the first seed. For the loader, also set `NUMBA_BOUNDSCHECK=1` and a new `NUMBA_CACHE_DIR`.
"""

import faulthandler
import io
import itertools
import json
import os
import random
import sys
import time
import traceback
import warnings
import zipfile
import zlib
from pathlib import Path

import numpy as np

import ogive as og

SECONDS, FIRST_SEED = float(os.environ.get("OGIVE_FUZZ_SECONDS", 0)), int(os.environ.get("OGIVE_FUZZ_SEED", 0))
HANG_SECONDS = 300


def fuzz(trial, quick):
    """Call `trial(generator, note)` for `quick` seeds, or until the time is up. It may answer or refuse, no more."""
    faults, answered, refused, start = {}, 0, 0, time.monotonic()
    spent = time.process_time()
    for seed in itertools.count(FIRST_SEED):
        if time.monotonic() - start > SECONDS if SECONDS else seed - FIRST_SEED >= quick:
            break
        notes = []
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.__stderr__)
        try:
            with warnings.catch_warnings(action="ignore", category=og.OgiveWarning):
                trial(random.Random(seed), notes.append)
            answered += 1
        except og.OgiveError:
            refused += 1
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if "ogive" in Path(frame.filename).parts or frame is frames[1]][-1]
            place = f"{'/'.join(Path(last.filename).parts[-2:])}:{last.lineno} {type(error).__name__}"
            faults.setdefault(place, f"{place} {str(error)[:90]!r}, seed {seed}: {notes!r:.300}")
        finally:
            faulthandler.cancel_dump_traceback_later()
    print(f"{answered:,} answered, {refused:,} refused, {time.process_time() - spent:.0f} s of CPU")
    assert not faults, "\n" + "\n".join(sorted(faults.values()))
    assert answered
    assert refused


def garbled(generator, text, pieces):
    """`text` with a few stretches dropped, doubled or replaced by one of `pieces`."""
    for _ in range(generator.choice([1, 1, 2, 4])):
        start = generator.randrange(len(text) + 1)
        end = start + generator.choice([0, 0, 1, 1, 2, 8])
        middle = generator.choice(["", text[start:end] * 2, *generator.choices(pieces, k=3)])
        text = text[:start] + middle + text[end:]
    return text


def members(path):
    with zipfile.ZipFile(path) as bundle:
        return {name: bundle.read(name) for name in bundle.namelist()}


def rewrite(path, contents):
    with zipfile.ZipFile(path, "w") as bundle:
        for name, content in contents.items():
            bundle.writestr(name, content)


def forge(path, contents):
    """As `rewrite`, with checksums to match, so that only the checks of what the file says can refuse it."""
    contents = {name: part.encode() if isinstance(part, str) else part for name, part in contents.items()}
    checksums = {name: zlib.crc32(content) for name, content in contents.items() if name != "checksums.json"}
    rewrite(path, {**contents, "checksums.json": json.dumps(checksums)})


def as_npy(array, **options):
    np.save(buffer := io.BytesIO(), array, **options)
    return buffer.getvalue()
