"""Adds a version to a repository: all at once, and only if it is no worse than the current one."""

import math
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from ...core.errors import InputError
from ..onnx_model import OnnxModel
from .repository import copy_networks, version_folders, write_manifest


@dataclass(frozen=True, kw_only=True)
class Publication:
    published: bool
    version: int | None  # The new one.
    score: float | None
    current_version: int | None  # The one that it was held against.
    current_score: float | None


def publish(
    weights: Path,
    model: Path,
    check: Callable[[Path], object],
    score: Callable[[Path], float] | None,
) -> Publication:
    """Copies `weights` into the folder `model`. `check` raises `InputError` for a broken version.

    The current version is the newest that passes the check, which is the one a server offers.
    Only a model's first version can do without a score.
    """
    try:
        model.mkdir(parents=True, exist_ok=True)
        # Under the lock, two trainings cannot both beat the same old version.
        with FileLock(model / ".lock"), _checked_copy(weights, model, check) as staged:
            versions = version_folders(model)
            new_score = score(staged) if score else None
            if new_score is not None and not math.isfinite(new_score):
                raise InputError(f"{weights}: finds nothing in the test frames, so has no score")
            current, old_score = _current(versions, check, staged), None
            if current is not None:
                if score is None:
                    raise InputError(
                        f"{model}: has version {current} already; give test frames, so that the "
                        "new one can be held against it"
                    )
                old_score = score(versions[current])
            number = None
            if new_score is None or old_score is None or not new_score < old_score:
                number = _next_number(model, versions)
                write_manifest(staged, {"score": new_score})
                for path in (*staged.iterdir(), staged):
                    _flush(path)
                staged.rename(model / str(number))
                _flush(model)
    except OSError as error:
        raise InputError(f"{model}: cannot be written: {error.strerror}") from None
    return Publication(
        published=number is not None,
        version=number,
        score=new_score,
        current_version=current,
        current_score=old_score,
    )


@contextmanager
def _checked_copy(
    source: Path, beside: Path | None, check: Callable[[Path], object]
) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=".publishing-", dir=beside) as scratch:
        (copy := Path(scratch, "version")).mkdir()
        copy_networks(source, copy)
        try:
            check(copy)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(source))) from None
        yield copy


def _current(versions: dict[int, Path], check: Callable[[Path], object], new: Path) -> int | None:
    for number in sorted(versions, reverse=True):
        try:
            with _checked_copy(versions[number], None, check):
                return number
        except InputError:
            if _is_another_model(versions[number], new):
                raise InputError(
                    f"{versions[number]}: holds another model; publish under another name"
                ) from None
    return None


def _is_another_model(version: Path, new: Path) -> bool:
    """As opposed to a broken or half-copied version of this one."""
    theirs, ours = ({path.name for path in each.glob("*.onnx")} for each in (version, new))
    try:
        return not theirs < ours and all(OnnxModel(version / name) for name in theirs)
    except InputError:
        return False


def _next_number(model: Path, versions: dict[int, Path]) -> int:
    """Never one that was rolled back, so that a number always means the same weights."""
    marks = {path: path.suffix[1:] for path in model.glob(".published.*")}
    number = max([0, *versions, *(int(each) for each in marks.values() if each.isdecimal())]) + 1
    (model / f".published.{number}").touch()
    for path in marks:
        path.unlink()
    return number


def _flush(path: Path) -> None:
    """Or a power cut could leave the new name on empty files."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
