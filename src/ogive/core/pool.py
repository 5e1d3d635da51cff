"""The one thread pool. Pieces of work do not depend on the thread count, so neither do answers."""

import contextlib
import functools
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ogive.core.errors import require_count
from ogive.core.progress import Bar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True, slots=True)
class _Job:
    threads: int
    since: float
    stop: threading.Event
    has_bar: bool = False


class _Stopped(BaseException):
    """Ends a worker's piece early, once another piece has failed or Ctrl-C was pressed."""


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


class _OneBlasThread:
    """Holds BLAS to one thread while any job runs: its own threads would fight the pool's."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._limit: Any = None

    @functools.cached_property
    def _controller(self) -> Any:
        if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
            import scipy.linalg  # noqa: F401  SciPy brings its own BLAS, which must be loaded to be found.
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = self._controller.limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_one_blas_thread = _OneBlasThread()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def _within(job: _Job) -> Iterator[_Job]:
    token = _job.set(job)
    try:
        yield job
    finally:
        _job.reset(token)


@contextlib.contextmanager
def using(threads: int | None) -> Iterator[_Job]:
    """Let the work inside use `threads` threads (None: every core). An enclosing job's share prevails."""
    if (current := _job.get()) is not None:
        yield current
        return
    share = cores() if threads is None else require_count("threads", threads, most=4096)
    with _one_blas_thread, _within(_Job(share, time.monotonic(), threading.Event())) as job:
        yield job


def checkpoint() -> None:
    """Let a long loop in a worker end promptly after Ctrl-C."""
    if (job := _job.get()) is not None and job.stop.is_set():
        raise _Stopped


def run(work: Callable[[Item], Outcome], items: Iterable[Item], label: str | None = None) -> list[Outcome]:
    """`work` applied to each item, in the items' order. `label` names the progress bar."""
    return _run(work, list(items), label, in_order=False)


def in_turn(work: Callable[[Item], Outcome], items: Iterable[Item], label: str | None = None) -> list[Outcome]:
    """As `run`, but one item after another, so that each may use all the threads."""
    return _run(work, list(items), label, in_order=True)


def run_on(executor: Any, work: Callable[[Item], Outcome], items: Iterable[Item], label: str) -> list[Outcome]:
    """As `run`, on the user's Dask client or `concurrent.futures` executor. The work and items are sent together."""
    from ogive.core.errands import Errands

    pieces = list(items)
    with contextlib.closing(Errands(executor, functools.partial(_on_item, work, pieces))) as errands:
        return errands.run(range(len(pieces)), label)


def _on_item(work: Callable[[Item], Outcome], items: list[Item], position: int) -> Outcome:
    return work(items[position])


def _run(work: Callable[[Item], Outcome], pieces: list[Item], label: str | None, in_order: bool) -> list[Outcome]:
    if len(pieces) == 1 and label is None and _job.get() is not None:  # Small fits come here thousands of times.
        checkpoint()
        return [work(pieces[0])]
    with using(None) as job:
        bar = Bar(None if job.has_bar else label, len(pieces), job.since)
        inner = replace(job, has_bar=job.has_bar or label is not None)
        with contextlib.closing(bar):
            serial = in_order or job.threads == 1 or len(pieces) < 2
            return (_in_turn if serial else _side_by_side)(work, pieces, inner, bar)


def _in_turn(work: Callable[[Item], Outcome], pieces: list[Item], job: _Job, bar: Bar) -> list[Outcome]:
    outcomes: list[Outcome] = []
    with _within(job):
        for piece in pieces:
            checkpoint()
            bar.update(len(outcomes))
            outcomes.append(work(piece))
    return outcomes


def _side_by_side(work: Callable[[Item], Outcome], pieces: list[Item], job: _Job, bar: Bar) -> list[Outcome]:
    worker = replace(job, threads=1, stop=threading.Event(), has_bar=True)

    def perform(piece: Item) -> Outcome:
        with _within(worker):
            return work(piece)

    # A pool for each call, since threads do not survive a fork.
    executor = futures.ThreadPoolExecutor(min(job.threads, len(pieces)), thread_name_prefix="ogive")
    try:
        submitted = [executor.submit(perform, piece) for piece in pieces]
        waiting = set(submitted)
        while waiting:
            done, waiting = futures.wait(waiting, timeout=0.1, return_when=futures.FIRST_EXCEPTION)
            if any(future.exception() for future in done):
                break
            bar.update(len(pieces) - len(waiting))
        # Taken in order, so that the error raised is the one that a single thread would have met.
        return [future.result() for future in submitted]
    finally:
        worker.stop.set()
        executor.shutdown(cancel_futures=True)
