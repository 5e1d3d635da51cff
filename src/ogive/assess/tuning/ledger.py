"""The record of a search's finished trials, in memory and perhaps in Optuna's SQLite storage."""

from __future__ import annotations

import contextlib
import os
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import optuna
from optuna import distributions
from sqlalchemy.exc import SQLAlchemyError

from ogive.assess.tuning.space import Point, Range, Space
from ogive.core.errors import ModelError
from ogive.core.files import PathLike
from ogive.core.wording import listing

_STUDY = "ogive"
RANDOM_STARTS = 8


@dataclass(frozen=True, slots=True)
class Trial:
    """`loss` is the score, negated if higher is better, or None with the `error` that prevented one.

    `basis` identifies the rows and the kind of response that were scored.
    """

    point: Point
    loss: float | None = None
    basis: str = ""
    error: str = ""


def _distribution(axis: Range | tuple[object, ...]) -> distributions.BaseDistribution:
    if isinstance(axis, tuple):
        return distributions.CategoricalDistribution(range(len(axis)))
    if axis.whole:
        return distributions.IntDistribution(int(axis.low), int(axis.high), log=axis.log)
    return distributions.FloatDistribution(axis.low, axis.high, log=axis.log)


class Ledger:
    """Only finished trials are written, so an interruption leaves nothing half done."""

    def __init__(self, space: Space, stored: optuna.Study | None) -> None:
        self._distributions = {name: _distribution(axis) for name, axis in space.axes.items()}
        self._stored, self._memory = stored, optuna.create_study()
        earlier = [] if stored is None else stored.trials
        self._memory.add_trials(earlier)
        self.trials = [Trial(**trial.user_attrs) for trial in earlier]

    def propose(self, seed: int, *, learning: bool) -> Point:
        """A point that depends only on `seed` and the finished trials."""
        samplers = optuna.samplers
        self._memory.sampler = (
            samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_STARTS) if learning else samplers.RandomSampler(seed)
        )
        asked = self._memory.ask(self._distributions)
        self._memory.tell(asked, state=optuna.trial.TrialState.FAIL)  # The samplers overlook failures.
        return dict(asked.params)

    def record(self, trial: Trial) -> None:
        states = optuna.trial.TrialState
        finished = optuna.trial.create_trial(
            state=states.FAIL if trial.loss is None else states.COMPLETE,
            value=trial.loss,
            params=trial.point,
            distributions=self._distributions,
            user_attrs=asdict(trial),
        )
        for study in filter(None, (self._stored, self._memory)):
            study.add_trial(finished)
        self.trials.append(trial)


@contextlib.contextmanager
def opened(space: Space, storage: PathLike | None, identity: Mapping[str, str]) -> Iterator[Ledger]:
    """The ledger of the search that `identity` describes. A file that holds another search is refused."""
    with contextlib.ExitStack() as stack:
        stack.callback(optuna.logging.set_verbosity, optuna.logging.get_verbosity())
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            yield Ledger(space, None if storage is None else _study(_local(storage), identity, stack))
        except (sqlite3.Error, SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
            raise ModelError(
                f"Cannot keep the search in {str(storage)!r}: {getattr(error, 'orig', error)}. "
                "Give the path of a new file, in a folder that exists and can be written to."
            ) from error


def _local(storage: PathLike) -> Path:
    if not isinstance(storage, str | os.PathLike) or "://" in str(storage):
        raise ModelError('storage= takes the path of a local SQLite file, such as "search.db", not a URL.')
    return Path(storage).expanduser().absolute()


def _study(path: Path, identity: Mapping[str, str], stack: contextlib.ExitStack) -> optuna.Study:
    connection = stack.enter_context(contextlib.closing(sqlite3.connect(path)))
    tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    if tables and not {"studies", "trial_params"} <= tables:
        raise ModelError(f"{str(path)!r} is a database of something else. Give storage= a new file.")
    # Handing over the connection keeps the path from being read as a URL.
    storage = optuna.storages.RDBStorage("sqlite://", engine_kwargs={"creator": lambda: connection})
    stack.callback(storage.engine.dispose)
    stack.callback(storage.remove_session)
    study = optuna.create_study(storage=storage, study_name=_STUDY, load_if_exists=True)
    if not study.get_trials(states=[optuna.trial.TrialState.COMPLETE]):
        optuna.delete_study(study_name=_STUDY, storage=storage)  # Nothing worked, so nothing is lost.
        study = optuna.create_study(storage=storage, study_name=_STUDY)
        study.set_user_attr("identity", dict(identity))
    earlier = study.user_attrs.get("identity", {})
    if changed := [part for part, text in identity.items() if earlier.get(part) != text]:
        raise ModelError(
            f"{str(path)!r} holds a search that differs in its {listing(changed)}, so its scores do not "
            "apply. Repeat the original call to resume it, or give storage= a new file."
        )
    return study
