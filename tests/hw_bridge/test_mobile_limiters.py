import math

import numpy as np
import pytest

from twinyard.core.clock import to_ns
from twinyard.core.messages import (
    BaseVelocity,
    DroneState,
    HoldPosition,
    Land,
    MagnetCommand,
    MagnetState,
    TakeOff,
    TiltTarget,
)
from twinyard.hw_bridge.safety.guard import LIMITERS
from twinyard.hw_bridge.safety.limiter import GuardedDevice, Violation
from twinyard.hw_bridge.safety.limits import Limits

DT = 0.02
PERIOD, NEVER = to_ns(DT), to_ns(1e6)


def limiter(kind, **limits):
    device = GuardedDevice(kind=kind, rate_hz=50, latency_s=0, limits=Limits(**limits))
    return LIMITERS[kind](device, PERIOD)


def drive(forward=0.0, left=0.0, turn=0.0):
    return BaseVelocity(forward_m_s=forward, left_m_s=left, turn_rad_s=turn, expires_ns=NEVER)


def speeds(command):
    return np.array([command.forward_m_s, command.left_m_s, command.turn_rad_s])


def test_a_base_ramping_at_exactly_its_limit_is_left_alone():
    base = limiter("base", acceleration_m_s2=0.6)
    for step in range(1, 100):
        command = drive(0.6 * DT * step)
        assert base.run(command, step * PERIOD) is command


def test_no_stream_of_commands_takes_a_base_past_its_limits():
    base = limiter("base", speed_scale=0.5, sideways_m_s=0.4, acceleration_m_s2=2)
    draws, before = np.random.default_rng(0), np.zeros(3)
    for step in range(4000):
        if step % 50 == 0:
            command = drive(*(draws.normal(size=3) * 10.0 ** draws.integers(-2, 300)).tolist())
        act = base.hold if step % 700 > 650 else base.run
        now = speeds(act(command, step * PERIOD))
        used = [
            math.hypot(*now[:2]) / 0.75,
            abs(now[1]) / 0.2,
            abs(now[2]) / (math.pi / 2),
            math.hypot(*(now - before)[:2]) / (2 * DT),
            abs(now[2] - before[2]) / (math.pi * DT),
        ]
        assert max(used) <= 1 + 1e-6
        before = now


def test_a_base_brakes_along_its_arc_in_the_least_time_and_is_then_kept_at_rest():
    base = limiter("base")
    assert base.stop(0) is None  # It was never ours.
    for _ in range(100):
        base.run(drive(0.8, 0.6, 0.5), 0)
    ramp = [speeds(base.stop(0)) for _ in range(51)]
    assert np.allclose(np.cross(ramp, [0.8, 0.6, 0.5]), 0)
    assert ramp[48].any() and not ramp[49].any() and not ramp[50].any() and base.at_rest


def test_a_speed_that_is_not_renewed_is_braked():
    base, command = limiter("base"), drive(0.01)
    base.run(command, 0)
    assert base.run(None, to_ns(0.25)) is command
    assert not speeds(base.run(None, to_ns(0.26))).any()


def state(phase="flying", height=1.0, velocity=(0, 0, 0), at_ns=0):
    return DroneState(
        captured_ns=at_ns,
        delivered_ns=at_ns,
        phase=phase,
        attitude_rad=np.zeros(3),
        height_m=height,
        velocity_m_s=np.array(velocity, float),
        charge=1.0,
    )


def tilt(roll=0.0, pitch=0.1, climb=0.0, turn=0.0):
    return TiltTarget(
        roll_rad=roll, pitch_rad=pitch, climb_m_s=climb, turn_rad_s=turn, expires_ns=NEVER
    )


MAGNET_ON = MagnetState(captured_ns=0, delivered_ns=0, on=True)


@pytest.mark.parametrize(
    ("kind", "limits", "reading", "command", "message"),
    [
        ("base", {}, None, drive(math.nan), "not finite"),
        ("base", {}, None, drive(math.inf, -math.inf), "not finite"),
        ("base", {}, None, tilt(), "takes a BaseVelocity"),
        ("base", {"sideways_m_s": 0}, None, drive(left=0.01), "cannot move sideways"),
        ("drone", {}, state(), tilt(climb=math.nan), "not finite"),
        ("drone", {}, state(), drive(), "takes a TiltTarget"),
        ("drone", {}, state("emergency"), TakeOff(expires_ns=NEVER), "emergency"),
        ("drone", {"ceiling_m": 2}, state(height=2.6), tilt(), "above its ceiling"),
        ("drone", {}, state(velocity=(3, 1, 0)), tilt(), "faster than 3 m/s"),
        ("magnet", {}, MAGNET_ON, MagnetCommand(on=False, expires_ns=NEVER), "was on before"),
        ("magnet", {}, MAGNET_ON, drive(), "takes a MagnetCommand"),
    ],
)
def test_what_cannot_be_made_safe_is_a_violation(kind, limits, reading, command, message):
    made = limiter(kind, **limits)
    made.observe(reading)
    with pytest.raises(Violation, match=message):
        made.run(command, 0)


