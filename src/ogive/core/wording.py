"""The one way to word a number, an interval, a p-value or a list."""

import datetime
import math
import re
from collections.abc import Iterable

# Control characters and bidirectional overrides: a terminal would obey them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` on one line, with anything that a terminal would act on spelt out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found.group())[1:-1], text)


def shorten(text: str, width: int = 40) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def _decimals(value: float, digits: int) -> int:
    """The decimal places that show `digits` significant digits of a finite, non-zero value."""
    return digits - 1 - int(f"{value:.{digits - 1}e}".partition("e")[2])


def fixed(value: float, decimals: int) -> str:
    """`value` to a given decimal place, in powers of ten where it would be unreadably long."""
    if not math.isfinite(value):
        return "NA" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    if value and (abs(value) >= 1e15 or (decimals > 6 and abs(value) < 1e-4)):
        return f"{value:.{min(max(decimals - _decimals(value, 1), 1), 15)}e}"
    return f"{value:z,.{min(max(decimals, 0), 15)}f}"


def number(value: float, digits: int = 3) -> str:
    """`value` to about `digits` significant digits. Whole digits are never rounded away."""
    return fixed(value, _decimals(value, digits) if value and math.isfinite(value) else 0)


def compact(value: float, digits: int = 4) -> str:
    """As `number`, without trailing zeros or separators: for data values, cut points and working."""
    text = number(value, digits).replace(",", "")
    return re.sub(r"(\.\d*?)0*(?=e|$)", lambda found: found[1].rstrip("."), text)


def alike(estimate: float, lower: float, upper: float, *others: float, digits: int = 3) -> tuple[str, ...]:
    """An estimate, its interval and any others, rounded to the place that the interval's width supports."""
    values = (estimate, lower, upper, *others)
    margin = (upper - lower) / 2
    if not (math.isfinite(margin) and margin > 1e-14 * abs(estimate) and math.isfinite(estimate)):
        return tuple(number(value) for value in values)
    own = _decimals(estimate, 3) if estimate else _decimals(margin, digits)
    decimals = min(_decimals(margin, digits), max(_decimals(margin, 2), own))
    return tuple(fixed(value, decimals) for value in values)


def interval_name(level: float) -> str:
    return f"{100 * level:.10g}% interval"


def with_interval(estimate: float, lower: float, upper: float, *, after: str = "") -> str:
    """As in "3.88 lower (95% interval 2.58 to 5.17)", where `after` is " lower"."""
    middle, low, high = alike(estimate, lower, upper)
    return f"{middle}{after} (95% interval {low} to {high})"


def percent(share: float) -> str:
    """A share as a percentage, which reads 0% or 100% only when it is exactly that."""
    if math.isnan(share):
        return "NA"
    distance = min(abs(share), abs(1 - share))
    if 0 < distance < 0.0005:
        return "under 0.1%" if abs(share) < 0.5 else "over 99.9%" if share < 1 else "100%"
    return f"{100 * share:z,.{1 if 0 < distance < 0.05 else 0}f}%"


def p_value(p: float) -> str:
    """A p-value for a table's cell."""
    return "" if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_phrase(p: float) -> str:
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def count(amount: int, noun: str, plural: str | None = None) -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def dropped_remark(dropped: int) -> list[str]:
    return [f"{count(dropped, 'row was', 'rows were')} left out for missing values."] if dropped else []


def and_more(every: int, shown: int, where: str = "") -> str:
    """The note under a table that is cut short, as in "And 7 more in .table().", or else nothing."""
    return f"And {every - shown:,} more{where and ' in '}{where}." if every > shown else ""


def listing(items: Iterable[object], *, most: int = 6, joiner: str = "and") -> str:
    """As in "a, b and c", or "a, b and 7 more"."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return "".join(words) if len(words) < 2 else f"{', '.join(words[:-1])} {joiner} {words[-1]}"


def date(days: float) -> str:
    """A moment given in days since 1970, without its time if that is midnight."""
    moment = datetime.datetime.min + datetime.timedelta(
        seconds=round((min(max(days, -719162), 2932896) + 719162) * 86400)
    )
    return moment.isoformat(" ").removesuffix(" 00:00:00")


def unit_suffix(units: str | None) -> str:
    return f" {units}" if units else ""
