"""What a controller may rely on, of a simulated device and of a driver with its emulator alike."""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from twinyard.core.clock import to_ns, to_s
from twinyard.core.messages import (
    GUARD,
    BaseVelocity,
    GripperCommand,
    HoldPosition,
    JointTarget,
    MagnetCommand,
    TakeOff,
    TiltTarget,
)
from twinyard.hw_bridge.rig_file import load_rig
from twinyard.runner.assembly import simulated
from twinyard.runner.hardware.assembly import on_rig
from twinyard.scenarios.loader import load

pytestmark = pytest.mark.parametrize(
    "backend", ["simulated", pytest.param("emulated", marks=pytest.mark.slow)]
)
FOREVER = 10**12


class Session:
    def __init__(self, parts, period_ns):
        self.parts, self._period_ns = parts, period_ns
        self.seen = defaultdict(list)

    def run(self, seconds, commands=lambda time_s: {}, cameras=()):
        rig, start_ns = self.parts.rig, self.parts.rig.now_ns
        for elapsed_ns in range(0, to_ns(seconds), self._period_ns):
            for name, readings in rig.read().items():
                assert all(r.captured_ns <= r.delivered_ns <= rig.now_ns for r in readings)
                self.seen[name] += readings
            if self.seen[GUARD][-1].mode == "stopped":
                return
            rig.watch(set(cameras))
            rig.write(commands(to_s(elapsed_ns)))
            rig.advance(start_ns + elapsed_ns + self._period_ns)

    @property
    def angle(self):
        return self.seen["arm"][-1].position_rad


@pytest.fixture
def start(backend, emulate):
    opened = []

    def begin(name):
        template = load(name)
        scenario = template.draw()
        wiring = template.task.wire(scenario)
        if backend == "simulated":
            opened.append(simulated(scenario, wiring))
        else:
            opened.append(on_rig(load_rig(emulate(name).rig), scenario, wiring, arm=True))
        session = Session(opened[-1], wiring.period_ns)
        session.run(0.2)
        return session

    yield begin
    for parts in opened:
        parts.rig.close()
        parts.rig.close()


def turn(origin, angle, speed):
    """Commands that take the first joint along `angle(t)`."""
    first = np.eye(len(origin))[0]
    return lambda t: {
        "arm": JointTarget(
            position_rad=origin + first * angle(t),
            velocity_rad_s=first * speed(t),
            expires_ns=FOREVER,
        )
    }


def test_readings_come_in_order_at_their_rate_and_frames_only_while_watched(start, turntable):
    session = start(turntable)
    assert not session.seen["camera"]
    session.run(1.5, cameras={"camera"})
    for name, rate_hz in (("arm", 40), ("camera", 20)):
        gaps_s = np.diff([reading.captured_ns for reading in session.seen[name]]) / 1e9
        assert gaps_s.min() > 0 and 1 / gaps_s.mean() == pytest.approx(rate_hz, rel=0.15)
    frame = session.seen["camera"][-1].rgb
    assert (frame.shape, frame.dtype) == ((16, 64, 3), np.uint8)
    assert frame[..., 0].max() > 1.5 * frame[..., 2].max()  # The lamp is red.
    session.run(0.3)
    frames = len(session.seen["camera"])
    session.run(0.5)
    assert len(session.seen["camera"]) == frames


def test_the_arm_follows_a_stream_a_little_late_and_holds_its_end(start, turntable):
    session = start(turntable)
    origin, start_ns = session.angle, session.parts.rig.now_ns
    swing = turn(
        origin,
        lambda t: 0.1 * (1 - math.cos(math.pi * min(t, 1))),
        lambda t: 0.1 * math.pi * math.sin(math.pi * min(t, 1)),
    )
    session.run(1.1, swing)
    session.run(0.6)
    halfway = next(s for s in session.seen["arm"] if s.position_rad[0] > origin[0] + 0.1)
    assert 0.5 < to_s(halfway.captured_ns - start_ns) < 0.85
    assert session.angle == pytest.approx(origin + 0.2, abs=1e-4)


def test_the_arm_comes_to_rest_when_commands_cease(start, turntable):
    session = start(turntable)
    session.run(0.5, turn(session.angle, lambda t: t * t, lambda t: 2 * t))
    session.run(0.8)
    assert np.ptp([state.position_rad for state in session.seen["arm"][-8:]]) < 1e-4
    assert session.angle[0] == pytest.approx(0.48**2 + 0.94**2 / 24, abs=0.015)


def test_a_requested_stop_is_final(start, turntable):
    session = start(turntable)
    session.parts.request_stop("the stop button")
    session.run(2.0, turn(session.angle, lambda t: t * t, lambda t: 2 * t))
    status = session.seen[GUARD][-1]
    assert (status.mode, status.reason) == ("stopped", "the stop button")
    assert abs(session.angle[0]) < 1e-3


def test_jaws_that_close_on_nothing_report_no_grip(start):
    session = start("refuel")
    session.run(1.5, lambda t: {"gripper": GripperCommand(close=True, expires_ns=FOREVER)})
    states = session.seen["gripper"]
    assert len(states) > 30
    assert not states[-1].gripped and not any(state.overloaded for state in states)


