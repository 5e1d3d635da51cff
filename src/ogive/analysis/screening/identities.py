"""A few columns from which the target can be computed: a sum, difference, mean, product or ratio.

Products are sums of logs, so one search finds them all. It proposes columns by forward selection on some
rows. A proposal stands only if, on all rows, it misses by no more than the rounding of the numbers involved.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ogive.analysis.screening.ledger import ODDS_AGAINST, Ledger
from ogive.core.arrays import Floats, Indices
from ogive.core.wording import compact, listing, percent
from ogive.data.columns import Factor

MOST_TERMS, MOST_STEPS, MOST_PAIRED = 20, 24, 1500
# The share of rows that must obey: a total that was mistyped here and there is still a total.
MOST_ROWS = 0.97
# Whether logs are taken of the target, and of the columns.
_SCALES = ((False, False), (True, True), (False, True))


@dataclass(frozen=True, slots=True)
class Identity:
    """`parts` are the columns that the target grows with: those that hold it, or that it is made of."""

    columns: tuple[str, ...]
    parts: tuple[str, ...]
    statement: str


@dataclass(frozen=True, slots=True)
class _Fit:
    weights: Floats
    constant: float
    obeying: float


def find_identities(ledger: Ledger, names: Sequence[str]) -> Iterator[Identity]:
    """Identities among the named columns, until none is left once the parts of the earlier ones are gone."""
    names = [name for name in names if _is_quantity(ledger, name)]
    if len(ledger.response.classes) > 2 or not names:
        return
    y, few = ledger.y.astype(float), ledger.few
    block = np.array([ledger.numbers(name)[few] for name in names]).T
    for scale in _SCALES[: 1 if ledger.response.classes else None]:
        free = np.ones(len(names), bool)
        while found := _search(block, y[few], np.flatnonzero(free), scale, ledger):
            columns = [names[k] for k in found]
            fit = _exact_fit(np.array([ledger.numbers(name) for name in columns]).T, y, scale, ledger)
            if fit is None or (len(columns) == 1 and ledger.response.classes):  # A lone column has its own rules.
                break
            is_part = fit.weights > 0 if (fit.weights > 0).any() and not ledger.response.classes else fit.weights != 0
            if ledger.time in columns and len(columns) > 1:  # The folds need the time, so something else must go.
                is_other = np.array(columns) != ledger.time
                is_part = is_part & is_other if (is_part & is_other).any() else is_other
            free[np.array(found)[is_part]] = False
            parts = tuple(name for name, part in zip(columns, is_part, strict=True) if part)
            yield Identity(tuple(columns), parts, _statement(ledger.response.label, columns, fit, scale))
        names, block = [name for name, kept in zip(names, free, strict=True) if kept], block[:, free]


def _is_quantity(ledger: Ledger, name: str) -> bool:
    role = ledger.roles[name]
    is_number = role.role != "category" and not isinstance(ledger.table.column(name), Factor)
    return not role.by_presence and (is_number or ledger.table.kind(name) == "boolean")


def _scaled(values: Floats, logged: bool) -> Floats:
    return np.log(np.where(values > 0, values, np.nan)) if logged else values


def _search(block: Floats, y: Floats, free: Indices, scale: tuple[bool, bool], ledger: Ledger) -> list[int]:
    target = _scaled(y, scale[0])
    rows = ~np.isnan(target)
    x = _scaled(block[np.ix_(rows, free)], scale[1])
    usable = np.isnan(x).sum(axis=0) <= len(x) * 0.4
    if rows.mean() < 0.5 or not usable.any():
        return []
    x, free = x[:, usable], free[usable]

    def holds(columns: list[int]) -> bool:
        return _exact_fit(block[:, columns], y, scale, ledger) is not None

    for proposal in _proposals(_standard(x), _standard(target[rows, None])[:, 0]):
        if holds(chosen := free[proposal].tolist()):
            for k in chosen[::-1]:
                fewer = [other for other in chosen if other != k]
                chosen = fewer if fewer and holds(fewer) else chosen
            return sorted(chosen) if len(chosen) <= MOST_TERMS else []
    return []


def _standard(x: Floats) -> Floats:
    """Columns of length one about their means, with gaps at the mean."""
    centred = np.nan_to_num(x - np.nanmean(x, axis=0))
    lengths = np.linalg.norm(centred, axis=0)
    return np.asarray(centred / np.where(lengths > 0, lengths, 1))


def _proposals(x: Floats, y: Floats) -> Iterator[list[int]]:
    """Ever longer lists of columns. They start from the best pair, since a difference may resemble neither term."""
    start, chosen, left = _best_pair(x, y), list[int](), y.copy()
    basis, lengths = np.empty((len(y), 0)), (x**2).sum(axis=0)
    for step in range(min(MOST_STEPS, x.shape[1], len(y) // 3)):
        gains = np.where(lengths > 1e-12, (left @ x) ** 2 / np.maximum(lengths, 1e-12), -1)
        k = start[step] if step < len(start) else int(gains.argmax())
        if gains[k] < 0:
            return
        direction = x[:, k] - basis @ (basis.T @ x[:, k])
        direction /= np.linalg.norm(direction)
        basis, lengths = np.column_stack([basis, direction]), lengths - (direction @ x) ** 2
        left -= direction * (direction @ left)
        chosen.append(k)
        # Gaps and slips keep the fit from being perfect, but most rows must be close.
        if np.median(np.abs(left)) < 0.3 / math.sqrt(len(y)):
            yield list(chosen)


def _best_pair(x: Floats, y: Floats) -> list[int]:
    alone = y @ x
    kept = np.argsort(-np.abs(alone), kind="stable")[:MOST_PAIRED]
    r, among = alone[kept], x[:, kept].T @ x[:, kept]
    apart = 1 - among**2
    explained = r[:, None] ** 2 + np.where(apart > 1e-12, (r - among * r[:, None]) ** 2 / np.maximum(apart, 1e-12), -1)
    pair = np.unravel_index(explained.argmax(), explained.shape)
    return list(dict.fromkeys(kept[sorted(pair)].tolist()))


def _rounding(values: Floats) -> float:
    """The last decimal place that the values use, and at least the precision of single floats."""
    some = values[:500]
    noise = 2e-7 * np.abs(some - np.median(some)).max() + 4 * np.spacing(np.abs(some).max())
    is_single = (some == some.astype(np.float32)).all() if np.abs(some).max() < 1e38 else False
    slack = 1.2e-7 * np.abs(some).max() if is_single else 4 * np.spacing(np.abs(some).max())
    for decimals in range(8):
        if slack < 0.1**decimals / 10 and np.abs(some - np.round(some, decimals)).max() <= slack:
            return float(0.1**decimals)
    return float(max(noise, 2 * slack))


def _exact_fit(columns: Floats, y: Floats, scale: tuple[bool, bool], ledger: Ledger) -> _Fit | None:
    x, target = _scaled(columns, scale[1]), _scaled(y, scale[0])
    rows = ~(np.isnan(x).any(axis=1) | np.isnan(target))
    n, k = int(rows.sum()), x.shape[1]
    if n < max(len(y) * 0.3, k + 8):
        return None
    x, target, columns, y = x[rows], target[rows], columns[rows], y[rows]
    weights, constant = _trimmed_fit(x[:: n // 5000 + 1], target[:: n // 5000 + 1])
    misses, spread = np.abs(target - constant - x @ weights), float(np.abs(target - np.median(target)).mean())
    typical = float(np.quantile(misses, 0.9))
    if not typical < spread / 8:
        return None
    allowed = np.full(n, 1e-7 * spread) + (0 if ledger.response.classes else _rounding(y) / (y if scale[0] else 1))
    for column, weight in zip(columns.T, weights, strict=True):
        step = _rounding(column)
        # Small whole numbers are counts, which were never rounded.
        if step < 1 or np.ptp(column) > 50:
            allowed = allowed + abs(weight) * step / (column if scale[1] else 1)
    obeying = misses <= 0.6 * allowed
    # Where the target is mostly one value, it is the other rows that have to obey.
    unusual = target != np.median(target)
    evidence = (int(unusual.sum()) - k - 1) * math.log(spread / max(typical, 1e-9 * spread))
    if min(obeying.mean(), obeying[unusual].mean()) < MOST_ROWS:
        return None
    is_sure = evidence > math.log(ODDS_AGAINST) + k * math.log(len(ledger.roles))
    return (
        _Fit(weights, constant if abs(constant) > np.median(allowed) else 0.0, float(obeying.mean()))
        if is_sure
        else None
    )


def _trimmed_fit(x: Floats, y: Floats) -> tuple[Floats, float]:
    """Least squares, again and again without the rows that it misses by far the most."""
    kept = np.ones(len(y), bool)
    for _ in range(5):
        centre, size = x[kept].mean(axis=0), x[kept].std(axis=0) + 1e-300
        weights = np.linalg.lstsq((x[kept] - centre) / size, y[kept] - y[kept].mean())[0] / size
        constant = float(y[kept].mean() - centre @ weights)
        misses = np.abs(y - constant - x @ weights)
        before, kept = kept, misses <= 2.5 * np.quantile(misses, 0.9)
        if (before == kept).all():
            break
    return weights, constant


def _statement(target: str, columns: list[str], fit: _Fit, scale: tuple[bool, bool]) -> str:
    where = "to within rounding" + (
        f" in {percent(fit.obeying)} of the rows" if fit.obeying < MOST_ROWS + 0.029 else ""
    )
    order = np.argsort(fit.weights < 0, kind="stable")
    terms = [(columns[k], fit.weights[k] > 0, compact(abs(fit.weights[k]), 2 if scale[1] else 3)) for k in order]
    if scale == (True, True):
        powers = [f"{'×' if up else '/'} {name}{f'^{size}' * (size != '1')}" for name, up, size in terms]
        product = " ".join([compact(math.exp(min(fit.constant, 700)), 3), *powers])
        return f"{target} = {product.removeprefix('1 × ')}, {where}"
    if len(columns) > 1 and not scale[1] and np.allclose(fit.weights * len(columns), 1, atol=0.03):
        return f"{target} is the mean of {listing(columns)}, {where}"
    shown = [(f"log({name})" if scale[1] else name, up, size) for name, up, size in terms]
    sums = [f"{'+' if up else '-'} {f'{size} × ' * (size != '1')}{name}" for name, up, size in shown]
    return f"{target} = {' '.join([compact(fit.constant, 3), *sums]).removeprefix('0 + ')}, {where}"
