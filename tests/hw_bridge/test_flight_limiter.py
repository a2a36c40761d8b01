import math

import numpy as np
import pytest

from twinyard.core.clock import to_ns
from twinyard.core.messages import AttitudeTarget, FlightState, GripperCommand, HoldPosition
from twinyard.hw_bridge.safety.flight_limiter import FlightLimiter
from twinyard.hw_bridge.safety.limiter import GuardedDevice, Violation
from twinyard.hw_bridge.safety.limits import Limits


def limiter(position=(0, 0, 3), velocity=(0, 0, 0), **limits):
    device = GuardedDevice(kind="autopilot", rate_hz=60, latency_s=0, limits=Limits(**limits))
    made = FlightLimiter(device, to_ns(1 / 60))
    made.observe(
        FlightState(
            captured_ns=0,
            delivered_ns=0,
            position_m=np.array(position, float),
            velocity_m_s=np.array(velocity, float),
            attitude_rad=np.zeros(3),
        )
    )
    return made


def target(roll=0.1, pitch=0.0, yaw=0.0, thrust=1.0, life_s=1e3):
    angles = {"roll_rad": roll, "pitch_rad": pitch, "yaw_rad": yaw}
    return AttitudeTarget(expires_ns=to_ns(life_s), thrust=thrust, **angles)


def test_a_modest_command_passes_untouched():
    command = target()
    assert limiter().run(command, 0) is command


def test_no_command_can_overturn_it_or_cut_its_motors():
    for roll, pitch, yaw, thrust in np.random.default_rng(0).normal(0, 3, (500, 4)).tolist():
        sent = limiter(tilt_deg=20).run(target(roll, pitch, yaw, thrust), 0)
        upright = math.cos(sent.roll_rad) * math.cos(sent.pitch_rad)
        assert upright >= math.cos(math.radians(20)) - 1e-12 and 0.5 <= sent.thrust <= 1.7
        assert math.atan2(sent.roll_rad, sent.pitch_rad) == pytest.approx(math.atan2(roll, pitch))


@pytest.mark.parametrize(
    ("state", "command", "message"),
    [
        ({}, target(thrust=math.nan), "not finite"),
        ({}, target(roll=math.inf, yaw=-math.inf), "not finite"),
        ({}, GripperCommand(close=True, expires_ns=1), "takes an AttitudeTarget"),
        ({"workspace_max_m": (9.0, 9.0, 2.0)}, target(), "outside its workspace"),
        ({"position": (math.nan, 0, 3)}, target(), "outside its workspace"),
        ({"velocity": (2, 2, -2)}, target(), "faster than 3 m/s"),
    ],
)
def test_what_cannot_be_made_safe_is_a_violation(state, command, message):
    with pytest.raises(Violation, match=message):
        limiter(**state).run(command, 0)


@pytest.mark.parametrize(("life_s", "kept_s"), [(0.1, 0.1), (1e3, 0.25)])
def test_a_tilt_that_is_not_renewed_becomes_a_hold(life_s, kept_s):
    flight, command = limiter(), target(life_s=life_s)
    flight.run(command, 0)
    assert flight.run(None, to_ns(kept_s)) is command
    assert isinstance(flight.run(None, to_ns(kept_s) + 1), HoldPosition) and flight.at_rest


def test_a_hold_hands_back_once_and_can_resume():
    flight, command = limiter(), target()
    assert flight.stop(0) is None  # It was never ours.
    flight.run(command, 0)
    assert not flight.at_rest and isinstance(flight.hold(command, 1), HoldPosition)
    assert flight.hold(command, 2) is None and flight.run(None, 3) is None
    assert flight.run(command, 4) is command


def test_holds_that_keep_coming_end_the_run():
    flight = limiter()
    for time_s in (0, 2, 4, 6, 8, 10, 12):
        flight.run(target(), to_ns(time_s))
        flight.hold(None, to_ns(time_s))
        flight.hold(None, to_ns(time_s + 0.1))  # The same hold, going on.
    flight.run(target(), to_ns(13))
    with pytest.raises(Violation, match="held 4 times in 5 s"):
        flight.hold(None, to_ns(13))
    assert isinstance(flight.stop(to_ns(13)), HoldPosition)
