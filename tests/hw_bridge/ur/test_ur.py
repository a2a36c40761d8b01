"""The UR drivers, and ur-rtde by itself, against the emulated controller."""

import math
import signal
import struct
import subprocess
import sys
import time

import numpy as np
import pytest

from twinyard.assets.bricks.kinematics import ARM
from twinyard.core.errors import DeviceError
from twinyard.core.messages import ArmState, JointTarget, MagnetCommand, MagnetState
from twinyard.hw_bridge.driver_rig import bring_up
from twinyard.hw_bridge.emulator import Network
from twinyard.hw_bridge.ur.controller_model import ControllerModel
from twinyard.hw_bridge.ur.emulator import PORTS, UrArmEmulator, UrOutputEmulator
from twinyard.hw_bridge.ur.playhead import Playhead, Point
from twinyard.hw_bridge.ur.rtde_server import RtdeSession

HOME = np.array([0.5, -1.0, 1.2, -1.5, 0.3, 0.0])
slow = pytest.mark.slow


@pytest.fixture
def ur(bench):
    def reading(emulator):
        position = emulator.command(bench.clock()).position_rad if emulator else HOME
        wrench = {"force_n": np.array([1.0, 2, 3]), "torque_nm": np.array([4.0, 5, 6])}
        return ArmState(position_rad=position, **wrench, **bench.stamps())

    bench.arm = ARM
    return bench.serve(UrArmEmulator, "arm", reading)


def turn(driver, angle, seconds, during=lambda time_s: None, start=HOME):
    start_ns = time.monotonic_ns()
    for time_s in np.arange(0, seconds, 0.04).tolist():
        stamp_ns = start_ns + round(time_s * 1e9)
        time.sleep(max(0, stamp_ns - time.monotonic_ns()) / 1e9)
        point = JointTarget(position_rad=start + angle(time_s), velocity_rad_s=0, expires_ns=0)
        driver.write(point, stamp_ns)
        during(time_s)


def packet(kind, body=b""):
    return struct.pack(">H", 3 + len(body)) + kind + body


def test_a_stream_plays_to_its_end_under_a_watchdog_and_then_the_program_stops(bench, ur):
    emulator, entry = ur
    driver = bench.armed(entry, calibration={"joint_offsets_deg": [0, 90, 0, 0, 0, 0]})
    state = driver.read()[-1]
    assert state.position_rad == pytest.approx(HOME + np.eye(6)[1] * math.pi / 2)
    assert [*state.force_n, *state.torque_nm] == [1, 2, 3, 4, 5, 6]
    assert emulator.model._watchdog_s == pytest.approx(entry["watchdog_s"])
    rise = lambda t: 0.05 * (1 - math.cos(math.pi * min(t / 0.4, 1)))  # noqa: E731
    turn(driver, rise, 0.9, start=state.position_rad)
    driver.close()
    report = emulator.report()
    assert driver.fault is None and not report["program_running"]
    assert emulator.model.commanded == pytest.approx(HOME + 0.1, abs=1e-4)
    assert (report["commands_received"], report["protective_stops"]) == (driver.commands_sent, 0)


def test_until_it_is_armed_it_opens_no_control_link_and_sets_no_input(bench, ur):
    emulator, entry = ur
    driver = bench.driver(entry)
    bring_up(driver)
    for action, cure, reason in (
        (["estop"], ["reset"], "e-stop"),
        (["protective_stop"], ["reset"], "protective stop"),
        (["slider", "50"], ["slider", "100"], "slider is at 50%"),
    ):
        bench.call(emulator.actions[action[0]], *action[1:])
        driver._wait_for(lambda reason=reason: reason in "".join(driver.notes()), 2)
        with pytest.raises(DeviceError, match=reason):
            driver.check_ready()
        bench.call(emulator.actions[cure[0]], *cure[1:])
    bench.call(emulator.model.start_program)
    assert driver._wait_for(lambda: "a program is running" in "".join(driver.notes()), 2)
    driver.close()
    assert emulator.model.running
    assert not bench.received("arm.script") and not bench.received("arm.dashboard")
    assert {data[2:3] for data in bench.received("arm.rtde")} <= {b"V", b"v", b"O", b"S", b"P"}


