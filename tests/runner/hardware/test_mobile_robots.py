"""`bricks`, `dock` and `homing` through the real drivers and the emulators, in real time."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from twinyard.core.taught_folder import load_taught
from twinyard.runner.replay import replay

pytestmark = pytest.mark.slow
ONE_ROOM = ["--set", "controller.mission=route", "--set", "require.trial_error_px=null"]
ONE_ROOM += ["--set", "require.trial_feedback_pct=null"]
BODIES = {"bricks/one": "chassis", "dock": "ohmni", "homing/approach": "drone"}

# Stands in for ssh: it runs the command here, and carries its pipes until it is frozen.
SSH = """#!{python}
import os, subprocess, sys, threading
open(sys.argv[0] + ".pid", "w").write(str(os.getpid()))
command = " ".join(sys.argv[sys.argv.index("--") + 2 :])
guard = subprocess.Popen(command, shell=True, stdin=-1, stdout=-1, bufsize=0)
def carry(source, sink):
    while data := os.read(source, 65536):
        sink.write(data)
        sink.flush()
    sink.close()
threading.Thread(target=carry, args=(0, guard.stdin), daemon=True).start()
carry(guard.stdout.fileno(), sys.stdout.buffer)
os._exit(0)
"""


@pytest.fixture
def over_ssh(tmp_path, monkeypatch):
    """Moves an emulator's guard behind the stand-in, and returns the file that gets its pid."""
    (tmp_path / "ssh").write_text(SSH.format(python=sys.executable))
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def move(twin, python=sys.executable):
        with twin.rig.open("a") as rig:
            print(f"guard: {{ssh: 127.0.0.1, python: {python}}}", file=rig)
        return tmp_path / "ssh.pid"

    return move


def guard_of(runner):
    children = Path(f"/proc/{runner.pid}/task/{runner.pid}/children").read_text().split()
    (pid,) = (x for x in children if b"safety.process" in Path(f"/proc/{x}/cmdline").read_bytes())
    return int(pid)


@pytest.mark.parametrize(
    ("scenario", "options", "success"),
    [
        ("bricks/one", [], "bricks_placed"),
        ("dock", [], "docked"),
        ("homing", ["--set", "world.start.edges_from_goal=1"], "arrived"),
    ],
)
def test_the_mission_passes_and_replays(emulate, launch, tmp_path, scenario, options, success):
    twin = emulate(scenario, *options)
    runner = launch(scenario, twin, "--arm", "--set", "record.frame_rate_hz=all", *options)
    summary, truth = json.loads(runner.communicate()[0]), twin.finish()
    assert (runner.returncode, summary["ending"]) == (0, "finished"), summary["reason"]
    assert truth["metrics"][success] == 1 and truth["metrics"]["collisions"] == 0
    assert summary["commands_sent"] == truth["commands_received"]
    replayed = replay(tmp_path / "run")
    assert replayed.passed and replayed.frames > 30


@pytest.mark.parametrize("scenario", BODIES)
def test_a_shadow_run_sends_nothing_that_moves(emulate, launch, scenario):
    twin = emulate(scenario, "--ros", "2", "--tcp")
    runner = launch(scenario, twin, "--set", "timeout_s=2")
    assert json.loads(runner.communicate()[0])["commands_sent"] == 0 and runner.returncode == 0
    truth = twin.finish()
    assert truth["commands_received"] == 0 and not twin.received("arm.script")


def test_a_camera_that_lacks_depth_is_refused_before_any_link_opens(emulate, twinyard):
    twin = emulate("bricks/one")
    twin.rig.write_text(twin.rig.read_text().replace("depth_topic:", "# depth_topic:", 1))
    done = twinyard("run", "bricks/one", "--hardware", twin.rig, "--arm")
    assert done.returncode == 2 and "needs depth from the rig's wrist_camera" in done.stderr
    assert not twin.log()


