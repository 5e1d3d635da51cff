"""A fitted model: a result that also predicts, refits and saves. Each family fills in a few hooks."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO, ClassVar, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from ogive.core import archive, pool
from ogive.core.arrays import Array, Floats, Indices
from ogive.core.blocks import Block, Check
from ogive.core.calls import Code, arguments, changed, literal
from ogive.core.errors import ModelError, require_choice
from ogive.core.files import PathLike, write_whole
from ogive.core.parts import Parts
from ogive.core.wording import shorten
from ogive.core.working import Step, show, step
from ogive.data.design import Features, Missing
from ogive.data.folds import Split
from ogive.data.partitions.frames import runnable, sample_remark
from ogive.data.response import Response
from ogive.data.table import Data, Table
from ogive.models import summary
from ogive.models.entry import Entry
from ogive.models.findings import Findings
from ogive.models.fitted import Fitted, Row
from ogive.models.intake import take_in, typed_as_before
from ogive.models.intervals import Intervals
from ogive.models.performance import HeldOut, Performance, judge
from ogive.models.sample import Sample, Schema
from ogive.models.spec import GIVEN_FOLDS, GIVEN_WEIGHTS, FoldChoice, Spec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ogive.models.contributions import Contributions

Options = TypeVar("Options")
State = TypeVar("State")

# Up to this many cells, held-out scores tune afresh in each fold. Past it, tuning barely flatters.
MOST_CELLS_RETUNED = 200_000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model(Fitted, Generic[Options, State]):
    """A fitted model: a result that also predicts, refits and saves, and that any call for judging models takes."""

    # A family's options and state are frozen dataclasses, which are saved by their annotations. The fields of
    # the options are named as the public function's arguments.
    kind: ClassVar[str]
    options_type: ClassVar[type]
    state_type: ClassVar[type]
    default_missing: ClassVar[Missing] = "impute"
    takes_offsets: ClassVar[bool] = False
    takes_partitions: ClassVar[bool] = False

    options: Options
    state: State
    findings: Findings = field(default_factory=Findings)

    # ---- What a family must provide, besides `_estimate`, `method`, `table` and `_steps`

    @classmethod
    @abstractmethod
    def _learn(cls, sample: Sample, options: Options) -> State: ...

    @abstractmethod
    def _row_steps(self, features: Features) -> Sequence[Step]:
        """The working for the prediction of a single row."""

    @abstractmethod
    def _validate(self) -> None:
        """`archive.ensure` every shape and index of a loaded state: kernels do not check bounds."""

    # ---- What a family may provide

    @classmethod
    def entries(cls, sample: Sample) -> Sequence[Entry]:
        """This family's contenders in an analysis of `sample`, simplest first."""
        return [Entry(cls.kind, cls.options_type())]

    def leading_columns(self) -> list[str]:
        """The table's columns that the predictions depend on, the likeliest to matter first."""
        return list(self.design.inputs)

    def parameters(self) -> pd.Series[float] | None:
        """The named numbers that the model estimates about the population, if it has such."""
        return None

    def selected_terms(self) -> list[str] | None:
        """The terms that the fit kept, if it chooses among them."""
        return None

    def quick_refit(self) -> Callable[[Floats], Floats] | None:
        """A shortcut, if there is one, from counts of its rows (fits x rows) to each fit's `parameters`."""
        return None

    def exact_shapley(self, rows: Table, background: Table | None) -> Contributions | None:
        """Each column's Shapley value for `rows`, if the family has a way to find them exactly."""
        return None

    @property
    def _function(self) -> str:
        """The name of the public function that fits this model."""
        return self.kind

    def _settled_options(self) -> Options:
        """The options with whatever was tuned now fixed at its chosen value."""
        return self.options

    # ---- Fitting

    @classmethod
    def of(
        cls, data: Data, spec: Spec, options: Options, *, folds: FoldChoice | None = None, weights: Any = None
    ) -> Self:
        """Fit to a user's data. `folds` and `weights` may name a column, or give a value for each row."""
        with pool.using(spec.threads):
            return cls.train(cls.sample_of(data, spec, folds=folds, weights=weights), options)

    @classmethod
    def sample_of(cls, data: Data, spec: Spec, *, folds: FoldChoice | None = None, weights: Any = None) -> Sample:
        require_choice("missing", spec.missing, tuple(dict.fromkeys((cls.default_missing, "drop", "impute"))))
        return take_in(data, spec, folds, weights, in_partitions=cls.takes_partitions)

    @classmethod
    def train(cls, sample: Sample, options: Options) -> Self:
        if sample.design.offsets and not cls.takes_offsets:
            raise ModelError("Only a regression can use an offset(). Make it an ordinary term.")
        with pool.using(sample.spec.threads):
            return cls(schema=sample.schema, options=options, state=cls._learn(sample, options), own_rows=sample)

    @classmethod
    def train_bare(cls, sample: Sample, options: Options) -> Self:
        """A fit wanted only for its predictions or parameters, so a family may leave out its standard errors."""
        return cls.train(sample, options)

    def refit(self, data: Data) -> Model[Any, Any]:
        """The same model, with the same options, fitted and tuned afresh on `data`."""
        if self.spec.weights == GIVEN_WEIGHTS:
            raise ModelError("The weights were an array, tied to the old rows. Fit with weights= naming a column.")
        labels = None if self.spec.fold_labels == GIVEN_FOLDS else self.spec.fold_labels
        return self.of(typed_as_before(data, self.schema), replace(self.spec, fold_labels=labels), self.options)

    def _changed(self, **changes: Any) -> Self:
        """`replace`, which mypy cannot follow through a generic dataclass's subclasses."""
        return replace(self, **changes)

    def _for_workers(self, *, intervals: bool) -> Self:
        inner = {own.name: part for own in fields(self) if isinstance(part := getattr(self, own.name), Model)}
        findings = self.findings
        if intervals and self._has_held_out_intervals:
            findings = replace(findings, intervals=self._intervals)
        bare = {name: part._for_workers(intervals=False) for name, part in inner.items()}
        return self._changed(own_rows=None, findings=findings, **bare)

    @property
    def _has_held_out_intervals(self) -> bool:
        return not self.classes and self.own_rows is not None

    # ---- What it finds out about itself

    @cached_property
    def held_out(self) -> HeldOut:
        """An estimate for each of its rows, from a fit to other rows that obeys `group=` and `time=`."""
        with pool.using(self.spec.threads):
            return self._hold_out()

    def _hold_out(self) -> HeldOut:
        sample = self.sample
        small = sample.n * max(len(self.design.variables), 1) <= MOST_CELLS_RETUNED
        options, splits = self.options if small else self._settled_options(), sample.folds(5).splits
        estimates = pool.run(lambda split: self.trial(sample, options, split), splits, "Testing on held-out rows")
        return HeldOut(np.concatenate([split.test for split in splits]), np.concatenate(estimates))

    @classmethod
    def trial(cls, sample: Sample, options: Options, split: Split) -> Floats:
        """Estimates for a split's test rows, with everything learnt from its training rows alone."""
        return cls.learner(sample, options, split.train)(split.test)

    @classmethod
    def learner(cls, sample: Sample, options: Options, rows: Indices) -> Callable[[Indices], Floats]:
        """Fit to some of a sample's rows, and return a function that gives estimates for any of them."""
        if not np.ptp(sample.y[rows]):
            return lambda asked: unanimous(sample.y[rows], sample.response, len(asked))
        model = cls.train_bare(sample.subset(rows), options)
        return lambda asked: model.estimates_for(sample.table.take(asked), sample.response)

    @cached_property
    def performance(self) -> Performance:
        """Its accuracy or RMSE on held-out rows, beside the baseline's."""
        return self.findings.performance or judge(self.sample.examined, self.held_out)

    @cached_property
    def _intervals(self) -> Intervals:
        if self.findings.intervals is not None:
            return self.findings.intervals
        return Intervals.from_held_out(self.sample.examined.y[self.held_out.rows], self.held_out.estimates)

    def _interval(self, features: Features, estimates: Floats, kind: str, level: float) -> tuple[Floats, ...]:
        if self.classes:
            raise ModelError("A class has no prediction interval. Use predict_proba() for its uncertainty.")
        if kind != "prediction":
            raise ModelError('This model has no interval for the mean. Use interval="prediction", or og.lm.')
        return estimates, *self._intervals.around(estimates, level)

    def _unusual(self, features: Features) -> list[tuple[Indices, str]]:
        envelope = self.findings.envelope
        return [] if envelope is None else envelope.strays(self.design, features)

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        if self.findings.checks is not None:
            return self.findings.checks
        with pool.using(self.spec.threads):
            found = tuple(self._run_checks())
        return runnable(found, self.n) if self.own_rows and isinstance(self.own_rows.rows, Parts) else found

    def independence(self) -> Check:
        return summary.independence(self.spec)

    # ---- Describing itself

    @property
    def conclusion(self) -> str:
        return self.performance.sentence(self.response, self.spec.modelled_units)

    def plot(self) -> Figure:
        """Its estimates for held-out rows, against the truth."""
        from ogive.models.plots import held_out_fit

        return held_out_fit(self)

    def _body(self) -> Sequence[Block]:
        return [summary.grid(self.table())]

    def _run_checks(self) -> Sequence[Check]:
        return [self.performance.check(), self.independence()]

    def _figures(self) -> dict[str, Any]:
        return {"performance": self.performance}

    def working(self, latex: bool = False, *, row: Row = None) -> str:
        """How the model was fitted or, with `row`, how it predicts that row."""
        with pool.using(self.spec.threads):
            return show(self._steps() if row is None else self._prediction_steps(self._one_row(row)), latex=latex)

    def _prediction_steps(self, features: Features) -> Sequence[Step]:
        """A family's working names the likelier class, which costs overrule."""
        steps = self._row_steps(features)
        if self.spec.costs is None:
            return steps
        verdict = summary.costed_verdict(self.schema, self._estimates(features))
        return [*(line for line in steps if "predicted class" not in line.note), step(verdict)]

    def plot_boundary(self, x: str, y: str) -> Figure:
        """The predicted class over two numeric columns, with the others held at typical values."""
        from ogive.models.plots import decision_boundary

        return decision_boundary(self, x, y)

    def call(self, formula: str | None = None, function: str | None = None, **changes: object) -> str:
        """The Python that fits this model to `data`, perhaps with another formula, function or options."""
        spec, plain = self.spec, Spec("", missing=self.default_missing)
        shared = ("event", "missing", "unseen", "weights", "group", "time", "frequency", "units", "seed")
        given = {name: getattr(spec, name) for name in shared if getattr(spec, name) != getattr(plain, name)}
        given |= {**self._arguments(), **changes}
        given |= {"weights": Code("weights")} if given.get("weights") == GIVEN_WEIGHTS else {}
        rows = given.pop("data", "data")
        return f"og.{function or self._function}({literal(formula or self.formula)}, {rows}{arguments(given)})"

    def _arguments(self) -> dict[str, object]:
        """The family's own arguments, where they are not the defaults."""
        return {"task": self.spec.task, **changed(self.options)}

    def _subject(self) -> str:
        return shorten(self.formula, 120)

    def _remarks(self) -> list[str]:
        said = [*summary.remarks(self.schema), *self._gap_remarks()]
        if self.own_rows is not None:
            said += sample_remark("Plots and some checks use", self.own_rows.examined.n, self.n, self.spec.seed)
        return said

    def _gap_remarks(self) -> list[str]:
        how = summary.FILLED_IN if self.design.missing == "impute" else "sent down the better branch"
        return summary.gaps(self.design.variables, how)

    def to_dict(self) -> dict[str, Any]:
        classes = {"classes": list(self.classes), "event": self.event} if self.classes else {}
        return {"formula": self.formula, "task": self.task, **classes, **super().to_dict()}

    # ---- Saving

    def save(self, path: PathLike) -> None:
        """Write the model, with its checks and without its training rows, for `og.load`."""
        write_whole({path: self.write})

    def write(self, file: BinaryIO) -> None:
        archive.write(file, self.kind, self.parts())

    def parts(self) -> dict[str, object]:
        schema = replace(self.schema, spec=replace(self.spec, threads=None))
        return {"schema": schema, "options": self.options, "state": self._saved_state(), "findings": self._findings()}

    def _saved_state(self) -> State:
        """The state, with anything that the family works out lazily from its rows filled in."""
        return self.state

    def _findings(self) -> Findings:
        intervals = None if self.classes else self._intervals
        return replace(self.findings, checks=self.checks, performance=self.performance, intervals=intervals)

    @classmethod
    def restore(cls, saved: archive.Archive, prefix: str = "") -> Self:
        return cls(**cls._restored_fields(saved, prefix))._validated()

    @classmethod
    def _restored_fields(cls, saved: archive.Archive, prefix: str) -> dict[str, Any]:
        shapes = {"schema": Schema, "options": cls.options_type, "state": cls.state_type, "findings": Findings}
        return {name: saved.part(prefix + name, shape) for name, shape in shapes.items()}

    def _validated(self) -> Self:
        self.design.validate()
        self.response.validate()
        archive.ensure(self.spec.costs is None or self.response.is_binary, "the costs")
        archive.ensure(0 <= self.n < 2**63, "the number of rows")
        self.findings.validate(self.schema)
        self._validate()
        return self


def unanimous(known: Array, response: Response, rows: int) -> Floats:
    """What any model estimates for so many rows, when all that it learnt from had the same response."""
    if not response.classes:
        return np.full(rows, known[0])
    counts = np.bincount(known, minlength=response.outputs) + 1 / response.outputs
    return np.tile(counts / counts.sum(), (rows, 1))
