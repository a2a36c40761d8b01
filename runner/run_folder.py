"""Claims a run's folder and writes its small files. Nothing is ever overwritten."""

import itertools
import re
import shutil
import time
from pathlib import Path

from ..core.errors import InputError
from ..core.yaml_file import to_yaml
from ..scenarios.schema import Scenario
from .recording.layout import FILE_NAME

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
        (folder / SCENARIO).touch(exist_ok=False)
        try:
            (folder / SCENARIO).write_text(scenario_text(scenario), encoding="utf-8")
        except BaseException:
            release(folder)
            raise
    except FileExistsError:
        raise taken from None
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from None


def release(folder: Path) -> None:
    """A run that never began leaves the folder that it claimed free for the next try."""
    shutil.rmtree(folder / TAUGHT, ignore_errors=True)
    for name in (FILE_NAME, SCENARIO):
        (folder / name).unlink(missing_ok=True)
