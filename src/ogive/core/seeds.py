"""Random streams that depend on the seed and their purpose, never on threads or on what ran before."""

import zlib

import numpy as np

from ogive.core.errors import require_count


def stream(seed: int, purpose: str, *position: int) -> np.random.Generator:
    """The generator for one purpose, such as "folds", at one position, such as a repeat's number."""
    key = (zlib.crc32(purpose.encode()), *position)
    return np.random.default_rng(np.random.SeedSequence(require_count("seed", seed, least=0), spawn_key=key))
