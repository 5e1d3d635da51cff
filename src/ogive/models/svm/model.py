"""The model that `og.svm` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.arrays import Floats, Indices, spans
from ogive.core.blocks import Block, Check
from ogive.core.errors import DataError, ModelError, OgiveError
from ogive.core.working import Step
from ogive.data.design import Features, Unseen
from ogive.data.table import Data
from ogive.models import notes, summary
from ogive.models.entry import Entry
from ogive.models.model import Model
from ogive.models.performance import HeldOut
from ogive.models.sample import Sample
from ogive.models.svm import calibration, checks, steps, words
from ogive.models.svm.fitting import Fit, fit
from ogive.models.svm.kernels import KernelName
from ogive.models.svm.options import Options
from ogive.models.svm.solve import TOLERANCE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Past this many rows, held-out scores keep the tuned values, since tuning then barely flatters.
MOST_ROWS_RETUNED = 2000
ROWS_PER_PIECE, LINEAR_ROWS_PER_PIECE, CELLS_PER_PIECE = 2048, 16384, 2**21
NEARLY_HARD = 1e4
MOST_ROWS_FINELY_TUNED, MOST_ROWS_COMPARED, MOST_CLASSES_COMPARED = 1500, 4000, 12


class SupportVectorMachine(Model[Options, Fit]):
    """A fitted support vector machine.

    Past two classes there is a machine for each pair, named "b vs a" and positive for b. Whatever belongs to
    one machine then comes once for each: a number becomes a Series, and a Series a frame.
    """

    kind, options_type, state_type = "svm", Options, Fit

    @classmethod
    def _learn(cls, sample: Sample, options: Options) -> Fit:
        return fit(sample, options)

    @classmethod
    def entries(cls, sample: Sample) -> Sequence[Entry]:
        """The RBF kernel, on a grid that narrows as the rows, and so the cost of each point, grow."""
        width, classes = max(sample.design.width, 1), sample.response.outputs
        many = sample.n > MOST_ROWS_FINELY_TUNED
        costs, shares = ((1.0, 5.0), (0.6,)) if many else ((1.0, 4.0, 30.0), (0.2, 1.0))
        tube = 0.25 if many and classes == 1 else None  # A wider tube has fewer support vectors.
        gammas = tuple(share / width for share in shares)
        options = Options(cost=costs, gamma=gammas, epsilon=tube, folds=2 if many else 3)
        skipped = f"{classes} classes need too many machines" * (classes > MOST_CLASSES_COMPARED)
        return [Entry("svm", options, skipped, most_rows=MOST_ROWS_COMPARED)]

    def _validate(self) -> None:
        self.state.validate(len(self.classes), self.design.width, self.n, self.calibrated)

    def _settled_options(self) -> Options:
        settled: dict[str, Any] = {option: (value,) for option, value in self.settings.items()}
        return replace(self.options, **settled)

    def _hold_out(self) -> HeldOut:
        settled = self._settled_options()
        try:
            return Model._hold_out(self if self.n <= MOST_ROWS_RETUNED else self._changed(options=settled))
        except OgiveError:  # A fold has too few groups or times to divide again, or no hard margin.
            plain = replace(settled, cost=(min(self.cost, NEARLY_HARD),), probability=False)
            return Model._hold_out(self._changed(options=plain))

    # ---- Predicting

    def decision_function(self, new: Data = None, *, unseen: Unseen | None = None) -> Any:
        """Each row's decision value: positive for the event, 0 on the boundary, 1 or -1 on the margin."""
        if not self.classes:
            raise ModelError(f"{self.response.label} is modelled as a number, with no boundary. Use predict().")
        table, features = self.new_rows(new, unseen)
        decisions = self.decisions(features)
        decisions[notes.unpredictable(self.design, features)] = np.nan
        return self._by_machine(decisions, table.index, "decision")

    def predict_proba(self, new: Data = None, *, unseen: Unseen | None = None) -> pd.DataFrame:
        """Each class's calibrated probability. The largest is always that of the label from `predict`."""
        if self.classes and not self.calibrated:
            raise ModelError("This was fitted with probability=False. Refit without, or use decision_function().")
        return super().predict_proba(new, unseen=unseen)

    def predict_with_notes(self, new: Data, *, level: float = 0.95) -> pd.DataFrame:
        frame = super().predict_with_notes(new, level=level)
        return frame[["prediction", "notes"]] if self.classes and not self.calibrated else frame

    def standardised(self, features: Features) -> Floats:
        """The rows as the kernel sees them. One that has no prediction is put at the centre."""
        rows = self.state.scaling.apply(self.design.matrix(features))
        rows[notes.unpredictable(self.design, features)] = 0
        return rows

    def decisions(self, features: Features) -> Floats:
        """Decision values by row and machine, signed as `decision_function` gives them."""
        return self._in_pieces(features, lambda decisions: self.sign * decisions.T)

    def _estimate(self, features: Features) -> Floats:
        state, classes = self.state, len(self.classes)
        if not classes:
            return self._in_pieces(features, lambda decisions: state.centre + state.spread * decisions[0])
        if self.calibrated:
            return self._in_pieces(features, lambda found: calibration.chances(found, state.curves, classes))
        return self._in_pieces(features, lambda decisions: calibration.vote_scores(decisions, classes))

    def _in_pieces(self, features: Features, finish: Callable[[Floats], Floats]) -> Floats:
        machines = self.state.machines

        def piece(rows: slice) -> Floats:
            with np.errstate(over="ignore", invalid="ignore"):
                decisions = machines.decide(self.standardised(features.take(rows)))
            if not np.isfinite(decisions).all():
                row = rows.start + int(np.isfinite(decisions).all(axis=0).argmin()) + 1
                raise DataError(f"Cannot predict: row {row:,} is so extreme that the kernel overflows. Correct it.")
            return finish(decisions)

        if not features.n:
            return finish(np.empty((len(machines.pairs), 0)))
        cells = CELLS_PER_PIECE // (len(self.classes) ** 2 + self.design.width + 1) + 1
        size = min(LINEAR_ROWS_PER_PIECE if self.kernel == "linear" else ROWS_PER_PIECE, cells)
        with pool.using(self.spec.threads):
            return np.concatenate(pool.run(piece, spans(features.n, size), "Predicting"))

    # ---- What was chosen

    @property
    def kernel(self) -> KernelName:
        return self.state.machines.kernel.name

    @property
    def settings(self) -> dict[str, float]:
        """The cost, and whichever of gamma, degree and coef0 shape this kernel."""
        return {"cost": self.cost, **self.state.machines.kernel.settings}

    @property
    def cost(self) -> float:
        return self.state.machines.cost

    @property
    def gamma(self) -> float | None:
        return self.settings.get("gamma")

    @property
    def degree(self) -> float | None:
        return self.settings.get("degree")

    @property
    def coef0(self) -> float | None:
        return self.settings.get("coef0")

    @property
    def calibrated(self) -> bool:
        return bool(self.classes) and self.options.probability

    @property
    def converged(self) -> bool:
        return self.state.machines.gap <= TOLERANCE

    @property
    def cv(self) -> pd.DataFrame | None:
        """Each candidate's error rate or mean squared error. None if nothing was tuned or calibrated."""
        if (search := self.state.search) is None:
            return None
        grid = pd.DataFrame([{"cost": cost, **k.settings} for k in search.kernels for cost in search.costs])
        return grid.assign(error=search.errors.ravel(), std_error=search.std_errors.ravel())

    # ---- What was found

    @property
    def support(self) -> Indices:
        """The support vectors' positions in the table, counting from 0."""
        return self.state.positions.copy()

    @property
    def slack(self) -> pd.Series[float]:
        """Each row's slack: 0 on or outside the margin, up to 1 inside it, and above 1 if misclassified.

        Past two classes it is the row's largest. For a number, it is the distance outside the tube.
        """
        slack, machines = np.zeros(self.n), self.state.machines
        slack[machines.support] = machines.slack * self.state.spread
        return pd.Series(slack, self.sample.table.index, name="slack")

    @property
    def margin(self) -> Any:
        """1 / |w|, the distance from the boundary to either margin. For a number, the tube's half-width."""
        state = self.state
        return self._each(state.machines.margins if self.classes else np.array([state.tube * state.spread]))

    @property
    def dual_coef(self) -> Any:
        """Each support vector's weight (its alpha, signed by its class), indexed as `support` gives them."""
        machines = self.state.machines
        weights = np.transpose([machines.weights_in(m) for m in range(len(machines.pairs))])
        return self._by_machine(self.sign * weights, pd.Index(self.support, name="row"), "dual_coef")

    @property
    def dual_objective(self) -> Any:
        return self._each(self.state.machines.objectives)

    @property
    def intercept(self) -> Any:
        """b, in the decision value sum(dual_coef * kernel) + b."""
        return self._each(self.sign * self.state.machines.intercepts)

    @property
    def w(self) -> Any:
        """The linear kernel's weight for each standardised column."""
        return self._by_machine(self.planes.T, pd.Index(self.design.column_names, name="term"), "w")

    @property
    def coef(self) -> Any:
        """The linear kernel's intercept and slopes, in the data's own units."""
        state = self.state
        slopes = self.planes * state.scaling.factors * state.spread
        start = state.centre + state.spread * self.sign * state.machines.intercepts - slopes @ state.scaling.means
        terms = pd.Index(["(Intercept)", *self.design.column_names], name="term")
        return self._by_machine(np.vstack([start, slopes.T]), terms, "coef")

    @property
    def planes(self) -> Floats:
        """Each machine's w, as a row."""
        if self.kernel != "linear":
            raise _NoPlane('Only a linear kernel has one weight for each column. Fit with kernel="linear".')
        return self.sign * self.state.machines.vectors

    @property
    def sign(self) -> float:
        """What turns a machine's values, which are positive for its second class, towards the event."""
        return 1.0 if self.response.event else -1.0

    @property
    def machine_names(self) -> list[str]:
        return [f"{self.classes[b]} vs {self.classes[a]}" for a, b in self.state.machines.pairs]

    def _each(self, values: Floats) -> Any:
        return float(values[0]) if len(values) == 1 else pd.Series(values, self.machine_names)

    def _by_machine(self, values: Floats, index: pd.Index[Any], name: str) -> Any:
        if values.shape[1] == 1:
            return pd.Series(values[:, 0], index, name=name)
        return pd.DataFrame(values, index, pd.Index(self.machine_names))

    def leading_columns(self) -> list[str]:
        return summary.by_weight(self.design, self.planes) if self.kernel == "linear" else super().leading_columns()

    # ---- Describing itself

    @property
    def method(self) -> str:
        if not self.classes:
            return "Support vector regression"
        return "Hard-margin support vector machine" if self.cost == math.inf else "Support vector machine"

    @property
    def conclusion(self) -> str:
        return words.conclusion(self)

    def table(self) -> pd.DataFrame:
        """The training rows by what their slack means: `rows`, `support_vectors` and `total_slack`."""
        return words.slack_table(self)

    def plot(self) -> Figure:
        from ogive.models.svm.plots import picture

        return picture(self)

    def _body(self) -> Sequence[Block]:
        return words.body(self)

    def _run_checks(self) -> Sequence[Check]:
        return [*checks.run(self), self.independence()]

    def _steps(self) -> Sequence[Step]:
        return steps.of_fit(self)

    def _row_steps(self, features: Features) -> Sequence[Step]:
        return steps.of_row(self, features, self._estimate(features)[0])

    def _figures(self) -> dict[str, Any]:
        found = {"support_vectors": len(self.support), "margin": self.margin, "intercept": self.intercept}
        plane = {"w": self.w, "coef": self.coef} if self.kernel == "linear" else {}
        return {
            "kernel": self.kernel,
            **self.settings,
            **found,
            **plane,
            "cv": self.cv,
            "performance": self.performance,
        }


class _NoPlane(ModelError, AttributeError):
    """Also an AttributeError, so that `hasattr(model, "coef")` answers."""
