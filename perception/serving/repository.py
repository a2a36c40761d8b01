"""A repository on disk: `MODEL/NUMBER/NETWORK.onnx`, and a manifest beside published networks."""

import json
import re
import shutil
from collections.abc import Mapping
from hashlib import file_digest
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ..model_choice import MODEL_NAME
from .settings import MAX_VERSION_BYTES, VERSION_NUMBER

MANIFEST, MANIFEST_VERSION = "version.json", 1

type Fingerprint = frozenset[tuple[str, int, int, int]]  # Changes when a file does.


def model_folders(repository: Path) -> dict[str, Path]:
    named = (path for path in sorted(repository.iterdir()) if re.fullmatch(MODEL_NAME, path.name))
    return {path.name: path for path in named if path.is_dir()}


def version_folders(model: Path) -> dict[int, Path]:
    numbered = (path for path in sorted(model.iterdir()) if VERSION_NUMBER.fullmatch(path.name))
    return {int(path.name): path for path in numbered if path.is_dir()}


def network_files(folder: Path) -> list[Path]:
    """Hidden files are left out: macOS puts a `._` twin beside each one that it copies."""
    return sorted(path for path in folder.glob("[!.]*.onnx") if path.is_file())


def fingerprint(folder: Path) -> Fingerprint:
    stats = {path.name: path.stat() for path in (*network_files(folder), *folder.glob(MANIFEST))}
    return frozenset((name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats.items())


def copy_networks(source: Path, target: Path) -> None:
    """Copies the networks, and holds the copies against the source's manifest if it has one."""
    files = network_files(source)
    if not files:
        raise InputError(f"{source}: is not a folder of .onnx files")
    try:
        if sum(path.stat().st_size for path in files) > MAX_VERSION_BYTES:
            raise InputError(f"{source}: its networks are over {MAX_VERSION_BYTES >> 20} MB")
        for path in files:
            shutil.copyfile(path, target / path.name)
        if (source / MANIFEST).is_file():
            _check_manifest(source / MANIFEST, _digests(target))
    except OSError as error:
        raise InputError(f"{error.filename or source}: {error.strerror}") from None


def write_manifest(folder: Path, facts: Mapping[str, Any]) -> None:
    document = {"version": MANIFEST_VERSION, "sha256": _digests(folder), **facts}
    (folder / MANIFEST).write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")


def _digests(folder: Path) -> dict[str, str]:
    def digest(path: Path) -> str:
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()

    return {path.name: digest(path) for path in network_files(folder)}


def _check_manifest(path: Path, found: Mapping[str, str]) -> None:
    try:
        with path.open("rb") as file:
            document = json.loads(file.read(1 << 20))
        if document["version"] != MANIFEST_VERSION:
            raise InputError(f"{path}: this Twinyard reads only version {MANIFEST_VERSION}")
        stated = dict(document["sha256"])
    except ValueError, KeyError, TypeError, RecursionError:
        raise InputError(f"{path}: is not a version's manifest") from None
    for name in sorted(stated.keys() | found.keys(), key=str):
        if stated.get(name) != found.get(name):
            raise InputError(f"{path.parent}/{name}: is not the file that was published")
