"""The plant against closed forms, and against the slung-load equations integrated by SciPy."""

import math
from contextlib import closing

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from twinyard.assets.payload import datasheet
from twinyard.core.clock import to_ns
from twinyard.core.constants import GRAVITY
from twinyard.core.messages import AttitudeTarget
from twinyard.core.pose import from_rpy
from twinyard.sim.payload import dynamics
from twinyard.sim.payload.field import build_field
from twinyard.sim.payload.settings import PayloadDevices, PayloadWorld
from twinyard.sim.wind import wind_table

M_Q, M_P, L = datasheet.MASS_KG, datasheet.PAYLOAD_KG, datasheet.CABLE_M
IDEAL = {"drag": 0.0, "downwash": 0.0, "pivot_m": 0.0}
TO_NED = np.array([1, -1, -1])


def fly(seconds, command=lambda t: (0.0, 0.0, 0.0, 1.0), devices=None, **world):
    """Each step's motion, drive and tension; with no command, the autopilot holds."""
    rig = build_field(PayloadWorld(**world), PayloadDevices(**devices or {}), seed=0)
    airframe, rows = rig.devices["autopilot"].airframe, []
    with closing(rig):
        for step in range(round(seconds * 240)):
            if command:
                roll, pitch, yaw, thrust = command(step / 240)
                angles = {"roll_rad": roll, "pitch_rad": pitch, "yaw_rad": yaw}
                rig.write(
                    {"autopilot": AttitudeTarget(expires_ns=to_ns(999), thrust=thrust, **angles)}
                )
            rig.advance(rig.now_ns + 1)
            rows.append((airframe.motion.copy(), airframe.drive.copy(), airframe.tension_n))
        np.testing.assert_allclose(
            load(airframe.motion), rig.world.pose_of("payload")[:3, 3], atol=1e-9
        )
    return tuple(map(np.array, zip(*rows, strict=True)))


def load(motion, start=dynamics.LOAD):
    return motion[..., start : start + 3]


def thrust_of(drive):
    speeds = drive[..., dynamics.ROTOR_SPEED : dynamics.ROTOR_SPEED + 4]
    return datasheet.THRUST_COEFFICIENT * (speeds**2).sum(axis=-1)


def test_it_flies_as_the_equations_say_under_the_same_thrust():
    def weave(t):
        return 0.15 * math.sin(2 * t), 0.2 * math.sin(3 * t), 0.3 * math.sin(t), 1.02

    motion, drive, tension = fly(4, weave, **IDEAL)
    times = np.arange(len(motion)) / 240
    before = np.vstack([np.zeros(3), load(motion, dynamics.ATTITUDE)[:-1]])
    thrust = np.array([from_rpy(*rpy)[:, 2] for rpy in before]) * thrust_of(drive)[:, None] * TO_NED

    def terms(t, state):
        F = np.array([np.interp(t, times + 0.5 / 240, column) for column in thrust.T])
        (sa, sb), (ca, cb), (da, db) = np.sin(state[3:5]), np.cos(state[3:5]), state[8:]
        rho = np.array([ca * sb, -sa, ca * cb])
        T = M_P / (M_P + M_Q) * (-rho @ F + M_Q * L * (da**2 + ca**2 * db**2))
        dda = -np.array([-sa * sb, -ca, -sa * cb]) @ F / (M_Q * L) - sa * ca * db**2
        ddb = -np.array([ca * cb, 0, -ca * sb]) @ F / (M_Q * L * ca**2) + 2 * sa / ca * da * db
        return rho, T, [*state[5:], *((F + T * rho) / M_Q + (0, 0, GRAVITY)), dda, ddb]

    start = [0, 0, -3, *[0] * 7]
    exact = solve_ivp(
        lambda *at: terms(*at)[2], (0, 4), start, rtol=1e-7, atol=1e-9, dense_output=True
    )
    assert np.degrees(np.arccos(-motion[:, dynamics.CABLE + 2])).max() > 25
    for index in range(20, len(times), 40):
        state = exact.sol(times[index] + 1 / 240)
        rho, T, _ = terms(times[index] + 1 / 240, state)
        assert np.linalg.norm((state[:3] + L * rho) * TO_NED - load(motion[index])) < 0.03
        assert np.degrees(np.linalg.norm(rho * TO_NED - load(motion[index], dynamics.CABLE))) < 0.7
        assert tension[index] == pytest.approx(T, rel=0.02)


