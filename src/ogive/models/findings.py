"""What a saved model keeps in place of its training rows."""

from dataclasses import dataclass

from ogive.core import archive
from ogive.core.blocks import Check
from ogive.models.envelope import Envelope
from ogive.models.intervals import Intervals
from ogive.models.performance import Performance
from ogive.models.sample import Schema


@dataclass(frozen=True, slots=True, kw_only=True)
class Findings:
    """What a model works out from its rows at first use, and so must keep in order to do without them."""

    checks: tuple[Check, ...] | None = None
    performance: Performance | None = None
    intervals: Intervals | None = None
    envelope: Envelope | None = None

    def validate(self, schema: Schema) -> None:
        archive.ensure(all(check.name for check in self.checks or ()), "the checks")
        if self.performance is not None:
            self.performance.validate(schema.response)
        if self.intervals is not None:
            self.intervals.validate()
        if self.envelope is not None:
            self.envelope.validate(schema.design)
