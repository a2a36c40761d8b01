import subprocess
import sys

import pytest

from twinyard.core.errors import InputError
from twinyard.hw_bridge.rig_file import EXAMPLES, load_rig
from twinyard.runner.guarding import real_devices
from twinyard.scenarios.loader import load
from twinyard.scenarios.registry import get_task

EXAMPLE = EXAMPLES / "payload.yaml"
ADDRESS = "serial:///dev/serial/by-id/YOUR-AUTOPILOT:921600"


@pytest.fixture
def edited(tmp_path):
    def read(old="", new=""):
        text = EXAMPLE.read_text(encoding="utf-8")
        assert old in text
        (tmp_path / "rig.yaml").write_text(text.replace(old, new, 1), encoding="utf-8")
        return load_rig(tmp_path / "rig.yaml", get_task("payload").devices)

    return read


def test_the_example_cannot_be_armed_until_it_is_calibrated_and_then_fits_an_f450(edited):
    assert edited().devices["autopilot"].calibration.hover_thrust is None
    calibration = edited("# hover_thrust", "hover_thrust").devices["autopilot"].calibration
    for kg in (1.0, 1.4, 1.7, 2.8):
        speed = 1148 * calibration.command_for(kg / 1.7) - 141.4
        assert 4 * 1.105e-5 * speed**2 == pytest.approx(9.81 * kg, rel=0.005)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (ADDRESS, "flight.tlog", r"rig.yaml:15: .*address: must be udpin"),
        (ADDRESS, "udpin://:14540", "address: must be"),
        (ADDRESS, "udpout://127.0.0.1:99999", "address: must be"),
        (ADDRESS, "serial://flight.tlog:57600", "address: must be"),
        ("home_height_m", "# ", "needs one of home_height_m and origin_height_m"),
        ("# hover_thrust: 0.658", "hover_thrust: 16.7", "hover_thrust: should be less"),
        ("after_run: hold", "after_run: disarm", "after_run"),
    ],
)
def test_a_mistake_is_named(edited, old, new, message):
    with pytest.raises(InputError, match=message):
        edited(old, new)


def test_a_scenario_cannot_loosen_the_default_limits(edited):
    template = load("payload", ["limits.autopilot={tilt_deg: 60, speed_m_s: 20}"])
    rig, scenario = edited("      tilt_deg: 30\n      speed_m_s: 3\n", ""), template.draw()
    limits = real_devices(rig, scenario, template.task.wire(scenario))["autopilot"].limits
    assert (limits.tilt_deg, limits.speed_m_s) == (30, 3)


def test_a_missing_extra_is_named(tmp_path):
    (tmp_path / "pymavlink.py").touch()  # It hides the real package.
    command = [sys.executable, "-m", "twinyard.runner", "doctor", "--hardware", str(EXAMPLE)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "`mavlink` extra" in done.stderr
    assert "Traceback" not in done.stderr
