"""Claims a run's folder and writes its small files. Nothing is ever overwritten."""

import itertools
import os
import re
import time
from pathlib import Path

from ..core.errors import InputError
from ..core.yaml_file import to_yaml
from ..scenarios.schema import Scenario

RUNS = Path("runs")
SCENARIO = "scenario.yaml"
SUMMARY = "summary.json"
TAUGHT = "taught"


def fresh_folder(label: str, parent: Path = RUNS) -> Path:
    """A new, empty folder named by the time and the label."""
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{re.sub(r'[^A-Za-z0-9_]+', '-', label)[:80]}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    try:
        parent.mkdir(parents=True, exist_ok=True)
        while True:
            try:
                (folder := parent / next(names)).mkdir()
            except FileExistsError:
                continue
            return folder
    except OSError as error:
        raise InputError(f"{parent}: cannot be written: {error.strerror}") from None


def scenario_text(scenario: Scenario) -> str:
    data = scenario.model_dump(mode="json", by_alias=True)
    if scenario.taught.folder is not None:
        data["taught"]["folder"] = TAUGHT  # The run's own copy, which outlasts the original.
    return "# One run, fully resolved. Running this file repeats it.\n" + to_yaml(data)


def claim(folder: Path, scenario: Scenario) -> None:
    """Take a new or empty folder. Of two runs that try at once, one creates the scenario file."""
    taken = InputError(f"{folder}: is not an empty folder, and a run never overwrites anything")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise taken
        with (folder / SCENARIO).open("x", encoding="utf-8") as file:
            file.write(scenario_text(scenario))
    except FileExistsError:
        raise taken from None
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from None


def refuse_existing(path: Path) -> None:
    """Before long work whose result goes there."""
    if os.path.lexists(path):
        raise InputError(f"{path}: exists, and is never overwritten; choose another --out")


def write_new(path: Path, text: str) -> None:
    refuse_existing(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
    write_whole(path, text)


def write_whole(path: Path, content: str | bytes) -> None:
    """A reader finds the whole file or none."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
