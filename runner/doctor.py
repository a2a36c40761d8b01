"""Finds what would stop a run on this machine, and says how to mend it."""

import functools
import os
import platform
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module, metadata
from typing import Literal

from ..scenarios.loader import load
from ..scenarios.registry import get_task, shipped_scenarios, task_names

type Status = Literal["ok", "note", "failed"]  # A note stops no run.
type Finding = tuple[Status, str]

_LIBRARIES = ("numpy", "scipy", "numba", "onnxruntime", "trimesh", "mcap")
_EXTRAS = {
    "train": ("torch", "training models"),
    "cluster": ("distributed", "--scheduler"),
    "serve": ("aiohttp", "`model serve` and gRPC servers"),
    "mavlink": ("pymavlink", "real or emulated aircraft"),
    "ur": ("ur-rtde", "a real UR arm"),
    "ros": ("roslibpy", "devices behind rosbridge"),
    "realsense": ("pyrealsense2", "RealSense cameras"),
}
_OPENCV_BUILDS = [f"opencv{a}-python{b}" for a in ("", "-contrib") for b in ("", "-headless")]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str


def diagnose() -> list[Check]:
    probes: dict[str, Callable[[], Finding]] = {
        "python": _python,
        **{name: functools.partial(_library, name) for name in _LIBRARIES},
        "opencv": _opencv,
        "pybullet": _pybullet,
        **{f"task {name}": functools.partial(_task, name) for name in task_names()},
        **{f"extra {name}": functools.partial(_extra, name) for name in _EXTRAS},
        "run folder": _run_folder,
    }
    return [_check(name, probe) for name, probe in probes.items()]


def _check(name: str, probe: Callable[[], Finding]) -> Check:
    try:
        return Check(name, *probe())
    except Exception as error:  # A broken library may raise anything as it is imported.
        return Check(name, "failed", f"{type(error).__name__}: {error}")


def _python() -> Finding:
    system = f"{platform.system()} {platform.machine()}"
    return "ok", f"{platform.python_version()} on {system}, {os.cpu_count()} cores"


def _library(name: str) -> Finding:
    import_module(name)
    return "ok", metadata.version(name)


def _opencv() -> Finding:
    import cv2

    builds = [name for name in _OPENCV_BUILDS if any(metadata.distributions(name=name))]
    if len(builds) > 1:
        return "note", f"{' and '.join(builds)} overwrite each other; remove all, then install one"
    return "ok", cv2.__version__


def _pybullet() -> Finding:
    from ..sim.bullet import bullet as pybullet

    pybullet.disconnect(pybullet.connect(pybullet.DIRECT))
    if not pybullet.isNumpyEnabled():
        options = "--force-reinstall --no-cache-dir --no-build-isolation"
        cure = f"pip install setuptools && pip install {options} pybullet"
        return "note", f"built without NumPy, so its own renderer is slow; to mend that: {cure}"
    return "ok", f"{metadata.version('pybullet')}, built with NumPy"


def _task(name: str) -> Finding:
    task = get_task(name)
    templates = [load(path) for path in shipped_scenarios(task).values()]
    models = {path for each in templates for path in task.wire(each.draw()).model_files}
    if missing := sorted(str(path) for path in models if not path.is_file()):
        return "failed", f"model files are missing: {', '.join(missing)}"
    return "ok", f"scenarios: {len(templates)}, model files: {len(models)}"


def _extra(name: str) -> Finding:
    package, purpose = _EXTRAS[name]
    if not any(metadata.distributions(name=package)):
        return "note", f"needed only for {purpose}: pip install 'twinyard[{name}]'"
    return "ok", f"{package} {metadata.version(package)}"


def _run_folder() -> Finding:
    if not os.access(".", os.W_OK):
        return "note", "this folder is read-only, so runs need --out"
    return "ok", f"writable, {shutil.disk_usage('.').free / 1e9:.1f} GB free"