def test_an_ohmni_behind_tcp_is_not_armed(emulate, twinyard):
    twin = emulate("dock", "--tcp")
    done = twinyard("run", "dock", "--hardware", twin.rig, "--arm")
    assert done.returncode == 3 and "refused to arm: base: TCP is a network link" in done.stderr
    assert twin.finish()["commands_received"] == 0


@pytest.mark.parametrize("scenario", BODIES)
@pytest.mark.parametrize("cause", ["ctrl-c", "kill", "stall", "kill guard", "stall guard"])
def test_a_moving_robot_ends_safe(emulate, launch, scenario, cause):
    options, body = ONE_ROOM if "homing" in scenario else [], BODIES[scenario]
    twin = emulate(scenario, *options)
    runner = launch(scenario, twin, "--arm", *options)
    twin.wait_until(
        lambda: twin.speed(body) > 0.1 and (body != "drone" or twin.height(body) > 0.7), runner
    )
    victim, since = guard_of(runner) if "guard" in cause else runner.pid, len(twin.path(body))
    number = {"ctrl-c": signal.SIGINT, "kill": signal.SIGKILL, "stall": signal.SIGSTOP}
    os.kill(victim, number[cause.split()[0]])
    try:
        time.sleep(1.0)
        twin.wait_until(
            lambda: twin.speed(body) < 1e-3 and (body != "drone" or twin.height(body) < 0.15)
        )
        resting = len(twin.path(body))
    finally:
        if "stall" in cause:
            os.kill(victim, signal.SIGCONT)
    assert runner.wait(40) == (-signal.SIGKILL if cause == "kill" else 3)
    time.sleep(1.0)
    path, truth = twin.path(body), twin.finish()
    assert np.linalg.norm(path[-1, :2] - path[since, :2]) < (0.25 if body == "ohmni" else 1.0)
    assert (
        np.ptp(path[resting:, :2], axis=0).max() < 0.005
        and path[resting:, 2].max() < path[resting, 2] + 0.01
    )
    assert truth["metrics"]["collisions"] == 0
    if body == "drone":
        assert path[since + 18, 2] > 0.6  # It hovered first.
        assert truth["devices"]["drone"].items() >= {"phase": "landed", "emergencies": 0}.items()
    elif body == "chassis":
        assert not truth["devices"]["arm"]["program_running"]
        assert truth["devices"]["base"]["watchdog_stops"] == ("guard" in cause)


def test_a_brick_stays_on_the_magnet_through_a_lost_link(emulate, launch, twinyard):
    twin = emulate("bricks/one")
    runner = launch("bricks/one", twin, "--arm")
    twin.wait_until(twin.truths)
    bricks = [name for name in twin.truths()[-1] if name.startswith("brick")]
    heights = lambda: np.array([twin.truths()[-1][name][2] for name in bricks])  # noqa: E731
    piled = heights()
    twin.wait_until(lambda: (heights() - piled).max() > 0.15, runner)
    twin.act("arm cut")
    assert runner.wait(30) == 3
    twin.act("arm mend")
    twin.act("arm reset")
    again = twinyard("run", "bricks/one", "--hardware", twin.rig, "--arm", "--json")
    assert again.returncode in (1, 3) and (heights() - piled).max() > 0.15
    devices = twin.finish()["devices"]
    assert devices["magnet"] == {"commands_received": 1, "on": True}
    assert devices["arm"]["watchdog_stops"] == 1


def test_a_drone_that_loses_its_navdata_is_landed_blind(emulate, launch):
    twin = emulate("homing/approach", *ONE_ROOM)
    runner = launch("homing/approach", twin, "--arm", *ONE_ROOM)
    twin.wait_until(lambda: twin.height("drone") > 0.7, runner)
    twin.act("drone.navdata cut")
    summary = json.loads(runner.communicate()[0])
    assert runner.returncode == 3 and "drone: no fresh reading" in summary["reason"]
    assert twin.finish()["devices"]["drone"]["phase"] == "landed"


