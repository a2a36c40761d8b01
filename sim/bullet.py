"""PyBullet, without the lines that it prints from C."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["bullet", "silenced"]

_C_LIBRARY = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


@contextmanager
def silenced() -> Iterator[None]:
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    _C_LIBRARY.fflush(None)
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        for descriptor in saved:
            os.dup2(nowhere.fileno(), descriptor)
    try:
        yield
    finally:
        _C_LIBRARY.fflush(None)
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)


with silenced():
    import pybullet as bullet
