"""The commands that users type, against an emulator in another process."""

import json
import math
import os
import signal
import struct
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from twinyard.core.errors import DeviceError, InputError
from twinyard.core.interfaces import Decision
from twinyard.core.messages import Frame
from twinyard.core.taught_folder import load_taught, save_taught
from twinyard.hw_bridge.rig_file import EXAMPLES, load_rig
from twinyard.runner.guarding import real_devices
from twinyard.runner.hardware.emulate import clear_rig_file
from twinyard.runner.hardware.perception import WorkerPerception
from twinyard.runner.hardware.run import HardwareRun
from twinyard.runner.hardware.teach import teach
from twinyard.runner.recording.reader import Recording
from twinyard.runner.run import Run
from twinyard.scenarios.loader import load


def test_a_shadow_run_decides_to_the_end_and_sends_nothing(emulate, twinyard, turntable):
    emulator = emulate(turntable)
    done = twinyard(
        "run", turntable, "--hardware", emulator.rig, "--set", "timeout_s=1.5", "--json"
    )
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["ending"], summary["passed"]) == (0, "timeout", None)
    assert (summary["commands_sent"], summary["sim_time_s"]) == (0, 1.5)
    assert "turn" in [entry["state"] for entry in summary["states"]]
    arm_traffic = [entry for entry in emulator.log() if entry["link"].startswith("arm")]
    assert all(entry["link"] == "arm.state" and "hex" not in entry for entry in arm_traffic)
    assert emulator.finish()["commands_received"] == 0