def test_a_small_swing_has_the_free_airframes_period():
    motion, _, tension = fly(12, start_swing_deg=(0, 3), **IDEAL)
    crossings = np.flatnonzero(np.diff(np.sign(motion[:, dynamics.CABLE])))
    expected = math.tau * math.sqrt(L * M_Q / (GRAVITY * (M_Q + M_P)))
    assert 2 * np.diff(crossings).mean() / 240 == pytest.approx(expected, rel=0.005)
    assert tension.mean() == pytest.approx(M_P * GRAVITY, rel=0.005)


def test_a_large_swing_keeps_its_energy():
    motion, _, _ = fly(20, start_swing_deg=(0, 30), height_m=20, **IDEAL)
    relative = load(motion, dynamics.LOAD_VELOCITY) - load(motion, dynamics.VELOCITY)
    kinetic = 0.5 * M_P * M_Q / (M_P + M_Q) * (relative**2).sum(axis=1)
    energy = kinetic + M_P * GRAVITY * L * (1 + motion[:, dynamics.CABLE + 2])
    assert energy[-440:].mean() == pytest.approx(
        M_P * GRAVITY * L * (1 - math.cos(math.pi / 6)), rel=0.03
    )


def test_hover_matches_the_published_rotor_speed_and_power():
    _, drive, _ = fly(1, payload_kg=0.02, devices={"autopilot": {"hover_kg": 1.4}}, **IDEAL)
    assert drive[-1, dynamics.ROTOR_SPEED] == pytest.approx(557, abs=1)
    shaft_w = (drive[-1, dynamics.POWER] - datasheet.AVIONICS_W) * datasheet.DRIVE_EFFICIENCY
    assert shaft_w == pytest.approx(123, abs=1)
    assert drive[-1, dynamics.ENERGY] == pytest.approx(drive[-1, dynamics.POWER], rel=0.01)


def test_rotors_lag_and_saturate():
    _, drive, _ = fly(0.3, lambda t: (0, 0, 0, 9.0), **IDEAL)
    speeds = drive[:, dynamics.ROTOR_SPEED]
    assert thrust_of(drive[-1]) / 4 == pytest.approx(11.2, rel=0.01)
    assert (speeds[-1] - speeds[5]) / (speeds[-1] - speeds[0]) == pytest.approx(
        math.exp(-5 / 4.8), rel=0.02
    )


def test_the_wash_presses_on_the_load_and_the_wind_blows_it_aside():
    _, _, tension = fly(10, None)
    assert 0.1 < tension[-1] - M_P * GRAVITY < 0.3
    motion, _, _ = fly(25, None, wind={"steady_m_s": 5, "toward_deg": 90}, downwash=0)
    swing = motion[-880:, dynamics.CABLE + 1].mean()
    assert swing == pytest.approx(datasheet.LOAD_DRAG_COEFFICIENT * 25 / (M_P * GRAVITY), rel=0.1)
    assert np.abs(motion[-1, :3] - (0, 0, 3)).max() < 0.1  # The autopilot's own hold.


def test_a_flat_battery_brings_it_down():
    motion, _, _ = fly(4, None, battery_wh=0.1)
    assert motion[-1, 2] < 1.2


@pytest.mark.parametrize("seed", range(5))
def test_the_strongest_gust_is_as_stated(seed):
    table = wind_table(1.0, math.pi / 2, 3.0, np.random.default_rng(seed), 240)
    np.testing.assert_allclose(table.mean(axis=0), (0, 1, 0), atol=1e-9)
    assert np.linalg.norm(table - (0, 1, 0), axis=1).max() == pytest.approx(3)
