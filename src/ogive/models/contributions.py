"""What a family hands over when it can share out its predictions exactly."""

from dataclasses import dataclass

from ogive.core.arrays import Floats


@dataclass(frozen=True, slots=True)
class Contributions:
    """`values` is (rows, columns, outputs) over the design's inputs, and with `base` adds up to the prediction."""

    values: Floats
    base: Floats
