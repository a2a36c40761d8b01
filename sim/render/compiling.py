"""How the renderer's kernels are compiled and cached, and the memory that they work in."""

import math
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...core import compiled

type Buffer = NDArray[Any]

# Kernels allocate nothing, so they run without Numba's reference counting.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))
_CACHE_LINE = 64
_per_thread = threading.local()
# An index that Numba need not test for being negative.
unsigned = cast(Callable[[Any], int], np.uint32)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles a function that Python calls, and caches it on disk."""
    # Numba checks only a kernel's own file for changes, but kernels take in code from others.
    function.__qualname__ += f"_{_SOURCES:08x}"
    return compiled.compiled(function, **_OPTIONS)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles a function that only kernels call."""
    return compiled.inlined(function, **_OPTIONS)


def scratch(name: str, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Buffer:
    """Aligned, uninitialised memory that is this thread's until it asks for `name` again.

    Fresh arrays would cost more in page faults than the drawing does.
    """
    memory, array = vars(_per_thread).get(name, (None, None))
    if array is None or array.shape != shape:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if memory is None or memory.size < size:
            memory = np.empty(size + size // 4 + _CACHE_LINE, np.uint8)
            memory = memory[-memory.ctypes.data % _CACHE_LINE :]
        array = memory[:size].view(dtype).reshape(shape)
        vars(_per_thread)[name] = memory, array
    return cast(Buffer, array)