def moved(before, after):
    """Forward, left and the turn, from one odometry reading to another."""
    step = complex(*(after.position_m - before.position_m)) * np.exp(-1j * before.yaw_rad)
    return step.real, step.imag, math.remainder(after.yaw_rad - before.yaw_rad, math.tau)


@pytest.mark.parametrize(("task", "left_m_s"), [("bricks/one", -0.1), ("dock", 0.0)])
def test_a_base_drives_an_arc_and_comes_to_rest_when_commands_cease(start, task, left_m_s):
    session = start(task)
    session.run(0.3)
    arc = BaseVelocity(forward_m_s=0.15, left_m_s=left_m_s, turn_rad_s=0.3, expires_ns=FOREVER)
    session.run(1.75, lambda t: {"base": arc})
    odometry = session.seen["base"]
    cruise = np.mean([[*each.velocity_m_s, each.turn_rad_s] for each in odometry[-12:]], axis=0)
    assert cruise == pytest.approx([0.15, left_m_s, 0.3], abs=0.03)
    session.run(1.3)
    assert moved(odometry[-5], odometry[-1]) == pytest.approx((0, 0, 0), abs=2e-3)
    chord = complex(0.15, left_m_s) * (np.exp(0.6j) - 1) / 0.3j  # It stood for 0.25 s more.
    assert moved(odometry[0], odometry[-1]) == pytest.approx(
        (chord.real, chord.imag, 0.6), abs=0.06
    )
    if task == "dock":
        assert not session.seen["battery"][-1].charging and session.seen["battery"][-1].charge > 0
    else:
        turns = [each.turn_rad_s[2] for each in session.seen["imu"]]
        assert np.percentile(turns, 80) == pytest.approx(0.3, abs=0.05)
        assert session.seen["imu"][-1].acceleration_m_s2[2] == pytest.approx(9.81, abs=0.5)


def test_a_ur5_follows_a_stream_its_cameras_give_depth_and_a_stop_leaves_the_magnet_on(start):
    session = start("bricks/one")
    origin, on = session.angle, {"magnet": MagnetCommand(on=True, expires_ns=FOREVER)}
    swing = turn(
        origin,
        lambda t: 0.1 * (1 - math.cos(math.pi * min(t, 1))),
        lambda t: 0.1 * math.pi * math.sin(math.pi * min(t, 1)),
    )
    session.run(1.8, lambda t: swing(t) | on, cameras={"wrist_camera"})
    assert session.angle == pytest.approx(origin + 0.2 * np.eye(6)[0], abs=1e-3)
    assert np.isfinite(session.seen["arm"][-1].force_n).all() and not session.seen["front_camera"]
    frame = session.seen["wrist_camera"][-1]
    assert (frame.depth_m.shape, frame.depth_m.dtype) == (frame.rgb.shape[:2], np.float32)
    assert frame.depth_m.min() == 0 and 0.5 < np.median(frame.depth_m[frame.depth_m > 0]) < 8
    session.parts.request_stop("the stop button")
    session.run(2.0, lambda t: {"magnet": MagnetCommand(on=False, expires_ns=FOREVER)} if t else on)
    assert session.seen[GUARD][-1].mode == "stopped"
    assert not session.seen["magnet"][0].on and session.seen["magnet"][-1].on


def test_a_drone_takes_off_follows_a_tilt_and_is_landed_by_a_stop(start):
    session = start("homing/approach")
    states = session.seen["drone"]
    while not states or states[-1].phase != "flying":
        session.run(0.2, lambda t: {"drone": TakeOff(expires_ns=FOREVER)})
        assert session.parts.rig.now_ns < to_ns(8)
    lean = TiltTarget(
        roll_rad=0.03, pitch_rad=-0.05, climb_m_s=0.3, turn_rad_s=0, expires_ns=FOREVER
    )
    session.run(1.5, lambda t: {"drone": lean})
    assert states[-1].attitude_rad[:2] == pytest.approx([0.03, -0.05], abs=0.02)
    assert np.sign(states[-1].velocity_m_s).tolist() == [-1, -1, 1]
    yaw_rad, spin = states[-1].attitude_rad[2], replace(lean, roll_rad=0, pitch_rad=0, turn_rad_s=1)
    session.run(0.5, lambda t: {"drone": spin})
    session.run(0.5, lambda t: {"drone": HoldPosition(expires_ns=FOREVER)})
    assert math.remainder(states[-1].attitude_rad[2] - yaw_rad, math.tau) == pytest.approx(
        0.5, abs=0.15
    )
    session.parts.request_stop("the stop button")
    stop_ns = session.parts.rig.now_ns
    session.run(15.0, lambda t: {"drone": lean})
    landing = next(each for each in states if each.phase == "landing")
    assert landing.captured_ns - stop_ns > to_ns(1) and np.hypot(*landing.velocity_m_s[:2]) < 0.25
    assert (states[-1].phase, session.seen[GUARD][-1].mode) == ("landed", "stopped")
