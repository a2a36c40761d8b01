"""Hot loops, compiled by Numba."""

import contextlib
from collections.abc import Callable
from typing import Any, cast

import numba


def compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compiles a function that Python calls, and caches it on disk."""
    dispatcher = numba.njit(nogil=True, **options)(function)
    with contextlib.suppress(RuntimeError):  # With nowhere to write, each process compiles.
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def inlined[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compiles a function that only compiled ones call."""
    dispatcher = numba.njit(nogil=True, forceinline=True, no_cpython_wrapper=True, **options)
    return cast(Function, dispatcher(function))