def test_arming_is_refused_before_anything_is_powered(emulate, turntable, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    emulator = emulate(turntable)
    template = load(turntable)
    save_taught(template.task.wire(template.draw()).teach_in_simulation(), tmp_path / "twin")
    emulator.act("arm alarm")
    for overrides, cause in (
        (["faults=[{device: camera, kind: dropout, at_s: 1, for_s: 1}]"], "has faults"),
        (["events=[{kind: hand_back, at_s: 1}]"], "has events"),
        ([f"taught.folder={tmp_path / 'twin'}"], "not on this rig"),
        ([], "alarm 4315 is active"),
    ):
        with pytest.raises(DeviceError, match=f"refused to arm: .*{cause}"):
            HardwareRun(load(turntable, overrides), emulator.rig, arm=True)
    assert emulator.finish()["commands_received"] == 0
    assert not any((tmp_path / "runs").iterdir())


def test_a_stop_as_the_run_starts_powers_nothing(emulate, turntable, tmp_path):
    emulator = emulate(turntable)
    options = {"arm": True, "out": tmp_path / "run", "on_guard": lambda stop: stop("the button")}
    with HardwareRun(load(turntable), emulator.rig, **options) as run:
        summary = run.drive()
    assert (summary.ending, summary.reason) == ("safety_stop", "the button")
    assert emulator.finish()["commands_received"] == 0


def test_an_armed_run_does_not_wait_long_for_its_page(emulate, turntable, monkeypatch):
    from twinyard.runner.gui import hardware, options

    monkeypatch.setattr(hardware, "OPEN_WITHIN_S", 0.2)
    emulator, unseen = emulate(turntable), options.GuiOptions(port=0, browser=False)
    with pytest.raises(DeviceError, match="no page was opened"):
        hardware.run_on_hardware(load(turntable), emulator.rig, options=unseen, arm=True)
    assert emulator.log() == []


def test_hardware_runs_at_a_tenth_until_the_rig_file_says_otherwise():
    example = load_rig(EXAMPLES / "refuel.yaml")
    text = example.model_dump()
    text["devices"]["arm"]["limits"] = {}
    template = load("refuel", ["limits.arm={speed_scale: 1, acceleration_rad_s2: 99}"])
    scenario = template.draw()
    rig = type(example).model_validate(text)
    limits = real_devices(rig, scenario, template.task.wire(scenario))["arm"].limits
    assert (limits.speed_scale, limits.acceleration_rad_s2) == (0.1, 12)


def test_a_scenarios_limits_stop_a_simulated_run(turntable):
    with Run(load(turntable, ["world.bearing_deg=20", "limits.arm.joint_max_deg=[10]"])) as run:
        summary = run.drive()
    assert (summary.ending, summary.exit_status) == ("safety_stop", 3)
    assert 10 < summary.metrics["error_deg"] < 14


def test_limits_on_a_misspelt_device_are_refused(turntable):
    with pytest.raises(InputError, match="did you mean arm"):
        load(turntable, ["limits.arms.speed_scale=0.5"])


def test_a_limit_that_would_do_nothing_is_refused(turntable):
    with pytest.raises(InputError, match=r"limits: arm\.speed_m_s does nothing"):
        load(turntable, ["limits.arm.speed_m_s=0.25"])


def test_teaching_stores_nothing_if_cut_short_and_never_overwrites(emulate, twinyard, turntable):
    command = "teach", turntable, "--hardware", emulate(turntable).rig, "--out", "mine"
    assert "nothing was stored" in twinyard(*command, input="").stderr
    assert twinyard(*command, input="\n").stdout == "Stored in mine\n"
    assert "never overwritten" in twinyard(*command, input="\n").stderr


def test_a_task_with_no_waypoints_is_not_taught(tmp_path):
    with pytest.raises(InputError, match="nothing to teach"):
        teach(load("payload"), tmp_path / "rig.yaml", print)


def test_the_emulator_replaces_no_file_but_its_own(tmp_path):
    (tmp_path / "rig.yaml").write_text("name: my real cell")
    (tmp_path / "other.taught").mkdir()
    (tmp_path / "other.taught" / "taught.yaml").write_text("an afternoon's work")
    os.mkfifo(tmp_path / "pipe")
    for name in ("rig.yaml", "other.yaml", "pipe"):
        with pytest.raises(InputError, match="is not an emulator's"):
            clear_rig_file(tmp_path / name)
    assert len(list(tmp_path.rglob("*.yaml"))) == 2


def test_a_busy_stage_never_blocks_the_loop_and_then_takes_the_newest_frame():
    release, taken = threading.Event(), []

    class Stage:
        camera = "camera"

        def process(self, frame):
            taken.append(frame.captured_ns)
            release.wait(5)
            return frame

    perception = WorkerPerception({"stage": Stage()})
    for k in range(5):
        frame = Frame(captured_ns=k, delivered_ns=k, rgb=None)
        assert (
            perception.exchange(k, {"camera": [frame]}, Decision(state="", stages={"stage"})) == {}
        )
    release.set()
    results = []
    while len(results) < 2:
        results += perception.exchange(99, {}, Decision(state="", stages={"stage"})).get(
            "stage", []
        )
    perception.close()
    assert [(r.captured_ns, r.delivered_ns) for r in results] == [(0, 99), (4, 99)]
    assert taken == [0, 4]


@pytest.mark.slow
def test_the_doctor_measures_each_link_and_moves_nothing(emulate, twinyard, turntable):
    emulator = emulate(turntable, "--delay-ms", 10)
    done = twinyard("doctor", "--hardware", emulator.rig, "--json")
    arm, camera = json.loads(done.stdout)["checks"]
    assert done.returncode == 0
    assert (arm["rate_hz"], camera["rate_hz"]) == pytest.approx((40, 20), rel=0.1)
    assert 20 <= arm["round_trip_ms"] < 35
    emulator.act("camera freeze")
    assert twinyard("doctor", "--hardware", emulator.rig).returncode == 3
    assert emulator.finish()["commands_received"] == 0


@pytest.mark.slow
def test_what_is_taught_by_jogging_is_what_an_armed_run_returns_to(emulate, twinyard, turntable):
    emulator = emulate(turntable, "--set", "world.bearing_deg=20", "--big-endian")
    folder, problems = emulator.rig.parent / "mine", []

    def arrive(waypoint, problem):
        problems.append(problem)
        time.sleep(1.0) if problem else emulator.act("arm jog 8")

    teach(load(turntable), emulator.rig, arrive, folder)
    assert problems[:2] == [None, "the robot was still moving"]
    assert load_taught(folder).joints_rad["aimed"] == pytest.approx([math.radians(8)], abs=1e-4)
    assert emulator.received("arm.motion") == []
    emulator.act("arm jog 15")
    time.sleep(1.5)
    options = "--hardware", emulator.rig, "--arm", "--set", f"taught.folder={folder}", "--json"
    done = twinyard("run", turntable, *options)
    summary, truth = json.loads(done.stdout), emulator.finish()
    assert (done.returncode, summary["ending"], summary["passed"]) == (0, "finished", None)
    assert summary["requirements"]["aimed"]["status"] == "not measurable"
    assert summary["commands_sent"] == truth["commands_received"]
    assert truth["metrics"]["error_deg"] == pytest.approx(20 - 8, abs=1.0)


RUNNER = """
import sys, time
import numpy as np
from twinyard.core.interfaces import Decision
from twinyard.core.messages import JointTarget
from twinyard.runner.hardware.run import HardwareRun
from twinyard.scenarios.loader import load
from pathlib import Path

class Controller:
    def step(self, now_ns, inbox):
        t = max(now_ns / 1e9 - 0.2, 0)
        if now_ns == 10**9:
            print(flush=True)
            exec(sys.argv[3])
        angle, speed = (t * t, 2 * t) if t < 0.25 else (0.5 * t - 0.0625, 0.5)
        point = JointTarget(
            position_rad=np.array([angle]), velocity_rad_s=np.array([speed]), expires_ns=now_ns
        )
        return Decision(state="turn", commands={"arm": point}, stages=frozenset({"lamp"}))

with HardwareRun(load("turntable"), sys.argv[1], arm=True, out=Path(sys.argv[2])) as run:
    run.episode.controller.step = Controller().step
    sys.exit(run.drive().exit_status)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("inside", "outside", "reason"),
    [
        ("", signal.SIGINT, "interrupted by SIGINT"),
        ("", signal.SIGTERM, "interrupted by SIGTERM"),
        ("", signal.SIGKILL, None),
        ("1 / 0", None, "ZeroDivisionError"),
        ("time.sleep(600)", None, "no command in time"),
        ("", "arm.state garbage", "arm: garbage on the link"),
        ("", "arm.motion garbage", "arm: garbage on the link"),
        ("", "camera freeze", "camera: no fresh reading"),
    ],
)
def test_any_trouble_ends_in_a_ramped_stop(emulate, turntable, tmp_path, inside, outside, reason):
    emulator, out = emulate(turntable), tmp_path / "run"
    command = [sys.executable, "-c", RUNNER, emulator.rig, out, inside]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as runner:
        runner.stdout.readline()
        if outside:
            emulator.act(outside) if isinstance(outside, str) else runner.send_signal(outside)
    hung_up = {"link": "arm.motion", "event": "closed"}
    emulator.wait_until(lambda: any(hung_up.items() <= x.items() for x in emulator.log()))
    frames = emulator.received("arm.motion")
    speeds = [struct.unpack_from("<f", frame, 72)[0] for frame in frames if len(frame) == 152]
    assert max(speeds) >= 0.5 and speeds[-1] == 0 and np.diff(speeds).min() > -0.49
    assert struct.unpack_from("<i", frames[-1], 24) == (200122,)
    assert emulator.finish()["devices"]["arm"]["abrupt_halts"] <= 1
    if reason:
        summary = json.loads((out / "summary.json").read_text())
        assert (runner.returncode, summary["ending"]) == (3, "safety_stop")
        assert reason in summary["reason"]
        assert len(list(Recording(out).ticks())) >= 50
