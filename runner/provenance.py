"""What a result depends on beside its scenario: library versions and model files."""

import functools
import platform
from collections.abc import Iterable
from hashlib import sha256
from importlib import metadata
from pathlib import Path

_LIBRARIES = ("twinyard", "pybullet", "numpy", "numba", "onnxruntime", "opencv-python-headless")


@functools.cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "machine": platform.machine()}
    for name in _LIBRARIES:
        # Conda, for one, installs some of these under other names.
        found[name] = next((each.version for each in metadata.distributions(name=name)), "unknown")
    return found


def model_hashes(files: Iterable[Path]) -> dict[str, str]:
    """SHA-256 of those that exist, by folder and name; by whole path where that is ambiguous."""
    hashes: dict[str, str] = {}
    for path in filter(Path.is_file, dict.fromkeys(files)):
        name = f"{path.parent.name}/{path.name}"
        hashes[str(path) if name in hashes else name] = sha256(path.read_bytes()).hexdigest()
    return hashes