def test_only_a_running_controller_switches_off_a_magnet_and_only_one_that_it_switched_on():
    magnet, off = limiter("magnet"), MagnetCommand(on=False, expires_ns=NEVER)
    assert magnet.run(off, 0) is None  # Nothing is known of it yet.
    magnet.observe(MAGNET_ON)
    magnet.run(MagnetCommand(on=True, expires_ns=NEVER), 0)
    magnet.observe(MAGNET_ON)
    assert magnet.hold(off, 0) is None and magnet.stop(0) is None
    assert magnet.run(off, 0) is off


def test_a_drone_is_never_told_more_than_its_limits():
    drone, modest = limiter("drone"), tilt(0.1, 0.1, 0.5, 1.0)
    drone.observe(state())
    assert drone.run(modest, 0) is modest
    for roll, pitch, climb, turn in np.random.default_rng(0).normal(0, 3, (300, 4)).tolist():
        sent = drone.run(tilt(roll, pitch, climb, turn), 0)
        assert math.hypot(sent.roll_rad, sent.pitch_rad) <= math.radians(12) + 1e-12
        assert abs(sent.climb_m_s) <= 0.7 and abs(sent.turn_rad_s) <= math.radians(100)
        assert math.atan2(sent.roll_rad, sent.pitch_rad) == pytest.approx(math.atan2(roll, pitch))


def test_a_sluggish_drone_told_to_climb_levels_off_at_its_ceiling():
    drone, height, up, highest = limiter("drone", ceiling_m=2.5), 0.8, 0.0, 0.0
    for _ in range(1000):
        drone.observe(state(height=height, velocity=(0, 0, up)))
        up += (drone.run(tilt(climb=5), 0).climb_m_s - up) * DT / 1.25
        height += up * DT
        highest = max(highest, height)
    assert 2.49 < height <= highest < 2.501


def stopped(first, reading_at):
    """Each new kind of command that a stop sends, with its time, and when the stop is over."""
    drone, sent, now_ns = limiter("drone"), {}, 0
    drone.observe(reading_at(0.0))
    drone.run(first, 0)
    while not drone.at_rest:
        if reading := reading_at(now_ns / 1e9):
            drone.observe(reading)
        sent.setdefault(type(drone.stop(now_ns)), now_ns / 1e9)
        now_ns += PERIOD
    return sent, (now_ns - PERIOD) / 1e9


def test_a_stop_hovers_until_the_drone_is_still_and_then_lands():
    def reading_at(time_s):
        phase = "landed" if time_s >= 4 else "flying"
        return state(phase, velocity=(float(time_s < 1.5), 0, 0), at_ns=to_ns(time_s))

    assert stopped(tilt(), reading_at) == ({HoldPosition: 0, Land: 1.5}, 4)


def test_a_stop_lands_a_drone_that_says_nothing():
    def reading_at(time_s):
        return None if time_s else state(velocity=(1, 0, 0))

    assert stopped(tilt(), reading_at) == ({HoldPosition: 0, Land: 3}, 15)


def test_a_stop_recalls_a_take_off_that_has_not_shown_yet():
    def reading_at(time_s):
        return state("taking_off" if 0.2 < time_s < 2 else "landed", at_ns=to_ns(time_s))

    assert stopped(TakeOff(expires_ns=NEVER), reading_at) == ({Land: 0}, 2)


def test_a_hold_hovers_and_lets_a_landing_begin_but_no_take_off():
    drone, land = limiter("drone"), Land(expires_ns=NEVER)
    assert drone.hold(TakeOff(expires_ns=NEVER), 0) is None and drone.stop(0) is None
    drone.run(tilt(), 0)
    assert isinstance(drone.hold(tilt(), 0), HoldPosition) and drone.run(None, 0) is None
    assert drone.hold(land, 0) is land
