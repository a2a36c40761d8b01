"""The MAVLink drivers, and MAVSDK, against the emulator in another process, in real time."""

import json
import time
from collections import defaultdict
from contextlib import closing

import numpy as np
import pytest

from twinyard.core.messages import AttitudeTarget, HoldPosition
from twinyard.hw_bridge.rig_file import load_rig
from twinyard.runner.assembly import simulated
from twinyard.runner.hardware.assembly import on_rig
from twinyard.scenarios.loader import load

pytestmark = pytest.mark.slow
FIRMWARES = pytest.mark.parametrize("firmware", ["px4", "ardupilot"])
SET_ATTITUDE, SET_POSITION, COMMAND = 82, 84, 76


def ids(twin):
    return [frame[7] for frame in twin.received("autopilot.mavlink")]


def commands(twin):
    frames = twin.received("autopilot.mavlink")
    return [int.from_bytes(frame[38:40], "little") for frame in frames if frame[7] == COMMAND]


def setpoints(twin):
    return [each for each in ids(twin) if each in (SET_ATTITUDE, SET_POSITION)]


@FIRMWARES
def test_the_mission_ends_with_the_load_over_the_h(emulate, launch, firmware, tmp_path):
    twin = emulate("payload", "--firmware", firmware, "--truth", tmp_path / "truth.jsonl")
    runner = launch("payload", twin, "--arm")
    summary, truth = json.loads(runner.communicate()[0]), twin.finish()
    assert (runner.returncode, summary["ending"]) == (0, "finished")
    assert summary["commands_sent"] == truth["commands_received"]
    end_s = max(x["time_s"] for x in twin.log() if x.get("hex", "")[14:16] == f"{SET_ATTITUDE:x}")
    rows = map(json.loads, (tmp_path / "truth.jsonl").read_text().splitlines())
    hover = np.array([row["payload"][:2] for row in rows if end_s - 5 < row["time_s"] <= end_s])
    errors = np.linalg.norm(hover - load("payload").draw().world.target_m, axis=1)
    assert np.sqrt(np.mean(errors**2)) < 0.05
    autopilot = truth["devices"]["autopilot"]
    assert (autopilot["mode"], autopilot["armed"], autopilot["failsafes"]) == ("hold", True, 0)


def test_a_shadow_run_sends_nothing_that_moves(emulate, launch):
    twin = emulate("payload", "--firmware", "ardupilot")
    runner = launch("payload", twin, "--set", "timeout_s=2")
    assert json.loads(runner.communicate()[0])["commands_sent"] == 0 and runner.returncode == 0
    assert set(ids(twin)) == {0, COMMAND} and set(commands(twin)) == {511}


def test_a_camera_dropout_holds_and_resumes_and_then_the_pilot_ends_the_run(emulate, launch):
    twin = emulate("payload")
    runner = launch("payload", twin, "--arm")
    twin.wait_until(lambda: setpoints(twin).count(SET_ATTITUDE) > 60)
    twin.act("down_camera freeze")
    twin.wait_until(lambda: setpoints(twin)[-4:] == [SET_POSITION] * 4)
    twin.act("down_camera thaw")
    twin.wait_until(lambda: setpoints(twin)[-30:] == [SET_ATTITUDE] * 30)
    twin.act("autopilot mode position")
    summary = json.loads(runner.communicate()[0])
    assert runner.returncode == 3 and "chose Position" in summary["reason"]
    assert commands(twin).count(176) == 1
    assert twin.finish()["devices"]["autopilot"]["mode"] == "position"


def test_a_killed_runner_leaves_it_landing_if_the_rig_says_so(emulate, launch):
    twin = emulate("payload/step", "--firmware", "ardupilot")
    twin.rig.write_text(twin.rig.read_text().replace("firmware:", "after_run: land\n    firmware:"))
    runner = launch("payload/step", twin, "--arm")
    twin.wait_until(lambda: setpoints(twin).count(SET_ATTITUDE) > 60)
    runner.kill()
    twin.wait_until(lambda: commands(twin).count(176) == 2)
    autopilot = twin.finish()["devices"]["autopilot"]
    assert (autopilot["mode"], autopilot["armed"]) == ("land", True) and 400 not in commands(twin)


