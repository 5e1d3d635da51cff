"""Handing freed memory back. Left alone, each allocator keeps the most that any one step needed."""

import ctypes
import sys

_ARENA_MAX = -8


def _glibc(function: str, *arguments: int) -> None:
    """Other C libraries lack these calls, and the need for them."""
    if sys.platform == "linux" and (found := getattr(ctypes.CDLL(None), function, None)):
        found(*arguments)


def release() -> None:
    import pyarrow as pa

    pa.default_memory_pool().release_unused()
    _glibc("malloc_trim", 0)


def share_one_heap() -> None:
    """Let threads reuse what others have freed. It is for a whole process, before any thread has started."""
    _glibc("mallopt", _ARENA_MAX, 1)
