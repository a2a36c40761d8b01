"""The JSON Schema, starter files and the manual's tables, for every task there is."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from twinyard.core.errors import InputError
from twinyard.scenarios.json_schema import scenario_schema
from twinyard.scenarios.key_reference import refreshed
from twinyard.scenarios.loader import load
from twinyard.scenarios.registry import catalogue, get_task, task_names
from twinyard.scenarios.starter import write_starter

SHIPPED = [entry for task in catalogue() for entry in task["scenarios"]]


@pytest.mark.parametrize("entry", SHIPPED, ids=lambda entry: entry["name"])
def test_a_shipped_scenario_is_described_and_fits_its_schema(entry):
    template = load(entry["name"])
    schema = scenario_schema(template.task)
    Draft7Validator.check_schema(schema)
    Draft7Validator(schema).validate(YAML(typ="safe").load(template.path))
    Draft7Validator(schema).validate(template.draw().model_dump(mode="json", by_alias=True))
    assert entry["description"]


@pytest.mark.parametrize(
    "text",
    [
        "wrold: {}",
        "world: {light_level: -1}",
        "world: {light_level: {unifrom: [0, 1]}}",
        "world: {light_level: {uniform: [0, x]}}",
        "world: {lamp_offset_mm: [0, x, 0]}",
        "controller: {method: other}",
        "require: {error: {max: 1}}",
    ],
)
def test_the_schema_catches_slips(turntable, text):
    validator = Draft7Validator(scenario_schema(get_task(turntable)))
    assert not validator.is_valid(YAML(typ="safe").load(f"extends: turntable\n{text}"))


@pytest.mark.parametrize("task", task_names())
def test_a_starter_changes_nothing_whether_commented_or_not(tmp_path, task):
    file = tmp_path / "mine.yaml"
    validator = Draft7Validator(json.loads(write_starter(task, file).read_text()))
    header, body = file.read_text().split("\nversion: 1\n")
    for text in (body, re.sub(r"(?m)^( *)# ", r"\1", body)):
        file.write_text(f"{header}\nversion: 1\n{text}")
        validator.validate(YAML(typ="safe").load(file))
        assert load(file).draw(5) == load(task).draw(5)


def test_a_starter_extends_a_file_by_relative_path_and_overwrites_nothing(tmp_path, turntable):
    first, second = tmp_path / "a: b.yaml", tmp_path / "sub" / "c.yaml"
    write_starter(turntable, first)
    write_starter(str(first), second)
    assert YAML(typ="safe").load(second)["extends"] == "../a: b.yaml"
    before = second.read_text()
    with pytest.raises(InputError, match="exists already"):
        write_starter(turntable, second)
    assert second.read_text() == before


def test_the_manuals_tables_of_keys_are_current():
    pages = {
        p.name: p.read_text("utf-8") for p in (Path(__file__).parents[2] / "docs").glob("*.md")
    }
    assert "| `timeout_s` |" in pages["scenarios.md"]
    stale = [name for name, text in pages.items() if refreshed(text) != text]
    assert not stale, "run: python -m twinyard.scenarios.key_reference docs/*.md"
