"""A result that presents a test in a frame of its own, such as the reason for choosing it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ogive.core.blocks import Check
from ogive.core.result import Result
from ogive.core.working import Step
from ogive.inference.hypothesis.result import HypothesisTest

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FramedTest(Result):
    """Its rows, conclusion, checks, working and plot are those of its `test`."""

    test: HypothesisTest

    @property
    def n(self) -> int:
        return self.test.n

    @property
    def dropped(self) -> int:
        return self.test.dropped

    @property
    def conclusion(self) -> str:
        return self.test.conclusion

    def plot(self) -> Figure:
        return self.test.plot()

    def _subject(self) -> str:
        return self.test._subject()

    def _run_checks(self) -> Sequence[Check]:
        return self.test.checks

    def _steps(self) -> Sequence[Step]:
        return self.test._steps()