@slow
@pytest.mark.parametrize(
    ("cause", "fault", "watchdog_stops"),
    [
        ("kill", "ur-rtde has crashed", 1),
        ("freeze", "protective stop|program was stopped|fallen silent", 1),  # As it wakes.
        ("cut", "fallen silent|stalled", 1),
        ("hang up", "link|program|crashed", None),
        ("garbage", ".", None),
        ("estop", "e-stop|program was stopped", 0),
        ("stop", "program was stopped", 0),
        ("slider", "slider is at 30%", 0),
        ("no more points", "stalled", 0),
    ],
)
def test_a_moving_arm_ends_at_rest_and_stays_so(
    bench, ur, eventually, cause, fault, watchdog_stops
):
    emulator, entry = ur
    driver = bench.armed(entry)
    causes = {
        "kill": driver.process.kill,
        "freeze": lambda: driver.process.send_signal(signal.SIGSTOP),
        "cut": lambda: bench.network.cut("arm"),
        "garbage": lambda: bench.call(bench.network.garble, "arm.rtde"),
        "hang up": lambda: bench.call(lambda: [each.close() for each in list(emulator._sessions)]),
        "estop": lambda: bench.call(emulator.actions["estop"]),
        "slider": lambda: bench.call(emulator.actions["slider"], "30"),
        "stop": lambda: bench.call(emulator.actions["stop"]),
    }
    if cause in causes:
        turn(driver, lambda t: 0.2 * t, 3.2, lambda t: round(t, 2) == 0.6 and causes[cause]())
    else:
        turn(driver, lambda t: 0.2 * t, 0.6)
    driver.process.send_signal(signal.SIGCONT)
    bench.network.mend("arm")
    if cause != "no more points":
        eventually(lambda: driver.fault)
        with pytest.raises(DeviceError, match=fault):
            raise DeviceError(driver.fault)
    driver.close()
    time.sleep(0.5)
    report = emulator.report()
    assert not emulator.model.velocity.any() and not report["program_running"]
    assert watchdog_stops in (None, report["watchdog_stops"])
    assert np.abs(emulator.model.commanded - HOME).max() < (0.5 if cause == "garbage" else 0.15)


def test_the_magnet_is_switched_only_when_asked_and_stays_on_after_the_end(bench, ur, eventually):
    off = MagnetState(on=False, **bench.stamps())
    magnet, entry = bench.serve(UrOutputEmulator, "magnet", lambda _: off)
    ur[0].outputs |= 0b10100  # Other equipment's.
    driver = bench.armed(entry)
    driver.write(MagnetCommand(on=False, expires_ns=0), 0)
    seen = []
    bench.keep_sending(
        driver,
        MagnetCommand(on=True, expires_ns=0),
        lambda: seen.extend(driver.read()) or (seen and seen[-1].on),
    )
    driver.close()
    assert magnet.report() == {"commands_received": 1, "on": True} and ur[0].outputs == 0b10101
    assert not seen[0].on and driver.commands_sent == 1 and driver.fault is None


CLIENT = """
import sys, time, os
from rtde_control import RTDEControlInterface
from rtde_io import RTDEIOInterface
from rtde_receive import RTDEReceiveInterface
host = sys.argv[1]
state, control = RTDEReceiveInterface(host), RTDEControlInterface(host)
outputs = RTDEIOInterface(host)
goal = [angle + 0.1 for angle in state.getActualQ()]
assert control.moveJ(goal, 1.0, 2.0) and outputs.setToolDigitalOut(1, True)
time.sleep(0.2)
assert max(abs(a - b) for a, b in zip(goal, state.getActualQ())) < 1e-6
assert state.getDigitalOutState(17) and state.getRobotMode() == 7
control.speedJ([0.1, 0, 0, 0, 0, 0], 2.0, 0.01)
time.sleep(0.1)
os._exit(0)
"""


@slow
def test_ur_rtde_alone_moves_it_and_with_no_watchdog_leaves_it_running(ur):
    emulator, entry = ur
    subprocess.run([sys.executable, "-c", CLIENT, entry["host"]], check=True, timeout=30)
    time.sleep(0.5)
    assert emulator.report()["program_running"] and emulator.model.velocity[0] == 0.1


