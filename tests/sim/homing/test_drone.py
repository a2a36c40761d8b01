"""The twin against the identified first-order models."""

import math
from contextlib import closing

import numpy as np
import pytest

from twinyard.assets.homing.datasheet import front_lens
from twinyard.core.clock import to_ns
from twinyard.core.lens_file import read_lens
from twinyard.core.messages import HoldPosition, Land, TakeOff, TiltTarget
from twinyard.sim.homing.indoors import build_indoors
from twinyard.sim.homing.layout import lay_out
from twinyard.sim.homing.settings import HomingDevices, HomingWorld

FOREVER = 10**15
HALL = HomingWorld.model_validate(
    {
        "building": {
            "rooms": {"hall": {"min_m": [-30, -30], "max_m": [30, 30]}},
            "landmarks": {"alpha": {"at_m": [30, 0]}},
        },
        "start": {"at_m": [0, 0]},
    }
)


def hovering(**drone):
    rig = build_indoors(HALL, HomingDevices(drone=drone), lay_out(HALL, "alpha"), 0)
    send(rig, TakeOff(expires_ns=FOREVER), 6)
    return rig


def send(rig, command, seconds):
    rig.write({"drone": command})
    rig.advance(rig.now_ns + to_ns(seconds))


def tilt(expires_ns=FOREVER, **values):
    zeros = {"roll_rad": 0, "pitch_rad": 0, "climb_m_s": 0, "turn_rad_s": 0}
    return TiltTarget(expires_ns=expires_ns, **zeros | values)


@pytest.mark.parametrize(
    ("key", "size", "name", "gain", "lag_s"),
    [
        ("pitch_rad", 0.1, "pitch", 1, 0.143),
        ("roll_rad", 0.1, "roll", 1, 0.143),
        ("turn_rad_s", 1.0, "turn", 1, 0.04),
        ("climb_m_s", 0.2, "climb", 1, 1.25),
        ("climb_m_s", -0.05, "climb", 2, 1.25),
    ],
)
def test_each_channel_is_a_delay_and_a_lag(key, size, name, gain, lag_s):
    with closing(hovering(velocity_drift_mm_s=0)) as rig:
        frame = rig.devices["drone"].airframe
        send(rig, tilt(**{key: size}), 0.1)
        assert abs(getattr(frame, name)) < 0.02 * abs(size)
        start_ns = rig.now_ns
        for lags in (1, 4):
            rig.advance(start_ns + to_ns(lags * lag_s))
            wanted = gain * size * (1 - math.exp(-lags))
            assert getattr(frame, name) == pytest.approx(wanted, rel=0.1 if lags == 1 else 0.02)


def test_speed_follows_tilt_with_the_identified_gain_and_can_change():
    with closing(hovering(gain_change={"at_s": 16, "factor": 0.8})) as rig:
        frame = rig.devices["drone"].airframe
        send(rig, tilt(pitch_rad=0.05), 10)
        assert frame.velocity.real == pytest.approx(17.5 * 0.05, rel=0.05)
        send(rig, tilt(pitch_rad=0.05), 2)
        assert frame.pitch == pytest.approx(0.04, rel=0.01)


def test_it_hovers_when_commands_lapse_and_lands_when_told():
    with closing(hovering(velocity_drift_mm_s=0)) as rig:
        drone = rig.devices["drone"]
        assert (drone.phase, drone.airframe.z) == ("flying", pytest.approx(0.8, abs=0.02))
        send(rig, tilt(rig.now_ns + to_ns(1), roll_rad=0.1), 6)
        assert drone.airframe.xy.imag < -0.3
        assert abs(drone.airframe.velocity) < 0.02
        send(rig, Land(expires_ns=FOREVER), 5)
        send(rig, tilt(climb_m_s=0.5), 1)
        assert (drone.phase, drone.airframe.z) == ("landed", pytest.approx(0.055, abs=0.002))


def test_its_readings_drift_so_a_hover_wanders_unseen():
    with closing(hovering()) as rig:
        send(rig, HoldPosition(expires_ns=FOREVER), 40)
        reckoned = np.sum([each.velocity_m_s[:2] for each in rig.read()["drone"]], axis=0) / 15
        assert np.linalg.norm(reckoned) < 0.15 < abs(rig.devices["drone"].airframe.xy)


def test_the_lens_is_the_published_calibration(shared_data):
    published = read_lens(shared_data / "calibration" / "ardrone_front.yaml")
    points = np.random.default_rng(0).uniform((-0.6, -0.25, 1), (0.6, 0.4, 1), (50, 3))
    wanted = published.project(points)
    assert front_lens().project(points) == pytest.approx(wanted, abs=0.05)
    halved = HomingDevices().front_camera.lens.project(points)
    assert halved == pytest.approx((wanted + 0.5) / 2 - 0.5, abs=0.05)
