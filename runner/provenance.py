"""What a result depends on beside its scenario: library versions and model files."""

import functools
import hashlib
import platform
from collections.abc import Iterable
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
    """SHA-256, by each file's folder and name."""
    return {
        f"{path.parent.name}/{path.name}": hashlib.sha256(path.read_bytes()).hexdigest()
        for path in files
    }