def test_emulators_that_run_at_once_get_addresses_of_their_own(bench, ur):
    other = Network()
    assert other.reserve(PORTS) not in (ur[1]["host"], "0.0.0.0")
    bench.call(other.close)


def test_the_server_answers_literal_packets_however_they_are_split():
    taken = []
    session = RtdeSession(taken.append, lambda name: name == "input_int_register_5")
    asked = packet(b"V", b"\0\2") + packet(b"O", struct.pack(">d", 125) + b"timestamp,robot_mode,")
    asked += packet(b"I", b"input_int_register_0,") + packet(b"I", b"input_int_register_5")
    asked += packet(b"S") + packet(b"U", b"\1\xff\xff\xff\xfe")
    answers = b"".join(session.answer(bytes([byte])) for byte in asked)
    assert answers == b"\0\4V\1\0\x10O\1DOUBLE,INT32\0\x09I\1INT32\0\x0aI\0IN_USE\0\4S\1"
    assert taken == [{"input_int_register_0": -2}]
    streamed = session.stream(0, {"timestamp": [1.0], "robot_mode": [7]})
    assert streamed.hex() == "00105501" + "3ff0000000000000" + "00000007"


def test_bad_bytes_end_a_session_and_do_nothing_else(mutations):
    good = packet(b"O", struct.pack(">d", 125) + b"actual_q") + packet(b"S")
    good += packet(b"I", b"input_int_register_0") + packet(b"U", b"\1\0\0\0\0")
    refused = 0
    for data in mutations(good, 1500):
        session = RtdeSession(lambda inputs: None, lambda name: False)
        try:
            session.answer(data)
            session.stream(0, {})
        except ValueError:
            refused += 1
    assert refused > 100


def test_no_registers_take_the_model_past_its_top_speed():
    draws, model = np.random.default_rng(1), ControllerModel(HOME, np.full(6, 3.0))
    for _ in range(600):
        model.safety_mode = 1
        model.running or model.start_program()
        values = draws.normal(size=11) * 10.0 ** draws.choice([-1, 0, 2, 300], 11)
        values[draws.integers(11)] = draws.choice([0, 1, math.nan, math.inf])
        model.obey(int(draws.choice([0, 1, 9, 10, 11, 15, 35, 99])), values.tolist())
        for _ in range(5):
            model.cycle()
            assert np.all(np.abs(model.velocity) <= 3.3 + 1e-9)


def played(arrival_delay, seconds=3.0):
    """A ramp of 1 rad/s that ends at 1.6 s, and its playback's positions every 8 ms."""
    playhead, positions = Playhead([0.0], 0.12), []
    waiting = [(t + arrival_delay(t), t) for t in np.arange(0, seconds, 0.04).tolist()]
    for now_s in np.arange(0, seconds, 0.008).tolist():
        while waiting and waiting[0][0] <= now_s:
            stamp_s = waiting.pop(0)[1]
            playhead.add(Point(100 + stamp_s, [min(stamp_s, 1.6)]))
        positions.append(playhead.step(100 + now_s)[0])
    return np.array(positions), playhead


def test_points_that_come_up_to_60_ms_late_are_played_evenly_and_on_time():
    draws = np.random.default_rng(0)
    positions, _ = played(lambda t: draws.uniform(0, 0.05))
    expected = np.clip(np.arange(0, 3, 0.008) - 0.12, 0, 1.6)
    assert positions == pytest.approx(expected, abs=1e-3)


def test_after_a_gap_the_arm_resumes_from_where_it_paused_with_no_leap():
    positions, playhead = played(lambda t: max(0, 0.8 - t) if t > 0.5 else 0)
    speeds = np.diff(positions) / 0.008
    assert speeds.min() >= 0 and speeds.max() <= 1.02 + 1e-6 and speeds[80:100].min() < 0.05
    assert np.diff(speeds[50:]).max() <= 0.008 / 0.2 + 1e-6
    assert positions[-1] == 1.6 and playhead.behind_s < 0.01
