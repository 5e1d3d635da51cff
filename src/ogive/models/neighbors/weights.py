"""kknn's kernels: the weight of each of the k nearest rows, up to a constant."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.core.arrays import Floats

# As in kknn, so that no weight is zero or infinite.
_CLIP = 1e-6


@dataclass(frozen=True, slots=True)
class Kernel:
    """`weigh` takes the ratios, as ranks x queries, and the number of dimensions. One column serves all."""

    rule: str
    weigh: Callable[[Floats, int], Floats]


def ratios(distances: Floats, k: int) -> Floats:
    """The first `k` of some distances (ranks x queries), over the next one or else the last."""
    scaled: Floats = distances[:k] * (1 / np.maximum(distances[min(k, len(distances) - 1)], _CLIP))
    return scaled.clip(_CLIP, 1 - _CLIP, out=scaled)


def _ranks(u: Floats) -> Floats:
    return np.arange(1.0, len(u) + 1)[:, None]


def _parabola(u: Floats) -> Floats:
    squares = np.square(u)
    return np.subtract(1, squares, out=squares)


def _gaussian(u: Floats, _: int) -> Floats:
    exponents = np.square(u)
    exponents *= -(special.ndtri(1 / (2 * len(u) + 2)) ** 2) / 2
    return np.exp(exponents, out=exponents)


def _optimal(u: Floats, dimensions: int) -> Floats:
    """Samworth (2012)."""
    ranks, power = _ranks(u), 2 / dimensions
    steps = ranks ** (1 + power) - (ranks - 1) ** (1 + power)
    return np.asarray(1 + (1 - steps / len(u) ** power) / power)


KERNELS = {
    "rectangular": Kernel("the same for each", lambda u, _: np.ones((len(u), 1))),
    "triangular": Kernel("1 - u", lambda u, _: 1 - u),
    "epanechnikov": Kernel("1 - u^2", lambda u, _: _parabola(u)),
    "biweight": Kernel("(1 - u^2)^2", lambda u, _: np.square(_parabola(u))),
    "triweight": Kernel("(1 - u^2)^3", lambda u, _: np.square(once := _parabola(u)) * once),
    "cos": Kernel("cos(u pi / 2)", lambda u, _: np.cos(u * (np.pi / 2))),
    "inv": Kernel("1 / u", lambda u, _: 1 / u),
    "gaussian": Kernel("exp(-(q u)^2 / 2), with q the Normal quantile of 1 / (2 k + 2)", _gaussian),
    "rank": Kernel("k + 1 - rank", lambda u, _: len(u) + 1 - _ranks(u)),
    "optimal": Kernel("Samworth's weight for its rank", _optimal),
}
