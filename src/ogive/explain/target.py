"""Which of a model's outputs is explained, and how to speak of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.errors import ModelError
from ogive.core.wording import listing, number, percent, unit_suffix
from ogive.data.columns import Label
from ogive.data.response import Response
from ogive.models.contributions import Scale
from ogive.models.model import Model


@dataclass(frozen=True, slots=True)
class Target:
    """The mean or one class's probability, or else its link."""

    response: Response
    output: int
    units: str | None
    scale: Scale = "response"

    @property
    def label(self) -> Label | None:
        return self.response.classes[self.output] if self.response.classes else None

    @property
    def is_chance(self) -> bool:
        return bool(self.response.classes) and self.scale == "response"

    @property
    def name(self) -> str:
        """As in "predicted mpg", to follow "the"."""
        label = self.response.label
        if not self.response.classes:
            return f"predicted {label}" if self.scale == "response" else f"log of predicted {label}"
        noun = "chance" if self.is_chance else self.scale
        return f"{noun} that {label} is {self.response.quoted(self.output)}"

    def level(self, amount: float) -> str:
        if self.is_chance:
            return percent(amount)
        return number(amount) + unit_suffix(self.units if self.scale == "response" else None)

    def change(self, amount: float) -> str:
        """The size of a change, without its sign."""
        return f"{number(100 * abs(amount), 2)} points" if self.is_chance else self.level(abs(amount))

    def remark(self) -> str:
        many = len(self.response.classes) > 2
        return f"This is one of {len(self.response.classes)} classes: of= picks another." if many else ""


def named_output(model: Model[Any, Any], of: Label | None) -> int | None:
    """The output that `of` names or that goes without saying. None where there is a class to choose."""
    response = model.response
    if of is None:
        if response.is_binary:
            return response.event
        return None if response.classes else 0
    if not response.classes:
        raise ModelError(f"of={of!r} names a class, but {response.label} is a number. Leave it out.")
    if (position := int(response.positions((of,))[0])) < 0:
        known = listing(map(repr, response.classes))
        raise ModelError(f"of={of!r} is not a class of {response.label}. Use one of {known}.")
    return position


def target_of(model: Model[Any, Any], of: Label | None, scores: Floats, scale: Scale = "response") -> Target:
    """Among many classes with none named, it is the one with the highest of `scores`."""
    if (output := named_output(model, of)) is None:
        output = int(np.argmax(scores))
    return Target(model.response, output, model.spec.modelled_units, scale)
