"""What lies at a path. `Path.exists` and `Path.is_file` take every error for absence."""

from pathlib import Path

from .errors import InputError


def file_mode(path: Path) -> int:
    """For the `stat` module's tests; 0 if nothing is there."""
    try:
        return path.stat().st_mode
    except FileNotFoundError, NotADirectoryError, ValueError:
        return 0
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
