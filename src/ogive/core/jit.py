"""The decorator that turns a plain loop into a compiled kernel."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from ogive.core.progress import someone_is_watching

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_REORDER = {"reassoc", "contract", "nsz"}


def _compile(function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No cache folder is writable, so each process compiles for itself.
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile at first use, cache on disk and release the GIL. Bounds are not checked."""
    return _compile(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """As `kernel`, for loops whose sums may be taken in any order."""
    return _compile(function, fastmath=_REORDER)


def bare_kernel(function: Function) -> Function:
    """As `kernel`, for code that allocates nothing, and so can skip counting references to its arrays.

    Those counts are atomic, and cost more than the work where small helpers are called millions of times.
    """
    return _compile(function, fastmath=False, _nrt=False, forceinline=True)


def inlined(function: Function) -> Function:
    """A small helper that is pasted into the kernels of its own file, which saves a call's bookkeeping."""
    return cast(Function, numba.njit(inline="always")(function))


class _Notice(event.Listener):  # type: ignore[misc]
    """Says once why the first run after installing is slow."""

    said = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("ogive.")
        if ours and not self.said and (someone_is_watching() or "ogive.cli.main" in sys.modules):
            self.said = True
            print("ogive is compiling its kernels. This happens once, after installing.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
