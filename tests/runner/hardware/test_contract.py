"""What a controller may rely on, of a simulated device and of a driver with its emulator alike."""

import math
from collections import defaultdict

import numpy as np
import pytest

from twinyard.core.clock import to_ns, to_s
from twinyard.core.messages import GUARD, GripperCommand, JointTarget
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
