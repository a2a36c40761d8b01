"""The tasks on offer: built in, or installed under the entry-point group `twinyard.tasks`."""

import functools
import pkgutil
from pathlib import Path
from stat import S_ISDIR
from typing import Any

from ..core.errors import InputError
from ..core.file_mode import file_mode
from ..core.typed_file import suggestion
from .task import Task

ENTRY_POINT_GROUP = "twinyard.tasks"
DEFAULT_SCENARIO = "nominal"

BUILT_IN = {
    "refuel": "twinyard.scenarios.refuel.task:TASK",
    "payload": "twinyard.scenarios.payload.task:TASK",
    "bricks": "twinyard.scenarios.bricks.task:TASK",
    "dock": "twinyard.scenarios.dock.task:TASK",
    "homing": "twinyard.scenarios.homing.task:TASK",
    "connect": "twinyard.scenarios.connect.task:TASK",
}


@functools.cache
def _references() -> dict[str, str]:
    from importlib.metadata import entry_points  # Scans every installed package, so only if needed.

    installed = {entry.name: entry.value for entry in entry_points(group=ENTRY_POINT_GROUP)}
    return BUILT_IN | {name: installed[name] for name in sorted(installed.keys() - BUILT_IN)}


def task_names() -> list[str]:
    return list(_references())


def is_task(name: str) -> bool:
    return name in BUILT_IN or name in _references()


@functools.cache
def get_task(name: str) -> Task:
    if not is_task(name):
        raise InputError(f"unknown task {name!r} {suggestion(name, task_names())}")
    reference = BUILT_IN.get(name) or _references()[name]
    try:
        task = pkgutil.resolve_name(reference)
    except (ImportError, AttributeError) as error:
        raise InputError(f"the task {name} cannot be imported from {reference}: {error}") from error
    if not isinstance(task, Task) or task.name != name:
        raise InputError(f"{reference} should be a Task whose name is {name!r}")
    return task


def shipped_scenarios(task: Task) -> dict[str, Path]:
    """The task's scenario files by name, such as `refuel/hard`, with the default first."""
    paths = sorted(task.folder.glob("*.yaml"), key=lambda p: (p.stem != DEFAULT_SCENARIO, p.stem))
    return {f"{task.name}/{path.stem}": path for path in paths}


def catalogue() -> list[dict[str, Any]]:
    """Each task with its shipped scenarios, as plain data."""
    return [
        {
            "name": task.name,
            "summary": task.summary,
            "scenarios": [
                {"name": name, "description": _description(path), "path": str(path)}
                for name, path in shipped_scenarios(task).items()
            ],
        }
        for task in map(get_task, task_names())
    ]


def _description(path: Path) -> str:
    """A scenario file's first comment line."""
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    comments = (line for line in lines if line.startswith("#") and "$schema" not in line)
    return next(comments, "").lstrip("#").strip()


def find_scenario(reference: str, folder: Path = Path()) -> tuple[str, Path]:
    """The name and the file of a path from `folder` or, failing that, of a shipped scenario."""
    path = folder / reference
    if (mode := file_mode(path)) and not S_ISDIR(mode):
        return str(path), path
    task, _, variant = reference.partition("/")
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        nearby = [file.name for file in path.parent.glob(f"*{path.suffix}")]
        hint = suggestion(path.name, nearby)
        raise InputError(f"{path}: no such file" + (f" {hint}" if "?" in hint else ""))
    if is_task(task):
        shipped = shipped_scenarios(get_task(task))
        name = f"{task}/{variant or DEFAULT_SCENARIO}"
        if name in shipped:
            return name, shipped[name]
        hint = suggestion(variant, (file.stem for file in shipped.values()))
        raise InputError(f"{task} ships no scenario {variant!r} {hint}")
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a scenario file")
    hint = suggestion(task, task_names())
    raise InputError(f"{reference!r} is neither a file nor a shipped scenario {hint}")
