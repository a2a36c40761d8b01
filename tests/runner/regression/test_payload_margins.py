"""The slung load's tolerances, from both sides. `best` replays only its first seconds."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from twinyard.controllers.payload.settings import PayloadSettings
from twinyard.runner.regression.suite import regress
from twinyard.runner.run import run

pytestmark = pytest.mark.slow

# Without the numeric requirements, which are other tests' business.
FREE = "require: {settling_time_s: null, overshoot_pct: null, residual_swing_deg: null}\n"
FILES = {
    "step": "extends: payload/step\n",
    "paper": f"extends: payload/step\ncontroller: {{method: paper}}\n{FREE}",
    "pid": f"extends: payload/step\ncontroller: {{method: pid}}\n{FREE}",
    "disturbance": "extends: payload/disturbance\nrequire: {rms_error_mm: null}\n",
    "nominal": "extends: payload\nworld: {target_m: [3, 0.5]}\n",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("payload")
    for name, text in FILES.items():
        (folder / f"{name}.yaml").write_text(text)
    assert [case.problems for case in regress(folder, update=True).results] == [[]] * len(FILES)
    return folder


def differences(folder, name, change):
    return regress(folder / f"{name}.yaml", overrides=[change], out=folder).results[0].differences


def test_small_references_hold_on_another_cpu(folder):
    assert all(each.stat().st_size < 200_000 for each in folder.glob("*.npz"))
    command = [sys.executable, Path(__file__).with_name("other_cpu.py"), "all", "."]
    output = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE).stdout
    assert [case["problems"] for case in json.loads(output)["results"]] == [[]] * len(FILES)


@pytest.mark.parametrize("factor", [0.9, 1.1])
@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("step", "best.stiffness"),
        ("step", "best.move_time_s"),
        ("disturbance", "best.stiffness"),
        ("nominal", "best.stiffness"),
        ("nominal", "best.move_time_s"),
        ("paper", "paper.observer_rad_s"),
        ("paper", "paper.swing_gain"),
        ("pid", "pid.i"),
        ("pid", "pid.d"),
    ],
)
def test_a_tenth_of_a_gain_is_caught(folder, name, key, factor):
    law, gain = key.split(".")
    value = getattr(getattr(PayloadSettings(), law), gain)
    found = differences(folder, name, f"controller.{key}={value * factor}")
    assert any(each.signal.startswith("command/autopilot/") for each in found)


def test_a_millimetre_of_the_step_is_caught_as_it_is_flown(folder):
    found = differences(folder, "step", "controller.mission.step_m=[0.801, 0]")
    assert ("truth/payload/position_m", "step") in [(each.signal, each.state) for each in found]


@pytest.mark.parametrize(("name", "place"), [("nominal", [3, 0.505]), ("step", [0.805, 0])])
def test_five_millimetres_of_the_helipad_are_caught_at_once(folder, name, place):
    first = differences(folder, name, f"world.target_m={place}")[0]
    assert (first.signal, first.time_s) == ("mount/helipad/position_m", 0)
    assert first.distance == pytest.approx(0.005, abs=1e-5)


def test_a_flight_replays_exactly_where_it_was_recorded(tmp_path, twinyard):
    run("payload/step", out=tmp_path / "run")
    assert twinyard("replay", tmp_path / "run", "--tolerance", "0").returncode == 0
