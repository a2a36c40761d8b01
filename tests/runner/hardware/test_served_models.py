"""An armed aircraft whose model is on a server, against the emulator, in real time."""

import json
import runpy
from pathlib import Path

import pytest

from twinyard.runner.hardware.run import HardwareRun
from twinyard.scenarios.loader import load
from twinyard.scenarios.serving import publish_model

pytestmark = pytest.mark.slow
SERVERS = Path(__file__).parents[2] / "perception/serving/peers/servers.py"


def test_losing_the_server_leaves_the_aircraft_holding(emulate, tmp_path):
    publish_model("helipad", tmp_path / "models")
    with runpy.run_path(str(SERVERS))["twinyard_server"](tmp_path / "models") as server:
        twin = emulate("payload", "--firmware", "px4")
        template = load(
            "payload", [f"perception.helipad_model.servers={json.dumps([server.rest])}"]
        )

        def lose_it(tick):
            if tick.decision.stages and tick.inbox.keys() & tick.decision.stages:
                server.process.kill()

        with HardwareRun(template, twin.rig, arm=True, out=tmp_path / "run") as run:
            summary = run.drive([lose_it])
    assert summary.ending == "safety_stop"
    assert summary.reason.startswith("no server answers for the model helipad-detector")
    autopilot = twin.finish()["devices"]["autopilot"]
    assert (autopilot["mode"], autopilot["armed"], autopilot["failsafes"]) == ("hold", True, 0)
