"""Writes a file so that a reader finds all of it or none, whatever else writes or fails."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import InputError

PARTIAL = ".partial"


@contextmanager
def whole_file(path: Path, *, replace: bool) -> Iterator[Path]:
    """Gives a name to write to. Of two that make a new file at once, the second is refused."""
    partial = path.parent / f".{secrets.token_hex(8)}{PARTIAL}"
    try:
        if not replace:
            refuse_existing(path)
        elif path.exists() and not path.is_file():
            raise InputError(f"{path}: is a folder or a device, and is not replaced")
        if not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        yield partial
        if not replace:
            path.touch(exist_ok=False)
        partial.replace(path)
    except OSError as error:
        if isinstance(error, FileExistsError):
            refuse_existing(path)
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def refuse_existing(path: Path) -> None:
    """Also before long work whose result goes there."""
    if os.path.lexists(path):
        raise InputError(f"{path}: exists already, and is never overwritten; choose another name")


def write_new(path: Path, text: str) -> None:
    with whole_file(path, replace=False) as partial:
        partial.write_bytes(text.encode())


def write_whole(path: Path, content: str | bytes) -> None:
    """Replaces any file that is there."""
    with whole_file(path, replace=True) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
