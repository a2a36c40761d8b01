"""The default tolerances, from both sides, against the shipped references."""

import fnmatch
import json
import subprocess
import sys
from pathlib import Path

import pytest

from twinyard.runner.regression.reference import load_reference, reference_path
from twinyard.runner.regression.suite import regress
from twinyard.scenarios.loader import load
from twinyard.scenarios.registry import BUILT_IN, get_task, shipped_scenarios

SHIPPED = {name: p for task in BUILT_IN for name, p in shipped_scenarios(get_task(task)).items()}


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_scenario_has_a_small_reference(name):
    path = reference_path(SHIPPED[name])
    assert path.stat().st_size < 200_000
    bodies, task = load_reference(path).trajectory.truth().keys(), load(name).task
    assert bodies == set(task.bodies_among(bodies))
    assert all(fnmatch.filter(bodies, each) for each in task.bodies)


@pytest.mark.slow
@pytest.mark.parametrize("cpu", ["numba", "blas", "onnx", "all"])
def test_the_references_hold_on_another_cpu(cpu, tmp_path):
    command = [sys.executable, Path(__file__).with_name("other_cpu.py"), cpu, *SHIPPED]
    output = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE).stdout
    outcomes = {case["scenario"]: case["problems"] for case in json.loads(output)["results"]}
    assert outcomes == {name: [] for name in SHIPPED}


def value_of(name, key):
    value = load(name).draw().model_dump()
    for part in key.split("."):
        value = value[int(part) if part.isdigit() else part]
    return value


@pytest.mark.slow
@pytest.mark.parametrize("factor", [0.9, 1.1])
@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("refuel", "controller.best.gain_per_s"),
        ("refuel", "controller.speed_m_s"),
        ("refuel/paper", "controller.paper.gain_per_s"),
    ],
)
def test_a_tenth_of_a_gain_is_caught(name, key, factor, tmp_path):
    change = f"{key}={value_of(name, key) * factor}"
    first = regress(name, overrides=[change], out=tmp_path).results[0].differences[0]
    assert first.signal.startswith("command/arm/") and first.state == "servo_nozzle"


@pytest.mark.slow
@pytest.mark.parametrize("axis", ["along_mm", "sideways_mm.0"])
@pytest.mark.parametrize("part", ["nozzle", "adapter"])
def test_five_millimetres_of_a_target_are_caught(part, axis, tmp_path):
    key = f"world.{part}.{axis}"
    change = f"{key}={value_of('refuel', key) + 5}"
    first = regress("refuel", overrides=[change], out=tmp_path).results[0].differences[0]
    assert (first.signal, first.time_s) == (f"truth/{part}/position_m", 0)
    assert first.distance == pytest.approx(0.005, abs=1e-4)
