"""Work sent to the user's executor. What all the tasks share, such as the table, goes to each worker once."""

from __future__ import annotations

import contextlib
import functools
import pickle
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from typing import Any, Generic, TypeVar

from ogive.core import pool
from ogive.core.errors import ModelError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# In a worker process: the last work that it was sent, by its token.
_kept: dict[str, Callable[[Any], Any]] = {}


class ExecutorError(ModelError):
    """The executor failed, rather than the work."""


class _NotKept:
    """A worker's answer when it has yet to be sent the work."""


@contextlib.contextmanager
def sent_once() -> Iterator[None]:
    """Dask warns of data in a graph, and would have it scattered. But scattered data die with their worker."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def _itself(value: Any) -> Any:
    return value


def _attempt(item: Any, work: Callable[[Any], Any]) -> tuple[Any, Exception | None]:
    """The work's own error comes back as a value, so that any other is known to be the executor's."""
    try:
        with pool.using(1):
            return work(item), None
    except Exception as error:
        return None, error


def _attempt_kept(token: str, work: Callable[[Any], Any] | None, item: Any) -> Any:
    if work is not None:
        _kept.clear()
        _kept[token] = work
    work = work or _kept.get(token)
    return _NotKept if work is None else _attempt(item, work)


class Errands(Generic[Item, Outcome]):
    """One function, to be run on an executor for any number of items."""

    def __init__(self, executor: Any, work: Callable[[Item], Outcome]) -> None:
        if not hasattr(executor, "submit"):
            raise ModelError("executor= takes a Dask client or a concurrent.futures executor.")
        self._executor, self._work, self._token = executor, work, uuid.uuid4().hex
        self._on_cluster: Any = None
        # An executor cannot address its workers, so the first tasks each carry the work, for whichever takes them.
        self._copies_due: int = getattr(executor, "_max_workers", None) or pool.cores()

    def _submit(self, item: Item, *, with_work: bool = False) -> Any:
        executor = self._executor
        if isinstance(executor, futures.ThreadPoolExecutor):
            return executor.submit(_attempt, item, self._work)
        if not hasattr(executor, "scatter"):
            self._copies_due -= 1
            work = self._work if with_work or self._copies_due >= 0 else None
            return executor.submit(functools.partial(_attempt_kept, self._token, work, item))
        with sent_once():
            if self._on_cluster is None:
                parcel = functools.partial(_itself, self._work)
                self._on_cluster = executor.submit(parcel, key=f"ogive-shared-{self._token}")
            key = f"ogive-task-{uuid.uuid4().hex}"
            return executor.submit(functools.partial(_attempt, item), self._on_cluster, key=key)

    def run(self, items: Iterable[Item], label: str | None = None) -> list[Outcome]:
        """The outcomes, in the items' order."""
        pieces, submitted = list(items), list[Any]()

        def collect(position: int) -> Outcome:
            with _blamed_on_executor():
                if (answer := submitted[position].result()) is _NotKept:
                    self._send_again(pieces, submitted, position)
                    answer = submitted[position].result()
            outcome: Outcome = answer[0]
            if answer[1] is not None:
                raise answer[1]
            return outcome

        try:
            with _blamed_on_executor():
                submitted.extend(map(self._submit, pieces))
            return pool.in_turn(collect, range(len(pieces)), label)
        finally:
            for future in submitted:
                if not future.done():
                    future.cancel()

    def _send_again(self, pieces: list[Item], submitted: list[Any], first: int) -> None:
        """Every task turned away so far goes again at once, so that they still run side by side."""
        for position, future in enumerate(submitted[first:], first):
            if future.done() and future.result() is _NotKept:
                submitted[position] = self._submit(pieces[position], with_work=True)

    def close(self) -> None:
        self._on_cluster = None
        _kept.pop(self._token, None)


@contextlib.contextmanager
def _blamed_on_executor() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        unsent = isinstance(error, pickle.PicklingError | AttributeError | TypeError)
        advice = (
            "Define your own functions at the top of a module, so that other processes can import them."
            if unsent
            else "Check that it is running, and that its workers have enough memory and this version of ogive."
        )
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise ExecutorError(f"The executor could not run the work: {cause}. {advice}") from error
