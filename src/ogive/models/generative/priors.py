"""The classes' shares of the population, before anything is known of a row."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats
from ogive.core.errors import ModelError, require_choice, require_number
from ogive.core.wording import compact, listing
from ogive.data.columns import level_name
from ogive.data.response import Response

# As a user gives them: by class, in the classes' order, "equal", or None for the sample's shares.
GivenPriors = Mapping[Any, float] | Iterable[float] | Literal["equal"] | None
Priors = dict[str, float] | Literal["equal"] | None


def by_name(given: GivenPriors, response: Response) -> Priors:
    """Priors keyed by class, so that they still apply to rows that lack one of the classes."""
    if given is None or isinstance(given, str):
        require_choice("priors", given, (None, "equal"))
        return None if given is None else "equal"
    names = [level_name(label) for label in response.classes]
    if not isinstance(given, Iterable) or getattr(given, "ndim", 1) != 1:
        raise ModelError(f'priors= takes a share for each of {listing(map(repr, names))}, or "equal".')
    if isinstance(given, Mapping | pd.Series):
        keys: list[Any] = list(given.keys())
        labels = tuple(key.item() if isinstance(key, np.generic) else key for key in keys)
        shares, positions = [share for _, share in given.items()], response.positions(labels).tolist()
    else:
        shares = list(given)
        positions = list(range(len(shares)))
    if sorted(positions) != list(range(len(names))):
        raise ModelError(
            f"priors= does not match the classes of {response.label}. "
            f"Give one share for each of {listing(map(repr, names))}."
        )
    shares = [require_number("priors", share, high=1, strict=True) for share in shares]
    if abs(sum(shares) - 1) > 0.0101:
        raise ModelError(f"priors= adds up to {compact(sum(shares))}. Give shares that add up to 1.")
    return {names[position]: share for position, share in sorted(zip(positions, shares, strict=True))}


def resolve(priors: Priors, response: Response, counts: Floats) -> Floats:
    if not isinstance(priors, dict):
        shares = counts if priors is None else np.ones(len(counts))
        return np.asarray(shares / shares.sum())
    shares = np.zeros(len(counts) + 1)  # The last takes the classes that these rows lack.
    shares[response.positions(tuple(priors))] = list(priors.values())
    if lacking := [response.quoted(k) for k in range(len(counts)) if not shares[k] > 0]:
        raise ModelError(f"priors= has no share for {listing(lacking)}. Fit afresh, with one for each class.")
    return np.asarray(shares[:-1] / shares[:-1].sum())