def test_with_the_guard_on_the_robot_it_is_checked_and_docks(emulate, launch, over_ssh, twinyard):
    twin = emulate("dock")
    over_ssh(twin)
    checks = json.loads(twinyard("doctor", "--hardware", twin.rig, "--json").stdout)["checks"]
    assert checks[0]["rate_hz"] == pytest.approx(20, rel=0.2)
    runner = launch("dock", twin, "--arm")
    assert json.loads(runner.communicate()[0])["ending"] == "finished"
    assert twin.finish()["metrics"]["docked"]


def test_the_guard_on_the_robot_stops_it_when_the_network_falls_silent(emulate, launch, over_ssh):
    twin = emulate("dock")
    pid_file, runner = over_ssh(twin), launch("dock", twin, "--arm")
    twin.wait_until(lambda: twin.speed("ohmni") > 0.15, runner)
    ssh, place = int(pid_file.read_text()), twin.path("ohmni")[-1]
    os.kill(ssh, signal.SIGSTOP)
    try:
        time.sleep(2.0)
        assert twin.speed("ohmni") < 2e-3 and np.linalg.norm(twin.path("ohmni")[-1] - place) < 0.2
    finally:
        os.kill(ssh, signal.SIGCONT)
    assert "gave no command in time" in json.loads(runner.communicate()[0])["reason"]
    assert runner.returncode == 3 and not twin.finish()["devices"]["base"]["driving"]


def test_a_robot_without_twinyard_is_named(emulate, over_ssh, twinyard):
    twin = emulate("dock")
    over_ssh(twin, python="/no/python")
    done = twinyard("run", "dock", "--hardware", twin.rig, "--arm")
    assert done.returncode == 3 and "/no/python there has Twinyard" in done.stderr


def test_a_map_is_taught_by_a_flight_and_then_flown(emulate, launch, twinyard, tmp_path):
    twin = emulate("homing/approach", *ONE_ROOM)
    twin.rig.write_text(twin.rig.read_text().replace("rig.taught", str(tmp_path / "map")))
    untaught = twinyard("run", "homing", "--hardware", twin.rig, "--arm")
    assert untaught.returncode == 3 and "nothing has been taught" in untaught.stderr
    teach = "teach", "homing/approach", "--hardware", twin.rig
    assert "needs --arm" in twinyard(*teach).stderr
    slip = twinyard(*teach, "--arm", input="takeoff\nturn 180deg\nforward 4.4\n")
    assert slip.returncode == 2 and np.ptp(twin.path("drone")[:, :2], axis=0).max() < 0.4
    orders = "takeoff\nup 0.4\nforward 0.4\nmark alpha\nback 0.5\n"
    assert twinyard(*teach, "--arm", input=orders).returncode == 0
    assert list(load_taught(tmp_path / "map").route_map.landmarks) == ["alpha"]
    runner = launch("homing/approach", twin, "--arm", *ONE_ROOM)
    assert json.loads(runner.communicate()[0])["ending"] == "finished"
    assert twin.finish()["metrics"]["collisions"] == 0


def test_ctrl_c_lands_a_teaching_flight_and_keeps_what_was_marked(emulate, tmp_path):
    twin = emulate("homing/approach", *ONE_ROOM)
    options = ["--hardware", str(twin.rig), "--arm", "--out", str(tmp_path / "map")]
    command = [sys.executable, "-m", "twinyard.runner", "teach", "homing/approach", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        print("takeoff\nup 0.4\nforward 0.4\nmark alpha", file=run.stdin, flush=True)
        next(line for line in run.stderr if line.startswith("marked alpha"))
        run.send_signal(signal.SIGINT)
        assert "what had been marked is stored" in run.stderr.read() and run.wait() == 3
    assert list(load_taught(tmp_path / "map").route_map.landmarks) == ["alpha"]
    assert twin.finish()["devices"]["drone"]["phase"] == "landed"
