"""When a regression's check speaks up.

A check fails only on a departure that is both clear and large enough to matter. Each test has a small
share of the 5% of sound fits that may show a failure.
"""

from ogive.core.blocks import Check

ALARM = 0.005
FEWEST_TO_JUDGE = 12


def too_few(name: str, departure: str) -> Check:
    return Check(name, "assumed", f"There are too few rows to show {departure}.")
