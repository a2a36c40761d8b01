"""Finds the scenarios that `regress` is asked about."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...core.errors import InputError
from ...core.yaml_file import read_yaml
from ...scenarios.registry import find_scenario, get_task, shipped_scenarios, task_names
from ..recording.layout import FILE_NAME
from .reference import reference_path

_INSTALLED = {"site-packages", "dist-packages"}


def find_scenarios(paths: Sequence[str | Path], *, update: bool = False) -> list[str]:
    """Each once, as `load` takes them. No path stands for every shipped scenario."""
    shipped = (name for task in task_names() for name in shipped_scenarios(get_task(task)))
    found: dict[Path, tuple[str, Path]] = {}
    for path in paths or shipped:
        for each in _in_folder(Path(path)) if os.path.isdir(path) else [path]:  # noqa: PTH112
            name, file = find_scenario(str(each))
            if update and name != str(file) and _INSTALLED & set(file.parts):
                raise InputError(
                    f"{name} belongs to an installed package, whose references are left alone; "
                    "name your own scenario files or folders (`twinyard new` starts one)"
                )
            other, other_file = found.setdefault(reference_path(file).resolve(), (name, file))
            if not file.samefile(other_file):
                raise InputError(f"{name} and {other} would share one reference; rename either")
    return [name for name, _ in found.values()]


def _in_folder(folder: Path) -> list[Path]:
    found = [file for file in _yaml_files(folder) if _is_scenario(file)]
    if not found:
        raise InputError(f"{folder}: holds no scenario file")
    return found


def _yaml_files(top: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(top):
        visible = (name for name in subfolders if not name.startswith("."))
        subfolders[:] = sorted(name for name in visible if name not in _INSTALLED)
        if FILE_NAME in names and Path(folder) != top:  # A run's folder, with its resolved copy.
            continue
        files = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        yield from (file for file in files if file.suffix.lower() in (".yaml", ".yml"))


def _is_scenario(file: Path) -> bool:
    """Rig files and the like are not. A file that does not parse counts, to be reported."""
    try:
        keys = read_yaml(file).value.keys()
    except InputError:
        return True
    return bool(keys & {"task", "extends"}) or reference_path(file).exists()
