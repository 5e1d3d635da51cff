"""A model made from published coefficients, with no data behind it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.archive import ensure
from ogive.core.arguments import require_text
from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import ModelError, require_choice, require_number
from ogive.core.wording import compact, shorten
from ogive.core.working import Step, step, total, value, words
from ogive.data.columns import Label
from ogive.data.formula.syntax import quote
from ogive.data.response import Response, labels_of
from ogive.data.table import Data, Table, as_frame
from ogive.models.baseline import NoOptions
from ogive.models.findings import Findings
from ogive.models.linear.families import FamilyName, validate_family
from ogive.models.linear.link_steps import modelled
from ogive.models.linear.predictor import INTERCEPT, LinearPredictor
from ogive.models.linear.published import design_of, with_indicators
from ogive.models.linear.reading import Reader
from ogive.models.sample import Sample, Schema
from ogive.models.spec import Spec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NO_DATA = "An equation was not fitted to data, so {}. Fit its formula with og.lm or og.glm instead."


@dataclass(frozen=True, slots=True)
class Published:
    family: FamilyName
    coefficients: Floats


class Equation(LinearPredictor[NoOptions, Published]):
    """The result of `og.equation`."""

    kind, options_type, state_type, default_missing = "equation", NoOptions, Published, "drop"

    @classmethod
    def _learn(cls, sample: Sample, options: NoOptions) -> Published:
        raise ModelError(_NO_DATA.format("it cannot be refitted"))

    @property
    def sample(self) -> Sample:
        raise ModelError(_NO_DATA.format("it has no rows or errors of its own"))

    def _validate(self) -> None:
        ensure(self.state.coefficients.shape == (1, len(self._names)) and len(self.classes) <= 2, "the coefficients")
        validate_family(self.family, self.response)

    def new_table(self, new: Data) -> Table:
        if not isinstance(new, Table):
            new = with_indicators(as_frame(new, self.design.inputs), self.design.inputs)
        return super().new_table(new)

    def _findings(self) -> Findings:
        return Findings()

    @property
    def method(self) -> str:
        return {"gaussian": "Linear", "binomial": "Logistic"}.get(self.family, "Poisson") + " equation"

    @property
    def family(self) -> FamilyName:
        return self.state.family

    @property
    def _weights(self) -> Floats:
        return self.state.coefficients

    def readings(self) -> pd.Series[str]:
        """Each coefficient in a sentence."""
        reader, weights, first = (Reader(self.schema, self.family), self._weights[0].tolist(), self.design.intercept)
        said = [
            reader.slope(source, weight, None)
            for source, weight in zip(self.design.sources, weights[first:], strict=True)
        ]
        return pd.Series([reader.intercept(weights[0], None)] * first + said, self._index, name="reading")

    def table(self) -> pd.DataFrame:
        ratio = {} if self.family == "gaussian" else {"ratio": np.exp(np.minimum(self._weights[0], 700))}
        return pd.DataFrame({"estimate": self._weights[0], **ratio}, self._index)

    @property
    def conclusion(self) -> str:
        first = self.readings().iloc[int(self.design.intercept and len(self._names) > 1)]
        return f"{first} The coefficients were given, so there is no interval."

    def plot(self) -> Figure:
        from ogive.core.figures import interval_chart

        sizes = self._weights[0]
        return interval_chart(self._names, sizes, 0 * sizes, sizes, axis="coefficient", title="The equation as given")

    def _body(self) -> Sequence[Block]:
        table = self.table()
        rows = [[shorten(str(name)), *map(compact, row)] for name, *row in table.itertuples()]
        return [Grid(["", "coefficient", "odds ratio" if self.classes else "rate ratio"][: table.shape[1] + 1], rows)]

    def _run_checks(self) -> Sequence[Check]:
        detail = "New rows come from the population that it was fitted to, and are in the same units."
        return [Check("Same population", "assumed", detail)]

    def _steps(self) -> Sequence[Step]:
        terms = [
            value(b, 6) if name == INTERCEPT else value(b, 6) * words(name)
            for name, b in zip(self._names, self._weights[0], strict=True)
        ]
        return [step("The equation", words(modelled(self.family, self.response)), total(terms))]

    def _figures(self) -> dict[str, Any]:
        return {"family": self.family}


def equation(
    coefficients: Mapping[str, float] | pd.Series[float],
    *,
    response: str = "y",
    family: FamilyName = "gaussian",
    levels: Mapping[str, Sequence[Label]] | None = None,
    classes: Sequence[Label] | None = None,
    units: str | None = None,
) -> Equation:
    """A model from published coefficients, to read and predict with.

    Names are R's: "(Intercept)", "age", "log(dose)", "age:dose", 'I(sex == "male")'. For indicators such as
    "sexmale", `levels={"sex": ["female", "male"]}` lists the column's levels, the reference first. A
    binomial equation gives the log-odds of the second of `classes`, which are 0 and 1 by default.
    """
    require_choice("family", family, ("gaussian", "binomial", "poisson"))
    if not isinstance(coefficients, Mapping | pd.Series) or not len(coefficients):
        raise ModelError('An equation takes a dict of coefficients, such as {"(Intercept)": -2, "age": 0.03}.')
    given = {str(name): require_number(str(name), amount, low=-math.inf) for name, amount in coefficients.items()}
    require_text("response", response, "price")
    if not isinstance(levels, Mapping | None):
        raise ModelError('levels= takes a dict of lists, such as {"sex": ["female", "male"]}.')
    labels = (0, 1) * (family == "binomial") if classes is None else labels_of(classes)
    if len(set(labels)) != len(labels) or len(labels) != 2 * (family == "binomial"):
        raise ModelError('classes= takes two different labels, the event second, and needs family="binomial".')
    design, weights = design_of(given, levels or {})
    # "log(price)" is an expression, and anything else is a column's name.
    outcome = response if response.startswith(("log(", "log2(", "log10(", "sqrt(")) else quote(response)
    spec = Spec(design.formula(f"{outcome} ~ 1"), missing="drop", units=units)
    schema = Schema(spec=spec, design=design, response=Response(label=response, classes=labels), n=0)
    return Equation(schema=schema, options=NoOptions(), state=Published(family, weights[None]))