@pytest.mark.parametrize("backend", ["simulated", "px4", "ardupilot"])
def test_the_contract_of_an_aircraft(emulate, backend):
    template = load("payload/step", ["world.payload_kg=0.3"])
    scenario = template.draw()
    wiring = template.task.wire(scenario)
    if backend == "simulated":
        rig = simulated(scenario, wiring).rig
    else:
        twin = emulate("payload/step", "--firmware", backend, "--set", "world.payload_kg=0.3")
        rig = on_rig(load_rig(twin.rig), scenario, wiring, arm=True).rig
    angles = {"roll_rad": -0.05, "pitch_rad": 0.1, "yaw_rad": 0.0}
    lean = AttitudeTarget(expires_ns=10**12, thrust=1.05, **angles)
    seen = defaultdict(list)
    with closing(rig):
        for period in range(1, 300):
            for name, readings in rig.read().items():
                seen[name] += readings
            rig.write({"autopilot": lean if 30 <= period < 66 else HoldPosition(expires_ns=10**12)})
            rig.advance(period * wiring.period_ns)
    assert len(seen["autopilot"]) > 270 and len(seen["swing_sensor"]) > 270
    assert seen["autopilot"][0].position_m[2] == pytest.approx(3, abs=0.05)
    flight = next(each for each in seen["autopilot"] if each.captured_ns > 1.05e9)
    swing = next(each for each in seen["swing_sensor"] if each.captured_ns > 0.75e9)
    assert flight.attitude_rad[:2] == pytest.approx([-0.05, 0.1], abs=0.015)
    assert flight.velocity_m_s == pytest.approx([0.47, 0.23, 0.2], abs=0.13)
    assert swing.angles_rad == pytest.approx([0.04, -0.08], abs=0.025)  # It still hangs down.
    assert np.linalg.norm(seen["autopilot"][-1].velocity_m_s) < 0.2


@FIRMWARES
def test_mavsdk_lands_it_arms_it_and_flies_it(emulate, firmware, tmp_path):
    from mavsdk import ComponentType, Configuration, Mavsdk, MavsdkError
    from mavsdk.plugins.action import Action
    from mavsdk.plugins.offboard import Attitude, Offboard, VelocityNedYaw
    from mavsdk.plugins.telemetry import Telemetry

    def true_place():
        return np.array(json.loads(truth.read_text().split("\n")[-2])["quadrotor"])

    truth = tmp_path / "truth.jsonl"
    twin = emulate("payload/step", "--firmware", firmware, "--truth", truth)
    entry = load_rig(twin.rig).devices["autopilot"]
    with Mavsdk(Configuration.create_with_component_type(ComponentType.GROUND_STATION)) as sdk:
        sdk.add_any_connection(entry.address)
        system = sdk.first_autopilot(10.0)
        action, offboard, telemetry = Action(system), Offboard(system), Telemetry(system)
        telemetry.set_rate_position_velocity_ned(30.0)
        telemetry.set_rate_attitude_euler(30.0)
        twin.wait_until(telemetry.armed)
        with pytest.raises(MavsdkError):
            action.disarm()
        action.land()
        twin.wait_until(lambda: not telemetry.armed())
        assert true_place()[2] < 0.4
        action.arm()
        action.takeoff()
        twin.wait_until(lambda: true_place()[2] > 1.9)
        offboard.set_velocity_ned(VelocityNedYaw(0.0, 0.0, 0.0, 0.0))
        offboard.start()
        time.sleep(2.0)
        start, reported = true_place(), telemetry.position_velocity_ned().position
        offboard.set_attitude(Attitude(5.0, -8.0, 0.0, entry.calibration.hover_thrust))
        twin.wait_until(lambda: true_place()[0] > start[0] + 1.0)  # Nose down is north.
        assert true_place()[1] < start[1] - 0.3  # Right side down is east, the twin's -y.
        seen, now = telemetry.attitude_euler(), telemetry.position_velocity_ned().position
        assert (seen.roll_deg, seen.pitch_deg) == pytest.approx((5, -8), abs=1.5)
        assert now.north_m > reported.north_m + 0.5 and now.east_m > reported.east_m + 0.2
        offboard.stop()
    assert twin.finish()["devices"]["autopilot"]["armed"]
