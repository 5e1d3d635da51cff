"""Sequential minimal optimisation on a block of the kernel matrix that is held whole.

The problem is stated in `dual.py`. Nothing here checks bounds, and a block has at most 4,096 rows.
"""

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.core.jit import inlined, kernel, vector_kernel

# A maximum of floats does not vectorise, so a search takes the maximum of integers in the same order,
# whose last bits hold the row.
_ROW_BITS = 4095
_MAGNITUDE = 2**63 - 1
_FLATTEST = 1e-12
_BARRED = 1e150


@inlined
def _bits(value: float) -> int:
    return np.float64(value).view(np.int64)  # type: ignore[return-value]


@inlined
def _rise_charge(weight: float, upper: float, tube: float) -> float:
    return _BARRED if weight >= upper else tube if weight >= 0 else -tube


@inlined
def _fall_charge(weight: float, lower: float, tube: float) -> float:
    return _BARRED if weight <= lower else tube if weight <= 0 else -tube


@kernel
def pulls(weights: Floats, residuals: Floats, lower: Floats, upper: Floats, tube: float) -> tuple[Floats, ...]:
    """What the objective gains as each weight rises, and loses as it falls. A barred move is hopeless."""
    rise, fall = np.empty(weights.size), np.empty(weights.size)
    for k in range(weights.size):
        rise[k] = residuals[k] - _rise_charge(weights[k], upper[k], tube)
        fall[k] = residuals[k] + _fall_charge(weights[k], lower[k], tube)
    return rise, fall


@vector_kernel
def exchange(
    block: Array,
    weights: Floats,
    residuals: Floats,
    lower: Floats,
    upper: Floats,
    tube: float,
    tolerance: float,
    most_steps: int,
) -> int:
    """Move weight between pairs of rows until no pair gains over `tolerance`, and count the steps.

    The row that rises gains most at first order, and its partner at second (Fan, Chen and Lin, 2005).
    """
    n = weights.size
    rise, fall, diagonal = np.empty(n), np.empty(n), np.empty(n)
    for k in range(n):
        rise[k] = _rise_charge(weights[k], upper[k], tube)
        fall[k] = _fall_charge(weights[k], lower[k], tube)
        diagonal[k] = block[k, k]
    i, j, step = 0, 0, 0.0
    for taken in range(most_steps + 1):
        best = -_MAGNITUDE
        for k in range(n):
            residuals[k] -= step * (np.float64(block[i, k]) - block[j, k])
            key = _bits(residuals[k] - rise[k])
            best = max(best, ((key ^ ((key >> 63) & _MAGNITUDE)) & ~_ROW_BITS) | k)
        i = best & _ROW_BITS
        top, own = residuals[i] - rise[i], diagonal[i]
        best, widest = 0, 0
        for k in range(n):
            gap = top - (residuals[k] + fall[k])
            gain = gap * abs(gap) / max(own + diagonal[k] - 2.0 * block[i, k], _FLATTEST)
            best, widest = max(best, (_bits(gain) & ~_ROW_BITS) | k), max(widest, _bits(gap))
        if widest <= _bits(tolerance) or taken == most_steps:
            break
        j = best & _ROW_BITS
        # A weight stops at zero on its way through, since the objective has a corner there.
        ceiling, floor = 0.0 if weights[i] < 0 else upper[i], 0.0 if weights[j] > 0 else lower[j]
        curvature = max(own + diagonal[j] - 2.0 * block[i, j], _FLATTEST)
        room_i, room_j = ceiling - weights[i], weights[j] - floor
        step = min((top - (residuals[j] + fall[j])) / curvature, room_i, room_j)
        # What rounding alone keeps from a bound is put on it, or it would pass for a row on the margin.
        weights[i] = ceiling if step >= room_i * (1 - _FLATTEST) else weights[i] + step
        weights[j] = floor if step >= room_j * (1 - _FLATTEST) else weights[j] - step
        for k in (i, j):
            rise[k] = _rise_charge(weights[k], upper[k], tube)
            fall[k] = _fall_charge(weights[k], lower[k], tube)
    return taken
